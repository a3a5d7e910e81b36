//! `tidegate inspect`: what a kernel declares and, with `--device`, whether that device takes it.

use crate::kernel::KernelFile;
use crate::kernel_args::KernelArgs;
use crate::limit::Limit;
use crate::report::{About, Report, Result, Status, note};
use crate::target::{BackendChoice, Target, TargetArgs};
use crate::{slot, value};
use serde_json::{Value, json};
use tidegate::sim::Profile;
use tidegate::spirv::Detail;
use tidegate::{
    Access, ArrayLength, BindingKind, BindingLayout, Context, ErrorKind, Feature, KernelDesc,
    Limits, Sim,
};

/// Each entry point takes a pass over the whole module.
const MAX_ENTRIES: Limit = Limit("the most entry points to show without --entry", 256);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    kernel: KernelArgs,
    /// Also says whether this Vulkan adapter, simulator profile or profile file takes the module
    #[arg(long, value_name = "INDEX|NAME")]
    device: Option<String>,
    /// Where to look for that device; with auto, among adapters unless it names a profile
    #[arg(long, value_enum, ignore_case = true)]
    backend: Option<BackendChoice>,
}

pub fn execute(Args { kernel: mut args, device, backend }: Args) -> Result<Report> {
    let all = if args.entry.is_some() { Vec::new() } else { KernelFile::entries(&args.kernel) };
    MAX_ENTRIES.check(all.len() as u64).in_file(&args.kernel)?;
    let mut files = Vec::new();
    for entry in all {
        args.entry = Some(entry);
        files.push(KernelFile::load(&args, true)?);
    }
    if files.is_empty() {
        files.push(KernelFile::load(&args, true)?);
    }
    let mut lines = Vec::new();
    let mut json = module(&files, &mut lines)?;
    json["entry_points"] = files.iter().map(|file| entry_point(file, &mut lines)).collect();
    let mut status = Status::Success;
    if device.is_some() || backend.is_some() {
        let target = TargetArgs { backend: backend.unwrap_or(BackendChoice::Auto), device };
        let (name, refusal) = judge(target.choose()?, &files)?;
        json["device"] = json!({ "name": name, "takes": refusal.is_none(), "reason": refusal });
        if let Some(reason) = refusal {
            let verdict = format!("{name} does not take it: {reason}");
            note(format_args!("{}: {verdict}", args.kernel.display()));
            lines.push(format!("\n{verdict}"));
            (status, json["error"]) = (Status::BadInput, verdict.into());
        } else {
            lines.push(format!("\n{name} takes it"));
        }
    }
    let text = lines.iter().map(|line| format!("{}\n", line.trim_end())).collect();
    Ok(Report { status, text, json })
}

/// The device's name, and why it refuses an entry point. No driver is given the module.
fn judge(target: Target, files: &[KernelFile]) -> Result<(String, Option<String>)> {
    let (profile, is_simulated) = match target {
        Target::Vulkan(vulkan) => (Profile::capture(&vulkan), false),
        Target::Sim(profile) => (profile, true),
    };
    let info = &profile.info;
    for file in files {
        let kernel = file.reflection.clone().excusing_defaults();
        let checked = (kernel.check(info))
            .and_then(|()| kernel.check_matrices(&profile.matrix_shapes, info.subgroup_size));
        let refusal = match checked {
            Ok(()) if is_simulated => interpreter_refusal(&profile, file)?,
            checked => checked.err(),
        };
        if let Some(error) = refusal {
            let entry = format!("entry point {}: ", kernel.entry());
            let mut reason = format!("{}{error}", if files.len() > 1 { &entry } else { "" });
            // `run` gets the device's usual subgroups, but a program may ask for smaller ones.
            let fits = |size| kernel.check_matrices(&profile.matrix_shapes, size).is_ok();
            if info.features.has(Feature::SubgroupSizeControl)
                && kernel.check(info).is_ok()
                && !fits(info.subgroup_size)
                && fits(info.min_subgroup_size)
            {
                reason += "; it fits if a program asks for smaller subgroups, which `run` cannot";
            }
            return Ok((profile.name, Some(reason)));
        }
    }
    Ok((profile.name, None))
}

/// What the module uses and the simulator cannot run, if its constants let it be loaded at all.
fn interpreter_refusal(profile: &Profile, file: &KernelFile) -> Result<Option<tidegate::Error>> {
    let (kernel, info) = (&file.reflection, &profile.info);
    let fits = kernel.check_matrices(&profile.matrix_shapes, info.subgroup_size);
    if kernel.check(info).and(fits).is_err() {
        return Ok(None);
    }
    let mut gpu = Context::new(Sim::builder().profile(profile.clone()).build()?, Limits::DESKTOP)?;
    let desc = KernelDesc::new(file.module()?).entry(kernel.entry()).constants(kernel.constants());
    Ok(gpu.create_kernel(desc).err().filter(|error| error.kind() == ErrorKind::Unsupported))
}

fn module(files: &[KernelFile], lines: &mut Vec<String>) -> Result<Value> {
    let (major, minor) = files[0].module()?.version();
    let mut capabilities: Vec<&str> = Vec::new();
    for detail in files.iter().flat_map(|file| &file.details) {
        if let Detail::Capability { name, .. } = detail {
            capabilities.push(name);
        }
    }
    capabilities.sort_unstable();
    capabilities.dedup();
    lines.push(format!("SPIR-V {major}.{minor}"));
    lines.push(format!("capabilities: {}", capabilities.join(", ")));
    let constants = files[0].declared.iter().map(|constant| {
        let (id, ty) = (constant.id, constant.ty.name());
        let default = constant.default.map(|default| format!(" = {}", value::show(default)));
        let key = id.map(|id| format!(" {id}")).unwrap_or_default();
        let declaration = format!("{ty} {}", constant.name);
        lines.push(format!(
            "constant{key}: {}{}",
            declaration.trim_end(),
            default.unwrap_or_default()
        ));
        let default = constant.default.map(value::to_json);
        json!({ "id": id, "name": constant.name, "type": ty, "default": default })
    });
    Ok(json!({
        "spirv_version": format!("{major}.{minor}"),
        "capabilities": capabilities,
        "specialization_constants": constants.collect::<Value>(),
    }))
}

fn entry_point(file: &KernelFile, lines: &mut Vec<String>) -> Value {
    let kernel = &file.reflection;
    let (size, ids) = (kernel.workgroup_size(), kernel.workgroup_size_ids());
    let axes = size.iter().zip(ids).map(|(size, id)| match id {
        Some(id) => format!("{size} (constant {id})"),
        None => size.to_string(),
    });
    let features: Vec<_> = kernel.features().iter().map(Feature::name).collect();
    lines.push(format!("\nentry point {}", kernel.entry()));
    lines.push(format!("  workgroup size: {}", axes.collect::<Vec<_>>().join(" x ")));
    lines.push(format!("  shared memory: {} bytes", kernel.shared_bytes()));
    lines.push(format!("  device features: {}", features.join(", ")));
    let bindings: Value =
        kernel.bindings().iter().map(|found| binding(file, found, lines)).collect();
    lines.push(format!("  push constants: {} bytes", kernel.push_bytes()));
    let members: Value =
        file.details.iter().filter_map(|found| push_member(found, lines)).collect();
    json!({
        "name": kernel.entry(),
        "workgroup_size": size,
        "workgroup_size_ids": ids,
        "shared_bytes": kernel.shared_bytes(),
        "features": features,
        "bindings": bindings,
        "push_constants": { "bytes": kernel.push_bytes(), "members": members },
    })
}

fn binding(file: &KernelFile, layout: &BindingLayout, lines: &mut Vec<String>) -> Value {
    let (kind, image) = match layout.kind {
        BindingKind::StorageBuffer => ("storage-buffer", None),
        BindingKind::UniformBuffer => ("uniform-buffer", None),
        BindingKind::StorageImage(image) => ("storage-image", Some(image)),
        BindingKind::SampledImage(image) => ("sampled-image", Some(image)),
        BindingKind::CombinedImageSampler(image) => ("combined-image-sampler", Some(image)),
        BindingKind::StorageTexelBuffer(texels) => ("storage-texel-buffer", Some(texels)),
        BindingKind::UniformTexelBuffer(texels) => ("uniform-texel-buffer", Some(texels)),
        _ => ("sampler", None),
    };
    let access = if layout.access == Access::Read { "read-only" } else { "read-write" };
    let names = file.details.iter().filter_map(|detail| match detail {
        Detail::Binding { name, slot, .. } if *slot == layout.slot && !name.is_empty() => {
            Some(&**name)
        }
        _ => None,
    });
    let names: Vec<&str> = names.collect();
    let (set, binding) = (layout.slot.set(), layout.slot.binding());
    let mut json =
        json!({ "set": set, "binding": binding, "kind": kind, "access": access, "names": names });
    let mut words = vec![access.to_string(), kind.replace('-', " ")];
    if let Some(image) = image {
        let format = image.format.map(|format| format.name());
        let (dimensions, layers) =
            (image.dimensions, if image.arrayed { " in layers" } else { "" });
        words.push(format!("({dimensions}-D{layers}, {})", format.unwrap_or("any format")));
        (json["dimensions"], json["format"]) = (dimensions.into(), format.into());
        json["arrayed"] = image.arrayed.into();
    }
    words.push(names.join(", "));
    match layout.array() {
        Some(ArrayLength::Exactly(length)) => {
            words.push(format!("[{length}]"));
            json["elements"] = length.into();
        }
        Some(ArrayLength::UpTo(_)) => {
            words.push("[]".into());
            json["elements"] = "any".into();
        }
        None => {}
    }
    if !file.reflection.reached_bindings().any(|reached| reached.slot == layout.slot) {
        words.push("(only listed: it need not be bound)".into());
        json["reached"] = false.into();
    }
    words.retain(|word| !word.is_empty());
    lines.push(format!("  binding {}: {}", slot::show(layout.slot), words.join(" ")));
    json
}

fn push_member(detail: &Detail, lines: &mut Vec<String>) -> Option<Value> {
    let Detail::PushMember { name, offset, bytes, scalars, ty, .. } = detail else { return None };
    let ty = ty.map(|ty| ty.name());
    let shown = match ty {
        Some(ty) if *scalars == 1 => ty.into(),
        Some(ty) => format!("{ty} x {scalars}"),
        None => format!("{bytes} bytes"),
    };
    lines.push(format!("    offset {offset}: {shown} {name}"));
    Some(json!({ "name": &**name, "offset": offset, "bytes": bytes, "type": ty, "count": scalars }))
}
