//! Moves the draft into a stream. [`Order::admit`] can refuse and changes nothing; after it,
//! [`Order::append`] cannot fail.

use super::Order;
use super::event::{Event, Point};
use super::log::{Op, Owner, Use};
use super::stream::{Edge, NOTHING_SPENT};
use crate::arena::Id;
use crate::config::Budget;
use crate::limits::LOG_RESERVE;
use crate::obstacle::{Attempt, Room};

impl Order {
    /// Finds the draft's dependencies, and checks that the log has room for a wait on each, for the
    /// draft and for `further` entries. Returns whether the draft would be held.
    ///
    /// `is_contested` picks the uses that must be ordered after other streams' conflicting uses.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub fn admit(
        &mut self,
        stream: Id,
        further: u32,
        is_contested: impl Fn(Id, &Use) -> bool + Copy,
    ) -> Attempt<bool> {
        self.dependencies.clear();
        let mut held = self.streams[stream].held.is_some();
        if let Op::Wait(target) = self.log[self.log.draft()].op {
            held |= self.is_held(target);
        }
        if self.agenda.is_any_other_busy(stream) {
            held |= self.find_dependencies(stream, is_contested);
        }
        self.check_log_room(1 + further, held).map(|()| held)
    }

    /// Checks that there is room for the dependencies and for `entries` more.
    #[inline]
    pub fn check_log_room(&self, entries: u32, held: bool) -> Attempt<()> {
        let (quota, waits) = (self.log.of_streams(), self.dependencies().len() as u32);
        if quota.has_room(entries + waits + if held { LOG_RESERVE } else { 0 }) {
            return Ok(());
        }
        Err(Room::Commands.exhausted(quota.limit, quota.used > 0))
    }

    /// Takes the admitted draft out of the way of the waits that are appended before it.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub fn keep_draft(&mut self) -> Id {
        self.log.keep_draft(Owner::Stream)
    }

    /// Keeps a wait for one of the draft's dependencies, until none is left.
    pub fn keep_dependency(&mut self) -> Option<Id> {
        let target = self.dependencies.pop()?;
        self.log.start_draft(Op::Wait(target), "added wait", &[]);
        Some(self.keep_draft())
    }

    /// Links a kept entry to the end of a stream, and returns its event. If that uses up the
    /// stream's budget, its work is wanted and `batch_is_full` is set.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub fn append(
        &mut self,
        stream_id: Id,
        id: Id,
        touches_new: bool,
        batch_is_full: &mut bool,
    ) -> Event {
        let (sequence, stream) = (self.log.next_sequence(), &mut self.streams[stream_id]);
        let entry = self.log.link(stream.tail.replace(id), id);
        (entry.sequence, entry.touches_new) = (sequence, touches_new);
        let point = Point { sequence, slot: id, stream: Some(stream_id) };
        let (stream_generation, context) = (stream.generation, self.context);
        stream.last = point;
        self.agenda.mark_busy(stream_id);
        if stream.cursor.is_none() {
            (stream.head, stream.cursor) = (stream.head.or(Some(id)), Some(id));
            self.agenda.mark_changed(stream_id);
        }
        let Budget { commands, cost_ns } = &mut stream.spent;
        (*commands, *cost_ns) = (*commands + 1, cost_ns.saturating_add(entry.cost_ns));
        if *commands >= stream.budget.commands || *cost_ns >= stream.budget.cost_ns {
            (stream.wanted, stream.spent, *batch_is_full) = (sequence, NOTHING_SPENT, true);
            self.agenda.mark_changed(stream_id);
        }
        if let Op::Wait(target) = entry.op {
            self.start_wait(stream_id, id, target);
        }
        Event { point, stream_generation, context, timing: None }
    }

    /// Records what follows from a wait that was just appended.
    #[inline(never)]
    fn start_wait(&mut self, stream_id: Id, id: Id, target: Point) {
        if !self.is_pending(target) {
            return;
        }
        self.want(target);
        self.link_wait(stream_id, id, target);
        let (is_held, stream) = (self.is_held(target), &mut self.streams[stream_id]);
        if is_held && stream.failure.is_none() {
            stream.held.get_or_insert(id);
        }
        if let Some(other) = target.stream {
            let sequence = target.sequence.max(self.streams.followed(stream_id, other));
            self.streams[stream_id].follows = Some(Edge { other, sequence });
            self.streams[other].followed_by = Some(Edge { other: stream_id, sequence });
        }
    }

    /// Gives an entry that was just appended its timing record.
    pub fn set_timing(&mut self, id: Id, record: Id) {
        let entry = self.log.entry_mut(id);
        // Only compute queues can reset timestamps.
        (entry.timing, entry.bulk) = (Some(record), false);
    }
}
