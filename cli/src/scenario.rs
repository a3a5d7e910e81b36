//! Reads a scenario and reports one run of it, for both `play` and `check`.

use crate::report::{About, Report, Result, Status, bad_input};
use crate::{files, findings, target};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use tidegate::ErrorKind;
use tidegate::sim::scenario::{self, Scenario};
use tidegate::sim::{Finding, FindingKind, SimBuilder};

/// A scenario, and where it came from.
pub struct File {
    pub path: PathBuf,
    pub scenario: Scenario,
}

/// A problem of a run, or an error that is the scenario's own fault.
pub struct Fault {
    pub kind: FindingKind,
    pub message: String,
    pub steps: Vec<usize>,
    finding: Option<Finding>,
}

impl File {
    /// Reads the scenario, and refuses `outputs` that cannot be written or would replace it, one of
    /// its kernels or the profile of `--device`.
    pub fn read(path: &Path, device: Option<&str>, outputs: &[Option<&Path>]) -> Result<Self> {
        let is_kernel = ["spv", "wgsl"].iter().any(|it| files::has_extension(path, it));
        let hint = if is_kernel { "\nto run a kernel, use `tidegate run`" } else { "" };
        let scenario = Scenario::read(path).map_err(|error| bad_input(format!("{error}{hint}")))?;
        let kernels: Vec<_> = scenario.kernel_paths().map(|it| path.with_file_name(it)).collect();
        let mut kept = Vec::from_iter(target::profile_file(device));
        kept.push((path, "the scenario"));
        kept.extend(kernels.iter().map(|kernel| (&**kernel, "one of the scenario's kernels")));
        files::check_outputs(outputs.iter().flatten().copied(), &kept)?;
        Ok(Self { path: path.into(), scenario })
    }

    /// The faults of a run.
    ///
    /// # Errors
    /// If it has none, but a step was refused as bad input or the device failed.
    pub fn faults(&self, run: &scenario::Report, is_simulated: bool) -> Result<Vec<Fault>> {
        let faults = faults(run, is_simulated && self.scenario.has_faults());
        let Some(refusal) = run.refusal.filter(|_| faults.is_empty()) else { return Ok(faults) };
        let line = |step| self.scenario.step_line(step).unwrap_or_default();
        match refusal.step {
            Some(step) => Err(refusal.error).about(format!("line {}: step {step}", line(step))),
            None => Err(refusal.error.into()),
        }
        .in_file(&self.path)
    }

    /// A report with `findings`, which fails if there are any. `run` is the simulator's, if used.
    pub fn report(&self, faults: &[Fault], run: Option<&SimBuilder>) -> Report {
        let findings: Value = faults.iter().map(|fault| self.to_json(fault, run)).collect();
        Report {
            status: if faults.is_empty() { Status::Success } else { Status::Finding },
            text: faults.iter().map(|fault| self.to_text(fault)).collect(),
            json: json!({ "findings": findings }),
        }
    }

    fn to_text(&self, fault: &Fault) -> String {
        let step = |&index: &usize| {
            let (line, text) = (self.scenario.step_line(index)?, self.scenario.step_text(index)?);
            Some(format!("  step {index} at {}:{line}: {}\n", self.path.display(), clipped(text)))
        };
        let steps: String = fault.steps.iter().filter_map(step).collect();
        let details = fault.finding.as_ref().map(|it| it.details().to_string()).unwrap_or_default();
        format!("{}: {}{details}\n{steps}", fault.kind, fault.message)
    }

    fn to_json(&self, fault: &Fault, run: Option<&SimBuilder>) -> Value {
        let mut json = fault.finding.as_ref().map_or(json!({}), findings::to_json);
        json["kind"] = fault.kind.name().into();
        json["message"] = fault.message.as_str().into();
        json["steps"] = fault.steps.as_slice().into();
        json["step_lines"] = fault.steps.iter().map(|&it| self.scenario.step_line(it)).collect();
        if let Some(run) = run {
            json["seed"] = run.current_seed().into();
            json["profile"] = run.current_profile().name.as_str().into();
            json["schedule"] = run.current_schedule().to_string().into();
        }
        json
    }
}

/// A run's problems, with an unexpected error that comes of timing or of the scenario's own gates
/// and, where `is_injecting`, its faults.
pub fn faults(run: &scenario::Report, is_injecting: bool) -> Vec<Fault> {
    let problems = run.problems.iter().cloned();
    let problems = problems.map(|scenario::Problem { kind, message, steps, finding, .. }| Fault {
        kind,
        message,
        steps,
        finding,
    });
    let unexpected = run.refusal.filter(|refusal| match refusal.error.kind() {
        ErrorKind::Timeout | ErrorKind::Busy | ErrorKind::Failed | ErrorKind::Expired => true,
        ErrorKind::OutOfMemory | ErrorKind::Compile | ErrorKind::DeviceLost => is_injecting,
        _ => false,
    });
    let unexpected = unexpected.map(|refusal| Fault {
        kind: FindingKind::WrongOutcome,
        message: format!("expected success, but it gave {:?}", refusal.error),
        steps: Vec::from_iter(refusal.step),
        finding: None,
    });
    problems.chain(unexpected).collect()
}

/// A step can hold megabytes of values.
pub fn clipped(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(200) {
        text.replace_range(end.., " ...");
    }
    text
}
