//! Random programs against the sequential model, on the simulator and on Vulkan.
//!
//! This binary reads no file of the source tree, so it can be copied to a machine with a GPU. Its
//! ignored tests are the long runs:
//!
//! ```sh
//! TIDEGATE_PROGRAMS=10000000 cargo test --release -F proptest,arbitrary --test model -- --ignored --nocapture simulator::long_run
//! TIDEGATE_PROGRAMS=1000 cargo test --release -F proptest,arbitrary --test model -- --ignored --nocapture long_run_on_a_device
//! ```
//!
//! `TIDEGATE_FIRST_PROGRAM` sets the first seed, so that several processes can share a run,
//! `TIDEGATE_STEPS` one length for all programs, and `TIDEGATE_FAILURES` the folder in which shrunk
//! failures are saved.

mod campaign;
mod files;
mod mappings;
mod regressions;
mod simulator;
mod vulkan;
