//! Blocks of device memory: when one is allocated, how large, and when it is given back.

use super::Engine;
use crate::arena::Id;
use crate::backend::{Backend, Requirements};
use crate::command::MemoryKind;
use crate::config::Reserve;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Format, ImageDesc};
use crate::limits::Limits;
use crate::memory::allocator::{PoolKey, align_up};
use crate::memory::mapping::Mapping;
use crate::memory::resource::Native;
use crate::memory::selection;

/// A pool's first block is this fraction of a full one, and each later one twice the last.
const FIRST_BLOCK_SHIFT: u32 = 6;

pub(super) struct Block<Memory> {
    pub memory: Memory,
    pub mapping: Option<Mapping>,
    pub coherent: bool,
    bytes: u64,
    pool: Id,
    first_span: Id,
}

/// The memory that a resource needs, as the allocator sees it.
pub(super) struct Need {
    pool: Id,
    memory_type: u8,
    bytes: u64,
}

impl<B: Backend> Engine<B> {
    #[inline]
    pub(super) fn need(
        &mut self,
        required: &Requirements,
        kind: MemoryKind,
        images: bool,
    ) -> Result<Need> {
        let types = self.backend.memory_types();
        let (census, allowed) = (&mut self.census, required.memory_types);
        if census.allowed_types[kind as usize] != allowed || allowed == 0 {
            let chosen = selection::choose(types, allowed, kind);
            census.chosen_types[kind as usize] =
                chosen.ok_or(Error::unsupported("that kind of memory"))?;
            census.allowed_types[kind as usize] = allowed;
        }
        let memory_type = census.chosen_types[kind as usize];
        // No two resources share an atom, so a flush of one cannot harm another.
        let atomic =
            types.get(usize::from(memory_type)).is_some_and(|t| t.host_visible && !t.coherent);
        let atom = if atomic { self.backend.info().non_coherent_atom } else { 1 };
        let granule = required.alignment.min(1024).max(atom);
        let key = PoolKey { memory_type, images };
        let pool = match self.allocator.pool(key, granule) {
            Some(pool) => pool,
            None => self.take_over_pool(key, granule)?,
        };
        Ok(Need {
            pool,
            memory_type,
            bytes: self.allocator.padded(pool, required.bytes, required.alignment),
        })
    }

    /// With few blocks there are as few pools, so one whose blocks can all go serves another key.
    #[cold]
    fn take_over_pool(&mut self, key: PoolKey, granule: u64) -> Result<Id> {
        let limit = self.config.limits.blocks;
        if limit == 0 || !self.has_memory() {
            return Err(Limits::full("blocks", limit));
        }
        self.retire()?;
        self.trim();
        let mut pools = (0..self.allocator.pool_count() as usize).map(Id::at);
        let unused = pools.find(|&pool| self.blocks.iter().all(|(_, block)| block.pool != pool));
        let pool = unused.ok_or_else(|| self.no_room("blocks", limit, self.is_reclaimable()))?;
        self.allocator.reassign(pool, key, granule);
        Ok(pool)
    }

    /// Whether work in flight holds memory that it will give back.
    fn is_reclaimable(&self) -> bool {
        self.census.freed > 0 || self.staging.pieces > self.staging.read_events
    }

    /// Finds a span. Only if `may_grow` does it reclaim finished work or allocate a block.
    #[inline]
    pub(super) fn find_span(&mut self, need: &Need, may_grow: bool) -> Result<Id> {
        match self.allocator.allocate(need.pool, need.bytes) {
            Some(span) => Ok(span),
            None if may_grow => self.make_room(need),
            None => Err(self.ledger.shortage("device memory")),
        }
    }

    #[cold]
    fn make_room(&mut self, need: &Need) -> Result<Id> {
        self.retire()?;
        if let Some(span) = self.allocator.allocate(need.pool, need.bytes) {
            return Ok(span);
        }
        let mut grown = self.grow(need);
        if grown.is_err() && self.trim() > 0 {
            grown = self.grow(need);
        }
        let reclaimable = self.is_reclaimable();
        match self.latch(grown) {
            Ok(()) => self.allocator.allocate(need.pool, need.bytes).ok_or(exhausted(need, 0)),
            Err(error)
                if reclaimable
                    && matches!(error.kind(), ErrorKind::OutOfMemory | ErrorKind::Full) =>
            {
                Err(self.ledger.shortage("device memory"))
            }
            Err(error) => Err(error),
        }
    }

    /// Adds a block that holds `need`, trying smaller ones while the driver refuses.
    fn grow(&mut self, need: &Need) -> Result<()> {
        if self.fixed {
            return Err(exhausted(need, 0));
        }
        let siblings =
            self.blocks.iter().filter(|(_, block)| block.pool == need.pool).count() as u32;
        let memory_type = self.backend.memory_types().get(usize::from(need.memory_type));
        let usual = self.config.limits.block_bytes >> FIRST_BLOCK_SHIFT.saturating_sub(siblings);
        let mut bytes = usual
            .min(memory_type.map_or(0, |memory| memory.heap_bytes / 8))
            .min(self.backend.info().max_allocation_bytes / 2);
        // A table of few blocks cannot afford small ones.
        if self.config.limits.blocks < 4 * FIRST_BLOCK_SHIFT {
            bytes =
                self.config.limits.block_bytes.min(self.backend.info().max_allocation_bytes / 2);
        }
        loop {
            let size = self.allocator.padded(need.pool, bytes, 1).max(need.bytes);
            match self.add_block(need, size) {
                Err(error) if error.kind() != ErrorKind::OutOfMemory => return Err(error),
                Err(_) if size > need.bytes => bytes /= 2,
                result => return result.map_err(|error| exhausted(need, error.code())),
            }
        }
    }

    fn add_block(&mut self, need: &Need, bytes: u64) -> Result<()> {
        if self.blocks.is_full() || !self.allocator.can_grow() {
            return Err(Limits::full("blocks", self.config.limits.blocks));
        }
        Error::check_limit(
            "max_allocation_bytes",
            bytes,
            self.backend.info().max_allocation_bytes,
        )?;
        let memory_type = self.backend.memory_types().get(usize::from(need.memory_type)).copied();
        let addressable =
            |memory: &crate::MemoryType| !memory.host_visible || bytes <= isize::MAX as u64;
        let memory_type =
            memory_type.filter(|memory| bytes <= memory.heap_bytes && addressable(memory));
        let coherent = memory_type.ok_or(exhausted(need, 0))?.coherent;
        // SAFETY: the type is one of the backend's, and the size is within its limits and not zero.
        let (memory, pointer) = unsafe { self.backend.allocate(need.memory_type.into(), bytes) }?;
        let (mapping, pool, first_span) = (pointer.map(Mapping), need.pool, Id::FIRST);
        let id = self.blocks.insert(Block { memory, mapping, coherent, bytes, pool, first_span });
        self.blocks[id].first_span = self.allocator.add_block(pool, id, bytes);
        self.census.reserved.add(bytes);
        Ok(())
    }

    /// Binds a new resource to `span`, and gives where it is mapped.
    #[inline]
    pub(super) fn bind(
        &mut self,
        native: &mut Native<B>,
        span: Id,
        alignment: u64,
    ) -> Result<Option<Mapping>> {
        let span = self.allocator.span(span);
        let (block, offset) = (&self.blocks[span.block], align_up(span.offset, alignment));
        self.census.allocated.add(span.bytes);
        // SAFETY: the span is free, of a type that the resource allows, and padded to hold it there.
        unsafe {
            match native {
                Native::Buffer(buffer) => {
                    self.backend.bind_buffer(buffer, &block.memory, offset)?
                }
                Native::Image(image, _) => self.backend.bind_image(image, &block.memory, offset)?,
            }
            Ok(block.mapping.map(|mapping| mapping.at(offset)))
        }
    }

    /// Frees a span that was given to [`Self::bind`].
    #[inline]
    pub(super) fn free_span(&mut self, id: Id) {
        let span = *self.allocator.span(id);
        self.census.allocated.now -= span.bytes;
        self.allocator.free(id);
        // A block made for one large resource would be pinned by the next small one.
        if span.bytes > self.config.limits.block_bytes {
            self.release_if_empty(span.block);
        }
    }

    fn release_if_empty(&mut self, id: Id) -> u64 {
        if self.fixed
            || !self.blocks.find(id).is_some_and(|b| self.allocator.is_block_empty(b.first_span))
        {
            return 0;
        }
        let block = self.blocks.remove(id);
        self.unflushed.take_if(|atoms| atoms.block == id);
        self.allocator.remove_block(block.first_span);
        self.census.reserved.now -= block.bytes;
        // SAFETY: nothing is bound to an empty block.
        unsafe { self.backend.free(block.memory) };
        block.bytes
    }

    /// Gives every empty block back to the driver, and says how many bytes that was.
    pub(crate) fn trim(&mut self) -> u64 {
        self.blocks.ids().map(|id| self.release_if_empty(id)).sum()
    }

    #[cold]
    pub(super) fn reserve_memory(&mut self, reserve: &Reserve) -> Result<()> {
        for (bytes, kind, images) in [
            (reserve.device_bytes, MemoryKind::Device, false),
            (reserve.upload_bytes, MemoryKind::Upload, false),
            (reserve.readback_bytes, MemoryKind::Readback, false),
            (reserve.image_bytes, MemoryKind::Device, true),
        ] {
            if bytes > 0 {
                // Only a resource can tell which memory types suit its kind.
                let probe = images.then_some(ImageDesc::new_2d(Format::Rgba8Unorm, [1, 1]));
                let (native, required) = self.create_native(4, probe.as_ref())?;
                self.destroy_native(native);
                let need = self.need(&Requirements { bytes, ..required }, kind, images)?;
                self.add_block(&need, need.bytes)?;
            }
        }
        Ok(())
    }
}

fn exhausted(need: &Need, code: i32) -> Error {
    Error::new(ErrorKind::OutOfMemory, "no device memory is left for {asked} bytes (code {code})")
        .with_amounts(need.bytes, 0)
        .with_code(code)
}
