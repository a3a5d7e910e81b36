//! Sharing with a Vulkan application
//!
//! From here on, calls need an operating system.
//! What is lent is never destroyed, and must outlive the work that uses it.

use super::mappings::hand_over;
use crate::hosted::Hosted;
use crate::labels::lasting;
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::ptr;
use tidegate::backend::ExternalSemaphore;
use tidegate::vk::{GetInstanceProcAddr, LentDevice, RawDevice, VulkanBuffer, VulkanImage};
use tidegate::{AnyBackend, Either, Error, ErrorKind, Features, Result, Vulkan};
use tidegate_c::arguments::{Output, check_flags, described, invalid, null};
use tidegate_c::calls::*;
use tidegate_c::host::{Enter, Gpu};

pub type tg_function = Option<unsafe extern "C" fn()>;

pub type tg_vulkan_flags = u32;
/// The feature timelineSemaphore is enabled.
pub const TG_VULKAN_TIMELINE_SEMAPHORES: tg_vulkan_flags = 1;

/// Vulkan cannot be asked what was enabled, so tidegate uses only what is declared here.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_vulkan_device {
    pub size: usize,
    pub get_instance_proc_addr: tg_function,
    pub instance: *mut c_void,
    pub physical_device: *mut c_void,
    pub device: *mut c_void,
    pub queue: *mut c_void,
    pub queue_family: u32,
    /// As in its VkApplicationInfo.
    pub api_version: u32,
    pub flags: tg_vulkan_flags,
    /// Names as for tg_device_supports, ended by null.
    pub features: *const *const c_char,
    /// Those of the instance and the device, ended by null.
    pub extensions: *const *const c_char,
    /// Give both or neither. They must not call tidegate.
    /// Without them, leave the queue alone during each call.
    pub lock_queue: tg_hook_fn,
    pub unlock_queue: tg_hook_fn,
    pub user: *mut c_void,
}

const NOT_VULKAN: Error = Error::new(ErrorKind::Unsupported, "this context is on the simulator");

unsafe fn names(list: *const *const c_char) -> impl Iterator<Item = *const c_char> {
    let indices = (0..).take_while(move |_| !list.is_null());
    indices.map(move |index| list.add(index).read_unaligned()).take_while(|name| !name.is_null())
}

impl tg_vulkan_device {
    pub(crate) unsafe fn get(&self) -> Result<LentDevice> {
        check_flags(self.flags, TG_VULKAN_TIMELINE_SEMAPHORES)?;
        let loader = self.get_instance_proc_addr.ok_or(null("get_instance_proc_addr"))?;
        // SAFETY: the header makes the caller pass `vkGetInstanceProcAddr`, which C casts to this type.
        let loader = transmute::<unsafe extern "C" fn(), GetInstanceProcAddr>(loader);
        let handles = [self.instance, self.physical_device, self.device, self.queue];
        let [instance, physical, device, queue] = handles.map(|it| it.expose_provenance() as u64);
        let raw = RawDevice::new(loader, instance, physical, device, queue, self.queue_family);
        let features = names(self.features).map(|name| feature_named(name));
        let extensions: Vec<_> = names(self.extensions).map(|name| CStr::from_ptr(name)).collect();
        let lent = LentDevice::new(raw, self.api_version)
            .features(features.collect::<Result<Features>>()?)
            .extensions(&extensions)
            .timeline_semaphores(self.flags != 0);
        let user = self.user.expose_provenance();
        match (self.lock_queue, self.unlock_queue) {
            (None, None) => Ok(lent),
            (Some(lock), Some(unlock)) => Ok(lent.queue_lock(move |use_queue| {
                lock(ptr::with_exposed_provenance_mut(user));
                use_queue();
                unlock(ptr::with_exposed_provenance_mut(user));
            })),
            _ => Err(invalid("`lock_queue` and `unlock_queue` go together", "")),
        }
    }
}

fn with_vulkan<T>(gpu: &Gpu<Hosted>, look: impl FnOnce(&Vulkan) -> T) -> Result<T> {
    gpu.context().with_backend(|backend| match backend {
        AnyBackend::Vulkan(vulkan) => Ok(look(vulkan)),
        _ => Err(NOT_VULKAN),
    })
}

fn not_null(handle: u64, name: &'static str) -> Result<u64> {
    if handle == 0 { Err(null(name)) } else { Ok(handle) }
}

/// Sets the loader, the handles and the queue family, and zeroes the rest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_vulkan_handles(
    gpu: Anywhere,
    device: *mut tg_vulkan_device,
) -> tg_result {
    gpu.run::<Hosted>(|gpu| {
        let (out, size) = Output::sized(device, "device")?;
        let raw = with_vulkan(gpu, Vulkan::raw_device)?;
        let pointer = |handle: u64| ptr::with_exposed_provenance_mut(handle as usize);
        out.set(Ok(tg_vulkan_device {
            size,
            get_instance_proc_addr: transmute::<GetInstanceProcAddr, tg_function>(raw.loader),
            instance: pointer(raw.instance),
            physical_device: pointer(raw.physical_device),
            device: pointer(raw.device),
            queue: pointer(raw.queue),
            queue_family: raw.queue_family,
            // SAFETY: the other fields are integers, raw pointers and optional functions.
            ..std::mem::zeroed()
        }))
    })
}

/// Gives the VkBuffer. A new buffer is zeroed only by the first command that uses it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_vulkan_buffer(
    gpu: Anywhere,
    buffer: tg_buffer,
    vk_buffer: *mut u64,
) -> tg_result {
    gpu.run::<Hosted>(|gpu| {
        let vk_buffer = Output::required(vk_buffer, "vk_buffer")?;
        vk_buffer.set(gpu.context().with_native_buffer(buffer.get()?, |native| match native {
            Either::Vulkan(buffer) => Ok(buffer.raw()),
            Either::Sim(_) => Err(NOT_VULKAN),
        })?)
    })
}

/// The buffer needs usage flags for its uses, and memory that no other of the context shares.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_vulkan_import_buffer_at(
    site: tg_site,
    gpu: Waiting,
    vk_buffer: u64,
    bytes: u64,
    buffer: *mut tg_buffer,
) -> tg_result {
    gpu.run_at::<Hosted>(site, |gpu| {
        let (buffer, raw) =
            (Output::required(buffer, "buffer")?, not_null(vk_buffer, "vk_buffer")?);
        let native = with_vulkan(gpu, |_| Either::Vulkan(VulkanBuffer::from_raw(raw)))?;
        buffer.set(gpu.context().import_buffer(native, bytes))
    })
}

/// The same for an image that matches `desc`, with a view of all of it, in the layout GENERAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_vulkan_import_image_at(
    site: tg_site,
    gpu: Waiting,
    vk_image: u64,
    vk_view: u64,
    desc: *const tg_image_desc,
    image: *mut tg_image,
) -> tg_result {
    gpu.run_at::<Hosted>(site, |gpu| {
        let (out, desc) = (Output::required(image, "image")?, described(desc, "desc")?);
        let (raw, view) = (not_null(vk_image, "vk_image")?, not_null(vk_view, "vk_view")?);
        let (label, shape) = (gpu.label(desc.label, "")?, desc.get()?);
        let native = with_vulkan(gpu, |_| Either::Vulkan(VulkanImage::from_raw(raw, view, shape)))?;
        let image = gpu.context().import_image(native, shape)?;
        if !label.is_empty() {
            gpu.context().label_image(image, label)?;
        }
        out.set(Ok(image))
    })
}

/// Creates a gate that opens when a timeline semaphore reaches `value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_vulkan_gate(
    gpu: Anywhere,
    vk_semaphore: u64,
    value: u64,
    gate: *mut tg_gate,
) -> tg_result {
    gpu.run::<Hosted>(|gpu| {
        let gate = Output::required(gate, "gate")?;
        let semaphore =
            ExternalSemaphore { handle: not_null(vk_semaphore, "vk_semaphore")?, value };
        gate.set(gpu.context().create_semaphore_gate("semaphore", semaphore))
    })
}

/// Raises a timeline semaphore to `value` once the stream's earlier work has finished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_vulkan_signal_at(
    site: tg_site,
    gpu: Waiting,
    stream: tg_stream,
    vk_semaphore: u64,
    value: u64,
) -> tg_result {
    gpu.run_at::<Hosted>(site, |gpu| {
        let semaphore =
            ExternalSemaphore { handle: not_null(vk_semaphore, "vk_semaphore")?, value };
        gpu.context().on(stream.get()?).signal(semaphore).map(drop)
    })
}

/// Gives the compiled kernels for tg_device_desc, or with null `data` their size. The simulator has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_pipeline_cache_save(
    gpu: Waiting,
    data: *mut c_void,
    capacity: usize,
    bytes: *mut usize,
) -> tg_result {
    gpu.run::<Hosted>(|gpu| {
        let saved = with_vulkan(gpu, Vulkan::save_pipeline_cache).unwrap_or(Ok(Vec::new()))?;
        hand_over(&saved, (data, capacity), bytes)
    })
}

/// Returns TG_OK, or TG_ERROR_INVALID and why the context ignored the cache that it was given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_pipeline_cache_status(gpu: Waiting) -> tg_result {
    gpu.run::<Hosted>(|gpu| match with_vulkan(gpu, Vulkan::pipeline_cache_notice) {
        Ok(Some(notice)) => Err(invalid("{name}", lasting(&notice.to_string()))),
        _ => Ok(()),
    })
}
