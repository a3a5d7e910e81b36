//! Updates descriptors from writes, templates and copies.

use ash::vk::{self, DescriptorBindingFlags as Flags, DescriptorType as Type};
use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;

use super::{Contents, Descriptor, SetLayout};
use crate::device::Call;
use crate::failure::{Result, mistake, require};
use crate::pointers::{Allocator, Out, bytes, chained, list, read};

pub struct Template(Vec<vk::DescriptorUpdateTemplateEntry>);

enum Payload {
    /// A copy can carry one that was never written.
    Descriptors(Vec<Option<Descriptor>>),
    Bytes(Vec<u8>),
}

pub struct Write {
    binding: u32,
    /// The first element, or the first byte of an inline block.
    first: u32,
    payload: Payload,
}

impl Write {
    fn read(entry: &vk::DescriptorUpdateTemplateEntry, data: *const c_void) -> Self {
        let descriptor = |offset| match entry.descriptor_type {
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                Descriptor::Texels(read(data, offset))
            }
            kind if is_buffer(kind) => Descriptor::Buffer(read(data, offset)),
            _ => Descriptor::Image(read(data, offset)),
        };
        let count = if data.is_null() { 0 } else { entry.descriptor_count as usize };
        let payload = match entry.descriptor_type {
            Type::INLINE_UNIFORM_BLOCK => {
                Payload::Bytes(bytes(data.wrapping_byte_add(entry.offset), count).into())
            }
            _ => Payload::Descriptors(
                (0..count)
                    .map(|index| Some(descriptor(entry.offset + index * entry.stride)))
                    .collect(),
            ),
        };
        Self { binding: entry.dst_binding, first: entry.dst_array_element, payload }
    }

    pub fn new(write: &vk::WriteDescriptorSet<'_>) -> Self {
        let &vk::WriteDescriptorSet {
            dst_binding,
            dst_array_element,
            descriptor_count,
            descriptor_type,
            ..
        } = write;
        let (data, stride) = match descriptor_type {
            Type::INLINE_UNIFORM_BLOCK => {
                let block = chained::<vk::WriteDescriptorSetInlineUniformBlock<'_>>(write.p_next);
                (block.map_or(std::ptr::null(), |it| it.p_data), 1)
            }
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                (write.p_texel_buffer_view.cast(), size_of::<vk::BufferView>())
            }
            kind if is_buffer(kind) => {
                (write.p_buffer_info.cast(), size_of::<vk::DescriptorBufferInfo>())
            }
            _ => (write.p_image_info.cast(), size_of::<vk::DescriptorImageInfo>()),
        };
        let entry = vk::DescriptorUpdateTemplateEntry {
            dst_binding,
            dst_array_element,
            descriptor_count,
            descriptor_type,
            offset: 0,
            stride,
        };
        Self::read(&entry, data)
    }
}

fn is_buffer(kind: Type) -> bool {
    matches!(kind, Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER) || super::is_dynamic(kind)
}

impl Template {
    pub fn writes(&self, data: *const c_void) -> Vec<Write> {
        self.0.iter().map(|entry| Write::read(entry, data)).collect()
    }
}

impl SetLayout {
    /// The `count` places from an element of a binding on, which run over into later bindings.
    fn places(&self, binding: u32, mut first: u32, count: usize) -> Result<Vec<(u32, u32)>> {
        let places = self.bindings.range(binding..).flat_map(|(&number, it)| {
            let skipped = first.min(it.count);
            first -= skipped;
            (skipped..it.count).map(move |element| (number, element))
        });
        let places: Vec<_> = places.take(count).collect();
        require(
            self.bindings.contains_key(&binding) && places.len() == count,
            "the set lacks those descriptors",
        )?;
        Ok(places)
    }
}

impl Contents {
    pub fn write(&mut self, Write { binding, first, payload }: &Write) -> Result {
        match payload {
            Payload::Descriptors(descriptors) => {
                for (place, descriptor) in self
                    .layout
                    .places(*binding, *first, descriptors.len())?
                    .into_iter()
                    .zip(descriptors)
                {
                    let mut descriptor = *descriptor;
                    // An immutable sampler replaces the program's, and travels with a copy.
                    if let Some(Descriptor::Image(info)) = &mut descriptor {
                        let samplers = &self.layout.bindings[&place.0].immutable_samplers;
                        info.sampler = *samplers.get(place.1 as usize).unwrap_or(&info.sampler);
                    }
                    match descriptor {
                        Some(descriptor) => self.descriptors.insert(place, descriptor),
                        None => self.descriptors.remove(&place),
                    };
                }
            }
            Payload::Bytes(bytes) => {
                for (&(number, at), &byte) in
                    self.layout.places(*binding, *first, bytes.len())?.iter().zip(bytes)
                {
                    let inline = self
                        .inline
                        .get(&number)
                        .ok_or_else(|| mistake("the binding is no inline block"))?;
                    inline.bytes[at as usize].store(byte, Relaxed);
                }
            }
        }
        Ok(())
    }

    fn copied(&self, copy: &vk::CopyDescriptorSet<'_>) -> Result<Write> {
        let places = self.layout.places(
            copy.src_binding,
            copy.src_array_element,
            copy.descriptor_count as usize,
        )?;
        let byte = |&(number, at): &(u32, u32)| {
            Some(self.inline.get(&number)?.bytes[at as usize].load(Relaxed))
        };
        let payload = match places.iter().map(byte).collect() {
            Some(bytes) => Payload::Bytes(bytes),
            None => Payload::Descriptors(
                places.iter().map(|place| self.descriptors.get(place).copied()).collect(),
            ),
        };
        Ok(Write { binding: copy.dst_binding, first: copy.dst_array_element, payload })
    }
}

fn apply(call: Call<'_>, handle: vk::DescriptorSet, write: &Write) -> Result {
    let mut objects = call.objects();
    let set = objects.get_mut(handle)?;
    set.contents.write(write)?;
    let late = Flags::UPDATE_AFTER_BIND | Flags::UPDATE_UNUSED_WHILE_PENDING;
    let binding = set.contents.layout.bindings.get(&write.binding);
    if let Some(binding) = binding.filter(|binding| binding.flags.intersects(late)) {
        // Of an array or a partial binding, the kernel may not use this element.
        let is_whole = binding.count == 1 && !binding.is_partial();
        let last_use = set.uses.get(&write.binding).copied().filter(|_| is_whole);
        let entry = objects.entry(handle)?;
        let name = || format!("binding {} of {}", write.binding, entry.name());
        call.gpu().require_idle(&last_use.unwrap_or_default(), name, "is updated");
        return Ok(());
    }
    set.generation += 1;
    call.require_idle(&objects, handle, "is updated")
}

pub fn update(
    call: Call<'_>,
    write_count: u32,
    writes: *const vk::WriteDescriptorSet<'_>,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet<'_>,
) -> Result {
    list(writes, write_count)
        .iter()
        .try_for_each(|write| apply(call, write.dst_set, &Write::new(write)))?;
    list(copies, copy_count).iter().try_for_each(|copy| {
        let write = call.objects().get(copy.src_set)?.contents.copied(copy)?;
        apply(call, copy.dst_set, &write)
    })
}

pub fn create_template(
    call: Call<'_>,
    info: &vk::DescriptorUpdateTemplateCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::DescriptorUpdateTemplate>,
) -> Result {
    let entries = list(info.p_descriptor_update_entries, info.descriptor_update_entry_count);
    let pushes_for_graphics = info.template_type
        != vk::DescriptorUpdateTemplateType::DESCRIPTOR_SET
        && info.pipeline_bind_point != vk::PipelineBindPoint::COMPUTE;
    call.create(out, || Ok(Template(if pushes_for_graphics { Vec::new() } else { entries.into() })))
}

pub fn update_with_template(
    call: Call<'_>,
    set: vk::DescriptorSet,
    template: vk::DescriptorUpdateTemplate,
    data: *const c_void,
) -> Result {
    let writes = call.objects().get(template)?.writes(data);
    writes.iter().try_for_each(|write| apply(call, set, write))
}
