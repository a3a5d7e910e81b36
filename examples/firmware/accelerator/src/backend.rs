//! Implements [`Backend`] for the unit. It checks no argument, because the core has done that.

use crate::job::{Action, Job, KernelFn, MAX_BINDINGS, MAX_PUSH_BYTES, Span};
use crate::{Board, Unit};
use core::ptr::NonNull;
use tidegate_core::backend::{
    Backend, BatchDesc, Bound, Command, Grid, KernelSpec, ModuleSource, Origin, Port, Requirements,
    Submission,
};
use tidegate_core::{
    Access, DeviceInfo, Error, ErrorKind, Feature, Features, MemoryType, QueueInfo, Result,
};

/// This is a constant, so that the linker drops the core's code for every feature that is not here.
const INFO: DeviceInfo = {
    let mut info = DeviceInfo::MINIMUM;
    info.features = Features::NONE
        .with(Feature::NativeKernels)
        .with(Feature::HostImport)
        .with(Feature::SerialCommands);
    info.max_storage_buffers = MAX_BINDINGS as u32;
    info.max_push_bytes = MAX_PUSH_BYTES as u32;
    (info.storage_alignment, info.uniform_alignment, info.import_alignment) = (4, 4, 4);
    info
};
const QUEUES: [QueueInfo; 1] = [QueueInfo::compute(0)];
const MEMORY: [MemoryType; 1] = [MemoryType::unified(0, INFO.max_allocation_bytes)];
const RING_FULL: Error =
    Error::new(ErrorKind::OutOfMemory, "the accelerator's ring of jobs is full");

/// The backend for a board's unit.
pub struct Accelerator<H: Board>(H);

/// The start of a block or buffer.
#[derive(Clone, Copy)]
pub struct Address(NonNull<u8>);

// SAFETY: the memory belongs to no thread.
unsafe impl Send for Address {}

impl Address {
    /// # Safety
    /// The range is within the block or buffer.
    unsafe fn span(self, offset: u64, bytes: u64, writable: bool) -> Span {
        // SAFETY: the caller's promise.
        Span { start: unsafe { self.0.add(offset as usize) }, bytes: bytes as usize, writable }
    }
}

/// Jobs go straight into the ring, so a batch only remembers whether they all fitted.
pub struct Recording {
    complete: bool,
}

/// The calls that sleep.
#[derive(Clone)]
pub struct Sleeper<H>(H);

impl<H: Board> Accelerator<H> {
    /// Takes over the board's unit.
    ///
    /// # Safety
    /// No other backend uses that unit while this one exists.
    pub unsafe fn new(board: H) -> Self {
        board.with_unit(Unit::reset);
        Self(board)
    }

    fn add_job(&self, batch: &mut Recording, fill_in: impl FnOnce(&mut Job)) {
        batch.complete &= self.0.with_unit(|unit| unit.record().map(fill_in).is_some());
    }
}

// SAFETY: jobs touch only the spans that commands name, a fence is a slot behind its batch's jobs,
// and `Board` promises that blocks stay valid.
unsafe impl<H: Board> Backend for Accelerator<H> {
    type Memory = (Address, usize);
    type Buffer = Address;
    type Image = core::convert::Infallible;
    type Module = &'static (&'static str, KernelFn);
    type Kernel = (KernelFn, Option<u32>);
    type Batch = Recording;
    type Fence = u64;
    type Port = Sleeper<H>;

    fn name(&self) -> &str {
        "timer-driven accelerator"
    }

    fn info(&self) -> &DeviceInfo {
        &INFO
    }

    fn queues(&self) -> &[QueueInfo] {
        &QUEUES
    }

    fn memory_types(&self) -> &[MemoryType] {
        if H::HAS_MEMORY { &MEMORY } else { &[] }
    }

    fn port(&self) -> Self::Port {
        Sleeper(self.0.clone())
    }

    unsafe fn allocate(
        &mut self,
        _: u32,
        bytes: u64,
    ) -> Result<(Self::Memory, Option<NonNull<u8>>)> {
        let block = self.0.allocate(bytes as usize);
        let block =
            block.ok_or(Error::new(ErrorKind::OutOfMemory, "the board has no memory to spare"))?;
        Ok(((Address(block), bytes as usize), Some(block)))
    }

    unsafe fn free(&mut self, (block, bytes): Self::Memory) {
        // SAFETY: `allocate` made it, and the core has destroyed its buffers.
        unsafe { self.0.free(block.0, bytes) }
    }

    unsafe fn create_buffer(&mut self, bytes: u64) -> Result<(Address, Requirements)> {
        Ok((Address(NonNull::dangling()), Requirements::new(bytes, 16, 1)))
    }

    unsafe fn bind_buffer(
        &mut self,
        buffer: &mut Address,
        (block, _): &Self::Memory,
        offset: u64,
    ) -> Result<()> {
        // SAFETY: the core gives an offset within the block.
        buffer.0 = unsafe { block.0.add(offset as usize) };
        Ok(())
    }

    unsafe fn import_host(&mut self, start: NonNull<u8>, _: u64) -> Result<Address> {
        Ok(Address(start))
    }

    unsafe fn destroy_buffer(&mut self, _: Address) {}

    unsafe fn create_module(&mut self, source: ModuleSource<'_>) -> Result<Self::Module> {
        let known = H::KERNELS
            .iter()
            .find(|(name, _)| matches!(source, ModuleSource::Native(asked) if asked == *name));
        known.ok_or(Error::new(ErrorKind::Unsupported, "the accelerator has no such kernel"))
    }

    fn module_bytes(module: &Self::Module) -> &[u8] {
        module.0.as_bytes()
    }

    unsafe fn destroy_kernel(&mut self, _: Self::Kernel) {}

    unsafe fn create_batch(&mut self, _: &BatchDesc) -> Result<Recording> {
        Ok(Recording { complete: true })
    }

    unsafe fn begin_batch(&mut self, batch: &mut Recording, _: bool) -> Result<()> {
        self.0.with_unit(Unit::rewind);
        batch.complete = true;
        Ok(())
    }

    unsafe fn record(
        &mut self,
        batch: &mut Recording,
        command: Command<'_, Address, Self::Image>,
        _: Origin,
    ) {
        match command {
            Command::Fill { buffer, offset, bytes, value } => self.add_job(batch, |job| {
                job.action = Action::Fill(value);
                // SAFETY: the core gives a range within its buffer.
                job.call.bindings[0] = unsafe { buffer.span(offset, bytes, true) };
            }),
            Command::Copy { from, from_offset, to, to_offset, bytes } => {
                self.add_job(batch, |job| {
                    job.action = Action::Copy;
                    // SAFETY: the core gives ranges within their buffers.
                    unsafe {
                        job.call.bindings[0] = from.span(from_offset, bytes, false);
                        job.call.bindings[1] = to.span(to_offset, bytes, true);
                    }
                })
            }
            // Barriers need no job, since jobs run one at a time in coherent memory.
            _ => {}
        }
    }

    unsafe fn dispatch<'a>(
        &mut self,
        batch: &mut Recording,
        &(kernel, constant): &Self::Kernel,
        grid: Grid<'a, Address>,
        push: &[u8],
        bindings: impl Iterator<Item = Bound<'a, Address, Self::Image>>,
        _: Origin,
    ) {
        let Grid::Groups(groups) = grid else { return };
        self.add_job(batch, |Job { action, call }| {
            (*action, call.groups, call.constant) = (Action::Run(kernel), groups, constant);
            call.push.iter_mut().zip(push).for_each(|(to, from)| *to = *from);
            for (span, bound) in call.bindings.iter_mut().zip(bindings) {
                if let Bound::Buffer { buffer, offset, bytes, access } = bound {
                    // SAFETY: the core gives ranges within their buffers.
                    *span = unsafe { buffer.span(offset, bytes, access != Access::Read) };
                }
            }
        });
    }

    unsafe fn end_batch(&mut self, batch: &mut Recording) -> Result<()> {
        if batch.complete { Ok(()) } else { Err(RING_FULL) }
    }

    unsafe fn destroy_batch(&mut self, _: Recording) {}

    unsafe fn create_fence(&mut self, _: u32) -> Result<u64> {
        Ok(0)
    }

    unsafe fn submit(
        &mut self,
        _: &Recording,
        fence: &mut u64,
        submission: &Submission<'_>,
    ) -> Result<()> {
        *fence = submission.value;
        if self.0.with_unit(|unit| unit.submit(submission.value)) { Ok(()) } else { Err(RING_FULL) }
    }

    unsafe fn is_signalled(&mut self, fence: &u64) -> Result<bool> {
        Ok(self.0.with_unit(|unit| unit.has_finished(*fence)))
    }

    unsafe fn destroy_fence(&mut self, _: u64) {}

    fn wait_idle(&mut self) {
        // The caller may hold a lock that masks the timer, so the jobs are run from here.
        self.0.with_unit(|unit| {
            while !unit.is_idle() {
                unit.tick();
            }
        });
    }

    fn wake(&mut self, wakes: u64) {
        self.0.with_unit(|unit| unit.wakes = wakes);
    }
}

impl<H: Board> Port<Accelerator<H>> for Sleeper<H> {
    fn now_ns(&self) -> u64 {
        self.0.now_ns()
    }

    /// Returns at each timer interrupt at the latest, so it needs no timeout of its own.
    unsafe fn wait(&self, fences: &[u64], wakes_seen: u64, _: u64) -> Result<()> {
        self.0.sleep_unless(|unit| {
            unit.wakes > wakes_seen || fences.iter().any(|&fence| unit.has_finished(fence))
        });
        Ok(())
    }

    unsafe fn compile(
        &self,
        module: &&'static (&'static str, KernelFn),
        spec: &KernelSpec<'_>,
    ) -> Result<(KernelFn, Option<u32>)> {
        Ok((module.1, spec.constants.first().map(|constant| constant.value().bits() as u32)))
    }
}
