//! A graph on hand-written Vulkan. Its barriers are placed before timing starts, as an author
//! would place them in the source, so a run costs only the driver's calls.
//! Every object here belongs to the job, and is destroyed only after the job's last submit ends.

use anyhow::Result;
use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use tidegate_llm::graph::{Graph, Place, Step};

use super::staging::{Slots, Staged};
use super::{Ash, Job, Reuse, Style, cached, initialize, kernels, words};

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
const MAX_BINDINGS: usize = 8;

#[derive(Clone, Copy)]
struct Buffer {
    raw: vk::Buffer,
    len: u64,
    /// Null in device memory.
    mapped: *mut u8,
    /// When the last copy that touched it ends.
    free_at: u64,
}

struct Kernel {
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
}

pub struct AshJob<'a> {
    gpu: &'a Ash,
    style: Style,
    steps: Vec<(Step, bool)>,
    slots: Slots,
    blocks: Vec<vk::DeviceMemory>,
    buffers: Vec<Buffer>,
    kernels: Vec<Kernel>,
    set_pool: vk::DescriptorPool,
    /// One for each step, with `Reuse::Bindings`.
    sets: Vec<vk::DescriptorSet>,
    /// The recording that `Reuse::Commands` keeps, then those in flight, then the idle ones.
    batches: Vec<(vk::CommandPool, vk::CommandBuffer)>,
    kept: usize,
    busy: usize,
    last: u64,
    host_reads_results: bool,
}

impl<'a> AshJob<'a> {
    pub fn new(gpu: &'a Ash, graph: &Graph, style: Style) -> Result<Self> {
        let (slots, shapes) = Slots::after(graph, style);
        let mut bound = graph.steps.iter().flat_map(|step| &step.tensors);
        let mut job = Self {
            gpu,
            style,
            steps: style.schedule(graph),
            slots,
            blocks: Vec::new(),
            buffers: Vec::new(),
            kernels: Vec::new(),
            set_pool: vk::DescriptorPool::null(),
            sets: Vec::new(),
            batches: Vec::new(),
            kept: 0,
            busy: 0,
            last: 0,
            host_reads_results: bound.any(|&tensor| graph.tensors[tensor].place == Place::Readback),
        };
        job.create_buffers(&shapes)?;
        for (shader, user) in kernels(graph) {
            job.create_kernel(shader.spirv, user)?;
        }
        match style.reuse {
            Reuse::Nothing => {}
            Reuse::Bindings => job.create_sets()?,
            Reuse::Commands => {
                let commands = job.begin(vk::CommandBufferUsageFlags::empty())?;
                job.record(commands, 0..job.steps.len())?;
                job.kept = 1;
            }
        }
        initialize(&mut job, graph)?;
        Ok(job)
    }

    /// Packs the buffers of each place into one block.
    fn create_buffers(&mut self, shapes: &[(Place, u64)]) -> Result<()> {
        let device = &self.gpu.device;
        let mut totals = [vk::MemoryRequirements::default(); 3];
        let mut offsets = Vec::new();
        for &(place, len) in shapes {
            let (raw, needs) = self.gpu.buffer(len)?;
            self.buffers.push(Buffer { raw, len, mapped: std::ptr::null_mut(), free_at: 0 });
            let total = &mut totals[place as usize];
            let offset = total.size.next_multiple_of(needs.alignment.max(256));
            *total = needs.size(offset + needs.size);
            offsets.push(offset);
        }
        for place in [Place::Device, Place::Upload, Place::Readback] {
            let block = self.gpu.allocate(place, totals[place as usize])?;
            self.blocks.push(block);
            // SAFETY: the block is large enough for every aligned offset worked out above.
            unsafe {
                let map = || device.map_memory(block, 0, vk::WHOLE_SIZE, Default::default());
                let base = (place != Place::Device).then(map).transpose()?;
                for index in (0..shapes.len()).filter(|&index| shapes[index].0 == place) {
                    let buffer = &mut self.buffers[index];
                    device.bind_buffer_memory(buffer.raw, block, offsets[index])?;
                    if let Some(base) = base {
                        buffer.mapped = base.cast::<u8>().add(offsets[index] as usize);
                    }
                }
            }
        }
        Ok(())
    }

    fn create_kernel(&mut self, spirv: &[u8], user: &Step) -> Result<()> {
        let device = &self.gpu.device;
        let stage = vk::ShaderStageFlags::COMPUTE;
        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(STORAGE);
        let binding = |index| binding.binding(index).descriptor_count(1).stage_flags(stage);
        let bindings: Vec<_> = (0..user.tensors.len() as u32).map(binding).collect();
        let mut set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        if self.style.reuse != Reuse::Bindings {
            set.flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
        }
        let push = vk::PushConstantRange::default().stage_flags(stage);
        let push = (!user.push.is_empty()).then(|| push.size(4 * user.push.len() as u32));
        let code = words(spirv);
        // SAFETY: the module is one of our own, and the layout is what its steps bind.
        unsafe {
            let set_layouts = [device.create_descriptor_set_layout(&set, None)?];
            let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts);
            let layout = device
                .create_pipeline_layout(&layout.push_constant_ranges(push.as_slice()), None)?;
            let module = device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(stage)
                .module(module)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            let pipelines =
                device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(module, None);
            let pipeline = pipelines.map_err(|(_, code)| code)?[0];
            self.kernels.push(Kernel { set_layout: set_layouts[0], layout, pipeline });
        }
        Ok(())
    }

    fn create_sets(&mut self) -> Result<()> {
        let device = &self.gpu.device;
        let most = self.steps.len() as u32;
        let sizes =
            [vk::DescriptorPoolSize { ty: STORAGE, descriptor_count: most * MAX_BINDINGS as u32 }];
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(most).pool_sizes(&sizes);
        // SAFETY: the pool has room for a set for each step, and no set is in use yet.
        unsafe {
            self.set_pool = device.create_descriptor_pool(&info, None)?;
            self.sets = cached(&self.steps, |step| {
                let layouts = [self.kernels[step.shader].set_layout];
                let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.set_pool);
                let set = device.allocate_descriptor_sets(&info.set_layouts(&layouts))?[0];
                self.describe(step, |write| {
                    device.update_descriptor_sets(&[write.dst_set(set)], &[])
                });
                Ok(set)
            })?;
        }
        Ok(())
    }

    /// One write covers all the bindings, since it runs on into those that follow.
    #[inline]
    fn describe(&self, step: &Step, apply: impl FnOnce(vk::WriteDescriptorSet)) {
        let mut infos = [vk::DescriptorBufferInfo::default(); MAX_BINDINGS];
        let infos = &mut infos[..step.tensors.len()];
        for (info, &tensor) in infos.iter_mut().zip(&step.tensors) {
            (info.buffer, info.range) = (self.buffers[tensor].raw, self.buffers[tensor].len);
        }
        apply(vk::WriteDescriptorSet::default().descriptor_type(STORAGE).buffer_info(infos));
    }

    fn begin(&mut self, usage: vk::CommandBufferUsageFlags) -> Result<vk::CommandBuffer> {
        let device = &self.gpu.device;
        // SAFETY: the batches from `busy` on were waited for.
        unsafe {
            if self.busy == self.batches.len() {
                let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.gpu.family);
                let pool = device.create_command_pool(&info, None)?;
                let info = vk::CommandBufferAllocateInfo::default()
                    .command_pool(pool)
                    .command_buffer_count(1);
                self.batches.push((pool, device.allocate_command_buffers(&info)?[0]));
            }
            let (pool, commands) = self.batches[self.busy];
            self.busy += 1;
            device.reset_command_pool(pool, vk::CommandPoolResetFlags::empty())?;
            device.begin_command_buffer(
                commands,
                &vk::CommandBufferBeginInfo::default().flags(usage),
            )?;
            Ok(commands)
        }
    }

    /// Orders the writes of one stage before the accesses of another.
    fn barrier(&self, commands: vk::CommandBuffer, from: Stage, to: Stage) {
        let access = |stage| match stage {
            Stage::COMPUTE_SHADER => (Access::SHADER_READ, Access::SHADER_WRITE),
            Stage::TRANSFER => (Access::TRANSFER_READ, Access::TRANSFER_WRITE),
            _ => (Access::HOST_READ, Access::empty()),
        };
        let (read, write) = access(to);
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(access(from).1)
            .dst_access_mask(read | write);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: callers pass what `begin` gave them.
        unsafe {
            self.gpu.device.cmd_pipeline_barrier(commands, from, to, flags, &[barrier], &[], &[])
        }
    }

    fn record(&self, commands: vk::CommandBuffer, steps: std::ops::Range<usize>) -> Result<()> {
        let Ash { device, push, .. } = self.gpu;
        let mut bound = usize::MAX;
        // SAFETY: `commands` is recording, and each step matches its kernel's layout.
        unsafe {
            for index in steps {
                let (step, barrier) = &self.steps[index];
                let Kernel { layout, pipeline, .. } = self.kernels[step.shader];
                if *barrier {
                    self.barrier(commands, Stage::COMPUTE_SHADER, Stage::COMPUTE_SHADER);
                }
                if std::mem::replace(&mut bound, step.shader) != step.shader {
                    device.cmd_bind_pipeline(commands, COMPUTE, pipeline);
                }
                match self.sets.get(index) {
                    Some(&set) => {
                        device.cmd_bind_descriptor_sets(commands, COMPUTE, layout, 0, &[set], &[])
                    }
                    None => self.describe(step, |write| {
                        push.cmd_push_descriptor_set(commands, COMPUTE, layout, 0, &[write]);
                    }),
                }
                if !step.push.is_empty() {
                    let bytes = bytemuck::cast_slice(&step.push);
                    device.cmd_push_constants(
                        commands,
                        layout,
                        vk::ShaderStageFlags::COMPUTE,
                        0,
                        bytes,
                    );
                }
                device.cmd_dispatch(commands, step.groups, 1, 1);
            }
            if self.host_reads_results {
                self.barrier(commands, Stage::COMPUTE_SHADER, Stage::HOST);
            }
            Ok(device.end_command_buffer(commands)?)
        }
    }

    /// The caller has waited for earlier work on these bytes.
    fn start_copy(&mut self, from: usize, to: usize, region: vk::BufferCopy) -> Result<()> {
        let commands = self.begin(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT)?;
        let device = &self.gpu.device;
        // SAFETY: the region lies inside both buffers.
        unsafe {
            device.cmd_copy_buffer(
                commands,
                self.buffers[from].raw,
                self.buffers[to].raw,
                &[region],
            );
            if !self.buffers[to].mapped.is_null() {
                self.barrier(commands, Stage::TRANSFER, Stage::HOST);
            }
            device.end_command_buffer(commands)?;
            self.last = self.gpu.submit(commands)?;
        }
        (self.buffers[from].free_at, self.buffers[to].free_at) = (self.last, self.last);
        Ok(())
    }

    /// The start of a mapped buffer, once no copy touches it. Its dispatches have been waited for.
    fn host_bytes(&mut self, tensor: usize, count: usize) -> Result<&mut [u8]> {
        let Buffer { mapped, len, free_at, .. } = self.buffers[tensor];
        assert!(!mapped.is_null() && count as u64 <= len);
        self.gpu.wait_for(free_at, self.style.blocking)?;
        // SAFETY: the bytes are mapped, in bounds and idle, and `&mut self` keeps them so.
        Ok(unsafe { std::slice::from_raw_parts_mut(mapped, count) })
    }
}

impl Staged for AshJob<'_> {
    fn send(&mut self, slot: usize, piece: &[u8], tensor: usize, offset: u64) -> Result<()> {
        let style = self.style;
        style.host_copy(piece, self.host_bytes(slot, piece.len())?);
        self.start_copy(
            slot,
            tensor,
            vk::BufferCopy::default().dst_offset(offset).size(piece.len() as u64),
        )
    }

    fn request(&mut self, slot: usize, tensor: usize, offset: u64, len: u64) -> Result<()> {
        self.start_copy(tensor, slot, vk::BufferCopy::default().src_offset(offset).size(len))
    }

    fn receive(&mut self, slot: usize, piece: &mut [u8]) -> Result<()> {
        let style = self.style;
        style.host_copy(self.host_bytes(slot, piece.len())?, piece);
        Ok(())
    }
}

impl Job for AshJob<'_> {
    fn submit(&mut self) -> Result<()> {
        self.wait()?;
        if self.kept > 0 {
            // SAFETY: its last run was waited for above.
            self.last = unsafe { self.gpu.submit(self.batches[0].1) }?;
            return Ok(());
        }
        for start in (0..self.steps.len()).step_by(self.style.batch) {
            let commands = self.begin(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT)?;
            self.record(commands, start..self.steps.len().min(start + self.style.batch))?;
            // SAFETY: it was just recorded.
            self.last = unsafe { self.gpu.submit(commands) }?;
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        if self.last > 0 {
            self.gpu.wait_for(self.last, self.style.blocking)?;
        }
        (self.busy, self.last) = (self.kept, 0);
        Ok(())
    }

    fn write(&mut self, tensor: usize, bytes: &[u8]) -> Result<()> {
        self.wait()?;
        if self.buffers[tensor].mapped.is_null() {
            return self.slots.upload(self, tensor, bytes);
        }
        self.host_bytes(tensor, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    fn read(&mut self, tensor: usize, bytes: &mut [u8]) -> Result<()> {
        self.wait()?;
        match self.buffers[tensor].mapped.is_null() {
            true => self.slots.download(self, tensor, bytes),
            false => self.receive(tensor, bytes),
        }
    }

    fn copy(&mut self, from: usize, to: usize) -> Result<()> {
        self.wait()?;
        self.start_copy(from, to, vk::BufferCopy::default().size(self.buffers[from].len))
    }
}

impl Drop for AshJob<'_> {
    fn drop(&mut self) {
        let device = &self.gpu.device;
        // SAFETY: the device is idle, or lost, in which case destroying is allowed too.
        unsafe {
            let _ = device.device_wait_idle();
            self.batches.iter().for_each(|&(pool, _)| device.destroy_command_pool(pool, None));
            device.destroy_descriptor_pool(self.set_pool, None);
            for kernel in &self.kernels {
                device.destroy_pipeline(kernel.pipeline, None);
                device.destroy_pipeline_layout(kernel.layout, None);
                device.destroy_descriptor_set_layout(kernel.set_layout, None);
            }
            self.buffers.iter().for_each(|buffer| device.destroy_buffer(buffer.raw, None));
            self.blocks.iter().for_each(|&block| device.free_memory(block, None));
        }
    }
}
