//! Profiles of real devices. Features and limits are those of the source that each one names.
//!
//! Each lists what its device lacks, and has the rest of what the simulator runs. No source tells a
//! watchdog or heap sizes. The reports of desktop devices also leave out memory types, matrix shapes
//! and extensions after 2023, so a card has those of `discrete`.

use alloc::{vec, vec::Vec};
use tidegate_core::ScalarType::{self, Float, Sint, Uint};
use tidegate_core::{Feature, Feature::*, Features, MatrixShape, MemoryType, QueueInfo};

use super::features::{
    BFLOATS, DESCRIPTOR_INDEXING, DOUBLE_ADDS, DOUBLE_ATOMICS, DOUBLE_EXTREMES, FLOAT_EXTREMES,
    HALF_ADDS, HALF_ATOMICS,
};
use super::{GIB, Liberties, Profile};

const DOUBLES: &[Feature] = &[Float64, FmaFloat64];
const DOUBLE_CONTROLS: &[Feature] = &[RoundToEven64, RoundToZero64, SpecialFloats64];
const FLOAT_ADDS: &[Feature] = &[Float32AtomicAdd, SharedFloat32Atomics, ImageFloat32Atomics];
const FLUSHES: &[Feature] = &[FlushToZero16, FlushToZero32, FlushToZero64];
const FLOAT8S: &[Feature] = &[Float8, Float8CooperativeMatrix];
/// What only the cards have.
const OF_CARDS: [&[Feature]; 9] = [
    DOUBLES,
    DOUBLE_ADDS,
    DOUBLE_ATOMICS,
    DOUBLE_EXTREMES,
    FLOAT_EXTREMES,
    HALF_ADDS,
    HALF_ATOMICS,
    BFLOATS,
    FLOAT8S,
];

/// What most current devices have in common, without the features that this one lacks.
fn real(name: &str, lacking: &[&[Feature]], descriptors: u32) -> Profile {
    let mut profile = Profile::discrete();
    let info = &mut profile.info;
    info.features = lacking.concat().into_iter().fold(info.features, Features::without);
    (info.max_groups, info.max_workgroup_size) = ([65_535; 3], [1024; 3]);
    (info.max_storage_buffers, info.max_uniform_buffers) = (descriptors, descriptors);
    (info.max_storage_images, info.max_sampled_images) = (descriptors, descriptors);
    profile.matrix_shapes.retain(|_| profile.info.features.has(CooperativeMatrix));
    Profile {
        name: name.into(),
        queues: vec![QueueInfo::compute(0)],
        max_allocations: u32::MAX,
        liberties: Liberties::REAL,
        ..profile
    }
}

/// A chip with shared memory of these kinds, as (coherent, cached), and only the formats that Vulkan
/// requires of it.
fn mobile(mut profile: Profile, memory: &[(bool, bool)]) -> Profile {
    let memory = memory.iter().map(|&kind| {
        let mut memory = MemoryType::unified(0, 4 * GIB);
        (memory.coherent, memory.cached) = kind;
        memory
    });
    for (format, support) in &mut profile.formats {
        let wide = format.texel_bytes() == 4 * format.channels();
        support.linear_filter &= !wide;
    }
    profile.info.features = profile.info.features.without(HostImport);
    (profile.info.max_shared_bytes, profile.info.max_sets) = (32_768, 7);
    profile.info.max_allocation_bytes = u32::MAX.into();
    Profile { memory_types: memory.collect(), strict_pools: true, ..profile }
}

/// Matrix shapes from M, N and K, the type of the factors and that of the sums.
fn with_shapes(profile: Profile, shapes: &[([u32; 3], ScalarType, ScalarType)]) -> Profile {
    let shapes = shapes.iter().filter(|_| profile.info.features.has(CooperativeMatrix));
    let shapes = shapes.map(|&(extent, factors, sums)| MatrixShape::new(extent, factors, sums));
    Profile { matrix_shapes: shapes.collect(), ..profile }
}

fn queues(compute: (u32, usize), transfer: (u32, usize)) -> Vec<QueueInfo> {
    let compute = vec![QueueInfo::compute(compute.0); compute.1];
    [compute, vec![QueueInfo::transfer(transfer.0); transfer.1]].concat()
}

impl Profile {
    /// An Arm Mali-G615 under Mesa's PanVK, from `panvk_vX_physical_device.c` and
    /// `panvk_physical_device.c`. The workgroup limit
    /// comes from the hardware, and the clock from the board.
    pub fn mali() -> Self {
        let lacking = [&OF_CARDS.concat(), DOUBLE_CONTROLS, FLOAT_ADDS];
        let mut it = mobile(real("mali", &lacking, 1 << 20), &[(true, false), (false, true)]);
        let info = &mut it.info;
        (info.subgroup_size, info.min_subgroup_size, info.max_subgroup_size) = (16, 16, 16);
        (info.max_workgroup_subgroups, info.uniform_alignment) = (64, 16);
        (info.max_extent_2d, info.max_extent_3d) = (65_536, 65_536);
        (info.max_extent_1d, info.max_layers) = (65_536, 65_536);
        info.timestamp_period_fs = 41_666_667;
        let shapes = [
            ([4, 4, 4], Float(32), Float(32)),
            ([16, 16, 16], Float(32), Float(32)),
            ([4, 8, 8], Float(16), Float(32)),
            ([16, 32, 32], Float(16), Float(32)),
            ([4, 16, 16], Sint(8), Sint(32)),
            ([4, 16, 16], Uint(8), Uint(32)),
        ];
        with_shapes(Self { formats: Self::discrete().formats, ..it }, &shapes)
    }

    /// A Qualcomm Adreno 750 under Mesa's Turnip, from `tu_device.cc` and `freedreno_devices.py`.
    pub fn adreno() -> Self {
        let narrow = [Uniform8, Push8, Uniform16, Push16];
        let controls = [Subnormals16, Subnormals32, Subnormals64, RoundToZero16, RoundToZero32];
        let others = [FlushToZero64, SharedInt64Atomics, CooperativeMatrix];
        let lacking =
            [&OF_CARDS.concat(), DOUBLE_CONTROLS, FLOAT_ADDS, &narrow, &controls, &others];
        let memory = [(true, false), (true, true), (false, true)];
        let mut it = mobile(real("adreno", &lacking, 1 << 24), &memory);
        let info = &mut it.info;
        (info.subgroup_size, info.min_subgroup_size, info.max_subgroup_size) = (128, 64, 128);
        (info.max_workgroup_invocations, info.max_workgroup_subgroups) = (2048, 16);
        (info.max_storage_range, info.storage_alignment, info.texel_alignment) = (1 << 27, 4, 64);
        (info.timestamp_bits, info.timestamp_period_fs) = (48, 52_083_333);
        it
    }

    /// A Raspberry Pi 5 under Mesa's V3DV, from `v3dv_device.c` and `v3dv_limits.h`.
    pub fn raspberry_pi() -> Self {
        let integers = [Int64, Int64Atomics, SharedInt64Atomics, ImageInt64Atomics];
        let controls = [Subnormals64, RoundToZero16, RoundToZero32, FloatControls2];
        let arrays = [DESCRIPTOR_INDEXING, &[RuntimeDescriptorArrays]].concat();
        let others = [
            Float32Atomics,
            VariablePointers,
            ImageWriteWithoutFormat,
            HlslDecorations,
            CooperativeMatrix,
            ReplicatedComposites,
            SubgroupUniformControlFlow,
            WorkgroupMemoryExplicitLayoutScalarBlockLayout,
        ];
        let floats = [&OF_CARDS.concat(), DOUBLE_CONTROLS, FLOAT_ADDS, FLUSHES].concat();
        let lacking = [&floats, &integers[..], &controls, &arrays, &others];
        let mut it = mobile(real("raspberry-pi", &lacking, 16), &[(true, false)]);
        let info = &mut it.info;
        (info.subgroup_size, info.min_subgroup_size, info.max_subgroup_size) = (16, 16, 16);
        (info.max_workgroup_size, info.max_workgroup_invocations) = ([256; 3], 256);
        (info.max_workgroup_subgroups, info.max_shared_bytes) = (16, 16_384);
        (info.max_sets, info.max_storage_buffers, info.max_storage_images) = (16, 8, 4);
        (info.max_storage_range, info.max_uniform_range) = (GIB, GIB);
        (info.max_allocation_bytes, info.max_extent_2d, info.max_extent_3d) = (GIB, 4096, 4096);
        (info.storage_alignment, info.uniform_alignment, info.non_coherent_atom) = (32, 32, 256);
        (info.max_extent_1d, info.max_buffer_texels, info.texel_alignment) = (4096, 1 << 28, 64);
        Self { max_allocations: 1 << 20, ..it }
    }

    /// An Apple M5 under MoltenVK 1.4.2, from its report in Khronos's Vulkan-Profiles.
    pub fn apple() -> Self {
        let atomics = [Int64Atomics, SharedInt64Atomics, ImageInt64Atomics, ImageFloat32Atomics];
        let controls =
            [Subnormals16, Subnormals32, Subnormals64, RoundToZero16, RoundToZero32, RoundToZero64];
        let others = [
            SubgroupSizeControl,
            HlslDecorations,
            CooperativeMatrix,
            VulkanMemoryModelAvailabilityVisibilityChains,
            WorkgroupMemoryExplicitLayout,
            WorkgroupMemoryExplicitLayoutScalarBlockLayout,
            WorkgroupMemoryExplicitLayout8BitAccess,
            WorkgroupMemoryExplicitLayout16BitAccess,
            ReplicatedComposites,
        ];
        let mut it =
            real("apple", &[&OF_CARDS.concat(), FLUSHES, &atomics, &controls, &others], 31);
        let info = &mut it.info;
        (info.subgroup_size, info.min_subgroup_size, info.max_subgroup_size) = (32, 4, 32);
        (info.max_groups, info.max_workgroup_subgroups) = ([1 << 30; 3], 256);
        (info.max_shared_bytes, info.max_push_bytes, info.max_extent_1d) = (32_768, 4096, 32_768);
        (info.max_storage_images, info.max_sampled_images, info.max_extent_2d) = (256, 16, 32_768);
        (info.max_uniform_range, info.max_allocation_bytes) = (u32::MAX.into(), 20_100_448_256);
        (info.uniform_alignment, info.non_coherent_atom, info.import_alignment) = (16, 16, 16_384);
        let memory_types = vec![MemoryType::device(0, 24 * GIB), MemoryType::unified(0, 24 * GIB)];
        Self { memory_types, max_allocations: 1 << 30, ..it }
    }

    /// An Intel Arc A770 under Mesa 26.1's ANV, from its report in Khronos's Vulkan-Profiles. Its
    /// matrix shapes are from Mesa's `intel_device_info.c`.
    pub fn intel() -> Self {
        let atomics = [
            SharedInt64Atomics,
            SharedFloat32Atomics,
            ImageFloat32Atomics,
            ImageFloat32AtomicMinMax,
        ];
        let doubles = [DOUBLES, DOUBLE_ADDS, DOUBLE_ATOMICS, DOUBLE_EXTREMES].concat();
        let mut it =
            real("intel", &[&doubles, HALF_ADDS, FLOAT8S, &atomics, &[FlushToZero16]], 1 << 25);
        let info = &mut it.info;
        (info.subgroup_size, info.min_subgroup_size, info.max_subgroup_size) = (32, 8, 32);
        (info.max_groups[0], info.max_sets) = (i32::MAX as u32, 32);
        (info.max_uniform_range, info.storage_alignment) = (GIB, 4);
        (info.timestamp_bits, info.timestamp_period_fs) = (36, 52_083_300);
        let shapes = [
            ([8, 8, 16], Float(16), Float(32)),
            ([8, 8, 16], ScalarType::BFloat16, Float(32)),
            ([8, 8, 32], Sint(8), Sint(32)),
            ([8, 8, 32], Uint(8), Uint(32)),
        ];
        with_shapes(it, &shapes)
    }

    /// An AMD Radeon RX 9070 XT under Mesa 26.2's RADV, from its report in Khronos's Vulkan-Profiles.
    pub fn amd() -> Self {
        let others = [BufferFloat64AtomicMinMax, VulkanMemoryModelAvailabilityVisibilityChains];
        let mut it = real("amd", &[DOUBLE_ADDS, HALF_ADDS, HALF_ATOMICS, &others], 8_388_606);
        let info = &mut it.info;
        (info.subgroup_size, info.min_subgroup_size, info.max_subgroup_size) = (64, 32, 64);
        (info.max_groups[0], info.max_workgroup_subgroups) = (u32::MAX, u32::MAX);
        (info.max_shared_bytes, info.max_sets) = (65_536, 32);
        (info.max_uniform_range, info.max_allocation_bytes) = (u32::MAX.into(), 4 * GIB - 4);
        (info.max_extent_2d, info.max_extent_3d) = (32_768, 16_384);
        (info.max_extent_1d, info.max_layers, info.max_buffer_texels) = (32_768, 8192, 1 << 29);
        (info.storage_alignment, info.uniform_alignment, info.texel_alignment) = (4, 4, 4);
        info.timestamp_period_fs = 10_000_000;
        Self { queues: queues((1, 4), (0, 0)), ..it }
    }

    /// An NVIDIA GeForce RTX 5080 under driver 610, from its report in Khronos's Vulkan-Profiles.
    pub fn nvidia() -> Self {
        let others = [Subnormals32, Subnormals64, RoundToZero16, HlslDecorations];
        let lacking = [DOUBLE_EXTREMES, FLOAT_EXTREMES, HALF_ADDS, HALF_ATOMICS, FLUSHES, &others];
        let mut it = real("nvidia", &lacking, 1 << 20);
        let info = &mut it.info;
        (info.subgroup_size, info.min_subgroup_size, info.max_subgroup_size) = (32, 32, 32);
        (info.max_groups[0], info.max_workgroup_size[2]) = (i32::MAX as u32, 64);
        (info.max_workgroup_subgroups, info.max_sets) = (32, 32);
        (info.max_extent_2d, info.max_extent_3d) = (32_768, 16_384);
        (info.max_extent_1d, info.max_buffer_texels) = (32_768, 1 << 28);
        info.max_allocation_bytes = 1 << 40;
        Self { queues: queues((2, 4), (1, 2)), ..it }
    }
}
