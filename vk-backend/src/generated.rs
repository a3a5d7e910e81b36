//! The device extensions to enable, and where each feature is in Vulkan's structures.
//!
//! `scripts/registry` writes this file from Khronos's registry. Do not edit it.

extensions! {
    ShaderTrinaryMinmaxAmd = c"VK_AMD_shader_trinary_minmax" => ShaderTrinaryMinmaxAmd;
    GcnShaderAmd = c"VK_AMD_gcn_shader" => GcnShaderAmd;
    GpuShaderHalfFloatAmd = c"VK_AMD_gpu_shader_half_float" => GpuShaderHalfFloatAmd;
    ShaderBallotAmd = c"VK_AMD_shader_ballot" => ShaderBallotAmd;
    TextureGatherBiasLodAmd = c"VK_AMD_texture_gather_bias_lod" => TextureGatherBiasLodAmd;
    ShaderImageLoadStoreLodAmd = c"VK_AMD_shader_image_load_store_lod" => ShaderImageLoadStoreLodAmd;
    DeviceGroupKhr = c"VK_KHR_device_group" since 1;
    ShaderSubgroupBallotExt = c"VK_EXT_shader_subgroup_ballot" => ShaderSubgroupBallotExt;
    ShaderSubgroupVoteExt = c"VK_EXT_shader_subgroup_vote" => ShaderSubgroupVoteExt;
    PushDescriptor = c"VK_KHR_push_descriptor" since 4;
    ShaderFloat16Int8Khr = c"VK_KHR_shader_float16_int8" since 2;
    Has16bitStorageKhr = c"VK_KHR_16bit_storage" since 1;
    VariablePointersKhr = c"VK_KHR_variable_pointers" since 1;
    StorageBufferStorageClassKhr = c"VK_KHR_storage_buffer_storage_class" since 1;
    GpuShaderInt16Amd = c"VK_AMD_gpu_shader_int16" => GpuShaderInt16Amd;
    ShaderBfloat16Khr = c"VK_KHR_shader_bfloat16";
    ShaderSmBuiltinsNv = c"VK_NV_shader_sm_builtins";
    DescriptorIndexingExt = c"VK_EXT_descriptor_indexing" since 2;
    Portability = c"VK_KHR_portability_subset";
    ShaderSubgroupExtendedTypesKhr = c"VK_KHR_shader_subgroup_extended_types" since 2;
    Has8bitStorageKhr = c"VK_KHR_8bit_storage" since 2;
    HostImport = c"VK_EXT_external_memory_host";
    ShaderAtomicInt64Khr = c"VK_KHR_shader_atomic_int64" since 2;
    ShaderClockKhr = c"VK_KHR_shader_clock";
    CalibrationExt = c"VK_EXT_calibrated_timestamps";
    DriverProperties = c"VK_KHR_driver_properties" since 2;
    FloatControls = c"VK_KHR_shader_float_controls" since 2;
    ShaderSubgroupPartitionedNv = c"VK_NV_shader_subgroup_partitioned" => ShaderSubgroupPartitionedNv;
    ComputeShaderDerivativesNv = c"VK_NV_compute_shader_derivatives" => ComputeShaderDerivativesNv;
    ShaderImageFootprintNv = c"VK_NV_shader_image_footprint";
    Timeline = c"VK_KHR_timeline_semaphore" since 2;
    ShaderIntegerFunctions2Intel = c"VK_INTEL_shader_integer_functions2";
    VulkanMemoryModelKhr = c"VK_KHR_vulkan_memory_model" since 2;
    ShaderTerminateInvocationKhr = c"VK_KHR_shader_terminate_invocation" since 3;
    ScalarBlockLayoutExt = c"VK_EXT_scalar_block_layout" since 2;
    HlslFunctionality1Google = c"VK_GOOGLE_hlsl_functionality1" => HlslDecorations;
    DecorateStringGoogle = c"VK_GOOGLE_decorate_string" => HlslDecorations;
    SubgroupSize = c"VK_EXT_subgroup_size_control" since 3;
    ShaderImageAtomicInt64Ext = c"VK_EXT_shader_image_atomic_int64";
    ShaderQuadControlKhr = c"VK_KHR_shader_quad_control";
    Spirv14 = c"VK_KHR_spirv_1_4" since 2;
    MemoryBudget = c"VK_EXT_memory_budget";
    CooperativeMatrixNv = c"VK_NV_cooperative_matrix";
    UniformBufferStandardLayoutKhr = c"VK_KHR_uniform_buffer_standard_layout" since 2;
    BufferDeviceAddressKhr = c"VK_KHR_buffer_device_address" since 2;
    ShaderAtomicFloatExt = c"VK_EXT_shader_atomic_float";
    ShaderAtomicFloat2Ext = c"VK_EXT_shader_atomic_float2";
    ShaderIntegerDotProductKhr = c"VK_KHR_shader_integer_dot_product" since 3;
    UserTypeGoogle = c"VK_GOOGLE_user_type" => HlslDecorations;
    ShaderNonSemanticInfoKhr = c"VK_KHR_shader_non_semantic_info" since 3 => NonSemanticInfo;
    ShaderSubgroupUniformControlFlowKhr = c"VK_KHR_shader_subgroup_uniform_control_flow";
    ZeroInitializeWorkgroupMemoryKhr = c"VK_KHR_zero_initialize_workgroup_memory" since 3;
    WorkgroupMemoryExplicitLayoutKhr = c"VK_KHR_workgroup_memory_explicit_layout";
    ShaderUntypedPointersKhr = c"VK_KHR_shader_untyped_pointers";
    Maintenance4 = c"VK_KHR_maintenance4" since 3;
    ShaderSubgroupRotateKhr = c"VK_KHR_shader_subgroup_rotate" since 4;
    ShaderMaximalReconvergenceKhr = c"VK_KHR_shader_maximal_reconvergence";
    CooperativeVectorNv = c"VK_NV_cooperative_vector";
    ShaderCoreBuiltinsArm = c"VK_ARM_shader_core_builtins";
    CooperativeMatrixKhr = c"VK_KHR_cooperative_matrix";
    ComputeShaderDerivativesKhr = c"VK_KHR_compute_shader_derivatives";
    ShaderFloatControls2Khr = c"VK_KHR_shader_float_controls2" since 4;
    CalibrationKhr = c"VK_KHR_calibrated_timestamps";
    ShaderExpectAssumeKhr = c"VK_KHR_shader_expect_assume" since 4;
    RawAccessChainsNv = c"VK_NV_raw_access_chains";
    ShaderRelaxedExtendedInstructionKhr = c"VK_KHR_shader_relaxed_extended_instruction";
    ShaderAtomicFloat16VectorNv = c"VK_NV_shader_atomic_float16_vector";
    ShaderReplicatedCompositesExt = c"VK_EXT_shader_replicated_composites";
    ShaderFloat8Ext = c"VK_EXT_shader_float8";
    ShaderFmaKhr = c"VK_KHR_shader_fma";
    CooperativeMatrix2Nv = c"VK_NV_cooperative_matrix2";
    Shader64bitIndexingExt = c"VK_EXT_shader_64bit_indexing";
    ShaderSubgroupPartitionedExt = c"VK_EXT_shader_subgroup_partitioned";
}

structures! {
    // VkPhysicalDeviceFeatures
    1000059000 { 2: ImageCubeArray, 28: ImageGatherExtended, 30: StorageImageMultisample,
    31: ImageReadWithoutFormat, 32: ImageWriteWithoutFormat, 33: UniformBufferArrayDynamicIndexing,
    34: SampledImageArrayDynamicIndexing, 35: StorageBufferArrayDynamicIndexing,
    36: StorageImageArrayDynamicIndexing, 39: Float64, 40: Int64, 41: Int16, 42: ResourceResidency,
    43: ResourceMinLod, }
    // VkPhysicalDeviceShaderFloat16Int8Features
    1000082000 if ShaderFloat16Int8Khr { 0: Float16, 1: Int8, }
    // VkPhysicalDevice16BitStorageFeatures
    1000083000 if Has16bitStorageKhr { 0: Storage16, 1: Uniform16, 2: Push16,
    3: StorageInputOutput16, }
    // VkPhysicalDeviceVariablePointersFeatures
    1000120000 if VariablePointersKhr { 0: VariablePointersStorageBuffer, 1: VariablePointers, }
    // VkPhysicalDeviceShaderBfloat16FeaturesKHR
    1000141000 if ShaderBfloat16Khr { 0: BFloat16Type, 1: BFloat16DotProduct,
    2: BFloat16CooperativeMatrix, }
    // VkPhysicalDeviceShaderSMBuiltinsFeaturesNV
    1000154000 if ShaderSmBuiltinsNv { 0: SMBuiltinsNv, }
    // VkPhysicalDeviceDescriptorIndexingFeatures
    1000161001 if DescriptorIndexingExt { 1: UniformTexelBufferArrayDynamicIndexing,
    2: StorageTexelBufferArrayDynamicIndexing, 3: UniformBufferArrayNonUniformIndexing,
    4: SampledImageArrayNonUniformIndexing, 5: StorageBufferArrayNonUniformIndexing,
    6: StorageImageArrayNonUniformIndexing, 8: UniformTexelBufferArrayNonUniformIndexing,
    9: StorageTexelBufferArrayNonUniformIndexing, 17: RuntimeDescriptorArrays,
    19: RuntimeDescriptorArrays, }
    // VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures
    1000175000 if ShaderSubgroupExtendedTypesKhr { 0: SubgroupExtendedTypes, }
    // VkPhysicalDevice8BitStorageFeatures
    1000177000 if Has8bitStorageKhr { 0: Storage8, 1: Uniform8, 2: Push8, }
    // VkPhysicalDeviceShaderAtomicInt64Features
    1000180000 if ShaderAtomicInt64Khr { 0: Int64Atomics, 1: SharedInt64Atomics, }
    // VkPhysicalDeviceShaderClockFeaturesKHR
    1000181000 if ShaderClockKhr { 0: SubgroupClock, 1: DeviceClock, }
    // VkPhysicalDeviceShaderImageFootprintFeaturesNV
    1000204000 if ShaderImageFootprintNv { 0: ImageFootprintNv, }
    // VkPhysicalDeviceTimelineSemaphoreFeatures
    1000207000 if Timeline { 0: QueueWaits, }
    // VkPhysicalDeviceShaderIntegerFunctions2FeaturesINTEL
    1000209000 if ShaderIntegerFunctions2Intel { 0: IntegerFunctions2Intel, }
    // VkPhysicalDeviceVulkanMemoryModelFeatures
    1000211000 if VulkanMemoryModelKhr { 0: VulkanMemoryModel, 1: VulkanMemoryModel,
    2: VulkanMemoryModelAvailabilityVisibilityChains, }
    // VkPhysicalDeviceShaderTerminateInvocationFeatures
    1000215000 if ShaderTerminateInvocationKhr { 0: TerminateInvocation, }
    // VkPhysicalDeviceScalarBlockLayoutFeatures
    1000221000 if ScalarBlockLayoutExt { 0: ScalarBlockLayout, }
    // VkPhysicalDeviceSubgroupSizeControlFeatures
    1000225002 if SubgroupSize { 0: SubgroupSizeControl, 1: FullSubgroups, }
    // VkPhysicalDeviceShaderImageAtomicInt64FeaturesEXT
    1000234000 if ShaderImageAtomicInt64Ext { 0: ImageInt64Atomics, }
    // VkPhysicalDeviceShaderQuadControlFeaturesKHR
    1000235000 if ShaderQuadControlKhr { 0: QuadControl, }
    // VkPhysicalDeviceCooperativeMatrixFeaturesNV
    1000249000 if CooperativeMatrixNv { 0: CooperativeMatrixNv, }
    // VkPhysicalDeviceUniformBufferStandardLayoutFeatures
    1000253000 if UniformBufferStandardLayoutKhr { 0: UniformStandardLayout, }
    // VkPhysicalDeviceBufferDeviceAddressFeatures
    1000257000 if BufferDeviceAddressKhr { 0: DeviceAddresses, }
    // VkPhysicalDeviceShaderAtomicFloatFeaturesEXT
    1000260000 if ShaderAtomicFloatExt { 0: Float32Atomics, 1: Float32AtomicAdd,
    2: BufferFloat64Atomics, 3: BufferFloat64AtomicAdd, 4: SharedFloat32Atomics,
    5: SharedFloat32Atomics, 6: SharedFloat64Atomics, 7: SharedFloat64AtomicAdd,
    8: ImageFloat32Atomics, 9: ImageFloat32Atomics, }
    // VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT
    1000273000 if ShaderAtomicFloat2Ext { 0: BufferFloat16Atomics, 1: BufferFloat16AtomicAdd,
    2: BufferFloat16AtomicMinMax, 3: BufferFloat32AtomicMinMax, 4: BufferFloat64AtomicMinMax,
    5: SharedFloat16Atomics, 6: SharedFloat16AtomicAdd, 7: SharedFloat16AtomicMinMax,
    8: SharedFloat32AtomicMinMax, 9: SharedFloat64AtomicMinMax, 10: ImageFloat32AtomicMinMax, }
    // VkPhysicalDeviceShaderIntegerDotProductFeatures
    1000280000 if ShaderIntegerDotProductKhr { 0: IntegerDotProduct, }
    // VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR
    1000323000 if ShaderSubgroupUniformControlFlowKhr { 0: SubgroupUniformControlFlow, }
    // VkPhysicalDeviceZeroInitializeWorkgroupMemoryFeatures
    1000325000 if ZeroInitializeWorkgroupMemoryKhr { 0: ZeroInitializeShared, }
    // VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR
    1000336000 if WorkgroupMemoryExplicitLayoutKhr { 0: WorkgroupMemoryExplicitLayout,
    1: WorkgroupMemoryExplicitLayoutScalarBlockLayout, 2: WorkgroupMemoryExplicitLayout8BitAccess,
    3: WorkgroupMemoryExplicitLayout16BitAccess, }
    // VkPhysicalDeviceShaderUntypedPointersFeaturesKHR
    1000387000 if ShaderUntypedPointersKhr { 0: UntypedPointers, }
    // VkPhysicalDeviceMaintenance4Features
    1000413000 if Maintenance4 { 0: LocalSizeId, }
    // VkPhysicalDeviceShaderSubgroupRotateFeatures
    1000416000 if ShaderSubgroupRotateKhr { 0: SubgroupRotate, 1: SubgroupRotateClustered, }
    // VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR
    1000434000 if ShaderMaximalReconvergenceKhr { 0: MaximalReconvergence, }
    // VkPhysicalDeviceCooperativeVectorFeaturesNV
    1000491000 if CooperativeVectorNv { 0: CooperativeVectorNv, 1: CooperativeVectorTrainingNv, }
    // VkPhysicalDeviceShaderCoreBuiltinsFeaturesARM
    1000497000 if ShaderCoreBuiltinsArm { 0: CoreBuiltinsArm, }
    // VkPhysicalDeviceCooperativeMatrixFeaturesKHR
    1000506000 if CooperativeMatrixKhr { 0: CooperativeMatrix, }
    // VkPhysicalDeviceComputeShaderDerivativesFeaturesKHR
    1000201000 if ComputeShaderDerivativesKhr { 0: ComputeDerivativeGroupQuads,
    1: ComputeDerivativeGroupLinear, }
    // VkPhysicalDeviceShaderFloatControls2Features
    1000528000 if ShaderFloatControls2Khr { 0: FloatControls2, }
    // VkPhysicalDeviceShaderExpectAssumeFeatures
    1000544000 if ShaderExpectAssumeKhr { 0: ExpectAssume, }
    // VkPhysicalDeviceRawAccessChainsFeaturesNV
    1000555000 if RawAccessChainsNv { 0: RawAccessChainsNv, }
    // VkPhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR
    1000558000 if ShaderRelaxedExtendedInstructionKhr { 0: RelaxedExtendedInstruction, }
    // VkPhysicalDeviceShaderAtomicFloat16VectorFeaturesNV
    1000563000 if ShaderAtomicFloat16VectorNv { 0: Float16VectorAtomicsNv, }
    // VkPhysicalDeviceShaderReplicatedCompositesFeaturesEXT
    1000564000 if ShaderReplicatedCompositesExt { 0: ReplicatedComposites, }
    // VkPhysicalDeviceShaderFloat8FeaturesEXT
    1000567000 if ShaderFloat8Ext { 0: Float8, 1: Float8CooperativeMatrix, }
    // VkPhysicalDeviceShaderFmaFeaturesKHR
    1000579000 if ShaderFmaKhr { 0: FmaFloat16, 1: FmaFloat32, 2: FmaFloat64, }
    // VkPhysicalDeviceCooperativeMatrix2FeaturesNV
    1000593000 if CooperativeMatrix2Nv { 0: CooperativeMatrixWorkgroupScopeNv,
    1: CooperativeMatrixFlexibleDimensionsNv, 2: CooperativeMatrixReductionsNv,
    3: CooperativeMatrixConversionsNv, 4: CooperativeMatrixPerElementOperationsNv,
    5: CooperativeMatrixTensorAddressingNv, 6: CooperativeMatrixBlockLoadsNv, }
    // VkPhysicalDeviceShader64BitIndexingFeaturesEXT
    1000627000 if Shader64bitIndexingExt { 0: Shader64BitIndexing, }
    // VkPhysicalDeviceShaderSubgroupPartitionedFeaturesEXT
    1000662000 if ShaderSubgroupPartitionedExt { 0: SubgroupPartitioned, }
    // VkPhysicalDeviceVulkan12Features
    51 { 2: Storage8, 3: Uniform8, 4: Push8, 5: Int64Atomics, 6: SharedInt64Atomics, 7: Float16,
    8: Int8, 11: UniformTexelBufferArrayDynamicIndexing, 12: StorageTexelBufferArrayDynamicIndexing,
    13: UniformBufferArrayNonUniformIndexing, 14: SampledImageArrayNonUniformIndexing,
    15: StorageBufferArrayNonUniformIndexing, 16: StorageImageArrayNonUniformIndexing,
    18: UniformTexelBufferArrayNonUniformIndexing, 19: StorageTexelBufferArrayNonUniformIndexing,
    27: RuntimeDescriptorArrays, 29: RuntimeDescriptorArrays, 31: ScalarBlockLayout,
    33: UniformStandardLayout, 34: SubgroupExtendedTypes, 37: QueueWaits, 38: DeviceAddresses,
    41: VulkanMemoryModel, 42: VulkanMemoryModel, 43: VulkanMemoryModelAvailabilityVisibilityChains,
    46: SubgroupDynamicBroadcast, }
}
