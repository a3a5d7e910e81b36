//! Buffers and images, and their binding to a block.

use alloc::{borrow::Cow, string::String};
use core::{ops::Range, ptr::NonNull};
use tidegate_core::backend::Requirements;

use super::{Memory, Place, Start};
use crate::contract::{self, NOT_LIVE, Rule};
use crate::position::LastUse;
use crate::ranges::{overlap, rebase};
use crate::table::Id;
use crate::text::resource_name;

const IMAGE_ALIGNMENT: u64 = 1024;
/// Garbage goes at once into this many bytes at each end of a resource that is discarded.
const EDGE_BYTES: u64 = 1024;

/// What a resource is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A buffer.
    Buffer,
    /// An image with optimal tiling: its packed texels, which no alias can interpret.
    Image,
    /// An image with linear tiling.
    LinearImage,
}

pub(crate) struct Resource {
    pub bytes: u64,
    pub kind: Kind,
    /// Whether one queue family at a time owns its contents.
    pub exclusive: bool,
    pub last_use: LastUse,
    /// Counts the device's resources, from 1.
    pub number: u64,
    place: Option<Place>,
    /// Whether all its bytes are known to be touched, which saves each dispatch a search.
    is_touched: bool,
    pub(super) address: Option<u64>,
    label: Cow<'static, str>,
}

impl Resource {
    pub fn name(&self) -> String {
        let noun = if self.kind == Kind::Buffer { "buffer" } else { "image" };
        resource_name(noun, &self.label, self.number)
    }
}

impl Memory {
    /// Creates a buffer or image of `bytes`, without memory.
    pub fn create(&mut self, kind: Kind, bytes: u64, exclusive: bool) -> Id {
        self.resources_made += 1;
        self.resources.insert(Resource {
            bytes,
            kind,
            exclusive: exclusive && self.profile.queues.len() > 1,
            last_use: LastUse::default(),
            number: self.resources_made,
            place: None,
            is_touched: false,
            address: None,
            label: "".into(),
        })
    }

    /// The memory that such a resource needs.
    pub fn requirements(&self, kind: Kind, bytes: u64) -> Requirements {
        let profile = &self.profile;
        let alignment =
            if kind == Kind::Buffer { profile.buffer_alignment } else { IMAGE_ALIGNMENT };
        let memory_types = u32::MAX >> (32 - profile.memory_types.len());
        let padded = bytes.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        Requirements::new(padded, alignment, memory_types)
    }

    /// Names a resource in reports.
    pub fn set_label(&mut self, resource: Id, label: impl Into<Cow<'static, str>>) {
        if let Some(resource) = self.resources.get_mut(resource) {
            resource.label = label.into();
        }
    }

    /// Binds a resource at `offset` of a block. It holds whatever those bytes hold.
    pub fn bind(&mut self, id: Id, block_id: Id, offset: u64) -> Rule {
        let resource = self.resources.get(id).ok_or(NOT_LIVE)?;
        contract::require(resource.place.is_none(), "it already has memory")?;
        let (needs, bytes) = (self.requirements(resource.kind, resource.bytes), resource.bytes);
        let block = self.blocks.get_mut(block_id).ok_or(NOT_LIVE)?;
        contract::aligned("the offset", offset, needs.alignment)?;
        contract::range(
            offset,
            if block.heap.is_some() { needs.bytes } else { bytes },
            block.bytes,
        )?;
        let start = Start(NonNull::new(block.start.at(offset)).ok_or(NOT_LIVE)?);
        block.bound += 1;
        let place = Place { block: block_id, position: block.position + offset, start };
        self.resources.get_mut(id).ok_or(NOT_LIVE)?.place = Some(place);
        Ok(())
    }

    /// From now on a resource holds no value, whatever its memory held.
    pub fn discard(&mut self, id: Id) {
        let Some((&Resource { bytes, .. }, place)) = self.placed(id) else { return };
        self.discard_range(id, &(0..bytes));
        let Some(block) = self.blocks.get_mut(place.block) else { return };
        let edge = bytes.min(EDGE_BYTES);
        for part in [0..edge, bytes - edge..bytes] {
            block.scramble(&place.positions(&part), &mut self.noise);
        }
    }

    /// Prepares `range` of a resource for a kernel that reads it, and that perhaps `writes` it.
    #[inline]
    pub(crate) fn hand_to_kernel(
        &mut self,
        id: Id,
        range: &Range<u64>,
        writes: bool,
    ) -> Option<Place> {
        let resource = self.resources.get_mut(id)?;
        let place = resource.place?;
        let block = self.blocks.get_mut(place.block)?;
        if !resource.is_touched {
            block.expose(&place.positions(range), &mut self.noise);
            if writes {
                block.touch(&place.positions(range));
            }
            resource.is_touched = block.is_touched(&place.positions(&(0..resource.bytes)));
        }
        Some(place)
    }

    pub(crate) fn destroy(&mut self, id: Id) {
        let Some(resource) = self.resources.get(id) else { return };
        if let Some(block) = resource.place.and_then(|place| self.blocks.get_mut(place.block)) {
            block.bound -= 1;
        }
        if let Some(address) = resource.address {
            self.addresses.retire(address..address + resource.bytes, resource.name());
        }
        self.resources.remove(id);
    }

    /// The first bytes in `range` of a resource that hold no value.
    pub(crate) fn first_undefined(&self, id: Id, range: &Range<u64>) -> Option<Range<u64>> {
        let (resource, place) = self.placed(id)?;
        let range = place.positions(&overlap(range, &(0..resource.bytes)));
        let hole =
            Some(range).filter(|it| !it.is_empty()).and_then(|it| self.undefined.holes(it).next());
        Some(rebase(&hole?.bytes, place.position, 0))
    }

    /// What a report calls the memory at `position` of the block at `place`, and where that begins.
    pub(crate) fn name_at(&self, place: &Place, position: u64) -> (String, u64) {
        let placed = self.resources.values().filter_map(|it| Some((it, it.place?.position)));
        let holding = placed.filter(|(it, first)| (*first..first + it.bytes).contains(&position));
        match holding.min_by_key(|(it, _)| it.bytes) {
            Some((resource, first)) => (resource.name(), first),
            None => ("a block".into(), self.blocks.get(place.block).map_or(0, |it| it.position)),
        }
    }

    /// A resource that has its memory. Its place is valid for as long as this borrow.
    #[inline]
    pub(crate) fn placed(&self, id: Id) -> Option<(&Resource, Place)> {
        let resource = self.resources.get(id)?;
        Some((resource, resource.place.filter(|place| self.blocks.get(place.block).is_some())?))
    }

    /// The same, for a command that is being recorded.
    #[inline]
    pub(crate) fn usable(&self, id: Id) -> Rule<(&Resource, Place)> {
        self.placed(id).ok_or_else(|| match self.resources.get(id) {
            Some(_) => "a buffer or image has no memory".into(),
            None => NOT_LIVE.into(),
        })
    }

    /// The same with its block, both to be changed.
    #[inline]
    pub(crate) fn placed_mut(
        &mut self,
        id: Id,
    ) -> Option<(&mut Resource, Place, &mut super::Block)> {
        let resource = self.resources.get_mut(id)?;
        let place = resource.place?;
        Some((resource, place, self.blocks.get_mut(place.block)?))
    }
}
