//! Hand-written Vulkan, the floor: the device, its memory, and one queue with a timeline.
//! It uses the compute-only family where there is one, and checks nothing.

use std::cell::Cell;

use anyhow::{Context, Result};
use ash::{khr, vk};
use tidegate_llm::graph::{Graph, Place};

use super::ash_job::AshJob;
use super::{Job, Peer, Style};

/// The device that every library opens.
pub struct Adapter {
    pub name: String,
    /// Whether it is a program on the CPU.
    pub software: bool,
    pub max_storage_range: u64,
    instance: ash::Instance,
    physical: vk::PhysicalDevice,
    _library: ash::Entry,
}

impl Adapter {
    /// The first device whose name contains `wanted`, a discrete GPU if there is one.
    pub fn find(wanted: &str) -> Result<Self> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the library is the system's loader, and outlives the instance in `Self`.
        unsafe {
            let library = ash::Entry::load().context("no Vulkan loader")?;
            let instance = library.create_instance(&info, None).context("no Vulkan driver")?;
            let describe = |physical| {
                let properties = instance.get_physical_device_properties(physical);
                let name = properties.device_name_as_c_str().ok()?.to_string_lossy().into_owned();
                name.to_lowercase()
                    .contains(&wanted.to_lowercase())
                    .then_some((name, physical, properties))
            };
            let found = instance.enumerate_physical_devices()?.into_iter().filter_map(describe);
            let (name, physical, properties) = found
                .min_by_key(|(.., it)| it.device_type != vk::PhysicalDeviceType::DISCRETE_GPU)
                .with_context(|| format!("no Vulkan device has {wanted:?} in its name"))?;
            let software = properties.device_type == vk::PhysicalDeviceType::CPU;
            let max_storage_range = properties.limits.max_storage_buffer_range.into();
            Ok(Self { name, software, max_storage_range, instance, physical, _library: library })
        }
    }

    /// Whether it has cooperative matrices, and the Vulkan 1.3 that their kernel is built for.
    fn has_matrices(&self) -> Result<bool> {
        // SAFETY: the instance is alive.
        let (version, extensions) = unsafe {
            let properties = self.instance.get_physical_device_properties(self.physical);
            (
                properties.api_version,
                self.instance.enumerate_device_extension_properties(self.physical)?,
            )
        };
        let mut names = extensions.iter().map(|it| it.extension_name_as_c_str());
        Ok(version >= vk::API_VERSION_1_3
            && names.any(|it| it.is_ok_and(|it| it == khr::cooperative_matrix::NAME)))
    }
}

/// An open device. It lasts until the process ends, and its adapter must too.
pub struct Ash {
    pub(super) device: ash::Device,
    pub(super) push: khr::push_descriptor::Device,
    pub(super) family: u32,
    queue: vk::Queue,
    memory: vk::PhysicalDeviceMemoryProperties,
    timeline: vk::Semaphore,
    submitted: Cell<u64>,
    /// The existing block that `churn` binds its buffers into.
    block: vk::DeviceMemory,
}

const BLOCK_BYTES: u64 = 1 << 20;

impl Ash {
    pub(super) fn open(adapter: &Adapter) -> Result<Self> {
        let Adapter { instance, physical, .. } = adapter;
        // SAFETY: the instance is alive, and a device without these features refuses creation.
        unsafe {
            let families = instance.get_physical_device_queue_family_properties(*physical);
            let computing = (0..).zip(families).map(|(index, family)| (index, family.queue_flags));
            let (family, _) = computing
                .filter(|(_, flags)| flags.contains(vk::QueueFlags::COMPUTE))
                .min_by_key(|(_, flags)| flags.contains(vk::QueueFlags::GRAPHICS))
                .context("the device has no compute queue")?;
            let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
            let queues = [queue.queue_priorities(&[1.0])];
            let mut extensions = vec![khr::push_descriptor::NAME.as_ptr()];
            // As in the other libraries, so that the driver compiles the same kernels alike.
            let robust = vk::PhysicalDeviceFeatures::default().robust_buffer_access(true);
            let has_matrices = adapter.has_matrices()?;
            let mut of_1_2 = vk::PhysicalDeviceVulkan12Features::default()
                .timeline_semaphore(true)
                .shader_float16(has_matrices)
                .vulkan_memory_model(has_matrices);
            let mut of_1_3 = vk::PhysicalDeviceVulkan13Features::default().maintenance4(true);
            let mut matrices =
                vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
            let mut info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_features(&robust)
                .push_next(&mut of_1_2);
            if has_matrices {
                extensions.push(khr::cooperative_matrix::NAME.as_ptr());
                info = info.push_next(&mut of_1_3).push_next(&mut matrices);
            }
            let info = info.enabled_extension_names(&extensions);
            let device = instance
                .create_device(*physical, &info, None)
                .context("the baseline needs Vulkan 1.2 and push descriptors")?;
            let mut kind =
                vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let timeline = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
            let mut this = Self {
                push: khr::push_descriptor::Device::new(instance, &device),
                family,
                queue: device.get_device_queue(family, 0),
                memory: instance.get_physical_device_memory_properties(*physical),
                timeline: device.create_semaphore(&timeline, None)?,
                submitted: Cell::new(0),
                block: vk::DeviceMemory::null(),
                device,
            };
            let (sample, needs) = this.buffer(BLOCK_BYTES)?;
            this.block = this.allocate(Place::Device, needs)?;
            this.device.destroy_buffer(sample, None);
            Ok(this)
        }
    }

    /// A buffer without memory yet, and what memory it needs.
    pub(super) fn buffer(&self, bytes: u64) -> Result<(vk::Buffer, vk::MemoryRequirements)> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(bytes).usage(usage);
        // SAFETY: no workload has an empty buffer.
        unsafe {
            let buffer = self.device.create_buffer(&info, None)?;
            Ok((buffer, self.device.get_buffer_memory_requirements(buffer)))
        }
    }

    pub(super) fn allocate(
        &self,
        place: Place,
        needs: vk::MemoryRequirements,
    ) -> Result<vk::DeviceMemory> {
        use vk::MemoryPropertyFlags as Flags;
        let wanted = match place {
            Place::Device => Flags::DEVICE_LOCAL,
            Place::Upload => Flags::HOST_VISIBLE | Flags::HOST_COHERENT,
            Place::Readback => Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED,
        };
        let (index, _) = (0..)
            .zip(self.memory.memory_types_as_slice())
            .find(|(index, it)| {
                needs.memory_type_bits >> index & 1 == 1 && it.property_flags.contains(wanted)
            })
            .with_context(|| format!("the device has no memory for {place:?} buffers"))?;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: the type is one of the device's own.
        Ok(unsafe { self.device.allocate_memory(&info, None) }?)
    }

    /// Submits, and gives the timeline value that marks the end of the work.
    ///
    /// # Safety
    /// `commands` is recorded and idle, and all that it uses outlives the work.
    pub(super) unsafe fn submit(&self, commands: vk::CommandBuffer) -> Result<u64> {
        let (commands, semaphores, values) =
            ([commands], [self.timeline], [self.submitted.get() + 1]);
        let mut timeline =
            vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let info =
            vk::SubmitInfo::default().command_buffers(&commands).signal_semaphores(&semaphores);
        // SAFETY: the caller's promise; the value is higher than every earlier one.
        unsafe {
            self.device.queue_submit(
                self.queue,
                &[info.push_next(&mut timeline)],
                vk::Fence::null(),
            )
        }?;
        self.submitted.set(values[0]);
        Ok(values[0])
    }

    pub(super) fn wait_for(&self, value: u64, blocking: bool) -> Result<()> {
        let (semaphores, values) = ([self.timeline], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore lives as long as the device.
        unsafe {
            if blocking {
                self.device.wait_semaphores(&info, u64::MAX)?;
            } else {
                while self.device.get_semaphore_counter_value(self.timeline)? < value {
                    std::hint::spin_loop();
                }
            }
        }
        Ok(())
    }
}

impl Peer for Ash {
    fn load(&self, graph: &Graph, style: Style) -> Result<Box<dyn Job + '_>> {
        Ok(Box::new(AshJob::new(self, graph, style)?))
    }

    fn churn(&self, bytes: u64, count: usize) -> Result<()> {
        assert!(bytes <= BLOCK_BYTES);
        for _ in 0..count {
            let (buffer, _) = self.buffer(bytes)?;
            // SAFETY: the block was made for a larger buffer of this usage; nothing uses this one.
            unsafe {
                self.device.bind_buffer_memory(buffer, self.block, 0)?;
                self.device.destroy_buffer(buffer, None);
            }
        }
        Ok(())
    }
}
