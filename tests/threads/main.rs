//! Threads, callbacks and futures, on Vulkan under validation and on every simulator profile.
//!
//! The binary reads no file. Where the validation layer is not installed, set `NO_VALIDATION=1`.

mod callbacks;
mod futures;
mod lists;
mod locks;
mod peers;
mod process;
mod rig;
mod waits;
