//! The interface between the core and a device, for those who write a backend.
//!
//! A backend only translates calls, and need not validate them. The core has checked every argument,
//! decides every barrier and lifetime, and owns the backend's objects by value.

mod abilities;
mod command;
mod object;
mod observer;

pub(crate) use abilities::Abilities;
pub use command::{Barrier, Bound, Command, Grid, ImageRegion, Origin, Pitched, Target};
pub use object::{
    BatchDesc, Calibration, ExternalSemaphore, KernelSpec, MemoryBudget, ModuleSource,
    Requirements, Submission,
};
pub use observer::{Moment, Note, Touch};

use crate::error::{Error, Result};
use crate::format::{Format, FormatSupport, ImageDesc};
use crate::info::{DeviceInfo, MatrixShape, MemoryType, QueueInfo};
use crate::kernel::Access;
use core::ops::Range;
use core::ptr::NonNull;

const NO_MEMORY: Error = Error::unsupported("memory of its own");

/// A device that the core can drive. Its model of memory and order is Vulkan's.
///
/// - Commands in a queue may overlap unless a [`Command::Barrier`] separates them, in one batch or
///   across batches. A submission sees all work whose fence the host has seen signalled.
/// - The host sees a device write after [`Barrier::Host`], the fence and, on non-coherent memory,
///   [`invalidate`](Self::invalidate).
/// - A batch's fence signals after those submitted to its queue before it.
///
/// A backend can keep a method's default if it lacks that method's feature. Only a backend that checks
/// programs, as the simulator does, needs the methods that observe.
///
/// # Later releases
/// A backend that works now will keep working. No associated type, method without a default, argument
/// or field of a variant will be added. A new [`Command`], [`Bound`], [`Barrier`] or [`ModuleSource`]
/// goes only to a backend that advertises its new [`Feature`](crate::Feature), so a `_` arm may refuse
/// it; a new [`Note`] may be ignored. [`DeviceInfo::MINIMUM`] keeps its values, and a new field of a
/// description matters only with a new feature. Types that can be built or matched in full, such as
/// [`Grid`] and [`ImageRegion`], stay as they are.
///
/// # Errors
/// A method that fails leaves nothing behind. It returns `OutOfMemory`, `DeviceLost`, `Compile`,
/// `Unsupported` or `Driver`, with the driver's code; never a kind that asks to try again.
///
/// # Safety
/// An implementation returns pointers that stay valid for their whole block, touches only the
/// ranges that commands name, and reports a fence as signalled only when its batch has finished.
/// What it says about the device never changes. Besides:
///
/// - Safe code can read a mapped block before anything has written it. Its bytes may have any
///   values, but must be initialized: zero what comes from Rust's allocator.
/// - Safe code declares a native kernel's layout, which may so be false. The kernel must stay within
///   the ranges that are bound, and write none that is bound for reading, whatever it is given.
/// - [`submit`](Self::submit) does not unwind once the device has the batch.
///
/// The caller of an `unsafe` method passes only live objects of this backend, with ranges in bounds,
/// aligned and not empty, and within [`info`](Self::info). It destroys, resets and maps nothing that
/// a pending submission uses.
#[allow(unsafe_code, clippy::missing_safety_doc, clippy::missing_errors_doc)]
pub unsafe trait Backend: Sized + 'static {
    /// A block of device memory.
    type Memory;
    /// A buffer, bound to part of a block or imported.
    type Buffer;
    /// An image with its view.
    type Image;
    /// Loaded kernel code. Clones share it, so that it outlives a compile on another thread.
    type Module: Clone;
    /// A module's entry point, compiled with its constants and layout.
    type Kernel;
    /// A command buffer with its own command, descriptor and query pools.
    type Batch;
    /// A fence, which signals when one submission has finished. Clones name the same submission.
    type Fence: Clone;
    /// The calls that block, which are made outside any lock.
    type Port: Port<Self>;

    /// The device's name.
    fn name(&self) -> &str;
    /// The device's features and limits. Returning a constant lets the linker drop unused features.
    fn info(&self) -> &DeviceInfo;
    /// The queues. The first runs every command.
    fn queues(&self) -> &[QueueInfo];
    /// The memory types; at most 32. With none, every buffer is imported.
    fn memory_types(&self) -> &[MemoryType];
    /// The products of cooperative matrices that it computes.
    fn matrix_shapes(&self) -> &[MatrixShape] {
        &[]
    }
    /// A handle for the calls that block.
    fn port(&self) -> Self::Port;

    /// Allocates a block. The block of a host-visible type stays mapped at the pointer returned,
    /// which should be as aligned as its buffers, so that their values can be mapped.
    unsafe fn allocate(
        &mut self,
        _memory_type: u32,
        _bytes: u64,
    ) -> Result<(Self::Memory, Option<NonNull<u8>>)> {
        Err(NO_MEMORY)
    }
    /// Frees a block to which nothing is bound.
    unsafe fn free(&mut self, _memory: Self::Memory) {}
    /// Makes host writes to non-coherent memory available. `range` is made of whole atoms.
    unsafe fn flush(&mut self, _memory: &Self::Memory, _range: Range<u64>) -> Result<()> {
        Ok(())
    }
    /// Makes device writes to non-coherent memory visible. `range` is made of whole atoms.
    unsafe fn invalidate(&mut self, _memory: &Self::Memory, _range: Range<u64>) -> Result<()> {
        Ok(())
    }
    /// Tells a checker that the host is about to read or write these bytes of a mapped buffer. It is
    /// called after any invalidate, and before any flush.
    unsafe fn host_access(&mut self, _buffer: &Self::Buffer, _range: Range<u64>, _access: Access) {}
    /// The first uninitialized range among these bytes, if the backend is a checker that knows. A copy
    /// to another context skips that range, so that it stays uninitialized there.
    fn first_undefined(&self, _buffer: &Self::Buffer, _range: Range<u64>) -> Option<Range<u64>> {
        None
    }
    /// What the driver allows this process in a heap, if it can tell.
    fn memory_budget(&self, _heap: u32) -> Option<MemoryBudget> {
        None
    }

    /// Creates a buffer, for every use, without memory. `bytes` is a multiple of 4.
    unsafe fn create_buffer(&mut self, _bytes: u64) -> Result<(Self::Buffer, Requirements)> {
        Err(NO_MEMORY)
    }
    /// Gives a new buffer its memory.
    unsafe fn bind_buffer(
        &mut self,
        _buffer: &mut Self::Buffer,
        _memory: &Self::Memory,
        _offset: u64,
    ) -> Result<()> {
        Err(NO_MEMORY)
    }
    /// Makes a buffer of the caller's memory, which outlives it. Access to it must be coherent.
    unsafe fn import_host(&mut self, _start: NonNull<u8>, _bytes: u64) -> Result<Self::Buffer> {
        Err(Error::unsupported("HostImport"))
    }
    /// The device address of a buffer that has memory, with `Feature::DeviceAddresses`.
    unsafe fn buffer_address(&self, _buffer: &Self::Buffer) -> u64 {
        0
    }
    /// Destroys a buffer, bound or not. One that the application lent is only forgotten.
    unsafe fn destroy_buffer(&mut self, buffer: Self::Buffer);

    /// What the device can do with images of `format`.
    fn format_support(&self, _format: Format) -> FormatSupport {
        FormatSupport::default()
    }
    /// Creates an image, for every use that its format supports, without memory.
    unsafe fn create_image(&mut self, _desc: &ImageDesc) -> Result<(Self::Image, Requirements)> {
        Err(Error::unsupported("Images"))
    }
    /// Gives a new image its memory.
    unsafe fn bind_image(
        &mut self,
        _image: &mut Self::Image,
        _memory: &Self::Memory,
        _offset: u64,
    ) -> Result<()> {
        Err(Error::unsupported("Images"))
    }
    /// Destroys an image, bound or not. One that the application lent is only forgotten.
    unsafe fn destroy_image(&mut self, _image: Self::Image) {}
    /// Names a buffer or image for debuggers and reports.
    unsafe fn set_label(
        &mut self,
        _target: Target<'_, Self::Buffer, Self::Image>,
        _label: &'static str,
    ) {
    }

    /// Loads kernel code. Dropping the last clone frees it; its kernels are destroyed before.
    unsafe fn create_module(&mut self, source: ModuleSource<'_>) -> Result<Self::Module>;
    /// The bytes that `module` was made from: the SPIR-V as given, or the native kernel's name.
    fn module_bytes(module: &Self::Module) -> &[u8];
    /// Destroys what [`Port::compile`] made.
    unsafe fn destroy_kernel(&mut self, kernel: Self::Kernel);

    /// Creates a batch with pools of the given sizes.
    unsafe fn create_batch(&mut self, desc: &BatchDesc) -> Result<Self::Batch>;
    /// Resets a batch that is not pending, even one that was never ended, and starts recording.
    ///
    /// A `reusable` recording is submitted any number of times, also while it is pending.
    unsafe fn begin_batch(&mut self, batch: &mut Self::Batch, reusable: bool) -> Result<()>;
    /// Records a command. A failure is kept for [`end_batch`](Self::end_batch) to return.
    unsafe fn record(
        &mut self,
        batch: &mut Self::Batch,
        command: Command<'_, Self::Buffer, Self::Image>,
        origin: Origin,
    );
    /// Records a dispatch. A failure is kept for [`end_batch`](Self::end_batch) to return.
    ///
    /// `bindings` follow the order of the kernel's layout; `push` has the kernel's size. With
    /// `Feature::DeviceAddresses`, the ranges that it reaches by address come after the layout's
    /// bindings, each as a [`Bound::Buffer`] at any alignment.
    unsafe fn dispatch<'a>(
        &mut self,
        batch: &mut Self::Batch,
        kernel: &Self::Kernel,
        grid: Grid<'a, Self::Buffer>,
        push: &[u8],
        bindings: impl Iterator<Item = Bound<'a, Self::Buffer, Self::Image>>,
        origin: Origin,
    );
    /// Ends the recording.
    unsafe fn end_batch(&mut self, batch: &mut Self::Batch) -> Result<()>;
    /// Destroys a batch and its pools.
    unsafe fn destroy_batch(&mut self, batch: Self::Batch);

    /// Creates a fence for submissions to `queue`.
    unsafe fn create_fence(&mut self, queue: u32) -> Result<Self::Fence>;
    /// Submits a batch. `fence` is new, or its last submission finished or was refused, and no
    /// thread waits on it. On an error other than device loss, nothing was submitted.
    unsafe fn submit(
        &mut self,
        batch: &Self::Batch,
        fence: &mut Self::Fence,
        submission: &Submission<'_>,
    ) -> Result<()>;
    /// Whether the fence's submission has finished. Never blocks.
    ///
    /// A program may only poll, so submitted work must finish without a call of [`Port::wait`].
    unsafe fn is_signalled(&mut self, fence: &Self::Fence) -> Result<bool>;
    /// Whether the fence's submission has begun to run, if the device can tell. Never blocks.
    unsafe fn has_started(&mut self, _fence: &Self::Fence) -> bool {
        false
    }
    /// Destroys a fence that is not pending.
    unsafe fn destroy_fence(&mut self, fence: Self::Fence);
    /// Blocks until the device uses nothing that was submitted, also after it was lost.
    fn wait_idle(&mut self);
    /// Ends every [`Port::wait`], now or later, whose `wakes_seen` is below `wakes`.
    ///
    /// `wakes` grows from call to call. Without this, waits should return every millisecond or so.
    fn wake(&mut self, _wakes: u64) {}

    /// The ticks that [`Command::Timestamp`] wrote at `index` of a finished batch.
    unsafe fn timestamp(&mut self, _batch: &mut Self::Batch, _index: u32) -> Result<u64> {
        Err(Error::unsupported("Timestamps"))
    }
    /// The device's ticks and [`Port::now_ns`] at one moment, if the device can tell.
    fn calibrate(&mut self) -> Option<Calibration> {
        None
    }
    /// Whether the application's semaphore has reached its value. Never blocks.
    unsafe fn is_reached(&mut self, _semaphore: ExternalSemaphore) -> Result<bool> {
        Err(Error::unsupported("ExternalSemaphores"))
    }

    /// Whether [`observe`](Self::observe) should be called.
    fn is_observing(&self) -> bool {
        false
    }
    /// Tells a checker what the program asked for and what it learned, in program order.
    fn observe(&mut self, _note: &Note<'_>) {}
    /// Lets a checker report a finding: an error here fails the wait, query or read that is about to return.
    fn verdict(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A backend that can move between threads, with all its objects. Every such backend has this trait.
///
/// It is the one bound that generic code needs: with it a [`Context`](crate::Context) is `Send`, and
/// a [`Shared`](crate::Shared) is `Send` and `Sync` if its lock is.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a backend that can move between threads")]
pub trait SendBackend:
    Backend<
        Memory: Send,
        Buffer: Send,
        Image: Send,
        Module: Send,
        Kernel: Send,
        Batch: Send,
        Fence: Send,
        Port: Send,
    > + Send
{
}

impl<B> SendBackend for B where
    B: Backend<
            Memory: Send,
            Buffer: Send,
            Image: Send,
            Module: Send,
            Kernel: Send,
            Batch: Send,
            Fence: Send,
            Port: Send,
        > + Send
{
}

/// The calls of a [`Backend`] that block. They may run on any thread while the backend is in use.
#[allow(unsafe_code, clippy::missing_errors_doc)]
pub trait Port<B: Backend>: Clone {
    /// Nanoseconds on a clock that never runs backwards.
    fn now_ns(&self) -> u64;

    /// Sleeps until a fence signals, [`Backend::wake`] passes `wakes_seen`, or the time is up.
    ///
    /// It may return early, and `fences` may be empty. `u64::MAX` means no timeout. On a host it
    /// spins briefly before it blocks. On bare metal, mask interrupts, check the fences, and only then
    /// sleep until an interrupt. Otherwise the interrupt that ends the wait can be missed.
    ///
    /// # Safety
    /// Each fence was submitted, and is neither submitted again nor destroyed during the call.
    unsafe fn wait(&self, fences: &[B::Fence], wakes_seen: u64, timeout_ns: u64) -> Result<()>;

    /// Compiles one entry point of `module`.
    ///
    /// # Safety
    /// `spec` matches the module, and the device has every feature and limit that it needs.
    unsafe fn compile(&self, module: &B::Module, spec: &KernelSpec<'_>) -> Result<B::Kernel>;
}
