//! The searches, and the schedule that each starts with.

use alloc::vec::Vec;

use crate::Schedule;

/// Which runs are made for each seed and profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Search {
    /// Makes one run: as `Random` for an even seed, and as `Pct` of depth 1, 2 or 3 for an odd one.
    #[default]
    Mixed,
    /// Makes one run, in which each choice is uniformly random.
    Random,
    /// Makes one run under [`Schedule::Pct`], whose length is learnt from the runs before it.
    /// [`Self::pct`] creates this search.
    #[non_exhaustive]
    Pct {
        /// How many orderings the fault needs; 3 is usual.
        depth: u8,
    },
    /// Makes a run for every schedule that the host can tell apart. [`Self::exhaustive`] creates
    /// this search.
    #[non_exhaustive]
    Exhaustive {
        /// The most runs for one seed and profile.
        max_runs: u64,
    },
    /// Makes one run without a fault, and then one for each of its backend calls that can fail, in
    /// which that call does.
    ///
    /// The program may then return a tidegate error, or an error that has one as a source. It must
    /// not return any other, panic, hang or have a finding. Nor may it leave more buffers and
    /// images of one label unfreed than the run without a fault did.
    Faults,
    /// Makes one run without a fault, and then two for each of its submits: one in which the submit
    /// finds the device lost, and one in which the device is lost right after it.
    ///
    /// The program must recover on a [replacement](crate::Probe::replacement), and pass as usual.
    DeviceLoss,
}

impl Search {
    /// A [`Self::Pct`] search.
    pub const fn pct(depth: u8) -> Self {
        Self::Pct { depth }
    }

    /// A [`Self::Exhaustive`] search. It fails if `max_runs` cuts it short, unless the check
    /// [allows that](super::Check::allow_unfinished).
    pub const fn exhaustive(max_runs: u64) -> Self {
        Self::Exhaustive { max_runs }
    }

    /// Whether it makes many runs for each seed.
    pub(super) fn multiplies_runs(self) -> bool {
        matches!(self, Self::Exhaustive { .. } | Self::Faults | Self::DeviceLoss)
    }

    /// Returns the schedule of this search's first run for `seed`, in a program that makes about
    /// `choices` [choices](crate::SimCounters::choices).
    pub fn schedule(self, seed: u64, choices: u64) -> Schedule {
        // With room to spare, since otherwise a short program changes priorities in every run.
        let steps = choices.saturating_add(choices / 2 + 4).min(u32::MAX.into()) as u32;
        match self {
            Self::Mixed if seed % 2 == 1 => Schedule::Pct { depth: 1 + (seed % 3) as u8, steps },
            Self::Mixed | Self::Random | Self::Faults | Self::DeviceLoss => Schedule::Random,
            Self::Pct { depth } => Schedule::Pct { depth, steps },
            Self::Exhaustive { .. } => Schedule::Path(Vec::new()),
        }
    }
}
