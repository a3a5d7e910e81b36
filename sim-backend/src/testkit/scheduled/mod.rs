//! Runs in which the seed also schedules the program's threads and tasks, on `shuttle`.
//!
//! | File | Job |
//! |---|---|
//! | `world.rs` | The state of the run: its threads, what each waits for, and the clock |
//! | `scheduler.rs` | Chooses who goes next, and moves the clock |
//! | `blocking.rs` | How every primitive waits, wakes and hands on its order |
//! | `context.rs` | The locks, waits and progress thread of tidegate's own contexts |
//! | `thread.rs`, `sync/`, `time.rs`, `future.rs` | What the program imports in place of `std` |

mod blocking;
mod context;
pub mod future;
mod scheduler;
pub mod sync;
pub mod thread;
pub mod time;
mod world;

pub(super) use scheduler::execute;
pub use shuttle::thread_local;

use core::time::Duration;
use shuttle_engine::runtime::thread::continuation::{CONTINUATION_POOL, ContinuationPool};

use super::{Check, Failure, Outcome, Summary};
use crate::Sim;
use crate::time::nanoseconds;

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub are_scheduled: bool,
    max_steps: u64,
    max_delay_ns: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { are_scheduled: false, max_steps: 1_000_000, max_delay_ns: 10_000_000 }
    }
}

/// Works like [`check`](super::check), but the seed also schedules the program's threads and tasks.
///
/// The program takes [`thread`], [`sync`], [`time`] and [`future`] from this module instead of `std`.
/// `Shared` and `ProgressThread` need no change.
///
/// A run that stalls or reaches `max_steps` frees its threads' stacks without running destructors.
/// So nothing outside the run may borrow from them, which the compiler cannot check: do not wait inside
/// `std::thread::scope`, or while a pinned future is registered with an object that outlives the run.
///
/// ```
/// use tidegate_core::{Context, Limits, Shared, Stream};
/// use tidegate_sim::testkit::{Check, sync::mpsc, thread};
///
/// Check::new().seeds(0..5).run_threads(|sim| {
///     let shared = Shared::new(Context::new(sim, Limits::EMBEDDED)?);
///     let (sender, receiver) = mpsc::channel();
///     thread::scope(|scope| {
///         scope.spawn(|| sender.send(shared.context().on(Stream::DEFAULT).upload(&[7u32])));
///         let data = receiver.recv()??;
///         assert_eq!(shared.context().on(Stream::DEFAULT).read_vec::<u32>(data)?, [7]);
///         Ok(())
///     })
/// });
/// ```
///
/// # Panics
/// As [`Check::run_threads`] does.
#[track_caller]
pub fn check_threads(program: impl FnMut(Sim) -> Outcome + Send) -> Summary {
    Check::new().run_threads(program)
}

impl Check {
    /// Sets how often the threads of a run may call a context, lock, channel or atomic before the run
    /// counts as endless; a million by default.
    pub fn max_steps(mut self, max_steps: u64) -> Self {
        self.threads.max_steps = max_steps;
        self
    }

    /// Sets how long threads that could run may be kept waiting, as on a busy machine, between two
    /// moments at which all of them wait; 10 ms by default. A shorter sleep then orders nothing, and a
    /// shorter timeout may expire.
    pub fn max_delay(mut self, max_delay: Duration) -> Self {
        self.threads.max_delay_ns = nanoseconds(max_delay);
        self
    }

    /// Makes the runs, in which the seed also schedules [threads and tasks](check_threads).
    ///
    /// # Panics
    /// With the report of the [`Failure`] that [`Self::try_run_threads`] would give.
    #[track_caller]
    pub fn run_threads(&self, program: impl FnMut(Sim) -> Outcome + Send) -> Summary {
        self.unwrap(self.try_run_threads(program))
    }

    /// Makes those runs, up to the first that fails. A run ends when all its threads and tasks have.
    ///
    /// # Errors
    /// As [`Self::try_run`]. `Stall` if threads are left that can never go on, `Panic` if any of them
    /// panics, and `Settings` if a thread of `std` uses the device.
    pub fn try_run_threads(
        &self,
        mut program: impl FnMut(Sim) -> Outcome + Send,
    ) -> Result<Summary, Failure> {
        let mut check = self.clone();
        check.threads.are_scheduled = true;
        // One pool for all runs, since mapping new stacks would take longer than a small run does.
        let runs =
            || CONTINUATION_POOL.set(&ContinuationPool::new(), || check.try_run(&mut program));
        // A run that deadlocks while it unwinds leaves its thread of the system panicking for good.
        std::thread::scope(|scope| {
            let name = std::thread::current().name().unwrap_or("check").into();
            let started = std::thread::Builder::new().name(name).spawn_scoped(scope, runs);
            let started = started.map_err(|error| Failure::settings(format_args!("{error}")))?;
            started.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
        })
    }
}
