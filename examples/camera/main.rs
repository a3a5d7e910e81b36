//! A threaded camera pipeline with back-pressure, cancellation and recovery from device loss.
//!
//! `cargo run --example camera` films on a GPU, or else on the simulator, and loses the device halfway.
//! `cargo test --example camera --features threads` runs the same code under the test kit.

mod pipeline;
#[cfg(all(test, feature = "threads"))]
mod tests;

#[cfg(not(all(test, feature = "threads")))]
use std::thread;
#[cfg(all(test, feature = "threads"))]
use tidegate::sim::testkit::thread;

use pipeline::{Capture, Display, Raw};
use std::time::Duration;
use tidegate::{AnyBackend, Result, SendBackend};
use tidegate_conformance::Faulty;

/// The raw data that the sensor gives for a frame.
fn raw(frame: usize) -> Raw {
    std::array::from_fn(|pixel| (7 * frame + pixel) as u8)
}

/// The pixels that the display must get for that frame.
fn exposed(frame: usize) -> Vec<f32> {
    raw(frame).map(|value| 2.0 * f32::from(value)).into()
}

/// Captures on one thread, which tries to cancel every third frame, and checks the pictures on another.
/// Returns how many frames were cancelled in time.
fn film<B: SendBackend>(
    (mut capture, display): (Capture<B>, Display<B>),
    frames: usize,
    before_frame: impl Fn(usize) + Send,
) -> Result<usize> {
    thread::scope(|scope| {
        let sensor = scope.spawn(move || {
            let mut cancelled = Vec::new();
            for number in 0..frames {
                before_frame(number);
                let Some(frame) = capture.capture(raw(number), Duration::MAX)? else { break };
                cancelled.push(number % 3 == 2 && frame.cancel());
            }
            Result::<_>::Ok(cancelled)
        });
        let pictures = display.collect::<Result<Vec<_>>>();
        let cancelled = sensor.join().expect("the sensor does not panic")?;
        let expected = (0..frames).zip(&cancelled).map(|(at, gone)| (!gone).then(|| exposed(at)));
        assert_eq!((pictures?, cancelled.len()), (expected.collect(), frames));
        Ok(cancelled.iter().filter(|&&gone| gone).count())
    })
}

fn main() -> Result<()> {
    const FRAMES: usize = 120;
    let backend = AnyBackend::auto()?;
    println!("filming on {backend}");
    // A real device cannot be lost on demand, so this wrapper makes every call report a loss.
    let backend = Faulty::new(backend);
    let control = backend.control();
    let halves = pipeline::pipeline(backend, || {
        println!("the device is lost; opening another");
        AnyBackend::auto().map(Faulty::new)
    })?;
    let cancelled = film(halves, FRAMES, |frame| {
        if frame == FRAMES / 2 {
            control.lose_device();
        }
    })?;
    println!(
        "{} frames were right and in order, and {cancelled} were cancelled",
        FRAMES - cancelled
    );
    Ok(())
}
