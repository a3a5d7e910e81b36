//! The core of tidegate.
#![no_std]
#![deny(unsafe_code)]
#![allow(dead_code)]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(test, feature = "std"))]
extern crate std;

pub mod backend;
mod error;
mod format;
mod info;
mod kernel;
pub mod spirv;

pub use error::{Error, ErrorKind, Result};
pub use format::{Addressing, Filter, Format, FormatSupport, ImageDesc, Numeric, Sampler};
pub use info::{DeviceInfo, Feature, Features, MemoryType, QueueInfo};
pub use kernel::{
    Access, BindingKind, BindingLayout, Constant, ImageLayout, Scalar, ScalarType, Slot,
};
pub use spirv::Spirv;
