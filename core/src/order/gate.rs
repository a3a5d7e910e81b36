//! Gates, and which work they hold.
//!
//! A gate has a slot only while it is closed. Work is held if it waits for a closed gate, directly
//! or through other streams. Work that is not held never becomes so, and finishes without the host.

use super::Order;
use super::event::{Event, Point};
use super::log::Op;
use crate::arena::Id;
use crate::backend::ExternalSemaphore;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

/// An event that the host completes (*opens*) or fails, once. Streams can wait for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Gate(pub(crate) Event);

impl Gate {
    /// The code with which a gate fails when its host step panics, or its owner is dropped.
    pub const ABANDONED: i32 = i32::MIN;

    /// The event to wait for.
    pub const fn event(self) -> Event {
        self.0
    }
}

impl From<Gate> for Event {
    fn from(gate: Gate) -> Self {
        gate.0
    }
}

/// Who opens a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Opener {
    Program,
    /// A host step, whose callback has or has not been handed out.
    Step {
        delivered: bool,
    },
    Semaphore(ExternalSemaphore),
}

pub(crate) struct GateState {
    pub sequence: u64,
    pub label: &'static str,
    pub opener: Opener,
    /// The first of the log's waits for it.
    pub(super) waits: Option<Id>,
}

impl Order {
    pub fn check_gate_room(&self) -> Result<()> {
        let limit = self.gates.capacity();
        if self.gates.is_full() { Err(Limits::full("gates", limit)) } else { Ok(()) }
    }

    /// Adds a closed gate to a table that has room.
    pub fn add_gate(&mut self, label: &'static str, opener: Opener) -> Gate {
        let sequence = self.log.next_sequence();
        self.semaphore_gates += u32::from(matches!(opener, Opener::Semaphore(_)));
        let slot = self.gates.insert(GateState { sequence, label, opener, waits: None });
        self.gate_handle(slot, sequence)
    }

    pub(super) fn gate_handle(&self, slot: Id, sequence: u64) -> Gate {
        let point = Point { sequence, slot, stream: None };
        Gate(Event { point, context: self.context, ..Event::COMPLETE })
    }

    /// The point of a gate that is still closed.
    pub fn closed_gate(&self, gate: Gate) -> Result<Point> {
        let point = self.point(gate.0)?;
        if self.is_pending(point) {
            return Ok(point);
        }
        let error = Error::new(ErrorKind::StaleHandle, "gate {asked} was already opened or failed");
        Err(error.with_amounts(point.sequence, 0))
    }

    pub fn has_semaphore_gates(&self) -> bool {
        self.semaphore_gates > 0
    }

    /// Opens a closed gate, or fails it, and returns its point. The streams that it held go on
    /// when they are next settled.
    pub fn resolve_gate(&mut self, slot: Id, failure: Option<Error>) -> Point {
        let GateState { sequence, label, opener, waits } = self.gates.remove(slot);
        self.semaphore_gates -= u32::from(matches!(opener, Opener::Semaphore(_)));
        let cause = failure.map(|error| error.of_gate(label));
        // A gate that outlasted evicted failures would otherwise be taken for one of them.
        if cause.is_some() || self.failures.has_expired(None, sequence) {
            self.failures.remember(None, sequence, sequence, cause);
        }
        self.notify_waits(waits);
        Point { sequence, slot, stream: None }
    }

    #[inline]
    pub(super) fn is_held(&self, point: Point) -> bool {
        self.is_pending(point)
            && point.stream.is_none_or(|stream| self.held_from(stream) <= point.sequence)
    }

    /// The sequence number from which a stream's entries are held; `u64::MAX` if none is.
    #[inline]
    pub(super) fn held_from(&self, stream: Id) -> u64 {
        self.streams[stream].held.map_or(u64::MAX, |id| self.log[id].sequence)
    }

    /// The slot of the closed gate that holds `point`, if one does.
    pub(super) fn holder(&self, mut point: Point) -> Option<Id> {
        // Each step goes to an older entry, so this ends.
        while self.is_held(point) {
            let Some(stream) = point.stream else { return Some(point.slot) };
            let Op::Wait(target) = self.log[self.streams[stream].held?].op else { break };
            point = target;
        }
        None
    }

    /// Moves a stream's hold on to its next wait that is still held. A failed stream holds nothing.
    pub(super) fn release_hold(&mut self, stream: Id) {
        while let Some(id) = self.streams[stream].held {
            let holds = matches!(self.log[id].op, Op::Wait(target) if self.is_held(target));
            if holds && self.streams[stream].failure.is_none() {
                return;
            }
            self.streams[stream].held = self.log[id].next;
            self.notify_waits(self.waits_for(id));
        }
    }
}
