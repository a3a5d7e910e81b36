//! Runs commands, and fills and copies themselves. A command whose resource is gone does nothing.
//!
//! A copy carries undefined bytes along without complaint: only using them is a finding.

use core::ops::Range;
use tidegate_core::backend::Origin;

use super::Device;
use super::engine::Standing;
use super::recording::{Action, Recording, Side};
use super::resource::Place;
use crate::ranges::{Parts, rebase};
use crate::table::Id;

const TRANSFER_NS: u64 = 200;
const BYTES_PER_NS: u64 = 32;
/// A longer fill with zeros skips the bytes that were never touched.
const SPARSE_FILL_BYTES: u64 = 1 << 16;

impl Device {
    /// Runs a fill, copy or dispatch, and returns how long it takes.
    pub(super) fn execute(
        &mut self,
        recording: &Recording,
        action: &Action,
        origin: Origin,
        standing: &Standing,
    ) -> u64 {
        let declared_ns = self.declared_ns(origin.label);
        let bytes = match action {
            Action::Dispatch(dispatch) => {
                return self
                    .dispatch(recording, dispatch, origin, standing, declared_ns)
                    .unwrap_or(0);
            }
            Action::Fill { resource, range, .. } if origin.label == Origin::DISCARD => {
                if let Some(resource) = self.resources.get_mut(*resource) {
                    resource.undefined.insert(range.clone());
                }
                None
            }
            Action::Fill { resource, range, value } => self.fill(*resource, range, *value),
            Action::Copy { from, to, extent } => self.copy_rows(from, to, *extent),
            _ => None,
        };
        declared_ns.unwrap_or(TRANSFER_NS + bytes.unwrap_or(0) / BYTES_PER_NS)
    }

    fn fill(&mut self, id: Id, range: &Range<u64>, value: u32) -> Option<u64> {
        let resource = self.resources.get_mut(id)?;
        let Place { block, offset, start } = resource.place?;
        resource.undefined.remove(range);
        let (untouched, in_block) =
            (&mut self.blocks.get_mut(block)?.untouched, rebase(range, 0, offset));
        if value == 0 && range.end - range.start > SPARSE_FILL_BYTES {
            for part in untouched.gaps(&in_block) {
                // SAFETY: the part lies in a live resource, and the device runs one command at a time.
                let bytes = unsafe { start.slice(&rebase(&part, offset, 0)) };
                // A page that was bound for writing and never written costs nothing while only read.
                bytes
                    .chunks_mut(4096)
                    .filter(|page| **page != ZEROS[..page.len()])
                    .for_each(|page| page.fill(0));
            }
        } else {
            untouched.remove_roughly(&in_block);
            // SAFETY: as above.
            let (words, rest) = unsafe { start.slice(range) }.as_chunks_mut();
            words.fill(value.to_le_bytes());
            // Only the zeroing of an image has a rest.
            rest.fill(0);
        }
        Some(range.end - range.start)
    }

    fn copy_rows(&mut self, from: &Side, to: &Side, extent: [u64; 3]) -> Option<u64> {
        let source = self.resources.get(from.resource)?.place?;
        let target = self.resources.get(to.resource)?.place?;
        for (read, written) in from.rows(extent).zip(to.rows(extent)) {
            let undefined = &self.resources.get(from.resource)?.undefined;
            let undefined = if undefined.meets(&read) {
                undefined.within(&read).collect()
            } else {
                Parts::new()
            };
            let defined = &mut self.resources.get_mut(to.resource)?.undefined;
            defined.remove(&written);
            for part in &undefined {
                defined.insert(rebase(part, read.start, written.start));
                let block = self.blocks.get_mut(source.block)?;
                block.scramble(&rebase(part, 0, source.offset), &self.chooser.noise());
            }
            self.blocks.get_mut(target.block)?.untouched.remove_roughly(&rebase(
                &written,
                0,
                target.offset,
            ));
            let (read, written) = (source.start.at(read.start), target.start.at(written.start));
            // SAFETY: both rows lie in live resources, and the device runs one command at a time.
            unsafe { core::ptr::copy(read, written, extent[0] as usize) };
        }
        Some(extent.iter().product())
    }
}

static ZEROS: [u8; 4096] = [0; 4096];
