//! Calls that the driver refuses, and the loss of the device.

use super::prelude::*;

cases! {
    a_failed_submit_leaks_no_fence_and_hangs_no_wait,
    a_failure_at_any_step_of_construction_leaves_no_live_object [Memory],
    a_program_survives_the_failure_of_each_of_its_calls [Memory],
    a_refused_block_is_retried_smaller [Memory],
    a_wait_of_zero_time_reports_a_lost_device,
    every_event_resolves_after_device_loss,
    teardown_after_device_loss_releases_everything [Memory],
}

fn a_failed_submit_leaks_no_fence_and_hangs_no_wait(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    gpu.append(MAIN, word, 1).and(gpu.synchronize())?;
    let live = gpu.device.live();
    for (digit, call) in (2..).zip([Call::Submit, Call::BeginBatch, Call::EndBatch]) {
        gpu.device.refuse(call);
        let event = gpu.append(MAIN, word, digit)?;
        for _ in 0..10 {
            assert_eq!(failure(gpu.wait(event), OutOfMemory).code(), Control::CODE);
            failure(gpu.flush(), OutOfMemory);
        }
        gpu.device.stop_faults();
        gpu.wait(event)?;
    }
    assert_eq!((gpu.device.live(), gpu.get(word)?), (live, 1234));
    Ok(())
}

fn a_failure_at_any_step_of_construction_leaves_no_live_object(rig: &Rig<impl Fixture>) -> Checked {
    let limits = limits(|it| (it.queues, it.batches_in_flight, it.list_batches) = (1, 1, 1));
    let config = Config::new(limits).reserve(Reserve::new(4096, 4096, 0));
    for step in 0.. {
        let backend = rig.backend()?;
        let device = backend.control();
        device.fail_nth(step);
        let Err(error) = Context::new(backend, config) else {
            assert!(step >= 6 && device.faults() == 0, "opened despite a fault at step {step}");
            break;
        };
        assert_eq!((error.code(), device.live()), (Control::CODE, crate::Live::default()));
    }
    Ok(())
}

/// Makes a call again if the injected fault refused it, which must have changed nothing.
fn persist<T>(mut call: impl FnMut() -> Result<T>) -> Result<T> {
    call().or_else(|error| if error.code() == Control::CODE { call() } else { Err(error) })
}

/// Makes most kinds of backend call, and destroys what it creates.
fn persistent_program<F: Fixture>(gpu: &mut Gpu<F>, stream: Stream) -> Checked {
    let kernel = persist(|| gpu.new_kernel(TestKernel::Append))?;
    let (data, zeros) =
        (persist(|| gpu.on(MAIN).upload(&[1u32; 40]))?, persist(|| gpu.create_buffer(8))?);
    let mapped = persist(|| gpu.create_buffer(BufferDesc::readback(8)))?;
    let mut append = Dispatch::new(kernel, [1; 3]);
    append.bind(0, data).push(&2u32);
    let list = persist(|| gpu.create_list("two", |list| list.dispatch(&append).map(drop)))?;
    persist(|| gpu.on(stream).replay(list))?;
    persist(|| gpu.on(MAIN).dispatch(append.push(&3u32)))?;
    persist(|| gpu.on(stream).fill(zeros.slice(1..2), 9))?;
    persist(|| gpu.on(stream).copy(zeros, mapped))?;
    assert_eq!(persist(|| gpu.on(MAIN).read_vec::<u32>(data))?, [123; 40]);
    assert_eq!(persist(|| gpu.map_read(mapped, <[u8]>::to_vec))?, [0, 9, 0, 0, 0, 0, 0, 0]);
    [data, zeros, mapped].into_iter().try_for_each(|buffer| gpu.free(buffer))?;
    gpu.destroy_list(list).and(gpu.destroy_kernel(kernel))?;
    Ok(persist(|| gpu.synchronize())?)
}

fn a_program_survives_the_failure_of_each_of_its_calls(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu =
        rig.open_with(limits(|it| (it.staging_bytes, it.block_bytes) = (256, 1 << 16)))?;
    let stream = gpu.stream()?;
    for nth in 0.. {
        gpu.device.fail_nth(nth);
        persistent_program(&mut gpu, stream)?;
        gpu.trim();
        let live = gpu.device.live();
        assert_eq!(
            (live.buffers, live.blocks, gpu.current_use().staging_bytes),
            (0, 0, 0),
            "{nth}"
        );
        if gpu.device.faults() == nth {
            assert!(nth > 20, "only {nth} calls could fail");
            break;
        }
    }
    Ok(())
}

fn a_refused_block_is_retried_smaller(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let usual = gpu.create_buffer(4)?;
    gpu.free(usual)?;
    let usual_bytes = gpu.trim();
    gpu.device.fail(Call::Allocate, 0);
    let word = gpu.create_buffer(4)?;
    assert!(gpu.memory_use().reserved_bytes < usual_bytes);
    assert_eq!((gpu.device.faults(), gpu.get(word)?), (1, 0));
    Ok(())
}

fn a_wait_of_zero_time_reports_a_lost_device(rig: &Rig<impl Fixture>) -> Checked {
    for is_submitted in [false, true] {
        let mut gpu = rig.open()?;
        let word = gpu.word()?;
        gpu.device.pause();
        let event = gpu.count(MAIN, word)?;
        if is_submitted {
            gpu.flush()?;
        }
        gpu.device.lose_device();
        assert_eq!(
            failure(gpu.wait_timeout(event, Duration::ZERO), DeviceLost).code(),
            Control::CODE
        );
        failure(gpu.on(MAIN).is_idle(), DeviceLost);
    }
    Ok(())
}

fn every_event_resolves_after_device_loss(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (x, y, stream) = (gpu.word()?, gpu.word()?, gpu.stream()?);
    let finished = gpu.count(MAIN, x)?;
    gpu.wait(finished)?;
    gpu.device.pause();
    let submitted = gpu.count(MAIN, x)?;
    gpu.flush()?;
    let gate = gpu.hold(stream)?;
    let pending = [submitted, gpu.count(MAIN, x)?, gate.event(), gpu.count(stream, y)?];
    gpu.device.lose_device();
    for event in pending {
        let error = failure(gpu.wait(event), DeviceLost);
        assert_eq!(gpu.status(event)?, Status::Failed(error));
    }
    assert_eq!(gpu.status(finished)?, Status::Complete);
    failure(gpu.count(MAIN, x), DeviceLost);
    failure(gpu.get(x), DeviceLost);
    failure(gpu.synchronize(), DeviceLost);
    failure(gpu.on(MAIN).recover(), DeviceLost);
    failure(gpu.stream(), DeviceLost);
    Ok(gpu.free(x.buffer()).and(gpu.destroy_stream(stream))?)
}

fn teardown_after_device_loss_releases_everything(rig: &Rig<impl Fixture>) -> Checked {
    for is_noticed in [false, true] {
        let mut gpu = rig.open()?;
        let (word, device) = (gpu.word()?, gpu.device.clone());
        let count = gpu.counting(word, [1; 3])?;
        let list = gpu.create_list("pending", |list| list.dispatch(&count).map(drop))?;
        device.pause();
        gpu.on(MAIN).replay(list)?;
        let read = gpu.on(MAIN).read_async(word)?;
        gpu.hold(MAIN)?;
        gpu.on(MAIN).write(word, &[1u32])?;
        gpu.free(word.buffer())?;
        device.lose_device();
        if is_noticed {
            failure(gpu.take(read, &mut [0u32]), DeviceLost);
        }
        drop(gpu);
        assert_eq!(device.live(), crate::Live::default());
    }
    Ok(())
}
