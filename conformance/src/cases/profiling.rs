//! Timings and profiles. The cases compare readings with each other, never with a speed.

use super::prelude::*;

cases! {
    four_times_lie_in_order_on_the_host_clock [Timestamps],
    not_ready_not_enabled_and_failed_are_three_answers [Timestamps],
    a_timing_record_is_counted [Timestamps],
    the_time_between_two_events_can_be_read [Timestamps],
    without_calibration_batches_keep_their_order_and_distance [Timestamps],
    profiling_switches_with_work_queued_and_is_read_and_cleared [Timestamps],
    a_profiled_replay_times_each_of_its_commands [Timestamps],
    a_full_profile_drops_timings_but_no_work [Timestamps],
    without_room_for_timings_nothing_can_be_timed [Timestamps],
    a_timed_event_never_loses_its_record_to_an_added_wait [Timestamps],
    a_lost_timestamp_never_yields_half_a_pair [Timestamps],
    a_device_without_timestamps_says_so,
}

fn entries<F: Fixture>(gpu: &Gpu<F>) -> Vec<ProfileEntry> {
    let mut entries = Vec::new();
    gpu.profile(|entry| entries.push(*entry));
    entries.sort_by_key(|entry| (entry.sequence, entry.label));
    entries
}

fn labels<F: Fixture>(gpu: &Gpu<F>) -> Vec<&'static str> {
    entries(gpu).iter().map(|entry| entry.label).collect()
}

fn four_times_lie_in_order_on_the_host_clock(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let count = gpu.counting(word, [64, 1, 1])?;
    gpu.set_profiling(true)?;
    let gate = gpu.hold(MAIN)?;
    let (before, event, enqueued) = (gpu.now_ns(), gpu.on(MAIN).dispatch(&count)?, gpu.now_ns());
    gpu.open_gate(gate).and(gpu.wait(event))?;
    let (timing, after) = (gpu.timing(event)?, gpu.now_ns());
    let Timing { queued_ns, submitted_ns, started_ns, ended_ns, error_ns, .. } = timing;
    let times = [before, queued_ns, enqueued, submitted_ns, started_ns, ended_ns, after + error_ns];
    assert!(times.is_sorted(), "{times:?}");
    assert_eq!(timing.in_queue() + timing.submit_to_start() + timing.execution(), timing.total());

    let known = Timing::new(10, 30, 70, 150);
    let durations = [known.in_queue(), known.submit_to_start(), known.execution(), known.total()];
    assert_eq!(durations, [20, 40, 80, 140].map(Duration::from_nanos));
    Ok(())
}

fn not_ready_not_enabled_and_failed_are_three_answers(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let untimed = gpu.count(MAIN, word)?;
    gpu.wait(untimed)?;
    gpu.set_profiling(true)?;
    let gate = gpu.hold(MAIN)?;
    let held = gpu.count(MAIN, word)?;
    failure(gpu.timing(untimed), NotEnabled);
    failure(gpu.timing(held), NotReady);
    gpu.fail_gate(gate, 7)?;
    assert_eq!((failure(gpu.timing(held), Failed).code(), labels(&gpu)), (7, vec![]));
    Ok(())
}

fn a_timing_record_is_counted(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let event = gpu.on(MAIN).record_timed()?;
    assert_eq!([gpu.timing_count(event)?, gpu.retain_timing(event)?], [1, 2]);
    gpu.wait(event)?;
    let timing = gpu.timing(event)?;
    assert_eq!(gpu.release_timing(event)?, 1);
    gpu.clear_profile();
    assert_eq!((gpu.timing_count(event)?, gpu.timing(event)?), (1, timing));
    assert_eq!((gpu.release_timing(event)?, gpu.current_use().timings), (0, 0));

    let successor = gpu.on(MAIN).record_timed()?;
    failure(gpu.timing(event), StaleHandle);
    failure(gpu.release_timing(event), StaleHandle);
    assert_eq!(gpu.release_timing(successor)?, 0);
    gpu.wait(successor)?;
    gpu.clear_profile();
    assert_eq!((gpu.current_use().timings, gpu.status(event)?), (0, Status::Complete));

    // The first count of a profiled operation is the profile's.
    gpu.set_profiling(true)?;
    let word = gpu.word()?;
    let profiled = gpu.count(MAIN, word)?;
    gpu.wait(profiled)?;
    assert_eq!(gpu.retain_timing(profiled)?, 2);
    gpu.clear_profile();
    assert_eq!((gpu.timing_count(profiled)?, labels(&gpu)), (1, vec![]));
    Ok(())
}

fn the_time_between_two_events_can_be_read(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let (count, before_ns) = (gpu.counting(word, [256, 1, 1])?, gpu.now_ns());
    let start = gpu.on(MAIN).record_timed()?;
    (0..4).try_for_each(|_| gpu.on(MAIN).dispatch(&count).map(drop))?;
    let end = gpu.on(MAIN).record_timed()?;
    gpu.wait(end)?;
    let most_ns = gpu.now_ns() - before_ns + gpu.timing(end)?.error_ns;
    let elapsed = gpu.elapsed(start, end)?;
    assert!(!elapsed.is_zero() && elapsed <= Duration::from_nanos(most_ns), "{elapsed:?}");
    assert_eq!(gpu.elapsed(end, end)?, Duration::ZERO);
    Ok(())
}

fn without_calibration_batches_keep_their_order_and_distance(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let count = gpu.counting(word, [256, 1, 1])?;
    gpu.device.hide_calibration();
    let start = gpu.on(MAIN).record_timed()?;
    gpu.flush().and(gpu.set_profiling(true))?;
    let (work, end) = (gpu.on(MAIN).dispatch(&count)?, gpu.on(MAIN).record_timed()?);
    gpu.wait(end)?;
    let (work, elapsed) = (gpu.timing(work)?, gpu.elapsed(start, end)?);
    // Rounding to nanoseconds may lose one at each end.
    assert!(elapsed + Duration::from_nanos(2) >= work.execution(), "{elapsed:?}, {work:?}");
    assert!(gpu.timing(start)?.ended_ns <= work.started_ns + 2, "{work:?}");
    Ok(())
}

fn profiling_switches_with_work_queued_and_is_read_and_cleared(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, stream) = (gpu.word()?, gpu.stream()?);
    let mut count = gpu.counting(word, [1; 3])?;
    for (label, enabled) in [("a", false), ("b", true), ("c", false), ("d", true)] {
        gpu.set_profiling(enabled)?;
        assert_eq!(gpu.is_profiling(), enabled);
        gpu.on(stream).dispatch(count.label(label))?;
    }
    gpu.on(stream).transfer(Transfer::fill(word, 0).label("e"))?;
    gpu.set_profiling(false)?;
    assert_eq!(labels(&gpu), [""; 0]);
    gpu.clear_profile();
    gpu.synchronize()?;
    let seen: Vec<_> = entries(&gpu).iter().map(|it| (it.label, it.activity, it.stream)).collect();
    let (dispatch, transfer) = (Activity::Dispatch, Activity::Transfer);
    assert_eq!(seen, [("b", dispatch, stream), ("d", dispatch, stream), ("e", transfer, stream)]);
    assert!(entries(&gpu).is_sorted_by_key(|entry| entry.timing.ended_ns), "{:?}", entries(&gpu));
    gpu.clear_profile();
    assert_eq!((labels(&gpu), gpu.current_use().timings), (vec![], 0));
    Ok(())
}

fn a_profiled_replay_times_each_of_its_commands(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(Config::new(Limits::EMBEDDED).budget(batches_of(2)))?;
    let word = gpu.word()?;
    let mut count = gpu.counting(word, [1; 3])?;
    let list = gpu.create_list("whole", |list| {
        ["a", "b", "c"]
            .into_iter()
            .try_for_each(|label| list.dispatch(count.label(label)).map(drop))
    })?;
    gpu.on(MAIN).run(list)?;
    gpu.set_profiling(true)?;
    let replay = gpu.on(MAIN).replay(list)?;
    gpu.wait(replay)?;
    assert_eq!(labels(&gpu), ["a", "b", "c", "whole"]);
    let whole = gpu.timing(replay)?;
    for Timing { started_ns, ended_ns, error_ns, .. } in entries(&gpu).iter().map(|it| it.timing) {
        assert!(whole.started_ns <= started_ns + error_ns && ended_ns <= whole.ended_ns + error_ns);
    }
    assert_eq!(gpu.get(word)?, 6);
    Ok(())
}

fn a_full_profile_drops_timings_but_no_work(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.timings = 3))?;
    let word = gpu.word()?;
    gpu.set_profiling(true)?;
    (0..5).try_for_each(|_| gpu.count(MAIN, word).map(drop))?;
    gpu.refuses(Full, "Limits::timings", |gpu| gpu.on(MAIN).record_timed());
    gpu.set_profiling(false)?;
    assert_eq!((gpu.get(word)?, entries(&gpu).len(), gpu.counters().timings_dropped), (5, 3, 2));
    Ok(())
}

fn without_room_for_timings_nothing_can_be_timed(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.timings = 0))?;
    gpu.refuses(Full, "Limits::timings is 0", |gpu| gpu.set_profiling(true));
    gpu.refuses(Full, "Limits::timings is 0", |gpu| gpu.on(MAIN).record_timed());
    gpu.goes_on()
}

fn a_timed_event_never_loses_its_record_to_an_added_wait(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.timings = 1))?;
    let (word, blocking) = (gpu.word()?, gpu.create_stream(StreamDesc::new().blocking(true))?);
    gpu.count(blocking, word)?;
    gpu.set_profiling(true)?;
    gpu.refuses(Full, "timings", |gpu| gpu.on(MAIN).record_timed());
    gpu.set_profiling(false)?;
    let event = gpu.on(MAIN).record_timed()?;
    gpu.wait(event)?;
    Ok(gpu.timing(event).map(drop)?)
}

fn a_lost_timestamp_never_yields_half_a_pair(rig: &Rig<impl Fixture>) -> Checked {
    let is_calibrated = tidegate_core::Backend::calibrate(&mut rig.backend()?).is_some();
    let mut gpu = rig.open()?;
    let (word, mut whole) = (gpu.word()?, 0);
    gpu.set_profiling(true)?;
    for half in [0, 1] {
        gpu.device.fail(Call::Timestamp, half);
        let event = gpu.count(MAIN, word)?;
        gpu.wait(event)?;
        match gpu.timing(event) {
            // Without calibration a pair is read twice, and only the first read fails.
            Ok(timing) if !is_calibrated && timing.started_ns <= timing.ended_ns => whole += 1,
            lost => _ = failure(lost, Driver),
        }
    }
    assert_eq!((labels(&gpu).len(), gpu.get(word)?), (whole, 2));
    Ok(())
}

fn a_device_without_timestamps_says_so(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_without(Feature::Timestamps)?;
    gpu.refuses(Unsupported, "Timestamps", |gpu| gpu.set_profiling(true));
    gpu.refuses(Unsupported, "Timestamps", |gpu| gpu.on(MAIN).record_timed());
    assert!(!gpu.is_profiling());
    gpu.goes_on()
}
