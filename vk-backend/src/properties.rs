//! A physical device's limits and the features that need no enabling, in the core's terms.

use crate::extension::{Extension, Extensions};
use crate::instance::Instance;
use ash::vk;
use tidegate_core::{DeviceInfo, Feature, Features};

/// Defines the properties with their extension structures, kept unlinked so that they can move.
macro_rules! properties {
    ($($link:ident: $ty:ident $(if $extension:ident)?,)*) => {
        #[derive(Default)]
        pub(crate) struct Properties {
            pub(crate) base: vk::PhysicalDeviceProperties,
            $(pub(crate) $link: vk::$ty<'static>,)*
        }

        impl Properties {
            /// Links the structures that the device knows.
            fn link(&mut self, extensions: Extensions) -> vk::PhysicalDeviceProperties2<'_> {
                let mut head = vk::PhysicalDeviceProperties2::default();
                $(if true $(&& extensions.has(Extension::$extension))? {
                    head = head.push_next(&mut self.$link);
                })*
                head
            }
        }
    };
}

properties! {
    subgroup: PhysicalDeviceSubgroupProperties,
    maintenance3: PhysicalDeviceMaintenance3Properties,
    maintenance4: PhysicalDeviceMaintenance4Properties if Maintenance4,
    subgroup_size: PhysicalDeviceSubgroupSizeControlProperties if SubgroupSize,
    push: PhysicalDevicePushDescriptorPropertiesKHR if PushDescriptor,
    host_import: PhysicalDeviceExternalMemoryHostPropertiesEXT if HostImport,
    floats: PhysicalDeviceFloatControlsProperties if FloatControls,
    driver: PhysicalDeviceDriverProperties if DriverProperties,
}

impl Properties {
    pub(crate) fn query(
        instance: &Instance,
        physical: vk::PhysicalDevice,
        extensions: Extensions,
    ) -> Self {
        let mut all = Self::default();
        let mut head = all.link(extensions);
        // SAFETY: the device has Vulkan 1.1 and knows every linked structure.
        unsafe { instance.raw.get_physical_device_properties2(physical, &mut head) };
        all.base = head.properties;
        all
    }

    /// Whether compute kernels are among those that can require a subgroup size.
    pub(crate) fn can_size_subgroups(&self) -> bool {
        self.subgroup_size.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
    }

    /// The limits, with the features that need no enabling.
    pub(crate) fn info(&self, extensions: Extensions, timestamp_bits: u32) -> DeviceInfo {
        let limits = &self.base.limits;
        let mut info = DeviceInfo::MINIMUM;
        info.features = self.plain_features(extensions, timestamp_bits);
        info.spirv_version = match extensions.minor {
            3.. => (1, 6),
            2 => (1, 5),
            _ if extensions.has(Extension::Spirv14) => (1, 4),
            _ => (1, 3),
        };
        info.max_groups = limits.max_compute_work_group_count;
        info.max_workgroup_size = limits.max_compute_work_group_size;
        info.max_workgroup_invocations = limits.max_compute_work_group_invocations;
        info.max_shared_bytes = limits.max_compute_shared_memory_size;
        info.max_push_bytes = limits.max_push_constants_size;
        info.timestamp_bits = timestamp_bits;
        info.timestamp_period_fs = (f64::from(limits.timestamp_period) * 1e6 + 0.5) as u64;
        self.set_binding_limits(&mut info);
        self.set_memory_limits(&mut info, extensions);
        self.set_subgroup_limits(&mut info, extensions);
        info
    }

    fn set_binding_limits(&self, info: &mut DeviceInfo) {
        let limits = &self.base.limits;
        info.max_sets = limits.max_bound_descriptor_sets;
        info.max_storage_buffers = (limits.max_per_stage_descriptor_storage_buffers)
            .min(limits.max_descriptor_set_storage_buffers);
        info.max_uniform_buffers = (limits.max_per_stage_descriptor_uniform_buffers)
            .min(limits.max_descriptor_set_uniform_buffers);
        info.max_storage_images = (limits.max_per_stage_descriptor_storage_images)
            .min(limits.max_descriptor_set_storage_images);
        info.max_sampled_images = (limits.max_per_stage_descriptor_sampled_images)
            .min(limits.max_descriptor_set_sampled_images)
            .min(limits.max_per_stage_descriptor_samplers)
            .min(limits.max_descriptor_set_samplers);
        info.max_storage_range = limits.max_storage_buffer_range.into();
        info.max_uniform_range = limits.max_uniform_buffer_range.into();
        info.max_buffer_texels = limits.max_texel_buffer_elements;
        info.texel_alignment = limits.min_texel_buffer_offset_alignment.max(1) as u32;
        info.storage_alignment = limits.min_storage_buffer_offset_alignment.max(1);
        info.uniform_alignment = limits.min_uniform_buffer_offset_alignment.max(1);
    }

    fn set_memory_limits(&self, info: &mut DeviceInfo, extensions: Extensions) {
        let limits = &self.base.limits;
        info.max_extent_1d = limits.max_image_dimension1_d;
        info.max_layers = limits.max_image_array_layers;
        info.max_extent_2d = limits.max_image_dimension2_d;
        info.max_extent_3d = limits.max_image_dimension3_d;
        info.non_coherent_atom = limits.non_coherent_atom_size.max(1);
        info.max_allocation_bytes = self.maintenance3.max_memory_allocation_size;
        if extensions.has(Extension::Maintenance4) {
            info.max_allocation_bytes =
                info.max_allocation_bytes.min(self.maintenance4.max_buffer_size);
        }
        if extensions.has(Extension::HostImport) {
            info.import_alignment = self.host_import.min_imported_host_pointer_alignment.max(1);
        }
    }

    fn set_subgroup_limits(&self, info: &mut DeviceInfo, extensions: Extensions) {
        info.subgroup_size = self.subgroup.subgroup_size;
        (info.min_subgroup_size, info.max_subgroup_size) = (info.subgroup_size, info.subgroup_size);
        if extensions.has(Extension::SubgroupSize) {
            info.min_subgroup_size = self.subgroup_size.min_subgroup_size;
            info.max_subgroup_size = self.subgroup_size.max_subgroup_size;
            info.max_workgroup_subgroups = self.subgroup_size.max_compute_workgroup_subgroups;
        }
    }

    fn plain_features(&self, extensions: Extensions, timestamp_bits: u32) -> Features {
        use {Feature::*, vk::SubgroupFeatureFlags as Operations};
        let in_compute = self.subgroup.supported_stages.contains(vk::ShaderStageFlags::COMPUTE);
        let has = |flag| in_compute && self.subgroup.supported_operations.contains(flag);
        let floats = &self.floats;
        let optional = [
            (Timestamps, timestamp_bits > 0),
            (QueueWaits, extensions.has(Extension::Timeline)),
            (ExternalSemaphores, extensions.has(Extension::Timeline)),
            (HostImport, extensions.has(Extension::HostImport)),
            (SubgroupBasic, has(Operations::BASIC)),
            (SubgroupVote, has(Operations::VOTE)),
            (SubgroupArithmetic, has(Operations::ARITHMETIC)),
            (SubgroupBallot, has(Operations::BALLOT)),
            (SubgroupShuffle, has(Operations::SHUFFLE)),
            (SubgroupShuffleRelative, has(Operations::SHUFFLE_RELATIVE)),
            (SubgroupClustered, has(Operations::CLUSTERED)),
            (SubgroupQuad, has(Operations::QUAD)),
            (RoundToEven16, floats.shader_rounding_mode_rte_float16 != vk::FALSE),
            (RoundToEven32, floats.shader_rounding_mode_rte_float32 != vk::FALSE),
            (RoundToEven64, floats.shader_rounding_mode_rte_float64 != vk::FALSE),
            (RoundToZero16, floats.shader_rounding_mode_rtz_float16 != vk::FALSE),
            (RoundToZero32, floats.shader_rounding_mode_rtz_float32 != vk::FALSE),
            (RoundToZero64, floats.shader_rounding_mode_rtz_float64 != vk::FALSE),
            (FlushToZero16, floats.shader_denorm_flush_to_zero_float16 != vk::FALSE),
            (FlushToZero32, floats.shader_denorm_flush_to_zero_float32 != vk::FALSE),
            (FlushToZero64, floats.shader_denorm_flush_to_zero_float64 != vk::FALSE),
            (Subnormals16, floats.shader_denorm_preserve_float16 != vk::FALSE),
            (Subnormals32, floats.shader_denorm_preserve_float32 != vk::FALSE),
            (Subnormals64, floats.shader_denorm_preserve_float64 != vk::FALSE),
            (SpecialFloats16, floats.shader_signed_zero_inf_nan_preserve_float16 != vk::FALSE),
            (SpecialFloats32, floats.shader_signed_zero_inf_nan_preserve_float32 != vk::FALSE),
            (SpecialFloats64, floats.shader_signed_zero_inf_nan_preserve_float64 != vk::FALSE),
        ];
        let present = optional.into_iter().filter_map(|(feature, on)| on.then_some(feature));
        // Any device takes the capability of extended formats; each format says if it has storage.
        let commands = [Images, StridedCopies, IndirectDispatch, ReusableBatches];
        let bindings = [DescriptorArrays, TexelBuffers, Images1d, ArrayedImages];
        present
            .chain(commands)
            .chain(bindings)
            .chain([Spirv, ExtendedImageFormats])
            .fold(extensions.features(), Features::with)
    }
}
