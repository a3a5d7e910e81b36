//! Cooperative matrices, in every shape of each type that the device lists.

use super::prelude::*;

cases! {
    halves_multiply_in_every_listed_shape [CooperativeMatrix, Float16, Storage16, Memory],
    bfloats_multiply_in_every_listed_shape [BFloat16CooperativeMatrix, Storage16, Memory],
    bytes_multiply_in_every_listed_shape [CooperativeMatrix, Int8, Storage8, Memory],
    a_shape_that_the_device_lacks_is_named [CooperativeMatrix, Float16, Storage16],
}

fn constants(width: u32, [m, n, k]: [u32; 3]) -> [Constant; 4] {
    [(0, width), (1, m), (2, n), (3, k)].map(|(id, value)| Constant::new(id, value))
}

/// Integers from -8 to 7, whose products and sums every type holds exactly.
fn small(seed: u32, count: u32) -> Vec<i32> {
    noise(seed, count as usize).into_iter().map(|byte| i32::from(byte >> 4) - 8).collect()
}

fn encode(values: &[i32], ty: ScalarType) -> Vec<u8> {
    let bits = |value: i32| match (ty, (value as f32).to_bits()) {
        (ScalarType::Sint(_), _) => value as u32,
        (ScalarType::BFloat16, single) => single >> 16,
        (ScalarType::Float(16), single @ 1..) => {
            (single >> 31 << 15) | (((single & i32::MAX as u32) >> 13) - ((127 - 15) << 10))
        }
        (_, single) => single,
    };
    values
        .iter()
        .flat_map(|&it| bits(it).to_le_bytes().into_iter().take(ty.bytes() as usize))
        .collect()
}

fn multiply(
    rig: &Rig<impl Fixture>,
    module: &'static [u8],
    factors: ScalarType,
    sums: ScalarType,
) -> Checked {
    let mut gpu = rig.open()?;
    let mut shapes = gpu.backend().matrix_shapes().to_vec();
    shapes.retain(|shape| *shape == MatrixShape::new(shape.extent, factors, sums));
    require(!shapes.is_empty(), "matrices of these types")?;
    for [m, n, k] in shapes.into_iter().map(|shape| shape.extent) {
        let constants = constants(gpu.info().subgroup_size, [m, n, k]);
        let kernel = gpu.create_kernel(describe(module, "product").constants(&constants))?;
        let (a, b, c) = (small(1, m * k), small(2, n * k), small(3, m * n));
        let rows =
            a.chunks(k as usize).flat_map(|row| b.chunks(k as usize).map(move |it| (row, it)));
        let products =
            rows.map(|(row, column)| row.iter().zip(column).map(|(x, y)| x * y).sum::<i32>());
        let expected: Vec<_> =
            products.zip(&c).map(|(product, term)| 3 * (product + term)).collect();
        let with_ones = |values: &[i32], ty| encode(&[values, &[1; 4]].concat(), ty);
        let mut upload = |values, ty| gpu.on(MAIN).upload(&with_ones(values, ty));
        let buffers = (upload(&a, factors)?, upload(&b, factors)?, upload(&c, sums)?);
        gpu.on(MAIN).launch(kernel, [1; 3], buffers)?;
        assert_eq!(gpu.bytes(buffers.2)?, with_ones(&expected, sums), "{m}x{n}x{k}");
    }
    Ok(())
}

fn halves_multiply_in_every_listed_shape(rig: &Rig<impl Fixture>) -> Checked {
    multiply(rig, shader!("product_of_halves"), ScalarType::Float(16), ScalarType::Float(32))
}

fn bfloats_multiply_in_every_listed_shape(rig: &Rig<impl Fixture>) -> Checked {
    multiply(rig, shader!("product_of_bfloats"), ScalarType::BFloat16, ScalarType::Float(32))
}

fn bytes_multiply_in_every_listed_shape(rig: &Rig<impl Fixture>) -> Checked {
    multiply(rig, shader!("product_of_bytes"), ScalarType::Sint(8), ScalarType::Sint(32))
}

fn a_shape_that_the_device_lacks_is_named(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let odd = constants(gpu.info().subgroup_size, [3, 5, 7]);
    let desc = describe(shader!("product_of_halves"), "product").constants(&odd);
    gpu.refuses(Unsupported, "3x5x7 (MxNxK) from f16 into f32", |gpu| gpu.create_kernel(desc));
    gpu.goes_on()
}
