//! Faults of addresses, arrays of descriptors and cooperative matrices as a program meets them, each
//! beside its repaired twin.

use FindingKind::{
    BadAddress, BarrierDivergence, DataRace, OutOfBounds, ReadOnlyWrite, UndefinedValue,
};
use tidegate_core::{
    Address, Buffer, Context, Format, ImageDesc, Launch, Limits, Result, Sampler, Stream,
};
use tidegate_sim::{FindingKind, LoadSpirv, Profile, Sim};

type Gpu = Context<Sim>;

/// `program` is told whether it is repaired. If not, its first finding has this kind, line and text.
#[track_caller]
fn twins(expected: (FindingKind, u32, &str), program: impl Fn(&mut Gpu, bool) -> Result<()>) {
    let (kind, line, text) = expected;
    for (seed, repaired) in (0..8).map(|run| (run / 2, run % 2 == 0)) {
        let mut gpu = Context::new(Sim::seeded(seed), Limits::EMBEDDED).unwrap();
        let outcome = program(&mut gpu, repaired).and_then(|()| gpu.synchronize());
        let findings = gpu.backend().probe().findings();
        if repaired {
            assert_eq!((outcome, findings), (Ok(()), vec![]));
            continue;
        }
        let found = findings.first().unwrap_or_else(|| panic!("no finding, and {outcome:?}"));
        let lines = &found.kernel.as_ref().unwrap().lines;
        let is_placed = lines.iter().any(|it| it.line == line);
        assert!(found.kind == kind && is_placed && found.message.contains(text), "{found}");
        assert!(outcome.is_err());
    }
}

/// Adds one to the word at a stored address.
fn follow(gpu: &mut Gpu, stored: u64, declared: Address) -> Result<()> {
    let kernel = gpu.load_spirv(include_bytes!("shaders/follow.spv"), "follow")?;
    let (table, declared) = (gpu.on(Stream::DEFAULT).upload(&[stored])?, [declared]);
    gpu.on(Stream::DEFAULT).launch(kernel, Launch::new([1; 3]).declared(&declared), table).map(drop)
}

fn addressed(gpu: &mut Gpu) -> Result<(Buffer, u64)> {
    let buffer = gpu.create_buffer(16)?;
    Ok((buffer, gpu.address(buffer)?))
}

#[test]
fn a_wild_null_or_misaligned_address() {
    type Spoil = fn(u64) -> u64;
    let spoilers: [(_, Spoil); 4] = [
        ("wild: it is byte 16 of", |start| start + 16),
        ("wild: no buffer ever had it", |start| start << 12),
        ("address 0x0,", |_| 0),
        ("is not a multiple of 4. That memory is bytes 0..16 of buffer", |start| start + 2),
    ];
    for (text, spoil) in spoilers {
        twins((BadAddress, 9, text), |gpu, repaired| {
            let (buffer, start) = addressed(gpu)?;
            follow(gpu, if repaired { start + 12 } else { spoil(start) }, Address::write(buffer))
        });
    }
}

#[test]
fn a_stale_address() {
    twins((BadAddress, 9, "stale"), |gpu, repaired| {
        let (old, stale) = addressed(gpu)?;
        gpu.free(old)?;
        let (successor, fresh) = addressed(gpu)?;
        follow(gpu, if repaired { fresh } else { stale }, Address::write(successor))
    });
}

#[test]
fn an_undeclared_buffer_range_or_write() {
    twins((BadAddress, 9, "undeclared"), |gpu, repaired| {
        let ((buffer, start), other) = (addressed(gpu)?, gpu.create_buffer(16)?);
        follow(gpu, start, Address::write(if repaired { buffer } else { other }))
    });
    twins((BadAddress, 9, "undeclared: it starts at byte 8"), |gpu, repaired| {
        let (buffer, start) = addressed(gpu)?;
        follow(gpu, start + 8, Address::write(buffer.slice(..if repaired { 12 } else { 8 })))
    });
    twins(
        (ReadOnlyWrite, 9, "read-only. That memory is bytes 0..16 of `sums`"),
        |gpu, repaired| {
            let (buffer, start) = addressed(gpu)?;
            gpu.label_buffer(buffer, "sums")?;
            follow(
                gpu,
                start,
                if repaired { Address::write(buffer) } else { Address::read(buffer) },
            )
        },
    );
}

#[test]
fn a_missing_element_of_an_open_array() {
    twins((OutOfBounds, 9, "an element of `parts` that is not bound"), |gpu, repaired| {
        let kernel = gpu.load_spirv(include_bytes!("shaders/element.spv"), "element")?;
        let parts = (0..40 + usize::from(repaired)).map(|_| gpu.create_buffer(4));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        gpu.on(Stream::DEFAULT).launch(kernel, [1; 3], (&parts[..], 40u32)).map(drop)
    });
}

#[test]
fn a_finding_names_the_element_and_its_buffer() {
    let text = "of element 1 of `parts`, which has 2 bytes. That memory is bytes 0..2 of `short`";
    twins((OutOfBounds, 9, text), |gpu, repaired| {
        let kernel = gpu.load_spirv(include_bytes!("shaders/element.spv"), "element")?;
        let (long, short) = (gpu.create_buffer(4)?, gpu.create_buffer(4)?);
        gpu.label_buffer(short, "short")?;
        let parts = [long.slice(..), short.slice(..if repaired { 4 } else { 2 })];
        gpu.on(Stream::DEFAULT).launch(kernel, [1; 3], (&parts[..], 1u32)).map(drop)
    });
}

#[test]
fn a_native_kernels_finding_names_its_buffer() -> Result<()> {
    use tidegate_core::{Access, BindingLayout, NativeKernel};
    let sim = Sim::builder().kernel("stray", |call| call.store(0, 1, 0u32)).build()?;
    let (mut gpu, layout) =
        (Context::new(sim, Limits::EMBEDDED)?, [BindingLayout::storage(0, Access::Write)]);
    let kernel = gpu.create_native_kernel(NativeKernel::new("stray", &layout))?;
    let word = gpu.create_buffer(4)?;
    gpu.label_buffer(word, "word")?;
    gpu.on(Stream::DEFAULT).launch(kernel, [1; 3], word)?;
    let report = gpu.synchronize().unwrap_err().to_string();
    assert!(report.contains("lie past its end. That memory is bytes 0..4 of `word`"), "{report}");
    Ok(())
}

fn mark_by_lane(gpu: &mut Gpu, declares: bool, sampler: Sampler) -> Result<()> {
    let kernel = gpu.load_spirv(include_bytes!("shaders/lanes.spv"), "lanes")?;
    let parts = [gpu.create_buffer(4)?, gpu.create_buffer(4)?];
    let marks = gpu.create_image(ImageDesc::new_2d(Format::R32Uint, [1, 1]))?;
    let arguments = (&parts[..], marks, sampler, u32::from(declares));
    gpu.on(Stream::DEFAULT).launch(kernel, [1; 3], arguments).map(drop)
}

#[test]
fn an_index_that_differs_between_lanes_and_does_not_say_so() {
    twins((UndefinedValue, 14, "lacks `nonuniformEXT`"), |gpu, repaired| {
        mark_by_lane(gpu, repaired, Sampler::NEAREST)
    });
}

#[test]
fn a_separate_sampler_is_checked_beside_an_array() {
    let mut gpu = Context::new(Sim::seeded(0), Limits::EMBEDDED).unwrap();
    let refusal = mark_by_lane(&mut gpu, true, Sampler::LINEAR).unwrap_err();
    assert!(refusal.to_string().contains("cannot filter R32Uint"), "{refusal}");
}

#[test]
fn a_fast_math_mode_decides_what_may_be_rearranged() -> Result<()> {
    let sim = Sim::builder().profile(Profile::hostile()).seed(0).build()?;
    let mut gpu = Context::new(sim, Limits::EMBEDDED)?;
    let kernel = gpu.load_spirv(include_bytes!("shaders/strict.spv"), "strict")?;
    let mut stream = gpu.on(Stream::DEFAULT);
    let pair = stream.upload(&[0.5f32; 2])?;
    stream.launch(kernel, [1; 3], pair)?;
    assert_eq!(stream.read_vec::<f32>(pair)?, [0.0, 0.5]);
    Ok(())
}

/// The push constants of `tiles.comp`, and the floats in its two buffers.
#[derive(Clone, Copy)]
struct Tiles {
    first: u32,
    stride: u32,
    lane_step: u32,
    apart: u32,
    lanes: u32,
    waits: bool,
    floats: [u64; 2],
}

#[test]
fn loads_and_stores_of_cooperative_matrices() {
    let floats = [1024, 512];
    let right =
        Tiles { first: 4, stride: 20, lane_step: 0, apart: 256, lanes: 32, waits: true, floats };
    for (expected, wrong) in [
        ((OutOfBounds, 16, "`from`, which has 2300 bytes"), Tiles { floats: [575, 512], ..right }),
        ((OutOfBounds, 21, "`to`, which has 2044 bytes"), Tiles { floats: [576, 511], ..right }),
        ((BadAddress, 16, "8 bytes past a multiple of 16"), Tiles { first: 2, ..right }),
        ((BadAddress, 16, "a stride of 68 bytes"), Tiles { stride: 17, ..right }),
        ((BadAddress, 16, "another start or stride"), Tiles { lane_step: 4, ..right }),
        ((OutOfBounds, 16, "`from`"), Tiles { stride: 1 << 30 | 20, ..right }),
        ((DataRace, 19, "`swapped`"), Tiles { waits: false, ..right }),
        ((DataRace, 21, "`to`"), Tiles { apart: 252, ..right }),
        ((BarrierDivergence, 21, "only 31 of the 32 lanes"), Tiles { lanes: 31, ..right }),
    ] {
        twins(expected, |gpu, repaired| {
            let it = if repaired { right } else { wrong };
            let kernel = gpu.load_spirv(include_bytes!("shaders/tiles.spv"), "tiles")?;
            let values: Vec<_> = (0..it.floats[0]).map(|at| at as f32).collect();
            let (from, to) =
                (gpu.on(Stream::DEFAULT).upload(&values)?, gpu.create_buffer(4 * it.floats[1])?);
            let push = (it.first, it.stride, it.lane_step, it.apart, it.lanes, u32::from(it.waits));
            gpu.on(Stream::DEFAULT).launch(kernel, [1; 3], (from, to, push)).map(drop)
        });
    }
}
