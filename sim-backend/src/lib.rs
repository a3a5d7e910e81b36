//! A deterministic simulated GPU for tidegate, which is stricter than any real one.
//!
//! [`Sim`] is a backend that runs SPIR-V and native Rust kernels in virtual time. Its seed picks
//! among the orders that Vulkan allows. It reports races, early frees and leaks as [`Finding`]s,
//! which fail the next wait or read. A [`Profile`] says which device it imitates, and a [`Probe`]
//! lets a test look inside it and inject [`Fault`]s.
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
mod contract;
mod counters;
mod debug;
#[doc(hidden)]
pub mod device;
mod fault;
mod finding;
mod findings;
mod injection;
mod kernel_site;
mod kind;
mod load;
mod memory;
mod native;
mod position;
mod profile;
mod ranges;
mod recording;
mod report;
#[cfg(feature = "scenario")]
pub mod scenario;
mod scope;
mod table;
#[cfg(feature = "std")]
pub mod testkit;
mod text;
mod time;

pub use adapter::{Probe, Sim};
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
pub use counters::{Live, SimCounters};
pub use debug::DebugLine;
pub use fault::{Fault, When};
pub use finding::{Difference, Finding, Site};
pub use injection::Injection;
pub use kernel_site::{Invocation, KernelSite};
pub use kind::{FindingKind, Harmless};
pub use load::LoadSpirv;
pub use native::NativeCall;

#[cfg(feature = "toml")]
pub use profile::file::ProfileError;
pub use profile::{Liberties, Profile};
pub use tidegate_interpreter::{MAX_PRINTED as MAX_DEBUG_LINES, Place as SourceLine};
