//! What the runs of a check have covered.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{format, string::String, vec, vec::Vec};
use tidegate_core::Limits;

use super::replay::Run;
use crate::adapter::watch::Devices;
use crate::{Allowance, Finding, Probe};

/// What the runs of a check have covered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How often the program ran, without the runs that a profile refused.
    pub runs: u64,
    /// False if an exhaustive search reached its limit with schedules left to try, which only
    /// [`Check::allow_unfinished`](super::Check::allow_unfinished) lets pass, or made only the run of
    /// a replay.
    pub finished: bool,
    /// One finding for each pair of calls that `Policy::Order` ordered in any run. It is empty
    /// without [`SimBuilder::list_dependencies`](crate::SimBuilder::list_dependencies).
    pub added_dependencies: Vec<Finding>,
    /// The names of the profiles that it ran on.
    pub profiles: Vec<String>,
    /// In a comparison: the first refusal of each profile that refused a run.
    pub refusals: Vec<Refusal>,
    /// How many findings each allowance covered, in all runs together.
    pub allowed: BTreeMap<Allowance, u64>,
    /// The warnings, once for each source line: `UnstruckFault`, `UntakenRead` and `Growth`. They
    /// fail a check only after [`Check::deny`](super::Check::deny).
    pub warnings: Vec<Finding>,
    /// The greatest [peak use](tidegate_core::Context::peak_use) of any context in any run; `None` if no
    /// context was dropped.
    pub peak_use: Option<Limits>,
    /// Each injected fault in words, and whether it has struck.
    pub(super) injected: BTreeMap<String, bool>,
}

/// A run that needs more than its profile offers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// The profile's name.
    pub profile: String,
    /// The seed. A profile whose subgroup size depends on the seed may take other runs.
    pub seed: u64,
    /// The error that the program returned.
    pub reason: String,
}

impl Summary {
    pub(super) fn new() -> Self {
        Self {
            runs: 0,
            finished: true,
            added_dependencies: Vec::new(),
            profiles: Vec::new(),
            refusals: Vec::new(),
            allowed: BTreeMap::new(),
            warnings: Vec::new(),
            peak_use: None,
            injected: BTreeMap::new(),
        }
    }

    pub(super) fn of_run(run: &Run, devices: &Devices) -> Self {
        let mut summary = Self { runs: 1, profiles: vec![run.profile.name.clone()], ..Self::new() };
        devices.all().iter().for_each(|probe| summary.merge(Self::of_device(run, probe)));
        summary
    }

    fn of_device(run: &Run, probe: &Probe) -> Self {
        let (added_dependencies, allowed) = (probe.added_dependencies(), probe.allowed());
        let adapter = probe.0.lock();
        let faults = &adapter.device.settings.faults;
        let planned = faults.injected.iter();
        let planned =
            planned.map(|((fault, when), struck)| (format!("{fault:?} at {when:?}"), *struck));
        let failing = faults.failing_call.filter(|_| run.fault.is_none());
        let failing = failing.map(|call| ("fail_call".into(), call < faults.calls));
        let watched = adapter.watch.as_ref().map(|watch| (watch.warnings.clone(), watch.peak_use));
        let ((warnings, peak_use), injected) =
            (watched.unwrap_or_default(), planned.chain(failing).collect());
        Self { added_dependencies, allowed, warnings, peak_use, injected, ..Self::new() }
    }

    /// Adds what later runs covered.
    pub(super) fn merge(&mut self, later: Self) {
        self.runs += later.runs;
        add_new(&mut self.profiles, later.profiles, |name| name.clone());
        add_new(&mut self.refusals, later.refusals, |refusal| refusal.profile.clone());
        let place = |finding: &Finding| {
            let lines = finding.sites.iter().map(|site| (site.label, site.line()));
            (finding.kind, lines.collect::<Vec<_>>())
        };
        add_new(&mut self.added_dependencies, later.added_dependencies, place);
        add_new(&mut self.warnings, later.warnings, place);
        self.peak_use = self.peak_use.into_iter().chain(later.peak_use).reduce(|a, b| a.max(&b));
        for (fault, struck) in later.injected {
            *self.injected.entry(fault).or_default() |= struck;
        }
        for (allowance, count) in later.allowed {
            *self.allowed.entry(allowance).or_default() += count;
        }
    }
}

fn add_new<T, K: Ord>(list: &mut Vec<T>, later: Vec<T>, key: impl Fn(&T) -> K) {
    if !later.is_empty() {
        let mut known: BTreeSet<K> = list.iter().map(&key).collect();
        list.extend(later.into_iter().filter(|item| known.insert(key(item))));
    }
}
