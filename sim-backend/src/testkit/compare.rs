//! A check that compares outputs: each run's with the expected ones, or else with the first run's.
//!
//! The first run that a profile takes is made alone, and the rest on all threads.

use alloc::{boxed::Box, format, string::ToString, sync::Arc, vec::Vec};
use core::error::Error as AnyError;
use tidegate_core::{Error, ErrorKind};

use super::attempt::our_error;
use super::plan::NO_RUN;
use super::replay::Run;
use super::runner::{refuse_unused_durations, was_timed};
use super::spread::first_failing;
use super::{Check, Failure, Output, Refusal, Summary};
use crate::adapter::watch::Devices;
use crate::text::Printable;
use crate::{Finding, FindingKind, Liberties, Profile, Sim};

/// What a program gives to [`Check::compare`], so that `?` works on any error.
pub type Outputs = Result<Vec<Output>, Box<dyn AnyError>>;

/// A profile has at most this many subgroup sizes, and nothing else of it depends on the seed.
const SEEDS_TO_TRY: u64 = 8;

/// What a run covered and, unless its profile refused it, what it gave.
type Attempt = (Summary, Option<(Arc<Devices>, Vec<Output>)>);

struct Comparison<'a> {
    check: &'a Check,
    program: &'a (dyn Fn(Sim) -> Outputs + Sync),
    first: Option<(Run, Vec<Output>)>,
    /// How many choices the first run made.
    choices: u64,
}

pub(super) fn run(
    check: &Check,
    program: &(dyn Fn(Sim) -> Outputs + Sync),
) -> Result<Summary, Failure> {
    if check.search.multiplies_runs() {
        return Err(Failure::settings("`compare` takes no exhaustive search or fault sweep"));
    }
    if check.tolerance.is_some_and(|tolerance| !(0.0..f64::INFINITY).contains(&tolerance)) {
        return Err(Failure::settings("its tolerance is negative or not finite"));
    }
    let profiles = check.planned_profiles(|| {
        // Its arithmetic is exact and it refuses least, so the others are best compared with it.
        let mut all = Profile::all();
        all.sort_by_key(|profile| profile.name != "discrete");
        all
    })?;
    let replay = check.planned_replay(&profiles)?;
    let (first_seed, last_seed) = check.planned_seeds()?.into_inner();
    profiles.first().ok_or_else(|| Failure::settings(NO_RUN))?;
    let count = profiles.len() as u64;
    let total = (last_seed - first_seed).saturating_add(1).saturating_mul(count);
    let nth = |index: u64, choices| {
        let (seed, profile) = (first_seed + index / count, &profiles[(index % count) as usize]);
        let schedule = check.planned_schedule(seed, choices)?;
        Ok(Run::new(seed, schedule, profile.clone()))
    };

    let (mut comparison, mut summary) =
        (Comparison { check, program, first: None, choices: 0 }, Summary::new());
    let mut next = 0;
    // A liberty may spoil every run alike, so some run must be without. Whatever else goes wrong in
    // this one, the real profile's runs are there to report it.
    if profiles.iter().all(|it| it.liberties != Liberties::default()) && check.expected.is_empty() {
        let run = Run { profile: profiles[0].clone().exact(), ..nth(0, 0)? };
        if let Ok((_, Some(gave))) = comparison.attempt(&run, replay.is_none()) {
            comparison.begin(run, gave)?;
        }
    }
    while comparison.first.is_none() {
        if next == total.min(SEEDS_TO_TRY * count) {
            return Err(Failure::refused_everywhere(&summary));
        }
        let run = nth(next, 0)?;
        let (covered, gave) =
            comparison.attempt(&run, replay.is_none()).map_err(|it| it.after(&summary))?;
        summary.merge(covered);
        gave.map(|gave| comparison.begin(run, gave)).transpose()?;
        next += 1;
    }

    let attempt = |index| {
        let run = replay.clone().map_or_else(|| nth(index, comparison.choices), Ok)?;
        comparison.attempt(&run, replay.is_some()).map(|(covered, _)| covered)
    };
    let rest = if replay.is_some() { 0..1 } else { next..total };
    match first_failing(rest, check.jobs, attempt, |covered| summary.merge(covered)) {
        Some((_, failure)) => Err(Failure::after(failure, &summary)),
        None if summary.runs == 0 => Err(Failure::refused_everywhere(&summary)),
        None if replay.is_some() => Ok(summary),
        None => check.warn_of_unstruck_faults(summary),
    }
}

impl Comparison<'_> {
    /// Takes `run` as the one that the others are compared with.
    fn begin(
        &mut self,
        run: Run,
        (devices, outputs): (Arc<Devices>, Vec<Output>),
    ) -> Result<(), Failure> {
        (self.first, self.choices) = (Some((run, outputs)), devices.first.counters().choices);
        let declared = self.check.simulator.durations_ns.keys().map(|name| &**name);
        refuse_unused_durations(declared.filter(|name| !was_timed(&devices, name)))
    }

    fn attempt(&self, run: &Run, echoes: bool) -> Result<Attempt, Failure> {
        let (mut outputs, mut refusal) = (Vec::new(), None);
        let attempt = self.check.attempt(run, None, echoes, &mut |sim| {
            let probe = sim.probe();
            outputs = (self.program)(sim).inspect_err(|error| {
                let refuses =
                    |it: Error| matches!(it.kind(), ErrorKind::Unsupported | ErrorKind::TooLarge);
                refusal = our_error(&**error).is_some_and(refuses).then(|| error.to_string());
            })?;
            // After a finding, other values are only its consequence.
            if probe.findings().is_empty() {
                for finding in self.differences(run, &outputs) {
                    probe.0.lock().findings.report(finding);
                }
            }
            Ok(())
        });
        match (attempt, refusal) {
            (Ok(devices), _) => Ok((Summary::of_run(run, &devices), Some((devices, outputs)))),
            (Err(failure), Some(reason)) if failure.findings().is_empty() => {
                let refusal = Refusal { profile: run.profile.name.clone(), seed: run.seed, reason };
                Ok((Summary { refusals: [refusal].into(), ..Summary::new() }, None))
            }
            (Err(failure), _) => Err(failure),
        }
    }

    fn differences(&self, own: &Run, outputs: &[Output]) -> Vec<Finding> {
        let (expected, tolerance) = (&self.check.expected, self.check.tolerance);
        let is_unknown = |output: &&Output| expected.iter().all(|it| it.name != output.name);
        let earlier = self.first.iter().flat_map(|(run, outputs)| {
            outputs.iter().filter(is_unknown).map(move |output| (output, Some(run)))
        });
        let wanted: Vec<_> = expected.iter().map(|output| (output, None)).chain(earlier).collect();
        let differs = |(at, &(other, run)): (usize, &(&Output, Option<_>))| {
            // Outputs of one name pair up in their order.
            let twins = wanted[..at].iter().filter(|(it, _)| it.name == other.name).count();
            match outputs.iter().filter(|output| output.name == other.name).nth(twins) {
                Some(output) => output.differs_from(other, (own, run), tolerance),
                None => Some(Finding::new(
                    run.map_or(FindingKind::WrongValue, |_| FindingKind::UnstableResult),
                    format!("this run gives no output named `{}`", other.name.printable()),
                )),
            }
        };
        wanted.iter().enumerate().filter_map(differs).collect()
    }
}
