//! Reads that name the event whose data they expect.

use crate::{lines, open};
use tidegate::sim::testkit::{Check, Outcome};
use tidegate::sim::{Finding, FindingKind};
use tidegate::{Buffer, BufferDesc, Context, ErrorKind, Event, Sim, Stream, StreamDesc};

type Gpu = Context<Sim>;

/// Fills the first word of a ring with 1, lets `meanwhile` happen, and reads that word. There is no
/// check around it, and the policy is the default.
fn findings(meanwhile: impl Fn(&mut Gpu, Buffer, Event) -> tidegate::Result<()>) -> Vec<Finding> {
    let sim = Sim::seeded(1);
    let (probe, mut gpu) = (sim.probe(), open(sim).unwrap());
    let ring = gpu.create_buffer(BufferDesc::readback(1024).label("ring")).unwrap();
    let filled = gpu.on(Stream::DEFAULT).fill(ring.slice(..4), 1).unwrap();
    meanwhile(&mut gpu, ring, filled).unwrap();
    gpu.flush().unwrap();
    let read = gpu.map_read_after(filled, ring.slice(..4), |words: &[u32]| words[0]);
    let expected = if probe.findings().is_empty() { Ok(1) } else { Err(ErrorKind::Finding) };
    assert_eq!(read.map_err(|error| error.kind()), expected);
    probe.findings()
}

#[test]
fn a_command_a_replay_or_a_mapping_overwrites_a_slot() {
    let line = line!();
    let by_command = findings(|gpu, ring, _| gpu.on(Stream::DEFAULT).fill(ring, 2).map(drop));
    let by_mapping = findings(|gpu, ring, _| gpu.map_write(ring, |bytes| bytes.fill(2u8)));
    let by_replay = findings(|gpu, ring, _| {
        let list = gpu.create_list("again", |list| list.fill(ring, 2).map(drop))?;
        gpu.on(Stream::DEFAULT).run(list)
    });
    for (found, writer) in [(by_command, line + 1), (by_mapping, line + 2), (by_replay, line + 5)] {
        let [finding] = &found[..] else { panic!("{found:#?}") };
        assert_eq!((finding.kind, &finding.bytes), (FindingKind::Overwritten, &Some(0..4)));
        let [fill, write, read] = lines(finding)[..] else { panic!("{finding}") };
        assert_eq!((write, read), (writer, fill + 3));
    }
}

#[test]
fn a_write_elsewhere_or_one_that_never_ran_overwrites_nothing() {
    let elsewhere = findings(|gpu, ring, _| {
        gpu.on(Stream::DEFAULT).fill(ring.slice(4..), 2)?;
        gpu.map_write(ring.slice(512..), |bytes| bytes.fill(2u8))
    });
    let cancelled = findings(|gpu, ring, filled| {
        let list = gpu.create_list("again", |list| list.fill(ring, 2).map(drop))?;
        let gate = gpu.create_gate("frame")?;
        gpu.on(Stream::DEFAULT).wait(gate).and(gpu.on(Stream::DEFAULT).fill(ring, 2))?;
        let last = gpu.on(Stream::DEFAULT).replay(list)?;
        assert_eq!(gpu.cancel(filled, last)?, 2);
        gpu.open_gate(gate)
    });
    let failed = findings(|gpu, ring, _| {
        let (gate, other) = (gpu.create_gate("input")?, gpu.create_stream(StreamDesc::new())?);
        gpu.on(other).wait(gate).and(gpu.on(other).fill(ring, 2))?;
        gpu.fail_gate(gate, 1)
    });
    assert_eq!([elsewhere, cancelled, failed], [[], [], []]);
}

#[test]
fn data_of_the_host_goes_by_the_gate_that_it_then_opened() {
    let line = line!();
    let program = |sim, writes_again| -> Outcome {
        let mut gpu = open(sim)?;
        let slot = gpu.create_buffer(BufferDesc::upload(4))?;
        gpu.on(Stream::DEFAULT).fill(slot, 0)?;
        let _stays_closed = gpu.create_gate("shutdown")?;
        let decoded = gpu.create_gate("decoded")?;
        gpu.map_write(slot, |bytes| bytes.fill(1u8))?;
        gpu.open_gate(decoded)?;
        if writes_again {
            gpu.map_write_unlocked(slot, |bytes| bytes.fill(2u8))?;
        }
        Ok(gpu.map_read_unlocked_after(decoded, slot, |_: &[u8]| ())?)
    };
    let check = Check::new().seeds(0..2);
    check.run(|sim| program(sim, false));
    let failure = check.try_run(|sim| program(sim, true)).unwrap_err();
    assert_eq!(failure.kind(), FindingKind::Overwritten);
    assert_eq!(lines(&failure.findings()[0]), [6, 10, 12].map(|at| line + at));
}
