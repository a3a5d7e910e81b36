//! The builder that lists, opens and adopts devices.

use crate::adapter::{Adapter, Choice, Masks, Physical};
use crate::backend::{Settings, Vulkan};
use crate::device::Device;
use crate::embed::LentDevice;
use crate::instance::Instance;
use crate::platform::{GetInstanceProcAddr, Platform};
use crate::validation::Validation;
use alloc::{vec, vec::Vec};
use ash::vk::{self, Handle};
use core::time::Duration;
use tidegate_core::{Error, ErrorKind, Result};

/// The newest Vulkan 1.x that the backend asks for.
const NEWEST_MINOR: u32 = 3;

/// How to open a [`Vulkan`] backend.
#[derive(Clone, Debug)]
#[must_use]
pub struct VulkanOptions {
    platform: Platform,
    choice: Choice,
    masks: Masks,
    max_minor: u32,
    validation: Option<Validation>,
    settings: Settings,
}

/// The system's loader and clock, and the best adapter with all that it has.
#[cfg(feature = "std")]
impl Default for VulkanOptions {
    fn default() -> Self {
        Self::on(Platform::System { epoch: std::time::Instant::now() })
    }
}

impl VulkanOptions {
    /// Options for a driver that is linked in or already loaded; this needs no `std`. `clock`
    /// returns nanoseconds and never runs backwards.
    ///
    /// # Safety
    /// `loader` is a `vkGetInstanceProcAddr` that outlives all that is opened with it.
    pub unsafe fn with_loader(loader: GetInstanceProcAddr, clock: fn() -> u64) -> Self {
        Self::on(Platform::Given { loader, clock })
    }

    fn on(platform: Platform) -> Self {
        let (masks, settings) = Default::default();
        let (choice, max_minor) = (Choice::Best, NEWEST_MINOR);
        Self { platform, choice, masks, max_minor, validation: None, settings }
    }

    /// Opens the adapter at this position of [`adapters`](Self::adapters).
    pub fn adapter_index(mut self, index: usize) -> Self {
        self.choice = Choice::Index(index);
        self
    }

    /// Opens the adapter with this name, or else the model whose name contains it. Case is ignored.
    pub fn adapter_name(mut self, name: &str) -> Self {
        self.choice = Choice::Name(name.into());
        self
    }

    /// Uses one queue, in place of up to four compute and two transfer queues.
    pub fn single_queue(mut self, on: bool) -> Self {
        self.masks.single_queue = on;
        self
    }

    /// Whether to push descriptors where the device can, as by default, or take them from pools.
    /// They are never pushed on MoltenVK.
    pub fn push_descriptors(mut self, on: bool) -> Self {
        self.masks.no_push_descriptors = !on;
        self
    }

    /// Whether to use timeline semaphores where the device has them, as by default, or fences.
    pub fn timeline_semaphores(mut self, on: bool) -> Self {
        self.masks.no_timeline = !on;
        self
    }

    /// For tests: uses a newer device as a Vulkan 1.1 device with extensions.
    pub fn vulkan_1_1(mut self, on: bool) -> Self {
        self.max_minor = if on { 1 } else { NEWEST_MINOR };
        self
    }

    /// For tests: makes mapped memory non-coherent. The host works on a copy, so only what is
    /// flushed reaches the device, and only what is invalidated comes back.
    pub fn non_coherent(mut self, on: bool) -> Self {
        self.masks.non_coherent = on;
        self.settings.shadow_mappings = on;
        self
    }

    /// Creates samplers at once, and descriptor and query pools with their batch, not on first use.
    pub fn create_up_front(mut self, on: bool) -> Self {
        self.settings.up_front = on;
        self
    }

    /// Makes every wait spin this long and then block. By default a wait spins only briefly, at its
    /// start and where earlier waits predict its end; on a software device it never does.
    pub fn spin(mut self, duration: Duration) -> Self {
        self.settings.spin_ns = Some(duration.as_nanos().try_into().unwrap_or(u64::MAX));
        self
    }

    /// Wraps each command in a region with its label, for tools such as RenderDoc and Nsight.
    /// Transfer queues get none. Labelled buffers, images and kernels are named even without this.
    pub fn command_labels(mut self, on: bool) -> Self {
        self.settings.command_labels = on;
        self
    }

    /// Turns on the Khronos validation layer with synchronization validation, and sends its
    /// messages to `collector`.
    pub fn validation(mut self, collector: &Validation) -> Self {
        self.validation = Some(collector.clone());
        self
    }

    /// Starts from what [`Vulkan::save_pipeline_cache`] returned; empty bytes are an empty cache.
    /// Any that are stale or damaged are ignored, and [`Vulkan::pipeline_cache_notice`] says why.
    ///
    /// # Safety
    /// Nobody has forged the bytes. The checksum catches accidents only, and a driver runs the code
    /// in a cache unchecked, so keep the file where only its user can write.
    pub unsafe fn pipeline_cache(mut self, saved: impl Into<Vec<u8>>) -> Self {
        self.settings.pipeline_cache = saved.into();
        self
    }

    /// The adapters that can be opened, as they would be with these options.
    ///
    /// # Errors
    /// `NoDevice` without a loader or driver; `Unsupported` if validation is on but not installed.
    pub fn adapters(&self) -> Result<Vec<Adapter>> {
        let found = Physical::list(&self.instance()?, self.masks)?;
        Ok(found.into_iter().map(|physical| physical.adapter).collect())
    }

    /// Opens the chosen adapter.
    ///
    /// # Errors
    /// As for [`adapters`](Self::adapters); `NoDevice` if none matches; `Invalid` if the name fits
    /// several models; `OutOfMemory` or `Driver` if the driver refuses.
    pub fn open(&self) -> Result<Vulkan> {
        let instance = self.instance()?;
        let mut found = Physical::list(&instance, self.masks)?;
        let names: Vec<_> = found.iter().map(|it| (it.adapter.name(), it.adapter.kind())).collect();
        let chosen = self.choice.among(&names)?;
        let device = Device::create(instance, found.swap_remove(chosen), self.platform)?;
        let queues = device.own_queues();
        Vulkan::new(device, queues, None, &self.settings)
    }

    /// Runs on the application's device and queue, in place of a chosen adapter.
    ///
    /// # Safety
    /// The handles belong together and were created as `lent` declares, for one physical device.
    /// They outlive the backend and every `Port` taken from it. Nothing else uses the queue during
    /// a call to the context, or with a [`queue_lock`](LentDevice::queue_lock), while that is held.
    /// The lock does not panic.
    ///
    /// # Errors
    /// `Invalid` for a null handle, a family that cannot compute, or with
    /// [`validation`](Self::validation), which is for the instance's owner to turn on;
    /// `Unsupported` below Vulkan 1.1; `OutOfMemory` or `Driver` if the driver refuses.
    pub unsafe fn adopt(&self, lent: LentDevice) -> Result<Vulkan> {
        if self.validation.is_some() {
            const TOO_LATE: &str = "validation cannot be turned on for a lent instance";
            return Err(Error::new(ErrorKind::Invalid, TOO_LATE));
        }
        // SAFETY: the same contract.
        let device = unsafe { lent.borrow(self.masks, self.max_minor, self.platform) }?;
        let queues = vec![vk::Queue::from_raw(lent.raw.queue)];
        Vulkan::new(device, queues, lent.queue_lock, &self.settings)
    }

    fn instance(&self) -> Result<Instance> {
        Instance::create(self.platform.entry()?, self.max_minor, self.validation.as_ref())
    }
}
