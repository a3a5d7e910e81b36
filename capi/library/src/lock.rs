//! Wraps the system's lock, so that a context with `TG_ONE_THREAD` can leave it out.

use std::time::Duration;
use tidegate::{Lock, OsLock};

pub struct OptionalLock {
    system: OsLock,
    is_needed: bool,
}

impl OptionalLock {
    /// # Safety
    /// No two calls on the context are ever made at once.
    pub const unsafe fn unneeded() -> Self {
        Self { system: OsLock::UNLOCKED, is_needed: false }
    }
}

// SAFETY: either the system's lock or the caller keeps others out. Nothing nests, since no C code
// that may make calls runs under the lock.
unsafe impl Lock for OptionalLock {
    const UNLOCKED: Self = Self { system: OsLock::UNLOCKED, is_needed: true };

    #[inline(always)]
    fn with<T>(&self, locked: impl FnOnce() -> T) -> T {
        if self.is_needed { self.system.with(locked) } else { locked() }
    }

    fn try_with<T>(&self, locked: impl FnOnce() -> T) -> Option<T> {
        if self.is_needed { self.system.try_with(locked) } else { Some(locked()) }
    }

    fn sleep(&self, wakes_seen: u64, timeout: Duration) -> Option<Duration> {
        // With no other thread, nobody will open a gate: the time may as well have passed.
        if self.is_needed { self.system.sleep(wakes_seen, timeout) } else { Some(timeout) }
    }

    fn wake(&self, wakes: u64) {
        self.system.wake(wakes);
    }
}
