//! Lets the test kit run a program's threads one at a time, on one thread of the system.
//!
//! `OsLock` and the progress thread ask here first, so a program under test needs no other types.

use alloc::boxed::Box;
use core::{cell::Cell, time::Duration};

/// Takes over the blocking calls of the thread that it is set for.
pub trait Scheduler {
    /// Lets other threads run, and then claims the lock at this address. It gives up only unless it
    /// `waits`.
    fn claim(&self, lock: usize, waits: bool) -> bool;

    /// Ends a claim.
    fn release(&self, lock: usize);

    /// The number of the thread that is running.
    fn thread(&self) -> usize;

    /// Starts a progress thread, and returns the call that ends its pause and joins it.
    fn spawn(&self, body: Box<dyn FnOnce() + Send>) -> Box<dyn FnOnce() + Send + Sync>;

    /// Pauses a progress thread before a retry, which `is_futile` once the device is lost.
    fn pause(&self, duration: Duration, is_futile: bool);
}

std::thread_local!(static CURRENT: Cell<Option<&'static dyn Scheduler>> = const { Cell::new(None) });

/// Sets this thread's scheduler.
pub fn set_scheduler(scheduler: Option<&'static dyn Scheduler>) {
    CURRENT.set(scheduler);
}

#[inline]
pub(super) fn current() -> Option<&'static dyn Scheduler> {
    CURRENT.get()
}

/// A claim on a lock, which keeps the scheduler's other threads from blocking on the real one.
pub(super) struct Claim(&'static dyn Scheduler, usize);

impl Claim {
    #[cold]
    pub fn new<L>(scheduler: &'static dyn Scheduler, lock: &L, waits: bool) -> Option<Self> {
        let address = core::ptr::from_ref(lock).addr();
        scheduler.claim(address, waits).then(|| Self(scheduler, address))
    }
}

impl Drop for Claim {
    #[cold]
    fn drop(&mut self) {
        self.0.release(self.1);
    }
}
