//! Panics in callbacks and wakers. With `std` they are caught, since the thread that runs such code
//! may have nothing to do with it, and may be in the middle of a wait.

use super::{Lock, Shared};
use crate::backend::Backend;

impl<B: Backend, L: Lock> Shared<B, L> {
    /// How many callbacks and wakers have panicked. With `std` such a panic is caught, since the
    /// thread that meets it may have nothing to do with it.
    pub fn callback_panics(&self) -> u64 {
        self.locked(|state| state.runner.panics)
    }

    /// Runs the program's code, outside the lock. Returns `None` if that panicked.
    #[cfg(feature = "std")]
    pub(super) fn contain<T>(&self, code: impl FnOnce() -> T) -> Option<T> {
        let caught = std::panic::catch_unwind(core::panic::AssertUnwindSafe(code));
        caught.map_err(|payload| self.report_panic(&*payload)).ok()
    }

    #[cfg(not(feature = "std"))]
    pub(super) fn contain<T>(&self, code: impl FnOnce() -> T) -> Option<T> {
        Some(code())
    }

    #[cfg(feature = "std")]
    #[cold]
    fn report_panic(&self, payload: &dyn core::any::Any) {
        let owned = payload.downcast_ref::<alloc::string::String>().map(|text| &**text);
        let message = owned.or(payload.downcast_ref().copied()).unwrap_or("(no message)");
        self.locked(|state| {
            state.runner.panics += 1;
            state.engine.note(|| crate::backend::Note::Panicked { message });
        });
    }
}
