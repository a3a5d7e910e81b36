//! Creates, imports, frees and releases buffers and images.

use super::{Call, Engine};
use crate::arena::Id;
use crate::backend::{Backend, Note, Requirements, Target};
use crate::command::{BufferDesc, MemoryKind};
use crate::error::{Error, ErrorKind, Result};
use crate::format::ImageDesc;
use crate::handle::{Buffer, Image, Key};
use crate::info::Feature;
use crate::kernel::Access;
use crate::memory::allocator::align_up;
use crate::memory::mapping::Mapping;
use crate::memory::resource::{Contents, Native, Phase, Resource, Role};
use crate::order::log::{Op, Use};
use core::ptr::NonNull;

/// A quantity with its high-water mark.
#[derive(Default)]
pub(super) struct Gauge {
    pub now: u64,
    pub peak: u64,
}

impl Gauge {
    #[inline]
    pub fn add(&mut self, amount: u64) {
        self.now += amount;
        self.peak = self.peak.max(self.now);
    }
}

#[derive(Default)]
pub(super) struct Census {
    /// The program's buffers and images, freed or not.
    pub resources: Gauge,
    /// How many of them are freed and still in use.
    pub freed: u32,
    /// The last of those, which an allocation in stream order may take over: 8 on a desktop.
    recently_freed: [Option<Id>; size_of::<usize>()],
    pub allocated: Gauge,
    pub reserved: Gauge,
    /// For each kind of buffer, the last mask of allowed memory types (0 at first), and the choice.
    pub allowed_types: [u32; 3],
    pub chosen_types: [u8; 3],
}

impl<B: Backend> Engine<B> {
    #[inline]
    pub(super) fn resource(&self, key: Key, what: &'static str) -> Result<&Resource<B>> {
        self.id.resolve(&self.resources, key, what)
    }

    pub(crate) fn buffer_bytes(&self, buffer: Buffer) -> Result<u64> {
        Ok(self.resource(buffer.0, "buffer")?.bytes)
    }

    pub(crate) fn native_buffer(&self, buffer: Buffer) -> Result<&B::Buffer> {
        Ok(self.resource(buffer.0, "buffer")?.buffer())
    }

    pub(crate) fn native_image(&self, image: Image) -> Result<(&B::Image, &ImageDesc)> {
        Ok(self.resource(image.0, "image")?.image())
    }

    #[inline]
    fn check_resource_room(&self) -> Result<()> {
        self.check_alive()?;
        let limit = self.config.limits.buffers;
        if self.census.resources.now == u64::from(limit) || self.resources.is_full() {
            return Err(self.no_room("buffers", limit, self.census.freed > 0));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn create_native(
        &mut self,
        bytes: u64,
        image: Option<&ImageDesc>,
    ) -> Result<(Native<B>, Requirements)> {
        let created = match image {
            Some(desc) => {
                self.check_image_desc(desc)?;
                // SAFETY: the format and extent were just checked.
                let created = unsafe { self.backend.create_image(desc) };
                created.map(|(image, required)| (Native::Image(image, *desc), required))
            }
            None => {
                let largest = self.backend.info().max_allocation_bytes & !3;
                Error::check_limit("max_allocation_bytes", bytes, largest)?;
                // SAFETY: the size is a multiple of 4, above zero and within the limit.
                let created = unsafe { self.backend.create_buffer(align_up(bytes.max(1), 4)) };
                created.map(|(buffer, required)| (Native::Buffer(buffer), required))
            }
        };
        self.latch(created)
    }

    #[inline]
    pub(super) fn destroy_native(&mut self, native: Native<B>) {
        // SAFETY: every caller has made sure that no pending command uses it.
        unsafe {
            match native {
                Native::Buffer(buffer) => self.backend.destroy_buffer(buffer),
                Native::Image(image, _) => self.backend.destroy_image(image),
            }
        }
    }

    fn check_image_desc(&self, desc: &ImageDesc) -> Result<()> {
        self.require(Feature::Images)?;
        let support = self.backend.format_support(desc.format());
        if !support.storage && !support.sampled {
            return Err(Error::unsupported(desc.format().name()));
        }
        let info = self.backend.info();
        let (name, limit) = match desc.dimensions() {
            2 => ("max_extent_2d", info.max_extent_2d),
            _ => ("max_extent_3d", info.max_extent_3d),
        };
        for texels in desc.extent() {
            if texels == 0 {
                return Err(Error::invalid("an image cannot have an extent of 0"));
            }
            Error::check_limit(name, texels.into(), limit.into())?;
        }
        Error::check_limit("max_allocation_bytes", desc.packed_bytes(), info.max_allocation_bytes)
    }

    /// Creates a resource with its memory, in a table that has room.
    #[inline]
    pub(super) fn allocate(
        &mut self,
        desc: &BufferDesc,
        image: Option<&ImageDesc>,
        role: Role,
        may_grow: bool,
    ) -> Result<Id> {
        self.finish_flush()?;
        let (mut native, required) = self.create_native(desc.bytes, image)?;
        let need = self.need(&required, desc.kind, image.is_some());
        let span = match need.and_then(|need| self.find_span(&need, may_grow)) {
            Ok(span) => span,
            Err(error) => {
                self.destroy_native(native);
                return Err(error);
            }
        };
        let bound = self.bind(&mut native, span, required.alignment);
        let mut resource = Resource::new(native, desc.bytes, role, self.ledger.next_sequence());
        resource.span = Some(span);
        let ready = bound.and_then(|mapping| {
            resource.mapping = mapping.filter(|_| desc.kind != MemoryKind::Device);
            match resource.mapping {
                Some(_) if desc.zeroed => self.zero_mapped(&resource)?,
                None if desc.zeroed => resource.contents = Contents::Fresh,
                _ => {}
            }
            Ok(())
        });
        if ready.is_err() {
            self.destroy_native(resource.native);
            self.free_span(span);
            return self.latch(ready).map(|()| span);
        }
        Ok(self.resources.insert(resource))
    }

    /// Hands a new resource to the program.
    #[inline]
    fn publish(&mut self, id: Id, label: &'static str) -> Key {
        let resource = self.resources[id].born;
        self.note(|| Note::Allocated { resource });
        if !label.is_empty() {
            self.label(id, label);
        }
        self.id.key(&self.resources, id)
    }

    fn label(&mut self, id: Id, label: &'static str) {
        let resource = &self.resources[id];
        let target = match &resource.native {
            Native::Buffer(buffer) => Target::Buffer(buffer),
            Native::Image(image, _) => Target::Image(image),
        };
        // SAFETY: the resource is live.
        unsafe { self.backend.set_label(target, label) };
        let resource = resource.born;
        self.note(|| Note::Labelled { resource, label });
    }

    pub(crate) fn set_label(
        &mut self,
        key: Key,
        what: &'static str,
        label: &'static str,
    ) -> Result<()> {
        self.resource(key, what)?;
        self.label(key.id, label);
        Ok(())
    }

    #[inline]
    pub(crate) fn create_buffer(&mut self, desc: &BufferDesc, may_grow: bool) -> Result<Buffer> {
        self.check_resource_room()?;
        let id = self.allocate(desc, None, Role::Allocated(desc.kind), may_grow)?;
        self.census.resources.add(1);
        Ok(Buffer(self.publish(id, desc.label)))
    }

    pub(crate) fn create_image(&mut self, image: &ImageDesc) -> Result<Image> {
        self.check_resource_room()?;
        let desc = BufferDesc::device(image.packed_bytes());
        let id = self.allocate(&desc, Some(image), Role::Allocated(desc.kind), true)?;
        self.census.resources.add(1);
        Ok(Image(self.publish(id, "")))
    }

    /// Creates a buffer in stream order: rather than grow, it takes over one that was freed and that
    /// only this stream still uses. `overwritten` if the caller goes on to write all of it.
    pub(crate) fn create_buffer_on(
        &mut self,
        call: &Call,
        desc: &BufferDesc,
        overwritten: bool,
    ) -> Result<Buffer> {
        let stream = self.stream_id(call.stream)?;
        let created = self.create_buffer(desc, self.inheritable(stream, desc).is_none());
        let lacks_room = created
            .is_err_and(|error| error.is_transient() || error.kind() == ErrorKind::OutOfMemory);
        let Some(id) = self.inheritable(stream, desc).filter(|_| lacks_room) else {
            return created;
        };
        let clears = desc.zeroed && !overwritten;
        if clears {
            let all = Use::new(id, 0..align_up(desc.bytes, 4), Access::Write);
            self.ledger.log.start_draft(Op::Fill { value: 0 }, "zero a new buffer", &[all]);
            self.admit(stream, 0)?;
        }
        let born = self.ledger.next_sequence();
        let resource = &mut self.resources[id];
        (resource.bytes, resource.born) = (desc.bytes, born);
        (resource.phase, resource.inherited) = (Phase::Live, true);
        self.census.freed -= 1;
        let buffer = Buffer(self.publish(id, desc.label));
        if clears {
            self.commit(stream, None);
        }
        Ok(buffer)
    }

    fn inheritable(&self, stream: Id, desc: &BufferDesc) -> Option<Id> {
        // A stream that fails would drop the command that clears the old bytes.
        let ledger = &self.ledger;
        let may_fail = ledger.failures.any
            || ledger.streams[stream].held.is_some()
            || (ledger.has_implicit_order(stream) && ledger.gates.live() > 0);
        let possible =
            self.census.freed > 0 && desc.kind == MemoryKind::Device && desc.bytes > 0 && !may_fail;
        self.census.recently_freed.iter().filter_map(|&id| id.filter(|_| possible)).find(|&id| {
            self.resources.find(id).is_some_and(|old| {
                matches!(old.native, Native::Buffer(_))
                    && (old.phase, old.role) == (Phase::Freed, Role::Allocated(MemoryKind::Device))
                    && (old.bytes / 2..=old.bytes).contains(&desc.bytes)
                    // Its own fill with zeros, if that is still to come, goes by the new size.
                    && (old.contents != Contents::Fresh || old.bytes == desc.bytes)
                    && !old.usage.is_contested(stream, Access::Write)
                    && self.resources.can_reissue(id)
            })
        })
    }

    /// Takes `native` once there is room for it.
    pub(crate) fn import(
        &mut self,
        native: &mut Option<Native<B>>,
        bytes: u64,
        mapping: Option<Mapping>,
        writable: bool,
    ) -> Result<Key> {
        self.check_resource_room()?;
        let native = native.take().ok_or(Error::invalid("nothing to import"))?;
        let born = self.ledger.next_sequence();
        let resource =
            Resource { mapping, ..Resource::new(native, bytes, Role::Imported { writable }, born) };
        let id = self.resources.insert(resource);
        self.census.resources.add(1);
        Ok(self.publish(id, ""))
    }

    /// # Safety
    /// As for [`Context::import_raw`](crate::Context::import_raw).
    pub(crate) unsafe fn import_host(
        &mut self,
        memory: NonNull<[u8]>,
        writable: bool,
    ) -> Result<Buffer> {
        self.require(Feature::HostImport)?;
        self.check_resource_room()?;
        let (start, bytes) = (memory.cast::<u8>(), memory.len() as u64);
        let info = self.backend.info();
        if bytes == 0
            || (start.addr().get() as u64 | bytes) & info.import_alignment.wrapping_sub(1) != 0
        {
            let template =
                "imported memory must be one or more whole, aligned units of {allowed} bytes";
            return Err(Error::invalid(template).with_amounts(bytes, info.import_alignment));
        }
        Error::check_limit("max_allocation_bytes", bytes, info.max_allocation_bytes)?;
        // SAFETY: the caller promises that the memory outlives the buffer; it is aligned.
        let buffer = unsafe { self.backend.import_host(start, bytes) };
        let mut native = Some(Native::Buffer(self.latch(buffer)?));
        self.import(&mut native, bytes, Some(Mapping(start)), writable).map(Buffer)
    }

    /// Destroys an import that found no room.
    pub(crate) fn refuse_import(&mut self, native: Native<B>) {
        self.destroy_native(native);
    }

    #[inline]
    pub(crate) fn free(&mut self, key: Key, what: &'static str) -> Result<()> {
        let resource = self.resource(key, what)?.born;
        self.note(|| Note::Freed { resource });
        self.census.freed += 1;
        if !self.give_up(key.id) {
            let mut newer = Some(key.id);
            self.census
                .recently_freed
                .iter_mut()
                .for_each(|slot| core::mem::swap(slot, &mut newer));
        }
        Ok(())
    }

    /// Makes the handles to a resource stale; true if it could be released at once.
    #[inline]
    pub(super) fn give_up(&mut self, id: Id) -> bool {
        self.resources.expire(id);
        let resource = &mut self.resources[id];
        resource.phase = Phase::Freed;
        let idle = resource.can_be_released();
        if idle {
            self.release(id);
        }
        idle
    }

    /// Destroys a freed resource that nothing uses.
    #[inline]
    pub(super) fn release(&mut self, id: Id) {
        let Resource { native, span, role, bytes, .. } = self.resources.remove(id);
        self.destroy_native(native);
        if let Some(span) = span.filter(|_| self.has_memory()) {
            self.free_span(span);
        }
        if role == Role::Staging {
            self.staging.give_back(bytes);
        } else {
            self.census.resources.now -= 1;
            self.census.freed -= 1;
        }
        self.changes += 1;
    }
}
