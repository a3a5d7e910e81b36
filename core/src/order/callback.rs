//! Callbacks: `Enqueued`, `Due` once their entry retires, and gone once they are handed out.
//!
//! The core never calls user code: a due callback is data, which is taken exactly once.

use super::Order;
use super::event::Event;
use super::gate::{Gate, Opener};
use crate::arena::{Carver, Id};
use crate::error::{Error, Result};
use crate::handle::Stream;
use crate::limits::Limits;
use crate::obstacle::{Attempt, Obstacle, Room};
use crate::slab::Slab;

/// A notification or host step whose time has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "a host step holds its stream until its gate is opened or failed"]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Callback {
    /// The stream that it was enqueued on, which may no longer exist.
    pub stream: Stream,
    /// How the stream's earlier work ended.
    pub status: Result<()>,
    /// What the caller gave.
    pub user_data: u64,
    /// For a host step: the gate to open, or fail, when the step is done, whatever the status.
    pub step: Option<Gate>,
}

#[derive(Clone, Copy)]
enum Phase {
    Enqueued,
    Due { failure: Option<Error>, next: Option<Id> },
}

pub(super) struct CallbackState {
    event: Event,
    user_data: u64,
    /// A host step's gate, as its slot and sequence number.
    step: Option<(Id, u64)>,
    phase: Phase,
}

pub(crate) struct Callbacks {
    pub(super) slots: Slab<CallbackState>,
    first_due: Option<Id>,
    last_due: Option<Id>,
}

impl Callbacks {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        Slab::<CallbackState>::arena_bytes(limits.callbacks)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        Self { slots: Slab::new(carver, limits.callbacks), first_due: None, last_due: None }
    }

    pub fn check_room(&self) -> Attempt<()> {
        let limit = self.slots.capacity();
        match self.slots.is_full() {
            true if self.any_due() => Err(Obstacle::UnpolledCallbacks.into()),
            true => Err(Room::Callbacks.exhausted(limit, limit > 0)),
            false => Ok(()),
        }
    }

    pub(super) fn make_due(&mut self, id: Id, failure: Option<Error>) {
        self.slots[id].phase = Phase::Due { failure, next: None };
        let before = self.last_due.replace(id);
        self.link(before, Some(id));
    }

    pub fn any_due(&self) -> bool {
        self.first_due.is_some()
    }

    fn next_due(&self, id: Id) -> Option<Id> {
        let Phase::Due { next, .. } = self.slots[id].phase else { return None };
        next
    }

    /// The events of the callbacks that are due, oldest first.
    pub fn due(&self) -> impl Iterator<Item = Event> {
        core::iter::successors(self.first_due, |&id| self.next_due(id))
            .map(|id| self.slots[id].event)
    }

    /// Removes the `wanted` callback that has been due for longest, with its stream's failure.
    fn take_due(
        &mut self,
        wanted: impl Fn(Event) -> bool,
    ) -> Option<(CallbackState, Option<Error>)> {
        let (mut before, mut link) = (None, self.first_due);
        while let Some(id) = link.filter(|&id| !wanted(self.slots[id].event)) {
            (before, link) = (link, self.next_due(id));
        }
        let callback = self.slots.remove(link?);
        let Phase::Due { failure, next } = callback.phase else { return None };
        self.link(before, next);
        self.last_due = next.and(self.last_due).or(before);
        Some((callback, failure))
    }

    fn link(&mut self, before: Option<Id>, id: Option<Id>) {
        match before.map(|before| &mut self.slots[before].phase) {
            Some(Phase::Due { next, .. }) => *next = id,
            _ => self.first_due = id,
        }
    }
}

impl Order {
    /// Adds a callback to a table that has room, with the gate of its host step if it is one.
    pub fn add_callback(&mut self, user_data: u64, step: Option<Gate>) -> Id {
        let step = step.map(|gate| (gate.0.point.slot, gate.0.point.sequence));
        let (event, phase) = (Event::COMPLETE, Phase::Enqueued);
        self.callbacks.slots.insert(CallbackState { event, user_data, step, phase })
    }

    /// Records the event at which a callback falls due, once its entry is enqueued.
    pub fn set_callback_event(&mut self, callback: Id, event: Event) {
        self.callbacks.slots[callback].event = event;
        self.want(event.point);
    }

    /// Hands out the callback that has been due for longest, of those whose event is `wanted`.
    pub fn take_callback(&mut self, wanted: impl Fn(Event) -> bool) -> Option<(Event, Callback)> {
        let (CallbackState { event, user_data, step, .. }, failure) =
            self.callbacks.take_due(wanted)?;
        let step = step.map(|(slot, sequence)| self.gate_handle(slot, sequence));
        if let Some(gate) = step.filter(|gate| self.is_pending(gate.0.point)) {
            self.gates[gate.0.point.slot].opener = Opener::Step { delivered: true };
        }
        let stream = event.stream().unwrap_or(Stream::DEFAULT);
        Some((event, Callback { stream, status: failure.map_or(Ok(()), Err), user_data, step }))
    }
}
