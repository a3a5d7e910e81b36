//! Records, updates, replays and destroys command lists.

use super::{Call, Engine};
use crate::arena::{Id, broken_invariant};
use crate::backend::Backend;
use crate::command::{DispatchRef, Request};
use crate::error::{Error, ErrorKind, Result};
use crate::handle::List;
use crate::kernel::Access;
use crate::limits::Limits;
use crate::memory::resource::Phase as ResourcePhase;
use crate::order::event::Event;
use crate::order::log::{Op, Owner, Use};
use crate::schedule::cut::Cut;
use crate::schedule::lists::{ListState, Phase, Summary, Version};

/// What submitting and retiring call for a replay. Reaching it through pointers that the first list
/// sets lets the linker drop it from firmware that has no lists.
pub(super) struct ReplayCode<B: Backend> {
    pub submit: fn(&mut Engine<B>, &Cut, Id, Id) -> Result<()>,
    pub release: fn(&mut Engine<B>, Id),
}

impl<B: Backend> Engine<B> {
    pub(super) fn replay_code(&self) -> &'static ReplayCode<B> {
        self.replay_code.unwrap_or_else(|| broken_invariant())
    }

    pub(crate) fn begin_list(&mut self, label: &'static str) -> Result<List> {
        self.check_alive()?;
        if self.lists.slots.is_full() {
            return Err(Limits::full("lists", self.config.limits.lists));
        }
        self.replay_code = Some(
            const { &ReplayCode { submit: Self::submit_replay, release: Self::release_version } },
        );
        let version = self.new_version()?;
        let state =
            ListState { version, label, phase: Phase::Recording, last_run: Event::COMPLETE };
        let id = self.lists.slots.insert(state);
        Ok(List(self.id.key(&self.lists.slots, id)))
    }

    /// Whether a version lives on only for its pending runs.
    fn has_old_versions(&self) -> bool {
        self.lists.versions.live() > self.lists.slots.live()
    }

    fn new_version(&mut self) -> Result<Id> {
        if self.lists.versions.is_full() {
            return Err(self.no_room("lists", self.config.limits.lists, self.has_old_versions()));
        }
        Ok(self.lists.versions.insert(Version { users: 1, ..Version::default() }))
    }

    fn list(&self, list: List) -> Result<&ListState> {
        self.id.resolve(&self.lists.slots, list.0, "list")
    }

    /// The current version of a list that is in `phase`.
    fn version_in(&self, list: List, phase: Phase) -> Result<Id> {
        let state = self.list(list)?;
        let template = match phase {
            _ if state.phase == phase => return Ok(state.version),
            Phase::Recording => "list \"{name}\" has been ended",
            Phase::Ready => "list \"{name}\" has not been ended",
        };
        Err(Error::invalid(template).with_name(state.label))
    }

    fn check_list_room(&self, entries: u32) -> Result<()> {
        let quota = &self.ledger.log.of_lists;
        if quota.has_room(entries) {
            return Ok(());
        }
        Err(self.no_room("list_commands", quota.limit, self.has_old_versions()))
    }

    /// Keeps the draft as a command of a list.
    fn keep_command(&mut self) -> Id {
        let id = self.ledger.log.keep_draft(Owner::List);
        if let Op::Dispatch { variant, .. } = self.ledger.log[id].op {
            self.cache.variants[variant].owners += 1;
        }
        id
    }

    fn push_command(&mut self, version: Id) -> Id {
        let id = self.keep_command();
        let version = &mut self.lists.versions[version];
        self.ledger.log.link(version.last.replace(id), id, None);
        version.first = version.first.or(Some(id));
        version.len += 1;
        id
    }

    fn release_command(&mut self, id: Id) {
        if let Op::Dispatch { variant, .. } = self.ledger.log[id].op {
            self.release_variant(variant);
        }
        self.ledger.log.release(id, Owner::List);
    }

    fn release_chain(&mut self, mut next: Option<Id>) {
        while let Some(id) = next {
            next = self.ledger.log[id].next;
            self.release_command(id);
        }
    }

    /// Adds a command, and gives its index.
    pub(crate) fn record(&mut self, list: List, request: Request<'_>) -> Result<u32> {
        let version = self.version_in(list, Phase::Recording)?;
        match request {
            Request::Dispatch(dispatch) => self.draft_dispatch(dispatch)?,
            Request::Transfer(transfer) => self.draft_transfer(transfer)?,
        }
        if let Some((range, _)) = self.unaligned_fill() {
            let error = Error::invalid(
                "a fill in a list must cover whole words, not bytes {asked} to {allowed}",
            );
            return Err(error.with_amounts(range.start, range.end));
        }
        self.check_list_room(1)?;
        let id = self.push_command(version);
        self.ledger.log[id].sequence = self.ledger.next_sequence();
        Ok(self.lists.versions[version].len - 1)
    }

    pub(crate) fn list_len(&self, list: List) -> Result<u32> {
        Ok(self.lists.versions[self.list(list)?.version].len)
    }

    /// Takes back the commands from index `len` on.
    pub(crate) fn truncate_list(&mut self, list: List, len: u32) {
        let Ok(id) = self.version_in(list, Phase::Recording) else { return };
        while let Some(last) =
            self.lists.versions[id].last.filter(|_| self.lists.versions[id].len > len)
        {
            let (version, previous) =
                (&mut self.lists.versions[id], self.ledger.log[last].previous);
            (version.last, version.len) = (previous, version.len - 1);
            match previous {
                Some(previous) => self.ledger.log[previous].next = None,
                None => version.first = None,
            }
            self.release_command(last);
        }
    }

    pub(crate) fn end_list(&mut self, list: List) -> Result<()> {
        let version = self.version_in(list, Phase::Recording)?;
        self.summarize(version, self.list(list)?.label)?;
        let state = &mut self.lists.slots[list.0.id];
        state.phase = Phase::Ready;
        let len = self.lists.versions[version].len;
        super::log_call(format_args!("List {:?} of {len} commands", state.label));
        Ok(())
    }

    /// Fails if a resource that `id` uses is not the one that it was at `sequence`.
    fn check_unfreed(&self, id: Id, sequence: u64, label: &'static str) -> Result<()> {
        let is_current = |id| {
            self.resources
                .find(id)
                .is_some_and(|r| r.phase == ResourcePhase::Live && r.born <= sequence)
        };
        if self.ledger.log.uses(id).iter().filter_map(|used| used.resource).all(is_current) {
            return Ok(());
        }
        let error = Error::new(
            ErrorKind::StaleHandle,
            "list \"{name}\" uses a buffer or image that was freed",
        );
        Err(error.with_name(label))
    }

    /// Gives a version its summary, if it has none.
    fn summarize(&mut self, version: Id, label: &'static str) -> Result<Summary> {
        let Version { first, summary, .. } = self.lists.versions[version];
        if let Some(summary) = summary {
            return Ok(summary);
        }
        let log = &self.ledger.log;
        log.chain(first).try_for_each(|id| self.check_unfreed(id, log[id].sequence, label))?;
        let cost_ns = log.chain(first).fold(0, |sum: u32, id| sum.saturating_add(log[id].cost_ns));
        let mut summary = Summary { first: None, checked: self.ledger.next_sequence(), cost_ns };
        let filled = self.fill_summary(first, &mut summary);
        let log = &self.ledger.log;
        for resource in
            log.chain(summary.first).flat_map(|id| log.uses(id)).filter_map(|used| used.resource)
        {
            self.resources[resource].summarized = [false; 2];
        }
        match filled {
            Ok(()) => self.lists.versions[version].summary = Some(summary),
            Err(_) => self.release_chain(summary.first),
        }
        filled.map(|()| summary)
    }

    fn fill_summary(&mut self, mut next: Option<Id>, summary: &mut Summary) -> Result<()> {
        while let Some(command) = next {
            next = self.ledger.log[command].next;
            for position in 0..self.ledger.log[command].uses.into() {
                if let Some(&Use { resource: Some(id), access, .. }) =
                    self.ledger.log.uses(command).get(position)
                {
                    self.add_to_summary(summary, id, access != Access::Read)?;
                }
            }
        }
        Ok(())
    }

    fn add_to_summary(&mut self, summary: &mut Summary, resource: Id, writes: bool) -> Result<()> {
        if self.resources[resource].summarized[usize::from(writes)] {
            return Ok(());
        }
        let log = &self.ledger.log;
        let row = match summary.first.filter(|&row| usize::from(log[row].uses) < log.max_uses()) {
            Some(row) => row,
            None => {
                self.check_list_room(1)?;
                self.ledger.log.start_draft(Op::Marker, "", &[]).next = summary.first;
                *summary.first.insert(self.keep_command())
            }
        };
        let access = if writes { Access::Write } else { Access::Read };
        self.ledger
            .log
            .push_use(row, Use::new(resource, 0..self.resources[resource].bytes, access));
        self.resources[resource].summarized[usize::from(writes)] = true;
        Ok(())
    }

    pub(crate) fn replay(&mut self, call: &Call, list: List) -> Result<Event> {
        let stream = self.target(call)?;
        let (version, label) = (self.version_in(list, Phase::Ready)?, self.list(list)?.label);
        let summary = self.summarize(version, label)?;
        self.ledger
            .log
            .chain(summary.first)
            .try_for_each(|row| self.check_unfreed(row, summary.checked, label))?;
        self.ledger.log.start_draft(Op::Replay(version), label, &[]).cost_ns = summary.cost_ns;
        let event = self.enqueue_draft(stream, call)?;
        self.lists.slots[list.0.id].last_run = event;
        // A replay is a batch of its own, so nothing is gained by keeping it back.
        self.ledger.want(event.point);
        self.submit_quietly();
        Ok(event)
    }

    pub(crate) fn last_run(&self, list: List) -> Result<Event> {
        Ok(self.list(list)?.last_run)
    }

    /// Replaces command `index` for later replays.
    pub(crate) fn update_list(
        &mut self,
        list: List,
        index: u32,
        dispatch: DispatchRef<'_>,
    ) -> Result<()> {
        let mut version = self.version_in(list, Phase::Ready)?;
        let Version { len, users, .. } = self.lists.versions[version];
        if index >= len {
            let error = Error::invalid("there is no command {asked} in a list of {allowed}");
            return Err(error.with_amounts(index.into(), len.into()));
        }
        if users > 1 {
            self.draft_dispatch(dispatch)?;
            version = self.fork(list, version)?;
        }
        self.draft_dispatch(dispatch)?;
        let Some(old) = self.lists.command(&self.ledger.log, version, index) else { return Ok(()) };
        self.forget_recordings(version);
        if !self.summary_covers_draft(version, old) {
            self.forget_summary(version);
        }
        let (previous, next) = (self.ledger.log[old].previous, self.ledger.log[old].next);
        self.release_command(old);
        let id = self.keep_command();
        self.ledger.log.link(previous, id, next);
        self.ledger.log[id].sequence = self.ledger.next_sequence();
        let version = &mut self.lists.versions[version];
        version.first = previous.and(version.first).or(Some(id));
        version.last = next.and(version.last).or(Some(id));
        version.bookmark = Some((index, id));
        Ok(())
    }

    fn summary_covers_draft(&self, version: Id, old: Id) -> bool {
        let log = &self.ledger.log;
        let claims = |id| log.uses(id).iter().map(|used| (used.resource, used.access));
        self.lists.versions[version].summary.is_some_and(|summary| {
            claims(old).eq(claims(log.draft()))
                && self.check_unfreed(log.draft(), summary.checked, "").is_ok()
        })
    }

    /// Gives a list a copy of its version, leaving that to its pending runs.
    fn fork(&mut self, list: List, old: Id) -> Result<Id> {
        let Version { len, first: mut next, .. } = self.lists.versions[old];
        if !self.ledger.log.of_lists.has_room(len) || self.lists.versions.is_full() {
            // Once the runs have finished, no copy is needed.
            return Err(self.ledger.shortage("list_commands"));
        }
        let new = self.new_version()?;
        while let Some(id) = next {
            next = self.ledger.log[id].next;
            self.ledger.log.draft_copy_of(id);
            self.push_command(new);
        }
        self.lists.slots[list.0.id].version = new;
        self.release_version(old);
        Ok(new)
    }

    fn forget_summary(&mut self, version: Id) {
        let summary = self.lists.versions[version].summary.take();
        self.release_chain(summary.and_then(|summary| summary.first));
    }

    fn forget_recordings(&mut self, version: Id) {
        let version = &mut self.lists.versions[version];
        let mut next = version.first.filter(|_| version.encoded);
        version.encoded = false;
        while let Some(entry) = next.map(|id| &mut self.ledger.log[id]) {
            entry.recording.take().into_iter().for_each(|id| self.recordings.free(id));
            next = entry.next;
        }
    }

    fn release_version(&mut self, version: Id) {
        self.lists.versions[version].users -= 1;
        if self.lists.versions[version].users == 0 {
            self.forget_recordings(version);
            self.forget_summary(version);
            let Version { first, .. } = self.lists.versions.remove(version);
            self.release_chain(first);
        }
    }

    pub(crate) fn destroy_list(&mut self, list: List) -> Result<()> {
        self.list(list)?;
        let ListState { version, .. } = self.lists.slots.remove(list.0.id);
        self.release_version(version);
        Ok(())
    }
}
