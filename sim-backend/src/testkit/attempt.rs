//! Makes one run, and judges it.

use alloc::{collections::BTreeSet, format, string::String, sync::Arc, vec::Vec};
use core::error::Error as AnyError;
use std::panic::{AssertUnwindSafe, catch_unwind};
use tidegate_core::{Error, ErrorKind};

use super::replay::Run;
use super::{Check, Ended, Failure, Outcome, Search};
use crate::adapter::watch::{Devices, Hung};
use crate::text::{Printable, panic_message};
use crate::{Finding, FindingKind, Probe, Sim, Site};

pub(super) type Program<'a> = &'a mut dyn FnMut(Sim) -> Outcome;
/// The label of each buffer and image that a run left, and the call that made it.
pub(super) type Left = Vec<(&'static str, Option<Site>)>;

impl Check {
    /// Makes one run. A run with a fault is given what the run without it left unfreed. Kernels print
    /// only if it `echoes`, since hundreds of runs would print the same.
    pub(super) fn attempt(
        &self,
        run: &Run,
        usual: Option<&Left>,
        echoes: bool,
        program: Program<'_>,
    ) -> Result<Arc<Devices>, Failure> {
        let mut settings = self.simulator.clone().seed(run.seed);
        settings = settings.profile(run.profile.clone()).schedule(run.schedule.clone());
        settings.faults.failing_call = run.fault.or(settings.faults.failing_call);
        settings.faults.loss = run.loss;
        settings.echoes &= echoes;
        let sim = settings.into_sim().map_err(Failure::settings)?;
        let (devices, ended) = self.execute(run, sim, program)?;
        devices.close();

        if let (Some(usual), Ok(_)) = (usual, &ended) {
            report_leaks(&devices, usual);
        }
        let all = devices.all();
        if let Ok(Ok(())) = ended {
            all.iter().for_each(report_discarded);
            all.iter().for_each(|probe| self.warn(probe));
        }
        let findings = devices.findings();
        let may_fail = run.fault.is_some() && all.iter().any(|it| it.counters().faults > 0);
        let error = ended.as_ref().ok().and_then(|it| our_error(&**it.as_ref().err()?));
        let (fault, mut ending) = judge(ended, may_fail, !findings.is_empty());
        if run.loss.is_some() && error.is_some_and(|error| error.kind() == ErrorKind::DeviceLost) {
            let advice = "\nin this sweep it has to recover, on the device of `Probe::replacement`";
            ending.iter_mut().for_each(|ending| *ending += advice);
        }
        match findings.first().map(|finding| finding.kind).or(fault) {
            Some(kind) => Err(Failure::of_run(run, &devices, kind, (ending, error))),
            None => Ok(devices),
        }
    }

    #[cfg_attr(not(feature = "threads"), allow(unused_variables, clippy::unnecessary_wraps))]
    fn execute(
        &self,
        run: &Run,
        sim: Sim,
        program: Program<'_>,
    ) -> Result<(Arc<Devices>, Ended), Failure> {
        #[cfg(feature = "threads")]
        if self.threads.are_scheduled {
            // The limit on steps takes the place of the one on queries.
            let devices = Devices::new(&sim, u64::MAX);
            let (main, may_fail) = (|| program(sim), run.fault.is_some());
            let execute = || super::scheduled::execute(self.threads, &devices, may_fail, main);
            return devices.adopting(execute).map(|ended| (devices, ended));
        }
        let devices = Devices::new(&sim, self.max_idle_queries);
        let execute = || catch_unwind(AssertUnwindSafe(|| program(sim)));
        // In the other searches, a program's own devices have always been its own affair.
        let ended =
            if self.search == Search::DeviceLoss { devices.adopting(execute) } else { execute() };
        Ok((devices, ended))
    }

    /// Keeps the warnings of a run that ended well, and reports those that are denied.
    fn warn(&self, probe: &Probe) {
        let sim = &mut *probe.0.lock();
        let Some(watch) = &mut sim.watch else { return };
        let gave_up = sim.device.settings.faults.struck > 0 || sim.device.lost.is_some();
        let reads = watch.holdings.untaken_reads().filter(|_| !gave_up);
        for warning in reads.chain(watch.holdings.growth()) {
            if self.denied.contains(&warning.kind) || self.allows(&warning) {
                sim.findings.report(warning);
            } else {
                watch.warnings.push(sim.findings.stamp(warning));
            }
        }
    }

    pub(super) fn allows(&self, finding: &Finding) -> bool {
        self.simulator.allowed.iter().any(|allowance| allowance.covers(finding))
    }
}

/// tidegate's error that `error` is, or has as a source.
pub(super) fn our_error(error: &(dyn AnyError + 'static)) -> Option<Error> {
    let mut causes = core::iter::successors(Some(error), |&it| it.source());
    causes.find_map(|cause| cause.downcast_ref().copied())
}

/// What a lost device held went with it.
pub(super) fn left(devices: &Devices) -> Left {
    let of_device = |probe: &Probe| {
        let sim = probe.0.lock();
        let watch = sim.watch.iter().filter(|_| sim.device.lost.is_none());
        watch.flat_map(|watch| watch.holdings.unfreed()).collect::<Left>()
    };
    devices.all().iter().flat_map(of_device).collect()
}

/// Commands that never ran were never checked. After a fault, a program may well give up on them.
fn report_discarded(probe: &Probe) {
    let mut sim = probe.0.lock();
    let discarded = sim.watch.as_ref().map_or(0, |watch| watch.discarded);
    if discarded > 0 && sim.device.settings.faults.struck == 0 && sim.device.lost.is_none() {
        let message = format!(
            "{discarded} command{} never ran, since dropping a context discards the work that it \
             has not submitted. Call `synchronize` before the program ends",
            if discarded == 1 { "" } else { "s" }
        );
        sim.findings.report(Finding::new(FindingKind::NeverRan, message));
    }
}

fn report_leaks(devices: &Devices, usual: &Left) {
    let left = left(devices);
    for label in left.iter().map(|&(label, _)| label).collect::<BTreeSet<_>>() {
        let makers = |left: &Left| {
            let labelled = left.iter().filter(|(it, _)| *it == label);
            labelled.map(|(_, site)| site.clone()).collect::<Vec<_>>()
        };
        let (mut extra, usual) = (makers(&left), makers(usual));
        if extra.len() <= usual.len() {
            continue;
        }
        let which = match label {
            "" => "without a label".into(),
            _ => format!("labelled `{}`", label.printable()),
        };
        let message = format!(
            "buffers or images {which} that the program never freed: {}, against {} without the fault",
            extra.len(),
            usual.len()
        );
        for site in &usual {
            extra.iter().position(|it| it == site).map(|at| extra.remove(at));
        }
        let mut finding = Finding::new(FindingKind::Leak, message);
        for site in extra.into_iter().flatten() {
            finding.sites.extend(Some(site).filter(|site| !finding.sites.contains(site)));
        }
        devices.first.0.lock().findings.report(finding);
    }
}

/// The kind of failure that the program's own end amounts to, and that end in words.
fn judge(
    ended: Ended,
    may_fail: bool,
    has_findings: bool,
) -> (Option<FindingKind>, Option<String>) {
    let error = match ended {
        Ok(Ok(())) => return (None, None),
        Ok(Err(error)) => error,
        Err(payload) if payload.is::<Hung>() => return (Some(FindingKind::Stall), None),
        Err(payload) => {
            let text = panic_message(&*payload);
            return (Some(FindingKind::Panic), Some(format!("the program panicked: {text}")));
        }
    };
    match our_error(&*error).map(|ours| ours.kind()) {
        Some(ErrorKind::Finding) => {
            (Some(FindingKind::Error), (!has_findings).then(|| format!("{error}")))
        }
        Some(ErrorKind::Stalled) => (Some(FindingKind::Stall), Some(format!("stall: {error}"))),
        ours => (
            (!may_fail || ours.is_none()).then_some(FindingKind::Error),
            Some(format!("the program returned: {error}")),
        ),
    }
}
