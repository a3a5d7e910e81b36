//! Programs whose cost could grow faster than their size, on a backend that does nothing.
//!
//! Each runs at two sizes, ten times apart. This prints a table of their CPU times, and fails
//! if the larger takes more than 20 times the CPU time of the smaller.

use cpu_time::ThreadTime;
use std::time::Duration;
use tidegate_conformance::Null;
use tidegate_core::{
    Access, BindingLayout, Buffer, BufferDesc, BufferSlice, Context, Dispatch, Gate, Limits, List,
    NativeKernel, Result, Stream, StreamDesc,
};

const MAIN: Stream = Stream::DEFAULT;
const SIZES: [u64; 2] = [400, 4000];
const SAMPLES: usize = 9;

type Shape = fn(&mut Rig, u64) -> Result<()>;

const SHAPES: [(&str, Shape); 12] = [
    ("Two lists of slices of one buffer, replayed on two streams", two_lists),
    ("Slices beside an urgent stream's", urgent_stream),
    ("Slices between those of held work", beside_held_work),
    ("`map_write` between the slices of held work", map_beside_held_work),
    ("`map_write` before each of many gates", map_before_each_gate),
    ("Held streams that write one range", streams_on_one_range),
    ("Busy streams, each with a slice", busy_streams),
    ("Streams that each wait for a gate of their own", gated_streams),
    ("The default stream between blocking streams", blocking_streams),
    ("`wait_all`", wait_all),
    ("List updates in reverse order", |rig, n| update_list(rig, n, |i| n - 1 - i)),
    ("List updates in scattered order", |rig, n| update_list(rig, n, |i| i * 7919 % n)),
];

struct Rig {
    gpu: Context<Null<true>>,
    buffer: Buffer,
}

impl Rig {
    fn slice(&self, index: u64) -> BufferSlice {
        self.buffer.slice(16 * index..16 * index + 16)
    }

    fn fill(&mut self, stream: Stream, index: u64) -> Result<()> {
        let slice = self.slice(index);
        self.gpu.on(stream).fill(slice, 1).map(drop)
    }

    fn stream(&mut self) -> Result<Stream> {
        self.gpu.create_stream(StreamDesc::new())
    }

    fn hold(&mut self, stream: Stream) -> Result<Gate> {
        let gate = self.gpu.create_gate("hold")?;
        self.gpu.on(stream).wait(gate).map(|_| gate)
    }

    fn list(&mut self, indices: impl Iterator<Item = u64>) -> Result<List> {
        let slices: Vec<_> = indices.map(|index| self.slice(index)).collect();
        self.gpu.create_list("slices", |list| {
            slices.iter().try_for_each(|&slice| list.fill(slice, 1).map(drop))
        })
    }
}

fn two_lists(rig: &mut Rig, n: u64) -> Result<()> {
    let (even, odd) = (rig.list((0..n).map(|i| 2 * i))?, rig.list((0..n).map(|i| 2 * i + 1))?);
    let (other, gate) = (rig.stream()?, rig.hold(MAIN)?);
    for _ in 0..4 {
        rig.gpu.on(MAIN).replay(even)?;
        rig.gpu.on(other).replay(odd)?;
    }
    rig.gpu.open_gate(gate)
}

fn urgent_stream(rig: &mut Rig, n: u64) -> Result<()> {
    let (urgent, gate) = (rig.gpu.create_stream(StreamDesc::new().priority(-1))?, rig.hold(MAIN)?);
    (0..n).try_for_each(|i| rig.fill(MAIN, 2 * i).and(rig.fill(urgent, 2 * i + 1)))?;
    rig.gpu.open_gate(gate)
}

fn beside_held_work(rig: &mut Rig, n: u64) -> Result<()> {
    let (other, gate) = (rig.stream()?, rig.hold(MAIN)?);
    (0..n).try_for_each(|i| rig.fill(MAIN, 2 * i))?;
    (0..n).try_for_each(|i| rig.fill(other, 2 * i + 1))?;
    rig.gpu.open_gate(gate)
}

fn map_beside_held_work(rig: &mut Rig, n: u64) -> Result<()> {
    let gate = rig.hold(MAIN)?;
    (0..n).try_for_each(|i| rig.fill(MAIN, 2 * i))?;
    (0..n).try_for_each(|i| rig.gpu.map_write(rig.slice(2 * i + 1), |bytes| bytes.fill(1u8)))?;
    rig.gpu.open_gate(gate)
}

fn map_before_each_gate(rig: &mut Rig, n: u64) -> Result<()> {
    let mut gates = Vec::new();
    for _ in 0..n {
        gates.push(rig.hold(MAIN)?);
        rig.fill(MAIN, 0)?;
    }
    gates.into_iter().try_for_each(|gate| {
        rig.gpu.map_write(rig.slice(0), |bytes| bytes.fill(1u8))?;
        rig.gpu.open_gate(gate)
    })
}

fn streams_on_one_range(rig: &mut Rig, n: u64) -> Result<()> {
    let gate = rig.hold(MAIN)?;
    rig.fill(MAIN, 0)?;
    (0..n).try_for_each(|_| rig.stream().and_then(|stream| rig.fill(stream, 0)))?;
    rig.gpu.open_gate(gate)
}

fn busy_streams(rig: &mut Rig, n: u64) -> Result<()> {
    (0..n).try_for_each(|i| rig.stream().and_then(|stream| rig.fill(stream, i)))
}

fn gated_streams(rig: &mut Rig, n: u64) -> Result<()> {
    let mut gates = Vec::new();
    for i in 0..n {
        let stream = rig.stream()?;
        gates.push(rig.hold(stream)?);
        rig.fill(stream, i)?;
    }
    gates.into_iter().try_for_each(|gate| rig.gpu.open_gate(gate))
}

fn blocking_streams(rig: &mut Rig, n: u64) -> Result<()> {
    let gate = rig.hold(MAIN)?;
    for i in 0..n {
        let stream = rig.gpu.create_stream(StreamDesc::new().blocking(true))?;
        rig.fill(stream, 2 * i).and(rig.fill(MAIN, 2 * i + 1))?;
    }
    rig.gpu.open_gate(gate)
}

fn wait_all(rig: &mut Rig, n: u64) -> Result<()> {
    let gate = rig.hold(MAIN)?;
    let slices: Vec<_> = (0..n).map(|i| rig.slice(i)).collect();
    let events: Result<Vec<_>> =
        slices.iter().map(|&slice| rig.gpu.on(MAIN).fill(slice, 1)).collect();
    rig.gpu.open_gate(gate)?;
    rig.gpu.wait_all(&events?, Duration::MAX)
}

fn update_list(rig: &mut Rig, n: u64, index: impl Fn(u64) -> u64) -> Result<()> {
    let layout = [BindingLayout::storage(0, Access::Write)];
    let kernel = rig.gpu.create_native_kernel(NativeKernel::new("one", &layout))?;
    let list = rig.list(0..n)?;
    (0..n).try_for_each(|i| {
        let slice = rig.slice(i);
        rig.gpu.update_list(list, index(i) as u32, Dispatch::new(kernel, [1; 3]).bind(0, slice))
    })
}

/// The least CPU time of a few runs, in microseconds.
fn measure(shape: Shape, size: u64) -> Result<f64> {
    let mut least = Duration::MAX;
    for _ in 0..SAMPLES {
        let mut gpu = Context::new(Null::desktop(), Limits::DESKTOP)?;
        let buffer = gpu.create_buffer(BufferDesc::upload(32 * size))?;
        let (mut rig, start) = (Rig { gpu, buffer }, ThreadTime::now());
        shape(&mut rig, size)?;
        rig.gpu.synchronize()?;
        least = least.min(start.elapsed());
    }
    Ok(least.as_secs_f64() * 1e6)
}

fn main() -> Result<()> {
    let ([few, many], mut worst) = (SIZES, 0.0_f64);
    println!("| Program | {few}, in µs | {many} | Ratio |\n|---|--:|--:|--:|");
    for (name, shape) in SHAPES {
        let (small, large) = (measure(shape, few)?, measure(shape, many)?);
        println!("| {name} | {small:.0} | {large:.0} | {:.1} |", large / small);
        worst = worst.max(large / small);
    }
    assert!(worst <= 20.0, "ten times the work cost {worst:.0} times as much");
    Ok(())
}
