//! What a kernel expects at each binding.

use crate::format::{Format, Numeric};

/// Where a resource is bound. Made from a binding number in set 0, or from `(set, binding)`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);

impl Slot {
    /// Binding `binding` of descriptor set `set`.
    #[inline]
    pub const fn new(set: u16, binding: u16) -> Self {
        Self((set as u32) << 16 | binding as u32)
    }

    /// The descriptor set.
    pub const fn set(self) -> u16 {
        (self.0 >> 16) as u16
    }

    /// The binding within the set.
    pub const fn binding(self) -> u16 {
        self.0 as u16
    }
}

impl core::fmt::Debug for Slot {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "Slot({}.{})", self.set(), self.binding())
    }
}

impl From<u16> for Slot {
    #[inline]
    fn from(binding: u16) -> Self {
        Self::new(0, binding)
    }
}

impl From<(u16, u16)> for Slot {
    #[inline]
    fn from((set, binding): (u16, u16)) -> Self {
        Self::new(set, binding)
    }
}

/// How a command uses a range of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Access {
    /// It only reads.
    Read,
    /// It may read and write.
    Write,
    /// It may read and write, but needs no order among other `Shared` uses: they are atomics, or
    /// they touch different bytes.
    Shared,
}

impl Access {
    /// Whether two uses of the same bytes must be ordered.
    #[inline]
    pub(crate) fn conflicts_with(self, other: Self) -> bool {
        self != other || self == Self::Write
    }
}

/// The image or texel buffer that a binding expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ImageLayout {
    /// 1, 2 or 3, not counting layers.
    pub dimensions: u8,
    /// Whether it has layers.
    pub arrayed: bool,
    /// How the kernel sees the channels.
    pub numeric: Numeric,
    /// The format, if the kernel declares one.
    pub format: Option<Format>,
}

impl ImageLayout {
    /// An image binding without layers.
    pub const fn new(dimensions: u8, numeric: Numeric, format: Option<Format>) -> Self {
        Self { dimensions, arrayed: false, numeric, format }
    }
}

/// The kind of resource that a binding expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BindingKind {
    /// A range of a buffer.
    StorageBuffer,
    /// A small range of a buffer that is only read.
    UniformBuffer,
    /// An image whose texels are loaded and stored.
    StorageImage(ImageLayout),
    /// An image that is fetched from, or sampled with a separate sampler.
    SampledImage(ImageLayout),
    /// An image with its sampler.
    CombinedImageSampler(ImageLayout),
    /// A sampler alone.
    Sampler,
    /// A range of a buffer whose texels are loaded and stored.
    StorageTexelBuffer(ImageLayout),
    /// A range of a buffer whose texels are fetched.
    UniformTexelBuffer(ImageLayout),
}

impl BindingKind {
    /// Whether kernels can write this kind.
    pub(crate) fn is_storage(self) -> bool {
        matches!(self, Self::StorageBuffer | Self::StorageImage(_) | Self::StorageTexelBuffer(_))
    }
}

/// How many elements an array of descriptors takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayLength {
    /// The module fixes the length.
    Exactly(u16),
    /// Each dispatch gives from one to this many.
    UpTo(u16),
}

impl ArrayLength {
    /// The longest array.
    pub const MAX: u16 = i16::MAX as u16;

    /// The descriptors that a layout has room for.
    pub const fn most(self) -> u16 {
        let (Self::Exactly(length) | Self::UpTo(length)) = self;
        length
    }
}

/// One binding of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct BindingLayout {
    /// Where it is bound.
    pub slot: Slot,
    /// What is bound there.
    pub kind: BindingKind,
    /// How the kernel uses it.
    pub access: Access,
    /// 0 for one descriptor, and negative for [`ArrayLength::UpTo`]: so it fits in the padding.
    length: i16,
}

impl BindingLayout {
    /// A binding of any kind.
    pub const fn new(slot: Slot, kind: BindingKind, access: Access) -> Self {
        Self { slot, kind, access, length: 0 }
    }

    /// An array of such bindings. A length is raised to 1, or cut to [`ArrayLength::MAX`].
    #[must_use]
    pub fn array_of(self, length: ArrayLength) -> Self {
        let most = length.most().clamp(1, ArrayLength::MAX) as i16;
        Self { length: if matches!(length, ArrayLength::UpTo(_)) { -most } else { most }, ..self }
    }

    /// Its length, if it is an array of descriptors.
    #[inline]
    pub const fn array(&self) -> Option<ArrayLength> {
        match self.length {
            0 => None,
            1.. => Some(ArrayLength::Exactly(self.length.unsigned_abs())),
            _ => Some(ArrayLength::UpTo(self.length.unsigned_abs())),
        }
    }

    /// A storage buffer in set 0.
    pub const fn storage(binding: u16, access: Access) -> Self {
        Self::new(Slot::new(0, binding), BindingKind::StorageBuffer, access)
    }
}

#[cfg(test)]
mod tests {
    use super::{ArrayLength::*, *};

    #[test]
    fn the_length_of_an_array_is_kept_within_its_bounds() {
        let single = BindingLayout::new(Slot::new(0, 0), BindingKind::StorageBuffer, Access::Read);
        assert_eq!(single.array(), None);
        for length in [Exactly, UpTo] {
            for (given, kept) in [(0, 1), (3, 3), (u16::MAX, ArrayLength::MAX)] {
                assert_eq!(single.array_of(length(given)).array(), Some(length(kept)));
            }
        }
    }
}
