//! Compiles GLSL while the tests run, since twins and mutants make about a thousand modules.

use std::{fs, path::Path, process::Command};

/// Compiles all `sources` with debug lines in one process, which is far quicker than one each.
/// They and their modules stay in `folder`, under Cargo's directory for the files of tests.
pub fn compile(folder: &str, flags: &[&str], sources: &[String]) -> Vec<Vec<u32>> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(folder);
    fs::create_dir_all(&folder).unwrap();
    let names: Vec<_> = (0..sources.len()).map(|number| format!("{number}.comp")).collect();
    names
        .iter()
        .zip(sources)
        .for_each(|(name, source)| fs::write(folder.join(name), source).unwrap());
    let mut glslc = Command::new("glslc");
    glslc.args(["--target-env=vulkan1.1", "-g", "-w", "-c"]).args(flags).args(&names);
    let output = glslc.current_dir(&folder).output().expect("glslc, which scripts/test installs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let module = |name| crate::words(&fs::read(folder.join(format!("{name}.spv"))).unwrap());
    names.iter().map(module).collect()
}

/// One kernel of a table: a file in which each kernel follows a line `//: name | field | field`.
pub struct Entry {
    pub name: &'static str,
    pub fields: Vec<&'static str>,
    /// The number of the line on which `text` starts.
    pub first_line: usize,
    pub text: &'static str,
}

pub fn entries(table: &'static str) -> impl Iterator<Item = Entry> {
    let mut lines_before = 0;
    let pieces = table.split("//: ").map(move |piece| {
        let first_line = lines_before + 2;
        lines_before += piece.matches('\n').count();
        let (header, text) = piece.split_once('\n').unwrap();
        let mut fields = header.split(" | ");
        Entry { name: fields.next().unwrap(), fields: fields.collect(), first_line, text }
    });
    pieces.skip(1)
}
