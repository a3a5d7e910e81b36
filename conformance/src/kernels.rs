//! The four kernels that every backend supplies, as SPIR-V, as native layouts and as plain Rust.

use tidegate_core::{Access, BindingLayout, KernelDesc, NativeKernel, Spirv};

/// One of the modules in `shaders/`.
macro_rules! shader {
    ($name:literal) => {
        include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".spv")).as_slice()
    };
}
pub(crate) use shader;

/// Takes what [`shader!`] gives.
pub(crate) fn describe(module: &'static [u8], label: &'static str) -> KernelDesc<'static> {
    // SAFETY: our own validated shaders, which the cases launch within their bindings. Those that
    // `TestKernel::spirv` hands out check every index.
    KernelDesc::new(unsafe { Spirv::trusted(module) }.expect("a whole module")).label(label)
}

/// A kernel that the suite asks its [`Fixture`](crate::Fixture) for. Words are `u32`, and wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TestKernel {
    /// Sets each word of binding 0 to `word * base + digit`, whatever the grid. The digit is its
    /// one push constant. The base is constant [`Self::BASE`], or else 10.
    Append,
    /// Sets each word of binding 3 to the sum of those of bindings 0 to 2, whatever the grid.
    Sum,
    /// Adds the number of workgroups to the first word of binding 0.
    Count,
    /// Has no bindings, and does nothing.
    Nothing,
}

/// The bindings of one dispatch, as [`TestKernel::run`] uses them. They may overlap.
pub trait Words {
    /// Returns how many whole words a binding holds.
    fn count(&mut self, binding: u16) -> u64;
    /// Reads a word.
    fn load(&mut self, binding: u16, index: u64) -> u32;
    /// Writes a word.
    fn store(&mut self, binding: u16, index: u64, word: u32);
}

impl TestKernel {
    /// Every kernel.
    pub const ALL: &[Self] = &[Self::Append, Self::Sum, Self::Count, Self::Nothing];
    /// The id of the constant that gives [`Self::Append`] another base.
    pub const BASE: u32 = 1;

    /// Returns the kernel's label, which is also its name as a native kernel.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Append => "append",
            Self::Sum => "sum",
            Self::Count => "count",
            Self::Nothing => "nothing",
        }
    }

    /// The kernel as SPIR-V for Vulkan 1.1. It stays within bindings of any size.
    pub fn spirv(self) -> KernelDesc<'static> {
        let module = match self {
            Self::Append => shader!("append"),
            Self::Sum => shader!("sum"),
            Self::Count => shader!("count"),
            Self::Nothing => shader!("nothing"),
        };
        describe(module, self.name())
    }

    /// Returns the kernel's layout, for a backend that knows it by [`Self::name`].
    pub fn native(self) -> NativeKernel<'static> {
        const ONE: &[BindingLayout] = &[BindingLayout::storage(0, Access::Write)];
        const FOUR: &[BindingLayout] = &[
            BindingLayout::storage(0, Access::Read),
            BindingLayout::storage(1, Access::Read),
            BindingLayout::storage(2, Access::Read),
            BindingLayout::storage(3, Access::Write),
        ];
        let with = |bindings| NativeKernel::new(self.name(), bindings);
        match self {
            Self::Append => with(ONE).push_bytes(4).workgroup_size([4, 1, 1]),
            Self::Sum => with(FOUR).workgroup_size([4, 1, 1]),
            Self::Count => with(ONE).workgroup_size([4, 2, 1]),
            Self::Nothing => with(&[]),
        }
    }

    /// Runs a whole dispatch on the host. `base` is the value of [`Self::BASE`], if it was given.
    pub fn run(self, groups: [u32; 3], push: &[u8], base: Option<u32>, words: &mut dyn Words) {
        match self {
            Self::Append => {
                let digit = push.first_chunk().copied().map_or(0, u32::from_ne_bytes);
                for index in 0..words.count(0) {
                    let shifted = words.load(0, index).wrapping_mul(base.unwrap_or(10));
                    words.store(0, index, shifted.wrapping_add(digit));
                }
            }
            Self::Sum => {
                for index in 0..words.count(3) {
                    let terms = [0, 1, 2].map(|binding| words.load(binding, index));
                    words.store(3, index, terms.into_iter().fold(0, u32::wrapping_add));
                }
            }
            Self::Count => {
                let count = words.load(0, 0);
                words.store(
                    0,
                    0,
                    count.wrapping_add(groups.into_iter().fold(1, u32::wrapping_mul)),
                );
            }
            Self::Nothing => {}
        }
    }
}
