//! Keeps the debug names and labels that reports use, and the program's private data.

use ash::vk::{self, Handle as _};
use std::collections::BTreeMap;
use tidegate_sim::device::{Awaited, Id};

use crate::device::Call;
use crate::failure::Result;
use crate::pointers::{Allocator, Out, text};
use crate::{buffer, image, pipeline, sync};

pub fn name_object(call: Call<'_>, info: &vk::DebugUtilsObjectNameInfoEXT<'_>) -> Result {
    let mut objects = call.objects();
    let Some(entry) = objects.entries.get_mut(&info.object_handle) else { return Ok(()) };
    entry.label = text(info.p_object_name).into();
    let (object, label, mut gpu) = (&mut *entry.object, entry.label.clone(), call.gpu());
    if let Some(buffer::Buffer { id, .. }) = object.downcast_ref() {
        gpu.memory.set_label(*id, label);
    } else if let Some(image::Image { id, .. }) = object.downcast_ref() {
        gpu.memory.set_label(*id, label);
    } else if let Some(pipeline::Pipeline { kernel, name, .. }) = object.downcast_mut() {
        gpu.name_kernel(*kernel, &label);
        *name = label;
    } else if let Some(sync::Semaphore { timeline, .. }) = object.downcast_ref() {
        gpu.name(Awaited::Timeline(*timeline), &label);
    } else if let Some(&event) =
        object.downcast_ref::<Id>().filter(|_| info.object_type == vk::ObjectType::EVENT)
    {
        gpu.name(Awaited::Event(event), &label);
    }
    Ok(())
}

pub fn begin_label(call: Call<'_>, label: &vk::DebugUtilsLabelEXT<'_>) -> Result {
    let label = text(label.p_label_name).into();
    call.objects().get_mut(vk::CommandBuffer::from_raw(call.subject))?.labels.push(label);
    Ok(())
}

pub fn insert_label(call: Call<'_>, label: &vk::DebugUtilsLabelEXT<'_>) -> Result {
    let label = text(label.p_label_name).into();
    call.objects().get_mut(vk::CommandBuffer::from_raw(call.subject))?.next_label = Some(label);
    Ok(())
}

pub fn end_label(call: Call<'_>) -> Result {
    call.objects().get_mut(vk::CommandBuffer::from_raw(call.subject))?.labels.pop();
    Ok(())
}

pub fn create_slot(
    call: Call<'_>,
    _: &vk::PrivateDataSlotCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::PrivateDataSlot>,
) -> Result {
    call.create(out, || Ok(BTreeMap::new()))
}

/// A command buffer's handle is an address, which a later one may have too. Its number tells them apart.
fn key(call: Call<'_>, object: u64) -> (u64, u64) {
    (object, call.objects().entries.get(&object).map_or(0, |entry| entry.number))
}

pub fn set_data(
    call: Call<'_>,
    _: vk::ObjectType,
    object: u64,
    slot: vk::PrivateDataSlot,
    data: u64,
) -> Result {
    let key = key(call, object);
    call.objects().get_mut(slot)?.insert(key, data);
    Ok(())
}

pub fn data(
    call: Call<'_>,
    _: vk::ObjectType,
    object: u64,
    slot: vk::PrivateDataSlot,
    out: Out<u64>,
) -> Result {
    let key = key(call, object);
    out.set(call.objects().get(slot)?.get(&key).copied().unwrap_or(0));
    Ok(())
}
