//! Which events failed, and why.
//!
//! A failed stream drops everything from one entry on until it recovers. Past failures are kept in
//! a ring; the events of an evicted one report `Expired`, never success.

use super::Order;
use super::event::Point;
use super::log::Op;
use crate::arena::{Carver, Id, Table, table_bytes};
use crate::error::{Error, ErrorKind};
use crate::limits::Limits;
use crate::obstacle::Attempt;

const EXPIRED: Error =
    Error::new(ErrorKind::Expired, "the event's outcome was evicted; raise Limits::failures");

#[derive(Clone, Copy, Debug)]
pub(super) struct Failure {
    /// The sequence number of the first entry that was dropped.
    pub from: u64,
    pub cause: Error,
}

/// Sequence numbers from one to another, inclusive.
#[derive(Clone, Copy)]
struct Stretch(u64, u64);

impl Stretch {
    const EMPTY: Self = Self(u64::MAX, 0);

    fn contains(self, sequence: u64) -> bool {
        self.0 <= sequence && sequence <= self.1
    }
}

#[derive(Clone, Copy)]
struct Past {
    stretch: Stretch,
    stream: Option<Id>,
    /// `None` for a gate that was opened.
    cause: Option<Error>,
}

pub(super) struct Failures {
    past: Table<Past>,
    oldest: usize,
    /// What was evicted, for gates and then for each stream slot.
    expired: Table<Stretch>,
    /// Whether anything has ever failed.
    any: bool,
}

fn expired_slot(stream: Option<Id>) -> Id {
    Id::at(stream.map_or(0, |stream| stream.index() + 1))
}

impl Failures {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        table_bytes::<Past>(limits.failures as u64)
            + table_bytes::<Stretch>(limits.streams as u64 + 1)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        let (past, expired) = (carver.table(limits.failures), carver.table(limits.streams + 1));
        Self { past, oldest: 0, expired, any: false }
    }

    pub fn remembered(&self) -> u32 {
        self.past.len() as u32
    }

    /// Makes room for a stream slot that may be new.
    pub fn cover(&mut self, stream: Id) {
        self.expired.cover(expired_slot(Some(stream)), Stretch::EMPTY);
    }

    /// Keeps the outcome of the sequence numbers `from` to `to`.
    pub fn remember(&mut self, stream: Option<Id>, from: u64, to: u64, cause: Option<Error>) {
        self.any = true;
        let mut evicted = Past { stretch: Stretch(from, to), stream, cause };
        if !self.past.is_full() {
            self.past.push(evicted);
            return;
        }
        if let Some(oldest) = self.past.get_mut(self.oldest) {
            core::mem::swap(oldest, &mut evicted);
            self.oldest = if self.oldest + 1 == self.past.len() { 0 } else { self.oldest + 1 };
        }
        let expired = &mut self.expired[expired_slot(evicted.stream)];
        *expired = Stretch(expired.0.min(evicted.stretch.0), expired.1.max(evicted.stretch.1));
    }

    fn find(&self, Point { stream, sequence, .. }: Point) -> Option<Error> {
        let past =
            self.past.iter().find(|past| past.stream == stream && past.stretch.contains(sequence));
        match past {
            Some(past) => past.cause,
            None => self.has_expired(stream, sequence).then_some(EXPIRED),
        }
    }

    /// Whether `sequence` lies among failures that were evicted.
    pub fn has_expired(&self, stream: Option<Id>, sequence: u64) -> bool {
        self.expired.find(expired_slot(stream)).is_some_and(|expired| expired.contains(sequence))
    }
}

impl Order {
    /// Whether anything has ever failed.
    pub(super) fn has_failures(&self) -> bool {
        self.failures.any
    }

    /// Whether a stream's next command could be dropped, short of device loss.
    pub fn may_fail(&self, stream: Id) -> bool {
        self.failures.any
            || self.streams[stream].held.is_some()
            || (self.has_implicit_order(stream) && self.gates.live() > 0)
    }

    /// Drops a stream's entries from the sequence number `from` on, and all later ones.
    #[cold]
    pub(super) fn fail(&mut self, stream: Id, from: u64, cause: Error) {
        self.failures.any = true;
        self.streams[stream].failure = Some(Failure { from, cause });
        self.release_hold(stream);
    }

    /// Fails every entry that has not retired.
    #[cold]
    pub fn fail_all(&mut self, cause: Error) {
        let mut next = self.agenda.newest();
        while let Some(stream) = next {
            let state = &self.streams[stream];
            let head = state.head.map_or(u64::MAX, |head| self.log[head].sequence);
            if state.failure.is_none_or(|failure| failure.from > head) {
                self.fail(stream, head, cause);
            }
            self.agenda.mark_changed(stream);
            next = self.agenda.older(stream);
        }
    }

    /// Ends a stream's failure, once the work that it dropped has retired. Returns the last entry
    /// of that work, or `None` if the stream had not failed.
    pub fn recover(&mut self, stream: Id) -> Attempt<Option<Point>> {
        let state = &self.streams[stream];
        let (last, has_failed) = (state.last, state.failure.is_some());
        let will_fail =
            |id| matches!(self.log[id].op, Op::Wait(target) if self.failure_of(target).is_some());
        if state.head.is_some() && (has_failed || self.log.chain(state.cursor).any(will_fail)) {
            self.want(last);
            return Err(self.obstacle_to(last).into());
        }
        self.forget_failure(stream);
        Ok(has_failed.then_some(last))
    }

    /// Ends the failure of an idle stream. Its events keep their error.
    pub(super) fn forget_failure(&mut self, id: Id) {
        let stream = &mut self.streams[id];
        let Some(failure) = stream.failure.take() else { return };
        self.failures.remember(Some(id), failure.from, stream.last.sequence, Some(failure.cause));
        stream.last.sequence = 0;
        // Its waits were dropped, so they order nothing that comes later.
        stream.follows = None;
        for other in self.agenda.busy() {
            self.streams[other].followed_by = None;
        }
    }

    /// Why `point` was or will be dropped, as far as is known.
    #[inline]
    pub(super) fn failure_of(&self, point: Point) -> Option<Error> {
        if !self.failures.any {
            return None;
        }
        let current = point.stream.and_then(|stream| self.streams.find(stream)?.failure);
        match current {
            Some(failure) if failure.from <= point.sequence => Some(failure.cause),
            _ if self.is_pending(point) => None,
            _ => self.failures.find(point),
        }
    }
}
