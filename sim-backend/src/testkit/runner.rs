//! The runs of each search, and the judgment of one run. Every failure replays from its text alone.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::{any::Any, error::Error as AnyError};
use std::panic::{AssertUnwindSafe, catch_unwind};
use tidegate_core::{Error, ErrorKind};

use super::plan::NO_RUN;
use super::replay::Run;
use super::{Check, Failure, Outcome, Search, Summary};
use crate::adapter::watch::{Hung, Watch};
use crate::text::Printable;
use crate::{Finding, FindingKind, Probe, Profile, Sim};

type Program<'a> = &'a mut dyn FnMut(Sim) -> Outcome;
/// How many buffers and images of each label a run left.
type Left = BTreeMap<&'static str, u64>;

struct Runner<'a> {
    check: &'a Check,
    program: Program<'a>,
    summary: Summary,
    /// The most choices that a run has made.
    choices: u64,
    /// The names of the declared durations that no run has used.
    untimed: BTreeSet<&'a str>,
}

pub(super) fn run<'a>(check: &'a Check, program: Program<'a>) -> Result<Summary, Failure> {
    if check.tolerance.is_some() || !check.expected.is_empty() {
        return Err(Failure::settings("only `compare` takes a tolerance or expected outputs"));
    }
    let untimed = check.simulator.durations_ns.keys().map(String::as_str).collect();
    let mut runner = Runner { check, program, summary: Summary::new(), choices: 0, untimed };
    let profiles = check.planned_profiles(Profile::basic)?;
    if let Some(run) = check.planned_replay(&profiles)? {
        runner.replay(run)?;
        return Ok(runner.summary);
    }
    for seed in check.planned_seeds()? {
        for profile in profiles.iter().cloned() {
            let schedule = check.planned_schedule(seed, runner.choices)?;
            let run = Run { seed, schedule, fault: None, profile };
            match check.search {
                Search::Exhaustive { max_runs } => runner.exhaust(run, max_runs)?,
                Search::Faults => runner.sweep(run, None)?,
                _ => _ = runner.attempt(&run, None)?,
            }
        }
    }
    runner.conclude()
}

impl Runner<'_> {
    /// Every run has passed; that counts only if they covered what the settings ask for.
    fn conclude(self) -> Result<Summary, Failure> {
        let runs = self.summary.runs;
        if runs == 0 {
            return Err(Failure::settings(NO_RUN));
        }
        refuse_unused_durations(self.untimed)?;
        if !self.summary.finished && !self.check.allow_unfinished {
            let cause = format!(
                "the exhaustive search did not finish: {runs} runs passed, and schedules are left to \
                 try. Raise `max_runs`, or accept this with `allow_unfinished(true)`"
            );
            return Err(Failure::of_check(FindingKind::Unfinished, cause));
        }
        Ok(self.summary)
    }

    fn replay(&mut self, mut run: Run) -> Result<(), Failure> {
        self.summary.finished = !matches!(self.check.search, Search::Exhaustive { .. });
        match run.fault.take() {
            Some(call) if self.check.search == Search::Faults => self.sweep(run, Some(call)),
            _ => self.attempt(&run, None).map(drop),
        }
    }

    fn exhaust(&mut self, mut run: Run, max_runs: u64) -> Result<(), Failure> {
        for _ in 0..max_runs {
            let next = self.attempt(&run, None)?.0.lock().device.chooser.next_path();
            let Some(next) = next else { return Ok(()) };
            run.schedule = next;
        }
        self.summary.finished = false;
        Ok(())
    }

    /// Fails each call in turn, or `only` one.
    fn sweep(&mut self, mut run: Run, only: Option<u64>) -> Result<(), Failure> {
        let clean = self.attempt(&run, None)?;
        let (calls, usual) = (clean.counters().fallible_calls, left(&clean));
        for call in only.map_or(0..calls, |call| call..call.saturating_add(1)) {
            run.fault = Some(call);
            self.attempt(&run, Some(&usual))?;
        }
        Ok(())
    }

    fn attempt(&mut self, run: &Run, usual: Option<&Left>) -> Result<Probe, Failure> {
        let attempt = self.check.attempt(run, usual, self.summary.runs == 0, self.program);
        let probe = attempt.map_err(|failure| failure.after(&self.summary))?;
        self.untimed.retain(|name| !was_timed(&probe, name));
        self.choices = self.choices.max(probe.counters().choices);
        self.summary.merge(Summary::of_run(run, &probe));
        Ok(probe)
    }
}

impl Check {
    /// Makes one run. A run with a fault is given what the run without it left unfreed. Kernels print
    /// only if it `echoes`, since hundreds of runs would print the same.
    pub(super) fn attempt(
        &self,
        run: &Run,
        usual: Option<&Left>,
        echoes: bool,
        program: Program<'_>,
    ) -> Result<Probe, Failure> {
        let mut settings = self.simulator.clone().seed(run.seed);
        settings = settings.profile(run.profile.clone()).schedule(run.schedule.clone());
        settings.faults.failing_call = run.fault.or(settings.faults.failing_call);
        settings.echoes &= echoes;
        let sim = settings.into_sim().map_err(Failure::settings)?;
        let probe = sim.probe();
        probe.0.lock().watch = Some(Watch::new(self.max_idle_queries));
        let ended = catch_unwind(AssertUnwindSafe(|| program(sim)));

        if let (Some(usual), Ok(_)) = (usual, &ended) {
            report_leaks(&probe, usual);
        }
        if let Ok(Ok(())) = ended {
            report_discarded(&probe);
        }
        let findings = probe.findings();
        let may_fail = run.fault.is_some() && probe.counters().faults > 0;
        let error = ended.as_ref().ok().and_then(|it| our_error(&**it.as_ref().err()?));
        let (fault, ending) = judge(ended, may_fail, !findings.is_empty());
        match findings.first().map(|finding| finding.kind).or(fault) {
            Some(kind) => Err(Failure::of_run(run, &probe, kind, (ending, error))),
            None => Ok(probe),
        }
    }
}

pub(super) fn was_timed(probe: &Probe, name: &str) -> bool {
    probe.0.lock().device.timed.contains(name)
}

pub(super) fn refuse_unused_durations<'a>(
    names: impl IntoIterator<Item = &'a str>,
) -> Result<(), Failure> {
    let names: Vec<_> = names.into_iter().map(|it| format!("`{}`", it.printable())).collect();
    if names.is_empty() {
        return Ok(());
    }
    let cause = format!(
        "a duration is declared for {}, but no run had a command or kernel of that name",
        names.join(", ")
    );
    Err(Failure::of_check(FindingKind::Settings, cause))
}

/// tidegate's error that `error` is, or has as a source.
pub(super) fn our_error(error: &(dyn AnyError + 'static)) -> Option<Error> {
    let mut causes = core::iter::successors(Some(error), |&it| it.source());
    causes.find_map(|cause| cause.downcast_ref().copied())
}

fn left(probe: &Probe) -> Left {
    probe.0.lock().watch.as_ref().map(Watch::left).unwrap_or_default()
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

fn report_leaks(probe: &Probe, usual: &Left) {
    for (label, count) in left(probe) {
        let usual = usual.get(label).copied().unwrap_or(0);
        if count > usual {
            let which = match label {
                "" => "without a label".into(),
                _ => format!("labelled `{}`", label.printable()),
            };
            let message = format!(
                "buffers or images {which} that the program never freed: {count}, against {usual} \
                 without the fault"
            );
            probe.0.lock().findings.report(Finding::new(FindingKind::Leak, message));
        }
    }
}

/// The kind of failure that the program's own end amounts to, and that end in words.
fn judge(
    ended: Result<Outcome, Box<dyn Any + Send>>,
    may_fail: bool,
    has_findings: bool,
) -> (Option<FindingKind>, Option<String>) {
    let error = match ended {
        Ok(Ok(())) => return (None, None),
        Ok(Err(error)) => error,
        Err(payload) if payload.is::<Hung>() => return (Some(FindingKind::Stall), None),
        Err(payload) => {
            let owned = payload.downcast_ref::<String>().map(String::as_str);
            let text = owned.or(payload.downcast_ref().copied()).unwrap_or("(no message)");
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
