//! A deed is one access in a block's history. This file decides whether a later access is ordered
//! after it.
//!
//! By Vulkan's memory model a write after a read needs only order, a write after a write needs that
//! write to be available, and a read after a write needs it to be visible too.

use core::num::NonZeroU64;
use tidegate_core::Access;
use tidegate_core::backend::Origin;

use super::history::{Classed, Use};
use super::knowledge::{Knowledge, Mark};
use super::order::{Outlook, QueueOrder};
use crate::choice::HOST;
use crate::scope::{Dependency, Usage};

/// What barriers over one buffer or image have done for a write. Others move the clocks instead.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Covered {
    available: Mark,
    /// The position and queue of the first barrier that made it available to the host.
    to_host: Option<(NonZeroU64, u8)>,
    /// For each queue, the usages that the write is visible to.
    visible: [u8; HOST],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct By {
    pub origin: Origin,
    pub usage: Usage,
    /// The kernel's line, as the checker numbers them; 0 for none.
    pub line: u32,
    pub covered: Covered,
}

impl Classed for By {
    #[inline]
    fn class(&self) -> u8 {
        self.usage.stage() as u8
    }
}

/// `Access::Shared` stands for atomics where the bytes are those that were really touched.
pub(crate) type Deed = Use<By>;

/// What a later access lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lack {
    Order,
    Availability,
    Visibility,
}

impl Deed {
    #[inline]
    pub fn new(lane: usize, position: u64, access: Access, usage: Usage, origin: Origin) -> Self {
        Self {
            lane,
            position,
            access,
            by: By { origin, usage, line: 0, covered: Covered::default() },
        }
    }

    pub fn has_finished(&self, known: &Knowledge) -> bool {
        known.has_finished(self.by.usage, self.lane, self.position)
            || known.has_passed(&self.by.covered.available)
    }

    pub fn is_available(&self, known: &Knowledge) -> bool {
        known.has_available(self.by.usage, self.lane, self.position)
            || known.has_passed(&self.by.covered.available)
    }

    /// Whether it is a device's write that no barrier has made available to the host.
    pub fn is_unpublished(&self, host: &Outlook) -> bool {
        let is_ahead = |(at, lane): (NonZeroU64, u8)| host.reached[usize::from(lane)] < at.get();
        let is_write = self.access != Access::Read && self.by.usage != Usage::Unstaged;
        is_write
            && !self.is_available(&host.published)
            && self.by.covered.to_host.is_none_or(is_ahead)
    }

    /// What `new`, which conflicts with it and runs on `queue`, lacks to come after it.
    #[inline]
    pub fn lacks(&self, new: &Self, queue: &QueueOrder) -> Option<Lack> {
        // The bindings of one dispatch may overlap.
        let is_settled = self.position <= queue.always.complete[self.lane]
            || (self.lane, self.position) == (new.lane, new.position);
        if is_settled { None } else { self.lacks_in_detail(new, queue) }
    }

    #[inline(never)]
    fn lacks_in_detail(&self, new: &Self, queue: &QueueOrder) -> Option<Lack> {
        let Covered { available, visible, .. } = self.by.covered;
        let usage = new.by.usage;
        let is_held = available.holds(new.lane, usage.stage());
        let before = || [&queue.always].into_iter().chain(queue.after(usage));
        if !is_held && !before().any(|known| self.has_finished(known)) {
            return Some(Lack::Order);
        }
        if self.access == Access::Read {
            return None;
        }
        if !is_held && !before().any(|known| self.is_available(known)) {
            return Some(Lack::Availability);
        }
        let read = match new.access {
            Access::Read => usage,
            Access::Shared => Usage::StorageRead,
            _ => return None,
        };
        let mut seen = [&queue.always].into_iter().chain(queue.sees(read));
        let is_visible =
            visible[new.lane] & read.bit() != 0 || seen.any(|known| self.is_available(known));
        (!is_visible).then_some(Lack::Visibility)
    }

    /// Whether a barrier that comes after `first` finds or makes this write available.
    pub fn is_covered_by(&self, first: &Knowledge, dependency: &Dependency) -> bool {
        self.access != Access::Read
            && (self.is_available(first)
                || dependency.writes & self.by.usage.bit() != 0 && self.has_finished(first))
    }

    /// The barrier at `position` of `lane` has made this write available.
    pub fn cover(&mut self, lane: usize, position: u64, dependency: &Dependency) {
        let covered = &mut self.by.covered;
        covered.available.add(lane, position, dependency.second_stages);
        covered.visible[lane] |= dependency.reads;
        if dependency.to_host && covered.to_host.is_none() {
            covered.to_host = NonZeroU64::new(position).map(|position| (position, lane as u8));
        }
    }
}
