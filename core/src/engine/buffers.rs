//! Creates, imports, maps and frees buffers and images.

use super::{Call, Engine};
use crate::arena::Id;
use crate::backend::{Abilities, Backend, Note, Origin, Target, Touch};
use crate::command::{BufferDesc, BufferSlice};
use crate::error::{Error, ErrorKind, Result};
use crate::format::ImageDesc;
use crate::handle::{Buffer, Image, Key};
use crate::info::Feature;
use crate::kernel::Access;
use crate::memory::resource::{Native, Role};
use crate::memory::{Unbound, align_up};
use crate::obstacle::{Attempt, Obstacle, Room, Stop};
use crate::order::cancel::Cancellation;
use crate::order::log::{Op, Use};
use core::panic::Location;
use core::ptr::NonNull;

/// Who maps what.
pub(crate) struct MapCall {
    pub slice: BufferSlice,
    pub access: Access,
    /// The sequence number of the event whose data the caller expects there.
    pub expected: Option<u64>,
    pub location: &'static Location<'static>,
}

impl MapCall {
    #[inline]
    #[track_caller]
    pub fn new(slice: BufferSlice, access: Access, expected: Option<u64>) -> Self {
        Self { slice, access, expected, location: Location::caller() }
    }
}

impl<B: Backend> Engine<B> {
    #[inline]
    fn check_resource_room(&self) -> Attempt<()> {
        self.check_alive()?;
        self.memory.check_room(&self.config.limits)
    }

    /// Creates a resource with its memory, in a table that has room. Only if it `may_grow` does it
    /// retire finished work or allocate a block.
    #[inline]
    pub(super) fn allocate(
        &mut self,
        desc: &BufferDesc,
        image: Option<&ImageDesc>,
        role: Role,
        may_grow: bool,
    ) -> Attempt<Id> {
        let unbound = self.memory.create_unbound(&mut self.backend, desc, image);
        let unbound = self.latch(unbound)?;
        let span = match self.memory.take_span(&unbound) {
            Some(span) => span,
            None => match self.make_room(&unbound, may_grow) {
                Ok(span) => span,
                Err(stop) => {
                    unbound.native.destroy(&mut self.backend);
                    return Err(stop);
                }
            },
        };
        let born = self.horizon();
        let bound = self.memory.bind(&mut self.backend, (unbound, span), desc, role, born);
        Ok(self.latch(bound)?)
    }

    #[cold]
    fn make_room(&mut self, unbound: &Unbound<B>, may_grow: bool) -> Attempt<Id> {
        if !may_grow {
            return Err(Obstacle::NoRoom(Room::DeviceMemory).into());
        }
        self.retire()?;
        let span = self.memory.grow(&mut self.backend, unbound);
        self.latch(span)
    }

    /// Hands a new resource to the program.
    #[inline]
    fn publish(&mut self, id: Id, label: &'static str) -> Key {
        if self.is_noting() {
            let resource = self.memory[id].born;
            self.note(|| Note::Allocated { resource });
        }
        if !label.is_empty() {
            self.label(id, label);
        }
        self.memory.key(id)
    }

    #[allow(unsafe_code)]
    fn label(&mut self, id: Id, label: &'static str) {
        let target = match &self.memory[id].native {
            Native::Buffer(buffer) => Target::Buffer(buffer),
            Native::Image(image, _) => Target::Image(image),
        };
        // SAFETY: the resource is live.
        unsafe { self.backend.set_label(target, label) };
        let resource = self.memory[id].born;
        self.note(|| Note::Labelled { resource, label });
    }

    pub(crate) fn set_label(
        &mut self,
        key: Key,
        what: &'static str,
        label: &'static str,
    ) -> Result<()> {
        self.memory.get(key, what)?;
        self.label(key.id, label);
        Ok(())
    }

    #[inline]
    pub(crate) fn create_buffer(&mut self, desc: &BufferDesc, may_grow: bool) -> Attempt<Buffer> {
        self.check_resource_room()?;
        let id = self.allocate(desc, None, Role::Allocated(desc.kind), may_grow)?;
        Ok(Buffer(self.publish(id, desc.label)))
    }

    pub(crate) fn create_image(&mut self, image: &ImageDesc) -> Attempt<Image> {
        self.check_resource_room()?;
        let desc = BufferDesc::device(image.packed_bytes());
        let id = self.allocate(&desc, Some(image), Role::Allocated(desc.kind), true)?;
        Ok(Image(self.publish(id, "")))
    }

    /// Creates a buffer in stream order: rather than grow, it takes over one that was freed and that
    /// only this stream still uses. `overwritten` if the caller goes on to write all of it.
    pub(crate) fn create_buffer_on(
        &mut self,
        call: &Call,
        desc: &BufferDesc,
        overwritten: bool,
    ) -> Attempt<Buffer> {
        let stream = self.order.stream_id(call.stream)?;
        // A stream that fails would drop the command that clears the old bytes.
        let freed =
            self.memory.find_to_take_over(stream, desc).filter(|_| !self.order.may_fail(stream));
        let id = match (self.create_buffer(desc, freed.is_none()), freed) {
            (Err(Stop::Blocked(_)), Some(id)) => id,
            (Err(Stop::Failed(error)), Some(id)) if error.kind() == ErrorKind::OutOfMemory => id,
            (created, _) => return created.inspect(|new| self.note_maker(new.0, call.location)),
        };
        let clears = if desc.zeroed { !overwritten } else { self.backend.is_observing() };
        if clears {
            let all = Use::new(id, 0..align_up(desc.bytes, 4), Access::Write);
            let label = if desc.zeroed { "zero a new buffer" } else { Origin::DISCARD };
            self.order.log_mut().start_draft(Op::Fill { value: 0 }, label, &[all]);
            self.admit(stream, 0)?;
        }
        let born = self.horizon();
        self.memory.take_over(id, desc.bytes, born);
        let buffer = Buffer(self.publish(id, desc.label));
        self.note_maker(buffer.0, call.location);
        if clears {
            let event = self.commit(stream, None);
            self.order.set_cancellation(event.point, Cancellation::Never);
        }
        Ok(buffer)
    }

    /// Takes `native` once there is room for it.
    pub(crate) fn import(&mut self, native: &mut Option<Native<B>>, bytes: u64) -> Attempt<Key> {
        self.check_resource_room()?;
        let (native, born) =
            (native.take().ok_or(Error::invalid("nothing to import"))?, self.horizon());
        let id = self.memory.import(native, bytes, born);
        Ok(self.publish(id, ""))
    }

    /// Destroys an import that found no room.
    pub(crate) fn destroy_import(&mut self, native: Native<B>) {
        native.destroy(&mut self.backend);
    }

    /// # Safety
    /// As for [`Context::import_raw`](crate::Context::import_raw).
    #[allow(unsafe_code)]
    pub(crate) unsafe fn import_host(
        &mut self,
        memory: NonNull<[u8]>,
        writable: bool,
    ) -> Attempt<Buffer> {
        self.backend.require(Feature::HostImport)?;
        self.check_resource_room()?;
        let born = self.horizon();
        // SAFETY: the caller's promise.
        let id = unsafe { self.memory.import_host(&mut self.backend, memory, writable, born) };
        let id = self.latch(id)?;
        Ok(Buffer(self.publish(id, "")))
    }

    #[inline]
    pub(crate) fn free(&mut self, key: Key, what: &'static str) -> Result<()> {
        let resource = self.memory.get(key, what)?.born;
        self.note(|| Note::Freed { resource });
        self.memory.free(&mut self.backend, key.id);
        Ok(())
    }

    pub(crate) fn trim(&mut self) -> u64 {
        self.advance_quietly();
        self.memory.trim(&mut self.backend)
    }

    /// Runs `visit` on a range that the device does not use. It may write only if `access` says so.
    pub(crate) fn map<R>(
        &mut self,
        call: &MapCall,
        visit: impl FnOnce(NonNull<[u8]>) -> Result<R>,
    ) -> Attempt<R> {
        let (id, Use { start, end, access, .. }) = self.begin_map(call)?;
        let visited = self.memory.lend(&mut self.backend, id, (start..end, access), visit);
        Ok(self.latch(visited)?)
    }

    /// Admits a mapping, and tells an observer of it.
    #[inline]
    pub(super) fn begin_map(&mut self, call: &MapCall) -> Attempt<(Id, Use)> {
        let MapCall { slice, access, expected, location } = *call;
        let (id, used) = (slice.buffer.0.id, self.admit_host(slice, access)?);
        expected.inspect(|&sequence| self.note(|| Note::Expects { sequence, location }));
        let (resource, offset, bytes) = (self.memory[id].born, used.start, used.bytes());
        self.note_mapping(Touch { resource, offset, bytes, access }, location);
        self.backend.verdict()?;
        Ok((id, used))
    }

    /// Copies out a range of `out`'s length, for a read that was enqueued and has finished.
    pub(crate) fn copy_mapped(&mut self, from: BufferSlice, out: &mut [u8]) -> Attempt<()> {
        let used = self.admit_host(from, Access::Read)?;
        self.backend.verdict()?;
        let copied = self.memory.read(&mut self.backend, from.buffer.0.id, used.start, out);
        Ok(self.latch(copied)?)
    }

    /// Checks that the host can use a range now: no command that conflicts with it comes first.
    fn admit_host(&mut self, slice: BufferSlice, access: Access) -> Attempt<Use> {
        self.check_alive()?;
        let flushed = self.memory.finish_flush(&mut self.backend);
        self.latch(flushed)?;
        let used = self.memory.check_slice(slice, access)?;
        if let Some(atoms) = self.memory.check_mapping(&self.backend, slice.buffer.0.id, &used)? {
            #[cfg(feature = "alloc")]
            self.order.check_not_pinned(&atoms)?;
            self.order.check_not_running(&atoms)?;
            self.order.check_not_held(&used)?;
        }
        Ok(used)
    }

    /// Writes part of an upload buffer of the core's own, ahead of the copy that a gate holds.
    ///
    /// The gate is not trusted to be closed: two calls can race to finish one copy.
    pub(crate) fn write_held(&mut self, buffer: Buffer, start: u64, data: &[u8]) -> Attempt<()> {
        self.check_alive()?;
        self.order.check_not_running(&self.memory.check_slice(buffer.into(), Access::Write)?)?;
        let written = self.memory.write_staging(&mut self.backend, buffer.0.id, start, data);
        Ok(self.latch(written)?)
    }
}
