//! A pointer to memory that the host shares with the device.
#![allow(unsafe_code)]

use core::ops::Range;
use core::ptr::NonNull;

/// The start of a mapped block or buffer.
#[derive(Clone, Copy)]
pub(crate) struct Mapping(pub NonNull<u8>);

// SAFETY: mapped memory belongs to no thread, and is reached only through the context.
unsafe impl Send for Mapping {}

impl Mapping {
    /// The mapping that starts `offset` bytes further on.
    ///
    /// # Safety
    /// `offset` is within the mapped memory.
    pub unsafe fn at(self, offset: u64) -> Self {
        // SAFETY: the caller's promise; mapped memory fits the address space.
        Self(unsafe { self.0.add(offset as usize) })
    }

    /// # Safety
    /// `range` is within the mapped memory.
    pub unsafe fn bytes(self, range: Range<u64>) -> NonNull<[u8]> {
        // SAFETY: the caller's promise.
        let start = unsafe { self.at(range.start) }.0;
        NonNull::slice_from_raw_parts(start, (range.end - range.start) as usize)
    }
}
