//! What a checking backend is told about the program itself, so that it can judge its use of streams.
//!
//! Notes carry only what the program said and learned, never an order that the core added.

use crate::error::Error;
use crate::kernel::Access;
use crate::limits::Limits;
use core::panic::Location;
use core::task::Waker;

/// A point in a stream: everything enqueued there up to a sequence number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Moment {
    /// The stream's number, as in [`Note::StreamCreated`]; `None` for a gate.
    pub stream: Option<u32>,
    /// The number of an enqueue or gate. It grows across the context; 0 is before everything.
    pub sequence: u64,
}

/// A range of a buffer or image that a call uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Touch {
    /// The resource's number, as in [`Note::Allocated`].
    pub resource: u64,
    /// The first byte. An image counts as its packed texels. Strided and image copies note each row.
    pub offset: u64,
    /// The length.
    pub bytes: u64,
    /// The use.
    pub access: Access,
}

/// One thing that the program did or learned.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Note<'a> {
    /// A context was opened; `explicit` if only events order its streams. Stream 0 is its default.
    Opened { explicit: bool },
    /// A stream was created. Its number is used again once it is destroyed and has drained.
    StreamCreated { stream: u32, blocking: bool },
    /// A buffer or image was created. Its number is never used again.
    Allocated { resource: u64 },
    /// It got a label.
    Labelled { resource: u64, label: &'static str },
    /// The program freed it: no later call names it.
    Freed { resource: u64 },
    /// A call enqueued something. [`Note::Touched`] follows for each range that it uses.
    Enqueued { at: Moment, label: &'static str, location: &'a Location<'static> },
    /// The call last enqueued uses this range.
    Touched(Touch),
    /// The call last enqueued makes its stream wait for a moment.
    Waits(Moment),
    /// The host opened or failed a gate, or finished a host step.
    GateResolved(Moment),
    /// The host learned that a moment has passed, from a wait, a query, a read or a callback.
    Seen(Moment),
    /// The host learned that everything enqueued below this sequence number has passed.
    SeenAll { before: u64 },
    /// The host maps this range now.
    Mapped { touch: Touch, location: &'a Location<'static> },
    /// A callback or waker of the program panicked, and a `Shared` caught that.
    Panicked { message: &'a str },
    /// The context is dropped. `discarded` commands and replays had neither failed nor been submitted.
    Closed { discarded: u64 },
    /// A stream got a label, which lasts until its number is used again.
    StreamLabelled { stream: u32, label: &'static str },
    /// The line that has just created the buffer, image or gate of this number.
    Located { number: u64, location: &'a Location<'static> },
    /// A range that the host can map was written, which replaces the data of events below `sequence`.
    /// The writer is the call of that number, which has run, or else the mapping that was just noted.
    Wrote { touch: Touch, sequence: u64, by_host: bool },
    /// If the next note is a mapping from this line, it expects the data of that event.
    Expects { sequence: u64, location: &'a Location<'static> },
    /// The call last enqueued is a read whose data the program has to take.
    ReadHeld { sequence: u64 },
    /// A read's data was taken or discarded.
    ReadReleased { sequence: u64 },
    /// A thread of a `Shared` is about to sleep, or a task with this waker to be suspended.
    /// `why` is `None` for
    /// a progress thread. `is_endless` if only another thread or task can end that.
    Blocked { why: Option<Error>, is_endless: bool, waker: Option<&'a Waker> },
    /// The [peak use](crate::Context::peak_use) of a context that is dropped.
    Peaked(&'a Limits),
}
