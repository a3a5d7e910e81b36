//! Uploads, runs one kernel on Vulkan, and checks the result.

use tidegate::{Context, Dispatch, Limits, Spirv, Stream, Vulkan, include_spirv};

fn main() -> tidegate::Result<()> {
    let mut gpu = Context::new(Vulkan::open()?, Limits::DESKTOP)?;
    // SAFETY: our own shader, which checks its index.
    let spirv = unsafe { Spirv::trusted(include_spirv!("../../../examples/shaders/square.spv")) }?;
    let square = gpu.create_kernel(spirv)?;
    let mut stream = gpu.on(Stream::DEFAULT);
    let values = stream.upload(&[1u32, 2, 3, 4])?;
    stream.dispatch(Dispatch::new(square, [1, 1, 1]).bind(0, values))?;
    let mut squares = [0u32; 4];
    stream.read(values, &mut squares)?;
    assert_eq!(squares, [1, 4, 9, 16]);
    Ok(())
}
