//! Hazards on one block of memory: between commands, between queues, and with the host.
//!
//! Ranges are positions in the device's memory, so resources that alias each other conflict as one does.

use core::ops::Range;
use tidegate_core::Access;

use super::claims::Claims;
use super::deed::{By, Deed, Lack};
use super::history::History;
use super::knowledge::Knowledge;
use super::order::{Order, Outlook};
use super::report::Clash;
use crate::choice::HOST;
use crate::finding::FindingKind;
use crate::memory::Mapping;
use crate::position::Clock;
use crate::ranges::{Parts, Ranges, rounded_out};
use crate::scope::{Dependency, Usage};

/// How the checker hears of the host's writes to a block.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum HostWrites {
    #[default]
    Announced,
    /// Only by the bytes that they change.
    Compared,
    /// That way too, and by a trap where they meet a device write that is not published.
    Trapped,
}

const MAX_UNPUBLISHED: usize = 4096;
const WAIT_FIRST: &str = "Wait for its fence or timeline semaphore first";

#[derive(Default)]
pub(crate) struct MemoryCheck {
    mapping: Mapping,
    pub host_writes: HostWrites,
    pub claims: Claims,
    history: History<By>,
    /// What dispatches really did through bindings that were declared shared.
    shared: History<By>,
    /// Non-coherent bytes that the device writes and the host has not invalidated since.
    stale: Ranges,
    /// Whether `stale` holds further bytes, to stay small, and so proves nothing.
    stale_is_rough: bool,
    /// Non-coherent bytes that the host wrote and has not flushed.
    pub unflushed: Ranges,
}

impl MemoryCheck {
    pub fn new(mapping: Mapping) -> Self {
        Self { mapping, ..Self::default() }
    }

    /// A command uses `range`. Every command that is still to be checked comes after `settled`.
    #[inline]
    pub fn command(
        &mut self,
        range: &Range<u64>,
        new: Deed,
        order: &Order,
        settled: &Clock,
    ) -> Option<Clash> {
        let queue = &order.queues[new.lane];
        let unordered = |old: &Deed| old.lacks(&new, queue).is_some();
        if self.mapping != Mapping::NonCoherent && self.history.record_again(range, new, unordered)
        {
            return None;
        }
        self.prune(&order.host, settled);
        let race = self.history.record(range, new, unordered).and_then(|(bytes, old)| {
            let lack = old.lacks(&new, queue)?;
            // The report follows the order of submission, in which they may not have run.
            let is_swapped = old.lane == new.lane && old.position > new.position;
            let (old, new) = if is_swapped { (&new, &old) } else { (&old, &new) };
            Some(Clash::between(bytes, old, new, lack, queue.last_barrier))
        });
        if self.mapping != Mapping::NonCoherent {
            return race;
        }
        if new.access != Access::Read {
            self.mark_stale(range);
        }
        race.or_else(|| {
            let bytes =
                self.unflushed.meets(range).then(|| self.unflushed.within(range).next())??;
            let (why, mend) =
                ("that the host wrote and never flushed", "Flush them before the submission");
            Some(Clash::of(FindingKind::HostHazard, bytes, &new, why, mend))
        })
    }

    fn prune(&mut self, host: &Outlook, settled: &Clock) {
        // Finished writes are kept for the host's reads, while there is room.
        let mappable = self.mapping != Mapping::None && self.history.span_count() < MAX_UNPUBLISHED;
        self.history
            .prune(|old| old.position > settled[old.lane] || mappable && old.is_unpublished(host));
    }

    fn mark_stale(&mut self, range: &Range<u64>) {
        if let Some(pages) = self.stale.widened(range) {
            self.stale_is_rough = true;
            self.unflushed.gaps(&pages).into_iter().for_each(|part| self.stale.insert(part));
        }
        self.stale.insert(range.clone());
    }

    /// A barrier over `range` alone, which comes after `first`.
    pub fn barrier(
        &mut self,
        range: &Range<u64>,
        (lane, position): (usize, u64),
        first: &Knowledge,
        dependency: &Dependency,
    ) {
        let is_covered = |old: &Deed| old.is_covered_by(first, dependency);
        self.history.update(range, is_covered, |old| old.cover(lane, position, dependency));
    }

    /// The barrier `new` rewrites `range`, after `first`: it changes a layout or an owner.
    pub fn transition(
        &mut self,
        range: &Range<u64>,
        mut new: Deed,
        first: &Knowledge,
        dependency: &Dependency,
    ) -> Option<Clash> {
        // A queue's transitions run in order.
        let is_ordered = |old: &Deed| match old.access {
            _ if (old.lane, old.by.usage) == (new.lane, Usage::Unstaged) => true,
            Access::Read => old.has_finished(first),
            _ => old.is_covered_by(first, dependency),
        };
        let race = self.history.find(range, |old| !is_ordered(old)).map(|(bytes, old)| {
            let lack = if old.has_finished(first) { Lack::Availability } else { Lack::Order };
            Clash::between(bytes, &old, &new, lack, new.position)
        });
        new.cover(new.lane, new.position, dependency);
        self.history.add(range, new);
        race
    }

    /// A running dispatch that comes after `known` accessed `range` through a shared binding.
    pub fn shared_touch(
        &mut self,
        range: &Range<u64>,
        new: Deed,
        known: &Clock,
        settled: &Clock,
    ) -> Option<Clash> {
        self.shared.prune(|old| old.position > settled[old.lane]);
        let unordered = |old: &Deed| {
            old.position > known[old.lane] && (old.lane, old.position) != (new.lane, new.position)
        };
        let (bytes, old) = self.shared.record(range, new, unordered)?;
        let mut clash = Clash::between(bytes, &old, &new, Lack::Order, 0);
        clash.kind = FindingKind::SharedConflict;
        clash.why += "; a shared binding allows only atomics or separate bytes";
        Some(clash)
    }

    /// The host uses `range` through its mapping.
    pub fn host_access(
        &mut self,
        range: &Range<u64>,
        access: Access,
        host: &Outlook,
    ) -> Option<Clash> {
        let clash = self.host_clash(range, access, host);
        if access != Access::Read {
            self.history.forget(range);
            // A write through a mapping is known only by the bytes that it changed.
            self.claims.disown(&rounded_out(range, 4));
            self.stale.remove(range);
            if self.mapping == Mapping::NonCoherent {
                self.unflushed.insert(range.clone());
            }
        }
        clash
    }

    /// What would be wrong with that.
    pub fn host_clash(&self, range: &Range<u64>, access: Access, host: &Outlook) -> Option<Clash> {
        let pending = |old: &Deed| old.conflicts_with(access) && is_pending(old, host);
        if let Some((bytes, old)) = self.history.find(range, pending) {
            let missing = "and has not seen its fence signal";
            return Some(Clash::after(&old, bytes, access, missing, WAIT_FIRST));
        }
        if access != Access::Read {
            return None;
        }
        if let Some((bytes, old)) = self.history.find(range, |old| old.is_unpublished(host)) {
            return Some(Clash::unpublished(&old, bytes));
        }
        let bytes = self.stale.within(range).next().filter(|_| !self.stale_is_rough)?;
        let why = "without invalidating them after the device's write became available";
        Some(Clash::of_host(bytes, access, why, "Invalidate them after the wait"))
    }

    /// Whether the host may have rewritten `range` with equal values, which ends its ownership unseen.
    pub fn may_be_rewritten(&self, range: &Range<u64>, host: &Outlook) -> bool {
        let is_trapped = self.host_writes == HostWrites::Trapped;
        let rules_it_out =
            |old: &Deed| is_pending(old, host) || is_trapped && old.is_unpublished(host);
        self.host_writes != HostWrites::Announced
            && self.history.find(range, rules_it_out).is_none()
    }

    /// The parts of `range` that the host may not read.
    pub fn hidden(&self, range: &Range<u64>, host: &Outlook) -> Parts {
        let hides = |old: &Deed| {
            old.is_unpublished(host) || old.access != Access::Read && is_pending(old, host)
        };
        let written = self.history.uses(range).filter(|(_, old)| hides(old)).map(|(part, _)| part);
        written.chain(self.stale.within(range)).collect()
    }

    /// Keeps the host's access for commands that were submitted before it and are checked later.
    pub fn keep_host_access(
        &mut self,
        range: &Range<u64>,
        new: Deed,
        order: &Order,
        settled: &Clock,
    ) {
        self.prune(&order.host, settled);
        self.history.add(range, new);
    }

    /// Drops what is known of `range`.
    pub fn forget(&mut self, range: &Range<u64>) {
        self.history.forget(range);
    }

    /// Flushes whole atoms. Returns the parts in which the host's view is the newer.
    pub fn flush(&mut self, range: &Range<u64>, host: &Outlook) -> (Parts, Option<Clash>) {
        self.unflushed.remove(range);
        let writing = |old: &Deed| old.access != Access::Read && is_pending(old, host);
        let race = self.history.find(range, writing).map(|(bytes, old)| {
            let how = "by flushing their atom before its fence signals";
            Clash::after(&old, bytes, Access::Write, how, WAIT_FIRST)
        });
        (self.stale.gaps(range), race)
    }

    /// Invalidates whole atoms. Returns the parts in which device writes become visible.
    pub fn invalidate(&mut self, range: &Range<u64>, host: &Outlook) -> (Parts, Option<Clash>) {
        let mut visible = self.stale.take(range);
        if self.history.find(range, |old| old.is_unpublished(host)).is_some() {
            let taken: Ranges = visible.into_iter().collect();
            for (part, _) in self.history.uses(range).filter(|(_, old)| old.is_unpublished(host)) {
                taken.within(&part).for_each(|part| self.stale.insert(part));
            }
            visible = taken.within(range).flat_map(|part| self.stale.gaps(&part)).collect();
        }
        let why = "and invalidates them before a flush, which loses them";
        let lost = self.unflushed.take(range).first().cloned();
        (visible, lost.map(|bytes| Clash::of_host(bytes, Access::Write, why, "Flush them first")))
    }
}

fn is_pending(old: &Deed, host: &Outlook) -> bool {
    old.lane != HOST && !old.has_finished(&host.finished)
}
