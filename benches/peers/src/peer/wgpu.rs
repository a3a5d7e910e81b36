//! wgpu at its fastest: no validation layer, the same SPIR-V passed through untranslated,
//! a pass for each wide wave so that its barriers move to the front, and spinning waits.

use anyhow::{Context, Result};
use tidegate_llm::graph::{Graph, Place, Shader, Step};
use wgpu::{BufferUsages as Usage, MapMode, PollType};

use super::staging::{Slots, Staged};
use super::{Job, Peer, Reuse, Style, cached, kernels, words};

/// Waves of this many dispatches or more, on average, repay a pass of their own.
const WIDE_WAVE: usize = 8;

pub struct Wgpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Wgpu {
    pub fn open(name: &str) -> Result<Self> {
        let mut options = wgpu::InstanceDescriptor::new_without_display_handle();
        options.flags = wgpu::InstanceFlags::empty();
        let instance = wgpu::Instance::new(options);
        let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN));
        let adapter = adapters.into_iter().find(|adapter| adapter.get_info().name == name);
        let adapter = adapter.with_context(|| format!("wgpu does not list {name}"))?;
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_features: wgpu::Features::PASSTHROUGH_SHADERS | wgpu::Features::IMMEDIATES,
                required_limits: adapter.limits(),
                memory_hints: wgpu::MemoryHints::Performance,
                ..Default::default()
            }))?;
        Ok(Self { device, queue })
    }

    fn buffer(&self, place: Place, size: u64) -> wgpu::Buffer {
        let usage = match place {
            Place::Device => Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST,
            Place::Upload => Usage::MAP_WRITE | Usage::COPY_SRC,
            Place::Readback => Usage::MAP_READ | Usage::COPY_DST,
        };
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&descriptor)
    }

    fn kernel(
        &self,
        shader: &Shader,
        user: &Step,
    ) -> (wgpu::BindGroupLayout, wgpu::ComputePipeline) {
        let entry = |binding: usize| wgpu::BindGroupLayoutEntry {
            binding: binding as u32,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage {
                    read_only: binding < user.tensors.len() - shader.writes,
                },
                has_dynamic_offset: false,
                // A known size spares wgpu a check at each dispatch.
                min_binding_size: wgpu::BufferSize::new(4),
            },
            count: None,
        };
        let entries: Vec<_> = (0..user.tensors.len()).map(entry).collect();
        let group = wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries };
        let group = self.device.create_bind_group_layout(&group);
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&group)],
            immediate_size: 4 * user.push.len() as u32,
        });
        // Only Metal reads the workgroup size from here.
        let main =
            wgpu::PassthroughShaderEntryPoint { name: "main".into(), workgroup_size: (1, 1, 1) };
        let source = wgpu::ShaderModuleDescriptorPassthrough {
            spirv: Some(words(shader.spirv).into()),
            entry_points: vec![main].into(),
            ..Default::default()
        };
        // SAFETY: the module is one of our own, and the layout is what its steps bind.
        let module = unsafe { self.device.create_shader_module_passthrough(source) };
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &module,
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        });
        (group, pipeline)
    }
}

impl Peer for Wgpu {
    fn load(&self, graph: &Graph, style: Style) -> Result<Box<dyn Job + '_>> {
        let (slots, mut shapes) = Slots::after(graph, style);
        // wgpu advises against binding mappable buffers.
        for &tensor in graph.steps.iter().flat_map(|step| &step.tensors) {
            shapes[tensor].0 = Place::Device;
        }
        let steps = style.schedule(graph);
        let waves = 1 + steps.iter().filter(|(_, barrier)| *barrier).count();
        let mut job = WgpuJob {
            gpu: self,
            style,
            slots,
            pass_per_wave: steps.len() >= WIDE_WAVE * waves,
            steps,
            buffers: shapes.iter().map(|&(place, len)| self.buffer(place, len)).collect(),
            kernels: kernels(graph).map(|(shader, user)| self.kernel(shader, user)).collect(),
            groups: Vec::new(),
            mapped: shapes.iter().map(|_| None).collect(),
        };
        if style.reuse != Reuse::Nothing {
            job.groups = cached(&job.steps, |step| Ok(job.bind_group(step)))?;
        }
        for (index, tensor) in graph.tensors.iter().enumerate() {
            tensor.contents.as_ref().map_or(Ok(()), |contents| job.write(index, contents))?;
        }
        job.wait()?;
        Ok(Box::new(job))
    }

    fn churn(&self, bytes: u64, count: usize) -> Result<()> {
        // A neighbour keeps the block alive, as in a running program.
        let _neighbour = self.buffer(Place::Device, bytes);
        (0..count).for_each(|_| drop(self.buffer(Place::Device, bytes)));
        Ok(())
    }
}

type MapResult = std::sync::mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>;

struct WgpuJob<'a> {
    gpu: &'a Wgpu,
    style: Style,
    slots: Slots,
    pass_per_wave: bool,
    steps: Vec<(Step, bool)>,
    buffers: Vec<wgpu::Buffer>,
    kernels: Vec<(wgpu::BindGroupLayout, wgpu::ComputePipeline)>,
    /// One for each step, unless they are made anew.
    groups: Vec<wgpu::BindGroup>,
    /// For each buffer, the mapping that has been asked for.
    mapped: Vec<Option<MapResult>>,
}

impl WgpuJob<'_> {
    fn bind_group(&self, step: &Step) -> wgpu::BindGroup {
        let entries: [_; 8] = std::array::from_fn(|binding| wgpu::BindGroupEntry {
            binding: binding as u32,
            resource: self.buffers[step.tensors.get(binding).copied().unwrap_or(0)]
                .as_entire_binding(),
        });
        self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.kernels[step.shader].0,
            entries: &entries[..step.tensors.len()],
        })
    }

    fn record(&self, encoder: &mut wgpu::CommandEncoder, first: usize, steps: &[(Step, bool)]) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        let mut bound = usize::MAX;
        for (index, (step, _)) in (first..).zip(steps) {
            if std::mem::replace(&mut bound, step.shader) != step.shader {
                pass.set_pipeline(&self.kernels[step.shader].1);
            }
            match self.groups.get(index) {
                Some(group) => pass.set_bind_group(0, group, &[]),
                None => pass.set_bind_group(0, &self.bind_group(step), &[]),
            }
            if !step.push.is_empty() {
                pass.set_immediates(0, bytemuck::cast_slice(&step.push));
            }
            pass.dispatch_workgroups(step.groups, 1, 1);
        }
    }

    fn start_copy(&self, from: usize, offset: u64, to: usize, len: u64) {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&self.buffers[from], offset, &self.buffers[to], 0, len);
        self.gpu.queue.submit([encoder.finish()]);
    }

    fn start_map(&mut self, tensor: usize, mode: MapMode) {
        let (sender, receiver) = std::sync::mpsc::channel();
        self.buffers[tensor].map_async(mode, .., move |result| drop(sender.send(result)));
        self.mapped[tensor] = Some(receiver);
    }

    fn finish_map(&mut self, tensor: usize) -> Result<&wgpu::Buffer> {
        let receiver = self.mapped[tensor].take().context("no mapping was asked for")?;
        loop {
            self.gpu.device.poll(PollType::Poll)?;
            if let Ok(result) = receiver.try_recv() {
                result?;
                return Ok(&self.buffers[tensor]);
            }
        }
    }
}

impl Staged for WgpuJob<'_> {
    /// wgpu's queue has staging of its own, which its manual advises.
    fn send(&mut self, _slot: usize, piece: &[u8], tensor: usize, offset: u64) -> Result<()> {
        self.gpu.queue.write_buffer(&self.buffers[tensor], offset, piece);
        if piece.len() >= self.style.piece_bytes {
            self.gpu.queue.submit([]);
        }
        Ok(())
    }

    fn request(&mut self, slot: usize, tensor: usize, offset: u64, len: u64) -> Result<()> {
        self.start_copy(tensor, offset, slot, len);
        self.start_map(slot, MapMode::Read);
        Ok(())
    }

    fn receive(&mut self, slot: usize, piece: &mut [u8]) -> Result<()> {
        let (style, buffer) = (self.style, self.finish_map(slot)?);
        style.host_copy(&buffer.get_mapped_range(..piece.len() as u64)?, piece);
        buffer.unmap();
        Ok(())
    }
}

impl Job for WgpuJob<'_> {
    fn submit(&mut self) -> Result<()> {
        let mut first = 0;
        for batch in self.steps.chunks(self.style.batch) {
            let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
            for pass in batch.chunk_by(|_, (_, barrier)| !(*barrier && self.pass_per_wave)) {
                self.record(&mut encoder, first, pass);
                first += pass.len();
            }
            self.gpu.queue.submit([encoder.finish()]);
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        if self.steps.is_empty() {
            // Without steps, nothing else would start the last piece of a write.
            self.gpu.queue.submit([]);
        }
        if self.style.blocking {
            self.gpu.device.poll(PollType::wait_indefinitely())?;
        } else {
            while !self.gpu.device.poll(PollType::Poll)?.is_queue_empty() {}
        }
        Ok(())
    }

    fn write(&mut self, tensor: usize, bytes: &[u8]) -> Result<()> {
        if !self.buffers[tensor].usage().contains(Usage::MAP_WRITE) {
            return self.slots.upload(self, tensor, bytes);
        }
        self.start_map(tensor, MapMode::Write);
        let buffer = self.finish_map(tensor)?;
        buffer.get_mapped_range_mut(..)?.copy_from_slice(bytes);
        buffer.unmap();
        Ok(())
    }

    fn read(&mut self, tensor: usize, bytes: &mut [u8]) -> Result<()> {
        if !self.buffers[tensor].usage().contains(Usage::MAP_READ) {
            return self.slots.download(self, tensor, bytes);
        }
        self.start_map(tensor, MapMode::Read);
        self.receive(tensor, bytes)
    }

    fn copy(&mut self, from: usize, to: usize) -> Result<()> {
        self.start_copy(from, 0, to, self.buffers[from].size());
        Ok(())
    }
}
