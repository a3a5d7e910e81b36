//! A stand-in for the core: it owns what a test creates, and frees it before it judges the messages.

use std::ptr::NonNull;
use tidegate_core::backend::*;
use tidegate_core::{Access, BindingLayout, ImageDesc, Result, Spirv};
use tidegate_vk::{Validation, Vulkan, VulkanBuffer, VulkanImage, VulkanOptions};

pub type Batch = <Vulkan as Backend>::Batch;
pub type Fence = <Vulkan as Backend>::Fence;
pub type Kernel = <Vulkan as Backend>::Kernel;
type Memory = <Vulkan as Backend>::Memory;

pub const COUNT: &[u8] = include_bytes!("shaders/count.spv");
const COUNT_LAYOUT: &[BindingLayout] = &[BindingLayout::storage(0, Access::Write)];

pub fn count_spec() -> KernelSpec<'static> {
    let mut spec = KernelSpec::new("main", COUNT_LAYOUT);
    (spec.label, spec.push_bytes) = ("count", 4);
    spec
}

/// Every fallback at once.
pub fn bare(options: VulkanOptions) -> VulkanOptions {
    options.vulkan_1_1(true).push_descriptors(false).timeline_semaphores(false).non_coherent(true)
}

/// Runs `test` with all that the device has, through extensions on Vulkan 1.1, and with neither.
pub fn in_every_mode(test: impl Fn(&mut Rig) -> Result<()>) {
    let extended = Vulkan::options().vulkan_1_1(true).command_labels(true).create_up_front(true);
    for options in [Vulkan::options(), extended, bare(Vulkan::options())] {
        with_rig(options, &test);
    }
}

pub fn with_rig(options: VulkanOptions, test: impl FnOnce(&mut Rig) -> Result<()>) {
    let validation = Validation::new();
    test(&mut Rig::new(options.validation(&validation).open().unwrap())).unwrap();
    assert_eq!(validation.messages(), [""; 0]);
}

/// A place in the rig's lists.
#[derive(Clone, Copy)]
pub struct Id(usize);

/// The rig's objects, apart from the backend, so that a recording can borrow both.
#[derive(Default)]
pub struct Objects {
    blocks: Vec<(Memory, Option<NonNull<u8>>, u64)>,
    /// Each with the index of its block.
    buffers: Vec<(VulkanBuffer, usize)>,
    images: Vec<VulkanImage>,
    kernels: Vec<Kernel>,
}

impl Objects {
    pub fn buffer(&self, id: Id) -> &VulkanBuffer {
        &self.buffers[id.0].0
    }

    pub fn image(&self, id: Id) -> &VulkanImage {
        &self.images[id.0]
    }

    pub fn whole(&self, id: Id, bytes: u64) -> Bound<'_, VulkanBuffer, VulkanImage> {
        Bound::Buffer { buffer: self.buffer(id), offset: 0, bytes, access: Access::Write }
    }
}

pub struct Recorder<'a> {
    gpu: &'a mut Vulkan,
    batch: &'a mut Batch,
    objects: &'a Objects,
}

impl Recorder<'_> {
    pub fn record(&mut self, command: Command<'_, VulkanBuffer, VulkanImage>) {
        unsafe { self.gpu.record(self.batch, command, Origin::new(1, "command")) };
    }

    pub fn barrier(&mut self) {
        self.record(Command::Barrier(Barrier::Device));
    }

    pub fn fill(&mut self, id: Id, bytes: u64, value: u32) {
        self.record(Command::Fill { buffer: self.objects.buffer(id), offset: 0, bytes, value });
    }

    pub fn copy(&mut self, from: Id, to: Id, bytes: u64) {
        let (from, to) = (self.objects.buffer(from), self.objects.buffer(to));
        self.record(Command::Copy { from, from_offset: 0, to, to_offset: 0, bytes });
    }

    pub fn dispatch<'a>(
        &mut self,
        kernel: Id,
        grid: Grid<'a, VulkanBuffer>,
        push: &[u8],
        bound: impl IntoIterator<Item = Bound<'a, VulkanBuffer, VulkanImage>>,
    ) {
        let (kernel, origin) = (&self.objects.kernels[kernel.0], Origin::new(1, "dispatch"));
        unsafe { self.gpu.dispatch(self.batch, kernel, grid, push, bound.into_iter(), origin) };
    }

    /// Adds `rounds` to the first word of `counter`.
    pub fn count(&mut self, kernel: Id, counter: Id, rounds: u32) {
        let bound = [self.objects.whole(counter, 4)];
        self.dispatch(kernel, Grid::Groups([1; 3]), &rounds.to_ne_bytes(), bound);
    }
}

pub struct Rig {
    pub gpu: Vulkan,
    pub objects: Objects,
    pub batches: Vec<(Batch, u32)>,
    pub fences: Vec<Fence>,
    submitted: [u64; 6],
}

impl Rig {
    pub fn new(gpu: Vulkan) -> Self {
        let (objects, batches, fences, submitted) = Default::default();
        Self { gpu, objects, batches, fences, submitted }
    }

    fn allocate(&mut self, needs: Requirements, mapped: bool) -> Result<usize> {
        let suits = |&index: &u32| {
            needs.memory_types >> index & 1 != 0
                && (self.gpu.memory_types()[index as usize].host_visible || !mapped)
        };
        let memory_type = (0..32).find(suits).unwrap();
        let (memory, start) = unsafe { self.gpu.allocate(memory_type, needs.bytes) }?;
        self.objects.blocks.push((memory, start, needs.bytes));
        Ok(self.objects.blocks.len() - 1)
    }

    /// A buffer that the host cannot reach through the rig.
    pub fn keep(&mut self, buffer: VulkanBuffer) -> Id {
        self.objects.buffers.push((buffer, usize::MAX));
        Id(self.objects.buffers.len() - 1)
    }

    pub fn upload<T: bytemuck::Pod>(&mut self, data: &[T]) -> Result<Id> {
        let (buffer, needs) = unsafe { self.gpu.create_buffer(size_of_val(data) as u64) }?;
        let (id, block) = (self.keep(buffer), self.allocate(needs, true)?);
        let (buffer, place) = &mut self.objects.buffers[id.0];
        *place = block;
        unsafe {
            self.gpu.bind_buffer(buffer, &self.objects.blocks[block].0, 0)?;
            self.gpu.set_label(Target::Buffer(buffer), "uploaded");
        }
        self.mapped(id)[..size_of_val(data)].copy_from_slice(bytemuck::cast_slice(data));
        let (memory, _, bytes) = &self.objects.blocks[block];
        let atoms = 0..bytes.next_multiple_of(self.gpu.info().non_coherent_atom);
        unsafe { self.gpu.flush(memory, atoms) }.map(|()| id)
    }

    /// The buffer's block, neither flushed nor invalidated.
    pub fn mapped(&mut self, id: Id) -> &mut [u8] {
        let (_, start, bytes) = self.objects.blocks[self.objects.buffers[id.0].1];
        unsafe { std::slice::from_raw_parts_mut(start.unwrap().as_ptr(), bytes as usize) }
    }

    pub fn read<T: bytemuck::Pod>(&mut self, id: Id, count: usize) -> Result<Vec<T>> {
        let (memory, _, bytes) = &self.objects.blocks[self.objects.buffers[id.0].1];
        let atoms = 0..bytes.next_multiple_of(self.gpu.info().non_coherent_atom);
        unsafe { self.gpu.invalidate(memory, atoms) }?;
        Ok(bytemuck::cast_slice(&self.mapped(id)[..count * size_of::<T>()]).to_vec())
    }

    pub fn image(&mut self, desc: ImageDesc) -> Result<Id> {
        let (image, needs) = unsafe { self.gpu.create_image(&desc) }?;
        let id = Id(self.objects.images.len());
        self.objects.images.push(image);
        let block = self.allocate(needs, false)?;
        let image = &mut self.objects.images[id.0];
        unsafe {
            self.gpu.bind_image(image, &self.objects.blocks[block].0, 0)?;
            self.gpu.set_label(Target::Image(image), "image");
        }
        Ok(id)
    }

    pub fn compile(&mut self, spirv: &[u8], spec: &KernelSpec<'_>) -> Result<Kernel> {
        unsafe {
            let module = self.gpu.create_module(ModuleSource::Spirv(Spirv::trusted(spirv)?))?;
            assert_eq!(Vulkan::module_bytes(&module), spirv);
            self.gpu.port().compile(&module, spec)
        }
    }

    pub fn kernel(&mut self, spirv: &[u8], spec: &KernelSpec<'_>) -> Result<Id> {
        let kernel = self.compile(spirv, spec)?;
        self.objects.kernels.push(kernel);
        Ok(Id(self.objects.kernels.len() - 1))
    }

    /// A batch for 8 commands, 8 descriptors and 2 timestamps.
    pub fn batch(&mut self, queue: u32) -> Result<usize> {
        let batch = unsafe { self.gpu.create_batch(&BatchDesc::new(queue, 8, 8, 2)) }?;
        self.batches.push((batch, queue));
        Ok(self.batches.len() - 1)
    }

    pub fn fence(&mut self, queue: u32) -> Result<usize> {
        self.fences.push(unsafe { self.gpu.create_fence(queue) }?);
        Ok(self.fences.len() - 1)
    }

    /// Records `commands` between a device barrier and a host barrier.
    pub fn record(
        &mut self,
        batch: usize,
        reusable: bool,
        commands: impl FnOnce(&mut Recorder<'_>, &Objects),
    ) -> Result<()> {
        let (gpu, batch, objects) = (&mut self.gpu, &mut self.batches[batch].0, &self.objects);
        unsafe { gpu.begin_batch(batch, reusable) }?;
        let mut recorder = Recorder { gpu, batch, objects };
        recorder.barrier();
        commands(&mut recorder, objects);
        recorder.record(Command::Barrier(Barrier::Host));
        unsafe { gpu.end_batch(batch) }
    }

    pub fn submit(&mut self, batch: usize, fence: usize, waits: &[u64]) -> Result<()> {
        let (batch, queue) = &self.batches[batch];
        let value = &mut self.submitted[*queue as usize];
        let submission = Submission::new(*queue, *value + 1, waits);
        unsafe { self.gpu.submit(batch, &mut self.fences[fence], &submission) }?;
        *value += 1;
        Ok(())
    }

    pub fn is_signalled(&mut self, fence: usize) -> Result<bool> {
        unsafe { self.gpu.is_signalled(&self.fences[fence]) }
    }

    pub fn wait(&mut self, fence: usize) -> Result<()> {
        while !self.is_signalled(fence)? {
            unsafe { self.gpu.port().wait(&self.fences[fence..=fence], u64::MAX, u64::MAX) }?;
        }
        Ok(())
    }

    /// Records and submits on the first queue; returns the fence.
    pub fn start(&mut self, commands: impl FnOnce(&mut Recorder<'_>, &Objects)) -> Result<usize> {
        let (batch, fence) = (self.batch(0)?, self.fence(0)?);
        self.record(batch, false, commands)?;
        self.submit(batch, fence, &[]).map(|()| fence)
    }

    pub fn run(&mut self, commands: impl FnOnce(&mut Recorder<'_>, &Objects)) -> Result<()> {
        let fence = self.start(commands)?;
        self.wait(fence)
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let (gpu, objects) = (&mut self.gpu, &mut self.objects);
        gpu.wait_idle();
        unsafe {
            self.fences.drain(..).for_each(|it| gpu.destroy_fence(it));
            self.batches.drain(..).for_each(|it| gpu.destroy_batch(it.0));
            objects.kernels.drain(..).for_each(|it| gpu.destroy_kernel(it));
            objects.buffers.drain(..).for_each(|it| gpu.destroy_buffer(it.0));
            objects.images.drain(..).for_each(|it| gpu.destroy_image(it));
            objects.blocks.drain(..).for_each(|it| gpu.free(it.0));
        }
    }
}
