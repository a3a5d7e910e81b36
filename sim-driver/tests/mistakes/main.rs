//! Plain Vulkan programs on the driver: mistakes that it must catch on their first run, their
//! repairs, and habits that it must bear. Each runs in a child, which is this binary again.
//!
//! `cargo test --test mistakes -- --ignored --nocapture layer` counts what Khronos's synchronization
//! validation finds of the same mistakes.
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "these are Vulkan and C calls, many wrong on purpose"
)]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod habits;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod mistakes;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod program;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod trials;

fn main() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    trials::main();
}
