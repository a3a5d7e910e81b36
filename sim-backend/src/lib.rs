//! A deterministic GPU for tidegate that is stricter than any real one.
//!
//! [`Sim`] runs SPIR-V and native Rust kernels in virtual time. Its seed picks among the orders that
//! Vulkan allows, and its checkers turn races, early frees and leaks into [`Finding`]s, which fail
//! the next wait or read. A [`Profile`] says which device it imitates, and a [`Probe`] lets a test
//! look inside and inject [`Fault`]s.
//!
//! Items that this documentation hides serve tidegate's own tools and tests. They are not covered by
//! its promise of compatibility.
#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod builder;
mod checker;
mod choice;
mod device;
mod fault;
mod finding;
mod kind;
mod load;
mod native;
mod probe;
mod profile;
mod ranges;
#[cfg(feature = "scenario")]
pub mod scenario;
mod sorted;
mod table;
#[cfg(feature = "std")]
pub mod testkit;
mod text;
mod time;

pub use builder::SimBuilder;
pub use choice::Schedule;
pub use device::Sim;
#[doc(hidden)]
pub use device::{
    SimBatch, SimBuffer, SimFence, SimImage, SimKernel, SimMemory, SimModule, SimPort,
};
pub use fault::{Fault, When};
pub use finding::{Finding, KernelSite, Site};
pub use kind::FindingKind;
pub use load::LoadSpirv;
pub use native::NativeCall;
pub use probe::{Live, Probe, SimCounters};
pub use profile::Profile;
#[cfg(feature = "toml")]
pub use profile::file::ProfileError;
pub use tidegate_interpreter::Invocation;
