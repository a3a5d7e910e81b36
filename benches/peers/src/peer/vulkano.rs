//! vulkano through its safe interface: the automatic command buffer builder, the standard
//! allocators and futures, on the compute-only family, with push descriptors for fresh bindings.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tidegate_llm::graph::{Graph, Place, Shader, Step};
use vulkano::buffer::{Buffer, BufferCreateInfo, BufferUsage, Subbuffer};
use vulkano::command_buffer::allocator::StandardCommandBufferAllocator;
use vulkano::command_buffer::{
    AutoCommandBufferBuilder, CommandBufferUsage, CopyBufferInfo, PrimaryAutoCommandBuffer,
};
use vulkano::descriptor_set::allocator::StandardDescriptorSetAllocator;
use vulkano::descriptor_set::layout::DescriptorSetLayoutCreateFlags;
use vulkano::descriptor_set::{DescriptorSet, WriteDescriptorSet};
use vulkano::device::{
    Device, DeviceCreateInfo, DeviceExtensions, DeviceFeatures, Queue, QueueCreateInfo, QueueFlags,
};
use vulkano::instance::Instance;
use vulkano::memory::allocator::{AllocationCreateInfo, MemoryTypeFilter, StandardMemoryAllocator};
use vulkano::pipeline::compute::ComputePipelineCreateInfo;
use vulkano::pipeline::layout::PipelineDescriptorSetLayoutCreateInfo;
use vulkano::pipeline::{
    ComputePipeline, Pipeline, PipelineBindPoint, PipelineLayout, PipelineShaderStageCreateInfo,
};
use vulkano::shader::{ShaderModule, ShaderModuleCreateInfo};
use vulkano::sync::GpuFuture;
use vulkano::sync::future::FenceSignalFuture;

use super::staging::{Slots, Staged};
use super::{Job, Peer, Reuse, Style, cached, initialize, words};

type Builder = AutoCommandBufferBuilder<PrimaryAutoCommandBuffer>;
type Pending = Arc<FenceSignalFuture<Box<dyn GpuFuture + Send + Sync>>>;

pub struct Vulkano {
    device: Arc<Device>,
    queue: Arc<Queue>,
    memory: Arc<StandardMemoryAllocator>,
    commands: Arc<StandardCommandBufferAllocator>,
    sets: Arc<StandardDescriptorSetAllocator>,
}

impl Vulkano {
    pub fn open(name: &str) -> Result<Self> {
        let instance = Instance::new(vulkano::VulkanLibrary::new()?, Default::default())?;
        let physical =
            instance.enumerate_physical_devices()?.find(|it| it.properties().device_name == name);
        let physical = physical.with_context(|| format!("vulkano does not list {name}"))?;
        let (queue_family_index, _) = (0..)
            .zip(physical.queue_family_properties())
            .filter(|(_, family)| family.queue_flags.contains(QueueFlags::COMPUTE))
            .min_by_key(|(_, family)| family.queue_flags.contains(QueueFlags::GRAPHICS))
            .context("the device has no compute queue")?;
        let info = DeviceCreateInfo {
            queue_create_infos: vec![QueueCreateInfo { queue_family_index, ..Default::default() }],
            enabled_extensions: DeviceExtensions {
                khr_push_descriptor: true,
                ..Default::default()
            },
            enabled_features: DeviceFeatures { robust_buffer_access: true, ..Default::default() },
            ..Default::default()
        };
        let (device, mut queues) = Device::new(physical, info)?;
        Ok(Self {
            queue: queues.next().context("vulkano made no queue")?,
            memory: Arc::new(StandardMemoryAllocator::new_default(device.clone())),
            commands: Arc::new(StandardCommandBufferAllocator::new(
                device.clone(),
                Default::default(),
            )),
            sets: Arc::new(StandardDescriptorSetAllocator::new(device.clone(), Default::default())),
            device,
        })
    }

    fn buffer(&self, place: Place, len: u64) -> Result<Subbuffer<[u8]>> {
        let usage =
            BufferUsage::STORAGE_BUFFER | BufferUsage::TRANSFER_SRC | BufferUsage::TRANSFER_DST;
        let memory_type_filter = match place {
            Place::Device => MemoryTypeFilter::PREFER_DEVICE,
            Place::Upload => {
                MemoryTypeFilter::PREFER_HOST | MemoryTypeFilter::HOST_SEQUENTIAL_WRITE
            }
            Place::Readback => MemoryTypeFilter::PREFER_HOST | MemoryTypeFilter::HOST_RANDOM_ACCESS,
        };
        let allocation = AllocationCreateInfo { memory_type_filter, ..Default::default() };
        let info = BufferCreateInfo { usage, ..Default::default() };
        Ok(Buffer::new_slice(self.memory.clone(), info, allocation, len)?)
    }

    fn kernel(&self, shader: &Shader, reuse: Reuse) -> Result<Arc<ComputePipeline>> {
        let device = || self.device.clone();
        // SAFETY: the module is one of our own.
        let module = unsafe {
            ShaderModule::new(device(), ShaderModuleCreateInfo::new(&words(shader.spirv)))
        }?;
        let stage =
            PipelineShaderStageCreateInfo::new(module.entry_point("main").context("no main")?);
        let mut layout = PipelineDescriptorSetLayoutCreateInfo::from_stages([&stage]);
        ensure!(layout.push_constant_ranges.is_empty(), "{} has push constants", shader.name);
        if reuse == Reuse::Nothing {
            layout.set_layouts[0].flags = DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR;
        }
        let layout =
            PipelineLayout::new(device(), layout.into_pipeline_layout_create_info(device())?)?;
        Ok(ComputePipeline::new(
            device(),
            None,
            ComputePipelineCreateInfo::stage_layout(stage, layout),
        )?)
    }

    fn builder(&self, usage: CommandBufferUsage) -> Result<Builder> {
        Ok(Builder::primary(self.commands.clone(), self.queue.queue_family_index(), usage)?)
    }
}

impl Peer for Vulkano {
    fn load(&self, graph: &Graph, style: Style) -> Result<Box<dyn Job + '_>> {
        let (slots, shapes) = Slots::after(graph, style);
        let buffers = shapes.iter().map(|&(place, len)| self.buffer(place, len));
        let kernels = graph.shaders.iter().map(|shader| self.kernel(shader, style.reuse));
        let mut job = VulkanoJob {
            gpu: self,
            style,
            slots,
            steps: style.schedule(graph),
            buffers: buffers.collect::<Result<_>>()?,
            places: shapes.iter().map(|&(place, _)| place).collect(),
            kernels: kernels.collect::<Result<_>>()?,
            sets: Vec::new(),
            recorded: None,
            pending: None,
            copies: vec![None; shapes.len()],
        };
        if style.reuse != Reuse::Nothing {
            job.sets = cached(&job.steps, |step| {
                let layout = job.kernels[step.shader].layout().set_layouts()[0].clone();
                Ok(DescriptorSet::new(self.sets.clone(), layout, job.writes(step), [])?)
            })?;
        }
        if style.reuse == Reuse::Commands {
            job.recorded =
                Some(job.record(0..job.steps.len(), CommandBufferUsage::MultipleSubmit)?);
        }
        initialize(&mut job, graph)?;
        Ok(Box::new(job))
    }

    fn churn(&self, bytes: u64, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.buffer(Place::Device, bytes).map(drop))
    }
}

struct VulkanoJob<'a> {
    gpu: &'a Vulkano,
    style: Style,
    slots: Slots,
    steps: Vec<(Step, bool)>,
    buffers: Vec<Subbuffer<[u8]>>,
    places: Vec<Place>,
    kernels: Vec<Arc<ComputePipeline>>,
    /// One for each step, unless they are pushed.
    sets: Vec<Arc<DescriptorSet>>,
    recorded: Option<Arc<PrimaryAutoCommandBuffer>>,
    pending: Option<Pending>,
    /// For each staging slot, the copy that is using it.
    copies: Vec<Option<Pending>>,
}

impl VulkanoJob<'_> {
    fn writes(&self, step: &Step) -> impl Iterator<Item = WriteDescriptorSet> {
        let bindings = (0..).zip(&step.tensors);
        bindings.map(|(binding, &tensor)| {
            WriteDescriptorSet::buffer(binding, self.buffers[tensor].clone())
        })
    }

    fn record(
        &self,
        steps: std::ops::Range<usize>,
        usage: CommandBufferUsage,
    ) -> Result<Arc<PrimaryAutoCommandBuffer>> {
        let mut builder = self.gpu.builder(usage)?;
        let mut bound = usize::MAX;
        for index in steps {
            let (step, _) = &self.steps[index];
            let kernel = &self.kernels[step.shader];
            if std::mem::replace(&mut bound, step.shader) != step.shader {
                builder.bind_pipeline_compute(kernel.clone())?;
            }
            let (point, layout) = (PipelineBindPoint::Compute, kernel.layout().clone());
            match self.sets.get(index) {
                Some(set) => builder.bind_descriptor_sets(point, layout, 0, set.clone())?,
                None => {
                    builder.push_descriptor_set(point, layout, 0, self.writes(step).collect())?
                }
            };
            // SAFETY: our kernels stay inside their bindings.
            unsafe { builder.dispatch([step.groups, 1, 1]) }?;
        }
        Ok(builder.build()?)
    }

    fn execute(&mut self, commands: Arc<PrimaryAutoCommandBuffer>) -> Result<()> {
        let mut earlier = match self.pending.take() {
            Some(pending) => pending.boxed_send_sync(),
            None => vulkano::sync::now(self.gpu.device.clone()).boxed_send_sync(),
        };
        earlier.cleanup_finished();
        let work = earlier.then_execute(self.gpu.queue.clone(), commands)?.boxed_send_sync();
        self.pending = Some(Arc::new(work.then_signal_fence_and_flush()?));
        Ok(())
    }

    fn start_copy(&mut self, from: Subbuffer<[u8]>, to: Subbuffer<[u8]>) -> Result<()> {
        let mut builder = self.gpu.builder(CommandBufferUsage::OneTimeSubmit)?;
        builder.copy_buffer(CopyBufferInfo::buffers(from, to))?;
        self.execute(builder.build()?)
    }

    fn part(&self, tensor: usize, offset: u64, len: u64) -> Subbuffer<[u8]> {
        self.buffers[tensor].clone().slice(offset..offset + len)
    }

    /// The start of a mapped buffer, once no copy uses it.
    fn idle(&mut self, tensor: usize, len: usize) -> Result<Subbuffer<[u8]>> {
        finish(self.copies[tensor].take(), self.style.blocking)?;
        Ok(self.part(tensor, 0, len as u64))
    }
}

fn finish(pending: Option<Pending>, blocking: bool) -> Result<()> {
    let Some(pending) = pending else { return Ok(()) };
    while !blocking && !pending.is_signaled()? {}
    Ok(pending.wait(None)?)
}

impl Staged for VulkanoJob<'_> {
    fn send(&mut self, slot: usize, piece: &[u8], tensor: usize, offset: u64) -> Result<()> {
        let staging = self.idle(slot, piece.len())?;
        self.style.host_copy(piece, &mut staging.write()?);
        self.start_copy(staging, self.part(tensor, offset, piece.len() as u64))?;
        self.copies[slot] = self.pending.clone();
        Ok(())
    }

    fn request(&mut self, slot: usize, tensor: usize, offset: u64, len: u64) -> Result<()> {
        self.start_copy(self.part(tensor, offset, len), self.part(slot, 0, len))?;
        self.copies[slot] = self.pending.clone();
        Ok(())
    }

    fn receive(&mut self, slot: usize, piece: &mut [u8]) -> Result<()> {
        let staging = self.idle(slot, piece.len())?;
        self.style.host_copy(&staging.read()?, piece);
        Ok(())
    }
}

impl Job for VulkanoJob<'_> {
    fn submit(&mut self) -> Result<()> {
        if let Some(recorded) = self.recorded.clone() {
            return self.execute(recorded);
        }
        for start in (0..self.steps.len()).step_by(self.style.batch) {
            let end = self.steps.len().min(start + self.style.batch);
            self.execute(self.record(start..end, CommandBufferUsage::OneTimeSubmit)?)?;
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        finish(self.pending.take(), self.style.blocking)
    }

    fn write(&mut self, tensor: usize, bytes: &[u8]) -> Result<()> {
        if self.places[tensor] == Place::Device {
            return self.slots.upload(self, tensor, bytes);
        }
        self.buffers[tensor].write()?.copy_from_slice(bytes);
        Ok(())
    }

    fn read(&mut self, tensor: usize, bytes: &mut [u8]) -> Result<()> {
        self.wait()?;
        match self.places[tensor] {
            Place::Device => self.slots.download(self, tensor, bytes),
            _ => self.receive(tensor, bytes),
        }
    }

    fn copy(&mut self, from: usize, to: usize) -> Result<()> {
        self.start_copy(self.buffers[from].clone(), self.buffers[to].clone())
    }
}
