//! Runs that cannot end, or whose threads panic, fail with a report and never hang.

use super::{check, share};
use crate::lines;
use tidegate::sim::FindingKind;
use tidegate::sim::testkit::sync::{Mutex, mpsc};
use tidegate::sim::testkit::{Failure, Outcome, future, thread, time::Duration};
use tidegate::{Owned, ProgressThread, Sim};

fn failing(kind: FindingKind, words: &str, program: fn(Sim) -> Outcome) -> Failure {
    let failure = check().max_steps(5000).try_run_threads(program).unwrap_err();
    assert!(failure.kind() == kind && failure.to_string().contains(words), "{failure}");
    failure
}

/// Ends the thread with a panic that prints nothing.
fn give_up<T>() -> T {
    std::panic::resume_unwind(Box::new("the frame is wrong"))
}

/// Ends the program without joining.
fn detach<T>(_handle: T) -> Outcome {
    Ok(())
}

#[test]
fn a_deadlock_says_what_each_thread_waits_for_and_where() {
    let words = "thread `main` waits for a lock that thread `other` holds; thread `other` waits for a \
                 lock that thread `main` holds";
    let line = line!();
    let failure = failing(FindingKind::Stall, words, |_| {
        let (a, b) = (Mutex::new(()), Mutex::new(()));
        thread::scope(|scope| {
            let other = thread::Builder::new().name("other".into());
            other.spawn_scoped(scope, || drop((b.lock(), a.lock()))).unwrap();
            drop((a.lock(), b.lock()));
        });
        Ok(())
    });
    assert_eq!(lines(&failure.findings()[0]), [6, 5, 5, 6].map(|at| line + at));
}

#[test]
fn a_lock_that_is_taken_twice_and_an_iterator_name_the_programs_lines() {
    let line = line!();
    let twice = failing(FindingKind::Stall, "a lock that thread `main` holds", |_| {
        let lock = Mutex::new(());
        let _held = lock.lock();
        detach(lock.lock())
    });
    let summing = failing(FindingKind::Stall, "waits for a message", |_| {
        let (_sender, receiver) = mpsc::channel::<u32>();
        detach(receiver.iter().sum::<u32>())
    });
    assert_eq!(lines(&twice.findings()[0]), [line + 4, line + 3]);
    assert_eq!(lines(&summing.findings()[0]), [line + 8]);
}

#[test]
fn a_panic_poisons_no_lock_of_another_thread() {
    check().run_threads(|_| {
        let panicker = thread::spawn(|| {
            std::panic::catch_unwind(|| (mpsc::channel::<()>(), give_up::<()>())).is_err()
        });
        let lock = Mutex::new(());
        (0..3).for_each(|_| drop((lock.lock(), thread::yield_now())));
        assert!(panicker.join().unwrap() && !lock.is_poisoned());
        Ok(())
    });
}

#[test]
fn a_blocking_wait_for_a_forgotten_gate_is_reported_before_any_time_passes() {
    let failure = failing(FindingKind::Stall, "waits for gate 1 \"input\" to be opened", |sim| {
        let shared = share(sim)?;
        let _progress = ProgressThread::spawn(shared.clone())?;
        let gate = shared.context().create_gate("input")?;
        Ok(shared.context().wait(gate)?)
    });
    assert!(failure.timeline().unwrap().contains(r#""name":"[stall]","ts":0."#), "{failure}");
}

#[test]
fn a_deadlock_after_device_loss_is_not_hidden_by_the_progress_thread() {
    failing(FindingKind::Stall, "no thread can go on", |sim| {
        let (probe, shared) = (sim.probe(), share(sim)?);
        let _progress = ProgressThread::spawn(shared.clone())?;
        probe.lose_device();
        _ = shared.context().on(tidegate::Stream::DEFAULT).upload(&[1u32]);
        _ = shared.context().synchronize();
        thread::park();
        Ok(())
    });
}

#[test]
fn a_context_that_is_used_under_its_own_lock_is_a_deadlock() {
    failing(FindingKind::Stall, "`main` waits for a lock that thread `main` holds", |sim| {
        let shared = share(sim)?;
        Ok(shared.context().with_backend(|_| shared.context().synchronize())?)
    });
}

#[test]
fn a_thread_or_task_that_outlives_the_program_fails_it_only_if_it_cannot_end() {
    failing(FindingKind::Stall, "waits for `unpark`", |_| detach(thread::spawn(thread::park)));
    failing(FindingKind::Stall, "a future that nothing wakes", |_| {
        detach(future::spawn(std::future::pending::<()>()))
    });
    check().run_threads(|_| detach(thread::spawn(|| thread::sleep(Duration::from_secs(9)))));
}

#[test]
fn an_endless_loop_reaches_the_limit_on_steps() {
    failing(FindingKind::Stall, "has not ended after 5000 steps", |sim| {
        let shared = share(sim)?;
        let gate = shared.context().create_gate("input")?;
        while shared.context().status(gate).is_ok() {}
        Ok(())
    });
}

#[test]
fn the_programs_own_failure_comes_before_the_threads_that_it_leaves() {
    failing(FindingKind::Error, "the program returned: no input", |_| {
        thread::spawn(thread::park);
        thread::spawn(|| {
            loop {
                thread::sleep(Duration::from_millis(1));
            }
        });
        Err("no input".into())
    });
}

#[test]
fn a_panic_fails_the_run_although_nobody_joins() {
    let words = "panicked: the frame is wrong";
    failing(FindingKind::Panic, words, |_| detach(thread::spawn(give_up::<()>)));
    failing(FindingKind::Panic, words, |_| detach(future::spawn(async { give_up::<()>() })));
    let allowing = check().simulator(Sim::builder().allow(FindingKind::Panic));
    allowing.run_threads(|_| {
        assert!(thread::spawn(give_up::<()>).join().is_err());
        Ok(())
    });
}

#[test]
fn destructors_may_wait_during_a_panic_even_for_ever() {
    struct Joining(Option<thread::JoinHandle<()>>);

    impl Drop for Joining {
        fn drop(&mut self) {
            self.0.take().map(thread::JoinHandle::join);
        }
    }

    failing(FindingKind::Panic, "the frame is wrong", |sim| {
        let shared = share(sim)?;
        let _progress = ProgressThread::spawn(shared.clone())?;
        let _owned = Owned::new(&*shared, shared.context().create_buffer(4)?);
        give_up()
    });
    failing(FindingKind::Stall, "after a panic, no thread can go on", |_| {
        let (_sender, receiver) = mpsc::channel::<()>();
        let _worker = Joining(Some(thread::spawn(move || _ = receiver.recv())));
        give_up()
    });
    assert!(!std::thread::panicking());
}

#[test]
fn a_thread_of_std_is_refused() {
    failing(FindingKind::Settings, "a thread of `std` used the device", |sim| {
        let shared = share(sim)?;
        Ok(std::thread::spawn(move || shared.context().synchronize()).join().unwrap()?)
    });
}

#[test]
fn a_device_that_the_program_builds_is_checked_too() {
    failing(FindingKind::MissingDependency, "of `x`", |_| {
        crate::unordered(Sim::seeded(3), tidegate::Policy::Explicit).or(Ok(()))
    });
}
