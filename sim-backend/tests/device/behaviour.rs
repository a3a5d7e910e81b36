//! What the device does: data, time and faults.
#![allow(clippy::undocumented_unsafe_blocks, reason = "see the rig")]

use crate::rig::*;
use std::time::Duration;
use tidegate_core::Access::{Read, Write};
use tidegate_core::backend::{Backend, BatchDesc, Command, ImageRegion, Port};
use tidegate_core::{ErrorKind, Format, ImageDesc, Result};
use tidegate_sim::{Fault, Probe, Profile, Sim, SimPort, When};

const MS: u64 = 1_000_000;

#[test]
fn the_device_its_port_and_its_probe_cross_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Sim, SimPort, Probe)>();
    let mut rig = Rig::new(&settings().duration("nothing", Duration::from_millis(50)));
    let kernel = rig.kernel("nothing", 0);
    let job = rig.submit(0, vec![Step::Run("run", &kernel, vec![])]);
    let (port, fences) = (rig.sim.port(), [job.fence.clone()]);
    std::thread::spawn(move || unsafe { port.wait(&fences, 0, u64::MAX) }).join().unwrap().unwrap();
    assert_eq!(rig.poll(&job), Ok(true));
}

#[test]
fn fresh_memory_holds_garbage_that_follows_the_seed() {
    let garbage = |seed| {
        let mut rig = Rig::new(&settings().seed(seed).kernel_checks(false));
        let (x, y) = (rig.buffer(DEVICE, 1 << 20), rig.buffer(COHERENT, 64));
        rig.run(vec![copy(&x, 500_000..500_008, &y)]);
        rig.read(&y, 0..4)
    };
    assert!(!garbage(1).contains(&0));
    assert_eq!(garbage(1), garbage(1));
    assert_ne!(garbage(1), garbage(2));
}

#[test]
fn kernels_and_the_host_see_garbage_in_the_middle_of_fresh_memory() {
    let mut rig = Rig::new(&settings().kernel_checks(false));
    let (x, increment) = (rig.buffer(COHERENT, 1 << 20), rig.kernel("increment", 1));
    assert!(!rig.read(&x, 100_000..100_004).contains(&0));
    rig.run(vec![Step::Run("add", &increment, vec![(&x, 1 << 19..1 << 20, Write)])]);
    assert!(rig.read(&x, 1 << 17..(1 << 17) + 4).iter().all(|&word| word > 1));
}

#[test]
fn a_large_fill_with_zeros_clears_garbage_and_earlier_writes() {
    let mut rig = Rig::new(&settings());
    let x = rig.buffer(COHERENT, 1 << 18);
    rig.write(&x, &[7; 1000]);
    rig.run(vec![fill(&x, 100_000..100_008, 9), BARRIER, fill(&x, 4..1 << 18, 0)]);
    let words = rig.read(&x, 0..1 << 16);
    assert_eq!((words[0], words[1..].iter().max()), (7, Some(&0)));
}

#[test]
fn texels_travel_between_buffers_and_images() {
    let mut rig = Rig::new(&settings());
    let [a, b] =
        [[4, 4, 2], [3, 2, 1]].map(|extent| rig.image(ImageDesc::new_3d(Format::R32Uint, extent)));
    let x = rig.buffer(COHERENT, 64);
    rig.write(&x, &[1, 2, 3, 4]);
    let region = ImageRegion { origin: [2, 1, 1], extent: [2, 2, 1] };
    let whole = ImageRegion { origin: [0; 3], extent: [3, 2, 1] };
    let commands = [
        Command::InitializeImage(&a),
        Command::InitializeImage(&b),
        Command::CopyToImage { from: &x.raw, offset: 0, to: &a, region },
        Command::CopyImage { from: &a, region, to: &b, to_origin: [1, 0, 0] },
        Command::CopyFromImage { from: &b, region: whole, to: &x.raw, offset: 4 },
    ];
    rig.run(
        commands.into_iter().flat_map(|command| [BARRIER, Step::Do("step", command)]).collect(),
    );
    assert_eq!(rig.read(&x, 0..7), [1, 0, 1, 2, 0, 3, 4]);
    assert_eq!(rig.sim.verdict(), Ok(()));
}

#[test]
fn overlapping_bindings_of_one_dispatch_see_the_same_bytes() {
    let mut rig = Rig::new(&settings().kernel("alias", |call| {
        call.store(3, 4, 7u32);
        let seen: [u32; 2] = [call.load(2, 0), call.load(0, 0)];
        call.store(1, 0, seen);
    }));
    let (x, y, kernel) =
        (rig.buffer(DEVICE, 128), rig.buffer(COHERENT, 64), rig.kernel("alias", 4));
    let bindings =
        vec![(&x, 0..16, Read), (&y, 0..8, Write), (&x, 16..48, Read), (&x, 0..32, Write)];
    rig.run(vec![fill(&x, 0..4, 3), BARRIER, Step::Run("run", &kernel, bindings)]);
    assert_eq!((rig.read(&y, 0..2), rig.sim.verdict()), (vec![7, 3], Ok(())));
}

#[test]
fn a_reusable_batch_runs_again_while_it_is_pending() {
    let mut rig = Rig::new(&settings());
    let (x, kernel) = (rig.buffer(COHERENT, 64), rig.kernel("increment", 1));
    rig.write(&x, &[0]);
    let steps = vec![BARRIER, Step::Run("run", &kernel, vec![(&x, 0..4, Write)]), HOST_BARRIER];
    let batch = rig.record(BatchDesc::new(0, 1, 1, 0), true, steps).unwrap();
    for _ in 0..3 {
        let mut fence = rig.fence(0).unwrap();
        rig.submit_with(0, &[], &batch, &mut fence).unwrap();
    }
    rig.sim.wait_idle();
    assert_eq!((rig.read(&x, 0..1), rig.sim.verdict()), (vec![3], Ok(())));
    let counters = rig.probe.counters();
    assert_eq!(
        [counters.recordings, counters.submits, counters.dispatches, counters.barriers],
        [1, 3, 3, 3]
    );
}

#[test]
fn a_long_kernel_times_out_then_finishes_under_a_wait_or_a_polling_loop() {
    for polling in [false, true] {
        let mut rig = Rig::new(&settings().duration("long", Duration::from_millis(5000)));
        let kernel = rig.kernel("nothing", 0);
        let [job, next] =
            ["long", "short"].map(|label| rig.submit(0, vec![Step::Run(label, &kernel, vec![])]));
        assert_eq!(rig.wait_for(&job, 100 * MS), Ok(false));
        assert_eq!(
            [&job, &next].map(|job| unsafe { rig.sim.has_started(&job.fence) }),
            [true, false]
        );
        assert_eq!(rig.probe.now_ns() / MS, 100);
        assert!(if polling {
            (0..60_000).any(|_| rig.poll(&job).unwrap())
        } else {
            rig.wait_for(&job, u64::MAX).unwrap()
        });
        assert_eq!(rig.probe.now_ns() / MS, 5000);
    }
}

#[test]
fn timestamps_measure_a_kernel_across_the_wrap_of_36_bits() {
    let phone = settings().profile(Profile::phone());
    let mut rig =
        Rig::new(&phone.first_tick((1 << 36) - 100).duration("nothing", Duration::from_millis(1)));
    assert_eq!(rig.sim.calibrate().map(|now| (now.host_ns, now.ticks)), Some((0, (1 << 36) - 100)));
    let kernel = rig.kernel("nothing", 0);
    let stamp = |index| Step::Do("time", Command::Timestamp { index, end: index == 1 });
    let reset = Step::Do("reset", Command::ResetTimestamps { count: 2 });
    let mut job = rig.run(vec![reset, stamp(0), Step::Run("run", &kernel, vec![]), stamp(1)]);
    let [start, end] =
        [0, 1].map(|index| unsafe { rig.sim.timestamp(&mut job.batch, index) }.unwrap());
    assert!(end < start);
    assert_eq!(end + (1 << 36) - start, 19_200);
}

#[test]
fn the_watchdog_loses_the_device_to_one_long_batch_but_not_to_many_short_ones() {
    for (batches, kernels, survives) in [(1, 100, false), (3, 40, true)] {
        let mut rig = Rig::new(
            &settings().profile(Profile::phone()).duration("nothing", Duration::from_millis(50)),
        );
        let kernel = rig.kernel("nothing", 0);
        let steps = || (0..kernels).map(|_| Step::Run("run", &kernel, vec![])).collect();
        let jobs: Vec<_> = (0..batches).map(|_| rig.submit(0, steps())).collect();
        let waited = rig.wait_for(&jobs[batches - 1], u64::MAX).map_err(|error| error.kind());
        let expected = if survives { (Ok(true), 6000) } else { (Err(ErrorKind::DeviceLost), 2000) };
        assert_eq!((waited, rig.probe.now_ns() / MS), expected);
    }
}

#[test]
fn a_heap_runs_out_and_recovers() {
    let mut rig = Rig::new(&settings());
    let first = rig.buffer(0, 200 << 20);
    let error = rig.try_buffer(0, 100 << 20).err().unwrap();
    assert_eq!((error.kind(), error.allowed()), (ErrorKind::OutOfMemory, 56 << 20));
    assert_eq!(rig.sim.memory_budget(0).map(|budget| budget.used_bytes), Some(200 << 20));
    rig.destroy(first);
    assert!(rig.try_buffer(0, 256 << 20).is_ok());
}

fn round(rig: &mut Rig) -> Result<()> {
    let (x, kernel) = (rig.try_buffer(DEVICE, 64)?, rig.try_kernel("nothing", 1)?);
    let job = rig.try_submit(0, &[], vec![Step::Run("run", &kernel, vec![(&x, 0..64, Write)])])?;
    rig.wait_for(&job, u64::MAX).map(drop)
}

#[test]
fn each_fault_strikes_at_its_nth_call_and_only_loss_lasts() {
    let faults = [
        (Fault::OutOfHostMemory, 10, ErrorKind::OutOfMemory, -1),
        (Fault::OutOfDeviceMemory, 1, ErrorKind::OutOfMemory, -2),
        (Fault::FailedSubmit, 1, ErrorKind::OutOfMemory, -2),
        (Fault::FailedCompile, 1, ErrorKind::Compile, -13),
        (Fault::DeviceLoss, 1, ErrorKind::DeviceLost, -4),
    ];
    for (fault, nth, kind, code) in faults {
        let mut rig = Rig::new(&settings().inject(fault, When::Nth(nth)));
        let rounds =
            [(); 3].map(|()| round(&mut rig).map_err(|error| (error.kind(), error.code())));
        let last = if fault == Fault::DeviceLoss { rounds[1] } else { Ok(()) };
        assert_eq!(rounds, [Ok(()), Err((kind, code)), last], "{fault:?}");
    }
}

#[test]
fn random_faults_follow_the_seed_and_can_be_stopped() {
    let failures = |seed| {
        let mut rig = Rig::new(&settings().seed(seed).inject(Fault::FailedSubmit, When::OneIn(4)));
        let failed: Vec<_> = (0..100).filter(|_| round(&mut rig).is_err()).collect();
        rig.probe.stop_faults();
        assert!((0..20).all(|_| round(&mut rig).is_ok()));
        failed
    };
    assert!((10..40).contains(&failures(1).len()));
    assert_eq!(failures(1), failures(1));
    assert_ne!(failures(1), failures(2));
}

#[test]
fn a_sweep_fails_each_counted_call_and_no_other() {
    let mut clean = Rig::new(&settings());
    round(&mut clean).unwrap();
    let calls = clean.probe.counters().fallible_calls;
    assert_eq!(calls, 12);
    for nth in 0..=calls {
        let mut rig = Rig::new(&settings().fail_call(nth));
        assert_eq!(round(&mut rig).is_err(), nth < calls);
        assert_eq!(rig.probe.counters().fallible_calls, calls.min(nth + 1));
    }
}

#[test]
fn after_loss_a_zero_wait_says_so_and_teardown_is_clean() {
    let mut rig = Rig::new(&settings());
    let x = rig.buffer(DEVICE, 64);
    let job = rig.submit(0, vec![fill(&x, 0..64, 1)]);
    rig.probe.lose_device();
    assert_eq!(rig.wait_for(&job, 0).unwrap_err().kind(), ErrorKind::DeviceLost);
    rig.sim.wait_idle();
    rig.retire(job);
    rig.destroy(x);
    drop(rig.sim);
    assert_eq!(rig.probe.findings(), []);
}
