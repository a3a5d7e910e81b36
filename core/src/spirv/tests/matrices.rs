//! Cooperative matrices against the shapes that a device lists.

use super::*;
use crate::info::MatrixShape;
use crate::kernel::ScalarType::{Float, Sint, Uint};

const BYTES: MatrixShape = MatrixShape::new([16, 8, 32], Sint(8), Sint(32));

/// The kernel, which multiplies signed bytes, with its workgroup's width, M and K. N is 8.
fn kernel(given: &[(u32, u32)]) -> Reflection {
    let given: std::vec::Vec<_> =
        given.iter().map(|&(id, value)| Constant::new(id, value)).collect();
    reflect(include_spirv!("shaders/matrices.spv"), &given).unwrap()
}

#[test]
fn a_product_needs_its_shape_types_and_signs() {
    let kernel = kernel(&[(1, 16), (2, 32)]);
    let halves = MatrixShape::new([16, 8, 32], Float(16), Float(32));
    assert_eq!(kernel.check_matrices(&[halves, BYTES], 32), Ok(()));
    for other in [
        halves,
        MatrixShape::new([16, 8, 32], Uint(8), Uint(32)),
        MatrixShape { extent: [8, 16, 32], ..BYTES },
        MatrixShape { saturating: true, ..BYTES },
        MatrixShape { workgroup_invocations: Some(32), ..BYTES },
    ] {
        assert_eq!(
            refusal(kernel.check_matrices(&[other], 32)),
            "the device cannot multiply cooperative matrices of shape 16x8x32 (MxNxK) from i8 into i32"
        );
    }
}

#[test]
fn a_flexible_shape_takes_its_multiples_up_to_a_limit() {
    let flexible = [MatrixShape { max_extent: Some(64), ..BYTES }];
    let takes = |m| kernel(&[(1, m), (2, 64)]).check_matrices(&flexible, 32).is_ok();
    assert_eq!([0, 16, 24, 64, 80].map(takes), [false, true, false, true, false]);
}

#[test]
fn only_lengths_that_come_from_defaults_are_excused() {
    let takes =
        |given, shape| kernel(given).excusing_defaults().check_matrices(&[shape], 32).is_ok();
    assert!(kernel(&[]).check_matrices(&[BYTES], 32).is_err());
    assert!(takes(&[], BYTES) && takes(&[(1, 16)], BYTES));
    assert!(!takes(&[(1, 8)], BYTES) && !takes(&[], MatrixShape { extent: [16; 3], ..BYTES }));
}

#[test]
fn matrices_need_whole_subgroups() {
    let kernel = kernel(&[(0, 48), (1, 16), (2, 32)]);
    assert!(refusal(kernel.check_matrices(&[BYTES], 32)).ends_with("a multiple of 32, not 48"));
    assert_eq!(kernel.check_matrices(&[BYTES], 16), Ok(()));
    assert!(kernel.needs_full_subgroups() && kernel.features().has(Feature::FullSubgroups));
}
