//! Tracks, for each byte of a block, the image and layout that it is in and the queue family that
//! owns it.

use alloc::{format, string::String};
use core::ops::Range;
use tidegate_core::Access;

use super::deed::Deed;
use super::report::Clash;
use crate::finding::FindingKind;
use crate::position::Clock;
use crate::ranges::Ranges;
use crate::recording::Layout;

/// The image that some bytes belong to. Bytes without one are in [`Layout::UNDEFINED`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Holder {
    pub image: u64,
    pub layout: Layout,
    /// Whether its texels mean nothing to a buffer that aliases them.
    pub opaque: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Family(u32),
    Released { families: [u32; 2], lane: usize, position: u64 },
}

#[derive(Default)]
pub(crate) struct Claims {
    holders: Ranges<Holder>,
    owners: Ranges<Owner>,
}

impl Claims {
    pub fn has_images(&self) -> bool {
        self.holders.count() > 0
    }

    /// The broken rule, unless all of `range` is in the expected image and layout.
    pub fn check_layout(&self, range: &Range<u64>, expected: Holder) -> Option<String> {
        let other = self.holders.entries(range).find(|(_, holder)| **holder != expected);
        match other.map(|(_, holder)| *holder) {
            Some(Holder { image, layout, .. }) if image == expected.image => {
                Some(format!("is used in the layout {}, but is in {layout}", expected.layout))
            }
            Some(_) => Some("is used after another image took its memory".into()),
            None if self.holders.gaps(range).is_empty() => None,
            None if expected.layout == Layout::PREINITIALIZED => None,
            None => Some("is used before it is initialized: its layout is UNDEFINED".into()),
        }
    }

    pub fn set_layout(&mut self, range: &Range<u64>, holder: Holder) {
        self.holders.set(range.clone(), holder);
    }

    /// An image is destroyed.
    pub fn drop_image(&mut self, range: &Range<u64>, image: u64) {
        self.holders.remove_if(range, |holder| holder.image == image);
    }

    /// A buffer uses `range`, which an image may alias.
    pub fn alias(&mut self, range: &Range<u64>, new: &Deed) -> Option<Clash> {
        if new.access != Access::Read {
            self.holders.remove_if(range, |holder| holder.opaque);
            return None;
        }
        let (bytes, _) = self.holders.entries(range).find(|(_, holder)| holder.opaque)?;
        let (why, mend) = ("that hold the texels of an image which aliases them", "Copy the image");
        Some(Clash::of(FindingKind::UninitializedRead, bytes, new, why, mend))
    }

    /// The bytes have no contents that a family could lose.
    #[inline]
    pub fn disown(&mut self, range: &Range<u64>) {
        self.owners.remove(range);
    }

    /// A queue of `family` uses part of an exclusive resource, and so owns it from now on.
    pub fn own(&mut self, range: &Range<u64>, family: u32, new: &Deed) -> Option<Clash> {
        let other = self.owners.entries(range).find(|(_, owner)| **owner != Owner::Family(family));
        let other = other.map(|(bytes, owner)| (bytes, *owner));
        self.owners.set(range.clone(), Owner::Family(family));
        let (bytes, owner) = other.filter(|_| new.access != Access::Write)?;
        let (why, mend) = match owner {
            Owner::Family(owner) => (
                format!("on queue family {family}, while family {owner} owns them"),
                "Release and acquire them with a pair of barriers, or use concurrent sharing",
            ),
            Owner::Released { families: [from, to], .. } => (
                format!("that queue family {from} released to {to}, before they are acquired"),
                "Record the same barrier on the destination family first",
            ),
        };
        Some(Clash::of(FindingKind::Ownership, bytes, new, &why, mend))
    }

    pub fn release(&mut self, range: &Range<u64>, families: [u32; 2], new: &Deed) -> Option<Clash> {
        let clash = self.own(range, families[0], &Deed { access: Access::Read, ..*new });
        let (lane, position) = (new.lane, new.position);
        self.owners.set(range.clone(), Owner::Released { families, lane, position });
        clash
    }

    /// The acquiring queue knows that the others have `reached` these positions.
    pub fn acquire(
        &mut self,
        range: &Range<u64>,
        families: [u32; 2],
        new: &Deed,
        reached: &Clock,
    ) -> Option<Clash> {
        let is_released = |owner: &Owner| match *owner {
            Owner::Released { families: pair, lane, position } => {
                pair == families && position <= reached[lane]
            }
            Owner::Family(_) => false,
        };
        let other = self.owners.entries(range).find(|(_, owner)| !is_released(owner));
        let bytes = other.map(|(bytes, _)| bytes).or(self.owners.gaps(range).first().cloned());
        self.owners.set(range.clone(), Owner::Family(families[1]));
        let [from, to] = families;
        let why = format!("to acquire them for queue family {to}, before {from} has released them");
        let mend = "Record the same barrier on the source family, and wait for it with a semaphore";
        Some(Clash::of(FindingKind::Ownership, bytes?, new, &why, mend))
    }
}
