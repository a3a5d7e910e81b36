//! The core on the null backend, without an allocator: what tidegate alone costs in flash when a
//! program also allocates device memory and uses gates. It also checks sizes past 4 GiB, since it is
//! the one program that runs with 32-bit addresses.
#![no_std]
#![no_main]

use core::mem::MaybeUninit;
use tidegate_conformance::Null;
use tidegate_core::{
    Access, BindingLayout, Buffer, Context, Dispatch, Error, ErrorKind, Limits, NativeKernel,
    Result, Stream, StreamDesc,
};

const LIMITS: Limits = {
    let mut limits = Limits::MICROCONTROLLER;
    limits.blocks = 1;
    limits
};
const ARENA_BYTES: usize = Context::<Null>::arena_bytes(&LIMITS);

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut ARENA: [MaybeUninit<u8>; ARENA_BYTES] = [MaybeUninit::uninit(); ARENA_BYTES];
    board::exit(run(ARENA))
}

fn run(arena: &'static mut [MaybeUninit<u8>]) -> Result<()> {
    let mut gpu = Context::new_in(Null::new(), LIMITS, arena)?;
    let kernel = gpu.create_native_kernel(NativeKernel::new(
        "any",
        &[BindingLayout::storage(0, Access::Write)],
    ))?;
    let (buffer, gate) = (gpu.create_buffer(64)?, gpu.create_gate("start")?);
    let stream = gpu.create_stream(StreamDesc::new())?;
    gpu.on(stream).wait(gate)?;
    for stream in [stream, Stream::DEFAULT] {
        gpu.on(stream).dispatch(Dispatch::<1>::with_capacity(kernel, [1; 3]).bind(0, buffer))?;
    }
    check_huge_sizes(&mut gpu, buffer)?;
    gpu.free(buffer)?;
    gpu.open_gate(gate)?;
    gpu.synchronize()
}

// An arena past the address space has no size that any memory could reach.
const _: () = {
    let mut limits = Limits::DESKTOP;
    (limits.commands, limits.list_commands) = (1 << 22, 1 << 22);
    assert!(Context::<Null>::arena_bytes(&limits) == usize::MAX);
};

/// Each number here would be a valid one if it were cut to 32 bits.
fn check_huge_sizes(gpu: &mut Context<Null>, buffer: Buffer) -> Result<()> {
    const HUGE: u64 = 1 << 32;
    let refusals = [
        (gpu.create_buffer(HUGE + 64).err(), ErrorKind::TooLarge),
        (gpu.on(Stream::DEFAULT).fill(buffer.slice(0..HUGE + 4), 0).err(), ErrorKind::Invalid),
        (gpu.on(Stream::DEFAULT).fill(buffer.slice(HUGE..HUGE + 4), 0).err(), ErrorKind::Invalid),
    ];
    match refusals.iter().position(|(error, kind)| error.map(|error| error.kind()) != Some(*kind)) {
        Some(wrong) => Err(Error::new(ErrorKind::Invalid, "").with_code(wrong as i32)),
        None => Ok(()),
    }
}
