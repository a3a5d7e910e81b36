//! This library lets the Vulkan loader use the simulated device as a driver. It has no Rust interface.
//!
//! | Part | Owns |
//! |---|---|
//! | `table`, `entry` | Which function answers each command, and the boundary that no panic crosses |
//! | `instance`, `physical` | What the profile looks like in Vulkan's terms |
//! | `device`, `objects` | A `VkDevice` and the objects behind its handles |
//! | `memory`, `buffer`, `image`, `descriptor`, `pipeline`, `sync`, `query` | One family of objects each |
//! | `command`, `queue` | Recording, and turning what was recorded into the device's commands |
//! | `gpu` | The simulated device, its waits, its findings and the host's mappings |
//!
//! Checking arguments is the job of Khronos's validation layer. A mistake that the driver meets
//! anyway becomes a finding.

mod buffer;
mod command;
mod debug;
mod descriptor;
mod device;
mod entry;
mod failure;
mod gpu;
mod image;
mod instance;
mod memory;
mod objects;
mod physical;
mod pipeline;
mod pointers;
mod query;
mod queue;
mod registry;
mod sampler;
mod settings;
mod sync;
mod table;
mod trace;

use ash::vk;
use std::ffi::c_char;

/// The version of the loader's interface in which the loader checks the program's API version.
const INTERFACE_VERSION: u32 = 5;

#[unsafe(no_mangle)]
extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: &mut u32) -> vk::Result {
    *version = INTERFACE_VERSION.min(*version);
    vk::Result::SUCCESS
}

#[unsafe(no_mangle)]
extern "system" fn vk_icdGetInstanceProcAddr(
    _: vk::Instance,
    name: *const c_char,
) -> entry::Address {
    table::for_instance(&pointers::text(name))
}

#[unsafe(no_mangle)]
extern "system" fn vk_icdGetPhysicalDeviceProcAddr(
    _: vk::Instance,
    name: *const c_char,
) -> entry::Address {
    table::for_physical_device(&pointers::text(name))
}
