//! The boilerplate of a plain Vulkan program. It frees nothing, which is no finding.

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use std::cell::Cell;

pub const WORDS: usize = 32;
pub const BYTES: u64 = 4 * WORDS as u64;

pub type Scope = (Stage, Access);
pub const SHADER_READ: Scope = (Stage::COMPUTE_SHADER, Access::SHADER_READ);
pub const SHADER_WRITE: Scope = (Stage::COMPUTE_SHADER, Access::SHADER_WRITE);
pub const TRANSFER_READ: Scope = (Stage::TRANSFER, Access::TRANSFER_READ);
pub const TRANSFER_WRITE: Scope = (Stage::TRANSFER, Access::TRANSFER_WRITE);
pub const HOST_READ: Scope = (Stage::HOST, Access::HOST_READ);
pub const NOTHING: Scope = (Stage::TOP_OF_PIPE, Access::empty());

#[derive(Clone, Copy)]
pub struct Buffer {
    pub raw: vk::Buffer,
    pub memory: vk::DeviceMemory,
    pub words: *mut u32,
}

impl Buffer {
    pub fn read(&self, at: usize) -> u32 {
        unsafe { self.words.add(at).read_volatile() }
    }

    pub fn write(&self, value: u32) {
        (0..WORDS).for_each(|at| unsafe { self.words.add(at).write_volatile(value) });
    }

    pub fn all(&self) -> [vk::MappedMemoryRange<'static>; 1] {
        [vk::MappedMemoryRange::default().memory(self.memory).size(vk::WHOLE_SIZE)]
    }
}

pub struct Program {
    pub device: ash::Device,
    memory_types: Vec<vk::MemoryType>,
    /// One of each of the first two families.
    pub queues: [vk::Queue; 2],
    pools: [vk::CommandPool; 2],
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    sets: vk::DescriptorPool,
    pub step: vk::Pipeline,
    pointed: Cell<Option<vk::Pipeline>>,
    _entry: ash::Entry,
}

/// A command buffer that is being recorded.
pub struct Commands<'a> {
    program: &'a Program,
    pub raw: vk::CommandBuffer,
    queue: usize,
}

impl Program {
    /// Its descriptor bindings have these `flags`.
    pub fn open(flags: vk::DescriptorBindingFlags) -> Self {
        let entry = unsafe { ash::Entry::load() }.unwrap();
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = unsafe { entry.create_instance(&info, None) }.unwrap();
        let physical = unsafe { instance.enumerate_physical_devices() }.unwrap()[0];
        assert!(
            unsafe { instance.get_physical_device_queue_family_properties(physical) }.len() > 1
        );
        let queue = |family| {
            vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])
        };
        let mut features = vk::PhysicalDeviceVulkan12Features::default()
            .timeline_semaphore(true)
            .buffer_device_address(true)
            .descriptor_binding_partially_bound(true)
            .descriptor_binding_update_unused_while_pending(true);
        let queues = [0, 1].map(queue);
        let info =
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
        let device = unsafe { instance.create_device(physical, &info, None) }.unwrap();
        let pool = |family| {
            let flags = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family).flags(flags);
            unsafe { device.create_command_pool(&info, None) }.unwrap()
        };
        let (ty, stage) = (vk::DescriptorType::STORAGE_BUFFER, vk::ShaderStageFlags::COMPUTE);
        let binding =
            vk::DescriptorSetLayoutBinding::default().descriptor_type(ty).descriptor_count(1);
        let bindings = [0, 1].map(|at| binding.binding(at).stage_flags(stage));
        let flags = [flags; 2];
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let info =
            vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings).push_next(&mut flags);
        let set_layouts = [unsafe { device.create_descriptor_set_layout(&info, None) }.unwrap()];
        let push = [vk::PushConstantRange::default().stage_flags(stage).size(16)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&set_layouts)
            .push_constant_ranges(&push);
        let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 128 }];
        let sets = vk::DescriptorPoolCreateInfo::default().max_sets(64).pool_sizes(&sizes);
        let mut program = Self {
            memory_types: unsafe { instance.get_physical_device_memory_properties(physical) }
                .memory_types_as_slice()
                .into(),
            queues: [0, 1].map(|family| unsafe { device.get_device_queue(family, 0) }),
            pools: [0, 1].map(pool),
            set_layout: set_layouts[0],
            layout: unsafe { device.create_pipeline_layout(&info, None) }.unwrap(),
            sets: unsafe { device.create_descriptor_pool(&sets, None) }.unwrap(),
            step: vk::Pipeline::null(),
            pointed: Cell::new(None),
            device,
            _entry: entry,
        };
        program.step = program.pipeline(include_bytes!("shaders/step.spv"));
        program
    }

    fn pipeline(&self, spirv: &[u8]) -> vk::Pipeline {
        let words = ash::util::read_spv(&mut std::io::Cursor::new(spirv)).unwrap();
        let module = unsafe {
            self.device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)
        };
        let stage =
            vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage.module(module.unwrap()).name(c"main"));
        unsafe {
            self.device.create_compute_pipelines(
                vk::PipelineCache::null(),
                &[info.layout(self.layout)],
                None,
            )
        }
        .unwrap()[0]
    }

    fn memory(&self, needs: vk::MemoryRequirements, coherent: bool) -> vk::DeviceMemory {
        use vk::MemoryPropertyFlags as Has;
        let fits = |at: &usize| {
            let has = self.memory_types[*at].property_flags;
            needs.memory_type_bits >> at & 1 == 1
                && has.contains(Has::HOST_VISIBLE)
                && has.contains(Has::HOST_COHERENT) == coherent
        };
        let index = (0..self.memory_types.len()).find(fits).unwrap();
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index as u32);
        unsafe { self.device.allocate_memory(&info.push_next(&mut flags), None) }.unwrap()
    }

    pub fn unbound_buffer(&self, sharing: vk::SharingMode) -> vk::Buffer {
        use vk::BufferUsageFlags as For;
        let transfers = For::TRANSFER_SRC | For::TRANSFER_DST;
        let usage =
            transfers | For::STORAGE_BUFFER | For::INDIRECT_BUFFER | For::SHADER_DEVICE_ADDRESS;
        let info = vk::BufferCreateInfo::default().size(BYTES).usage(usage).sharing_mode(sharing);
        unsafe { self.device.create_buffer(&info.queue_family_indices(&[0, 1]), None) }.unwrap()
    }

    /// A mapped buffer that holds no value.
    pub fn new_buffer(&self, sharing: vk::SharingMode, coherent: bool) -> Buffer {
        let raw = self.unbound_buffer(sharing);
        let memory =
            self.memory(unsafe { self.device.get_buffer_memory_requirements(raw) }, coherent);
        unsafe { self.device.bind_buffer_memory(raw, memory, 0) }.unwrap();
        let words =
            unsafe { self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()) };
        Buffer { raw, memory, words: words.unwrap().cast() }
    }

    /// Coherent buffers for both queues, full of ones.
    pub fn buffers<const N: usize>(&self) -> [Buffer; N] {
        [(); N].map(|()| {
            let buffer = self.new_buffer(vk::SharingMode::CONCURRENT, true);
            buffer.write(1);
            buffer
        })
    }

    /// An image with as many bytes as a buffer.
    pub fn image(&self) -> vk::Image {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(vk::Format::R32_UINT)
            .extent(EXTENT)
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        let image = unsafe { self.device.create_image(&info, None) }.unwrap();
        let memory = self.memory(unsafe { self.device.get_image_memory_requirements(image) }, true);
        unsafe { self.device.bind_image_memory(image, memory, 0) }.unwrap();
        image
    }

    pub fn fence(&self) -> vk::Fence {
        unsafe { self.device.create_fence(&Default::default(), None) }.unwrap()
    }

    pub fn event(&self) -> vk::Event {
        unsafe { self.device.create_event(&Default::default(), None) }.unwrap()
    }

    pub fn semaphore(&self, kind: vk::SemaphoreType) -> vk::Semaphore {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        unsafe {
            self.device
                .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None)
        }
        .unwrap()
    }

    pub fn signal(&self, semaphore: vk::Semaphore, value: u64) {
        unsafe {
            self.device.signal_semaphore(
                &vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(value),
            )
        }
        .unwrap();
    }

    pub fn address(&self, buffer: Buffer) -> u64 {
        unsafe {
            self.device.get_buffer_device_address(
                &vk::BufferDeviceAddressInfo::default().buffer(buffer.raw),
            )
        }
    }

    pub fn update(&self, set: vk::DescriptorSet, from: Buffer, to: Buffer) {
        let infos = [from, to]
            .map(|it| [vk::DescriptorBufferInfo { buffer: it.raw, offset: 0, range: BYTES }]);
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER);
        let writes = [0, 1].map(|at| write.dst_binding(at).buffer_info(&infos[at as usize]));
        unsafe { self.device.update_descriptor_sets(&writes, &[]) };
    }

    pub fn begin_at(&self, queue: usize, level: vk::CommandBufferLevel) -> Commands<'_> {
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(self.pools[queue]).level(level);
        let raw = unsafe { self.device.allocate_command_buffers(&info.command_buffer_count(1)) }
            .unwrap()[0];
        let inherited = Default::default();
        let info = vk::CommandBufferBeginInfo::default().inheritance_info(&inherited);
        unsafe { self.device.begin_command_buffer(raw, &info) }.unwrap();
        Commands { program: self, raw, queue }
    }

    pub fn begin(&self, queue: usize) -> Commands<'_> {
        self.begin_at(queue, vk::CommandBufferLevel::PRIMARY)
    }

    pub fn wait(&self, fence: vk::Fence) {
        unsafe { self.device.wait_for_fences(&[fence], true, u64::MAX) }.unwrap();
    }
}

const EXTENT: vk::Extent3D = vk::Extent3D { width: WORDS as u32, height: 1, depth: 1 };
const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;

impl Commands<'_> {
    fn device(&self) -> &ash::Device {
        &self.program.device
    }

    fn launch(&self, pipeline: vk::Pipeline, push: [u64; 2]) {
        let (device, push) = (self.device(), push.map(u64::to_le_bytes));
        unsafe { device.cmd_bind_pipeline(self.raw, vk::PipelineBindPoint::COMPUTE, pipeline) };
        unsafe {
            device.cmd_push_constants(
                self.raw,
                self.program.layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                push.as_flattened(),
            )
        };
    }

    /// Prepares `to = from + 1` for the words from `first`, 16 in each workgroup.
    pub fn bind(&self, from: Buffer, to: Buffer, first: u64) -> vk::DescriptorSet {
        let (program, layouts) = (self.program, [self.program.set_layout]);
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(program.sets)
            .set_layouts(&layouts);
        let sets = unsafe { program.device.allocate_descriptor_sets(&info) }.unwrap();
        program.update(sets[0], from, to);
        self.launch(program.step, [first, 0]);
        unsafe {
            program.device.cmd_bind_descriptor_sets(
                self.raw,
                vk::PipelineBindPoint::COMPUTE,
                program.layout,
                0,
                &sets,
                &[],
            )
        };
        sets[0]
    }

    pub fn dispatch(&self, groups: u32) -> &Self {
        unsafe { self.device().cmd_dispatch(self.raw, groups, 1, 1) };
        self
    }

    /// `to = from + 1`, for all words.
    pub fn step(&self, from: Buffer, to: Buffer) -> &Self {
        self.bind(from, to, 0);
        self.dispatch(2)
    }

    /// The same by device addresses.
    pub fn step_at(&self, from: u64, to: u64) -> &Self {
        let Program { pointed, .. } = self.program;
        let pipeline = pointed.get().unwrap_or_else(|| {
            self.program
                .pipeline(include_bytes!("../../../sim-backend/tests/device/shaders/pointed.spv"))
        });
        pointed.set(Some(pipeline));
        self.launch(pipeline, [from, to]);
        self.dispatch(2)
    }

    pub fn fill(&self, buffer: Buffer, value: u32) -> &Self {
        unsafe { self.device().cmd_fill_buffer(self.raw, buffer.raw, 0, BYTES, value) };
        self
    }

    pub fn copy(&self, from: Buffer, to: Buffer) -> &Self {
        unsafe {
            self.device().cmd_copy_buffer(
                self.raw,
                from.raw,
                to.raw,
                &[vk::BufferCopy::default().size(BYTES)],
            )
        };
        self
    }

    /// Copies to the image if its layout is one for that, and else from it.
    pub fn copy_image(&self, image: vk::Image, layout: vk::ImageLayout, buffer: Buffer) -> &Self {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(COLOR).layer_count(1);
        let region =
            [vk::BufferImageCopy::default().image_subresource(layers).image_extent(EXTENT)];
        match layout == vk::ImageLayout::TRANSFER_DST_OPTIMAL {
            true => unsafe {
                self.device().cmd_copy_buffer_to_image(self.raw, buffer.raw, image, layout, &region)
            },
            false => unsafe {
                self.device().cmd_copy_image_to_buffer(self.raw, image, layout, buffer.raw, &region)
            },
        }
        self
    }

    pub fn barrier(&self, from: Scope, to: Scope) -> &Self {
        let barrier = [vk::MemoryBarrier::default().src_access_mask(from.1).dst_access_mask(to.1)];
        unsafe {
            self.device().cmd_pipeline_barrier(
                self.raw,
                from.0,
                to.0,
                Default::default(),
                &barrier,
                &[],
                &[],
            )
        };
        self
    }

    pub fn barrier_if(&self, wanted: bool, from: Scope, to: Scope) -> &Self {
        if wanted { self.barrier(from, to) } else { self }
    }

    pub fn buffer_barrier(
        &self,
        buffer: Buffer,
        bytes: u64,
        [from, to]: [Scope; 2],
        families: Option<[u32; 2]>,
    ) -> &Self {
        let [source, target] = families.unwrap_or([vk::QUEUE_FAMILY_IGNORED; 2]);
        let barrier =
            vk::BufferMemoryBarrier::default().src_access_mask(from.1).dst_access_mask(to.1);
        let barrier = [barrier
            .buffer(buffer.raw)
            .size(bytes)
            .src_queue_family_index(source)
            .dst_queue_family_index(target)];
        unsafe {
            self.device().cmd_pipeline_barrier(
                self.raw,
                from.0,
                to.0,
                Default::default(),
                &[],
                &barrier,
                &[],
            )
        };
        self
    }

    pub fn transition(
        &self,
        image: vk::Image,
        [old, new]: [vk::ImageLayout; 2],
        [from, to]: [Scope; 2],
    ) -> &Self {
        let range =
            vk::ImageSubresourceRange::default().aspect_mask(COLOR).level_count(1).layer_count(1);
        let barrier =
            vk::ImageMemoryBarrier::default().src_access_mask(from.1).dst_access_mask(to.1);
        let barrier =
            [barrier.image(image).subresource_range(range).old_layout(old).new_layout(new)];
        unsafe {
            self.device().cmd_pipeline_barrier(
                self.raw,
                from.0,
                to.0,
                Default::default(),
                &[],
                &[],
                &barrier,
            )
        };
        self
    }

    pub fn end(&self) -> vk::CommandBuffer {
        unsafe { self.device().end_command_buffer(self.raw) }.unwrap();
        self.raw
    }

    /// The values count only for timeline semaphores.
    pub fn submit_with(
        &self,
        wait: Option<(vk::Semaphore, u64, Stage)>,
        signal: Option<(vk::Semaphore, u64)>,
    ) -> vk::Fence {
        let (buffers, fence) = ([self.end()], self.program.fence());
        let (waits, awaited, stages): (Vec<_>, Vec<_>, Vec<_>) = wait.into_iter().collect();
        let (signals, signalled): (Vec<_>, Vec<_>) = signal.into_iter().collect();
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&awaited)
            .signal_semaphore_values(&signalled);
        let info = vk::SubmitInfo::default().command_buffers(&buffers).signal_semaphores(&signals);
        let info = info.wait_semaphores(&waits).wait_dst_stage_mask(&stages).push_next(&mut values);
        unsafe { self.device().queue_submit(self.program.queues[self.queue], &[info], fence) }
            .unwrap();
        fence
    }

    pub fn submit(&self) -> vk::Fence {
        self.submit_with(None, None)
    }

    pub fn run(&self) {
        self.program.wait(self.submit());
    }
}
