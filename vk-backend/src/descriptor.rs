//! Binds a dispatch's resources: pushed where the set allows, else from the batch's pool.
//!
//! The scratch array only grows, so a steady state allocates nothing.

use crate::batch::Batch;
use crate::buffer::VulkanBuffer;
use crate::device::Device;
use crate::error::unsupported;
use crate::image::{Samplers, VulkanImage};
use crate::pipeline::{Binding, Kernel, Resource};
use alloc::{vec, vec::Vec};
use ash::vk;
use core::mem::MaybeUninit;
use tidegate_core::Result;
use tidegate_core::backend::Bound;

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
/// The most bindings that the core gives a kernel. An array counts once.
pub(crate) const MAX_BINDINGS: usize = 32;

pub(crate) struct Binder {
    resources: Vec<Resource>,
    pub(crate) samplers: Samplers,
}

impl Binder {
    pub(crate) fn new() -> Self {
        let mut binder = Self { resources: vec![], samplers: Samplers::default() };
        binder.grow(MAX_BINDINGS);
        binder
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        self.resources.resize(count, Resource { buffer: Default::default() });
    }

    /// Takes the next `count` of `bound` into the scratch array.
    ///
    /// # Safety
    /// As for `bind`.
    #[inline(always)]
    unsafe fn gather<'a>(
        &mut self,
        (device, batch, kernel): (&Device, &mut Batch, &Kernel),
        count: usize,
        bound: impl Iterator<Item = Bound<'a, VulkanBuffer, VulkanImage>>,
    ) -> Result<()> {
        if self.resources.len() < count {
            self.grow(count);
        }
        for (resource, bound) in self.resources[..count].iter_mut().zip(bound) {
            *resource = match bound {
                Bound::Buffer { buffer: &VulkanBuffer { handle, .. }, offset, bytes, .. } => {
                    let buffer = vk::DescriptorBufferInfo { buffer: handle, offset, range: bytes };
                    Resource { buffer }
                }
                Bound::Texels { buffer, offset, bytes, format, .. } => {
                    let pools = &mut batch.descriptors;
                    // SAFETY: the caller's promise.
                    let view = unsafe { pools.view(device, buffer, (offset, bytes), format) }?;
                    Resource { view }
                }
                other => Resource { image: image_info(device, &mut self.samplers, kernel, other)? },
            };
        }
        Ok(())
    }

    /// What follows the layout's bindings in `bound` is reached by address, and needs no descriptor.
    ///
    /// # Safety
    /// The batch is recording and has room, and `bound` matches the kernel's layout.
    #[inline]
    pub(crate) unsafe fn bind<'a>(
        &mut self,
        device: &Device,
        batch: &mut Batch,
        kernel: &Kernel,
        mut bound: impl Iterator<Item = Bound<'a, VulkanBuffer, VulkanImage>>,
    ) -> Result<()> {
        let (commands, layout) = (batch.commands, kernel.layout);
        for (number, set) in (0..).zip(&kernel.sets).filter(|(_, set)| !set.bindings.is_empty()) {
            // SAFETY: the caller's promise; a template reads only what is gathered for it.
            unsafe {
                if !set.has_arrays {
                    self.gather((device, batch, kernel), set.bindings.len(), &mut bound)?;
                }
                let (raw, resources) = (&device.raw, self.resources.as_ptr().cast());
                if set.pushed {
                    let push = device.push.fp().cmd_push_descriptor_set_with_template_khr;
                    push(commands, set.template, layout, number, resources);
                    continue;
                }
                let made = batch.descriptors.allocate_set(device, set.layout, set.descriptors)?;
                if set.has_arrays {
                    let bindings = &kernel.bindings[set.bindings.clone()];
                    self.write((device, batch, kernel), made, bindings, &mut bound)?;
                } else {
                    raw.update_descriptor_set_with_template(made, set.template, resources);
                }
                raw.cmd_bind_descriptor_sets(commands, COMPUTE, layout, number, &[made], &[]);
            }
        }
        Ok(())
    }

    /// Writes a set with arrays, whose lengths no template could follow.
    ///
    /// # Safety
    /// As for `bind`; `set` is new and has these bindings.
    #[inline(never)]
    unsafe fn write<'a>(
        &mut self,
        (device, batch, kernel): (&Device, &mut Batch, &Kernel),
        set: vk::DescriptorSet,
        bindings: &[Binding],
        bound: &mut dyn Iterator<Item = Bound<'a, VulkanBuffer, VulkanImage>>,
    ) -> Result<()> {
        for binding in bindings {
            let (len, only) = match bound.next() {
                Some(Bound::Array { len }) => (len, None),
                only => (1, only),
            };
            let elements = only.into_iter().chain(&mut *bound);
            // SAFETY: the caller's promise.
            unsafe { self.gather((device, batch, kernel), len as usize, elements) }?;
            // Views are smaller than the scratch array's stride, so each is written alone.
            let step = if binding.has_texels() { 1 } else { len };
            for first in (0..len).step_by(step as usize) {
                let resources = self.resources[first as usize..].as_ptr();
                let write = vk::WriteDescriptorSet {
                    dst_set: set,
                    dst_binding: binding.number,
                    dst_array_element: first,
                    descriptor_count: step,
                    descriptor_type: binding.ty,
                    p_buffer_info: resources.cast(),
                    p_image_info: resources.cast(),
                    p_texel_buffer_view: resources.cast(),
                    ..Default::default()
                };
                // SAFETY: the caller's promise. Vulkan reads only the pointer that suits the type.
                unsafe { device.raw.update_descriptor_sets(&[write], &[]) };
            }
        }
        Ok(())
    }
}

/// Binds the resources of the usual kernel, which has a template in `pushed_buffers`.
///
/// # Safety
/// As for [`Binder::bind`].
#[inline(always)]
pub(crate) unsafe fn push_buffers<'a>(
    device: &Device,
    batch: &Batch,
    kernel: &Kernel,
    bound: impl Iterator<Item = Bound<'a, VulkanBuffer, VulkanImage>>,
) {
    let mut infos = [MaybeUninit::uninit(); MAX_BINDINGS];
    for (info, bound) in infos.iter_mut().zip(bound) {
        if let Bound::Buffer { buffer, offset, bytes: range, .. } = bound {
            info.write(vk::DescriptorBufferInfo { buffer: buffer.handle, offset, range });
        }
    }
    let push = device.push.fp().cmd_push_descriptor_set_with_template_khr;
    // SAFETY: the caller's promise; the template reads one info for each binding, all written above.
    unsafe { push(batch.commands, kernel.pushed_buffers, kernel.layout, 0, infos.as_ptr().cast()) };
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
