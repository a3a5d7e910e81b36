//! Reads a kernel's file, compiles it if it is WGSL, and reflects the chosen entry point.

use crate::kernel_args::{Declared, KernelArgs, Spec, choose_entry};
use crate::limit::Limit;
use crate::report::{About, Result, bad_input, note};
use crate::{files, value, wgsl};
use std::path::Path;
use tidegate::sim::testkit::shell_word;
use tidegate::spirv::{Detail, Reflection};
use tidegate::{Constant, Spirv};

pub struct KernelFile {
    bytes: Vec<u8>,
    pub declared: Vec<Declared>,
    pub reflection: Reflection,
    pub details: Vec<Detail>,
}

impl KernelFile {
    /// For `guarded`, see [`wgsl::compile`].
    pub fn load(args: &KernelArgs, guarded: bool) -> Result<Self> {
        Self::read(args, guarded).in_file(&args.kernel)
    }

    /// The entry points of the file, where it is sound enough to tell.
    pub fn entries(path: &Path) -> Vec<String> {
        let Ok(bytes) = read_bytes(path) else { return Vec::new() };
        match files::text(&bytes) {
            Ok(source) if files::has_extension(path, "wgsl") => wgsl::entries(source),
            _ => module(&bytes).map(entry_names).unwrap_or_default(),
        }
    }

    fn read(args: &KernelArgs, guarded: bool) -> Result<Self> {
        let bytes = read_bytes(&args.kernel)?;
        if files::has_extension(&args.kernel, "wgsl") {
            let compiled = wgsl::compile(files::text(&bytes)?, args, guarded)?;
            let file = Self::reflect(compiled.bytes, Some(&compiled.entry), &[])?;
            return Ok(Self { declared: compiled.overrides, ..file });
        }
        match compile_hint(&args.kernel, &bytes) {
            Some(hint) => Err(bad_input(hint)),
            None => Self::reflect(bytes, args.entry.as_deref(), &args.spec),
        }
    }

    fn reflect(bytes: Vec<u8>, entry: Option<&str>, specs: &[Spec]) -> Result<Self> {
        let module = module(&bytes)?;
        let entry = choose_entry(&entry_names(module), entry)? as u32;
        let declared = declared_constants(module)?;
        let constants = constants(&declared, specs)?;
        let reflection = module.reflect(entry, &constants)?;
        let mut details = Vec::new();
        module.describe(entry, &constants, |detail| details.push(detail))?;
        Ok(Self { bytes, declared, reflection, details })
    }

    /// Whether it imports the instructions of `debugPrintfEXT`.
    pub fn prints(&self) -> bool {
        const IMPORT: &[u8] = b"NonSemantic.DebugPrintf\0";
        self.bytes.windows(IMPORT.len()).any(|bytes| bytes == IMPORT)
    }

    pub fn module(&self) -> tidegate::Result<Spirv<'_>> {
        module(&self.bytes)
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    files::read(path, Limit("the most bytes in a kernel", Spirv::MAX_BYTES), 0)
}

fn module(bytes: &[u8]) -> tidegate::Result<Spirv<'_>> {
    // SAFETY: whoever runs a kernel on a driver answers for it, as for any program that they start.
    // Reflection and the simulator are safe on any bytes.
    unsafe { Spirv::trusted(bytes) }
}

fn entry_names(module: Spirv<'_>) -> Vec<String> {
    module.entry_names().map(|name| name.to_string()).collect()
}

/// One for each id, under a name if any of its declarations has one.
fn declared_constants(module: Spirv<'_>) -> Result<Vec<Declared>> {
    let mut declared = Vec::new();
    module.declared_constants(|name, default| {
        let (id, value) = (Some(default.id()), default.value());
        declared.push(Declared { id, name: name.into(), ty: value.ty(), default: Some(value) });
    })?;
    declared.sort_by_key(|constant| (constant.id, constant.name.is_empty()));
    declared.dedup_by_key(|constant| constant.id);
    Ok(declared)
}

fn constants(declared: &[Declared], specs: &[Spec]) -> Result<Vec<Constant>> {
    let mut constants: Vec<Constant> = Vec::new();
    for spec in specs {
        let found = declared.iter().find(|constant| spec.names(constant.id, &constant.name));
        let Some(&Declared { id: Some(id), ty, .. }) = found else {
            if spec.key.parse::<u32>().is_err() {
                let cause = "no constant has that name; optimizers drop names, so give its id";
                return Err(bad_input(cause)).about(spec);
            }
            note(format_args!("{spec} is ignored: the kernel has no such constant"));
            continue;
        };
        if constants.iter().any(|earlier| earlier.id() == id) {
            return Err(bad_input("the constant is set twice")).about(spec);
        }
        constants.push(Constant::new(id, value::parse(ty, &spec.value).about(spec)?));
    }
    Ok(constants)
}

/// For source code in another language, the command that compiles it.
fn compile_hint(path: &Path, bytes: &[u8]) -> Option<String> {
    if bytes.starts_with(b"\x03\x02\x23\x07") || bytes.starts_with(b"\x07\x23\x02\x03") {
        return None;
    }
    let text = String::from_utf8_lossy(bytes);
    let is = |extensions: &[&str], marker| {
        extensions.iter().any(|known| files::has_extension(path, known)) || text.contains(marker)
    };
    let (language, command) = if is(&["hlsl"], "numthreads") {
        ("HLSL source", "glslc -g -x hlsl -fshader-stage=compute --target-env=vulkan1.1")
    } else if is(&["comp", "glsl"], "#version") {
        ("GLSL source", "glslc -g -x glsl -fshader-stage=compute --target-env=vulkan1.1")
    } else if is(&["spvasm"], "OpCapability") {
        ("SPIR-V assembly", "spirv-as --target-env vulkan1.1")
    } else if files::has_extension(path, "toml") {
        return Some("this is not a kernel; if it is a scenario, use `tidegate play`".into());
    } else {
        return text.contains("@compute").then(|| "this is WGSL: name the file *.wgsl".into());
    };
    let output =
        path.with_extension(if files::has_extension(path, "spv") { "out.spv" } else { "spv" });
    let [source, output] = [path, &output].map(|path| shell_word(&path.to_string_lossy()));
    Some(format!(
        "this is {language}, not SPIR-V; compile it first:\n  {command} {source} -o {output}"
    ))
}
