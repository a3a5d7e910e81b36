//! A wait orders the thread that made it and those that follow it, by any primitive, and no other.

use super::{check, share};
use tidegate::sim::FindingKind;
use tidegate::sim::testkit::sync::atomic::{AtomicBool, Ordering::SeqCst};
use tidegate::sim::testkit::sync::{Arc, Barrier, Condvar, Mutex, RwLock, mpsc};
use tidegate::sim::testkit::{Outcome, future, thread, time::Duration};
use tidegate::{ProgressThread, Shared, Sim, Stream, StreamDesc};

type Step = Box<dyn FnOnce() + Send>;
/// Runs two steps on different threads, the second after the first.
type Link = fn(&Arc<Shared<Sim>>, Step, Step);

const LATE: Duration = Duration::from_secs(1);

/// The first step fills a buffer and waits. The second fills it on another stream.
fn two_fills(sim: Sim, link: Link) -> Outcome {
    let shared = share(sim)?;
    let x = shared.context().create_buffer(4)?;
    let step = |value: u32| -> Step {
        let shared = shared.clone();
        Box::new(move || {
            let mut gpu = shared.context();
            let stream = gpu.create_stream(StreamDesc::new()).unwrap();
            _ = gpu.on(stream).fill(x, value).and_then(|done| gpu.wait(done));
            gpu.destroy_stream(stream).unwrap();
        })
    };
    link(&shared, step(1), step(2));
    Ok(())
}

/// The first thread gives a signal after its step, and the second awaits that before its own.
fn signalled(first: Step, second: Step, give: impl FnOnce() + Send, wait: impl FnOnce() + Send) {
    thread::scope(|scope| {
        scope.spawn(|| (first(), give()));
        scope.spawn(|| (wait(), second()));
    });
}

fn spin_until(is_done: impl Fn() -> bool) {
    while !is_done() {}
}

#[test]
fn each_primitive_hands_on_a_wait() {
    let links: [Link; 21] = [
        |_, first, second| _ = (first(), thread::spawn(second)),
        |_, first, second| _ = (thread::spawn(first).join(), second()),
        |_, first, second| _ = (thread::scope(|scope| _ = scope.spawn(first)), second()),
        |_, first, second| {
            future::block_on(future::spawn(async { first() })).unwrap();
            second();
        },
        |_, first, second| {
            let worker = thread::spawn(first);
            _ = (spin_until(|| worker.is_finished()), second());
        },
        |_, first, second| {
            let task = future::spawn(async { first() });
            _ = (spin_until(|| task.is_finished()), second());
        },
        |_, first, second| {
            let task = future::spawn(async { (first(), std::future::pending::<()>().await) });
            _ = (thread::sleep(LATE), task.abort(), future::block_on(task), second());
        },
        |_, first, second| {
            let (sender, receiver) = mpsc::sync_channel(0);
            let wait = || spin_until(|| sender.try_send(()).is_ok());
            signalled(first, second, move || receiver.recv().unwrap(), wait);
        },
        // Another sender takes the room before this one has woken.
        |_, first, second| {
            let (sender, receiver) = mpsc::sync_channel(0);
            let other = sender.clone();
            thread::spawn(move || other.send(()));
            let give = move || _ = (receiver.recv(), receiver.recv());
            signalled(first, second, give, || sender.send(()).unwrap());
        },
        |shared, first, second| {
            let _progress = ProgressThread::spawn(shared.clone()).unwrap();
            let step = shared.context().on(Stream::DEFAULT).host_step_with("first", |_, status| {
                first();
                status
            });
            _ = (shared.context().wait(step.unwrap()), second());
        },
        |_, first, second| {
            let (sender, receiver) = mpsc::channel();
            signalled(first, second, || sender.send(()).unwrap(), || receiver.recv().unwrap());
        },
        |_, first, second| {
            let (sender, receiver) = mpsc::channel::<()>();
            signalled(first, second, || drop(sender), || _ = receiver.recv());
        },
        |_, first, second| {
            let (sender, receiver) = mpsc::sync_channel(0);
            signalled(first, second, || receiver.recv().unwrap(), || sender.send(()).unwrap());
        },
        |_, first, second| {
            let (sender, receiver) = mpsc::sync_channel(1);
            sender.send(()).unwrap();
            signalled(first, second, || receiver.recv().unwrap(), || sender.send(()).unwrap());
        },
        |_, first, second| {
            let (flag, changed) = (Mutex::new(false), Condvar::new());
            let give = || _ = (*flag.lock().unwrap() = true, changed.notify_all());
            signalled(first, second, give, || {
                drop(changed.wait_while(flag.lock().unwrap(), |it| !*it))
            });
        },
        |_, first, second| {
            let flag = RwLock::new(false);
            signalled(
                first,
                second,
                || *flag.write().unwrap() = true,
                || spin_until(|| *flag.read().unwrap()),
            );
        },
        |_, first, second| {
            let flag = AtomicBool::new(false);
            signalled(
                first,
                second,
                || flag.store(true, SeqCst),
                || spin_until(|| flag.load(SeqCst)),
            );
        },
        |_, first, second| {
            let barrier = Barrier::new(2);
            signalled(first, second, || _ = barrier.wait(), || _ = barrier.wait());
        },
        |_, first, second| {
            let parked = thread::spawn(|| (thread::park(), second()));
            _ = (first(), parked.thread().unpark());
        },
        |shared, first, second| {
            let gate = shared.context().create_gate("go").unwrap();
            let give = || shared.context().open_gate(gate).unwrap();
            signalled(first, second, give, || shared.context().wait(gate).unwrap());
        },
        // Through a stream, whose event comes after what its caller knew.
        |shared, first, second| {
            let give = || _ = shared.context().on(Stream::DEFAULT).notify_with(|_, _| ());
            let wait = || {
                thread::sleep(LATE);
                shared.context().on(Stream::DEFAULT).synchronize().unwrap();
            };
            signalled(first, second, give, wait);
        },
    ];
    for (number, link) in links.into_iter().enumerate() {
        let checked = check().try_run_threads(|sim| two_fills(sim, link));
        assert!(checked.is_ok(), "link {number}: {checked:?}");
    }
}

#[test]
fn being_late_or_an_earlier_message_hands_on_nothing() {
    let links: [Link; 2] = [
        |_, first, second| signalled(first, second, || (), || thread::sleep(LATE)),
        |_, first, second| {
            let (sender, receiver) = mpsc::channel();
            let late = thread::spawn(move || (receiver.recv(), thread::sleep(LATE), second()));
            _ = (sender.send(()), first(), late.join());
        },
    ];
    for link in links {
        let failure = check().try_run_threads(|sim| two_fills(sim, link)).unwrap_err();
        assert_eq!((failure.kind(), failure.summary().runs), (FindingKind::MissingDependency, 1));
        assert!(failure.to_string().contains("does not come after that wait"), "{failure}");
    }
}

#[test]
fn work_behind_a_gate_comes_after_what_its_opener_knew() {
    let program = |sim, opener_waits: bool| {
        let shared = share(sim)?;
        let mut gpu = shared.context();
        let (x, gate) = (gpu.create_buffer(4)?, gpu.create_gate("go")?);
        let other = gpu.create_stream(StreamDesc::new())?;
        let first = gpu.on(other).fill(x, 1)?;
        gpu.on(Stream::DEFAULT).wait(gate).and(gpu.on(Stream::DEFAULT).fill(x, 2))?;
        let opener = shared.clone();
        thread::spawn(move || {
            thread::sleep(LATE);
            let waited = if opener_waits { opener.context().wait(first) } else { Ok(()) };
            waited.and(opener.context().open_gate(gate))
        });
        Ok(gpu.wait(first).and(gpu.synchronize())?)
    };
    check().run_threads(|sim| program(sim, true));
    let failure = check().try_run_threads(|sim| program(sim, false)).unwrap_err();
    assert_eq!(failure.kind(), FindingKind::MissingDependency);
}
