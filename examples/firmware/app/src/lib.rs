//! Filters a stream of samples block by block, on any backend.
//!
//! While one half of the sample buffer is being filled, one stream filters the other half and a
//! second stream measures what the first has filtered. An urgent job can cut in at any time.
#![no_std]

pub mod kernels;

use tidegate_core::{
    Backend, Buffer, BufferSlice, Config, Context, Dispatch, Error, ErrorKind, Event, Kernel, Limits, Policy, Reach,
    Result, Stream, StreamDesc,
};

/// Samples in a block. At 256 bytes, a block is aligned for a binding on any device.
pub const BLOCK: usize = 64;
/// The filter's coefficients.
pub static TAPS: [i32; 8] = [1, 7, 21, 35, 35, 21, 7, 1];
/// Values in [`Memory::samples`]: two halves.
pub const SAMPLES: usize = 2 * BLOCK;
/// Values in [`Memory::results`]: two filtered blocks, their two levels, and the gain.
pub const RESULTS: usize = 4 * BLOCK + 1;
/// The user data of the notification that follows the last block.
pub const FINISHED: u64 = 0xF1;

/// All that the application needs.
pub const LIMITS: Limits = {
    let mut limits = Limits::MICROCONTROLLER;
    (limits.buffers, limits.callbacks, limits.gates, limits.push_bytes) = (3, 1, 0, 0);
    limits
};

/// Streams are ordered by events alone, so the simulator can tell if one is missing.
pub const fn config(limits: Limits) -> Config {
    Config::new(limits).policy(Policy::Explicit)
}

/// The buffers, which the host can all map.
#[derive(Clone, Copy)]
pub struct Memory {
    /// Starts with [`TAPS`].
    pub taps: Buffer,
    /// Holds [`SAMPLES`] values.
    pub samples: Buffer,
    /// Holds [`RESULTS`] values.
    pub results: Buffer,
}

/// The handles of the running filter. They are plain values, so an interrupt handler can have a copy.
#[derive(Clone, Copy)]
pub struct Filter {
    memory: Memory,
    filter: Kernel,
    sum: Kernel,
    measuring: Stream,
    urgent: Stream,
}

const WRONG: Error = Error::new(ErrorKind::Invalid, "the {name} is {asked}, not {allowed}");

/// The signal: a ramp with some noise.
fn sample(block: usize, index: usize) -> i32 {
    let time = (block * BLOCK + index) as u32;
    (time + (time.wrapping_mul(0x9e37_79b1) >> 26)) as i32
}

/// What the kernels should make of a block, worked out another way: each sample counts once for
/// every tap that it reaches before the block ends.
fn expected_level(block: usize) -> i32 {
    (0..BLOCK).map(|index| sample(block, index) * TAPS.iter().take(BLOCK - index).sum::<i32>()).sum()
}

/// `count` values from the start of block number `block` of a buffer.
fn values(buffer: Buffer, block: usize, count: usize) -> BufferSlice {
    let start = (4 * BLOCK * block) as u64;
    buffer.slice(start..start + 4 * count as u64)
}

fn expect<B: Backend>(gpu: &mut Context<B, impl Reach<B>>, name: &'static str, at: BufferSlice, expected: i32) -> Result<()> {
    match gpu.map_read(at, |values: &[i32]| values.iter().sum::<i32>())? {
        found if found == expected => Ok(()),
        found => Err(WRONG.with_name(name).with_amounts(i64::from(found) as u64, expected as u64)),
    }
}

impl Filter {
    /// Creates the kernels and streams.
    #[inline(never)]
    pub fn new<B: Backend>(gpu: &mut Context<B, impl Reach<B>>, memory: Memory) -> Result<Self> {
        Ok(Self {
            memory,
            filter: gpu.create_native_kernel(kernels::FILTER_DESC)?,
            sum: gpu.create_native_kernel(kernels::SUM_DESC)?,
            measuring: gpu.create_stream(StreamDesc::new())?,
            urgent: gpu.create_stream(StreamDesc::new().priority(-1))?,
        })
    }

    fn taps(&self) -> BufferSlice {
        values(self.memory.taps, 0, TAPS.len())
    }

    fn level(&self, block: usize) -> BufferSlice {
        values(self.memory.results, 2 + block % 2, 1)
    }

    fn gain(&self) -> BufferSlice {
        values(self.memory.results, 4, 1)
    }

    /// Filters and checks `blocks` blocks, then enqueues the notification [`FINISHED`].
    pub fn run<B: Backend>(&self, gpu: &mut Context<B, impl Reach<B>>, blocks: usize) -> Result<Event> {
        let mut measured = [Event::COMPLETE; 2];
        for block in 0..blocks + 2 {
            let measured = &mut measured[block % 2];
            // The half's last block is measured, so its samples and its output are free again.
            gpu.wait(*measured)?;
            if let Some(done) = block.checked_sub(2) {
                expect(gpu, "level", self.level(done), expected_level(done))?;
            }
            if block < blocks {
                *measured = self.start_block(gpu, block)?;
            }
        }
        gpu.on(self.measuring).notify(FINISHED)
    }

    fn start_block<B: Backend>(&self, gpu: &mut Context<B, impl Reach<B>>, block: usize) -> Result<Event> {
        let samples = values(self.memory.samples, block % 2, BLOCK);
        let output = values(self.memory.results, block % 2, BLOCK);
        gpu.map_write(samples, |half: &mut [i32]| {
            half.iter_mut().enumerate().for_each(|(index, value)| *value = sample(block, index));
        })?;
        let filtered = launch(gpu, Stream::DEFAULT, self.filter, &[self.taps(), samples, output])?;
        gpu.on(self.measuring).wait(filtered)?;
        launch(gpu, self.measuring, self.sum, &[output, self.level(block)])
    }

    /// The urgent job: measures the filter's gain ahead of the blocks that are queued.
    pub fn start_gain<B: Backend>(&self, gpu: &mut Context<B, impl Reach<B>>) -> Result<Event> {
        launch(gpu, self.urgent, self.sum, &[self.taps(), self.gain()])
    }

    /// Waits for the urgent job and checks its result.
    pub fn check_gain<B: Backend>(&self, gpu: &mut Context<B, impl Reach<B>>, started: Event) -> Result<()> {
        gpu.wait(started)?;
        expect(gpu, "gain", self.gain(), 128)
    }
}

#[inline(never)]
fn launch<B: Backend>(gpu: &mut Context<B, impl Reach<B>>, stream: Stream, kernel: Kernel, bindings: &[BufferSlice]) -> Result<Event> {
    let mut dispatch = Dispatch::<3>::with_capacity(kernel, [1; 3]);
    for (slot, &range) in (0u16..).zip(bindings) {
        dispatch.bind(slot, range);
    }
    gpu.on(stream).dispatch(&dispatch)
}
