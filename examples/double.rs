//! Doubles a million floats on a GPU, or else on the simulator, and checks every one.

use tidegate::{AnyBackend, Context, Dispatch, Limits, Spirv, Stream, include_spirv};

fn main() -> tidegate::Result<()> {
    let mut gpu = Context::new(AnyBackend::auto()?, Limits::DESKTOP)?;
    // SAFETY: our own validated shader, which checks its index.
    let double =
        gpu.create_kernel(unsafe { Spirv::trusted(include_spirv!("shaders/double.spv")) }?)?;

    let input: Vec<f32> = (0..1_000_000).map(|i| i as f32).collect();
    let mut stream = gpu.on(Stream::DEFAULT);
    let data = stream.upload(&input)?;
    stream.dispatch(Dispatch::global(double, [input.len() as u32, 1, 1]).bind(0, data))?;
    let output: Vec<f32> = stream.read_vec(data)?;

    assert!(output.iter().copied().eq(input.iter().map(|value| value * 2.0)));
    println!("doubled {} floats on {}; all are right", output.len(), gpu.backend());
    Ok(())
}
