//! Builds modules from sources. Only the ignored tests come here.

use std::{fs, path::Path, process::Command};

use crate::{
    generator, kernels,
    rig::{Extra, Rig},
};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/differential");

/// A way to build a kernel; its name is part of the module's file name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    Glslc,
    /// With `-O`.
    GlslcO,
    /// For Vulkan 1.0, which has `BufferBlock`.
    GlslcOld,
    /// With `-O` for Vulkan 1.3, which has `LocalSizeId` and `OpCopyLogical`.
    GlslcNew,
    Naga,
    /// Then `spirv-opt -O`.
    NagaO,
    Slang,
    /// Then `spirv-opt -O`.
    SlangO,
    Assembler,
}

fn tool(command: &str, folder: &Path) {
    let mut words = command.split_whitespace();
    let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("{command}: {error}"));
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Builds `source`, whose language is `extension`, in a folder of its own.
fn compile(name: &str, extension: &str, source: &str, compiler: Compiler) -> Vec<u8> {
    use Compiler::*;
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    let input = format!("kernel.{}", extension.replace("glsl", "comp"));
    fs::write(folder.join(&input), expand(source)).unwrap();
    let command = match (compiler, extension) {
        (Glslc, _) => "glslc --target-env=vulkan1.1",
        (GlslcO, _) => "glslc --target-env=vulkan1.1 -O",
        (GlslcOld, _) => "glslc --target-env=vulkan1.0",
        (GlslcNew, _) => "glslc --target-env=vulkan1.3 -O",
        (Naga | NagaO, "glsl") => {
            "naga --spirv-version 1.3 --input-kind glsl --shader-stage compute"
        }
        (Naga | NagaO, _) => "naga --spirv-version 1.3",
        (Slang | SlangO, "glsl") => {
            "slangc -target spirv -O0 -allow-glsl -lang glsl -stage compute -entry main"
        }
        (Slang | SlangO, _) => "slangc -target spirv -O0",
        (Assembler, _) => "spirv-as --target-env vulkan1.1",
    };
    let flag = if matches!(compiler, Naga | NagaO) { "" } else { "-o" };
    tool(&format!("{command} {input} {flag} kernel.spv"), &folder);
    if matches!(compiler, NagaO | SlangO) {
        tool("spirv-opt -O --skip-validation kernel.spv -o kernel.spv", &folder);
    }
    fs::read(folder.join("kernel.spv")).unwrap()
}

fn read(file: &str) -> Option<String> {
    fs::read_to_string(format!("{HERE}/kernels/{file}")).ok()
}

/// Replaces each `#include`, which not every compiler knows.
fn expand(source: &str) -> String {
    let line = |line: &str| match line.strip_prefix("#include ") {
        Some(file) => read(file.trim_matches('"')).unwrap(),
        None => format!("{line}\n"),
    };
    source.lines().map(line).collect()
}

/// Fills the empty files under `modules/`. Needs glslc, naga, slangc and spirv-tools.
pub fn rebuild() {
    for (name, builds) in kernels::all() {
        let generated = name
            .strip_prefix("generated_")
            .map(|seed| ("glsl", generator::kernel(seed.parse().unwrap())));
        let written = |extension| Some((extension, read(&format!("{name}.{extension}"))?));
        let (extension, source) =
            generated.or(["glsl", "wgsl", "slang", "asm"].into_iter().find_map(written)).unwrap();
        for (compiler, _) in builds.iter().filter(|(_, module)| module.is_empty()) {
            let module = compile(name, extension, &source, *compiler);
            fs::write(format!("{HERE}/modules/{name}.{compiler:?}.spv"), module).unwrap();
        }
    }
}

/// Slow, and needs glslc.
pub fn fresh_generated_kernels_agree() {
    let mut rig = Rig::open();
    for seed in 100..130 {
        for compiler in [Compiler::Glslc, Compiler::GlslcO] {
            let module = compile("fresh", "glsl", &generator::kernel(seed), compiler);
            rig.compare(&format!("seed {seed} by {compiler:?}"), &module, Extra::Nothing);
        }
    }
    rig.finish();
}
