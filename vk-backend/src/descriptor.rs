//! Binds a dispatch's resources: pushed where the set allows, else from the batch's pool.
//!
//! The scratch arrays only grow, so a steady state allocates nothing.

use crate::batch::Batch;
use crate::buffer::VulkanBuffer;
use crate::device::Device;
use crate::error::unsupported;
use crate::image::{Samplers, VulkanImage};
use crate::pipeline::Kernel;
use alloc::{vec, vec::Vec};
use ash::vk;
use tidegate_core::Result;
use tidegate_core::backend::Bound;

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
const USUAL_BINDINGS: usize = 32;

#[derive(Clone, Copy)]
#[repr(C)]
union Resource {
    buffer: vk::DescriptorBufferInfo,
    image: vk::DescriptorImageInfo,
}

pub(crate) struct Binder {
    resources: Vec<Resource>,
    /// Those of one set.
    writes: Vec<vk::WriteDescriptorSet<'static>>,
    pub(crate) samplers: Samplers,
}

// SAFETY: the pointers in `writes` lead into `resources`, and are set anew before every use.
unsafe impl Send for Binder {}

impl Binder {
    pub(crate) fn new() -> Self {
        let mut binder = Self { resources: vec![], writes: vec![], samplers: Samplers::default() };
        binder.grow(USUAL_BINDINGS);
        binder
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        self.resources.resize(count, Resource { buffer: Default::default() });
        self.writes.resize(count, vk::WriteDescriptorSet::default());
    }

    /// # Safety
    /// The batch is recording and has room, and `bound` matches the kernel's layout.
    #[inline]
    pub(crate) unsafe fn bind<'a>(
        &mut self,
        device: &Device,
        batch: &mut Batch,
        kernel: &Kernel,
        bound: impl Iterator<Item = Bound<'a, VulkanBuffer, VulkanImage>>,
    ) -> Result<()> {
        if self.writes.len() < kernel.bindings.len() {
            self.grow(kernel.bindings.len());
        }
        for (resource, bound) in self.resources.iter_mut().zip(bound) {
            *resource = match bound {
                Bound::Buffer { buffer: &VulkanBuffer { handle, .. }, offset, bytes, .. } => {
                    let buffer = vk::DescriptorBufferInfo { buffer: handle, offset, range: bytes };
                    Resource { buffer }
                }
                other => Resource { image: image_info(device, &mut self.samplers, kernel, other)? },
            };
        }
        let (commands, layout) = (batch.commands, kernel.layout);
        for (number, set) in (0..).zip(&kernel.sets) {
            let writes = &mut self.writes[..set.runs.len()];
            for (write, run) in writes.iter_mut().zip(&set.runs) {
                (write.dst_binding, write.descriptor_type) = (run.binding, run.ty);
                write.descriptor_count = run.count;
                // Vulkan reads only the pointer that suits the type.
                write.p_buffer_info = self.resources.as_ptr().wrapping_add(run.position).cast();
                write.p_image_info = write.p_buffer_info.cast();
            }
            // SAFETY: the caller's promise; the writes were filled in above.
            unsafe {
                if set.pushed {
                    device.push.cmd_push_descriptor_set(commands, COMPUTE, layout, number, writes);
                } else if !writes.is_empty() {
                    let sets = [batch.allocate_set(device, set.layout)?];
                    writes.iter_mut().for_each(|write| write.dst_set = sets[0]);
                    let raw = &device.raw;
                    raw.update_descriptor_sets(writes, &[]);
                    raw.cmd_bind_descriptor_sets(commands, COMPUTE, layout, number, &sets, &[]);
                }
            }
        }
        Ok(())
    }
}

fn image_info(
    device: &Device,
    samplers: &mut Samplers,
    kernel: &Kernel,
    bound: Bound<'_, VulkanBuffer, VulkanImage>,
) -> Result<vk::DescriptorImageInfo> {
    let (image_view, sampler, integer) = match bound {
        Bound::Image { image, sampler, .. } => (image.view, sampler, image.is_integer()),
        Bound::Sampler(sampler) => (vk::ImageView::null(), Some(sampler), kernel.samples_integers),
        _ => return Err(unsupported("this kind of binding")),
    };
    let sampler = sampler.map(|it| samplers.get(device, it, integer)).transpose()?;
    let image_layout = vk::ImageLayout::GENERAL;
    Ok(vk::DescriptorImageInfo { sampler: sampler.unwrap_or_default(), image_view, image_layout })
}
