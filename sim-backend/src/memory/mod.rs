//! The device's bytes: blocks, the buffers and images that are bound to them, and which bytes hold
//! no value. Nothing here knows of order or of hazards.
//!
//! Every byte has a *position*, which is unique on the device. An image is its packed texels, so both
//! kinds of resource are a range of positions, and two that overlap are aliases.

mod address;
mod block;
mod bytes;
mod resource;
mod transfer;

use alloc::sync::Arc;
use core::{ops::Range, ptr::NonNull};
use tidegate_core::backend::MemoryBudget;
use tidegate_core::{Error, ErrorKind, MemoryType, Result};
use tidegate_interpreter::Undefined;

pub(crate) use block::{Block, Mapping};
pub(crate) use bytes::Start;
pub use resource::Kind;
pub(crate) use resource::Resource;

use crate::choice::Rng;
use crate::contract::{self, NOT_LIVE, Rule};
use crate::profile::Profile;
use crate::ranges::rebase;
use crate::table::{Id, Table};

/// Imported bytes have their address above this as their position, so two imports can overlap.
const IMPORTED: u64 = 1 << 62;
/// Blocks start at multiples of this.
const POSITION_ALIGNMENT: u64 = 1 << 16;

/// Where a resource or a block lies.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub block: Id,
    /// That of the first byte.
    pub position: u64,
    /// The first byte, as the device sees it. It is valid while the block lives.
    pub start: Start,
}

impl Place {
    #[inline]
    pub fn positions(&self, range: &Range<u64>) -> Range<u64> {
        rebase(range, 0, self.position)
    }

    #[inline]
    pub fn is_imported(&self) -> bool {
        Memory::is_imported(self.position)
    }
}

/// All of a device's blocks, buffers and images.
pub struct Memory {
    profile: Arc<Profile>,
    pub(crate) blocks: Table<Block>,
    pub(crate) resources: Table<Resource>,
    pub(crate) undefined: Undefined,
    pub(crate) noise: Rng,
    addresses: address::Addresses,
    next_position: u64,
    resources_made: u64,
    imports: u64,
}

fn out_of_memory(code: i32, template: &'static str, asked: u64, allowed: u64) -> Error {
    Error::new(ErrorKind::OutOfMemory, template).with_code(code).with_amounts(asked, allowed)
}

impl Memory {
    pub(crate) fn new(profile: Arc<Profile>, serial: u64, noise: Rng) -> Self {
        Self {
            profile,
            blocks: Table::new(serial),
            resources: Table::new(serial),
            undefined: Undefined::default(),
            noise,
            addresses: address::Addresses::default(),
            next_position: 0,
            resources_made: 0,
            imports: 0,
        }
    }

    #[inline]
    pub(crate) fn is_imported(position: u64) -> bool {
        position >= IMPORTED
    }

    /// Blocks that are not imported.
    pub fn block_count(&self) -> u64 {
        self.blocks.len() - self.imports
    }

    /// What is allocated of a heap, and its size.
    pub fn budget(&self, heap: u32) -> Option<MemoryBudget> {
        let memory = self.profile.memory_types.iter().find(|memory| memory.heap == heap)?;
        let blocks = self.blocks.values().filter(|block| block.heap == Some(heap));
        Some(MemoryBudget::new(blocks.map(|block| block.bytes).sum(), memory.heap_bytes))
    }

    pub(crate) fn allocate(&mut self, memory: &MemoryType, bytes: u64) -> Result<(Id, Mapping)> {
        let budget = self.budget(memory.heap);
        let free = budget.map_or(0, |heap| heap.budget_bytes - heap.used_bytes);
        if bytes > free {
            let text = "out of device memory: {asked} bytes are needed, and the heap has {allowed}";
            return Err(out_of_memory(-2, text, bytes, free));
        }
        let most_blocks = u64::from(self.profile.max_allocations);
        if self.block_count() >= most_blocks {
            let text = "the device allows only {allowed} blocks of memory";
            return Err(out_of_memory(-10, text, most_blocks + 1, most_blocks));
        }
        let mapping = match (memory.host_visible, memory.coherent) {
            (false, _) => Mapping::None,
            (true, true) => Mapping::Coherent,
            (true, false) => Mapping::NonCoherent,
        };
        let refused =
            out_of_memory(-2, "the host lacks {asked} bytes to simulate a block", bytes, 0);
        let position = self.next_position;
        let end = position.checked_add(bytes).filter(|&end| end < IMPORTED).ok_or(refused)?;
        let block = Block::new(memory.heap, position, bytes, mapping).ok_or(refused)?;
        self.next_position = (end + 1).next_multiple_of(POSITION_ALIGNMENT);
        self.undefined.mark_unwritten(position..end);
        Ok((self.blocks.insert(block), mapping))
    }

    /// Makes a coherent block of the host's own memory.
    ///
    /// # Safety
    /// The bytes are initialized, and stay valid until the block is freed or the device is lost.
    pub unsafe fn import(&mut self, start: NonNull<u8>, bytes: u64) -> Id {
        // The top byte of a pointer may be a tag.
        let position = IMPORTED | start.addr().get() as u64 & (u64::MAX >> 8);
        self.imports += 1;
        self.blocks.insert(Block::imported(start, position, bytes))
    }

    pub(crate) fn free(&mut self, id: Id) {
        let Some(&Block { position, bytes, heap, .. }) = self.blocks.get(id) else { return };
        self.undefined.define(position..position + bytes);
        self.imports -= u64::from(heap.is_none());
        self.blocks.remove(id);
    }

    /// The host's pointer to a block's first byte, if it is host-visible.
    pub fn mapped(&self, block: Id) -> Option<NonNull<u8>> {
        self.blocks.get(block)?.mapped()
    }

    /// A block that the host can map, and that holds `range`.
    pub(crate) fn mappable(&self, id: Id, range: &Range<u64>) -> Rule<(&Block, Place)> {
        let block = self.blocks.get(id).ok_or(NOT_LIVE)?;
        contract::require(block.mapping != Mapping::None, "the memory is not host-visible")?;
        contract::range(range.start, range.end.saturating_sub(range.start), block.bytes)?;
        Ok((block, Place { block: id, position: block.position, start: block.start }))
    }
}
