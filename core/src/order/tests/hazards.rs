//! Searches for conflicts, against a model that compares every pair of uses byte by byte.

use super::*;
use crate::obstacle::{Obstacle, Stop};
use crate::test_rng::Rng;
use std::collections::BTreeSet;

const ACCESSES: [Access; 3] = [Access::Read, Access::Write, Access::Shared];

fn random_use(rng: &mut Rng, spread: u64) -> Use {
    let (start, access) = (rng.below(spread), ACCESSES[rng.below(3) as usize]);
    let longest = [3, spread][usize::from(rng.below(8) == 0)];
    Use::new(Id::at(rng.below(3) as usize), start..start + 1 + rng.below(longest), access)
}

fn random_uses(rng: &mut Rng, spread: u64) -> Vec<Use> {
    (0..rng.below(8)).map(|_| random_use(rng, spread)).collect()
}

/// The rule of conflict, byte by byte.
fn race(a: &Use, b: &Use) -> bool {
    use Access::{Read, Shared};
    a.resource == b.resource
        && !matches!((a.access, b.access), (Read, Read) | (Shared, Shared))
        && (a.start..a.end).any(|byte| (b.start..b.end).contains(&byte))
}

/// A pending entry, with the sequence numbers of all that it waits for, directly or not.
struct Pending {
    point: Point,
    uses: Vec<Use>,
    follows: BTreeSet<u64>,
}

/// A full index, one that runs out of nodes, and none.
fn rig_for(seed: u64) -> Settled<Rig> {
    let mut rig = Rig::new();
    let entries = [256, 17, 0][seed as usize % 3];
    let limits = Limits { commands: entries, list_commands: 0, ..LIMITS };
    // The arena of a test is never freed, so the tables outlive the value that they came in.
    let mut index = settle_for_test(1 << 17, |carver| Some(RangeIndex::new(carver, &limits)));
    rig.order.index = index.take().unwrap();
    rig
}

#[test]
fn a_command_follows_every_conflict_and_waits_for_nothing_else() {
    for seed in 0..90 {
        let (mut rig, mut rng, spread) = (rig_for(seed), Rng(seed), 4 << (seed % 5));
        let blocking = [false, seed & 1 != 0, seed & 2 != 0, false, false];
        let streams = blocking.map(|blocking| {
            rig.order.open_stream(&StreamDesc::new().blocking(blocking), Budget::DEFAULT).0.id
        });
        let rows = [random_uses(&mut rng, spread), random_uses(&mut rng, spread)];
        let (replay, mut pending) = (rig.replay(&rows, &rows), Vec::<Pending>::new());
        for _ in 0..50 {
            let me = streams[rng.below(5) as usize];
            let (op, uses) = match rng.below(6) {
                0 => (replay, rows.concat()),
                _ => (Op::Copy, random_uses(&mut rng, spread)),
            };
            let own_uses = if op.is_command() { &uses[..] } else { &[] };
            // No search is made for one resource, as under the explicit policy.
            let is_contested = |resource, _: &Use| seed % 4 > 0 || resource != Id::FIRST;
            let must_follow = |earlier: &Pending| {
                let (a, b) = (me.index(), earlier.point.stream.unwrap().index());
                let mut mine =
                    uses.iter().filter(|used| is_contested(used.resource.unwrap(), used));
                a == b
                    || (a.min(b) == 0 && blocking[a.max(b)])
                    || mine.any(|mine| earlier.uses.iter().any(|theirs| race(mine, theirs)))
            };
            rig.order.log.start_draft(op, "", own_uses);
            rig.order.admit(me, 0, is_contested).unwrap();
            let waits = rig.order.dependencies().to_vec();
            let mut follows = BTreeSet::new();
            for earlier in &pending {
                let is_waited_for = waits.contains(&earlier.point);
                assert!(!is_waited_for || must_follow(earlier), "seed {seed}");
                if is_waited_for || earlier.point.stream == Some(me) {
                    follows.extend(earlier.follows.iter().chain([&earlier.point.sequence]));
                }
            }
            for earlier in pending.iter().filter(|earlier| must_follow(earlier)) {
                assert!(follows.contains(&earlier.point.sequence), "seed {seed}");
            }
            waits.into_iter().for_each(|target| _ = rig.wait(me, target));
            pending.push(Pending { point: rig.push(me, op, own_uses), uses, follows });
            if rng.below(12) == 0 {
                let finished = rng.below(pending.len() as u64 + 1) as usize;
                pending.drain(..finished).for_each(|entry| rig.finish(entry.point));
            }
        }
        pending.iter().for_each(|entry| rig.finish(entry.point));
        assert!(rig.order.index.is_empty(), "seed {seed}");
    }
}

impl Rig {
    /// Enqueues a command after the waits that it needs, and returns those.
    fn enqueue(&mut self, stream: Id, used: Use) -> (Point, Vec<Point>) {
        self.order.log.start_draft(Op::Copy, "", &[used]);
        self.order.admit(stream, 0, |_, _| true).unwrap();
        let waits = self.order.dependencies().to_vec();
        waits.iter().for_each(|&target| _ = self.wait(stream, target));
        (self.push(stream, Op::Copy, &[used]), waits)
    }
}

#[test]
fn each_of_many_streams_that_write_one_range_waits_only_for_the_last() {
    let (mut rig, mut last) = (Rig::new(), None);
    for _ in 0..100 {
        let stream = rig.stream(0);
        let (point, waits) = rig.enqueue(stream, writing(0));
        assert_eq!(waits, Vec::from_iter(last.replace(point)));
    }
}

#[test]
fn a_wait_is_neither_repeated_nor_made_for_an_earlier_conflict_of_its_stream() {
    let mut rig = Rig::new();
    let [mine, other] = [0; 2].map(|priority| rig.stream(priority));
    let slice = |index: u64| Use::new(Id::FIRST, 4 * index..4 * index + 4, Access::Write);
    let points: Vec<_> = (0..100).map(|index| rig.enqueue(other, slice(index)).0).collect();
    assert_eq!(rig.enqueue(mine, slice(100)).1, []);
    assert_eq!(rig.enqueue(mine, Use::new(Id::FIRST, 3..25, Access::Read)).1, [points[6]]);
    assert_eq!(rig.enqueue(mine, slice(5)).1, []);
    assert_eq!(rig.enqueue(mine, slice(7)).1, [points[7]]);
}

#[test]
fn a_search_among_many_slices_meets_few_of_them() {
    let mut rig = Rig::new();
    let stream = rig.stream(0);
    for row in 0..40 {
        let slice =
            |index: u64| Use::new(Id::FIRST, 12 * row + index..12 * row + index + 1, Access::Write);
        rig.push(stream, Op::Copy, &Vec::from_iter((0..12).map(slice)));
    }
    rig.order.check_not_running(&writing(1)).unwrap();
    for start in 0..480 {
        let query = Query {
            resource: Id::FIRST,
            starts_before: start + 1,
            ends_after: start,
            accesses: [true; 3],
        };
        let (mut groups, mut matches) = (0, 0);
        rig.order.index.search(&query, &mut |group| {
            *if group.entry.is_some() { &mut matches } else { &mut groups } += 1;
            true
        });
        assert!(matches == 1 && groups < 50, "{matches} matches in {groups} groups");
    }
}

#[test]
fn the_host_is_refused_by_conflicts_that_can_run_and_reads_by_those_behind_a_gate() {
    for seed in 0..60 {
        let (mut rig, mut rng, spread) = (rig_for(seed), Rng(seed), 2 << (seed % 5));
        let (streams, gates) =
            ([0; 3].map(|priority| rig.stream(priority)), [rig.gate(), rig.gate()]);
        let mut pending = Vec::new();
        for step in 0..40 {
            let (stream, used) = (streams[rng.below(3) as usize], random_use(&mut rng, spread));
            match rng.below(8) {
                _ if step == 30 => _ = rig.order.resolve_gate(gates[0].slot, None),
                0 => _ = rig.wait(stream, gates[usize::from(step > 15)]),
                _ => pending.push((rig.push(stream, Op::Copy, &[used]), used)),
            }
            rig.settle();
            let host =
                Use { access: ACCESSES[rng.below(2) as usize], ..random_use(&mut rng, spread) };
            let conflicts = pending.iter().filter(|(_, used)| race(used, &host));
            let (held, running): (Vec<Point>, Vec<Point>) =
                conflicts.map(|&(point, _)| point).partition(|&point| rig.order.is_held(point));
            match rig.order.check_not_running(&host) {
                Err(Stop::Blocked(Obstacle::RangeInUse { entry })) => {
                    assert!(running.iter().any(|point| point.slot == entry), "seed {seed}");
                }
                free => assert!(free.is_ok() && running.is_empty(), "seed {seed}"),
            }
            let is_early = !held.is_empty() && host.access == Access::Read;
            assert_eq!(rig.order.check_not_held(&host).is_err(), is_early, "seed {seed}");
        }
    }
}
