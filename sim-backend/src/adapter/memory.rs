//! Blocks, buffers and images. The trait asks more than Vulkan does: a block outlives what is bound
//! to it, and a new resource holds no value and has no alias.

use alloc::format;
use core::{ops::Range, ptr::NonNull};
use tidegate_core::backend::Requirements;
use tidegate_core::{Feature, ImageDesc, Result};

use super::{Adapter, SimBuffer};
use crate::contract;
use crate::device::{Call, Id, Kind};
use crate::finding::{Finding, FindingKind};

impl Adapter {
    pub(super) fn allocate(&mut self, index: u32, bytes: u64) -> Result<(Id, Option<NonNull<u8>>)> {
        let profile = self.device.profile();
        let memory = profile.memory_types.get(index as usize).copied();
        let checked = contract::require(bytes > 0, "the size is zero")
            .and(contract::at_most(
                "max_allocation_bytes",
                bytes,
                profile.info.max_allocation_bytes,
            ))
            .and(memory.ok_or_else(|| "no such type".into()));
        let memory = self.enforce("allocate", checked)?;
        self.device.attempt(Call::Allocate)?;
        self.device.allocate(&memory, bytes).map(|id| (id, self.device.memory.mapped(id)))
    }

    pub(super) fn free(&mut self, id: Id) {
        if let Some(bound @ 1..) = self.device.memory.blocks.get(id).map(|block| block.bound) {
            let message = format!("a block is freed with {bound} buffers or images bound to it");
            return self.findings.report(Finding::new(FindingKind::UseAfterFree, message));
        }
        let freed = self.device.free(id);
        self.complain("free", freed);
    }

    /// Flushes `range` if `to_device`, or else invalidates it.
    pub(super) fn synchronize(
        &mut self,
        id: Id,
        range: &Range<u64>,
        to_device: bool,
    ) -> Result<()> {
        self.device.attempt(Call::Query)?;
        let done = self.device.synchronize(id, range, to_device);
        self.enforce(if to_device { "flush" } else { "invalidate" }, done)
    }

    fn create(&mut self, kind: Kind, bytes: u64) -> Result<(Id, Requirements)> {
        self.device.attempt(Call::Create)?;
        let memory = &mut self.device.memory;
        Ok((memory.create(kind, bytes, false), memory.requirements(kind, bytes)))
    }

    pub(super) fn create_buffer(&mut self, bytes: u64) -> Result<(Id, Requirements)> {
        let most = self.device.profile().info.max_allocation_bytes;
        let checked = contract::require(bytes > 0, "the size is zero")
            .and(contract::aligned("the size", bytes, 4))
            .and(contract::at_most("max_allocation_bytes", bytes, most));
        self.enforce("create_buffer", checked)?;
        self.create(Kind::Buffer, bytes)
    }

    pub(super) fn create_image(&mut self, desc: &ImageDesc) -> Result<(Id, Requirements)> {
        self.enforce("create_image", contract::image(self.device.profile(), desc))?;
        self.create(Kind::Image, desc.packed_bytes())
    }

    /// # Safety
    /// The bytes are initialized, and outlive the buffer.
    pub(super) unsafe fn import_host(
        &mut self,
        start: NonNull<u8>,
        bytes: u64,
    ) -> Result<SimBuffer> {
        let (info, address) = (&self.device.profile().info, start.addr().get() as u64);
        let checked = contract::feature(info, Feature::HostImport)
            .and(contract::require(
                address.is_multiple_of(info.import_alignment),
                "it is misaligned",
            ))
            .and(contract::aligned("the size", bytes, info.import_alignment))
            .and(contract::at_most("max_allocation_bytes", bytes, info.max_allocation_bytes))
            .and(contract::range(address, bytes, u64::MAX));
        self.enforce("import_host", checked)?;
        self.device.attempt(Call::Allocate)?;
        let memory = &mut self.device.memory;
        // SAFETY: the caller's promise; the block is freed with the buffer.
        let (block, id) =
            (unsafe { memory.import(start, bytes) }, memory.create(Kind::Buffer, bytes, false));
        let bound = memory.bind(id, block, 0);
        self.enforce("import_host", bound).map(|()| SimBuffer { id, imported: Some(block) })
    }

    pub(super) fn bind(&mut self, id: Id, block: Id, offset: u64) -> Result<()> {
        self.device.attempt(Call::Create)?;
        let bound = self.device.memory.bind(id, block, offset);
        self.enforce("bind", bound).map(|()| self.device.memory.discard(id))
    }

    pub(super) fn destroy_resource(&mut self, id: Id, imported: Option<Id>) {
        let destroyed = self.device.destroy_resource(id, true);
        let freed =
            destroyed.and_then(|()| imported.map_or(Ok(()), |block| self.device.free(block)));
        self.complain("destroy", freed);
    }
}
