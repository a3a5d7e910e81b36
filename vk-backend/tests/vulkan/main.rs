//! The Vulkan backend, driven through its trait on a real driver under synchronization validation.
//!
//! Any validation message fails a test, unless the test asks for it.
#![allow(clippy::undocumented_unsafe_blocks, reason = "every test keeps the trait's contract")]

mod commands;
mod driver;
mod embedding;
mod faults;
mod features;
mod images;
mod memory;
mod opening;
mod other_drivers;
mod pipelines;
mod rig;
mod waits;
