//! Splits blocks into ranges in constant time, with two-level size bins (TLSF).
//!
//! The bookkeeping lives outside the memory, which the host may not be able to touch. Free ranges
//! are never adjacent, so a block has at most one more of them than it has allocations.

use crate::arena::{Carver, Id, Table, table_bytes};
use crate::limits::Limits;
use crate::slab::Slab;

/// No range is smaller, and every offset is a multiple of it.
pub(crate) const MIN_GRANULE: u64 = 16;
/// Three kinds of buffer and images, with room for resources that need another memory type.
const MAX_POOLS: u32 = 8;
/// Each power of two is divided into `1 << SPLIT_BITS` bins.
const SPLIT_BITS: u32 = 2;

#[inline(always)]
const fn bin_of(bytes: u64) -> u32 {
    let power = u64::BITS - 1 - (bytes | MIN_GRANULE).leading_zeros();
    let split = (bytes >> (power - SPLIT_BITS)) as u32 & ((1 << SPLIT_BITS) - 1);
    (power - MIN_GRANULE.trailing_zeros()) << SPLIT_BITS | split
}

/// Rounds up to a power of two, saturating.
#[inline]
pub(crate) const fn align_up(value: u64, alignment: u64) -> u64 {
    let mask = alignment.wrapping_sub(1);
    value.saturating_add(mask) & !mask
}

/// Which blocks a resource can share: those of its memory type, and images only with images.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PoolKey {
    pub memory_type: u8,
    pub images: bool,
}

struct Pool {
    key: PoolKey,
    granule: u64,
    /// A bit for each bin that has a free range.
    occupied: [u64; 3],
}

/// A range of a block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub offset: u64,
    pub bytes: u64,
    pub block: Id,
    pool: Id,
    before: Option<Id>,
    after: Option<Id>,
    /// Its neighbours in its bin, while it is free.
    free: Option<[Option<Id>; 2]>,
}

pub(crate) struct Allocator {
    spans: Slab<Span>,
    pools: Table<Pool>,
    /// The first free range of each bin of each pool.
    bins: Table<Option<Id>>,
    bins_per_pool: u32,
    /// The range freed last, not yet merged: temporaries are often asked for again at once.
    spare: Option<Id>,
}

impl Allocator {
    /// Pools, bins in a pool, and spans.
    #[inline(always)]
    const fn sizes(limits: &Limits) -> (u32, u32, u32) {
        let pools = if limits.blocks < MAX_POOLS { limits.blocks } else { MAX_POOLS };
        let spans = if pools == 0 { 0 } else { 2 * limits.resources() + limits.blocks };
        (pools, bin_of(limits.block_bytes) + 1, spans)
    }

    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        let (pools, bins, spans) = Self::sizes(limits);
        Slab::<Span>::arena_bytes(spans)
            + table_bytes::<Pool>(pools as u64)
            + table_bytes::<Option<Id>>((pools * bins) as u64)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        let (pools, bins, spans) = Self::sizes(limits);
        Self {
            spans: Slab::new(carver, spans),
            pools: carver.table(pools),
            bins: carver.table(pools * bins),
            bins_per_pool: bins,
            spare: None,
        }
    }

    /// The pool for `key`, made with `granule` if it is new; `None` if there are too many.
    #[inline]
    pub fn pool(&mut self, key: PoolKey, granule: u64) -> Option<Id> {
        if let Some(index) = self.pools.iter().position(|pool| pool.key == key) {
            return Some(Id::at(index));
        }
        if self.pools.is_full() {
            return None;
        }
        self.bins.extend_with(self.bins_per_pool, None);
        Some(self.pools.push(Pool { key, granule: granule.max(MIN_GRANULE), occupied: [0; 3] }))
    }

    /// Gives a pool that has no block to another key.
    pub fn reassign(&mut self, pool: Id, key: PoolKey, granule: u64) {
        let pool = &mut self.pools[pool];
        (pool.key, pool.granule) = (key, granule.max(MIN_GRANULE));
    }

    pub fn pool_count(&self) -> u32 {
        self.pools.len() as u32
    }

    /// The size of a range that holds `bytes` at `alignment`, wherever it starts.
    #[inline]
    pub fn padded(&self, pool: Id, bytes: u64, alignment: u64) -> u64 {
        let granule = self.pools[pool].granule;
        align_up(bytes.max(1), granule).saturating_add(alignment.saturating_sub(granule))
    }

    #[inline]
    pub fn span(&self, id: Id) -> &Span {
        &self.spans[id]
    }

    /// Whether one more block, and an allocation in it, can be recorded.
    pub fn can_grow(&self) -> bool {
        !self.spans.is_full()
    }

    /// Adds a block as one free range, which keeps its id for as long as the block exists.
    pub fn add_block(&mut self, pool: Id, block: Id, bytes: u64) -> Id {
        let whole = Span { offset: 0, bytes, block, pool, before: None, after: None, free: None };
        let id = self.spans.insert(whole);
        self.link_free(id);
        id
    }

    /// Whether nothing is allocated in the block that starts with `first`.
    pub fn is_block_empty(&mut self, first: Id) -> bool {
        self.merge_spare();
        let span = &self.spans[first];
        span.free.is_some() && span.after.is_none()
    }

    /// Forgets an empty block.
    pub fn remove_block(&mut self, first: Id) {
        self.unlink_free(first);
        self.spans.remove(first);
    }

    /// Allocates a size that [`Self::padded`] gave.
    #[inline]
    pub fn allocate(&mut self, pool: Id, bytes: u64) -> Option<Id> {
        let fits = |id: &mut Id| (self.spans[*id].pool, self.spans[*id].bytes) == (pool, bytes);
        self.spare.take_if(fits).or_else(|| self.split(pool, bytes))
    }

    fn split(&mut self, pool: Id, bytes: u64) -> Option<Id> {
        self.merge_spare();
        let id = self.find_free(pool, bytes)?;
        self.unlink_free(id);
        let whole = self.spans[id];
        // A slab that has retired slots may lack room for the rest, which is then only wasted.
        if whole.bytes > bytes && !self.spans.is_full() {
            let (offset, left) = (whole.offset + bytes, whole.bytes - bytes);
            let rest = self.spans.insert(Span { offset, bytes: left, before: Some(id), ..whole });
            if let Some(after) = whole.after {
                self.spans[after].before = Some(rest);
            }
            let taken = &mut self.spans[id];
            (taken.bytes, taken.after) = (bytes, Some(rest));
            self.link_free(rest);
        }
        Some(id)
    }

    #[inline]
    pub fn free(&mut self, id: Id) {
        self.merge_spare();
        self.spare = Some(id);
    }

    #[inline]
    fn merge_spare(&mut self) {
        if let Some(spare) = self.spare.take() {
            self.merge(spare);
        }
    }

    fn merge(&mut self, mut id: Id) {
        if let Some(after) = self.spans[id].after.filter(|&after| self.is_free(after)) {
            self.unlink_free(after);
            self.absorb(id, after);
        }
        if let Some(before) = self.spans[id].before.filter(|&before| self.is_free(before)) {
            self.unlink_free(before);
            self.absorb(before, id);
            id = before;
        }
        self.link_free(id);
    }

    #[inline]
    fn is_free(&self, id: Id) -> bool {
        self.spans[id].free.is_some()
    }

    #[inline]
    fn absorb(&mut self, id: Id, following: Id) {
        let Span { bytes, after, .. } = self.spans.remove(following);
        let span = &mut self.spans[id];
        span.bytes += bytes;
        span.after = after;
        if let Some(after) = after {
            self.spans[after].before = Some(id);
        }
    }

    #[inline]
    fn find_free(&self, pool: Id, bytes: u64) -> Option<Id> {
        let bin = self.bin(bytes);
        let fits = |&id: &Id| self.spans[id].bytes >= bytes;
        let first = self.bins[self.bin_id(pool, bin)];
        first.filter(fits).or_else(|| self.first_above(pool, bin)).or_else(|| {
            // The only search that is not constant time: the alternative is a new block.
            core::iter::successors(first, |&id| self.spans[id].free?[1]).find(fits)
        })
    }

    #[inline]
    fn first_above(&self, pool: Id, bin: u32) -> Option<Id> {
        let (first_word, first_bit) = ((bin + 1) / 64, (bin + 1) % 64);
        let mut mask = u64::MAX << first_bit;
        for (word, &bits) in (0..).zip(&self.pools[pool].occupied).skip(first_word as usize) {
            if bits & mask != 0 {
                return self.bins[self.bin_id(pool, word * 64 + (bits & mask).trailing_zeros())];
            }
            mask = u64::MAX;
        }
        None
    }

    #[inline]
    fn bin(&self, bytes: u64) -> u32 {
        bin_of(bytes).min(self.bins_per_pool - 1)
    }

    #[inline]
    fn bin_id(&self, pool: Id, bin: u32) -> Id {
        Id::at(pool.index() * self.bins_per_pool as usize + bin as usize)
    }

    /// Makes `first` the first free range of the bin for `bytes`, and returns the one that was.
    #[inline]
    fn set_first(&mut self, pool: Id, bytes: u64, first: Option<Id>) -> Option<Id> {
        let bin = self.bin(bytes);
        if let Some(bits) = self.pools[pool].occupied.get_mut(bin as usize / 64) {
            *bits = *bits & !(1 << (bin % 64)) | u64::from(first.is_some()) << (bin % 64);
        }
        let bin = self.bin_id(pool, bin);
        core::mem::replace(&mut self.bins[bin], first)
    }

    #[inline]
    fn link_free(&mut self, id: Id) {
        let Span { pool, bytes, .. } = self.spans[id];
        let next = self.set_first(pool, bytes, Some(id));
        self.spans[id].free = Some([None, next]);
        if let Some([previous, _]) = next.and_then(|next| self.spans[next].free.as_mut()) {
            *previous = Some(id);
        }
    }

    #[inline]
    fn unlink_free(&mut self, id: Id) {
        let span = &mut self.spans[id];
        let (pool, bytes) = (span.pool, span.bytes);
        let Some([previous, next]) = span.free.take() else { return };
        if let Some([link, _]) = next.and_then(|next| self.spans[next].free.as_mut()) {
            *link = previous;
        }
        match previous.and_then(|previous| self.spans[previous].free.as_mut()) {
            Some([_, link]) => *link = next,
            None => _ = self.set_first(pool, bytes, next),
        }
    }
}

#[cfg(test)]
mod tests;
