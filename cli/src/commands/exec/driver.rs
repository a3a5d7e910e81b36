//! Finds the simulator's driver, which is a library that `cargo install` cannot install.

use crate::report::{Failure, Result, Status};
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;

/// From the command's own folder: where `scripts/install` puts it, and where cargo builds it.
const FOLDERS: [&str; 3] = ["../lib", "deps", "."];

pub fn find() -> Result<PathBuf> {
    let failure = |message| Failure { status: Status::Device, message };
    if let Some(path) = std::env::var_os("TIDEGATE_DRIVER").filter(|path| !path.is_empty()) {
        let path = PathBuf::from(path);
        return path
            .canonicalize()
            .map_err(|error| failure(format!("TIDEGATE_DRIVER: {}: {error}", path.display())));
    }
    let (command, name) =
        (std::env::current_exe()?, format!("{DLL_PREFIX}tidegate_driver{DLL_SUFFIX}"));
    let mut places = FOLDERS.iter().map(|folder| command.with_file_name(folder).join(&name));
    places.find_map(|path| path.canonicalize().ok()).ok_or_else(|| {
        let prefix = command.ancestors().nth(2).unwrap_or(&command).display();
        failure(format!(
            "`exec` needs the simulator's Vulkan driver, {name}, which `cargo install` does not install. \
             In tidegate's source, run: scripts/install {prefix}"
        ))
    })
}
