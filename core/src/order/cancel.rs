//! Cancels the commands between two events, as far as they have not been submitted.
//!
//! A cancelled entry keeps its place, its ranges and its claims. So whatever waits for it, or was
//! ordered through it, stays ordered, and its resources are released when it retires.

use super::Order;
use super::event::{Event, Point};
use super::log::{Entry, Log, Op};
use crate::arena::Id;
use crate::error::{Error, Result};

/// What a cancel does to a command or replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cancellation {
    Possible,
    /// It is a later part of one call, which is cancelled whole or not at all.
    WithFirstPart,
    /// It gives a new buffer its contents, or the host data that it will trust.
    Never,
    Done,
}

impl Order {
    /// Says what a cancel does to the entry that was just appended.
    #[inline(never)]
    pub fn set_cancellation(&mut self, point: Point, cancellation: Cancellation) {
        if self.log.holds(point.slot, point.sequence) {
            self.log.entry_mut(point.slot).cancellation = cancellation;
        }
    }

    /// The stream of two events that can bound a cancel; `None` if nothing lies between them.
    fn stream_between(&self, after: Event, last: Event) -> Result<Option<Id>> {
        let (from, to) = (self.point(after)?, self.point(last)?);
        let is_gate = |point: Point| point.stream.is_none() && point.sequence > 0;
        let streams_differ = after.stream().zip(last.stream()).is_some_and(|(a, b)| a != b);
        if is_gate(from) || is_gate(to) || streams_differ {
            return Err(Error::invalid("a cancel needs two events of one stream"));
        }
        if to.sequence > 0 && to.sequence < from.sequence {
            let error = Error::invalid("a cancel's last event, {asked}, comes before {allowed}");
            return Err(error.with_amounts(to.sequence, from.sequence));
        }
        Ok(to.stream.filter(|_| self.is_pending(to)))
    }

    /// Cancels what follows `after`, up to `last`, and returns how many calls that was.
    ///
    /// `stays` picks further entries to leave alone. `dropped` hears each operation that will not run.
    pub fn cancel(
        &mut self,
        (after, last): (Event, Event),
        stays: impl Fn(&Log, Id) -> bool,
        mut dropped: impl FnMut(Op),
    ) -> Result<u32> {
        let Some(stream) = self.stream_between(after, last)? else { return Ok(0) };
        let state = &self.streams[stream];
        let Some(cursor) = state.cursor else { return Ok(0) };
        // A replay at the cursor may be partly submitted.
        let first_whole = self.log[cursor].sequence + u64::from(state.replay_at.is_some());
        let is_within = |&id: &Id| self.log[id].sequence >= first_whole.max(after.sequence() + 1);
        let back = core::iter::successors(Some(last.point.slot), |&id| self.log[id].previous);
        let mut next = back.take_while(is_within).last();
        let (mut calls, mut cancels) = (0, false);
        while let Some(id) = next {
            let Entry { op, cancellation, .. } = self.log[id];
            next = self.log[id].next.filter(|_| id != last.point.slot);
            if !op.is_command() && !matches!(op, Op::Replay(_)) {
                continue;
            }
            if cancellation != Cancellation::WithFirstPart {
                cancels = cancellation == Cancellation::Possible && !stays(&self.log, id);
                calls += u32::from(cancels);
            }
            if cancels {
                self.log.entry_mut(id).cancel();
                dropped(op);
            }
        }
        self.agenda.mark_changed(stream);
        Ok(calls)
    }
}

impl Entry {
    fn cancel(&mut self) {
        // A replay's ranges are found through its operation, so it stays one, of no commands.
        if self.op.is_command() {
            self.op = Op::Marker;
        }
        (self.cancellation, self.cost_ns) = (Cancellation::Done, 0);
        (self.touches_new, self.writes_host, self.bulk) = (false, false, false);
    }
}
