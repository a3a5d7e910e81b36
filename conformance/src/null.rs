//! A backend that accepts everything, does nothing and finishes at once, so that the core can be
//! measured and linked alone.

use core::ptr::NonNull;
use tidegate_core::backend::{
    BatchDesc, Bound, Command, Grid, KernelSpec, ModuleSource, Origin, Port, Requirements,
    Submission,
};
use tidegate_core::{
    Backend, DeviceInfo, Error, ErrorKind, Feature, Features, MemoryType, QueueInfo, Result,
};

const NAME_BYTES: usize = 31;
const HEAP_BYTES: u64 = 1 << 36;

/// A device with one queue that takes native kernels of any name and runs nothing.
///
/// What it says about itself is constant, so the linker drops what it does not offer.
/// [`Null::new`] has only device and imported memory, and needs no heap. `Null::desktop` adds
/// memory that the host can map, and batches that can be replayed.
#[derive(Clone, Copy, Debug)]
pub struct Null<const DESKTOP: bool = false>(());

impl Null {
    /// The smallest backend: native kernels, imports and device memory.
    #[allow(clippy::new_without_default, reason = "`Null::default()` could not infer the variant")]
    pub const fn new() -> Self {
        Self(())
    }
}

#[cfg(feature = "std")]
impl Null<true> {
    /// A backend that also takes writes, reads, strided copies, indirect grids and replays.
    pub const fn desktop() -> Self {
        Self(())
    }
}

impl<const DESKTOP: bool> Null<DESKTOP> {
    const INFO: DeviceInfo = {
        let mut info = DeviceInfo::MINIMUM;
        info.features = Features::NONE.with(Feature::NativeKernels).with(Feature::HostImport);
        (info.storage_alignment, info.import_alignment) = (4, 4);
        info.max_storage_buffers = 32;
        if DESKTOP {
            let features = info.features.with(Feature::ReusableBatches);
            info.features = features.with(Feature::StridedCopies).with(Feature::IndirectDispatch);
        }
        info
    };
}

/// A kernel's name, kept inline.
#[derive(Clone, Copy, Debug)]
pub struct Name {
    bytes: [u8; NAME_BYTES],
    length: u8,
}

/// A block, with the bytes behind it if the host can map it.
#[derive(Debug, Default)]
pub struct Block {
    #[cfg(feature = "std")]
    _words: std::vec::Vec<u128>,
}

// SAFETY: a mapped pointer stays valid while its `Block` lives, and no command touches anything.
unsafe impl<const DESKTOP: bool> Backend for Null<DESKTOP> {
    type Memory = Block;
    type Buffer = ();
    type Image = core::convert::Infallible;
    type Module = Name;
    type Kernel = ();
    type Batch = ();
    type Fence = ();
    type Port = Self;

    fn name(&self) -> &str {
        "null"
    }

    #[inline]
    fn info(&self) -> &DeviceInfo {
        const { &Self::INFO }
    }

    #[inline]
    fn queues(&self) -> &[QueueInfo] {
        const { &[QueueInfo::compute(0)] }
    }

    #[inline]
    fn memory_types(&self) -> &[MemoryType] {
        const DEVICE: MemoryType = MemoryType::device(0, HEAP_BYTES);
        if DESKTOP { const { &[DEVICE, MemoryType::host(1, HEAP_BYTES)] } } else { &[DEVICE] }
    }

    fn port(&self) -> Self {
        *self
    }

    unsafe fn allocate(&mut self, _type: u32, _bytes: u64) -> Result<(Block, Option<NonNull<u8>>)> {
        #[cfg(feature = "std")]
        if _type == 1 {
            let mut words = std::vec![0u128; _bytes.div_ceil(16) as usize];
            let start = NonNull::new(words.as_mut_ptr().cast());
            return Ok((Block { _words: words }, start));
        }
        Ok((Block::default(), None))
    }

    unsafe fn free(&mut self, _: Block) {}

    unsafe fn create_buffer(&mut self, bytes: u64) -> Result<((), Requirements)> {
        Ok(((), Requirements::new(bytes, 16, if DESKTOP { 0b11 } else { 0b1 })))
    }

    unsafe fn bind_buffer(&mut self, _: &mut (), _: &Block, _: u64) -> Result<()> {
        Ok(())
    }

    unsafe fn import_host(&mut self, _: NonNull<u8>, _: u64) -> Result<()> {
        Ok(())
    }

    unsafe fn destroy_buffer(&mut self, _: ()) {}

    unsafe fn create_module(&mut self, source: ModuleSource<'_>) -> Result<Name> {
        match source {
            ModuleSource::Native(name) if name.len() <= NAME_BYTES => {
                let mut bytes = [0; NAME_BYTES];
                bytes.iter_mut().zip(name.bytes()).for_each(|(to, from)| *to = from);
                Ok(Name { bytes, length: name.len() as u8 })
            }
            _ => Err(Error::new(ErrorKind::Compile, "a null kernel is a name of up to 31 bytes")),
        }
    }

    fn module_bytes(name: &Name) -> &[u8] {
        name.bytes.get(..name.length.into()).unwrap_or_default()
    }

    unsafe fn destroy_kernel(&mut self, _: ()) {}

    unsafe fn create_batch(&mut self, _: &BatchDesc) -> Result<()> {
        Ok(())
    }

    unsafe fn begin_batch(&mut self, _: &mut (), _: bool) -> Result<()> {
        Ok(())
    }

    // `black_box` keeps the optimizer from dropping the core's work of preparing a command.
    #[inline]
    unsafe fn record(&mut self, _: &mut (), command: Command<'_, (), Self::Image>, _: Origin) {
        core::hint::black_box(&command);
    }

    #[inline]
    unsafe fn dispatch<'a>(
        &mut self,
        _: &mut (),
        _: &(),
        grid: Grid<'a, ()>,
        push: &[u8],
        bindings: impl Iterator<Item = Bound<'a, (), Self::Image>>,
        _: Origin,
    ) {
        core::hint::black_box((&grid, push));
        for bound in bindings {
            core::hint::black_box(&bound);
        }
    }

    unsafe fn end_batch(&mut self, _: &mut ()) -> Result<()> {
        Ok(())
    }

    unsafe fn destroy_batch(&mut self, _: ()) {}

    unsafe fn create_fence(&mut self, _: u32) -> Result<()> {
        Ok(())
    }

    unsafe fn submit(&mut self, _: &(), _: &mut (), _: &Submission<'_>) -> Result<()> {
        core::hint::black_box(Ok(()))
    }

    unsafe fn is_signalled(&mut self, _: &()) -> Result<bool> {
        core::hint::black_box(Ok(true))
    }

    unsafe fn destroy_fence(&mut self, _: ()) {}

    fn wait_idle(&mut self) {}
}

impl<const DESKTOP: bool> Port<Self> for Null<DESKTOP> {
    fn now_ns(&self) -> u64 {
        0
    }

    unsafe fn wait(&self, _: &[()], _: u64, _: u64) -> Result<()> {
        Ok(())
    }

    unsafe fn compile(&self, _: &Name, _: &KernelSpec<'_>) -> Result<()> {
        Ok(())
    }
}
