//! Hazards within a stream and between streams, under both policies.

use super::prelude::*;
use crate::kernels::Words;
use tidegate_core::backend::Barrier;

cases! {
    independent_chains_share_their_barriers,
    disjoint_ranges_and_readers_need_no_barrier,
    the_order_policy_adds_each_kind_of_missing_dependency,
    the_order_policy_adds_nothing_between_readers_or_disjoint_ranges,
    the_explicit_policy_orders_only_by_events,
    streams_are_ordered_without_waits_between_queues,
    two_streams_share_the_zeroing_of_a_new_buffer [Memory],
    a_random_program_on_many_streams_equals_its_sequential_run,
}

/// Words of one buffer that can each be bound.
fn spread<F: Fixture, const N: usize>(gpu: &mut Gpu<F>) -> Result<[BufferSlice; N]> {
    let pitch = gpu.info().storage_alignment.max(4);
    let buffer = gpu.words(&vec![0; N * pitch as usize / 4])?.buffer();
    Ok(std::array::from_fn(|index| index as u64 * pitch).map(|at| buffer.slice(at..at + 4)))
}

/// Waits for all work, and counts the barriers that it took.
fn barriers<F: Fixture>(gpu: &mut Gpu<F>) -> Result<usize> {
    gpu.synchronize()?;
    Ok(commands(&gpu.device).iter().filter(|&&it| it == Recorded::Barrier(Barrier::Device)).count())
}

fn independent_chains_share_their_barriers(rig: &Rig<impl Fixture>) -> Checked {
    for (reorder, expected) in [(true, 2), (false, 8)] {
        let mut gpu = rig.open_with(Config::new(Limits::EMBEDDED).reorder(reorder))?;
        let expected = if gpu.info().features.has(Feature::SerialCommands) { 0 } else { expected };
        let chains: [_; 4] = spread(&mut gpu)?;
        let counted = gpu.counters().barriers;
        gpu.device.take_submitted();
        for word in chains {
            (1..=3).try_for_each(|digit| gpu.append(MAIN, word, digit).map(drop))?;
        }
        assert_eq!(barriers(&mut gpu)?, expected);
        assert_eq!(gpu.counters().barriers - counted, expected as u64);
        assert_eq!(chains.map(|word| gpu.get(word)), [Ok(123); 4]);
    }
    Ok(())
}

fn disjoint_ranges_and_readers_need_no_barrier(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (source, sums) = (gpu.words(&[2])?, spread::<_, 8>(&mut gpu)?);
    gpu.device.take_submitted();
    for sum in sums {
        let triple = gpu.summing([source, source, source, sum])?;
        gpu.on(MAIN).dispatch(&triple)?;
    }
    assert_eq!((barriers(&mut gpu)?, sums.map(|word| gpu.get(word))), (0, [Ok(6); 8]));
    Ok(())
}

/// A write after a write, a read after that, and a write after the read, each on its own stream.
fn relay<F: Fixture>(gpu: &mut Gpu<F>) -> Checked {
    let (word, copy) = (gpu.word()?, gpu.word()?);
    let streams = [gpu.stream()?, gpu.stream()?, gpu.stream()?, gpu.stream()?];
    let gate = gpu.hold(streams[0])?;
    let events = [
        gpu.append(streams[0], word, 1)?,
        gpu.append(streams[1], word, 2)?,
        gpu.on(streams[2]).copy(word, copy)?,
        gpu.append(streams[3], word, 3)?,
    ];
    failure(gpu.wait_any(&events, FOREVER), Stalled);
    gpu.open_gate(gate)?;
    assert_eq!((gpu.get(word)?, gpu.get(copy)?), (123, 12));
    Ok(())
}

fn the_order_policy_adds_each_kind_of_missing_dependency(rig: &Rig<impl Fixture>) -> Checked {
    relay(&mut rig.open()?)
}

fn streams_are_ordered_without_waits_between_queues(rig: &Rig<impl Fixture>) -> Checked {
    relay(&mut rig.open_without(Feature::QueueWaits)?)
}

fn the_order_policy_adds_nothing_between_readers_or_disjoint_ranges(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open()?;
    let (source, [near, far], held) = (gpu.words(&[7])?, spread(&mut gpu)?, gpu.stream()?);
    gpu.hold(held)?;
    gpu.on(held).copy(source, near)?;
    gpu.on(MAIN).copy(source, far)?;
    assert_eq!(gpu.get(far)?, 7);
    Ok(())
}

fn the_explicit_policy_orders_only_by_events(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(Config::new(Limits::EMBEDDED).policy(Policy::Explicit))?;
    let (word, a, b) = (gpu.word()?, gpu.stream()?, gpu.stream()?);
    let gate = gpu.hold(a)?;
    let late = gpu.append(a, word, 2)?;
    let early = gpu.append(b, word, 1)?;
    gpu.wait(early)?;
    gpu.on(b).wait(late)?;
    gpu.append(b, word, 3)?;
    gpu.open_gate(gate)?;
    assert_eq!(gpu.on(b).read_vec::<u32>(word)?, [123]);
    Ok(())
}

fn two_streams_share_the_zeroing_of_a_new_buffer(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(Config::new(Limits::EMBEDDED).policy(Policy::Explicit))?;
    let (a, b, dirty) = (gpu.stream()?, gpu.stream()?, gpu.words(&[9; 128])?);
    gpu.free(dirty.buffer())?;
    for is_held in [true, false] {
        let buffer = gpu.create_buffer(512)?;
        let gate = is_held.then(|| gpu.hold(a)).transpose()?;
        gpu.append(a, buffer.slice(..256), 1)?;
        gpu.append(b, buffer.slice(256..), 2)?;
        gpu.flush()?;
        gpu.on(b).synchronize()?;
        gate.map(|gate| gpu.open_gate(gate)).transpose()?;
        gpu.synchronize()?;
        assert_eq!(gpu.on(MAIN).read_vec::<u32>(buffer)?, [[1; 64], [2; 64]].concat());
        gpu.free(buffer)?;
    }
    Ok(())
}

/// One word for each binding.
struct Cells<'a>(&'a mut [u32], [usize; 4]);

impl Words for Cells<'_> {
    fn count(&mut self, _: u16) -> u64 {
        1
    }

    fn load(&mut self, binding: u16, _: u64) -> u32 {
        self.0[self.1[usize::from(binding)]]
    }

    fn store(&mut self, binding: u16, _: u64, word: u32) {
        self.0[self.1[usize::from(binding)]] = word;
    }
}

fn a_random_program_on_many_streams_equals_its_sequential_run(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu =
        rig.open_with(limits(|limits| (limits.commands, limits.batch_commands) = (48, 8)))?;
    let (words, mut expected) = (spread::<_, 8>(&mut gpu)?, [0u32; 8]);
    let descs =
        [StreamDesc::new().priority(-3), StreamDesc::new(), StreamDesc::new().blocking(true)];
    let streams = [Ok(MAIN)].into_iter().chain(descs.map(|desc| gpu.create_stream(desc)));
    let (streams, mut state) = (streams.collect::<Result<Vec<_>>>()?, 1u64);
    let mut below = |bound: u64| {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        ((state >> 33) % bound) as usize
    };
    for step in 1..=rig.rounds(2000) {
        let (stream, cells) = (streams[below(4)], [(); 4].map(|()| below(8)));
        let (kernel, dispatch) = match below(8) {
            0 => {
                assert_eq!(gpu.on(stream).read_vec::<u32>(words[cells[0]])?, [expected[cells[0]]]);
                continue;
            }
            1 if cells[0] != cells[1] => {
                gpu.on(stream).copy(words[cells[0]], words[cells[1]])?;
                expected[cells[1]] = expected[cells[0]];
                continue;
            }
            1..5 => (TestKernel::Append, gpu.appending(words[cells[0]], &step)?),
            _ => (TestKernel::Sum, gpu.summing(cells.map(|cell| words[cell]))?),
        };
        gpu.on(stream).dispatch(&dispatch)?;
        kernel.run([1; 3], &step.to_ne_bytes(), None, &mut Cells(&mut expected, cells));
    }
    assert_eq!(words.map(|word| gpu.get(word)), expected.map(Ok));
    Ok(())
}
