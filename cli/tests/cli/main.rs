//! The `tidegate` binary, driven as users drive it.
//!
//! Every input is embedded, so the test binary runs on any machine. `TIDEGATE_BIN` names the
//! program there, and `TIDEGATE_DEVICE` the Vulkan adapter if not the best one.

mod allow;
mod bad_input;
mod check;
mod check_kernel;
mod compat;
mod debugging;
mod devices;
#[cfg(target_os = "linux")]
mod exec;
mod gallery;
mod harness;
mod images;
mod inspect;
mod kernels;
mod liberties;
mod places;
mod play;
mod run;
