//! Bytes that hold no value: where they come from, and which call they fail.

use tidegate_core::{
    Access, BindingLayout, Buffer, BufferDesc, Context, Dispatch, ErrorKind, Limits, MemoryKind,
    NativeKernel, Result, Stream,
};
use tidegate_sim::{FindingKind, LoadSpirv, Profile, Sim};

const MAIN: Stream = Stream::DEFAULT;

fn open(profile: Profile, seed: u64) -> Context<Sim> {
    let sim = Sim::builder().profile(profile).seed(seed).build().unwrap();
    Context::new(sim, Limits::MOBILE).unwrap()
}

fn kinds(gpu: &Context<Sim>) -> Vec<FindingKind> {
    gpu.backend().probe().findings().iter().map(|found| found.kind).collect()
}

#[test]
fn every_kind_of_read_fails_itself_and_not_the_next_call() -> Result<()> {
    type Read = fn(&mut Context<Sim>, Buffer) -> Result<()>;
    let blocking: Read = |gpu, from| gpu.on(MAIN).read_vec::<u32>(from).map(drop);
    let taken: Read = |gpu, from| {
        let read = gpu.on(MAIN).read_async(from)?;
        gpu.take(read, &mut [0u32; 2])
    };
    let mapped: Read = |gpu, from| gpu.map_read(from, |_: &[u32]| ());
    let (device, host) = (MemoryKind::Device, MemoryKind::Readback);
    for (kind, read) in [(device, blocking), (host, blocking), (device, taken), (host, mapped)] {
        for profile in Profile::all() {
            let mut gpu = open(profile, 1);
            let undefined = gpu.create_buffer(BufferDesc::new(kind, 8).uninitialized())?;
            let zeros = gpu.create_buffer(BufferDesc::new(kind, 8))?;
            assert_eq!(read(&mut gpu, undefined).map_err(|it| it.kind()), Err(ErrorKind::Finding));
            assert_eq!(read(&mut gpu, zeros), Ok(()));
            assert_eq!(kinds(&gpu), [FindingKind::UninitializedRead]);
        }
    }
    Ok(())
}

#[test]
fn a_buffer_that_takes_over_a_freed_one_holds_no_value_until_it_is_written() -> Result<()> {
    const BYTES: u64 = 1 << 20;
    for (profile, seed) in Profile::all().into_iter().zip(0..) {
        let mut gpu = open(profile, seed);
        let kept = gpu.create_buffer(8)?;
        let mut stream = gpu.on(MAIN);
        let first = stream.alloc(BYTES)?;
        stream.fill(first, 1)?;
        stream.copy(first.slice(8..16), kept)?;
        stream.free(first)?;
        let second = stream.alloc(BufferDesc::device(BYTES).uninitialized())?;
        stream.fill(second.slice(..8), 2)?;
        assert_eq!(stream.read_vec(kept), Ok(vec![1u32; 2]));
        assert_eq!(stream.read_vec(second.slice(..8)), Ok(vec![2u32; 2]));
        assert!(stream.read_vec::<u32>(second.slice(8..16)).is_err());
        assert_eq!(kinds(&gpu), [FindingKind::UninitializedRead]);
    }
    Ok(())
}

#[test]
fn a_value_that_a_kernel_stored_keeps_its_lines_through_copies_until_it_is_overwritten()
-> Result<()> {
    for ending in ["read", "left", "native", "overwritten"] {
        let sim = Sim::builder().kernel("load", |call| _ = call.load::<u32>(0, 5)).build()?;
        let (probe, mut gpu) = (sim.probe(), Context::new(sim, Limits::MOBILE)?);
        let divide = gpu.load_spirv(include_bytes!("shaders/divide.spv"), "divide")?;
        let load = [BindingLayout::storage(0, Access::Read)];
        let load = gpu.create_native_kernel(NativeKernel::new("load", &load))?;
        let (first, second) = (gpu.create_buffer(8)?, gpu.create_buffer(32)?);
        let mut stream = gpu.on(MAIN);
        stream.dispatch(Dispatch::new(divide, [1; 3]).bind(0, first))?;
        stream.copy(first, second.slice(16..24))?;
        stream.fill(first, 0)?;
        assert_eq!(stream.read_vec(second.slice(..20)), Ok(vec![0u32; 5]));
        match ending {
            "read" => assert!(stream.read_vec::<u32>(second).is_err()),
            "native" => _ = stream.dispatch(Dispatch::new(load, [1; 3]).bind(0, second))?,
            "overwritten" => _ = stream.fill(second.slice(20..24), 1)?,
            _ => {}
        }
        _ = gpu.synchronize();
        if matches!(ending, "left" | "overwritten") {
            probe.report_stored_undefined();
        }
        let expected = (ending != "overwritten").then_some(FindingKind::UndefinedValue);
        assert_eq!(kinds(&gpu), expected.as_slice(), "{ending}");
        for finding in probe.findings() {
            assert!(finding.message.contains("bytes 20..24"), "{finding}");
            let lines = finding.kernel.map(|site| (site.line, site.used_line));
            assert_eq!(lines, (ending != "native").then_some((Some(7), Some(8))));
        }
    }
    Ok(())
}
