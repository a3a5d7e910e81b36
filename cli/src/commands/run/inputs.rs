//! The bindings and push constants of a run, read and matched with the kernel before any work.

use super::{LaunchArgs, images};
use crate::data::Data;
use crate::kernel::KernelFile;
use crate::limit::Limit;
use crate::npy::Shape;
use crate::report::{About, Result, bad_input, note};
use crate::slot;
use crate::slot::Place;
use std::collections::{BTreeMap, BTreeSet};
use tidegate::spirv::Detail;
use tidegate::{
    ArrayLength, BindingKind, BindingLayout, DeviceInfo, Feature, ImageDesc, ImageLayout, Sampler,
};

/// What is at one place: a buffer, an image, a sampler, or an image with its sampler.
pub struct Input {
    pub label: &'static str,
    /// `None` for a named buffer, and for a binding that the kernel does not use.
    pub kind: Option<BindingKind>,
    pub data: Data,
    /// Of an image or a texel buffer.
    pub image: Option<ImageDesc>,
    pub sampler: Option<Sampler>,
}

pub type Inputs = BTreeMap<Place, Input>;

pub fn bindings(args: &LaunchArgs, kernel: &KernelFile, info: &DeviceInfo) -> Result<Inputs> {
    let mut given: BTreeSet<_> = args.bind.iter().chain(&args.buffer).map(|it| it.0).collect();
    given.extend(args.image.iter().map(|it| it.0).chain(args.sampler.iter().map(|it| it.0)));
    let mut kinds: BTreeMap<_, _> = given.iter().map(|&place| (place, None)).collect();
    for layout in kernel.reflection.reached_bindings() {
        for place in places(&layout, &given)? {
            if layout.kind != BindingKind::Sampler && args.check_bound(place, "").is_err() {
                let (label, flag) = (place.label(), place.flag());
                return Err(bad_input(format_args!("the kernel needs {label}; add {flag}=DATA")));
            }
            kinds.insert(place, Some(layout.kind));
        }
    }
    let mut inputs = Inputs::new();
    for (place, kind) in kinds {
        inputs.insert(place, input(place, kind, args, kernel, info).about(place.flag())?);
    }
    for &(place, ty) in &args.print {
        let (bytes, name) = (inputs[&place].data.bytes.len(), ty.name());
        if !bytes.is_multiple_of(ty.bytes() as usize) {
            let failure = bad_input(format_args!("{bytes} bytes are not a whole number of {name}"));
            return Err(failure).about(format_args!("--print {place}"));
        }
    }
    Ok(inputs)
}

/// The places of one binding. An array whose length is open ends with the last element `given`.
fn places(layout: &BindingLayout, given: &BTreeSet<Place>) -> Result<Vec<Place>> {
    let at = |element| Place::Binding(layout.slot, element);
    let last = given.range(at(Some(0))..=at(Some(u16::MAX))).next_back();
    let (whole, first) = (at(None).label(), at(Some(0)));
    let len = match (layout.array(), last) {
        (None, None) => return Ok(vec![at(None)]),
        (None, Some(last)) => Err(format!("{whole} is not an array, so there is no {last}")),
        (Some(_), _) if given.contains(&at(None)) => {
            Err(format!("{whole} is an array, so name its elements, from {first} on"))
        }
        (Some(length), Some(last)) if *last >= at(Some(length.most())) => {
            Err(format!("{whole} has room for {} elements, so there is no {last}", length.most()))
        }
        (Some(ArrayLength::Exactly(len)), _) => Ok(len),
        (Some(_), Some(&Place::Binding(_, Some(last)))) => Ok(last + 1),
        (Some(_), _) => Ok(1),
    };
    Ok((0..len.map_err(bad_input)?).map(|element| at(Some(element))).collect())
}

/// The buffers whose addresses the push constants or any input hold.
pub fn addressed(push: &Data, inputs: &Inputs) -> Result<BTreeSet<Place>> {
    let all = inputs.values().map(|input| &input.data).chain([push]);
    let places: BTreeSet<_> = all.flat_map(|data| &data.addresses).map(|it| it.1).collect();
    for place in &places {
        let fault = match inputs.get(place) {
            Some(Input { image: None, sampler: None, .. }) => continue,
            Some(_) => "only a plain buffer has an address".into(),
            None => format!("there is no such buffer; add {}=DATA", place.flag()),
        };
        return Err(bad_input(fault)).about(format_args!("address:{place}"));
    }
    for place in inputs.keys().filter(|it| matches!(it, Place::Named(_)) && !places.contains(it)) {
        note(format_args!(
            "the kernel cannot reach {}: nothing holds address:{place}",
            place.label()
        ));
    }
    Ok(places)
}

fn input(
    slot: Place,
    kind: Option<BindingKind>,
    args: &LaunchArgs,
    kernel: &KernelFile,
    info: &DeviceInfo,
) -> Result<Input> {
    use BindingKind::*;
    let layout = match kind {
        Some(StorageImage(it) | SampledImage(it) | CombinedImageSampler(it)) => Some(it),
        Some(StorageTexelBuffer(it) | UniformTexelBuffer(it)) => Some(it),
        _ => None,
    };
    let is_named = matches!(slot, Place::Named(_));
    let is_sampled = matches!(kind, Some(CombinedImageSampler(_) | BindingKind::Sampler));
    let (argument, image) = (args.data(slot), slot::find(&args.image, slot));
    let sampler = slot::find(&args.sampler, slot).copied();
    match kind {
        None if is_named => {}
        None => note(format_args!("the kernel does not use {}", slot.label())),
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
        _ if layout.is_some() || is_named => {
            Limit("max_allocation_bytes", info.max_allocation_bytes)
        }
        _ => Limit("max_storage_range", info.max_storage_range),
    };
    let data = argument.map(|argument| load(argument, limit, kernel)).transpose()?;
    if kind.is_some() && data.as_ref().is_some_and(|data| data.bytes.is_empty()) {
        return Err(bad_input("the buffer is empty, and a kernel cannot bind that"));
    }
    let (data, image) = match layout {
        Some(layout) => texels(layout, image, data, limit).map(|(data, it)| (data, Some(it)))?,
        None => (data.unwrap_or_default(), None),
    };
    let sampler = is_sampled.then(|| sampler.unwrap_or(tidegate::Sampler::NEAREST));
    Ok(Input { label: slot.label().leak(), kind, data, image, sampler })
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
    let Data { bytes, shape, addresses } = data.map_or_else(zeros, Ok)?;
    if !addresses.is_empty() {
        return Err(bad_input("texels cannot hold addresses"));
    }
    let shape = shape.filter(|shape| shape.extents().len() > 1);
    Ok((Data { bytes, shape: shape.or(Some(images::array_shape(&desc))), addresses }, desc))
}

/// NumPy makes 64-bit arrays unless told otherwise, which most kernels would misread.
fn load(argument: &str, limit: Limit, kernel: &KernelFile) -> Result<Data> {
    let data = Data::load(argument, limit)?;
    let is_wide = |shape: &&Shape| shape.number_bytes() == 8 && data.addresses.is_empty();
    if let Some(shape) = data.shape.as_ref().filter(is_wide) {
        let feature = if shape.is_float() { Feature::Float64 } else { Feature::Int64 };
        if !kernel.reflection.features().has(feature) {
            let warning = "holds 64-bit values, a type that the kernel does not use";
            note(format_args!("warning: {argument} {warning}; the bytes are passed as they are"));
        }
    }
    Ok(data)
}

pub fn push(args: &LaunchArgs, kernel: &KernelFile) -> Result<Data> {
    let load = |argument| load(argument, Limit("the most bytes to push", 1 << 16), kernel);
    let data = args.push.as_deref().map(load).transpose().about("--push")?;
    let mut data = data.unwrap_or_default();
    let (given, padded) = (data.bytes.len(), kernel.reflection.push_bytes() as usize);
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
    data.bytes.resize(padded, 0);
    Ok(data)
}
