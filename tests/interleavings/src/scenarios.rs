//! Each scenario runs under seeded random schedules.

use crate::device::Device;
use crate::lock::ShuttleLock;
use shuttle::scheduler::RandomScheduler;
use shuttle::{Runner, thread};
use std::sync::{Arc, Mutex};
use tidegate_core::*;

const SCHEDULES: usize = 300;

type Gpu<'a> = SharedContext<'a, Device, ShuttleLock>;

#[derive(Clone)]
struct World {
    shared: Arc<Shared<Device, ShuttleLock>>,
    device: Device,
}

impl World {
    fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Gpu<'_>) -> Result<T> + Send + 'static,
    ) -> impl FnOnce() -> T {
        let shared = self.shared.clone();
        let thread = thread::spawn(move || work(&mut shared.context()).unwrap());
        || thread.join().unwrap()
    }

    /// Runs `scenario` while the device finishes its batches. Gives the number of fills submitted.
    fn with_running_device(&self, scenario: impl FnOnce() -> Result<()>) -> Result<u64> {
        let device = self.device.clone();
        let hardware = thread::spawn(move || device.run());
        scenario()?;
        self.device.change(|state| state.is_off = true);
        hardware.join().unwrap();
        Ok(self.device.change(|state| state.commands))
    }
}

/// With one batch in flight, every submission uses the same fence.
fn explore(batches_in_flight: u32, scenario: fn(&World, &mut Gpu<'_>) -> Result<()>) {
    let mut limits = Limits::EMBEDDED;
    limits.batches_in_flight = batches_in_flight;
    let mut config = shuttle::Config::new();
    (config.stack_size, config.failure_persistence) = (1 << 20, shuttle::FailurePersistence::None);
    Runner::new(RandomScheduler::new_from_seed(1, SCHEDULES), config).run(move || {
        let device = Device::default();
        let shared = Arc::new(Shared::with_lock(Context::new(device.clone(), limits).unwrap()));
        scenario(&World { shared: shared.clone(), device }, &mut shared.context()).unwrap();
    });
}

/// A fill of a buffer of its own, which is freed at once.
fn fill(gpu: &mut Gpu<'_>, stream: Stream) -> Result<Event> {
    let buffer = gpu.create_buffer(BufferDesc::device(4).uninitialized())?;
    let event = gpu.on(stream).fill(buffer, 1)?;
    gpu.free(buffer).map(|()| event)
}

fn new_stream(gpu: &mut Gpu<'_>) -> Result<Stream> {
    gpu.create_stream(StreamDesc::new())
}

#[test]
fn wait_against_enqueue() {
    explore(1, |world, _| {
        let rounds = |gpu: &mut Gpu<'_>| {
            let stream = new_stream(gpu)?;
            (0..2).try_for_each(|_| fill(gpu, stream).and_then(|event| gpu.wait(event)))
        };
        let fills = world.with_running_device(|| {
            [(); 3].map(|()| world.spawn(rounds)).into_iter().for_each(|join| join());
            Ok(())
        });
        fills.map(|fills| assert_eq!(fills, 6))
    });
}

#[test]
fn an_endless_wait_delays_no_enqueue() {
    explore(2, |world, gpu| {
        let waiter =
            world.spawn(|gpu| fill(gpu, Stream::DEFAULT).and_then(|event| gpu.wait(event)));
        drop(world.device.once(|state| state.sleepers == 1));
        // The device is not running, so the waiter cannot return before this is submitted.
        let stream = new_stream(gpu)?;
        fill(gpu, stream).and(gpu.flush())?;
        assert_eq!(world.device.change(|state| (state.submitted, state.finished)), (2, 0));
        world.device.change(|state| state.finished = 2);
        waiter();
        Ok(())
    });
}

#[test]
fn wait_against_destroy() {
    explore(1, |world, gpu| {
        let stream = new_stream(gpu)?;
        let event = fill(gpu, stream)?;
        let fills = world.with_running_device(|| {
            let waiter = world.spawn(move |gpu| gpu.wait(event));
            let synchronizer = world.spawn(move |gpu| match gpu.on(stream).synchronize() {
                Ok(()) => gpu.status(event).map(|status| assert_eq!(status, Status::Complete)),
                Err(error) if error.kind() == ErrorKind::StaleHandle => Ok(()),
                failed => failed,
            });
            gpu.destroy_stream(stream)?;
            // A stream that takes over the slot, and never finishes, must hold up neither.
            let (successor, gate) = (new_stream(gpu)?, gpu.create_gate("closed")?);
            fill(gpu, successor).and(gpu.on(successor).wait(gate)).and(gpu.flush())?;
            waiter();
            synchronizer();
            gpu.open_gate(gate).and(gpu.synchronize())
        })?;
        assert_eq!((fills, gpu.current_use().streams, gpu.current_use().buffers), (2, 2, 0));
        Ok(())
    });
}

#[test]
fn wait_against_opening_a_gate() {
    explore(1, |world, gpu| {
        let gate = gpu.create_gate("input")?;
        gpu.on(Stream::DEFAULT).wait(gate)?;
        let event = fill(gpu, Stream::DEFAULT)?;
        let fills = world.with_running_device(|| {
            let waiters =
                [event, gate.event()].map(|event| world.spawn(move |gpu| gpu.wait(event)));
            gpu.open_gate(gate)?;
            waiters.into_iter().for_each(|join| join());
            Ok(())
        });
        fills.map(|fills| assert_eq!(fills, 1))
    });
}

#[test]
fn failing_a_gate_ends_a_sleep_on_the_fence_of_other_work() {
    explore(1, |world, gpu| {
        let gate = gpu.create_gate("input")?;
        fill(gpu, Stream::DEFAULT).and(gpu.flush())?;
        let waiter = world.spawn(move |gpu| Ok(gpu.wait(gate).map_err(|error| error.code())));
        gpu.fail_gate(gate, 3).map(|()| assert_eq!(waiter(), Err(3)))
    });
}

#[test]
fn callbacks_that_call_back_in() {
    explore(1, |world, gpu| {
        let (gate, other, seen) =
            (gpu.create_gate("go")?, new_stream(gpu)?, Arc::new(Mutex::new(vec![])));
        let (first, second, shared) = (seen.clone(), seen.clone(), world.shared.clone());
        fill(gpu, Stream::DEFAULT)?;
        gpu.on(Stream::DEFAULT).notify_with(move |gpu, _| {
            fill(gpu, other).and_then(|event| gpu.wait(event)).and(gpu.open_gate(gate)).unwrap();
            let own = shared.context().on(Stream::DEFAULT).synchronize();
            first.lock().unwrap().push(own.map_err(|error| error.kind()));
        })?;
        gpu.on(Stream::DEFAULT).wait(gate)?;
        gpu.on(Stream::DEFAULT).host_step_with("step", move |gpu, status| {
            second.lock().unwrap().push(status.map_err(|error| error.kind()));
            gpu.flush().map(drop)
        })?;
        fill(gpu, Stream::DEFAULT)?;
        let fills = world.with_running_device(|| {
            let waiters = [seen.clone(), seen].map(|seen| {
                world.spawn(move |gpu| gpu.synchronize().map(|()| seen.lock().unwrap().clone()))
            });
            waiters
                .into_iter()
                .for_each(|join| assert_eq!(join(), [Err(ErrorKind::Stalled), Ok(())]));
            Ok(())
        })?;
        assert_eq!((fills, world.shared.callback_panics()), (3, 0));
        Ok(())
    });
}

#[test]
fn a_task_against_opening_a_gate_and_an_interrupt() {
    explore(1, |world, gpu| {
        world.shared.set_interrupt_driven(true);
        let (gate, shared) = (gpu.create_gate("input")?, world.shared.clone());
        gpu.on(Stream::DEFAULT).wait(gate)?;
        let event = fill(gpu, Stream::DEFAULT)?;
        let task = world.spawn(move |_| shuttle::future::block_on(shared.finished(event)));
        gpu.open_gate(gate)?;
        world.device.change(|state| state.finished = 1);
        gpu.flush()?;
        task();
        gpu.status(event).map(|status| assert_eq!(status, Status::Complete))
    });
}

#[test]
fn a_cancel_against_a_wait_that_submits() {
    explore(1, |world, gpu| {
        let start = fill(gpu, Stream::DEFAULT)?;
        let [middle, last] = [fill(gpu, Stream::DEFAULT)?, fill(gpu, Stream::DEFAULT)?];
        let mut cancelled = 0;
        let fills = world.with_running_device(|| {
            let waiters = [middle, last].map(|event| world.spawn(move |gpu| gpu.wait(event)));
            cancelled = gpu.cancel(start, last)?;
            waiters.into_iter().for_each(|join| join());
            Ok(())
        })?;
        assert_eq!((fills + u64::from(cancelled), gpu.current_use().buffers), (3, 0));
        Ok(())
    });
}

#[test]
fn an_unlocked_mapping_against_an_enqueue_a_free_and_another_mapping() {
    explore(1, |world, gpu| {
        let slot = gpu.create_buffer(BufferDesc::upload(4))?;
        let map = |device: Device, gpu: &mut Gpu<'_>, slot: Buffer| {
            let mapped = gpu.map_write_unlocked(slot, |words: &mut [u32]| {
                // Each look at the device lets other threads run.
                let look = || device.change(|state| (state.submitted, state.finished));
                let (before, count) = (look(), words[0]);
                assert_eq!((before.1, look(), words[0]), (before.0, before, count));
                words[0] += 1;
            });
            mapped.or_else(
                |error| if error.kind() == ErrorKind::StaleHandle { Ok(()) } else { Err(error) },
            )
        };
        let fills = world.with_running_device(|| {
            let mappers = [(); 2].map(|()| {
                let device = world.device.clone();
                world.spawn(move |gpu| map(device, gpu, slot))
            });
            let event = gpu.on(Stream::DEFAULT).fill(slot, 1)?;
            gpu.free(slot).and(gpu.wait(event))?;
            mappers.into_iter().for_each(|join| join());
            Ok(())
        })?;
        assert_eq!((fills, gpu.current_use().buffers), (1, 0));
        Ok(())
    });
}

#[test]
fn an_unlocked_mapping_delays_no_other_thread() {
    explore(1, |world, gpu| {
        let slot = gpu.create_buffer(BufferDesc::upload(4))?;
        let work = |gpu: &mut Gpu<'_>| fill(gpu, Stream::DEFAULT).and_then(|event| gpu.wait(event));
        let decode = |_: &mut [u8]| world.spawn(work)();
        let fills = world.with_running_device(|| gpu.map_write_unlocked(slot, decode));
        fills.map(|fills| assert_eq!(fills, 1))
    });
}
