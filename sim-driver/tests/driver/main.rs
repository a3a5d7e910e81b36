//! The driver's commands, through the loader and under Khronos's validation layer. A finding or a
//! message of the layer fails a test.
#![cfg(target_os = "linux")]
#![allow(clippy::undocumented_unsafe_blocks, reason = "these are plain Vulkan calls")]

mod commands;
mod descriptors;
mod objects;
mod physical;
mod rig;
