//! A command buffer with its own pools, which are reset whole and so never fragment.
//!
//! The descriptor and query pools are made on first use: most batches need neither.

use crate::descriptor_pool::DescriptorPools;
use crate::device::Device;
use crate::error::During;
use ash::vk::{self, Handle};
use tidegate_core::backend::BatchDesc;
use tidegate_core::{Error, Result};

/// How the indirect stage stands to a recording's last barrier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grids {
    /// The barrier named it, or none was needed.
    Visible,
    /// The barrier left it out.
    Hidden,
    /// A grid has been read since.
    Read,
}

/// A command buffer with its pools.
pub struct Batch {
    pub(crate) commands: vk::CommandBuffer,
    /// The pipeline last bound in this recording.
    pub(crate) bound: vk::Pipeline,
    pub(crate) is_compute: bool,
    pub(crate) grids: Grids,
    command_pool: vk::CommandPool,
    pub(crate) descriptors: DescriptorPools,
    query_pool: vk::QueryPool,
    desc: BatchDesc,
    /// The first failure of this recording.
    failure: Option<Error>,
}

impl Batch {
    pub(crate) fn create(device: &Device, desc: &BatchDesc, up_front: bool) -> Result<Self> {
        let queue = device.adapter.queues()[desc.queue as usize];
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(queue.family);
        // SAFETY: the device has a queue of this family.
        let pool = unsafe { device.raw.create_command_pool(&info, None) };
        let mut batch = Self {
            commands: vk::CommandBuffer::null(),
            bound: vk::Pipeline::null(),
            is_compute: queue.compute,
            grids: Grids::Visible,
            command_pool: pool.during("vkCreateCommandPool")?,
            descriptors: DescriptorPools::new(device, desc),
            query_pool: vk::QueryPool::null(),
            desc: *desc,
            failure: None,
        };
        if let Err(error) = batch.populate(device, up_front) {
            // SAFETY: it was never submitted.
            unsafe { batch.destroy(device) };
            return Err(error);
        }
        Ok(batch)
    }

    fn populate(&mut self, device: &Device, up_front: bool) -> Result<()> {
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.command_pool)
            .command_buffer_count(1);
        let allocate = device.raw.fp_v1_0().allocate_command_buffers;
        // SAFETY: the pool is ours alone, and there is room for one handle.
        let result = unsafe { allocate(device.raw.handle(), &info, &mut self.commands) };
        result.result().during("vkAllocateCommandBuffers")?;
        if up_front && self.is_compute {
            self.descriptors.create_first(device)?;
            if self.desc.timestamps > 0 && device.adapter.info().timestamp_bits > 0 {
                self.query_pool(device)?;
            }
        }
        Ok(())
    }

    /// # Safety
    /// The batch is not pending.
    #[inline]
    pub(crate) unsafe fn begin(&mut self, device: &Device, reusable: bool) -> Result<()> {
        use vk::CommandBufferUsageFlags as Usage;
        (self.bound, self.grids, self.failure) = (vk::Pipeline::null(), Grids::Visible, None);
        let usage = if reusable { Usage::SIMULTANEOUS_USE } else { Usage::ONE_TIME_SUBMIT };
        let info = vk::CommandBufferBeginInfo::default().flags(usage);
        // SAFETY: the caller's promise; the pools serve this batch alone.
        unsafe {
            (device.raw.reset_command_pool(self.command_pool, Default::default()))
                .during("vkResetCommandPool")?;
            self.descriptors.reset(device)?;
            device.raw.begin_command_buffer(self.commands, &info).during("vkBeginCommandBuffer")
        }
    }

    /// Keeps the failure of a command for [`end`](Self::end).
    #[inline]
    pub(crate) fn note(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.failure.get_or_insert(error);
        }
    }

    /// # Safety
    /// The batch is recording.
    #[inline]
    pub(crate) unsafe fn end(&mut self, device: &Device) -> Result<()> {
        // SAFETY: the caller's promise.
        let ended = unsafe { device.raw.end_command_buffer(self.commands) };
        self.failure.map_or(ended.during("vkEndCommandBuffer"), Err)
    }

    pub(crate) fn query_pool(&mut self, device: &Device) -> Result<vk::QueryPool> {
        if self.query_pool.is_null() {
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(self.desc.timestamps.max(1));
            // SAFETY: the count is not zero.
            self.query_pool =
                unsafe { device.raw.create_query_pool(&info, None) }.during("vkCreateQueryPool")?;
        }
        Ok(self.query_pool)
    }

    /// # Safety
    /// The batch wrote this timestamp, and has finished.
    pub(crate) unsafe fn timestamp(&self, device: &Device, index: u32) -> Result<u64> {
        // MoltenVK makes a result available in a completion handler, which may run after the fence.
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        let mut ticks = [0u64];
        // SAFETY: the caller's promise.
        unsafe { device.raw.get_query_pool_results(self.query_pool, index, &mut ticks, flags) }
            .during("vkGetQueryPoolResults")?;
        Ok(ticks[0])
    }

    /// # Safety
    /// The batch is not pending.
    pub(crate) unsafe fn destroy(self, device: &Device) {
        // SAFETY: the caller's promise. Null handles are ignored.
        unsafe {
            device.raw.destroy_command_pool(self.command_pool, None);
            self.descriptors.destroy(device);
            device.raw.destroy_query_pool(self.query_pool, None);
        }
    }
}
