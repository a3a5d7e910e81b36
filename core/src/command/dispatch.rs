//! One run of a kernel: its grid, bindings and push constants.

use super::BufferSlice;
use crate::config::{cost_ns, nanoseconds};
use crate::format::Sampler;
use crate::handle::{Buffer, Image, Kernel};
use crate::kernel::Slot;
use core::time::Duration;

/// What can be bound: a [`Buffer`], a [`BufferSlice`], an [`Image`], an image with its
/// [`Sampler`] as a pair, or a sampler alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding(pub(crate) Bindable);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bindable {
    Buffer(BufferSlice),
    Image(Image, Option<Sampler>),
    Sampler(Sampler),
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
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Size {
    Groups([u32; 3]),
    Invocations([u32; 3]),
    Indirect(Buffer, u64),
}

/// Everything of a dispatch but its bindings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Header<'a> {
    pub kernel: Kernel,
    pub size: Size,
    pub push: &'a [u8],
    pub label: &'static str,
    pub cost_ns: u32,
    /// Whether a binding was dropped for want of room.
    pub overflowed: bool,
}

impl Header<'_> {
    pub fn with_push<'a>(&self, push: &'a [u8]) -> Header<'a> {
        let Self { kernel, size, label, cost_ns, overflowed, .. } = *self;
        Header { kernel, size, push, label, cost_ns, overflowed }
    }
}

/// A dispatch without its capacity in the type.
#[derive(Clone, Copy)]
pub(crate) struct DispatchRef<'a> {
    pub header: &'a Header<'a>,
    pub bindings: &'a [(Slot, Binding)],
}

/// One run of a kernel, with room for `N` bindings. It is checked when it is enqueued.
#[derive(Clone, Debug)]
pub struct Dispatch<'a, const N: usize = 16> {
    header: Header<'a>,
    bindings: heapless::Vec<(Slot, Binding), N>,
}

impl Dispatch<'_> {
    /// Runs this many workgroups on each axis.
    #[inline]
    pub fn new(kernel: Kernel, groups: [u32; 3]) -> Self {
        Self::with_capacity(kernel, groups)
    }

    /// Runs at least this many invocations on each axis, rounded up to whole workgroups.
    #[inline]
    pub fn global(kernel: Kernel, invocations: [u32; 3]) -> Self {
        Self::sized(kernel, Size::Invocations(invocations))
    }
}

impl<'a, const N: usize> Dispatch<'a, N> {
    /// Like [`Dispatch::new`], with room for `N` bindings: fewer for a small stack, or more.
    #[inline]
    pub fn with_capacity(kernel: Kernel, groups: [u32; 3]) -> Self {
        Self::sized(kernel, Size::Groups(groups))
    }

    #[inline]
    fn sized(kernel: Kernel, size: Size) -> Self {
        let header = Header { kernel, size, push: &[], label: "", cost_ns: 0, overflowed: false };
        Self { header, bindings: heapless::Vec::new() }
    }

    /// Reads the numbers of workgroups from three `u32` at `offset` of a buffer instead, when the
    /// dispatch runs.
    ///
    /// # Safety
    /// The numbers must then be within the device's `max_groups`, which no host can check.
    #[allow(unsafe_code)]
    pub unsafe fn indirect(&mut self, buffer: Buffer, offset: u64) -> &mut Self {
        self.header.size = Size::Indirect(buffer, offset);
        self
    }

    /// Binds a resource, replacing what the slot had. A slot that the kernel lacks is ignored,
    /// since optimizers drop unused bindings.
    #[inline]
    pub fn bind(&mut self, slot: impl Into<Slot>, resource: impl Into<Binding>) -> &mut Self {
        // Converting in each branch lets the usual one write the binding straight into place.
        let slot = slot.into();
        if self.bindings.is_full() || self.bindings.last().is_some_and(|(last, _)| *last >= slot) {
            self.bind_out_of_order(slot, resource.into());
        } else {
            _ = self.bindings.push((slot, resource.into()));
        }
        self
    }

    /// Keeps the bindings sorted, as a kernel's are.
    #[inline(never)]
    fn bind_out_of_order(&mut self, slot: Slot, resource: Binding) {
        let mut carried = (slot, resource);
        for bound in &mut self.bindings {
            if bound.0 == slot {
                return *bound = carried;
            } else if bound.0 > slot {
                core::mem::swap(bound, &mut carried);
            }
        }
        self.header.overflowed |= self.bindings.push(carried).is_err();
    }

    /// Sets the push constants, which must have the size that the kernel declares.
    #[inline]
    pub fn push<T: bytemuck::NoUninit>(&mut self, constants: &'a T) -> &mut Self {
        self.push_bytes(bytemuck::bytes_of(constants))
    }

    /// Sets the push constants from bytes.
    #[inline]
    pub fn push_bytes(&mut self, constants: &'a [u8]) -> &mut Self {
        self.header.push = constants;
        self
    }

    /// Declares about how long it runs, which counts against the stream's batch budget.
    #[inline]
    pub fn cost(&mut self, cost: Duration) -> &mut Self {
        self.header.cost_ns = cost_ns(nanoseconds(cost));
        self
    }

    /// A name for profiles and reports, in place of the kernel's.
    #[inline]
    pub fn label(&mut self, label: &'static str) -> &mut Self {
        self.header.label = label;
        self
    }

    pub(crate) fn retarget(&mut self, kernel: Kernel) -> &mut Self {
        self.header.kernel = kernel;
        self
    }

    #[inline]
    pub(crate) fn erased(&self) -> DispatchRef<'_> {
        DispatchRef { header: &self.header, bindings: &self.bindings }
    }
}
