//! The primitives behave as those of `std` do, on virtual time.

use super::{check, share};
use tidegate::sim::testkit::sync::atomic::{AtomicU32, Ordering::SeqCst};
use tidegate::sim::testkit::sync::mpsc::{self, RecvTimeoutError, TryRecvError, TrySendError};
use tidegate::sim::testkit::sync::{Arc, Condvar, Mutex};
use tidegate::sim::testkit::time::{Duration, Instant};
use tidegate::sim::testkit::{future, thread};
use tidegate::{Dispatch, ErrorKind, NativeKernel, ProgressThread, Sim, Status, Stream};

const HOUR: Duration = Duration::from_secs(3600);
const SECOND: Duration = Duration::from_secs(1);

#[test]
fn each_sleep_and_timeout_takes_its_time_on_the_clock_of_the_device() {
    let waits: [fn(); 6] = [
        || thread::sleep(HOUR),
        || thread::park_timeout(HOUR),
        || future::block_on(future::sleep(HOUR)),
        || assert!(future::block_on(future::timeout(HOUR, std::future::pending::<()>())).is_err()),
        || {
            let (_sender, receiver) = mpsc::channel::<()>();
            assert_eq!(receiver.recv_timeout(HOUR), Err(RecvTimeoutError::Timeout));
        },
        || {
            assert!(
                Condvar::new()
                    .wait_timeout(Mutex::new(()).lock().unwrap(), HOUR)
                    .unwrap()
                    .1
                    .timed_out()
            )
        },
    ];
    check().seeds(0..2).run_threads(|sim| {
        for (hours, wait) in (1..).zip(waits) {
            let start = Instant::now();
            wait();
            assert_eq!(
                (start.elapsed().as_secs(), sim.probe().now_ns() / 1_000_000_000),
                (3600, hours * 3600)
            );
        }
        Ok(())
    });
}

#[test]
fn a_timed_wait_ends_as_soon_as_it_can() {
    check().run_threads(|_| {
        let (start, (sender, receiver)) = (Instant::now(), mpsc::channel());
        let (flag, changed, main) = (Mutex::new(false), Condvar::new(), thread::current());
        thread::scope(|scope| {
            scope.spawn(|| {
                _ = (thread::sleep(SECOND), sender.send(7), thread::sleep(SECOND), main.unpark());
                thread::sleep(SECOND);
                *flag.lock().unwrap() = true;
                changed.notify_one();
            });
            assert_eq!(receiver.recv_timeout(HOUR), Ok(7));
            thread::park_timeout(HOUR);
            let waited = changed.wait_timeout_while(flag.lock().unwrap(), HOUR, |set| !*set);
            assert!(!waited.unwrap().1.timed_out());
        });
        assert_eq!(future::block_on(future::timeout(HOUR, future::sleep(SECOND))), Ok(()));
        assert_eq!(start.elapsed().as_secs(), 4);
        Ok(())
    });
}

#[test]
fn a_long_kernel_and_the_threads_share_one_clock() {
    check().simulator(Sim::builder().duration("fill", 5 * SECOND)).run_threads(|sim| {
        let (shared, start) = (share(sim)?, Instant::now());
        let _progress = ProgressThread::spawn(shared.clone())?;
        let (mut gpu, (sender, receiver)) = (shared.context(), mpsc::channel());
        let x = gpu.create_buffer(4)?;
        let done = gpu.on(Stream::DEFAULT).fill(x, 1)?;
        gpu.on(Stream::DEFAULT).notify_with(move |_, status| _ = sender.send(status))?;
        assert_eq!(gpu.wait_timeout(done, SECOND).map_err(|it| it.kind()), Err(ErrorKind::Timeout));
        thread::sleep(SECOND);
        assert_eq!(gpu.status(done)?, Status::Running);
        receiver.recv()??;
        assert_eq!(start.elapsed().as_secs(), 5);
        Ok(())
    });
}

#[test]
fn a_channel_keeps_each_senders_order_and_its_bound() {
    for bound in [0, 1, 2] {
        check().run_threads(|_| {
            let ((sender, receiver), sent) =
                (mpsc::sync_channel(bound), Arc::new(AtomicU32::new(0)));
            for (who, sender, sent) in
                [(0, sender.clone(), sent.clone()), (1, sender, sent.clone())]
            {
                let send =
                    move |at| _ = (sender.send((who, at)).unwrap(), sent.fetch_add(1, SeqCst));
                thread::spawn(move || (0..3).for_each(send));
            }
            let mut next = [0, 0];
            for (who, at) in receiver {
                assert_eq!(std::mem::replace(&mut next[who], at + 1), at);
                assert!(sent.load(SeqCst) <= next[0] + next[1] + bound as u32);
            }
            assert_eq!(next, [3, 3]);
            Ok(())
        });
    }
}

#[test]
fn a_channel_gives_back_what_it_cannot_take() {
    check().run_threads(|_| {
        let (sender, receiver) = mpsc::sync_channel(1);
        assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
        assert_eq!([1, 2].map(|it| sender.try_send(it)), [Ok(()), Err(TrySendError::Full(2))]);
        drop(sender);
        assert_eq!([(); 2].map(|()| receiver.try_recv()), [Ok(1), Err(TryRecvError::Disconnected)]);

        let (sender, receiver) = mpsc::sync_channel(0);
        assert_eq!(sender.try_send(1), Err(TrySendError::Full(1)));
        let taker = thread::spawn(move || receiver.recv());
        while sender.try_send(2).is_err() {}
        assert_eq!((sender.send(3), taker.join().unwrap()), (Err(mpsc::SendError(3)), Ok(2)));
        Ok(())
    });
}

#[test]
fn a_loop_that_polls_starves_neither_a_sleeper_nor_the_device() {
    let slow = Sim::builder().duration("fill", Duration::from_millis(20));
    check().seeds(0..6).simulator(slow).run_threads(|sim| {
        let shared = share(sim)?;
        let (gate, x) = (shared.context().create_gate("go")?, shared.context().create_buffer(4)?);
        let opener = shared.clone();
        let worker = thread::spawn(move || {
            thread::sleep(Duration::from_millis(20));
            let mut gpu = opener.context();
            gpu.on(Stream::DEFAULT).fill(x, 1).and(gpu.synchronize()).and(gpu.open_gate(gate))
        });
        while shared.context().status(gate)? != Status::Complete {
            thread::yield_now();
        }
        while !worker.is_finished() {}
        Ok(worker.join().unwrap()?)
    });
}

#[test]
fn a_task_can_be_aborted_and_needs_no_progress_thread() {
    check().run_threads(|sim| {
        let shared = share(sim)?;
        let (gate, waiter) = (shared.context().create_gate("never")?, shared.clone());
        let task = future::spawn(async move { waiter.finished(gate).await });
        let (data, mut out) = (shared.context().on(Stream::DEFAULT).upload(&[7u32])?, [0u32]);
        let read = shared.context().on(Stream::DEFAULT).read_async(data)?;
        future::block_on(shared.take(read, &mut out))?;
        task.abort();
        assert_eq!((future::block_on(task).is_err(), out), (true, [7]));
        Ok(())
    });
}

#[test]
fn a_native_kernel_may_use_an_atomic_but_not_a_lock() {
    for locks in [false, true] {
        let count = move |_: &mut tidegate::sim::NativeCall<'_, '_>| {
            AtomicU32::new(0).fetch_add(1, SeqCst);
            locks.then(|| drop(Mutex::new(()).lock()));
        };
        let checked =
            check().simulator(Sim::builder().kernel("count", count)).try_run_threads(|sim| {
                let shared = share(sim)?;
                let _progress = ProgressThread::spawn(shared.clone())?;
                let mut gpu = shared.context();
                let kernel = gpu.create_native_kernel(NativeKernel::new("count", &[]))?;
                gpu.on(Stream::DEFAULT).dispatch(&Dispatch::new(kernel, [1; 3]))?;
                Ok(gpu.synchronize()?)
            });
        let refused =
            checked.err().map(|it| it.to_string().contains("a native kernel cannot wait"));
        assert_eq!(refused, locks.then_some(true));
    }
}

#[test]
fn a_thread_knows_its_name_also_in_a_scope() {
    check().seeds(0..1).run_threads(|_| {
        let (named, own) = (|| thread::Builder::new().name("decoder".into()), thread::current);
        let scoped = thread::scope(|scope| named().spawn_scoped(scope, own).unwrap().join());
        let spawned = named().spawn(own)?;
        assert_eq!(own().name(), Some("main"));
        for thread in [spawned.thread().clone(), spawned.join().unwrap(), scoped.unwrap()] {
            assert_eq!(thread.name(), Some("decoder"));
        }
        Ok(())
    });
}
