//! Real kernels give the answers that the host computes.

use crate::harness::{Folder, npy, on_both_backends};
use half::f16;

on_both_backends!(tiled_matrix_product, narrow_storage, float_controls);

/// Integers in `-range..range` without a pattern that a kernel could exploit.
fn scattered(count: u32, range: u32) -> Vec<i32> {
    let mix = |at: u32| (at + 1).wrapping_pow(3).wrapping_mul(0x9e37_79b9) >> 8;
    (0..count).map(|at| (mix(at) % (2 * range)) as i32 - range as i32).collect()
}

fn tiled_matrix_product(backend: &str) {
    let (rows, inner, columns) = (19, 37, 23);
    // Small integers keep every sum exact, in any order.
    let values: Vec<f32> = scattered(37 * (19 + 23), 8).iter().map(|&value| value as f32).collect();
    let (a, b) = values.split_at(rows * inner);
    let cell = |at: usize| {
        (0..inner).map(move |k| a[at / columns * inner + k] * b[k * columns + at % columns])
    };
    let expected: Vec<f32> = (0..rows * columns).map(|at| -0.5 * cell(at).sum::<f32>()).collect();
    let folder = Folder::new();
    folder.write("a.npy", &npy("<f4", "19, 37", a));
    folder.write("b.bin", b);
    for tile in [4, 16] {
        let (across, down) = (columns.div_ceil(tile), rows.div_ceil(tile));
        folder
            .run(&format!(
                "run matmul.spv {backend} --groups {across},{down} --spec 0={tile} --spec 1={tile} \
             --spec TILE={tile} --spec 3=0.5 --spec 4=true --bind 0=a.npy --bind 1=b.bin \
             --bind 2=zeros:1748 --bind 1.0=u32:19,37,23 --out 2=c{tile}"
            ))
            .succeeds_silently();
        assert_eq!(folder.read::<f32>(&format!("c{tile}")), expected);
    }
}

fn narrow_storage(backend: &str) {
    let folder = Folder::new();
    let bytes: Vec<i8> = scattered(101, 128).iter().map(|&value| value as i8).collect();
    let quarters = |factor: i8| f16::from_f32(0.25 * f32::from(factor)).to_bits();
    folder.write("bytes", &bytes);
    folder.write("halves", &[quarters(1); 101]);
    folder
        .run(&format!(
            "run narrow.spv {backend} --groups 4 --push u32:101 --bind 0=bytes --bind 1=halves \
         --bind 2=zeros:202 --out 0=bytes --out 1=halves --out 2=shorts"
        ))
        .succeeds_silently();
    assert!(folder.read::<i8>("bytes").into_iter().eq(bytes.iter().map(|&byte| !byte)));
    assert!(folder.read::<u16>("halves").into_iter().eq(bytes.iter().map(|&byte| quarters(byte))));
    assert!(
        folder
            .read::<i16>("shorts")
            .into_iter()
            .eq(bytes.iter().map(|&byte| i16::from(byte) * 200))
    );
}

fn float_controls(backend: &str) {
    let folder = Folder::new();
    // Two ties, an infinity, and a zero with its sign.
    let flags = "--groups 1 --bind 0=f32:2049,2051,inf,-0 --bind 1=zeros:8 --out 1=halves";
    folder.run(&format!("run rounding.spv {backend} {flags}")).succeeds_silently();
    assert_eq!(folder.read::<u16>("halves"), [0x6800, 0x6802, 0x7c00, 0x8000]);
    let needed = &folder.run("inspect rounding.spv --json").json()["entry_points"][0]["features"];
    for feature in ["RoundToEven16", "SpecialFloats32"] {
        assert!(needed.as_array().unwrap().contains(&feature.into()), "{needed}");
    }
}

#[test]
fn subnormals_are_kept_where_the_profile_offers_that() {
    let (folder, run) =
        (Folder::new(), "run subnormals.spv --groups 1 --bind 0=u32:6 --print 0:u32");
    assert_eq!(folder.run(&format!("{run} --device discrete")).exits(0).stdout, "0: 3\n");
    folder.run(&format!("{run} --device phone")).exits(2).says("does not support Subnormals32");
}
