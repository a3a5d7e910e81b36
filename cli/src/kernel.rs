//! The `KERNEL` argument with its entry point and constants, read and reflected.

use crate::limit::Limit;
use crate::report::{About, Result, bad_input, note};
use crate::{files, value, wgsl};
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use tidegate::spirv::{Detail, Reflection};
use tidegate::{Constant, Scalar, ScalarType, Spirv};

#[derive(clap::Args)]
pub struct KernelArgs {
    /// A SPIR-V module, or WGSL source in a .wgsl file
    pub kernel: PathBuf,
    /// The entry point; needed only if the module has several
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// Sets a specialization constant, by id or name, to an integer, a float, true or false
    #[arg(long, value_name = "ID=VALUE")]
    pub spec: Vec<Spec>,
}

#[derive(Clone)]
pub struct Spec {
    key: String,
    pub value: String,
}

impl Spec {
    pub fn names(&self, id: Option<u32>, name: &str) -> bool {
        self.key.parse().map_or(self.key == name, |key| id == Some(key))
    }
}

impl FromStr for Spec {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').filter(|(key, _)| !key.trim().is_empty());
        let (key, value) = parts.ok_or("expected ID=VALUE, such as 0=256")?;
        Ok(Self { key: key.trim().into(), value: value.into() })
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--spec {}={}", self.key, self.value)
    }
}

/// A specialization constant, or a WGSL override, whose id is optional and whose default may be
/// an expression.
pub struct Declared {
    pub id: Option<u32>,
    pub name: String,
    pub ty: ScalarType,
    pub default: Option<Scalar>,
}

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

pub fn choose_entry(entries: &[String], wanted: Option<&str>) -> Result<usize> {
    let names = entries.join(", ");
    match wanted {
        _ if entries.is_empty() => Err(bad_input("the module has no compute entry point")),
        None if entries.len() == 1 => Ok(0),
        None => Err(bad_input(format_args!("choose an entry point with --entry: {names}"))),
        Some(wanted) => entries.iter().position(|name| name == wanted).ok_or_else(|| {
            bad_input(format_args!("no compute entry point is named `{wanted}`; there is {names}"))
        }),
    }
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
        ("HLSL source", "glslc -x hlsl -fshader-stage=compute --target-env=vulkan1.1")
    } else if is(&["comp", "glsl"], "#version") {
        ("GLSL source", "glslc -x glsl -fshader-stage=compute --target-env=vulkan1.1")
    } else if is(&["spvasm"], "OpCapability") {
        ("SPIR-V assembly", "spirv-as --target-env vulkan1.1")
    } else {
        return text.contains("@compute").then(|| "this is WGSL: name the file *.wgsl".into());
    };
    let output =
        path.with_extension(if files::has_extension(path, "spv") { "out.spv" } else { "spv" });
    let (source, output) = (quoted(path), quoted(&output));
    Some(format!(
        "this is {language}, not SPIR-V; compile it first:\n  {command} {source} -o {output}"
    ))
}

/// The path as one word of a shell command.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.chars().all(|letter| letter.is_alphanumeric() || "/._-".contains(letter)) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
