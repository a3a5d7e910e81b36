//! What the registry cannot say: what tidegate leaves out, and the names that it has promised.

/// Parts of the names of extensions and features that reach memory by means which reflection
/// cannot follow, or which need objects that tidegate does not make.
const UNSEEN: &str = "ray_ acceleration micromap descriptor_heap ARM_tensors data_graph tile_ \
    shader_enqueue push_constant_bank image_processing long_vector EXT_buffer_device_address";

/// Those that only other stages than compute use.
const OTHER_STAGES: &str = "mesh_shader fragment viewport Viewport multiview shading_rate \
    sampleRate sample_mask geometry Geometry tessellation vertex stencil post_depth conservative \
    transform_feedback HUAWEI draw_parameters DrawParameters demote Demote Distance OutputLayer \
    InputAttachment";

/// Those that change how the host uses the device, and not what a kernel may do.
const FOR_THE_HOST: &str = "sparse CaptureReplay MultiDevice RobustBufferAccess Update \
    VariableDescriptorCount format_feature_flags";

pub fn is_left_out(name: &str) -> bool {
    let lists = [UNSEEN, OTHER_STAGES, FOR_THE_HOST];
    lists.iter().flat_map(|list| list.split_whitespace()).any(|part| name.contains(part))
}

/// The variants of `Feature` that are written by hand, each with all that it stands for: Vulkan's
/// features, properties, or extensions that have no features.
pub const NAMED: &[(&str, &str)] = &[
    ("QueueWaits", "timelineSemaphore"),
    ("Int8", "shaderInt8"),
    ("Int16", "shaderInt16"),
    ("Int64", "shaderInt64"),
    ("Int64Atomics", "shaderBufferInt64Atomics"),
    ("Float16", "shaderFloat16"),
    ("Float64", "shaderFloat64"),
    ("Float32AtomicAdd", "shaderBufferFloat32AtomicAdd"),
    ("Storage8", "storageBuffer8BitAccess"),
    ("Uniform8", "uniformAndStorageBuffer8BitAccess"),
    ("Push8", "storagePushConstant8"),
    ("Storage16", "storageBuffer16BitAccess"),
    ("Uniform16", "uniformAndStorageBuffer16BitAccess"),
    ("Push16", "storagePushConstant16"),
    ("ScalarBlockLayout", "scalarBlockLayout"),
    ("VariablePointers", "variablePointers"),
    // With the model on and its device scope off, no kernel may use ordinary atomics.
    ("VulkanMemoryModel", "vulkanMemoryModel vulkanMemoryModelDeviceScope"),
    ("IntegerDotProduct", "shaderIntegerDotProduct"),
    ("LocalSizeId", "maintenance4"),
    ("ZeroInitializeShared", "shaderZeroInitializeWorkgroupMemory"),
    ("ImageReadWithoutFormat", "shaderStorageImageReadWithoutFormat"),
    ("ImageWriteWithoutFormat", "shaderStorageImageWriteWithoutFormat"),
    ("SubgroupBasic", "VK_SUBGROUP_FEATURE_BASIC_BIT"),
    ("SubgroupVote", "VK_SUBGROUP_FEATURE_VOTE_BIT"),
    ("SubgroupArithmetic", "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"),
    ("SubgroupBallot", "VK_SUBGROUP_FEATURE_BALLOT_BIT"),
    ("SubgroupShuffle", "VK_SUBGROUP_FEATURE_SHUFFLE_BIT"),
    ("SubgroupShuffleRelative", "VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT"),
    ("SubgroupClustered", "VK_SUBGROUP_FEATURE_CLUSTERED_BIT"),
    ("SubgroupQuad", "VK_SUBGROUP_FEATURE_QUAD_BIT"),
    ("SubgroupSizeControl", "subgroupSizeControl"),
    ("FullSubgroups", "computeFullSubgroups"),
    ("UniformStandardLayout", "uniformBufferStandardLayout"),
    ("RoundToEven16", "shaderRoundingModeRTEFloat16"),
    ("RoundToEven32", "shaderRoundingModeRTEFloat32"),
    ("RoundToEven64", "shaderRoundingModeRTEFloat64"),
    ("Subnormals16", "shaderDenormPreserveFloat16"),
    ("Subnormals32", "shaderDenormPreserveFloat32"),
    ("Subnormals64", "shaderDenormPreserveFloat64"),
    ("SpecialFloats16", "shaderSignedZeroInfNanPreserveFloat16"),
    ("SpecialFloats32", "shaderSignedZeroInfNanPreserveFloat32"),
    ("SpecialFloats64", "shaderSignedZeroInfNanPreserveFloat64"),
    ("SubgroupExtendedTypes", "shaderSubgroupExtendedTypes"),
    ("SubgroupDynamicBroadcast", "subgroupBroadcastDynamicId"),
    ("SharedInt64Atomics", "shaderSharedInt64Atomics"),
    ("Float32Atomics", "shaderBufferFloat32Atomics"),
    ("SharedFloat32Atomics", "shaderSharedFloat32Atomics shaderSharedFloat32AtomicAdd"),
    ("ImageFloat32Atomics", "shaderImageFloat32Atomics shaderImageFloat32AtomicAdd"),
    ("NonSemanticInfo", "VK_KHR_shader_non_semantic_info"),
    (
        "HlslDecorations",
        "VK_GOOGLE_decorate_string VK_GOOGLE_hlsl_functionality1 VK_GOOGLE_user_type",
    ),
    ("DeviceAddresses", "bufferDeviceAddress"),
    // A dispatch may give such an array fewer elements than its layout has room for.
    ("RuntimeDescriptorArrays", "runtimeDescriptorArray descriptorBindingPartiallyBound"),
    ("RoundToZero16", "shaderRoundingModeRTZFloat16"),
    ("RoundToZero32", "shaderRoundingModeRTZFloat32"),
    ("RoundToZero64", "shaderRoundingModeRTZFloat64"),
    ("FlushToZero16", "shaderDenormFlushToZeroFloat16"),
    ("FlushToZero32", "shaderDenormFlushToZeroFloat32"),
    ("FlushToZero64", "shaderDenormFlushToZeroFloat64"),
];

/// A device that has the second feature has the first, which older profiles do not list.
pub const IMPLIED: (&str, &str) = ("VariablePointersStorageBuffer", "VariablePointers");

/// The execution modes of this extension say what a module needs of it.
pub const FLOAT_CONTROLS: &str = "VK_KHR_shader_float_controls";

/// The extensions that the Vulkan backend asks for by name, whether or not kernels need them.
pub const OWN_EXTENSIONS: &[(&str, &str)] = &[
    ("CalibrationExt", "VK_EXT_calibrated_timestamps"),
    ("CalibrationKhr", "VK_KHR_calibrated_timestamps"),
    ("DriverProperties", "VK_KHR_driver_properties"),
    ("FloatControls", FLOAT_CONTROLS),
    ("HostImport", "VK_EXT_external_memory_host"),
    ("Maintenance4", "VK_KHR_maintenance4"),
    ("MemoryBudget", "VK_EXT_memory_budget"),
    ("Portability", "VK_KHR_portability_subset"),
    ("PushDescriptor", "VK_KHR_push_descriptor"),
    ("Spirv14", "VK_KHR_spirv_1_4"),
    ("SubgroupSize", "VK_EXT_subgroup_size_control"),
    ("Timeline", "VK_KHR_timeline_semaphore"),
];
