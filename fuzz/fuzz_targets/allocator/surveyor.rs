//! A backend that has only memory. It records where each resource is bound, and panics at a
//! placement that Vulkan forbids.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::{ops::Range, ptr::NonNull, rc::Rc};
use tidegate_core::backend::{
    BatchDesc, Bound, Command, Grid, KernelSpec, ModuleSource, Origin, Port, Requirements,
    Submission,
};
use tidegate_core::{
    Backend, DeviceInfo, Error, ErrorKind, Feature, Format, FormatSupport, ImageDesc, MemoryType,
    QueueInfo, Result,
};

const HOST_TYPE: u32 = 1;
const NO_WORK: Error = Error::new(ErrorKind::Unsupported, "this backend runs nothing");

/// What the backend and its driver in `main.rs` tell each other.
#[derive(Default)]
pub struct Survey {
    /// What the next resources ask for.
    pub alignment: Cell<u64>,
    /// Larger blocks are refused, which sets `refused`.
    pub refuse_above: Cell<Option<u64>>,
    pub refused: Cell<bool>,
    /// Buffers and images that exist, bound or not.
    pub resources: Cell<usize>,
    blocks: RefCell<BTreeMap<u64, Block>>,
}

impl Survey {
    pub fn reserved_bytes(&self) -> u64 {
        self.blocks.borrow().values().map(|block| block.bytes).sum()
    }

    pub fn has_empty_block(&self) -> bool {
        self.blocks.borrow().values().any(|block| block.taken.is_empty())
    }
}

struct Block {
    bytes: u64,
    /// Resources take whole units: atoms, in mapped memory.
    unit: u64,
    /// Each resource's range, and whether it is an image.
    taken: Vec<(Range<u64>, bool)>,
    _mapped: Vec<u128>,
}

pub struct Placed {
    required: Requirements,
    /// Its block and offset.
    at: Option<(u64, u64)>,
}

pub struct Surveyor {
    survey: Rc<Survey>,
    info: DeviceInfo,
    types: [MemoryType; 2],
    blocks_made: u64,
}

impl Surveyor {
    pub fn new(survey: Rc<Survey>, atom: u64) -> Self {
        let mut info = DeviceInfo::MINIMUM;
        info.features = info.features.with(Feature::Images);
        (info.non_coherent_atom, info.max_allocation_bytes) = (atom, 1 << 40);
        let mut types = [MemoryType::device(0, 1 << 44), MemoryType::host(1, 1 << 30)];
        types[HOST_TYPE as usize].coherent = false;
        Self { survey, info, types, blocks_made: 0 }
    }

    fn create(&self, bytes: u64) -> Result<(Placed, Requirements)> {
        self.survey.resources.update(|count| count + 1);
        let required = Requirements::new(bytes, self.survey.alignment.get(), 0b11);
        Ok((Placed { required, at: None }, required))
    }

    fn bind(&self, placed: &mut Placed, id: u64, offset: u64, image: bool) -> Result<()> {
        let mut blocks = self.survey.blocks.borrow_mut();
        let block = blocks.get_mut(&id).unwrap();
        let new = offset..(offset + placed.required.bytes).next_multiple_of(block.unit);
        let alignment = placed.required.alignment.max(block.unit);
        assert!(offset.is_multiple_of(alignment), "{new:?} is not aligned to {alignment}");
        assert!(new.end <= block.bytes, "{new:?} ends past {}", block.bytes);
        for (old, is_image) in &block.taken {
            assert!(old.end <= new.start || new.end <= old.start, "{new:?} overlaps {old:?}");
            assert_eq!(*is_image, image, "an image shares a block with a buffer");
        }
        block.taken.push((new, image));
        assert_eq!(placed.at.replace((id, offset)), None);
        Ok(())
    }

    fn destroy(&self, placed: Placed) {
        self.survey.resources.update(|count| count - 1);
        if let Some((id, offset)) = placed.at {
            let mut blocks = self.survey.blocks.borrow_mut();
            blocks.get_mut(&id).unwrap().taken.retain(|(range, _)| range.start != offset);
        }
    }
}

// SAFETY: a mapped pointer stays valid while its `Block` lives, and there are no commands.
unsafe impl Backend for Surveyor {
    type Memory = u64;
    type Buffer = Placed;
    type Image = Placed;
    type Module = Infallible;
    type Kernel = Infallible;
    type Batch = Infallible;
    type Fence = Infallible;
    type Port = Clock;

    fn name(&self) -> &str {
        "surveyor"
    }
    fn info(&self) -> &DeviceInfo {
        &self.info
    }
    fn queues(&self) -> &[QueueInfo] {
        const { &[QueueInfo::compute(0)] }
    }
    fn memory_types(&self) -> &[MemoryType] {
        &self.types
    }
    fn port(&self) -> Clock {
        Clock
    }
    fn format_support(&self, _: Format) -> FormatSupport {
        FormatSupport::new(true, true, true)
    }

    unsafe fn allocate(&mut self, of_type: u32, bytes: u64) -> Result<(u64, Option<NonNull<u8>>)> {
        if self.survey.refuse_above.get().is_some_and(|most| bytes > most) {
            self.survey.refused.set(true);
            return Err(Error::new(ErrorKind::OutOfMemory, "refused"));
        }
        let on_host = of_type == HOST_TYPE;
        let mut mapped = Vec::with_capacity(if on_host { bytes.div_ceil(16) as usize } else { 0 });
        let pointer = NonNull::new(mapped.as_mut_ptr()).filter(|_| on_host).map(NonNull::cast);
        let unit = if on_host { self.info.non_coherent_atom } else { 1 };
        self.blocks_made += 1;
        let block = Block { bytes, unit, taken: Vec::new(), _mapped: mapped };
        self.survey.blocks.borrow_mut().insert(self.blocks_made, block);
        Ok((self.blocks_made, pointer))
    }
    unsafe fn free(&mut self, id: u64) {
        assert_eq!(self.survey.blocks.borrow_mut().remove(&id).unwrap().taken, []);
    }
    unsafe fn create_buffer(&mut self, bytes: u64) -> Result<(Placed, Requirements)> {
        self.create(bytes)
    }
    unsafe fn create_image(&mut self, desc: &ImageDesc) -> Result<(Placed, Requirements)> {
        self.create(desc.packed_bytes())
    }
    unsafe fn bind_buffer(&mut self, buffer: &mut Placed, id: &u64, offset: u64) -> Result<()> {
        self.bind(buffer, *id, offset, false)
    }
    unsafe fn bind_image(&mut self, image: &mut Placed, id: &u64, offset: u64) -> Result<()> {
        self.bind(image, *id, offset, true)
    }
    unsafe fn destroy_buffer(&mut self, buffer: Placed) {
        self.destroy(buffer);
    }
    unsafe fn destroy_image(&mut self, image: Placed) {
        self.destroy(image);
    }

    unsafe fn create_module(&mut self, _: ModuleSource<'_>) -> Result<Infallible> {
        Err(NO_WORK)
    }
    unsafe fn create_batch(&mut self, _: &BatchDesc) -> Result<Infallible> {
        Err(NO_WORK)
    }
    unsafe fn create_fence(&mut self, _: u32) -> Result<Infallible> {
        Err(NO_WORK)
    }
    fn module_bytes(module: &Infallible) -> &[u8] {
        match *module {}
    }
    unsafe fn begin_batch(&mut self, batch: &mut Infallible, _: bool) -> Result<()> {
        match *batch {}
    }
    unsafe fn record(&mut self, _: &mut Infallible, _: Command<'_, Placed, Placed>, _: Origin) {}
    unsafe fn dispatch<'a>(
        &mut self,
        _: &mut Infallible,
        _: &Infallible,
        _: Grid<'a, Placed>,
        _: &[u8],
        _: impl Iterator<Item = Bound<'a, Placed, Placed>>,
        _: Origin,
    ) {
    }
    unsafe fn end_batch(&mut self, batch: &mut Infallible) -> Result<()> {
        match *batch {}
    }
    unsafe fn submit(&mut self, it: &Infallible, _: &mut Infallible, _: &Submission) -> Result<()> {
        match *it {}
    }
    unsafe fn is_signalled(&mut self, fence: &Infallible) -> Result<bool> {
        match *fence {}
    }
    unsafe fn destroy_kernel(&mut self, _: Infallible) {}
    unsafe fn destroy_batch(&mut self, _: Infallible) {}
    unsafe fn destroy_fence(&mut self, _: Infallible) {}
    fn wait_idle(&mut self) {}
}

#[derive(Clone)]
pub struct Clock;

impl Port<Surveyor> for Clock {
    fn now_ns(&self) -> u64 {
        0
    }
    unsafe fn wait(&self, _: &[Infallible], _: u64, _: u64) -> Result<()> {
        panic!("it waits, with no work in flight")
    }
    unsafe fn compile(&self, module: &Infallible, _: &KernelSpec<'_>) -> Result<Infallible> {
        match *module {}
    }
}
