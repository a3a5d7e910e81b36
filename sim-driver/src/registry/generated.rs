//! Vulkan's versions, extensions, commands, structures and formats.
//!
//! `scripts/registry` writes this file from Khronos's registry. Do not edit it.

versions! {
    { robustBufferAccess }
    { multiview }
    { hostQueryReset imagelessFramebuffer separateDepthStencilLayouts shaderSubgroupExtendedTypes
    subgroupBroadcastDynamicId timelineSemaphore uniformBufferStandardLayout }
    { bufferDeviceAddress computeFullSubgroups dynamicRendering inlineUniformBlock maintenance4
    pipelineCreationCacheControl privateData robustImageAccess shaderDemoteToHelperInvocation
    shaderIntegerDotProduct shaderTerminateInvocation shaderZeroInitializeWorkgroupMemory
    subgroupSizeControl synchronization2 vulkanMemoryModel vulkanMemoryModelDeviceScope }
}

extensions! {
    VK_KHR_swapchain = 70 { }
    VK_AMD_shader_trinary_minmax = 1 { }
    VK_AMD_gcn_shader = 1 { }
    VK_AMD_gpu_shader_half_float = 2 { }
    VK_AMD_shader_ballot = 1 { }
    VK_AMD_texture_gather_bias_lod = 1 { }
    VK_AMD_shader_image_load_store_lod = 1 { }
    VK_KHR_device_group = 4 since 1 { }
    VK_EXT_shader_subgroup_ballot = 1 { }
    VK_EXT_shader_subgroup_vote = 1 { }
    VK_KHR_maintenance1 = 2 since 1 { }
    VK_KHR_external_memory = 1 since 1 { }
    VK_KHR_push_descriptor = 2 since 4 { }
    VK_KHR_shader_float16_int8 = 1 since 2 { shaderFloat16 shaderInt8 }
    VK_KHR_16bit_storage = 1 since 1 { storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess
    storagePushConstant16 storageInputOutput16 }
    VK_KHR_descriptor_update_template = 1 since 1 { }
    VK_KHR_maintenance2 = 1 since 1 { }
    VK_KHR_variable_pointers = 1 since 1 { variablePointersStorageBuffer variablePointers }
    VK_KHR_dedicated_allocation = 3 since 1 { }
    VK_KHR_storage_buffer_storage_class = 1 since 1 { }
    VK_AMD_gpu_shader_int16 = 2 { }
    VK_EXT_inline_uniform_block = 1 since 3 { inlineUniformBlock
    descriptorBindingInlineUniformBlockUpdateAfterBind }
    VK_KHR_shader_bfloat16 = 1 { shaderBFloat16Type shaderBFloat16DotProduct
    shaderBFloat16CooperativeMatrix }
    VK_KHR_relaxed_block_layout = 1 since 1 { }
    VK_KHR_get_memory_requirements2 = 1 since 1 { }
    VK_KHR_image_format_list = 1 since 2 { }
    VK_NV_shader_sm_builtins = 1 { shaderSMBuiltins }
    VK_KHR_bind_memory2 = 1 since 1 { }
    VK_EXT_descriptor_indexing = 2 since 2 { shaderInputAttachmentArrayDynamicIndexing
    shaderUniformTexelBufferArrayDynamicIndexing shaderStorageTexelBufferArrayDynamicIndexing
    shaderUniformBufferArrayNonUniformIndexing shaderSampledImageArrayNonUniformIndexing
    shaderStorageBufferArrayNonUniformIndexing shaderStorageImageArrayNonUniformIndexing
    shaderInputAttachmentArrayNonUniformIndexing shaderUniformTexelBufferArrayNonUniformIndexing
    shaderStorageTexelBufferArrayNonUniformIndexing descriptorBindingUniformBufferUpdateAfterBind
    descriptorBindingSampledImageUpdateAfterBind descriptorBindingStorageImageUpdateAfterBind
    descriptorBindingStorageBufferUpdateAfterBind descriptorBindingUniformTexelBufferUpdateAfterBind
    descriptorBindingStorageTexelBufferUpdateAfterBind descriptorBindingUpdateUnusedWhilePending
    descriptorBindingPartiallyBound descriptorBindingVariableDescriptorCount runtimeDescriptorArray
    }
    VK_KHR_maintenance3 = 1 since 1 { }
    VK_KHR_shader_subgroup_extended_types = 1 since 2 { shaderSubgroupExtendedTypes }
    VK_KHR_8bit_storage = 1 since 2 { storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess
    storagePushConstant8 }
    VK_EXT_external_memory_host = 1 { }
    VK_KHR_shader_atomic_int64 = 1 since 2 { shaderBufferInt64Atomics shaderSharedInt64Atomics }
    VK_KHR_shader_clock = 1 { shaderSubgroupClock shaderDeviceClock }
    VK_KHR_driver_properties = 1 since 2 { }
    VK_KHR_shader_float_controls = 4 since 2 { }
    VK_NV_shader_subgroup_partitioned = 1 { }
    VK_NV_compute_shader_derivatives = 1 { }
    VK_NV_shader_image_footprint = 2 { imageFootprint }
    VK_KHR_timeline_semaphore = 2 since 2 { timelineSemaphore }
    VK_INTEL_shader_integer_functions2 = 1 { shaderIntegerFunctions2 }
    VK_KHR_vulkan_memory_model = 3 since 2 { vulkanMemoryModel vulkanMemoryModelDeviceScope
    vulkanMemoryModelAvailabilityVisibilityChains }
    VK_KHR_shader_terminate_invocation = 1 since 3 { shaderTerminateInvocation }
    VK_EXT_scalar_block_layout = 1 since 2 { scalarBlockLayout }
    VK_GOOGLE_hlsl_functionality1 = 1 { }
    VK_GOOGLE_decorate_string = 1 { }
    VK_EXT_subgroup_size_control = 2 since 3 { subgroupSizeControl computeFullSubgroups }
    VK_EXT_shader_image_atomic_int64 = 1 { shaderImageInt64Atomics sparseImageInt64Atomics }
    VK_KHR_shader_quad_control = 1 { shaderQuadControl }
    VK_KHR_spirv_1_4 = 1 since 2 { }
    VK_EXT_memory_budget = 1 { }
    VK_KHR_uniform_buffer_standard_layout = 1 since 2 { uniformBufferStandardLayout }
    VK_KHR_buffer_device_address = 1 since 2 { bufferDeviceAddress bufferDeviceAddressCaptureReplay
    bufferDeviceAddressMultiDevice }
    VK_EXT_shader_atomic_float = 1 { shaderBufferFloat32Atomics shaderBufferFloat32AtomicAdd
    shaderBufferFloat64Atomics shaderBufferFloat64AtomicAdd shaderSharedFloat32Atomics
    shaderSharedFloat32AtomicAdd shaderSharedFloat64Atomics shaderSharedFloat64AtomicAdd
    shaderImageFloat32Atomics shaderImageFloat32AtomicAdd sparseImageFloat32Atomics
    sparseImageFloat32AtomicAdd }
    VK_EXT_host_query_reset = 1 since 2 { hostQueryReset }
    VK_EXT_shader_atomic_float2 = 1 { shaderBufferFloat16Atomics shaderBufferFloat16AtomicAdd
    shaderBufferFloat16AtomicMinMax shaderBufferFloat32AtomicMinMax shaderBufferFloat64AtomicMinMax
    shaderSharedFloat16Atomics shaderSharedFloat16AtomicAdd shaderSharedFloat16AtomicMinMax
    shaderSharedFloat32AtomicMinMax shaderSharedFloat64AtomicMinMax shaderImageFloat32AtomicMinMax
    sparseImageFloat32AtomicMinMax }
    VK_KHR_shader_integer_dot_product = 1 since 3 { shaderIntegerDotProduct }
    VK_GOOGLE_user_type = 1 { }
    VK_KHR_shader_non_semantic_info = 1 since 3 { }
    VK_EXT_private_data = 1 since 3 { privateData }
    VK_EXT_pipeline_creation_cache_control = 3 since 3 { pipelineCreationCacheControl }
    VK_KHR_synchronization2 = 1 since 3 { synchronization2 }
    VK_KHR_shader_subgroup_uniform_control_flow = 1 { shaderSubgroupUniformControlFlow }
    VK_KHR_zero_initialize_workgroup_memory = 1 since 3 { shaderZeroInitializeWorkgroupMemory }
    VK_KHR_workgroup_memory_explicit_layout = 1 { workgroupMemoryExplicitLayout
    workgroupMemoryExplicitLayoutScalarBlockLayout workgroupMemoryExplicitLayout8BitAccess
    workgroupMemoryExplicitLayout16BitAccess }
    VK_KHR_copy_commands2 = 1 since 3 { }
    VK_KHR_format_feature_flags2 = 2 since 3 { }
    VK_KHR_shader_untyped_pointers = 1 { shaderUntypedPointers }
    VK_KHR_maintenance4 = 2 since 3 { maintenance4 }
    VK_KHR_shader_subgroup_rotate = 2 since 4 { shaderSubgroupRotate shaderSubgroupRotateClustered }
    VK_KHR_shader_maximal_reconvergence = 1 { shaderMaximalReconvergence }
    VK_NV_cooperative_vector = 4 { cooperativeVector cooperativeVectorTraining }
    VK_ARM_shader_core_builtins = 2 { shaderCoreBuiltins }
    VK_KHR_cooperative_matrix = 2 { cooperativeMatrix cooperativeMatrixRobustBufferAccess }
    VK_KHR_compute_shader_derivatives = 1 { computeDerivativeGroupQuads computeDerivativeGroupLinear
    }
    VK_KHR_shader_float_controls2 = 1 since 4 { shaderFloatControls2 }
    VK_KHR_shader_expect_assume = 1 since 4 { shaderExpectAssume }
    VK_NV_raw_access_chains = 1 { shaderRawAccessChains }
    VK_KHR_shader_relaxed_extended_instruction = 1 { shaderRelaxedExtendedInstruction }
    VK_NV_shader_atomic_float16_vector = 1 { shaderFloat16VectorAtomics }
    VK_EXT_shader_replicated_composites = 1 { shaderReplicatedComposites }
    VK_EXT_shader_float8 = 1 { shaderFloat8 shaderFloat8CooperativeMatrix }
    VK_KHR_shader_fma = 1 { shaderFmaFloat16 shaderFmaFloat32 shaderFmaFloat64 }
    VK_NV_cooperative_matrix2 = 1 { cooperativeMatrixWorkgroupScope
    cooperativeMatrixFlexibleDimensions cooperativeMatrixReductions cooperativeMatrixConversions
    cooperativeMatrixPerElementOperations cooperativeMatrixTensorAddressing
    cooperativeMatrixBlockLoads }
    VK_EXT_shader_64bit_indexing = 1 { shader64BitIndexing }
    VK_EXT_shader_subgroup_partitioned = 1 { shaderSubgroupPartitioned }
}

commands! {
    "1.0" { vkAllocateCommandBuffers vkAllocateDescriptorSets vkAllocateMemory vkBeginCommandBuffer
    vkBindBufferMemory vkBindImageMemory vkCmdBeginQuery vkCmdBeginRenderPass
    vkCmdBindDescriptorSets vkCmdBindIndexBuffer vkCmdBindPipeline vkCmdBindVertexBuffers
    vkCmdBlitImage vkCmdClearAttachments vkCmdClearColorImage vkCmdClearDepthStencilImage
    vkCmdCopyBuffer vkCmdCopyBufferToImage vkCmdCopyImage vkCmdCopyImageToBuffer
    vkCmdCopyQueryPoolResults vkCmdDispatch vkCmdDispatchIndirect vkCmdDraw vkCmdDrawIndexed
    vkCmdDrawIndexedIndirect vkCmdDrawIndirect vkCmdEndQuery vkCmdEndRenderPass vkCmdExecuteCommands
    vkCmdFillBuffer vkCmdNextSubpass vkCmdPipelineBarrier vkCmdPushConstants vkCmdResetEvent
    vkCmdResetQueryPool vkCmdResolveImage vkCmdSetBlendConstants vkCmdSetDepthBias
    vkCmdSetDepthBounds vkCmdSetEvent vkCmdSetLineWidth vkCmdSetScissor vkCmdSetStencilCompareMask
    vkCmdSetStencilReference vkCmdSetStencilWriteMask vkCmdSetViewport vkCmdUpdateBuffer
    vkCmdWaitEvents vkCmdWriteTimestamp vkCreateBuffer vkCreateBufferView vkCreateCommandPool
    vkCreateComputePipelines vkCreateDescriptorPool vkCreateDescriptorSetLayout vkCreateEvent
    vkCreateFence vkCreateFramebuffer vkCreateGraphicsPipelines vkCreateImage vkCreateImageView
    vkCreatePipelineCache vkCreatePipelineLayout vkCreateQueryPool vkCreateRenderPass
    vkCreateSampler vkCreateSemaphore vkCreateShaderModule vkDestroyBuffer vkDestroyBufferView
    vkDestroyCommandPool vkDestroyDescriptorPool vkDestroyDescriptorSetLayout vkDestroyDevice
    vkDestroyEvent vkDestroyFence vkDestroyFramebuffer vkDestroyImage vkDestroyImageView
    vkDestroyPipeline vkDestroyPipelineCache vkDestroyPipelineLayout vkDestroyQueryPool
    vkDestroyRenderPass vkDestroySampler vkDestroySemaphore vkDestroyShaderModule vkDeviceWaitIdle
    vkEndCommandBuffer vkFlushMappedMemoryRanges vkFreeCommandBuffers vkFreeDescriptorSets
    vkFreeMemory vkGetBufferMemoryRequirements vkGetDeviceMemoryCommitment vkGetDeviceProcAddr
    vkGetDeviceQueue vkGetEventStatus vkGetFenceStatus vkGetImageMemoryRequirements
    vkGetImageSparseMemoryRequirements vkGetImageSubresourceLayout vkGetPipelineCacheData
    vkGetQueryPoolResults vkGetRenderAreaGranularity vkInvalidateMappedMemoryRanges vkMapMemory
    vkMergePipelineCaches vkQueueBindSparse vkQueueSubmit vkQueueWaitIdle vkResetCommandBuffer
    vkResetCommandPool vkResetDescriptorPool vkResetEvent vkResetFences vkSetEvent vkUnmapMemory
    vkUpdateDescriptorSets vkWaitForFences }
    "1.1" { vkBindBufferMemory2 vkBindImageMemory2 vkCmdDispatchBase vkCmdSetDeviceMask
    vkCreateDescriptorUpdateTemplate vkCreateSamplerYcbcrConversion
    vkDestroyDescriptorUpdateTemplate vkDestroySamplerYcbcrConversion vkGetBufferMemoryRequirements2
    vkGetDescriptorSetLayoutSupport vkGetDeviceGroupPeerMemoryFeatures vkGetDeviceQueue2
    vkGetImageMemoryRequirements2 vkGetImageSparseMemoryRequirements2 vkTrimCommandPool
    vkUpdateDescriptorSetWithTemplate }
    "1.2" { vkCmdBeginRenderPass2 vkCmdDrawIndexedIndirectCount vkCmdDrawIndirectCount
    vkCmdEndRenderPass2 vkCmdNextSubpass2 vkCreateRenderPass2 vkGetBufferDeviceAddress
    vkGetBufferOpaqueCaptureAddress vkGetDeviceMemoryOpaqueCaptureAddress vkGetSemaphoreCounterValue
    vkResetQueryPool vkSignalSemaphore vkWaitSemaphores }
    "1.3" { vkCmdBeginRendering vkCmdBindVertexBuffers2 vkCmdBlitImage2 vkCmdCopyBuffer2
    vkCmdCopyBufferToImage2 vkCmdCopyImage2 vkCmdCopyImageToBuffer2 vkCmdEndRendering
    vkCmdPipelineBarrier2 vkCmdResetEvent2 vkCmdResolveImage2 vkCmdSetCullMode
    vkCmdSetDepthBiasEnable vkCmdSetDepthBoundsTestEnable vkCmdSetDepthCompareOp
    vkCmdSetDepthTestEnable vkCmdSetDepthWriteEnable vkCmdSetEvent2 vkCmdSetFrontFace
    vkCmdSetPrimitiveRestartEnable vkCmdSetPrimitiveTopology vkCmdSetRasterizerDiscardEnable
    vkCmdSetScissorWithCount vkCmdSetStencilOp vkCmdSetStencilTestEnable vkCmdSetViewportWithCount
    vkCmdWaitEvents2 vkCmdWriteTimestamp2 vkCreatePrivateDataSlot vkDestroyPrivateDataSlot
    vkGetDeviceBufferMemoryRequirements vkGetDeviceImageMemoryRequirements
    vkGetDeviceImageSparseMemoryRequirements vkGetPrivateData vkQueueSubmit2 vkSetPrivateData }
    "VK_KHR_swapchain" { vkAcquireNextImage2KHR vkAcquireNextImageKHR vkCreateSwapchainKHR
    vkDestroySwapchainKHR vkGetDeviceGroupPresentCapabilitiesKHR
    vkGetDeviceGroupSurfacePresentModesKHR vkGetSwapchainImagesKHR vkQueuePresentKHR }
    "VK_KHR_device_group" { vkAcquireNextImage2KHR vkCmdDispatchBaseKHR vkCmdSetDeviceMaskKHR
    vkGetDeviceGroupPeerMemoryFeaturesKHR vkGetDeviceGroupPresentCapabilitiesKHR
    vkGetDeviceGroupSurfacePresentModesKHR }
    "VK_KHR_maintenance1" { vkTrimCommandPoolKHR }
    "VK_KHR_push_descriptor" { vkCmdPushDescriptorSetKHR vkCmdPushDescriptorSetWithTemplateKHR }
    "VK_KHR_descriptor_update_template" { vkCmdPushDescriptorSetWithTemplateKHR
    vkCreateDescriptorUpdateTemplateKHR vkDestroyDescriptorUpdateTemplateKHR
    vkUpdateDescriptorSetWithTemplateKHR }
    "VK_KHR_get_memory_requirements2" { vkGetBufferMemoryRequirements2KHR
    vkGetImageMemoryRequirements2KHR vkGetImageSparseMemoryRequirements2KHR }
    "VK_KHR_bind_memory2" { vkBindBufferMemory2KHR vkBindImageMemory2KHR }
    "VK_KHR_maintenance3" { vkGetDescriptorSetLayoutSupportKHR }
    "VK_EXT_external_memory_host" { vkGetMemoryHostPointerPropertiesEXT }
    "VK_KHR_timeline_semaphore" { vkGetSemaphoreCounterValueKHR vkSignalSemaphoreKHR
    vkWaitSemaphoresKHR }
    "VK_KHR_buffer_device_address" { vkGetBufferDeviceAddressKHR vkGetBufferOpaqueCaptureAddressKHR
    vkGetDeviceMemoryOpaqueCaptureAddressKHR }
    "VK_EXT_host_query_reset" { vkResetQueryPoolEXT }
    "VK_EXT_private_data" { vkCreatePrivateDataSlotEXT vkDestroyPrivateDataSlotEXT
    vkGetPrivateDataEXT vkSetPrivateDataEXT }
    "VK_KHR_synchronization2" { vkCmdPipelineBarrier2KHR vkCmdResetEvent2KHR vkCmdSetEvent2KHR
    vkCmdWaitEvents2KHR vkCmdWriteTimestamp2KHR vkQueueSubmit2KHR }
    "VK_KHR_copy_commands2" { vkCmdBlitImage2KHR vkCmdCopyBuffer2KHR vkCmdCopyBufferToImage2KHR
    vkCmdCopyImage2KHR vkCmdCopyImageToBuffer2KHR vkCmdResolveImage2KHR }
    "VK_KHR_maintenance4" { vkGetDeviceBufferMemoryRequirementsKHR
    vkGetDeviceImageMemoryRequirementsKHR vkGetDeviceImageSparseMemoryRequirementsKHR }
    "VK_NV_cooperative_vector" { vkCmdConvertCooperativeVectorMatrixNV
    vkConvertCooperativeVectorMatrixNV }
}

structures! {
    // VkPhysicalDeviceLimits
    -1 { (u32) maxImageDimension1D maxImageDimension2D maxImageDimension3D maxImageDimensionCube
    maxImageArrayLayers maxTexelBufferElements maxUniformBufferRange maxStorageBufferRange
    maxPushConstantsSize maxMemoryAllocationCount maxSamplerAllocationCount (u64)
    bufferImageGranularity sparseAddressSpaceSize (u32) maxBoundDescriptorSets
    maxPerStageDescriptorSamplers maxPerStageDescriptorUniformBuffers
    maxPerStageDescriptorStorageBuffers maxPerStageDescriptorSampledImages
    maxPerStageDescriptorStorageImages maxPerStageDescriptorInputAttachments maxPerStageResources
    maxDescriptorSetSamplers maxDescriptorSetUniformBuffers maxDescriptorSetUniformBuffersDynamic
    maxDescriptorSetStorageBuffers maxDescriptorSetStorageBuffersDynamic
    maxDescriptorSetSampledImages maxDescriptorSetStorageImages maxDescriptorSetInputAttachments
    maxVertexInputAttributes maxVertexInputBindings maxVertexInputAttributeOffset
    maxVertexInputBindingStride maxVertexOutputComponents maxTessellationGenerationLevel
    maxTessellationPatchSize maxTessellationControlPerVertexInputComponents
    maxTessellationControlPerVertexOutputComponents maxTessellationControlPerPatchOutputComponents
    maxTessellationControlTotalOutputComponents maxTessellationEvaluationInputComponents
    maxTessellationEvaluationOutputComponents maxGeometryShaderInvocations
    maxGeometryInputComponents maxGeometryOutputComponents maxGeometryOutputVertices
    maxGeometryTotalOutputComponents maxFragmentInputComponents maxFragmentOutputAttachments
    maxFragmentDualSrcAttachments maxFragmentCombinedOutputResources maxComputeSharedMemorySize
    ([u32; 3]) maxComputeWorkGroupCount (u32) maxComputeWorkGroupInvocations ([u32; 3])
    maxComputeWorkGroupSize (u32) subPixelPrecisionBits subTexelPrecisionBits mipmapPrecisionBits
    maxDrawIndexedIndexValue maxDrawIndirectCount maxSamplerLodBias maxSamplerAnisotropy
    maxViewports ([u32; 2]) maxViewportDimensions viewportBoundsRange (u32) viewportSubPixelBits
    (usize) minMemoryMapAlignment (u64) minTexelBufferOffsetAlignment
    minUniformBufferOffsetAlignment minStorageBufferOffsetAlignment (u32) minTexelOffset
    maxTexelOffset minTexelGatherOffset maxTexelGatherOffset minInterpolationOffset
    maxInterpolationOffset subPixelInterpolationOffsetBits maxFramebufferWidth maxFramebufferHeight
    maxFramebufferLayers framebufferColorSampleCounts framebufferDepthSampleCounts
    framebufferStencilSampleCounts framebufferNoAttachmentsSampleCounts maxColorAttachments
    sampledImageColorSampleCounts sampledImageIntegerSampleCounts sampledImageDepthSampleCounts
    sampledImageStencilSampleCounts storageImageSampleCounts maxSampleMaskWords
    timestampComputeAndGraphics timestampPeriod maxClipDistances maxCullDistances
    maxCombinedClipAndCullDistances discreteQueuePriorities ([u32; 2]) pointSizeRange lineWidthRange
    (u32) pointSizeGranularity lineWidthGranularity strictLines standardSampleLocations (u64)
    optimalBufferCopyOffsetAlignment optimalBufferCopyRowPitchAlignment nonCoherentAtomSize }
    // VkPhysicalDeviceVulkan11Features
    49 { (u32) storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16
    storageInputOutput16 multiview multiviewGeometryShader multiviewTessellationShader
    variablePointersStorageBuffer variablePointers protectedMemory samplerYcbcrConversion
    shaderDrawParameters }
    // VkPhysicalDeviceVulkan11Properties
    50 { ([u8; 16]) deviceUUID driverUUID ([u8; 8]) deviceLUID (u32) deviceNodeMask deviceLUIDValid
    subgroupSize subgroupSupportedStages subgroupSupportedOperations
    subgroupQuadOperationsInAllStages pointClippingBehavior maxMultiviewViewCount
    maxMultiviewInstanceIndex protectedNoFault maxPerSetDescriptors (u64) maxMemoryAllocationSize }
    // VkPhysicalDeviceVulkan12Features
    51 { (u32) samplerMirrorClampToEdge drawIndirectCount storageBuffer8BitAccess
    uniformAndStorageBuffer8BitAccess storagePushConstant8 shaderBufferInt64Atomics
    shaderSharedInt64Atomics shaderFloat16 shaderInt8 descriptorIndexing
    shaderInputAttachmentArrayDynamicIndexing shaderUniformTexelBufferArrayDynamicIndexing
    shaderStorageTexelBufferArrayDynamicIndexing shaderUniformBufferArrayNonUniformIndexing
    shaderSampledImageArrayNonUniformIndexing shaderStorageBufferArrayNonUniformIndexing
    shaderStorageImageArrayNonUniformIndexing shaderInputAttachmentArrayNonUniformIndexing
    shaderUniformTexelBufferArrayNonUniformIndexing shaderStorageTexelBufferArrayNonUniformIndexing
    descriptorBindingUniformBufferUpdateAfterBind descriptorBindingSampledImageUpdateAfterBind
    descriptorBindingStorageImageUpdateAfterBind descriptorBindingStorageBufferUpdateAfterBind
    descriptorBindingUniformTexelBufferUpdateAfterBind
    descriptorBindingStorageTexelBufferUpdateAfterBind descriptorBindingUpdateUnusedWhilePending
    descriptorBindingPartiallyBound descriptorBindingVariableDescriptorCount runtimeDescriptorArray
    samplerFilterMinmax scalarBlockLayout imagelessFramebuffer uniformBufferStandardLayout
    shaderSubgroupExtendedTypes separateDepthStencilLayouts hostQueryReset timelineSemaphore
    bufferDeviceAddress bufferDeviceAddressCaptureReplay bufferDeviceAddressMultiDevice
    vulkanMemoryModel vulkanMemoryModelDeviceScope vulkanMemoryModelAvailabilityVisibilityChains
    shaderOutputViewportIndex shaderOutputLayer subgroupBroadcastDynamicId }
    // VkPhysicalDeviceVulkan12Properties
    52 { (u32) driverID ([u8; 256]) driverName driverInfo (u32) conformanceVersion
    denormBehaviorIndependence roundingModeIndependence shaderSignedZeroInfNanPreserveFloat16
    shaderSignedZeroInfNanPreserveFloat32 shaderSignedZeroInfNanPreserveFloat64
    shaderDenormPreserveFloat16 shaderDenormPreserveFloat32 shaderDenormPreserveFloat64
    shaderDenormFlushToZeroFloat16 shaderDenormFlushToZeroFloat32 shaderDenormFlushToZeroFloat64
    shaderRoundingModeRTEFloat16 shaderRoundingModeRTEFloat32 shaderRoundingModeRTEFloat64
    shaderRoundingModeRTZFloat16 shaderRoundingModeRTZFloat32 shaderRoundingModeRTZFloat64
    maxUpdateAfterBindDescriptorsInAllPools shaderUniformBufferArrayNonUniformIndexingNative
    shaderSampledImageArrayNonUniformIndexingNative shaderStorageBufferArrayNonUniformIndexingNative
    shaderStorageImageArrayNonUniformIndexingNative
    shaderInputAttachmentArrayNonUniformIndexingNative robustBufferAccessUpdateAfterBind
    quadDivergentImplicitLod maxPerStageDescriptorUpdateAfterBindSamplers
    maxPerStageDescriptorUpdateAfterBindUniformBuffers
    maxPerStageDescriptorUpdateAfterBindStorageBuffers
    maxPerStageDescriptorUpdateAfterBindSampledImages
    maxPerStageDescriptorUpdateAfterBindStorageImages
    maxPerStageDescriptorUpdateAfterBindInputAttachments maxPerStageUpdateAfterBindResources
    maxDescriptorSetUpdateAfterBindSamplers maxDescriptorSetUpdateAfterBindUniformBuffers
    maxDescriptorSetUpdateAfterBindUniformBuffersDynamic
    maxDescriptorSetUpdateAfterBindStorageBuffers
    maxDescriptorSetUpdateAfterBindStorageBuffersDynamic
    maxDescriptorSetUpdateAfterBindSampledImages maxDescriptorSetUpdateAfterBindStorageImages
    maxDescriptorSetUpdateAfterBindInputAttachments supportedDepthResolveModes
    supportedStencilResolveModes independentResolveNone independentResolve
    filterMinmaxSingleComponentFormats filterMinmaxImageComponentMapping (u64)
    maxTimelineSemaphoreValueDifference (u32) framebufferIntegerColorSampleCounts }
    // VkPhysicalDeviceVulkan13Features
    53 { (u32) robustImageAccess inlineUniformBlock
    descriptorBindingInlineUniformBlockUpdateAfterBind pipelineCreationCacheControl privateData
    shaderDemoteToHelperInvocation shaderTerminateInvocation subgroupSizeControl
    computeFullSubgroups synchronization2 textureCompressionASTC_HDR
    shaderZeroInitializeWorkgroupMemory dynamicRendering shaderIntegerDotProduct maintenance4 }
    // VkPhysicalDeviceVulkan13Properties
    54 { (u32) minSubgroupSize maxSubgroupSize maxComputeWorkgroupSubgroups
    requiredSubgroupSizeStages maxInlineUniformBlockSize maxPerStageDescriptorInlineUniformBlocks
    maxPerStageDescriptorUpdateAfterBindInlineUniformBlocks maxDescriptorSetInlineUniformBlocks
    maxDescriptorSetUpdateAfterBindInlineUniformBlocks maxInlineUniformTotalSize
    integerDotProduct8BitUnsignedAccelerated integerDotProduct8BitSignedAccelerated
    integerDotProduct8BitMixedSignednessAccelerated integerDotProduct4x8BitPackedUnsignedAccelerated
    integerDotProduct4x8BitPackedSignedAccelerated
    integerDotProduct4x8BitPackedMixedSignednessAccelerated
    integerDotProduct16BitUnsignedAccelerated integerDotProduct16BitSignedAccelerated
    integerDotProduct16BitMixedSignednessAccelerated integerDotProduct32BitUnsignedAccelerated
    integerDotProduct32BitSignedAccelerated integerDotProduct32BitMixedSignednessAccelerated
    integerDotProduct64BitUnsignedAccelerated integerDotProduct64BitSignedAccelerated
    integerDotProduct64BitMixedSignednessAccelerated
    integerDotProductAccumulatingSaturating8BitUnsignedAccelerated
    integerDotProductAccumulatingSaturating8BitSignedAccelerated
    integerDotProductAccumulatingSaturating8BitMixedSignednessAccelerated
    integerDotProductAccumulatingSaturating4x8BitPackedUnsignedAccelerated
    integerDotProductAccumulatingSaturating4x8BitPackedSignedAccelerated
    integerDotProductAccumulatingSaturating4x8BitPackedMixedSignednessAccelerated
    integerDotProductAccumulatingSaturating16BitUnsignedAccelerated
    integerDotProductAccumulatingSaturating16BitSignedAccelerated
    integerDotProductAccumulatingSaturating16BitMixedSignednessAccelerated
    integerDotProductAccumulatingSaturating32BitUnsignedAccelerated
    integerDotProductAccumulatingSaturating32BitSignedAccelerated
    integerDotProductAccumulatingSaturating32BitMixedSignednessAccelerated
    integerDotProductAccumulatingSaturating64BitUnsignedAccelerated
    integerDotProductAccumulatingSaturating64BitSignedAccelerated
    integerDotProductAccumulatingSaturating64BitMixedSignednessAccelerated (u64)
    storageTexelBufferOffsetAlignmentBytes (u32) storageTexelBufferOffsetSingleTexelAlignment (u64)
    uniformTexelBufferOffsetAlignmentBytes (u32) uniformTexelBufferOffsetSingleTexelAlignment (u64)
    maxBufferSize }
    // VkPhysicalDeviceDynamicRenderingFeatures
    1000044003 { (u32) dynamicRendering }
    // VkPhysicalDeviceMultiviewFeatures
    1000053001 { (u32) multiview multiviewGeometryShader multiviewTessellationShader }
    // VkPhysicalDeviceMultiviewProperties
    1000053002 { (u32) maxMultiviewViewCount maxMultiviewInstanceIndex }
    // VkPhysicalDeviceFeatures
    1000059000 { (u32) robustBufferAccess fullDrawIndexUint32 imageCubeArray independentBlend
    geometryShader tessellationShader sampleRateShading dualSrcBlend logicOp multiDrawIndirect
    drawIndirectFirstInstance depthClamp depthBiasClamp fillModeNonSolid depthBounds wideLines
    largePoints alphaToOne multiViewport samplerAnisotropy textureCompressionETC2
    textureCompressionASTC_LDR textureCompressionBC occlusionQueryPrecise pipelineStatisticsQuery
    vertexPipelineStoresAndAtomics fragmentStoresAndAtomics shaderTessellationAndGeometryPointSize
    shaderImageGatherExtended shaderStorageImageExtendedFormats shaderStorageImageMultisample
    shaderStorageImageReadWithoutFormat shaderStorageImageWriteWithoutFormat
    shaderUniformBufferArrayDynamicIndexing shaderSampledImageArrayDynamicIndexing
    shaderStorageBufferArrayDynamicIndexing shaderStorageImageArrayDynamicIndexing
    shaderClipDistance shaderCullDistance shaderFloat64 shaderInt64 shaderInt16
    shaderResourceResidency shaderResourceMinLod sparseBinding sparseResidencyBuffer
    sparseResidencyImage2D sparseResidencyImage3D sparseResidency2Samples sparseResidency4Samples
    sparseResidency8Samples sparseResidency16Samples sparseResidencyAliased variableMultisampleRate
    inheritedQueries }
    // VkPhysicalDeviceShaderDrawParametersFeatures
    1000063000 { (u32) shaderDrawParameters }
    // VkPhysicalDeviceTextureCompressionASTCHDRFeatures
    1000066000 { (u32) textureCompressionASTC_HDR }
    // VkPhysicalDeviceIDProperties
    1000071004 { ([u8; 16]) deviceUUID driverUUID ([u8; 8]) deviceLUID (u32) deviceNodeMask
    deviceLUIDValid }
    // VkPhysicalDevicePushDescriptorProperties
    1000080000 { (u32) maxPushDescriptors }
    // VkPhysicalDeviceShaderFloat16Int8Features
    1000082000 { (u32) shaderFloat16 shaderInt8 }
    // VkPhysicalDevice16BitStorageFeatures
    1000083000 { (u32) storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess
    storagePushConstant16 storageInputOutput16 }
    // VkPhysicalDeviceSubgroupProperties
    1000094000 { (u32) subgroupSize supportedStages supportedOperations quadOperationsInAllStages }
    // VkPhysicalDeviceImagelessFramebufferFeatures
    1000108000 { (u32) imagelessFramebuffer }
    // VkPhysicalDevicePointClippingProperties
    1000117000 { (u32) pointClippingBehavior }
    // VkPhysicalDeviceVariablePointersFeatures
    1000120000 { (u32) variablePointersStorageBuffer variablePointers }
    // VkPhysicalDeviceSamplerFilterMinmaxProperties
    1000130000 { (u32) filterMinmaxSingleComponentFormats filterMinmaxImageComponentMapping }
    // VkPhysicalDeviceInlineUniformBlockFeatures
    1000138000 { (u32) inlineUniformBlock descriptorBindingInlineUniformBlockUpdateAfterBind }
    // VkPhysicalDeviceInlineUniformBlockProperties
    1000138001 { (u32) maxInlineUniformBlockSize maxPerStageDescriptorInlineUniformBlocks
    maxPerStageDescriptorUpdateAfterBindInlineUniformBlocks maxDescriptorSetInlineUniformBlocks
    maxDescriptorSetUpdateAfterBindInlineUniformBlocks }
    // VkPhysicalDeviceShaderBfloat16FeaturesKHR
    1000141000 { (u32) shaderBFloat16Type shaderBFloat16DotProduct shaderBFloat16CooperativeMatrix }
    // VkPhysicalDeviceProtectedMemoryFeatures
    1000145001 { (u32) protectedMemory }
    // VkPhysicalDeviceProtectedMemoryProperties
    1000145002 { (u32) protectedNoFault }
    // VkPhysicalDeviceShaderSMBuiltinsFeaturesNV
    1000154000 { (u32) shaderSMBuiltins }
    // VkPhysicalDeviceShaderSMBuiltinsPropertiesNV
    1000154001 { (u32) shaderSMCount shaderWarpsPerSM }
    // VkPhysicalDeviceSamplerYcbcrConversionFeatures
    1000156004 { (u32) samplerYcbcrConversion }
    // VkPhysicalDeviceDescriptorIndexingFeatures
    1000161001 { (u32) shaderInputAttachmentArrayDynamicIndexing
    shaderUniformTexelBufferArrayDynamicIndexing shaderStorageTexelBufferArrayDynamicIndexing
    shaderUniformBufferArrayNonUniformIndexing shaderSampledImageArrayNonUniformIndexing
    shaderStorageBufferArrayNonUniformIndexing shaderStorageImageArrayNonUniformIndexing
    shaderInputAttachmentArrayNonUniformIndexing shaderUniformTexelBufferArrayNonUniformIndexing
    shaderStorageTexelBufferArrayNonUniformIndexing descriptorBindingUniformBufferUpdateAfterBind
    descriptorBindingSampledImageUpdateAfterBind descriptorBindingStorageImageUpdateAfterBind
    descriptorBindingStorageBufferUpdateAfterBind descriptorBindingUniformTexelBufferUpdateAfterBind
    descriptorBindingStorageTexelBufferUpdateAfterBind descriptorBindingUpdateUnusedWhilePending
    descriptorBindingPartiallyBound descriptorBindingVariableDescriptorCount runtimeDescriptorArray
    }
    // VkPhysicalDeviceDescriptorIndexingProperties
    1000161002 { (u32) maxUpdateAfterBindDescriptorsInAllPools
    shaderUniformBufferArrayNonUniformIndexingNative shaderSampledImageArrayNonUniformIndexingNative
    shaderStorageBufferArrayNonUniformIndexingNative shaderStorageImageArrayNonUniformIndexingNative
    shaderInputAttachmentArrayNonUniformIndexingNative robustBufferAccessUpdateAfterBind
    quadDivergentImplicitLod maxPerStageDescriptorUpdateAfterBindSamplers
    maxPerStageDescriptorUpdateAfterBindUniformBuffers
    maxPerStageDescriptorUpdateAfterBindStorageBuffers
    maxPerStageDescriptorUpdateAfterBindSampledImages
    maxPerStageDescriptorUpdateAfterBindStorageImages
    maxPerStageDescriptorUpdateAfterBindInputAttachments maxPerStageUpdateAfterBindResources
    maxDescriptorSetUpdateAfterBindSamplers maxDescriptorSetUpdateAfterBindUniformBuffers
    maxDescriptorSetUpdateAfterBindUniformBuffersDynamic
    maxDescriptorSetUpdateAfterBindStorageBuffers
    maxDescriptorSetUpdateAfterBindStorageBuffersDynamic
    maxDescriptorSetUpdateAfterBindSampledImages maxDescriptorSetUpdateAfterBindStorageImages
    maxDescriptorSetUpdateAfterBindInputAttachments }
    // VkPhysicalDeviceMaintenance3Properties
    1000168000 { (u32) maxPerSetDescriptors (u64) maxMemoryAllocationSize }
    // VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures
    1000175000 { (u32) shaderSubgroupExtendedTypes }
    // VkPhysicalDevice8BitStorageFeatures
    1000177000 { (u32) storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess
    storagePushConstant8 }
    // VkPhysicalDeviceExternalMemoryHostPropertiesEXT
    1000178002 { (u64) minImportedHostPointerAlignment }
    // VkPhysicalDeviceShaderAtomicInt64Features
    1000180000 { (u32) shaderBufferInt64Atomics shaderSharedInt64Atomics }
    // VkPhysicalDeviceShaderClockFeaturesKHR
    1000181000 { (u32) shaderSubgroupClock shaderDeviceClock }
    // VkPhysicalDeviceDriverProperties
    1000196000 { (u32) driverID ([u8; 256]) driverName driverInfo (u32) conformanceVersion }
    // VkPhysicalDeviceFloatControlsProperties
    1000197000 { (u32) denormBehaviorIndependence roundingModeIndependence
    shaderSignedZeroInfNanPreserveFloat16 shaderSignedZeroInfNanPreserveFloat32
    shaderSignedZeroInfNanPreserveFloat64 shaderDenormPreserveFloat16 shaderDenormPreserveFloat32
    shaderDenormPreserveFloat64 shaderDenormFlushToZeroFloat16 shaderDenormFlushToZeroFloat32
    shaderDenormFlushToZeroFloat64 shaderRoundingModeRTEFloat16 shaderRoundingModeRTEFloat32
    shaderRoundingModeRTEFloat64 shaderRoundingModeRTZFloat16 shaderRoundingModeRTZFloat32
    shaderRoundingModeRTZFloat64 }
    // VkPhysicalDeviceDepthStencilResolveProperties
    1000199000 { (u32) supportedDepthResolveModes supportedStencilResolveModes
    independentResolveNone independentResolve }
    // VkPhysicalDeviceComputeShaderDerivativesFeaturesKHR
    1000201000 { (u32) computeDerivativeGroupQuads computeDerivativeGroupLinear }
    // VkPhysicalDeviceShaderImageFootprintFeaturesNV
    1000204000 { (u32) imageFootprint }
    // VkPhysicalDeviceTimelineSemaphoreFeatures
    1000207000 { (u32) timelineSemaphore }
    // VkPhysicalDeviceTimelineSemaphoreProperties
    1000207001 { (u64) maxTimelineSemaphoreValueDifference }
    // VkPhysicalDeviceShaderIntegerFunctions2FeaturesINTEL
    1000209000 { (u32) shaderIntegerFunctions2 }
    // VkPhysicalDeviceVulkanMemoryModelFeatures
    1000211000 { (u32) vulkanMemoryModel vulkanMemoryModelDeviceScope
    vulkanMemoryModelAvailabilityVisibilityChains }
    // VkPhysicalDeviceShaderTerminateInvocationFeatures
    1000215000 { (u32) shaderTerminateInvocation }
    // VkPhysicalDeviceScalarBlockLayoutFeatures
    1000221000 { (u32) scalarBlockLayout }
    // VkPhysicalDeviceSubgroupSizeControlProperties
    1000225000 { (u32) minSubgroupSize maxSubgroupSize maxComputeWorkgroupSubgroups
    requiredSubgroupSizeStages }
    // VkPhysicalDeviceSubgroupSizeControlFeatures
    1000225002 { (u32) subgroupSizeControl computeFullSubgroups }
    // VkPhysicalDeviceShaderImageAtomicInt64FeaturesEXT
    1000234000 { (u32) shaderImageInt64Atomics sparseImageInt64Atomics }
    // VkPhysicalDeviceShaderQuadControlFeaturesKHR
    1000235000 { (u32) shaderQuadControl }
    // VkPhysicalDeviceSeparateDepthStencilLayoutsFeatures
    1000241000 { (u32) separateDepthStencilLayouts }
    // VkPhysicalDeviceUniformBufferStandardLayoutFeatures
    1000253000 { (u32) uniformBufferStandardLayout }
    // VkPhysicalDeviceBufferDeviceAddressFeatures
    1000257000 { (u32) bufferDeviceAddress bufferDeviceAddressCaptureReplay
    bufferDeviceAddressMultiDevice }
    // VkPhysicalDeviceShaderAtomicFloatFeaturesEXT
    1000260000 { (u32) shaderBufferFloat32Atomics shaderBufferFloat32AtomicAdd
    shaderBufferFloat64Atomics shaderBufferFloat64AtomicAdd shaderSharedFloat32Atomics
    shaderSharedFloat32AtomicAdd shaderSharedFloat64Atomics shaderSharedFloat64AtomicAdd
    shaderImageFloat32Atomics shaderImageFloat32AtomicAdd sparseImageFloat32Atomics
    sparseImageFloat32AtomicAdd }
    // VkPhysicalDeviceHostQueryResetFeatures
    1000261000 { (u32) hostQueryReset }
    // VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT
    1000273000 { (u32) shaderBufferFloat16Atomics shaderBufferFloat16AtomicAdd
    shaderBufferFloat16AtomicMinMax shaderBufferFloat32AtomicMinMax shaderBufferFloat64AtomicMinMax
    shaderSharedFloat16Atomics shaderSharedFloat16AtomicAdd shaderSharedFloat16AtomicMinMax
    shaderSharedFloat32AtomicMinMax shaderSharedFloat64AtomicMinMax shaderImageFloat32AtomicMinMax
    sparseImageFloat32AtomicMinMax }
    // VkPhysicalDeviceShaderDemoteToHelperInvocationFeatures
    1000276000 { (u32) shaderDemoteToHelperInvocation }
    // VkPhysicalDeviceShaderIntegerDotProductFeatures
    1000280000 { (u32) shaderIntegerDotProduct }
    // VkPhysicalDeviceShaderIntegerDotProductProperties
    1000280001 { (u32) integerDotProduct8BitUnsignedAccelerated
    integerDotProduct8BitSignedAccelerated integerDotProduct8BitMixedSignednessAccelerated
    integerDotProduct4x8BitPackedUnsignedAccelerated integerDotProduct4x8BitPackedSignedAccelerated
    integerDotProduct4x8BitPackedMixedSignednessAccelerated
    integerDotProduct16BitUnsignedAccelerated integerDotProduct16BitSignedAccelerated
    integerDotProduct16BitMixedSignednessAccelerated integerDotProduct32BitUnsignedAccelerated
    integerDotProduct32BitSignedAccelerated integerDotProduct32BitMixedSignednessAccelerated
    integerDotProduct64BitUnsignedAccelerated integerDotProduct64BitSignedAccelerated
    integerDotProduct64BitMixedSignednessAccelerated
    integerDotProductAccumulatingSaturating8BitUnsignedAccelerated
    integerDotProductAccumulatingSaturating8BitSignedAccelerated
    integerDotProductAccumulatingSaturating8BitMixedSignednessAccelerated
    integerDotProductAccumulatingSaturating4x8BitPackedUnsignedAccelerated
    integerDotProductAccumulatingSaturating4x8BitPackedSignedAccelerated
    integerDotProductAccumulatingSaturating4x8BitPackedMixedSignednessAccelerated
    integerDotProductAccumulatingSaturating16BitUnsignedAccelerated
    integerDotProductAccumulatingSaturating16BitSignedAccelerated
    integerDotProductAccumulatingSaturating16BitMixedSignednessAccelerated
    integerDotProductAccumulatingSaturating32BitUnsignedAccelerated
    integerDotProductAccumulatingSaturating32BitSignedAccelerated
    integerDotProductAccumulatingSaturating32BitMixedSignednessAccelerated
    integerDotProductAccumulatingSaturating64BitUnsignedAccelerated
    integerDotProductAccumulatingSaturating64BitSignedAccelerated
    integerDotProductAccumulatingSaturating64BitMixedSignednessAccelerated }
    // VkPhysicalDeviceTexelBufferAlignmentProperties
    1000281001 { (u64) storageTexelBufferOffsetAlignmentBytes (u32)
    storageTexelBufferOffsetSingleTexelAlignment (u64) uniformTexelBufferOffsetAlignmentBytes (u32)
    uniformTexelBufferOffsetSingleTexelAlignment }
    // VkPhysicalDevicePrivateDataFeatures
    1000295000 { (u32) privateData }
    // VkPhysicalDevicePipelineCreationCacheControlFeatures
    1000297000 { (u32) pipelineCreationCacheControl }
    // VkPhysicalDeviceSynchronization2Features
    1000314007 { (u32) synchronization2 }
    // VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR
    1000323000 { (u32) shaderSubgroupUniformControlFlow }
    // VkPhysicalDeviceZeroInitializeWorkgroupMemoryFeatures
    1000325000 { (u32) shaderZeroInitializeWorkgroupMemory }
    // VkPhysicalDeviceImageRobustnessFeatures
    1000335000 { (u32) robustImageAccess }
    // VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR
    1000336000 { (u32) workgroupMemoryExplicitLayout workgroupMemoryExplicitLayoutScalarBlockLayout
    workgroupMemoryExplicitLayout8BitAccess workgroupMemoryExplicitLayout16BitAccess }
    // VkPhysicalDeviceShaderUntypedPointersFeaturesKHR
    1000387000 { (u32) shaderUntypedPointers }
    // VkPhysicalDeviceMaintenance4Features
    1000413000 { (u32) maintenance4 }
    // VkPhysicalDeviceMaintenance4Properties
    1000413001 { (u64) maxBufferSize }
    // VkPhysicalDeviceShaderSubgroupRotateFeatures
    1000416000 { (u32) shaderSubgroupRotate shaderSubgroupRotateClustered }
    // VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR
    1000434000 { (u32) shaderMaximalReconvergence }
    // VkPhysicalDeviceCooperativeVectorFeaturesNV
    1000491000 { (u32) cooperativeVector cooperativeVectorTraining }
    // VkPhysicalDeviceCooperativeVectorPropertiesNV
    1000491001 { (u32) cooperativeVectorSupportedStages cooperativeVectorTrainingFloat16Accumulation
    cooperativeVectorTrainingFloat32Accumulation maxCooperativeVectorComponents }
    // VkPhysicalDeviceShaderCoreBuiltinsFeaturesARM
    1000497000 { (u32) shaderCoreBuiltins }
    // VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM
    1000497001 { (u64) shaderCoreMask (u32) shaderCoreCount shaderWarpsPerCore }
    // VkPhysicalDeviceCooperativeMatrixFeaturesKHR
    1000506000 { (u32) cooperativeMatrix cooperativeMatrixRobustBufferAccess }
    // VkPhysicalDeviceCooperativeMatrixPropertiesKHR
    1000506002 { (u32) cooperativeMatrixSupportedStages }
    // VkPhysicalDeviceComputeShaderDerivativesPropertiesKHR
    1000511000 { (u32) meshAndTaskShaderDerivatives }
    // VkPhysicalDeviceShaderFloatControls2Features
    1000528000 { (u32) shaderFloatControls2 }
    // VkPhysicalDeviceShaderExpectAssumeFeatures
    1000544000 { (u32) shaderExpectAssume }
    // VkPhysicalDeviceRawAccessChainsFeaturesNV
    1000555000 { (u32) shaderRawAccessChains }
    // VkPhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR
    1000558000 { (u32) shaderRelaxedExtendedInstruction }
    // VkPhysicalDeviceShaderAtomicFloat16VectorFeaturesNV
    1000563000 { (u32) shaderFloat16VectorAtomics }
    // VkPhysicalDeviceShaderReplicatedCompositesFeaturesEXT
    1000564000 { (u32) shaderReplicatedComposites }
    // VkPhysicalDeviceShaderFloat8FeaturesEXT
    1000567000 { (u32) shaderFloat8 shaderFloat8CooperativeMatrix }
    // VkPhysicalDeviceShaderFmaFeaturesKHR
    1000579000 { (u32) shaderFmaFloat16 shaderFmaFloat32 shaderFmaFloat64 }
    // VkPhysicalDeviceCooperativeMatrix2FeaturesNV
    1000593000 { (u32) cooperativeMatrixWorkgroupScope cooperativeMatrixFlexibleDimensions
    cooperativeMatrixReductions cooperativeMatrixConversions cooperativeMatrixPerElementOperations
    cooperativeMatrixTensorAddressing cooperativeMatrixBlockLoads }
    // VkPhysicalDeviceCooperativeMatrix2PropertiesNV
    1000593002 { (u32) cooperativeMatrixWorkgroupScopeMaxWorkgroupSize
    cooperativeMatrixFlexibleDimensionsMaxDimension
    cooperativeMatrixWorkgroupScopeReservedSharedMemory }
    // VkPhysicalDeviceShader64BitIndexingFeaturesEXT
    1000627000 { (u32) shader64BitIndexing }
    // VkPhysicalDeviceShaderSubgroupPartitionedFeaturesEXT
    1000662000 { (u32) shaderSubgroupPartitioned }
}

formats! {
    R8Unorm = 9, R8Snorm = 10, R8Uint = 13, R8Sint = 14, Rg8Unorm = 16, Rg8Snorm = 17, Rg8Uint = 20,
    Rg8Sint = 21, Rgba8Unorm = 37, Rgba8Snorm = 38, Rgba8Uint = 41, Rgba8Sint = 42, R16Unorm = 70,
    R16Snorm = 71, R16Uint = 74, R16Sint = 75, R16Float = 76, Rg16Unorm = 77, Rg16Snorm = 78,
    Rg16Uint = 81, Rg16Sint = 82, Rg16Float = 83, Rgba16Unorm = 91, Rgba16Snorm = 92,
    Rgba16Uint = 95, Rgba16Sint = 96, Rgba16Float = 97, R32Uint = 98, R32Sint = 99, R32Float = 100,
    Rg32Uint = 101, Rg32Sint = 102, Rg32Float = 103, Rgba32Uint = 107, Rgba32Sint = 108,
    Rgba32Float = 109,
}
