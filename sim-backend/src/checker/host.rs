//! Checks the host's accesses to mapped memory, and its flushes and invalidations. Ranges are
//! positions in the device's memory.

use core::ops::Range;
use tidegate_core::Access;
use tidegate_core::backend::Origin;

use super::Checker;
use super::deed::Deed;
use super::memory::HostWrites;
use super::report::Clash;
use crate::choice::HOST;
use crate::memory::{Memory, Place};
use crate::ranges::Parts;
use crate::scope::Usage;

impl Checker {
    fn report_in(&mut self, clash: Clash, place: &Place, memory: &Memory) {
        let (name, position) = memory.name_at(place, clash.bytes.start);
        self.report(clash, &name, position);
    }

    /// The host uses `range` of the block at `place`. Returns whether it may. If the checker `lags`,
    /// it has yet to hear of some commands that were submitted.
    pub fn host_access(
        &mut self,
        place: &Place,
        range: &Range<u64>,
        access: Access,
        lags: bool,
        memory: &Memory,
    ) -> bool {
        let check = self.blocks.of(place);
        let clash = check.host_access(range, access, &self.order.host);
        if lags {
            let position = self.order.host_position();
            let new = Deed::new(HOST, position, access, Usage::Unstaged, Origin::default());
            check.keep_host_access(range, new, &self.order, &self.settled);
        }
        clash.map(|clash| self.report_in(clash, place, memory)).is_none()
    }

    /// From now on the host's writes to a block are found by comparing, and perhaps `by_traps` too.
    pub fn mirror(&mut self, place: &Place, by_traps: bool) {
        self.blocks.of(place).host_writes =
            if by_traps { HostWrites::Trapped } else { HostWrites::Compared };
    }

    /// The host may now rewrite `range` unseen, so finished writes there say nothing of its bytes.
    pub fn stop_trapping(&mut self, place: &Place, range: &Range<u64>) {
        if self.is_quiet(place, range) {
            self.blocks.of(place).forget(range);
        }
    }

    /// Judges an access that is about to happen, and keeps nothing of it.
    pub fn trapped(&mut self, place: &Place, range: &Range<u64>, access: Access, memory: &Memory) {
        if let Some(clash) = self.blocks.of(place).host_clash(range, access, &self.order.host) {
            self.report_in(clash, place, memory);
        }
    }

    /// Flushes `range` if `to_device`, or else invalidates it. Returns the parts whose bytes cross.
    pub fn synchronize(
        &mut self,
        place: &Place,
        range: &Range<u64>,
        to_device: bool,
        memory: &Memory,
    ) -> Parts {
        let check = self.blocks.of(place);
        let (parts, clash) = match to_device {
            true => check.flush(range, &self.order.host),
            false => check.invalidate(range, &self.order.host),
        };
        clash.into_iter().for_each(|clash| self.report_in(clash, place, memory));
        parts
    }

    /// The parts of `range` that hold no write by the host that it has yet to flush.
    pub fn flushed(&mut self, place: &Place, range: &Range<u64>) -> Parts {
        self.blocks.of(place).unflushed.gaps(range)
    }

    /// The others.
    pub fn unflushed(&mut self, place: &Place, range: &Range<u64>) -> Parts {
        self.blocks.of(place).unflushed.within(range).collect()
    }

    /// The parts of `range` with device writes that the host may not read yet. They may overlap.
    pub fn hidden(&mut self, place: &Place, range: &Range<u64>) -> Parts {
        self.blocks.of(place).hidden(range, &self.order.host)
    }

    /// Whether the host could write all of `range` now.
    pub fn is_quiet(&mut self, place: &Place, range: &Range<u64>) -> bool {
        self.blocks.of(place).host_clash(range, Access::Write, &self.order.host).is_none()
    }
}
