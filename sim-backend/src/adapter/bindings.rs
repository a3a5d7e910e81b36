//! Checks what a dispatch binds and reaches by address, and puts it in the device's terms.

use alloc::vec::Vec;
use tidegate_core::backend::Bound;
use tidegate_core::{Addressing, BindingKind, BindingLayout, Feature, Filter, ImageDesc, Sampler};
use tidegate_interpreter::{self as interpreter, Slot};

use super::{SimBuffer, SimImage};
use crate::contract::{self, Rule};
use crate::device::{Binding, Device, Layout, texels};
use crate::profile::Profile;

/// Replaces `lowered`, and returns how many of them are descriptors.
#[inline]
pub(super) fn lower_bindings<'a>(
    device: &mut Device,
    layouts: &[BindingLayout],
    bindings: &mut dyn Iterator<Item = Bound<'a, SimBuffer, SimImage>>,
    lowered: &mut Vec<Binding>,
) -> Rule<usize> {
    lowered.clear();
    let mut next = || bindings.next().ok_or("it has fewer bindings than its kernel");
    for layout in layouts {
        let count = match layout.array() {
            Some(length) => {
                let given = if let Bound::Array { len } = next()? { Some(len) } else { None };
                contract::array_binding(length, given)?
            }
            None => 1,
        };
        for element in 0..count {
            lowered.push(lower_binding(device.profile(), layout, element, &next()?)?);
        }
    }
    let descriptors = lowered.len();
    let has_addresses = device.profile().info.features.has(Feature::DeviceAddresses);
    for bound in bindings {
        let (Bound::Buffer { buffer, offset, bytes, access }, true) = (bound, has_addresses) else {
            return Err("it has more bindings than its kernel".into());
        };
        let slot = Slot::Address(device.memory.address(buffer.id).wrapping_add(offset));
        lowered.push(Binding::buffer(
            slot,
            buffer.id,
            offset..offset.saturating_add(bytes),
            access,
        ));
    }
    Ok(descriptors)
}

/// Every barrier here covers all usages, so a load counts as one from a storage buffer.
#[inline]
fn lower_binding(
    profile: &Profile,
    layout: &BindingLayout,
    element: u32,
    bound: &Bound<'_, SimBuffer, SimImage>,
) -> Rule<Binding> {
    let (set, binding) = (layout.slot.set().into(), layout.slot.binding().into());
    let slot = Slot::Descriptor { set, binding, element };
    match *bound {
        Bound::Buffer { buffer, offset, bytes, access } => {
            let range = offset..offset.saturating_add(bytes);
            contract::buffer_binding(&profile.info, layout.kind, &range, access)?;
            Ok(Binding::buffer(slot, buffer.id, range, access))
        }
        Bound::Texels { buffer, offset, bytes, format, access } => {
            let range = offset..offset.saturating_add(bytes);
            let width = contract::texel_binding(profile, layout.kind, &range, format)?;
            let image = Some(texels(ImageDesc::new_1d(format, width)));
            Ok(Binding { image, ..Binding::buffer(slot, buffer.id, range, access) })
        }
        Bound::Array { .. } => {
            Err("an array is bound where the kernel expects one descriptor".into())
        }
        Bound::Image { image: &SimImage { id, desc }, sampler, access } => {
            contract::image_binding(profile, layout.kind, &desc, sampler)?;
            let (image, sampler) = (Some(texels(desc)), sampler.map(sampling));
            let bytes = Binding::buffer(slot, id, 0..desc.packed_bytes(), access);
            Ok(Binding { layout: Layout::GENERAL, image, sampler, ..bytes })
        }
        Bound::Sampler(sampler) if layout.kind == BindingKind::Sampler => {
            Ok(Binding::sampler(slot, sampling(sampler)))
        }
        _ => Err("a sampler is bound where the kernel expects something else".into()),
    }
}

fn sampling(sampler: Sampler) -> interpreter::Sampler {
    let addressing = match sampler.addressing() {
        Addressing::Repeat => interpreter::Addressing::Repeat,
        Addressing::MirroredRepeat => interpreter::Addressing::MirroredRepeat,
        Addressing::ClampToZero => interpreter::Addressing::ClampToZero,
        _ => interpreter::Addressing::ClampToEdge,
    };
    let linear = sampler.filter() == Filter::Linear;
    interpreter::Sampler { linear, addressing: [addressing; 3], unnormalized: false }
}
