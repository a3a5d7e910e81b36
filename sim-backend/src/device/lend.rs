//! Lends a dispatch's bindings to its kernel.
//!
//! Bindings that overlap in memory share one region, so no byte is lent twice.

use alloc::vec::Vec;
use core::ops::Range;
use tidegate_core::Access;
use tidegate_interpreter::{self as interpreter, Contents, Region, Touch, Touched};

use crate::memory::Memory;
use crate::ranges::{overlap, rebase};
use crate::recording::Binding;

/// The bytes of one binding.
struct Extent {
    first: *mut u8,
    addresses: Range<u64>,
    position: u64,
    binding: usize,
}

// SAFETY: the pointer is to plain memory, and is used only while the device is borrowed.
unsafe impl Send for Extent {}

/// The lists are kept, empty, from one dispatch to the next.
#[derive(Default)]
pub(super) struct Loan {
    /// In the order in which they were recorded.
    pub bindings: Vec<interpreter::Binding>,
    /// They are valid until the memory changes, so [`Self::end`] must come first.
    pub regions: Vec<Region<'static>>,
    /// Ascending, so those of one region are neighbours.
    extents: Vec<Extent>,
}

impl Loan {
    /// `None` if a resource or its memory is gone. What the kernel does through bindings is traced
    /// if they are shared, or if `traces_all`.
    #[inline]
    pub fn begin(
        &mut self,
        recorded: &[Binding],
        memory: &mut Memory,
        traces_all: bool,
    ) -> Option<()> {
        // A panic that unwound through the last dispatch has left regions that may dangle by now.
        self.end();
        for (index, binding) in recorded.iter().enumerate() {
            let &Binding { slot, ref range, access, image, sampler, .. } = binding;
            let (writable, traced) =
                (access != Access::Read, traces_all || access == Access::Shared);
            if let Some(id) = binding.resource {
                let place = memory.hand_to_kernel(id, range, writable)?;
                let first = place.start.at(range.start);
                let addresses = rebase(range, range.start, first.addr() as u64);
                self.extents.push(Extent {
                    first,
                    addresses,
                    position: place.position + range.start,
                    binding: index,
                });
            }
            let (region, range) = (0, 0..0);
            self.bindings.push(interpreter::Binding {
                slot,
                region,
                range,
                writable,
                traced,
                image,
                sampler,
            });
        }
        // Ties and neighbours go by position, which does not depend on the host's allocator.
        self.extents.sort_unstable_by_key(|extent| (extent.position, extent.binding));
        if self.extents.iter().any(|extent| Memory::is_imported(extent.position)) {
            self.extents.sort_by_key(|extent| extent.addresses.start);
        }
        let mut rest = &self.extents[..];
        while let Some(head) = rest.first() {
            let (mut all, mut writable) = (head.addresses.clone(), false);
            while let Some(next) = rest.first().filter(|next| all.contains(&next.addresses.start)) {
                let binding = &mut self.bindings[next.binding];
                (binding.region, binding.range) =
                    (self.regions.len(), rebase(&next.addresses, all.start, 0));
                (all.end, writable) =
                    (all.end.max(next.addresses.end), writable | binding.writable);
                rest = &rest[1..];
            }
            let length = (all.end - all.start) as usize;
            // SAFETY: regions are disjoint unions of checked, non-empty ranges of live blocks, which
            // stay alive until the loan ends. The host may be reading the part of a writable region
            // that only read-only bindings cover, and nothing is written there.
            let bytes = unsafe {
                match writable {
                    true => Contents::Writable(core::slice::from_raw_parts_mut(head.first, length)),
                    false => Contents::ReadOnly(core::slice::from_raw_parts(head.first, length)),
                }
            };
            self.regions.push(Region { bytes, position: head.position });
        }
        Some(())
    }

    /// The index of a binding through which the kernel can have done what is `touched`.
    pub fn binding_of(&self, touched: &Touched) -> Option<usize> {
        let region = |extent: &Extent| self.bindings[extent.binding].region;
        let first = self.extents.partition_point(|extent| region(extent) < touched.region);
        let candidates = self.extents[first..].iter().take_while(|it| region(it) == touched.region);
        candidates.map(|extent| extent.binding).find(|&index| {
            let binding = &self.bindings[index];
            binding.traced
                && (binding.writable || touched.touch == Touch::Read)
                && !overlap(&binding.range, &touched.range).is_empty()
        })
    }

    #[inline]
    pub fn end(&mut self) {
        self.bindings.clear();
        self.regions.clear();
        self.extents.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Profile, choice::Rng, memory::Kind};

    #[test]
    fn a_loan_that_never_ended_lends_nothing_to_the_next() {
        let profile = Profile::minimum();
        let mut memory = Memory::new(profile.clone().into(), 0, Rng::new(0));
        let (block, _) = memory.allocate(&profile.memory_types[0], 256).unwrap();
        let (buffer, mut loan) = (memory.create(Kind::Buffer, 4, false), Loan::default());
        memory.bind(buffer, block, 0).unwrap();
        let binding = Binding::buffer(interpreter::Slot::Address(0), buffer, 0..4, Access::Write);
        loan.begin(&[binding], &mut memory, false).unwrap();
        assert_eq!(loan.regions.len(), 1);
        loan.begin(&[], &mut memory, false).unwrap();
        assert_eq!((loan.regions.len(), loan.bindings.len()), (0, 0));
    }
}
