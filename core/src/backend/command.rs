//! The commands that a backend records, generic over its buffer and image types.

use crate::format::{Format, Sampler};
use crate::kernel::Access;

/// Which of the program's calls a command comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The call's sequence number, as in [`Note`](super::Note); 0 for the core's own commands.
    pub sequence: u64,
    /// The caller's label, or else the kernel's, or the name of the operation.
    pub label: &'static str,
}

impl Origin {
    /// The label of a fill that only an [observing](super::Backend::is_observing) backend gets: an
    /// uninitialized buffer takes over a freed one here, and holds no value from this point on.
    pub const DISCARD: &'static str = "discard what a freed buffer held";

    /// The origin of the call with this sequence number.
    pub const fn new(sequence: u64, label: &'static str) -> Self {
        Self { sequence, label }
    }
}

/// A dependency on everything earlier in the queue, also in earlier batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Barrier {
    /// A full memory dependency over the compute, transfer and indirect stages that the queue has.
    Device,
    /// Makes device writes available to the host.
    Host,
}

/// Derived, these would ask the same of the backend's objects, which are only borrowed.
macro_rules! copy {
    ($($name:ident<$($object:ident),*>),*) => {$(
        impl<$($object),*> Copy for $name<'_, $($object),*> {}
        impl<$($object),*> Clone for $name<'_, $($object),*> {
            fn clone(&self) -> Self {
                *self
            }
        }
    )*};
}

copy!(Target<B, I>, Command<B, I>, Grid<B>, Bound<B, I>);

/// A buffer or an image.
#[derive(Debug)]
pub enum Target<'a, Buffer, Image> {
    /// A buffer.
    Buffer(&'a Buffer),
    /// An image.
    Image(&'a Image),
}

/// Where the rows of a strided copy lie in a buffer. Rows never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pitched {
    /// The first byte of the first row.
    pub offset: u64,
    /// Bytes from one row to the next.
    pub row_pitch: u64,
    /// Bytes from one slice to the next.
    pub slice_pitch: u64,
}

/// A box of texels. Layers take the axis after the image's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageRegion {
    /// The first texel.
    pub origin: [u32; 3],
    /// Texels on each axis.
    pub extent: [u32; 3],
}

/// Any command but a dispatch. The two ranges of a copy never overlap.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Command<'a, Buffer, Image> {
    /// A barrier.
    Barrier(Barrier),
    /// Repeats the little-endian bytes of `value`. `offset` and `bytes` are multiples of 4.
    Fill { buffer: &'a Buffer, offset: u64, bytes: u64, value: u32 },
    /// Copies bytes, at any alignment.
    Copy { from: &'a Buffer, from_offset: u64, to: &'a Buffer, to_offset: u64, bytes: u64 },
    /// Copies `extent[2]` slices of `extent[1]` rows of `extent[0]` bytes.
    CopyStrided {
        from: &'a Buffer,
        from_rows: Pitched,
        to: &'a Buffer,
        to_rows: Pitched,
        extent: [u64; 3],
    },
    /// Prepares a new image for every use and sets it to zero. It counts as a transfer write.
    InitializeImage(&'a Image),
    /// Copies tightly packed texels. `offset` is a multiple of 4 and of the texel size.
    CopyToImage { from: &'a Buffer, offset: u64, to: &'a Image, region: ImageRegion },
    /// Copies texels, packing them tightly. `offset` is a multiple of 4 and of the texel size.
    CopyFromImage { from: &'a Image, region: ImageRegion, to: &'a Buffer, offset: u64 },
    /// Copies texels between images of one format and number of dimensions, both with layers or
    /// neither.
    CopyImage { from: &'a Image, region: ImageRegion, to: &'a Image, to_origin: [u32; 3] },
    /// Resets timestamps `0..count`. It comes before any of them is written.
    ResetTimestamps { count: u32 },
    /// Writes a timestamp. With `end` it is the time at which earlier commands had finished, and
    /// otherwise the time at which later ones could start.
    Timestamp { index: u32, end: bool },
}

impl<'a, Buffer, Image> Command<'a, Buffer, Image> {
    /// The same command on other objects, for a backend that wraps another.
    #[inline]
    pub fn map<ToBuffer, ToImage>(
        self,
        buffer: impl Fn(&'a Buffer) -> &'a ToBuffer,
        image: impl Fn(&'a Image) -> &'a ToImage,
    ) -> Command<'a, ToBuffer, ToImage> {
        match self {
            Self::Barrier(barrier) => Command::Barrier(barrier),
            Self::Fill { buffer: target, offset, bytes, value } => {
                Command::Fill { buffer: buffer(target), offset, bytes, value }
            }
            Self::Copy { from, from_offset, to, to_offset, bytes } => {
                Command::Copy { from: buffer(from), from_offset, to: buffer(to), to_offset, bytes }
            }
            Self::CopyStrided { from, from_rows, to, to_rows, extent } => {
                let (from, to) = (buffer(from), buffer(to));
                Command::CopyStrided { from, from_rows, to, to_rows, extent }
            }
            Self::InitializeImage(target) => Command::InitializeImage(image(target)),
            Self::CopyToImage { from, offset, to, region } => {
                Command::CopyToImage { from: buffer(from), offset, to: image(to), region }
            }
            Self::CopyFromImage { from, region, to, offset } => {
                Command::CopyFromImage { from: image(from), region, to: buffer(to), offset }
            }
            Self::CopyImage { from, region, to, to_origin } => {
                Command::CopyImage { from: image(from), region, to: image(to), to_origin }
            }
            Self::ResetTimestamps { count } => Command::ResetTimestamps { count },
            Self::Timestamp { index, end } => Command::Timestamp { index, end },
        }
    }
}

/// How many workgroups a dispatch runs.
#[derive(Debug)]
pub enum Grid<'a, Buffer> {
    /// This many on each axis; never zero.
    Groups([u32; 3]),
    /// The three `u32` at this offset of a buffer, read in the indirect stage.
    Indirect(&'a Buffer, u64),
}

impl<'a, Buffer> Grid<'a, Buffer> {
    /// The same grid in another buffer, for a backend that wraps another.
    #[inline]
    pub fn map<To>(self, buffer: impl Fn(&'a Buffer) -> &'a To) -> Grid<'a, To> {
        match self {
            Self::Groups(groups) => Grid::Groups(groups),
            Self::Indirect(source, offset) => Grid::Indirect(buffer(source), offset),
        }
    }
}

/// What is bound at one slot of a dispatch.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Bound<'a, Buffer, Image> {
    /// A range of a buffer, with the access that the core ordered it for.
    Buffer { buffer: &'a Buffer, offset: u64, bytes: u64, access: Access },
    /// A whole image, with a sampler where the binding is a combined one.
    Image { image: &'a Image, sampler: Option<Sampler>, access: Access },
    /// A sampler alone.
    Sampler(Sampler),
    /// Whole texels of a buffer, with `Feature::TexelBuffers`.
    Texels { buffer: &'a Buffer, offset: u64, bytes: u64, format: Format, access: Access },
    /// An array of descriptors, with `Feature::DescriptorArrays`. Its `len` elements come next.
    Array { len: u32 },
}

impl<'a, Buffer, Image> Bound<'a, Buffer, Image> {
    /// The same binding of other objects, for a backend that wraps another.
    #[inline]
    pub fn map<ToBuffer, ToImage>(
        self,
        to_buffer: impl Fn(&'a Buffer) -> &'a ToBuffer,
        to_image: impl Fn(&'a Image) -> &'a ToImage,
    ) -> Bound<'a, ToBuffer, ToImage> {
        match self {
            Self::Buffer { buffer, offset, bytes, access } => {
                Bound::Buffer { buffer: to_buffer(buffer), offset, bytes, access }
            }
            Self::Image { image, sampler, access } => {
                Bound::Image { image: to_image(image), sampler, access }
            }
            Self::Sampler(sampler) => Bound::Sampler(sampler),
            Self::Texels { buffer, offset, bytes, format, access } => {
                Bound::Texels { buffer: to_buffer(buffer), offset, bytes, format, access }
            }
            Self::Array { len } => Bound::Array { len },
        }
    }
}
