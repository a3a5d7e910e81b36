//! A condition variable whose timeouts take virtual time. Order passes through its mutex.
#![allow(clippy::missing_errors_doc, reason = "the errors are those of `std`")]

use alloc::vec::Vec;
use core::time::Duration;
use std::sync::LockResult;

use super::{MutexGuard, map_locked};
use crate::testkit::scheduled::blocking::{deadline_after, key_of, state, switch, wake};
use crate::testkit::scheduled::world::{self, NEVER, Need, Wait};

/// Whether the time of a wait was up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    /// Returns whether the wait timed out.
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

type Timed<'a, T> = LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)>;

/// A condition variable. It has no spurious wakes.
#[derive(Debug, Default)]
pub struct Condvar {
    /// The threads that have not been notified.
    waiters: std::sync::Mutex<Vec<usize>>,
}

impl Condvar {
    /// Creates a condition variable.
    pub const fn new() -> Self {
        Self { waiters: std::sync::Mutex::new(Vec::new()) }
    }

    /// Releases the lock, waits for a notification, and takes the lock again.
    #[track_caller]
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        map_locked(self.wait_until(guard, NEVER), |(guard, _)| guard)
    }

    /// Waits for as long as `condition` holds.
    #[track_caller]
    pub fn wait_while<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        condition: impl FnMut(&mut T) -> bool,
    ) -> LockResult<MutexGuard<'a, T>> {
        map_locked(self.wait_timeout_while(guard, Duration::MAX, condition), |(guard, _)| guard)
    }

    /// Like [`Self::wait`], for a limited time.
    #[track_caller]
    pub fn wait_timeout<'a, T>(&self, guard: MutexGuard<'a, T>, timeout: Duration) -> Timed<'a, T> {
        self.wait_until(guard, deadline_after(timeout))
    }

    /// Like [`Self::wait_while`], for a limited time.
    #[track_caller]
    pub fn wait_timeout_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        timeout: Duration,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> Timed<'a, T> {
        let (deadline_ns, mut waited) = (deadline_after(timeout), WaitTimeoutResult(false));
        while condition(&mut guard) {
            if waited.timed_out() {
                return Ok((guard, waited));
            }
            (guard, waited) = self.wait_until(guard, deadline_ns)?;
        }
        Ok((guard, WaitTimeoutResult(false)))
    }

    #[track_caller]
    fn wait_until<'a, T>(&self, guard: MutexGuard<'a, T>, deadline_ns: u64) -> Timed<'a, T> {
        // Another thread may act between the caller's test and this wait, if it takes no lock.
        switch();
        let (me, mutex) = (world::me(), guard.mutex);
        state(&self.waiters).push(me);
        drop(guard);
        let is_notified = || (!state(&self.waiters).contains(&me)).then_some(());
        let wait = Wait::of("wait", Need::Words("a condition variable to be notified"));
        let notified = wait.until(key_of(self), deadline_ns, is_notified);
        state(&self.waiters).retain(|&waiter| waiter != me);
        map_locked(mutex.lock(), |guard| (guard, WaitTimeoutResult(notified.is_none())))
    }

    /// Wakes one waiter, which the seed picks.
    pub fn notify_one(&self) {
        switch();
        let mut waiters = state(&self.waiters);
        if !waiters.is_empty() {
            let count = waiters.len().try_into().unwrap_or(u8::MAX);
            waiters.remove(world::with(|it| it.devices[0].lock().device.chooser.pick(count, true)));
            wake(key_of(self));
        }
    }

    /// Wakes every waiter.
    pub fn notify_all(&self) {
        switch();
        state(&self.waiters).clear();
        wake(key_of(self));
    }
}
