//! The bindings and push constants of a run, read and matched with the kernel before any work.

use super::{LaunchArgs, images, job};
use crate::data::Data;
use crate::kernel::KernelFile;
use crate::limit::Limit;
use crate::report::{About, Result, bad_input, note};
use crate::{slot, value};
use std::collections::{BTreeMap, BTreeSet};
use tidegate::spirv::Detail;
use tidegate::{BindingKind, DeviceInfo, Feature, ImageDesc, ImageLayout, Sampler, Slot};

/// What is bound at one slot: a buffer, an image, a sampler, or an image with its sampler.
pub struct Input {
    pub label: &'static str,
    pub data: Data,
    pub image: Option<ImageDesc>,
    pub sampler: Option<Sampler>,
}

pub type Inputs = BTreeMap<Slot, Input>;

pub fn bindings(args: &LaunchArgs, kernel: &KernelFile, info: &DeviceInfo) -> Result<Inputs> {
    let layouts: Vec<_> = kernel.reflection.reached_bindings().collect();
    for layout in layouts.iter().filter(|layout| layout.kind != BindingKind::Sampler) {
        let slot = slot::show(layout.slot);
        args.check_bound(layout.slot, "").map_err(|_| {
            bad_input(format_args!("the kernel needs binding {slot}; add --bind {slot}=DATA"))
        })?;
    }
    let mut slots: BTreeSet<_> = layouts.iter().map(|layout| layout.slot).collect();
    slots.extend(args.bind.iter().map(|it| it.0).chain(args.image.iter().map(|it| it.0)));
    slots.extend(args.sampler.iter().map(|it| it.0));
    let mut inputs = Inputs::new();
    for slot in slots {
        let kind = layouts.iter().find(|layout| layout.slot == slot).map(|layout| layout.kind);
        let input = input(slot, kind, args, kernel, info);
        inputs.insert(slot, input.about(format_args!("--bind {}", slot::show(slot)))?);
    }
    for &(slot, ty) in &args.print {
        let (bytes, name) = (inputs[&slot].data.bytes.len(), value::type_name(ty));
        if !bytes.is_multiple_of(ty.bytes() as usize) {
            let failure = bad_input(format_args!("{bytes} bytes are not a whole number of {name}"));
            return Err(failure).about(format_args!("--print {}", slot::show(slot)));
        }
    }
    Ok(inputs)
}

/// `kind` is `None` if the kernel does not use the slot.
fn input(
    slot: Slot,
    kind: Option<BindingKind>,
    args: &LaunchArgs,
    kernel: &KernelFile,
    info: &DeviceInfo,
) -> Result<Input> {
    use BindingKind::{CombinedImageSampler, SampledImage, StorageImage, UniformBuffer};
    let layout = match kind {
        Some(StorageImage(it) | SampledImage(it) | CombinedImageSampler(it)) => Some(it),
        _ => None,
    };
    let is_sampled = matches!(kind, Some(CombinedImageSampler(_) | BindingKind::Sampler));
    let (argument, image) = (slot::find(&args.bind, slot), slot::find(&args.image, slot));
    let sampler = slot::find(&args.sampler, slot).copied();
    match kind {
        None => note(format_args!("the kernel does not use binding {}", slot::show(slot))),
        Some(BindingKind::Sampler) if argument.is_some() => {
            return Err(bad_input("this is a sampler, which --sampler describes"));
        }
        _ if image.is_some() && layout.is_none() => {
            return Err(bad_input("this is not an image, so it takes no --image"));
        }
        _ if sampler.is_some() && !is_sampled => {
            return Err(bad_input("this has no sampler, so it takes no --sampler"));
        }
        _ => {}
    }
    let limit = match kind {
        Some(UniformBuffer) => Limit("max_uniform_range", info.max_uniform_range),
        _ if layout.is_some() => Limit("max_allocation_bytes", info.max_allocation_bytes),
        _ => Limit("max_storage_range", info.max_storage_range),
    };
    let data = argument.map(|argument| load(argument, limit, kernel)).transpose()?;
    if kind.is_some() && data.as_ref().is_some_and(|data| data.bytes.is_empty()) {
        return Err(bad_input("the buffer is empty, and a kernel cannot bind that"));
    }
    let (data, image) = match layout {
        Some(layout) => texels(layout, image, data, limit).map(|(data, it)| (data, Some(it)))?,
        None => (data.unwrap_or(Data { bytes: Vec::new(), shape: None }), None),
    };
    let sampler = is_sampled.then(|| sampler.unwrap_or(Sampler::NEAREST));
    Ok(Input { label: job::label(slot).leak(), data, image, sampler })
}

/// An image and its texels, which are zero if no data is given, and have the shape of its rows.
fn texels(
    layout: ImageLayout,
    given: Option<&images::ImageArg>,
    data: Option<Data>,
    limit: Limit,
) -> Result<(Data, ImageDesc)> {
    let desc = images::describe(layout, given, data.as_ref())?;
    let zeros = || Data::load(&format!("zeros:{}", desc.packed_bytes()), limit);
    let Data { bytes, shape } = data.map_or_else(zeros, Ok)?;
    let shape = shape.filter(|shape| shape.extents().len() > 1);
    Ok((Data { bytes, shape: shape.or(Some(images::array_shape(&desc))) }, desc))
}

/// NumPy makes 64-bit arrays unless told otherwise, which most kernels would misread.
fn load(argument: &str, limit: Limit, kernel: &KernelFile) -> Result<Data> {
    let data = Data::load(argument, limit)?;
    if let Some(shape) = data.shape.as_ref().filter(|shape| shape.number_bytes() == 8) {
        let feature = if shape.is_float() { Feature::Float64 } else { Feature::Int64 };
        if !kernel.reflection.features().has(feature) {
            let warning = "holds 64-bit values, a type that the kernel does not use";
            note(format_args!("warning: {argument} {warning}; the bytes are passed as they are"));
        }
    }
    Ok(data)
}

pub fn push(args: &LaunchArgs, kernel: &KernelFile) -> Result<Vec<u8>> {
    let load = |argument| load(argument, Limit("the most bytes to push", 1 << 16), kernel);
    let data = args.push.as_deref().map(load).transpose().about("--push")?;
    let mut bytes = data.map(|data| data.bytes).unwrap_or_default();
    let (given, padded) = (bytes.len(), kernel.reflection.push_bytes() as usize);
    let ends = kernel.details.iter().map(|detail| match detail {
        Detail::PushMember { offset, bytes, .. } => (offset + bytes) as usize,
        _ => 0,
    });
    let needed = ends.max().unwrap_or(0);
    if padded == 0 && given > 0 {
        note("--push is ignored: the kernel reads no push constants");
    } else if !(needed..=padded).contains(&given) {
        return Err(bad_input(format_args!(
            "the kernel takes {needed} bytes of push constants, but {given} are given; \
             `tidegate inspect` lists them"
        )));
    }
    bytes.resize(padded, 0);
    Ok(bytes)
}
