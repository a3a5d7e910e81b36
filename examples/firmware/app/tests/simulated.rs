//! The firmware's own logic on the simulator: every profile, many seeds, and every call failing.

use filter_app::kernels::{self, Bindings};
use filter_app::{FINISHED, Filter, LIMITS, Memory, RESULTS, SAMPLES, TAPS};
use tidegate_core::{BufferDesc, Context, ErrorKind, Event, Result};
use tidegate_sim::{NativeCall, Profile, Sim, SimBuilder};

const BLOCKS: usize = 6;

struct Arguments<'a, 'b, 'c>(&'a mut NativeCall<'b, 'c>);

impl Bindings for Arguments<'_, '_, '_> {
    fn count(&mut self, binding: usize) -> usize {
        self.0.count::<i32>(binding as u16) as usize
    }

    fn load(&mut self, binding: usize, index: usize) -> i32 {
        self.0.load(binding as u16, index as u64)
    }

    fn store(&mut self, binding: usize, index: usize, value: i32) {
        self.0.store(binding as u16, index as u64, value);
    }
}

fn device(profile: &Profile, seed: u64) -> SimBuilder {
    Sim::builder()
        .profile(profile.clone())
        .seed(seed)
        .kernel(kernels::FILTER, |call| kernels::filter(&mut Arguments(call)))
        .kernel(kernels::SUM, |call| kernels::sum(&mut Arguments(call)))
}

/// What the board does, with mapped buffers in place of flash and DMA memory.
fn firmware(device: Sim) -> Result<()> {
    let mut limits = LIMITS;
    (limits.blocks, limits.queues) = (2, 2);
    let gpu = &mut Context::new(device, filter_app::config(limits))?;
    let memory = Memory {
        taps: gpu.create_buffer(BufferDesc::upload(size_of_val(&TAPS) as u64))?,
        samples: gpu.create_buffer(BufferDesc::upload(4 * SAMPLES as u64))?,
        results: gpu.create_buffer(BufferDesc::readback(4 * RESULTS as u64))?,
    };
    gpu.map_write(memory.taps, |taps| taps.copy_from_slice(&TAPS))?;
    let (filter, mut urgent) = (Filter::new(gpu, memory)?, Event::COMPLETE);
    filter.start_gain(gpu, &mut urgent)?;
    filter.run(gpu, BLOCKS)?;
    let finished = filter.finish(gpu)?;
    gpu.wait(finished)?;
    assert_eq!(gpu.poll().map(|due| (due.user_data, due.status)), Some((FINISHED, Ok(()))));
    filter.check_gain(gpu, &urgent)
}

#[test]
fn the_filter_is_right_and_free_of_races_on_every_profile() {
    for profile in Profile::basic() {
        for seed in 0..30 {
            let device = device(&profile, seed).build().unwrap();
            let probe = device.probe();
            assert_eq!(firmware(device), Ok(()), "{}, seed {seed}", profile.name);
            assert_eq!(probe.findings(), []);
        }
    }
}

#[test]
fn whichever_call_fails_the_filter_ends_with_that_error_or_the_right_result() {
    for profile in Profile::basic() {
        let clean = device(&profile, 1).build().unwrap();
        let probe = clean.probe();
        firmware(clean).unwrap();
        let mut errors = 0;
        for nth in 0..probe.counters().fallible_calls {
            let faulty = device(&profile, 1).fail_call(nth).build().unwrap();
            let probe = faulty.probe();
            if let Err(error) = firmware(faulty) {
                let injected = [ErrorKind::OutOfMemory, ErrorKind::Compile, ErrorKind::DeviceLost];
                assert!(
                    injected.contains(&error.kind()),
                    "{}, call {nth}: {error:?}",
                    profile.name
                );
                errors += 1;
            }
            assert_eq!(probe.findings(), [], "{}, call {nth}", profile.name);
        }
        assert!(errors > 0);
    }
}
