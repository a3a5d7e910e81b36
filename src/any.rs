//! A backend that is chosen at run time. It forwards each call to the backend inside it, and passes
//! only objects that this same backend created.
#![deny(clippy::missing_trait_methods)]

use core::{fmt, ops::Range, ptr::NonNull};
use tidegate_core::backend::*;
use tidegate_core::{
    Access, DeviceInfo, Format, FormatSupport, ImageDesc, MatrixShape, MemoryType, QueueInfo,
    Result,
};
use tidegate_sim::Sim;
use tidegate_vk::Vulkan;

/// Holds either Vulkan or the simulator, for programs that choose at run time.
///
/// It prints as the GPU's name, or says that it is the simulator:
///
/// ```
/// let backend = tidegate::AnyBackend::from(tidegate::Sim::seeded(7));
/// assert_eq!(backend.to_string(), "the simulator (profile discrete)");
/// ```
#[derive(Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "there is one for each context")]
pub enum AnyBackend {
    /// A Vulkan device.
    Vulkan(Vulkan),
    /// A simulated device.
    Sim(Sim),
}

impl AnyBackend {
    /// Opens the best Vulkan device. If there is none, it starts the simulator with seed 0.
    ///
    /// # Errors
    /// Returns the error of [`Vulkan::open`] if a device exists but cannot be opened.
    #[cfg(feature = "std")]
    pub fn auto() -> Result<Self> {
        match Vulkan::open() {
            Err(error) if error.kind() == crate::ErrorKind::NoDevice => Ok(Sim::seeded(0).into()),
            opened => opened.map(Self::Vulkan),
        }
    }
}

impl fmt::Display for AnyBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vulkan(backend) => f.write_str(backend.name()),
            Self::Sim(backend) => write!(f, "the simulator (profile {})", backend.name()),
        }
    }
}

impl From<Vulkan> for AnyBackend {
    fn from(backend: Vulkan) -> Self {
        Self::Vulkan(backend)
    }
}

impl From<Sim> for AnyBackend {
    fn from(backend: Sim) -> Self {
        Self::Sim(backend)
    }
}

/// An object of either backend.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "it is hidden, for the C library")]
pub enum Either<V, S> {
    Vulkan(V),
    Sim(S),
}

/// Wraps and unwraps the objects of one backend. The trait's contract rules out the other's.
macro_rules! side {
    ($module:ident, $variant:ident, $inner:ident) => {
        mod $module {
            use super::Either;
            pub use super::Either::$variant as wrap;
            pub type Inner = super::$variant;

            pub fn take<V, S>(object: Either<V, S>) -> $inner {
                let Either::$variant(inner) = object else { unreachable!() };
                inner
            }

            pub fn get<V, S>(object: &Either<V, S>) -> &$inner {
                let Either::$variant(inner) = object else { unreachable!() };
                inner
            }

            pub fn get_mut<V, S>(object: &mut Either<V, S>) -> &mut $inner {
                let Either::$variant(inner) = object else { unreachable!() };
                inner
            }
        }
    };
}

side!(on_vulkan, Vulkan, V);
side!(on_sim, Sim, S);

/// Evaluates `body` for the variant that `value` holds, with that side's helpers in scope.
macro_rules! each {
    ($enum:ident, $value:expr, |$inner:ident| $body:expr) => {
        match $value {
            $enum::Vulkan($inner) => {
                #[allow(unused_imports)]
                use on_vulkan::*;
                $body
            }
            $enum::Sim($inner) => {
                #[allow(unused_imports)]
                use on_sim::*;
                $body
            }
        }
    };
    ($value:expr, |$inner:ident| $body:expr) => {
        each!(Self, $value, |$inner| $body)
    };
}

macro_rules! either {
    ($name:ident) => {
        Either<<Vulkan as Backend>::$name, <Sim as Backend>::$name>
    };
}

// SAFETY: both backends keep the contract, and each call is passed on under the caller's promises.
#[allow(unsafe_op_in_unsafe_fn, reason = "every unsafe method only forwards its own contract")]
unsafe impl Backend for AnyBackend {
    type Memory = either!(Memory);
    type Buffer = either!(Buffer);
    type Image = either!(Image);
    type Module = either!(Module);
    type Kernel = either!(Kernel);
    type Batch = either!(Batch);
    type Fence = either!(Fence);
    type Port = either!(Port);

    fn name(&self) -> &str {
        each!(self, |it| it.name())
    }
    #[inline]
    fn info(&self) -> &DeviceInfo {
        each!(self, |it| it.info())
    }
    #[inline]
    fn queues(&self) -> &[QueueInfo] {
        each!(self, |it| it.queues())
    }
    fn memory_types(&self) -> &[MemoryType] {
        each!(self, |it| it.memory_types())
    }
    fn matrix_shapes(&self) -> &[MatrixShape] {
        each!(self, |it| it.matrix_shapes())
    }
    fn port(&self) -> Self::Port {
        each!(self, |it| wrap(it.port()))
    }

    unsafe fn allocate(
        &mut self,
        memory_type: u32,
        bytes: u64,
    ) -> Result<(Self::Memory, Option<NonNull<u8>>)> {
        each!(self, |it| it.allocate(memory_type, bytes).map(|(new, start)| (wrap(new), start)))
    }
    unsafe fn free(&mut self, memory: Self::Memory) {
        each!(self, |it| it.free(take(memory)))
    }
    unsafe fn flush(&mut self, memory: &Self::Memory, range: Range<u64>) -> Result<()> {
        each!(self, |it| it.flush(get(memory), range))
    }
    unsafe fn invalidate(&mut self, memory: &Self::Memory, range: Range<u64>) -> Result<()> {
        each!(self, |it| it.invalidate(get(memory), range))
    }
    unsafe fn host_access(&mut self, buffer: &Self::Buffer, range: Range<u64>, access: Access) {
        each!(self, |it| it.host_access(get(buffer), range, access))
    }
    fn first_undefined(&self, buffer: &Self::Buffer, range: Range<u64>) -> Option<Range<u64>> {
        each!(self, |it| it.first_undefined(get(buffer), range))
    }
    fn memory_budget(&self, heap: u32) -> Option<MemoryBudget> {
        each!(self, |it| it.memory_budget(heap))
    }

    unsafe fn create_buffer(&mut self, bytes: u64) -> Result<(Self::Buffer, Requirements)> {
        each!(self, |it| it.create_buffer(bytes).map(|(new, needs)| (wrap(new), needs)))
    }
    unsafe fn bind_buffer(
        &mut self,
        buffer: &mut Self::Buffer,
        memory: &Self::Memory,
        offset: u64,
    ) -> Result<()> {
        each!(self, |it| it.bind_buffer(get_mut(buffer), get(memory), offset))
    }
    unsafe fn import_host(&mut self, start: NonNull<u8>, bytes: u64) -> Result<Self::Buffer> {
        each!(self, |it| it.import_host(start, bytes).map(wrap))
    }
    unsafe fn buffer_address(&self, buffer: &Self::Buffer) -> u64 {
        each!(self, |it| it.buffer_address(get(buffer)))
    }
    unsafe fn destroy_buffer(&mut self, buffer: Self::Buffer) {
        each!(self, |it| it.destroy_buffer(take(buffer)))
    }

    fn format_support(&self, format: Format) -> FormatSupport {
        each!(self, |it| it.format_support(format))
    }
    unsafe fn create_image(&mut self, desc: &ImageDesc) -> Result<(Self::Image, Requirements)> {
        each!(self, |it| it.create_image(desc).map(|(new, needs)| (wrap(new), needs)))
    }
    unsafe fn bind_image(
        &mut self,
        image: &mut Self::Image,
        memory: &Self::Memory,
        offset: u64,
    ) -> Result<()> {
        each!(self, |it| it.bind_image(get_mut(image), get(memory), offset))
    }
    unsafe fn destroy_image(&mut self, image: Self::Image) {
        each!(self, |it| it.destroy_image(take(image)))
    }
    unsafe fn set_label(
        &mut self,
        target: Target<'_, Self::Buffer, Self::Image>,
        label: &'static str,
    ) {
        each!(self, |it| match target {
            Target::Buffer(buffer) => it.set_label(Target::Buffer(get(buffer)), label),
            Target::Image(image) => it.set_label(Target::Image(get(image)), label),
        })
    }

    unsafe fn create_module(&mut self, source: ModuleSource<'_>) -> Result<Self::Module> {
        each!(self, |it| it.create_module(source).map(wrap))
    }
    fn module_bytes(module: &Self::Module) -> &[u8] {
        each!(Either, module, |module| Inner::module_bytes(module))
    }
    unsafe fn destroy_kernel(&mut self, kernel: Self::Kernel) {
        each!(self, |it| it.destroy_kernel(take(kernel)))
    }

    unsafe fn create_batch(&mut self, desc: &BatchDesc) -> Result<Self::Batch> {
        each!(self, |it| it.create_batch(desc).map(wrap))
    }
    unsafe fn begin_batch(&mut self, batch: &mut Self::Batch, reusable: bool) -> Result<()> {
        each!(self, |it| it.begin_batch(get_mut(batch), reusable))
    }
    unsafe fn record(
        &mut self,
        batch: &mut Self::Batch,
        command: Command<'_, Self::Buffer, Self::Image>,
        origin: Origin,
    ) {
        each!(self, |it| it.record(get_mut(batch), command.map(get, get), origin))
    }
    #[inline(always)]
    unsafe fn dispatch<'a>(
        &mut self,
        batch: &mut Self::Batch,
        kernel: &Self::Kernel,
        grid: Grid<'a, Self::Buffer>,
        push: &[u8],
        bindings: impl Iterator<Item = Bound<'a, Self::Buffer, Self::Image>>,
        origin: Origin,
    ) {
        each!(self, |it| {
            let bindings = bindings.map(|bound| bound.map(get, get));
            it.dispatch(get_mut(batch), get(kernel), grid.map(get), push, bindings, origin)
        })
    }
    unsafe fn end_batch(&mut self, batch: &mut Self::Batch) -> Result<()> {
        each!(self, |it| it.end_batch(get_mut(batch)))
    }
    unsafe fn destroy_batch(&mut self, batch: Self::Batch) {
        each!(self, |it| it.destroy_batch(take(batch)))
    }

    unsafe fn create_fence(&mut self, queue: u32) -> Result<Self::Fence> {
        each!(self, |it| it.create_fence(queue).map(wrap))
    }
    unsafe fn submit(
        &mut self,
        batch: &Self::Batch,
        fence: &mut Self::Fence,
        submission: &Submission<'_>,
    ) -> Result<()> {
        each!(self, |it| it.submit(get(batch), get_mut(fence), submission))
    }
    unsafe fn is_signalled(&mut self, fence: &Self::Fence) -> Result<bool> {
        each!(self, |it| it.is_signalled(get(fence)))
    }
    unsafe fn has_started(&mut self, fence: &Self::Fence) -> bool {
        each!(self, |it| it.has_started(get(fence)))
    }
    unsafe fn destroy_fence(&mut self, fence: Self::Fence) {
        each!(self, |it| it.destroy_fence(take(fence)))
    }
    fn wait_idle(&mut self) {
        each!(self, |it| it.wait_idle())
    }
    fn wake(&mut self, wakes: u64) {
        each!(self, |it| it.wake(wakes))
    }

    unsafe fn timestamp(&mut self, batch: &mut Self::Batch, index: u32) -> Result<u64> {
        each!(self, |it| it.timestamp(get_mut(batch), index))
    }
    fn calibrate(&mut self) -> Option<Calibration> {
        each!(self, |it| it.calibrate())
    }
    unsafe fn is_reached(&mut self, semaphore: ExternalSemaphore) -> Result<bool> {
        each!(self, |it| it.is_reached(semaphore))
    }

    #[inline]
    fn is_observing(&self) -> bool {
        each!(self, |it| it.is_observing())
    }
    fn observe(&mut self, note: &Note<'_>) {
        each!(self, |it| it.observe(note))
    }
    fn verdict(&mut self) -> Result<()> {
        each!(self, |it| it.verdict())
    }
}

/// Fences that one wait unwraps on the stack: as many as either backend has queues.
const WAIT_FENCES: usize = 8;
/// With more fences than that, a wait ends this soon, so that the core looks at the others.
const PARTIAL_WAIT_NS: u64 = 1_000_000;

#[allow(unsafe_op_in_unsafe_fn, reason = "every unsafe method only forwards its own contract")]
impl Port<AnyBackend> for either!(Port) {
    fn now_ns(&self) -> u64 {
        each!(self, |port| Port::<Inner>::now_ns(port))
    }

    unsafe fn wait(
        &self,
        fences: &[either!(Fence)],
        wakes_seen: u64,
        timeout_ns: u64,
    ) -> Result<()> {
        let count = fences.len().min(WAIT_FENCES);
        let timeout_ns =
            if count < fences.len() { timeout_ns.min(PARTIAL_WAIT_NS) } else { timeout_ns };
        each!(self, |port| {
            let inner: Option<[_; WAIT_FENCES]> = fences.first().map(|first| {
                core::array::from_fn(|at| Clone::clone(get(fences.get(at).unwrap_or(first))))
            });
            let inner = inner.as_ref().map_or(&[][..], |inner| &inner[..count]);
            Port::<Inner>::wait(port, inner, wakes_seen, timeout_ns)
        })
    }

    unsafe fn compile(
        &self,
        module: &either!(Module),
        spec: &KernelSpec<'_>,
    ) -> Result<either!(Kernel)> {
        each!(self, |port| Port::<Inner>::compile(port, get(module), spec).map(wrap))
    }
}
