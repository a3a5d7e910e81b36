//! What a dispatch is given at one slot: a resource, an address, or a borrowed array of either.

use super::{Address, BufferSlice, CommandSlot};
use crate::format::{Format, Sampler};
use crate::handle::{Buffer, Image};
use crate::kernel::Access;

/// What can be bound: a [`Buffer`], a [`BufferSlice`], an [`Image`], an image with its
/// [`Sampler`] as a pair, or a sampler alone. A texel buffer whose [`Format`] the kernel does not
/// declare is a pair too: the buffer or slice, and the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding(pub(crate) Bindable);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bindable {
    Buffer(BufferSlice),
    Image(Image, Option<Sampler>),
    Sampler(Sampler),
    Texels(BufferSlice, Format),
    /// The fields of an [`Address`], which pack better here, and where it is pushed.
    Address {
        slice: BufferSlice,
        access: Access,
        pushed_at: Option<u16>,
    },
}

impl Binding {
    #[inline]
    pub(crate) fn of_address(Address { slice, access }: Address, pushed_at: Option<u16>) -> Self {
        Self(Bindable::Address { slice, access, pushed_at })
    }
}

macro_rules! binding_from {
    ($($from:ty: |$value:pat_param| $bindable:expr;)*) => {$(
        impl From<$from> for Binding {
            #[inline]
            fn from($value: $from) -> Self {
                Self($bindable)
            }
        }
    )*};
}

binding_from! {
    Buffer: |buffer| Bindable::Buffer(buffer.into());
    BufferSlice: |slice| Bindable::Buffer(slice);
    Image: |image| Bindable::Image(image, None);
    (Image, Sampler): |(image, sampler)| Bindable::Image(image, Some(sampler));
    Sampler: |sampler| Bindable::Sampler(sampler);
    (Buffer, Format): |(buffer, format)| Bindable::Texels(buffer.into(), format);
    (BufferSlice, Format): |(slice, format)| Bindable::Texels(slice, format);
}

/// An element of an array of descriptors: a [`Buffer`], a [`BufferSlice`], an [`Image`], or
/// anything else as a [`Binding`].
pub trait Element: sealed::Lend {}

impl<T: sealed::Lend> Element for T {}

mod sealed {
    pub trait Lend: Sized {
        fn lend(elements: &[Self]) -> super::Given<'_>;
    }
}

/// It is public only so that sealed traits can name it.
#[derive(Clone, Copy, Debug)]
pub enum Given<'a> {
    One(Binding),
    Buffers(&'a [Buffer]),
    Slices(&'a [BufferSlice]),
    Images(&'a [Image]),
    Bindings(&'a [Binding]),
    /// Declared, and not pushed.
    Addresses(&'a [Address]),
    /// As a command list keeps any of the above.
    Slots(&'a [CommandSlot]),
}

macro_rules! elements {
    ($($element:ty: $variant:ident),*) => {$(
        impl sealed::Lend for $element {
            fn lend(elements: &[Self]) -> Given<'_> {
                Given::$variant(elements)
            }
        }
    )*};
}

elements!(Buffer: Buffers, BufferSlice: Slices, Image: Images, Binding: Bindings);

impl<'a> Given<'a> {
    pub(crate) fn array(elements: &'a [impl Element]) -> Self {
        sealed::Lend::lend(elements)
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::One(_) => 1,
            Self::Buffers(all) => all.len(),
            Self::Slices(all) => all.len(),
            Self::Images(all) => all.len(),
            Self::Bindings(all) => all.len(),
            Self::Addresses(all) => all.len(),
            Self::Slots(all) => all.len(),
        }
    }

    #[inline]
    pub(crate) fn elements(&self) -> impl Iterator<Item = Binding> {
        (0..self.len()).filter_map(|at| match *self {
            Self::One(only) => Some(only),
            Self::Buffers(all) => all.get(at).map(|&it| it.into()),
            Self::Slices(all) => all.get(at).map(|&it| it.into()),
            Self::Images(all) => all.get(at).map(|&it| it.into()),
            Self::Bindings(all) => all.get(at).copied(),
            Self::Addresses(all) => all.get(at).map(|&it| Binding::of_address(it, None)),
            Self::Slots(all) => all.get(at)?.element(),
        })
    }
}
