//! Files of earlier releases, which must go on working: see the README beside this file.
//!
//! The stored command lines need the binary, so `cli/tests/cli/compat.rs` runs them.

mod gpu_less_ci;
mod no_heap;
mod pipeline_cache;
mod profile;
#[path = "0.2/program.rs"]
mod release_0_2;
mod scenarios;
mod two_streams;
