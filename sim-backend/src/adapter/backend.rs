//! Implements the `Backend` trait for [`Sim`]. Each call locks the device and passes its arguments
//! on.

use core::{ops::Range, ptr::NonNull};
use tidegate_core::backend::{
    Backend, BatchDesc, Bound, Calibration, Command, ExternalSemaphore, Grid, KernelSpec,
    MemoryBudget, ModuleSource, Note, Origin, Port, Requirements, Submission, Target,
};
use tidegate_core::{
    Access, DeviceInfo, Format, FormatSupport, ImageDesc, MemoryType, QueueInfo, Result,
};

use super::{SharedDevice, Sim, SimKernel, SimModule};
use crate::device::{Id, Point};

/// What reading the clock takes, so that a loop that only reads it ends.
const CLOCK_READ_NS: u64 = 20;

/// A block of a [`Sim`]'s memory.
#[derive(Debug)]
pub struct SimMemory(Id);

/// A buffer of a [`Sim`].
#[derive(Debug)]
pub struct SimBuffer {
    pub(super) id: Id,
    /// The block that it alone has, if it is the host's own memory.
    pub(super) imported: Option<Id>,
}

/// An image of a [`Sim`].
#[derive(Debug)]
pub struct SimImage {
    pub(super) id: Id,
    pub(super) desc: ImageDesc,
}

/// A batch of a [`Sim`].
#[derive(Debug)]
pub struct SimBatch(Id);

/// A fence of a [`Sim`].
#[derive(Clone, Debug)]
pub struct SimFence {
    pub(super) id: Id,
    pub(super) queue: usize,
    /// The end of its submission. The value is 0 before the first.
    pub(super) point: Point,
}

/// The calls of a [`Sim`] that block.
#[derive(Clone, Debug)]
pub struct SimPort(SharedDevice);

// SAFETY: a block's storage never moves and is freed only with the block; commands are checked to
// lie in their resources; a fence signals after its last command; the profile is immutable.
unsafe impl Backend for Sim {
    type Memory = SimMemory;
    type Buffer = SimBuffer;
    type Image = SimImage;
    type Module = SimModule;
    type Kernel = SimKernel;
    type Batch = SimBatch;
    type Fence = SimFence;
    type Port = SimPort;

    fn name(&self) -> &str {
        &self.profile.name
    }

    fn info(&self) -> &DeviceInfo {
        &self.profile.info
    }

    fn queues(&self) -> &[QueueInfo] {
        &self.profile.queues
    }

    fn memory_types(&self) -> &[MemoryType] {
        &self.profile.memory_types
    }

    fn matrix_shapes(&self) -> &[tidegate_core::MatrixShape] {
        &self.profile.matrix_shapes
    }

    fn port(&self) -> SimPort {
        SimPort(self.device.clone())
    }

    unsafe fn allocate(
        &mut self,
        memory_type: u32,
        bytes: u64,
    ) -> Result<(SimMemory, Option<NonNull<u8>>)> {
        self.device.lock().allocate(memory_type, bytes).map(|(id, mapped)| (SimMemory(id), mapped))
    }

    unsafe fn free(&mut self, memory: SimMemory) {
        self.device.lock().free(memory.0);
    }

    unsafe fn flush(&mut self, memory: &SimMemory, range: Range<u64>) -> Result<()> {
        self.device.lock().synchronize(memory.0, &range, true)
    }

    unsafe fn invalidate(&mut self, memory: &SimMemory, range: Range<u64>) -> Result<()> {
        self.device.lock().synchronize(memory.0, &range, false)
    }

    unsafe fn host_access(&mut self, buffer: &SimBuffer, range: Range<u64>, access: Access) {
        let mut adapter = self.device.lock();
        let accessed = adapter.device.host_access(buffer.id, &range, access);
        adapter.complain("host_access", accessed);
    }

    fn first_undefined(&self, buffer: &SimBuffer, range: Range<u64>) -> Option<Range<u64>> {
        self.device.lock().device.memory.first_undefined(buffer.id, &range)
    }

    fn memory_budget(&self, heap: u32) -> Option<MemoryBudget> {
        self.device.lock().device.memory.budget(heap)
    }

    unsafe fn create_buffer(&mut self, bytes: u64) -> Result<(SimBuffer, Requirements)> {
        self.device
            .lock()
            .create_buffer(bytes)
            .map(|(id, needs)| (SimBuffer { id, imported: None }, needs))
    }

    unsafe fn bind_buffer(
        &mut self,
        buffer: &mut SimBuffer,
        memory: &SimMemory,
        offset: u64,
    ) -> Result<()> {
        self.device.lock().bind(buffer.id, memory.0, offset)
    }

    unsafe fn buffer_address(&self, buffer: &SimBuffer) -> u64 {
        self.device.lock().device.memory.address(buffer.id)
    }

    unsafe fn import_host(&mut self, start: NonNull<u8>, bytes: u64) -> Result<SimBuffer> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.device.lock().import_host(start, bytes) }
    }

    unsafe fn destroy_buffer(&mut self, buffer: SimBuffer) {
        self.device.lock().destroy_resource(buffer.id, buffer.imported);
    }

    fn format_support(&self, format: Format) -> FormatSupport {
        self.profile.format_support(format)
    }

    unsafe fn create_image(&mut self, desc: &ImageDesc) -> Result<(SimImage, Requirements)> {
        self.device
            .lock()
            .create_image(desc)
            .map(|(id, needs)| (SimImage { id, desc: *desc }, needs))
    }

    unsafe fn bind_image(
        &mut self,
        image: &mut SimImage,
        memory: &SimMemory,
        offset: u64,
    ) -> Result<()> {
        self.device.lock().bind(image.id, memory.0, offset)
    }

    unsafe fn destroy_image(&mut self, image: SimImage) {
        self.device.lock().destroy_resource(image.id, None);
    }

    unsafe fn set_label(&mut self, target: Target<'_, SimBuffer, SimImage>, label: &'static str) {
        let (Target::Buffer(&SimBuffer { id, .. }) | Target::Image(&SimImage { id, .. })) = target;
        self.device.lock().device.memory.set_label(id, label);
    }

    unsafe fn create_module(&mut self, source: ModuleSource<'_>) -> Result<SimModule> {
        self.device.lock().create_module(source)
    }

    fn module_bytes(module: &SimModule) -> &[u8] {
        module.bytes()
    }

    unsafe fn destroy_kernel(&mut self, kernel: SimKernel) {
        self.device.lock().destroy_kernel(&kernel);
    }

    unsafe fn create_batch(&mut self, desc: &BatchDesc) -> Result<SimBatch> {
        self.device.lock().create_batch(desc).map(SimBatch)
    }

    unsafe fn begin_batch(&mut self, batch: &mut SimBatch, reusable: bool) -> Result<()> {
        self.device.lock().begin_batch(batch.0, reusable)
    }

    unsafe fn record(
        &mut self,
        batch: &mut SimBatch,
        command: Command<'_, SimBuffer, SimImage>,
        origin: Origin,
    ) {
        self.device.lock().record(batch.0, command, origin);
    }

    unsafe fn dispatch<'a>(
        &mut self,
        batch: &mut SimBatch,
        kernel: &SimKernel,
        grid: Grid<'a, SimBuffer>,
        push: &[u8],
        mut bindings: impl Iterator<Item = Bound<'a, SimBuffer, SimImage>>,
        origin: Origin,
    ) {
        self.device.lock().record_dispatch(batch.0, kernel, &grid, push, &mut bindings, origin);
    }

    unsafe fn end_batch(&mut self, batch: &mut SimBatch) -> Result<()> {
        self.device.lock().end_batch(batch.0)
    }

    unsafe fn destroy_batch(&mut self, batch: SimBatch) {
        self.device.lock().destroy_batch(batch.0);
    }

    unsafe fn create_fence(&mut self, queue: u32) -> Result<SimFence> {
        self.device.lock().create_fence(queue)
    }

    unsafe fn submit(
        &mut self,
        batch: &SimBatch,
        fence: &mut SimFence,
        submission: &Submission<'_>,
    ) -> Result<()> {
        self.device.lock().submit(batch.0, fence, submission)
    }

    unsafe fn is_signalled(&mut self, fence: &SimFence) -> Result<bool> {
        self.device.lock().is_signalled(fence)
    }

    unsafe fn has_started(&mut self, fence: &SimFence) -> bool {
        let adapter = self.device.lock();
        let is_live = adapter.fences.get(fence.id).is_some();
        is_live && fence.point.value > 0 && adapter.device.has_started(fence.queue, &fence.point)
    }

    unsafe fn destroy_fence(&mut self, fence: SimFence) {
        self.device.lock().destroy_fence(fence.id);
    }

    fn wait_idle(&mut self) {
        self.device.lock().wait_idle();
    }

    fn wake(&mut self, wakes: u64) {
        self.device.lock().wakes = wakes;
    }

    unsafe fn timestamp(&mut self, batch: &mut SimBatch, index: u32) -> Result<u64> {
        self.device.lock().timestamp(batch.0, index)
    }

    fn calibrate(&mut self) -> Option<Calibration> {
        self.device.lock().calibrate()
    }

    unsafe fn is_reached(&mut self, semaphore: ExternalSemaphore) -> Result<bool> {
        self.device.lock().is_reached(semaphore)
    }

    fn is_observing(&self) -> bool {
        true
    }

    fn observe(&mut self, note: &Note<'_>) {
        let orders = matches!(note, Note::Touched(_) | Note::Waits(_) | Note::Seen(_));
        if self.judges_streams || !orders {
            self.judges_streams = self.device.lock().hear(note);
        }
    }

    fn verdict(&mut self) -> Result<()> {
        #[cfg(feature = "std")]
        super::watch::count_query(self.device.lock());
        self.device.lock().settled_findings().verdict()
    }
}

impl Port<Sim> for SimPort {
    fn now_ns(&self) -> u64 {
        let device = &mut self.0.lock().device;
        device.now_ns = device.now_ns.saturating_add(CLOCK_READ_NS);
        device.now_ns
    }

    unsafe fn wait(&self, fences: &[SimFence], wakes_seen: u64, timeout_ns: u64) -> Result<()> {
        #[cfg(feature = "std")]
        if let Some(scheduler) = super::watch::SCHEDULER.get() {
            // Other threads run meanwhile, and so does the device.
            let points = self.0.lock().begin_wait(fences)?;
            scheduler.wait_for_device(&self.0, &points, wakes_seen, timeout_ns);
            let mut adapter = self.0.lock();
            adapter.pass_on_panic(true);
            return adapter.device.alive();
        }
        let nap_ns = self.0.lock().wait(fences, wakes_seen, timeout_ns)?;
        if nap_ns > 0 {
            #[cfg(feature = "std")]
            std::thread::sleep(core::time::Duration::from_nanos(nap_ns));
        }
        Ok(())
    }

    unsafe fn compile(&self, module: &SimModule, spec: &KernelSpec<'_>) -> Result<SimKernel> {
        self.0.compile(module, spec)
    }
}
