//! Mistakes between threads and tasks. To run under the test kit, they change only their imports.
//!
//! Each report must name the line that ends with the mistake's name.

use crate::{Mistake, open};
use tidegate::sim::FindingKind;
use tidegate::sim::testkit::sync::{Arc, Condvar, Mutex, mpsc};
use tidegate::sim::testkit::{Outcome, Search, future, thread, time::Duration};
use tidegate::{BufferDesc, Gate, ProgressThread, Shared, Sim, Stream, StreamDesc, Transfer};

/// What a thread returns, so that `?` works on any error.
type Done = Result<(), Box<dyn std::error::Error + Send + Sync>>;

fn named(name: &str) -> thread::Builder {
    thread::Builder::new().name(name.into())
}

fn join(thread: thread::ScopedJoinHandle<'_, Done>) -> Outcome {
    thread.join().expect("the thread does not panic").map_err(|error| error as _)
}

pub const MISTAKES: &[Mistake] = &[
    Mistake {
        name: "slot-released-early",
        program: slot_released_early,
        search: Search::Mixed,
        report: (FindingKind::MissingDependency, "of `slot` that `process` reads"),
        repair: "wait for the frame before its slot goes back.",
    },
    Mistake {
        name: "late-thread",
        program: late_thread,
        search: Search::Mixed,
        report: (FindingKind::MissingDependency, "does not come after that wait"),
        repair: "have the first thread say that its wait has returned.",
    },
    Mistake {
        name: "overwritten-slot",
        program: overwritten_slot,
        search: Search::Mixed,
        report: (FindingKind::Overwritten, "of `result`, but a later `fill` has overwritten it"),
        repair: "ask for the next result only after reading this one.",
    },
    Mistake {
        name: "forgotten-gate-async",
        program: forgotten_gate_async,
        search: Search::Mixed,
        report: (FindingKind::Stall, "\"packet decoded\" to be opened"),
        repair: "open or fail the gate on every path.",
    },
    Mistake {
        name: "lock-across-wait",
        program: lock_across_wait,
        search: Search::Mixed,
        report: (FindingKind::Stall, "waits for a lock that thread `main` holds"),
        repair: "leave the lock before waiting for the device.",
    },
    Mistake {
        name: "lost-wakeup",
        program: lost_wakeup,
        search: Search::Mixed,
        report: (FindingKind::Stall, "waits for a condition variable"),
        repair: "wait for the condition, not for the notification.",
    },
    Mistake {
        name: "gate-left-by-error",
        program: gate_left_by_error,
        search: Search::Faults,
        report: (FindingKind::Stall, "\"weights loaded\" to be opened"),
        repair: "fail the gate before passing the error on, or hold it in an `Owned`.",
    },
];

/// The consumer gives a slot back once its work is enqueued, before that work has read the slot.
fn slot_released_early(sim: Sim, repaired: bool) -> Outcome {
    let shared = &Shared::new(open(sim)?);
    let mut gpu = shared.context();
    let frames = gpu.create_buffer(BufferDesc::device(16).label("frames"))?;
    let ((release, free), (fill, filled)) = (mpsc::channel(), mpsc::channel());
    for _ in 0..2 {
        release.send(gpu.create_buffer(BufferDesc::device(4).label("slot"))?)?;
    }
    thread::scope(|scope| {
        let producer = scope.spawn(move || -> Done {
            let mut gpu = shared.context();
            let uploads = gpu.create_stream(StreamDesc::new())?;
            for (frame, slot) in (0..4u32).zip(free) {
                fill.send((slot, gpu.on(uploads).write(slot, &[frame])?))?;
            }
            Ok(())
        });
        let release = release;
        for (frame, (slot, uploaded)) in (0..).zip(filled) {
            let mut compute = gpu.on(Stream::DEFAULT);
            compute.wait(uploaded)?;
            let place = frames.slice(4 * frame..4 * frame + 4);
            let processed = compute.transfer(Transfer::copy(slot, place).label("process"))?;
            if repaired {
                gpu.wait(processed)?;
            }
            _ = release.send(slot); // slot-released-early
        }
        join(producer)
    })?;
    assert_eq!(gpu.on(Stream::DEFAULT).read_vec::<u32>(frames)?, [0, 1, 2, 3]);
    Ok(())
}

/// The painter relies on running after another thread's wait, but never synchronizes with that thread.
fn late_thread(sim: Sim, repaired: bool) -> Outcome {
    let shared = &Shared::new(open(sim)?);
    let mut gpu = shared.context();
    let canvas = gpu.create_buffer(BufferDesc::device(4).label("canvas"))?;
    let (report, cleared) = mpsc::channel();
    thread::scope(|scope| {
        let painter = named("painter").spawn_scoped(scope, move || -> Done {
            thread::sleep(Duration::from_millis(50));
            if repaired {
                cleared.recv()?;
            }
            let mut gpu = shared.context();
            let stream = gpu.create_stream(StreamDesc::new())?;
            gpu.on(stream).transfer(Transfer::fill(canvas, 7).label("paint"))?; // late-thread
            assert_eq!(gpu.on(stream).read_vec::<u32>(canvas)?, [7]);
            Ok(())
        })?;
        let clear = gpu.on(Stream::DEFAULT).transfer(Transfer::fill(canvas, 0).label("clear"))?;
        gpu.wait(clear)?;
        _ = report.send(());
        join(painter)
    })
}

/// To keep the device busy, the consumer asks for the next result before it has read this one.
fn overwritten_slot(sim: Sim, repaired: bool) -> Outcome {
    let shared = &Shared::new(open(sim)?);
    let mut gpu = shared.context();
    let result = gpu.create_buffer(BufferDesc::readback(4).label("result"))?;
    thread::scope(|scope| {
        let ((ask, requests), (answer, answers)) = (mpsc::channel(), mpsc::channel());
        let producer = scope.spawn(move || -> Done {
            let mut gpu = shared.context();
            for value in requests {
                answer.send(gpu.on(Stream::DEFAULT).fill(result, value)?)?; // overwritten-slot
            }
            Ok(gpu.synchronize()?)
        });
        ask.send(0)?;
        for value in 0..3 {
            let ready = answers.recv()?;
            if !repaired {
                ask.send(value + 1)?;
            }
            assert_eq!(gpu.map_read_after(ready, result, |words: &[u32]| words[0])?, value);
            if repaired {
                ask.send(value + 1)?;
            }
        }
        drop(ask);
        join(producer)
    })
}

/// The decoder's shortcut for an empty packet skips the line that opens the gate.
fn forgotten_gate_async(sim: Sim, repaired: bool) -> Outcome {
    let shared = Arc::new(Shared::new(open(sim)?));
    let _progress = ProgressThread::spawn(shared.clone())?;
    let mut gpu = shared.context();
    let (input, output) = (gpu.create_buffer(BufferDesc::upload(4))?, gpu.create_buffer(4)?);
    let decode = |shared: Arc<Shared<Sim>>, packet: Option<u32>, decoded: Gate| async move {
        future::sleep(Duration::from_millis(30)).await;
        let mut gpu = shared.context();
        match packet {
            Some(value) => gpu.map_write(input, |words: &mut [u32]| words.fill(value))?,
            None if repaired => {}
            None => return Ok(()),
        }
        gpu.open_gate(decoded)
    };
    future::block_on(async {
        for packet in [Some(5), None] {
            let decoded = gpu.create_gate("packet decoded")?; // forgotten-gate-async
            gpu.on(Stream::DEFAULT).wait(decoded)?;
            let copied = gpu.on(Stream::DEFAULT).copy(input, output)?;
            let decoder = future::spawn(decode(shared.clone(), packet, decoded));
            shared.finished(copied).await?;
            decoder.await??;
        }
        Ok(())
    })
}

/// The main thread holds a lock while it waits for a gate, and the loader needs that lock to open it.
fn lock_across_wait(sim: Sim, repaired: bool) -> Outcome {
    let shared = Shared::new(open(sim)?);
    let mut gpu = shared.context();
    let (loaded, output) = (gpu.create_gate("tile loaded")?, gpu.create_buffer(4)?);
    gpu.on(Stream::DEFAULT).wait(loaded)?;
    let drawn = gpu.on(Stream::DEFAULT).fill(output, 1)?;
    let statistics = Mutex::new(0);
    thread::scope(|scope| {
        let loader = named("loader").spawn_scoped(scope, || -> Done {
            *statistics.lock().unwrap() += 1;
            Ok(shared.context().open_gate(loaded)?)
        })?;
        if repaired {
            gpu.wait(drawn)?;
        }
        let mut count = statistics.lock().unwrap(); // lock-across-wait
        gpu.wait(drawn).map(|()| *count += 1)?;
        drop(count);
        join(loader)
    })
}

/// A short frame can finish, and its callback notify, before the thread has begun to wait.
fn lost_wakeup(sim: Sim, repaired: bool) -> Outcome {
    let shared = Arc::new(Shared::new(open(sim)?));
    let _progress = ProgressThread::spawn(shared.clone())?;
    let mut gpu = shared.context();
    let (output, signal) = (gpu.create_buffer(4)?, Arc::new((Mutex::new(false), Condvar::new())));
    gpu.on(Stream::DEFAULT).fill(output, 1)?;
    let for_callback = signal.clone();
    gpu.on(Stream::DEFAULT).notify_with(move |_, _| {
        *for_callback.0.lock().unwrap() = true;
        for_callback.1.notify_one();
    })?;
    gpu.flush()?;
    let mut is_done = signal.0.lock().unwrap();
    if !(repaired && *is_done) {
        is_done = signal.1.wait(is_done).unwrap(); // lost-wakeup
    }
    assert!(*is_done);
    Ok(())
}

/// The loader fails before it opens its gate, and the thread that would join it waits for that gate.
fn gate_left_by_error(sim: Sim, repaired: bool) -> Outcome {
    let shared = Shared::new(open(sim)?);
    let mut gpu = shared.context();
    let loaded = gpu.create_gate("weights loaded")?; // gate-left-by-error
    thread::scope(|scope| {
        let loader = scope.spawn(|| -> Done {
            let mut gpu = shared.context();
            let uploaded =
                gpu.on(Stream::DEFAULT).upload(&[0.5f32; 4]).and_then(|_| gpu.synchronize());
            match uploaded {
                Ok(()) => gpu.open_gate(loaded)?,
                Err(error) if repaired => gpu.fail_gate(loaded, error.code())?,
                Err(_) => {}
            }
            Ok(uploaded?)
        });
        let waited = gpu.wait(loaded);
        join(loader).and(waited.map_err(Into::into))
    })
}
