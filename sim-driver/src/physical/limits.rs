//! Gives a profile's limits and properties the names that Vulkan has for them.

use ash::vk;
use tidegate_core::Feature;
use tidegate_sim::Profile;

use crate::registry::Values;

pub const UUID: [u8; 16] = *b"tidegate-sim-001";

/// In the order of their bits in `VkSubgroupFeatureFlags`.
const SUBGROUP_OPERATIONS: [Feature; 11] = {
    use Feature::*;
    [
        SubgroupBasic,
        SubgroupVote,
        SubgroupArithmetic,
        SubgroupBallot,
        SubgroupShuffle,
        SubgroupShuffleRelative,
        SubgroupClustered,
        SubgroupQuad,
        SubgroupPartitioned,
        SubgroupRotate,
        SubgroupRotateClustered,
    ]
};

/// Limits that no profile has. Those of graphics are what a program such as wgpu expects of any
/// device before it will open it.
const FIXED: &[(&str, u64)] = &[
    ("maxSamplerAllocationCount", 4000),
    (
        "bufferImageGranularity optimalBufferCopyOffsetAlignment optimalBufferCopyRowPitchAlignment",
        1,
    ),
    ("minMemoryMapAlignment", 64),
    (
        "maxDescriptorSetUniformBuffersDynamic maxDescriptorSetUpdateAfterBindUniformBuffersDynamic",
        8,
    ),
    (
        "maxDescriptorSetStorageBuffersDynamic maxDescriptorSetUpdateAfterBindStorageBuffersDynamic",
        4,
    ),
    (
        "maxPerStageResources maxPerStageUpdateAfterBindResources maxPerSetDescriptors \
      maxUpdateAfterBindDescriptorsInAllPools maxDrawIndexedIndexValue",
        i32::MAX as u64,
    ),
    ("maxTimelineSemaphoreValueDifference", u64::MAX),
    ("maxPushDescriptors", 32),
    ("maxInlineUniformBlockSize maxInlineUniformTotalSize", 256),
    (
        "maxPerStageDescriptorInlineUniformBlocks maxPerStageDescriptorUpdateAfterBindInlineUniformBlocks \
      maxDescriptorSetInlineUniformBlocks maxDescriptorSetUpdateAfterBindInlineUniformBlocks",
        4,
    ),
    ("subTexelPrecisionBits subPixelPrecisionBits mipmapPrecisionBits", 8),
    ("minTexelOffset", -8i32 as u32 as u64),
    ("maxTexelOffset", 7),
    ("discreteQueuePriorities", 2),
    (
        "supportedStages subgroupSupportedStages requiredSubgroupSizeStages cooperativeMatrixSupportedStages",
        vk::ShaderStageFlags::COMPUTE.as_raw() as u64,
    ),
    (
        "denormBehaviorIndependence roundingModeIndependence",
        vk::ShaderFloatControlsIndependence::ALL.as_raw() as u64,
    ),
    (
        "maxColorAttachments maxFragmentOutputAttachments maxPerStageDescriptorInputAttachments \
      maxDescriptorSetInputAttachments maxPerStageDescriptorUpdateAfterBindInputAttachments \
      maxDescriptorSetUpdateAfterBindInputAttachments maxMultiviewViewCount",
        8,
    ),
    ("maxVertexInputAttributes maxVertexInputBindings maxFragmentCombinedOutputResources", 32),
    ("maxVertexOutputComponents maxFragmentInputComponents", 128),
    ("maxVertexInputAttributeOffset", 2047),
    ("maxVertexInputBindingStride", 2048),
    ("maxMultiviewInstanceIndex", (1 << 27) - 1),
    (
        "maxViewports maxDrawIndirectCount maxSampleMaskWords supportedDepthResolveModes \
      supportedStencilResolveModes framebufferColorSampleCounts framebufferDepthSampleCounts \
      framebufferStencilSampleCounts framebufferNoAttachmentsSampleCounts \
      framebufferIntegerColorSampleCounts sampledImageColorSampleCounts sampledImageIntegerSampleCounts \
      sampledImageDepthSampleCounts sampledImageStencilSampleCounts storageImageSampleCounts",
        1,
    ),
];

const DOT_PRODUCTS: &str = "integerDotProduct8BitUnsignedAccelerated integerDotProduct8BitSignedAccelerated \
    integerDotProduct8BitMixedSignednessAccelerated integerDotProduct4x8BitPackedUnsignedAccelerated \
    integerDotProduct4x8BitPackedSignedAccelerated integerDotProduct4x8BitPackedMixedSignednessAccelerated";

pub fn add(values: &mut Values, profile: &Profile) {
    let info = &profile.info;
    let has = |feature| info.features.has(feature);
    let operations = super::bits(SUBGROUP_OPERATIONS.into_iter().map(has));
    let narrow = [
        ("maxImageDimension1D", info.max_extent_1d),
        (
            "maxImageDimension2D maxImageDimensionCube maxFramebufferWidth maxFramebufferHeight",
            info.max_extent_2d,
        ),
        ("maxImageDimension3D", info.max_extent_3d),
        ("maxImageArrayLayers maxFramebufferLayers", info.max_layers),
        ("maxTexelBufferElements", info.max_buffer_texels),
        ("maxPushConstantsSize", info.max_push_bytes),
        ("maxMemoryAllocationCount", profile.max_allocations),
        ("maxBoundDescriptorSets", info.max_sets),
        (
            "maxPerStageDescriptorStorageBuffers maxDescriptorSetStorageBuffers \
          maxPerStageDescriptorUpdateAfterBindStorageBuffers maxDescriptorSetUpdateAfterBindStorageBuffers",
            info.max_storage_buffers,
        ),
        (
            "maxPerStageDescriptorUniformBuffers maxDescriptorSetUniformBuffers \
          maxPerStageDescriptorUpdateAfterBindUniformBuffers maxDescriptorSetUpdateAfterBindUniformBuffers",
            info.max_uniform_buffers,
        ),
        (
            "maxPerStageDescriptorStorageImages maxDescriptorSetStorageImages \
          maxPerStageDescriptorUpdateAfterBindStorageImages maxDescriptorSetUpdateAfterBindStorageImages",
            info.max_storage_images,
        ),
        (
            "maxPerStageDescriptorSampledImages maxDescriptorSetSampledImages \
          maxPerStageDescriptorUpdateAfterBindSampledImages maxDescriptorSetUpdateAfterBindSampledImages \
          maxPerStageDescriptorSamplers maxDescriptorSetSamplers \
          maxPerStageDescriptorUpdateAfterBindSamplers maxDescriptorSetUpdateAfterBindSamplers",
            info.max_sampled_images,
        ),
        ("maxComputeSharedMemorySize", info.max_shared_bytes),
        ("maxComputeWorkGroupInvocations", info.max_workgroup_invocations),
        (
            "minTexelBufferOffsetAlignment storageTexelBufferOffsetAlignmentBytes \
          uniformTexelBufferOffsetAlignmentBytes",
            info.texel_alignment,
        ),
        ("subgroupSize", info.subgroup_size),
        ("minSubgroupSize", info.min_subgroup_size),
        ("maxSubgroupSize", info.max_subgroup_size),
        ("maxComputeWorkgroupSubgroups", info.max_workgroup_subgroups),
        ("supportedOperations subgroupSupportedOperations", operations),
        ("timestampComputeAndGraphics", has(Feature::Timestamps).into()),
        (DOT_PRODUCTS, has(Feature::IntegerDotProduct).into()),
    ];
    let wide = [
        ("maxUniformBufferRange", info.max_uniform_range),
        ("maxStorageBufferRange", info.max_storage_range),
        ("maxMemoryAllocationSize maxBufferSize", info.max_allocation_bytes),
        ("minUniformBufferOffsetAlignment", info.uniform_alignment),
        ("minStorageBufferOffsetAlignment", info.storage_alignment),
        ("nonCoherentAtomSize", info.non_coherent_atom),
        ("minImportedHostPointerAlignment", info.import_alignment),
    ];
    narrow.into_iter().for_each(|(names, number)| values.set(names, number));
    wide.iter().chain(FIXED).for_each(|&(names, number)| values.set(names, number));
    values.set_all("maxComputeWorkGroupCount", &info.max_groups);
    values.set_all("maxComputeWorkGroupSize", &info.max_workgroup_size);
    values.set_all("maxViewportDimensions", &[info.max_extent_2d; 2]);
    values.set_all("viewportBoundsRange", &[-2.0, 2.0].map(|it| it * info.max_extent_2d as f32));
    values.set_all("timestampPeriod", &[(info.timestamp_period_fs as f64 / 1e6) as f32]);
    values.set_all("maxSamplerLodBias", &[2f32]);
    values.set_all("maxSamplerAnisotropy pointSizeRange lineWidthRange", &[1f32; 2]);
    values.set_all("deviceUUID driverUUID", &UUID);
    values.set_all("driverName", b"tidegate");
    values.set_all(
        "driverInfo",
        concat!(env!("CARGO_PKG_VERSION"), ", a simulator that is not conformant").as_bytes(),
    );
    // wgpu hides a device that leaves this at zero.
    values.set_all("conformanceVersion", &[1u8, 0, 0, 0]);
}
