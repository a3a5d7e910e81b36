//! The runs of a scenario's check. The failure that it reports is the first in the plan's order,
//! however many threads there are.

use crate::progress;
use crate::report::{Result, Status, note};
use crate::scenario::{Fault, File};
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use tidegate::sim::testkit::{self, Search};
use tidegate::sim::{Allowance, Profile, Schedule, SimBuilder};

type Allowed = BTreeMap<Allowance, u64>;

/// The runs to make: each seed in turn, on each profile.
pub struct Plan {
    /// What all runs have in common.
    pub settings: SimBuilder,
    /// The run that the scenario names, which is tried first.
    pub own: Option<SimBuilder>,
    pub first_seed: u64,
    pub seeds: u64,
    pub profiles: Vec<Profile>,
    pub schedule: Option<Schedule>,
    pub steps: u64,
    pub jobs: Option<NonZeroUsize>,
}

pub struct Found {
    /// Without the profiles that cannot run the scenario.
    pub plan: Plan,
    /// The runs up to and with the failure.
    pub runs: u64,
    pub failure: Option<(SimBuilder, Vec<Fault>)>,
    /// A run without a fault.
    pub passing: Option<SimBuilder>,
    pub allowed: Allowed,
}

impl Plan {
    fn len(&self) -> u64 {
        self.seeds.saturating_mul(self.profiles.len() as u64)
    }

    /// A run depends on its seed and profile alone, so ranges of seeds can be checked apart.
    fn run(&self, seed: u64, profile: &Profile) -> SimBuilder {
        let mixed = || Search::Mixed.schedule(seed, self.steps);
        let schedule = self.schedule.clone().unwrap_or_else(mixed);
        self.settings.clone().seed(seed).profile(profile.clone()).schedule(schedule)
    }

    fn nth(&self, index: u64) -> SimBuilder {
        let profiles = self.profiles.len() as u64;
        self.run(self.first_seed + index / profiles, &self.profiles[(index % profiles) as usize])
    }
}

fn attempt(file: &File, run: &SimBuilder) -> Result<(Vec<Fault>, Allowed)> {
    let played = file.scenario.simulate_on(run);
    Ok((file.faults(&played, true)?, played.allowed))
}

fn add(all: &mut Allowed, more: Allowed) {
    more.into_iter().for_each(|(allowance, count)| *all.entry(allowance).or_default() += count);
}

/// Whether two runs are the same; both are on built-in profiles.
fn is_same(a: &SimBuilder, b: &SimBuilder) -> bool {
    (a.current_seed(), a.current_schedule(), &a.current_profile().name)
        == (b.current_seed(), b.current_schedule(), &b.current_profile().name)
}

pub fn run(file: &File, mut plan: Plan) -> Result<Found> {
    let own = plan.own.take().filter(|own| !is_same(own, &plan.nth(0)));
    let total = plan.len().saturating_add(own.is_some().into());
    progress::show("runs", Some(total), |done| {
        let mut found =
            Found { plan, runs: 0, failure: None, passing: None, allowed: Allowed::new() };
        if let Some(own) = own {
            found.count(attempt(file, &own)?, own, done);
        }
        found.try_profiles(file, done)?;
        if found.failure.is_none() {
            found.try_the_rest(file, done)?;
        }
        Ok(found)
    })
}

impl Found {
    fn count(
        &mut self,
        (faults, allowed): (Vec<Fault>, Allowed),
        run: SimBuilder,
        done: &AtomicU64,
    ) {
        add(&mut self.allowed, allowed);
        self.runs += 1;
        done.fetch_add(1, Relaxed);
        match faults.is_empty() {
            true => self.passing = Some(run),
            false => self.failure = Some((run, faults)),
        }
    }

    /// Makes the first seed's runs, and drops each profile whose limits or features refuse the
    /// scenario. If that is all of them, the scenario is at fault.
    fn try_profiles(&mut self, file: &File, done: &AtomicU64) -> Result<()> {
        let mut refusals = Vec::new();
        for profile in self.plan.profiles.clone() {
            let run = self.plan.run(self.plan.first_seed, &profile);
            match self.failure.is_none().then(|| attempt(file, &run)) {
                Some(Ok(ran)) => self.count(ran, run, done),
                Some(Err(refusal)) if refusal.status == Status::BadInput => {
                    refusals.push((profile.name, refusal));
                }
                Some(Err(failure)) => return Err(failure),
                None => {}
            }
        }
        if refusals.len() == self.plan.profiles.len() {
            return Err(refusals.swap_remove(0).1);
        }
        for (name, refusal) in refusals {
            note(format_args!("not checked on {name}, which refuses it: {}", refusal.message));
            self.plan.profiles.retain(|profile| profile.name != name);
            done.fetch_add(self.plan.seeds, Relaxed);
        }
        Ok(())
    }

    fn try_the_rest(&mut self, file: &File, done: &AtomicU64) -> Result<()> {
        let plan = &self.plan;
        let attempt = |index| match attempt(file, &plan.nth(index)) {
            Ok((faults, allowed)) if faults.is_empty() => Ok(allowed),
            failed => Err(failed),
        };
        let passed = |allowed| {
            add(&mut self.allowed, allowed);
            self.runs += 1;
            done.fetch_add(1, Relaxed);
        };
        let rest = plan.profiles.len() as u64..plan.len();
        if let Some((index, failed)) = testkit::first_failing(rest, plan.jobs, attempt, passed) {
            self.count(failed?, self.plan.nth(index), done);
        }
        Ok(())
    }
}
