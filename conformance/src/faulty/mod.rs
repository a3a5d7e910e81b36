//! A backend that wraps another, and fails when it is told to. A failed call never reaches the
//! inner one.

mod control;

pub use control::{Call, Control, Live, Recorded, Submitted};

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use tidegate_core::backend::{
    BatchDesc, Bound, Calibration, Command, ExternalSemaphore, Grid, KernelSpec, MemoryBudget,
    ModuleSource, Note, Origin, Port, Requirements, Submission, Target,
};
use tidegate_core::{
    Access, Backend, DeviceInfo, Error, ErrorKind, Feature, Format, FormatSupport, ImageDesc,
    MemoryType, QueueInfo, Result,
};

/// Wraps a backend to fail its calls, lose or pause its device, hide its features, count its objects
/// and record what reaches it, all through a [`Control`].
///
/// It panics on an empty or unaligned command, which no backend should ever get.
#[derive(Debug)]
pub struct Faulty<B> {
    inner: B,
    info: DeviceInfo,
    has_memory: bool,
    control: Control,
}

impl<B: Backend> Faulty<B> {
    /// Wraps `inner`. Nothing fails until the [`Control`] says so.
    pub fn new(inner: B) -> Self {
        Self { info: inner.info().clone(), inner, has_memory: true, control: Control::default() }
    }

    /// Hides a feature.
    #[must_use]
    pub fn without(mut self, feature: Feature) -> Self {
        self.info.features = self.info.features.without(feature);
        self
    }

    /// Hides every memory type, which leaves only imported buffers.
    #[must_use]
    pub fn without_memory(mut self) -> Self {
        self.has_memory = false;
        self
    }

    /// The handle that steers this backend.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// The backend that is wrapped.
    pub fn inner(&self) -> &B {
        &self.inner
    }

    fn attempt<T>(&mut self, call: Call, make: impl FnOnce(&mut B) -> Result<T>) -> Result<T> {
        self.control.attempt(call).and_then(|()| make(&mut self.inner))
    }

    fn create<T>(
        &mut self,
        call: Call,
        count: fn(&mut Live) -> &mut i64,
        make: impl FnOnce(&mut B) -> Result<T>,
    ) -> Result<T> {
        self.attempt(call, make).inspect(|_| *count(&mut self.control.state().live) += 1)
    }

    fn destroy(&mut self, count: fn(&mut Live) -> &mut i64) -> &mut B {
        *count(&mut self.control.state().live) -= 1;
        &mut self.inner
    }
}

/// Counts a module until its last clone is dropped.
#[derive(Debug)]
pub struct Loaded(Control);

impl Drop for Loaded {
    fn drop(&mut self) {
        self.0.state().live.modules -= 1;
    }
}

fn summarize<Buffer, Image>(command: &Command<'_, Buffer, Image>) -> Recorded {
    let (recorded, is_sound) = match *command {
        Command::Barrier(barrier) => (Recorded::Barrier(barrier), true),
        Command::Fill { offset, bytes, .. } => {
            (Recorded::Fill(offset, bytes), bytes > 0 && (offset | bytes) % 4 == 0)
        }
        Command::Copy { bytes, .. } => (Recorded::Copy(bytes), bytes > 0),
        Command::CopyStrided { extent, .. } => (Recorded::Other, !extent.contains(&0)),
        Command::CopyToImage { region, .. }
        | Command::CopyFromImage { region, .. }
        | Command::CopyImage { region, .. } => (Recorded::Other, !region.extent.contains(&0)),
        _ => (Recorded::Other, true),
    };
    assert!(is_sound, "an empty or unaligned command reached the backend: {recorded:?}");
    recorded
}

// SAFETY: every pointer and signalled fence is the inner backend's, and features are only hidden.
#[deny(clippy::missing_trait_methods)]
#[allow(unsafe_op_in_unsafe_fn, reason = "each call passes its own contract on")]
unsafe impl<B: Backend> Backend for Faulty<B> {
    type Memory = B::Memory;
    type Buffer = B::Buffer;
    type Image = B::Image;
    type Module = (B::Module, Arc<Loaded>);
    type Kernel = B::Kernel;
    type Batch = (B::Batch, Vec<Recorded>);
    type Fence = B::Fence;
    type Port = FaultyPort<B::Port>;

    fn name(&self) -> &str {
        self.inner.name()
    }
    fn info(&self) -> &DeviceInfo {
        &self.info
    }
    fn queues(&self) -> &[QueueInfo] {
        self.inner.queues()
    }
    fn matrix_shapes(&self) -> &[tidegate_core::MatrixShape] {
        self.inner.matrix_shapes()
    }
    fn memory_types(&self) -> &[MemoryType] {
        if self.has_memory { self.inner.memory_types() } else { &[] }
    }
    fn port(&self) -> Self::Port {
        FaultyPort { inner: self.inner.port(), control: self.control() }
    }

    unsafe fn allocate(&mut self, ty: u32, bytes: u64) -> Result<(B::Memory, Option<NonNull<u8>>)> {
        self.create(Call::Allocate, |live| &mut live.blocks, |inner| inner.allocate(ty, bytes))
    }
    unsafe fn free(&mut self, memory: B::Memory) {
        self.destroy(|live| &mut live.blocks).free(memory);
    }
    unsafe fn flush(&mut self, memory: &B::Memory, range: Range<u64>) -> Result<()> {
        self.attempt(Call::Flush, |inner| inner.flush(memory, range))
    }
    unsafe fn invalidate(&mut self, memory: &B::Memory, range: Range<u64>) -> Result<()> {
        self.attempt(Call::Invalidate, |inner| inner.invalidate(memory, range))
    }
    unsafe fn host_access(&mut self, buffer: &B::Buffer, range: Range<u64>, access: Access) {
        self.inner.host_access(buffer, range, access);
    }
    fn first_undefined(&self, buffer: &B::Buffer, range: Range<u64>) -> Option<Range<u64>> {
        self.inner.first_undefined(buffer, range)
    }
    fn memory_budget(&self, heap: u32) -> Option<MemoryBudget> {
        self.inner.memory_budget(heap)
    }

    unsafe fn create_buffer(&mut self, bytes: u64) -> Result<(B::Buffer, Requirements)> {
        assert!(bytes > 0 && bytes.is_multiple_of(4), "the backend was asked for {bytes} bytes");
        self.create(Call::CreateBuffer, |live| &mut live.buffers, |it| it.create_buffer(bytes))
    }
    unsafe fn bind_buffer(&mut self, new: &mut B::Buffer, to: &B::Memory, at: u64) -> Result<()> {
        self.attempt(Call::BindBuffer, |inner| inner.bind_buffer(new, to, at))
    }
    unsafe fn import_host(&mut self, start: NonNull<u8>, bytes: u64) -> Result<B::Buffer> {
        self.create(Call::ImportHost, |live| &mut live.buffers, |it| it.import_host(start, bytes))
    }
    unsafe fn buffer_address(&self, buffer: &Self::Buffer) -> u64 {
        self.inner.buffer_address(buffer)
    }
    unsafe fn destroy_buffer(&mut self, buffer: B::Buffer) {
        self.destroy(|live| &mut live.buffers).destroy_buffer(buffer);
    }

    fn format_support(&self, format: Format) -> FormatSupport {
        let offered = self.info.features.has(Feature::Images);
        if offered { self.inner.format_support(format) } else { FormatSupport::default() }
    }
    unsafe fn create_image(&mut self, desc: &ImageDesc) -> Result<(B::Image, Requirements)> {
        self.create(Call::CreateImage, |live| &mut live.images, |inner| inner.create_image(desc))
    }
    unsafe fn bind_image(&mut self, new: &mut B::Image, to: &B::Memory, at: u64) -> Result<()> {
        self.attempt(Call::BindImage, |inner| inner.bind_image(new, to, at))
    }
    unsafe fn destroy_image(&mut self, image: B::Image) {
        self.destroy(|live| &mut live.images).destroy_image(image);
    }
    unsafe fn set_label(&mut self, target: Target<'_, B::Buffer, B::Image>, label: &'static str) {
        self.inner.set_label(target, label);
    }

    unsafe fn create_module(&mut self, source: ModuleSource<'_>) -> Result<Self::Module> {
        self.create(Call::CreateModule, |live| &mut live.modules, |it| it.create_module(source))
            .map(|module| (module, Arc::new(Loaded(self.control()))))
    }
    fn module_bytes(module: &Self::Module) -> &[u8] {
        B::module_bytes(&module.0)
    }
    unsafe fn destroy_kernel(&mut self, kernel: B::Kernel) {
        self.destroy(|live| &mut live.kernels).destroy_kernel(kernel);
    }

    unsafe fn create_batch(&mut self, desc: &BatchDesc) -> Result<Self::Batch> {
        self.create(Call::CreateBatch, |live| &mut live.batches, |inner| inner.create_batch(desc))
            .map(|batch| (batch, Vec::new()))
    }
    unsafe fn begin_batch(&mut self, batch: &mut Self::Batch, reusable: bool) -> Result<()> {
        batch.1.clear();
        self.attempt(Call::BeginBatch, |inner| inner.begin_batch(&mut batch.0, reusable))
    }
    unsafe fn record(
        &mut self,
        (batch, recorded): &mut Self::Batch,
        command: Command<'_, B::Buffer, B::Image>,
        origin: Origin,
    ) {
        recorded.push(summarize(&command));
        self.inner.record(batch, command, origin);
    }
    unsafe fn dispatch<'a>(
        &mut self,
        (batch, recorded): &mut Self::Batch,
        kernel: &B::Kernel,
        grid: Grid<'a, B::Buffer>,
        push: &[u8],
        bindings: impl Iterator<Item = Bound<'a, B::Buffer, B::Image>>,
        origin: Origin,
    ) {
        let is_empty = matches!(grid, Grid::Groups(groups) if groups.contains(&0));
        assert!(!is_empty, "an empty grid reached the backend");
        recorded.push(Recorded::Dispatch(origin.label));
        self.inner.dispatch(batch, kernel, grid, push, bindings, origin);
    }
    unsafe fn end_batch(&mut self, batch: &mut Self::Batch) -> Result<()> {
        self.attempt(Call::EndBatch, |inner| inner.end_batch(&mut batch.0))
    }
    unsafe fn destroy_batch(&mut self, batch: Self::Batch) {
        self.destroy(|live| &mut live.batches).destroy_batch(batch.0);
    }

    unsafe fn create_fence(&mut self, queue: u32) -> Result<B::Fence> {
        self.create(Call::CreateFence, |live| &mut live.fences, |inner| inner.create_fence(queue))
    }
    unsafe fn submit(
        &mut self,
        (batch, recorded): &Self::Batch,
        fence: &mut B::Fence,
        submission: &Submission<'_>,
    ) -> Result<()> {
        self.attempt(Call::Submit, |inner| inner.submit(batch, fence, submission))?;
        if let Some(submitted) = &mut self.control.state().submitted {
            submitted.push(Submitted { queue: submission.queue, commands: recorded.clone() });
        }
        Ok(())
    }
    unsafe fn is_signalled(&mut self, fence: &B::Fence) -> Result<bool> {
        let paused = self.control.state().paused;
        self.attempt(Call::IsSignalled, |inner| Ok(!paused && inner.is_signalled(fence)?))
    }
    unsafe fn has_started(&mut self, fence: &B::Fence) -> bool {
        self.inner.has_started(fence)
    }
    unsafe fn destroy_fence(&mut self, fence: B::Fence) {
        self.destroy(|live| &mut live.fences).destroy_fence(fence);
    }
    fn wait_idle(&mut self) {
        self.inner.wait_idle();
    }
    fn wake(&mut self, wakes: u64) {
        self.inner.wake(wakes);
    }

    unsafe fn timestamp(&mut self, batch: &mut Self::Batch, index: u32) -> Result<u64> {
        self.attempt(Call::Timestamp, |inner| inner.timestamp(&mut batch.0, index))
    }
    fn calibrate(&mut self) -> Option<Calibration> {
        let mut calibration =
            self.inner.calibrate().filter(|_| !self.control.state().uncalibrated)?;
        calibration.host_ns += self.control.state().skipped_ns;
        Some(calibration)
    }
    unsafe fn is_reached(&mut self, semaphore: ExternalSemaphore) -> Result<bool> {
        self.attempt(Call::IsReached, |inner| inner.is_reached(semaphore))
    }

    fn is_observing(&self) -> bool {
        self.inner.is_observing()
    }
    fn observe(&mut self, note: &Note<'_>) {
        self.inner.observe(note);
    }
    fn verdict(&mut self) -> Result<()> {
        self.inner.verdict()
    }
}

/// The blocking calls of a [`Faulty`] backend.
#[derive(Clone, Debug)]
pub struct FaultyPort<P> {
    inner: P,
    control: Control,
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each call passes its own contract on")]
impl<B: Backend> Port<Faulty<B>> for FaultyPort<B::Port> {
    fn now_ns(&self) -> u64 {
        self.inner.now_ns().saturating_add(self.control.state().skipped_ns)
    }

    unsafe fn wait(&self, fences: &[B::Fence], wakes_seen: u64, timeout_ns: u64) -> Result<()> {
        self.control.attempt(Call::Wait)?;
        if !self.control.state().paused {
            return self.inner.wait(fences, wakes_seen, timeout_ns);
        }
        if timeout_ns == u64::MAX {
            return Err(Error::new(ErrorKind::Driver, "the call blocked on a paused device"));
        }
        let mut state = self.control.state();
        state.skipped_ns = state.skipped_ns.saturating_add(timeout_ns);
        Ok(())
    }

    unsafe fn compile(
        &self,
        module: &<Faulty<B> as Backend>::Module,
        spec: &KernelSpec<'_>,
    ) -> Result<B::Kernel> {
        self.control.attempt(Call::Compile)?;
        self.inner.compile(&module.0, spec).inspect(|_| self.control.state().live.kernels += 1)
    }
}
