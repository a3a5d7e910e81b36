//! Which pending entries conflict with a new command, or with the host's use of memory.
//!
//! A command waits for the last conflict of each other stream, and for nothing that it does not
//! conflict with. A conflict that is older than a write of the command's whole range needs no wait,
//! since that write already follows it.
//!
//! Entries are put into the range index only when a search needs them, so a program whose streams
//! share no resource never pays for it.

use super::Order;
use super::agenda::Agenda;
use super::event::Point;
use super::gate::Opener;
use super::log::{Log, Op, Use};
use super::ranges::{Group, HAS_INDEX, Query, RangeIndex, Visitor};
use super::stream::{DEFAULT_STREAM, Edge, StreamState};
use crate::arena::{Carver, Id, Table, table_bytes};
use crate::kernel::Access;
use crate::limits::Limits;
use crate::obstacle::{Attempt, Obstacle};
use crate::slab::Slab;

/// The waits that the draft needs: at most one for each other stream.
pub(super) struct Dependencies {
    points: Table<Point>,
    /// For each stream, its position in `points`. A stale one finds another stream there.
    positions: Table<Id>,
}

impl Dependencies {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        table_bytes::<Point>(limits.streams as u64 - 1) + table_bytes::<Id>(limits.streams as u64)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        Self { points: carver.table(limits.streams - 1), positions: carver.table(limits.streams) }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.points.clear();
    }

    pub fn pop(&mut self) -> Option<Point> {
        self.points.pop()
    }

    fn position(&self, other: Id) -> Option<Id> {
        let position = *self.positions.find(other)?;
        self.points.find(position).filter(|point| point.stream == Some(other)).map(|_| position)
    }

    /// Whether the draft of `stream` would need a further wait to follow `other` up to `sequence`.
    fn lacks(&self, streams: &Slab<StreamState>, stream: Id, other: Id, sequence: u64) -> bool {
        other != stream
            && sequence > streams.followed(stream, other)
            && self.position(other).is_none_or(|at| sequence > self.points[at].sequence)
    }

    fn set(&mut self, other: Id, point: Point) {
        match self.position(other) {
            Some(position) => self.points[position] = point,
            None => *self.positions.cover(other, Id::FIRST) = self.points.push(point),
        }
    }
}

impl Slab<StreamState> {
    /// A sequence number up to which `stream` is known to wait for `other`.
    pub(super) fn followed(&self, stream: Id, other: Id) -> u64 {
        let known = |edge: Option<Edge>, end| match edge {
            Some(edge) if { edge.other } == end => edge.sequence,
            _ => 0,
        };
        known(self[stream].follows, other).max(known(self[other].followed_by, stream))
    }
}

/// What a search reads.
struct Pending<'a>(&'a Log, &'a Slab<StreamState>, &'a Agenda, &'a RangeIndex);

impl Pending<'_> {
    /// Visits the uses that match: through the index, and one by one where that has run out of room.
    fn search(&self, query: &Query, visit: Visitor<'_>) {
        let Self(log, streams, agenda, index) = *self;
        if HAS_INDEX {
            index.search(query, visit);
        }
        let is_match = |used: &Use| {
            used.resource == Some(query.resource)
                && query.accesses[used.access as usize]
                && query.matches(used.start, used.end)
        };
        let has_unindexed = |&id: &Id| streams[id].last.sequence > index.complete_up_to;
        for stream in agenda.busy().take_while(has_unindexed) {
            let mut next = streams[stream].tail;
            while let Some(id) = next.filter(|&id| !log[id].indexed) {
                let single = Group::single(stream, id, log[id].sequence);
                if !visit(Group { entry: None, oldest: 0, ..single }) {
                    break;
                }
                if log.commands_of(id).any(|id| log.uses(id).iter().any(is_match)) {
                    visit(single);
                }
                next = log[id].previous;
            }
        }
    }
}

fn conflicts_with(resource: Id, used: &Use) -> Query {
    let conflicts = |other| used.access.conflicts_with(other);
    let accesses = [conflicts(Access::Read), conflicts(Access::Write), conflicts(Access::Shared)];
    Query { resource, starts_before: used.end, ends_after: used.start, accesses }
}

fn writes_all_of(resource: Id, used: &Use) -> Query {
    let (starts_before, ends_after) = (used.start + 1, used.end.saturating_sub(1));
    Query { resource, starts_before, ends_after, accesses: [false, true, false] }
}

impl Order {
    /// What the draft that was last admitted must wait for.
    #[inline]
    pub fn dependencies(&self) -> &[Point] {
        &self.dependencies.points
    }

    /// Whether the default stream's rule can order `stream` after another.
    #[inline]
    pub fn has_implicit_order(&self, stream: Id) -> bool {
        self.has_blocking && (stream == DEFAULT_STREAM || self.streams[stream].blocking)
    }

    /// Finds the draft's dependencies, and returns whether any of them is held.
    #[inline(never)]
    pub(super) fn find_dependencies(
        &mut self,
        stream: Id,
        is_contested: impl Fn(Id, &Use) -> bool + Copy,
    ) -> bool {
        if self.has_implicit_order(stream) {
            self.follow_by_rule(stream);
        }
        if self.log.visit_claims(self.log.draft(), is_contested) {
            self.update_index();
            self.follow_conflicts(stream, &is_contested);
        }
        self.dependencies().iter().any(|&point| self.is_held(point))
    }

    /// The default stream and the blocking streams wait for each other's earlier work.
    fn follow_by_rule(&mut self, stream: Id) {
        let Self { streams, agenda, dependencies, .. } = self;
        let mut follow = |other: Id| {
            let StreamState { head, last, .. } = streams[other];
            if head.is_some() && dependencies.lacks(streams, stream, other, last.sequence) {
                dependencies.set(other, last);
            }
        };
        if stream != DEFAULT_STREAM {
            return follow(DEFAULT_STREAM);
        }
        // The default stream's last entry already follows everything older.
        let is_newer = |&id: &Id| streams[id].last.sequence > streams[stream].last.sequence;
        agenda.busy().take_while(is_newer).filter(|&id| streams[id].blocking).for_each(follow);
    }

    fn follow_conflicts(&mut self, stream: Id, is_contested: &dyn Fn(Id, &Use) -> bool) {
        let Self { log, streams, agenda, index, dependencies, .. } = self;
        let pending = Pending(log, streams, agenda, index);
        for used in log.commands_of(log.draft()).flat_map(|id| log.uses(id)) {
            let Some(resource) = used.resource.filter(|&id| is_contested(id, used)) else {
                continue;
            };
            let mut last_write = 0;
            pending.search(&writes_all_of(resource, used), &mut |group| {
                let is_later = group.newest > last_write;
                if is_later && group.entry.is_some() {
                    last_write = group.newest;
                }
                is_later
            });
            pending.search(&conflicts_with(resource, used), &mut |group| {
                let Group { entry, newest: sequence, .. } = group;
                let lacks = |other| dependencies.lacks(streams, stream, other, sequence);
                let matters = sequence >= last_write && group.stream.is_none_or(lacks);
                if let (true, Some(slot), Some(other)) = (matters, entry, group.stream) {
                    dependencies.set(other, Point { sequence, slot, stream: Some(other) });
                }
                matters
            });
        }
    }

    /// Indexes the entries that were appended since the last search, as far as there is room.
    fn update_index(&mut self) {
        if !HAS_INDEX {
            return;
        }
        let (indexed, mut is_complete) = (self.index.complete_up_to, true);
        for stream in self.agenda.busy().take_while(|&id| self.streams[id].last.sequence > indexed)
        {
            let back =
                core::iter::successors(self.streams[stream].tail, |&id| self.log[id].previous);
            let mut next = back.take_while(|&id| !self.log[id].indexed).last();
            while let Some(id) = next {
                let holds = matches!(self.log[id].op, Op::Wait(target) if self.is_held(target));
                if !self.index.add_entry(&self.log, stream, id, holds) {
                    is_complete = false;
                    break;
                }
                let entry = self.log.entry_mut(id);
                (entry.indexed, next) = (true, entry.next);
            }
        }
        if is_complete {
            self.index.complete_up_to = self.log.last_sequence();
        }
    }

    /// The stream and slot of an entry that conflicts with the host's `access`, among the groups
    /// for which `matters` holds.
    fn find_conflict(&self, access: &Use, matters: &dyn Fn(Id, Group) -> bool) -> Option<(Id, Id)> {
        let (query, mut found) = (conflicts_with(access.resource?, access), None);
        Pending(&self.log, &self.streams, &self.agenda, &self.index).search(&query, &mut |group| {
            let matters = found.is_none() && group.stream.is_none_or(|id| matters(id, group));
            found = found.or(group.stream.zip(group.entry).filter(|_| matters));
            matters
        });
        found
    }

    /// Refuses while an entry that conflicts with the host's `access` can run.
    pub fn check_not_running(&mut self, access: &Use) -> Attempt<()> {
        self.update_index();
        let running = self.find_conflict(access, &|id, group| group.oldest < self.held_from(id));
        running.map_or(Ok(()), |(_, entry)| Err(Obstacle::RangeInUse { entry }.into()))
    }

    /// Refuses if held work that conflicts with the host's `access` must come before it.
    ///
    /// A host step can use memory that later work uses too, and input can be written before a gate
    /// opens. A read of what gated work has yet to write is a mistake.
    pub fn check_not_held(&self, access: &Use) -> Attempt<()> {
        let gate_in_the_way = |stream: Id| {
            self.holder(self.streams[stream].last).filter(|&gate| match self.gates[gate].opener {
                Opener::Step { delivered } => !delivered,
                Opener::Program => access.access == Access::Read,
                Opener::Semaphore(_) => true,
            })
        };
        let held = self.find_conflict(access, &|id, group| {
            group.newest >= self.held_from(id) && gate_in_the_way(id).is_some()
        });
        let gate = held.and_then(|(stream, _)| gate_in_the_way(stream));
        gate.map_or(Ok(()), |gate| Err(Obstacle::RangeHeld { gate }.into()))
    }

    /// Refuses if the draft that was last admitted to `stream` would be held.
    pub fn check_draft_not_held(&self, stream: Id) -> Attempt<()> {
        let mut points = self.dependencies().iter().chain([&self.streams[stream].last]);
        let gate = points.find_map(|&point| self.holder(point));
        gate.map_or(Ok(()), |gate| Err(Obstacle::RangeHeld { gate }.into()))
    }
}
