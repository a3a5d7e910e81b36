//! What only some devices can do, and sets of that.
//!
//! The features here have names of our own. The rest are named after Vulkan's, in `generated.rs`.

pub use super::generated::Feature;
use core::fmt;

macro_rules! features {
    (
        $($(#[$doc:meta])* $own:ident,)* ;
        $($named:ident = $names:expr,)* ;
        $($other:ident = $name:literal,)*
    ) => {
        /// Something that only some devices or backends can do. A vendor's feature ends in the
        /// vendor's name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        pub enum Feature {
            $($(#[$doc])* $own,)*
            $(#[doc = concat!("Vulkan's `", $name, "`.")] $other,)*
        }

        impl Feature {
            /// Every feature.
            pub const ALL: &[Self] = &[$(Self::$own,)* $(Self::$other,)*];

            /// The feature's name, as spelled in this enum.
            #[inline(always)] // So that firmware links only the names that it can report.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$own => stringify!($own),)*
                    $(Self::$other => stringify!($other),)*
                }
            }

            /// All that a Vulkan device must have for it: features, properties, subgroup
            /// operations, or extensions without features. Empty where no such name stands for it.
            pub const fn vulkan_names(self) -> &'static [&'static str] {
                match self {
                    $(Self::$named => &$names,)*
                    $(Self::$other => &[$name],)*
                    _ => &[],
                }
            }
        }
    };
}

macro_rules! with_features_of_our_own {
    ($($generated:tt)*) => {
        features! {
            /// Kernels in SPIR-V.
            Spirv,
            /// Kernels that the backend knows by name.
            NativeKernels,
            /// Images, samplers and their copies.
            Images,
            /// Copies with row and slice pitches.
            StridedCopies,
            /// Grids read from a buffer.
            IndirectDispatch,
            /// A batch can be submitted again, also while it is pending.
            ReusableBatches,
            /// A submission can wait for another queue without the host's help.
            QueueWaits,
            /// The commands of a batch run one at a time, in order, so they need no barriers or sorting.
            /// Barriers still come at the start and the end of a batch.
            SerialCommands,
            /// Timestamps on the compute queues.
            Timestamps,
            /// The caller's memory can become a buffer without a copy.
            HostImport,
            /// The application's timeline semaphores can be polled and signalled.
            ExternalSemaphores,
            /// 8-bit integer arithmetic.
            Int8,
            /// 16-bit integer arithmetic.
            Int16,
            /// 64-bit integer arithmetic.
            Int64,
            /// Atomics on 64-bit integers in buffers.
            Int64Atomics,
            /// 16-bit float arithmetic.
            Float16,
            /// 64-bit float arithmetic.
            Float64,
            /// Atomic addition of 32-bit floats in buffers.
            Float32AtomicAdd,
            /// 8-bit values in storage buffers.
            Storage8,
            /// 8-bit values in uniform buffers.
            Uniform8,
            /// 8-bit values in push constants.
            Push8,
            /// 16-bit values in storage buffers.
            Storage16,
            /// 16-bit values in uniform buffers.
            Uniform16,
            /// 16-bit values in push constants.
            Push16,
            /// The scalar block layout.
            ScalarBlockLayout,
            /// Pointers into storage buffers and shared memory that are chosen at run time.
            VariablePointers,
            /// The Vulkan memory model.
            VulkanMemoryModel,
            /// Integer dot products.
            IntegerDotProduct,
            /// `LocalSizeId`: a workgroup size given by constants.
            LocalSizeId,
            /// Shared variables with a null initializer.
            ZeroInitializeShared,
            /// Storage images in formats beyond the basic ones. No kernel needs it: see `FormatSupport`.
            ExtendedImageFormats,
            /// Loads from storage images whose format the kernel does not declare.
            ImageReadWithoutFormat,
            /// Stores to storage images whose format the kernel does not declare.
            ImageWriteWithoutFormat,
            /// Subgroup built-ins, barriers and election.
            SubgroupBasic,
            /// Subgroup votes.
            SubgroupVote,
            /// Subgroup reductions and scans.
            SubgroupArithmetic,
            /// Subgroup ballots and broadcasts.
            SubgroupBallot,
            /// Subgroup shuffles by index.
            SubgroupShuffle,
            /// Subgroup shuffles up and down.
            SubgroupShuffleRelative,
            /// Subgroup reductions over clusters.
            SubgroupClustered,
            /// Subgroup operations on quads.
            SubgroupQuad,
            /// A kernel can require a subgroup size.
            SubgroupSizeControl,
            /// A kernel can require full subgroups.
            FullSubgroups,
            /// The std430 layout in uniform buffers.
            UniformStandardLayout,
            /// A kernel can have 16-bit floats round to nearest even (`RoundingModeRTE`).
            RoundToEven16,
            /// A kernel can have 32-bit floats round to nearest even (`RoundingModeRTE`).
            RoundToEven32,
            /// A kernel can have 64-bit floats round to nearest even (`RoundingModeRTE`).
            RoundToEven64,
            /// A kernel can have 16-bit floats keep subnormals (`DenormPreserve`).
            Subnormals16,
            /// A kernel can have 32-bit floats keep subnormals (`DenormPreserve`).
            Subnormals32,
            /// A kernel can have 64-bit floats keep subnormals (`DenormPreserve`).
            Subnormals64,
            /// A kernel can have 16-bit floats keep -0, infinities and NaN.
            SpecialFloats16,
            /// A kernel can have 32-bit floats keep -0, infinities and NaN.
            SpecialFloats32,
            /// A kernel can have 64-bit floats keep -0, infinities and NaN.
            SpecialFloats64,
            /// Subgroup operations on 8, 16 and 64-bit integers, and on 16-bit floats.
            SubgroupExtendedTypes,
            /// Subgroup broadcasts from a lane that is not a constant.
            SubgroupDynamicBroadcast,
            /// Atomics on 64-bit integers in shared memory.
            SharedInt64Atomics,
            /// Atomic loads, stores and exchanges of 32-bit floats in buffers.
            Float32Atomics,
            /// Atomic loads, stores, exchanges and addition of 32-bit floats in shared memory.
            SharedFloat32Atomics,
            /// Atomic loads, stores, exchanges and addition of 32-bit floats in images.
            ImageFloat32Atomics,
            /// Modules with `SPV_KHR_non_semantic_info`, such as source-level debug information.
            NonSemanticInfo,
            /// Modules with the `SPV_GOOGLE` decorations, which HLSL compilers add for reflection.
            HlslDecorations,
            /// Kernels reach buffers by their addresses.
            DeviceAddresses,
            /// Arrays of descriptors.
            DescriptorArrays,
            /// Arrays of descriptors whose length each dispatch chooses.
            RuntimeDescriptorArrays,
            /// Ranges of buffers that kernels see as texels.
            TexelBuffers,
            /// 1-D images.
            Images1d,
            /// Images with layers.
            ArrayedImages,
            /// A kernel can have 16-bit floats round towards zero (`RoundingModeRTZ`).
            RoundToZero16,
            /// A kernel can have 32-bit floats round towards zero (`RoundingModeRTZ`).
            RoundToZero32,
            /// A kernel can have 64-bit floats round towards zero (`RoundingModeRTZ`).
            RoundToZero64,
            /// A kernel can have 16-bit floats flush subnormals (`DenormFlushToZero`).
            FlushToZero16,
            /// A kernel can have 32-bit floats flush subnormals (`DenormFlushToZero`).
            FlushToZero32,
            /// A kernel can have 64-bit floats flush subnormals (`DenormFlushToZero`).
            FlushToZero64,
            ;
            $($generated)*
        }
    };
}

/// A set of [`Feature`]s.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Features([u32; Feature::ALL.len().div_ceil(32)]);

impl Features {
    /// The empty set.
    pub const NONE: Self = Self([0; _]);

    /// This set and `feature`.
    #[must_use]
    pub const fn with(mut self, feature: Feature) -> Self {
        self.0[feature as usize / 32] |= 1 << (feature as u32 % 32);
        self
    }

    /// This set without `feature`.
    #[must_use]
    pub const fn without(mut self, feature: Feature) -> Self {
        self.0[feature as usize / 32] &= !(1 << (feature as u32 % 32));
        self
    }

    /// Whether `feature` is in the set.
    #[inline]
    pub const fn has(self, feature: Feature) -> bool {
        self.0[feature as usize / 32] & 1 << (feature as u32 % 32) != 0
    }

    /// The features in the set.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        features.into_iter().fold(Self::NONE, Self::with)
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
