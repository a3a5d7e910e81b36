//! `libtidegate`: the calls of `tidegate.h` on Vulkan and the simulator.
//!
//! It exports the calls of `tidegate-c`, under that crate's contract, and adds those that need an
//! operating system.
#![allow(non_camel_case_types, reason = "the names are those of the header")]
#![allow(missing_docs, reason = "the header says nothing where a name says it all")]
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, reason = "one contract, above")]

mod boundary;
mod hosted;
mod labels;
mod lock;
mod registry;

/// Sections of the header.
mod sections {
    pub mod checks;
    pub mod devices;
    pub mod mappings;
    pub mod vulkan;
}

pub use sections::{checks::*, devices::*, mappings::*, vulkan::*};

tidegate_c::export_calls!(hosted::Hosted);
