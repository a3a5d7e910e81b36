//! What the runs of a check have covered.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{string::String, vec, vec::Vec};

use super::replay::Run;
use crate::{Allowance, Finding, Probe};

/// What a check that passed has covered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How often the program ran, without the runs that a profile refused.
    pub runs: u64,
    /// False if an exhaustive search reached its limit with schedules left to try, which only
    /// [`Check::allow_unfinished`](super::Check::allow_unfinished) lets pass, or made only the run of
    /// a replay.
    pub finished: bool,
    /// With [`SimBuilder::list_dependencies`](crate::SimBuilder::list_dependencies): one for each
    /// pair of calls that the default ordering ordered in any run.
    pub added_dependencies: Vec<Finding>,
    /// The names of the profiles that it ran on.
    pub profiles: Vec<String>,
    /// In a comparison: the first refusal of each profile that refused a run.
    pub refusals: Vec<Refusal>,
    /// How many findings each allowance covered, in all runs together.
    pub allowed: BTreeMap<Allowance, u64>,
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
        }
    }

    pub(super) fn of_run(run: &Run, probe: &Probe) -> Self {
        let (profiles, added_dependencies) =
            (vec![run.profile.name.clone()], probe.added_dependencies());
        Self { runs: 1, profiles, added_dependencies, allowed: probe.allowed(), ..Self::new() }
    }

    /// Adds what later runs covered.
    pub(super) fn merge(&mut self, later: Self) {
        self.runs += later.runs;
        add_new(&mut self.profiles, later.profiles, |name| name.clone());
        add_new(&mut self.refusals, later.refusals, |refusal| refusal.profile.clone());
        add_new(&mut self.added_dependencies, later.added_dependencies, |added| {
            added
                .sites
                .iter()
                .map(|site| (site.label, site.location, site.foreign))
                .collect::<Vec<_>>()
        });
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
