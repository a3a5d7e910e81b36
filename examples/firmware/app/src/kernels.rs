//! The two kernels, as plain functions that each backend wraps in its own way.

use accelerator::{Call, KernelFn};
use tidegate_core::{Access, BindingLayout, NativeKernel};

/// How a kernel reaches its bindings, which hold `i32` values.
pub trait Bindings {
    /// How many values a binding holds.
    fn count(&mut self, binding: usize) -> usize;
    /// Reads a value.
    fn load(&mut self, binding: usize, index: usize) -> i32;
    /// Writes a value.
    fn store(&mut self, binding: usize, index: usize, value: i32);
}

/// The name of [`filter`].
pub const FILTER: &str = "filter";
/// The name of [`sum`].
pub const SUM: &str = "sum";

const fn read(binding: u16) -> BindingLayout {
    BindingLayout::storage(binding, Access::Read)
}

const fn write(binding: u16) -> BindingLayout {
    BindingLayout::storage(binding, Access::Write)
}

pub(crate) const FILTER_DESC: NativeKernel =
    NativeKernel::new(FILTER, &[read(0), read(1), write(2)]);
pub(crate) const SUM_DESC: NativeKernel = NativeKernel::new(SUM, &[read(0), write(1)]);

/// Convolves the samples (binding 1) with the taps (binding 0) into binding 2.
pub fn filter(bindings: &mut impl Bindings) {
    for index in 0..bindings.count(2) {
        let taps = 0..bindings.count(0).min(index + 1);
        let value = taps.map(|tap| bindings.load(0, tap) * bindings.load(1, index - tap)).sum();
        bindings.store(2, index, value);
    }
}

/// Adds up binding 0 into binding 1.
pub fn sum(bindings: &mut impl Bindings) {
    let total = (0..bindings.count(0)).map(|index| bindings.load(0, index)).sum();
    bindings.store(1, 0, total);
}

/// Both, as a board of the accelerator lists them.
pub const ON_ACCELERATOR: &[(&str, KernelFn)] =
    &[(FILTER, |call| filter(&mut Arguments(call))), (SUM, |call| sum(&mut Arguments(call)))];

struct Arguments<'a>(&'a Call);

impl Bindings for Arguments<'_> {
    fn count(&mut self, binding: usize) -> usize {
        self.0.count::<i32>(binding)
    }

    fn load(&mut self, binding: usize, index: usize) -> i32 {
        self.0.load(binding, index)
    }

    fn store(&mut self, binding: usize, index: usize, value: i32) {
        self.0.store(binding, index, value);
    }
}
