//! Finds the simulator's driver, which is a library that `cargo install` cannot install.

use crate::report::{Failure, Result, Status};
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use tidegate::sim::testkit::shell_word;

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
    places.find_map(|path| path.canonicalize().ok()).ok_or_else(|| failure(steps(&command, &name)))
}

/// How to get the driver. `scripts/release` runs the indented lines.
fn steps(command: &Path, name: &str) -> String {
    let [folder, prefix] = [1, 2].map(|up| command.ancestors().nth(up).unwrap_or(command));
    let [folder, prefix] = [folder, prefix].map(|path| shell_word(&path.to_string_lossy()));
    let version = env!("CARGO_PKG_VERSION");
    format!(
        "`exec` needs the simulator's Vulkan driver, {name}, which `cargo install` does not install. \
         In a checkout of tidegate, run `scripts/install {prefix}`. Without one, run these lines:
  cd \"$(mktemp -d)\" && cargo init --lib --vcs none --name driver
  echo 'tidegate-driver = \"={version}\"' >>Cargo.toml
  cargo build --release --target-dir target --package tidegate-driver
  cp target/release/{name} {folder}
If the command came from a git URL, make the second line `cargo add tidegate-driver --git URL`."
    )
}
