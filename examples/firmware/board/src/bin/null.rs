//! The core on the null backend, without an allocator: what tidegate alone costs in flash when a
//! program also allocates device memory and uses gates.
#![no_std]
#![no_main]

use core::mem::MaybeUninit;
use tidegate_conformance::Null;
use tidegate_core::{
    Access, BindingLayout, Context, Dispatch, Limits, NativeKernel, Result, Stream, StreamDesc,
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
    gpu.free(buffer)?;
    gpu.open_gate(gate)?;
    gpu.synchronize()
}
