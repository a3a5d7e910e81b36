//! A profile describes a device as plain data. One that passes [`Profile::check`] cannot make the
//! simulator panic.

mod features;
#[cfg(feature = "toml")]
pub(crate) mod file;
mod liberties;
#[cfg(feature = "toml")]
mod matrices;
mod real;
#[cfg(feature = "toml")]
mod vulkaninfo;

pub use liberties::Liberties;

use alloc::{string::String, vec, vec::Vec};
use tidegate_core::backend::Backend;
use tidegate_core::{
    DeviceInfo, Error, ErrorKind, Feature, Features, Format, FormatSupport, MatrixShape,
    MemoryType, Numeric, QueueInfo, Result,
};

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// The command line knows these by their positions, so a new one goes last.
#[allow(clippy::type_complexity, reason = "a name and its constructor")]
const BUILT_IN: [(&str, fn() -> Profile); 11] = [
    ("minimum", Profile::minimum),
    ("phone", Profile::phone),
    ("discrete", Profile::discrete),
    ("mali", Profile::mali),
    ("adreno", Profile::adreno),
    ("raspberry-pi", Profile::raspberry_pi),
    ("apple", Profile::apple),
    ("intel", Profile::intel),
    ("amd", Profile::amd),
    ("nvidia", Profile::nvidia),
    ("hostile", Profile::hostile),
];

/// The device that a [`Sim`](crate::Sim) imitates. Start from a built-in one and set fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// The name that reports give the device.
    pub name: String,
    /// Its features and limits.
    pub info: DeviceInfo,
    /// Its queues, at most [`Self::MAX_QUEUES`]. The first runs every command.
    pub queues: Vec<QueueInfo>,
    /// Its memory types, at most 32. Allocation fails when a heap is used up.
    pub memory_types: Vec<MemoryType>,
    /// The image formats that it supports.
    pub formats: Vec<(Format, FormatSupport)>,
    /// The shapes of cooperative matrices that it can multiply.
    pub matrix_shapes: Vec<MatrixShape>,
    /// The alignment of a buffer in its block of memory.
    pub buffer_alignment: u64,
    /// The most blocks of memory that can exist at once.
    pub max_allocations: u32,
    /// Whether a batch that overflows its descriptor pool fails to record, besides being reported.
    pub strict_pools: bool,
    /// How long one submission may run before the device is lost.
    pub watchdog_ns: Option<u64>,
    /// What it does with the freedom that Vulkan gives it inside kernels.
    pub liberties: Liberties,
}

impl Profile {
    /// The most queues that a profile has.
    pub const MAX_QUEUES: usize = 8;

    /// A device with the least that Vulkan 1.1 allows: one queue, no optional feature and small
    /// limits.
    pub fn minimum() -> Self {
        use Feature::*;
        let mut info = DeviceInfo::MINIMUM;
        let commands = [Images, StridedCopies, IndirectDispatch, ReusableBatches];
        info.features = [Spirv, NativeKernels, SubgroupBasic].into_iter().chain(commands).collect();
        let required = |format: Format| {
            let wide = format.texel_bytes() == 4 * format.channels();
            let linear = format.numeric() == Numeric::Float && !wide;
            (format, FormatSupport::new(wide || format.channels() == 4, true, linear))
        };
        Self {
            name: "minimum".into(),
            info,
            queues: vec![QueueInfo::compute(0)],
            memory_types: vec![MemoryType::device(0, 2 * GIB), MemoryType::host(1, 2 * GIB)],
            formats: Format::ALL.iter().copied().map(required).collect(),
            matrix_shapes: Vec::new(),
            buffer_alignment: 256,
            max_allocations: 4096,
            strict_pools: true,
            watchdog_ns: None,
            liberties: Liberties::default(),
        }
    }

    /// A phone with one queue, unified non-coherent memory, strict descriptor pools, a watchdog of
    /// 2 seconds and 36-bit timestamps.
    pub fn phone() -> Self {
        use Feature::*;
        let mut phone = Self::minimum();
        let info = &mut phone.info;
        let numbers = [Int8, Int16, Float16, Storage8, Storage16, Uniform16, Push16];
        let subgroups = [SubgroupVote, SubgroupArithmetic, SubgroupBallot, SubgroupShuffle];
        let others = [SubgroupShuffleRelative, ScalarBlockLayout, Timestamps];
        let added =
            numbers.into_iter().chain(subgroups).chain(others).chain([UniformStandardLayout]);
        info.features = added.fold(info.features, Features::with);
        (info.max_workgroup_size, info.max_workgroup_invocations) = ([1024, 1024, 64], 1024);
        (info.max_shared_bytes, info.max_uniform_range) = (32_768, 65_536);
        (info.max_storage_buffers, info.max_storage_images) = (24, 8);
        (info.max_extent_2d, info.max_extent_3d) = (16_384, 2048);
        (info.storage_alignment, info.uniform_alignment, info.non_coherent_atom) = (64, 64, 64);
        (info.subgroup_size, info.min_subgroup_size, info.max_subgroup_size) = (64, 64, 64);
        (info.timestamp_bits, info.timestamp_period_fs) = (36, 52_083_300);
        let mut memory = MemoryType::unified(0, 4 * GIB);
        memory.coherent = false;
        Self {
            name: "phone".into(),
            memory_types: vec![memory],
            buffer_alignment: 16,
            watchdog_ns: Some(2_000_000_000),
            ..phone
        }
    }

    /// A graphics card with every feature that the simulator has, two compute queues, a transfer
    /// queue, and 8 GiB of memory that the host cannot map.
    pub fn discrete() -> Self {
        let mut info = Self::phone().info;
        info.features = features::simulated();
        (info.spirv_version, info.max_groups[0]) = ((1, 6), i32::MAX as u32);
        (info.max_shared_bytes, info.max_push_bytes, info.max_sets) = (49_152, 256, 8);
        (info.max_storage_buffers, info.max_uniform_buffers) = (1024, 1024);
        (info.max_storage_images, info.max_sampled_images) = (1024, 1024);
        (info.max_storage_range, info.max_allocation_bytes) = (u32::MAX.into(), 4 * GIB);
        (info.storage_alignment, info.import_alignment) = (16, 4096);
        (info.max_extent_1d, info.max_layers) = (16_384, 2048);
        (info.max_buffer_texels, info.texel_alignment) = (1 << 27, 16);
        (info.subgroup_size, info.min_subgroup_size, info.max_subgroup_size) = (32, 4, 128);
        (info.timestamp_bits, info.timestamp_period_fs) = (64, 1_000_000);
        let (mut window, mut upload) =
            (MemoryType::unified(0, 256 * MIB), MemoryType::host(2, 16 * GIB));
        let mut readback = upload;
        (window.cached, upload.cached, readback.coherent) = (false, false, false);
        let full = |&format: &Format| {
            let mut support = FormatSupport::new(true, true, format.numeric() == Numeric::Float);
            (support.storage_texels, support.uniform_texels) = (true, true);
            (format, support)
        };
        Self {
            name: "discrete".into(),
            info,
            queues: vec![QueueInfo::compute(0), QueueInfo::compute(1), QueueInfo::transfer(2)],
            memory_types: vec![window, MemoryType::device(1, 8 * GIB), upload, readback],
            formats: Format::ALL.iter().map(full).collect(),
            matrix_shapes: features::common_shapes(),
            buffer_alignment: 16,
            max_allocations: 4096,
            strict_pools: false,
            watchdog_ns: None,
            liberties: Liberties::default(),
        }
    }

    /// A device like [`Self::discrete`] that takes every one of the [`Liberties`] except starving a
    /// workgroup. The seed picks its subgroup size, from 4 to 128.
    pub fn hostile() -> Self {
        let liberties = Liberties {
            any_subgroup_size: true,
            shuffled_lanes: true,
            always_interleaved: true,
            ..Liberties::REAL
        };
        let mut hostile = Self::discrete();
        hostile.info.max_workgroup_subgroups = 256;
        Self { name: "hostile".into(), strict_pools: true, liberties, ..hostile }
    }

    /// Returns the built-in profiles. A later release may add to them.
    pub fn all() -> Vec<Self> {
        BUILT_IN.iter().map(|(_, make)| make()).collect()
    }

    /// Returns `minimum`, `phone` and `discrete`, which take no [`Liberties`]. They differ in
    /// queues, memory and limits, so the test kit checks host code on them by default.
    pub fn basic() -> Vec<Self> {
        vec![Self::minimum(), Self::phone(), Self::discrete()]
    }

    /// Returns the built-in profile of this name, such as `raspberry-pi`.
    pub fn named(name: &str) -> Option<Self> {
        BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, make)| make())
    }

    /// Builds a profile from what `backend` reports about its device, and adds native kernels.
    ///
    /// Whatever a backend does not report is as in [`Self::minimum`]. Queues past the limit are
    /// left out.
    pub fn capture(backend: &impl Backend) -> Self {
        let mut info = backend.info().clone();
        info.features = info.features.with(Feature::NativeKernels);
        let formats = Format::ALL.iter().map(|&format| (format, backend.format_support(format)));
        Self {
            name: backend.name().into(),
            info,
            queues: backend.queues().iter().copied().take(Self::MAX_QUEUES).collect(),
            memory_types: backend.memory_types().into(),
            matrix_shapes: backend.matrix_shapes().into(),
            formats: formats.filter(|(_, it)| *it != FormatSupport::default()).collect(),
            ..Self::minimum()
        }
    }

    pub(crate) fn format_support(&self, format: Format) -> FormatSupport {
        let listed = self.formats.iter().find(|(listed, _)| *listed == format);
        listed.map(|&(_, support)| support).unwrap_or_default()
    }

    /// Checks that a device can be made from this profile.
    ///
    /// # Errors
    /// `Invalid`, with the rule that it breaks.
    pub fn check(&self) -> Result<()> {
        self.broken_rule().map_or(Ok(()), |(error, _)| Err(error))
    }

    /// The first rule that it breaks, and the keys of a file that could be at fault, the likeliest
    /// first and with spaces between.
    fn broken_rule(&self) -> Option<(Error, &'static str)> {
        let refuse = |template, name, keys| {
            Some((Error::new(ErrorKind::Invalid, template).with_name(name), keys))
        };
        let (info, queues, types) = (&self.info, &self.queues, &self.memory_types);
        if info.features.has(Feature::SerialCommands) {
            let template = "the simulator reorders commands, so it cannot offer {name}";
            return refuse(template, "SerialCommands", "features");
        }
        let powers = [
            ("buffer_alignment", self.buffer_alignment),
            ("storage_alignment", info.storage_alignment),
            ("uniform_alignment", info.uniform_alignment),
            ("texel_alignment", info.texel_alignment.into()),
            ("non_coherent_atom", info.non_coherent_atom),
            ("import_alignment", info.import_alignment),
            ("subgroup_size", info.subgroup_size.into()),
            ("min_subgroup_size", info.min_subgroup_size.into()),
            ("max_subgroup_size", info.max_subgroup_size.into()),
        ];
        if let Some(&(name, _)) = powers.iter().find(|(_, it)| !it.is_power_of_two() || *it > GIB) {
            return refuse("a profile's {name} is a power of two up to 2^30", name, name);
        }
        let needs = |rule, keys| refuse("a profile needs {name}", rule, keys);
        if queues.len() > Self::MAX_QUEUES || types.len() > 32 {
            let keys = if types.len() > 32 { "memory_types" } else { "queues" };
            return needs("at most 8 queues and 32 memory types", keys);
        }
        let sizes = [info.min_subgroup_size, info.subgroup_size, info.max_subgroup_size, 128];
        let family_agrees =
            |a: &QueueInfo| queues.iter().all(|b| a.family != b.family || a.compute == b.compute);
        let heap_agrees = |a: &MemoryType| {
            a.heap < 32 && types.iter().all(|b| a.heap != b.heap || a.heap_bytes == b.heap_bytes)
        };
        let timed = info.timestamp_bits > 0 || !info.features.has(Feature::Timestamps);
        let rules = [
            (queues.first().is_some_and(|it| it.compute), "a first queue that computes", "queues"),
            (queues.iter().all(family_agrees), "the queues of a family to be alike", "queues"),
            (types.iter().any(|it| it.host_visible), "a host-visible memory type", "memory_types"),
            (
                types.iter().all(heap_agrees),
                "heaps numbered below 32, each with one size",
                "memory_types",
            ),
            (
                sizes.is_sorted(),
                "min_subgroup_size <= subgroup_size <= max_subgroup_size <= 128",
                match sizes {
                    [_, _, 129..=u32::MAX, _] => "max_subgroup_size subgroup_size",
                    _ => "subgroup_size min_subgroup_size",
                },
            ),
            (
                timed && info.timestamp_bits <= 64,
                "1 to 64 timestamp_bits for Timestamps",
                "timestamp_bits features",
            ),
            (info.timestamp_period_fs > 0, "a timestamp_period_fs above 0", "timestamp_period_fs"),
        ];
        rules.iter().find(|(holds, ..)| !holds).and_then(|&(_, rule, keys)| needs(rule, keys))
    }
}
