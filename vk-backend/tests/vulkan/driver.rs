//! A loader that sits above the real one and the validation layer. It can fail any call, present a
//! software device as a discrete card, whose many queues all lead to the real one, or act as another
//! driver.

use ash::vk::{self, Handle, QueueFlags};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;
use std::time::Instant;
use tidegate_vk::VulkanOptions;

static ENTRY: LazyLock<ash::Entry> = LazyLock::new(|| unsafe { ash::Entry::load() }.unwrap());
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

thread_local! {
    static REAL: RefCell<BTreeMap<&'static str, unsafe extern "system" fn()>> = RefCell::default();
    static HOOKS: Cell<&'static [Hook]> = const { Cell::new(&[]) };
    /// How many fallible calls succeed before one fails, and how.
    pub static FAULT: Cell<Option<(u32, vk::Result)>> = const { Cell::new(None) };
    /// The calls that are answered without the driver, in order.
    pub static SCRIPT: RefCell<VecDeque<(&'static str, vk::Result)>> = RefCell::default();
    /// What the backend asked of the card.
    pub static ASKED: RefCell<Vec<String>> = RefCell::default();
}

/// Options for this thread's device. Other threads may only wait, and only on a card.
pub fn options(is_card: bool) -> VulkanOptions {
    with_hooks(if is_card { CARD } else { FALLIBLE })
}

/// Options for this thread's device, with `hooks` in the place of the driver's functions.
pub fn with_hooks(hooks: &'static [Hook]) -> VulkanOptions {
    HOOKS.set(hooks);
    unsafe { VulkanOptions::with_loader(instance_proc, || EPOCH.elapsed().as_nanos() as u64) }
}

pub fn real<Function: Copy>(name: &str) -> Function {
    unsafe { std::mem::transmute_copy(&REAL.with_borrow(|real| real[name])) }
}

fn fault(name: &str) -> Option<vk::Result> {
    if let Some((_, result)) = SCRIPT.with_borrow_mut(|it| it.pop_front_if(|it| it.0 == name)) {
        return Some(result);
    }
    // How often a test waits depends on timing.
    let (left, result) = FAULT.get().filter(|_| !name.contains("Wait"))?;
    FAULT.set(left.checked_sub(1).map(|left| (left, result)));
    (left == 0).then_some(result)
}

pub type Hook = (&'static str, *const ());

/// Hooks that fail when `FAULT` or `SCRIPT` says so. On the 64-bit hosts that run this, every argument of
/// these calls fits a `u64`.
macro_rules! fallible {
    ($($name:ident($($arg:ident)*))*) => {[$({
        unsafe extern "system" fn hook($($arg: u64),*) -> vk::Result {
            type Function = unsafe extern "system" fn($($arg: u64),*) -> vk::Result;
            fault(stringify!($name)).unwrap_or_else(|| unsafe { real::<Function>(stringify!($name))($($arg),*) })
        }
        (stringify!($name), hook as *const ())
    }),*]};
}

const FALLIBLE: &[Hook] = &fallible! {
    vkCreateInstance(a b c) vkCreateDebugUtilsMessengerEXT(a b c d) vkEnumeratePhysicalDevices(a b c)
    vkEnumerateDeviceExtensionProperties(a b c d) vkCreateDevice(a b c d)
    vkCreateSemaphore(a b c d) vkCreateFence(a b c d) vkResetFences(a b c) vkQueueSubmit(a b c d)
    vkWaitSemaphores(a b c) vkWaitForFences(a b c d e) vkQueueWaitIdle(a)
    vkGetFenceStatus(a b) vkGetSemaphoreCounterValue(a b c)
    vkAllocateMemory(a b c d) vkMapMemory(a b c d e f) vkGetMemoryHostPointerPropertiesEXT(a b c d)
    vkFlushMappedMemoryRanges(a b c) vkInvalidateMappedMemoryRanges(a b c)
    vkCreateBuffer(a b c d) vkBindBufferMemory(a b c d)
    vkCreateImage(a b c d) vkBindImageMemory(a b c d) vkCreateImageView(a b c d)
    vkCreateSampler(a b c d) vkCreateShaderModule(a b c d) vkCreatePipelineCache(a b c d)
    vkCreateDescriptorSetLayout(a b c d) vkCreatePipelineLayout(a b c d)
    vkCreateComputePipelines(a b c d e f) vkCreateCommandPool(a b c d)
    vkAllocateCommandBuffers(a b c) vkResetCommandPool(a b c) vkBeginCommandBuffer(a b)
    vkCreateDescriptorPool(a b c d) vkAllocateDescriptorSets(a b c) vkCreateQueryPool(a b c d)
};

const CARD: &[Hook] = &[
    ("vkGetPhysicalDeviceProperties2", properties as *const ()),
    ("vkGetPhysicalDeviceQueueFamilyProperties", families as *const ()),
    ("vkCreateDevice", create_device as *const ()),
    ("vkGetDeviceQueue", get_queue as *const ()),
    ("vkCreateCommandPool", create_pool as *const ()),
    ("vkCreateBuffer", create_buffer as *const ()),
    ("vkCmdPipelineBarrier", barrier as *const ()),
    ("vkCmdBeginDebugUtilsLabelEXT", label as *const ()),
    ("vkQueueSubmit", submit as *const ()),
];

unsafe fn hooked(name: *const c_char, found: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
    let wanted = unsafe { CStr::from_ptr(name) }.to_bytes();
    let always = [("vkGetDeviceProcAddr", device_proc as *const ())];
    let mut hooks = always.iter().chain(HOOKS.get());
    let Some(&(name, hook)) = hooks.find(|hook| hook.0.as_bytes() == wanted) else { return found };
    let found = found?;
    REAL.with_borrow_mut(|real| real.insert(name, found));
    unsafe { std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(hook) }
}

unsafe extern "system" fn instance_proc(
    instance: *mut c_void,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let instance = vk::Instance::from_raw(instance as u64);
    unsafe { hooked(name, ENTRY.get_instance_proc_addr(instance, name)) }
}

unsafe extern "system" fn device_proc(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    unsafe {
        hooked(name, real::<vk::PFN_vkGetDeviceProcAddr>("vkGetDeviceProcAddr")(device, name))
    }
}

fn asked(what: String) {
    ASKED.with_borrow_mut(|asked| asked.push(what));
}

unsafe extern "system" fn properties(
    device: vk::PhysicalDevice,
    all: &mut vk::PhysicalDeviceProperties2<'_>,
) {
    let query: vk::PFN_vkGetPhysicalDeviceProperties2 = real("vkGetPhysicalDeviceProperties2");
    unsafe { query(device, all) };
    all.properties.device_type = vk::PhysicalDeviceType::DISCRETE_GPU;
}

unsafe extern "system" fn families(
    _: vk::PhysicalDevice,
    count: &mut u32,
    all: Option<&mut [vk::QueueFamilyProperties; 3]>,
) {
    let family = |flags, count| {
        let family = vk::QueueFamilyProperties::default().timestamp_valid_bits(64);
        family.queue_flags(flags | QueueFlags::TRANSFER).queue_count(count)
    };
    *count = 3;
    if let Some(all) = all {
        let general = family(QueueFlags::GRAPHICS | QueueFlags::COMPUTE, 16);
        *all = [general, family(QueueFlags::TRANSFER, 2), family(QueueFlags::COMPUTE, 8)];
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
    host: *const vk::AllocationCallbacks<'_>,
    device: *mut vk::Device,
) -> vk::Result {
    let one = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[0.5])];
    let create: vk::PFN_vkCreateDevice = real("vkCreateDevice");
    unsafe { create(physical, &info.queue_create_infos(&one), host, device) }
}

unsafe extern "system" fn get_queue(
    device: vk::Device,
    family: u32,
    index: u32,
    queue: *mut vk::Queue,
) {
    asked(format!("queue {family}.{index}"));
    unsafe { real::<vk::PFN_vkGetDeviceQueue>("vkGetDeviceQueue")(device, 0, 0, queue) }
}

unsafe extern "system" fn create_pool(
    device: vk::Device,
    info: &vk::CommandPoolCreateInfo<'_>,
    host: *const vk::AllocationCallbacks<'_>,
    pool: *mut vk::CommandPool,
) -> vk::Result {
    asked(format!("pool of family {}", info.queue_family_index));
    let create: vk::PFN_vkCreateCommandPool = real("vkCreateCommandPool");
    unsafe { create(device, &info.queue_family_index(0), host, pool) }
}

unsafe extern "system" fn create_buffer(
    device: vk::Device,
    info: &vk::BufferCreateInfo<'_>,
    host: *const vk::AllocationCallbacks<'_>,
    buffer: *mut vk::Buffer,
) -> vk::Result {
    if info.sharing_mode == vk::SharingMode::CONCURRENT {
        asked(format!("buffer for {} families", info.queue_family_index_count));
    }
    let create: vk::PFN_vkCreateBuffer = real("vkCreateBuffer");
    unsafe { create(device, &info.sharing_mode(vk::SharingMode::EXCLUSIVE), host, buffer) }
}

/// Only noted: the test that uses it orders its work with semaphores.
extern "system" fn barrier(
    _: vk::CommandBuffer,
    from: vk::PipelineStageFlags,
    to: vk::PipelineStageFlags,
) {
    asked(format!("barrier {:#x} to {:#x}", from.as_raw(), to.as_raw()));
}

unsafe extern "system" fn label(commands: vk::CommandBuffer, label: &vk::DebugUtilsLabelEXT<'_>) {
    asked("label".into());
    let begin: vk::PFN_vkCmdBeginDebugUtilsLabelEXT = real("vkCmdBeginDebugUtilsLabelEXT");
    unsafe { begin(commands, label) }
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    for batch in unsafe { std::slice::from_raw_parts(batches, count as usize) } {
        let (waits, signals) = (batch.wait_semaphore_count, batch.signal_semaphore_count);
        asked(format!("submit with {waits} waits and {signals} signals"));
    }
    unsafe { real::<vk::PFN_vkQueueSubmit>("vkQueueSubmit")(queue, count, batches, fence) }
}
