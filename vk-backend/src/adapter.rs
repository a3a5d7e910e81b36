//! Physical devices: their description, and the choice among them.
//!
//! An [`Adapter`] says exactly what a backend opened on it with the same options would.

use crate::error::During;
use crate::extension::{Extension, Extensions};
use crate::features::DeviceFeatures;
use crate::instance::Instance;
use crate::properties::Properties;
use crate::{buffer, matrices, memory, queue};
use alloc::{string::String, vec::Vec};
use ash::vk;
use core::ffi::{CStr, FromBytesUntilNulError};
use tidegate_core::{
    DeviceInfo, Error, ErrorKind, Feature, Features, MatrixShape, MemoryType, QueueInfo, Result,
};

/// The sort of hardware behind an adapter. Earlier variants are preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AdapterKind {
    /// A GPU with its own memory.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU behind a virtual machine's driver.
    Virtual,
    /// Something else.
    Other,
    /// Software on the host's processor.
    Cpu,
}

/// A physical device that tidegate can use: it has Vulkan 1.1 and a compute queue.
#[derive(Clone, Debug)]
pub struct Adapter {
    index: usize,
    name: String,
    driver: String,
    kind: AdapterKind,
    version: u32,
    ids: [u32; 2],
    info: DeviceInfo,
    queues: Vec<QueueInfo>,
    memory_types: Vec<MemoryType>,
    matrix_shapes: Vec<MatrixShape>,
}

impl Adapter {
    /// Its position in the list, for [`adapter_index`](crate::VulkanOptions::adapter_index).
    /// 0 for an adopted device.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The device's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The driver's name and version; empty if it does not say.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    /// The sort of hardware.
    pub fn kind(&self) -> AdapterKind {
        self.kind
    }

    /// The device's Vulkan version, as (major, minor, patch).
    pub fn api_version(&self) -> (u32, u32, u32) {
        let version = self.version;
        let major = vk::api_version_major(version);
        (major, vk::api_version_minor(version), vk::api_version_patch(version))
    }

    /// The vendor's PCI or Khronos id.
    pub fn vendor_id(&self) -> u32 {
        self.ids[0]
    }

    /// The vendor's id for the device.
    pub fn device_id(&self) -> u32 {
        self.ids[1]
    }

    /// Its features and limits.
    #[inline]
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// The queues that tidegate uses.
    #[inline]
    pub fn queues(&self) -> &[QueueInfo] {
        &self.queues
    }

    /// The memory types that tidegate can use.
    #[inline]
    pub fn memory_types(&self) -> &[MemoryType] {
        &self.memory_types
    }

    /// The products of cooperative matrices that it computes.
    pub fn matrix_shapes(&self) -> &[MatrixShape] {
        &self.matrix_shapes
    }
}

/// The options that hide or worsen what a device has.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Masks {
    pub(crate) single_queue: bool,
    pub(crate) no_push_descriptors: bool,
    pub(crate) no_timeline: bool,
    pub(crate) non_coherent: bool,
}

/// What of a physical device may be used.
pub(crate) struct Usable {
    pub(crate) extensions: Extensions,
    pub(crate) queues: Vec<QueueInfo>,
    /// The features that the device was created with, if it exists already.
    pub(crate) enabled: Option<Features>,
}

/// An adapter with all that opening it needs.
pub(crate) struct Physical {
    pub(crate) handle: vk::PhysicalDevice,
    pub(crate) adapter: Adapter,
    pub(crate) extensions: Extensions,
    pub(crate) features: DeviceFeatures,
    pub(crate) properties: Properties,
    /// Vulkan's index for each of the adapter's memory types.
    pub(crate) native_types: Vec<u32>,
}

impl Physical {
    pub(crate) fn list(instance: &Instance, masks: Masks) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for handle in instance.physical_devices()? {
            let minor = usable_minor(instance, handle);
            let queues = queue::choose(&queue_families(instance, handle), masks.single_queue);
            if minor == 0 || queues.is_empty() {
                continue;
            }
            // SAFETY: the handle is this instance's.
            let listed = unsafe { instance.raw.enumerate_device_extension_properties(handle) }
                .during("vkEnumerateDeviceExtensionProperties")?;
            let extensions = Extensions::new(minor, |name| {
                listed.iter().any(|it| it.extension_name_as_c_str() == Ok(name))
            });
            let usable = Usable { extensions, queues, enabled: None };
            let mut physical = Self::describe(instance, handle, usable, masks);
            physical.adapter.index = found.len();
            found.push(physical);
        }
        Ok(found)
    }

    pub(crate) fn describe(
        instance: &Instance,
        handle: vk::PhysicalDevice,
        Usable { mut extensions, queues, enabled }: Usable,
        masks: Masks,
    ) -> Self {
        let features = DeviceFeatures::query(instance, handle, extensions);
        let has_timeline = features.set.has(Feature::QueueWaits);
        extensions.keep_if(Extension::Timeline, has_timeline && !masks.no_timeline);
        let pushes = !masks.no_push_descriptors && !is_moltenvk(instance, handle, extensions);
        extensions.keep_if(Extension::PushDescriptor, pushes);
        extensions.keep_if(Extension::CalibrationExt, !extensions.has(Extension::CalibrationKhr));
        if extensions.has(Extension::HostImport) {
            extensions
                .keep_if(Extension::HostImport, buffer::can_import(instance, handle, features.set));
        }
        let properties = Properties::query(instance, handle, extensions);
        let family = queue_families(instance, handle)[queues[0].family as usize];
        let mut info = properties.info(extensions, family.timestamp_valid_bits);
        info.features =
            for_kernels(features, enabled, &properties).fold(info.features, Features::with);
        let (native_types, mut memory_types) = memory::usable_types(instance, handle);
        if masks.non_coherent {
            info.non_coherent_atom = DeviceInfo::MINIMUM.non_coherent_atom;
            memory_types.iter_mut().for_each(|it| it.coherent = false);
        }
        let Properties { base, driver, .. } = &properties;
        let driver = [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()].map(text);
        let adapter = Adapter {
            index: 0,
            name: text(base.device_name_as_c_str()),
            driver: driver.join(" ").trim_ascii().into(),
            kind: kind_of(base.device_type),
            version: base.api_version,
            ids: [base.vendor_id, base.device_id],
            matrix_shapes: matrices::shapes(instance, handle, info.features),
            info,
            queues,
            memory_types,
        };
        Self { handle, adapter, extensions, features, properties, native_types }
    }
}

/// What kernels can use of a device's features, if it is created with those `enabled` or with all.
fn for_kernels(
    features: DeviceFeatures,
    enabled: Option<Features>,
    properties: &Properties,
) -> impl Iterator<Item = Feature> {
    let is_enabled = move |it| features.set.has(it) && enabled.is_none_or(|all| all.has(it));
    let can_size_subgroups = properties.can_size_subgroups();
    Feature::ALL.iter().copied().filter(move |&feature| match feature {
        // `Extension::Timeline` says whether timelines may be used.
        Feature::QueueWaits => false,
        Feature::SubgroupSizeControl => is_enabled(feature) && can_size_subgroups,
        Feature::UniformStandardLayout => {
            is_enabled(feature) || is_enabled(Feature::ScalarBlockLayout)
        }
        _ => is_enabled(feature),
    })
}

/// MoltenVK passes the sizes of buffers to a kernel only for sets that are bound, so `.length()` is
/// 0 for a pushed descriptor. A lent Vulkan 1.1 device may not say which driver it has.
fn is_moltenvk(instance: &Instance, handle: vk::PhysicalDevice, extensions: Extensions) -> bool {
    if !extensions.has(Extension::DriverProperties) {
        return cfg!(target_vendor = "apple");
    }
    Properties::query(instance, handle, extensions).driver.driver_id == vk::DriverId::MOLTENVK
}

/// The Vulkan 1.x that both the instance and the device have.
pub(crate) fn usable_minor(instance: &Instance, handle: vk::PhysicalDevice) -> u32 {
    // SAFETY: the handle is this instance's.
    let properties = unsafe { instance.raw.get_physical_device_properties(handle) };
    vk::api_version_minor(properties.api_version).min(instance.minor)
}

pub(crate) fn queue_families(
    instance: &Instance,
    handle: vk::PhysicalDevice,
) -> Vec<vk::QueueFamilyProperties> {
    // SAFETY: the handle is this instance's.
    unsafe { instance.raw.get_physical_device_queue_family_properties(handle) }
}

fn text(name: Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into()
}

fn kind_of(device_type: vk::PhysicalDeviceType) -> AdapterKind {
    match device_type {
        vk::PhysicalDeviceType::DISCRETE_GPU => AdapterKind::Discrete,
        vk::PhysicalDeviceType::INTEGRATED_GPU => AdapterKind::Integrated,
        vk::PhysicalDeviceType::VIRTUAL_GPU => AdapterKind::Virtual,
        vk::PhysicalDeviceType::CPU => AdapterKind::Cpu,
        _ => AdapterKind::Other,
    }
}

/// Which adapter to open.
#[derive(Clone, Debug)]
pub(crate) enum Choice {
    Best,
    Index(usize),
    Name(String),
}

impl Choice {
    /// The position of the chosen one among adapters of these names and kinds.
    pub(crate) fn among(&self, adapters: &[(&str, AdapterKind)]) -> Result<usize> {
        let count = adapters.len() as u64;
        let missing = |template| Error::new(ErrorKind::NoDevice, template).with_amounts(0, count);
        match self {
            Self::Best => (0..adapters.len())
                .min_by_key(|&index| adapters[index].1 as u8)
                .ok_or(missing("no adapter has Vulkan 1.1 and a compute queue")),
            &Self::Index(index) if index < adapters.len() => Ok(index),
            &Self::Index(index) => Err(missing("there is no adapter {asked}: {allowed} found")
                .with_amounts(index as u64, count)),
            Self::Name(name) => by_name(name.trim_ascii(), adapters)?
                .ok_or(missing("no adapter has that name: {allowed} found")),
        }
    }
}

fn by_name(name: &str, adapters: &[(&str, AdapterKind)]) -> Result<Option<usize>> {
    const AMBIGUOUS: &str = "the name fits adapters {asked} and {allowed}: give more of it";
    if let Some(exact) = adapters.iter().position(|it| it.0.eq_ignore_ascii_case(name)) {
        return Ok(Some(exact));
    }
    let part = name.to_ascii_lowercase();
    let mut fits =
        (0..adapters.len()).filter(|&index| adapters[index].0.to_ascii_lowercase().contains(&part));
    let Some(first) = fits.next() else { return Ok(None) };
    match fits.find(|&index| adapters[index].0 != adapters[first].0) {
        Some(other) => {
            Err(Error::new(ErrorKind::Invalid, AMBIGUOUS).with_amounts(first as u64, other as u64))
        }
        None => Ok(Some(first)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADAPTERS: [(&str, AdapterKind); 4] = [
        ("llvmpipe", AdapterKind::Cpu),
        ("Card 90 Ti", AdapterKind::Discrete),
        ("Card 90", AdapterKind::Discrete),
        ("Card 90 Ti", AdapterKind::Discrete),
    ];

    fn choose(choice: Choice) -> Result<usize, ErrorKind> {
        choice.among(&ADAPTERS).map_err(|error| error.kind())
    }

    #[test]
    fn the_default_is_the_first_of_the_best_kind() {
        assert_eq!(choose(Choice::Best), Ok(1));
        assert_eq!(Choice::Best.among(&[]).unwrap_err().kind(), ErrorKind::NoDevice);
    }

    #[test]
    fn a_name_is_whole_or_a_part_that_fits_one_model() {
        assert_eq!(choose(Choice::Name(" card 90\n".into())), Ok(2));
        assert_eq!(choose(Choice::Name("TI".into())), Ok(1));
        assert_eq!(choose(Choice::Name("card".into())), Err(ErrorKind::Invalid));
        assert_eq!(choose(Choice::Name("other".into())), Err(ErrorKind::NoDevice));
    }

    #[test]
    fn an_index_past_the_list_is_refused() {
        assert_eq!(choose(Choice::Index(3)), Ok(3));
        assert_eq!(choose(Choice::Index(4)), Err(ErrorKind::NoDevice));
    }
}
