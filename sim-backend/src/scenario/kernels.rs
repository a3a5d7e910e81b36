//! The kernels that every scenario has, in SPIR-V and, for the simulator's speed, in Rust.
//!
//! Each invocation along x handles one word, so the two forms give the same bytes on any grid.

use std::sync::LazyLock;
use tidegate_core::{
    Access, BindingKind, BindingLayout, Format, ImageLayout, NativeKernel, Numeric, Slot,
};

use crate::{NativeCall, Sim, SimBuilder};

/// Words that one workgroup handles.
pub(super) const GROUP_WORDS: u64 = 64;

/// One module for `add`, `count` and `mix` with addresses. It has no form in Rust.
pub(super) const BY_ADDRESS: &[u8] = include_bytes!("shaders/by_address.spv");
/// Its push constants: the first and the last address, the words, the value and the kernel.
pub(super) type AddressPush = [u32; 7];

/// `by_address.comp` knows them by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Builtin {
    Add,
    Count,
    Mix,
    Paint,
}

impl Builtin {
    pub const ALL: [Self; 4] = [Self::Add, Self::Count, Self::Mix, Self::Paint];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kernel| kernel.name() == name)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Count => "count",
            Self::Mix => "mix",
            Self::Paint => "paint",
        }
    }

    pub const fn spirv(self) -> &'static [u8] {
        match self {
            Self::Add => include_bytes!("shaders/add.spv"),
            Self::Count => include_bytes!("shaders/count.spv"),
            Self::Mix => include_bytes!("shaders/mix.spv"),
            Self::Paint => include_bytes!("shaders/paint.spv"),
        }
    }

    pub const fn bindings(self) -> &'static [BindingLayout] {
        use BindingLayout as Layout;
        const TEXELS: BindingKind =
            BindingKind::StorageImage(ImageLayout::new(2, Numeric::Uint, Some(Format::R32Uint)));
        match self {
            Self::Add => const { &[Layout::storage(0, Access::Write)] },
            Self::Count => const { &[Layout::storage(0, Access::Shared)] },
            Self::Mix => {
                const { &[Layout::storage(0, Access::Read), Layout::storage(1, Access::Write)] }
            }
            Self::Paint => const { &[Layout::new(Slot::new(0, 0), TEXELS, Access::Write)] },
        }
    }

    pub const fn native(self) -> NativeKernel<'static> {
        let size = [GROUP_WORDS as u32, 1, 1];
        NativeKernel::new(self.name(), self.bindings()).push_bytes(4).workgroup_size(size)
    }

    /// The new word of the last binding, from its old one and that of the first binding.
    pub const fn word(self, old: u32, first: u32, value: u32) -> u32 {
        match self {
            Self::Mix => old.wrapping_mul(3).wrapping_add(first).wrapping_add(value),
            _ => old.wrapping_add(value),
        }
    }

    fn run(self, call: &mut NativeCall<'_, '_>) {
        let value = call.push().try_into().map_or(0, u32::from_le_bytes);
        let last = self.bindings().len() as u16 - 1;
        let words = call.count::<u32>(0).min(call.count::<u32>(last));
        for index in 0..words.min(covered_words(call.groups())) {
            let first = if last > 0 { call.load(0, index) } else { 0 };
            call.update(last, index, |old| self.word(old, first, value));
        }
    }

    /// Gives a simulator the Rust forms.
    pub fn install(mut builder: SimBuilder) -> SimBuilder {
        static ALONE: LazyLock<SimBuilder> = LazyLock::new(|| Builtin::add_all(Sim::builder()));
        if !builder.kernels.is_empty() {
            return Self::add_all(builder);
        }
        builder.kernels = ALONE.kernels.clone();
        builder
    }

    fn add_all(builder: SimBuilder) -> SimBuilder {
        let add = |builder: SimBuilder, kernel: Self| {
            builder.kernel(kernel.name(), move |call| kernel.run(call))
        };
        Self::ALL.into_iter().fold(builder, add)
    }
}

/// How many words a grid reaches.
pub(super) fn covered_words(groups: [u32; 3]) -> u64 {
    if groups.contains(&0) { 0 } else { u64::from(groups[0]) * GROUP_WORDS }
}
