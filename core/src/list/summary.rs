//! The summary of a list: each of its resources once, so that a replay need not visit every command.

use super::{Editor, Phase, Version};
use crate::arena::Id;
use crate::backend::Backend;
use crate::error::{Error, ErrorKind, Result};
use crate::handle::List;
use crate::kernel::Access;
use crate::memory::mark::Marks;
use crate::obstacle::Attempt;
use crate::order::chain::Chain;
use crate::order::log::{Op, Replay, Use};

#[derive(Clone, Copy)]
pub(super) struct Summary {
    /// Entries whose uses cover whole resources.
    rows: Chain,
    /// The sequence number at which every resource was known to be the one that was recorded.
    checked: u64,
    cost_ns: u32,
}

impl<B: Backend> Editor<'_, B> {
    /// Drafts a run of a list, unless one of its resources was freed.
    pub fn draft_replay(&mut self, list: List) -> Attempt<()> {
        let (version, Summary { rows, checked, cost_ns }) = self.summarize(list, Phase::Ready)?;
        let label = self.lists.get(list)?.label;
        self.log.chain(rows.first()).try_for_each(|row| self.check_unfreed(row, checked, label))?;
        let commands = self.lists.versions[version].commands.first();
        let replay = Replay { version, commands, summary: rows.first() };
        self.log.start_draft(Op::Replay(replay), label, &[]).cost_ns = cost_ns;
        Ok(())
    }

    /// Fails if a resource that entry `id` uses is not the one that it was at `sequence`.
    fn check_unfreed(&self, id: Id, sequence: u64, label: &'static str) -> Result<()> {
        let mut resources = self.log.uses(id).iter().filter_map(|used| used.resource);
        if resources.all(|resource| self.memory.is_same_since(resource, sequence)) {
            return Ok(());
        }
        let template = "list \"{name}\" uses a buffer or image that was freed";
        Err(Error::new(ErrorKind::StaleHandle, template).with_name(label))
    }

    /// The version of a list that is in `phase`, and its summary, which is made if there is none.
    pub(super) fn summarize(&mut self, list: List, phase: Phase) -> Attempt<(Id, Summary)> {
        let (version, label) = (self.lists.version_in(list, phase)?, self.lists.get(list)?.label);
        let Version { commands, summary, .. } = self.lists.versions[version];
        if let Some(summary) = summary {
            return Ok((version, summary));
        }
        let mut cost_ns = 0_u32;
        for id in self.log.chain(commands.first()) {
            self.check_unfreed(id, self.log[id].sequence, label)?;
            cost_ns = cost_ns.saturating_add(self.log[id].cost_ns);
        }
        let mut rows = Chain::default();
        let filled = self.fill_rows(&mut rows, commands.first());
        let claims = self.log.chain(rows.first()).flat_map(|row| self.log.uses(row));
        for resource in claims.filter_map(|used| used.resource) {
            self.memory.mark(resource).summarized = [false; 2];
        }
        let summary = Summary { rows, checked: self.log.next_sequence(), cost_ns };
        self.lists.versions[version].summary = Some(summary);
        filled.inspect_err(|_| self.forget_summary(version)).map(|()| (version, summary))
    }

    fn fill_rows(&mut self, rows: &mut Chain, mut next: Option<Id>) -> Attempt<()> {
        while let Some(command) = next {
            next = self.log[command].next;
            for position in 0..self.log.uses(command).len() {
                if let Some(&Use { resource: Some(id), access, .. }) =
                    self.log.uses(command).get(position)
                {
                    self.add_to_rows(rows, id, access != Access::Read)?;
                }
            }
        }
        Ok(())
    }

    fn add_to_rows(&mut self, rows: &mut Chain, resource: Id, writes: bool) -> Attempt<()> {
        if self.memory.mark(resource).summarized[usize::from(writes)] {
            return Ok(());
        }
        let row = match rows.last().filter(|&row| self.log.uses(row).len() < self.log.max_uses()) {
            Some(row) => row,
            None => {
                self.check_room()?;
                self.log.start_draft(Op::Marker, "", &[]);
                rows.push_draft(self.log)
            }
        };
        let access = if writes { Access::Write } else { Access::Read };
        self.log.push_use(row, Use::new(resource, 0..self.memory[resource].bytes, access));
        self.memory.mark(resource).summarized[usize::from(writes)] = true;
        Ok(())
    }

    /// Whether a version's summary stays true if the draft replaces its command `old`.
    pub(super) fn summary_covers_draft(&self, version: Id, old: Id) -> bool {
        let draft = self.log.draft();
        let claims = |id| self.log.uses(id).iter().map(|used| (used.resource, used.access));
        self.lists.versions[version].summary.is_some_and(|summary| {
            claims(old).eq(claims(draft)) && self.check_unfreed(draft, summary.checked, "").is_ok()
        })
    }

    pub(super) fn forget_summary(&mut self, version: Id) {
        if let Some(summary) = self.lists.versions[version].summary.take() {
            self.shorten(summary.rows, 0);
        }
    }
}
