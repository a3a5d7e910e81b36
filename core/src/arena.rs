//! The one piece of memory that a context lives in, and the typed tables carved out of it.
//!
//! A table is filled from the front as it is needed, so memory that was never used is never touched.
#![allow(unsafe_code)]

use crate::error::{Error, Result};
use core::mem::{ManuallyDrop, MaybeUninit};
use core::num::NonZeroU32;
use core::ops::{Deref, DerefMut, Index, IndexMut};
use core::ptr::NonNull;

/// Every table starts on this boundary.
const GRAIN: u64 = 8;

/// A position in a table. It is public only so that sealed traits can name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(NonZeroU32);

impl Id {
    pub const FIRST: Self = Self::at(0);

    #[inline]
    pub const fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// The core's only panic. Handles are checked before they become an [`Id`], and tables are sized
/// for the counts that admission allows, so no input reaches it.
#[cold]
#[inline(never)]
pub(crate) fn broken_invariant() -> ! {
    panic!("tidegate: an internal table is inconsistent")
}

/// Arena bytes that a table of `count` values takes, with its worst padding.
#[inline(always)]
pub(crate) const fn table_bytes<T>(count: u64) -> u64 {
    let padding = (align_of::<T>() as u64).saturating_sub(GRAIN);
    (size_of::<T>() as u64 * count).next_multiple_of(GRAIN) + padding
}

/// Memory for a context: the caller's, or one heap allocation.
pub(crate) struct Arena {
    start: NonNull<MaybeUninit<u8>>,
    bytes: usize,
    on_heap: bool,
}

impl Arena {
    /// What the start of the caller's memory may lose to alignment.
    pub const SLACK: u64 = GRAIN - 1;

    pub fn borrowed(memory: &'static mut [MaybeUninit<u8>]) -> Self {
        Self { bytes: memory.len(), start: NonNull::from(memory).cast(), on_heap: false }
    }

    #[cfg(feature = "alloc")]
    pub fn allocate(bytes: usize) -> Result<Self> {
        let refused =
            Error::new(crate::ErrorKind::OutOfMemory, "no room for an arena of {asked} bytes")
                .with_amounts(bytes as u64, 0);
        let layout = core::alloc::Layout::array::<u8>(bytes.max(1)).map_err(|_| refused)?;
        // SAFETY: the layout is not empty.
        let start = NonNull::new(unsafe { alloc::alloc::alloc(layout) }).ok_or(refused)?;
        Ok(Self { start: start.cast(), bytes: layout.size(), on_heap: true })
    }

    /// Builds a value in the arena, out of tables that are carved from it too.
    ///
    /// `needed` is the sum of [`table_bytes`] over them all, and [`Self::SLACK`].
    #[inline]
    pub fn settle<T>(
        self,
        needed: u64,
        build: impl FnOnce(&mut Carver) -> T,
    ) -> Result<Settled<T>> {
        Error::check_limit("the size of the arena", needed, self.bytes as u64)?;
        let mut carver = Carver { next: self.start, left: self.bytes };
        let value = carver.take::<T>(1);
        // SAFETY: `take` gave aligned room for one `T` that nothing else uses.
        unsafe { value.write(build(&mut carver)) };
        Ok(Settled { value, arena: self })
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        #[cfg(feature = "alloc")]
        if self.on_heap {
            // SAFETY: `allocate` made this pointer with this layout, and its tables are gone.
            unsafe {
                let layout = core::alloc::Layout::from_size_align_unchecked(self.bytes, 1);
                alloc::alloc::dealloc(self.start.as_ptr().cast(), layout);
            }
        }
    }
}

/// Hands out parts of an arena. Its tables must end up in the value that [`Arena::settle`] builds.
pub(crate) struct Carver {
    next: NonNull<MaybeUninit<u8>>,
    left: usize,
}

impl Carver {
    fn take<T>(&mut self, count: u32) -> NonNull<T> {
        self.take_bytes(size_of::<T>(), align_of::<T>(), count).cast()
    }

    #[inline(never)]
    fn take_bytes(&mut self, size: usize, align: usize, count: u32) -> NonNull<MaybeUninit<u8>> {
        let padding = self.next.addr().get().wrapping_neg() & (align.max(GRAIN as usize) - 1);
        let bytes = size.saturating_mul(count as usize).saturating_add(padding);
        let Some(left) = self.left.checked_sub(bytes) else { broken_invariant() };
        // SAFETY: `padding <= bytes <= self.left`, so both pointers stay within the arena.
        let (start, next) = unsafe { (self.next.add(padding), self.next.add(bytes)) };
        (self.next, self.left) = (next, left);
        start
    }

    pub fn table<T>(&mut self, capacity: u32) -> Table<T> {
        Table { start: self.take(capacity), len: 0, capacity }
    }
}

/// A value that lives in its arena and owns it.
pub(crate) struct Settled<T> {
    value: NonNull<T>,
    arena: Arena,
}

// SAFETY: it owns its value and its memory, like a box.
unsafe impl<T: Send> Send for Settled<T> {}

impl<T> Settled<T> {
    /// Drops the value, and gives back the memory if it was the caller's.
    pub fn into_memory(self) -> Option<&'static mut [MaybeUninit<u8>]> {
        if self.arena.on_heap {
            return None;
        }
        let this = ManuallyDrop::new(self);
        // SAFETY: the value is dropped once, after which nothing refers to the borrowed memory.
        unsafe {
            this.value.drop_in_place();
            Some(NonNull::slice_from_raw_parts(this.arena.start, this.arena.bytes).as_mut())
        }
    }
}

impl<T> Deref for Settled<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the value is initialized and owned until `self` is dropped.
        unsafe { self.value.as_ref() }
    }
}

impl<T> DerefMut for Settled<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`, and `self` is borrowed exclusively.
        unsafe { self.value.as_mut() }
    }
}

impl<T> Drop for Settled<T> {
    fn drop(&mut self) {
        // SAFETY: the value is initialized, and its memory is released only after this.
        unsafe { self.value.drop_in_place() }
    }
}

/// A vector of fixed capacity in an arena.
pub(crate) struct Table<T> {
    start: NonNull<T>,
    len: u32,
    capacity: u32,
}

// SAFETY: it owns its values, like a vector.
unsafe impl<T: Send> Send for Table<T> {}

impl<T> Table<T> {
    #[inline]
    pub fn is_full(&self) -> bool {
        self.len == self.capacity
    }

    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// Appends to a table that is known to have room.
    #[inline]
    pub fn push(&mut self, value: T) -> Id {
        if self.is_full() {
            broken_invariant();
        }
        let index = self.len as usize;
        // SAFETY: `index` is below the capacity, and nothing is stored there.
        unsafe { self.start.add(index).write(value) };
        self.len += 1;
        Id::at(index)
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        // SAFETY: the value was initialized, and is now outside the length.
        Some(unsafe { self.start.add(self.len as usize).read() })
    }

    #[inline]
    pub fn find(&self, id: Id) -> Option<&T> {
        self.get(id.index())
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + use<T> {
        (0..self.len as usize).map(Id::at)
    }
}

impl<T: Copy> Table<T> {
    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Appends `count` copies of `value`.
    pub fn extend_with(&mut self, count: u32, value: T) {
        for _ in 0..count {
            self.push(value);
        }
    }

    /// The value at `id`, after appending copies of `blank` until there is one.
    pub fn cover(&mut self, id: Id, blank: T) -> &mut T {
        while self.len() <= id.index() {
            self.push(blank);
        }
        &mut self[id]
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` values are initialized, and the arena outlives its tables.
        unsafe { core::slice::from_raw_parts(self.start.as_ptr(), self.len as usize) }
    }
}

impl<T> DerefMut for Table<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and no other table shares this memory.
        unsafe { core::slice::from_raw_parts_mut(self.start.as_ptr(), self.len as usize) }
    }
}

impl<T> Index<Id> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id) -> &T {
        self.get(id.index()).unwrap_or_else(|| broken_invariant())
    }
}

impl<T> IndexMut<Id> for Table<T> {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut T {
        self.get_mut(id.index()).unwrap_or_else(|| broken_invariant())
    }
}

impl<T> Drop for Table<T> {
    fn drop(&mut self) {
        // SAFETY: the values are initialized and never used again.
        unsafe { core::ptr::drop_in_place::<[T]>(&mut **self) }
    }
}

/// An arena for the tests of parts that need no backend.
#[cfg(test)]
pub(crate) fn settle_for_test<T>(bytes: u64, build: impl FnOnce(&mut Carver) -> T) -> Settled<T> {
    let bytes = bytes + table_bytes::<T>(1) + Arena::SLACK;
    let memory = std::boxed::Box::leak(std::boxed::Box::new_uninit_slice(bytes as usize));
    Arena::borrowed(memory).settle(bytes, build).unwrap()
}

/// Checks that `build` fits into `bytes`, and that they are no more than rounding asks for.
#[cfg(test)]
pub(crate) fn assert_takes<T>(bytes: u64, build: impl Fn(&mut Carver) -> T) {
    assert!(bytes < 1 << 24, "{bytes} bytes are too many for a test");
    settle_for_test(bytes, &build);
    let with_less = core::panic::AssertUnwindSafe(|| settle_for_test(bytes - 2 * GRAIN, &build));
    assert!(std::panic::catch_unwind(with_less).is_err(), "fewer than {bytes} bytes suffice");
}
