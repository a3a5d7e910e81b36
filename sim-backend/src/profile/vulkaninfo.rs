//! Builds a profile from the file that `vulkaninfo --json` writes. It has the features, limits and
//! queues that the Vulkan backend would find on that device.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{format, string::String, vec, vec::Vec};
use serde_json::Value;
use tidegate_core::{DeviceInfo, Feature, Features, Format, FormatSupport, MemoryType, QueueInfo};

use super::file::{ProfileError, line_of};
use super::{GIB, Liberties, Profile};

type Result<T> = core::result::Result<T, ProfileError>;

const MAX_BYTES: usize = 16 << 20;

/// Vulkan's names for the keys that [`Profile::check`] can blame.
const BLAMED: [(&str, &str); 12] = [
    ("storage_alignment", "minStorageBufferOffsetAlignment"),
    ("uniform_alignment", "minUniformBufferOffsetAlignment"),
    ("texel_alignment", "minTexelBufferOffsetAlignment"),
    ("non_coherent_atom", "nonCoherentAtomSize"),
    ("import_alignment", "minImportedHostPointerAlignment"),
    ("subgroup_size", "subgroupSize"),
    ("min_subgroup_size", "minSubgroupSize"),
    ("max_subgroup_size", "maxSubgroupSize"),
    ("timestamp_bits", "timestampValidBits"),
    ("timestamp_period_fs", "timestampPeriod"),
    ("queues", "queueFamiliesProperties"),
    ("features", "features"),
];

/// The members of all structures by name alone, since Vulkan versions move them between structures.
#[derive(Default)]
struct Report<'a> {
    text: &'a str,
    properties: BTreeMap<&'a str, &'a Value>,
    /// Extensions, and members that are true. NVIDIA's structures reuse names, so theirs are marked.
    present: BTreeSet<(&'a str, bool)>,
    formats: BTreeMap<&'a str, &'a Value>,
    families: Vec<&'a Value>,
}

fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

fn has_flag(flags: &Value, flag: &str) -> bool {
    flags.as_array().is_some_and(|flags| flags.iter().any(|it| it == flag))
}

impl Profile {
    /// Reads the file that `vulkaninfo --json` writes, or one that vulkan.gpuinfo.org exports.
    ///
    /// The profile has the liberties of the built-in real devices. The file lists no matrix shapes,
    /// so the profile has none. It lists no memory types either, so a discrete card gets those of
    /// [`Self::discrete`], and any other device gets unified memory.
    ///
    /// # Errors
    /// Refuses a text of over 16 MiB. For bad syntax, or a limit that is missing or impossible, the
    /// error gives the line.
    pub fn from_vulkaninfo(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(ProfileError::new(None, "a vulkaninfo file is at most 16 MiB"));
        }
        let text = text.trim_start_matches('\u{feff}');
        let file: Value = serde_json::from_str(text).map_err(|error| {
            let cause = format!("{error}");
            let cause = cause.split(" at line ").next().unwrap_or_default();
            ProfileError::new(Some(error.line()), format!("not JSON: {cause}"))
        })?;
        let report = Report::new(text, &file)?;
        let label = members(&file["profiles"]).find_map(|(_, profile)| profile["label"].as_str());
        let name = report.get("deviceName").as_str().or(label).unwrap_or("vulkaninfo");
        let vulkan_name = |key: &str| BLAMED.iter().find(|it| it.0 == key).map(|it| it.1);
        report.profile(name)?.checked(|key| line_of(text, vulkan_name(key)?))
    }
}

impl<'a> Report<'a> {
    fn new(text: &'a str, file: &'a Value) -> Result<Self> {
        let mut report = Self { text, ..Self::default() };
        if !file["capabilities"].is_object() {
            let cause =
                "there are no `capabilities`, which `vulkaninfo --json` of 2022 or later writes";
            return Err(ProfileError::new(Some(1), cause));
        }
        for (_, block) in members(&file["capabilities"]) {
            for (name, _) in members(&block["extensions"]) {
                report.present.extend([(name, false), (name, true)]);
            }
            for (structure, values) in members(&block["features"]) {
                if let Some((name, _)) = members(values).find(|(_, it)| !it.is_boolean()) {
                    return Err(report.error(name, format!("`{name}` is not true or false")));
                }
                report.note_present(structure, values);
            }
            for (structure, values) in members(&block["properties"]) {
                report.note_present(structure, values);
                report.properties.extend(members(values).chain(members(&values["limits"])));
            }
            report.formats.extend(members(&block["formats"]));
            let families = block["queueFamiliesProperties"].as_array().into_iter().flatten();
            report.families.extend(families.map(|family| &family["VkQueueFamilyProperties"]));
        }
        Ok(report)
    }

    fn note_present(&mut self, structure: &str, values: &'a Value) {
        let present = members(values).filter(|(_, value)| **value == true);
        self.present.extend(present.map(|(name, _)| (name, structure.ends_with("NV"))));
    }

    /// An error at `key` or, if that is missing, where it belongs.
    fn error(&self, key: &str, cause: String) -> ProfileError {
        let line =
            [key, "properties", "capabilities"].into_iter().find_map(|it| line_of(self.text, it));
        ProfileError::new(line.or(Some(1)), cause)
    }

    fn get(&self, key: &str) -> &'a Value {
        self.properties.get(key).copied().unwrap_or(&Value::Null)
    }

    fn convert<T: TryFrom<u64>>(&self, key: &str, value: &Value) -> Result<T> {
        value.as_u64().and_then(|number| number.try_into().ok()).ok_or_else(|| {
            let fault = if value.is_null() { "missing" } else { "not a whole number in its range" };
            self.error(key, format!("`{key}` is {fault}"))
        })
    }

    fn number<T: TryFrom<u64>>(&self, key: &str) -> Result<T> {
        self.convert(key, self.get(key))
    }

    /// A number that only some versions and extensions have.
    fn number_or<T: TryFrom<u64>>(&self, key: &str, absent: T) -> Result<T> {
        if self.get(key).is_null() { Ok(absent) } else { self.number(key) }
    }

    fn axes(&self, key: &str) -> Result<[u32; 3]> {
        let axis = |axis: usize| self.convert(key, &self.get(key)[axis]);
        Ok([axis(0)?, axis(1)?, axis(2)?])
    }

    fn descriptors(&self, kind: &str) -> Result<u32> {
        let in_a_stage: u32 = self.number(&format!("maxPerStageDescriptor{kind}"))?;
        Ok(in_a_stage.min(self.number(&format!("maxDescriptorSet{kind}"))?))
    }

    fn profile(&self, name: &str) -> Result<Profile> {
        let minor = self.number::<u32>("apiVersion")? >> 12 & 0x3ff;
        if minor == 0 {
            return Err(self.error("apiVersion", "tidegate needs Vulkan 1.1".into()));
        }
        let (queues, discrete) = (self.queues()?, Profile::discrete());
        let first = queues.first().map_or(&Value::Null, |it| self.families[it.family as usize]);
        let mut info = self.limits()?;
        info.timestamp_bits = self.convert("timestampValidBits", &first["timestampValidBits"])?;
        info.features = self.features(minor, info.timestamp_bits > 0);
        info.spirv_version = match minor {
            3.. => (1, 6),
            2 => (1, 5),
            _ if self.has("VK_KHR_spirv_1_4") => (1, 4),
            _ => (1, 3),
        };
        let kind = self.get("deviceType").as_str();
        let is_card = kind.is_none_or(|kind| kind.ends_with("DISCRETE_GPU"));
        let unified = vec![MemoryType::unified(0, 4 * GIB), Profile::phone().memory_types[0]];
        Ok(Profile {
            name: name.into(),
            info,
            queues,
            memory_types: if is_card { discrete.memory_types } else { unified },
            formats: Format::ALL.iter().filter_map(|&format| self.support(format)).collect(),
            max_allocations: self.number("maxMemoryAllocationCount")?,
            liberties: Liberties::REAL,
            ..Profile::minimum()
        })
    }

    fn limits(&self) -> Result<DeviceInfo> {
        let mut info = DeviceInfo::MINIMUM;
        info.max_groups = self.axes("maxComputeWorkGroupCount")?;
        info.max_workgroup_size = self.axes("maxComputeWorkGroupSize")?;
        info.max_workgroup_invocations = self.number("maxComputeWorkGroupInvocations")?;
        info.max_shared_bytes = self.number("maxComputeSharedMemorySize")?;
        info.max_push_bytes = self.number("maxPushConstantsSize")?;
        info.max_sets = self.number("maxBoundDescriptorSets")?;
        info.max_storage_buffers = self.descriptors("StorageBuffers")?;
        info.max_uniform_buffers = self.descriptors("UniformBuffers")?;
        info.max_storage_images = self.descriptors("StorageImages")?;
        info.max_sampled_images =
            self.descriptors("SampledImages")?.min(self.descriptors("Samplers")?);
        info.max_storage_range = self.number("maxStorageBufferRange")?;
        info.max_uniform_range = self.number("maxUniformBufferRange")?;
        let block = self.number_or("maxMemoryAllocationSize", info.max_allocation_bytes)?;
        info.max_allocation_bytes = block.min(self.number_or("maxBufferSize", u64::MAX)?);
        info.max_extent_1d = self.number("maxImageDimension1D")?;
        info.max_extent_2d = self.number("maxImageDimension2D")?;
        info.max_extent_3d = self.number("maxImageDimension3D")?;
        info.max_layers = self.number("maxImageArrayLayers")?;
        info.max_buffer_texels = self.number("maxTexelBufferElements")?;
        info.storage_alignment = self.number("minStorageBufferOffsetAlignment")?;
        info.uniform_alignment = self.number("minUniformBufferOffsetAlignment")?;
        info.texel_alignment = self.number("minTexelBufferOffsetAlignment")?;
        info.non_coherent_atom = self.number("nonCoherentAtomSize")?;
        info.import_alignment =
            self.number_or("minImportedHostPointerAlignment", info.import_alignment)?;
        info.subgroup_size = self.number("subgroupSize")?;
        info.min_subgroup_size = self.number_or("minSubgroupSize", info.subgroup_size)?;
        info.max_subgroup_size = self.number_or("maxSubgroupSize", info.subgroup_size)?;
        info.max_workgroup_subgroups =
            self.number_or("maxComputeWorkgroupSubgroups", info.max_workgroup_subgroups)?;
        let period_ns = self.get("timestampPeriod").as_f64().ok_or_else(|| {
            self.error("timestampPeriod", "`timestampPeriod` is not a number".into())
        })?;
        // A device without timestamps says 0.
        if period_ns != 0.0 {
            info.timestamp_period_fs = (period_ns * 1e6 + 0.5) as u64;
        }
        Ok(info)
    }

    fn has(&self, name: &str) -> bool {
        self.present.contains(&(name, false))
    }

    fn features(&self, minor: u32, has_timestamps: bool) -> Features {
        let flag = |keys: &[&str], flag| keys.iter().any(|key| has_flag(self.get(key), flag));
        let computes = |keys: &[&str]| flag(keys, "VK_SHADER_STAGE_COMPUTE_BIT");
        let has_subgroups = computes(&["subgroupSupportedStages", "supportedStages"]);
        let simulated = Profile::discrete().info.features;
        let is_named = |feature: Feature| match feature.vulkan_names() {
            [] => simulated.has(feature),
            names => names.iter().all(|&name| {
                self.present.contains(&(name, feature.name().ends_with("Nv")))
                    || has_subgroups
                        && flag(&["subgroupSupportedOperations", "supportedOperations"], name)
            }),
        };
        let has = |&feature: &Feature| match feature {
            Feature::Timestamps => has_timestamps,
            Feature::HostImport => self.has("VK_EXT_external_memory_host"),
            Feature::ExternalSemaphores => is_named(Feature::QueueWaits),
            Feature::NonSemanticInfo => minor >= 3 || is_named(feature),
            Feature::SubgroupSizeControl => {
                is_named(feature) && computes(&["requiredSubgroupSizeStages"])
            }
            Feature::UniformStandardLayout => {
                is_named(feature) || is_named(Feature::ScalarBlockLayout)
            }
            _ => is_named(feature),
        };
        Feature::ALL.iter().copied().filter(has).collect()
    }

    /// Up to four queues of a family that computes and does not draw, or else one that does both;
    /// then up to two of one that only copies.
    fn queues(&self) -> Result<Vec<QueueInfo>> {
        let narrowest = |with: &str, without: &[&str]| {
            let can = |family: &Value, what| {
                has_flag(&family["queueFlags"], &format!("VK_QUEUE_{what}_BIT"))
            };
            let fits =
                |family: &Value| can(family, with) && !without.iter().any(|&it| can(family, it));
            let found = (0u32..).zip(&self.families).filter(|(_, family)| fits(family));
            found.min_by_key(|(_, family)| family["queueFlags"].as_array().map(Vec::len))
        };
        let compute = narrowest("COMPUTE", &["GRAPHICS"]).map(|family| (family, 4));
        let compute = compute.or(narrowest("COMPUTE", &[]).map(|family| (family, 1)));
        let ((index, family), most) = compute.ok_or_else(|| {
            self.error("queueFamiliesProperties", "no queue family computes".into())
        })?;
        let count = |family: &Value| self.convert::<usize>("queueCount", &family["queueCount"]);
        let mut queues = vec![QueueInfo::compute(index); count(family)?.min(most)];
        if let Some((index, family)) = narrowest("TRANSFER", &["COMPUTE", "GRAPHICS"]) {
            queues.extend(vec![QueueInfo::transfer(index); count(family)?.min(2)]);
        }
        Ok(queues)
    }

    fn support(&self, format: Format) -> Option<(Format, FormatSupport)> {
        let flags = &self.formats.get(&*vulkan_name(format))?["VkFormatProperties"];
        let has = |place, what| has_flag(&flags[place], &format!("VK_FORMAT_FEATURE_{what}_BIT"));
        let can = |what| has("optimalTilingFeatures", what);
        let (storage, sampled) = (can("STORAGE_IMAGE"), can("SAMPLED_IMAGE"));
        let mut support =
            FormatSupport::new(storage, sampled, sampled && can("SAMPLED_IMAGE_FILTER_LINEAR"));
        support.storage_texels = has("bufferFeatures", "STORAGE_TEXEL_BUFFER");
        support.uniform_texels = has("bufferFeatures", "UNIFORM_TEXEL_BUFFER");
        (support != FormatSupport::default()).then_some((format, support))
    }
}

/// Such as `VK_FORMAT_R16G16_SFLOAT` for `Rg16Float`.
fn vulkan_name(format: Format) -> String {
    let bits = 8 * format.texel_bytes() / format.channels();
    let channels = "RGBA".chars().take(format.channels() as usize);
    let channels: String = channels.map(|channel| format!("{channel}{bits}")).collect();
    let encoding = format.name().rsplit(|letter: char| letter.is_ascii_digit()).next();
    let encoding = encoding.unwrap_or_default().to_uppercase().replace("FLOAT", "SFLOAT");
    format!("VK_FORMAT_{channels}_{encoding}")
}
