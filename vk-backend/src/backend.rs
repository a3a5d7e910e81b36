//! [`Vulkan`], and its side of the `Backend` trait, which only routes each call to its part.

use crate::adapter::Adapter;
use crate::batch::Batch;
use crate::buffer::VulkanBuffer;
use crate::descriptor::{Binder, push_buffers};
use crate::device::Device;
use crate::embed::{QueueLock, RawDevice};
use crate::encode;
use crate::error::unsupported;
use crate::image::{self, VulkanImage};
use crate::memory::{Blocks, Memory};
use crate::pipeline::{CacheNotice, Compiler, Kernel, LayoutCounts, Module};
use crate::port::{Port, Waiter};
use crate::sync::{Fence, Queues, Timelines};
use alloc::{sync::Arc, vec::Vec};
use ash::vk::{self, Handle};
use core::{fmt, ops::Range, ptr::NonNull};
use tidegate_core::backend::{
    Backend, BatchDesc, Bound, Calibration, Command, ExternalSemaphore, Grid, MemoryBudget,
    ModuleSource, Origin, Requirements, Submission, Target,
};
use tidegate_core::{
    DeviceInfo, Format, FormatSupport, ImageDesc, MatrixShape, MemoryType, QueueInfo, Result,
};

/// The options that matter once the device exists.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) shadow_mappings: bool,
    pub(crate) up_front: bool,
    pub(crate) command_labels: bool,
    pub(crate) spin_ns: Option<u64>,
    pub(crate) pipeline_cache: Vec<u8>,
}

/// A Vulkan device, to be given to a `Context`.
pub struct Vulkan {
    device: Arc<Device>,
    queues: Queues,
    blocks: Blocks,
    binder: Binder,
    port: Port,
    up_front: bool,
    command_labels: bool,
}

#[cfg(feature = "std")]
impl Vulkan {
    /// Opens the best adapter: a discrete GPU before an integrated one, and software last.
    ///
    /// # Errors
    /// As for [`VulkanOptions::open`](crate::VulkanOptions::open).
    pub fn open() -> Result<Self> {
        Self::options().open()
    }

    /// The adapters that can be opened.
    ///
    /// # Errors
    /// `NoDevice` without a loader or driver.
    pub fn adapters() -> Result<Vec<Adapter>> {
        Self::options().adapters()
    }

    /// The default options, to be changed and opened.
    pub fn options() -> crate::VulkanOptions {
        crate::VulkanOptions::default()
    }
}

impl Vulkan {
    pub(crate) fn new(
        device: Device,
        queues: Vec<vk::Queue>,
        lock: Option<QueueLock>,
        settings: &Settings,
    ) -> Result<Self> {
        let device = Arc::new(device);
        let timelines = Arc::new(Timelines::new(&device)?);
        let waiter = Waiter::new(&timelines, settings.spin_ns)?;
        let mut backend = Self {
            port: Port::new(waiter, Compiler::new(&device, &settings.pipeline_cache)?),
            queues: Queues::new(timelines, queues, lock),
            blocks: Blocks::new(settings.shadow_mappings),
            binder: Binder::new(),
            up_front: settings.up_front,
            command_labels: settings.command_labels,
            device,
        };
        if settings.up_front {
            backend.binder.samplers.create_all(&backend.device)?;
        }
        Ok(backend)
    }

    /// The adapter that is open.
    pub fn adapter(&self) -> &Adapter {
        &self.device.adapter
    }

    /// The raw handles, with the first queue. They live as long as the backend. Vulkan lets one
    /// thread use a queue at a time, so use it only while no thread is in a call to the context.
    pub fn raw_device(&self) -> RawDevice {
        RawDevice::of(&self.device, self.queues.handles[0])
    }

    /// The driver's compiled kernels, for [`pipeline_cache`](crate::VulkanOptions::pipeline_cache).
    ///
    /// # Errors
    /// `OutOfMemory` if the driver refuses.
    pub fn save_pipeline_cache(&self) -> Result<Vec<u8>> {
        self.port.compiler().save()
    }

    /// Why the pipeline cache that was given was ignored, if it was.
    pub fn pipeline_cache_notice(&self) -> Option<CacheNotice> {
        self.port.compiler().notice
    }

    /// How many layouts the kernels share: for tidegate's own tests, and no part of the stable API.
    #[doc(hidden)]
    pub fn layout_counts(&self) -> LayoutCounts {
        self.port.compiler().layout_counts()
    }

    /// Records a dispatch that has a label, or more than pushed buffers.
    ///
    /// # Safety
    /// As for `Backend::dispatch`; the kernel's pipeline is bound.
    #[inline(never)]
    unsafe fn dispatch_any<'a>(
        &mut self,
        batch: &mut Batch,
        kernel: &Kernel,
        (grid, push): (Grid<'a, VulkanBuffer>, &[u8]),
        bindings: impl Iterator<Item = Bound<'a, VulkanBuffer, VulkanImage>>,
        origin: Origin,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            self.labelled(batch, origin, |Self { device, binder, .. }, batch| {
                binder.bind(device, batch, kernel, bindings)?;
                encode::launch(device, batch, kernel, grid, push);
                Ok(())
            });
        }
    }

    /// Records with `encode`, in a labelled region if that is on.
    ///
    /// # Safety
    /// The batch is recording.
    #[inline(always)]
    unsafe fn labelled(
        &mut self,
        batch: &mut Batch,
        origin: Origin,
        encode: impl FnOnce(&mut Self, &mut Batch) -> Result<()>,
    ) {
        // Older drivers take no label on a transfer queue
        // (VUID-vkCmdBeginDebugUtilsLabelEXT-commandBuffer-cmdpool).
        let has_region = self.command_labels && batch.is_compute && !origin.label.is_empty();
        if has_region {
            // SAFETY: the caller's promise.
            unsafe { self.device.mark_region(batch.commands, Some(origin.label)) };
        }
        let outcome = encode(self, batch);
        batch.note(outcome);
        if has_region {
            // SAFETY: the region was opened above.
            unsafe { self.device.mark_region(batch.commands, None) };
        }
    }
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        self.queues.wait_idle();
        // SAFETY: all our work has finished.
        unsafe { self.binder.samplers.destroy(&self.device) };
    }
}

impl fmt::Debug for Vulkan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Vulkan").field(&self.name()).finish()
    }
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each method hands the trait's contract on unchanged")]
// SAFETY: blocks stay mapped until they are freed, commands and fences are Vulkan's own, and the
// adapter's description is never changed.
unsafe impl Backend for Vulkan {
    type Memory = Memory;
    type Buffer = VulkanBuffer;
    type Image = VulkanImage;
    type Module = Arc<Module>;
    type Kernel = Kernel;
    type Batch = Batch;
    type Fence = Fence;
    type Port = Port;

    fn name(&self) -> &str {
        self.device.adapter.name()
    }

    #[inline]
    fn info(&self) -> &DeviceInfo {
        self.device.adapter.info()
    }

    #[inline]
    fn queues(&self) -> &[QueueInfo] {
        self.device.adapter.queues()
    }

    #[inline]
    fn memory_types(&self) -> &[MemoryType] {
        self.device.adapter.memory_types()
    }

    fn matrix_shapes(&self) -> &[MatrixShape] {
        self.device.adapter.matrix_shapes()
    }

    #[inline]
    fn port(&self) -> Port {
        self.port.clone()
    }

    unsafe fn allocate(
        &mut self,
        memory_type: u32,
        bytes: u64,
    ) -> Result<(Memory, Option<NonNull<u8>>)> {
        self.blocks.allocate(&self.device, memory_type, bytes)
    }

    unsafe fn free(&mut self, memory: Memory) {
        self.blocks.free(&self.device, memory.handle);
    }

    unsafe fn flush(&mut self, memory: &Memory, range: Range<u64>) -> Result<()> {
        memory.flush(&self.device, range)
    }

    unsafe fn invalidate(&mut self, memory: &Memory, range: Range<u64>) -> Result<()> {
        memory.invalidate(&self.device, range)
    }

    fn memory_budget(&self, heap: u32) -> Option<MemoryBudget> {
        self.device.memory_budget(heap)
    }

    #[inline]
    unsafe fn create_buffer(&mut self, bytes: u64) -> Result<(VulkanBuffer, Requirements)> {
        VulkanBuffer::create(&self.device, bytes, None)
    }

    #[inline]
    unsafe fn bind_buffer(
        &mut self,
        buffer: &mut VulkanBuffer,
        memory: &Memory,
        offset: u64,
    ) -> Result<()> {
        buffer.bind(&self.device, memory.handle, offset)
    }

    unsafe fn import_host(&mut self, start: NonNull<u8>, bytes: u64) -> Result<VulkanBuffer> {
        VulkanBuffer::import(&self.device, &mut self.blocks, start, bytes)
    }

    #[inline]
    unsafe fn buffer_address(&self, buffer: &VulkanBuffer) -> u64 {
        buffer.address(&self.device)
    }

    #[inline]
    unsafe fn destroy_buffer(&mut self, buffer: VulkanBuffer) {
        buffer.destroy(&self.device, &mut self.blocks);
    }

    fn format_support(&self, format: Format) -> FormatSupport {
        image::format_support(&self.device, format)
    }

    unsafe fn create_image(&mut self, desc: &ImageDesc) -> Result<(VulkanImage, Requirements)> {
        VulkanImage::create(&self.device, desc)
    }

    unsafe fn bind_image(
        &mut self,
        image: &mut VulkanImage,
        memory: &Memory,
        offset: u64,
    ) -> Result<()> {
        image.bind(&self.device, memory.handle, offset)
    }

    unsafe fn destroy_image(&mut self, image: VulkanImage) {
        image.destroy(&self.device);
    }

    unsafe fn set_label(
        &mut self,
        target: Target<'_, VulkanBuffer, VulkanImage>,
        label: &'static str,
    ) {
        // Naming needs the object to ourselves, and the application has its own names.
        match target {
            Target::Buffer(buffer) if buffer.owned => self.device.name(buffer.handle, label),
            Target::Image(image) if image.owned => self.device.name(image.handle, label),
            Target::Buffer(_) | Target::Image(_) => {}
        }
    }

    unsafe fn create_module(&mut self, source: ModuleSource<'_>) -> Result<Arc<Module>> {
        match source {
            ModuleSource::Spirv(spirv) => Module::create(&self.device, spirv).map(Arc::new),
            _ => Err(unsupported("NativeKernels")),
        }
    }

    fn module_bytes(module: &Arc<Module>) -> &[u8] {
        &module.bytes
    }

    unsafe fn destroy_kernel(&mut self, kernel: Kernel) {
        drop(kernel);
    }

    unsafe fn create_batch(&mut self, desc: &BatchDesc) -> Result<Batch> {
        Batch::create(&self.device, desc, self.up_front)
    }

    #[inline]
    unsafe fn begin_batch(&mut self, batch: &mut Batch, reusable: bool) -> Result<()> {
        batch.begin(&self.device, reusable)
    }

    #[inline]
    unsafe fn record(
        &mut self,
        batch: &mut Batch,
        command: Command<'_, VulkanBuffer, VulkanImage>,
        origin: Origin,
    ) {
        self.labelled(batch, origin, |this, batch| encode::record(&this.device, batch, command));
    }

    #[inline(always)]
    unsafe fn dispatch<'a>(
        &mut self,
        batch: &mut Batch,
        kernel: &Kernel,
        grid: Grid<'a, VulkanBuffer>,
        push: &[u8],
        bindings: impl Iterator<Item = Bound<'a, VulkanBuffer, VulkanImage>>,
        origin: Origin,
    ) {
        let device = &*self.device;
        encode::bind_pipeline(device, batch, kernel);
        if kernel.pushed_buffers.is_null() || self.command_labels {
            return self.dispatch_any(batch, kernel, (grid, push), bindings, origin);
        }
        push_buffers(device, batch, kernel, bindings);
        encode::launch(device, batch, kernel, grid, push);
    }

    #[inline]
    unsafe fn end_batch(&mut self, batch: &mut Batch) -> Result<()> {
        batch.end(&self.device)
    }

    unsafe fn destroy_batch(&mut self, batch: Batch) {
        batch.destroy(&self.device);
    }

    unsafe fn create_fence(&mut self, queue: u32) -> Result<Fence> {
        self.queues.create_fence(queue)
    }

    #[inline]
    unsafe fn submit(
        &mut self,
        batch: &Batch,
        fence: &mut Fence,
        submission: &Submission<'_>,
    ) -> Result<()> {
        self.queues.submit(batch.commands, fence, submission)
    }

    #[inline]
    unsafe fn is_signalled(&mut self, fence: &Fence) -> Result<bool> {
        self.queues.timelines.is_signalled(fence)
    }

    unsafe fn destroy_fence(&mut self, fence: Fence) {
        self.queues.destroy_fence(fence);
    }

    fn wait_idle(&mut self) {
        self.queues.wait_idle();
    }

    #[inline]
    fn wake(&mut self, wakes: u64) {
        self.port.waiter().wake(wakes);
    }

    unsafe fn timestamp(&mut self, batch: &mut Batch, index: u32) -> Result<u64> {
        batch.timestamp(&self.device, index)
    }

    fn calibrate(&mut self) -> Option<Calibration> {
        self.device.calibrate()
    }

    unsafe fn is_reached(&mut self, semaphore: ExternalSemaphore) -> Result<bool> {
        Ok(self.device.counter(vk::Semaphore::from_raw(semaphore.handle))? >= semaphore.value)
    }
}
