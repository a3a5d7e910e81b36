//! The `VkDevice`, ours or the application's, with the functions of its extensions.
//!
//! It never changes and is shared by all that is made from it, so it is destroyed last.

use crate::adapter::{Adapter, Physical};
use crate::error::During;
use crate::extension::{Extension, Extensions};
use crate::instance::Instance;
use crate::platform::{OPENING, Platform};
use crate::queue::{self, MAX_QUEUES};
use alloc::vec::Vec;
use ash::{ext, khr, vk};
use core::ffi::CStr;
use tidegate_core::backend::Calibration;
use tidegate_core::{Feature, Result};

pub(crate) struct Device {
    pub(crate) raw: ash::Device,
    pub(crate) physical: vk::PhysicalDevice,
    pub(crate) adapter: Adapter,
    pub(crate) properties: vk::PhysicalDeviceProperties,
    pub(crate) extensions: Extensions,
    pub(crate) native_types: Vec<u32>,
    /// The queue families in use, without repeats.
    pub(crate) families: Vec<u32>,
    /// Descriptors in a pushed set; 0 without the extension.
    pub(crate) max_pushed: u32,
    /// Its functions may be called only where `max_pushed` allows.
    pub(crate) push: khr::push_descriptor::Device,
    pub(crate) timeline: Option<khr::timeline_semaphore::DeviceFn>,
    /// With `Feature::DeviceAddresses`. Every buffer and block of ours is then made for it.
    pub(crate) buffer_address: Option<vk::PFN_vkGetBufferDeviceAddress>,
    pub(crate) debug_utils: Option<ext::debug_utils::Device>,
    read_clock: Option<vk::PFN_vkGetCalibratedTimestampsKHR>,
    pub(crate) platform: Platform,
    owned: bool,
    pub(crate) instance: Instance,
}

impl Device {
    pub(crate) fn create(
        instance: Instance,
        physical: Physical,
        platform: Platform,
    ) -> Result<Self> {
        let priorities = [0.5; MAX_QUEUES];
        let queues: Vec<_> = queue::families(physical.adapter.queues())
            .map(|(family, count)| {
                let info = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
                info.queue_priorities(&priorities[..count])
            })
            .collect();
        let names = physical.extensions.names();
        let mut features = physical.features.chain(physical.extensions);
        let info = vk::DeviceCreateInfo { p_next: features.head().cast(), ..Default::default() };
        let info = info.queue_create_infos(&queues).enabled_extension_names(&names);
        let opening = OPENING.lock();
        // SAFETY: the device listed every queue, extension and feature.
        let raw = unsafe { instance.raw.create_device(physical.handle, &info, None) };
        drop(opening);
        Ok(Self::new(raw.during("vkCreateDevice")?, true, instance, physical, platform))
    }

    pub(crate) fn new(
        raw: ash::Device,
        owned: bool,
        instance: Instance,
        physical: Physical,
        platform: Platform,
    ) -> Self {
        let Physical { handle, adapter, extensions, properties, native_types, .. } = physical;
        #[cfg(all(feature = "std", target_os = "linux", target_env = "gnu"))]
        if adapter.kind() == crate::AdapterKind::Cpu {
            crate::libm::make_global();
        }
        Self {
            physical: handle,
            properties: properties.base,
            families: queue::families(adapter.queues()).map(|(family, _)| family).collect(),
            max_pushed: properties.push.max_push_descriptors,
            push: khr::push_descriptor::Device::new(&instance.raw, &raw),
            timeline: timeline_functions(&instance, &raw, extensions),
            buffer_address: (adapter.info().features.has(Feature::DeviceAddresses))
                .then(|| address_function(&instance, &raw, extensions)),
            debug_utils: debug_functions(&instance, &raw),
            read_clock: clock_function(&instance, handle, &raw, extensions),
            raw,
            adapter,
            extensions,
            native_types,
            platform,
            owned,
            instance,
        }
    }

    /// The handles of the queues that [`create`](Self::create) asked for.
    pub(crate) fn own_queues(&self) -> Vec<vk::Queue> {
        let places = queue::families(self.adapter.queues())
            .flat_map(|(family, count)| (0..count as u32).map(move |index| (family, index)));
        // SAFETY: the device was created with these queues.
        places.map(|(family, index)| unsafe { self.raw.get_device_queue(family, index) }).collect()
    }

    /// Whether the device is ours, and its driver or layer works on threads of this process.
    #[cfg(feature = "std")]
    pub(crate) fn works_in_process(&self) -> bool {
        let is_software = self.adapter.kind() == crate::AdapterKind::Cpu;
        self.owned && (is_software || self.instance.validation.is_some())
    }

    /// Reads the device's clock between two readings of the host's, which may be any clock.
    pub(crate) fn calibrate(&self) -> Option<Calibration> {
        let read_clock = self.read_clock?;
        let info = vk::CalibratedTimestampInfoKHR::default().time_domain(vk::TimeDomainKHR::DEVICE);
        let sample = |_| {
            let (mut ticks, mut deviation_ns) = (0, 0);
            let before = self.platform.now_ns();
            // SAFETY: the device has this time domain, and there is room for one result.
            let result =
                unsafe { read_clock(self.raw.handle(), 1, &info, &mut ticks, &mut deviation_ns) };
            let half_ns = self.platform.now_ns().saturating_sub(before).div_ceil(2);
            // The driver's deviation lies within the call, so only the tick's length is added.
            let tick_ns = self.adapter.info().timestamp_period_fs.div_ceil(1_000_000);
            let calibration = Calibration::new(before + half_ns, ticks, half_ns + tick_ns);
            result.result_with_success(calibration).ok()
        };
        (0..3).filter_map(sample).min_by_key(|calibration| calibration.error_ns)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if !self.owned {
            return;
        }
        // SAFETY: no other reference is left, so no thread uses a queue. A lost device is idle too.
        let _ = unsafe { self.raw.device_wait_idle() };
        let _opening = OPENING.lock();
        // SAFETY: the device is idle, and its objects were destroyed by their owners.
        unsafe { self.raw.destroy_device(None) };
    }
}

/// The instance's extension does not promise that a device gives out its functions, and `ash`
/// puts a panic in the place of a missing one.
fn debug_functions(instance: &Instance, raw: &ash::Device) -> Option<ext::debug_utils::Device> {
    let names = [c"vkSetDebugUtilsObjectNameEXT", c"vkCmdBeginDebugUtilsLabelEXT"];
    let exists = |name: &CStr| {
        // SAFETY: the device is alive.
        unsafe { instance.raw.get_device_proc_addr(raw.handle(), name.as_ptr()) }.is_some()
    };
    (instance.has_debug_utils && names.into_iter().all(exists))
        .then(|| ext::debug_utils::Device::new(&instance.raw, raw))
}

fn timeline_functions(
    instance: &Instance,
    raw: &ash::Device,
    extensions: Extensions,
) -> Option<khr::timeline_semaphore::DeviceFn> {
    let core = raw.fp_v1_2();
    extensions.has(Extension::Timeline).then(|| match extensions.minor {
        1 => khr::timeline_semaphore::Device::new(&instance.raw, raw).fp().clone(),
        _ => khr::timeline_semaphore::DeviceFn {
            get_semaphore_counter_value_khr: core.get_semaphore_counter_value,
            wait_semaphores_khr: core.wait_semaphores,
            signal_semaphore_khr: core.signal_semaphore,
        },
    })
}

fn address_function(
    instance: &Instance,
    raw: &ash::Device,
    extensions: Extensions,
) -> vk::PFN_vkGetBufferDeviceAddress {
    if extensions.minor > 1 {
        return raw.fp_v1_2().get_buffer_device_address;
    }
    khr::buffer_device_address::Device::new(&instance.raw, raw).fp().get_buffer_device_address_khr
}

/// `vkGetCalibratedTimestamps` under either name, if it can read the device's clock.
fn clock_function(
    Instance { entry, raw: instance, .. }: &Instance,
    physical: vk::PhysicalDevice,
    raw: &ash::Device,
    extensions: Extensions,
) -> Option<vk::PFN_vkGetCalibratedTimestampsKHR> {
    use {ext::calibrated_timestamps as older, khr::calibrated_timestamps as newer};
    let (domains, function) = if extensions.has(Extension::CalibrationKhr) {
        let query = newer::Instance::new(entry, instance);
        // SAFETY: the device has the extension.
        let domains = unsafe { query.get_physical_device_calibrateable_time_domains(physical) };
        (domains, newer::Device::new(instance, raw).fp().get_calibrated_timestamps_khr)
    } else if extensions.has(Extension::CalibrationExt) {
        let query = older::Instance::new(entry, instance);
        // SAFETY: the device has the extension.
        let domains = unsafe { query.get_physical_device_calibrateable_time_domains(physical) };
        (domains, older::Device::new(instance, raw).fp().get_calibrated_timestamps_ext)
    } else {
        return None;
    };
    domains.ok()?.contains(&vk::TimeDomainKHR::DEVICE).then_some(function)
}
