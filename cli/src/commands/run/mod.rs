//! `tidegate run`: one dispatch on files. Buffers are written only after a run without findings.

mod args;
mod inputs;

pub use args::Args;

use crate::kernel::KernelFile;
use crate::npy::Shape;
use crate::report::{About, Report, Result, bad_input, note};
use crate::target::Target;
use crate::{files, findings, slot, value};
use inputs::Buffers;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use tidegate::backend::Backend;
use tidegate::{
    AnyBackend, Context, Dispatch, ErrorKind, KernelDesc, Limits, ScalarType, Slot, Stream,
};

/// The most bindings that a kernel can have.
const BINDINGS: usize = 32;

pub fn execute(args: &Args) -> Result<Report> {
    args.check()?;
    let target = args.target.choose()?;
    let is_checked = matches!(target, Target::Sim(_)) && !args.no_checks;
    let kernel = KernelFile::load(&args.kernel, !is_checked)?;
    let (backend, probe) = target.open(args.simulator())?;
    for flag in args.simulator_flags().filter(|_| probe.is_none()) {
        note(format_args!("{flag} is ignored: it needs --backend sim"));
    }
    kernel.reflection.check(backend.info()).in_file(&args.kernel.kernel)?;
    let push = inputs::push(args, &kernel)?;
    let mut buffers = inputs::buffers(args, &kernel, backend.info())?;
    let device = backend.name().to_string();
    let outcome = launch(backend, args, &kernel, &push, &mut buffers);

    let mut found = probe.as_ref().map(|probe| probe.findings()).unwrap_or_default();
    // The calls involved are this program's own, which tell its user nothing.
    found.iter_mut().for_each(|finding| finding.sites.clear());
    let mut report = findings::report(&found);
    report.json["backend"] = if probe.is_some() { "sim" } else { "vulkan" }.into();
    report.json["device"] = device.into();
    if found.is_empty() {
        save(args, &buffers, outcome?.as_deref())?;
        let print = |&(slot, ty): &_| print(slot, ty, &buffers, &mut report.text);
        report.json["printed"] = args.print.iter().map(print).collect();
    }
    Ok(report)
}

/// Runs the kernel and reads the wanted buffers back. Returns the trace, if one is asked for.
fn launch(
    backend: AnyBackend,
    args: &Args,
    file: &KernelFile,
    push: &[u8],
    buffers: &mut Buffers,
) -> Result<Option<String>> {
    let mut limits = Limits::MOBILE;
    (limits.bindings, limits.constants, limits.push_bytes) = (BINDINGS as u32, 64, 256);
    let is_simulated = matches!(backend, AnyBackend::Sim(_));
    let mut gpu = Context::new(backend, limits)?;
    if args.trace.is_some() {
        gpu.set_profiling(true).about("--trace")?;
    }
    let (path, reflection) = (&args.kernel.kernel, &file.reflection);
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned().leak();
    let desc = KernelDesc::new(file.module()?).entry(reflection.entry()).label(name);
    let kernel = match gpu.create_kernel(desc.constants(reflection.constants())) {
        // A driver's compiler can fail on good code; the simulator's cannot.
        Err(error) if is_simulated && error.kind() == ErrorKind::Compile => Err(bad_input(error)),
        created => created.map_err(Into::into),
    }
    .in_file(path)?;

    let mut stream = gpu.on(Stream::DEFAULT);
    let mut dispatch = Dispatch::<BINDINGS>::with_capacity(kernel, args.groups);
    let mut uploaded = BTreeMap::new();
    for slot in reflection.bindings().iter().map(|layout| layout.slot) {
        let label: &str = format!("binding {}", slot::show(slot)).leak();
        let buffer = stream.upload(&buffers[&slot].bytes).about(label)?;
        stream.context().label_buffer(buffer, label)?;
        dispatch.bind(slot, buffer);
        uploaded.insert(slot, buffer);
    }
    stream.dispatch(dispatch.push_bytes(push))?;
    for (slot, data) in buffers.iter_mut().filter(|(slot, _)| args.wanted().any(|it| it == **slot))
    {
        if let Some(&buffer) = uploaded.get(slot) {
            stream.read(buffer, &mut data.bytes)?;
        }
    }
    stream.synchronize()?;
    Ok(args.trace.is_some().then(|| gpu.chrome_trace()))
}

fn save(args: &Args, buffers: &Buffers, trace: Option<&str>) -> Result<()> {
    let header = |(slot, path): &(Slot, std::path::PathBuf)| {
        let data = &buffers[slot];
        let flat = |ty| Shape::flat(ty, data.bytes.len());
        let printed =
            args.print.iter().find(|print| print.0 == *slot).and_then(|print| flat(print.1));
        let shape = data.shape.clone().or(printed).or_else(|| flat(ScalarType::Uint(8)));
        shape
            .filter(|_| files::has_extension(path, "npy"))
            .map(|shape| shape.header())
            .unwrap_or_default()
    };
    let headers: Vec<Vec<u8>> = args.out.iter().map(header).collect();
    let outputs = args.out.iter().zip(&headers);
    let outputs =
        outputs.map(|((slot, path), header)| (&**path, vec![&header[..], &buffers[slot].bytes]));
    let trace = args.trace.as_deref().zip(trace).map(|(path, text)| (path, vec![text.as_bytes()]));
    files::write_all(&outputs.chain(trace).collect::<Vec<_>>())
}

fn print(slot: Slot, ty: ScalarType, buffers: &Buffers, text: &mut String) -> Value {
    let values = || value::decode(ty, &buffers[&slot].bytes);
    *text += &format!("{}:", slot::show(slot));
    text.extend(values().map(|value| format!(" {}", value::show(value))));
    text.push('\n');
    let values: Value = values().map(value::to_json).collect();
    json!({ "set": slot.set(), "binding": slot.binding(), "type": value::type_name(ty), "values": values })
}
