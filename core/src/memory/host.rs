//! The host's reads and writes of mapped memory, with the invalidates and flushes around them.
//!
//! Whether the device still uses a range is for the caller to check first.
#![allow(unsafe_code, reason = "it touches mapped memory")]

use super::blocks::{Atoms, Blocks};
use super::{Memory, align_up, bulk};
use crate::arena::Id;
use crate::backend::{Abilities, Backend};
use crate::error::{Error, Result};
use crate::kernel::Access;
use crate::order::log::Use;
use core::ops::Range;
use core::ptr::NonNull;

const NOT_MAPPED: Error =
    Error::invalid("only upload, readback and imported buffers can be mapped");

/// Flushes what a mapping closure wrote, also if it panics.
struct Unflushed<'a, B: Backend> {
    blocks: &'a mut Blocks<B>,
    backend: &'a mut B,
    written: Option<Atoms>,
}

impl<B: Backend> Unflushed<'_, B> {
    #[inline]
    fn flush(&mut self) -> Result<()> {
        self.blocks.flush(self.backend, self.written.take())
    }
}

impl<B: Backend> Drop for Unflushed<'_, B> {
    #[inline]
    fn drop(&mut self) {
        _ = self.flush();
    }
}

/// A resource in non-coherent memory starts on an atom, and owns its last one.
fn whole_atoms(backend: &impl Backend, range: &Range<u64>) -> Range<u64> {
    let atom = backend.info().non_coherent_atom;
    range.start & !atom.wrapping_sub(1)..align_up(range.end, atom)
}

impl<B: Backend> Memory<B> {
    fn atoms(&self, backend: &B, id: Id, range: &Range<u64>) -> Option<Atoms> {
        let resource = &self.resources[id];
        let span = resource.span.filter(|_| backend.has_memory() && !range.is_empty())?;
        self.blocks.atoms(span, resource.mapping?, whole_atoms(backend, range))
    }

    /// Repeats a flush that failed, before the host or the device uses memory again: the host's
    /// cache could otherwise write those bytes back at any later time.
    #[inline]
    pub fn finish_flush(&mut self, backend: &mut B) -> Result<()> {
        if backend.has_memory() { self.blocks.repeat_failed_flush(backend) } else { Ok(()) }
    }

    /// Checks that the host can map a range of resource `id`. If pending commands may conflict with
    /// that, returns the range that no running one may use: it is widened to whole atoms.
    pub fn check_mapping(&self, backend: &B, id: Id, used: &Use) -> Result<Option<Use>> {
        let (resource, mut range) = (&self.resources[id], used.start..used.end);
        resource.mapping.ok_or(NOT_MAPPED)?;
        if self.atoms(backend, id, &range).is_some() {
            range = whole_atoms(backend, &range);
        }
        let may_conflict = resource.usage.excludes(used.access) && !range.is_empty();
        Ok(may_conflict.then(|| Use::new(id, range, used.access)))
    }

    /// Tells the backend that the host uses a range now, and returns its bytes.
    fn open(
        &self,
        backend: &mut B,
        id: Id,
        range: Range<u64>,
        access: Access,
    ) -> Result<NonNull<[u8]>> {
        let resource = &self.resources[id];
        let is_within = range.start <= range.end && range.end <= resource.bytes;
        let mapping = resource.mapping.filter(|_| is_within).ok_or(NOT_MAPPED)?;
        // SAFETY: the buffer is live, all of it is mapped, and the range is within it.
        unsafe {
            if !range.is_empty() {
                backend.host_access(resource.buffer(), range.clone(), access);
            }
            Ok(mapping.bytes(range))
        }
    }

    /// Runs `visit` on a range that the device does not use. It may write only if `access` says so.
    #[inline]
    pub fn lend<R>(
        &mut self,
        backend: &mut B,
        id: Id,
        (range, access): (Range<u64>, Access),
        visit: impl FnOnce(NonNull<[u8]>) -> Result<R>,
    ) -> Result<R> {
        let lent = self.atoms(backend, id, &range);
        let written = lent.clone().filter(|_| access != Access::Read);
        // Also before a write: the flush would otherwise put stale bytes back into its atoms.
        self.blocks.invalidate(backend, lent)?;
        let bytes = self.open(backend, id, range, access)?;
        if access == Access::Read {
            // A checker may object to the bytes themselves.
            backend.verdict()?;
        }
        let mut unflushed = Unflushed { blocks: &mut self.blocks, backend, written };
        let result = visit(bytes)?;
        unflushed.flush().map(|()| result)
    }

    /// Lends a range that the device does not use, and keeps its resource alive, until
    /// [`Self::unpin`]. Returns its bytes, and the whole atoms that others must keep off.
    #[cfg(feature = "alloc")]
    pub fn pin(&mut self, backend: &mut B, id: Id, used: &Use) -> Result<(NonNull<[u8]>, Use)> {
        let range = used.start..used.end;
        let atoms = self.atoms(backend, id, &range);
        let pinned = if atoms.is_some() { whole_atoms(backend, &range) } else { range.clone() };
        self.blocks.invalidate(backend, atoms)?;
        let bytes = self.open(backend, id, range, used.access)?;
        // It counts as a command, of any stream.
        self.resources[id].usage.add(Id::FIRST, used.access);
        Ok((bytes, Use::new(id, if pinned.is_empty() { 0..0 } else { pinned }, used.access)))
    }

    /// Flushes what may have been written to a pinned range, and releases its resource if it is freed.
    #[cfg(feature = "alloc")]
    pub fn unpin(&mut self, backend: &mut B, pin: &Use) -> Result<()> {
        let Some(id) = pin.resource else { return Ok(()) };
        let is_needed = pin.access != Access::Read;
        let written = self.atoms(backend, id, &(pin.start..pin.end)).filter(|_| is_needed);
        // Only one failed flush is remembered, so another's is repeated first.
        _ = self.finish_flush(backend);
        let flushed = self.blocks.flush(backend, written);
        self.resources[id].usage.remove(Id::FIRST, pin.access);
        if self.resources[id].can_be_released() {
            self.release(backend, id);
        }
        flushed
    }

    /// Copies out of a range that the device does not write.
    pub fn read(&mut self, backend: &mut B, id: Id, start: u64, out: &mut [u8]) -> Result<()> {
        self.lend(backend, id, (start..start + out.len() as u64, Access::Read), |bytes| {
            // SAFETY: both hold that many bytes.
            unsafe { bulk::copy(bytes.cast().as_ptr(), out.as_mut_ptr(), out.len()) };
            Ok(())
        })
    }

    /// Fills memory that no submitted command has used, from `start`.
    pub fn write_staging(
        &mut self,
        backend: &mut B,
        id: Id,
        start: u64,
        data: &[u8],
    ) -> Result<()> {
        let range = start..start + data.len() as u64;
        let bytes = self.open(backend, id, range.clone(), Access::Write)?;
        // SAFETY: no command uses the range yet, it has `data.len()` bytes, and nobody borrows it.
        unsafe { bulk::copy(data.as_ptr(), bytes.cast().as_ptr(), data.len()) };
        self.blocks.flush(backend, self.atoms(backend, id, &range))
    }

    /// Sets a new mapped resource to zero.
    pub(super) fn zero_mapped(&mut self, backend: &mut B, id: Id) -> Result<()> {
        let all = 0..self.resources[id].bytes;
        let bytes = self.open(backend, id, all.clone(), Access::Write)?;
        // SAFETY: no command uses a resource that has no handle yet.
        unsafe { bytes.cast::<u8>().write_bytes(0, bytes.len()) };
        self.blocks.flush(backend, self.atoms(backend, id, &all))
    }
}
