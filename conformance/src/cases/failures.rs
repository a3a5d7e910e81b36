//! Failures that the program causes by failing a gate: where they reach, and how they end.

use super::prelude::*;

cases! {
    a_failure_reaches_every_dependent_stream_and_callback_once,
    a_failure_follows_a_dependency_that_the_policy_added,
    a_stream_drops_work_until_it_is_recovered,
    a_failed_read_gives_its_error_and_frees_its_staging [Memory],
    a_new_buffer_reads_as_zero_after_its_upload_was_dropped [Memory],
    an_evicted_failure_reports_expired_and_never_success,
    a_gate_opens_although_failures_on_both_sides_of_it_were_evicted,
    a_failure_outlives_its_stream_and_spares_the_next,
}

fn a_failure_reaches_every_dependent_stream_and_callback_once(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (x, y, producer, consumer) = (gpu.word()?, gpu.word()?, gpu.stream()?, gpu.stream()?);
    let before = gpu.append(consumer, y, 1)?;
    let gate = gpu.hold(producer)?;
    let produced = gpu.append(producer, x, 2)?;
    gpu.on(consumer).wait(produced)?;
    let consumed = gpu.append(consumer, y, 3)?;
    gpu.on(consumer).notify(4)?;
    gpu.fail_gate(gate, 7)?;
    failure(gpu.open_gate(gate), StaleHandle);

    let error = failure(gpu.wait(consumed), Failed);
    assert_eq!((error.name(), error.code()), ("latch", 7));
    assert_eq!([gpu.status(gate)?, gpu.status(produced)?], [Status::Failed(error); 2]);
    assert_eq!(gpu.on(producer).is_idle(), Err(error));
    assert_eq!([gpu.on(consumer).synchronize(), gpu.synchronize()], [Err(error); 2]);
    assert_eq!(gpu.wait_all(&[before, consumed], FOREVER), Err(error));
    assert_eq!(gpu.wait_any(&[consumed], FOREVER)?, (0, Err(error)));
    assert_eq!((gpu.poll().map(|callback| callback.status), gpu.poll()), (Some(Err(error)), None));
    assert_eq!((gpu.status(before)?, gpu.get(x)?, gpu.get(y)?), (Status::Complete, 0, 1));
    Ok(())
}

fn a_failure_follows_a_dependency_that_the_policy_added(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, producer, consumer) = (gpu.word()?, gpu.stream()?, gpu.stream()?);
    let gate = gpu.hold(producer)?;
    gpu.append(producer, word, 1)?;
    let consumed = gpu.append(consumer, word, 2)?;
    gpu.fail_gate(gate, 7)?;
    assert_eq!((failure(gpu.wait(consumed), Failed).code(), gpu.get(word)?), (7, 0));
    Ok(())
}

fn a_stream_drops_work_until_it_is_recovered(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let append = gpu.appending(word, &4)?;
    let list = gpu.create_list("four", |list| list.dispatch(&append).map(drop))?;
    gpu.append(MAIN, word, 1)?;
    let gate = gpu.hold(MAIN)?;
    let held = gpu.append(MAIN, word, 2)?;
    gpu.fail_gate(gate, 7)?;
    let dropped = [held, gpu.append(MAIN, word, 3)?, gpu.on(MAIN).replay(list)?];
    failure(gpu.get(word), Failed);
    gpu.on(MAIN).recover()?;
    gpu.append(MAIN, word, 5)?;
    gpu.on(MAIN).run(list)?;
    gpu.synchronize()?;
    assert_eq!(gpu.get(word)?, 154);
    for event in dropped {
        assert_eq!(failure(gpu.wait(event), Failed).code(), 7);
    }
    let late = gpu.on(MAIN).wait(held)?;
    assert_eq!(failure(gpu.wait(late), Failed).code(), 7);
    Ok(())
}

fn a_failed_read_gives_its_error_and_frees_its_staging(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, mut out) = (gpu.word()?, [9u32]);
    let gate = gpu.hold(MAIN)?;
    gpu.on(MAIN).write(word, &[1u32])?;
    let read = gpu.on(MAIN).read_async(word)?;
    gpu.fail_gate(gate, 7)?;
    failure(gpu.take(read, &mut out), Failed);
    failure(gpu.on(MAIN).read(word, &mut out), Failed);
    gpu.discard(read)?;
    assert_eq!((out, gpu.current_use().staging_pieces), ([9], 0));
    Ok(())
}

fn a_new_buffer_reads_as_zero_after_its_upload_was_dropped(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let dirty = gpu.words(&[!0; 4])?;
    gpu.free(dirty.buffer())?;
    let gate = gpu.hold(MAIN)?;
    let buffer = gpu.on(MAIN).upload(&[1u32; 4])?;
    gpu.fail_gate(gate, 7)?;
    gpu.on(MAIN).recover()?;
    assert_eq!(gpu.bytes(buffer)?, [0; 16]);
    Ok(())
}

fn an_evicted_failure_reports_expired_and_never_success(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.failures = 2))?;
    let (word, mut dropped) = (gpu.word()?, Vec::new());
    let oldest = gpu.count(MAIN, word)?;
    for code in 0..4 {
        let gate = gpu.hold(MAIN)?;
        dropped.push([gate.event(), gpu.count(MAIN, word)?]);
        gpu.fail_gate(gate, code)?;
        gpu.on(MAIN).recover()?;
    }
    for &event in dropped[..3].as_flattened() {
        assert!(failure(gpu.wait(event), Expired).to_string().contains("Limits::failures"));
    }
    assert_eq!(failure(gpu.wait(dropped[3][1]), Failed).code(), 3);
    assert_eq!((gpu.status(oldest)?, gpu.get(word)?), (Status::Complete, 1));
    let dependent = gpu.on(MAIN).wait(dropped[0][1])?;
    failure(gpu.wait(dependent), Expired);
    Ok(())
}

fn a_gate_opens_although_failures_on_both_sides_of_it_were_evicted(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.failures = 2))?;
    let (word, older) = (gpu.word()?, gpu.create_gate("older")?);
    let gate = gpu.hold(MAIN)?;
    gpu.count(MAIN, word)?;
    gpu.fail_gate(older, 1)?;
    for code in 2..6 {
        let newer = gpu.create_gate("newer")?;
        gpu.fail_gate(newer, code)?;
    }
    gpu.open_gate(gate)?;
    assert_eq!((gpu.status(gate)?, gpu.get(word)?), (Status::Complete, 1));
    failure(gpu.wait(older), Expired);
    Ok(())
}

fn a_failure_outlives_its_stream_and_spares_the_next(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.streams = 2))?;
    let (word, doomed) = (gpu.word()?, gpu.stream()?);
    let gate = gpu.hold(doomed)?;
    let dropped = gpu.append(doomed, word, 1)?;
    gpu.destroy_stream(doomed)?;
    gpu.fail_gate(gate, 7)?;
    let successor = gpu.stream()?;
    gpu.append(successor, word, 2)?;
    gpu.synchronize()?;
    assert_eq!((failure(gpu.wait(dropped), Failed).code(), gpu.get(word)?), (7, 2));
    Ok(())
}
