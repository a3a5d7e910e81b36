//! Allocates, imports, maps and flushes `VkDeviceMemory`, and says what memory a resource needs.

use ash::vk;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::NonNull;
use tidegate_sim::device::{self, Id, Kind};

use crate::device::Call;
use crate::failure::{Failure, Result, mistake, require};
use crate::pointers::{Allocator, Out, chained, chained_mut, list};

pub struct Memory {
    block: Id,
    bytes: u64,
    is_imported: bool,
    /// What the program has mapped.
    mapped: Option<Range<u64>>,
}

/// The range that Vulkan's offset and size name in something of `bytes`.
pub fn range(offset: u64, size: u64, bytes: u64) -> Range<u64> {
    offset..if size == vk::WHOLE_SIZE { bytes } else { offset.saturating_add(size) }
}

pub fn allocate(
    call: Call<'_>,
    info: &vk::MemoryAllocateInfo<'_>,
    _: Allocator,
    out: Out<vk::DeviceMemory>,
) -> Result {
    out.set(vk::DeviceMemory::null());
    let (physical, bytes) = (&call.device.physical, info.allocation_size);
    let memory_type = physical.profile.memory_types.get(info.memory_type_index as usize);
    let memory_type = memory_type.ok_or_else(|| mistake("there is no such memory type"))?;
    require(bytes > 0, "the size is zero")?;
    let import = chained::<vk::ImportMemoryHostPointerInfoEXT<'_>>(info.p_next);
    let import = import
        .filter(|it| !it.handle_type.is_empty())
        .and_then(|it| NonNull::new(it.p_host_pointer));
    call.attempt(device::Call::Allocate)?;
    let block = match import {
        // A kernel's thread would fault on a closed page, and wait for the lock of its own device.
        Some(start) if crate::gpu::is_trapped(start.addr().get()) => Err(Failure::Refusal(
            vk::Result::ERROR_INVALID_EXTERNAL_HANDLE,
            "the simulator cannot import a pointer that vkMapMemory gave".into(),
        ))?,
        // SAFETY: Vulkan makes the program keep these bytes until it frees the memory.
        Some(start) => unsafe { call.gpu().memory.import(start.cast(), bytes) },
        None if bytes > physical.profile.info.max_allocation_bytes => {
            Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?
        }
        None => call.gpu().allocate(memory_type, bytes)?,
    };
    out.set(call.objects().add(Memory {
        block,
        bytes,
        is_imported: import.is_some(),
        mapped: None,
    }));
    Ok(())
}

pub fn free(call: Call<'_>, memory: vk::DeviceMemory, _: Allocator) -> Result {
    call.destroy(&mut call.objects(), memory, |gpu, memory, _| gpu.free(memory.block))
}

pub fn map(
    call: Call<'_>,
    memory: vk::DeviceMemory,
    offset: u64,
    size: u64,
    _flags: u32,
    out: Out<*mut c_void>,
) -> Result {
    let try_map = || {
        let mut objects = call.objects();
        let memory = objects.get_mut(memory)?;
        let range = range(offset, size, memory.bytes);
        require(!range.is_empty() && range.end <= memory.bytes, "the range leaves the memory")?;
        let mut gpu = call.gpu();
        let start = if memory.is_imported {
            gpu.memory.mapped(memory.block)
        } else {
            gpu.map(memory.block)
        };
        let start = start.ok_or_else(|| mistake("the memory is not host-visible"))?;
        memory.mapped = Some(range);
        Ok(start.as_ptr().wrapping_add(offset as usize))
    };
    call.attempt(device::Call::Query)?;
    // With no pointer to give, even a finding has to fail the call.
    let start =
        try_map().map_err(|failure| (call.fail(failure), vk::Result::ERROR_MEMORY_MAP_FAILED).1)?;
    out.set(start.cast());
    Ok(())
}

pub fn unmap(call: Call<'_>, memory: vk::DeviceMemory) -> Result {
    require(call.objects().get_mut(memory)?.mapped.take().is_some(), "the memory is not mapped")
}

/// Flushes if `TO_DEVICE`, or else invalidates.
pub fn synchronize<const TO_DEVICE: bool>(
    call: Call<'_>,
    count: u32,
    ranges: *const vk::MappedMemoryRange<'_>,
) -> Result {
    call.attempt(device::Call::Query)?;
    for &vk::MappedMemoryRange { memory, offset, size, .. } in list(ranges, count) {
        let objects = call.objects();
        let memory = objects.get(memory)?;
        let mapped = memory.mapped.as_ref().ok_or_else(|| mistake("the memory is not mapped"))?;
        let range = range(offset, size, mapped.end);
        if !range.is_empty() {
            call.gpu().synchronize(memory.block, &range, TO_DEVICE)?;
        }
    }
    Ok(())
}

pub fn host_pointer(
    call: Call<'_>,
    _kind: u32,
    _: *const c_void,
    out: &mut vk::MemoryHostPointerPropertiesEXT<'_>,
) -> Result {
    let types = call.device.physical.profile.memory_types.iter();
    out.memory_type_bits = crate::physical::bits(types.map(|it| it.host_visible && it.coherent));
    Ok(())
}

pub fn bind(call: Call<'_>, resource: Id, memory: vk::DeviceMemory, offset: u64) -> Result {
    let block = call.objects().get(memory)?.block;
    call.attempt(device::Call::Create)?;
    Ok(call.gpu().memory.bind(resource, block, offset)?)
}

pub fn requirements(call: Call<'_>, kind: Kind, bytes: u64) -> vk::MemoryRequirements {
    let needs = call.gpu().memory.requirements(kind, bytes);
    vk::MemoryRequirements {
        size: needs.bytes,
        alignment: needs.alignment,
        memory_type_bits: needs.memory_types,
    }
}

pub fn put_requirements(
    call: Call<'_>,
    kind: Kind,
    bytes: u64,
    out: &mut vk::MemoryRequirements2<'_>,
) -> Result {
    out.memory_requirements = requirements(call, kind, bytes);
    if let Some(dedicated) = chained_mut::<vk::MemoryDedicatedRequirements<'_>>(out.p_next) {
        (dedicated.prefers_dedicated_allocation, dedicated.requires_dedicated_allocation) =
            (vk::FALSE, vk::FALSE);
    }
    Ok(())
}

/// No image is sparse.
pub fn sparse_requirements<Asked>(_: Call<'_>, _: Asked, count: Out<u32>) -> Result {
    count.set(0);
    Ok(())
}
