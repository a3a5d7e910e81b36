//! Turns Rust functions into Vulkan entry points. No panic gets past these.
//!
//! A function's parameters mirror its command's, with references for pointers that cannot be null.
//! The entry point of a `void` command returns a code too, which the caller never reads.

use ash::vk;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use tidegate_sim::FindingKind;

use crate::device::{Call, Device};
use crate::failure::{Failure, Result};

/// The address of an entry point, or null.
pub type Address = *const ();

/// What a dispatchable handle points to.
#[repr(C)]
pub struct Dispatchable<T> {
    /// The loader checks this word, and then keeps its own pointer there.
    loader: AtomicUsize,
    pub value: T,
}

impl<T> Dispatchable<T> {
    pub fn new(value: T) -> Arc<Self> {
        Arc::new(Self { loader: AtomicUsize::new(0x01CD_C0DE), value })
    }

    pub fn handle<H: vk::Handle>(&self) -> H {
        H::from_raw(std::ptr::from_ref(self).expose_provenance() as u64)
    }

    /// A handle that keeps the object alive until [`Self::release`].
    pub fn leak<H: vk::Handle>(self: Arc<Self>) -> H {
        H::from_raw(Arc::into_raw(self).expose_provenance() as u64)
    }

    /// # Safety
    /// `handle` is null, or came from [`Self::leak`] and is not used again.
    pub unsafe fn release(handle: u64) {
        if handle != 0 {
            // SAFETY: `leak` gave up this reference with `into_raw`, and it is taken back only once.
            drop(unsafe {
                Arc::from_raw(std::ptr::with_exposed_provenance::<Self>(handle as usize))
            });
        }
    }
}

/// A `VkDevice`, `VkQueue` or `VkCommandBuffer`.
pub type Subject = Dispatchable<Arc<Device>>;

/// What a function gives the program when it succeeds.
pub trait Reply {
    type Raw;
    fn raw(result: std::result::Result<Self, vk::Result>) -> Self::Raw
    where
        Self: Sized;
}

impl Reply for () {
    type Raw = vk::Result;
    fn raw(result: std::result::Result<(), vk::Result>) -> vk::Result {
        result.err().unwrap_or(vk::Result::SUCCESS)
    }
}

impl Reply for u64 {
    type Raw = u64;
    fn raw(result: std::result::Result<u64, vk::Result>) -> u64 {
        result.unwrap_or(0)
    }
}

impl Reply for Address {
    type Raw = Address;
    fn raw(result: std::result::Result<Address, vk::Result>) -> Address {
        result.unwrap_or(std::ptr::null())
    }
}

fn guarded<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Failure::Mistake(
            FindingKind::Panic,
            "the driver panicked, which is a bug in tidegate".into(),
        ))
    })
}

fn without_device<R: Reply>(name: &str, work: impl FnOnce() -> Result<R>) -> R::Raw {
    R::raw(guarded(work).map_err(|failure| {
        let (code, text) = match failure {
            Failure::Code(code) => return code,
            Failure::Refusal(code, text) => (code, text),
            Failure::Mistake(_, text) => (vk::Result::ERROR_INITIALIZATION_FAILED, text),
        };
        crate::gpu::say(&format!("{name}: {text}"));
        code
    }))
}

pub fn on_device<R: Reply>(
    subject: *const Subject,
    name: &'static str,
    work: impl FnOnce(Call<'_>) -> Result<R>,
) -> R::Raw {
    // SAFETY: the loader has just read the same live object, to find this entry point.
    let device = unsafe { &*subject }.value.clone();
    let call = Call { device: &device, name, subject: subject.addr() as u64 };
    device.gpu.note_call(name);
    let traced = || (work(call), call.trace()).0;
    R::raw(guarded(traced).map_err(|failure| {
        guarded(|| Ok(call.fail(failure))).unwrap_or(vk::Result::ERROR_DEVICE_LOST)
    }))
}

/// The only value of the type of a function, or of a closure that captures nothing.
fn only_value<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: it has no bytes, and whoever named this type has shown a value of it.
    unsafe { std::mem::zeroed() }
}

/// A function that needs no device.
pub trait Plain<Signature> {
    fn address<N: Fn() -> &'static str + Copy>(self, name: N) -> Address;
}

/// A function that takes a [`Call`] in place of its command's first parameter.
pub trait OnDevice<Signature> {
    fn address<N: Fn() -> &'static str + Copy>(self, name: N) -> Address;
}

macro_rules! arities {
    () => { arities!(@one); };
    ($first:ident $($rest:ident)*) => { arities!(@one $first $($rest)*); arities!($($rest)*); };
    (@one $($A:ident)*) => {
        #[allow(non_snake_case, reason = "each parameter is named after its type")]
        impl<F: Fn($($A),*) -> Result<R> + Copy, R: Reply, $($A),*> Plain<(R, $($A),*)> for F {
            fn address<N: Fn() -> &'static str + Copy>(self, _: N) -> Address {
                extern "system" fn entry<N, F, R: Reply, $($A),*>($($A: $A),*) -> R::Raw
                where
                    N: Fn() -> &'static str + Copy,
                    F: Fn($($A),*) -> Result<R> + Copy,
                {
                    without_device(only_value::<N>()(), || only_value::<F>()($($A),*))
                }
                entry::<N, F, R, $($A),*> as Address
            }
        }

        #[allow(non_snake_case, reason = "each parameter is named after its type")]
        impl<F, R: Reply, $($A),*> OnDevice<(R, $($A),*)> for F
        where
            F: Fn(Call<'_>, $($A),*) -> Result<R> + Copy,
        {
            fn address<N: Fn() -> &'static str + Copy>(self, _: N) -> Address {
                extern "system" fn entry<N, F, R: Reply, $($A),*>(subject: *const Subject, $($A: $A),*) -> R::Raw
                where
                    N: Fn() -> &'static str + Copy,
                    F: Fn(Call<'_>, $($A),*) -> Result<R> + Copy,
                {
                    on_device(subject, only_value::<N>()(), |call| only_value::<F>()(call, $($A),*))
                }
                entry::<N, F, R, $($A),*> as Address
            }
        }
    };
}

arities!(A B C D E G H I J K);
