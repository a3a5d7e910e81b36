//! What one recording of a batch takes for its descriptors: sets from pools, and views of buffers.
//!
//! The first pool holds all that the core lets a batch bind. Only arrays, whose layouts have room
//! for more elements than are given, can need further ones. Pools are counted here and never run
//! out, since drivers differ on what happens then.

use crate::buffer::VulkanBuffer;
use crate::device::Device;
use crate::error::During;
use crate::image::native_format;
use alloc::vec::Vec;
use ash::vk::{self, DescriptorType as Type, Handle};
use tidegate_core::backend::BatchDesc;
use tidegate_core::{Format, Result};

const TYPES: [Type; 8] = [
    Type::STORAGE_BUFFER,
    Type::UNIFORM_BUFFER,
    Type::STORAGE_IMAGE,
    Type::SAMPLED_IMAGE,
    Type::COMBINED_IMAGE_SAMPLER,
    Type::SAMPLER,
    Type::STORAGE_TEXEL_BUFFER,
    Type::UNIFORM_TEXEL_BUFFER,
];
/// A further pool has room for this many sets like the one that it is made for.
const SETS_PER_POOL: u32 = 8;

/// It has `descriptors` of every type, whichever types the sets have.
#[derive(Clone, Copy, Default)]
struct Pool {
    handle: vk::DescriptorPool,
    descriptors: u32,
    taken: u32,
}

pub(crate) struct DescriptorPools {
    first: Pool,
    further: Vec<Pool>,
    /// How many of the further pools this recording has filled.
    filled: usize,
    max_sets: u32,
    views: Vec<vk::BufferView>,
}

impl Pool {
    fn has_room(&self, descriptors: u32) -> bool {
        descriptors <= self.descriptors - self.taken
    }

    fn handle(&mut self, device: &Device, max_sets: u32) -> Result<vk::DescriptorPool> {
        if self.handle.is_null() {
            let descriptor_count = self.descriptors;
            let sizes = TYPES.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count });
            // An allocated set is never empty.
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(max_sets.clamp(1, descriptor_count))
                .pool_sizes(&sizes);
            // SAFETY: no count is zero.
            self.handle = unsafe { device.raw.create_descriptor_pool(&info, None) }
                .during("vkCreateDescriptorPool")?;
        }
        Ok(self.handle)
    }
}

impl DescriptorPools {
    /// Each pool is made on first use: most batches need none.
    pub(crate) fn new(device: &Device, desc: &BatchDesc) -> Self {
        let first = Pool { descriptors: desc.descriptors.max(1), ..Pool::default() };
        let max_sets = desc.commands.saturating_mul(device.adapter.info().max_sets);
        Self { first, further: Vec::new(), filled: 0, max_sets, views: Vec::new() }
    }

    pub(crate) fn create_first(&mut self, device: &Device) -> Result<()> {
        self.first.handle(device, self.max_sets).map(drop)
    }

    #[cold]
    fn further_with_room(&mut self, descriptors: u32) -> &mut Pool {
        let unfilled = self.further.iter().skip(self.filled);
        self.filled += unfilled.take_while(|pool| !pool.has_room(descriptors)).count();
        if self.filled == self.further.len() {
            let descriptors = self.first.descriptors.max(descriptors * SETS_PER_POOL);
            self.further.push(Pool { descriptors, ..Pool::default() });
        }
        &mut self.further[self.filled]
    }

    /// # Safety
    /// `layout` is alive, is not for pushing, and has this many descriptors. The batch has room
    /// for another command.
    #[inline]
    pub(crate) unsafe fn allocate_set(
        &mut self,
        device: &Device,
        layout: vk::DescriptorSetLayout,
        descriptors: u32,
    ) -> Result<vk::DescriptorSet> {
        let (max_sets, layouts) = (self.max_sets, [layout]);
        let pool = match self.first.has_room(descriptors) {
            true => &mut self.first,
            false => self.further_with_room(descriptors),
        };
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool.handle(device, max_sets)?)
            .set_layouts(&layouts);
        pool.taken += descriptors;
        let mut set = vk::DescriptorSet::null();
        // The wrapper in `ash` would return a `Vec`.
        let allocate = device.raw.fp_v1_0().allocate_descriptor_sets;
        // SAFETY: the caller's promise, and there is room for one handle.
        let result = unsafe { allocate(device.raw.handle(), &info, &mut set) };
        result.result_with_success(set).during("vkAllocateDescriptorSets")
    }

    /// A view that lasts until the next reset.
    ///
    /// # Safety
    /// The device takes this range of the buffer as texels of `format`.
    pub(crate) unsafe fn view(
        &mut self,
        device: &Device,
        buffer: &VulkanBuffer,
        (offset, bytes): (u64, u64),
        format: Format,
    ) -> Result<vk::BufferView> {
        let info = vk::BufferViewCreateInfo::default().buffer(buffer.handle);
        let info = info.format(native_format(format)).offset(offset).range(bytes);
        // SAFETY: the caller's promise.
        let view = unsafe { device.raw.create_buffer_view(&info, None) };
        view.during("vkCreateBufferView").inspect(|&view| self.views.push(view))
    }

    /// # Safety
    /// The batch is not pending.
    #[inline]
    pub(crate) unsafe fn reset(&mut self, device: &Device) -> Result<()> {
        self.filled = 0;
        for pool in [&mut self.first].into_iter().chain(&mut self.further).filter(|it| it.taken > 0)
        {
            // SAFETY: the caller's promise; the pool serves this batch alone.
            unsafe { device.raw.reset_descriptor_pool(pool.handle, Default::default()) }
                .during("vkResetDescriptorPool")?;
            pool.taken = 0;
        }
        // SAFETY: the caller's promise.
        unsafe { self.destroy_views(device) };
        Ok(())
    }

    /// # Safety
    /// The batch is not pending.
    unsafe fn destroy_views(&mut self, device: &Device) {
        for view in self.views.drain(..) {
            // SAFETY: the caller's promise. A view may outlive its buffer as long as it is unused.
            unsafe { device.raw.destroy_buffer_view(view, None) };
        }
    }

    /// # Safety
    /// The batch is not pending.
    pub(crate) unsafe fn destroy(mut self, device: &Device) {
        // SAFETY: the caller's promise. A null handle is ignored.
        unsafe {
            for pool in [&self.first].into_iter().chain(&self.further) {
                device.raw.destroy_descriptor_pool(pool.handle, None);
            }
            self.destroy_views(device);
        }
    }
}
