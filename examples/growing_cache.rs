//! Replays one list while the cache that it reads grows, as a language model's does with each token.
//!
//! Each step updates the list's row count, and its binding when the cache has moved to a larger
//! buffer. The host waits only at the end. Pass `sim` to use the simulator even if there is a device.

use tidegate::{
    AnyBackend, Buffer, Context, Dispatch, Kernel, Limits, Result, Sim, Spirv, Stream,
    include_spirv,
};

const WIDTH: u32 = 48;
const ROWS: u32 = 40;
const ROW_BYTES: u64 = 4 * WIDTH as u64;

fn recall(kernel: Kernel, cache: Buffer, next: Buffer, rows: &u32) -> Dispatch<'_> {
    Dispatch::global(kernel, [WIDTH, 1, 1]).bind(0, cache).bind(1, next).push(rows).clone()
}

fn expected() -> Vec<u32> {
    let mut cache: Vec<u32> = Vec::new();
    for at in 0..ROWS * WIDTH {
        let (rows, column) = (at / WIDTH, at % WIDTH);
        let term =
            |row: u32| cache[(row * WIDTH + (column + row) % WIDTH) as usize].wrapping_mul(row + 1);
        cache.push((0..rows).map(term).fold(column, u32::wrapping_add));
    }
    cache
}

fn main() -> Result<()> {
    let backend = match std::env::args().nth(1).as_deref() {
        Some("sim") => Sim::seeded(1).into(),
        _ => AnyBackend::auto()?,
    };
    let mut gpu = Context::new(backend, Limits::MOBILE)?;
    // SAFETY: our own validated shader, which checks its indices.
    let kernel =
        gpu.create_kernel(unsafe { Spirv::trusted(include_spirv!("shaders/recall.spv")) }?)?;
    let (mut cache, next) = (gpu.create_buffer(4 * ROW_BYTES)?, gpu.create_buffer(ROW_BYTES)?);
    let step =
        gpu.create_list("step", |list| list.dispatch(&recall(kernel, cache, next, &0)).map(drop))?;

    let mut moves = 0;
    for rows in 0..ROWS {
        let used = u64::from(rows) * ROW_BYTES;
        if used == gpu.buffer_bytes(cache)? {
            let larger = gpu.create_buffer(2 * used)?;
            gpu.on(Stream::DEFAULT).copy(cache, larger)?;
            // Pending runs keep the old buffer until they have finished.
            gpu.free(std::mem::replace(&mut cache, larger))?;
            moves += 1;
        }
        gpu.update_list(step, 0, &recall(kernel, cache, next, &rows))?;
        let mut stream = gpu.on(Stream::DEFAULT);
        stream.replay(step)?;
        stream.copy(next, cache.slice(used..))?;
    }

    let used = cache.slice(..u64::from(ROWS) * ROW_BYTES);
    assert!(gpu.on(Stream::DEFAULT).read_vec::<u32>(used)? == expected(), "the cache is wrong");
    println!(
        "{ROWS} replays on {}, with {moves} moves of the cache; every row is right",
        gpu.backend()
    );
    Ok(())
}
