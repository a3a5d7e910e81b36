//! Vector clocks over all invocations of a dispatch, as persistent Patricia tries.
//!
//! Versions share what they have in common, so a join costs time only for where they differ, and one node
//! speaks for a whole subgroup or workgroup.

use alloc::{collections::BTreeMap, rc::Rc};

/// A workgroup's time, which advances where it synchronizes. It starts at 1.
pub type Clock = u32;

/// The `1 << bits` invocations from `first`, which is a multiple of that. An invocation's number is its
/// workgroup's serial number, followed by its lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Block {
    first: u64,
    bits: u8,
}

impl Block {
    pub fn around(invocation: u64, bits: u32) -> Self {
        Self { first: invocation >> bits << bits, bits: bits as u8 }
    }

    fn contains(self, other: Self) -> bool {
        self.bits >= other.bits && (self.first ^ other.first) >> self.bits == 0
    }

    /// Which half holds a smaller block.
    fn side(self, inner: Self) -> usize {
        (inner.first >> (self.bits - 1) & 1) as usize
    }
}

struct Node {
    block: Block,
    /// What any invocation of the block did before this time is known. The halves may know more.
    floor: Clock,
    /// The latest floor here or below.
    latest: Clock,
    /// Nodes here and below.
    size: u32,
    halves: [Clocks; 2],
}

/// For each invocation, the time before which its accesses are known.
#[derive(Clone, Default)]
pub struct Clocks(Option<Rc<Node>>);

/// Two are equal if they are the same version.
impl PartialEq for Clocks {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address()
    }
}

impl Clocks {
    pub fn of(block: Block, floor: Clock) -> Self {
        Self::node(block, floor, Default::default())
    }

    fn node(block: Block, floor: Clock, halves: [Self; 2]) -> Self {
        let (mut latest, mut size) = (floor, 1u32);
        for half in halves.iter().filter_map(|half| half.0.as_ref()) {
            (latest, size) = (latest.max(half.latest), size.saturating_add(half.size));
        }
        Self(Some(Rc::new(Node { block, floor, latest, size, halves })))
    }

    fn address(&self) -> usize {
        self.0.as_ref().map_or(0, |node| Rc::as_ptr(node).addr())
    }

    /// Whether what `invocation` did at `time` is known.
    pub fn covers(&self, invocation: u64, time: Clock) -> bool {
        let (mut here, single) = (self, Block::around(invocation, 0));
        while let Some(node) = here.0.as_ref().filter(|node| node.block.contains(single)) {
            if time < node.floor || time >= node.latest {
                return time < node.floor;
            }
            here = &node.halves[node.block.side(single)];
        }
        false
    }

    /// What is known of `block` alone.
    pub fn within(&self, block: Block, joins: &mut Joins) -> Self {
        match &self.0 {
            Some(node) if block.contains(node.block) => self.clone(),
            Some(node) if node.block.contains(block) => {
                let inner = node.halves[node.block.side(block)].within(block, joins);
                if node.floor == 0 {
                    inner
                } else {
                    inner.join(&Self::of(block, node.floor), joins)
                }
            }
            _ => Self::default(),
        }
    }

    pub fn join(&self, other: &Self, joins: &mut Joins) -> Self {
        match (&self.0, &other.0) {
            (None, _) => other.clone(),
            (Some(one), Some(two)) if self != other => {
                if one.size.min(two.size) < Joins::LEAST_SIZE {
                    return merge((self, one), (other, two), joins);
                }
                let key = [self.address(), other.address()];
                let known = joins.recent.get(&key).or(joins.older.get(&key));
                let known = known.map(|[.., joined]| joined.clone());
                let joined = known.unwrap_or_else(|| merge((self, one), (other, two), joins));
                joins.remember(key, [self.clone(), other.clone(), joined.clone()]);
                joined
            }
            _ => self.clone(),
        }
    }
}

fn merge(one: (&Clocks, &Node), two: (&Clocks, &Node), joins: &mut Joins) -> Clocks {
    let ((wide, outer), (narrow, inner)) =
        if one.1.block.bits >= two.1.block.bits { (one, two) } else { (two, one) };
    if !outer.block.contains(inner.block) {
        let block =
            Block::around(outer.block.first, (outer.block.first ^ inner.block.first).ilog2() + 1);
        let mut halves = [wide.clone(), narrow.clone()];
        halves.swap(0, block.side(outer.block));
        return Clocks::node(block, 0, halves);
    }
    if outer.floor >= inner.latest {
        return wide.clone();
    }
    let (mut floor, mut halves) = (outer.floor, outer.halves.clone());
    if outer.block == inner.block {
        if inner.floor >= outer.latest {
            return narrow.clone();
        }
        floor = floor.max(inner.floor);
        halves = [0, 1].map(|side| halves[side].join(&inner.halves[side], joins));
        if (floor, &halves) == (inner.floor, &inner.halves) {
            return narrow.clone();
        }
    } else {
        let side = outer.block.side(inner.block);
        halves[side] = halves[side].join(narrow, joins);
    }
    if (floor, &halves) == (outer.floor, &outer.halves) {
        return wide.clone();
    }
    Clocks::node(outer.block, floor, halves)
}

/// Recent joins of large tries, by the addresses of their operands, which each entry keeps alive.
/// Without them, invocations that each acquire from two counters would each join all of both.
#[derive(Default)]
pub struct Joins {
    recent: BTreeMap<[usize; 2], [Clocks; 3]>,
    older: BTreeMap<[usize; 2], [Clocks; 3]>,
}

impl Joins {
    const LEAST_SIZE: u32 = 32;
    const GENERATION: usize = 1 << 13;

    fn remember(&mut self, key: [usize; 2], entry: [Clocks; 3]) {
        if self.recent.len() == Self::GENERATION {
            self.older = core::mem::take(&mut self.recent);
        }
        self.recent.insert(key, entry);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_time_for_each_invocation() {
        let mut state = 1u64;
        let mut below = |bound: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) % bound
        };
        let mut versions = alloc::vec![(Clocks::default(), [0; 256]); 6];
        let joins = &mut Joins::default();
        for now in 1..3000 {
            let (mut clocks, mut times) = versions[below(6) as usize].clone();
            let (first, bits) = (below(256), [0, 0, 0, 2, 4][below(5) as usize]);
            let is_inside = |invocation: usize, bits| (invocation as u64 ^ first) >> bits == 0;
            let (other, more) = if below(2) == 0 {
                let time = 1 + below(now) as Clock;
                let times = core::array::from_fn(|at| if is_inside(at, bits) { time } else { 0 });
                (Clocks::of(Block::around(first, bits), time), times)
            } else {
                let (bits, (other, times)) =
                    ([1, 3, 8, 8][below(4) as usize], &versions[below(6) as usize]);
                let times: [Clock; 256] =
                    core::array::from_fn(|at| if is_inside(at, bits) { times[at] } else { 0 });
                (other.within(Block::around(first, bits), joins), times)
            };
            clocks = clocks.join(&other, joins);
            for (invocation, (time, more)) in (0..).zip(times.iter_mut().zip(more)) {
                *time = more.max(*time);
                assert!(!clocks.covers(invocation, *time));
                assert!(*time == 0 || clocks.covers(invocation, *time - 1));
            }
            versions[below(6) as usize] = (clocks, times);
        }
    }
}
