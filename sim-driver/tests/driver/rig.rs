//! A device on the driver, with one mapped buffer, and the steps that most tests take.

use ash::vk;
use serde_json::{Value, json};
use std::ffi::{CStr, c_void};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{env, fs, io::Cursor};
use tempfile::TempDir;

pub const PUT: &[u8] = include_bytes!("shaders/put.spv");
pub const LOOK: &[u8] = include_bytes!("shaders/look.spv");
/// Word `i` of the buffer starts as `i`.
pub const WORDS: usize = 1024;
pub const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

/// The driver's settings are the process's variables, so tests take turns.
static TURN: Mutex<()> = Mutex::new(());
static COMPLAINTS: Mutex<Vec<String>> = Mutex::new(Vec::new());
static LOADER: LazyLock<ash::Entry> = LazyLock::new(|| unsafe { ash::Entry::load().unwrap() });

unsafe extern "system" fn complain(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    let message = unsafe { CStr::from_ptr((*data).p_message) };
    COMPLAINTS.lock().unwrap().push(message.to_string_lossy().into());
    vk::FALSE
}

pub struct Instance {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    messenger: vk::DebugUtilsMessengerEXT,
    folder: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Instance {
    pub fn open(profile: &str, is_validated: bool) -> Result<Self, vk::Result> {
        let (_turn, folder) =
            (TURN.lock().unwrap_or_else(PoisonError::into_inner), tempfile::tempdir().unwrap());
        let driver = env::current_exe().unwrap().with_file_name("libtidegate_driver.so");
        let manifest = folder.path().join("driver");
        let icd = json!({ "library_path": driver, "api_version": "1.3.0" });
        fs::write(
            manifest.with_extension("json"),
            json!({ "file_format_version": "1.0.0", "ICD": icd }).to_string(),
        )
        .unwrap();
        let layers =
            Vec::from_iter(is_validated.then_some(c"VK_LAYER_KHRONOS_validation".as_ptr()));
        let (application, extensions) = (
            vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3),
            [ash::ext::debug_utils::NAME.as_ptr()],
        );
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions);
        let messages = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(complain));
        unsafe {
            env::set_var("VK_DRIVER_FILES", manifest.with_extension("json"));
            env::set_var("TIDEGATE_PROFILE", profile);
            env::set_var("TIDEGATE_REPORT_DIR", folder.path());
            // Its guesses at what kernels touch blame dispatches that share a binding.
            env::remove_var("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC");
            let instance = LOADER.create_instance(&info, None)?;
            let messenger = ash::ext::debug_utils::Instance::new(&LOADER, &instance)
                .create_debug_utils_messenger(&messages, None)?;
            Ok(Self {
                physical: instance.enumerate_physical_devices()?[0],
                instance,
                messenger,
                folder,
                _turn,
            })
        }
    }

    /// The message of each of the process's findings so far, as often as it was made.
    pub fn findings(&self) -> Vec<String> {
        let mut files = fs::read_dir(self.folder.path()).unwrap().map(|it| it.unwrap().path());
        let text = fs::read(files.find(|it| !it.ends_with("driver.json")).unwrap()).unwrap();
        let report: Value = serde_json::from_slice(&text).unwrap();
        let each = |it: &Value| {
            vec![it["message"].as_str().unwrap().to_owned(); it["count"].as_u64().unwrap() as usize]
        };
        report["findings"].as_array().unwrap().iter().flat_map(each).collect()
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        unsafe {
            ash::ext::debug_utils::Instance::new(&LOADER, &self.instance)
                .destroy_debug_utils_messenger(self.messenger, None);
            self.instance.destroy_instance(None);
        }
    }
}

pub struct Rig<'a> {
    pub device: ash::Device,
    pub instance: &'a ash::Instance,
    pub buffer: vk::Buffer,
    pub queue: vk::Queue,
    pub pool: vk::CommandPool,
    words: *const u32,
}

impl Deref for Rig<'_> {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.device
    }
}

/// Runs `test` on `discrete`, and returns the messages of its findings.
pub fn findings_of(is_validated: bool, test: impl FnOnce(&Rig<'_>)) -> Vec<String> {
    let instance = Instance::open("discrete", is_validated).unwrap();
    let rig = Rig::new(&instance);
    let earlier = instance.findings();
    test(&rig);
    unsafe { rig.device_wait_idle().unwrap() };
    let complaints = std::mem::take(&mut *COMPLAINTS.lock().unwrap());
    unsafe { rig.destroy_device(None) };
    // Tests leave their objects to the device.
    COMPLAINTS.lock().unwrap().clear();
    assert_eq!(complaints, [""; 0]);
    let mut findings = instance.findings();
    earlier
        .iter()
        .for_each(|old| _ = findings.remove(findings.iter().position(|it| it == old).unwrap()));
    findings
}

pub fn silently(test: impl FnOnce(&Rig<'_>)) {
    assert_eq!(findings_of(true, test), [""; 0]);
}

pub struct Kernel {
    pub set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    pub pipeline: vk::Pipeline,
    kind: vk::DescriptorType,
}

impl<'a> Rig<'a> {
    pub fn new(Instance { instance, physical, .. }: &'a Instance) -> Self {
        let mut features12 = vk::PhysicalDeviceVulkan12Features::default()
            .timeline_semaphore(true)
            .host_query_reset(true);
        let mut features13 = vk::PhysicalDeviceVulkan13Features::default()
            .synchronization2(true)
            .private_data(true)
            .inline_uniform_block(true);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0; 2])];
        let extensions = [ash::khr::push_descriptor::NAME.as_ptr()];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions);
        let usage = vk::BufferUsageFlags::from_raw(0b1_0011_1111);
        unsafe {
            let device = instance
                .create_device(
                    *physical,
                    &info.push_next(&mut features12).push_next(&mut features13),
                    None,
                )
                .unwrap();
            let buffer = device
                .create_buffer(
                    &vk::BufferCreateInfo::default().size(4 * WORDS as u64).usage(usage),
                    None,
                )
                .unwrap();
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(4 * WORDS as u64)
                .memory_type_index(1);
            let memory = device.allocate_memory(&info, None).unwrap();
            device.bind_buffer_memory(buffer, memory, 0).unwrap();
            let words = device
                .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())
                .unwrap()
                .cast::<u32>();
            (0..WORDS).for_each(|at| words.add(at).write(at as u32));
            let (queue, pool) = (
                device.get_device_queue(0, 0),
                device.create_command_pool(&Default::default(), None).unwrap(),
            );
            Self { device, instance, buffer, queue, pool, words }
        }
    }

    pub fn words<const N: usize>(&self, first: usize) -> [u32; N] {
        unsafe { self.words.add(first).cast::<[u32; N]>().read() }
    }

    /// The 256 bytes from a word on.
    pub fn part(&self, word: u64) -> [vk::DescriptorBufferInfo; 1] {
        [vk::DescriptorBufferInfo { buffer: self.buffer, offset: 4 * word, range: 256 }]
    }

    /// Its binding 0 is a storage buffer, and its binding 1 of this kind. Its constant is 1000.
    pub fn kernel(
        &self,
        code: &[u8],
        kind: vk::DescriptorType,
        is_pushed: bool,
        samplers: &[vk::Sampler],
    ) -> Kernel {
        let stage = vk::ShaderStageFlags::COMPUTE;
        let first =
            vk::DescriptorSetLayoutBinding::default().stage_flags(stage).descriptor_count(1);
        let mut second =
            if samplers.is_empty() { first } else { first.immutable_samplers(samplers) };
        second.descriptor_count =
            if kind == vk::DescriptorType::INLINE_UNIFORM_BLOCK { 4 } else { 1 };
        let bindings = [
            first.descriptor_type(vk::DescriptorType::STORAGE_BUFFER),
            second.binding(1).descriptor_type(kind),
        ];
        let flags = vk::DescriptorSetLayoutCreateFlags::from_raw(is_pushed.into());
        let (code, push) = (
            ash::util::read_spv(&mut Cursor::new(code)).unwrap(),
            [vk::PushConstantRange { stage_flags: stage, offset: 0, size: 4 }],
        );
        let (entries, data) = (
            [vk::SpecializationMapEntry { constant_id: 0, offset: 0, size: 4 }],
            1000u32.to_ne_bytes(),
        );
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        unsafe {
            let sets = [self
                .create_descriptor_set_layout(
                    &vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(&bindings),
                    None,
                )
                .unwrap()];
            let layout = self
                .create_pipeline_layout(
                    &vk::PipelineLayoutCreateInfo::default()
                        .set_layouts(&sets)
                        .push_constant_ranges(&push),
                    None,
                )
                .unwrap();
            let module = self
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)
                .unwrap();
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(stage)
                .module(module)
                .name(c"main")
                .specialization_info(&constants);
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            let pipeline =
                self.create_compute_pipelines(vk::PipelineCache::null(), &[info], None).unwrap()[0];
            self.destroy_shader_module(module, None);
            Kernel { set_layout: sets[0], layout, pipeline, kind }
        }
    }

    /// The only set of a new pool, with the start of the buffer in its binding 0.
    pub fn set(&self, kernel: &Kernel) -> (vk::DescriptorSet, vk::DescriptorPool) {
        let sizes = [vk::DescriptorType::STORAGE_BUFFER, kernel.kind]
            .map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 4 });
        let mut inline = vk::DescriptorPoolInlineUniformBlockCreateInfo::default()
            .max_inline_uniform_block_bindings(1);
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes)
            .push_next(&mut inline);
        let (layouts, results) = ([kernel.set_layout], self.part(0));
        unsafe {
            let pool = self.create_descriptor_pool(&info, None).unwrap();
            let set = self
                .allocate_descriptor_sets(
                    &vk::DescriptorSetAllocateInfo::default()
                        .descriptor_pool(pool)
                        .set_layouts(&layouts),
                )
                .unwrap()[0];
            self.update_descriptor_sets(
                &[write(set, 0, vk::DescriptorType::STORAGE_BUFFER).buffer_info(&results)],
                &[],
            );
            (set, pool)
        }
    }

    pub fn record(
        &self,
        level: vk::CommandBufferLevel,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .level(level)
            .command_buffer_count(1);
        unsafe {
            let commands = self.allocate_command_buffers(&info).unwrap()[0];
            self.begin_command_buffer(
                commands,
                &vk::CommandBufferBeginInfo::default().inheritance_info(&Default::default()),
            )
            .unwrap();
            record(commands);
            self.barrier(commands, &[]);
            self.end_command_buffer(commands).unwrap();
            commands
        }
    }

    /// Orders everything, also for the host.
    pub fn barrier(&self, commands: vk::CommandBuffer, images: &[vk::ImageMemoryBarrier2<'_>]) {
        let all = [vk::MemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS | vk::PipelineStageFlags2::HOST)
            .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)];
        unsafe {
            self.cmd_pipeline_barrier2(
                commands,
                &vk::DependencyInfo::default().memory_barriers(&all).image_memory_barriers(images),
            )
        };
    }

    pub fn enqueue(&self, commands: vk::CommandBuffer) {
        let commands = [commands];
        let info = vk::SubmitInfo::default().command_buffers(&commands);
        unsafe { self.queue_submit(self.queue, &[info], vk::Fence::null()) }.unwrap();
    }

    /// The same with a wait for its end.
    pub fn submit(&self, commands: vk::CommandBuffer) {
        self.enqueue(commands);
        unsafe { self.queue_wait_idle(self.queue) }.unwrap();
    }

    pub fn run(&self, record: impl FnOnce(vk::CommandBuffer)) {
        self.submit(self.record(vk::CommandBufferLevel::PRIMARY, record));
    }

    /// Binds the kernel, and the word at which it starts to store.
    pub fn bind(&self, commands: vk::CommandBuffer, kernel: &Kernel, first: u32) {
        unsafe {
            self.cmd_bind_pipeline(commands, COMPUTE, kernel.pipeline);
            self.cmd_push_constants(
                commands,
                kernel.layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                &first.to_ne_bytes(),
            );
        }
    }

    /// One workgroup, which stores to word 0.
    pub fn dispatch(
        &self,
        commands: vk::CommandBuffer,
        kernel: &Kernel,
        set: vk::DescriptorSet,
        offsets: &[u32],
    ) {
        self.bind(commands, kernel, 0);
        unsafe {
            self.cmd_bind_descriptor_sets(commands, COMPUTE, kernel.layout, 0, &[set], offsets);
            self.cmd_dispatch(commands, 1, 1, 1);
        }
    }
}

pub fn write(
    set: vk::DescriptorSet,
    binding: u32,
    kind: vk::DescriptorType,
) -> vk::WriteDescriptorSet<'static> {
    vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(kind)
}
