//! What a context has done, and how much of each limit it uses.

use super::Engine;
use crate::backend::{Backend, MemoryBudget};
use crate::command::MemoryKind;
use crate::limits::{LOG_RESERVE, Limits};
use crate::memory::selection;
use crate::memory::staging::piece_bytes;

/// Totals since the context was opened. Their values are no promise: they follow the scheduler.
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

/// The device memory that a context holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct MemoryUse {
    /// In buffers, images and staging, counting freed ones that the device still uses.
    pub allocated_bytes: u64,
    /// The most that `allocated_bytes` has been.
    pub peak_allocated_bytes: u64,
    /// In blocks taken from the driver.
    pub reserved_bytes: u64,
    /// The most that `reserved_bytes` has been.
    pub peak_reserved_bytes: u64,
    /// The driver's view of the heap of device buffers, if it can tell.
    pub budget: Option<MemoryBudget>,
}

impl<B: Backend> Engine<B> {
    pub(crate) fn counters(&self) -> Counters {
        self.counters
    }

    pub(crate) fn memory_use(&self) -> MemoryUse {
        let types = self.backend.memory_types();
        let device = selection::choose(types, !0, MemoryKind::Device)
            .and_then(|index| types.get(usize::from(index)));
        MemoryUse {
            allocated_bytes: self.census.allocated.now,
            peak_allocated_bytes: self.census.allocated.peak,
            reserved_bytes: self.census.reserved.now,
            peak_reserved_bytes: self.census.reserved.peak,
            budget: device.and_then(|memory| self.backend.memory_budget(memory.heap)),
        }
    }

    /// What is in use now of each limit that counts objects; 0 for the others.
    pub(crate) fn current_use(&self) -> Limits {
        let ledger = &self.ledger;
        Limits {
            buffers: self.census.resources.now as u32,
            streams: ledger.streams.live(),
            kernels: self.kernels.live(),
            variants: self.cache.variants.live(),
            commands: ledger.log.of_streams.used,
            gates: ledger.gates.live(),
            callbacks: ledger.callbacks.slots.live(),
            failures: ledger.failures.remembered(),
            timings: self.timings.records.live(),
            lists: self.lists.slots.live(),
            list_commands: ledger.log.of_lists.used,
            list_batches: self.recordings.encoded,
            batches_in_flight: self
                .queues
                .list
                .iter()
                .map(|queue| queue.in_flight() as u32)
                .max()
                .unwrap_or(0),
            blocks: self.blocks.live(),
            staging_bytes: self.staging.bytes,
            staging_pieces: self.staging.pieces,
            ..Limits::ZERO
        }
    }

    /// Limits that would have sufficed so far, with the reserves that held work must leave.
    pub(crate) fn peak_use(&self) -> Limits {
        let (ledger, limits) = (&self.ledger, &self.config.limits);
        let staged = u32::from(self.staging.peak_pieces > 0);
        let staging_bytes =
            (self.staging.peak_bytes + piece_bytes(limits)).min(limits.staging_bytes);
        Limits {
            buffers: self.census.resources.peak as u32,
            streams: ledger.streams.peak(),
            kernels: self.kernels.peak(),
            variants: self.cache.variants.peak(),
            commands: (ledger.log.of_streams.peak.max(1) + LOG_RESERVE).min(limits.commands),
            gates: ledger.gates.peak(),
            callbacks: ledger.callbacks.slots.peak(),
            failures: ledger.failures.remembered(),
            timings: self.timings.records.peak(),
            lists: self.lists.slots.peak(),
            list_commands: ledger.log.of_lists.peak,
            list_batches: self.recordings.list.len() as u32,
            // A pool needs a block's slot even while it has no block.
            blocks: self.blocks.peak().max(self.allocator.pool_count()),
            staging_bytes: staging_bytes * u64::from(staged),
            staging_pieces: (self.staging.peak_pieces + staged).min(limits.staging_pieces),
            ..*limits
        }
    }
}
