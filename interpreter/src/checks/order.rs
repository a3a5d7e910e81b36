//! Decides whether an earlier access happens before the present one.
//!
//! Time advances only at fences, barriers, atomics and the start of a workgroup. Barriers
//! are judged by Vulkan's memory model, with one leniency: a barrier without a fence orders a read
//! before a later write. A fence followed by an atomic write releases to whoever runs an atomic
//! later, wherever that atomic points. Both can hide a race and neither can invent one.

use alloc::{collections::BTreeMap, vec, vec::Vec};

use crate::code::{Class, MAX_LANES, Scope};

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    AtomicRead,
    Write,
    AtomicWrite,
    AtomicUpdate,
    CompareExchange,
}

impl Kind {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::AtomicRead)
    }

    pub fn needs_value(self) -> bool {
        !matches!(self, Self::Write | Self::AtomicWrite)
    }

    /// A plain read may race with compare-and-swap: GLSL has no other way to start such a loop.
    pub fn conflicts_with(self, other: Self) -> bool {
        use Kind::*;
        matches!(
            (self, other),
            (Write, _)
                | (_, Write)
                | (Read, AtomicWrite | AtomicUpdate)
                | (AtomicWrite | AtomicUpdate, Read)
        )
    }
}

/// A past access in one word: from the top, its time, site, kind and lane. The default is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Access(u64);

const LANE_BITS: u32 = MAX_LANES.ilog2();
const SITE_SHIFT: u32 = LANE_BITS + 3;
const TIME_SHIFT: u32 = SITE_SHIFT + 16;
/// Here the clock stops, and races are no longer reported.
const END_OF_TIME: u64 = u64::MAX >> TIME_SHIFT;

impl Access {
    #[inline]
    pub fn time(self) -> u64 {
        self.0 >> TIME_SHIFT
    }

    pub fn site(self) -> u16 {
        (self.0 >> SITE_SHIFT) as u16
    }

    #[inline]
    pub fn lane(self) -> u16 {
        (self.0 % MAX_LANES as u64) as u16
    }

    #[inline]
    pub fn kind(self) -> Kind {
        use Kind::*;
        [Read, AtomicRead, Write, AtomicWrite, AtomicUpdate, CompareExchange, Read, Read]
            [(self.0 >> LANE_BITS & 7) as usize]
    }
}

/// A time for each [`Class`].
type Times = [u64; 3];

/// What the last barrier of some invocations has ordered.
#[derive(Clone, Copy, Default)]
struct Passed {
    reads_before: u64,
    writes_before: Times,
}

impl Passed {
    #[inline]
    fn covers(&self, access: Access, class: Class, writes: bool) -> bool {
        access.time() < if writes { self.writes_before[class as usize] } else { self.reads_before }
    }
}

/// How far apart two unordered accesses are; the farther, the more barriers fail to order them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    Ordered,
    InSubgroup,
    InWorkgroup,
    BetweenWorkgroups,
}

pub struct Order {
    now: u64,
    /// When the present workgroup started.
    start: u64,
    /// When each workgroup that left a trace started, and how many ran before it.
    starts: Vec<(u64, u64)>,
    groups_run: u64,
    subgroup_shift: u32,
    /// The last fence that reaches each [`Scope`].
    fenced: [Times; 3],
    workgroup: Passed,
    subgroups: Vec<Passed>,
    /// What atomics have released inside this workgroup.
    released: Times,
    /// What each workgroup, by its start, has released to the others.
    published: BTreeMap<u64, Times>,
    /// For each lane, the last atomic that it ran or learned of at a barrier.
    acquired: Vec<u64>,
    last_atomic: u64,
}

impl Order {
    pub fn new(lanes: usize, subgroup_size: usize) -> Self {
        Self {
            now: 0,
            start: 0,
            starts: Vec::new(),
            groups_run: 0,
            subgroup_shift: subgroup_size.ilog2(),
            fenced: Default::default(),
            workgroup: Passed::default(),
            subgroups: vec![Passed::default(); lanes.div_ceil(subgroup_size)],
            released: Times::default(),
            published: BTreeMap::new(),
            acquired: vec![0; lanes],
            last_atomic: 0,
        }
    }

    /// What earlier workgroups left in the other fields is older than the start, so it orders nothing.
    pub fn start_workgroup(&mut self) {
        self.start = self.tick();
        self.groups_run += 1;
    }

    /// Comes before the present workgroup records an access that outlives it.
    pub fn leave_trace(&mut self) {
        if self.starts.last().is_none_or(|&(start, _)| start != self.start) {
            self.starts.push((self.start, self.groups_run - 1));
        }
    }

    /// How many workgroups ran before the one that made an access, unless it is the present one.
    pub fn other_workgroup(&self, access: Access) -> Option<u64> {
        let until = self.starts.partition_point(|&(start, _)| start <= access.time());
        self.starts[..until]
            .last()
            .filter(|_| access.time() < self.start)
            .map(|&(_, earlier)| earlier)
    }

    /// The time of the oldest access that counts: shared memory is new in every workgroup.
    #[inline]
    pub fn horizon(&self, class: Class) -> u64 {
        if class == Class::Shared { self.start } else { 1 }
    }

    fn tick(&mut self) -> u64 {
        self.now = END_OF_TIME.min(self.now + 1);
        self.now
    }

    pub fn fence(&mut self, scope: Scope, classes: u8) {
        let now = self.tick();
        for times in &mut self.fenced[..=scope as usize] {
            (0..3).filter(|class| classes >> class & 1 == 1).for_each(|class| times[class] = now);
        }
    }

    fn pass(&mut self, scope: Scope) -> Passed {
        Passed { reads_before: self.tick(), writes_before: self.fenced[scope as usize] }
    }

    pub fn barrier(&mut self) {
        self.workgroup = self.pass(Scope::Workgroup);
        if self.last_atomic > self.start {
            self.acquired.fill(self.last_atomic);
        }
    }

    pub fn subgroup_barrier(&mut self, lanes: &[u16]) {
        let passed = self.pass(Scope::Subgroup);
        lanes
            .iter()
            .for_each(|lane| self.subgroups[usize::from(lane >> self.subgroup_shift)] = passed);
    }

    /// Follows the check of an atomic's own access.
    pub fn atomic(&mut self, lanes: &[u16], kind: Kind) {
        self.last_atomic = self.tick();
        lanes.iter().for_each(|&lane| self.acquired[usize::from(lane)] = self.now);
        if kind.writes() {
            self.released = self.fenced[Scope::Workgroup as usize];
            let published = self.fenced[Scope::Device as usize];
            if published.iter().any(|&time| time > self.start) {
                self.published.insert(self.start, published);
            }
        }
    }

    #[inline]
    pub fn access(&self, lane: u16, kind: Kind, site: u16) -> Access {
        Access(
            self.now << TIME_SHIFT
                | u64::from(site) << SITE_SHIFT
                | (kind as u64) << LANE_BITS
                | u64::from(lane),
        )
    }

    /// The gap between `earlier`, which may be none, and what `lane` does now. `writes` is what its
    /// kind says, which callers often know without looking.
    #[inline(always)]
    pub fn gap(&self, earlier: Access, writes: bool, lane: u16, class: Class) -> Gap {
        let time = earlier.time();
        if time < self.start {
            let ordered = time < self.horizon(class) || self.received(time, lane, class);
            return if ordered { Gap::Ordered } else { Gap::BetweenWorkgroups };
        }
        if self.workgroup.covers(earlier, class, writes) || earlier.lane() == lane {
            return Gap::Ordered;
        }
        let subgroup = lane >> self.subgroup_shift;
        if time < self.released[class as usize] && time < self.acquired[usize::from(lane)] {
            Gap::Ordered
        } else if earlier.lane() >> self.subgroup_shift != subgroup {
            Gap::InWorkgroup
        } else if self.subgroups[usize::from(subgroup)].covers(earlier, class, writes) {
            Gap::Ordered
        } else {
            Gap::InSubgroup
        }
    }

    /// Whether another workgroup has released what it did at `time`, and `lane` has acquired it.
    #[inline(never)]
    fn received(&self, time: u64, lane: u16, class: Class) -> bool {
        let published = || self.published.range(..=time).next_back();
        self.acquired[usize::from(lane)] > self.start
            && published().is_some_and(|(_, times)| time < times[class as usize])
    }

    pub fn is_exhausted(&self) -> bool {
        self.now == END_OF_TIME
    }
}
