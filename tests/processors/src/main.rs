//! Prints what seeds give, in lines that must be the same on every processor. It has few dependencies,
//! since `scripts/arm` builds it, and the standard library, for each.
//!
//! ```text
//! processors kernels SEEDS MODULE...   # modules with the bindings of tests/differential
//! processors simulator SEEDS           # the conformance suite, with the feature `suite`
//! processors vulkan
//! ```

mod kernels;
#[cfg(feature = "suite")]
mod suite;

use std::error::Error;
use tidegate::sim::Probe;
use tidegate::sim::testkit::parse_seeds;

type Outcome = Result<(), Box<dyn Error>>;

/// 64-bit FNV-1a, since the standard hashers depend on the width of `usize`.
fn digest(bytes: impl IntoIterator<Item = u8>) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, step))
}

/// What a device's schedule came to: any other choice on the way changes its time or its counts.
fn schedule_of(probe: &Probe) -> String {
    format!("{} {:?} {:?}", probe.now_ns(), probe.counters(), probe.findings())
}

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["kernels", seeds, modules @ ..] => kernels::print(parse_seeds(seeds)?, modules),
        #[cfg(feature = "suite")]
        ["simulator", seeds] => suite::on_simulator(parse_seeds(seeds)?),
        #[cfg(feature = "suite")]
        ["vulkan"] => suite::on_vulkan(),
        _ => Err("usage: processors kernels SEEDS MODULE... | simulator SEEDS | vulkan".into()),
    }
}
