//! The ranges that the host has mapped outside the lock. Nothing that conflicts with one is submitted
//! or mapped until it is unpinned.
//!
//! There is one for each call that is in its closure, so they are few.

use super::Order;
use super::log::Use;
use crate::arena::Id;
use crate::obstacle::{Attempt, Obstacle};

impl Order {
    pub fn pin(&mut self, range: Use) {
        self.pins.push(range);
    }

    pub fn unpin(&mut self, range: &Use) {
        let key = |it: &Use| (it.resource, it.start, it.end, it.access);
        let position = self.pins.iter().position(|pin| key(pin) == key(range));
        position.map(|position| self.pins.swap_remove(position));
    }

    fn is_pinned(&self, used: &Use) -> bool {
        self.pins.iter().any(|pin| pin.conflicts_with(used))
    }

    /// Refuses while a pin conflicts with the host's `access`.
    pub fn check_not_pinned(&self, access: &Use) -> Attempt<()> {
        if self.is_pinned(access) { Err(Obstacle::RangePinned.into()) } else { Ok(()) }
    }

    /// Whether a pin keeps an entry from the device.
    #[inline]
    pub fn waits_for_pin(&self, entry: Id) -> bool {
        !self.pins.is_empty() && self.uses_pinned_range(entry)
    }

    #[cold]
    fn uses_pinned_range(&self, entry: Id) -> bool {
        self.log.commands_of(entry).flat_map(|id| self.log.uses(id)).any(|it| self.is_pinned(it))
    }
}
