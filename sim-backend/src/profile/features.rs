//! The features that the simulator runs. A built-in profile claims no other.

use alloc::vec::Vec;
use tidegate_core::ScalarType::{BFloat16, Float, Sint, Uint};
use tidegate_core::{Feature, Feature::*, Features, MatrixShape};

pub(super) const DESCRIPTOR_INDEXING: &[Feature] = &[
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
];
pub(super) const DOUBLE_ADDS: &[Feature] = &[BufferFloat64AtomicAdd, SharedFloat64AtomicAdd];
pub(super) const DOUBLE_ATOMICS: &[Feature] = &[BufferFloat64Atomics, SharedFloat64Atomics];
pub(super) const DOUBLE_EXTREMES: &[Feature] =
    &[BufferFloat64AtomicMinMax, SharedFloat64AtomicMinMax];
pub(super) const HALF_ADDS: &[Feature] = &[BufferFloat16AtomicAdd, SharedFloat16AtomicAdd];
pub(super) const HALF_ATOMICS: &[Feature] = &[
    BufferFloat16Atomics,
    SharedFloat16Atomics,
    BufferFloat16AtomicMinMax,
    SharedFloat16AtomicMinMax,
];
pub(super) const BFLOATS: &[Feature] =
    &[BFloat16Type, BFloat16DotProduct, BFloat16CooperativeMatrix];
pub(super) const FLOAT_EXTREMES: &[Feature] =
    &[BufferFloat32AtomicMinMax, SharedFloat32AtomicMinMax, ImageFloat32AtomicMinMax];

/// The other simulated features that have Vulkan's names.
const OTHERS: &[Feature] = &[
    VariablePointersStorageBuffer,
    VulkanMemoryModelAvailabilityVisibilityChains,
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
    let atomics =
        [HALF_ADDS, HALF_ATOMICS, FLOAT_EXTREMES, DOUBLE_ADDS, DOUBLE_ATOMICS, DOUBLE_EXTREMES];
    let groups = [own, DESCRIPTOR_INDEXING, BFLOATS, OTHERS].into_iter().chain(atomics);
    groups.flatten().copied().filter(|it| !lacking.contains(it)).collect()
}

/// The shapes that cards have in common.
pub(super) fn common_shapes() -> Vec<MatrixShape> {
    let floats = [(Float(16), Float(16)), (Float(16), Float(32)), (BFloat16, Float(32))];
    let types = floats.into_iter().chain([(Sint(8), Sint(32)), (Uint(8), Uint(32))]);
    types.map(|(factors, sums)| MatrixShape::new([16; 3], factors, sums)).collect()
}
