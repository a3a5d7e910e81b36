//! Copies from one context to another, which may be of another backend.
//!
//! Each side copies through a mapped buffer of its own, in stream order. In between, the host moves
//! the bytes while a gate holds the destination. It never holds both contexts' locks at once.

use super::{Context, On, Reach};
use crate::backend::Backend;
use crate::command::{BufferDesc, BufferSlice, Transfer};
use crate::config::FOREVER;
use crate::error::Result;
use crate::handle::Buffer;
use crate::obstacle::Stop;
use crate::order::event::Event;
use crate::order::gate::Gate;

const LABEL: &str = "copy from another context";

/// A copy between contexts whose destination stream is held until [`Self::finish`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "the destination stream is held until the copy is finished"]
pub struct PeerCopy {
    passage: Passage,
    end: Event,
}

/// What the bytes pass through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Passage {
    pub readback: Buffer,
    ready: Event,
    pub upload: Buffer,
    pub gate: Gate,
    bytes: u64,
}

impl<B: Backend, R: Reach<B>> On<'_, B, R> {
    /// Copies a range to a range of that length in another context, or to the start of an
    /// open-ended one. Nothing waits: the source is read in this stream's order, and the destination
    /// is written in `peer`'s, whose later work is held until [`PeerCopy::finish`].
    ///
    /// The size is not limited by staging: each side takes a mapped buffer of that size meanwhile.
    ///
    /// # Errors
    /// `Invalid` for a range out of bounds; otherwise as for [`Context::create_buffer`] and
    /// [`Context::create_gate`].
    #[track_caller]
    pub fn copy_to_peer<P: Backend>(
        &mut self,
        from: impl Into<BufferSlice>,
        peer: &mut On<'_, P, impl Reach<P>>,
        to: impl Into<BufferSlice>,
    ) -> Result<PeerCopy> {
        let to = to.into();
        let passage = Passage::open(self, from.into(), peer.context, to)?;
        let end = passage.enqueue_arrival(peer, to).inspect_err(|_| {
            _ = peer.context.open_gate(passage.gate);
            _ = (self.free(passage.readback), peer.free(passage.upload));
        })?;
        Ok(PeerCopy { passage, end })
    }
}

impl PeerCopy {
    /// The source context's event after which [`Self::finish`] does not wait.
    pub const fn ready(&self) -> Event {
        self.passage.ready
    }

    /// The destination context's event for the end of the copy.
    pub const fn event(&self) -> Event {
        self.end
    }

    /// Waits for the source's side, moves the bytes, and lets the destination stream go on.
    ///
    /// # Errors
    /// `StaleHandle` for a second call, or for other contexts; `Stalled` as for [`Context::wait`],
    /// after which it can be called again. Any other error also fails the destination stream.
    pub fn finish<B: Backend, P: Backend>(
        self,
        source: &mut Context<B, impl Reach<B>>,
        destination: &mut Context<P, impl Reach<P>>,
    ) -> Result<()> {
        let Passage { readback, ready, upload, .. } = self.passage;
        source.buffer_bytes(readback).and(destination.buffer_bytes(upload))?;
        let status = match source.await_event(ready, FOREVER) {
            Err(Stop::Blocked(stalled)) => return Err(stalled),
            Err(Stop::Failed(error)) => Err(error),
            Ok(()) => Ok(()),
        };
        self.passage.cross(source, destination, status).and(destination.free(upload))
    }
}

impl Passage {
    /// Takes the buffers and the gate, and enqueues the source's side. An error leaves nothing.
    #[track_caller]
    pub fn open<B: Backend, P: Backend>(
        source: &mut On<'_, B, impl Reach<B>>,
        from: BufferSlice,
        destination: &mut Context<P, impl Reach<P>>,
        to: BufferSlice,
    ) -> Result<Self> {
        let range = from.within(source.context.buffer_bytes(from.buffer)?)?;
        let bytes = range.end - range.start;
        to.of_length(bytes)?.within(destination.buffer_bytes(to.buffer)?)?;
        let private = |desc: BufferDesc| desc.uninitialized().label(LABEL);
        let readback = source.context.create_buffer(private(BufferDesc::readback(bytes)))?;
        let ready = source.transfer_for_host(Transfer::copy(from, readback));
        let opened = ready.and_then(|ready| {
            let upload = destination.create_buffer(private(BufferDesc::upload(bytes)))?;
            let gate = destination.create_gate(LABEL).inspect_err(|_| _ = destination.free(upload));
            Ok(Self { readback, ready, upload, gate: gate?, bytes })
        });
        // The source's side runs while the program does other things. A later wait reports errors.
        _ = source.flush();
        opened.inspect_err(|_| _ = source.free(readback))
    }

    /// Enqueues the destination's side, behind the gate.
    #[track_caller]
    pub fn enqueue_arrival<P: Backend>(
        &self,
        destination: &mut On<'_, P, impl Reach<P>>,
        to: BufferSlice,
    ) -> Result<Event> {
        destination.wait(self.gate)?;
        destination.copy(self.upload, to.of_length(self.bytes)?)
    }

    /// Once the source's side has ended with `status`: moves the bytes, frees the source's buffer,
    /// and opens or fails the gate.
    pub fn cross<B: Backend, P: Backend>(
        &self,
        source: &mut Context<B, impl Reach<B>>,
        destination: &mut Context<P, impl Reach<P>>,
        status: Result<()>,
    ) -> Result<()> {
        let moved = status.and_then(|()| self.move_bytes(source, destination));
        let resolved = destination.reach.with(|engine| engine.resolve_gate(self.gate, moved.err()));
        moved.and(resolved).and(source.free(self.readback))
    }

    fn move_bytes<B: Backend, P: Backend>(
        &self,
        source: &mut Context<B, impl Reach<B>>,
        destination: &mut Context<P, impl Reach<P>>,
    ) -> Result<()> {
        // Small enough for the host's cache, or for a small stack.
        #[cfg(feature = "alloc")]
        let mut chunk = alloc::vec![0u8; self.bytes.min(256 << 10) as usize];
        #[cfg(not(feature = "alloc"))]
        let mut chunk = [0u8; 256];
        let mut start = 0;
        while start < self.bytes {
            let end = self.bytes.min(start + chunk.len() as u64);
            // Bytes that hold no value are left out, so they hold none in the destination either.
            let undefined = source.reach.peek(|engine| {
                let buffer = engine.memory().get(self.readback.0, "buffer");
                buffer.map(|buffer| engine.backend().first_undefined(buffer.buffer(), start..end))
            });
            let (end, next) = undefined?.map_or((end, end), |bytes| (bytes.start, bytes.end));
            let chunk = chunk.get_mut(..(end - start) as usize).unwrap_or_default();
            source.retry(|engine| engine.copy_mapped(self.readback.slice(start..end), chunk))?;
            destination.retry(|engine| engine.write_held(self.upload, start, chunk))?;
            start = next;
        }
        Ok(())
    }
}
