//! Threads and tasks that the kit does not schedule.

use crate::{open, unordered};
use std::{thread, time::Duration};
use tidegate::sim::FindingKind;
use tidegate::sim::testkit::{Check, Outcome};
use tidegate::{Config, Context, Limits, Policy, ProgressThread, Shared, Sim, Stream, StreamDesc};

#[test]
fn a_failure_is_repeated_and_the_report_says_if_it_does_not_replay() {
    for (period, alike) in [(1, 10), (2, 5), (99, 0)] {
        let mut runs = 0..;
        let check = Check::new().try_run(|sim| {
            let mut gpu = open(sim)?;
            thread::spawn(move || gpu.synchronize()).join().unwrap()?;
            if runs.next().unwrap() % period == 0 { Err("wrong frame".into()) } else { Ok(()) }
        });
        let failure = check.unwrap_err();
        assert_eq!((failure.repeats(), failure.summary().runs), (Some((alike, 10)), 1));
        assert_eq!(failure.to_string().contains("does not replay"), alike < 10, "{failure}");
    }
    let alone = Check::new().try_run(|sim| unordered(sim, Policy::Explicit));
    assert_eq!(alone.unwrap_err().repeats(), None);
}

#[test]
fn a_wait_counts_for_all_since_their_channels_cannot_be_seen() {
    Check::new().seeds(0..2).run(|sim| {
        let mut gpu = Context::new(sim, Config::new(Limits::EMBEDDED).policy(Policy::Explicit))?;
        let (x, other) = (gpu.create_buffer(4)?, gpu.create_stream(StreamDesc::new())?);
        gpu.on(other).fill(x, 1).and(gpu.synchronize())?;
        let read = thread::spawn(move || gpu.on(Stream::DEFAULT).read_vec::<u32>(x));
        assert_eq!(read.join().unwrap()?, [1]);
        Ok(())
    });
}

const GATE_LINE: u32 = line!() + 5;

fn awaiting(sim: Sim, has_progress: bool, opens: bool) -> Outcome {
    let shared = std::sync::Arc::new(Shared::new(open(sim)?));
    let _progress = has_progress.then(|| ProgressThread::spawn(shared.clone())).transpose()?;
    let (gate, opener) = (shared.context().create_gate("input")?, shared.clone());
    if opens {
        thread::spawn(move || {
            thread::sleep(Duration::from_millis(20));
            opener.context().open_gate(gate)
        });
    }
    Ok(tokio::runtime::Builder::new_current_thread().build()?.block_on(shared.finished(gate))?)
}

#[test]
fn a_task_that_awaits_a_gate_is_a_stall_unless_a_thread_opens_it() {
    for has_progress in [false, true] {
        let impatient = Check::new().simulator(Sim::builder().patience(Duration::from_millis(10)));
        let failure = impatient.try_run(|sim| awaiting(sim, has_progress, false)).unwrap_err();
        assert_eq!(failure.kind(), FindingKind::Stall);
        assert_eq!(crate::lines(&failure.findings()[0]), [GATE_LINE], "{failure}");
        assert!(failure.to_string().contains("`check_threads` finds this"), "{failure}");
        Check::new().seeds(0..1).run(|sim| awaiting(sim, has_progress, true));
    }
}

#[test]
fn a_thread_that_only_asks_for_a_status_does_not_put_off_the_stall() {
    let impatient = Check::new().simulator(Sim::builder().patience(Duration::from_millis(20)));
    let checked = impatient.max_idle_queries(u64::MAX).try_run(|sim| {
        let shared = Shared::new(open(sim)?);
        let (gate, mut gpu) = (shared.context().create_gate("input")?, shared.context());
        let done = gpu.create_buffer(4).and_then(|x| gpu.on(Stream::DEFAULT).fill(x, 1))?;
        gpu.wait(done)?;
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        thread::scope(|scope| {
            let task = scope.spawn(|| runtime.block_on(shared.finished(gate)));
            while !task.is_finished() {
                _ = (gpu.status(done), thread::sleep(Duration::from_millis(1)));
            }
        });
        Ok(())
    });
    assert_eq!(checked.unwrap_err().kind(), FindingKind::Stall);
}
