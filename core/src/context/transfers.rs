//! Writes and reads of the host's data, of any size, with no staging in the caller's code.

use super::wait::{Goal, Patience};
use super::{On, Reach};
use crate::backend::Backend;
use crate::check::transfer::check_texels;
use crate::command::{BufferDesc, BufferSlice, ImageSlice, Transfer};
use crate::engine::{Call, ReadEvent};
use crate::error::{Error, Result};
use crate::handle::Buffer;
use crate::kernel::Access;
use crate::order::cancel::Cancellation;
use crate::order::event::Event;
use bytemuck::{NoUninit, Pod};

/// The device fills one piece of a read while the host copies the other out.
const READ_PIECES: usize = 2;

/// The bytes of values of any size; `cast_slice` would panic on values of size zero.
fn bytes_of<T: NoUninit>(data: &[T]) -> &[u8] {
    bytemuck::try_cast_slice(data).unwrap_or_default()
}

pub(super) fn bytes_of_mut<T: Pod>(data: &mut [T]) -> &mut [u8] {
    bytemuck::try_cast_slice_mut(data).unwrap_or_default()
}

impl<B: Backend, R: Reach<B>> On<'_, B, R> {
    /// Creates a device buffer that holds `data`.
    ///
    /// # Errors
    /// As for [`Self::alloc`] and [`Self::write`].
    #[track_caller]
    pub fn upload<T: NoUninit>(&mut self, data: &[T]) -> Result<Buffer> {
        let desc = BufferDesc::device(size_of_val(data) as u64);
        let buffer = self.enqueue(|engine, call| engine.create_buffer_on(call, &desc, true))?;
        let written =
            self.write_bytes(&self.call(), buffer.into(), bytes_of(data), Cancellation::Never);
        written.map(|_| buffer).inspect_err(|_| _ = self.free(buffer))
    }

    /// Writes `data` to a range of that length, or to the start of an open-ended one. `data` can be
    /// used again on return.
    ///
    /// A large write goes through staging memory in pieces, and waits for its earlier pieces to make
    /// room. Once it has begun, only a failure of the driver can end it, with the range partly written.
    ///
    /// # Errors
    /// `Invalid` for a range out of bounds. A write that cannot wait must fit into staging whole, or it
    /// is `TooLarge`. In a context that never blocks, it can have `Limits::staging_bytes`. Behind a
    /// closed gate it can have one piece less: a quarter of that limit, and at most 8 MiB.
    #[track_caller]
    pub fn write<T: NoUninit>(&mut self, to: impl Into<BufferSlice>, data: &[T]) -> Result<Event> {
        self.write_bytes(&self.call(), to.into(), bytes_of(data), Cancellation::Possible)
    }

    fn write_bytes(
        &mut self,
        call: &Call,
        to: BufferSlice,
        data: &[u8],
        mut cancellation: Cancellation,
    ) -> Result<Event> {
        let (mut rest, mut patience) = (data, Patience::Configured);
        loop {
            let event = self.context.block(Goal::Room, patience, |engine| {
                let piece = engine.write_piece(call, to, data, &mut rest);
                piece.inspect(|&event| engine.set_cancellation(event, cancellation))
            })?;
            if rest.is_empty() {
                return Ok(event);
            }
            (patience, cancellation) = (Patience::UNLIMITED, Cancellation::WithFirstPart);
        }
    }

    /// Fills `out` from a range of that length, or from the start of an open-ended one, after the
    /// stream's earlier work. It waits for that: where a call must not wait, use [`Self::read_async`].
    ///
    /// # Errors
    /// `Invalid` for a range out of bounds; otherwise as for [`Context::wait`](crate::Context::wait).
    #[track_caller]
    pub fn read<T: Pod>(&mut self, from: impl Into<BufferSlice>, out: &mut [T]) -> Result<()> {
        self.read_bytes(&self.call(), from.into(), bytes_of_mut(out))
    }

    /// Reads a whole range into a new vector.
    ///
    /// # Errors
    /// As for [`Self::read`]; `Invalid` if the range is not whole values of `T`.
    #[cfg(feature = "alloc")]
    #[track_caller]
    pub fn read_vec<T: Pod>(&mut self, from: impl Into<BufferSlice>) -> Result<alloc::vec::Vec<T>> {
        let from = from.into();
        let range = from.within(self.context.buffer_bytes(from.buffer)?)?;
        let (bytes, size) = (range.end - range.start, size_of::<T>() as u64);
        if bytes.checked_rem(size) != Some(0) {
            let error =
                Error::invalid("a range of {asked} bytes is not whole values of {allowed} bytes");
            return Err(error.with_amounts(bytes, size));
        }
        let (mut out, len) =
            (alloc::vec::Vec::new(), usize::try_from(bytes / size).unwrap_or(usize::MAX));
        let refused =
            Error::new(crate::ErrorKind::OutOfMemory, "the host has no room for {asked} bytes");
        out.try_reserve_exact(len).map_err(|_| refused.with_amounts(bytes, 0))?;
        out.resize(len, T::zeroed());
        self.read(from, &mut out).map(|()| out)
    }

    fn read_bytes(&mut self, call: &Call, from: BufferSlice, out: &mut [u8]) -> Result<()> {
        let from = from.of_length(out.len() as u64)?;
        let (context, goal) =
            (&mut *self.context, Goal::Streams { only: Some(call.stream), horizon: 0 });
        let Some(event) =
            context.block(goal, Patience::UNLIMITED, |engine| engine.read_in_place(call, from))?
        else {
            let mut pieces = heapless::Deque::new();
            let read = self.read_pieces(call, from, out, &mut pieces);
            pieces
                .iter()
                .for_each(|piece| _ = self.context.reach.with(|engine| engine.discard_read(piece)));
            return read;
        };
        context.wait(event)?;
        if out.is_empty() {
            return Ok(());
        }
        Ok(context
            .block(Goal::Room, Patience::UNLIMITED, |engine| engine.copy_mapped(from, out))?)
    }

    fn read_pieces(
        &mut self,
        call: &Call,
        from: BufferSlice,
        mut out: &mut [u8],
        pieces: &mut heapless::Deque<ReadEvent, READ_PIECES>,
    ) -> Result<()> {
        let (total, mut requested) = (out.len() as u64, 0);
        loop {
            while requested < total && !pieces.is_full() {
                let step = |engine: &mut crate::engine::Engine<B>| {
                    engine.read_piece(call, from, requested)
                };
                // Waiting for room while holding a piece could be waiting for oneself.
                let piece = match pieces.is_empty() {
                    true => self.context.block(Goal::Room, Patience::UNLIMITED, step)?,
                    false => match self.context.reach.with(step) {
                        Ok(piece) => piece,
                        Err(_) => break,
                    },
                };
                requested += piece.bytes();
                _ = pieces.push_back(piece);
            }
            let Some(&piece) = pieces.front() else { return Ok(()) };
            let (front, rest) =
                out.split_at_mut_checked(piece.bytes() as usize).unwrap_or_default();
            self.context.take(piece, front)?;
            pieces.pop_front();
            out = rest;
        }
    }

    /// Enqueues a read whose data [`Context::take`](crate::Context::take) hands over later.
    ///
    /// # Errors
    /// `Invalid` out of bounds; `TooLarge` or `Full` past `Limits::staging_bytes` less one piece.
    #[track_caller]
    pub fn read_async(&mut self, from: impl Into<BufferSlice>) -> Result<ReadEvent> {
        let from = from.into();
        self.enqueue(|engine, call| engine.read_async(call, from))
    }

    /// Writes tightly packed texels to a box of an image.
    ///
    /// # Errors
    /// As for [`Self::upload`] and [`Self::transfer`]; `Invalid` if `texels` has another size.
    #[track_caller]
    pub fn write_image<T: NoUninit>(
        &mut self,
        to: impl Into<ImageSlice>,
        texels: &[T],
    ) -> Result<Event> {
        let to = self.check_texels(to.into(), size_of_val(texels))?;
        let packed = self.upload(texels)?;
        let written = self.transfer(Transfer::copy_to_image(packed, to));
        self.free(packed).and(written)
    }

    /// Reads a box of an image as tightly packed texels, and waits for them.
    ///
    /// # Errors
    /// As for [`Self::read`] and [`Self::transfer`]; `Invalid` if `out` has another size.
    #[track_caller]
    pub fn read_image<T: Pod>(&mut self, from: impl Into<ImageSlice>, out: &mut [T]) -> Result<()> {
        let from = self.check_texels(from.into(), size_of_val(out))?;
        let packed = self.alloc(BufferDesc::device(size_of_val(out) as u64).uninitialized())?;
        let read = match self.transfer_for_host(Transfer::copy_from_image(from, packed)) {
            Ok(_) => self.read(packed, out),
            Err(error) => Err(error),
        };
        self.free(packed).and(read)
    }

    /// Enqueues a transfer whose result the host will take, so that no cancel drops it.
    #[track_caller]
    pub(super) fn transfer_for_host(&mut self, transfer: Transfer) -> Result<Event> {
        self.enqueue(|engine, call| {
            let event = engine.transfer(call, &transfer);
            event.inspect(|&event| engine.set_cancellation(event, Cancellation::Never))
        })
    }

    fn check_texels(&self, slice: ImageSlice, bytes: usize) -> Result<ImageSlice> {
        let packed = self
            .context
            .reach
            .peek(|engine| check_texels(engine.memory(), slice, Access::Read))?
            .bytes();
        if packed != bytes as u64 {
            let error = Error::invalid("the region has {allowed} bytes of texels, not {asked}");
            return Err(error.with_amounts(bytes as u64, packed));
        }
        Ok(slice)
    }
}
