//! The bits that kernels compute, on devices with and without liberties.

use crate::{Outcome, digest, schedule_of};
use std::ops::Range;
use tidegate::sim::{LoadSpirv, Profile};
use tidegate::{Context, Dispatch, Limits, Result, Sim, Stream, StreamDesc};

const RESULT_BYTES: u64 = 8 * 128 * 256;

/// Random words, half of them floats on which processors disagree: NaNs, infinities and subnormals.
fn inputs() -> Vec<u32> {
    const EDGES: [u32; 8] =
        [0, 1, 0x007f_ffff, 0x7f80_0000, 0x7f80_0001, 0x7fc1_2345, 0x7f7f_ffff, 0x4f00_0000];
    let word = |index: u32| {
        let random = (index ^ index.wrapping_mul(0x9e37_79b1) >> 15).wrapping_mul(0x85eb_ca6b);
        let edge = EDGES[(random >> 20) as usize % EDGES.len()] | random & 1 << 31;
        if random & 1 << 24 == 0 { edge } else { random }
    };
    (0..4096).map(word).collect()
}

/// All that the kernel wrote. A second stream fetches it, so that there is a schedule to choose.
fn run(sim: Sim, module: &[u8]) -> Result<Vec<u8>> {
    let (mut gpu, inputs) = (Context::new(sim, Limits::EMBEDDED)?, inputs());
    let (kernel, reader) =
        (gpu.load_spirv(module, "kernel")?, gpu.create_stream(StreamDesc::new())?);
    let push: Vec<u8> = inputs.iter().flat_map(|word| word.to_le_bytes()).collect();
    let push = &push[..gpu.kernel_info(kernel)?.push_bytes() as usize];
    let mut stream = gpu.on(Stream::DEFAULT);
    let (constant, results) = (stream.upload(&inputs)?, stream.alloc(RESULT_BYTES)?);
    let (scratch, typed) = (stream.upload(&inputs)?, stream.upload(&inputs)?);
    let mut dispatch = Dispatch::new(kernel, [2, 2, 1]);
    dispatch.bind(0, constant).bind(1, results).bind(2, scratch).bind(3, constant).bind(4, typed);
    stream.dispatch(dispatch.push_bytes(push))?;
    let written = [results, scratch, typed].map(|buffer| gpu.on(reader).read_vec::<u8>(buffer));
    Ok(written.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

/// A module that a profile refuses, or that has a finding, gives the first line of its error.
pub fn print(seeds: Range<u64>, paths: &[&str]) -> Outcome {
    let mut computed = 0;
    for path in paths {
        let module = std::fs::read(path).map_err(|error| format!("{path}: {error}"))?;
        for seed in seeds.clone() {
            for profile in [Profile::discrete(), Profile::hostile(), Profile::mali()] {
                let name = profile.name.clone();
                let sim = Sim::builder().seed(seed).profile(profile).build()?;
                let probe = sim.probe();
                let bits = run(sim, &module).inspect(|_| computed += 1).map(digest);
                let bits = bits.unwrap_or_else(|error| error.to_string());
                let schedule = digest(schedule_of(&probe).bytes());
                println!("{path} {name} {seed} {schedule} {}", bits.lines().next().unwrap_or(""));
            }
        }
    }
    if computed == 0 { Err("no kernel ran".into()) } else { Ok(()) }
}
