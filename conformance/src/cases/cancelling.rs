//! Cancelling a frame: what becomes a no-op, what remains, and what goes on.

use super::prelude::*;

cases! {
    a_cancelled_frame_does_nothing_and_its_neighbours_run,
    only_work_that_is_not_submitted_is_cancelled,
    waits_callbacks_and_frees_outlast_a_cancel,
    order_through_a_cancelled_command_remains,
    a_replay_is_cancelled_whole_or_not_at_all,
    new_buffers_and_reads_outlast_a_cancel [Memory],
    a_call_in_several_parts_is_cancelled_whole_or_not_at_all [Memory],
    a_cancel_needs_two_events_of_one_stream_in_order,
}

fn a_cancelled_frame_does_nothing_and_its_neighbours_run(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, gate) = (gpu.word()?, gpu.hold(MAIN)?);
    let before = gpu.append(MAIN, word, 1)?;
    gpu.on(MAIN).fill(word, 9)?;
    let last = gpu.append(MAIN, word, 2)?;
    gpu.append(MAIN, word, 3)?;
    assert_eq!([gpu.cancel(before, last)?, gpu.cancel(before, last)?], [2, 0]);
    gpu.open_gate(gate).and(gpu.wait(last))?;
    assert_eq!((gpu.get(word)?, gpu.status(last)?), (13, Status::Complete));
    assert_eq!(gpu.cancel(Event::COMPLETE, last)?, 0);
    Ok(())
}

fn only_work_that_is_not_submitted_is_cancelled(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    gpu.device.pause();
    gpu.append(MAIN, word, 1).and(gpu.flush())?;
    let last = gpu.append(MAIN, word, 2)?;
    assert_eq!(gpu.cancel(Event::COMPLETE, last)?, 1);
    // Its event still follows the work before it.
    failure(gpu.wait_timeout(last, BRIEFLY), Timeout);
    gpu.device.resume();
    assert_eq!(gpu.get(word)?, 1);
    Ok(())
}

fn waits_callbacks_and_frees_outlast_a_cancel(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, kernel) = (gpu.word()?, gpu.new_kernel(TestKernel::Count)?);
    let (start, gate) = (gpu.on(MAIN).record()?, gpu.hold(MAIN)?);
    gpu.on(MAIN).dispatch(Dispatch::new(kernel, [1; 3]).bind(0, word))?;
    gpu.free(word.buffer()).and(gpu.destroy_kernel(kernel))?;
    let end = gpu.on(MAIN).notify(7)?;
    assert_eq!(gpu.cancel(start, end)?, 1);
    failure(gpu.wait(end), Stalled);
    gpu.open_gate(gate).and(gpu.wait(end))?;
    assert_eq!(gpu.poll().map(|callback| (callback.user_data, callback.status)), Some((7, Ok(()))));
    assert_eq!((gpu.current_use().buffers, gpu.current_use().commands), (0, 0));
    Ok(())
}

fn order_through_a_cancelled_command_remains(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, first, second) = (gpu.word()?, gpu.stream()?, gpu.stream()?);
    let gate = gpu.hold(first)?;
    gpu.append(first, word, 1)?;
    let middle = gpu.append(second, word, 2)?;
    let last = gpu.append(MAIN, word, 3)?;
    assert_eq!(gpu.cancel(Event::COMPLETE, middle)?, 1);
    failure(gpu.wait(last), Stalled);
    gpu.open_gate(gate)?;
    assert_eq!(gpu.get(word)?, 13);
    Ok(())
}

fn a_replay_is_cancelled_whole_or_not_at_all(rig: &Rig<impl Fixture>) -> Checked {
    let one_batch = limits(|limits| limits.batches_in_flight = 1);
    let mut gpu = rig.open_with(Config::new(one_batch).budget(batches_of(1)))?;
    let word = gpu.word()?;
    let count = gpu.counting(word, [1; 3])?;
    let list =
        gpu.create_list("three", |list| (0..3).try_for_each(|_| list.dispatch(&count).map(drop)))?;
    gpu.device.pause();
    let [_begun, queued] = [gpu.on(MAIN).replay(list)?, gpu.on(MAIN).replay(list)?];
    assert_eq!(
        [gpu.cancel(Event::COMPLETE, queued)?, gpu.cancel(Event::COMPLETE, queued)?],
        [1, 0]
    );
    gpu.device.resume();
    gpu.on(MAIN).run(list)?;
    assert_eq!(gpu.get(word)?, 6);
    Ok(())
}

fn new_buffers_and_reads_outlast_a_cancel(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.buffers = 3))?;
    let old = gpu.on(MAIN).upload(&[7u32])?;
    let (start, fresh) = (gpu.on(MAIN).record()?, gpu.create_buffer(4)?);
    let mut stream = gpu.on(MAIN);
    let uploaded = stream.upload(&[5u32])?;
    stream.free(old)?;
    // The table is full, so this takes over the old buffer, with its bytes.
    let taken = stream.alloc(4)?;
    stream.fill(fresh, 1).and(stream.write(uploaded, &[6u32]))?;
    let (read, mut word) = (stream.read_async(uploaded)?, [0u32]);
    assert_eq!(gpu.cancel(start, read.event())?, 2);
    gpu.take(read, &mut word)?;
    assert_eq!([word[0], gpu.get(taken)?, gpu.get(fresh)?], [5, 0, 0]);
    Ok(())
}

fn a_call_in_several_parts_is_cancelled_whole_or_not_at_all(rig: &Rig<impl Fixture>) -> Checked {
    // With batches of one command, each call's first part is submitted and its last is not.
    for (commands, cancelled) in [(1, 0), (64, 1)] {
        let small = limits(|limits| (limits.batches_in_flight, limits.staging_bytes) = (1, 64));
        let mut gpu = rig.open_with(Config::new(small).budget(batches_of(commands)))?;
        let calls: [fn(&mut On<'_, _>, BufferSlice) -> Result<Event>; 2] =
            [|on, to| on.fill(to, u32::MAX), |on, to| on.write(to, &[255u8; 30])];
        for call in calls {
            let (buffer, other) = (gpu.on(MAIN).upload(&[0u8; 32])?, gpu.word()?);
            gpu.device.pause();
            if cancelled > 0 {
                gpu.on(MAIN).fill(other, 1).and(gpu.flush())?;
            }
            let last = call(&mut gpu.on(MAIN), buffer.slice(1..31))?;
            assert_eq!(gpu.cancel(Event::COMPLETE, last)?, cancelled);
            gpu.device.resume();
            assert_eq!(gpu.bytes(buffer)?[1..31], [if cancelled > 0 { 0 } else { 255 }; 30]);
        }
    }
    Ok(())
}

fn a_cancel_needs_two_events_of_one_stream_in_order(rig: &Rig<impl Fixture>) -> Checked {
    let (mut gpu, mut foreign) = (rig.open()?, rig.open()?);
    let (word, other, gate) = (gpu.word()?, gpu.stream()?, gpu.hold(MAIN)?);
    let [first, second] = [gpu.append(MAIN, word, 1)?, gpu.append(MAIN, word, 2)?];
    let elsewhere = gpu.append(other, word, 3)?;
    gpu.refuses(Invalid, "one stream", |gpu| gpu.cancel(first, elsewhere));
    gpu.refuses(Invalid, "one stream", |gpu| gpu.cancel(gate.event(), second));
    gpu.refuses(Invalid, "comes before", |gpu| gpu.cancel(second, first));
    failure(foreign.cancel(first, second), StaleHandle);
    gpu.open_gate(gate)?;
    assert_eq!(gpu.get(word)?, 123);
    Ok(())
}
