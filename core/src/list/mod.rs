//! Command lists: `Recording`, then `Ready` to replay.
//!
//! A list names a *version*: a chain of log entries that never changes while a run is pending. An
//! update during a run copies the version first, and leaves the old one to its runs.

mod summary;

use crate::arena::{Carver, Id};
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::handle::{ContextId, List};
use crate::kernel::store::Kernels;
use crate::limits::Limits;
use crate::memory::Memory;
use crate::obstacle::{Attempt, Obstacle, Room};
use crate::order::chain::Chain;
use crate::order::event::Event;
use crate::order::log::{Entry, Log, Op};
use crate::pool::Pool;
use crate::slab::Slab;
use summary::Summary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Recording,
    Ready,
}

/// Outside `list`, this can only be read.
pub(crate) struct ListState {
    version: Id,
    phase: Phase,
    pub label: &'static str,
    pub last_run: Event,
}

#[derive(Clone, Copy, Default)]
struct Version {
    commands: Chain,
    /// Its list, and its pending runs.
    users: u32,
    /// `None` after a change. It exists while a run is pending.
    summary: Option<Summary>,
    /// Whether any of its commands starts a batch that is kept.
    is_encoded: bool,
}

pub(crate) struct Lists {
    context: ContextId,
    slots: Slab<ListState>,
    versions: Slab<Version>,
}

impl Lists {
    /// Each list has a version, and on average one older one that is still running.
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        Slab::<ListState>::arena_bytes(limits.lists)
            + Slab::<Version>::arena_bytes(2 * limits.lists)
    }

    pub fn new(carver: &mut Carver, limits: &Limits, context: ContextId) -> Self {
        let slots = Slab::new(carver, limits.lists);
        Self { context, slots, versions: Slab::new(carver, 2 * limits.lists) }
    }

    pub fn get(&self, list: List) -> Result<&ListState> {
        self.context.resolve(&self.slots, list.0, "list")
    }

    pub fn len(&self, list: List) -> Result<u32> {
        Ok(self.versions[self.get(list)?.version].commands.len())
    }

    /// The current version of a list that is in `phase`.
    pub fn version_in(&self, list: List, phase: Phase) -> Result<Id> {
        let state = self.get(list)?;
        let template = match phase {
            _ if state.phase == phase => return Ok(state.version),
            Phase::Recording => "list \"{name}\" has been ended",
            Phase::Ready => "list \"{name}\" has not been ended",
        };
        Err(Error::invalid(template).with_name(state.label))
    }

    /// Checks that a list is ready, and has a command at `index`.
    pub fn check_index(&self, list: List, index: u32) -> Result<()> {
        let len = self.versions[self.version_in(list, Phase::Ready)?].commands.len();
        let error = Error::invalid("there is no command {asked} in a list of {allowed}");
        if index < len { Ok(()) } else { Err(error.with_amounts(index.into(), len.into())) }
    }

    pub fn begin(&mut self, label: &'static str) -> Attempt<List> {
        if self.slots.is_full() {
            return Err(Limits::full("lists", self.slots.capacity()).into());
        } else if self.versions.is_full() {
            return Err(Room::Lists.exhausted(self.slots.capacity(), self.has_old_versions()));
        }
        let (version, phase) = (self.new_version(), Phase::Recording);
        let id = self.slots.insert(ListState { version, phase, label, last_run: Event::COMPLETE });
        Ok(List(self.context.key(&self.slots, id)))
    }

    fn new_version(&mut self) -> Id {
        self.versions.insert(Version { users: 1, ..Version::default() })
    }

    /// Whether a version lives on only for its pending runs.
    fn has_old_versions(&self) -> bool {
        self.versions.live() > self.slots.live()
    }

    /// Counts a run that is enqueued, until [`Editor::release`].
    pub fn add_run(&mut self, version: Id) {
        self.versions[version].users += 1;
    }

    pub fn set_last_run(&mut self, list: List, run: Event) {
        self.slots[list.0.id].last_run = run;
    }

    /// Remembers that the pool keeps a batch which starts at a version's `command`.
    pub fn set_kept_batch(&mut self, log: &mut Log, version: Id, command: Id, batch: Id) {
        log.replace_recording(command, Some(batch));
        self.versions[version].is_encoded = true;
    }

    pub fn report_use(&self, now: &mut Limits, peak: &mut Limits) {
        (now.lists, peak.lists) = self.slots.live_and_peak();
    }
}

/// The lists, with the parts that their commands hold on to.
pub(crate) struct Editor<'a, B: Backend> {
    pub lists: &'a mut Lists,
    pub log: &'a mut Log,
    pub memory: &'a mut Memory<B>,
    pub kernels: &'a mut Kernels<B>,
    pub pool: &'a mut Pool<B>,
}

impl<B: Backend> Editor<'_, B> {
    fn check_room(&self) -> Attempt<()> {
        let quota = self.log.of_lists();
        let full = || Room::ListCommands.exhausted(quota.limit, self.lists.has_old_versions());
        quota.has_room(1).then_some(()).ok_or_else(full)
    }

    fn retain_kernel(&mut self, op: Op) {
        if let Op::Dispatch { variant, .. } = op {
            self.kernels.retain(variant);
        }
    }

    fn release_kernel(&mut self, op: Op) {
        if let Op::Dispatch { variant, .. } = op {
            self.kernels.release(variant);
        }
    }

    /// Appends the draft to a version that is recording, and returns its index.
    pub fn push_draft(&mut self, version: Id) -> Attempt<u32> {
        self.check_room()?;
        self.retain_kernel(self.log[self.log.draft()].op);
        let commands = &mut self.lists.versions[version].commands;
        commands.push_draft(self.log);
        Ok(commands.len() - 1)
    }

    /// Takes back a version's commands from index `len` on.
    pub fn truncate(&mut self, version: Id, len: u32) {
        let commands = self.lists.versions[version].commands;
        self.lists.versions[version].commands = self.shorten(commands, len);
    }

    /// Releases the entries of a chain from index `len` on, with all that they hold.
    fn shorten(&mut self, mut chain: Chain, len: u32) -> Chain {
        while chain.len() > len
            && let Some(&Entry { op, recording, .. }) = chain.pop(self.log)
        {
            recording.into_iter().for_each(|batch| self.pool.forget(batch));
            self.release_kernel(op);
        }
        chain
    }

    pub fn end(&mut self, list: List) -> Attempt<()> {
        self.summarize(list, Phase::Recording)?;
        self.lists.slots[list.0.id].phase = Phase::Ready;
        Ok(())
    }

    /// Leaves a list's version to its pending runs, if it has any, and gives the list a copy. That
    /// overwrites the draft, so it returns true.
    pub fn copy_if_running(&mut self, list: List) -> Attempt<bool> {
        let old = self.lists.get(list)?.version;
        let Version { commands, users, .. } = self.lists.versions[old];
        if users == 1 {
            return Ok(false);
        }
        // Once the runs have finished, no copy is needed.
        if !self.log.of_lists().has_room(commands.len()) {
            return Err(Obstacle::NoRoom(Room::ListCommands).into());
        } else if self.lists.versions.is_full() {
            return Err(Obstacle::NoRoom(Room::Lists).into());
        }
        let (new, mut next) = (self.lists.new_version(), commands.first());
        while let Some(id) = next {
            self.lists.versions[new].commands.push_copy(self.log, id);
            self.retain_kernel(self.log[id].op);
            next = self.log[id].next;
        }
        self.lists.slots[list.0.id].version = new;
        self.release(old);
        Ok(true)
    }

    /// Puts the draft in the place of command `index`, in a list that has no pending run.
    pub fn replace_with_draft(&mut self, list: List, index: u32) {
        let version = self.lists.slots[list.0.id].version;
        let Some(old) = self.lists.versions[version].commands.get(self.log, index) else { return };
        self.forget_batches(version);
        if !self.summary_covers_draft(version, old) {
            self.forget_summary(version);
        }
        self.retain_kernel(self.log[self.log.draft()].op);
        self.release_kernel(self.log[old].op);
        self.log.replace_command(old);
    }

    fn forget_batches(&mut self, version: Id) {
        let Version { commands, is_encoded, .. } = &mut self.lists.versions[version];
        let mut next = commands.first().filter(|_| *is_encoded);
        *is_encoded = false;
        while let Some(id) = next {
            self.log.replace_recording(id, None).into_iter().for_each(|id| self.pool.forget(id));
            next = self.log[id].next;
        }
    }

    /// Ends one use of a version: its list's, or a run's. The last one destroys it.
    pub fn release(&mut self, version: Id) {
        self.lists.versions[version].users -= 1;
        if self.lists.versions[version].users == 0 {
            self.forget_summary(version);
            let commands = self.lists.versions.remove(version).commands;
            self.shorten(commands, 0);
        }
    }

    pub fn destroy(&mut self, list: List) -> Result<()> {
        self.release(self.lists.get(list)?.version);
        self.lists.slots.remove(list.0.id);
        Ok(())
    }
}
