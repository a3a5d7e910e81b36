//! The Vulkan backend of tidegate: it translates the core's calls and schedules nothing.
//!
//! [`Vulkan::open`] opens the best adapter. [`Vulkan::options`] chooses another, turns on
//! validation or loads a pipeline cache, and [`VulkanOptions::adopt`] runs on a device that the
//! application already has. Any device with Vulkan 1.1 will do.
//!
//! Without the feature `std`, start from [`VulkanOptions::with_loader`].
#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod adapter;
mod backend;
mod batch;
mod buffer;
mod descriptor;
mod descriptor_pool;
mod device;
mod embed;
mod encode;
mod error;
#[macro_use]
mod extension;
#[macro_use]
mod features;
#[rustfmt::skip]
mod generated;
mod image;
mod instance;
mod label;
#[cfg(all(feature = "std", target_os = "linux", target_env = "gnu"))]
mod libm;
mod matrices;
mod memory;
mod options;
mod pipeline;
mod platform;
mod port;
mod properties;
mod queue;
#[cfg(all(feature = "std", target_os = "linux", target_env = "gnu"))]
mod resident;
mod sync;
mod validation;

pub use adapter::{Adapter, AdapterKind};
pub use backend::Vulkan;
pub use buffer::VulkanBuffer;
pub use embed::{LentDevice, RawDevice};
pub use image::VulkanImage;
pub use options::VulkanOptions;
pub use pipeline::CacheNotice;
pub use platform::GetInstanceProcAddr;
pub use validation::Validation;
