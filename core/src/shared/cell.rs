//! A place for a `Shared` in a `static`. It is filled once, and then never changes.
#![allow(unsafe_code, reason = "a cell that is set once, on targets without compare-and-swap")]

use super::lock::DefaultLock;
use super::{Lock, Shared};
use crate::backend::Backend;
use crate::context::Context;
use crate::error::{Error, Result};
use core::cell::UnsafeCell;
use core::sync::atomic::{AtomicBool, Ordering};

/// A [`Shared`] for a `static`, where interrupt handlers can find it. It needs no heap.
pub struct StaticShared<B: Backend, L = DefaultLock> {
    filling: L,
    is_filled: AtomicBool,
    shared: UnsafeCell<Option<Shared<B, L>>>,
}

// SAFETY: the cell is written once, under a lock, before `is_filled` lets anybody read it. The
// bounds are those under which a `Shared` is `Send` and `Sync`.
unsafe impl<B: Backend, L: Lock + Send + Sync> Sync for StaticShared<B, L> where Context<B>: Send {}

impl<B: Backend, L: Lock> StaticShared<B, L> {
    /// An empty place.
    pub const fn new() -> Self {
        Self {
            filling: L::UNLOCKED,
            is_filled: AtomicBool::new(false),
            shared: UnsafeCell::new(None),
        }
    }

    /// Shares `context` from here on.
    ///
    /// # Errors
    /// `Invalid` if the place is already filled. `context` is then dropped.
    pub fn init(&self, context: Context<B>) -> Result<&Shared<B, L>> {
        let mut context = Some(context);
        self.filling.with(|| {
            if !self.is_filled.load(Ordering::Relaxed) {
                // SAFETY: the lock keeps writers out, and nobody reads before the flag is set.
                unsafe { self.shared.get().write(context.take().map(Shared::with_lock)) };
                self.is_filled.store(true, Ordering::Release);
            }
        });
        let refused = Error::invalid("this static already holds a context");
        self.get().filter(|_| context.is_none()).ok_or(refused)
    }

    /// The shared context, once there is one. This never waits.
    pub fn get(&self) -> Option<&Shared<B, L>> {
        // SAFETY: once the flag is set the cell is never written again.
        self.is_filled.load(Ordering::Acquire).then(|| unsafe { &*self.shared.get() })?.as_ref()
    }
}

impl<B: Backend, L: Lock> Default for StaticShared<B, L> {
    fn default() -> Self {
        Self::new()
    }
}

impl<B: Backend, L: Lock> core::fmt::Debug for StaticShared<B, L> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_tuple("StaticShared").field(&self.get()).finish()
    }
}
