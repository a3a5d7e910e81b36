//! The simulator against a Vulkan device: integers must be equal, floats within Vulkan's precision.
//!
//! The binary holds all its modules, so it runs on any machine with a driver. A device that lacks a
//! feature fails the kernels that need it, except the `optional::` ones, which it ignores by that
//! feature's name. Those run under the validation layer, unless `TIDEGATE_ABSENT=validation`.
//!
//! Two ignored tests need the compilers: `rebuild` fills the files under `modules/` that are empty,
//! and `fresh_generated_kernels_agree` tries 30 more seeds. A third, `modules_load`, needs the modules
//! that `scripts/modules` fetches.

mod compilers;
mod coverage;
mod generator;
mod images;
mod kernels;
mod resources;
mod rig;
mod shipped;

use libtest_mimic::{Arguments, Trial};
use std::process::ExitCode;

fn trial(name: impl Into<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

macro_rules! trials {
    ($($module:ident::$test:ident,)*) => {
        [$(trial(concat!(stringify!($module), "::", stringify!($test)), $module::$test)),*]
    };
}

fn main() -> ExitCode {
    let usual = trials![
        coverage::the_list_is_what_the_modules_contain,
        images::every_format_converts_alike,
        images::every_sampler_filters_alike,
        images::texel_atomics_agree,
        rig::a_wrong_bit_or_too_large_an_error_is_a_difference,
    ];
    let by_hand = trials![
        compilers::rebuild,
        compilers::fresh_generated_kernels_agree,
        shipped::modules_load,
    ];
    let by_hand = by_hand.map(|it| it.with_ignored_flag(true));
    let all = kernels::trials().chain(usual).chain(by_hand).collect();
    libtest_mimic::run(&Arguments::from_args(), all).exit_code()
}
