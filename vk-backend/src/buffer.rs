//! Buffers: ours, the application's, and those made of host memory. Only ours are destroyed.

use crate::device::Device;
use crate::error::{During, unsupported};
use crate::instance::Instance;
use crate::memory::Blocks;
use ash::vk::{self, BufferUsageFlags as Usage, Handle};
use core::ptr::NonNull;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tidegate_core::backend::Requirements;
use tidegate_core::{Feature, Features, Result};

const HOST_HANDLE: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

#[inline]
fn every_use(has_addresses: bool) -> Usage {
    let transfer = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    let texels = Usage::STORAGE_TEXEL_BUFFER | Usage::UNIFORM_TEXEL_BUFFER;
    let bound = Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | texels;
    let address = if has_addresses { Usage::SHADER_DEVICE_ADDRESS } else { Usage::empty() };
    transfer | bound | address | Usage::INDIRECT_BUFFER
}

/// A `VkBuffer`, as the core holds it.
#[derive(Debug)]
pub struct VulkanBuffer {
    pub(crate) handle: vk::Buffer,
    /// The import that it was made of, or null.
    imported: vk::DeviceMemory,
    pub(crate) owned: bool,
    /// Its address once that was asked for, else 0. Some targets have no wider atomic.
    address: AtomicUsize,
}

impl VulkanBuffer {
    /// Wraps the application's `VkBuffer` for `Context::import_buffer`. It is never destroyed.
    ///
    /// # Safety
    /// It belongs to the backend's device, has memory, and outlives the work that uses it. Its
    /// usage flags cover every use that it gets, and taking its address is one. It is concurrent
    /// among the backend's queue families, or owned by the only one.
    pub unsafe fn from_raw(buffer: u64) -> Self {
        let handle = vk::Buffer::from_raw(buffer);
        Self { handle, imported: vk::DeviceMemory::null(), owned: false, address: 0.into() }
    }

    /// The `VkBuffer`. One of ours has storage, uniform, texel, indirect and transfer usage, and
    /// an address if the device has those.
    pub fn raw(&self) -> u64 {
        self.handle.as_raw()
    }

    /// # Safety
    /// The buffer has memory.
    #[inline]
    pub(crate) unsafe fn address(&self, device: &Device) -> u64 {
        if let known @ 1.. = self.address.load(Relaxed) {
            return known as u64;
        }
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.handle);
        // SAFETY: the caller's promise. Ours have the usage, and `from_raw` was promised it.
        let address =
            device.buffer_address.map_or(0, |query| unsafe { query(device.raw.handle(), &info) });
        self.address.store(address.try_into().unwrap_or(0), Relaxed);
        address
    }

    /// # Safety
    /// `bytes` is within the device's limit and not zero; `external` is importable.
    #[inline]
    pub(crate) unsafe fn create(
        device: &Device,
        bytes: u64,
        external: Option<&mut vk::ExternalMemoryBufferCreateInfo<'_>>,
    ) -> Result<(Self, Requirements)> {
        let usage = every_use(device.buffer_address.is_some());
        let mut info = vk::BufferCreateInfo::default().size(bytes).usage(usage);
        if device.families.len() > 1 {
            info = info.sharing_mode(vk::SharingMode::CONCURRENT);
            info = info.queue_family_indices(&device.families);
        }
        if let Some(external) = external {
            info = info.push_next(external);
        }
        // SAFETY: the caller's promise.
        unsafe {
            let handle = device.raw.create_buffer(&info, None).during("vkCreateBuffer")?;
            let needs = device.requirements(device.raw.get_buffer_memory_requirements(handle));
            Ok((Self { owned: true, ..Self::from_raw(handle.as_raw()) }, needs))
        }
    }

    /// # Safety
    /// The buffer is new, and the place meets its requirements.
    #[inline]
    pub(crate) unsafe fn bind(
        &mut self,
        device: &Device,
        memory: vk::DeviceMemory,
        offset: u64,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { device.raw.bind_buffer_memory(self.handle, memory, offset) }
            .during("vkBindBufferMemory")
    }

    /// # Safety
    /// The device can import, and the range is aligned for that and outlives the buffer.
    pub(crate) unsafe fn import(
        device: &Device,
        blocks: &mut Blocks,
        start: NonNull<u8>,
        bytes: u64,
    ) -> Result<Self> {
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST_HANDLE);
        let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(HOST_HANDLE)
            .host_pointer(start.as_ptr().cast());
        // SAFETY: the caller's promise; the type is one that both the buffer and the range allow.
        unsafe {
            let (mut buffer, needs) = Self::create(device, bytes, Some(&mut external))?;
            let bound = import_type(device, start, bytes, needs).and_then(|memory_type| {
                let memory = blocks.allocate_raw(device, memory_type, bytes, Some(&mut import))?;
                buffer.imported = memory;
                buffer.bind(device, memory, 0)
            });
            match bound {
                Ok(()) => Ok(buffer),
                Err(error) => {
                    buffer.destroy(device, blocks);
                    Err(error)
                }
            }
        }
    }

    /// # Safety
    /// The device does not use the buffer.
    #[inline]
    pub(crate) unsafe fn destroy(self, device: &Device, blocks: &mut Blocks) {
        // SAFETY: the caller's promise, and both objects are ours.
        unsafe {
            if self.owned {
                device.raw.destroy_buffer(self.handle, None);
            }
            if !self.imported.is_null() {
                blocks.free(device, self.imported);
            }
        }
    }
}

/// Whether our buffers can be made of host memory, on a device that has the extension.
pub(crate) fn can_import(instance: &Instance, physical: vk::PhysicalDevice, has: Features) -> bool {
    let info = vk::PhysicalDeviceExternalBufferInfo::default();
    let info = info.usage(every_use(has.has(Feature::DeviceAddresses))).handle_type(HOST_HANDLE);
    let mut found = vk::ExternalBufferProperties::default();
    // SAFETY: the device knows the handle type.
    unsafe {
        instance.raw.get_physical_device_external_buffer_properties(physical, &info, &mut found);
    }
    let features = found.external_memory_properties.external_memory_features;
    features.contains(vk::ExternalMemoryFeatureFlags::IMPORTABLE)
        && !features.contains(vk::ExternalMemoryFeatureFlags::DEDICATED_ONLY)
}

/// A coherent memory type that suits both the range and its buffer.
///
/// # Safety
/// As for [`VulkanBuffer::import`].
unsafe fn import_type(
    device: &Device,
    start: NonNull<u8>,
    bytes: u64,
    needs: Requirements,
) -> Result<u32> {
    let host = ash::ext::external_memory_host::Device::new(&device.instance.raw, &device.raw);
    let query = host.fp().get_memory_host_pointer_properties_ext;
    let mut range = vk::MemoryHostPointerPropertiesEXT::default();
    // SAFETY: the caller's promise.
    let (result, all) = unsafe {
        let result = query(device.raw.handle(), HOST_HANDLE, start.as_ptr().cast(), &mut range);
        (result, device.instance.raw.get_physical_device_memory_properties(device.physical))
    };
    result.result().during("vkGetMemoryHostPointerPropertiesEXT")?;
    // The adapter's own list hides coherence when that is masked.
    let suits = |&(index, &native): &(u32, &u32)| {
        let flags = all.memory_types[native as usize].property_flags;
        needs.memory_types >> index & range.memory_type_bits >> native & 1 != 0
            && flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT)
    };
    match (0..).zip(&device.native_types).find(suits) {
        Some((index, _)) if needs.bytes <= bytes => Ok(index),
        _ => Err(unsupported("importing this memory")),
    }
}
