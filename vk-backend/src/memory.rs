//! Memory types and blocks. A host-visible block is mapped from allocation until it is freed.

use crate::device::Device;
use crate::error::{During, check_limit, failure};
use crate::extension::Extension;
use crate::instance::Instance;
use alloc::alloc::{Layout, alloc_zeroed, dealloc};
use alloc::vec::Vec;
use ash::vk::{self, MemoryPropertyFlags as Flags};
use core::ops::Range;
use core::ptr::NonNull;
use tidegate_core::backend::{MemoryBudget, Requirements};
use tidegate_core::{ErrorKind, MemoryType, Result};

/// The types that ordinary buffers and images can use, with Vulkan's index for each.
pub(crate) fn usable_types(
    instance: &Instance,
    physical: vk::PhysicalDevice,
) -> (Vec<u32>, Vec<MemoryType>) {
    // SAFETY: the handle is this instance's.
    plain_types(&unsafe { instance.raw.get_physical_device_memory_properties(physical) })
}

fn plain_types(all: &vk::PhysicalDeviceMemoryProperties) -> (Vec<u32>, Vec<MemoryType>) {
    // Any other flag (protected, lazy, AMD's device-coherent) needs a feature or a special use.
    let plain =
        Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    // So does a heap of tile memory (VUID-vkAllocateMemory-tileMemoryHeap-10976).
    let plain_heap = vk::MemoryHeapFlags::DEVICE_LOCAL | vk::MemoryHeapFlags::MULTI_INSTANCE;
    let types = (0..).zip(all.memory_types_as_slice());
    let describe = |(index, native): (u32, &vk::MemoryType)| {
        let (heap, flags) = (all.memory_heaps[native.heap_index as usize], native.property_flags);
        let mut memory_type = MemoryType::device(native.heap_index, heap.size);
        memory_type.device_local = flags.contains(Flags::DEVICE_LOCAL);
        memory_type.host_visible = flags.contains(Flags::HOST_VISIBLE);
        memory_type.coherent = flags.contains(Flags::HOST_COHERENT);
        memory_type.cached = flags.contains(Flags::HOST_CACHED);
        (plain.contains(flags) && plain_heap.contains(heap.flags)).then_some((index, memory_type))
    };
    types.filter_map(describe).unzip()
}

/// A block of device memory.
pub struct Memory {
    pub(crate) handle: vk::DeviceMemory,
    bytes: u64,
    shadow: Option<Shadow>,
}

/// A stand-in for the host's cache, so that a missing flush or invalidate gives wrong bytes.
struct Shadow {
    copy: NonNull<u8>,
    layout: Layout,
    mapped: NonNull<u8>,
}

// SAFETY: the shadow owns its copy, and a mapping is valid on every thread.
unsafe impl Send for Shadow {}

impl Shadow {
    fn new(mapped: NonNull<u8>, bytes: u64) -> Option<Self> {
        // As aligned as Vulkan promises a mapping to be.
        let layout = Layout::from_size_align(usize::try_from(bytes.max(1)).ok()?, 64).ok()?;
        // SAFETY: the size is not zero.
        let copy = NonNull::new(unsafe { alloc_zeroed(layout) })?;
        Some(Self { copy, layout, mapped })
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { dealloc(self.copy.as_ptr(), self.layout) };
    }
}

/// Allocates blocks, and keeps their number within the device's limit.
pub(crate) struct Blocks {
    live: u32,
    shadowed: bool,
}

impl Blocks {
    pub(crate) fn new(shadowed: bool) -> Self {
        Self { live: 0, shadowed }
    }

    /// # Safety
    /// `memory_type` is one of the adapter's, and `bytes` is within its largest allocation.
    pub(crate) unsafe fn allocate(
        &mut self,
        device: &Device,
        memory_type: u32,
        bytes: u64,
    ) -> Result<(Memory, Option<NonNull<u8>>)> {
        // SAFETY: the caller's promise.
        let handle = unsafe { self.allocate_raw(device, memory_type, bytes, None) }?;
        let mut memory = Memory { handle, bytes, shadow: None };
        if !device.adapter.memory_types()[memory_type as usize].host_visible {
            return Ok((memory, None));
        }
        // SAFETY: the block is new and host-visible, and nothing is bound to it.
        unsafe {
            let start = self.map(device, &mut memory).inspect_err(|_| self.free(device, handle))?;
            Ok((memory, Some(start)))
        }
    }

    /// # Safety
    /// As for `allocate`; `import` names memory that suits the type and outlives the block.
    pub(crate) unsafe fn allocate_raw(
        &mut self,
        device: &Device,
        memory_type: u32,
        bytes: u64,
        import: Option<&mut vk::ImportMemoryHostPointerInfoEXT<'_>>,
    ) -> Result<vk::DeviceMemory> {
        // Passing either limit is invalid usage, which a driver need not answer with an error.
        let heap_bytes = device.adapter.memory_types()[memory_type as usize].heap_bytes;
        check_limit(ErrorKind::OutOfMemory, "the size of the heap", bytes, heap_bytes)?;
        let (count, max) = (self.live, device.properties.limits.max_memory_allocation_count);
        let name = "maxMemoryAllocationCount";
        check_limit(ErrorKind::OutOfMemory, name, u64::from(count) + 1, max.into())?;
        let mut info = vk::MemoryAllocateInfo::default()
            .allocation_size(bytes)
            .memory_type_index(device.native_types[memory_type as usize]);
        let mut flags = vk::MemoryAllocateFlagsInfo::default();
        if device.buffer_address.is_some() {
            flags.flags = vk::MemoryAllocateFlags::DEVICE_ADDRESS;
            info = info.push_next(&mut flags);
        }
        if let Some(import) = import {
            info = info.push_next(import);
        }
        // SAFETY: the caller's promise, and the checks above.
        let handle =
            unsafe { device.raw.allocate_memory(&info, None) }.during("vkAllocateMemory")?;
        self.live += 1;
        Ok(handle)
    }

    /// # Safety
    /// The block is host-visible and not mapped.
    unsafe fn map(&self, device: &Device, memory: &mut Memory) -> Result<NonNull<u8>> {
        let flags = vk::MemoryMapFlags::empty();
        // SAFETY: the caller's promise.
        let start = unsafe { device.raw.map_memory(memory.handle, 0, vk::WHOLE_SIZE, flags) };
        let no_room = || failure("vkMapMemory", vk::Result::ERROR_MEMORY_MAP_FAILED);
        let start = NonNull::new(start.during("vkMapMemory")?.cast()).ok_or_else(no_room)?;
        if !self.shadowed {
            return Ok(start);
        }
        Ok(memory.shadow.insert(Shadow::new(start, memory.bytes).ok_or_else(no_room)?).copy)
    }

    /// # Safety
    /// The block came from `self`, and the device does not use it.
    pub(crate) unsafe fn free(&mut self, device: &Device, handle: vk::DeviceMemory) {
        // SAFETY: the caller's promise. Freeing unmaps.
        unsafe { device.raw.free_memory(handle, None) };
        self.live -= 1;
    }
}

impl Memory {
    /// # Safety
    /// The block is mapped, and `range` is whole atoms that start in it and that nothing else uses.
    pub(crate) unsafe fn flush(&self, device: &Device, range: Range<u64>) -> Result<()> {
        let range = self.clamp(range);
        // SAFETY: the caller's promise. A shadow is as long as its block.
        unsafe {
            if let Some(shadow) = &self.shadow {
                copy_range(shadow.copy, shadow.mapped, &range);
            }
            device.raw.flush_mapped_memory_ranges(&[range]).during("vkFlushMappedMemoryRanges")
        }
    }

    /// # Safety
    /// As for `flush`.
    pub(crate) unsafe fn invalidate(&self, device: &Device, range: Range<u64>) -> Result<()> {
        let range = self.clamp(range);
        // SAFETY: the caller's promise. A shadow is as long as its block.
        unsafe {
            (device.raw.invalidate_mapped_memory_ranges(&[range]))
                .during("vkInvalidateMappedMemoryRanges")?;
            if let Some(shadow) = &self.shadow {
                copy_range(shadow.mapped, shadow.copy, &range);
            }
        }
        Ok(())
    }

    /// A block may end inside an atom, and then Vulkan wants the range to end with it.
    fn clamp(&self, range: Range<u64>) -> vk::MappedMemoryRange<'static> {
        let bytes = range.end.min(self.bytes) - range.start;
        vk::MappedMemoryRange::default().memory(self.handle).offset(range.start).size(bytes)
    }
}

/// # Safety
/// `range` lies in both allocations, which are distinct.
unsafe fn copy_range(from: NonNull<u8>, to: NonNull<u8>, range: &vk::MappedMemoryRange<'_>) {
    let (offset, bytes) = (range.offset as usize, range.size as usize);
    // SAFETY: the caller's promise.
    unsafe { from.add(offset).copy_to_nonoverlapping(to.add(offset), bytes) };
}

impl Device {
    /// Vulkan's requirements, with the memory types numbered as the adapter lists them.
    #[inline]
    pub(crate) fn requirements(&self, native: vk::MemoryRequirements) -> Requirements {
        let types = self.native_types.iter().rev();
        let bits = types.fold(0, |bits, index| bits << 1 | native.memory_type_bits >> index & 1);
        Requirements::new(native.size, native.alignment, bits)
    }

    pub(crate) fn memory_budget(&self, heap: u32) -> Option<MemoryBudget> {
        if !self.extensions.has(Extension::MemoryBudget) {
            return None;
        }
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut all = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        // SAFETY: the device has the extension.
        unsafe {
            self.instance.raw.get_physical_device_memory_properties2(self.physical, &mut all)
        };
        let index = heap as usize;
        (heap < all.memory_properties.memory_heap_count)
            .then(|| MemoryBudget::new(budget.heap_usage[index], budget.heap_budget[index]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_and_heaps_that_need_a_feature_are_left_out() {
        const TILE_MEMORY: vk::MemoryHeapFlags = vk::MemoryHeapFlags::from_raw(8);
        let heaps = [vk::MemoryHeapFlags::empty(), TILE_MEMORY].map(|flags| vk::MemoryHeap {
            size: 1 << 20,
            flags: flags | vk::MemoryHeapFlags::DEVICE_LOCAL,
        });
        let types = [(1, Flags::DEVICE_LOCAL), (0, Flags::PROTECTED), (0, Flags::DEVICE_LOCAL)]
            .map(|(heap_index, property_flags)| vk::MemoryType { heap_index, property_flags });
        let all = vk::PhysicalDeviceMemoryProperties::default();
        let (native, described) = plain_types(&all.memory_heaps(&heaps).memory_types(&types));
        assert_eq!((&*native, &*described), (&[2][..], &[MemoryType::device(0, 1 << 20)][..]));
    }
}
