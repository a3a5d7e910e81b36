//! A mapping that the host uses without telling the device.

use super::*;
use FindingKind::HostHazard;

/// A buffer in a mapped block of its own.
struct Mapped {
    buffer: Id,
    block: Id,
    words: *mut u32,
}

impl Mapped {
    fn new(rig: &mut Rig, coherent: bool) -> Self {
        let types = &rig.device.profile().memory_types;
        let memory = *types.iter().find(|it| it.host_visible && it.coherent == coherent).unwrap();
        let block = rig.device.allocate(&memory, 4096).unwrap();
        let buffer = rig.device.memory.create(Kind::Buffer, BYTES, false);
        rig.device.memory.bind(buffer, block, 0).unwrap();
        // SAFETY: no view is given.
        let words = unsafe { rig.device.map(block, None) }.unwrap().as_ptr().cast();
        Self { buffer, block, words }
    }

    fn write(&self, words: Range<usize>, value: u32) {
        // SAFETY: the block has 1024 words.
        words.for_each(|at| unsafe { self.words.add(at).write(value) });
    }

    /// Reads the first word, as an owner with page traps would let it.
    fn read(&self, rig: &mut Rig) -> u32 {
        if rig.device.hidden(self.block).next().is_some() {
            rig.device.trap(self.block, &(0..1), Some(Access::Read), 4096);
        }
        // SAFETY: as above.
        unsafe { self.words.read() }
    }
}

#[test]
fn a_write_is_found_by_its_bytes_while_the_device_uses_them() {
    for (runs_ahead, words) in
        [(false, "after the command was submitted"), (true, "writes bytes 28..")]
    {
        twins(HostHazard, words, |rig, repaired| {
            let x = Mapped::new(rig, true);
            x.write(0..16, 0);
            let end = rig.submit(0, &[], &[Do::Load(x.buffer, 28..32, Usage::StorageRead)], &[]);
            if runs_ahead {
                rig.device.run_ahead();
            }
            (0..16).filter(|&at| at != 7 || !repaired).for_each(|at| x.write(at..at + 1, 1));
            rig.wait(end);
        });
    }
}

#[test]
fn a_write_to_non_coherent_memory_needs_its_flush() {
    twins(HostHazard, "never flushed", |rig, repaired| {
        let (x, y) = (Mapped::new(rig, false), Mapped::new(rig, true));
        x.write(0..16, 5);
        if repaired {
            rig.device.synchronize(x.block, &(0..4096), true).unwrap();
        }
        rig.run(0, &[Do::Copy(x.buffer, y.buffer, 0..4), barrier(TRANSFER_WRITE, HOST_READ)]);
        assert_eq!(y.read(rig) == 5, repaired);
    });
}

#[test]
fn a_read_needs_the_fence_the_host_barrier_and_the_invalidation() {
    for missing in ["fence", "host barrier", "invalidating"] {
        twins(HostHazard, missing, |rig, repaired| {
            let (x, has) = (Mapped::new(rig, false), |step| repaired || step != missing);
            let commands = [store(x.buffer), barrier(SHADER_WRITE, HOST_READ)];
            let end = rig.submit(0, &[], &commands[..1 + usize::from(has("host barrier"))], &[]);
            rig.device.run_ahead();
            if has("fence") {
                rig.wait(end);
            }
            if has("invalidating") {
                rig.device.synchronize(x.block, &(0..4096), false).unwrap();
            }
            assert_eq!(rig.device.hidden(x.block).next(), (!repaired).then_some(0..4096));
            assert_eq!(x.read(rig), 7);
        });
    }
}

#[test]
fn a_counter_that_the_host_resets_without_reading_it_starts_at_zero_again() {
    for coherent in [false, true] {
        let mut rig = Rig::new(0);
        let (x, y) = (Mapped::new(&mut rig, coherent), Mapped::new(&mut rig, true));
        for _ in 0..3 {
            x.write(0..1, 0);
            rig.device.synchronize(x.block, &(0..4096), true).unwrap();
            let [add, copy] = [Do::Add(x.buffer, 0..4), Do::Copy(x.buffer, y.buffer, 0..4)];
            rig.run(
                0,
                &[add, barrier(SHADER_WRITE, TRANSFER_READ), copy, barrier(EVERYTHING, HOST_READ)],
            );
            assert_eq!(y.read(&mut rig), 1);
        }
        assert_eq!(rig.findings(), []);
    }
}

#[test]
fn a_kernel_finds_no_value_where_the_host_wrote_none() {
    twins(FindingKind::UninitializedRead, "bytes 60..64", |rig, repaired| {
        let x = Mapped::new(rig, true);
        x.write(0..15 + usize::from(repaired), 0);
        rig.run(0, &[load(x.buffer)]);
    });
}
