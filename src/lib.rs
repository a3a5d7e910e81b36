//! A GPU compute driver with a `no_std` core, for Vulkan or a deterministic simulator.
//!
//! This crate gathers the core and its backends. Start with a [`Context`], which owns a device and
//! all that you create on it. Give it `Vulkan` for a real device, `Sim` for the simulator, or
//! `AnyBackend` to choose at run time. Then enqueue commands on a [`Stream`], which keeps them in
//! order. The package's `docs` folder has a tutorial and the manual.
//!
//! | Feature | What it adds |
//! |---|---|
//! | `vulkan` (default) | The module `vk` and the backend `Vulkan` |
//! | `sim` (default) | The module `sim` and the backend `Sim`; with `vulkan`, also `AnyBackend` |
//! | `std` (default) | Loading of the system's Vulkan library, threads, and the test kit `sim::testkit` |
//! | `log` | A record of each call, through the `log` crate |
//! | `defmt` | Formatting of errors, handles and events through `defmt` |
//! | `lock_api` | Use of any `lock_api` mutex as the [`Lock`] of a [`Shared`] context |
//! | `critical-section` | The lock `CriticalSection`, for contexts that interrupt handlers use |
//! | `toml` | Descriptions of simulated devices, from TOML or from `vulkaninfo --json` |
//! | `scenario` | Programs written as TOML files, and random programs, in `sim::scenario` |
//! | `proptest`, `arbitrary` | Generators of random scenarios for those crates |
//! | `threads` | `check_threads` in the test kit, which also schedules a program's threads and tasks |
//!
//! ```
//! use tidegate::{Context, Limits, Sim, Stream};
//!
//! let mut gpu = Context::new(Sim::seeded(7), Limits::DESKTOP)?;
//! let mut stream = gpu.on(Stream::DEFAULT);
//! let data = stream.upload(&[1u32, 2, 3])?;
//! assert_eq!(stream.read_vec::<u32>(data)?, [1, 2, 3]);
//! # Ok::<(), tidegate::Error>(())
//! ```
//!
//! This crate needs a heap. A program without one depends on `tidegate-core` alone.
//!
//! A program that uses the documented items keeps working in later releases. Hidden items serve
//! tidegate's own tools and tests, and may change.
#![no_std]

#[cfg(all(feature = "vulkan", feature = "sim"))]
mod any;

#[cfg(all(feature = "vulkan", feature = "sim"))]
pub use any::AnyBackend;
#[cfg(all(feature = "vulkan", feature = "sim"))]
#[doc(hidden)]
pub use any::Either;
pub use tidegate_core::*;
#[cfg(feature = "sim")]
pub use tidegate_sim::{self as sim, Sim};
#[cfg(feature = "vulkan")]
pub use tidegate_vk::{self as vk, Vulkan};

/// Runs the examples of the manual.
#[cfg(all(doctest, feature = "std", feature = "vulkan", feature = "sim"))]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/commands.md")]
    struct Commands;
    #[doc = include_str!("../docs/embedded.md")]
    struct Embedded;
    #[doc = include_str!("../docs/ordering.md")]
    struct Ordering;
    #[doc = include_str!("../docs/profiles.md")]
    struct Profiles;
    #[cfg(feature = "proptest")]
    #[doc = include_str!("../docs/scenarios.md")]
    struct Scenarios;
    #[doc = include_str!("../docs/simulator.md")]
    struct Simulator;
    #[doc = include_str!("../docs/testing.md")]
    struct Testing;
    #[cfg(feature = "threads")]
    #[doc = include_str!("../docs/testing-threads.md")]
    struct TestingThreads;
    #[doc = include_str!("../docs/threads.md")]
    struct Threads;
    #[doc = include_str!("../docs/tutorial.md")]
    struct Tutorial;
    #[doc = include_str!("../docs/vulkan.md")]
    struct Vulkan;
}
