//! Notifications and host steps, as a bare context hands them out.

use super::prelude::*;

cases! {
    each_callback_comes_once_with_its_stream_status_and_data,
    both_kinds_work_as_the_first_call_on_an_empty_stream,
    a_notification_holds_nothing_back,
    both_kinds_see_device_loss,
    host_step_kernel_and_host_step_run_in_that_order [Memory],
    a_host_step_queries_enqueues_and_frees_but_cannot_wait_for_its_stream,
    a_notification_that_opens_a_gate_stalls_until_it_is_polled,
    a_failed_host_step_fails_the_work_that_it_held,
    callbacks_that_await_a_poll_are_named_when_the_table_is_full,
}

/// Polls until the next callback is due.
fn next<F: Fixture>(gpu: &mut Gpu<F>) -> Callback {
    assert!(gpu.current_use().callbacks > 0, "no callback is left");
    std::iter::repeat_with(|| gpu.poll()).flatten().next().expect("the loop is endless")
}

fn step_of(callback: Callback) -> Gate {
    callback.step.expect("a host step")
}

fn each_callback_comes_once_with_its_stream_status_and_data(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, stream) = (gpu.word()?, gpu.stream()?);
    gpu.device.pause();
    gpu.count(stream, word)?;
    gpu.on(stream).notify(u64::MAX)?;
    gpu.on(stream).host_step("step", 2)?;
    gpu.on(stream).notify(3)?;
    assert_eq!(gpu.poll(), None, "earlier work has not finished");
    gpu.device.resume();
    for (data, is_step) in [(u64::MAX, false), (2, true), (3, false)] {
        let callback = next(&mut gpu);
        assert_eq!((callback.stream, callback.status, callback.user_data), (stream, Ok(()), data));
        assert_eq!(callback.step.is_some(), is_step);
        if let Some(step) = callback.step {
            assert_eq!(gpu.poll(), None, "the step holds the next callback");
            gpu.open_gate(step)?;
        }
    }
    gpu.synchronize()?;
    assert_eq!((gpu.poll(), gpu.current_use().callbacks, gpu.current_use().gates), (None, 0, 0));
    Ok(())
}

fn both_kinds_work_as_the_first_call_on_an_empty_stream(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (a, b) = (gpu.stream()?, gpu.stream()?);
    gpu.on(a).notify(1)?;
    assert_eq!(gpu.poll().map(|callback| callback.user_data), Some(1));
    let end = gpu.on(b).host_step("first", 2)?;
    let step = step_of(gpu.poll().expect("nothing comes before it"));
    assert_eq!(gpu.status(end)?, Status::Queued);
    gpu.open_gate(step)?;
    assert_eq!((gpu.status(end)?, gpu.poll()), (Status::Complete, None));
    Ok(())
}

fn a_notification_holds_nothing_back(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    gpu.on(MAIN).notify(1)?;
    gpu.count(MAIN, word)?;
    assert_eq!((gpu.get(word)?, next(&mut gpu).user_data), (1, 1));
    Ok(())
}

fn both_kinds_see_device_loss(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    gpu.device.pause();
    gpu.count(MAIN, word)?;
    gpu.on(MAIN).notify(0)?;
    gpu.on(MAIN).host_step("step", 1)?;
    gpu.on(MAIN).notify(2)?;
    gpu.flush()?;
    gpu.device.lose_device();
    let callbacks: Vec<_> = std::iter::from_fn(|| gpu.poll()).collect();
    let seen = callbacks.iter().map(|it| (it.user_data, failure(it.status, DeviceLost).code()));
    assert!(seen.eq((0..3).map(|data| (data, Control::CODE))), "{callbacks:?}");
    Ok(())
}

fn host_step_kernel_and_host_step_run_in_that_order(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    for desc in [BufferDesc::upload(4), BufferDesc::readback(4)] {
        let word = gpu.create_buffer(desc)?;
        gpu.append(MAIN, word, 1)?;
        gpu.on(MAIN).host_step("first", 2)?;
        gpu.append(MAIN, word, 3)?;
        gpu.on(MAIN).host_step("second", 4)?;
        gpu.append(MAIN, word, 5)?;
        for _ in 0..2 {
            let callback = next(&mut gpu);
            let digit = callback.user_data as u32;
            gpu.map_write(word, |words: &mut [u32]| words[0] = words[0] * 10 + digit)?;
            gpu.open_gate(step_of(callback))?;
        }
        assert_eq!(gpu.get(word)?, 12_345);
    }
    Ok(())
}

fn a_host_step_queries_enqueues_and_frees_but_cannot_wait_for_its_stream(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open()?;
    let (word, spare, stream) = (gpu.word()?, gpu.word()?, gpu.stream()?);
    let earlier = gpu.append(stream, word, 1)?;
    gpu.on(stream).host_step("reentrant", 0)?;
    let step = step_of(next(&mut gpu));
    assert!(gpu.status(earlier)? == Status::Complete && !gpu.on(stream).is_idle()?);
    gpu.append(stream, word, 2)?;
    gpu.free(spare.buffer())?;
    gpu.refuses(Stalled, "\"reentrant\"", |gpu| gpu.on(stream).synchronize());
    gpu.open_gate(step)?;
    assert_eq!(gpu.get(word)?, 12);
    Ok(())
}

fn a_notification_that_opens_a_gate_stalls_until_it_is_polled(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    gpu.append(MAIN, word, 1)?;
    gpu.on(MAIN).notify(9)?;
    let gate = gpu.hold(MAIN)?;
    gpu.append(MAIN, word, 2)?;
    assert_eq!(failure(gpu.synchronize(), Stalled).name(), "latch");
    assert_eq!(gpu.poll().map(|callback| callback.user_data), Some(9));
    gpu.open_gate(gate)?;
    gpu.synchronize()?;
    assert_eq!(gpu.get(word)?, 12);
    Ok(())
}

fn a_failed_host_step_fails_the_work_that_it_held(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    gpu.on(MAIN).host_step("decode", 0)?;
    let held = gpu.count(MAIN, word)?;
    gpu.on(MAIN).host_step("encode", 1)?;
    let step = step_of(next(&mut gpu));
    gpu.fail_gate(step, 5)?;
    let error = failure(gpu.wait(held), Failed);
    assert_eq!((error.name(), error.code()), ("decode", 5));
    let second = next(&mut gpu);
    assert_eq!(second.status, Err(error));
    gpu.open_gate(step_of(second))?;
    gpu.on(MAIN).recover()?;
    assert_eq!((gpu.get(word)?, gpu.current_use().gates), (0, 0));
    Ok(())
}

fn callbacks_that_await_a_poll_are_named_when_the_table_is_full(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.callbacks = 2))?;
    gpu.on(MAIN).notify(0).and(gpu.on(MAIN).notify(1))?;
    assert_eq!(failure(gpu.on(MAIN).notify(9), Stalled).name(), "callbacks");
    assert_eq!(next(&mut gpu).user_data, 0);
    gpu.on(MAIN).notify(2)?;
    assert_eq!([next(&mut gpu).user_data, next(&mut gpu).user_data], [1, 2]);
    Ok(())
}
