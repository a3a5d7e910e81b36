//! Vulkan leaves a device some freedom inside a kernel. This file says which of those liberties a
//! profile takes, and what each seed makes of them.

use tidegate_core::DeviceInfo;
use tidegate_interpreter::Target;

use super::Profile;

/// The freedoms that a device takes inside kernels. The default value takes none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Liberties {
    /// Each seed is another device, whose `subgroup_size` is one of the sizes from
    /// `min_subgroup_size` to `max_subgroup_size`. The device reports the size that it has.
    pub any_subgroup_size: bool,
    /// A kernel that Vulkan lets vary, which is one of SPIR-V 1.6 that requires no size, gets one of
    /// those sizes by seed, whatever `subgroup_size` says.
    pub varying_subgroups: bool,
    /// The seed picks which invocation is which lane. Subgroups stay as full as they can be.
    pub shuffled_lanes: bool,
    /// `RelaxedPrecision` (GLSL's `mediump`) computes in 16 bits.
    pub relaxed_precision: bool,
    /// Subnormal 32-bit floats become zero, unless the kernel declares `DenormPreserve`.
    pub flushed_subnormals: bool,
    /// The seed picks whether a multiplication and an addition round once or twice.
    pub fused_multiply_add: bool,
    /// Functions are computed as badly as their stated precision allows.
    pub inexact_functions: bool,
    /// Subgroups and workgroups interleave in every kernel. Otherwise only those with atomics do,
    /// which is faster, and changes only the values that a race gives.
    pub always_interleaved: bool,
    /// A workgroup that has started may get no further while another waits for it. Vulkan allows
    /// this, but no built-in profile has it, since every chained scan relies on the opposite.
    pub starved_workgroups: bool,
}

impl Liberties {
    /// Those of a real device. No driver publishes what its compiler does to arithmetic, so it is
    /// taken to do all that it may.
    pub(super) const REAL: Self = Self {
        any_subgroup_size: false,
        varying_subgroups: true,
        shuffled_lanes: false,
        relaxed_precision: true,
        flushed_subnormals: true,
        fused_multiply_add: true,
        inexact_functions: true,
        always_interleaved: false,
        starved_workgroups: false,
    };
}

/// Consecutive seeds take the sizes in turn, so that a few of them cover all.
fn subgroup_size_for(info: &DeviceInfo, seed: u64) -> u32 {
    let sizes = (info.max_subgroup_size / info.min_subgroup_size).ilog2() + 1;
    info.min_subgroup_size << (seed % u64::from(sizes))
}

impl Profile {
    /// The suffix that [`Self::exact`] adds to a profile's name.
    pub const EXACT: &str = ":exact";

    /// Returns this device without its liberties, under a name such as `mali:exact`.
    #[must_use]
    pub fn exact(self) -> Self {
        Self { name: self.name + Self::EXACT, liberties: Liberties::default(), ..self }
    }

    /// The device that `seed` gives, if it differs from this one, which has passed its check.
    pub(crate) fn for_seed(&self, seed: u64) -> Option<Self> {
        self.liberties.any_subgroup_size.then(|| {
            let mut device = self.clone();
            device.info.subgroup_size = subgroup_size_for(&self.info, seed);
            device
        })
    }

    /// How the run of `seed` compiles a module of this SPIR-V version, which may require a size.
    pub(crate) fn target(&self, version: (u8, u8), required: Option<u32>, seed: u64) -> Target {
        let taken = self.liberties;
        let free = match taken.varying_subgroups && version >= (1, 6) {
            // Not the turn of `for_seed`, or it would never differ from the size that is reported.
            true => subgroup_size_for(&self.info, seed.wrapping_add(seed / 6)),
            false => self.info.subgroup_size,
        };
        let liberties = tidegate_interpreter::Liberties {
            shuffled_lanes: taken.shuffled_lanes,
            relaxed_in_16_bits: taken.relaxed_precision,
            flushed_subnormals: taken.flushed_subnormals,
            // In pairs, so that every subgroup size meets both within twelve seeds.
            fused_multiply_add: taken.fused_multiply_add && seed % 4 < 2,
            imprecise_functions: taken.inexact_functions,
            always_interleaved: taken.always_interleaved,
            unfair_workgroups: taken.starved_workgroups,
        };
        Target { seed, liberties, ..Target::new(required.unwrap_or(free)) }
    }
}
