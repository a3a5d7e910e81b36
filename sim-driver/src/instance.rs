//! Creates a `VkInstance`, which reads the settings and has one physical device.

use ash::vk::{self, Handle as _};
use std::ffi::c_char;
use std::sync::Arc;

use crate::entry::Dispatchable;
use crate::failure::Result;
use crate::physical::{self, Physical, queries::extension};
use crate::pointers::{Allocator, Out, enumerate, enumerate_into};
use crate::settings;

type Instance = Dispatchable<Arc<physical::Handle>>;

/// No queue presents, but programs such as SlangPy ask for surfaces even to compute.
const EXTENSIONS: &[(&str, u32)] = &[
    ("VK_EXT_debug_utils", 2),
    ("VK_KHR_device_group_creation", 1),
    ("VK_KHR_external_fence_capabilities", 1),
    ("VK_KHR_external_memory_capabilities", 1),
    ("VK_KHR_external_semaphore_capabilities", 1),
    ("VK_KHR_get_physical_device_properties2", 2),
    ("VK_KHR_surface", 25),
    ("VK_KHR_wayland_surface", 6),
    ("VK_KHR_xcb_surface", 6),
    ("VK_KHR_xlib_surface", 6),
];

pub fn version(out: Out<u32>) -> Result {
    out.set(vk::HEADER_VERSION_COMPLETE);
    Ok(())
}

pub fn extensions(
    _layer: *const c_char,
    count: &mut u32,
    out: Out<vk::ExtensionProperties>,
) -> Result {
    enumerate_into(EXTENSIONS, count, out, |place, it| *place = extension(it.0, it.1))
}

pub fn create(_: &vk::InstanceCreateInfo<'_>, _: Allocator, out: Out<vk::Instance>) -> Result {
    let physical = Physical::new(settings::from_environment()?)?;
    out.set(Instance::new(Dispatchable::new(Arc::new(physical))).leak());
    Ok(())
}

pub fn destroy(instance: vk::Instance, _: Allocator) -> Result {
    // SAFETY: `create` made the handle, and the program is done with it.
    unsafe { Instance::release(instance.as_raw()) };
    Ok(())
}

pub fn devices(instance: &Instance, count: &mut u32, out: Out<vk::PhysicalDevice>) -> Result {
    enumerate(&[instance.value.handle()], count, out)
}

pub fn device_groups(
    instance: &Instance,
    count: &mut u32,
    out: Out<vk::PhysicalDeviceGroupProperties<'_>>,
) -> Result {
    enumerate_into(&[instance.value.handle()], count, out, |group, device| {
        (group.physical_device_count, group.physical_devices[0], group.subset_allocation) =
            (1, *device, vk::FALSE);
    })
}
