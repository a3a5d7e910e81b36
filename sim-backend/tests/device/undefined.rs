//! Bytes that hold no value: where they come from, and which call they fail.

use tidegate_core::{Buffer, BufferDesc, Context, ErrorKind, Limits, MemoryKind, Result, Stream};
use tidegate_sim::{FindingKind, Profile, Sim};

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
