//! Filters a stream of samples block by block, on any backend.
//!
//! While one half of the sample buffer is being filled, one stream filters the other half and a
//! second stream measures what the first has filtered. An urgent job can cut in at any time.
#![no_std]

// Functions are kept apart with `inline(never)`, so that their stack frames do not add up.

pub mod kernels;

use tidegate_core::{
    Backend, Buffer, BufferSlice, Config, Context, Dispatch, Error, ErrorKind, Event, Kernel,
    Limits, Policy, Reach, Result, Stream, StreamDesc,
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

/// The limits that the application needs.
pub const LIMITS: Limits = {
    let mut limits = Limits::MICROCONTROLLER;
    (limits.buffers, limits.callbacks, limits.gates, limits.push_bytes) = (3, 1, 0, 0);
    limits.batch_bindings = 3;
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

/// The signal: a ramp with some noise.
fn sample(block: usize, index: usize) -> i32 {
    let time = (block * BLOCK + index) as u32;
    (time + (time.wrapping_mul(0x9e37_79b1) >> 26)) as i32
}

/// What the kernels should make of a block, worked out another way: each sample counts once for
/// every tap that it reaches before the block ends.
fn expected_level(block: usize) -> i32 {
    (0..BLOCK)
        .map(|index| sample(block, index) * TAPS.iter().take(BLOCK - index).sum::<i32>())
        .sum()
}

/// A part of the buffers. It is far smaller than a `BufferSlice`, which matters on a small stack.
#[derive(Clone, Copy)]
enum Area {
    Taps,
    Samples { half: u8 },
    Output { half: u8 },
    Level { half: u8 },
    Gain,
}

impl Memory {
    #[inline(never)]
    fn slice(&self, area: Area) -> BufferSlice {
        let (buffer, block, values) = match area {
            Area::Taps => (&self.taps, 0, TAPS.len()),
            Area::Samples { half } => (&self.samples, half, BLOCK),
            Area::Output { half } => (&self.results, half, BLOCK),
            Area::Level { half } => (&self.results, 2 + half, 1),
            Area::Gain => (&self.results, 4, 1),
        };
        let start = 4 * BLOCK * usize::from(block);
        buffer.slice(start as u64..(start + 4 * values) as u64)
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

    /// Filters and checks `blocks` blocks.
    #[inline(never)]
    pub fn run<B: Backend>(
        &self,
        gpu: &mut Context<B, impl Reach<B>>,
        blocks: usize,
    ) -> Result<()> {
        let mut measured = [Event::COMPLETE; 2];
        for block in 0..blocks + 2 {
            let (half, measured) = (block as u8 % 2, &mut measured[block % 2]);
            // Once the half's last block is measured, its samples and its output are free again.
            if let Some(done) = block.checked_sub(2) {
                self.expect(gpu, measured, Area::Level { half }, expected_level(done))?;
            }
            if block < blocks {
                self.acquire(gpu, block, half)?;
                let (samples, output) = (Area::Samples { half }, Area::Output { half });
                self.launch(
                    gpu,
                    &Stream::DEFAULT,
                    &self.filter,
                    &[Area::Taps, samples, output],
                    measured,
                )?;
                self.measure_after(gpu, measured)?;
                self.launch(
                    gpu,
                    &self.measuring,
                    &self.sum,
                    &[output, Area::Level { half }],
                    measured,
                )?;
                Self::send_off(gpu)?;
            }
        }
        Ok(())
    }

    /// Enqueues the notification [`FINISHED`] behind all blocks.
    pub fn finish<B: Backend>(&self, gpu: &mut Context<B, impl Reach<B>>) -> Result<Event> {
        gpu.on(self.measuring).notify(FINISHED)
    }

    /// The urgent job: measures the filter's gain ahead of the blocks that are queued, and sets `end`.
    pub fn start_gain<B: Backend>(
        &self,
        gpu: &mut Context<B, impl Reach<B>>,
        end: &mut Event,
    ) -> Result<()> {
        self.launch(gpu, &self.urgent, &self.sum, &[Area::Taps, Area::Gain], end)
    }

    /// Waits for the urgent job and checks its result.
    pub fn check_gain<B: Backend>(
        &self,
        gpu: &mut Context<B, impl Reach<B>>,
        started: &Event,
    ) -> Result<()> {
        self.expect(gpu, started, Area::Gain, 128)
    }

    /// This also submits an urgent job, ahead of the block.
    #[inline(never)]
    fn send_off<B: Backend>(gpu: &mut Context<B, impl Reach<B>>) -> Result<()> {
        gpu.flush().map(drop)
    }

    /// Stands in for the converter that fills one half of the DMA buffer.
    #[inline(never)]
    fn acquire<B: Backend>(
        &self,
        gpu: &mut Context<B, impl Reach<B>>,
        block: usize,
        half: u8,
    ) -> Result<()> {
        gpu.map_write(self.memory.slice(Area::Samples { half }), |samples: &mut [i32]| {
            samples.iter_mut().enumerate().for_each(|(index, value)| *value = sample(block, index));
        })
    }

    #[inline(never)]
    fn measure_after<B: Backend>(
        &self,
        gpu: &mut Context<B, impl Reach<B>>,
        filtered: &Event,
    ) -> Result<()> {
        gpu.on(self.measuring).wait(*filtered).map(drop)
    }

    #[inline(never)]
    fn launch<B: Backend>(
        &self,
        gpu: &mut Context<B, impl Reach<B>>,
        stream: &Stream,
        kernel: &Kernel,
        areas: &[Area],
        end: &mut Event,
    ) -> Result<()> {
        let mut dispatch = Dispatch::<3>::with_capacity(*kernel, [1; 3]);
        self.bind(&mut dispatch, areas);
        gpu.on(*stream).dispatch(&dispatch).map(|event| *end = event)
    }

    #[inline(never)]
    fn bind(&self, dispatch: &mut Dispatch<'_, 3>, areas: &[Area]) {
        for (slot, &area) in (0u16..).zip(areas) {
            dispatch.bind(slot, self.memory.slice(area));
        }
    }

    #[inline(never)]
    fn expect<B: Backend>(
        &self,
        gpu: &mut Context<B, impl Reach<B>>,
        ready: &Event,
        area: Area,
        expected: i32,
    ) -> Result<()> {
        gpu.wait(*ready)?;
        match gpu.map_read(self.memory.slice(area), |values: &[i32]| values.iter().sum::<i32>())? {
            found if found == expected => Ok(()),
            found => {
                Err(Error::new(ErrorKind::Invalid, "a result is wrong: {code}").with_code(found))
            }
        }
    }
}
