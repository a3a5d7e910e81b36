//! Decides whether an earlier access happens before the present one.
//!
//! Time advances only at fences, barriers and atomics, and starts again in each workgroup. Barriers
//! are judged by Vulkan's memory model, with one leniency: a barrier without a fence orders a read
//! before a later write. A fence followed by an atomic write releases to whoever runs an atomic
//! later, wherever that atomic points. Both can hide a race and neither can invent one.

use alloc::{collections::BTreeMap, vec, vec::Vec};

use crate::interpreter::code::{Class, Scope};

/// What an access does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Read,
    Write,
    AtomicRead,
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

/// A past access; the default is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Access {
    /// Counts the workgroups run, from 1.
    pub group: u32,
    time: u32,
    pub site: u16,
    /// The lane above the kind's three bits.
    who: u16,
}

impl Access {
    pub fn exists(self) -> bool {
        self.group != 0
    }

    pub fn lane(self) -> u16 {
        self.who >> 3
    }

    pub fn kind(self) -> Kind {
        use Kind::*;
        [Read, Write, AtomicRead, AtomicWrite, AtomicUpdate, CompareExchange, Read, Read]
            [usize::from(self.who & 7)]
    }
}

/// A time for each [`Class`].
type Times = [u32; 3];

/// What the last barrier of some invocations has ordered.
#[derive(Clone, Copy, Default)]
struct Passed {
    reads_before: u32,
    writes_before: Times,
}

impl Passed {
    fn covers(&self, access: Access, class: Class) -> bool {
        access.time
            < if access.kind().writes() {
                self.writes_before[class as usize]
            } else {
                self.reads_before
            }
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
    group: u32,
    now: u32,
    subgroup_shift: u32,
    /// The last fence that reaches each [`Scope`].
    fenced: [Times; 3],
    workgroup: Passed,
    subgroups: Vec<Passed>,
    /// What atomics have released inside this workgroup.
    released: Times,
    /// What each workgroup has released to the others.
    published: BTreeMap<u32, Times>,
    /// For each lane, the last atomic that it ran or learned of at a barrier.
    acquired: Vec<u32>,
    last_atomic: u32,
}

impl Order {
    pub fn new(lanes: usize, subgroup_size: usize) -> Self {
        Self {
            group: 0,
            now: 0,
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

    pub fn start_workgroup(&mut self) {
        self.group = self.group.saturating_add(1);
        (self.now, self.fenced, self.workgroup, self.released, self.last_atomic) =
            Default::default();
        self.subgroups.fill(Passed::default());
        self.acquired.fill(0);
    }

    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }

    pub fn fence(&mut self, scope: Scope, classes: u8) {
        let now = self.tick();
        for times in &mut self.fenced[..=scope as usize] {
            (0..3).filter(|class| classes >> class & 1 == 1).for_each(|class| times[class] = now);
        }
    }

    pub fn barrier(&mut self) {
        self.workgroup = Passed {
            reads_before: self.tick(),
            writes_before: self.fenced[Scope::Workgroup as usize],
        };
        if self.last_atomic != 0 {
            self.acquired.fill(self.last_atomic);
        }
    }

    pub fn subgroup_barrier(&mut self, lanes: &[u16]) {
        let passed = Passed {
            reads_before: self.tick(),
            writes_before: self.fenced[Scope::Subgroup as usize],
        };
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
            if published != Times::default() {
                self.published.insert(self.group, published);
            }
        }
    }

    #[inline]
    pub fn access(&self, lane: u16, kind: Kind, site: u16) -> Access {
        Access { group: self.group, time: self.now, site, who: lane << 3 | kind as u16 }
    }

    /// The gap between `earlier`, which may be none, and what `lane` does now.
    #[inline]
    pub fn gap(&self, earlier: Access, lane: u16, class: Class) -> Gap {
        if earlier.group != self.group {
            let received = || {
                let published = self.published.get(&earlier.group);
                self.acquired[usize::from(lane)] != 0
                    && published.is_some_and(|times| earlier.time < times[class as usize])
            };
            return if !earlier.exists() || received() {
                Gap::Ordered
            } else {
                Gap::BetweenWorkgroups
            };
        }
        if earlier.lane() == lane || self.workgroup.covers(earlier, class) {
            return Gap::Ordered;
        }
        let released = self.released[class as usize];
        let subgroup = lane >> self.subgroup_shift;
        if earlier.time < released && earlier.time < self.acquired[usize::from(lane)] {
            Gap::Ordered
        } else if earlier.lane() >> self.subgroup_shift != subgroup {
            Gap::InWorkgroup
        } else if self.subgroups[usize::from(subgroup)].covers(earlier, class) {
            Gap::Ordered
        } else {
            Gap::InSubgroup
        }
    }
}
