//! The runs of each search, and the judgment of one run. Every failure replays from its text alone.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::{any::Any, error::Error as AnyError, ops::Range};
use std::panic::{AssertUnwindSafe, catch_unwind};
use tidegate_core::{Error, ErrorKind};

use super::replay::{Run, parse_seeds};
use super::watch::{Hung, Watch};
use super::{Check, Failure, Outcome};
use crate::{Finding, FindingKind, Probe, Schedule, Sim};

/// Which runs are made for each seed and profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Search {
    /// One run: as `Random` for an even seed, and as `Pct` of depth 1, 2 or 3 for an odd one.
    #[default]
    Mixed,
    /// One run, in which each choice is uniform.
    Random,
    /// One run under [`Schedule::Pct`], whose length is learnt from the runs before it.
    Pct {
        /// How many orderings the fault needs; 3 is usual.
        depth: u8,
    },
    /// Every schedule that the host can tell apart; see [`Summary::finished`].
    Exhaustive {
        /// The most runs for one seed and profile.
        max_runs: u64,
    },
    /// One run without a fault, then one for each fallible backend call in it, failing that call.
    ///
    /// The program may then return an error. It must not panic, hang or have a finding, nor leave
    /// more buffers and images of a label unfreed than the run without a fault did.
    Faults,
}

impl Search {
    /// The schedule of this search's first run for `seed`, in a program of about `choices` choices.
    pub fn schedule(self, seed: u64, choices: u64) -> Schedule {
        // With room to spare, since otherwise a short program changes priorities in every run.
        let steps = choices.saturating_add(choices / 2 + 4).min(u32::MAX.into()) as u32;
        match self {
            Self::Mixed if seed % 2 == 1 => Schedule::Pct { depth: 1 + (seed % 3) as u8, steps },
            Self::Mixed | Self::Random | Self::Faults => Schedule::Random,
            Self::Pct { depth } => Schedule::Pct { depth, steps },
            Self::Exhaustive { .. } => Schedule::Path(Vec::new()),
        }
    }
}

/// What a check that passed has covered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How often the program ran.
    pub runs: u64,
    /// False if an exhaustive search reached its limit with schedules left to try.
    pub finished: bool,
    /// With [`SimBuilder::list_dependencies`](crate::SimBuilder::list_dependencies): one for each
    /// pair of calls that the default ordering ordered in any run.
    pub added_dependencies: Vec<Finding>,
}

type Program<'a> = &'a mut dyn FnMut(Sim) -> Outcome;
/// How many buffers and images of each label a run left.
type Left = BTreeMap<&'static str, u64>;
/// The label, file and line of each call of a finding.
type Calls = Vec<(&'static str, Option<(String, u32)>)>;

struct Runner<'a> {
    check: &'a Check,
    program: Program<'a>,
    summary: Summary,
    listed: BTreeSet<Calls>,
    /// The most choices that a run has made.
    choices: u64,
}

pub(super) fn run<'a>(check: &'a Check, program: Program<'a>) -> Result<Summary, Failure> {
    let summary = Summary { runs: 0, finished: true, added_dependencies: Vec::new() };
    let mut runner = Runner { check, program, summary, listed: BTreeSet::new(), choices: 0 };
    if let Some(text) = variable("TIDEGATE_REPLAY").or_else(|| check.replay.clone()) {
        runner.replay(Run::parse(&text, &check.profiles).map_err(Failure::settings)?)?;
        return Ok(runner.summary);
    }
    for seed in seeds(check)? {
        for profile in check.profiles.iter().cloned() {
            let schedule = check.search.schedule(seed, runner.choices);
            let run = Run { seed, schedule, fault: None, profile };
            match check.search {
                Search::Exhaustive { max_runs } => runner.exhaust(run, max_runs)?,
                Search::Faults => runner.sweep(run, None)?,
                _ => _ = runner.attempt(&run, None)?,
            }
        }
    }
    match runner.summary.runs {
        0 => Err(Failure::settings("it has no seed, no profile or a limit of 0 runs")),
        _ => Ok(runner.summary),
    }
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty());
    value.map(|value| value.to_string_lossy().into_owned())
}

fn seeds(check: &Check) -> Result<Range<u64>, Failure> {
    match (check.seeds.clone(), variable("TIDEGATE_SEEDS"), check.search) {
        (Some(seeds), ..) => Ok(seeds),
        (_, Some(text), _) => parse_seeds(&text)
            .map_err(|error| Failure::settings(format_args!("TIDEGATE_SEEDS={text:?}: {error}"))),
        (.., Search::Exhaustive { .. } | Search::Faults) => Ok(0..1),
        _ => Ok(0..100),
    }
}

impl Runner<'_> {
    fn replay(&mut self, mut run: Run) -> Result<(), Failure> {
        self.summary.finished = !matches!(self.check.search, Search::Exhaustive { .. });
        match run.fault.take() {
            Some(call) if self.check.search == Search::Faults => self.sweep(run, Some(call)),
            _ => self.attempt(&run, None).map(drop),
        }
    }

    fn exhaust(&mut self, mut run: Run, max_runs: u64) -> Result<(), Failure> {
        for _ in 0..max_runs {
            let Some(next) = self.attempt(&run, None)?.next_path() else { return Ok(()) };
            run.schedule = next;
        }
        self.summary.finished = false;
        let profile = run.profile.name.escape_debug();
        std::eprintln!("tidegate: after {max_runs} runs on {profile}, schedules are left to try");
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

    /// Makes one run. A run with a fault is given what the run without it left unfreed.
    fn attempt(&mut self, run: &Run, usual: Option<&Left>) -> Result<Probe, Failure> {
        let mut settings = self.check.simulator.clone().seed(run.seed);
        settings = settings.profile(run.profile.clone()).schedule(run.schedule.clone());
        settings.faults.failing_call = run.fault.or(settings.faults.failing_call);
        let sim = settings.build().map_err(Failure::settings)?;
        let probe = sim.probe();
        probe.0.lock().watch = Some(Watch::new(self.check.max_idle_queries));
        self.summary.runs += 1;
        let ended = catch_unwind(AssertUnwindSafe(|| (self.program)(sim)));

        if let (Some(usual), Ok(_)) = (usual, &ended) {
            report_leaks(&probe, usual);
        }
        let (findings, counters) = (probe.findings(), probe.counters());
        let may_fail = run.fault.is_some() && counters.faults > 0;
        let (fault, ending) = judge(ended, may_fail, !findings.is_empty());
        if let Some(kind) = findings.first().map(|finding| finding.kind.name()).or(fault) {
            return Err(Failure::of_run((self.summary.runs, run), kind, findings, ending));
        }
        self.choices = self.choices.max(counters.choices);
        for added in probe.added_dependencies() {
            let calls = added.sites.iter().map(|site| (site.label, site.location.clone()));
            if self.listed.insert(calls.collect()) {
                self.summary.added_dependencies.push(added);
            }
        }
        Ok(probe)
    }
}

fn left(probe: &Probe) -> Left {
    probe.0.lock().watch.as_ref().map(Watch::left).unwrap_or_default()
}

fn report_leaks(probe: &Probe, usual: &Left) {
    for (label, count) in left(probe) {
        let usual = usual.get(label).copied().unwrap_or(0);
        if count > usual {
            let which = match label {
                "" => "without a label".into(),
                _ => format!("labelled `{}`", label.escape_debug()),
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
) -> (Option<&'static str>, Option<String>) {
    let error = match ended {
        Ok(Ok(())) => return (None, None),
        Ok(Err(error)) => error,
        Err(payload) if payload.is::<Hung>() => return (Some("stall"), None),
        Err(payload) => {
            let owned = payload.downcast_ref::<String>().map(String::as_str);
            let text = owned.or(payload.downcast_ref().copied()).unwrap_or("(no message)");
            return (Some("panic"), Some(format!("the program panicked: {text}")));
        }
    };
    let mut causes = core::iter::successors(Some::<&dyn AnyError>(&*error), |&it| it.source());
    match causes.find_map(|cause| cause.downcast_ref().map(Error::kind)) {
        Some(ErrorKind::Finding) => (Some("error"), (!has_findings).then(|| format!("{error}"))),
        Some(ErrorKind::Stalled) => (Some("stall"), Some(format!("stall: {error}"))),
        _ => ((!may_fail).then_some("error"), Some(format!("the program returned: {error}"))),
    }
}
