//! Shuttle's locks and barrier, with each wait named for reports.
#![allow(clippy::missing_errors_doc, reason = "the errors are those of `std`")]

use core::ops::{Deref, DerefMut};
use core::{fmt, panic::Location};
use shuttle::sync::{BarrierWaitResult, RwLockReadGuard, RwLockWriteGuard};
use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};

use super::map_locked;
use crate::Site;
use crate::testkit::scheduled::blocking::key_of;
use crate::testkit::scheduled::world::{self, NEVER, Need, Wait};

macro_rules! lock {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Default)]
        pub struct $name<T: ?Sized>(shuttle::sync::$name<T>);

        impl<T> $name<T> {
            /// Creates a lock that nobody holds.
            pub const fn new(value: T) -> Self {
                Self(shuttle::sync::$name::new(value))
            }

            /// Consumes the lock, and returns its value.
            pub fn into_inner(self) -> LockResult<T> {
                self.0.into_inner()
            }
        }

        impl<T: ?Sized> $name<T> {
            /// Returns the value without locking, since the borrow is exclusive.
            pub fn get_mut(&mut self) -> LockResult<&mut T> {
                self.0.get_mut()
            }

            /// Returns whether a thread has panicked while it could change the value.
            pub fn is_poisoned(&self) -> bool {
                self.0.is_poisoned()
            }

            /// Marks the lock as not poisoned.
            pub fn clear_poison(&self) {
                self.0.clear_poison();
            }
        }

        impl<T> From<T> for $name<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }
    };
}

lock! {
    /// A lock for one thread at a time.
    Mutex
}
lock! {
    /// A lock for many readers or one writer.
    RwLock
}

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock.
    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        let (key, me) = (key_of(self), world::me());
        let wait = Wait::of("lock", Need::Lock(key));
        // Shuttle would panic, and name neither line.
        if world::with(|world| world.holders.get(&key).is_some_and(|(holder, _)| *holder == me)) {
            wait.clone().until(key, NEVER, || None::<()>);
        }
        let locked = wait.during(|| self.0.lock());
        let taken = Location::caller();
        map_locked(locked, |inner| self.guard(inner, taken))
    }

    /// Takes the lock if it is free.
    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(inner) => Ok(self.guard(inner, Location::caller())),
            Err(TryLockError::Poisoned(it)) => {
                Err(PoisonError::new(self.guard(it.into_inner(), Location::caller())).into())
            }
            Err(TryLockError::WouldBlock) => Err(TryLockError::WouldBlock),
        }
    }

    fn guard<'a>(
        &'a self,
        inner: shuttle::sync::MutexGuard<'a, T>,
        taken: &Location<'static>,
    ) -> MutexGuard<'a, T> {
        let holder = (world::me(), Some(Site::of_host("held lock", taken)));
        world::with(|world| world.holders.insert(key_of(self), holder));
        MutexGuard { mutex: self, inner }
    }
}

/// Holds a [`Mutex`] until it is dropped.
#[must_use = "the lock is released when this is dropped"]
pub struct MutexGuard<'a, T: ?Sized> {
    pub(super) mutex: &'a Mutex<T>,
    inner: shuttle::sync::MutexGuard<'a, T>,
}

impl<T: ?Sized> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        world::try_with(|world| world.holders.remove(&key_of(self.mutex)));
    }
}

impl<T: ?Sized> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for MutexGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: ?Sized + fmt::Display> fmt::Display for MutexGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: ?Sized> RwLock<T> {
    /// Waits until nobody writes.
    #[track_caller]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        Wait::of("read", Need::Words("the writer of a lock")).during(|| self.0.read())
    }

    /// Waits until nobody reads or writes.
    #[track_caller]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        Wait::of("write", Need::Words("the readers or writer of a lock")).during(|| self.0.write())
    }

    /// Takes the lock if nobody writes.
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        self.0.try_read()
    }

    /// Takes the lock if it is free.
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        self.0.try_write()
    }
}

/// Lets a number of threads go on together.
#[derive(Debug)]
pub struct Barrier(shuttle::sync::Barrier);

impl Barrier {
    /// Creates a barrier for this many threads.
    pub fn new(threads: usize) -> Self {
        Self(shuttle::sync::Barrier::new(threads))
    }

    /// Waits until all the threads have reached the barrier.
    #[track_caller]
    pub fn wait(&self) -> BarrierWaitResult {
        Wait::of("wait", Need::Words("the other threads of a barrier")).during(|| self.0.wait())
    }
}
