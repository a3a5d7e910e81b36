//! The uses of dispatches that have more than fit a row of the log.
//!
//! Each has a run of whole chunks, which is written while it is free and never changed once it is
//! held. So a refused draft leaves nothing to undo, and copies of a list share their runs.

use super::log::{Log, Use};
use crate::arena::{Carver, Id, Table, broken_invariant, table_bytes};
use crate::error::Error;
use crate::limits::{HAS_WIDE_DISPATCHES, Limits};
use crate::obstacle::{Attempt, Room};
use core::ops::Range;

const CHUNK: usize = 32;

pub(super) struct WideUses {
    uses: Table<Use>,
    /// For each chunk that was ever written, the entries that hold it.
    holders: Table<u32>,
    held_chunks: u32,
    /// Where the last run ended. Runs mostly retire in order, so the search starts there.
    next: usize,
}

fn chunks_of(run: &Range<usize>) -> Range<usize> {
    run.start / CHUNK..run.end.div_ceil(CHUNK)
}

impl WideUses {
    const fn chunks(limits: &Limits) -> u32 {
        if HAS_WIDE_DISPATCHES { limits.wide_bindings.div_ceil(CHUNK as u32) } else { 0 }
    }

    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        let chunks = Self::chunks(limits) as u64;
        table_bytes::<Use>(chunks * CHUNK as u64) + table_bytes::<u32>(chunks)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        let chunks = Self::chunks(limits);
        let (uses, holders) = (carver.table(chunks * CHUNK as u32), carver.table(chunks));
        Self { uses, holders, held_chunks: 0, next: 0 }
    }

    /// Uses that are held, that were ever written, and that there is room for.
    fn counts(&self) -> [u32; 3] {
        [self.held_chunks * CHUNK as u32, self.uses.len() as u32, self.uses.capacity()]
    }

    /// A free run of `len` uses, which is not yet held.
    fn find_room(&mut self, len: usize) -> Option<Range<usize>> {
        let (needed, all) = (len.div_ceil(CHUNK), self.holders.capacity() as usize);
        let search = |from: usize| {
            let mut free = 0;
            let last = (from..all).find(|&chunk| {
                free = if self.holders.get(chunk).is_none_or(|&it| it == 0) { free + 1 } else { 0 };
                free == needed
            });
            last.map(|last| last + 1)
        };
        let end =
            search(if self.held_chunks == 0 { 0 } else { self.next }).or_else(|| search(0))?;
        let added = end.saturating_sub(self.holders.len()) as u32;
        self.holders.extend_with(added, 0);
        self.uses.extend_with(added * CHUNK as u32, Use::NOTHING);
        let start = (end - needed) * CHUNK;
        Some(start..start + len)
    }

    pub fn run(&self, run: Range<usize>) -> &[Use] {
        self.uses.get(run).unwrap_or_else(|| broken_invariant())
    }

    fn hold(&mut self, run: Range<usize>) {
        self.next = chunks_of(&run).end;
        for holders in self.holders.get_mut(chunks_of(&run)).into_iter().flatten() {
            self.held_chunks += u32::from(*holders == 0);
            *holders += 1;
        }
    }

    fn release(&mut self, run: Range<usize>) {
        for holders in self.holders.get_mut(chunks_of(&run)).into_iter().flatten() {
            *holders -= 1;
            self.held_chunks -= u32::from(*holders == 0);
        }
    }
}

impl Log {
    /// Room for `count` uses of the draft, which may be more than a row holds, and for its payload.
    #[inline]
    pub fn draft_many_uses(
        &mut self,
        count: usize,
        bytes: usize,
    ) -> Attempt<(&mut [Use], &mut [u8])> {
        let draft = self.draft();
        if count <= self.max_uses() {
            return Ok((self.uses.row_mut(draft, count), self.payloads.row_mut(draft, bytes)));
        }
        let [_, _, limit] = self.wide_counts();
        Error::check_limit(Room::WideBindings.name(), count as u64, limit.into())?;
        let Some(run) = self.wide.first_mut().and_then(|wide| wide.find_room(count)) else {
            return Err(Room::WideBindings.exhausted(limit, self.of_streams().used > 0));
        };
        self.draft_uses(1).fill(Use { start: run.start as u64, ..Use::NOTHING });
        let uses = self.wide.first_mut().and_then(|wide| wide.uses.get_mut(run));
        Ok((uses.unwrap_or_default(), self.payloads.row_mut(draft, bytes)))
    }

    /// Keeps the first `len` of the `count` uses that [`Self::draft_many_uses`] gave.
    #[inline]
    pub fn shorten_draft_uses(&mut self, count: usize, len: usize) {
        let draft = self.draft();
        let run = self.wide_run(draft, count).filter(|_| len <= self.max_uses());
        if let Some((run, wide)) = run.zip(self.wide.first()) {
            self.uses.set(draft, wide.run(run.start..run.start + len));
        }
    }

    /// See [`WideUses::counts`].
    pub(super) fn wide_counts(&self) -> [u32; 3] {
        self.wide.first().map_or([0; 3], WideUses::counts)
    }

    /// Where the `len` uses of an entry are, if not in its row.
    #[inline]
    pub(super) fn wide_run(&self, id: Id, len: usize) -> Option<Range<usize>> {
        let row = (HAS_WIDE_DISPATCHES && len > self.max_uses()).then(|| self.uses.row(id, 1))?;
        row.first().map(|first| first.start as usize..first.start as usize + len)
    }

    #[inline]
    pub(super) fn hold_wide_uses(&mut self, id: Id) {
        if HAS_WIDE_DISPATCHES && let Some(run) = self.wide_run(id, self[id].uses.into()) {
            self.wide.iter_mut().for_each(|wide| wide.hold(run.clone()));
        }
    }

    #[inline]
    pub(super) fn release_wide_uses(&mut self, id: Id) {
        if HAS_WIDE_DISPATCHES && let Some(run) = self.wide_run(id, self[id].uses.into()) {
            self.wide.iter_mut().for_each(|wide| wide.release(run.clone()));
            self.entry_mut(id).uses = 0;
        }
    }
}

#[cfg(all(test, feature = "wide-dispatches"))]
mod tests {
    use super::*;
    use crate::arena::settle_for_test;

    #[test]
    fn a_run_is_free_again_once_its_last_holder_releases_it() {
        let limits = Limits { wide_bindings: 4 * CHUNK as u32, ..Limits::EMBEDDED };
        let bytes = WideUses::arena_bytes(&limits);
        let mut wide = settle_for_test(bytes, |carver| WideUses::new(carver, &limits));
        let mut take = |len| wide.find_room(len).inspect(|run| wide.hold(run.clone()));
        assert_eq!([take(33), take(17), take(33)], [Some(0..33), Some(64..81), None]);
        wide.hold(0..33);
        wide.release(0..33);
        assert_eq!((wide.find_room(33), wide.find_room(32)), (None, Some(96..128)));
        wide.release(0..33);
        assert_eq!((wide.find_room(64), wide.counts()), (Some(0..64), [32, 128, 128]));
    }
}
