//! Descriptor update templates, which a driver reads faster than a list of writes.

use super::Kernel;
use crate::device::Device;
use crate::error::During;
use alloc::vec::Vec;
use ash::vk;
use tidegate_core::Result;

pub(super) const BUFFERS: [vk::DescriptorType; 2] =
    [vk::DescriptorType::STORAGE_BUFFER, vk::DescriptorType::UNIFORM_BUFFER];

/// What is bound to one binding.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) union Resource {
    pub(crate) buffer: vk::DescriptorBufferInfo,
    pub(crate) image: vk::DescriptorImageInfo,
    pub(crate) view: vk::BufferView,
}

const _: () = assert!(
    size_of::<Resource>() == size_of::<vk::DescriptorBufferInfo>()
        && size_of::<Resource>() == size_of::<vk::DescriptorImageInfo>(),
    "an array of resources is an array of either"
);

/// The template for one of the kernel's sets, or null if that has arrays or no bindings.
///
/// # Safety
/// The kernel has its layouts.
pub(super) unsafe fn create_template(
    device: &Device,
    kernel: &Kernel,
    number: usize,
) -> Result<vk::DescriptorUpdateTemplate> {
    let set = &kernel.sets[number];
    if set.bindings.is_empty() || set.has_arrays {
        return Ok(vk::DescriptorUpdateTemplate::null());
    }
    let entry = |position: usize| vk::DescriptorUpdateTemplateEntry {
        dst_binding: kernel.bindings[position].number,
        dst_array_element: 0,
        descriptor_count: 1,
        descriptor_type: kernel.bindings[position].ty,
        offset: (position - set.bindings.start) * size_of::<Resource>(),
        stride: size_of::<Resource>(),
    };
    let mut entries: Vec<_> = set.bindings.clone().map(entry).collect();
    // One entry may cover consecutive bindings of a type, which costs less than one for each.
    entries.dedup_by(|next, run| {
        let joins = run.dst_binding + run.descriptor_count == next.dst_binding
            && run.descriptor_type == next.descriptor_type
            && BUFFERS.contains(&run.descriptor_type);
        run.descriptor_count += u32::from(joins);
        joins
    });
    let info = vk::DescriptorUpdateTemplateCreateInfo::default()
        .descriptor_update_entries(&entries)
        .template_type(if set.pushed {
            vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR
        } else {
            vk::DescriptorUpdateTemplateType::DESCRIPTOR_SET
        })
        .descriptor_set_layout(set.layout)
        .pipeline_bind_point(vk::PipelineBindPoint::COMPUTE)
        .pipeline_layout(kernel.layout)
        .set(number as u32);
    // SAFETY: the caller's promise; the entries are the bindings of the set's layout.
    unsafe { device.raw.create_descriptor_update_template(&info, None) }
        .during("vkCreateDescriptorUpdateTemplate")
}
