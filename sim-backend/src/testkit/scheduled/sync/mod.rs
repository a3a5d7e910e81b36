//! `std::sync`, for [`check_threads`](super::check_threads). Timeouts take virtual time.
//!
//! The locks, barriers and atomics are shuttle's, wrapped where a report must name the wait. Shuttle's
//! condition variables and channels have no timeouts, so those two are the kit's own.

mod condvar;
mod locks;
pub mod mpsc;

pub use alloc::sync::{Arc, Weak};
pub use condvar::{Condvar, WaitTimeoutResult};
pub use locks::{Barrier, Mutex, MutexGuard, RwLock};
pub use shuttle::sync::{
    BarrierWaitResult, Once, OnceState, RwLockReadGuard, RwLockWriteGuard, atomic,
};
pub use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};

/// Changes the value of a lock's result, poisoned or not.
fn map_locked<T, U>(locked: LockResult<T>, change: impl FnOnce(T) -> U) -> LockResult<U> {
    match locked {
        Ok(value) => Ok(change(value)),
        Err(poisoned) => Err(PoisonError::new(change(poisoned.into_inner()))),
    }
}
