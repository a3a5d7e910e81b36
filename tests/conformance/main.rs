//! Runs the conformance suite on Vulkan and on every simulator profile, with the tests that need
//! one particular device. The binary reads no file, so it can be copied to another machine.
//!
//! | Variable | Effect |
//! |---|---|
//! | `TIDEGATE_SEEDS=N` or `A..B` | Runs each simulator case with these seeds in place of `0..3` |
//! | `TIDEGATE_FULL=1` | Runs long cases at full size in place of 200 rounds |
//! | `TIDEGATE_ABSENT=validation` | Runs Vulkan without the layer, as `unvalidated::`, and ignores what needs it |
//! | `TIDEGATE_ABSENT=vulkan` | Ignores all that needs a driver |
//!
//! Without the last two, a missing driver or layer is a failure.

mod allocations;
mod logging;
mod settings;
mod simulated;
mod suite;
mod vulkan;

use libtest_mimic::{Arguments, Trial};
use std::process::ExitCode;

/// Trials named after functions that return a `tidegate::Result`.
macro_rules! trials {
    ($($test:ident,)*) => {
        vec![$({
            let group = module_path!().trim_start_matches("conformance::");
            libtest_mimic::Trial::test(format!("{group}::{}", stringify!($test)), || {
                $test().map_err(|error| format!("{error:?}").into())
            })
        }),*]
    };
}
pub(crate) use trials;

fn main() -> ExitCode {
    let groups =
        [suite::trials, simulated::trials, vulkan::trials, allocations::trials, logging::trials];
    let trials: Vec<Trial> = groups.into_iter().flat_map(|group| group()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
