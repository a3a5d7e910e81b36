//! Mappings whose closure runs outside the lock of a shared context.
#![allow(unsafe_code, reason = "a mapping lends raw memory")]

use super::buffers::{read_values, write_values};
use super::{Context, Reach};
use crate::backend::Backend;
use crate::command::BufferSlice;
use crate::engine::MapCall;
use crate::error::Result;
use crate::handle::ContextId;
use crate::kernel::Access;
use crate::order::event::Event;
use crate::order::log::Use;
use bytemuck::{AnyBitPattern, Pod};
use core::ptr::NonNull;

/// A range that is mapped until it is given to `Context::unpin`.
#[derive(Debug)]
pub struct PinnedRange(Use, ContextId);

/// Ends a mapping, also if its closure panics.
struct Pinned<'a, B: Backend, R: Reach<B>> {
    context: &'a mut Context<B, R>,
    pin: Option<PinnedRange>,
}

impl<B: Backend, R: Reach<B>> Pinned<'_, B, R> {
    fn unpin(&mut self) -> Result<()> {
        self.pin.take().map_or(Ok(()), |pin| self.context.unpin(pin))
    }
}

impl<B: Backend, R: Reach<B>> Drop for Pinned<'_, B, R> {
    fn drop(&mut self) {
        _ = self.unpin();
    }
}

impl<B: Backend, R: Reach<B>> Context<B, R> {
    /// Like [`Self::map_read`], but a shared context is not locked while `read` runs. Commands and
    /// mappings that would write the range wait until it returns.
    ///
    /// # Errors
    /// As for [`Self::map_read`].
    #[track_caller]
    pub fn map_read_unlocked<T: AnyBitPattern, U>(
        &mut self,
        range: impl Into<BufferSlice>,
        read: impl FnOnce(&[T]) -> U,
    ) -> Result<U> {
        let call = MapCall::new(range.into(), Access::Read, None);
        // SAFETY: the pin keeps the memory alive, and every writer away.
        self.map_unlocked(&call, |bytes| unsafe { read_values(bytes, read) })
    }

    /// Like [`Self::map_read_after`], without the lock, as [`Self::map_read_unlocked`] is.
    ///
    /// # Errors
    /// As for [`Self::map_read_after`].
    #[track_caller]
    pub fn map_read_unlocked_after<T: AnyBitPattern, U>(
        &mut self,
        event: impl Into<Event>,
        range: impl Into<BufferSlice>,
        read: impl FnOnce(&[T]) -> U,
    ) -> Result<U> {
        let event = event.into();
        self.wait(event)?;
        let call = MapCall::new(range.into(), Access::Read, Some(event.sequence()));
        // SAFETY: the pin keeps the memory alive, and every writer away.
        self.map_unlocked(&call, |bytes| unsafe { read_values(bytes, read) })
    }

    /// Like [`Self::map_write`], but a shared context is not locked while `write` runs, so other
    /// threads go on. Commands and mappings that use the range wait until it returns, and then see
    /// all that it wrote. The buffer can be freed meanwhile.
    ///
    /// `write` may use the context, but must not wait for what waits for it: such a wait gives up
    /// after [`Config::stall_timeout`](crate::Config::stall_timeout), and at least 10 s.
    ///
    /// # Errors
    /// As for [`Self::map_write`].
    #[track_caller]
    pub fn map_write_unlocked<T: Pod, U>(
        &mut self,
        range: impl Into<BufferSlice>,
        write: impl FnOnce(&mut [T]) -> U,
    ) -> Result<U> {
        let call = MapCall::new(range.into(), Access::Write, None);
        // SAFETY: the range is writable, and the pin keeps it alive and every other user away.
        self.map_unlocked(&call, |bytes| unsafe { write_values(bytes, write) })
    }

    fn map_unlocked<U>(
        &mut self,
        call: &MapCall,
        visit: impl FnOnce(NonNull<[u8]>) -> Result<U>,
    ) -> Result<U> {
        let (bytes, pin) = self.pin_for(call)?;
        let mut pinned = Pinned { context: self, pin: Some(pin) };
        let result = visit(bytes)?;
        pinned.unpin().map(|()| result)
    }

    /// Begins an unlocked mapping, for bindings to languages without closures.
    #[doc(hidden)]
    #[track_caller]
    pub fn pin(
        &mut self,
        range: BufferSlice,
        access: Access,
    ) -> Result<(NonNull<[u8]>, PinnedRange)> {
        self.pin_for(&MapCall::new(range, access, None))
    }

    fn pin_for(&mut self, call: &MapCall) -> Result<(NonNull<[u8]>, PinnedRange)> {
        self.retry(|engine| {
            engine.pin(call).map(|(bytes, pin)| (bytes, PinnedRange(pin, engine.order().context())))
        })
    }

    /// Ends a mapping. Another context's is refused, since it would release a buffer that is in use.
    #[doc(hidden)]
    pub fn unpin(&mut self, PinnedRange(pin, owner): PinnedRange) -> Result<()> {
        self.reach.with(|engine| match engine.order().context() {
            own if own == owner => engine.unpin(&pin),
            own => Err(own.refusal(owner, "mapping")),
        })
    }
}
