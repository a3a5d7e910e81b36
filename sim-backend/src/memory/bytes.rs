//! Raw storage that the host may hold pointers into, and that costs memory only where it is touched.

use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use core::{ops::Range, ptr::NonNull};

/// What a mapped pointer is aligned to at least (Vulkan's `minMemoryMapAlignment`), and more.
const MAP_ALIGNMENT: usize = 256;

/// The first byte of some storage: the simulator's own, or imported.
#[derive(Clone, Copy)]
pub(crate) struct Start(pub NonNull<u8>);

// SAFETY: the bytes are plain memory that the simulator reaches only under the device's lock.
unsafe impl Send for Start {}

impl Start {
    /// A pointer to byte `offset`.
    pub fn at(self, offset: u64) -> *mut u8 {
        self.0.as_ptr().wrapping_add(offset as usize)
    }

    /// A pointer to the bytes of `range`.
    pub fn slice(self, range: &Range<u64>) -> *mut [u8] {
        core::ptr::slice_from_raw_parts_mut(
            self.at(range.start),
            (range.end - range.start) as usize,
        )
    }
}

/// Zeroed storage.
pub(super) struct Storage {
    allocation: Start,
    layout: Layout,
}

impl Storage {
    /// `None` if the host has no such memory.
    pub fn new(bytes: u64) -> Option<Self> {
        // Aligned by hand: asked for an alignment, the allocator would write every page to zero it.
        let padded = usize::try_from(bytes).ok()?.checked_add(MAP_ALIGNMENT)?;
        let layout = Layout::array::<u8>(padded).ok()?;
        // SAFETY: the size is not zero.
        let allocation = NonNull::new(unsafe { alloc_zeroed(layout) })?;
        Some(Self { allocation: Start(allocation), layout })
    }

    pub fn start(&self) -> Start {
        let padding = self.allocation.0.addr().get().wrapping_neg() % MAP_ALIGNMENT;
        // SAFETY: the allocation has `MAP_ALIGNMENT` spare bytes.
        Start(unsafe { self.allocation.0.add(padding) })
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // SAFETY: `new` allocated this with the same layout.
        unsafe { dealloc(self.allocation.0.as_ptr(), self.layout) }
    }
}
