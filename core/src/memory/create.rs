//! How a resource comes to be: created and bound to memory, imported, or taken over.
#![allow(unsafe_code, reason = "it creates and imports through the backend")]

use super::blocks::Need;
use super::mapping::Mapping;
use super::resource::{Native, Resource, Role};
use super::state::{BufferState, Contents};
use super::{Memory, align_up};
use crate::arena::Id;
use crate::backend::{Abilities, Backend, Requirements};
use crate::command::{BufferDesc, MemoryKind};
use crate::config::Reserve;
use crate::error::{Error, Result};
use crate::format::{Format, ImageDesc};
use crate::info::Feature;
use crate::kernel::Access;
use crate::limits::Limits;
use crate::obstacle::{Attempt, Room};
use core::ptr::NonNull;

/// A new buffer or image that has no memory yet. It must be bound or destroyed.
pub(crate) struct Unbound<B: Backend> {
    pub native: Native<B>,
    need: Need,
}

fn create_native<B: Backend>(
    backend: &mut B,
    bytes: u64,
    image: Option<&ImageDesc>,
) -> Result<(Native<B>, Requirements)> {
    if let Some(desc) = image {
        check_image_desc(backend, desc)?;
        // SAFETY: the format and extent were just checked.
        let (image, required) = unsafe { backend.create_image(desc) }?;
        return Ok((Native::Image(image, *desc), required));
    }
    Error::check_limit("max_allocation_bytes", bytes, backend.info().max_allocation_bytes & !3)?;
    // SAFETY: the size is a multiple of 4, above zero and within the limit.
    let (buffer, required) = unsafe { backend.create_buffer(align_up(bytes.max(1), 4)) }?;
    Ok((Native::Buffer(buffer), required))
}

fn check_image_desc(backend: &impl Backend, desc: &ImageDesc) -> Result<()> {
    backend.require(Feature::Images)?;
    let support = backend.format_support(desc.format());
    if !support.storage && !support.sampled {
        return Err(Error::unsupported(desc.format().name()));
    }
    let info = backend.info();
    let own = match desc.dimensions() {
        1 => backend.require(Feature::Images1d).map(|()| ("max_extent_1d", info.max_extent_1d))?,
        2 => ("max_extent_2d", info.max_extent_2d),
        _ if desc.is_arrayed() => return Err(Error::invalid("a 3-D image cannot have layers")),
        _ => ("max_extent_3d", info.max_extent_3d),
    };
    if desc.is_arrayed() {
        backend.require(Feature::ArrayedImages)?;
    }
    for (axis, texels) in (0..).zip(desc.extent()) {
        let is_layers = desc.is_arrayed() && axis == desc.dimensions();
        let (name, limit) = if is_layers { ("max_layers", info.max_layers) } else { own };
        if texels == 0 {
            return Err(Error::invalid("an image cannot have an extent of 0"));
        }
        Error::check_limit(name, texels.into(), limit.into())?;
    }
    Error::check_limit("max_allocation_bytes", desc.packed_bytes(), info.max_allocation_bytes)
}

impl<B: Backend> Memory<B> {
    /// Checks that the program can have another buffer or image.
    #[inline]
    pub fn check_room(&self, limits: &Limits) -> Attempt<()> {
        if self.count == limits.buffers || self.resources.is_full() {
            return Err(Room::Buffers.exhausted(limits.buffers, self.freed > 0));
        }
        Ok(())
    }

    /// Checks that there is room for a piece of staging; `pinned` if only the host could release it.
    pub fn check_staging_room(&self, limits: &Limits, bytes: u64, pinned: bool) -> Attempt<()> {
        self.staging.check_room(limits, bytes, pinned)?;
        if self.resources.is_full() {
            let reclaimable = self.staging.is_reclaimable();
            return Err(Room::StagingPieces.exhausted(limits.staging_pieces, reclaimable));
        }
        Ok(())
    }

    #[inline]
    pub fn create_unbound(
        &mut self,
        backend: &mut B,
        desc: &BufferDesc,
        image: Option<&ImageDesc>,
    ) -> Result<Unbound<B>> {
        self.finish_flush(backend)?;
        let (native, required) = create_native(backend, desc.bytes, image)?;
        match self.blocks.need(backend, &required, desc.kind, image.is_some()) {
            Ok(need) => Ok(Unbound { native, need }),
            Err(error) => {
                native.destroy(backend);
                Err(error)
            }
        }
    }

    /// Takes a free span of the blocks that exist. `None` asks the engine to retire finished work,
    /// whose memory may do, before it calls [`Self::grow`].
    #[inline]
    pub fn take_span(&mut self, unbound: &Unbound<B>) -> Option<Id> {
        self.blocks.take_span(&unbound.need)
    }

    /// Takes a free span, from a new block if there is none.
    pub fn grow(&mut self, backend: &mut B, unbound: &Unbound<B>) -> Attempt<Id> {
        let reclaimable = self.freed > 0 || self.staging.is_reclaimable();
        self.blocks.grow(backend, &unbound.need, reclaimable)
    }

    /// Binds a new resource to its span, and adds it to a table that has room.
    #[inline]
    pub fn bind(
        &mut self,
        backend: &mut B,
        (Unbound { mut native, need }, span): (Unbound<B>, Id),
        desc: &BufferDesc,
        role: Role,
        born: u64,
    ) -> Result<Id> {
        let mapping = match self.blocks.bind(backend, &mut native, span, &need) {
            Ok(mapping) => mapping.filter(|_| desc.kind != MemoryKind::Device),
            Err(error) => {
                native.destroy(backend);
                self.blocks.free_span(backend, span);
                return Err(error);
            }
        };
        // The host sets mapped memory to zero now. For the rest, the first batch that uses it does.
        let contents =
            if desc.zeroed && mapping.is_none() { Contents::Fresh } else { Contents::Ready };
        let (state, span) = (BufferState::Live(contents), Some(span));
        let id = self.add(Resource {
            state,
            mapping,
            span,
            ..Resource::new(native, desc.bytes, role, born)
        });
        if desc.zeroed && mapping.is_some() {
            self.zero_mapped(backend, id).inspect_err(|_| self.free(backend, id))?;
        }
        Ok(id)
    }

    #[inline]
    fn add(&mut self, resource: Resource<B>) -> Id {
        match resource.role {
            Role::Staging { of_read_event } => self.staging.take(resource.bytes, of_read_event),
            _ => {
                (self.count, self.peak_count) =
                    (self.count + 1, self.peak_count.max(self.count + 1))
            }
        }
        self.resources.insert(resource)
    }

    /// Adds an object of the application's own to a table that has room.
    pub fn import(&mut self, native: Native<B>, bytes: u64, born: u64) -> Id {
        self.add(Resource::new(native, bytes, Role::Imported { writable: true }, born))
    }

    /// Adds a buffer of the host's memory to a table that has room.
    ///
    /// # Safety
    /// As for [`Context::import_raw`](crate::Context::import_raw).
    pub unsafe fn import_host(
        &mut self,
        backend: &mut B,
        memory: NonNull<[u8]>,
        writable: bool,
        born: u64,
    ) -> Result<Id> {
        let (start, bytes, info) = (memory.cast::<u8>(), memory.len() as u64, backend.info());
        let misaligned =
            (start.addr().get() as u64 | bytes) & info.import_alignment.wrapping_sub(1);
        if bytes == 0 || misaligned != 0 {
            let template =
                "imported memory must be one or more whole, aligned units of {allowed} bytes";
            return Err(Error::invalid(template).with_amounts(bytes, info.import_alignment));
        }
        Error::check_limit("max_allocation_bytes", bytes, info.max_allocation_bytes)?;
        // SAFETY: the caller promises that the memory outlives the buffer; it is aligned.
        let native = Native::Buffer(unsafe { backend.import_host(start, bytes) }?);
        let resource = Resource::new(native, bytes, Role::Imported { writable }, born);
        Ok(self.add(Resource { mapping: Some(Mapping(start)), ..resource }))
    }

    /// A freed buffer of about the right size that only `stream` still uses.
    pub fn find_to_take_over(&self, stream: Id, desc: &BufferDesc) -> Option<Id> {
        let possible = self.freed > 0 && desc.kind == MemoryKind::Device && desc.bytes > 0;
        self.recently_freed.iter().filter_map(|&id| id.filter(|_| possible)).find(|&id| {
            self.resources.find(id).is_some_and(|old| {
                matches!(old.native, Native::Buffer(_))
                    && old.state.is_freed()
                    && old.role == Role::Allocated(MemoryKind::Device)
                    && (old.bytes / 2..=old.bytes).contains(&desc.bytes)
                    // Its own fill with zeros, if that is still to come, goes by the new size.
                    && (!self.is_fresh(id) || old.bytes == desc.bytes)
                    && !old.usage.is_contested(stream, Access::Write)
                    && self.resources.can_reissue(id)
            })
        })
    }

    /// Makes a freed buffer live again, as a new one that keeps the old one's pending uses.
    pub fn take_over(&mut self, id: Id, bytes: u64, born: u64) {
        let resource = &mut self.resources[id];
        resource.state.take_over();
        (resource.bytes, resource.born) = (bytes, born);
        self.freed -= 1;
    }

    /// Allocates every block now, and none afterwards.
    #[cold]
    pub fn reserve(&mut self, backend: &mut B, reserve: &Reserve) -> Result<()> {
        for (bytes, kind, images) in [
            (reserve.device_bytes, MemoryKind::Device, false),
            (reserve.upload_bytes, MemoryKind::Upload, false),
            (reserve.readback_bytes, MemoryKind::Readback, false),
            (reserve.image_bytes, MemoryKind::Device, true),
        ] {
            if bytes > 0 {
                // Only a resource can tell which memory types suit its kind.
                let probe = images.then_some(ImageDesc::new_2d(Format::Rgba8Unorm, [1, 1]));
                let (native, required) = create_native(backend, 4, probe.as_ref())?;
                native.destroy(backend);
                let required = Requirements { bytes, ..required };
                let need = self.blocks.need(backend, &required, kind, images)?;
                self.blocks.reserve(backend, &need)?;
            }
        }
        self.blocks.stop_growing();
        Ok(())
    }
}
