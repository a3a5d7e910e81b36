//! A stream: a chain of log entries, with a cursor between those that were submitted and the rest.
//!
//! A stream that is destroyed drains: it keeps its slot until its last entry has retired.

use super::Order;
use super::event::Point;
use super::failure::Failure;
use crate::arena::Id;
use crate::config::{Budget, StreamDesc};
use crate::error::{Error, Result};
use crate::handle::Stream;
use crate::obstacle::{Attempt, Room};
use crate::pool::queue::Ticket;

pub(crate) const DEFAULT_STREAM: Id = Id::FIRST;
pub(super) const NOTHING_SPENT: Budget = Budget { commands: 0, cost_ns: 0 };

/// A wait that was enqueued between this stream and another, which need not be enqueued again.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub(super) struct Edge {
    pub other: Id,
    pub sequence: u64,
}

/// Outside `order`, the public fields can only be read.
pub(crate) struct StreamState {
    pub(super) head: Option<Id>,
    /// The first entry that has not been submitted.
    pub cursor: Option<Id>,
    pub(super) tail: Option<Id>,
    /// The first wait that only the host can end. Everything from there on is held.
    pub held: Option<Id>,
    /// The next command of the list that the cursor's replay has reached.
    pub replay_at: Option<Id>,
    /// The last entry, even if it has retired.
    pub last: Point,
    /// Entries up to this sequence number are submitted as soon as they can be.
    pub(super) wanted: u64,
    /// The stream's last submission.
    pub ticket: Ticket,
    pub(super) follows: Option<Edge>,
    pub(super) followed_by: Option<Edge>,
    pub(super) failure: Option<Failure>,
    pub budget: Budget,
    /// What was enqueued since the budget last ran out.
    pub(super) spent: Budget,
    /// The generation that the stream's handle has.
    pub(super) generation: u32,
    pub priority: i8,
    pub(super) blocking: bool,
    pub(super) draining: bool,
}

impl Order {
    /// The slot of a live stream.
    #[inline]
    pub fn stream_id(&self, stream: Stream) -> Result<Id> {
        if stream != Stream::DEFAULT {
            self.context.resolve(&self.streams, stream.0, "stream")?;
        }
        Ok(stream.0.id)
    }

    pub fn stream_desc(&self, stream: Stream) -> Result<StreamDesc> {
        let StreamState { blocking, priority, budget, .. } =
            self.streams[self.stream_id(stream)?];
        Ok(StreamDesc::new().blocking(blocking).priority(priority.into()).budget(budget))
    }

    pub fn check_stream_room(&self) -> Attempt<()> {
        if !self.streams.is_full() {
            return Ok(());
        }
        let any_drains = self.agenda.busy().any(|id| self.streams[id].draining);
        Err(Room::Streams.exhausted(self.streams.capacity(), any_drains))
    }

    /// Adds a stream to a table that has room.
    pub fn open_stream(&mut self, desc: &StreamDesc, budget: Budget) -> Stream {
        self.has_blocking |= desc.is_blocking();
        let id = self.streams.insert(StreamState {
            head: None,
            cursor: None,
            tail: None,
            held: None,
            replay_at: None,
            last: Point::ORIGIN,
            wanted: 0,
            ticket: Ticket::NONE,
            follows: None,
            followed_by: None,
            failure: None,
            budget,
            spent: NOTHING_SPENT,
            generation: 0,
            priority: desc.priority_level() as i8,
            blocking: desc.is_blocking(),
            draining: false,
        });
        let key = self.context.key(&self.streams, id);
        let stream = &mut self.streams[id];
        (stream.generation, stream.last.stream) = (key.generation, Some(id));
        self.failures.cover(id);
        self.agenda.cover(id);
        Stream(key)
    }

    /// Makes a stream's handle stale, and asks for the rest of its work.
    pub fn close_stream(&mut self, stream: Stream) -> Result<()> {
        let id = self.stream_id(stream)?;
        if id == DEFAULT_STREAM {
            return Err(Error::invalid("the default stream cannot be destroyed"));
        }
        self.streams.expire(id);
        self.streams[id].draining = true;
        self.want_stream(id);
        self.remove_if_drained(id);
        Ok(())
    }

    #[inline]
    pub(super) fn remove_if_drained(&mut self, id: Id) {
        if self.streams[id].draining && self.streams[id].head.is_none() {
            self.forget_failure(id);
            self.streams.remove(id);
        }
    }

    /// Whether a stream, or else any, has entries that were not submitted.
    pub fn has_unsubmitted(&self, only: Option<Id>) -> bool {
        let has_any = |id| self.streams[id].cursor.is_some();
        only.map_or_else(|| self.agenda.busy().any(has_any), has_any)
    }
}
