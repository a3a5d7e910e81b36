//! `tidegate run`: one dispatch on files. Buffers are written only after a run without findings.

mod args;
pub mod images;
mod inputs;
pub mod job;
pub mod outputs;

pub use args::{Args, DATA_HELP, LaunchArgs, assignment};

use crate::findings;
use crate::kernel::KernelFile;
use crate::report::{About, Report, Result};
use crate::target::Target;
use job::Job;
use tidegate::Sim;
use tidegate::backend::Backend;

pub fn execute(args: &Args) -> Result<Report> {
    let (launch, checks, trace) = (&args.launch, &args.checks, args.trace.as_deref());
    launch.check(&args.kernel, args.target.device.as_deref(), checks, trace)?;
    let threads = args.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let settings = checks.apply(Sim::builder().seed(args.seed).threads(threads))?;
    let target = args.target.choose()?;
    let is_simulated = matches!(target, Target::Sim(_));
    let kernel = KernelFile::load(&args.kernel, !is_simulated || checks.no_checks)?;
    let (backend, probe) = target.open(settings)?;
    if !is_simulated {
        checks.note_ignored(&[
            ("--seed", args.seed != 0),
            ("--threads", args.threads.is_some()),
            ("debugPrintfEXT", kernel.prints()),
        ]);
    }
    kernel.reflection.check(backend.info()).in_file(&args.kernel.kernel)?;
    let job = Job::new((&args.kernel, kernel), launch, backend.info())?;
    let device = backend.name().to_string();
    let finished = job.launch(backend, probe.as_ref(), trace.is_some());

    let found = probe.as_ref().map(|probe| probe.findings()).unwrap_or_default();
    let mut report = findings::report(&found);
    report.json["backend"] = if is_simulated { "sim" } else { "vulkan" }.into();
    report.json["device"] = device.into();
    if found.is_empty() {
        let finished = finished.map_err(|stop| stop.failure(is_simulated))?;
        outputs::deliver(launch, trace, &job, &finished, &mut report)?;
    }
    if let Some(probe) = probe {
        findings::add_allowed(&mut report, &probe.allowed());
        findings::add_debug_lines(&mut report, &probe.debug_lines());
    }
    Ok(report)
}
