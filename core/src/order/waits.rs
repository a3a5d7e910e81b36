//! Links each wait in the log to what it waits for, so that finished work finds the streams behind it.
//!
//! A wait is linked exactly while both it and its target are pending.

use super::Order;
use super::event::Point;
use crate::arena::Id;

/// The links of one slot of the log.
#[derive(Clone, Copy, Default)]
pub(super) struct WaitLinks {
    /// The first of the waits for this entry.
    first: Option<Id>,
    /// If it is a wait itself: its stream, and its neighbours among the waits for its target.
    stream: Option<Id>,
    previous: Option<Id>,
    next: Option<Id>,
}

impl Order {
    fn first_wait(&mut self, target: Point) -> &mut Option<Id> {
        match target.stream {
            Some(_) => &mut self.waits.cover(target.slot, WaitLinks::default()).first,
            None => &mut self.gates[target.slot].waits,
        }
    }

    /// The first of the waits for a pending entry.
    pub(super) fn waits_for(&self, entry: Id) -> Option<Id> {
        self.waits.find(entry)?.first
    }

    /// Links a new wait to a target that is pending.
    pub(super) fn link_wait(&mut self, stream: Id, wait: Id, target: Point) {
        let next = self.first_wait(target).replace(wait);
        let links = WaitLinks { first: None, stream: Some(stream), previous: None, next };
        *self.waits.cover(wait, WaitLinks::default()) = links;
        if let Some(next) = next {
            self.waits[next].previous = Some(wait);
        }
    }

    /// Unlinks a wait that retires before its target.
    pub(super) fn unlink_wait(&mut self, wait: Id, target: Point) {
        let WaitLinks { previous, next, .. } = self.waits[wait];
        if let Some(next) = next {
            self.waits[next].previous = previous;
        }
        match previous {
            Some(previous) => self.waits[previous].next = next,
            None => *self.first_wait(target) = next,
        }
    }

    /// Notifies and forgets the waits for an entry that retires.
    #[inline]
    pub(super) fn end_waits_for(&mut self, entry: Id) {
        let first = self.waits.get_mut(entry.index()).and_then(|links| links.first.take());
        self.notify_waits(first);
    }

    /// Marks the streams of a target's waits as changed.
    pub(super) fn notify_waits(&mut self, mut next: Option<Id>) {
        while let Some(&WaitLinks { stream: Some(stream), next: after, .. }) =
            next.map(|wait| &self.waits[wait])
        {
            self.agenda.mark_changed(stream);
            next = after;
        }
    }
}
