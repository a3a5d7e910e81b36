//! Answers the commands that ask about the physical device.

use ash::vk;
use std::ffi::{c_char, c_void};
use std::sync::Weak;
use tidegate_core::{Feature, MatrixShape, ScalarType};

use super::{Handle, Physical, limits, memory_flags};
use crate::failure::{Failure, Result};
use crate::pointers::{Out, chain, chained, chained_mut, enumerate, enumerate_into, put_text};
use crate::registry::{self, LIMITS};

fn fill_chain(physical: &Physical, first: *const c_void) {
    for (kind, structure) in chain(first) {
        // SAFETY: the program asks for this structure, whose header gives its kind.
        unsafe { physical.values.fill(kind, registry::body(structure)) };
    }
}

pub fn features(physical: &Handle, out: *mut vk::PhysicalDeviceFeatures) -> Result {
    // SAFETY: `out` is a `VkPhysicalDeviceFeatures`, which is the body of that kind of structure.
    unsafe {
        physical.value.values.fill(vk::StructureType::PHYSICAL_DEVICE_FEATURES_2, out.cast())
    };
    Ok(())
}

pub fn features2(physical: &Handle, out: *mut c_void) -> Result {
    fill_chain(&physical.value, out);
    Ok(())
}

fn basic_properties(physical: &Physical) -> vk::PhysicalDeviceProperties {
    let is_unified = physical.profile.memory_types.iter().all(|memory| memory.device_local);
    let mut properties = vk::PhysicalDeviceProperties {
        api_version: vk::make_api_version(0, 1, physical.minor, vk::HEADER_VERSION),
        driver_version: 1,
        device_type: match is_unified {
            true => vk::PhysicalDeviceType::INTEGRATED_GPU,
            false => vk::PhysicalDeviceType::DISCRETE_GPU,
        },
        pipeline_cache_uuid: limits::UUID,
        ..Default::default()
    };
    put_text(
        &mut properties.device_name,
        &format!("tidegate simulator ({})", physical.profile.name),
    );
    // SAFETY: `LIMITS` stands for the type of this field.
    unsafe { physical.values.fill(LIMITS, (&raw mut properties.limits).cast()) };
    properties
}

pub fn properties(physical: &Handle, out: Out<vk::PhysicalDeviceProperties>) -> Result {
    out.set(basic_properties(&physical.value));
    Ok(())
}

pub fn properties2(physical: &Handle, out: &mut vk::PhysicalDeviceProperties2<'_>) -> Result {
    out.properties = basic_properties(&physical.value);
    fill_chain(&physical.value, out.p_next);
    Ok(())
}

pub fn extension(name: &str, spec_version: u32) -> vk::ExtensionProperties {
    let mut properties = vk::ExtensionProperties { spec_version, ..Default::default() };
    put_text(&mut properties.extension_name, name);
    properties
}

pub fn extensions(
    physical: &Handle,
    _layer: *const c_char,
    count: &mut u32,
    out: Out<vk::ExtensionProperties>,
) -> Result {
    enumerate_into(&physical.value.extensions, count, out, |place, it| {
        *place = extension(it.name, it.revision)
    })
}

fn family_list(physical: &Physical) -> Vec<vk::QueueFamilyProperties> {
    let info = &physical.profile.info;
    let families = physical.families.iter().enumerate().map(|(index, family)| {
        let mut queue_flags = vk::QueueFlags::TRANSFER;
        if family.computes {
            queue_flags |= vk::QueueFlags::COMPUTE;
        }
        // wgpu opens no device without it.
        if index == 0 {
            queue_flags |= vk::QueueFlags::GRAPHICS;
        }
        let is_timed = family.computes && info.features.has(Feature::Timestamps);
        vk::QueueFamilyProperties {
            queue_flags,
            queue_count: family.queues.len() as u32,
            timestamp_valid_bits: if is_timed { info.timestamp_bits } else { 0 },
            min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
        }
    });
    families.collect()
}

pub fn families(physical: &Handle, count: &mut u32, out: Out<vk::QueueFamilyProperties>) -> Result {
    enumerate(&family_list(&physical.value), count, out)
}

pub fn families2(
    physical: &Handle,
    count: &mut u32,
    out: Out<vk::QueueFamilyProperties2<'_>>,
) -> Result {
    enumerate_into(&family_list(&physical.value), count, out, |place, it| {
        place.queue_family_properties = *it
    })
}

fn memory_list(physical: &Physical) -> vk::PhysicalDeviceMemoryProperties {
    let mut all = vk::PhysicalDeviceMemoryProperties {
        memory_type_count: physical.profile.memory_types.len() as u32,
        memory_heap_count: physical.heaps.len().min(vk::MAX_MEMORY_HEAPS) as u32,
        ..Default::default()
    };
    for (place, memory) in all.memory_types.iter_mut().zip(&physical.profile.memory_types) {
        let index = physical
            .heaps
            .partition_point(|&heap| heap < memory.heap)
            .min(vk::MAX_MEMORY_HEAPS - 1);
        *place = vk::MemoryType { property_flags: memory_flags(memory), heap_index: index as u32 };
        all.memory_heaps[index].size = memory.heap_bytes;
        if memory.device_local {
            all.memory_heaps[index].flags = vk::MemoryHeapFlags::DEVICE_LOCAL;
        }
    }
    all
}

pub fn memory(physical: &Handle, out: Out<vk::PhysicalDeviceMemoryProperties>) -> Result {
    out.set(memory_list(&physical.value));
    Ok(())
}

pub fn memory2(physical: &Handle, out: &mut vk::PhysicalDeviceMemoryProperties2<'_>) -> Result {
    let physical = &physical.value;
    out.memory_properties = memory_list(physical);
    let Some(budget) = chained_mut::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT<'_>>(out.p_next)
    else {
        return Ok(());
    };
    budget.heap_budget = out.memory_properties.memory_heaps.map(|heap| heap.size);
    budget.heap_usage = Default::default();
    let gpus = crate::gpu::hold(&physical.gpus).clone();
    for gpu in gpus.iter().filter_map(Weak::upgrade) {
        for (usage, &heap) in budget.heap_usage.iter_mut().zip(&physical.heaps) {
            let used = gpu.lock().memory.budget(heap);
            *usage += used.map_or(0, |heap| heap.used_bytes);
        }
    }
    Ok(())
}

/// What images of a format can do, and what buffers can.
fn format_features(physical: &Physical, format: vk::Format) -> [vk::FormatFeatureFlags2; 2] {
    use vk::FormatFeatureFlags2 as Can;
    let Some((format, support)) = physical.format(format) else { return Default::default() };
    let features = physical.profile.info.features;
    let stored_with = |feature| support.storage && features.has(feature);
    let is_atomic = support.storage
        && match format.name() {
            "R32Float" => features.has(Feature::ImageFloat32Atomics),
            name => name.starts_with("R32"),
        };
    let (read, write) = (Can::STORAGE_READ_WITHOUT_FORMAT, Can::STORAGE_WRITE_WITHOUT_FORMAT);
    let uses = [
        (true, Can::TRANSFER_SRC | Can::TRANSFER_DST, Can::empty()),
        (support.sampled, Can::SAMPLED_IMAGE, Can::UNIFORM_TEXEL_BUFFER),
        (support.linear_filter, Can::SAMPLED_IMAGE_FILTER_LINEAR, Can::empty()),
        (support.storage, Can::STORAGE_IMAGE, Can::STORAGE_TEXEL_BUFFER),
        (is_atomic, Can::STORAGE_IMAGE_ATOMIC, Can::STORAGE_TEXEL_BUFFER_ATOMIC),
        (stored_with(Feature::ImageReadWithoutFormat), read, read),
        (stored_with(Feature::ImageWriteWithoutFormat), write, write),
    ];
    uses.into_iter()
        .filter(|it| it.0)
        .fold(Default::default(), |all, it| [all[0] | it.1, all[1] | it.2])
}

fn older_format_features(features: [vk::FormatFeatureFlags2; 2]) -> vk::FormatProperties {
    let [images, buffer_features] =
        features.map(|it| vk::FormatFeatureFlags::from_raw(it.as_raw() as u32 & 0x7fff_ffff));
    vk::FormatProperties {
        linear_tiling_features: images,
        optimal_tiling_features: images,
        buffer_features,
    }
}

pub fn format(physical: &Handle, format: vk::Format, out: Out<vk::FormatProperties>) -> Result {
    out.set(older_format_features(format_features(&physical.value, format)));
    Ok(())
}

pub fn format2(
    physical: &Handle,
    format: vk::Format,
    out: &mut vk::FormatProperties2<'_>,
) -> Result {
    let features = format_features(&physical.value, format);
    out.format_properties = older_format_features(features);
    if let Some(wide) = chained_mut::<vk::FormatProperties3<'_>>(out.p_next) {
        [wide.optimal_tiling_features, wide.buffer_features] = features;
        wide.linear_tiling_features = wide.optimal_tiling_features;
    }
    Ok(())
}

fn image_limits(
    physical: &Physical,
    asked: &vk::PhysicalDeviceImageFormatInfo2<'_>,
) -> Option<vk::ImageFormatProperties> {
    use vk::{ImageCreateFlags as Flags, ImageUsageFlags as Usage};
    let (_, support) = physical.format(asked.format)?;
    let is_any_usage = asked.flags.contains(Flags::EXTENDED_USAGE);
    let usages = [(support.sampled, Usage::SAMPLED), (support.storage, Usage::STORAGE)];
    let usages = usages.into_iter().filter(|it| it.0 || is_any_usage);
    let usages = usages.fold(Usage::TRANSFER_SRC | Usage::TRANSFER_DST, |all, it| all | it.1);
    let flags =
        Flags::MUTABLE_FORMAT | Flags::ALIAS | Flags::EXTENDED_USAGE | Flags::CUBE_COMPATIBLE;
    let external = chained::<vk::PhysicalDeviceExternalImageFormatInfo<'_>>(asked.p_next);
    let info = &physical.profile.info;
    let ([width, height, depth], max_array_layers) = match asked.ty {
        vk::ImageType::TYPE_1D => ([info.max_extent_1d, 1, 1], info.max_layers),
        vk::ImageType::TYPE_2D => ([info.max_extent_2d, info.max_extent_2d, 1], info.max_layers),
        _ => ([info.max_extent_3d; 3], 1),
    };
    let is_met = usages.contains(asked.usage)
        && flags.contains(asked.flags)
        && external.is_none_or(|it| it.handle_type.is_empty());
    is_met.then(|| vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: width.max(1).ilog2() + 1,
        max_array_layers,
        sample_counts: vk::SampleCountFlags::TYPE_1,
        max_resource_size: info.max_allocation_bytes.max(1 << 31),
    })
}

pub fn image_format(
    physical: &Handle,
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: vk::ImageUsageFlags,
    flags: vk::ImageCreateFlags,
    out: Out<vk::ImageFormatProperties>,
) -> Result {
    let asked = vk::PhysicalDeviceImageFormatInfo2 {
        format,
        ty,
        tiling,
        usage,
        flags,
        ..Default::default()
    };
    let mut answer = vk::ImageFormatProperties2::default();
    let result = image_format2(physical, &asked, &mut answer);
    out.set(answer.image_format_properties);
    result
}

pub fn image_format2(
    physical: &Handle,
    asked: &vk::PhysicalDeviceImageFormatInfo2<'_>,
    out: &mut vk::ImageFormatProperties2<'_>,
) -> Result {
    let limits = image_limits(&physical.value, asked);
    out.image_format_properties = limits.unwrap_or_default();
    Ok(limits.map(drop).ok_or(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)?)
}

pub fn external_buffer(
    physical: &Handle,
    asked: &vk::PhysicalDeviceExternalBufferInfo<'_>,
    out: &mut vk::ExternalBufferProperties<'_>,
) -> Result {
    let answer = &mut out.external_memory_properties;
    *answer = vk::ExternalMemoryProperties::default().compatible_handle_types(asked.handle_type);
    if asked.handle_type == vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT
        && physical.value.profile.info.features.has(Feature::HostImport)
    {
        answer.external_memory_features = vk::ExternalMemoryFeatureFlags::IMPORTABLE;
    }
    Ok(())
}

/// No semaphore can be shared, and no fence, whose structure has the same layout.
pub fn external_semaphore(
    _: &Handle,
    _asked: *const c_void,
    out: &mut vk::ExternalSemaphoreProperties<'_>,
) -> Result {
    *out = vk::ExternalSemaphoreProperties {
        s_type: out.s_type,
        p_next: out.p_next,
        ..Default::default()
    };
    Ok(())
}

pub fn sparse_formats(
    _: &Handle,
    _: vk::Format,
    _: vk::ImageType,
    _: vk::SampleCountFlags,
    _: vk::ImageUsageFlags,
    _: vk::ImageTiling,
    count: Out<u32>,
) -> Result {
    count.set(0);
    Ok(())
}

pub fn sparse_formats2(_: &Handle, _asked: *const c_void, count: Out<u32>) -> Result {
    count.set(0);
    Ok(())
}

pub fn tools(_: &Handle, count: Out<u32>) -> Result {
    count.set(0);
    Ok(())
}

pub fn can_present(_: &Handle, _family: u32, _: vk::SurfaceKHR, out: Out<vk::Bool32>) -> Result {
    out.set(vk::FALSE);
    Ok(())
}

pub fn about_surface(_: &Handle) -> Result {
    Err(Failure::Refusal(
        vk::Result::ERROR_SURFACE_LOST_KHR,
        "the simulator lacks presentation".into(),
    ))
}

fn component(scalar: ScalarType) -> vk::ComponentTypeKHR {
    use ScalarType::*;
    let width = |bits: u8| bits.max(8).ilog2() as i32 - 3;
    vk::ComponentTypeKHR::from_raw(match scalar {
        Float(bits) => width(bits) - 1,
        Sint(bits) => width(bits) + 3,
        Uint(bits) => width(bits) + 7,
        BFloat16 => 1_000_141_000,
        Float8E4M3 => 1_000_491_002,
        Float8E5M2 => 1_000_491_003,
        _ => i32::MAX,
    })
}

pub fn matrices(
    physical: &Handle,
    count: &mut u32,
    out: Out<vk::CooperativeMatrixPropertiesKHR<'_>>,
) -> Result {
    let is_fixed =
        |shape: &&MatrixShape| shape.workgroup_invocations.is_none() && shape.max_extent.is_none();
    let shapes: Vec<_> = physical.value.profile.matrix_shapes.iter().filter(is_fixed).collect();
    enumerate_into(&shapes, count, out, |place, shape| {
        [place.m_size, place.n_size, place.k_size] = shape.extent;
        [place.a_type, place.b_type, place.c_type, place.result_type] =
            shape.components.map(component);
        (place.saturating_accumulation, place.scope) =
            (shape.saturating.into(), vk::ScopeKHR::SUBGROUP);
    })
}
