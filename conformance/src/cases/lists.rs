//! Command lists: recording, replaying, updating and destroying them.

use super::prelude::*;

cases! {
    a_list_of_built_in_and_user_operations_runs_and_is_awaited,
    a_list_runs_again_while_pending_and_each_run_is_awaited_alone,
    record_and_run_rounds_leave_every_pool_at_its_starting_count,
    awaiting_twice_or_with_nothing_pending_succeeds,
    a_long_run_gives_timeout_and_then_success,
    a_failing_operation_leaves_no_half_recording,
    a_panic_while_creating_a_list_leaves_none,
    a_list_destroyed_while_pending_still_completes,
    an_unchanged_list_is_not_encoded_again [ReusableBatches],
    a_list_replays_without_reusable_batches,
    an_update_of_push_grid_or_binding_spares_pending_runs,
    a_replay_is_ordered_against_other_work_on_any_stream,
    a_list_whose_buffer_was_freed_is_refused,
    a_list_is_split_by_the_budget_of_each_stream,
    a_replay_zeroes_a_new_buffer_only_once [Memory],
    a_list_in_the_wrong_phase_is_refused_by_name,
}

/// Appends two digits, and fails between them if the second is not one.
struct AppendPair {
    append: Kernel,
    to: BufferSlice,
    digits: [u32; 2],
}

impl Operation for AppendPair {
    fn check(&self, context: &dyn Inspector) -> Result<()> {
        context.buffer_bytes(self.to.buffer()).map(drop)
    }

    fn record(&self, list: &mut Recorder<'_>) -> Result<()> {
        for digit in &self.digits {
            if *digit > 9 {
                return Err(Error::new(Invalid, "not a digit"));
            }
            list.dispatch(Dispatch::new(self.append, [1; 3]).bind(0, self.to).push(digit))?;
        }
        Ok(())
    }
}

fn appender<F: Fixture>(gpu: &mut Gpu<F>, to: BufferSlice, digits: &[u32]) -> Result<List> {
    let list = gpu.begin_list("appender")?;
    for digit in digits {
        let dispatch = gpu.appending(to, digit)?;
        gpu.recorder(list).dispatch(&dispatch)?;
    }
    gpu.end_list(list).map(|()| list)
}

fn a_list_of_built_in_and_user_operations_runs_and_is_awaited(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (to, copy, append) = (gpu.word()?, gpu.word()?, gpu.kernel(TestKernel::Append)?);
    let list = gpu.begin_list("mixed")?;
    let mut recorder = gpu.recorder(list);
    assert_eq!(recorder.fill(to, 1)?, 0);
    assert_eq!(recorder.operation(&AppendPair { append, to, digits: [2, 3] })?, 1);
    assert_eq!(recorder.copy(to, copy)?, 3);
    gpu.end_list(list)?;
    assert_eq!(gpu.get(copy)?, 0, "recording runs nothing");
    gpu.on(MAIN).run(list)?;
    assert_eq!(gpu.get(copy)?, 123);

    gpu.on(MAIN).fill(copy, 0)?;
    let run = gpu.on(MAIN).replay(list)?;
    gpu.wait_list(list, Duration::from_secs(600))?;
    assert_eq!((gpu.status(run)?, gpu.get(copy)?), (Status::Complete, 123));
    Ok(())
}

fn a_list_runs_again_while_pending_and_each_run_is_awaited_alone(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let list = appender(&mut gpu, word, &[1, 2])?;
    gpu.device.pause();
    let (first, second) = (gpu.on(MAIN).replay(list)?, gpu.on(MAIN).replay(list)?);
    let gate = gpu.hold(MAIN)?;
    let third = gpu.on(MAIN).replay(list)?;
    gpu.device.resume();
    gpu.wait(first)?;
    gpu.wait(second)?;
    assert_eq!(gpu.status(third)?, Status::Queued);
    gpu.open_gate(gate)?;
    gpu.wait(third)?;
    assert_eq!(gpu.get(word)?, 121_212);
    Ok(())
}

fn record_and_run_rounds_leave_every_pool_at_its_starting_count(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let (mut gpu, rounds) = (rig.open()?, rig.rounds(10_000));
    let word = gpu.word()?;
    let (count, mut start) = (gpu.counting(word, [1; 3])?, None);
    for _ in 0..rounds {
        let list = gpu.create_list("round", |list| list.dispatch(&count).map(drop))?;
        gpu.on(MAIN).run(list)?;
        gpu.destroy_list(list)?;
        let pools = (gpu.current_use(), gpu.device.live());
        assert_eq!(*start.get_or_insert(pools), pools);
    }
    assert_eq!((gpu.current_use().list_commands, gpu.get(word)?), (0, rounds));
    Ok(())
}

fn awaiting_twice_or_with_nothing_pending_succeeds(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let (list, empty) = (appender(&mut gpu, word, &[7])?, appender(&mut gpu, word, &[])?);
    gpu.wait_list(list, Duration::ZERO)?;
    gpu.on(MAIN).run(empty)?;
    gpu.on(MAIN).replay(list)?;
    gpu.wait_list(list, FOREVER)?;
    gpu.wait_list(list, Duration::ZERO)?;
    assert_eq!(gpu.get(word)?, 7);
    Ok(())
}

fn a_long_run_gives_timeout_and_then_success(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let list = appender(&mut gpu, word, &[7])?;
    gpu.device.pause();
    gpu.on(MAIN).replay(list)?;
    let start_ns = gpu.now_ns();
    failure(gpu.wait_list(list, Duration::from_secs(5)), Timeout);
    assert!(gpu.now_ns() - start_ns >= 5_000_000_000, "the wait gave up early");
    gpu.device.resume();
    gpu.wait_list(list, FOREVER)?;
    assert_eq!(gpu.get(word)?, 7);
    Ok(())
}

fn a_failing_operation_leaves_no_half_recording(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (to, freed, append) = (gpu.word()?, gpu.word()?, gpu.kernel(TestKernel::Append)?);
    gpu.free(freed.buffer())?;
    let (half, stale) = (
        AppendPair { append, to, digits: [9, 10] },
        AppendPair { append, to: freed, digits: [9, 9] },
    );
    gpu.refuses(Invalid, "not a digit", |gpu| {
        gpu.create_list("lost", |list| list.fill(to, 9).and(list.operation(&half)).map(drop))
    });
    let list = gpu.begin_list("kept")?;
    for digits in [[1, 2], [3, 4]] {
        gpu.refuses(Invalid, "not a digit", |gpu| gpu.recorder(list).operation(&half));
        gpu.refuses(StaleHandle, "buffer", |gpu| gpu.recorder(list).operation(&stale));
        gpu.recorder(list).operation(&AppendPair { append, to, digits })?;
    }
    gpu.end_list(list)?;
    gpu.on(MAIN).run(list)?;
    assert_eq!(gpu.get(to)?, 1234);
    Ok(())
}

fn a_panic_while_creating_a_list_leaves_none(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let before = gpu.current_use();
    let record = |list: &mut Recorder<'_>| {
        list.fill(word, 1)?;
        std::panic::resume_unwind(Box::new("in the program's closure"))
    };
    let create = std::panic::AssertUnwindSafe(|| gpu.create_list("lost", record));
    assert!(std::panic::catch_unwind(create).is_err());
    assert_eq!(gpu.current_use(), before);
    gpu.goes_on()
}

fn a_list_destroyed_while_pending_still_completes(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, append) = (gpu.word()?, gpu.kernel(TestKernel::Append)?);
    let list = appender(&mut gpu, word, &[1, 2])?;
    gpu.device.pause();
    gpu.on(MAIN).replay(list)?;
    let gate = gpu.hold(MAIN)?;
    gpu.on(MAIN).replay(list)?;
    gpu.destroy_list(list)?;
    gpu.destroy_kernel(append)?;
    failure(gpu.on(MAIN).replay(list), StaleHandle);
    gpu.device.resume();
    gpu.open_gate(gate)?;
    assert_eq!(gpu.get(word)?, 1212);
    assert_eq!((gpu.current_use().list_commands, gpu.current_use().list_batches), (0, 0));
    Ok(())
}

fn an_unchanged_list_is_not_encoded_again(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let list = appender(&mut gpu, word, &[1, 2])?;
    gpu.on(MAIN).run(list)?;
    let recordings = gpu.device.calls(Call::BeginBatch);
    gpu.on(MAIN).run(list)?;
    gpu.on(MAIN).run(list)?;
    assert_eq!(gpu.device.calls(Call::BeginBatch), recordings);
    let changed = gpu.appending(word, &3)?;
    gpu.update_list(list, 1, &changed)?;
    gpu.on(MAIN).run(list)?;
    assert_eq!(gpu.device.calls(Call::BeginBatch), recordings + 1);
    assert_eq!(gpu.get(word)?, 12_121_213);
    Ok(())
}

fn a_list_replays_without_reusable_batches(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_without(Feature::ReusableBatches)?;
    let word = gpu.word()?;
    let list = appender(&mut gpu, word, &[1, 2])?;
    (0..4).try_for_each(|_| gpu.on(MAIN).replay(list).map(drop))?;
    assert_eq!((gpu.get(word)?, gpu.current_use().list_batches), (12_121_212, 0));
    Ok(())
}

fn an_update_of_push_grid_or_binding_spares_pending_runs(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (digits, first, second) = (gpu.word()?, gpu.word()?, gpu.word()?);
    let (append, count) = (gpu.appending(digits, &1)?, gpu.counting(first, [1; 3])?);
    let list =
        gpu.create_list("updated", |l| l.dispatch(&append).and(l.dispatch(&count)).map(drop))?;
    gpu.device.pause();
    gpu.on(MAIN).replay(list)?;
    let gate = gpu.hold(MAIN)?;
    let updates = [
        (0, gpu.appending(digits, &2)?),
        (1, gpu.counting(first, [5, 2, 1])?),
        (1, gpu.counting(second, [7, 1, 1])?),
    ];
    for (index, update) in &updates {
        gpu.update_list(list, *index, update)?;
        gpu.on(MAIN).replay(list)?;
    }
    gpu.device.resume();
    gpu.open_gate(gate)?;
    assert_eq!([gpu.get(digits)?, gpu.get(first)?, gpu.get(second)?], [1222, 12, 7]);

    gpu.free(first.buffer())?;
    gpu.on(MAIN).run(list)?;
    assert_eq!(gpu.get(second)?, 14, "the list no longer uses the freed buffer");
    Ok(())
}

fn a_replay_is_ordered_against_other_work_on_any_stream(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, a, b) = (gpu.word()?, gpu.stream()?, gpu.stream()?);
    let list = appender(&mut gpu, word, &[0])?;
    gpu.append(a, word, 1)?;
    gpu.on(a).replay(list)?;
    gpu.append(a, word, 2)?;
    gpu.on(b).replay(list)?;
    gpu.append(a, word, 3)?;
    gpu.on(MAIN).replay(list)?;
    gpu.on(b).replay(list)?;
    assert_eq!(gpu.get(word)?, 1_020_300);
    Ok(())
}

fn a_list_whose_buffer_was_freed_is_refused(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let list = appender(&mut gpu, word, &[1])?;
    gpu.on(MAIN).run(list)?;
    gpu.free(word.buffer())?;
    let successor = gpu.word()?;
    gpu.refuses(StaleHandle, "\"appender\" uses a buffer", |gpu| gpu.on(MAIN).replay(list));
    assert_eq!(gpu.get(successor)?, 0);
    let mended = gpu.appending(successor, &5)?;
    gpu.update_list(list, 0, &mended)?;
    gpu.on(MAIN).run(list)?;
    assert_eq!(gpu.get(successor)?, 5);
    Ok(())
}

fn a_list_is_split_by_the_budget_of_each_stream(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.list_batches = 2))?;
    let word = gpu.word()?;
    let list = appender(&mut gpu, word, &[1, 2, 3, 4, 5, 6, 7])?;
    for (budget, batches) in [(2, 4), (64, 1), (2, 4), (1, 7)] {
        let stream = gpu.create_stream(StreamDesc::new().budget(batches_of(budget)))?;
        let filled = gpu.on(stream).fill(word, 0)?;
        gpu.wait(filled)?;
        let before = gpu.counters().submits;
        gpu.on(stream).run(list)?;
        assert_eq!((gpu.counters().submits - before, gpu.get(word)?), (batches, 1_234_567));
    }
    Ok(())
}

fn a_replay_zeroes_a_new_buffer_only_once(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let dirty = gpu.words(&[!0])?;
    gpu.free(dirty.buffer())?;
    let new = gpu.create_buffer(4)?;
    let list = appender(&mut gpu, new.into(), &[1])?;
    (0..3).try_for_each(|_| gpu.on(MAIN).replay(list).map(drop))?;
    assert_eq!(gpu.get(new)?, 111);
    Ok(())
}

fn a_list_in_the_wrong_phase_is_refused_by_name(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let (list, append) = (gpu.begin_list("early")?, gpu.appending(word, &1)?);
    gpu.refuses(Invalid, "\"early\" has not been ended", |gpu| gpu.on(MAIN).replay(list));
    gpu.refuses(Invalid, "whole words", |gpu| {
        gpu.recorder(list).fill(word.buffer().slice(1..3), 0)
    });
    gpu.end_list(list)?;
    gpu.refuses(Invalid, "\"early\" has been ended", |gpu| gpu.end_list(list));
    gpu.refuses(Invalid, "has been ended", |gpu| gpu.recorder(list).dispatch(&append));
    gpu.refuses(Invalid, "no command 0 in a list of 0", |gpu| gpu.update_list(list, 0, &append));
    gpu.goes_on()
}
