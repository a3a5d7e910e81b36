//! Events, gates and read events.

use super::prelude::*;

cases! {
    an_event_goes_from_queued_through_submitted_to_complete,
    an_event_knows_its_stream_and_context,
    every_enqueue_yields_an_event_in_order [Memory],
    the_complete_event_starts_double_buffering,
    a_wait_for_all_or_any_of_a_list,
    an_old_event_is_safe_in_any_list_after_its_stream_is_gone,
    a_read_event_hands_its_data_over_once [Memory],
    a_discarded_read_frees_its_staging_and_a_forgotten_one_blocks_nothing [Memory],
    a_gate_holds_work_until_it_is_opened_once,
    a_wait_that_only_the_host_can_end_names_its_gate,
    empty_work_reaches_no_backend_and_completes_in_order [Memory],
}

fn an_event_goes_from_queued_through_submitted_to_complete(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let gate = gpu.hold(MAIN)?;
    let event = gpu.count(MAIN, word)?;
    assert_eq!([gpu.status(gate)?, gpu.status(event)?], [Status::Queued; 2]);
    gpu.device.pause();
    gpu.open_gate(gate)?;
    assert_eq!(gpu.status(gate)?, Status::Complete);
    assert!(matches!(gpu.status(event)?, Status::Submitted | Status::Running));
    gpu.device.resume();
    while gpu.status(event)? != Status::Complete {}
    assert_eq!(gpu.get(word)?, 1);
    Ok(())
}

fn an_event_knows_its_stream_and_context(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, created) = (gpu.word()?, gpu.stream()?);
    for stream in [MAIN, created] {
        for event in [gpu.on(stream).record()?, gpu.count(stream, word)?] {
            assert_eq!((event.stream(), event.context()), (Some(stream), Some(gpu.id())));
        }
    }
    let gate = gpu.create_gate("streamless")?.event();
    assert_eq!((gate.stream(), gate.context()), (None, Some(gpu.id())));
    Ok(())
}

fn every_enqueue_yields_an_event_in_order(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (a, b, list) = (gpu.word()?, gpu.word()?, gpu.create_list("empty", |_| Ok(()))?);
    let (count, gate) = (gpu.counting(b, [1; 3])?, gpu.create_gate("start")?);
    let mut on = gpu.on(MAIN);
    let events = [
        on.wait(gate)?,
        on.fill(a, 1)?,
        on.write(a, &[2u32])?,
        on.copy(a, b)?,
        on.dispatch(&count)?,
        on.replay(list)?,
        on.notify(0)?,
        on.read_async(b)?.event(),
    ];
    assert!(events.is_sorted_by(|a, b| a.sequence() < b.sequence()));
    for event in events {
        assert_eq!(gpu.status(event)?, Status::Queued);
    }
    gpu.open_gate(gate)?;
    gpu.wait(events[7])?;
    gpu.wait_all(&events, Duration::ZERO)?;
    assert_eq!(gpu.get(b)?, 3);
    Ok(())
}

fn the_complete_event_starts_double_buffering(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(Config::new(Limits::EMBEDDED).policy(Policy::Explicit))?;
    assert_eq!(gpu.status(Event::COMPLETE)?, Status::Complete);
    let (producer, consumer, total) = (gpu.stream()?, gpu.stream()?, gpu.word()?);
    let mut slots = [(gpu.word()?, Event::COMPLETE), (gpu.word()?, Event::COMPLETE)];
    for round in 1..=10 {
        let (slot, consumed) = &mut slots[round as usize % 2];
        gpu.on(producer).wait(*consumed)?;
        let produced = gpu.on(producer).fill(*slot, round)?;
        let add_twice = gpu.summing([*slot, *slot, total, total])?;
        gpu.on(consumer).wait(produced)?;
        *consumed = gpu.on(consumer).dispatch(&add_twice)?;
    }
    gpu.on(consumer).synchronize()?;
    assert_eq!(gpu.get(total)?, 110);
    Ok(())
}

fn a_wait_for_all_or_any_of_a_list(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (a, b, stream) = (gpu.word()?, gpu.word()?, gpu.stream()?);
    let gate = gpu.hold(stream)?;
    let events = [gpu.count(stream, a)?, gpu.count(MAIN, b)?];
    gpu.device.pause();
    failure(gpu.wait_any(&events, BRIEFLY), Timeout);
    gpu.device.resume();
    assert_eq!(gpu.wait_any(&events, FOREVER)?, (1, Ok(())));
    failure(gpu.wait_all(&events, FOREVER), Stalled);
    failure(gpu.wait_any(&events[..1], FOREVER), Stalled);
    gpu.open_gate(gate)?;
    gpu.wait_all(&events, FOREVER)?;
    assert_eq!(gpu.status(events[0])?, Status::Complete);
    gpu.wait_all(&[], Duration::ZERO)?;
    gpu.refuses(Invalid, "no event", |gpu| gpu.wait_any(&[], FOREVER));
    Ok(())
}

fn an_old_event_is_safe_in_any_list_after_its_stream_is_gone(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| (limits.streams, limits.commands) = (2, 8)))?;
    let (word, gone) = (gpu.word()?, gpu.stream()?);
    let old = gpu.count(gone, word)?;
    gpu.wait(old)?;
    gpu.destroy_stream(gone)?;
    let successor = gpu.stream()?;
    (0..50).try_for_each(|_| gpu.count(successor, word).map(drop))?;
    gpu.synchronize()?;
    let gate = gpu.hold(successor)?;
    let held = gpu.count(successor, word)?;
    assert_eq!(gpu.wait_any(&[held, old], Duration::ZERO)?, (1, Ok(())));
    gpu.wait_all(&[old, Event::COMPLETE, old], Duration::ZERO)?;
    gpu.on(MAIN).wait(old)?;
    gpu.on(MAIN).synchronize()?;
    gpu.fail_gate(gate, 1)?;
    failure(gpu.wait(held), Failed);
    assert_eq!((gpu.status(old)?, old.stream()), (Status::Complete, Some(gone)));
    Ok(())
}

fn a_read_event_hands_its_data_over_once(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (words, mut out) = (gpu.words(&[1, 2])?, [0u32; 2]);
    let read = gpu.on(MAIN).read_async(words)?;
    gpu.append(MAIN, words, 9)?;
    gpu.free(words.buffer())?;
    gpu.refuses(Invalid, "has 8 bytes, not 4", |gpu| gpu.take(read, &mut out[..1]));
    gpu.take(read, &mut out)?;
    assert_eq!(out, [1, 2]);
    gpu.refuses(StaleHandle, "read event", |gpu| gpu.take(read, &mut out));
    gpu.refuses(StaleHandle, "read event", |gpu| gpu.discard(read));
    assert_eq!(gpu.status(read)?, Status::Complete);
    Ok(())
}

fn a_discarded_read_frees_its_staging_and_a_forgotten_one_blocks_nothing(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.staging_pieces = 3))?;
    let word = gpu.word()?;
    gpu.device.pause();
    let discarded = gpu.on(MAIN).read_async(word)?;
    gpu.flush()?;
    gpu.discard(discarded)?;
    gpu.device.resume();
    gpu.synchronize()?;
    assert_eq!((gpu.current_use().staging_bytes, gpu.current_use().staging_pieces), (0, 0));

    let _forgotten = [gpu.on(MAIN).read_async(word)?, gpu.on(MAIN).read_async(word)?];
    gpu.refuses(Full, "staging_pieces", |gpu| gpu.on(MAIN).read_async(word));
    gpu.goes_on()
}

fn a_gate_holds_work_until_it_is_opened_once(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (a, b, stream) = (gpu.word()?, gpu.word()?, gpu.stream()?);
    gpu.device.take_submitted();
    let gate = gpu.hold(stream)?;
    gpu.on(MAIN).wait(gate)?;
    gpu.count(stream, a).and(gpu.count(MAIN, b))?;
    assert!(gpu.flush()? && gpu.device.take_submitted().is_empty());
    gpu.open_gate(gate)?;
    let successor = gpu.create_gate("successor")?;
    failure(gpu.open_gate(gate), StaleHandle);
    failure(gpu.fail_gate(gate, 1), StaleHandle);
    assert_eq!((gpu.get(a)?, gpu.get(b)?, gpu.status(successor)?), (1, 1, Status::Queued));
    Ok(())
}

fn a_wait_that_only_the_host_can_end_names_its_gate(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, stream) = (gpu.word()?, gpu.stream()?);
    let gate = gpu.hold(stream)?;
    gpu.append(stream, word, 1)?;
    let dependent = gpu.append(MAIN, word, 2)?;
    gpu.refuses(Stalled, "\"latch\"", |gpu| gpu.wait(gate));
    gpu.refuses(Stalled, "\"latch\"", |gpu| gpu.wait(dependent));
    gpu.refuses(Stalled, "\"latch\"", |gpu| gpu.synchronize());
    gpu.refuses(Stalled, "\"latch\"", |gpu| gpu.on(MAIN).synchronize());
    gpu.refuses(Stalled, "\"latch\"", |gpu| gpu.get(word));
    gpu.open_gate(gate)?;
    assert_eq!(gpu.get(word)?, 12);
    Ok(())
}

fn empty_work_reaches_no_backend_and_completes_in_order(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, empty) = (gpu.word()?, gpu.create_buffer(0)?);
    let (no_grid, nothing) =
        (gpu.counting(empty.into(), [4, 0, 1])?, gpu.kernel(TestKernel::Nothing)?);
    gpu.device.take_submitted();
    gpu.device.pause();
    let earlier = gpu.count(MAIN, word)?;
    let mut on = gpu.on(MAIN);
    let uploaded = on.upload::<u32>(&[])?;
    on.copy(empty, uploaded)?;
    on.fill(word.buffer().slice(2..2), 1)?;
    on.dispatch(&no_grid)?;
    let read = on.read_async(empty)?;
    on.dispatch(&Dispatch::new(nothing, [1; 3]))?;
    let last = on.record()?;
    failure(gpu.wait_timeout(read, BRIEFLY), Timeout);
    gpu.device.resume();
    gpu.wait(last)?;
    assert_eq!(gpu.status(earlier)?, Status::Complete);
    gpu.take::<u8>(read, &mut [])?;
    assert_eq!(gpu.bytes(empty)?, []);
    let mut work = commands(&gpu.device);
    work.retain(|command| !matches!(command, Recorded::Barrier(_)));
    assert_eq!(work, ["count", "nothing"].map(Recorded::Dispatch));
    Ok(())
}
