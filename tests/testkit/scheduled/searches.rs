//! Each search covers the threads together with the device, and what it finds replays.

use super::{check, share};
use std::collections::BTreeSet;
use tidegate::sim::Profile;
use tidegate::sim::testkit::sync::atomic::{AtomicBool, Ordering::SeqCst};
use tidegate::sim::testkit::sync::mpsc;
use tidegate::sim::testkit::{Check, Outcome, Search, thread, time::Duration};
use tidegate::{Sim, Status, Stream};

#[test]
fn an_exhaustive_search_gives_every_interleaving() {
    let mut orders = BTreeSet::new();
    let summary = check().seeds(0..1).search(Search::exhaustive(5000)).run_threads(|_| {
        let (sender, receiver) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| ['a', 'b'].map(|letter| sender.send(letter)));
            _ = ['x', 'y'].map(|letter| sender.send(letter));
        });
        orders.insert(String::from_iter(receiver.try_iter()));
        Ok(())
    });
    assert!(summary.finished);
    assert_eq!(Vec::from_iter(orders), ["abxy", "axby", "axyb", "xaby", "xayb", "xyab"]);
}

/// Fails only if the other thread is first to enqueue, and the device is then slow to signal.
fn needs_thread_and_device(sim: Sim) -> Outcome {
    let shared = share(sim)?;
    let x = shared.context().create_buffer(4)?;
    let fill = || shared.context().on(Stream::DEFAULT).fill(x, 1);
    let (own, other) = thread::scope(|scope| {
        let other = scope.spawn(fill);
        (fill(), other.join().unwrap())
    });
    let was_overtaken = other?.sequence() < own?.sequence();
    let mut gpu = shared.context();
    gpu.flush()?;
    let is_late = gpu.status(own?)? != Status::Complete;
    gpu.synchronize()?;
    if was_overtaken && is_late { Err("both".into()) } else { Ok(()) }
}

#[test]
fn each_search_finds_a_fault_that_needs_a_thread_and_the_device() {
    for search in [Search::Mixed, Search::Random, Search::pct(3), Search::exhaustive(5000)] {
        let check = Check::new().profiles([Profile::discrete()]).search(search);
        let failure = check.try_run_threads(needs_thread_and_device).unwrap_err();
        let again =
            check.replay(failure.replay().unwrap()).try_run_threads(needs_thread_and_device);
        let again = again.unwrap_err();
        assert_eq!((again.timeline(), again.summary().runs), (failure.timeline(), 1));
    }
}

#[test]
fn an_exhaustive_search_ends_for_two_threads_that_wait_for_the_device() {
    let summary = check().seeds(0..1).search(Search::exhaustive(20_000)).run_threads(|sim| {
        let shared = share(sim)?;
        let (gate, x) = (shared.context().create_gate("go")?, shared.context().create_buffer(4)?);
        shared.context().on(Stream::DEFAULT).wait(gate)?;
        let done = shared.context().on(Stream::DEFAULT).fill(x, 1)?;
        thread::scope(|scope| {
            scope.spawn(|| shared.context().open_gate(gate));
            Ok(shared.context().wait(done)?)
        })
    });
    println!("{} schedules", summary.runs);
    assert!(summary.finished && summary.runs > 3);
}

#[test]
fn a_sleep_orders_threads_only_if_it_is_longer_than_their_delay() {
    let program = |_| {
        let is_ready = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| is_ready.store(true, SeqCst));
            thread::sleep(Duration::from_millis(5));
            if is_ready.load(SeqCst) { Ok(()) } else { Err("not ready".into()) }
        })
    };
    assert!(check().try_run_threads(program).is_err());
    check().max_delay(Duration::from_millis(4)).run_threads(program);
}
