//! Presents a profile as a `VkPhysicalDevice`, and adds what Vulkan requires of every device.

mod limits;
pub mod queries;

pub use limits::UUID;

use ash::vk;
use std::sync::{Arc, Mutex, Weak};
use tidegate_core::{Feature, Features, Format, FormatSupport, MemoryType, QueueInfo};
use tidegate_sim::device::{self, Footprint};
use tidegate_sim::{Profile, SimBuilder};

use crate::entry::Dispatchable;
use crate::failure::Result;
use crate::gpu::Gpu;
use crate::registry::{self, Extension, Values};

/// Features that the driver gives whatever the profile, where the version requires them. Those
/// for graphics are listed only because it does: using one is refused with the draw.
const OWN_FEATURES: &str = "robustBufferAccess multiview imagelessFramebuffer \
    separateDepthStencilLayouts hostQueryReset shaderTerminateInvocation \
    shaderDemoteToHelperInvocation privateData pipelineCreationCacheControl synchronization2 \
    robustImageAccess dynamicRendering inlineUniformBlock";

/// What comes with arrays of descriptors whose length a kernel leaves open.
const DESCRIPTOR_FEATURES: &str = "descriptorBindingVariableDescriptorCount \
    descriptorBindingUpdateUnusedWhilePending descriptorBindingUniformBufferUpdateAfterBind \
    descriptorBindingSampledImageUpdateAfterBind descriptorBindingStorageImageUpdateAfterBind \
    descriptorBindingStorageBufferUpdateAfterBind descriptorBindingUniformTexelBufferUpdateAfterBind \
    descriptorBindingStorageTexelBufferUpdateAfterBind";

/// What Vulkan requires of a device with `descriptorIndexing`, beyond the features above.
const INDEXING: [Feature; 4] = [
    Feature::RuntimeDescriptorArrays,
    Feature::SampledImageArrayNonUniformIndexing,
    Feature::StorageBufferArrayNonUniformIndexing,
    Feature::UniformTexelBufferArrayNonUniformIndexing,
];

/// A profile's file may claim these, but the driver lacks the queries that a program would then call.
const UNANSWERED: [&str; 2] = ["VK_NV_cooperative_matrix2", "VK_NV_cooperative_vector"];

/// The newest SPIR-V that each Vulkan 1.x must take.
const SPIRV_VERSIONS: [(u8, u8); 4] = [(1, 0), (1, 3), (1, 5), (1, 6)];

pub type Handle = Dispatchable<Arc<Physical>>;

pub struct Family {
    /// The profile's number for it.
    pub number: u32,
    computes: bool,
    /// Positions in the profile's list.
    pub queues: Vec<usize>,
}

pub struct Physical {
    pub settings: SimBuilder,
    pub profile: Profile,
    /// The x of Vulkan 1.x.
    pub minor: u32,
    pub values: Values,
    pub extensions: Vec<&'static Extension>,
    pub families: Vec<Family>,
    /// The profile's number for each heap, in Vulkan's order.
    heaps: Vec<u32>,
    /// The open devices, whose memory counts against the budget.
    pub gpus: Mutex<Vec<Weak<Gpu>>>,
}

impl Physical {
    pub fn new(settings: SimBuilder) -> Result<Self> {
        let adapted = adapt(settings.current_profile().clone());
        let settings = settings.profile(adapted);
        // The seed may pick among devices.
        let profile = device::Device::open(settings.clone(), Footprint::Touched)?.profile().clone();
        let (minor, mut values) = features(&profile);
        let is_offered = |extension: &&Extension| match extension.features {
            [] => values.has(extension.name) || extension.since.is_some_and(|it| it <= minor),
            features => features.iter().any(|feature| values.has(feature)),
        };
        let extensions = registry::EXTENSIONS.iter().filter(is_offered).collect();
        limits::add(&mut values, &profile);
        let mut families: Vec<Family> = Vec::new();
        for (position, queue) in profile.queues.iter().enumerate() {
            match families.iter_mut().find(|family| family.number == queue.family) {
                Some(family) => family.queues.push(position),
                None => families.push(Family {
                    number: queue.family,
                    computes: queue.compute,
                    queues: vec![position],
                }),
            }
        }
        let mut heaps: Vec<_> = profile.memory_types.iter().map(|memory| memory.heap).collect();
        heaps.sort_unstable();
        heaps.dedup();
        let gpus = Mutex::default();
        Ok(Self { settings, profile, minor, values, extensions, families, heaps, gpus })
    }

    /// A format that the profile has, with what it can do.
    pub fn format(&self, format: vk::Format) -> Option<(Format, FormatSupport)> {
        let (name, _) = registry::FORMATS.iter().find(|(_, number)| *number == format.as_raw())?;
        self.profile.formats.iter().copied().find(|(format, _)| format.name() == *name)
    }
}

/// A mask whose lowest bit is the first of `flags`.
pub fn bits(flags: impl DoubleEndedIterator<Item = bool>) -> u32 {
    flags.rev().fold(0, |bits, flag| bits << 1 | u32::from(flag))
}

fn memory_flags(memory: &MemoryType) -> vk::MemoryPropertyFlags {
    let visible = memory.host_visible;
    let flags =
        [memory.device_local, visible, visible && memory.coherent, visible && memory.cached];
    vk::MemoryPropertyFlags::from_raw(bits(flags.into_iter()))
}

/// The profile with what Vulkan requires of every device.
fn adapt(mut profile: Profile) -> Profile {
    use Feature::*;
    let universal = [Images, Images1d, ArrayedImages, TexelBuffers, DescriptorArrays];
    profile.info.features = universal.into_iter().fold(profile.info.features, Features::with);
    // The test kit's `discrete` cannot gain a queue, which would change what each seed does.
    if profile.queues == Profile::discrete().queues
        && matches!(&*profile.name, "discrete" | "hostile")
    {
        profile.queues.push(QueueInfo::compute(0));
    }
    let types = &mut profile.memory_types;
    // No type may be both incoherent and uncached.
    types.iter_mut().for_each(|memory| memory.cached |= !memory.coherent);
    if let Some(mut added) = types.iter().copied().find(|memory| memory.host_visible)
        && !types.iter().any(|memory| memory.host_visible && memory.coherent)
    {
        (added.coherent, added.cached) = (true, false);
        types.push(added);
    }
    if let Some(first) = types.first().filter(|_| types.iter().all(|memory| !memory.device_local)) {
        types.push(MemoryType::device(first.heap, first.heap_bytes));
    }
    // A type comes before those that have all of its flags and more.
    types.sort_by_key(|memory| memory_flags(memory).as_raw().count_ones());
    profile
}

/// The highest version that a profile meets, and its features and featureless extensions.
fn features(profile: &Profile) -> (u32, Values) {
    let (info, mut values) = (&profile.info, Values::default());
    info.features.iter().flat_map(Feature::vulkan_names).for_each(|name| values.set(name, true));
    let unanswered = registry::EXTENSIONS.iter().filter(|it| UNANSWERED.contains(&it.name));
    unanswered.flat_map(|it| it.features).for_each(|name| _ = values.0.remove(name));
    let is_own = |name: &&str| OWN_FEATURES.split_whitespace().any(|own| own == *name);
    let is_met = |&minor: &usize| {
        info.spirv_version >= SPIRV_VERSIONS[minor]
            && registry::VERSIONS[minor].iter().all(|name| values.has(name) || is_own(name))
    };
    let minor = (1..registry::VERSIONS.len()).take_while(is_met).last().unwrap_or(0);
    registry::VERSIONS[..=minor].concat().into_iter().for_each(|name| values.set(name, true));
    values.set("VK_KHR_driver_properties VK_KHR_shader_float_controls VK_EXT_memory_budget", true);
    // Only because some programs enable it on every device.
    values.set("VK_KHR_swapchain", true);
    let has = |feature| info.features.has(feature);
    for (is_given, names) in [
        (minor >= 2, OWN_FEATURES),
        (minor >= 2, "VK_KHR_push_descriptor VK_KHR_copy_commands2 VK_KHR_format_feature_flags2"),
        (has(Feature::HostImport), "VK_EXT_external_memory_host"),
        (has(Feature::ExtendedImageFormats), "shaderStorageImageExtendedFormats"),
        (has(Feature::VariablePointers), "variablePointersStorageBuffer"),
        (has(Feature::RuntimeDescriptorArrays), DESCRIPTOR_FEATURES),
        (INDEXING.into_iter().all(has), "descriptorIndexing"),
        (
            minor >= 2 && has(Feature::RuntimeDescriptorArrays),
            "descriptorBindingInlineUniformBlockUpdateAfterBind",
        ),
    ] {
        if is_given {
            values.set(names, true);
        }
    }
    (minor as u32, values)
}
