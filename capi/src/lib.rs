//! This crate implements the calls of `tidegate.h` over any backend, without `std` or a heap.
//!
//! [`export!`] makes a static library of them for firmware. The header is generated from these
//! sources, so their names and comments are C's.
//!
//! # Safety
//! Every call has the same contract. A pointer is null, or reaches as much as its type, count or
//! `size` says; a string ends with a zero. What else a call needs, its comment says.
#![no_std]
#![allow(non_camel_case_types, reason = "the names are those of the header")]
#![allow(missing_docs, reason = "the header says nothing where a name says it all")]
#![allow(clippy::too_many_arguments, reason = "as the calls that C users know")]
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, reason = "one contract, above")]

#[cfg(feature = "alloc")]
extern crate alloc;

#[macro_use]
mod export;
#[doc(hidden)]
pub mod arguments;
#[doc(hidden)]
pub mod bare;
#[doc(hidden)]
pub mod calls;
#[doc(hidden)]
pub mod host;

pub use bare::Platform;
#[doc(hidden)]
pub use tidegate_core::Result;
