//! Buffers and images. An image is its packed texels, so both are a range of a block.
//!
//! A resource's [`Place`] stays valid for as long as the resource is in its table.

use alloc::{format, string::String};
use core::{ops::Range, ptr::NonNull};
use tidegate_core::backend::{Origin, Requirements};
use tidegate_core::{Access, Feature, ImageDesc, Result};

use super::Device;
use super::bytes::Start;
use super::memory::Block;
use crate::checker::contract::{self, Rule};
use crate::checker::memory::Mapping;
use crate::checker::order::{Clock, Knowledge};
use crate::checker::resource_name;
use crate::choice::Chooser;
use crate::fault::Call;
use crate::finding::{Finding, FindingKind};
use crate::ranges::{Ranges, rebase};
use crate::table::Id;
use crate::text::Printable;

pub(super) const NOT_LIVE: &str = "the object was destroyed, or belongs to another device";

/// Garbage goes at once into this many bytes at each end of a resource.
const GARBAGE_BYTES: u64 = 1024;
/// The rest gets it when a kernel or the host could see it, up to this many bytes of each binding or
/// read: a huge buffer must stay cheap.
const LATE_GARBAGE_BYTES: u64 = 16 << 20;
const IMAGE_ALIGNMENT: u64 = 1024;

/// Where a resource lies.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub block: Id,
    pub offset: u64,
    /// The resource's first byte, as the device sees it.
    pub start: Start,
}

/// The last submitted uses of an object.
#[derive(Default)]
pub(super) struct LastUse {
    positions: Clock,
    by: Origin,
}

impl LastUse {
    pub fn set(&mut self, queue: usize, position: u64, by: Origin) {
        (self.positions[queue], self.by) = (position, by);
    }

    pub fn is_pending(&self, host: &Knowledge) -> bool {
        !host.covers(&self.positions)
    }

    /// The finding for destroying the object now, if the host cannot know that it is idle.
    pub fn early_free(&self, host: &Knowledge, name: impl Fn() -> String) -> Option<Finding> {
        self.is_pending(host).then(|| {
            let (name, label) = (name(), self.by.label.printable());
            let message = format!("{name} is destroyed before `{label}` is known to have finished");
            Finding::new(FindingKind::UseAfterFree, message).at(self.by)
        })
    }
}

pub(super) struct Resource {
    pub bytes: u64,
    pub image: Option<ImageDesc>,
    /// False for an image until its initialization is submitted.
    pub usable: bool,
    pub place: Option<Place>,
    pub undefined: Ranges,
    /// False once its block is known to count none of its bytes as untouched.
    pub may_be_untouched: bool,
    pub last_use: LastUse,
    pub label: &'static str,
    number: u64,
}

impl Resource {
    /// Puts garbage in the bytes of `range` that nothing has written, before they can be seen.
    pub fn expose(&self, range: &Range<u64>, block: &mut Block, chooser: &mut Chooser) {
        let Some(Place { offset, .. }) = self.place else { return };
        let first = range.start..range.end.min(range.start.saturating_add(LATE_GARBAGE_BYTES));
        for part in self.undefined.within(&first) {
            block.scramble(&rebase(&part, 0, offset), &chooser.noise());
        }
    }

    pub fn name(&self) -> String {
        resource_name(
            if self.image.is_some() { "image" } else { "buffer" },
            self.label,
            self.number,
        )
    }
}

impl Device {
    fn add_resource(&mut self, bytes: u64, image: Option<ImageDesc>, place: Option<Place>) -> Id {
        self.resources_made += 1;
        self.resources.insert(Resource {
            bytes,
            image,
            usable: image.is_none(),
            place,
            undefined: Ranges::of(0..if place.is_some() { 0 } else { bytes }),
            may_be_untouched: true,
            last_use: LastUse::default(),
            label: "",
            number: self.resources_made,
        })
    }

    fn requirements(&self, bytes: u64, is_image: bool) -> Requirements {
        let profile = &self.settings.profile;
        let alignment = if is_image { IMAGE_ALIGNMENT } else { profile.buffer_alignment };
        let memory_types = u32::MAX >> (32 - profile.memory_types.len());
        let padded = bytes.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        Requirements::new(padded, alignment, memory_types)
    }

    pub(super) fn create_buffer(&mut self, bytes: u64) -> Result<(Id, Requirements)> {
        let most = self.settings.profile.info.max_allocation_bytes;
        let checked = contract::require(bytes > 0, "the size is zero")
            .and(contract::aligned("the size", bytes, 4))
            .and(contract::at_most("max_allocation_bytes", bytes, most));
        self.enforce("create_buffer", checked)?;
        self.attempt(Call::Create)?;
        Ok((self.add_resource(bytes, None, None), self.requirements(bytes, false)))
    }

    pub(super) fn create_image(&mut self, desc: &ImageDesc) -> Result<(Id, Requirements)> {
        self.enforce("create_image", contract::image(&self.settings.profile, desc))?;
        self.attempt(Call::Create)?;
        let bytes = desc.packed_bytes();
        Ok((self.add_resource(bytes, Some(*desc), None), self.requirements(bytes, true)))
    }

    pub(super) fn import_host(&mut self, start: NonNull<u8>, bytes: u64) -> Result<Id> {
        let (info, address) = (&self.settings.profile.info, start.addr().get() as u64);
        let checked = contract::feature(info, Feature::HostImport)
            .and(contract::require(
                address.is_multiple_of(info.import_alignment),
                "it is misaligned",
            ))
            .and(contract::aligned("the size", bytes, info.import_alignment))
            .and(contract::at_most("max_allocation_bytes", bytes, info.max_allocation_bytes))
            .and(contract::range(address, bytes, u64::MAX));
        self.enforce("import_host", checked)?;
        self.attempt(Call::Allocate)?;
        let block = *self.host_space.get_or_insert_with(|| self.blocks.insert(Block::host_space()));
        Ok(self.add_resource(
            bytes,
            None,
            Some(Place { block, offset: address, start: Start(start) }),
        ))
    }

    fn check_bind(&self, id: Id, block: Id, offset: u64) -> Rule<Place> {
        let resource = self.resources.get(id).ok_or(NOT_LIVE)?;
        contract::require(resource.place.is_none(), "it already has memory")?;
        let needs = self.requirements(resource.bytes, resource.image.is_some());
        let memory = self.blocks.get(block).ok_or(NOT_LIVE)?;
        contract::aligned("the offset", offset, needs.alignment)?;
        contract::range(offset, needs.bytes, memory.bytes)?;
        let start = memory.start().and_then(|start| NonNull::new(start.at(offset)));
        Ok(Place { block, offset, start: Start(start.ok_or(NOT_LIVE)?) })
    }

    pub(super) fn bind(&mut self, id: Id, block: Id, offset: u64) -> Result<()> {
        let place = self.enforce("bind", self.check_bind(id, block, offset))?;
        self.attempt(Call::Create)?;
        if let (Some(resource), Some(block)) =
            (self.resources.get_mut(id), self.blocks.get_mut(block))
        {
            resource.place = Some(place);
            block.bound += 1;
            let (end, edge) = (offset + resource.bytes, resource.bytes.min(GARBAGE_BYTES));
            block.scramble(&(offset..offset + edge), &self.chooser.noise());
            block.scramble(&(end - edge..end), &self.chooser.noise());
        }
        Ok(())
    }

    pub(super) fn destroy_resource(&mut self, id: Id) {
        let Some(resource) = self.resources.get(id) else {
            return self.findings.report(Finding::breach("destroy", NOT_LIVE));
        };
        if let Some(finding) = resource.last_use.early_free(&self.order.host, || resource.name()) {
            self.findings.report(finding);
        }
        let (place, bytes) = (resource.place, resource.bytes);
        self.resources.remove(id);
        let Some(place) = place else { return };
        let Some(block) = self.blocks.get_mut(place.block) else { return };
        // Its uses have finished, or were just reported. The next resource here owes them nothing.
        block.check.forget(&(place.offset..place.offset + bytes));
        if self.host_space != Some(place.block) {
            block.bound -= 1;
        }
    }

    /// A resource that has its memory.
    #[inline]
    pub(super) fn placed(&self, id: Id) -> Rule<(&Resource, Place)> {
        let resource = self.resources.get(id).ok_or(NOT_LIVE)?;
        Ok((resource, resource.place.ok_or("a buffer or image has no memory")?))
    }

    pub(super) fn host_access(&mut self, id: Id, range: &Range<u64>, access: Access) {
        let checked = self.placed(id).and_then(|(resource, place)| {
            contract::range(range.start, range.end.saturating_sub(range.start), resource.bytes)?;
            let mapping = self.blocks.get(place.block).map(|block| block.check.mapping);
            contract::require(mapping != Some(Mapping::None), "the buffer is not host-visible")?;
            Ok(place)
        });
        let place = match checked {
            Ok(place) => place,
            Err(rule) => return self.findings.report(Finding::breach("host_access", rule)),
        };
        let (resource, block) = (self.resources.get_mut(id), self.blocks.get_mut(place.block));
        let (Some(resource), Some(block)) = (resource, block) else { return };
        let in_block = rebase(range, 0, place.offset);
        if let Some(clash) = block.check.host_access(&in_block, access, &self.order.host) {
            self.findings.report(self.streams.locate(clash.on(&resource.name(), place.offset)));
        } else if access == Access::Read
            && self.settings.checks.checks
            && self.lost.is_none()
            && let Some(bytes) = resource.undefined.within(range).next()
        {
            let name = resource.name();
            let message = format!("the host reads bytes {bytes:?} of {name}, which hold no value");
            self.findings.report(Finding::new(FindingKind::UninitializedRead, message).on(bytes));
        }
        if access == Access::Read {
            resource.expose(range, block, &mut self.chooser);
            if range.end - range.start > LATE_GARBAGE_BYTES {
                // The rest must not get its garbage later, while the host looks at it.
                block.untouched.remove_roughly(&in_block);
            }
        } else {
            resource.undefined.remove(range);
            block.untouched.remove_roughly(&in_block);
        }
    }
}
