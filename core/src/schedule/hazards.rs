//! Which other streams a new command must wait for, fixed when it is enqueued.
//!
//! It may be ordered after more than it conflicts with, but never after held or less urgent work
//! that it does not conflict with.

use super::lists::Lists;
use crate::arena::Id;
use crate::order::Ledger;
use crate::order::event::Point;
use crate::order::log::Use;

/// How many entries of another stream are compared before the command simply waits for the rest.
const SEARCH_DEPTH: u32 = 64;

impl Ledger {
    /// Whether the default stream's rule can order `stream` after another.
    #[inline]
    pub fn has_implicit_order(&self, stream: Id) -> bool {
        self.has_blocking && (stream == Id::FIRST || self.streams[stream].blocking)
    }

    /// Whether the default stream's rule orders these two streams.
    pub fn implicitly_ordered(&self, stream: Id, other: Id) -> bool {
        (stream == Id::FIRST && self.streams[other].blocking)
            || (other == Id::FIRST && self.streams[stream].blocking)
    }

    /// Fills `dependencies` for the draft. `contested` picks the uses that may conflict with
    /// another stream and must be ordered; it is `None` if there are none.
    pub fn collect_dependencies(
        &mut self,
        lists: &Lists,
        stream: Id,
        contested: Option<&dyn Fn(&Use) -> bool>,
    ) {
        for &other in self.busy.iter().filter(|&&other| other != stream) {
            let found = if self.implicitly_ordered(stream, other) {
                Some(self.streams[other].last)
            } else {
                contested.and_then(|contested| self.last_conflict(lists, stream, other, contested))
            };
            if let Some(point) = found.filter(|point| point.sequence > self.followed(stream, other))
            {
                self.dependencies.push(point);
            }
        }
    }

    fn last_conflict(
        &self,
        lists: &Lists,
        stream: Id,
        other: Id,
        contested: &dyn Fn(&Use) -> bool,
    ) -> Option<Point> {
        let followed = self.followed(stream, other);
        let may_give_up = self.streams[other].priority <= self.streams[stream].priority;
        let (mut next, mut depth) = (self.streams[other].tail, 0);
        while let Some(id) = next.filter(|&id| self.log[id].sequence > followed) {
            let point = Point { sequence: self.log[id].sequence, slot: id, stream: Some(other) };
            // After a failure, a needless wait could spread it.
            let give_up = depth >= SEARCH_DEPTH && may_give_up && !self.failures.any;
            let conflicts = &mut |mine: &Use| {
                contested(mine)
                    && lists.any_use(&self.log, id, &mut |theirs| mine.conflicts_with(theirs))
            };
            if (give_up && !self.is_held(point))
                || lists.any_use(&self.log, self.log.draft(), conflicts)
            {
                return Some(point);
            }
            (next, depth) = (self.log[id].previous, depth + 1);
        }
        None
    }
}
