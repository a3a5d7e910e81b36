//! The rules of the `Backend` trait that need no history: sizes, alignments, limits and features.
//!
//! Each function returns the rule that its arguments break.

use alloc::{borrow::Cow, format};
use core::{fmt, ops::Range};
use tidegate_core::backend::{KernelSpec, Pitched};
use tidegate_core::{
    Access, ArrayLength, BindingKind, DeviceInfo, Feature, Filter, Format, ImageDesc, ImageLayout,
    Sampler,
};

use crate::profile::Profile;

/// A result whose error is the rule that a call breaks, in words.
pub type Rule<T = ()> = Result<T, Cow<'static, str>>;

pub(crate) const NOT_LIVE: &str = "the object was destroyed, or belongs to another device";

#[cold]
fn worded(rule: fmt::Arguments<'_>) -> Cow<'static, str> {
    alloc::fmt::format(rule).into()
}

#[inline]
pub(crate) fn require(holds: bool, broken: &'static str) -> Rule {
    if holds { Ok(()) } else { Err(broken.into()) }
}

pub(crate) fn feature(info: &DeviceInfo, feature: Feature) -> Rule {
    if info.features.has(feature) {
        return Ok(());
    }
    Err(worded(format_args!("the device lacks the feature {}", feature.name())))
}

#[inline]
pub(crate) fn at_most(limit: &str, asked: impl Into<u64>, allowed: impl Into<u64>) -> Rule {
    match (asked.into(), allowed.into()) {
        (asked, allowed) if asked <= allowed => Ok(()),
        (asked, allowed) => {
            Err(worded(format_args!("{asked} is past {limit}, which is {allowed}")))
        }
    }
}

/// `alignment` is a power of two.
#[inline]
pub(crate) fn aligned(what: &str, value: u64, alignment: u64) -> Rule {
    if value & (alignment - 1) == 0 {
        return Ok(());
    }
    Err(worded(format_args!("{what} {value} is not a multiple of {alignment}")))
}

/// A range that is not empty and lies within `size` bytes.
#[inline]
pub(crate) fn range(offset: u64, bytes: u64, size: u64) -> Rule<Range<u64>> {
    require(bytes > 0, "the size is zero")?;
    match offset.checked_add(bytes) {
        Some(end) if end <= size => Ok(offset..end),
        _ => Err(worded(format_args!("{bytes} bytes at offset {offset} do not fit in {size}"))),
    }
}

/// Rows that do not overlap each other and lie within `size` bytes.
pub(crate) fn rows(rows: &Pitched, [width, height, depth]: [u64; 3], size: u64) -> Rule {
    require(width > 0 && height > 0 && depth > 0, "the size is zero")?;
    let slice = rows.row_pitch.saturating_mul(height - 1).saturating_add(width);
    let apart =
        (height == 1 || rows.row_pitch >= width) && (depth == 1 || rows.slice_pitch >= slice);
    require(apart, "its rows overlap")?;
    let bytes = rows.slice_pitch.saturating_mul(depth - 1).saturating_add(slice);
    range(rows.offset, bytes, size).map(drop)
}

#[inline]
pub(crate) fn groups(info: &DeviceInfo, groups: [u32; 3]) -> Rule {
    on_each_axis("max_groups", groups, info.max_groups)
}

#[inline]
fn on_each_axis(limit: &str, asked: [u32; 3], allowed: [u32; 3]) -> Rule {
    let Some(axis) = (0..3).find(|&axis| asked[axis] > allowed[axis]) else { return Ok(()) };
    at_most(&format!("{limit} on axis {}", ["x", "y", "z"][axis]), asked[axis], allowed[axis])
}

pub(crate) fn image(profile: &Profile, desc: &ImageDesc) -> Rule {
    let (info, support) = (&profile.info, profile.format_support(desc.format()));
    feature(info, Feature::Images)?;
    require(support.storage || support.sampled, "the device does not support the format")?;
    require(!desc.extent().contains(&0), "the size is zero")?;
    let (limit, most) = match desc.dimensions() {
        1 => feature(info, Feature::Images1d).map(|()| ("max_extent_1d", info.max_extent_1d))?,
        2 => ("max_extent_2d", info.max_extent_2d),
        _ => ("max_extent_3d", info.max_extent_3d),
    };
    let extent = desc.extent();
    let (own, others) = extent.split_at(desc.dimensions().into());
    own.iter().try_for_each(|&texels| at_most(limit, texels, most))?;
    if desc.is_arrayed() {
        feature(info, Feature::ArrayedImages)?;
        at_most("max_layers", *others.first().ok_or("a 3-D image has layers")?, info.max_layers)?;
    }
    at_most("max_allocation_bytes", desc.packed_bytes(), info.max_allocation_bytes)
}

pub(crate) fn kernel(info: &DeviceInfo, spec: &KernelSpec<'_>) -> Rule {
    use BindingKind::*;
    require(spec.bindings.is_sorted_by(|a, b| a.slot < b.slot), "bindings are not sorted by slot")?;
    require(spec.constants.is_sorted_by(|a, b| a.id() < b.id()), "constants are not sorted by id")?;
    aligned("the push size", spec.push_bytes.into(), 4)?;
    at_most("max_push_bytes", spec.push_bytes, info.max_push_bytes)?;
    let sets = spec.bindings.last().map_or(0, |last| u32::from(last.slot.set()) + 1);
    at_most("max_sets", sets, info.max_sets)?;
    let count = |kinds: fn(BindingKind) -> bool| {
        let counted = spec.bindings.iter().filter(|binding| kinds(binding.kind));
        counted.map(|it| it.array().map_or(1, |length| u64::from(length.most()))).sum::<u64>()
    };
    for binding in spec.bindings {
        let open = matches!(binding.array(), Some(ArrayLength::UpTo(_)));
        let texels = matches!(binding.kind, StorageTexelBuffer(_) | UniformTexelBuffer(_));
        let needs = [
            (binding.array().is_some(), Feature::DescriptorArrays),
            (open, Feature::RuntimeDescriptorArrays),
            (texels, Feature::TexelBuffers),
        ];
        needs.iter().filter(|it| it.0).try_for_each(|it| feature(info, it.1))?;
    }
    at_most("max_storage_buffers", count(|kind| kind == StorageBuffer), info.max_storage_buffers)?;
    at_most("max_uniform_buffers", count(|kind| kind == UniformBuffer), info.max_uniform_buffers)?;
    let stored = count(|kind| matches!(kind, StorageImage(_) | StorageTexelBuffer(_)));
    at_most("max_storage_images", stored, info.max_storage_images)?;
    let sampled = count(|kind| {
        matches!(kind, SampledImage(_) | CombinedImageSampler(_) | UniformTexelBuffer(_))
    });
    let samplers = count(|kind| matches!(kind, Sampler | CombinedImageSampler(_)));
    at_most("max_sampled_images", sampled.max(samplers), info.max_sampled_images)?;
    workgroup(info, spec)
}

fn workgroup(info: &DeviceInfo, spec: &KernelSpec<'_>) -> Rule {
    let size = spec.workgroup_size;
    require(!size.contains(&0), "the workgroup is empty")?;
    on_each_axis("max_workgroup_size", size, info.max_workgroup_size)?;
    let invocations = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    at_most("max_workgroup_invocations", invocations, info.max_workgroup_invocations)?;
    if let Some(lanes) = spec.subgroup_size.filter(|&lanes| lanes != info.subgroup_size) {
        feature(info, Feature::SubgroupSizeControl)?;
        let offered = (info.min_subgroup_size..=info.max_subgroup_size).contains(&lanes);
        require(offered && lanes.is_power_of_two(), "the device lacks this subgroup size")?;
        let subgroups = invocations.div_ceil(lanes.into());
        at_most("max_workgroup_subgroups", subgroups, info.max_workgroup_subgroups)?;
    }
    if spec.full_subgroups {
        feature(info, Feature::FullSubgroups)?;
        let varies = spec.subgroup_size_may_vary;
        let largest = if varies { info.max_subgroup_size } else { info.subgroup_size };
        let lanes = spec.subgroup_size.unwrap_or(largest);
        aligned("the workgroup's width", size[0].into(), lanes.into())?;
    }
    Ok(())
}

#[inline]
pub(crate) fn buffer_binding(
    info: &DeviceInfo,
    kind: BindingKind,
    range: &Range<u64>,
    access: Access,
) -> Rule {
    let (limit, most, alignment) = match kind {
        BindingKind::StorageBuffer => {
            ("max_storage_range", info.max_storage_range, info.storage_alignment)
        }
        BindingKind::UniformBuffer => {
            require(access == Access::Read, "a uniform buffer is bound for writing")?;
            ("max_uniform_range", info.max_uniform_range, info.uniform_alignment)
        }
        _ => return Err("a buffer is bound where the kernel expects something else".into()),
    };
    aligned("the binding's offset", range.start, alignment)?;
    at_most(limit, range.end - range.start, most)
}

/// Returns how many texels the range holds.
pub(crate) fn texel_binding(
    profile: &Profile,
    kind: BindingKind,
    range: &Range<u64>,
    format: Format,
) -> Rule<u32> {
    let (info, support) = (&profile.info, profile.format_support(format));
    let (wanted, supported) = match kind {
        BindingKind::StorageTexelBuffer(layout) => (layout, support.storage_texels),
        BindingKind::UniformTexelBuffer(layout) => (layout, support.uniform_texels),
        _ => return Err("texels are bound where the kernel expects something else".into()),
    };
    require(supported, "the format of the texels does not support this use")?;
    let fits = wanted.numeric == format.numeric() && wanted.format.is_none_or(|it| it == format);
    require(fits, "the format of the texels is not the one that the kernel declares")?;
    let (bytes, texel) = (range.end - range.start, format.texel_bytes().into());
    aligned("the binding's offset", range.start, info.texel_alignment.into())?;
    aligned("the binding's size", bytes, texel)?;
    at_most("max_buffer_texels", bytes / texel, info.max_buffer_texels)?;
    Ok((bytes / texel) as u32)
}

/// Returns how many elements follow.
pub(crate) fn array_binding(length: ArrayLength, given: Option<u32>) -> Rule<u32> {
    let given = given.ok_or("one descriptor is bound where the kernel expects an array")?;
    let least = if matches!(length, ArrayLength::UpTo(_)) { 1 } else { length.most() };
    let fits = (least.into()..=length.most().into()).contains(&given);
    require(fits, "an array's length is not one that the kernel takes").map(|()| given)
}

pub(crate) fn image_binding(
    profile: &Profile,
    kind: BindingKind,
    desc: &ImageDesc,
    sampler: Option<Sampler>,
) -> Rule {
    let support = profile.format_support(desc.format());
    let (ImageLayout { dimensions, arrayed, numeric, format, .. }, supported) = match kind {
        BindingKind::StorageImage(layout) => (layout, support.storage),
        BindingKind::SampledImage(layout) => (layout, support.sampled),
        BindingKind::CombinedImageSampler(layout) => {
            let filter = sampler.ok_or("a combined binding has no sampler")?.filter();
            (layout, support.sampled && (filter != Filter::Linear || support.linear_filter))
        }
        _ => return Err("an image is bound where the kernel expects something else".into()),
    };
    require(supported, "the image's format does not support this use")?;
    let fits = (dimensions, arrayed, numeric)
        == (desc.dimensions(), desc.is_arrayed(), desc.format().numeric());
    let fits = fits && format.is_none_or(|format| format == desc.format());
    require(fits, "the image's format or dimensions are not those that the kernel declares")
}
