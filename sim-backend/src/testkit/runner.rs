//! Makes the runs of each search. Every failure replays from its text alone, unless real threads
//! took part.

use alloc::{collections::BTreeSet, format, string::String, sync::Arc, vec::Vec};
use core::time::Duration;
use std::time::Instant;

use super::attempt::{Left, Program, left};
use super::plan::NO_RUN;
use super::replay::Run;
use super::{Check, Failure, Search, Summary};
use crate::adapter::watch::Devices;
use crate::text::Printable;
use crate::{Finding, FindingKind, Profile};

/// How often a failure with real threads is repeated. No repeat begins once they have taken this long.
const REPEATS: (u32, Duration) = (10, Duration::from_secs(2));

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
            let run = Run::new(seed, schedule, profile);
            match check.search {
                Search::Exhaustive { max_runs } => runner.exhaust(run, max_runs)?,
                Search::Faults => runner.sweep(run, None)?,
                Search::DeviceLoss => runner.sweep_losses(run)?,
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
        self.check.warn_of_unstruck_faults(self.summary)
    }

    fn replay(&mut self, mut run: Run) -> Result<(), Failure> {
        self.summary.finished = !matches!(self.check.search, Search::Exhaustive { .. });
        run.loss = run.loss.filter(|_| self.check.search == Search::DeviceLoss);
        match run.fault.take() {
            Some(call) if self.check.search == Search::Faults => self.sweep(run, Some(call)),
            _ => self.attempt(&run, None).map(drop),
        }
    }

    fn exhaust(&mut self, mut run: Run, max_runs: u64) -> Result<(), Failure> {
        for _ in 0..max_runs {
            let next = self.attempt(&run, None)?.first.0.lock().device.chooser.next_path();
            let Some(next) = next else { return Ok(()) };
            run.schedule = next;
        }
        self.summary.finished = false;
        Ok(())
    }

    /// Fails each call in turn, or `only` one.
    fn sweep(&mut self, mut run: Run, only: Option<u64>) -> Result<(), Failure> {
        let clean = self.attempt(&run, None)?;
        let calls = clean.all().iter().map(|probe| probe.counters().fallible_calls).max();
        let (calls, usual) = (calls.unwrap_or(0), left(&clean));
        for call in only.map_or(0..calls, |call| call..call.saturating_add(1)) {
            run.fault = Some(call);
            self.attempt(&run, Some(&usual))?;
        }
        Ok(())
    }

    /// Loses the device in and after each submit in turn.
    fn sweep_losses(&mut self, mut run: Run) -> Result<(), Failure> {
        for moment in 0..2 * self.attempt(&run, None)?.first.counters().submits {
            run.loss = Some(moment);
            self.attempt(&run, None)?;
        }
        Ok(())
    }

    fn attempt(&mut self, run: &Run, usual: Option<&Left>) -> Result<Arc<Devices>, Failure> {
        let attempt = self.check.attempt(run, usual, self.summary.runs == 0, self.program);
        let devices = attempt.map_err(|it| self.repeat(it, run, usual).after(&self.summary))?;
        self.untimed.retain(|name| !was_timed(&devices, name));
        self.choices = self.choices.max(devices.first.counters().choices);
        self.summary.merge(Summary::of_run(run, &devices));
        Ok(devices)
    }

    /// Finds out whether a run with real threads replays.
    fn repeat(&mut self, mut failure: Failure, run: &Run, usual: Option<&Left>) -> Failure {
        let (started, mut alike, mut repeats) = (Instant::now(), 0, 0);
        while failure.had_real_threads() && repeats < REPEATS.0 && started.elapsed() < REPEATS.1 {
            let again = self.check.attempt(run, usual, false, self.program);
            alike += u32::from(again.is_err_and(|again| again.kind() == failure.kind()));
            repeats += 1;
            failure.set_repeats(alike, repeats);
        }
        failure
    }
}

impl Check {
    /// Ends a check whose runs have all passed.
    pub(super) fn warn_of_unstruck_faults(&self, mut summary: Summary) -> Result<Summary, Failure> {
        for (fault, _) in summary.injected.iter().filter(|(_, struck)| !**struck) {
            let message = format!(
                "the injected fault `{fault}` struck in none of {} runs, so its error path is untested",
                summary.runs
            );
            let warning = Finding::new(FindingKind::UnstruckFault, message);
            match self.denied.contains(&warning.kind) {
                _ if self.allows(&warning) => {}
                true => return Err(Failure::denied(warning, &summary)),
                false => summary.warnings.push(warning),
            }
        }
        Ok(summary)
    }
}

pub(super) fn was_timed(devices: &Devices, name: &str) -> bool {
    devices.all().iter().any(|probe| probe.0.lock().device.timed.contains(name))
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
