//! The host's access to mapped memory: when it is allowed, and the flushes around it.

use super::Engine;
use crate::arena::Id;
use crate::backend::{Backend, Note, Touch};
use crate::command::BufferSlice;
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Buffer;
use crate::kernel::Access;
use crate::memory::allocator::align_up;
use crate::memory::bulk;
use crate::memory::resource::Resource;
use crate::order::event::Point;
use crate::order::gate::Opener;
use crate::order::log::Use;
use core::ops::Range;
use core::panic::Location;
use core::ptr::NonNull;

const NOT_MAPPED: Error =
    Error::invalid("only upload, readback and imported buffers can be mapped");

/// Part of a resource in non-coherent memory, widened to whole atoms of its block.
pub(super) struct Atoms {
    pub block: Id,
    range: Range<u64>,
}

/// Flushes what a mapping closure wrote, also if it panics.
struct Unflushed<'a, B: Backend> {
    engine: &'a mut Engine<B>,
    written: Option<Atoms>,
}

impl<B: Backend> Unflushed<'_, B> {
    #[inline]
    fn flush(&mut self) -> Result<()> {
        self.engine.flush(self.written.take())
    }
}

impl<B: Backend> Drop for Unflushed<'_, B> {
    #[inline]
    fn drop(&mut self) {
        _ = self.flush();
    }
}

impl<B: Backend> Engine<B> {
    fn atoms(&self, resource: &Resource<B>, range: &Range<u64>) -> Option<Atoms> {
        let block = self.allocator.span(resource.span.filter(|_| self.has_memory())?).block;
        let start = self.blocks[block]
            .mapping
            .filter(|_| !self.blocks[block].coherent && !range.is_empty())?;
        let offset = (resource.mapping?.0.addr().get() - start.0.addr().get()) as u64;
        let range = self.whole_atoms(range);
        Some(Atoms { block, range: offset + range.start..offset + range.end })
    }

    /// A resource in non-coherent memory starts on an atom, and owns its last one.
    fn whole_atoms(&self, range: &Range<u64>) -> Range<u64> {
        let atom = self.backend.info().non_coherent_atom;
        range.start & !atom.wrapping_sub(1)..align_up(range.end, atom)
    }

    fn flush(&mut self, atoms: Option<Atoms>) -> Result<()> {
        let Some(Atoms { block, range }) = atoms else { return Ok(()) };
        // SAFETY: the range is whole atoms of a mapped block.
        let flushed = unsafe { self.backend.flush(&self.blocks[block].memory, range.clone()) };
        if flushed.is_err() {
            self.unflushed = Some(Atoms { block, range });
        }
        self.latch(flushed)
    }

    /// Repeats a flush that failed, before the host or the device uses memory again: the host's
    /// cache could otherwise write those bytes back at any later time.
    #[inline]
    pub(super) fn finish_flush(&mut self) -> Result<()> {
        if !self.has_memory() || self.unflushed.is_none() {
            return Ok(());
        }
        let atoms = self.unflushed.take();
        self.flush(atoms)
    }

    fn invalidate(&mut self, atoms: Option<Atoms>) -> Result<()> {
        let Some(Atoms { block, range }) = atoms else { return Ok(()) };
        // SAFETY: the range is whole atoms of a mapped block.
        let invalidated = unsafe { self.backend.invalidate(&self.blocks[block].memory, range) };
        self.latch(invalidated)
    }

    fn mapped(resource: &Resource<B>, range: Range<u64>) -> Result<NonNull<[u8]>> {
        let mapping =
            resource.mapping.filter(|_| range.start <= range.end && range.end <= resource.bytes);
        // SAFETY: the range is within the resource, all of which is mapped.
        mapping.map(|mapping| unsafe { mapping.bytes(range) }).ok_or(NOT_MAPPED)
    }

    fn announce(backend: &mut B, resource: &Resource<B>, range: Range<u64>, access: Access) {
        if !range.is_empty() {
            // SAFETY: the buffer is live and mapped, and every caller has checked the range.
            unsafe { backend.host_access(resource.buffer(), range, access) };
        }
    }

    /// Sets a new mapped resource to zero.
    pub(super) fn zero_mapped(&mut self, resource: &Resource<B>) -> Result<()> {
        let bytes = Self::mapped(resource, 0..resource.bytes)?;
        Self::announce(&mut self.backend, resource, 0..resource.bytes, Access::Write);
        // SAFETY: no command uses a resource that is not yet in the table.
        unsafe { bytes.cast::<u8>().write_bytes(0, bytes.len()) };
        self.flush(self.atoms(resource, &(0..resource.bytes)))
    }

    /// Writes part of an upload buffer of the core's own, ahead of the copy that a gate holds.
    ///
    /// The gate is not trusted to be closed: two calls can race to finish one copy.
    pub(crate) fn write_held(&mut self, buffer: Buffer, start: u64, data: &[u8]) -> Result<()> {
        self.check_alive()?;
        let (all, ledger) = (self.check_slice(buffer.into(), Access::Write)?, &self.ledger);
        for stream in ledger.busy.iter().map(|&stream| &ledger.streams[stream]) {
            let submitted =
                ledger.log.chain(stream.head).take_while(|&id| Some(id) != stream.cursor);
            if submitted.flat_map(|id| ledger.log.uses(id)).any(|used| used.conflicts_with(&all)) {
                return Err(Error::new(ErrorKind::Busy, "the device already reads that copy"));
            }
        }
        self.write_staging(buffer.0.id, start, data)
    }

    /// Fills mapped memory that no submitted command has used, from `start`.
    pub(super) fn write_staging(&mut self, id: Id, start: u64, data: &[u8]) -> Result<()> {
        let (resource, range) = (&self.resources[id], start..start + data.len() as u64);
        let bytes = Self::mapped(resource, range.clone())?.cast::<u8>();
        Self::announce(&mut self.backend, resource, range.clone(), Access::Write);
        // SAFETY: no command uses the piece yet, it holds `data.len()` bytes, and nobody borrows it.
        unsafe { bulk::copy(data.as_ptr(), bytes.as_ptr(), data.len()) };
        self.flush(self.atoms(resource, &range))
    }

    /// Copies out a piece of staging whose read has finished.
    pub(super) fn read_staging(&mut self, id: Id, out: &mut [u8]) -> Result<()> {
        let (resource, range) = (&self.resources[id], 0..out.len() as u64);
        let bytes = Self::mapped(resource, range.clone())?.cast::<u8>();
        self.invalidate(self.atoms(resource, &range))?;
        Self::announce(&mut self.backend, &self.resources[id], range, Access::Read);
        // SAFETY: the device is done with the piece, which holds `out.len()` bytes.
        unsafe { bulk::copy(bytes.as_ptr(), out.as_mut_ptr(), out.len()) };
        Ok(())
    }

    /// Runs `visit` on a range that the device does not use. It may write only if `access` says so.
    pub(crate) fn map<R>(
        &mut self,
        slice: BufferSlice,
        access: Access,
        location: &'static Location<'static>,
        visit: impl FnOnce(NonNull<[u8]>) -> Result<R>,
    ) -> Result<R> {
        let (bytes, used) = self.begin_map(slice, access, Some(location))?;
        let resource = &self.resources[slice.buffer.0.id];
        let written =
            self.atoms(resource, &(used.start..used.end)).filter(|_| access != Access::Read);
        let mut unflushed = Unflushed { engine: self, written };
        let result = visit(bytes)?;
        unflushed.flush().map(|()| result)
    }

    /// Copies out a range of `out`'s length, for a read that was enqueued and has finished.
    pub(crate) fn copy_mapped(&mut self, from: BufferSlice, out: &mut [u8]) -> Result<()> {
        let (bytes, _) = self.begin_map(from, Access::Read, None)?;
        let len = bytes.len().min(out.len());
        // SAFETY: both hold `len` bytes, and the device does not write the range.
        unsafe { bytes.cast::<u8>().as_ptr().copy_to(out.as_mut_ptr(), len) };
        Ok(())
    }

    fn begin_map(
        &mut self,
        slice: BufferSlice,
        access: Access,
        location: Option<&'static Location<'static>>,
    ) -> Result<(NonNull<[u8]>, Use)> {
        self.check_alive()?;
        self.finish_flush()?;
        let used = self.check_slice(slice, access)?;
        let (resource, range) = (self.resource(slice.buffer.0, "buffer")?, used.start..used.end);
        let bytes = Self::mapped(resource, range.clone())?;
        let (atoms, born) = (self.atoms(resource, &range), resource.born);
        if resource.usage.excludes(access) && !range.is_empty() {
            let Range { start, end } =
                if atoms.is_some() { self.whole_atoms(&range) } else { range };
            self.check_unused(&used, &Use { start, end, ..used })?;
        }
        if let Some(location) = location {
            let touch = Touch { resource: born, offset: used.start, bytes: used.bytes(), access };
            self.note(|| Note::Mapped { touch, location });
        }
        self.backend.verdict()?;
        // Also before a write: the flush would otherwise put stale bytes back into its atoms.
        self.invalidate(atoms)?;
        Self::announce(
            &mut self.backend,
            &self.resources[slice.buffer.0.id],
            used.start..used.end,
            access,
        );
        Ok((bytes, used))
    }

    /// Refuses while a command that conflicts with the host's `access` could run.
    ///
    /// Held work cannot, so a host step can use memory that later work uses too, and input can be
    /// written before a gate opens. A read of what gated work has yet to write is a mistake.
    /// Only work that can run matters for the rest of the range's `atoms`.
    fn check_unused(&mut self, access: &Use, atoms: &Use) -> Result<()> {
        let ledger = &self.ledger;
        for &stream in ledger.busy.iter() {
            let held_from = ledger.streams[stream].held.map(|id| ledger.log[id].sequence);
            let conflicts = |&id: &Id| {
                let is_held = held_from.is_some_and(|from| from <= ledger.log[id].sequence);
                let range = if is_held { access } else { atoms };
                self.lists.any_use(&ledger.log, id, &mut |used| used.conflicts_with(range))
            };
            let Some(slot) = ledger.log.chain(ledger.streams[stream].head).find(conflicts) else {
                continue;
            };
            let point = Point { sequence: ledger.log[slot].sequence, slot, stream: Some(stream) };
            let Some(gate) = ledger.holder(point) else {
                return Err(Error::new(
                    ErrorKind::Busy,
                    "the device still uses that range, for \"{name}\"",
                )
                .with_name(ledger.log[slot].label));
            };
            match gate.opener {
                Opener::Step { delivered: true } => {}
                Opener::Program if access.access != Access::Read => {}
                _ => return Err(gate.obstacle(ErrorKind::Busy)),
            }
        }
        Ok(())
    }
}
