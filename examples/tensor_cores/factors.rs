//! Two square matrices whose product is exact in 32-bit floats, and a check of all of that product.

use half::f16;

/// Factors are multiples of this fraction, from -1 up to 1.
const STEPS: i8 = 64;

pub struct Factors {
    size: usize,
    /// In steps, row by row.
    matrices: [Vec<i8>; 2],
}

fn noise(seed: u32, count: usize) -> impl Iterator<Item = u32> {
    let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    std::iter::successors(Some(seed), next).skip(2).take(count)
}

impl Factors {
    pub fn new(size: usize) -> Self {
        let matrix = |seed| noise(seed, size * size).map(|it| (it >> 25) as i8 - STEPS).collect();
        Self { size, matrices: [1, 2].map(matrix) }
    }

    /// Both matrices, as the bytes of 16-bit floats.
    pub fn halves(&self) -> [Vec<u8>; 2] {
        let half = |&steps: &i8| f16::from_f32(f32::from(steps) / f32::from(STEPS)).to_le_bytes();
        self.matrices.each_ref().map(|matrix| matrix.iter().flat_map(half).collect())
    }

    /// Compares `product * x` with `a * (b * x)` for a random `x` without zeros, in which every
    /// element of the product counts. All sums are exact in 64-bit floats.
    pub fn is_product(&self, product: &[f32]) -> bool {
        fn times<T: Copy + Into<f64>>(matrix: &[T], x: &[f64]) -> Vec<f64> {
            let dot = |row: &[T]| row.iter().zip(x).map(|(&it, x)| it.into() * x).sum();
            matrix.chunks(x.len()).map(dot).collect()
        }
        let x: Vec<_> = noise(3, self.size).map(|it| f64::from((it >> 24) + 1)).collect();
        let [a, b] = &self.matrices;
        let expected = times(a, &times(b, &x)).into_iter().map(|it| it / f64::from(STEPS).powi(2));
        expected.eq(times(product, &x))
    }
}
