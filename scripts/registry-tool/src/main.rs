//! Writes the generated tables, or with `--check` compares them. `scripts/registry` runs it.

mod choices;
mod driver;
mod emit;
mod registry;
mod tables;

use std::{env, error::Error, fs, process::ExitCode};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (path, only_check) = match &arguments[..] {
        [path] => (path, false),
        [path, flag] if flag == "--check" => (path, true),
        _ => return Err("usage: scripts/registry [--check]".into()),
    };
    let xml = fs::read_to_string(path)?;
    let document = roxmltree::Document::parse(&xml)?;
    let registry = registry::Registry::new(&document);
    let tables = tables::Tables::new(&registry)?;
    let mut status = ExitCode::SUCCESS;
    for (path, text) in [
        ("core/src/info/generated.rs", emit::features(&tables)),
        ("core/src/spirv/generated.rs", emit::declarations(&tables)),
        ("vk-backend/src/generated.rs", emit::vulkan(&tables)),
        ("sim-driver/src/registry/generated.rs", driver::tables(&document, &registry, &tables)?),
    ] {
        if fs::read_to_string(path).is_ok_and(|old| old == text) {
            continue;
        } else if only_check {
            eprintln!("{path} differs from what scripts/registry writes");
            status = ExitCode::FAILURE;
        } else {
            fs::write(path, text)?;
            println!("wrote {path}");
        }
    }
    Ok(status)
}
