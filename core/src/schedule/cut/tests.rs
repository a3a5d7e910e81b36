use super::*;
use crate::order::event::Point;
use crate::order::log::Use;
use crate::order::tests::{LIMITS, Rig, writing};
use crate::test_rng::Rng;
use crate::{QueueInfo, StreamDesc};
use std::vec;
use std::vec::Vec;

const TWO_COMPUTE: [QueueInfo; 2] = [QueueInfo::compute(0); 2];
const WITH_TRANSFER: [QueueInfo; 2] = [QueueInfo::compute(0), QueueInfo::transfer(1)];

/// A queue, the entries of a batch for it, and the submission of each queue that it waits for.
type Batch = (usize, Vec<Point>, Vec<u64>);

impl Rig {
    fn cut(&mut self) -> Option<Cut> {
        self.settle();
        let Self { order, queues, max_bindings, zeroing } = self;
        let zeroed_by = &|resource: Id| zeroing.get(resource.index()).copied();
        let has_several_queues = || queues.count() > 1;
        Cutter { order, queues, zeroed_by, has_several_queues, max_bindings: *max_bindings }.next()
    }

    fn submit(&mut self, cut: &Cut) -> Batch {
        let (log, stream) = (self.order.log(), Some(cut.stream));
        let point = |(slot, entry): (Id, &Entry)| Point { sequence: entry.sequence, slot, stream };
        let entries = cut.run.entries(log).take(LIMITS.commands as usize);
        let points: Vec<_> =
            entries.chain(cut.replay.map(|id| (id, &log[id]))).map(point).collect();
        let ticket = self.occupy(cut.queue.index());
        let last = points.last().expect("the batch is empty").slot;
        self.order.mark_submitted(cut.stream, ticket, Some(last));
        (cut.queue.index(), points, cut.waits[..self.queues.count()].to_vec())
    }

    /// Submits everything that can go.
    fn flush(&mut self) -> Vec<Batch> {
        self.order.want_all();
        core::iter::from_fn(|| self.cut().map(|cut| self.submit(&cut))).collect()
    }

    fn flush_entries(&mut self) -> Vec<Vec<Point>> {
        self.flush().into_iter().map(|(_, points, _)| points).collect()
    }

    fn bulk(&mut self, stream: Id) -> Point {
        let point = self.work(stream);
        self.entry(point).bulk = true;
        point
    }

    /// A command that uses new buffers, which these submissions set to zero.
    fn work_on_new(&mut self, stream: Id, tickets: &[Ticket]) -> Point {
        self.zeroing = tickets.to_vec();
        let uses: Vec<_> = (0..tickets.len()).map(writing).collect();
        let point = self.push(stream, Op::Copy, &uses);
        self.entry(point).touches_new = true;
        point
    }
}

fn random_entry(rig: &mut Rig, rng: &mut Rng, stream: Id, markers: bool) -> Entry {
    let is_marker = markers && rng.below(4) == 0;
    let (op, uses) = if is_marker { (Op::Marker, 0) } else { (Op::Copy, rng.below(4)) };
    let point = rig.push(stream, op, &vec![Use::NOTHING; uses as usize]);
    let entry = rig.entry(point);
    entry.timing = (rng.below(3) == 0).then_some(Id::FIRST);
    if !is_marker {
        entry.cost_ns = [0, 1, 2, 3, 5, u32::MAX][rng.below(6) as usize];
        (entry.touches_new, entry.writes_host) = (rng.below(3) == 0, rng.below(3) == 0);
    }
    *entry
}

#[test]
fn a_batch_is_the_longest_run_within_the_budget_and_has_at_least_one_command() {
    for seed in 0..60 {
        let (mut rig, mut rng, of_list) = (Rig::new(), Rng(seed), seed % 3 == 0);
        let budget = Budget { commands: 1 + rng.below(5) as u32, cost_ns: rng.below(14) as u32 };
        rig.max_bindings = 3 + rng.below(6) as u32;
        let stream = rig.order.open_stream(&StreamDesc::new(), budget).0.id;
        let all: Vec<_> =
            (0..16).map(|_| random_entry(&mut rig, &mut rng, stream, !of_list)).collect();
        let max_bindings = rig.max_bindings;
        let fits = |entries: &[Entry]| {
            let recorded =
                entries.iter().filter(|e| e.timing.is_some() || matches!(e.op, Op::Copy));
            let count = recorded.clone().count() as u32;
            count <= 1
                || (count <= budget.commands
                    && recorded.clone().map(|e| u64::from(e.cost_ns)).sum::<u64>()
                        <= budget.cost_ns.into()
                    && recorded.map(|e| u32::from(e.uses)).sum::<u32>() <= max_bindings)
        };
        rig.order.want_all();
        let mut rest = &all[..];
        // Markers at the front need no batch.
        while let Some(first) = rest.iter().position(Run::records) {
            rest = &rest[first..];
            let length = (1..=rest.len()).rfind(|&length| fits(&rest[..length])).unwrap();
            let (mut cut, cursor) = (rig.cut().unwrap(), rig.order.stream(stream).cursor);
            if of_list {
                cut.run = Run::of_list(rig.order.log(), cursor, budget, max_bindings);
            }
            let (expected, (_, points, _)) = (rest.split_off(..length).unwrap(), rig.submit(&cut));
            let sequences = points.iter().map(|point| point.sequence);
            assert!(sequences.eq(expected.iter().map(|entry| entry.sequence)), "seed {seed}");
            assert_eq!(cut.run.timed, expected.iter().any(|entry| entry.timing.is_some()));
            assert_eq!(cut.run.touches_new, expected.iter().any(|entry| entry.touches_new));
            assert_eq!(cut.run.writes_host, expected.iter().any(|entry| entry.writes_host));
        }
        assert!(rig.cut().is_none());
    }
}

#[test]
fn a_single_run_is_one_entry_of_a_chain() {
    let mut rig = Rig::new();
    let (_, ids) = rig.chain(&vec![vec![]; 3]);
    assert!(Run::single(ids[1]).entries(rig.order.log()).map(|(id, _)| id).eq([ids[1]]));
}

#[test]
fn wanted_work_goes_by_priority_and_then_by_age() {
    for seed in 0..20 {
        let (mut rig, mut rng) = (Rig::new(), Rng(seed));
        let priorities = [(); 5].map(|()| rng.below(3) as i32 - 1);
        let streams = priorities.map(|priority| rig.stream(priority));
        let mut expected = Vec::new();
        for _ in 0..12 {
            let index = rng.below(5) as usize;
            let point = rig.work(streams[index]);
            if index > 0 {
                rig.order.want(point);
                expected.push((priorities[index], point));
            }
        }
        expected.sort_by_key(|&(priority, _)| priority);
        for (_, point) in expected {
            let cut = rig.cut().unwrap();
            assert_eq!(rig.submit(&cut).1, [point], "seed {seed}");
        }
        assert!(rig.cut().is_none());
    }
}

#[test]
fn the_most_urgent_of_hundreds_of_streams_always_goes_first() {
    let (mut rig, mut rng) = (Rig::new(), Rng(5));
    let mut expected: Vec<_> = (0..200)
        .map(|_| {
            let priority = rng.below(5) as i32;
            let stream = rig.stream(priority);
            (priority, vec![rig.work(stream)])
        })
        .collect();
    expected.sort_by_key(|&(priority, _)| priority);
    assert!(rig.flush_entries().iter().eq(expected.iter().map(|(_, points)| points)));
}

#[test]
fn work_in_the_way_of_an_urgent_stream_takes_its_priority() {
    let mut rig = Rig::new();
    let [urgent, usual, slow, slowest] = [-1, 0, 1, 2].map(|priority| rig.stream(priority));
    let (bystander, root) = (rig.work(usual), rig.work(slowest));
    let middle = vec![rig.wait(slow, root), rig.work(slow)];
    let top = vec![rig.wait(urgent, middle[1]), rig.work(urgent)];
    assert_eq!(rig.flush_entries(), [vec![root], middle, top, vec![bystander]]);
}

#[test]
fn work_in_the_way_of_an_equal_stream_keeps_its_turn() {
    let mut rig = Rig::new();
    let [waiter, other, blocker] = [0; 3].map(|priority| rig.stream(priority));
    let (before, awaited) = (rig.work(blocker), rig.work(blocker));
    rig.order.want(before);
    let (wait, bystander) = (rig.wait(waiter, awaited), rig.work(other));
    assert_eq!(rig.flush_entries(), [[before], [awaited], [wait], [bystander]]);
}

#[test]
fn a_stream_stops_at_a_closed_gate_and_others_pass_it() {
    let mut rig = Rig::new();
    let ([held, free], gate) = ([-1, 0].map(|priority| rig.stream(priority)), rig.gate());
    let before = rig.work(held);
    rig.wait(held, gate);
    let behind = [rig.work(held)];
    let passing = rig.work(free);
    assert_eq!(rig.flush_entries(), [[before], [passing]]);
    rig.order.resolve_gate(gate.slot, None);
    assert_eq!(rig.flush_entries(), [behind]);
}

#[test]
fn a_wait_starts_a_new_batch_unless_it_is_over() {
    let mut rig = Rig::new();
    let [first, second] = [0; 2].map(|priority| rig.stream(priority));
    let running = rig.work(first);
    let early = vec![rig.work(second), rig.wait(second, Point::ORIGIN), rig.work(second)];
    let late = vec![rig.wait(second, running), rig.work(second)];
    assert_eq!(rig.flush_entries(), [vec![running], early, late]);
}

#[test]
fn a_replay_shares_its_batch_only_with_the_waits_before_it() {
    let mut rig = Rig::new();
    let (stream, replay) = (rig.stream(0), rig.replay(&[], &[]));
    let running = rig.work(stream);
    rig.flush();
    let (wait, first) = (rig.wait(stream, running), rig.push(stream, replay, &[]));
    let (between, second) = (rig.work(stream), rig.push(stream, replay, &[]));
    rig.order.want_all();
    let cut = rig.cut().unwrap();
    assert_eq!((cut.run.last, cut.replay), (Some(wait.slot), Some(first.slot)));
    assert_eq!(rig.flush_entries(), [vec![wait, first], vec![between], vec![second]]);
}

#[test]
fn a_signal_goes_with_the_batch_before_it() {
    let mut rig = Rig::new();
    let (stream, semaphore) = (rig.stream(0), ExternalSemaphore { handle: 7, value: 9 });
    let batch = [rig.work(stream), rig.push(stream, Op::Signal(semaphore), &[])];
    rig.order.want(batch[1]);
    rig.work(stream);
    let cut = rig.cut().unwrap();
    assert_eq!((cut.signal, rig.submit(&cut).1), (Some(semaphore), batch.to_vec()));
}

#[test]
fn nothing_goes_to_a_queue_without_room() {
    let mut rig = Rig::new();
    let stream = rig.stream(0);
    let point = rig.work(stream);
    rig.queues.set_room(Id::FIRST, false);
    assert_eq!(rig.flush(), []);
    rig.queues.set_room(Id::FIRST, true);
    assert_eq!(rig.flush_entries(), [[point]]);
}

#[test]
fn bulk_copies_hop_to_the_transfer_queue_and_each_hop_waits_for_the_last() {
    let mut rig = Rig::with_queues(&WITH_TRANSFER, true);
    let ([stream, other], replay) = ([rig.stream(0), rig.stream(0)], rig.replay(&[], &[]));
    let first = rig.work(stream);
    rig.order.want(first);
    let copies = vec![rig.wait(stream, first), rig.bulk(stream), rig.bulk(stream)];
    let (work, copy) = (rig.work(stream), rig.bulk(stream));
    let (replay, unrelated) = (rig.push(stream, replay, &[]), rig.work(other));
    let expected = [
        (0, vec![first], vec![0, 0]),
        (1, copies, vec![1, 0]),
        (0, vec![work], vec![0, 1]),
        (1, vec![copy], vec![2, 0]),
        (0, vec![replay], vec![0, 2]),
        (0, vec![unrelated], vec![0, 0]),
    ];
    assert_eq!(rig.flush(), expected);
}

/// Checks that `entries` go to queue 1 after submission 2 of queue 0: the device waits for that if
/// it can, and otherwise the host does.
fn assert_follows_first_queue(rig: &mut Rig, native_waits: bool, entries: Vec<Point>) {
    if native_waits {
        return assert_eq!(rig.flush(), [(1, entries, vec![2, 0])]);
    }
    assert_eq!(rig.flush(), []);
    rig.complete();
    rig.occupy(0);
    assert_eq!(rig.flush(), [(1, entries, vec![0, 0])]);
}

#[test]
fn a_stream_that_changes_queue_follows_its_last_batch() {
    for native_waits in [true, false] {
        let mut rig = Rig::with_queues(&WITH_TRANSFER, native_waits);
        let stream = rig.stream(0);
        rig.occupy(0);
        rig.work(stream);
        rig.flush();
        let copy = rig.bulk(stream);
        assert_follows_first_queue(&mut rig, native_waits, vec![copy]);
    }
}

#[test]
fn a_wait_for_another_queue_is_made_by_the_device_or_else_by_the_host() {
    for native_waits in [true, false] {
        let mut rig = Rig::with_queues(&TWO_COMPUTE, native_waits);
        let [producer, consumer] = [0; 2].map(|priority| rig.stream(priority));
        rig.occupy(0);
        rig.complete();
        let produced = rig.work(producer);
        rig.flush();
        let entries = vec![rig.wait(consumer, produced), rig.work(consumer)];
        assert_follows_first_queue(&mut rig, native_waits, entries);
    }
}

#[test]
fn a_use_of_a_new_buffer_follows_its_zero_fill_on_another_queue() {
    for native_waits in [true, false] {
        let mut rig = Rig::with_queues(&TWO_COMPUTE, native_waits);
        let (stream, tickets) = (rig.stream(0), [rig.occupy(0), rig.occupy(0), Ticket::NONE]);
        let point = rig.work_on_new(stream, &tickets);
        assert_follows_first_queue(&mut rig, native_waits, vec![point]);
    }
}

#[test]
fn a_batch_ends_before_a_new_buffer_that_the_host_must_wait_for() {
    let mut rig = Rig::with_queues(&TWO_COMPUTE, false);
    let (stream, ticket) = (rig.stream(0), rig.occupy(0));
    let before = rig.work(stream);
    rig.work_on_new(stream, &[ticket]);
    assert_eq!(rig.flush_entries(), [[before]]);
}
