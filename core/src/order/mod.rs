//! The order of work: the command log, streams, events, gates, callbacks and failures.
//!
//! Nothing here knows a backend. [`Ledger`] holds it all, and each file adds one topic to it.

pub(crate) mod callback;
pub(crate) mod event;
pub(crate) mod failure;
pub(crate) mod gate;
pub(crate) mod log;
pub(crate) mod stream;

use crate::arena::{Carver, Id, Table, table_bytes};
use crate::limits::Limits;
use crate::slab::Slab;
use callback::Callbacks;
use event::Point;
use failure::Failures;
use gate::GateState;
use log::Log;
use stream::StreamState;

pub(crate) struct Ledger {
    pub log: Log,
    pub streams: Slab<StreamState>,
    /// The streams that have entries in the log. Idle ones cost nothing.
    pub busy: Table<Id>,
    pub gates: Slab<GateState>,
    pub callbacks: Callbacks,
    pub failures: Failures,
    /// The waits that the drafted command needs.
    pub dependencies: Table<Point>,
    /// Whether a blocking stream was ever created.
    pub has_blocking: bool,
    /// How many of the gates follow an application's semaphore.
    pub external_gates: u32,
    last_sequence: u64,
}

impl Ledger {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        Log::arena_bytes(limits)
            + Slab::<StreamState>::arena_bytes(limits.streams)
            + table_bytes::<Id>(limits.streams as u64)
            + Slab::<GateState>::arena_bytes(limits.gates)
            + Callbacks::arena_bytes(limits)
            + Failures::arena_bytes(limits)
            + table_bytes::<Point>(limits.streams as u64 - 1)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        Self {
            log: Log::new(carver, limits),
            streams: Slab::new(carver, limits.streams),
            busy: carver.table(limits.streams),
            gates: Slab::new(carver, limits.gates),
            callbacks: Callbacks::new(carver, limits),
            failures: Failures::new(carver, limits),
            dependencies: carver.table(limits.streams - 1),
            has_blocking: false,
            external_gates: 0,
            last_sequence: 0,
        }
    }

    /// A number above all earlier ones. At a billion a second it lasts for centuries.
    #[inline]
    pub fn next_sequence(&mut self) -> u64 {
        self.last_sequence += 1;
        self.last_sequence
    }
}
