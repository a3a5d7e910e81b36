//! tidegate alone: whether a dispatch costs the host more in a crowded context or with addresses,
//! and whether memory grows. Each contender has a context of its own.

use anyhow::{Result, ensure};
use tidegate::{
    Address, BufferSlice, Dispatch, Kernel, KernelDesc, Limits, Spirv, Stream, StreamDesc,
    include_spirv,
};
use tidegate_llm::engine::Resident;

use super::dispatch::{WORDS, mixes};
use crate::host::resident_bytes;
use crate::measure::{Bench, seconds};
use crate::peer::{Gpu, resident};
use crate::report::Figure;

const BYTES: u64 = 4 * WORDS as u64;
/// Three batches: all are submitted at once, so the host never waits while it is timed.
const BURST: usize = 768;
const FEW: usize = 100;

/// Dispatches of `mix` that cycle over some outputs.
struct Rig {
    gpu: Gpu,
    mix: Resident,
    /// What runs in place of `mix`, with addresses for its bindings.
    by_address: Option<Kernel>,
    outputs: Vec<BufferSlice>,
    dispatched: usize,
}

impl Rig {
    fn new(
        bench: &Bench,
        limits: Limits,
        outputs: impl FnOnce(&mut Gpu) -> Result<Vec<BufferSlice>>,
    ) -> Result<Self> {
        let mut gpu = bench.adapter.context(limits)?;
        let (mix, outputs) = (resident(&mut gpu, &mixes(1, 1))?, outputs(&mut gpu)?);
        let mut rig = Self { gpu, mix, by_address: None, outputs, dispatched: 0 };
        // The first use of a buffer also sets it to zero.
        rig.dispatch(Stream::DEFAULT, rig.outputs.len())?;
        rig.gpu.synchronize()?;
        Ok(rig)
    }

    /// With `live` buffers, of which `used` take turns as the output.
    fn with_buffers(bench: &Bench, live: usize, used: usize) -> Result<Self> {
        Self::new(bench, Limits::DESKTOP, |gpu| {
            Ok(buffers(gpu, live)?.into_iter().step_by(live / used).collect())
        })
    }

    fn dispatch(&mut self, stream: Stream, count: usize) -> Result<()> {
        let (kernel, a, b) = (self.mix.kernels[0], self.mix.buffers[0], self.mix.buffers[1]);
        let mut stream = self.gpu.on(stream);
        let (earlier, later) = self.outputs.split_at(self.dispatched % self.outputs.len());
        for &output in later.iter().chain(earlier).cycle().take(count) {
            let mut dispatch = Dispatch::new(self.by_address.unwrap_or(kernel), [1, 1, 1]);
            stream.dispatch(match self.by_address {
                None => dispatch.bind(0, a).bind(1, b).bind(2, output),
                Some(_) => dispatch
                    .push_address(0, Address::read(a))
                    .push_address(8, Address::read(b))
                    .push_address(16, Address::write(output)),
            })?;
        }
        self.dispatched += count;
        stream.flush()?;
        Ok(())
    }

    /// The host's nanoseconds for each dispatch, from the call to the submit.
    fn host_cost(&mut self, bursts: usize, burst: usize) -> Result<f64> {
        let mut total = 0.0;
        for _ in 0..bursts {
            total += seconds(|| self.dispatch(Stream::DEFAULT, burst))?;
            self.gpu.synchronize()?;
            self.gpu.clear_profile();
        }
        Ok(total * 1e9 / (bursts * burst) as f64)
    }

    /// Checks a hundred outputs, evenly spread.
    fn check(&mut self) -> Result<()> {
        let mut stream = self.gpu.on(Stream::DEFAULT);
        let a: Vec<u32> = stream.read_vec(self.mix.buffers[0])?;
        let b: Vec<u32> = stream.read_vec(self.mix.buffers[1])?;
        let count = self.outputs.len();
        for (index, &output) in self.outputs.iter().enumerate().step_by(count / FEW) {
            let uses = (self.dispatched - index).div_ceil(count);
            let factor = (0..uses).fold(0u32, |sum, _| sum.wrapping_mul(3).wrapping_add(1));
            let expected = a.iter().zip(&b).map(|(a, b)| (a ^ b).wrapping_mul(factor));
            ensure!(expected.eq(stream.read_vec::<u32>(output)?), "output {index} is wrong");
        }
        Ok(())
    }
}

fn buffers(gpu: &mut Gpu, count: usize) -> Result<Vec<BufferSlice>> {
    (0..count).map(|_| Ok(gpu.create_buffer(BYTES)?.into())).collect()
}

fn compare(bench: &mut Bench, rigs: Vec<(&'static str, Rig)>) -> Result<()> {
    let (bursts, burst) = bench.size((20, BURST), (1, 200));
    bench.compare("ns", rigs, |rig| rig.host_cost(bursts, burst), |rig, _| rig.check())
}

pub fn live_buffers(bench: &mut Bench) -> Result<()> {
    let many = bench.size(100_000, 1000);
    let rigs = vec![
        ("tidegate", Rig::with_buffers(bench, FEW, FEW)?),
        ("tidegate-many-live", Rig::with_buffers(bench, many, FEW)?),
        ("tidegate-many-used", Rig::with_buffers(bench, many, many)?),
    ];
    compare(bench, rigs)
}

pub fn ranges(bench: &mut Bench) -> Result<()> {
    let rig = |count: u64| {
        Rig::new(bench, Limits::DESKTOP, |gpu| {
            let buffer = gpu.create_buffer(count * BYTES)?;
            // A stride that shares no factor with the count scatters the ranges.
            let starts = (0..count).map(|index| index * 7919 % count * BYTES);
            Ok(starts.map(|start| buffer.slice(start..start + BYTES)).collect())
        })
    };
    let rigs =
        vec![("tidegate", rig(FEW as u64)?), ("tidegate-many", rig(bench.size(10_000, 1000))?)];
    compare(bench, rigs)
}

pub fn addresses(bench: &mut Bench) -> Result<()> {
    let mut rig = Rig::with_buffers(bench, FEW, FEW)?;
    // SAFETY: our own shader, whose one workgroup stays within the three ranges.
    let module = unsafe { Spirv::trusted(include_spirv!("../../shaders/mix_by_address.spv")) }?;
    rig.by_address = Some(rig.gpu.create_kernel(KernelDesc::new(module))?);
    compare(
        bench,
        vec![("tidegate", Rig::with_buffers(bench, FEW, FEW)?), ("tidegate-addresses", rig)],
    )
}

pub fn idle_streams(bench: &mut Bench) -> Result<()> {
    let rig = |streams: usize| -> Result<Rig> {
        let mut rig = Rig::with_buffers(bench, FEW, FEW)?;
        for index in 0..streams {
            let stream = rig.gpu.create_stream(StreamDesc::new().blocking(index % 2 == 0))?;
            rig.dispatch(stream, 1)?;
        }
        rig.gpu.synchronize()?;
        Ok(rig)
    };
    let rigs = vec![("tidegate", rig(1)?), ("tidegate-many", rig(bench.size(1000, 100))?)];
    compare(bench, rigs)
}

pub fn profiling(bench: &mut Bench) -> Result<()> {
    let mut unable = Limits::DESKTOP;
    unable.timings = 0;
    let profiled = |stays_on| -> Result<Rig> {
        let mut rig = Rig::with_buffers(bench, FEW, FEW)?;
        rig.gpu.set_profiling(true)?;
        rig.host_cost(1, FEW)?;
        rig.gpu.set_profiling(stays_on)?;
        Ok(rig)
    };
    let rigs = vec![
        ("tidegate", Rig::new(bench, unable, |gpu| buffers(gpu, FEW))?),
        ("tidegate-off", profiled(false)?),
        ("tidegate-on", profiled(true)?),
    ];
    compare(bench, rigs)
}

/// How much host and device memory grow over ten million dispatches that nothing waits for.
pub fn endurance(bench: &mut Bench) -> Result<()> {
    let mut rig = Rig::with_buffers(bench, FEW, FEW)?;
    let mut bytes_after = |count| -> Result<f64> {
        rig.dispatch(Stream::DEFAULT, count)?;
        Ok((resident_bytes()? + rig.gpu.memory_use().reserved_bytes) as f64)
    };
    let warm = bytes_after(bench.size(100_000, 2000))?;
    let growth = bytes_after(bench.size(10_000_000, 2000))? - warm;
    rig.check()?;
    bench.figures.push(Figure::of(bench.workload, "tidegate", "KiB", vec![growth / 1024.0]));
    Ok(())
}
