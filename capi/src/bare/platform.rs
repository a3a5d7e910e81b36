//! Keeps the caller's lock and clock, and the statics that this lock guards.

use crate::arguments::null;
use crate::calls::tg_platform;
use core::cell::{Cell, UnsafeCell};
use core::ffi::c_void;
use core::mem::ManuallyDrop;
use tidegate_core::{Lock, Result};

/// A static that is used only under the caller's lock, or while no other call is made.
pub(super) struct Guarded<T>(pub T);

// SAFETY: the caller's lock lets only one thread or handler reach it at a time.
unsafe impl<T> Sync for Guarded<T> {}

static GIVEN: Guarded<UnsafeCell<tg_platform>> = Guarded(UnsafeCell::new(tg_platform {
    size: 0,
    lock: None,
    unlock: None,
    now_ns: None,
    sleep: None,
    user: core::ptr::null_mut(),
}));

/// What the C program gave `tg_context_create_in`, for the backend to use.
#[derive(Clone, Copy, Debug)]
pub struct Platform(pub(super) ());

impl Platform {
    /// # Safety
    /// No other call is being made.
    pub(super) unsafe fn set(given: &tg_platform) -> Result<Self> {
        given.lock.ok_or(null("lock"))?;
        given.unlock.ok_or(null("unlock"))?;
        given.now_ns.ok_or(null("now_ns"))?;
        GIVEN.0.get().write(*given);
        Ok(Self(()))
    }

    fn given(self) -> tg_platform {
        // SAFETY: it is written only while no other call is made.
        unsafe { GIVEN.0.get().read() }
    }

    /// Returns `tg_platform.user`, which may point to the device's registers, for example.
    pub fn user(self) -> *mut c_void {
        self.given().user
    }

    /// Runs `code` under the caller's lock, which nests.
    #[inline]
    pub fn locked<T>(self, code: impl FnOnce() -> T) -> T {
        let _unlock = Unlock(self.lock());
        code()
    }

    #[inline(never)]
    fn lock(self) -> usize {
        // SAFETY: the caller gave the function with its argument.
        self.given().lock.map_or(0, |lock| unsafe { lock(self.user()) })
    }

    /// Reads the caller's clock.
    pub fn now_ns(self) -> u64 {
        // SAFETY: as in `lock`.
        self.given().now_ns.map_or(0, |now_ns| unsafe { now_ns(self.user()) })
    }

    /// Sleeps at most until an interrupt is pending. Call it under the lock, after a last look at
    /// the device, so that no interrupt is missed.
    pub fn sleep(self) {
        if let Some(sleep) = self.given().sleep {
            // SAFETY: as in `lock`.
            unsafe { sleep(self.user()) };
        }
    }
}

struct Unlock(usize);

impl Drop for Unlock {
    #[inline(never)]
    fn drop(&mut self) {
        if let tg_platform { unlock: Some(unlock), user, .. } = Platform(()).given() {
            // SAFETY: the caller gave the function with its argument, and this thread has locked.
            unsafe { unlock(user, self.0) };
        }
    }
}

/// Whether the holder of the caller's lock is inside the context.
static IS_ENTERED: Guarded<Cell<bool>> = Guarded(Cell::new(false));

/// The caller's lock, made to refuse nesting.
pub struct ContextLock;

impl ContextLock {
    /// Whether this thread is inside the context, as a visitor is.
    pub(super) fn is_entered() -> bool {
        Platform(()).locked(|| IS_ENTERED.0.get())
    }
}

// SAFETY: the caller's lock keeps others out, and the flag refuses nesting.
unsafe impl Lock for ContextLock {
    const UNLOCKED: Self = Self;

    #[inline(always)]
    fn with<T>(&self, locked: impl FnOnce() -> T) -> T {
        let _entered = Entered::surely();
        locked()
    }

    #[inline(always)]
    fn try_with<T>(&self, locked: impl FnOnce() -> T) -> Option<T> {
        let _entered = Entered::if_free()?;
        Some(locked())
    }
}

/// Holds the caller's lock, inside the context. Its code is out of line, since every step has it.
struct Entered(usize);

impl Entered {
    #[inline(never)]
    fn if_free() -> Option<Self> {
        let unlock = Unlock(Platform(()).lock());
        (!IS_ENTERED.0.replace(true)).then(|| Self(ManuallyDrop::new(unlock).0))
    }

    /// Each call begins by checking that this thread is not inside.
    #[inline(never)]
    fn surely() -> Self {
        Self::if_free().unwrap_or_else(|| panic!("tidegate: used under its own lock"))
    }
}

impl Drop for Entered {
    #[inline(never)]
    fn drop(&mut self) {
        IS_ENTERED.0.set(false);
        drop(Unlock(self.0));
    }
}
