//! What several fuzz targets share.

pub mod module;

/// Choices from a seed, for mutators and for inputs that have few bytes to spare.
pub struct Dice(pub u64);

impl Dice {
    /// A number below `bound`, or 0 if that is 0.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 32) as usize % bound.max(1)
    }

    /// One of `options`, which is not empty.
    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }
}

/// Ends a mutator: puts as much of `mutant` as fits in place of the input, and gives its size.
pub fn replace_input(input: &mut [u8], max_size: usize, mutant: &[u8]) -> usize {
    let size = mutant.len().min(max_size);
    input[..size].copy_from_slice(&mutant[..size]);
    size
}
