//! Command lists: `Recording`, then `Ready` to replay.
//!
//! A list names a version: a chain of log entries that never changes while a run is pending. An
//! update during a run copies the version first.

use crate::arena::{Carver, Id};
use crate::limits::Limits;
use crate::order::event::Event;
use crate::order::log::{Log, Op, Use};
use crate::slab::Slab;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Recording,
    Ready,
}

pub(crate) struct ListState {
    pub version: Id,
    pub label: &'static str,
    pub phase: Phase,
    pub last_run: Event,
}

/// One use of each resource of a version, so that a replay need not visit every command.
#[derive(Clone, Copy)]
pub(crate) struct Summary {
    /// Entries whose uses cover whole resources.
    pub first: Option<Id>,
    /// The sequence number at which every resource was known to be the one that was recorded.
    pub checked: u64,
    pub cost_ns: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Version {
    pub first: Option<Id>,
    pub last: Option<Id>,
    pub len: u32,
    /// Its list, and its pending runs.
    pub users: u32,
    /// `None` after a change. It exists while a run is pending.
    pub summary: Option<Summary>,
    /// Whether any entry has a recording.
    pub encoded: bool,
    /// The index and entry last updated, so that updates in order take constant time.
    pub bookmark: Option<(u32, Id)>,
}

pub(crate) struct Lists {
    pub slots: Slab<ListState>,
    pub versions: Slab<Version>,
}

impl Lists {
    /// Each list has a version, and on average one older one that is still running.
    const fn version_count(limits: &Limits) -> u32 {
        2 * limits.lists
    }

    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        Slab::<ListState>::arena_bytes(limits.lists)
            + Slab::<Version>::arena_bytes(Self::version_count(limits))
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        let slots = Slab::new(carver, limits.lists);
        Self { slots, versions: Slab::new(carver, Self::version_count(limits)) }
    }

    /// The first entry that holds the claims of `id`, and whether those after it do too.
    #[inline]
    pub fn claim_rows(&self, log: &Log, id: Id) -> (Option<Id>, bool) {
        match log[id].op {
            Op::Replay(version) => (self.versions[version].summary.and_then(|s| s.first), true),
            _ => (Some(id), false),
        }
    }

    /// Calls `visit` with each use that keeps a resource alive while the entry is pending.
    #[inline]
    pub fn for_each_claim(&self, log: &Log, id: Id, mut visit: impl FnMut(Id, &Use)) {
        self.any_claim(log, id, |resource, used| {
            visit(resource, used);
            false
        });
    }

    /// The same, and says whether any call gave true. A `move` closure stays in registers.
    #[inline]
    pub fn any_claim(&self, log: &Log, id: Id, mut visit: impl FnMut(Id, &Use) -> bool) -> bool {
        let entry = &log[id];
        if let Op::Replay(version) = entry.op {
            return self.any_claim_of(log, version, &mut { visit });
        }
        let mut any = false;
        for used in log.uses_of(id, entry) {
            any |= used.resource.is_some_and(|resource| visit(resource, used));
        }
        any
    }

    #[cold]
    fn any_claim_of(
        &self,
        log: &Log,
        version: Id,
        visit: &mut dyn FnMut(Id, &Use) -> bool,
    ) -> bool {
        let mut any = false;
        for row in log.chain(self.versions[version].summary.and_then(|summary| summary.first)) {
            for used in log.uses(row) {
                any |= used.resource.is_some_and(|resource| visit(resource, used));
            }
        }
        any
    }

    /// The entries that hold the exact ranges of `id`: itself, or the commands that it replays.
    pub fn commands_of<'a>(&self, log: &'a Log, id: Id) -> impl Iterator<Item = Id> + use<'a> {
        let (first, count) = match log[id].op {
            Op::Replay(version) => (self.versions[version].first, usize::MAX),
            _ => (Some(id), 1),
        };
        log.chain(first).take(count)
    }

    /// Whether `test` holds for any exact range that the entry uses.
    pub fn any_use(&self, log: &Log, id: Id, test: &mut dyn FnMut(&Use) -> bool) -> bool {
        self.commands_of(log, id).any(|id| log.uses(id).iter().any(&mut *test))
    }

    /// The entry of command `index`.
    pub fn command(&mut self, log: &Log, version: Id, index: u32) -> Option<Id> {
        let version = &mut self.versions[version];
        let bookmark = version.bookmark.filter(|&(at, _)| at <= index);
        let (at, from) = bookmark.map_or((0, version.first), |(at, id)| (at, Some(id)));
        log.chain(from).nth((index - at) as usize)
    }
}
