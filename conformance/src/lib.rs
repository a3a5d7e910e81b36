//! The conformance suite for tidegate backends.
#![no_std]

#[cfg(feature = "std")]
extern crate std;

mod null;

pub use null::Null;
