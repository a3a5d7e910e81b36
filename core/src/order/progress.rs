//! How a stream's entries move on: they are wanted, then submitted, then retired.
//!
//! Whatever could let a stream move marks it as changed. The engine then takes it through
//! [`Order::settle_next`], [`Order::release`] and [`Order::reschedule`], and visits no other stream.

use super::Order;
use super::agenda::{Rank, rank};
use super::cancel::Cancellation;
use super::event::{Point, Progress};
use super::log::{Log, Op, Owner};
use super::ranges::HAS_INDEX;
use super::stream::NOTHING_SPENT;
use crate::arena::Id;
use crate::pool::queue::{Queues, Ticket};

/// A walk over the finished entries at the front of a settled stream.
pub(crate) struct Retirement {
    pub stream: Id,
    next: Option<Id>,
    cursor: Option<Id>,
    /// A submission that is known to have finished.
    finished: Ticket,
    /// The sequence number from which entries were dropped.
    dropped_from: u64,
}

impl Retirement {
    /// The next entry that has finished, and whether it ran or was dropped.
    #[inline]
    pub fn next(&mut self, log: &Log, queues: &Queues) -> Option<(Id, bool)> {
        let id = self.next.filter(|_| self.next != self.cursor)?;
        let entry = &log[id];
        if entry.ticket != self.finished && !queues.is_done(entry.ticket) {
            return None;
        }
        (self.next, self.finished) = (entry.next, entry.ticket);
        Some((id, entry.sequence < self.dropped_from))
    }
}

impl Order {
    /// Asks for everything up to `point` to be submitted, in a batch that ends there.
    #[inline]
    pub fn want(&mut self, point: Point) {
        if let Some(stream) = point.stream.filter(|_| self.is_pending(point)) {
            self.log.entry_mut(point.slot).awaited = true;
            self.want_up_to(stream, point.sequence);
        }
    }

    /// Asks for all of a stream's work to be submitted.
    pub fn want_stream(&mut self, stream: Id) {
        self.want_up_to(stream, self.streams[stream].last.sequence);
    }

    /// Asks for everything to be submitted.
    pub fn want_all(&mut self) {
        let wanted = core::mem::replace(&mut self.all_wanted, self.log.last_sequence());
        let mut next = self.agenda.newest();
        while let Some(stream) = next.filter(|&id| self.streams[id].last.sequence > wanted) {
            self.want_stream(stream);
            next = self.agenda.older(stream);
        }
    }

    #[inline]
    fn want_up_to(&mut self, stream: Id, sequence: u64) {
        if sequence > self.streams[stream].wanted {
            self.streams[stream].wanted = sequence;
            self.agenda.mark_changed(stream);
        }
    }

    /// The streams that have wanted work which no gate holds, as a heap by rank.
    #[inline]
    pub fn ready_streams(&self) -> &[(Rank, Id)] {
        self.agenda.ready()
    }

    /// Records a stream's newest submission, which carries its entries up to `last`.
    pub fn mark_submitted(&mut self, stream: Id, ticket: Ticket, last: Option<Id>) {
        self.streams[stream].ticket = ticket;
        self.agenda.mark_changed(stream);
        if let Some(last) = last {
            self.move_cursor_past(stream, last);
        }
    }

    /// Records that a replay was submitted up to the list's command `rest`, or to its end.
    pub fn mark_replayed(&mut self, stream: Id, replay: Id, rest: Option<Id>) {
        match rest {
            Some(_) => self.streams[stream].replay_at = rest,
            None => self.move_cursor_past(stream, replay),
        }
    }

    /// Records that one of a stream's submissions has finished.
    #[inline]
    pub fn mark_finished(&mut self, stream: Id) {
        self.agenda.mark_changed(stream);
    }

    /// The entries that the cursor passes finish with the stream's last submission.
    fn move_cursor_past(&mut self, stream: Id, last: Id) {
        let stream = &mut self.streams[stream];
        let (ticket, mut next) = (stream.ticket, stream.cursor);
        while let Some(id) = next {
            let entry = self.log.entry_mut(id);
            (entry.ticket, next) = (ticket, entry.next);
            if id == last {
                break;
            }
        }
        (stream.cursor, stream.replay_at) = (next, None);
        if next.is_none() {
            stream.spent = NOTHING_SPENT;
        }
    }

    #[inline]
    pub fn has_changed_streams(&self) -> bool {
        self.agenda.has_changed()
    }

    /// Takes a changed stream, and moves its cursor past the entries that need no device, or past
    /// all if it has failed. The caller must end with [`Self::reschedule`].
    #[inline]
    pub fn settle_next(&mut self) -> Option<Retirement> {
        // A stream may have been destroyed since it changed.
        let stream = core::iter::from_fn(|| self.agenda.take_changed())
            .find(|&id| self.streams.find(id).is_some())?;
        if self.streams[stream].held.is_some() {
            self.release_hold(stream);
        }
        while let Some(id) = self.streams[stream].cursor {
            let entry = &self.log[id];
            match entry.op {
                _ if self.streams[stream].failure.is_some() => {}
                Op::Callback(_) => {}
                Op::Marker if entry.timing.is_none() => {}
                Op::Wait(target) => match self.progress(target) {
                    Progress::Complete => {}
                    Progress::Failed(cause) => self.fail(stream, entry.sequence, cause),
                    _ => break,
                },
                _ => break,
            }
            self.move_cursor_past(stream, id);
        }
        let state = &self.streams[stream];
        let dropped_from = state.failure.as_ref().map_or(u64::MAX, |failure| failure.from);
        let (next, cursor) = (state.head, state.cursor);
        Some(Retirement { stream, next, cursor, finished: Ticket::NONE, dropped_from })
    }

    /// Frees the entry that a [`Retirement`] just gave. Its event has now passed.
    #[inline]
    pub fn release(&mut self, stream: Id, id: Id, ran: bool) {
        let entry = &self.log[id];
        if entry.awaited || entry.indexed || !entry.op.is_command() {
            self.unlink(stream, id, ran);
        }
        self.log.release(id, Owner::Stream);
    }

    #[inline(never)]
    fn unlink(&mut self, stream: Id, id: Id, ran: bool) {
        match self.log[id].op {
            Op::Wait(target) if self.is_pending(target) => self.unlink_wait(id, target),
            Op::Callback(callback) => {
                let failure = self.streams[stream].failure.filter(|_| !ran);
                self.callbacks.make_due(callback, failure.map(|failure| failure.cause));
            }
            _ => {}
        }
        if HAS_INDEX && self.log[id].indexed {
            self.index.remove_entry(&self.log, stream, id);
        }
        self.end_waits_for(id);
    }

    /// Ends a retirement, and gives the stream its place among the ready and the busy ones.
    #[inline]
    pub fn reschedule(&mut self, &Retirement { stream: id, next: head, .. }: &Retirement) {
        let stream = &mut self.streams[id];
        let any_retired = core::mem::replace(&mut stream.head, head) != head;
        self.retirements = self.retirements.wrapping_add(any_retired.into());
        let next = stream.cursor.filter(|_| stream.cursor != stream.held);
        let next = next.map(|next| self.log[next].sequence).filter(|&next| next <= stream.wanted);
        self.agenda.set_rank(id, next.map(|sequence| rank(stream.priority, sequence)));
        if let Some(head) = head {
            self.log.entry_mut(head).previous = None;
        } else {
            stream.tail = None;
            self.agenda.mark_idle(id);
            self.remove_if_drained(id);
        }
    }

    /// Counts the commands and replays that have not failed, been cancelled or been submitted. It is
    /// the last call on an order.
    pub fn count_abandoned(&mut self) -> u64 {
        while self.settle_next().is_some() {}
        let rest = self.agenda.busy().flat_map(|id| self.log.chain(self.streams[id].cursor));
        let ops = rest
            .filter(|&id| self.log[id].cancellation != Cancellation::Done)
            .map(|id| self.log[id].op);
        ops.filter(|op| op.is_command() || matches!(op, Op::Replay(_))).count() as u64
    }
}
