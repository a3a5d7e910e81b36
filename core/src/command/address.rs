//! Ranges of buffers that a kernel reaches through pointers.

use super::BufferSlice;
use crate::kernel::Access;

/// A range that a dispatch reaches by its device address, and how it uses it.
///
/// The dispatch is ordered, and keeps the buffer alive, as if the range were bound. Give one to
/// [`Dispatch::push_address`] or as an argument of a launch. One that the kernel finds in memory,
/// where [`Context::address`] put it, goes to [`Dispatch::declare`].
///
/// [`Dispatch::push_address`]: crate::Dispatch::push_address
/// [`Dispatch::declare`]: crate::Dispatch::declare
/// [`Context::address`]: crate::Context::address
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub(crate) slice: BufferSlice,
    pub(crate) access: Access,
}

impl Address {
    /// A range that the kernel uses in this way.
    #[inline]
    pub fn new(range: impl Into<BufferSlice>, access: Access) -> Self {
        Self { slice: range.into(), access }
    }

    /// A range that the kernel only reads.
    #[inline]
    pub fn read(range: impl Into<BufferSlice>) -> Self {
        Self::new(range, Access::Read)
    }

    /// A range that the kernel may read and write.
    #[inline]
    pub fn write(range: impl Into<BufferSlice>) -> Self {
        Self::new(range, Access::Write)
    }
}
