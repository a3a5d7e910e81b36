//! Each kind of finding: a faulty case that is reported, and its repaired twin that is not.
#![allow(clippy::undocumented_unsafe_blocks, reason = "see the rig")]

use crate::rig::*;
use std::time::Duration;
use tidegate_core::Access::{Read, Shared, Write};
use tidegate_core::ErrorKind;
use tidegate_core::backend::{Backend, BatchDesc, Command, Pitched, Port};
use tidegate_sim::FindingKind::*;
use tidegate_sim::{Fault, Live, Profile, When};

/// `first`, `between` if `repaired`, then `second`.
fn pair<'a>(first: Step<'a>, between: Step<'a>, repaired: bool, second: Step<'a>) -> Vec<Step<'a>> {
    [first].into_iter().chain(repaired.then_some(between)).chain([second]).collect()
}

#[test]
fn a_read_after_a_write_needs_a_barrier_and_the_report_names_both() {
    let finding = twins(Hazard, |rig, repaired| {
        let (x, y) = (rig.buffer(DEVICE, 64), rig.buffer(DEVICE, 64));
        rig.submit(0, pair(fill(&x, 0..32, 1), BARRIER, repaired, copy(&x, 24..40, &y)));
    });
    assert_eq!(
        finding.to_string(),
        "hazard: `copy` reads bytes 24..32 of `x` that `fill` writes, with no barrier between them \
         on queue 0\n  `fill`\n  `copy`\n  seed 7, profile discrete"
    );
    assert_eq!(finding.bytes, Some(24..32));
}

#[test]
fn a_write_after_a_read_needs_a_barrier_also_across_batches() {
    twins(Hazard, |rig, repaired| {
        let (x, y) = (rig.buffer(DEVICE, 64), rig.buffer(DEVICE, 64));
        rig.submit(0, vec![copy(&x, 0..64, &y)]);
        rig.submit(0, vec![if repaired { BARRIER } else { HOST_BARRIER }, fill(&x, 60..64, 1)]);
    });
}

#[test]
fn two_dispatches_may_write_neighbouring_ranges_but_not_one_byte_more() {
    let finding = twins(Hazard, |rig, repaired| {
        let (x, kernel) = (rig.buffer(DEVICE, 64), rig.kernel("nothing", 1));
        let run = |range| Step::Run("run", &kernel, vec![(&x, range, Write)]);
        rig.submit(0, vec![run(0..if repaired { 16 } else { 17 }), run(16..32)]);
    });
    assert_eq!(finding.bytes, Some(16..17));
}

#[test]
fn queues_are_ordered_by_a_wait_even_through_a_third_but_not_by_barriers() {
    let finding = twins(Hazard, |rig, repaired| {
        let x = rig.buffer(DEVICE, 64);
        rig.submit(0, vec![fill(&x, 0..64, 1), BARRIER]);
        rig.try_submit(1, &[repaired.into(), 0, 0], vec![]).unwrap();
        rig.try_submit(2, &[0, 1, 0], vec![BARRIER, fill(&x, 0..64, 2)]).unwrap();
    });
    assert!(finding.message.ends_with("on queue 0, for which queue 2 does not wait"), "{finding}");
}

#[test]
fn a_fence_orders_later_submissions_only_if_the_host_saw_it() {
    twins(Hazard, |rig, repaired| {
        let x = rig.buffer(DEVICE, 64);
        let first = rig.submit(0, vec![fill(&x, 0..64, 1)]);
        rig.probe.advance(Duration::from_millis(1));
        assert!(!repaired || rig.poll(&first).unwrap());
        rig.submit(1, vec![fill(&x, 0..64, 2)]);
    });
}

#[test]
fn strided_copies_conflict_by_their_rows_alone() {
    twins(Hazard, |rig, repaired| {
        let (from, to) = (rig.buffer(DEVICE, 64), rig.buffer(DEVICE, 64));
        let columns = |offset| {
            let rows = Pitched { offset, row_pitch: 16, slice_pitch: 0 };
            let (from, to, extent) = (&from.raw, &to.raw, [8, if offset == 7 { 1 } else { 4 }, 1]);
            Step::Do(
                "columns",
                Command::CopyStrided { from, from_rows: rows, to, to_rows: rows, extent },
            )
        };
        rig.submit(0, vec![columns(0), columns(if repaired { 8 } else { 7 })]);
    });
}

#[test]
fn an_indirect_grid_is_a_read() {
    twins(Hazard, |rig, repaired| {
        let (grid, x, kernel) =
            (rig.buffer(DEVICE, 64), rig.buffer(DEVICE, 64), rig.kernel("nothing", 1));
        rig.run(vec![fill(&grid, 0..12, 1)]);
        let dispatch = Step::RunIndirect(&kernel, &grid, (&x, 0..64, Write));
        rig.submit(0, pair(dispatch, BARRIER, repaired, fill(&grid, 8..12, 2)));
    });
}

#[test]
fn a_host_read_needs_the_fence() {
    twins(HostHazard, |rig, repaired| {
        let x = rig.buffer(COHERENT, 64);
        let job = rig.submit(0, vec![fill(&x, 0..64, 1), HOST_BARRIER]);
        rig.probe.advance(Duration::from_millis(1));
        assert!(!repaired || rig.poll(&job).unwrap());
        assert_eq!(rig.read(&x, 0..1), [1]);
    });
}

#[test]
fn a_host_write_waits_for_the_devices_read() {
    twins(HostHazard, |rig, repaired| {
        let (x, y) = (rig.buffer(COHERENT, 64), rig.buffer(DEVICE, 64));
        let job = rig.submit(0, vec![copy(&x, 0..64, &y)]);
        if repaired {
            rig.wait(&job);
        }
        rig.write(&x, &[1]);
    });
}

#[test]
fn a_host_read_needs_a_host_barrier_and_without_one_sees_old_bytes() {
    for memory in [COHERENT, NON_COHERENT] {
        let finding = twins(HostHazard, |rig, repaired| {
            let x = rig.buffer(memory, 64);
            let job = rig
                .submit(0, vec![fill(&x, 0..64, 1), if repaired { HOST_BARRIER } else { BARRIER }]);
            rig.wait(&job);
            rig.invalidate(&x);
            assert_eq!(rig.read(&x, 0..1) == [1], repaired || memory == COHERENT);
        });
        assert!(finding.message.contains("no host barrier"), "{finding}");
        assert_eq!(finding.harmless, Some(tidegate_sim::Harmless::NoHostBarrier));
    }
}

#[test]
fn a_device_write_is_invisible_until_invalidated() {
    twins(HostHazard, |rig, repaired| {
        let x = rig.buffer(NON_COHERENT, 64);
        rig.run(vec![fill(&x, 0..64, 1)]);
        if repaired {
            rig.invalidate(&x);
        }
        assert_eq!(rig.read(&x, 0..1) == [1], repaired);
    });
}

#[test]
fn a_host_write_is_invisible_until_flushed() {
    twins(HostHazard, |rig, repaired| {
        let (x, y) = (rig.buffer(NON_COHERENT, 64), rig.buffer(COHERENT, 64));
        rig.write(&x, &[5]);
        if repaired {
            rig.flush(&x);
        }
        rig.run(vec![copy(&x, 0..4, &y)]);
        assert_eq!(rig.read(&y, 0..1) == [5], repaired);
    });
}

#[test]
fn an_invalidation_must_not_come_between_a_write_and_its_flush() {
    twins(HostHazard, |rig, repaired| {
        let x = rig.buffer(NON_COHERENT, 64);
        rig.write(&x, &[5]);
        if repaired {
            rig.flush(&x);
        }
        rig.invalidate(&x);
    });
}

#[test]
fn a_flush_must_not_share_an_atom_with_a_write_in_flight() {
    twins(HostHazard, |rig, repaired| {
        let x = rig.buffer(NON_COHERENT, 128);
        rig.submit(0, vec![fill(&x, if repaired { 64..128 } else { 60..128 }, 1)]);
        rig.write(&x, &[5]);
        unsafe { rig.sim.flush(&x.memory, 0..64) }.unwrap();
    });
}

#[test]
fn a_shared_binding_allows_atomics_but_not_plain_writes_to_one_byte() {
    twins(SharedConflict, |rig, repaired| {
        let (x, kernel) =
            (rig.buffer(COHERENT, 64), rig.kernel(if repaired { "count" } else { "increment" }, 1));
        rig.write(&x, &[0]);
        let run = || Step::Run("run", &kernel, vec![(&x, 0..64, Shared)]);
        rig.run(vec![run(), run(), BARRIER, run()]);
        assert_eq!(rig.read(&x, 0..1), [3]);
    });
}

#[test]
fn a_buffer_outlives_its_last_use() {
    twins(UseAfterFree, |rig, repaired| {
        let x = rig.buffer(DEVICE, 64);
        let job = rig.submit(0, vec![fill(&x, 0..64, 1)]);
        if repaired {
            rig.wait(&job);
        }
        rig.destroy(x);
    });
}

#[test]
fn a_kernel_outlives_its_last_use() {
    twins(UseAfterFree, |rig, repaired| {
        let kernel = rig.kernel("nothing", 0);
        let job = rig.submit(0, vec![Step::Run("run", &kernel, vec![])]);
        if repaired {
            rig.wait(&job);
        }
        unsafe { rig.sim.destroy_kernel(kernel.raw) };
    });
}

#[test]
fn a_recording_is_not_submitted_after_its_buffer_is_destroyed() {
    twins(UseAfterFree, |rig, repaired| {
        let x = rig.buffer(DEVICE, 64);
        let batch = rig.record(BatchDesc::new(0, 1, 0, 0), true, vec![fill(&x, 0..64, 1)]).unwrap();
        if !repaired {
            rig.destroy(x);
        }
        let mut fence = rig.fence(0).unwrap();
        rig.submit_with(0, &[], &batch, &mut fence).unwrap();
    });
}

#[test]
fn a_block_outlives_its_buffers() {
    twins(UseAfterFree, |rig, repaired| {
        let x = rig.buffer(DEVICE, 64);
        if repaired {
            unsafe { rig.sim.destroy_buffer(x.raw) };
        }
        unsafe { rig.sim.free(x.memory) };
    });
}

#[test]
fn a_batch_or_fence_in_flight_is_not_reset_reused_or_destroyed() {
    let deeds: [fn(&mut Rig, Job); 4] = [
        |rig, mut job| rig.record_into(&mut job.batch, false, vec![]).unwrap(),
        |rig, job| unsafe { rig.sim.destroy_batch(job.batch) },
        |rig, job| unsafe { rig.sim.destroy_fence(job.fence) },
        |rig, mut job| {
            let batch = rig.record(BatchDesc::new(0, 0, 0, 0), false, vec![]).unwrap();
            rig.submit_with(0, &[], &batch, &mut job.fence).unwrap();
        },
    ];
    for deed in deeds {
        twins(InFlight, |rig, repaired| {
            let job = rig.submit(0, vec![]);
            if repaired {
                rig.wait(&job);
            }
            deed(rig, job);
        });
    }
}

#[test]
fn a_batch_holds_no_more_than_its_pools() {
    for [commands, descriptors, timestamps] in [[1, 0, 0], [0, 1, 0], [0, 0, 1]] {
        twins(PoolOverflow, |rig, repaired| {
            let (x, kernel) = (rig.buffer(DEVICE, 64), rig.kernel("nothing", 1));
            let run = || Step::Run("run", &kernel, vec![(&x, 0..64, Read)]);
            let steps =
                vec![run(), run(), Step::Do("reset", Command::ResetTimestamps { count: 2 })];
            let [a, b, c] =
                [commands, descriptors, timestamps].map(|less| 2 - less * u32::from(!repaired));
            let recorded = rig.record(BatchDesc::new(0, a, b, c), false, steps);
            assert_eq!(recorded.is_ok(), repaired || timestamps == 0);
        });
    }
}

#[test]
fn a_strict_pool_also_fails_the_recording() {
    let mut rig = Rig::new(&settings().profile(Profile::phone()));
    let kernel = rig.kernel("nothing", 0);
    let recorded =
        rig.record(BatchDesc::new(0, 0, 0, 0), false, vec![Step::Run("run", &kernel, vec![])]);
    assert_eq!(recorded.unwrap_err().kind(), ErrorKind::OutOfMemory);
}

#[test]
fn a_queue_does_not_wait_for_what_was_never_submitted() {
    twins(Stall, |rig, repaired| {
        rig.submit(1, vec![]);
        assert_eq!(rig.try_submit(0, &[0, if repaired { 1 } else { 2 }], vec![]).is_ok(), repaired);
    });
}

#[test]
fn the_host_does_not_wait_for_a_fence_that_was_never_submitted() {
    twins(Stall, |rig, repaired| {
        let fence = if repaired { rig.submit(0, vec![]).fence } else { rig.fence(0).unwrap() };
        assert_eq!(unsafe { rig.sim.port().wait(&[fence], 0, u64::MAX) }.is_ok(), repaired);
    });
}

#[test]
fn an_endless_wait_for_a_hung_kernel_ends() {
    twins(Stall, |rig, repaired| {
        let kernel = rig.kernel("nothing", 0);
        rig.probe.inject(
            if repaired {
                Fault::SlowKernel(Duration::from_nanos(u64::MAX - 1000))
            } else {
                Fault::HungKernel
            },
            When::Nth(0),
        );
        let job = rig.submit(0, vec![Step::Run("run", &kernel, vec![])]);
        assert_eq!(rig.wait_for(&job, 1_000_000_000), Ok(false));
        assert_eq!(rig.wait_for(&job, u64::MAX).is_ok(), repaired);
    });
}

#[test]
fn an_endless_wait_for_another_thread_ends_unless_it_is_woken() {
    for woken in [false, true] {
        let mut rig = Rig::new(&settings().patience(Duration::from_millis(3)));
        rig.sim.wake(woken.into());
        let port = rig.sim.port();
        let waits = (0..10).try_for_each(|_| unsafe { port.wait(&[], 0, u64::MAX) });
        assert_eq!(waits.is_ok(), woken);
        assert_eq!(rig.probe.findings().first().map(|found| found.kind), (!woken).then_some(Stall));
    }
}

#[test]
fn what_is_left_at_teardown_is_a_leak() {
    for repaired in [false, true] {
        let mut rig = Rig::new(&settings());
        let x = rig.buffer(DEVICE, 64);
        let job = rig.run(vec![fill(&x, 0..64, 1)]);
        rig.retire(job);
        if repaired {
            rig.destroy(x);
        }
        drop(rig.sim);
        let found: Vec<_> =
            rig.probe.findings().into_iter().map(|found| (found.kind, found.message)).collect();
        let leak = (Leak, "alive when the device was dropped: blocks: 1, buffers: 1, `x`".into());
        assert_eq!(found, Vec::from_iter((!repaired).then_some(leak)));
        assert_eq!(rig.probe.live() == Live::default(), repaired);
    }
}

#[test]
fn a_native_kernel_reads_only_what_was_written_even_through_a_copy() {
    twins(UninitializedRead, |rig, repaired| {
        let (x, y, kernel) =
            (rig.buffer(DEVICE, 64), rig.buffer(DEVICE, 64), rig.kernel("increment", 1));
        let run = Step::Run("run", &kernel, vec![(&y, 0..64, Write)]);
        let written = if repaired { 8..12 } else { 0..8 };
        rig.run(vec![fill(&x, written, 1), BARRIER, copy(&x, 8..64, &y), BARRIER, run]);
    });
}

#[test]
fn the_host_reads_only_what_was_written() {
    twins(UninitializedRead, |rig, repaired| {
        let (x, y) = (rig.buffer(DEVICE, 64), rig.buffer(COHERENT, 64));
        rig.run(vec![fill(&x, 0..8, 1), BARRIER, copy(&x, 0..64, &y)]);
        rig.read(&y, 0..if repaired { 2 } else { 3 });
    });
}

#[test]
fn a_native_kernel_stays_within_its_binding_and_its_access() {
    let cases = [(OutOfBounds, 11, Write), (ReadOnlyWrite, 12, Read)];
    for (kind, end, access) in cases {
        twins(kind, |rig, repaired| {
            let (x, kernel) = (rig.buffer(DEVICE, 64), rig.kernel("groups", 1));
            let binding = if repaired { (&x, 0..12, Write) } else { (&x, 0..end, access) };
            rig.run(vec![Step::Run("run", &kernel, vec![binding])]);
        });
    }
}

#[test]
fn a_finding_fails_one_verdict_with_its_whole_report_unless_it_is_allowed() {
    for allowed in [false, true] {
        let mut rig = Rig::new(&if allowed { settings().allow(Hazard) } else { settings() });
        let x = rig.buffer(DEVICE, 64);
        rig.submit(0, vec![fill(&x, 0..64, 1), fill(&x, 0..64, 2)]);
        let report = rig.sim.verdict().err().map(|error| format!("{error:?}"));
        assert_eq!(report, rig.probe.findings().first().map(|found| format!("Finding: {found}")));
        assert_eq!((report.is_none(), rig.sim.verdict()), (allowed, Ok(())));
    }
}

#[test]
fn findings_past_the_kept_ones_still_fail_a_verdict() {
    let mut rig = Rig::new(&settings());
    let x = rig.buffer(DEVICE, 400);
    for at in (0..400).step_by(4) {
        rig.submit(0, vec![fill(&x, at..at + 4, 1), fill(&x, at..at + 4, 2)]);
        assert_eq!(rig.sim.verdict().unwrap_err().kind(), ErrorKind::Finding);
    }
    assert_eq!(rig.probe.findings().len(), 64);
}
