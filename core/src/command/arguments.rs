//! The arguments of a typed launch. Nothing is dispatched unless they match the kernel in number,
//! type and offset.

use super::{Address, Bindable, Binding, BufferSlice, Dispatch, Element, Given};
use crate::error::{Error, Result};
use crate::format::Sampler;
use crate::handle::{Buffer, Image};
use crate::kernel::KernelInfo;
use crate::kernel::{Scalar, Slot};
use crate::limits::{MAX_BINDINGS, MAX_PUSH_BYTES};
use crate::spirv::sign_push_scalar;
use sealed::Pack;

/// What [`On::launch`](crate::On::launch) takes: one argument, or a tuple of up to 16.
///
/// - A [`Buffer`], [`BufferSlice`], [`Image`], [`Sampler`] or [`Binding`] goes to the kernel's next
///   binding. Give an image with its sampler as `Binding::from((image, sampler))`.
/// - A borrowed slice of [`Element`]s goes to the next binding too, which is an array.
/// - An [`Address`] goes to the next push constant, and declares its range.
/// - A number, a `bool` or a [`Scalar`] goes to the next push constant. An array of numbers is a
///   GLSL vector if it has 2 to 4 elements, and otherwise an array. Offsets follow std430.
/// - A tuple within the tuple stands for its elements: `((a, b, c),)` is `float[3]`, not `vec3`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an argument of a kernel",
    note = "pass buffers and images by value, and numbers with a fixed size, such as `len as u32`"
)]
pub trait Arguments: Pack {}

impl<T: Pack> Arguments for T {}

mod sealed {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not an argument of a kernel",
        note = "pass buffers and images by value, and numbers with a fixed size, such as `len as u32`"
    )]
    pub trait Pack {
        fn pack<'a>(&'a self, into: &mut super::Packed<'a>);
    }
}

/// Arguments, sorted into resources and push constants. The counts go on past the room for them,
/// so that an error can name them.
#[derive(Default)]
pub struct Packed<'a> {
    /// Resources and addresses.
    given: heapless::Vec<Given<'a>, MAX_BINDINGS>,
    resource_count: usize,
    address_count: usize,
    push: heapless::Vec<u8, MAX_PUSH_BYTES>,
    push_end: usize,
    push_signature: u64,
}

impl<'p> Packed<'p> {
    pub(crate) fn new(arguments: &'p impl Arguments) -> Self {
        let mut packed = Self::default();
        arguments.pack(&mut packed);
        packed.align(4);
        packed
    }

    fn resource(&mut self, resource: Binding) {
        self.resource_count += 1;
        _ = self.given.push(Given::One(resource));
    }

    fn array(&mut self, elements: &'p [impl Element]) {
        self.resource_count += 1;
        _ = self.given.push(Given::array(elements));
    }

    fn address(&mut self, address: Address) {
        self.scalar(0u64.into());
        self.address_count += 1;
        // Push constants that are too long for this are refused.
        let offset = (self.push_end - 8) as u16;
        _ = self.given.push(Given::One(Binding::of_address(address, Some(offset))));
    }

    fn align(&mut self, bytes: usize) {
        self.push_end = self.push_end.next_multiple_of(bytes.max(1));
        _ = self.push.resize(self.push_end, 0);
    }

    fn scalar(&mut self, value: Scalar) {
        let size = (value.ty().bytes() as usize).min(8);
        self.align(size);
        self.push_signature =
            sign_push_scalar(self.push_signature, self.push_end as u32, value.ty());
        self.push_end += size;
        _ = self.push.extend_from_slice(&value.bits().to_le_bytes()[..size]);
    }

    /// Gives the arguments to `dispatch`, if they are what `kernel` declares.
    pub(crate) fn apply<'a>(
        &'a self,
        kernel: &KernelInfo,
        dispatch: &mut Dispatch<'a, MAX_BINDINGS>,
    ) -> Result<()> {
        let refuse = |template, given: usize, needed: usize| {
            let error = Error::invalid(template).with_name(kernel.label());
            Err(error.with_amounts(given as u64, needed as u64))
        };
        let (bindings, given) = (kernel.bindings(), self.resource_count);
        // An optimizer may have dropped bindings before the last: then position is number.
        let by_number = bindings.last().is_some_and(|last| {
            last.slot.set() == 0 && usize::from(last.slot.binding()) + 1 == given
        });
        if given != bindings.len() && !by_number {
            let template = "kernel \"{name}\" takes {allowed} resources, not {asked}";
            return refuse(template, given, bindings.len());
        }
        let needed = kernel.push_bytes() as usize;
        if self.push_end != needed {
            let template = "kernel \"{name}\" takes {allowed} bytes by value, not {asked}; a number without a suffix is an i32 or an f64";
            return refuse(template, self.push_end, needed);
        }
        if kernel.push_signature.is_some_and(|declared| declared != self.push_signature) {
            let template = "kernel \"{name}\" takes values of other types, or at other offsets; give each number its type, as in 256u32";
            return refuse(template, 0, 0);
        }
        if self.address_count > 0 {
            let name = "the most resources and addresses in a launch";
            Error::check_limit(name, (given + self.address_count) as u64, MAX_BINDINGS as u64)?;
        }
        let mut position = 0;
        for &given in &self.given {
            if let Given::One(Binding(Bindable::Address { slice, access, pushed_at })) = given {
                dispatch.push_address(pushed_at.unwrap_or(0).into(), Address { slice, access });
                continue;
            }
            let in_order = bindings.get(usize::from(position)).filter(|_| !by_number);
            dispatch.give(in_order.map_or(Slot::new(0, position), |layout| layout.slot), || given);
            position += 1;
        }
        dispatch.push_bytes(&self.push);
        Ok(())
    }
}

macro_rules! pack {
    ($how:ident: $($ty:ty),*) => {$(
        impl Pack for $ty {
            fn pack<'a>(&'a self, into: &mut Packed<'a>) {
                into.$how((*self).into());
            }
        }
    )*};
}

pack!(resource: Buffer, BufferSlice, Image, Sampler, Binding);
pack!(address: Address);
pack!(scalar: bool, u8, u16, u32, u64, i8, i16, i32, i64, f32, f64, Scalar);

impl<T: Copy + Into<Scalar>, const N: usize> Pack for [T; N] {
    fn pack<'a>(&'a self, into: &mut Packed<'a>) {
        if let (Some(&first), 2..=4) = (self.first(), N) {
            into.align(first.into().ty().bytes() as usize * N.next_power_of_two());
        }
        self.iter().for_each(|&value| into.scalar(value.into()));
    }
}

impl<T: Element> Pack for &[T] {
    fn pack<'a>(&'a self, into: &mut Packed<'a>) {
        into.array(self);
    }
}

impl<T: Element, const N: usize> Pack for &[T; N] {
    fn pack<'a>(&'a self, into: &mut Packed<'a>) {
        into.array(*self);
    }
}

impl Pack for () {
    fn pack<'a>(&'a self, _: &mut Packed<'a>) {}
}

macro_rules! pack_tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Pack, $($rest: Pack),*> Pack for ($first, $($rest),*) {
            #[allow(non_snake_case, reason = "each element is named after its type")]
            fn pack<'a>(&'a self, into: &mut Packed<'a>) {
                let ($first, $($rest),*) = self;
                $first.pack(into);
                $($rest.pack(into);)*
            }
        }
        pack_tuples!($($rest)*);
    };
}

pack_tuples!(A B C D E F G H I J K L M N O P);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_take_their_std430_offsets() {
        let arguments = (1u8, 2u16, [3u8; 3], 4u8, true, 5u64, ((6u8, 7u8),), [8u8; 5]);
        let packed = Packed::new(&arguments);
        let expected = [
            [1, 0, 2, 0, 3, 3, 3, 4],
            [1, 0, 0, 0, 0, 0, 0, 0],
            [5, 0, 0, 0, 0, 0, 0, 0],
            [6, 7, 8, 8, 8, 8, 8, 0],
        ];
        assert_eq!(packed.push, expected.as_flattened());
    }

    #[test]
    fn values_past_the_room_are_still_counted() {
        assert_eq!(Packed::new(&([0u64; 40], 1u8)).push_end, 324);
    }
}
