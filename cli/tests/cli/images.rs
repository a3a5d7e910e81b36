//! Images and samplers on the command line.

use crate::harness::{Folder, npy, on_both_backends};

on_both_backends!(images_take_their_shape_from_flags_or_arrays);

const IMAGES: &str = "images.spv --groups 3,2 --bind 0=f32:1,2,3,4,5,6 --image 0=3x2 --image 1=3x2";

fn images_take_their_shape_from_flags_or_arrays(backend: &str) {
    let folder = Folder::new();
    let clamped = folder.run(&format!("run {IMAGES} {backend} --print 1:f32")).exits(0);
    assert_eq!(clamped.stdout, "1: 4.0 6.0 6.0 10.0 12.0 12.0\n");
    folder.write("in.npy", &npy("|u1", "2, 3", &[0u8, 255, 0, 255, 0, 0]));
    let flags = "--bind 0=in.npy --sampler 0=nearest,repeat --image 1=3x2 --out 1=out.npy";
    folder.run(&format!("run images.spv --groups 3,2 {backend} {flags}")).succeeds_silently();
    let written = folder.read::<u8>("out.npy");
    let header = String::from_utf8_lossy(&written);
    assert!(header.contains("'<f4'") && header.contains("(2,3,)"), "{header}");
    assert!(written.ends_with(bytemuck::cast_slice(&[2f32, 0., 0., 0., 0., 2.])));
}

#[test]
fn check_compares_images() {
    let (folder, check) = (Folder::new(), format!("check {IMAGES} --seeds 1 --expect 1=f32:4,6,6"));
    folder.run(&format!("{check},10,12,12")).exits(0);
    assert!(folder.run(&format!("{check},10,12,8")).exits(1).stdout.contains("element 5"));
}

#[test]
fn an_image_that_is_not_fully_or_rightly_described_is_refused() {
    let folder = Folder::new();
    for (from, to, cause) in [
        ("--image 0=3x2", "", "give its size with --image"),
        ("0=3x2", "0=3x2x1", "has 2 dimensions, not 3"),
        ("0=3x2", "0=3x0", "sizes above 0"),
        ("0=3x2", "0=3x2:Rgb7", "`Rgb7` is not one of R8Unorm"),
        ("0=3x2", "0=3x2:rg32float", "take 48 bytes, but 24 are given"),
        ("f32:1,2,3,4,5,6", "zeros:24", "end --image with :FORMAT"),
        ("1=3x2", "1=4000000x4000000", "max_allocation_bytes"),
        ("1=3x2", "1=3x2 --sampler 1=linear", "takes no --sampler"),
        ("1=3x2", "1=3x2 --sampler 0=linear,wrap", "`wrap` is not one of"),
    ] {
        folder.run(&format!("run {} --backend sim", IMAGES.replace(from, to))).exits(2).says(cause);
    }
}
