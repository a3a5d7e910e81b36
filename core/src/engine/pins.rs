//! Begins and ends a mapping that lasts while other steps are taken.

use super::{Engine, MapCall};
use crate::backend::Backend;
use crate::error::Result;
use crate::obstacle::Attempt;
use crate::order::log::Use;
use core::ptr::NonNull;

impl<B: Backend> Engine<B> {
    /// Maps a range until [`Self::unpin`], which must be given the `Use` that this returns.
    pub(crate) fn pin(&mut self, call: &MapCall) -> Attempt<(NonNull<[u8]>, Use)> {
        let (id, used) = self.begin_map(call)?;
        let pinned = self.memory.pin(&mut self.backend, id, &used);
        Ok(self.latch(pinned).inspect(|&(_, pin)| self.order.pin(pin))?)
    }

    /// Makes what was written available, and submits the work that waited for it.
    pub(crate) fn unpin(&mut self, pin: &Use) -> Result<()> {
        self.order.unpin(pin);
        let flushed = self.memory.unpin(&mut self.backend, pin);
        let flushed = self.latch(flushed);
        self.wake_waiters();
        self.advance_quietly();
        flushed
    }
}
