//! Allocates memory for the host, and handles its mapped accesses, flushes and invalidations.

use alloc::{format, string::String};
use core::ops::Range;
use tidegate_core::{Access, MemoryType, Result, backend::Origin};
use tidegate_interpreter::Hole;

use super::{Device, Footprint};
use crate::contract::{self, Rule};
use crate::finding::{Finding, FindingKind};
use crate::memory::Mapping;
use crate::ranges::{Parts, Ranges, rebase, rounded_out};
use crate::table::Id;

impl Device {
    /// Allocates a block in one of the profile's heaps. It holds no value.
    ///
    /// # Errors
    /// `OutOfMemory`, with Vulkan's code.
    pub fn allocate(&mut self, memory_type: &MemoryType, bytes: u64) -> Result<Id> {
        let mut memory_type = *memory_type;
        // Unchecked kernels do not tell what they write, and so what an invalidation must bring.
        memory_type.coherent |=
            self.footprint == Footprint::Touched && !self.settings.checks.checks;
        let (id, mapping) = self.memory.allocate(&memory_type, bytes)?;
        self.checker.reset_block(id, mapping);
        self.counters.allocations += 1;
        Ok(id)
    }

    /// Flushes `range` of a block if `to_device`, or else invalidates it.
    pub fn synchronize(&mut self, id: Id, range: &Range<u64>, to_device: bool) -> Rule {
        let (block, place) = self.memory.mappable(id, range)?;
        let atom = self.settings.profile.info.non_coherent_atom;
        contract::aligned("the offset", range.start, atom)?;
        if range.end != block.bytes {
            contract::aligned("the end", range.end, atom)?;
        }
        if block.mapping != Mapping::NonCoherent {
            return Ok(());
        }
        let counters = &mut self.counters;
        *(if to_device { &mut counters.flushes } else { &mut counters.invalidations }) += 1;
        let range = place.positions(range);
        let mut atoms = Parts::from_iter([range.clone()]);
        if self.mirrors.contains_key(&id) {
            self.scan(&place, &range);
            if to_device {
                // A flush leaves the atoms alone that the host has not changed.
                let widen = |part| rounded_out(&part, atom);
                let changed = self.checker.unflushed(&place, &range).into_iter().map(widen);
                atoms = changed.collect::<Ranges>().within(&range).collect();
            }
        }
        for atoms in &atoms {
            let parts = self.checker.synchronize(&place, atoms, to_device, &self.memory);
            // The host's copy of a mirrored block has the device's writes already.
            let crosses = to_device || !self.mirrors.contains_key(&id);
            if let Some(block) = self.memory.blocks.get_mut(id).filter(|_| crosses) {
                parts.iter().for_each(|part| block.carry(part, to_device));
            }
        }
        if !to_device {
            self.reveal();
        }
        Ok(())
    }

    /// The host is about to use `range` of a buffer. A read must find a value in every byte.
    pub fn host_access(&mut self, buffer: Id, range: &Range<u64>, access: Access) -> Rule {
        let (resource, place) = self.memory.usable(buffer)?;
        contract::range(range.start, range.end.saturating_sub(range.start), resource.bytes)?;
        let is_mapped = self.memory.mapped(place.block).is_some();
        contract::require(is_mapped, "the buffer is not host-visible")?;
        let (undefined, positions) = (&self.memory.undefined, place.positions(range));
        let lags = self.checker_lags();
        let may = self.checker.host_access(&place, &positions, access, lags, &self.memory);
        if may
            && access == Access::Read
            && self.settings.checks.checks
            && self.lost.is_none()
            && undefined.meets(positions.clone())
        {
            let unwritten = undefined.holes(positions.clone()).find(|hole| hole.stored.is_none());
            let holes = undefined.stored_in(positions.clone()).into_iter().chain(unwritten);
            let report =
                |hole| undefined_finding(&hole, "the host reads", &resource.name(), place.position);
            self.checker.found.extend(holes.map(report));
        }
        let Some(block) = self.memory.blocks.get_mut(place.block) else { return Ok(()) };
        if access == Access::Read {
            block.expose(&positions, &mut self.memory.noise);
        } else {
            self.memory.undefined.define(positions.clone());
        }
        block.hand_to_host(&positions, access);
        Ok(())
    }

    /// Whether some commands were submitted that the checker has yet to hear of.
    pub(super) fn checker_lags(&self) -> bool {
        self.footprint == Footprint::Touched && self.queues.has_commands()
    }

    /// Reports the undefined values that kernels have stored and that are still in a buffer or image.
    pub fn report_stored_undefined(&mut self) {
        let memory = &self.memory;
        for (resource, place) in memory.resources.ids().filter_map(|id| memory.placed(id)) {
            let holes = memory.undefined.stored_in(place.positions(&(0..resource.bytes)));
            let report =
                |hole| undefined_finding(hole, "the run leaves", &resource.name(), place.position);
            self.checker.found.extend(holes.iter().map(report));
        }
    }
}

/// The finding for when someone `does` something with a hole of the resource `name`, which starts
/// at `position`.
pub(super) fn undefined_finding(hole: &Hole<'_>, does: &str, name: &str, position: u64) -> Finding {
    let bytes = rebase(&hole.bytes, position, 0);
    let message = |what: String| format!("{does} bytes {bytes:?} of {name}, which hold {what}");
    match hole.stored {
        None => Finding::new(FindingKind::UninitializedRead, message("no value".into())),
        Some(stored) => Finding::of_stored(stored, message(stored.describe()))
            .at(Origin::new(hole.dispatch.into(), "dispatch")),
    }
    .on(bytes)
}
