//! `tidegate devices` lists adapters and profiles in the same form, and saves one as a profile
//! file.

use crate::files;
use crate::report::{Report, Result, bad_input, note};
use crate::target::{BackendChoice, Target, TargetArgs};
use serde_json::{Value, json};
use std::path::PathBuf;
use tidegate::Vulkan;
use tidegate::sim::Profile;
use tidegate::vk::Adapter;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,
    /// Saves the chosen device as a simulator profile, to edit and to give to --device
    #[arg(long, value_name = "FILE.toml")]
    save_profile: Option<PathBuf>,
}

pub fn execute(args: &Args) -> Result<Report> {
    let (adapters, profiles) = if args.target.device.is_some() || args.save_profile.is_some() {
        chosen(args)?
    } else {
        all(args.target.backend)?
    };
    let vulkan: Vec<Value> = adapters.iter().map(adapter).collect::<Result<_>>()?;
    let sim: Vec<Value> = profiles.iter().map(profile).collect::<Result<_>>()?;
    let sections = vulkan.iter().map(|found| show("vulkan", found));
    let sections: Vec<_> = sections.chain(sim.iter().map(|found| show("sim", found))).collect();
    Ok(Report::success(sections.join("\n"), json!({ "vulkan": vulkan, "sim": sim })))
}

fn all(backend: BackendChoice) -> Result<(Vec<Adapter>, Vec<Profile>)> {
    Ok(match backend {
        BackendChoice::Vulkan => (Vulkan::adapters()?, Vec::new()),
        BackendChoice::Sim => (Vec::new(), Profile::all()),
        BackendChoice::Auto => (
            Vulkan::adapters().inspect_err(|error| note(error)).unwrap_or_default(),
            Profile::all(),
        ),
    })
}

fn chosen(args: &Args) -> Result<(Vec<Adapter>, Vec<Profile>)> {
    let (profile, listed) = match args.target.choose()? {
        Target::Vulkan(vulkan) => {
            (Profile::capture(&vulkan), (vec![vulkan.adapter().clone()], Vec::new()))
        }
        Target::Sim(profile) => (profile.clone(), (Vec::new(), vec![profile])),
    };
    if let Some(path) = &args.save_profile {
        files::write_all(&[(path, vec![profile.to_toml().map_err(bad_input)?.as_bytes()])])?;
        note(format_args!("saved {} in {}", profile.name, path.display()));
    }
    Ok(listed)
}

/// The keys are those of a profile file.
fn fields(profile: &Profile) -> Result<Value> {
    toml::from_str(&profile.to_toml().map_err(bad_input)?).map_err(bad_input)
}

fn adapter(adapter: &Adapter) -> Result<Value> {
    let mut shape = Profile::minimum();
    shape.info = adapter.info().clone();
    (shape.queues, shape.memory_types) = (adapter.queues().into(), adapter.memory_types().into());
    shape.matrix_shapes = adapter.matrix_shapes().into();
    shape.queues.truncate(Profile::MAX_QUEUES);
    let shape = fields(&shape)?;
    let (major, minor, patch) = adapter.api_version();
    Ok(json!({
        "index": adapter.index(),
        "name": adapter.name(),
        "kind": format!("{:?}", adapter.kind()).to_lowercase(),
        "driver": adapter.driver(),
        "api_version": format!("{major}.{minor}.{patch}"),
        "features": shape["features"],
        "limits": shape["limits"],
        "queues": shape["queues"],
        "memory_types": shape["memory_types"],
        "matrix_shapes": shape["matrix_shapes"],
    }))
}

fn profile(profile: &Profile) -> Result<Value> {
    let mut json = fields(profile)?;
    json["index"] = Profile::all().iter().position(|built_in| built_in == profile).into();
    Ok(json)
}

fn show(backend: &str, device: &Value) -> String {
    let index = device["index"].as_u64().map(|index| format!(" {index}")).unwrap_or_default();
    let mut lines = vec![format!("{backend}{index}: {}", plain(&device["name"]))];
    for key in ["kind", "driver", "api_version", "features"] {
        lines.extend(device.get(key).map(|value| format!("  {key}: {}", plain(value))));
    }
    let liberties = device["liberties"].as_object().into_iter().flatten();
    let taken: Vec<_> = liberties.filter(|(_, taken)| **taken == true).map(|it| &**it.0).collect();
    lines.extend((!taken.is_empty()).then(|| format!("  liberties: {}", taken.join(", "))));
    let list = |key: &str| device[key].as_array().into_iter().flatten();
    let queues =
        list("queues").map(|queue| if queue["compute"] == true { "compute" } else { "transfer" });
    lines.push(format!("  queues: {}", queues.collect::<Vec<_>>().join(", ")));
    for memory in list("memory_types") {
        let flags = ["device_local", "host_visible", "coherent", "cached"];
        let flags: String = flags
            .iter()
            .filter(|&flag| memory[flag] == true)
            .map(|flag| format!(", {flag}"))
            .collect();
        let mib = memory["heap_bytes"].as_u64().unwrap_or(0) >> 20;
        lines.push(format!("  memory: heap {} of {mib} MiB{flags}", memory["heap"]));
    }
    lines.extend(list("matrix_shapes").map(matrix_shape));
    for (limit, value) in device["limits"].as_object().into_iter().flatten() {
        let value = plain(value);
        let value = if limit == "spirv_version" { value.replace(", ", ".") } else { value };
        lines.push(format!("  {limit}: {value}"));
    }
    lines.join("\n") + "\n"
}

fn matrix_shape(shape: &Value) -> String {
    let [m, n, k] = [0, 1, 2].map(|axis| &shape["extent"][axis]);
    let [a, b, c, result] = [0, 1, 2, 3].map(|at| plain(&shape["components"][at]));
    let notes = [
        (shape["saturating"] == true).then(|| ", saturating".into()),
        shape.get("max_extent").map(|most| format!(", or multiples up to {most}")),
        shape.get("workgroup_invocations").map(|size| format!(", in workgroups of {size}")),
    ];
    let notes: String = notes.into_iter().flatten().collect();
    format!("  matrices: {m}x{n}x{k} {a} * {b} + {c} = {result}{notes}")
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
