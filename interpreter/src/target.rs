//! What a device decides when it compiles a kernel.

/// The choices that Vulkan leaves to a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The lanes in a subgroup: a power of two, up to 128.
    pub subgroup_size: u32,
    /// Picks the errors of imprecise functions, and which lane holds which element of a matrix.
    pub seed: u64,
    /// Whether the remainder of a negative number is defined, as with `VK_KHR_maintenance8`.
    pub negative_remainders: bool,
    /// Which of the freedoms that Vulkan allows the device takes.
    pub liberties: Liberties,
    /// For tests of the interpreter: no unrolling, simplifying, hoisting or sharing of registers, no check
    /// left out, and one workgroup at a time.
    #[doc(hidden)]
    pub plain: bool,
}

impl Target {
    /// A device that takes no liberty.
    pub fn new(subgroup_size: u32) -> Self {
        Self {
            subgroup_size,
            seed: 0,
            negative_remainders: false,
            liberties: Liberties::default(),
            plain: false,
        }
    }
}

/// What Vulkan allows a device to do, and a kernel must survive. The default value does none of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Liberties {
    /// Each dispatch's seed picks which invocation is which lane. Subgroups stay as full as they can be.
    pub shuffled_lanes: bool,
    /// Results marked `RelaxedPrecision` have 16 bits.
    pub relaxed_in_16_bits: bool,
    /// 32-bit arithmetic takes subnormals for zero, unless the kernel declares `DenormPreserve`.
    pub flushed_subnormals: bool,
    /// A product and a sum round once, and a term that is added and taken away cancels, unless marked
    /// `NoContraction`. Otherwise even `fma` rounds twice.
    pub fused_multiply_add: bool,
    /// Functions are computed as badly as their stated precision allows.
    pub imprecise_functions: bool,
    /// Subgroups and workgroups interleave in every kernel, and not only in those with atomics.
    pub always_interleaved: bool,
    /// A workgroup that has started may be kept waiting for as long as another one runs.
    pub unfair_workgroups: bool,
}
