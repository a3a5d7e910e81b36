//! The test kit, as a user's `#[test]` meets it. The gallery in `examples` covers each kind of mistake.

mod comparisons;
mod endings;
mod faults;
mod real_threads;
mod recovery;
mod reports;
#[cfg(feature = "threads")]
mod scheduled;
mod searches;
mod settings;
mod slots;
mod timelines;
mod warnings;

use tidegate::sim::testkit::Outcome;
use tidegate::{BufferDesc, Config, Context, Limits, Policy, Sim, Stream, StreamDesc};

fn open(sim: Sim) -> tidegate::Result<Context<Sim>> {
    Context::new(sim, Limits::EMBEDDED)
}

/// The lines that a finding names.
fn lines(finding: &tidegate::sim::Finding) -> Vec<u32> {
    finding.sites.iter().map(|site| site.location.unwrap().line()).collect()
}

/// The line of the fill in [`unordered`]; its read is on the next.
const FILL_LINE: u32 = line!() + 7;

/// Fills a buffer on one stream and reads it on another, with no event between them.
fn unordered(sim: Sim, policy: Policy) -> Outcome {
    let mut gpu = Context::new(sim, Config::new(Limits::EMBEDDED).policy(policy))?;
    let other = gpu.create_stream(StreamDesc::new())?;
    let x = gpu.create_buffer(BufferDesc::device(4).label("x"))?;
    gpu.on(other).fill(x, 7)?;
    assert_eq!(gpu.on(Stream::DEFAULT).read_vec::<u32>(x)?, [7]);
    Ok(())
}
