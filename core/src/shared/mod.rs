//! A context behind a lock, for threads, interrupt handlers and async tasks.
//!
//! Every change to the state goes through [`State::change`], which wakes whoever it could unblock.
//! The lock is never held across a sleep, a compile, a callback or a waker.

mod callbacks;
mod cell;
mod future;
mod lock;
mod owned;
mod panics;
#[cfg(feature = "std")]
mod peer;
#[cfg(feature = "std")]
mod progress;
mod reach;
#[cfg(feature = "std")]
mod scheduler;
mod wait;
mod wakers;

pub use callbacks::Handler;
pub use cell::StaticShared;
pub use future::Finished;
#[cfg(feature = "critical-section")]
pub use lock::CriticalSection;
pub use lock::Lock;
#[cfg(feature = "std")]
pub use lock::OsLock;
#[cfg(target_has_atomic = "8")]
pub use lock::SpinLock;
pub use owned::{Handle, Owned, Owner};
#[cfg(feature = "std")]
pub use progress::ProgressThread;
pub use reach::{Immediate, Locked};
#[cfg(feature = "std")]
pub use scheduler::{Scheduler, set_scheduler};

use crate::arena::Settled;
use crate::backend::Backend;
use crate::context::{Context, Exclusive};
use crate::engine::Engine;
use crate::error::{Error, ErrorKind, Result};
use callbacks::Runner;
use core::cell::UnsafeCell;
use lock::DefaultLock;
use wakers::{WakeOnDrop, Wakers, Woken};

/// One thread's handle to a [`Shared`]. It has every call of a [`Context`].
pub type SharedContext<'a, B, L = DefaultLock> = Context<B, Locked<'a, B, L>>;

/// A context that any number of threads use at once, each through its own [`Self::context`].
///
/// It differs from a bare [`Context`] in two ways. Waits and polls run the callbacks that are due.
/// And a wait for a closed gate gives other threads [`Config::stall_timeout`](crate::Config::stall_timeout)
/// to open it before it returns `Stalled`.
///
/// Dropping it drops the context, and the closures that have not run: synchronize first.
///
/// The default lock is the system's with the feature `std`, and a spin lock without. Any crate of a
/// program can turn that feature on, so name the lock where it matters.
///
/// It can cross threads exactly when its context and its lock can. Generic code says so with
/// [`SendBackend`](crate::SendBackend):
///
/// ```
/// # use tidegate_core::*;
/// fn share<B: SendBackend>(gpu: &Shared<B>) -> &dyn Sync { gpu }
/// fn spawn<B: SendBackend>(gpu: std::sync::Arc<Shared<B>>) {
///     std::thread::spawn(move || gpu.context().synchronize());
/// }
/// ```
/// ```compile_fail,E0277
/// # use tidegate_core::*;
/// fn share<B: Backend>(gpu: &Shared<B>) -> &dyn Sync { gpu }
/// ```
pub struct Shared<B: Backend, L = DefaultLock> {
    lock: L,
    state: UnsafeCell<State<B, L>>,
}

#[allow(unsafe_code)]
// SAFETY: as below. It is written out so that a missing bound is reported in terms of public types.
unsafe impl<B: Backend, L: Send> Send for Shared<B, L> where Context<B>: Send {}

#[allow(unsafe_code)]
// SAFETY: the state is reached only under the lock. Besides the context it holds wakers, a function
// pointer and closures, all of which are `Send`.
unsafe impl<B: Backend, L: Lock + Sync> Sync for Shared<B, L> where Context<B>: Send {}

struct State<B: Backend, L> {
    engine: Settled<Engine<B>>,
    runner: Runner<B, L>,
    wakers: Wakers,
    /// Threads that have left the lock to sleep.
    sleepers: u32,
    /// The engine's wake counter when the lock was last released.
    wakes_told: u64,
}

impl<B: Backend> Shared<B> {
    /// Shares a context under the default lock: `OsLock` with `std`, and otherwise `SpinLock`.
    #[cfg(any(feature = "std", target_has_atomic = "8"))]
    pub fn new(context: Context<B>) -> Self {
        Self::with_lock(context)
    }
}

impl<B: Backend, L: Lock> Shared<B, L> {
    /// Shares a context under a lock of type `L`.
    pub fn with_lock(context: Context<B>) -> Self {
        Self::under(context, L::UNLOCKED)
    }

    /// Shares a context under a lock that is set up at run time, and that nobody holds.
    #[doc(hidden)]
    #[inline(always)]
    pub fn under(context: Context<B>, lock: L) -> Self {
        let (engine, runner, wakers) = (context.reach.0, Runner::new(), Wakers::default());
        let state = UnsafeCell::new(State { engine, runner, wakers, sleepers: 0, wakes_told: 0 });
        Self { lock, state }
    }

    /// The context's calls, for this thread. Making one costs nothing and takes no lock.
    ///
    /// It cannot outlive the `Shared`:
    ///
    /// ```
    /// # use tidegate_core::*;
    /// fn outlive<B: Backend>(shared: Shared<B>) {
    ///     let mut gpu = shared.context();
    ///     gpu.flush();
    ///     drop(shared);
    /// }
    /// ```
    /// ```compile_fail,E0505
    /// # use tidegate_core::*;
    /// fn outlive<B: Backend>(shared: Shared<B>) {
    ///     let mut gpu = shared.context();
    ///     drop(shared);
    ///     gpu.flush();
    /// }
    /// ```
    #[inline]
    pub fn context(&self) -> SharedContext<'_, B, L> {
        Context::through(Locked { shared: self, in_callback: false })
    }

    /// Runs `calls` under the lock, and never waits. An interrupt handler uses the context through this.
    ///
    /// A call that would wait returns `Busy`, `Timeout` or `Stalled` at once, and no callback runs.
    /// The context stays inside the closure:
    ///
    /// ```
    /// # use tidegate_core::*;
    /// fn keep<B: Backend>(shared: &Shared<B>) {
    ///     let mut kept = None;
    ///     shared.try_with(|gpu| Ok(kept = Some(gpu.id())));
    /// }
    /// ```
    /// ```compile_fail,E0521
    /// # use tidegate_core::*;
    /// fn escape<B: Backend>(shared: &Shared<B>) {
    ///     let mut kept = None;
    ///     shared.try_with(|gpu| Ok(kept = Some(gpu)));
    /// }
    /// ```
    ///
    /// # Errors
    /// `Busy`, without running `calls`, if the lock is taken; otherwise the error of `calls`.
    #[allow(unsafe_code)]
    pub fn try_with<T>(
        &self,
        calls: impl FnOnce(&mut Context<B, Immediate<'_, B, L>>) -> Result<T>,
    ) -> Result<T> {
        let woken = &mut WakeOnDrop(self, Woken::default()).1;
        let result = self.lock.try_with(|| {
            // SAFETY: the lock is held.
            let state = unsafe { &mut *self.state.get() };
            state.change(&self.lock, woken, |state| {
                calls(&mut Context::through(Immediate::new(state)))
            })
        });
        result.unwrap_or(Err(Error::new(ErrorKind::Busy, "the context's lock is taken")))
    }

    /// Gives the context back. The callback of a closure that has not run then comes from
    /// [`Context::poll`], with user data 0.
    pub fn into_context(self) -> Context<B> {
        Context::through(Exclusive(self.state.into_inner().engine))
    }

    /// Takes one step under the lock.
    #[inline]
    #[allow(unsafe_code)]
    fn locked<T>(&self, step: impl FnOnce(&mut State<B, L>) -> T) -> T {
        let woken = &mut WakeOnDrop(self, Woken::default()).1;
        // SAFETY: the lock is held.
        self.lock.with(|| unsafe { &mut *self.state.get() }.change(&self.lock, woken, step))
    }
}

impl<B: Backend, L: Lock> State<B, L> {
    /// Takes a step, and then wakes the threads that it could unblock. Such tasks go to `woken`.
    #[inline]
    fn change<T>(&mut self, lock: &L, woken: &mut Woken, step: impl FnOnce(&mut Self) -> T) -> T {
        let change = Change { state: self, lock, woken };
        step(change.state)
    }
}

/// Wakes when it is dropped, so that a mapping closure that panics leaves nobody asleep.
struct Change<'a, B: Backend, L: Lock> {
    state: &'a mut State<B, L>,
    lock: &'a L,
    woken: &'a mut Woken,
}

impl<B: Backend, L: Lock> Drop for Change<'_, B, L> {
    #[inline]
    fn drop(&mut self) {
        let wakes = self.state.engine.wakes();
        if core::mem::replace(&mut self.state.wakes_told, wakes) != wakes {
            self.state.wake(self.lock, wakes, self.woken);
        }
    }
}

impl<B: Backend, L: Lock> State<B, L> {
    #[inline(never)]
    fn wake(&mut self, lock: &L, wakes: u64, woken: &mut Woken) {
        let Self { engine, wakers, sleepers, .. } = self;
        if *sleepers > 0 {
            engine.end_device_sleeps();
            lock.wake(wakes);
        }
        wakers.collect(engine, woken);
    }
}

impl<B: Backend, L> core::fmt::Debug for Shared<B, L> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Shared").finish_non_exhaustive()
    }
}
