//! One run of a kernel: its grid, bindings, addresses and push constants.

use super::{Address, Bindable, Binding, BufferSlice, Element, Given};
use crate::config::{cost_ns, nanoseconds};
use crate::handle::{Buffer, Kernel};
use crate::kernel::Slot;
use core::mem::ManuallyDrop;
use core::time::Duration;

/// Addresses are kept as bindings of a set that no device has, and so come last. One that is pushed
/// has its offset as its number, and those that are only declared are numbered from `DECLARED`.
const ADDRESSES: u16 = u16::MAX;
const DECLARED: u16 = 1 << 15;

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
    pub has_addresses: bool,
}

impl Header<'_> {
    pub fn with_push<'a>(&self, push: &'a [u8]) -> Header<'a> {
        let Self { kernel, size, label, cost_ns, overflowed, has_addresses, .. } = *self;
        Header { kernel, size, push, label, cost_ns, overflowed, has_addresses }
    }
}

/// A dispatch without its capacity in the type.
#[derive(Clone, Copy)]
pub(crate) struct DispatchRef<'a> {
    pub header: &'a Header<'a>,
    pub bindings: &'a [(Slot, Given<'a>)],
}

impl<'a> DispatchRef<'a> {
    /// Each binding that is a range of a buffer, and `None` for each other.
    #[inline(always)]
    pub fn buffers(&self) -> impl ExactSizeIterator<Item = Option<(Slot, BufferSlice)>> {
        self.bindings.iter().map(|(slot, given)| match given {
            Given::One(Binding(Bindable::Buffer(slice))) => Some((*slot, *slice)),
            _ => None,
        })
    }

    /// The addresses among the bindings: first those that are pushed, by offset.
    #[inline]
    pub fn addresses(&self) -> &'a [(Slot, Given<'a>)] {
        let count = self.bindings.iter().take_while(|(slot, _)| slot.set() != ADDRESSES).count();
        self.bindings.get(count..).unwrap_or_default()
    }
}

/// One run of a kernel, with room for `N` bindings and addresses; a slice of either counts once.
/// It is checked when it is enqueued.
#[derive(Clone, Debug)]
pub struct Dispatch<'a, const N: usize = 16> {
    header: Header<'a>,
    /// They need no drop, and with one, all that they borrow would have to outlive the dispatch.
    bindings: ManuallyDrop<heapless::Vec<(Slot, Given<'a>), N>>,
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
        let (push, overflowed, has_addresses) = (&[], false, false);
        let header =
            Header { kernel, size, push, label: "", cost_ns: 0, overflowed, has_addresses };
        Self { header, bindings: ManuallyDrop::new(heapless::Vec::new()) }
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
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline)]
    pub fn bind(&mut self, slot: impl Into<Slot>, resource: impl Into<Binding>) -> &mut Self {
        self.give(slot.into(), || Given::One(resource.into()))
    }

    /// Binds the elements of an array of descriptors: all of them if the kernel fixes its length,
    /// and otherwise from one to [`KernelDesc::array_lengths`](crate::KernelDesc::array_lengths).
    pub fn bind_array(&mut self, slot: impl Into<Slot>, elements: &'a [impl Element]) -> &mut Self {
        self.give(slot.into(), || Given::array(elements))
    }

    /// Puts an address into the eight bytes of the push constants at `offset`, replacing any that
    /// was there, and declares its range. Addresses at the end need no bytes [pushed] for them.
    ///
    /// [pushed]: Self::push
    #[inline]
    pub fn push_address(&mut self, offset: usize, address: Address) -> &mut Self {
        // The check refuses an offset that is cut short here.
        let offset = offset.min(usize::from(DECLARED) - 8) as u16;
        self.header.has_addresses = true;
        let given = || Given::One(Binding::of_address(address, Some(offset)));
        self.give(Slot::new(ADDRESSES, offset), given)
    }

    /// Adds a range that the kernel reaches by an address which it finds elsewhere.
    pub fn declare(&mut self, address: Address) -> &mut Self {
        self.add_declared(Given::One(Binding::of_address(address, None)))
    }

    /// Adds any number of such ranges.
    #[inline]
    pub fn declare_all(&mut self, addresses: &'a [Address]) -> &mut Self {
        if addresses.is_empty() { self } else { self.add_declared(Given::Addresses(addresses)) }
    }

    fn add_declared(&mut self, given: Given<'a>) -> &mut Self {
        self.header.has_addresses = true;
        self.give(Slot::new(ADDRESSES, DECLARED | self.bindings.len() as u16), || given)
    }

    #[inline(always)]
    pub(super) fn give(&mut self, slot: Slot, given: impl FnOnce() -> Given<'a>) -> &mut Self {
        // Converting in each branch lets the usual one write the binding straight into place.
        if self.bindings.is_full() || self.bindings.last().is_some_and(|(last, _)| *last >= slot) {
            self.bind_out_of_order(slot, given());
        } else {
            _ = self.bindings.push((slot, given()));
        }
        self
    }

    /// Keeps the bindings sorted, as a kernel's are.
    #[inline(never)]
    fn bind_out_of_order(&mut self, slot: Slot, resource: Given<'a>) {
        let mut carried = (slot, resource);
        for bound in self.bindings.iter_mut() {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// It only has to compile.
    fn _a_dispatch_may_borrow_what_is_declared_after_it(lasting: Dispatch<'static>) {
        let mut dispatch = lasting;
        let push = 7u32;
        dispatch.push(&push);
    }
}
