//! WGSL through naga. Its `override` declarations take the place of specialization constants.

mod depth;
mod shifts;

use crate::kernel_args::{Declared, KernelArgs, Spec, choose_entry};
use crate::report::{About, Result, bad_input};
use crate::value;
use naga::back::{PipelineConstants, pipeline_constants::process_overrides, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Expression, Literal, Module, Override, ScalarKind, ShaderStage};
use tidegate::ScalarType;

/// SPIR-V, and the overrides that were settled in making it.
pub struct Compiled {
    pub bytes: Vec<u8>,
    pub entry: String,
    pub overrides: Vec<Declared>,
}

/// With `guarded`, indices are clamped as WGSL promises. Without, the simulator can report them.
pub fn compile(source: &str, args: &KernelArgs, guarded: bool) -> Result<Compiled> {
    depth::with_stack(source, || translate(source, args, guarded))
}

fn translate(source: &str, args: &KernelArgs, guarded: bool) -> Result<Compiled> {
    let file_name = &args.kernel.to_string_lossy();
    let module = naga::front::wgsl::parse_str(source)
        .map_err(|error| bad_input(error.emit_to_string_with_path(source, file_name)))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|error| bad_input(error.emit_to_string_with_path(source, file_name)))?;
    let entries = entry_names(&module);
    let entry = entries[choose_entry(&entries, args.entry.as_deref())?].clone();
    let overrides: Vec<_> =
        module.overrides.iter().map(|(_, found)| declare(&module, found)).collect();
    let constants = constants(&overrides, &args.spec)?;
    let (module, info) =
        process_overrides(&module, &info, Some((ShaderStage::Compute, &entry)), &constants)
            .map_err(|error| bad_input(format_args!("{error}; --spec sets overrides")))?;
    let policy = if guarded { BoundsCheckPolicy::Restrict } else { BoundsCheckPolicy::Unchecked };
    let language = spv::SourceLanguage::WGSL;
    let options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::DEBUG,
        bounds_check_policies: BoundsCheckPolicies {
            index: policy,
            buffer: policy,
            ..Default::default()
        },
        force_loop_bounding: guarded,
        debug_info: Some(spv::DebugInfo { source_code: source, file_name, language }),
        ..Default::default()
    };
    let words = spv::write_vec(&module, &info, &options, None).map_err(bad_input)?;
    let bytes = shifts::mask_counts(&words).into_iter().flat_map(u32::to_le_bytes).collect();
    Ok(Compiled { bytes, entry, overrides })
}

/// The compute entry points of `source`; none if it does not parse.
pub fn entries(source: &str) -> Vec<String> {
    let names = || naga::front::wgsl::parse_str(source).map(|module| entry_names(&module));
    depth::with_stack(source, || names().map_err(bad_input)).unwrap_or_default()
}

fn entry_names(module: &Module) -> Vec<String> {
    let computes = module.entry_points.iter().filter(|entry| entry.stage == ShaderStage::Compute);
    computes.map(|entry| entry.name.clone()).collect()
}

fn declare(module: &Module, found: &Override) -> Declared {
    let scalar = module.types[found.ty].inner.scalar().unwrap_or(naga::Scalar::BOOL);
    let ty = match scalar.kind {
        ScalarKind::Uint => ScalarType::Uint(scalar.width * 8),
        ScalarKind::Sint => ScalarType::Sint(scalar.width * 8),
        ScalarKind::Float => ScalarType::Float(scalar.width * 8),
        _ => ScalarType::Bool,
    };
    let default = found.init.and_then(|init| match module.global_expressions[init] {
        Expression::Literal(Literal::U32(value)) => Some(value.into()),
        Expression::Literal(Literal::I32(value)) => Some(value.into()),
        Expression::Literal(Literal::F32(value)) => Some(value.into()),
        Expression::Literal(Literal::Bool(value)) => Some(value.into()),
        _ => None,
    });
    Declared {
        id: found.id.map(u32::from),
        name: found.name.clone().unwrap_or_default(),
        ty,
        default,
    }
}

fn constants(overrides: &[Declared], specs: &[Spec]) -> Result<PipelineConstants> {
    let mut constants = PipelineConstants::default();
    for spec in specs {
        let found = overrides.iter().find(|found| spec.names(found.id, &found.name));
        let Declared { id, name, ty, .. } =
            found.ok_or_else(|| bad_input("the kernel has no such override")).about(spec)?;
        let value = value::to_f64(value::parse(*ty, &spec.value).about(spec)?);
        if constants.insert(id.map_or_else(|| name.clone(), |id| id.to_string()), value).is_some() {
            return Err(bad_input("the override is set twice")).about(spec);
        }
    }
    Ok(constants)
}
