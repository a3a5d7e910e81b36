//! The locks that a [`Shared`](super::Shared) can use, and how a thread sleeps under each.
#![allow(unsafe_code, reason = "a lock promises exclusion")]

use core::time::Duration;

/// The lock of a shared context, which lets one thread, core or interrupt handler use it at a time.
///
/// | Lock | For | Needs |
/// |---|---|---|
/// | `OsLock` | Threads of an operating system | feature `std` |
/// | `SpinLock` | Bare-metal cores | compare-and-swap |
/// | `CriticalSection` | Code that shares a context with interrupt handlers | feature `critical-section` |
/// | Any `lock_api::RawMutex` | An RTOS's mutex, `parking_lot` | feature `lock_api` |
///
/// # Safety
/// No two closures given to one lock ever run at once, even nested, and each sees the writes of
/// those before it. A closure that panics releases the lock.
pub unsafe trait Lock {
    /// A lock that nobody holds.
    const UNLOCKED: Self;

    /// Runs `locked` under the lock.
    fn with<T>(&self, locked: impl FnOnce() -> T) -> T;

    /// Runs `locked` under the lock if that needs no waiting.
    fn try_with<T>(&self, locked: impl FnOnce() -> T) -> Option<T>;

    /// Sleeps, outside the lock, until [`wake`](Self::wake) passes `wakes_seen` or the time is up,
    /// and returns for how long. It may return early.
    ///
    /// The default returns `None`, which leaves the sleep to the backend.
    fn sleep(&self, _wakes_seen: u64, _timeout: Duration) -> Option<Duration> {
        None
    }

    /// Ends every sleep, now or later, whose `wakes_seen` is below `wakes`. It is called under the
    /// lock, and `wakes` grows from call to call.
    fn wake(&self, _wakes: u64) {}

    /// A number that no other running thread has. It tells a callback's own waits from those of
    /// other threads. The default knows the threads of `std`, and no others.
    fn thread() -> Option<usize> {
        #[cfg(feature = "std")]
        {
            std::thread_local!(static PLACE: u8 = const { 0 });
            let scheduled = super::scheduler::current().map(|scheduler| scheduler.thread());
            scheduled.or_else(|| PLACE.try_with(|place| core::ptr::from_ref(place).addr()).ok())
        }
        #[cfg(not(feature = "std"))]
        None
    }
}

#[cfg(all(not(feature = "std"), target_has_atomic = "8"))]
pub use SpinLock as DefaultLock;
#[cfg(feature = "std")]
pub use os::{OsLock, OsLock as DefaultLock};

/// No lock suits every target without compare-and-swap, so there one must be named.
#[cfg(not(any(feature = "std", target_has_atomic = "8")))]
pub enum DefaultLock {}

#[cfg(feature = "std")]
mod os {
    use super::{Duration, Lock};
    use crate::shared::scheduler::{self, Claim};
    use std::sync::{Condvar, Mutex, PoisonError, TryLockError};
    use std::time::Instant;

    /// The operating system's mutex and condition variable. It is the default with `std`.
    #[derive(Debug)]
    pub struct OsLock {
        mutex: Mutex<()>,
        wakes: Mutex<u64>,
        woken: Condvar,
    }

    // SAFETY: each closure runs while the mutex's guard lives.
    unsafe impl Lock for OsLock {
        const UNLOCKED: Self =
            Self { mutex: Mutex::new(()), wakes: Mutex::new(0), woken: Condvar::new() };

        #[inline]
        fn with<T>(&self, locked: impl FnOnce() -> T) -> T {
            let _claim = scheduler::current().and_then(|it| Claim::new(it, self, true));
            // A poisoned result holds the guard too. Steps leave the state whole when they unwind.
            let _guard = self.mutex.lock();
            locked()
        }

        fn try_with<T>(&self, locked: impl FnOnce() -> T) -> Option<T> {
            let _claim = match scheduler::current() {
                Some(scheduler) => Some(Claim::new(scheduler, self, false)?),
                None => None,
            };
            let guard = self.mutex.try_lock();
            (!matches!(guard, Err(TryLockError::WouldBlock))).then(locked)
        }

        fn sleep(&self, wakes_seen: u64, timeout: Duration) -> Option<Duration> {
            if scheduler::current().is_some() {
                // The simulator sleeps in virtual time.
                return None;
            }
            let start = Instant::now();
            let wakes = self.wakes.lock().unwrap_or_else(PoisonError::into_inner);
            drop(self.woken.wait_timeout_while(wakes, timeout, |wakes| *wakes <= wakes_seen));
            Some(start.elapsed())
        }

        fn wake(&self, wakes: u64) {
            *self.wakes.lock().unwrap_or_else(PoisonError::into_inner) = wakes;
            self.woken.notify_all();
        }
    }
}

/// A lock that spins. It is the default without `std`.
#[cfg(target_has_atomic = "8")]
#[derive(Debug)]
pub struct SpinLock(spin::mutex::SpinMutex<()>);

#[cfg(target_has_atomic = "8")]
// SAFETY: each closure runs while the mutex's guard lives.
unsafe impl Lock for SpinLock {
    const UNLOCKED: Self = Self(spin::mutex::SpinMutex::new(()));

    #[inline]
    fn with<T>(&self, locked: impl FnOnce() -> T) -> T {
        let _guard = self.0.lock();
        locked()
    }

    fn try_with<T>(&self, locked: impl FnOnce() -> T) -> Option<T> {
        self.0.try_lock().map(|_guard| locked())
    }
}

/// The program's `critical-section` implementation, which on one core masks interrupts.
///
/// # Panics
/// If it is entered twice, by using a context inside its own mapping closure.
#[cfg(feature = "critical-section")]
#[derive(Debug)]
pub struct CriticalSection(critical_section::Mutex<core::cell::RefCell<()>>);

#[cfg(feature = "critical-section")]
#[cold]
#[inline(never)]
fn locked_twice() -> ! {
    panic!("tidegate: used under its own lock")
}

#[cfg(feature = "critical-section")]
// SAFETY: the critical section keeps others out, and the cell's borrow refuses nesting.
unsafe impl Lock for CriticalSection {
    const UNLOCKED: Self = Self(critical_section::Mutex::new(core::cell::RefCell::new(())));

    #[inline]
    fn with<T>(&self, locked: impl FnOnce() -> T) -> T {
        self.try_with(locked).unwrap_or_else(|| locked_twice())
    }

    #[inline]
    fn try_with<T>(&self, locked: impl FnOnce() -> T) -> Option<T> {
        critical_section::with(|section| {
            self.0.borrow(section).try_borrow_mut().ok().map(|_guard| locked())
        })
    }
}

#[cfg(feature = "lock_api")]
mod raw {
    use lock_api::RawMutex;

    struct Unlock<'a, M: RawMutex>(&'a M);

    impl<M: RawMutex> Drop for Unlock<'_, M> {
        fn drop(&mut self) {
            // SAFETY: this value is made only right after locking, on the same thread.
            unsafe { self.0.unlock() };
        }
    }

    // SAFETY: a `RawMutex` promises exclusion, and each closure runs while it is locked.
    unsafe impl<M: RawMutex> super::Lock for M {
        const UNLOCKED: Self = M::INIT;

        #[inline]
        fn with<T>(&self, locked: impl FnOnce() -> T) -> T {
            self.lock();
            let _guard = Unlock(self);
            locked()
        }

        fn try_with<T>(&self, locked: impl FnOnce() -> T) -> Option<T> {
            self.try_lock().then(|| Unlock(self)).map(|_guard| locked())
        }
    }
}
