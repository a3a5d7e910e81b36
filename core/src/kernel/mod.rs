//! Kernels: their bindings and constants, requests for them, and the cache of compiled variants.

pub(crate) mod arrays;
pub(crate) mod cache;
pub(crate) mod check;
mod constant;
mod desc;
mod info;
mod layout;
pub(crate) mod store;

pub use constant::{Constant, Scalar, ScalarType};
pub use desc::{KernelDesc, NativeKernel, Variant};
pub use info::KernelInfo;
pub use layout::{Access, ArrayLength, BindingKind, BindingLayout, ImageLayout, Slot};
