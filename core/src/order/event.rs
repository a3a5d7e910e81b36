//! Events: points in a stream, or gates. They take no slot and stay valid for ever.

use super::Order;
use crate::arena::Id;
use crate::backend::Moment;
use crate::error::{Error, Result};
use crate::handle::{ContextId, Key, Stream};
use crate::pool::queue::Ticket;
use core::fmt;

/// An entry of a stream, or a gate. It is pending while its slot still holds its sequence number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Point {
    pub sequence: u64,
    /// In the log, or among the gates.
    pub slot: Id,
    /// `None` for a gate.
    pub stream: Option<Id>,
}

impl Point {
    /// Before everything.
    pub const ORIGIN: Self = Self { sequence: 0, slot: Id::FIRST, stream: None };

    pub fn moment(self) -> Moment {
        Moment { stream: self.stream.map(|id| id.index() as u32), sequence: self.sequence }
    }
}

/// The moment at which something that was enqueued, and all before it on its stream, has finished.
///
/// It is a plain value: it can be kept for any time, and only a timed one has anything to release.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Event {
    pub(crate) point: Point,
    pub(crate) stream_generation: u32,
    pub(crate) context: ContextId,
    pub(crate) timing: Option<Id>,
}

impl Event {
    /// An event that is complete in every context, for the first rounds of double buffering.
    pub const COMPLETE: Self =
        Self { point: Point::ORIGIN, stream_generation: 0, context: ContextId::ANY, timing: None };

    /// Its stream, which may no longer exist; `None` for a gate and for [`Self::COMPLETE`].
    pub fn stream(&self) -> Option<Stream> {
        let id = self.point.stream?;
        let key = Key { id, generation: self.stream_generation, context: self.context };
        Some(if id == Id::FIRST { Stream::DEFAULT } else { Stream(key) })
    }

    /// Its context; `None` for [`Self::COMPLETE`].
    pub fn context(&self) -> Option<ContextId> {
        Some(self.context).filter(|&context| context != ContextId::ANY)
    }

    /// Its number, which grows across the context. Errors, profiles and reports use it.
    pub const fn sequence(&self) -> u64 {
        self.point.sequence
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut event = f.debug_struct("Event");
        event.field("stream", &self.stream()).field("sequence", &self.sequence()).finish()
    }
}

/// How far an event has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Status {
    /// It has not gone to the device, or is a closed gate.
    Queued,
    /// The device has it.
    Submitted,
    /// The device has begun its batch. Only some backends can tell.
    Running,
    /// It has finished.
    Complete,
    /// It will never run, or its outcome is no longer known.
    Failed(Error),
}

/// How far a point has come, as far as the host has seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Queued,
    Submitted(Ticket),
    /// It was dropped, but earlier work of its stream is still running.
    Failing,
    Complete,
    Failed(Error),
}

impl Order {
    /// The point of one of this context's events.
    #[inline]
    pub fn point(&self, event: Event) -> Result<Point> {
        if event.context == self.context || event.context == ContextId::ANY {
            return Ok(event.point);
        }
        Err(self.context.refusal(event.context, "event"))
    }

    /// The event of a stream's last entry.
    #[inline]
    pub fn last_event(&self, stream: Id) -> Event {
        let stream = &self.streams[stream];
        let timing = stream.tail.and_then(|tail| self.log[tail].timing);
        let (point, stream_generation) = (stream.last, stream.generation);
        Event { point, stream_generation, context: self.context, timing }
    }

    #[inline]
    pub fn is_pending(&self, point: Point) -> bool {
        match point.stream {
            Some(_) => self.log.holds(point.slot, point.sequence),
            None => self.gates.find(point.slot).is_some_and(|gate| gate.sequence == point.sequence),
        }
    }

    #[inline]
    pub fn progress(&self, point: Point) -> Progress {
        let failure = self.failure_of(point);
        if !self.is_pending(point) {
            return failure.map_or(Progress::Complete, Progress::Failed);
        }
        let Some(stream) = point.stream else { return Progress::Queued };
        match self.streams[stream].cursor {
            _ if failure.is_some() => Progress::Failing,
            Some(cursor) if self.log[cursor].sequence <= point.sequence => Progress::Queued,
            _ => Progress::Submitted(self.log[point.slot].ticket),
        }
    }
}
