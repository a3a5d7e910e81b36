//! Blocks of device memory: when one is allocated, how large, and when it is given back.
#![allow(unsafe_code, reason = "it allocates, binds and flushes through the backend")]

use super::allocator::{Allocator, PoolKey, align_up};
use super::mapping::Mapping;
use super::resource::Native;
use super::selection;
use crate::arena::{Carver, Id};
use crate::backend::{Abilities, Backend, MemoryBudget, Requirements};
use crate::command::MemoryKind;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::obstacle::{Attempt, Obstacle, Room};
use crate::slab::Slab;
use core::ops::Range;

/// A pool's first block is this fraction of a full one, and each later one twice the last.
const FIRST_BLOCK_SHIFT: u32 = 6;

/// The device memory that a context holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct MemoryUse {
    /// In buffers, images and staging, counting freed ones that the device still uses.
    pub allocated_bytes: u64,
    /// The most that `allocated_bytes` has been.
    pub peak_allocated_bytes: u64,
    /// In blocks taken from the driver.
    pub reserved_bytes: u64,
    /// The most that `reserved_bytes` has been.
    pub peak_reserved_bytes: u64,
    /// The driver's view of the heap of device buffers, if it can tell.
    pub budget: Option<MemoryBudget>,
}

/// A number of bytes with its high-water mark.
#[derive(Default)]
struct Gauge {
    now: u64,
    peak: u64,
}

impl Gauge {
    #[inline]
    fn add(&mut self, bytes: u64) {
        self.now += bytes;
        self.peak = self.peak.max(self.now);
    }
}

struct Block<B: Backend> {
    memory: B::Memory,
    mapping: Option<Mapping>,
    coherent: bool,
    bytes: u64,
    pool: Id,
    first_span: Id,
}

/// The memory that a resource needs, as the allocator sees it.
pub(super) struct Need {
    key: PoolKey,
    granule: u64,
    bytes: u64,
    alignment: u64,
}

/// Whole atoms of a block of non-coherent memory.
#[derive(Clone)]
pub(super) struct Atoms {
    block: Id,
    range: Range<u64>,
}

pub(super) struct Blocks<B: Backend> {
    list: Slab<Block<B>>,
    allocator: Allocator,
    block_bytes: u64,
    allocated: Gauge,
    reserved: Gauge,
    /// What the host wrote and the driver then refused to flush.
    unflushed: Option<Atoms>,
    /// For each kind of buffer, the last mask of allowed memory types (0 at first), and the choice.
    allowed_types: [u32; 3],
    chosen_types: [u8; 3],
    /// Whether the blocks that were reserved at start are all there will be.
    fixed: bool,
}

impl<B: Backend> Blocks<B> {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        Slab::<Block<B>>::arena_bytes(limits.blocks) + Allocator::arena_bytes(limits)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        Self {
            list: Slab::new(carver, limits.blocks),
            allocator: Allocator::new(carver, limits),
            block_bytes: limits.block_bytes,
            allocated: Gauge::default(),
            reserved: Gauge::default(),
            unflushed: None,
            allowed_types: [0; 3],
            chosen_types: [0; 3],
            fixed: false,
        }
    }

    #[inline]
    pub fn need(
        &mut self,
        backend: &B,
        &Requirements { bytes, alignment, memory_types: allowed }: &Requirements,
        kind: MemoryKind,
        images: bool,
    ) -> Result<Need> {
        let types = backend.memory_types();
        if self.allowed_types[kind as usize] != allowed || allowed == 0 || !backend.has_memory() {
            let chosen = selection::choose(types, allowed, kind);
            self.chosen_types[kind as usize] =
                chosen.ok_or(Error::unsupported("that kind of memory"))?;
            self.allowed_types[kind as usize] = allowed;
        }
        let memory_type = self.chosen_types[kind as usize];
        // No two resources share an atom, so a flush of one cannot harm another.
        let has_atoms =
            types.get(usize::from(memory_type)).is_some_and(|t| t.host_visible && !t.coherent);
        let atom = if has_atoms { backend.info().non_coherent_atom } else { 1 };
        let granule = alignment.min(1024).max(atom);
        Ok(Need { key: PoolKey { memory_type, images }, granule, bytes, alignment })
    }

    /// The allocator's pool for `need` and the size of its span there, unless no pool is left.
    #[inline]
    fn place(&mut self, need: &Need) -> Option<(Id, u64)> {
        let pool = self.allocator.pool(need.key, need.granule)?;
        Some((pool, self.allocator.padded(pool, need.bytes, need.alignment)))
    }

    #[inline]
    pub fn take_span(&mut self, need: &Need) -> Option<Id> {
        let (pool, bytes) = self.place(need)?;
        self.allocator.allocate(pool, bytes)
    }

    /// Takes a span, from a new block if need be. Memory is `reclaimable` if work in flight holds
    /// some that it will give back.
    #[cold]
    pub fn grow(&mut self, backend: &mut B, need: &Need, reclaimable: bool) -> Attempt<Id> {
        let Some((pool, bytes)) = self.place(need).or_else(|| self.take_over_pool(backend, need))
        else {
            let limit = self.list.capacity();
            return Err(Room::Blocks.exhausted(limit, reclaimable && limit > 0));
        };
        if let Some(span) = self.allocator.allocate(pool, bytes) {
            return Ok(span);
        }
        let mut grown = self.add_fitting_block(backend, need.key, pool, bytes);
        if grown.is_err() && self.trim(backend) > 0 {
            grown = self.add_fitting_block(backend, need.key, pool, bytes);
        }
        match grown.map_err(|error| (error.kind(), error)) {
            Ok(()) => Ok(self.allocator.allocate(pool, bytes).ok_or(exhausted(bytes, 0))?),
            Err((ErrorKind::Full, _)) if reclaimable => Err(Obstacle::NoRoom(Room::Blocks).into()),
            Err((ErrorKind::OutOfMemory, _)) if reclaimable => {
                Err(Obstacle::NoRoom(Room::DeviceMemory).into())
            }
            Err((_, error)) => Err(error.into()),
        }
    }

    /// With few blocks there are as few pools, so one whose blocks can all go serves another key.
    fn take_over_pool(&mut self, backend: &mut B, need: &Need) -> Option<(Id, u64)> {
        self.trim(backend);
        let mut pools = (0..self.allocator.pool_count() as usize).map(Id::at);
        let unused = pools.find(|&pool| self.list.iter().all(|(_, block)| block.pool != pool))?;
        self.allocator.reassign(unused, need.key, need.granule);
        self.place(need)
    }

    /// Adds a block of at least `least` bytes, trying smaller ones while the driver refuses.
    fn add_fitting_block(
        &mut self,
        backend: &mut B,
        key: PoolKey,
        pool: Id,
        least: u64,
    ) -> Result<()> {
        if self.fixed {
            return Err(exhausted(least, 0));
        }
        let mut bytes = self.block_bytes;
        // A table of few blocks cannot afford small ones.
        if self.list.capacity() >= 4 * FIRST_BLOCK_SHIFT {
            let siblings = self.list.iter().filter(|(_, block)| block.pool == pool).count() as u32;
            let memory_type = backend.memory_types().get(usize::from(key.memory_type));
            bytes >>= FIRST_BLOCK_SHIFT.saturating_sub(siblings);
            bytes = bytes.min(memory_type.map_or(0, |memory| memory.heap_bytes / 8));
        }
        bytes = bytes.min(backend.info().max_allocation_bytes / 2);
        loop {
            let size = self.allocator.padded(pool, bytes, 1).max(least);
            match self.add_block(backend, key, pool, size) {
                Err(error) if error.kind() != ErrorKind::OutOfMemory => return Err(error),
                Err(_) if size > least => bytes /= 2,
                result => return result.map_err(|error| exhausted(least, error.code())),
            }
        }
    }

    fn add_block(&mut self, backend: &mut B, key: PoolKey, pool: Id, bytes: u64) -> Result<()> {
        if self.list.is_full() || !self.allocator.can_grow() {
            return Err(Limits::full("blocks", self.list.capacity()));
        }
        Error::check_limit("max_allocation_bytes", bytes, backend.info().max_allocation_bytes)?;
        let memory_type =
            backend.memory_types().get(usize::from(key.memory_type)).filter(|memory| {
                bytes <= memory.heap_bytes && (!memory.host_visible || bytes <= isize::MAX as u64)
            });
        let coherent = memory_type.ok_or(exhausted(bytes, 0))?.coherent;
        // SAFETY: the type is one of the backend's, and the size is within its limits and not zero.
        let (memory, pointer) = unsafe { backend.allocate(key.memory_type.into(), bytes) }?;
        let (mapping, first_span) = (pointer.map(Mapping), Id::FIRST);
        let id = self.list.insert(Block { memory, mapping, coherent, bytes, pool, first_span });
        self.list[id].first_span = self.allocator.add_block(pool, id, bytes);
        self.reserved.add(bytes);
        Ok(())
    }

    /// Adds a block of exactly the size that is needed.
    pub fn reserve(&mut self, backend: &mut B, need: &Need) -> Result<()> {
        let (pool, bytes) = self.place(need).ok_or(Limits::full("blocks", self.list.capacity()))?;
        self.add_block(backend, need.key, pool, bytes)
    }

    pub fn stop_growing(&mut self) {
        self.fixed = true;
    }

    /// Binds a new resource to `span`, and returns where it is mapped.
    #[inline]
    pub fn bind(
        &mut self,
        backend: &mut B,
        native: &mut Native<B>,
        span: Id,
        need: &Need,
    ) -> Result<Option<Mapping>> {
        let span = self.allocator.span(span);
        let (block, offset) = (&self.list[span.block], align_up(span.offset, need.alignment));
        self.allocated.add(span.bytes);
        // SAFETY: the span is free, of a type that the resource allows, and padded to hold it there.
        unsafe {
            match native {
                Native::Buffer(buffer) => backend.bind_buffer(buffer, &block.memory, offset)?,
                Native::Image(image, _) => backend.bind_image(image, &block.memory, offset)?,
            }
            Ok(block.mapping.map(|mapping| mapping.at(offset)))
        }
    }

    /// Frees a span that was given to [`Self::bind`].
    #[inline]
    pub fn free_span(&mut self, backend: &mut B, id: Id) {
        let span = *self.allocator.span(id);
        self.allocated.now -= span.bytes;
        self.allocator.free(id);
        // A block made for one large resource would be pinned by the next small one.
        if span.bytes > self.block_bytes {
            self.release_if_empty(backend, span.block);
        }
    }

    fn release_if_empty(&mut self, backend: &mut B, id: Id) -> u64 {
        let first_span = self.list.find(id).map(|block| block.first_span);
        if self.fixed || !first_span.is_some_and(|first| self.allocator.is_block_empty(first)) {
            return 0;
        }
        let block = self.list.remove(id);
        self.unflushed.take_if(|atoms| atoms.block == id);
        self.allocator.remove_block(block.first_span);
        self.reserved.now -= block.bytes;
        // SAFETY: nothing is bound to an empty block.
        unsafe { backend.free(block.memory) };
        block.bytes
    }

    pub fn trim(&mut self, backend: &mut B) -> u64 {
        self.list.ids().map(|id| self.release_if_empty(backend, id)).sum()
    }

    /// Frees every block, once every resource is destroyed.
    pub fn free_all(&mut self, backend: &mut B) {
        while let Some(block) = self.list.pop() {
            // SAFETY: everything that was bound to it is destroyed.
            unsafe { backend.free(block.memory) };
        }
    }

    /// Where `range` of the resource at `span` and `mapping` lies, if its memory is not coherent.
    pub fn atoms(&self, span: Id, mapping: Mapping, range: Range<u64>) -> Option<Atoms> {
        let block = self.allocator.span(span).block;
        let start = self.list[block].mapping.filter(|_| !self.list[block].coherent)?;
        let offset = (mapping.0.addr().get() - start.0.addr().get()) as u64;
        Some(Atoms { block, range: offset + range.start..offset + range.end })
    }

    pub fn flush(&mut self, backend: &mut B, atoms: Option<Atoms>) -> Result<()> {
        let Some(atoms) = atoms else { return Ok(()) };
        // SAFETY: the range is whole atoms of a mapped block.
        let flushed = unsafe { backend.flush(&self.list[atoms.block].memory, atoms.range.clone()) };
        flushed.inspect_err(|_| self.unflushed = Some(atoms))
    }

    #[inline]
    pub fn repeat_failed_flush(&mut self, backend: &mut B) -> Result<()> {
        self.unflushed.take().map_or(Ok(()), |atoms| self.flush(backend, Some(atoms)))
    }

    pub fn invalidate(&self, backend: &mut B, atoms: Option<Atoms>) -> Result<()> {
        let Some(Atoms { block, range }) = atoms else { return Ok(()) };
        // SAFETY: the range is whole atoms of a mapped block.
        unsafe { backend.invalidate(&self.list[block].memory, range) }
    }

    pub fn count_and_peak(&self) -> (u32, u32) {
        let (count, peak) = self.list.live_and_peak();
        // A pool needs a block's slot even while it has no block.
        (count, peak.max(self.allocator.pool_count()))
    }

    pub fn memory_use(&self, backend: &B) -> MemoryUse {
        let types = backend.memory_types();
        let device = selection::choose(types, !0, MemoryKind::Device)
            .and_then(|index| types.get(usize::from(index)));
        MemoryUse {
            allocated_bytes: self.allocated.now,
            peak_allocated_bytes: self.allocated.peak,
            reserved_bytes: self.reserved.now,
            peak_reserved_bytes: self.reserved.peak,
            budget: device.and_then(|memory| backend.memory_budget(memory.heap)),
        }
    }
}

fn exhausted(bytes: u64, code: i32) -> Error {
    Error::new(ErrorKind::OutOfMemory, "no device memory is left for {asked} bytes (code {code})")
        .with_amounts(bytes, 0)
        .with_code(code)
}
