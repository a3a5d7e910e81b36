//! A lock whose every step shuttle can schedule.

use shuttle::sync::{Condvar, Mutex};
use std::time::Duration;
use tidegate_core::Lock;

pub struct ShuttleLock {
    mutex: Mutex<()>,
    wakes: Mutex<u64>,
    woken: Condvar,
}

// SAFETY: each closure runs while the mutex's guard lives.
unsafe impl Lock for ShuttleLock {
    const UNLOCKED: Self =
        Self { mutex: Mutex::new(()), wakes: Mutex::new(0), woken: Condvar::new() };

    fn with<T>(&self, locked: impl FnOnce() -> T) -> T {
        let _guard = self.mutex.lock();
        locked()
    }

    fn try_with<T>(&self, locked: impl FnOnce() -> T) -> Option<T> {
        self.mutex.try_lock().ok().map(|_guard| locked())
    }

    fn sleep(&self, wakes_seen: u64, _: Duration) -> Option<Duration> {
        drop(self.woken.wait_while(self.wakes.lock().unwrap(), |wakes| *wakes <= wakes_seen));
        Some(Duration::ZERO)
    }

    fn wake(&self, wakes: u64) {
        *self.wakes.lock().unwrap() = wakes;
        self.woken.notify_all();
    }

    fn thread() -> Option<usize> {
        Some(shuttle::current::me().into())
    }
}
