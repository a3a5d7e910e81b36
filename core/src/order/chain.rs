//! The entries of a list, as a chain in the log.
//!
//! Entry `i` also points to entry `i & (i - 1)`, so that any index is found in a few steps.

use super::log::{Entry, Log, Owner};
use crate::arena::Id;

#[derive(Clone, Copy, Default)]
pub(crate) struct Chain {
    first: Option<Id>,
    last: Option<Id>,
    len: u32,
}

impl Chain {
    pub fn first(&self) -> Option<Id> {
        self.first
    }

    pub fn last(&self) -> Option<Id> {
        self.last
    }

    pub fn len(&self) -> u32 {
        self.len
    }

    pub fn get(&self, log: &Log, index: u32) -> Option<Id> {
        let (mut at, mut id) = (self.len.checked_sub(1)?, self.last?);
        while at > index {
            let (far, entry) = (at & (at - 1), &log[id]);
            (at, id) = if far >= index { (far, entry.jump?) } else { (at - 1, entry.previous?) };
        }
        (at == index).then_some(id)
    }

    /// Appends the draft as a new command, in a log whose lists have room.
    pub fn push_draft(&mut self, log: &mut Log) -> Id {
        let jump = self.get(log, self.len & self.len.wrapping_sub(1));
        let (id, sequence) = (log.keep_draft(Owner::List), log.next_sequence());
        let entry = log.link(self.last.replace(id), id);
        (entry.jump, entry.sequence) = (jump, sequence);
        (self.first, self.len) = (self.first.or(Some(id)), self.len + 1);
        id
    }

    /// Appends a copy of another chain's command, with its sequence number.
    pub fn push_copy(&mut self, log: &mut Log, original: Id) {
        let id = self.push_draft(log);
        log.copy_command(original, id);
    }

    /// Releases the last entry, which stays readable until the next draft is kept.
    pub fn pop<'a>(&mut self, log: &'a mut Log) -> Option<&'a Entry> {
        let id = self.last?;
        (self.last, self.len) = (log[id].previous, self.len - 1);
        *self.last.map_or(&mut self.first, |last| &mut log.entry_mut(last).next) = None;
        log.release(id, Owner::List);
        Some(&log[id])
    }
}

impl Log {
    /// Makes the draft take the place of a list's command.
    pub fn replace_command(&mut self, id: Id) {
        self.copy_command(self.draft(), id);
        self.entry_mut(id).sequence = self.next_sequence();
    }

    /// Sets the encoded batch that starts at a list's command, and returns the one that did.
    pub fn replace_recording(&mut self, id: Id, recording: Option<Id>) -> Option<Id> {
        core::mem::replace(&mut self.entry_mut(id).recording, recording)
    }
}
