//! Runs the suite on the best Vulkan adapter: every case, or those whose names contain an argument.

use std::process::ExitCode;
use tidegate_conformance::{Fixture, Outcome, cases};
use tidegate_core::Result;
use tidegate_vk::Vulkan;

struct Adapter;

impl Fixture for Adapter {
    type Backend = Vulkan;

    fn open(&self) -> Result<Vulkan> {
        Vulkan::open()
    }

    fn rounds(&self, full: u32) -> u32 {
        full.min(200)
    }
}

fn main() -> ExitCode {
    let filters: Vec<_> = std::env::args().skip(1).collect();
    let (mut passed, mut skipped, mut failed) = (0, 0, 0);
    for case in cases() {
        if !filters.is_empty() && !filters.iter().any(|filter| case.name().contains(filter)) {
            continue;
        }
        match case.run(&Adapter) {
            Outcome::Passed => passed += 1,
            Outcome::Skipped(_) => skipped += 1,
            Outcome::Failed(cause) => {
                println!("{} failed: {cause}", case.name());
                failed += 1;
            }
        }
    }
    println!("{passed} passed, {skipped} skipped, {failed} failed");
    ExitCode::from(u8::from(passed == 0 || failed > 0))
}
