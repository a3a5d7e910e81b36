//! Fills and copies between buffers and images.

use super::BufferSlice;
use crate::handle::{Buffer, Image};

/// Rows and slices of a buffer, for a strided copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strided {
    pub(crate) buffer: Buffer,
    pub(crate) offset: u64,
    pub(crate) row_pitch: u64,
    pub(crate) slice_pitch: u64,
}

impl Strided {
    /// Rows that start `row_pitch` bytes apart, the first at `offset`.
    pub const fn rows(buffer: Buffer, offset: u64, row_pitch: u64) -> Self {
        Self::slices(buffer, offset, row_pitch, 0)
    }

    /// Slices of such rows that start `slice_pitch` bytes apart.
    pub const fn slices(buffer: Buffer, offset: u64, row_pitch: u64, slice_pitch: u64) -> Self {
        Self { buffer, offset, row_pitch, slice_pitch }
    }
}

/// A box of texels of an image. An [`Image`] converts into all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageSlice {
    pub(crate) image: Image,
    pub(crate) origin: [u32; 3],
    pub(crate) extent: Option<[u32; 3]>,
}

impl Image {
    /// A box of this image. In a 2-D image it has origin 0 and extent 1 on the third axis.
    pub const fn slice(self, origin: [u32; 3], extent: [u32; 3]) -> ImageSlice {
        ImageSlice { image: self, origin, extent: Some(extent) }
    }
}

impl From<Image> for ImageSlice {
    fn from(image: Image) -> Self {
        Self { image, origin: [0; 3], extent: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Movement {
    Fill(BufferSlice, u32),
    Copy(BufferSlice, BufferSlice),
    CopyStrided(Strided, Strided, [u64; 3]),
    ToImage(BufferSlice, ImageSlice),
    FromImage(ImageSlice, BufferSlice),
    BetweenImages(ImageSlice, Image, [u32; 3]),
}

/// A fill or a copy. It is checked when it is enqueued.
///
/// Where a copy's length follows from its other side, a buffer range either has that length or is
/// open-ended: a whole buffer, or `buffer.slice(offset..)`. The two sides must not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub(crate) movement: Movement,
    pub(crate) label: &'static str,
}

impl Transfer {
    /// Repeats the little-endian bytes of `value` from the start of a range to its end.
    ///
    /// In a list, the range's offset and length are multiples of 4.
    pub fn fill(range: impl Into<BufferSlice>, value: u32) -> Self {
        Self { movement: Movement::Fill(range.into(), value), label: "fill" }
    }

    /// Copies all of `from`.
    pub fn copy(from: impl Into<BufferSlice>, to: impl Into<BufferSlice>) -> Self {
        Self { movement: Movement::Copy(from.into(), to.into()), label: "copy" }
    }

    /// Copies `extent[2]` slices of `extent[1]` rows of `extent[0]` bytes; at most 2^20 rows.
    ///
    /// For ordering, each side counts as used from its first byte to its last.
    pub fn copy_strided(from: Strided, to: Strided, extent: [u64; 3]) -> Self {
        Self { movement: Movement::CopyStrided(from, to, extent), label: "strided copy" }
    }

    /// Copies tightly packed texels, from an offset that is a multiple of 4 and of the texel size.
    pub fn copy_to_image(from: impl Into<BufferSlice>, to: impl Into<ImageSlice>) -> Self {
        Self { movement: Movement::ToImage(from.into(), to.into()), label: "copy to image" }
    }

    /// Copies texels, tightly packed, to an offset that is a multiple of 4 and of the texel size.
    pub fn copy_from_image(from: impl Into<ImageSlice>, to: impl Into<BufferSlice>) -> Self {
        Self { movement: Movement::FromImage(from.into(), to.into()), label: "copy from image" }
    }

    /// Copies texels to `origin` of an image with the same format and number of dimensions.
    pub fn copy_image(from: impl Into<ImageSlice>, to: Image, origin: [u32; 3]) -> Self {
        Self { movement: Movement::BetweenImages(from.into(), to, origin), label: "copy image" }
    }

    /// A name for profiles and reports.
    #[must_use]
    pub const fn label(mut self, label: &'static str) -> Self {
        self.label = label;
        self
    }
}
