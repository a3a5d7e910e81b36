//! Multiplies 4096 by 4096 matrices of 16-bit floats on tensor cores, and checks the result.
//!
//! The simulator first checks the kernel on a small size. A software device skips the full size.

#[path = "tensor_cores/factors.rs"]
mod factors;

use factors::Factors;
use tidegate::ScalarType::Float;
use tidegate::vk::AdapterKind;
use tidegate::{
    AnyBackend, Backend, Constant, Context, ErrorKind, Feature, KernelDesc, Limits, MatrixShape,
    Result, Sim, Spirv, Stream, Vulkan, include_spirv,
};

/// Rows and columns of the result that one workgroup computes, and its subgroups, as in the kernel.
const BLOCK: [u32; 2] = [128, 64];
const SUBGROUPS: u32 = 4;
const SMALL: u32 = 128;

fn multiply(backend: AnyBackend, size: u32, rounds: u32) -> Result<()> {
    let usable =
        |shape: &&MatrixShape| **shape == MatrixShape::new(shape.extent, Float(16), Float(32));
    let shapes = backend.matrix_shapes().iter().filter(usable).map(|shape| shape.extent);
    let Some([m, n, k]) = shapes.max() else {
        println!("{backend} has no cooperative matrices of 16-bit floats");
        return Ok(());
    };
    let mut gpu = Context::new(backend, Limits::DESKTOP)?;
    let lanes = gpu.info().subgroup_size;
    let constants =
        [(0, SUBGROUPS * lanes), (1, m), (2, n), (3, k)].map(|(id, it)| Constant::new(id, it));
    // SAFETY: our own validated shader, on whole blocks of matrices of the size that it is given.
    let shader = unsafe { Spirv::trusted(include_spirv!("shaders/tensor.spv")) }?;
    let mut desc = KernelDesc::new(shader).constants(&constants);
    if gpu.info().features.has(Feature::SubgroupSizeControl) {
        desc = desc.subgroup_size(lanes);
    }
    let kernel = gpu.create_kernel(desc)?;

    let factors = Factors::new(size as usize);
    let [a, b] = factors.halves().map(|bytes| gpu.on(Stream::DEFAULT).upload(&bytes));
    let arguments = (a?, b?, gpu.create_buffer(4 * u64::from(size * size))?, size);
    let mut stream = gpu.on(Stream::DEFAULT);
    // The first product also sets its buffer to zero, and so is not timed.
    let grid = [size / BLOCK[0] * size / BLOCK[1], 1, 1];
    stream.launch(kernel, grid, arguments)?;
    let start = stream.record_timed()?;
    for _ in 0..rounds {
        stream.launch(kernel, grid, arguments)?;
    }
    let end = stream.record_timed()?;
    assert!(factors.is_product(&stream.read_vec(arguments.2)?), "the product is wrong");

    print!("{size} by {size} in tiles of {m}x{n}x{k} on {}: right", gpu.backend());
    if rounds > 0 {
        let seconds = gpu.elapsed(start, end)?.as_secs_f64() / f64::from(rounds);
        let rate = 2.0 * f64::from(size).powi(3) / seconds / 1e12;
        print!(", in {:.3} ms, which is {rate:.1} TFLOP/s", seconds * 1e3);
    }
    println!();
    Ok(())
}

fn main() -> Result<()> {
    multiply(Sim::seeded(1).into(), SMALL, 0)?;
    match Vulkan::open() {
        Ok(device) if device.adapter().kind() == AdapterKind::Cpu => Ok(()),
        Ok(device) => multiply(device.into(), 4096, 50),
        Err(error) if error.kind() == ErrorKind::NoDevice => Ok(()),
        Err(error) => Err(error),
    }
}
