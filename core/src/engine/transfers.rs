//! Moves data between the host and buffers, through pieces of staging memory.

use super::{Call, Engine};
use crate::arena::Id;
use crate::backend::{Backend, Note};
use crate::command::{BufferDesc, BufferSlice};
use crate::error::{Error, Result};
use crate::handle::Key;
use crate::kernel::Access;
use crate::memory::resource::Role;
use crate::memory::staging::{MAX_READ_PIECE_BYTES, piece_bytes};
use crate::obstacle::Attempt;
use crate::order::cancel::Cancellation;
use crate::order::event::Event;
use crate::order::log::{Op, Use};

/// A read that was enqueued. Its data waits in staging memory until it is taken or discarded, once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "its staging memory is held until it is taken or discarded"]
pub struct ReadEvent {
    staging: Key,
    event: Event,
    bytes: u64,
}

impl ReadEvent {
    /// The moment at which the data is ready.
    pub const fn event(&self) -> Event {
        self.event
    }

    /// The size of the data.
    pub const fn bytes(&self) -> u64 {
        self.bytes
    }
}

impl From<ReadEvent> for Event {
    fn from(read: ReadEvent) -> Self {
        read.event
    }
}

impl<B: Backend> Engine<B> {
    /// Takes a piece of staging that holds `data`, for a command that is `held` or not.
    fn stage(&mut self, data: &[u8], held: bool) -> Attempt<Id> {
        let desc = BufferDesc::upload(data.len() as u64).uninitialized();
        self.memory.check_staging_room(&self.config.limits, desc.bytes, held)?;
        let id = self.allocate(&desc, None, Role::Staging { of_read_event: false }, true)?;
        let written = self.memory.write_staging(&mut self.backend, id, 0, data);
        self.latch(written).inspect_err(|_| self.memory.free(&mut self.backend, id))?;
        Ok(id)
    }

    /// Enqueues the next piece of a write and takes it off `rest`, the part that is left of `data`.
    ///
    /// Held work goes in one piece, as does a call that may not block: neither could wait for its
    /// own earlier pieces.
    pub(crate) fn write_piece(
        &mut self,
        call: &Call,
        to: BufferSlice,
        data: &[u8],
        rest: &mut &[u8],
    ) -> Attempt<Event> {
        let stream = self.target(call)?;
        let mut to = self.memory.check_slice(to.of_length(data.len() as u64)?, Access::Write)?;
        to.start = to.end - rest.len() as u64;
        if rest.is_empty() {
            return self.enqueue_op(stream, call, Op::Marker, "write");
        }
        self.order.log_mut().start_draft(Op::Copy, "write", &[to]);
        let held = self.admit(stream, 0)?;
        let whole = held || self.config.busy_timeout_ns == 0;
        let most = if whole { rest.len() } else { piece_bytes(&self.config.limits) as usize };
        let (piece, later) = rest.split_at_checked(most).unwrap_or((rest, &[]));
        let (staging, bytes) = (self.stage(piece, held)?, piece.len() as u64);
        let uses = [Use::new(staging, 0..bytes, Access::Read), Use { end: to.start + bytes, ..to }];
        self.check_transfer().draft_movement(Op::Copy, "write", &uses, bytes);
        let event = self.commit(stream, Some(call));
        self.memory.free(&mut self.backend, staging);
        *rest = later;
        if data.len() > piece.len() {
            // The device copies this piece while the host fills the next.
            self.submit_up_to(event);
        }
        Ok(event)
    }

    /// Fills the aligned middle of the drafted range, and copies its ends from staging.
    #[inline(never)]
    pub(super) fn enqueue_unaligned_fill(
        &mut self,
        stream: Id,
        call: &Call,
        (to, value): (Use, u32),
        label: &'static str,
    ) -> Attempt<Event> {
        let held = self.admit(stream, 2)?;
        // The pattern as it lies in each aligned word.
        let value = value.rotate_left(8 * (to.start & 3) as u32);
        let staging = self.stage(&value.to_le_bytes(), held)?;
        let middle_start = ((to.start + 3) & !3).min(to.end);
        let middle_end = (to.end & !3).max(middle_start);
        let mut event = Event::COMPLETE;
        for (start, end) in
            [(to.start, middle_start), (middle_start, middle_end), (middle_end, to.end)]
        {
            let (part, bytes) = (Use { start, end, ..to }, end - start);
            let pattern = Use::new(staging, start & 3..(start & 3) + bytes, Access::Read);
            match bytes {
                0 => continue,
                1..4 => {
                    self.check_transfer().draft_movement(Op::Copy, label, &[pattern, part], bytes)
                }
                _ => {
                    self.check_transfer().draft_movement(Op::Fill { value }, label, &[part], bytes)
                }
            }
            event = self.commit(stream, Some(call));
            if start > to.start {
                self.order.set_cancellation(event.point, Cancellation::WithFirstPart);
            }
        }
        self.memory.free(&mut self.backend, staging);
        Ok(event)
    }

    /// Enqueues a read that the program takes later.
    pub(crate) fn read_async(&mut self, call: &Call, from: BufferSlice) -> Attempt<ReadEvent> {
        let (stream, from) = (self.target(call)?, self.memory.check_slice(from, Access::Read)?);
        self.admit_read(stream, from)?;
        let read = self.commit_read(stream, call, from, true);
        read.inspect(|read| self.note(|| Note::ReadHeld { sequence: read.event.sequence() }))
    }

    /// Starts a read that blocks. If the host can read the range in place, or it is empty, returns
    /// the event to wait for first.
    pub(crate) fn read_in_place(
        &mut self,
        call: &Call,
        from: BufferSlice,
    ) -> Attempt<Option<Event>> {
        let (stream, used) = (self.target(call)?, self.memory.check_slice(from, Access::Read)?);
        if used.bytes() > 0 && !self.memory[from.buffer.0.id].is_mapped() {
            return Ok(None);
        }
        self.admit_blocking_read(stream, used)?;
        Ok(Some(self.commit(stream, Some(call))))
    }

    /// Enqueues the piece of a blocking read that starts `skip` bytes into `from`.
    pub(crate) fn read_piece(
        &mut self,
        call: &Call,
        from: BufferSlice,
        skip: u64,
    ) -> Attempt<ReadEvent> {
        let (stream, mut from) = (self.target(call)?, self.memory.check_slice(from, Access::Read)?);
        from.start += skip;
        self.admit_blocking_read(stream, from)?;
        let most = piece_bytes(&self.config.limits).min(MAX_READ_PIECE_BYTES);
        from.end = from.end.min(from.start + most);
        self.commit_read(stream, call, from, false).inspect(|read| self.submit_up_to(read.event))
    }

    fn admit_read(&mut self, stream: Id, from: Use) -> Attempt<bool> {
        let uses = if from.bytes() == 0 { &[][..] } else { core::slice::from_ref(&from) };
        self.order.log_mut().start_draft(Op::Marker, "read", uses);
        self.admit(stream, 0)
    }

    /// A blocking read waits outside the log while it would be held, so that giving up leaves
    /// nothing behind.
    fn admit_blocking_read(&mut self, stream: Id, from: Use) -> Attempt<()> {
        self.admit_read(stream, from)?;
        self.order.check_draft_not_held(stream)
    }

    fn commit_read(
        &mut self,
        stream: Id,
        call: &Call,
        from: Use,
        of_read_event: bool,
    ) -> Attempt<ReadEvent> {
        let (bytes, role) = (from.bytes(), Role::Staging { of_read_event });
        self.memory.check_staging_room(&self.config.limits, bytes, of_read_event)?;
        let staging =
            self.allocate(&BufferDesc::readback(bytes).uninitialized(), None, role, true)?;
        let uses = [from, Use::new(staging, 0..bytes, Access::Write)];
        self.check_transfer().draft_movement(Op::Copy, "read", &uses, bytes);
        let event = self.commit(stream, Some(call));
        Ok(ReadEvent { staging: self.memory.key(staging), event, bytes })
    }

    /// Checks that a read still has its data, and that `bytes` is its size.
    pub(crate) fn check_read(&self, read: &ReadEvent, bytes: u64) -> Result<()> {
        self.memory.get(read.staging, "read event's data")?;
        let error = Error::invalid("the read has {allowed} bytes, not {asked}");
        if bytes == read.bytes { Ok(()) } else { Err(error.with_amounts(bytes, read.bytes)) }
    }

    /// Copies out the data of a read once it has finished, and frees its staging.
    pub(crate) fn take_read(&mut self, read: &ReadEvent, out: &mut [u8]) -> Attempt<()> {
        self.check_read(read, out.len() as u64)?;
        self.await_event(read.event)?;
        let copied = self.memory.read(&mut self.backend, read.staging.id, 0, out);
        self.latch(copied)?;
        Ok(self.discard_read(read)?)
    }

    pub(crate) fn discard_read(&mut self, read: &ReadEvent) -> Result<()> {
        self.check_read(read, read.bytes)?;
        self.note(|| Note::ReadReleased { sequence: read.event.sequence() });
        self.memory.free(&mut self.backend, read.staging.id);
        Ok(())
    }
}
