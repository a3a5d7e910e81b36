//! The products of cooperative matrices that a device computes.

use crate::kernel::ScalarType;

/// One way to compute `result = a * b + c`, where `a` is M by K and `b` is K by N.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MatrixShape {
    /// M, N and K.
    pub extent: [u32; 3],
    /// The components of `a`, `b`, `c` and `result`.
    pub components: [ScalarType; 4],
    /// Whether the addition saturates.
    pub saturating: bool,
    /// The size of the workgroup that holds the matrices; `None` where a subgroup does.
    pub workgroup_invocations: Option<u32>,
    /// Where any multiples of `extent` will do, the largest.
    pub max_extent: Option<u32>,
}

impl MatrixShape {
    /// Matrices of exactly this M, N and K in a subgroup, with one type of factor and one of sum.
    pub const fn new(extent: [u32; 3], factors: ScalarType, sums: ScalarType) -> Self {
        let components = [factors, factors, sums, sums];
        Self {
            extent,
            components,
            saturating: false,
            workgroup_invocations: None,
            max_extent: None,
        }
    }
}
