//! The order of work: the command log, streams, events, gates, callbacks and failures.
//!
//! [`Order`] owns all of it, and each file adds one topic. Nothing here knows a backend. No call
//! visits the streams or entries that it does not concern, so none costs more as the log fills.

mod agenda;
mod append;
pub(crate) mod callback;
pub(crate) mod cancel;
pub(crate) mod chain;
pub(crate) mod event;
mod failure;
pub(crate) mod gate;
mod hazards;
pub(crate) mod log;
#[cfg(feature = "alloc")]
mod pins;
mod progress;
mod ranges;
pub(crate) mod stall;
pub(crate) mod stream;
mod waits;
mod wide;

use crate::arena::{Carver, Id, Table, table_bytes};
use crate::handle::ContextId;
use crate::limits::{LOG_RESERVE, Limits};
use crate::slab::Slab;
use agenda::Agenda;
use callback::Callbacks;
use failure::Failures;
use gate::GateState;
use hazards::Dependencies;
use log::Log;
use ranges::RangeIndex;
use stream::StreamState;
use waits::WaitLinks;

pub(crate) struct Order {
    context: ContextId,
    log: Log,
    streams: Slab<StreamState>,
    agenda: Agenda,
    gates: Slab<GateState>,
    callbacks: Callbacks,
    failures: Failures,
    waits: Table<WaitLinks>,
    index: RangeIndex,
    dependencies: Dependencies,
    #[cfg(feature = "alloc")]
    pins: alloc::vec::Vec<log::Use>,
    /// Every entry up to this sequence number is wanted.
    all_wanted: u64,
    /// A wrapping count of the times that entries have retired.
    retirements: u32,
    semaphore_gates: u32,
    /// Whether a blocking stream was ever created.
    has_blocking: bool,
}

impl Order {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        Log::arena_bytes(limits)
            + Slab::<StreamState>::arena_bytes(limits.streams)
            + Agenda::arena_bytes(limits)
            + Slab::<GateState>::arena_bytes(limits.gates)
            + Callbacks::arena_bytes(limits)
            + Failures::arena_bytes(limits)
            + table_bytes::<WaitLinks>(Log::capacity(limits) as u64)
            + RangeIndex::arena_bytes(limits)
            + Dependencies::arena_bytes(limits)
    }

    pub fn new(carver: &mut Carver, limits: &Limits, context: ContextId) -> Self {
        Self {
            context,
            log: Log::new(carver, limits),
            streams: Slab::new(carver, limits.streams),
            agenda: Agenda::new(carver, limits),
            gates: Slab::new(carver, limits.gates),
            callbacks: Callbacks::new(carver, limits),
            failures: Failures::new(carver, limits),
            waits: carver.table(Log::capacity(limits)),
            index: RangeIndex::new(carver, limits),
            dependencies: Dependencies::new(carver, limits),
            #[cfg(feature = "alloc")]
            pins: alloc::vec::Vec::new(),
            all_wanted: 0,
            retirements: 0,
            semaphore_gates: 0,
            has_blocking: false,
        }
    }

    pub fn context(&self) -> ContextId {
        self.context
    }

    #[inline]
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The log, for its draft and for the commands of lists.
    #[inline]
    pub fn log_mut(&mut self) -> &mut Log {
        &mut self.log
    }

    #[inline]
    pub fn stream(&self, id: Id) -> &StreamState {
        &self.streams[id]
    }

    pub fn stream_count(&self) -> u32 {
        self.streams.live()
    }

    /// The gates that are closed.
    pub fn gates(&self) -> &Slab<GateState> {
        &self.gates
    }

    pub fn callbacks(&self) -> &Callbacks {
        &self.callbacks
    }

    /// A wrapping count that moves whenever an entry retires, or a gate or callback comes or goes.
    #[inline]
    pub fn turnover(&self) -> u32 {
        let tables = self.gates.turnover().wrapping_add(self.callbacks.slots.turnover());
        tables.wrapping_add(self.retirements)
    }

    /// Fills in how much of its limits is in use `now`, and what would have sufficed so far.
    pub fn report_use(&self, now: &mut Limits, peak: &mut Limits) {
        let (commands, lists) = (self.log.of_streams(), self.log.of_lists());
        let enough_commands = (commands.peak.max(1) + LOG_RESERVE).min(commands.limit);
        (now.commands, peak.commands) = (commands.used, enough_commands);
        (now.list_commands, peak.list_commands) = (lists.used, lists.peak);
        [now.wide_bindings, peak.wide_bindings, _] = self.log.wide_counts();
        (now.streams, peak.streams) = self.streams.live_and_peak();
        (now.gates, peak.gates) = self.gates.live_and_peak();
        (now.callbacks, peak.callbacks) = self.callbacks.slots.live_and_peak();
        (now.failures, peak.failures) = (self.failures.remembered(), self.failures.remembered());
    }
}

#[cfg(test)]
pub(crate) mod tests;
