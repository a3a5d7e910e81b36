//! The features that the simulator runs. A built-in profile claims no other.

use alloc::vec::Vec;
use tidegate_core::ScalarType::{BFloat16, Float, Sint, Uint};
use tidegate_core::{Feature, Feature::*, Features, MatrixShape};

/// Of those that follow Vulkan's names.
const FROM_VULKAN: &[Feature] = &[
    UniformBufferArrayDynamicIndexing,
    SampledImageArrayDynamicIndexing,
    StorageBufferArrayDynamicIndexing,
    StorageImageArrayDynamicIndexing,
    UniformTexelBufferArrayDynamicIndexing,
    StorageTexelBufferArrayDynamicIndexing,
    UniformBufferArrayNonUniformIndexing,
    SampledImageArrayNonUniformIndexing,
    StorageBufferArrayNonUniformIndexing,
    StorageImageArrayNonUniformIndexing,
    UniformTexelBufferArrayNonUniformIndexing,
    StorageTexelBufferArrayNonUniformIndexing,
    VariablePointersStorageBuffer,
    VulkanMemoryModelAvailabilityVisibilityChains,
    BufferFloat16Atomics,
    BufferFloat16AtomicAdd,
    BufferFloat16AtomicMinMax,
    SharedFloat16Atomics,
    SharedFloat16AtomicAdd,
    SharedFloat16AtomicMinMax,
    BufferFloat32AtomicMinMax,
    SharedFloat32AtomicMinMax,
    ImageFloat32AtomicMinMax,
    BufferFloat64Atomics,
    BufferFloat64AtomicAdd,
    BufferFloat64AtomicMinMax,
    SharedFloat64Atomics,
    SharedFloat64AtomicAdd,
    SharedFloat64AtomicMinMax,
    WorkgroupMemoryExplicitLayout,
    WorkgroupMemoryExplicitLayoutScalarBlockLayout,
    WorkgroupMemoryExplicitLayout8BitAccess,
    WorkgroupMemoryExplicitLayout16BitAccess,
    ShaderSubgroupBallotExt,
    ShaderSubgroupVoteExt,
    SubgroupRotate,
    SubgroupRotateClustered,
    SubgroupUniformControlFlow,
    MaximalReconvergence,
    QuadControl,
    CooperativeMatrix,
    BFloat16Type,
    BFloat16DotProduct,
    BFloat16CooperativeMatrix,
    FloatControls2,
    FmaFloat16,
    FmaFloat32,
    FmaFloat64,
    ExpectAssume,
    RelaxedExtendedInstruction,
    ReplicatedComposites,
];

pub(crate) fn simulated() -> Features {
    let own = &Feature::ALL[..=FlushToZero64 as usize];
    // The simulator reorders commands, and rounds only to nearest.
    let lacking = [SerialCommands, RoundToZero16, RoundToZero32, RoundToZero64];
    own.iter().chain(FROM_VULKAN).copied().filter(|it| !lacking.contains(it)).collect()
}

/// The shapes that cards have in common.
pub(super) fn common_shapes() -> Vec<MatrixShape> {
    let floats = [(Float(16), Float(16)), (Float(16), Float(32)), (BFloat16, Float(32))];
    let types = floats.into_iter().chain([(Sint(8), Sint(32)), (Uint(8), Uint(32))]);
    types.map(|(factors, sums)| MatrixShape::new([16; 3], factors, sums)).collect()
}
