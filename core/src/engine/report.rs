//! Gathers from the parts what a context has done, and how much of each limit it uses.

use super::Engine;
use crate::backend::Backend;
use crate::limits::Limits;

/// Totals since the context was opened. They follow the scheduler, so a later release may give others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Counters {
    /// Batches submitted.
    pub submits: u64,
    /// Barriers between commands in those batches, not counting those for the host.
    pub barriers: u64,
    /// Commands handed to the backend. A replay of an unchanged list adds none.
    pub commands_encoded: u64,
    /// Batches created, each with its command, descriptor and query pools.
    pub batches_created: u64,
    /// Fences created.
    pub fences_created: u64,
    /// Modules loaded.
    pub modules_loaded: u64,
    /// Variants of kernels compiled.
    pub kernels_compiled: u64,
    /// Operations that were not profiled because `Limits::timings` was full.
    pub timings_dropped: u64,
}

impl<B: Backend> Engine<B> {
    pub(crate) fn counters(&self) -> Counters {
        let (pool, (modules_loaded, kernels_compiled)) =
            (self.pool.totals(), self.kernels.totals());
        Counters {
            submits: pool.submits,
            barriers: pool.barriers,
            commands_encoded: self.planner.total(),
            batches_created: pool.batches_created.into(),
            fences_created: pool.fences_created.into(),
            modules_loaded,
            kernels_compiled,
            timings_dropped: self.profiler.dropped(),
        }
    }

    /// What is in use now of each limit that counts objects, and limits that would have sufficed.
    pub(crate) fn use_of_limits(&self) -> (Limits, Limits) {
        let (mut now, mut peak) = (Limits::ZERO, self.config.limits);
        self.order.report_use(&mut now, &mut peak);
        self.memory.report_use(&mut now, &mut peak);
        self.kernels.report_use(&mut now, &mut peak);
        self.lists.report_use(&mut now, &mut peak);
        self.pool.report_use(&mut now, &mut peak);
        self.profiler.report_use(&mut now, &mut peak);
        (now, peak)
    }
}
