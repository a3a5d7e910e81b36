//! The conformance suite for tidegate backends, with two backends for tests of one's own.
//!
//! Implement [`Fixture`] for a way to open your backend, and run each of the [`cases`]:
//!
//! ```no_run
//! # use tidegate_conformance::{Fixture, Outcome, cases};
//! # fn check(fixture: impl Fixture) {
//! for case in cases() {
//!     match case.run(&fixture) {
//!         Outcome::Passed => {}
//!         Outcome::Skipped(reason) => println!("{} was skipped: {reason}", case.name()),
//!         Outcome::Failed(cause) => panic!("{} failed: {cause}", case.name()),
//!     }
//! }
//! # }
//! ```
//!
//! The cases open contexts with `Limits::EMBEDDED`, and need some MiB of memory: model a smaller
//! device with larger numbers. They set no deadline, so give the test runner one. Later releases add
//! cases; one that needs a kernel that your fixture cannot supply is skipped.
//!
//! [`Faulty`] wraps any backend to make it fail, and [`Null`] runs nothing. Without the default
//! feature `std` only `Null` remains, and it needs no heap.
#![cfg_attr(not(feature = "std"), no_std)]

#[cfg(feature = "std")]
mod cases;
#[cfg(feature = "std")]
mod faulty;
#[cfg(feature = "std")]
mod fixture;
#[cfg(feature = "std")]
mod kernels;
mod null;
#[cfg(feature = "std")]
mod rig;
#[cfg(feature = "std")]
mod suite;

pub use null::Null;
#[cfg(feature = "std")]
pub use {
    cases::cases,
    faulty::{Call, Control, Faulty, Live, Recorded, Submitted},
    fixture::Fixture,
    kernels::{TestKernel, Words},
    suite::{Case, Outcome},
};
