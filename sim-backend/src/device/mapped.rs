//! Follows mappings that the host uses without telling the device, as a Vulkan program does.
//!
//! The host gets a copy of the block. Its writes are what differs from the device's bytes, looked for
//! wherever a command or a flush could matter. The device's writes are copied over at once, so a
//! write that changes nothing is harmless. Reads leave no trace: the owner may trap them in the
//! [hidden](Device::hidden) bytes.

use alloc::{collections::BTreeMap, vec::Vec};
use core::{ops::Range, ptr::NonNull};
use tidegate_core::Access;

use super::host::undefined_finding;
use super::{Device, Footprint};
use crate::memory::{Mapping, Place};
use crate::ranges::{Parts, Ranges, overlap, rebase, rounded_out};
use crate::recording::{Action, Recording};
use crate::table::Id;

/// Changed bytes this close count as one write, where the bytes between them cannot matter.
const JOINED_GAP: u64 = 32;

/// Hidden bytes are kept by the page, so that scattered writes stay few ranges.
const PAGE_BYTES: u64 = 4096;

/// Ranges are positions.
pub(super) struct Mirror {
    place: Place,
    bytes: u64,
    /// What submitted commands may use, since the block was last idle.
    watched: Ranges,
    /// The pages with device writes that the host may not read yet.
    hidden: Ranges,
}

impl Device {
    /// Maps a host-visible block for the rest of its life, and returns the host's first byte. With
    /// checks on, that is `view` if one is given. A second call changes nothing.
    ///
    /// # Safety
    /// `view` is as large as the block and all zero. It stays readable and writable until the block is
    /// freed: an owner that traps accesses gives the program another mapping of the same pages.
    pub unsafe fn map(&mut self, id: Id, view: Option<NonNull<u8>>) -> Option<NonNull<u8>> {
        let (block, place) = self.memory.mappable(id, &(0..1)).ok()?;
        let (bytes, is_new) = (block.bytes, self.unmirrored_bytes(id).is_some());
        let memory = &mut self.memory;
        let (block, all) = (memory.blocks.get_mut(id)?, place.positions(&(0..bytes)));
        if !is_new {
            block.touch(&all);
            return block.mapped();
        }
        // A write shows only where it replaces garbage, so the rest counts as written.
        block.expose(&all, &mut memory.noise);
        block.unwritten(&all).into_iter().for_each(|part| memory.undefined.define(part));
        // SAFETY: the caller's promise.
        let start = unsafe { block.mirror(view) }?;
        let hidden = self.checker.hidden(&place, &all);
        let hidden = hidden.iter().map(|it| rounded_out(it, PAGE_BYTES)).collect();
        self.hidden_changes += 1;
        self.checker.mirror(&place, view.is_some());
        let watched =
            if self.is_block_in_use(id) { [all].into_iter().collect() } else { Ranges::default() };
        self.mirrors.insert(id, Mirror { place, bytes, watched, hidden });
        Some(start)
    }

    fn is_block_in_use(&self, id: Id) -> bool {
        self.memory.blocks.get(id).is_some_and(|block| self.is_in_use(&block.last_use))
    }

    /// The size of a block that [`Self::map`] would now give a copy of.
    pub fn unmirrored_bytes(&self, id: Id) -> Option<u64> {
        let (block, _) = self.memory.mappable(id, &(0..1)).ok()?;
        let is_checked = self.footprint == Footprint::Touched && self.settings.checks.checks;
        (is_checked && block.heap.is_some() && !self.mirrors.contains_key(&id))
            .then_some(block.bytes)
    }

    /// The pages of a mapped block that hold device writes which the host may not read yet, ascending.
    /// Behind a slow command, that is every page that submitted commands may use.
    pub fn hidden(&self, block: Id) -> impl Iterator<Item = Range<u64>> {
        const ALL: Range<u64> = 0..u64::MAX;
        self.mirrors.get(&block).into_iter().flat_map(
            |Mirror { place, hidden, watched, .. }| {
                let (is_behind, mut widened) = (self.is_behind(), Vec::new());
                if is_behind {
                    let all = hidden.within(&ALL).chain(watched.within(&ALL));
                    widened.extend(
                        all.map(|it| rounded_out(&it, PAGE_BYTES)).collect::<Ranges>().within(&ALL),
                    );
                }
                let known = hidden.within(&ALL).take_while(move |_| !is_behind);
                known.chain(widened).map(|part| rebase(&part, place.position, 0))
            },
        )
    }

    /// Whether commands wait for nothing but time, so that what they write is not known yet.
    fn is_behind(&self) -> bool {
        self.checker_lags() && self.queues.next_event_ns().is_some()
    }

    /// Changes whenever the hidden pages of any block may have.
    pub fn hidden_changes(&self) -> (u64, u64) {
        (self.hidden_changes, if self.is_behind() { self.counters.submits } else { 0 })
    }

    /// The owner has caught the host using `range` of a mapped block, whose pages have `page_bytes`.
    /// An `access` of `None` is a write to unknown parts of it. Returns whether the access is known
    /// and meets hidden bytes.
    ///
    /// After such a read the neighbouring pages are hidden no more, since the rest of it is no news.
    /// Nor is a written page that the device is done with: a byte that keeps its value could not be
    /// told from the device's.
    pub fn trap(
        &mut self,
        block: Id,
        range: &Range<u64>,
        access: Option<Access>,
        page_bytes: u64,
    ) -> bool {
        let Some(&Mirror { place, bytes, .. }) = self.mirrors.get(&block) else { return false };
        let range = place.positions(&overlap(range, &(0..bytes)));
        let around = rounded_out(&range, page_bytes.max(PAGE_BYTES));
        if access.is_some() {
            // What the host has written there since is its own to read.
            self.scan(&place, &overlap(&around, &place.positions(&(0..bytes))));
        }
        let (is_read, is_clear) =
            (access == Some(Access::Read), self.checker.hidden(&place, &range).is_empty());
        if is_read && is_clear && self.is_behind() {
            // A command that writes these bytes finds the read when it runs.
            self.checker.host_access(&place, &range, Access::Read, true, &self.memory);
        }
        let Some(Mirror { hidden, .. }) = self.mirrors.get_mut(&block) else { return false };
        let early = access.filter(|_| !is_clear && hidden.meets(&range));
        match early {
            Some(access) => self.checker.trapped(&place, &range, access, &self.memory),
            None if is_read || !self.checker.is_quiet(&place, &around) => return false,
            None => {}
        }
        let mut released = Parts::from_iter([around]);
        if is_read {
            let runs = hidden.within(&(0..u64::MAX));
            released = runs.filter(|run| !overlap(run, &range).is_empty()).collect();
        }
        released.iter().for_each(|part| hidden.remove(part));
        self.hidden_changes += 1;
        for part in &released {
            self.checker.stop_trapping(&place, part);
            if is_read {
                self.report_stored(&place, part);
            }
        }
        early.is_some()
    }

    /// Before a submission: finds the host's writes wherever it or an earlier one may yet look.
    pub(super) fn watch(&mut self, recording: &Recording) {
        let (Self { mirrors, memory, .. }, mut own) = (&mut *self, BTreeMap::<Id, Ranges>::new());
        let mut watch = |resource, range: &Range<u64>| {
            if let Some((_, place)) = memory.placed(resource)
                && let Some(mirror) = mirrors.get_mut(&place.block)
            {
                mirror.watched.insert(place.positions(range));
                own.entry(place.block).or_default().insert(place.positions(range));
            }
        };
        let mut reaches_all = false;
        for (action, _) in &recording.commands {
            recording.ranges(action, |reach, _| watch(reach.resource, &reach.range));
            reaches_all |=
                matches!(action, Action::Dispatch { dispatch, .. } if dispatch.reaches_all);
        }
        for binding in recording.bindings.iter().filter(|binding| binding.is_partial) {
            binding.resource.into_iter().for_each(|resource| watch(resource, &binding.range));
        }
        for (_, buffer) in memory.addressed().filter(|_| reaches_all) {
            watch(buffer, &(0..memory.resources.get(buffer).map_or(0, |buffer| buffer.bytes)));
        }
        if self.queues.has_commands() {
            return self.scan_watched();
        }
        // Earlier commands have run, so a write to their bytes keeps until the host learns of that.
        for (block, ranges) in own {
            let place = self.mirrors[&block].place;
            ranges.within(&(0..u64::MAX)).for_each(|part| self.scan(&place, &part));
        }
    }

    /// Before the host passes on or learns any order: finds its writes to what commands may use.
    pub(super) fn scan_watched(&mut self) {
        let parts = self.mirrors.values().flat_map(|mirror| {
            mirror.watched.within(&(0..u64::MAX)).map(|part| (mirror.place, part))
        });
        for (place, part) in parts.collect::<Vec<_>>() {
            self.scan(&place, &part);
        }
    }

    /// Notes the host's writes to `range` of a block. Those to coherent memory reach the device.
    pub(super) fn scan(&mut self, place: &Place, range: &Range<u64>) {
        // A command that the checker has yet to hear of may use any byte.
        let gap = if self.checker_lags() { 0 } else { JOINED_GAP };
        let gap = gap.min(self.settings.profile.info.non_coherent_atom - 1);
        // The further bytes of one early write are no news.
        let most_findings = self.checker.found.len() + 1;
        for mut rest in self.checker.flushed(place, range) {
            while let Some(run) = self.changed(place, &rest, gap) {
                rest.start = run.end;
                if self.checker.is_quiet(place, &run) {
                    self.note_write(place, &run);
                    continue;
                }
                let mut run = run;
                while let Some(exact) = self.changed(place, &run, 0) {
                    run.start = exact.end;
                    self.note_write(place, &exact);
                    self.checker.found.truncate(most_findings);
                }
            }
        }
    }

    fn changed(&self, place: &Place, range: &Range<u64>, gap: u64) -> Option<Range<u64>> {
        self.memory.blocks.get(place.block)?.first_change(range, gap)
    }

    fn note_write(&mut self, place: &Place, range: &Range<u64>) {
        let lags = self.checker_lags();
        self.checker.host_access(place, range, Access::Write, lags, &self.memory);
        // A byte that the host wrote can equal its garbage, but hardly a whole word.
        self.memory.undefined.define(rounded_out(range, 4));
        let block = self.memory.blocks.get_mut(place.block);
        if let Some(block) = block.filter(|block| block.mapping == Mapping::Coherent) {
            block.carry(range, true);
        }
    }

    /// A command has run. What a dispatch has written is known only from its kernel.
    #[inline]
    pub(super) fn mirror_transfer(&mut self, recording: &Recording, action: &Action) {
        if self.mirrors.is_empty() {
            return;
        }
        recording.ranges(action, |reach, is_binding| {
            if let Some((_, place)) = self.memory.placed(reach.resource)
                && !is_binding
                && reach.access != Access::Read
            {
                self.mirror_write(place.block, &place.positions(&reach.range));
            }
        });
    }

    /// The device has written `range` of a block.
    #[inline]
    pub(super) fn mirror_write(&mut self, block: Id, range: &Range<u64>) {
        if let (Some(mirror), Some(block)) =
            (self.mirrors.get_mut(&block), self.memory.blocks.get_mut(block))
        {
            block.carry(range, false);
            mirror.hidden.insert(rounded_out(range, PAGE_BYTES));
            self.hidden_changes += 1;
        }
    }

    /// After the host has learned something: reports the undefined values that it can now read.
    pub(super) fn reveal(&mut self) {
        let mut revealed = Vec::new();
        for (&id, mirror) in &mut self.mirrors {
            let mut parts = Parts::new();
            for part in mirror.hidden.within(&(0..u64::MAX)) {
                let still = self.checker.hidden(&mirror.place, &part);
                let still: Ranges = still.iter().map(|it| rounded_out(it, PAGE_BYTES)).collect();
                parts.extend(still.gaps(&part));
            }
            parts.iter().for_each(|part| mirror.hidden.remove(part));
            revealed.extend(parts.into_iter().map(|part| (mirror.place, part)));
            let last_use = self.memory.blocks.get(id).map(|block| block.last_use.positions());
            // A dispatch that has yet to run may reach the block by address.
            if last_use.is_none_or(|it| self.checker.has_seen(it)) && !self.queues.has_commands() {
                mirror.watched = Ranges::default();
            }
        }
        self.hidden_changes += u64::from(!revealed.is_empty());
        revealed.iter().for_each(|(place, part)| self.report_stored(place, part));
    }

    fn report_stored(&mut self, place: &Place, range: &Range<u64>) {
        for hole in self.memory.undefined.stored_in(range.clone()) {
            let (name, position) = self.memory.name_at(place, hole.bytes.start);
            self.checker.found.push(undefined_finding(&hole, "the host gets", &name, position));
        }
    }
}
