//! What a backend says about its device: features, limits, queues, memory types and matrices.

#[macro_use]
mod feature;
#[rustfmt::skip]
mod generated;
mod matrix;

pub use feature::{Feature, Features};
pub use matrix::MatrixShape;

/// A device's features and limits. A backend starts from [`DeviceInfo::MINIMUM`] and sets fields.
///
/// Every alignment is a power of two.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// What the device can do.
    pub features: Features,
    /// The newest SPIR-V that it takes, as (major, minor).
    pub spirv_version: (u8, u8),
    /// Workgroups in a dispatch, on each axis.
    pub max_groups: [u32; 3],
    /// Invocations in a workgroup, on each axis.
    pub max_workgroup_size: [u32; 3],
    /// Invocations in a workgroup, in all.
    pub max_workgroup_invocations: u32,
    /// Bytes of shared memory in a workgroup.
    pub max_shared_bytes: u32,
    /// Bytes of push constants.
    pub max_push_bytes: u32,
    /// Descriptor sets of one kernel.
    pub max_sets: u32,
    /// Storage buffers of one kernel. Here and below, each element of an array counts.
    pub max_storage_buffers: u32,
    /// Uniform buffers of one kernel.
    pub max_uniform_buffers: u32,
    /// Storage images and storage texel buffers of one kernel.
    pub max_storage_images: u32,
    /// Sampled images and uniform texel buffers of one kernel, and samplers.
    pub max_sampled_images: u32,
    /// Bytes in one storage binding.
    pub max_storage_range: u64,
    /// Bytes in one uniform binding.
    pub max_uniform_range: u64,
    /// Bytes in one buffer or block of memory.
    pub max_allocation_bytes: u64,
    /// Width and height of a 2-D image.
    pub max_extent_2d: u32,
    /// Width, height and depth of a 3-D image.
    pub max_extent_3d: u32,
    /// Width of a 1-D image.
    pub max_extent_1d: u32,
    /// Layers of an image.
    pub max_layers: u32,
    /// Texels in one texel buffer.
    pub max_buffer_texels: u32,
    /// What the offset of a texel buffer is a multiple of.
    pub texel_alignment: u32,
    /// What the offset of a storage binding is a multiple of.
    pub storage_alignment: u64,
    /// What the offset of a uniform binding is a multiple of.
    pub uniform_alignment: u64,
    /// The unit in which non-coherent memory is flushed and invalidated.
    pub non_coherent_atom: u64,
    /// What the address and length of imported host memory are multiples of.
    pub import_alignment: u64,
    /// The subgroup size of a kernel that requires none.
    pub subgroup_size: u32,
    /// The smallest subgroup size that a kernel can require.
    pub min_subgroup_size: u32,
    /// The largest subgroup size that a kernel can require.
    pub max_subgroup_size: u32,
    /// Subgroups in a workgroup of a kernel that requires a subgroup size.
    pub max_workgroup_subgroups: u32,
    /// Valid bits in a timestamp.
    pub timestamp_bits: u32,
    /// Femtoseconds in one timestamp tick.
    pub timestamp_period_fs: u64,
}

impl DeviceInfo {
    /// No optional feature, and the least limits that Vulkan 1.1 allows.
    pub const MINIMUM: Self = Self {
        features: Features::NONE,
        spirv_version: (1, 3),
        max_groups: [65_535; 3],
        max_workgroup_size: [128, 128, 64],
        max_workgroup_invocations: 128,
        max_shared_bytes: 16_384,
        max_push_bytes: 128,
        max_sets: 4,
        max_storage_buffers: 4,
        max_uniform_buffers: 12,
        max_storage_images: 4,
        max_sampled_images: 16,
        max_storage_range: 1 << 27,
        max_uniform_range: 16_384,
        max_allocation_bytes: 1 << 30,
        max_extent_2d: 4096,
        max_extent_3d: 256,
        max_extent_1d: 4096,
        max_layers: 256,
        max_buffer_texels: 65_536,
        texel_alignment: 256,
        storage_alignment: 256,
        uniform_alignment: 256,
        non_coherent_atom: 256,
        import_alignment: 65_536,
        subgroup_size: 1,
        min_subgroup_size: 1,
        max_subgroup_size: 1,
        max_workgroup_subgroups: 128,
        timestamp_bits: 0,
        timestamp_period_fs: 1_000_000,
    };
}

/// One queue of a device. Queues are known by their position in [`Backend::queues`].
///
/// [`Backend::queues`]: crate::backend::Backend::queues
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueInfo {
    /// A batch made for one queue can be submitted to any queue of the same family.
    pub family: u32,
    /// Whether it runs every command. The others only fill and copy buffers.
    pub compute: bool,
}

impl QueueInfo {
    /// A queue that runs every command.
    pub const fn compute(family: u32) -> Self {
        Self { family, compute: true }
    }

    /// A queue that only fills and copies buffers.
    pub const fn transfer(family: u32) -> Self {
        Self { family, compute: false }
    }
}

/// One type of device memory. Types are known by their position in [`Backend::memory_types`].
///
/// [`Backend::memory_types`]: crate::backend::Backend::memory_types
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryType {
    /// The heap that it comes from.
    pub heap: u32,
    /// The size of that heap.
    pub heap_bytes: u64,
    /// Whether the device reaches it at full speed.
    pub device_local: bool,
    /// Whether the host can map it.
    pub host_visible: bool,
    /// Whether mapped access needs no flush or invalidate.
    pub coherent: bool,
    /// Whether the host reads it through its cache.
    pub cached: bool,
}

impl MemoryType {
    /// Memory of the device that the host cannot map.
    pub const fn device(heap: u32, heap_bytes: u64) -> Self {
        let (host_visible, coherent, cached) = (false, false, false);
        Self { heap, heap_bytes, device_local: true, host_visible, coherent, cached }
    }

    /// Coherent, cached memory of the host that the device reaches over a bus.
    pub const fn host(heap: u32, heap_bytes: u64) -> Self {
        Self { device_local: false, ..Self::unified(heap, heap_bytes) }
    }

    /// Coherent, cached memory that both reach at full speed.
    pub const fn unified(heap: u32, heap_bytes: u64) -> Self {
        Self { host_visible: true, coherent: true, cached: true, ..Self::device(heap, heap_bytes) }
    }
}
