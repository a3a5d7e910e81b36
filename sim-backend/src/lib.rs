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

mod adapter;
mod allowance;
mod builder;
mod caller;
mod checker;
mod choice;
mod debug;
#[doc(hidden)]
pub mod device;
mod fault;
mod finding;
mod injection;
#[cfg(feature = "toml")]
mod json;
mod kernel_site;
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

pub use adapter::Sim;
#[doc(hidden)]
pub use adapter::{
    SimBatch, SimBuffer, SimFence, SimImage, SimKernel, SimMemory, SimModule, SimPort,
};
pub use allowance::{Allowance, AllowanceError};
pub use builder::SimBuilder;
#[cfg(feature = "std")]
#[doc(hidden)]
pub use caller::set_foreign_caller;
pub use choice::Schedule;
#[doc(hidden)]
pub use debug::shown;
pub use fault::{Fault, When};
pub use finding::{Difference, Finding, Site};
#[doc(hidden)]
pub use injection::Injection;
#[cfg(feature = "toml")]
#[doc(hidden)]
pub use json::invocation_json;
pub use kernel_site::{Harmless, KernelSite};
pub use kind::FindingKind;
pub use load::LoadSpirv;
pub use native::NativeCall;
pub use probe::{Live, Probe, SimCounters};
#[cfg(feature = "toml")]
pub use profile::file::ProfileError;
pub use profile::{Liberties, Profile};
pub use tidegate_interpreter::{
    Invocation, MAX_PRINTED as MAX_DEBUG_LINES, Place as SourceLine, Printed as DebugLine,
};
