//! The program's own code panics in mid-call, and the context goes on.

use crate::rig::*;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{self, Wake, Waker};
use tidegate::*;

const MAIN: Stream = Stream::DEFAULT;

/// Panics without printing.
fn fail<T>() -> T {
    resume_unwind(Box::new(()))
}

fn panics<T>(call: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(call)).is_err()
}

struct HalfRecorded(Lane);

impl Operation for HalfRecorded {
    fn check(&self, _: &dyn Inspector) -> Result<()> {
        Ok(())
    }

    fn record(&self, list: &mut Recorder<'_>) -> Result<()> {
        list.dispatch(&self.0.dispatch(&9)).and_then(|_| fail())
    }
}

#[test]
fn a_panicking_closure_or_operation_leaves_nothing_behind() {
    everywhere(|rig| {
        let shared = rig.shared();
        let gpu = &mut shared.context();
        let (lane, list) = (Lane::new(gpu)?, gpu.begin_list("kept")?);
        lane.fold(gpu, 1).and(gpu.flush())?;
        assert!(panics(|| gpu.with_backend(|_| fail::<()>())));
        assert!(panics(|| gpu.with_native_buffer(lane.data, |_| fail::<()>())));
        let slot = gpu.create_buffer(BufferDesc::upload(4))?;
        assert!(panics(|| gpu.map_write_unlocked(slot, |words| (words.fill(5u32), fail::<()>()))));
        assert_eq!(gpu.on(MAIN).read_vec::<u32>(slot)?, [5]);
        assert!(panics(|| shared.try_with(|gpu| lane.fold(gpu, 2).map(|_| fail::<()>()))));
        assert!(panics(|| gpu.create_list("lost", |list| HalfRecorded(lane).record(list))));
        assert!(panics(|| gpu.recorder(list).operation(&HalfRecorded(lane))));
        gpu.recorder(list).dispatch(&lane.dispatch(&3))?;
        gpu.end_list(list).and(gpu.on(lane.stream).run(list))?;
        assert_eq!((lane.values(gpu)?, gpu.current_use().lists), (folded([1, 2, 3]).into(), 1));
        Ok(())
    });
}

struct FailingWaker;

impl Wake for FailingWaker {
    fn wake(self: Arc<Self>) {
        fail()
    }
}

#[test]
fn a_panicking_waker_undoes_nothing_of_the_call_that_woke_it() {
    everywhere(|rig| {
        let shared = rig.shared();
        let gpu = &mut shared.context();
        let (lane, gate) = (Lane::new(gpu)?, gpu.create_gate("input")?);
        gpu.on(lane.stream).wait(gate)?;
        shared.set_interrupt_driven(true);
        let mut future = shared.finished(gate);
        let waker = Waker::from(Arc::new(FailingWaker));
        assert!(Pin::new(&mut future).poll(&mut task::Context::from_waker(&waker)).is_pending());
        lane.fold(gpu, 1)?;
        gpu.open_gate(gate)?;
        assert_eq!((lane.values(gpu)?, shared.callback_panics()), (folded([1]).into(), 1));
        Ok(())
    });
}

/// Says that it was woken, and then panics.
struct LoudWaker(mpsc::Sender<()>);

impl Wake for LoudWaker {
    fn wake(self: Arc<Self>) {
        self.0.send(()).unwrap();
        fail()
    }
}

#[test]
fn the_progress_thread_and_other_tasks_outlive_wakers_that_panic() {
    everywhere(|rig| {
        let shared = rig.shared();
        let _progress = ProgressThread::spawn(shared.clone())?;
        let (gpu, (sender, woken)) = (&mut shared.context(), mpsc::channel());
        let (lane, waker) = (Lane::new(gpu)?, Waker::from(Arc::new(LoudWaker(sender))));
        for round in 0..2 {
            let gate = gpu.create_gate("input")?;
            let event = gpu.on(lane.stream).wait(gate).and(lane.fold(gpu, round))?;
            let mut futures = [event; 2].map(|event| shared.finished(event));
            for future in &mut futures {
                // A task that cannot rest yet wakes itself, on this thread.
                while panics(|| Pin::new(&mut *future).poll(&mut task::Context::from_waker(&waker)))
                {
                    woken.recv().unwrap();
                }
            }
            gpu.open_gate(gate)?;
            futures.iter().for_each(|_| woken.recv_timeout(PATIENCE).unwrap());
        }
        assert_eq!(lane.values(gpu)?, folded([0, 1]));
        Ok(())
    });
}

#[test]
fn a_panicking_native_kernel_leaves_the_simulator_usable() -> Result<()> {
    let sim = Sim::builder().kernel("fail", |_| fail()).build()?;
    let probe = sim.probe();
    let mut gpu = Context::new(sim, config())?;
    let (lane, kernel) =
        (Lane::new(&mut gpu)?, gpu.create_native_kernel(NativeKernel::new("fail", &[]))?);
    gpu.on(lane.stream).dispatch(&Dispatch::new(kernel, [1; 3])).and(lane.fold(&mut gpu, 1))?;
    assert!(panics(|| gpu.synchronize()));
    assert_eq!(lane.values(&mut gpu)?, folded([1]));
    drop(gpu);
    assert!(probe.findings().is_empty(), "{:#?}", probe.findings());
    Ok(())
}

thread_local!(static STEPS_LEFT: Cell<Option<u32>> = const { Cell::new(None) });

/// Panics once, in place of the step at which [`STEPS_LEFT`] has run out.
struct FailingLock(OsLock);

// SAFETY: every closure runs under the lock inside.
unsafe impl Lock for FailingLock {
    const UNLOCKED: Self = Self(OsLock::UNLOCKED);

    fn with<T>(&self, locked: impl FnOnce() -> T) -> T {
        match STEPS_LEFT.replace(STEPS_LEFT.get().and_then(|left| left.checked_sub(1))) {
            Some(0) => fail(),
            _ => self.0.with(locked),
        }
    }

    fn try_with<T>(&self, locked: impl FnOnce() -> T) -> Option<T> {
        self.0.try_with(locked)
    }
}

/// A second call then meets every state that a call on another thread could show it.
#[test]
fn a_peer_copy_that_stops_at_any_step_can_be_finished_again_without_a_race() {
    on_simulators(|rig| {
        for step in 0.. {
            let pair = [(); 2].map(|()| Shared::<_, FailingLock>::with_lock(rig.bare(config())));
            let (source, peer) = (&mut pair[0].context(), &mut pair[1].context());
            let (from, to) = (source.on(MAIN).upload(&[7u32])?, peer.create_buffer(4)?);
            let copy = source.on(MAIN).copy_to_peer(from, &mut peer.on(MAIN), to)?;
            STEPS_LEFT.set(Some(step));
            let stopped = panics(|| copy.finish(source, peer));
            STEPS_LEFT.set(None);
            assert!(matches!(kind(copy.finish(source, peer)), None | Some(ErrorKind::StaleHandle)));
            assert_eq!(peer.on(MAIN).read_vec::<u32>(to)?, [7], "at step {step}");
            if !stopped {
                break;
            }
        }
        Ok(())
    });
}
