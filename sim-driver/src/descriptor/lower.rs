//! Turns the descriptors that a kernel uses into the simulated device's bindings.

use ash::vk::DescriptorType as Type;
use tidegate_core::{Access, BindingKind, BindingLayout};
use tidegate_interpreter::Slot;
use tidegate_sim::device::{self, Usage};

use super::{Binding, Contents, Descriptor, is_dynamic};
use crate::command::{Lowering, barrier};
use crate::failure::{Failure, Result, lacks, mistake, refuse_if};
use crate::memory;

fn fits(kind: Type, wanted: BindingKind) -> bool {
    use BindingKind::*;
    match kind {
        Type::STORAGE_BUFFER | Type::STORAGE_BUFFER_DYNAMIC => wanted == StorageBuffer,
        Type::UNIFORM_BUFFER | Type::UNIFORM_BUFFER_DYNAMIC | Type::INLINE_UNIFORM_BLOCK => {
            wanted == UniformBuffer
        }
        Type::STORAGE_IMAGE => matches!(wanted, StorageImage(_)),
        Type::SAMPLED_IMAGE => matches!(wanted, SampledImage(_)),
        Type::COMBINED_IMAGE_SAMPLER => {
            matches!(wanted, CombinedImageSampler(_) | SampledImage(_) | Sampler)
        }
        Type::SAMPLER => wanted == Sampler,
        Type::STORAGE_TEXEL_BUFFER => matches!(wanted, StorageTexelBuffer(_)),
        Type::UNIFORM_TEXEL_BUFFER => matches!(wanted, UniformTexelBuffer(_)),
        _ => false,
    }
}

fn reads_as(kind: BindingKind) -> Usage {
    use BindingKind::*;
    match kind {
        UniformBuffer => Usage::UniformRead,
        StorageBuffer | StorageImage(_) | StorageTexelBuffer(_) => Usage::StorageRead,
        _ => Usage::SampledRead,
    }
}

/// One element of a binding.
struct Element<'a> {
    slot: Slot,
    index: usize,
    binding: &'a Binding,
    wanted: &'a BindingLayout,
    offsets: &'a [u32],
}

impl Element<'_> {
    fn lower(&self, descriptor: Descriptor, to: &mut Lowering<'_>) -> Result<device::Binding> {
        let Self { slot, index, binding, wanted, offsets } = *self;
        let is_partial = binding.is_partial();
        let of = |resource, range| device::Binding {
            read: reads_as(wanted.kind),
            is_partial,
            ..device::Binding::buffer(slot, resource, range, wanted.access)
        };
        match descriptor {
            Descriptor::Buffer(info) => {
                let buffer = to.objects.get(info.buffer)?;
                let offset =
                    offsets.get(binding.first_offset + index).filter(|_| is_dynamic(binding.kind));
                let shift = |at: u64| at.saturating_add(offset.copied().unwrap_or(0).into());
                let range = memory::range(info.offset, info.range, buffer.bytes);
                Ok(of(buffer.id, shift(range.start)..shift(range.end)))
            }
            Descriptor::Texels(view) => {
                let view = to.keep_unless(is_partial, view)?;
                Ok(device::Binding {
                    image: Some(view.texels),
                    ..of(to.objects.get(view.buffer)?.id, view.range.clone())
                })
            }
            Descriptor::Image(info) => {
                let has_sampler =
                    matches!(binding.kind, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER);
                let sampler =
                    has_sampler.then(|| to.keep_unless(is_partial, info.sampler)?.map_err(lacks));
                let sampler = sampler.transpose()?;
                if let Some(sampler) = sampler.filter(|_| binding.kind == Type::SAMPLER) {
                    return Ok(device::Binding::sampler(slot, sampler));
                }
                let view = to.keep_unless(is_partial, info.image_view)?;
                refuse_if(
                    view.has_levels && binding.kind != Type::STORAGE_IMAGE,
                    "sampled views of several levels",
                )?;
                let (image, layout) = (Some(view.texels), barrier::layout(info.image_layout));
                Ok(device::Binding {
                    image,
                    sampler,
                    layout,
                    ..of(to.objects.get(view.image)?.id, view.range.clone())
                })
            }
        }
    }
}

/// Adds to `bindings` each element of the binding that a kernel has `wanted` from a set.
pub fn lower(
    contents: &Contents,
    offsets: &[u32],
    wanted: &BindingLayout,
    to: &mut Lowering<'_>,
    bindings: &mut Vec<device::Binding>,
) -> Result {
    let (set, number) = (u32::from(wanted.slot.set()), u32::from(wanted.slot.binding()));
    let slot = |element| Slot::Descriptor { set, binding: number, element };
    let about = |rule: &str| format!("binding {number} of set {set}: {rule}");
    let binding =
        contents.layout.bindings.get(&number).filter(|binding| fits(binding.kind, wanted.kind));
    let binding = binding
        .ok_or_else(|| mistake(about("the set has no descriptor of the kernel's type there")))?;
    if let Some(inline) = contents.inline.get(&number) {
        let block = device::Binding::buffer(
            slot(0),
            inline.buffer,
            0..inline.bytes.len() as u64,
            Access::Read,
        );
        bindings.push(device::Binding { read: Usage::UniformRead, ..block });
        return Ok(());
    }
    let last = wanted.array().map_or(0, |length| u32::from(length.most()).saturating_sub(1));
    let mut elements = contents.descriptors.range((number, 0)..=(number, last)).peekable();
    let is_partial = binding.is_partial();
    if elements.peek().is_none() && !is_partial {
        return Err(mistake(about("the descriptor was never written")));
    }
    for (&(_, element), &descriptor) in elements {
        match (Element { slot: slot(element), index: element as usize, binding, wanted, offsets })
            .lower(descriptor, to)
        {
            Ok(lowered) => bindings.push(lowered),
            Err(Failure::Mistake(..)) if is_partial => {}
            Err(Failure::Mistake(kind, rule)) => return Err(Failure::Mistake(kind, about(&rule))),
            Err(failure) => return Err(failure),
        }
    }
    Ok(())
}
