//! Blurs a series of frames on two streams: one moves frames while the other filters.
//!
//! Two sets of images take turns. With `Policy::Explicit` only events order the streams, as in CUDA;
//! take a wait out and the simulator reports it. Pass `sim` to run there even if there is a device.

use tidegate::{
    AnyBackend, Config, Context, Dispatch, Event, Format, ImageDesc, Limits, Policy, Result, Sim,
    Spirv, StreamDesc, Transfer, include_spirv,
};

const WIDTH: u32 = 100;
const HEIGHT: u32 = 60;
const FRAMES: u32 = 8;

fn brightness(frame: u32, x: u32, y: u32) -> u32 {
    (x * x + 7 * y * (frame + 1)) % 256
}

fn blurred_brightness(frame: u32, x: u32, y: u32) -> u32 {
    let taps = |at: u32, size: u32| [at.saturating_sub(1), at, at, (at + 1).min(size - 1)];
    let row = |y| taps(x, WIDTH).map(|x| brightness(frame, x, y));
    taps(y, HEIGHT).into_iter().flat_map(row).sum::<u32>() / 16
}

fn draw(frame: u32, texel: fn(u32, u32, u32) -> u32) -> Vec<u32> {
    (0..WIDTH * HEIGHT).map(|at| texel(frame, at % WIDTH, at / WIDTH)).collect()
}

fn main() -> Result<()> {
    let simulate = std::env::args().any(|argument| argument == "sim");
    let backend = if simulate { Sim::seeded(1).into() } else { AnyBackend::auto()? };
    let mut gpu = Context::new(backend, Config::new(Limits::MOBILE).policy(Policy::Explicit))?;
    // SAFETY: our own validated shader, which checks its position.
    let blur = gpu.create_kernel(unsafe { Spirv::trusted(include_spirv!("shaders/blur.spv")) }?)?;
    let (moving, filtering) =
        (gpu.create_stream(StreamDesc::new())?, gpu.create_stream(StreamDesc::new())?);
    let desc = ImageDesc::new_2d(Format::R32Uint, [WIDTH, HEIGHT]);
    let sources = [gpu.create_image(desc)?, gpu.create_image(desc)?];
    let results = [gpu.create_image(desc)?, gpu.create_image(desc)?];
    let packed = gpu.create_buffer(desc.packed_bytes())?;

    let mut filtered = [Event::COMPLETE; 2];
    let (mut read, mut output) = (None, vec![0u32; (WIDTH * HEIGHT) as usize]);
    // Each round uploads and filters one frame, downloads the one before, and checks the one before that.
    for frame in 0..FRAMES + 2 {
        let (this, last) = (frame as usize % 2, (frame as usize + 1) % 2);
        if frame < FRAMES {
            // This set's last download is earlier on the same stream, so the event covers it too.
            let uploaded = gpu.on(moving).write_image(sources[this], &draw(frame, brightness))?;
            gpu.on(filtering).wait(uploaded)?;
            let mut dispatch = Dispatch::global(blur, [WIDTH, HEIGHT, 1]);
            filtered[this] = gpu
                .on(filtering)
                .dispatch(dispatch.bind(0, sources[this]).bind(1, results[this]))?;
        }
        let earlier = read.take();
        if (1..=FRAMES).contains(&frame) {
            let mut stream = gpu.on(moving);
            stream.wait(filtered[last])?;
            stream.transfer(Transfer::copy_from_image(results[last], packed))?;
            read = Some(stream.read_async(packed)?);
        }
        gpu.flush()?;
        if let Some(earlier) = earlier {
            gpu.take(earlier, &mut output)?;
            assert!(output == draw(frame - 2, blurred_brightness), "frame {} is wrong", frame - 2);
        }
    }
    println!("blurred {FRAMES} frames on {}; every texel is right", gpu.backend());
    Ok(())
}
