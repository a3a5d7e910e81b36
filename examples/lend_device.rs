//! An `ash` application lends tidegate its device, queue and a buffer, and uses the result.
//!
//! One timeline semaphore orders the three steps: the application fills the buffer (1), tidegate
//! squares it (2), and the application copies it out (3). Any validation message is a failure.
#![allow(clippy::undocumented_unsafe_blocks, reason = "the application's half is ordinary Vulkan")]

use ash::vk::{self, Handle};
use std::error::Error;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use tidegate::backend::ExternalSemaphore;
use tidegate::vk::{GetInstanceProcAddr, LentDevice, RawDevice, VulkanBuffer};
use tidegate::{Context, Dispatch, Limits, Spirv, Stream, Vulkan, include_spirv};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const COUNT: usize = 256;
const BYTES: u64 = COUNT as u64 * 4;
const LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

static MESSAGES: AtomicUsize = AtomicUsize::new(0);

fn main() -> Result<()> {
    let app = unsafe { Application::open() }?;
    let is_validated = !app.messenger.is_null();
    let results = compute(&app)?;
    unsafe { app.close() }?;

    assert_eq!(results, [12 * 12; COUNT]);
    assert_eq!(MESSAGES.load(Relaxed), 0, "the validation layer complained");
    let verdict = if is_validated { "no validation message" } else { "not validated: no layer" };
    println!("squared {COUNT} values on the application's device; {verdict}");
    Ok(())
}

fn compute(app: &Application) -> Result<[u32; COUNT]> {
    let queue = app.queue.clone();
    let lent = LentDevice::new(app.raw_device(), vk::API_VERSION_1_2)
        .timeline_semaphores(true)
        .queue_lock(move |submit| {
            let _held = queue.lock();
            submit();
        });
    // SAFETY: the device is as declared, and outlives the context.
    let mut gpu = Context::new(unsafe { Vulkan::options().adopt(lent) }?, Limits::DESKTOP)?;
    // SAFETY: our own shader, which checks its index.
    let square =
        gpu.create_kernel(unsafe { Spirv::trusted(include_spirv!("shaders/square.spv")) }?)?;
    // SAFETY: it is a storage buffer of this device, and the semaphore orders all its uses.
    let values = unsafe { gpu.import_buffer(VulkanBuffer::from_raw(app.buffer.as_raw()), BYTES) }?;

    let step = |value| ExternalSemaphore { handle: app.timeline.as_raw(), value };
    // SAFETY: the semaphore outlives the context, and its values rise in this order.
    let filled = unsafe { gpu.create_semaphore_gate("filled", step(1)) }?;
    let mut stream = gpu.on(Stream::DEFAULT);
    stream.wait(filled)?;
    stream.dispatch(Dispatch::global(square, [COUNT as u32, 1, 1]).bind(0, values))?;
    // SAFETY: as above.
    let squared = unsafe { stream.signal(step(2)) }?;

    unsafe { app.submit(1, |it| app.device.cmd_fill_buffer(it, app.buffer, 0, BYTES, 12)) }?;
    // A wait blocks the whole queue, so the application submits its own only after our signal.
    gpu.wait(squared)?;
    unsafe { app.copy_out() }
}

/// The application's own Vulkan objects. It lends the first half of its buffer, and reads the second.
struct Application {
    entry: ash::Entry,
    instance: ash::Instance,
    messenger: vk::DebugUtilsMessengerEXT,
    physical: vk::PhysicalDevice,
    family: u32,
    device: ash::Device,
    queue: Arc<Mutex<vk::Queue>>,
    pool: vk::CommandPool,
    timeline: vk::Semaphore,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
}

#[allow(unsafe_op_in_unsafe_fn)]
impl Application {
    unsafe fn open() -> Result<Self> {
        let entry = ash::Entry::load()?;
        let (instance, messenger) = create_instance(&entry)?;
        let physical = *instance.enumerate_physical_devices()?.first().ok_or("no device")?;
        let families = instance.get_physical_device_queue_family_properties(physical);
        let computes =
            families.iter().position(|it| it.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let family = computes.ok_or("no compute queue")? as u32;

        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0])];
        let mut features = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
        let info =
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
        let device = instance.create_device(physical, &info, None)?;
        let queue = Arc::new(Mutex::new(device.get_device_queue(family, 0)));
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        let pool = device.create_command_pool(&info, None)?;
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        let timeline = device.create_semaphore(&info, None)?;
        let (buffer, memory) =
            create_buffer(&device, instance.get_physical_device_memory_properties(physical))?;
        Ok(Self {
            entry,
            instance,
            messenger,
            physical,
            family,
            device,
            queue,
            pool,
            timeline,
            buffer,
            memory,
        })
    }

    fn raw_device(&self) -> RawDevice {
        let loader = self.entry.static_fn().get_instance_proc_addr;
        RawDevice::new(
            // SAFETY: both types are `vkGetInstanceProcAddr`.
            unsafe {
                std::mem::transmute::<vk::PFN_vkGetInstanceProcAddr, GetInstanceProcAddr>(loader)
            },
            self.instance.handle().as_raw(),
            self.physical.as_raw(),
            self.device.handle().as_raw(),
            self.queue.lock().unwrap().as_raw(),
            self.family,
        )
    }

    /// Runs `record`'s commands when the semaphore is at `step - 1`, and then raises it to `step`.
    unsafe fn submit(&self, step: u64, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool);
        let commands = self.device.allocate_command_buffers(&info.command_buffer_count(1))?;
        self.device.begin_command_buffer(commands[0], &Default::default())?;
        record(commands[0]);
        self.device.end_command_buffer(commands[0])?;

        let (timeline, before, after) = ([self.timeline], [step - 1], [step]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&before)
            .signal_semaphore_values(&after);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&timeline)
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::TRANSFER])
            .command_buffers(&commands)
            .signal_semaphores(&timeline)
            .push_next(&mut values);
        Ok(self.device.queue_submit(*self.queue.lock().unwrap(), &[info], vk::Fence::null())?)
    }

    unsafe fn copy_out(&self) -> Result<[u32; COUNT]> {
        let Self { device, buffer, .. } = self;
        self.submit(3, |commands| {
            let region = vk::BufferCopy { src_offset: 0, dst_offset: BYTES, size: BYTES };
            device.cmd_copy_buffer(commands, *buffer, *buffer, &[region]);
            let visible = vk::MemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
                .dst_access_mask(vk::AccessFlags::HOST_READ);
            let (from, to) = (vk::PipelineStageFlags::TRANSFER, vk::PipelineStageFlags::HOST);
            device.cmd_pipeline_barrier(
                commands,
                from,
                to,
                Default::default(),
                &[visible],
                &[],
                &[],
            );
        })?;
        let timeline = [self.timeline];
        let copied = vk::SemaphoreWaitInfo::default().semaphores(&timeline).values(&[3]);
        device.wait_semaphores(&copied, u64::MAX)?;
        let second_half = device.map_memory(self.memory, BYTES, BYTES, Default::default())?;
        Ok(second_half.cast::<[u32; COUNT]>().read())
    }

    /// The application destroys its objects itself, since tidegate destroys nothing that it was lent.
    unsafe fn close(self) -> Result<()> {
        self.device.device_wait_idle()?;
        self.device.destroy_buffer(self.buffer, None);
        self.device.free_memory(self.memory, None);
        self.device.destroy_semaphore(self.timeline, None);
        self.device.destroy_command_pool(self.pool, None);
        self.device.destroy_device(None);
        if !self.messenger.is_null() {
            let utils = ash::ext::debug_utils::Instance::new(&self.entry, &self.instance);
            utils.destroy_debug_utils_messenger(self.messenger, None);
        }
        self.instance.destroy_instance(None);
        Ok(())
    }
}

/// An instance with synchronization validation, or a null messenger if the layer is not installed.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe fn create_instance(
    entry: &ash::Entry,
) -> Result<(ash::Instance, vk::DebugUtilsMessengerEXT)> {
    use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    let installed = entry.enumerate_instance_layer_properties()?;
    if !installed.iter().any(|layer| layer.layer_name_as_c_str() == Ok(LAYER)) {
        return Ok((entry.create_instance(&info, None)?, vk::DebugUtilsMessengerEXT::null()));
    }
    let layers = [LAYER.as_ptr()];
    let extensions =
        [ash::ext::debug_utils::NAME, ash::ext::validation_features::NAME].map(CStr::as_ptr);
    let mut checks = vk::ValidationFeaturesEXT::default()
        .enabled_validation_features(&[vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION]);
    let info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
    let instance = entry.create_instance(&info.push_next(&mut checks), None)?;
    let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::WARNING | Severity::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
        .pfn_user_callback(Some(report));
    let utils = ash::ext::debug_utils::Instance::new(entry, &instance);
    Ok((instance, utils.create_debug_utils_messenger(&info, None)?))
}

#[allow(unsafe_op_in_unsafe_fn)]
unsafe fn create_buffer(
    device: &ash::Device,
    memory: vk::PhysicalDeviceMemoryProperties,
) -> Result<(vk::Buffer, vk::DeviceMemory)> {
    use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Flags};
    let usage = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    let buffer = device
        .create_buffer(&vk::BufferCreateInfo::default().size(2 * BYTES).usage(usage), None)?;
    let needs = device.get_buffer_memory_requirements(buffer);
    let mappable = (0..memory.memory_type_count).find(|&index| {
        let flags = memory.memory_types[index as usize].property_flags;
        needs.memory_type_bits >> index & 1 != 0
            && flags.contains(Flags::HOST_VISIBLE | Flags::HOST_COHERENT)
    });
    let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
    let memory =
        device.allocate_memory(&info.memory_type_index(mappable.ok_or("no memory")?), None)?;
    device.bind_buffer_memory(buffer, memory, 0)?;
    Ok((buffer, memory))
}

unsafe extern "system" fn report(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    eprintln!("{:?}", unsafe { (*data).message_as_c_str() }.unwrap_or_default());
    MESSAGES.fetch_add(1, Relaxed);
    vk::FALSE
}
