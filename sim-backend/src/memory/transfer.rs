//! Fills and copies. Their ranges were checked when they were recorded; one whose resource or memory
//! is gone does nothing.
//!
//! A copy carries undefined bytes along without complaint: only using them is a finding.

use core::ops::Range;

use super::Memory;
use crate::recording::Side;
use crate::table::Id;

impl Memory {
    /// Repeats `pattern`, which is not empty, over `range` of a resource.
    pub(crate) fn fill(&mut self, id: Id, range: &Range<u64>, pattern: &[u8]) {
        let Some((_, place, block)) = self.placed_mut(id) else { return };
        block.fill(&place.positions(range), pattern);
        self.undefined.define(place.positions(range));
    }

    pub(crate) fn discard_range(&mut self, id: Id, range: &Range<u64>) {
        let Some((_, place, block)) = self.placed_mut(id) else { return };
        block.discard(&place.positions(range));
        self.undefined.mark_unwritten(place.positions(range));
    }

    pub(crate) fn copy(&mut self, from: &Side, to: &Side, extent: [u64; 3]) -> Option<()> {
        let (source, target) = (self.placed(from.resource)?.1, self.placed(to.resource)?.1);
        for (read, written) in from.rows(extent).zip(to.rows(extent)) {
            self.blocks.get_mut(source.block)?.scramble(&source.positions(&read), &mut self.noise);
            self.blocks.get_mut(target.block)?.touch(&target.positions(&written));
            self.undefined.copy(source.positions(&read), target.position + written.start);
            let (read, written) = (source.start.at(read.start), target.start.at(written.start));
            // SAFETY: both rows lie in live blocks, and the device runs one command at a time.
            unsafe { core::ptr::copy(read, written, extent[0] as usize) };
        }
        Some(())
    }
}
