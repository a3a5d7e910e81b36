//! Opens and closes a context of this library, with its labels, mappings and progress thread.

use crate::labels::{Labels, lasting};
use crate::lock::OptionalLock;
use crate::{boundary, registry};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::{Arc, Mutex, PoisonError};
use tidegate::sim::set_foreign_caller;
use tidegate::{
    AnyBackend, Config, Context, Event, Limits, Lock, PinnedRange, ProgressThread, Result, Shared,
    Stream,
};
use tidegate_c::arguments::invalid;
use tidegate_c::calls::*;
use tidegate_c::host::{Callback, Host, LENT};

/// Fields are dropped in order, and the context shows labels until it is gone.
pub struct Hosted {
    progress: Mutex<Option<ProgressThread>>,
    shared: Arc<Shared<AnyBackend, OptionalLock>>,
    is_simulated: bool,
    pub mappings: Mutex<BTreeMap<u64, PinnedRange>>,
    labels: Arc<Labels>,
}

thread_local! {
    /// Callbacks and visitors that this thread is in.
    static LENDINGS: Cell<u32> = const { Cell::new(0) };
}

/// A `tg_config` that has been checked.
#[derive(Clone, Copy)]
pub struct Settings {
    config: Config,
    flags: tg_config_flags,
}

impl Settings {
    pub unsafe fn of(given: &tg_config) -> Result<Self> {
        const THREADS: tg_config_flags = TG_ONE_THREAD | TG_PROGRESS_THREAD;
        if given.flags & THREADS == THREADS {
            return Err(invalid("TG_ONE_THREAD rules out TG_PROGRESS_THREAD", ""));
        }
        let (config, _) = given.get(Limits::DESKTOP, TG_EXPLICIT_ORDER | THREADS)?;
        Ok(Self { config, flags: given.flags })
    }
}

impl Hosted {
    /// # Safety
    /// The caller keeps the promises of the flags. Nothing of `backend`, such as a probe, is used
    /// once `labels` is dropped.
    pub unsafe fn open(
        backend: AnyBackend,
        Settings { config, flags }: Settings,
        labels: Arc<Labels>,
    ) -> Result<tg_context> {
        let is_simulated = matches!(backend, AnyBackend::Sim(_));
        let lock = match flags & TG_ONE_THREAD {
            0 => OptionalLock::UNLOCKED,
            _ => OptionalLock::unneeded(),
        };
        let shared = Arc::new(Shared::under(Context::new(backend, config)?, lock));
        let spawn = || ProgressThread::spawn(Arc::clone(&shared));
        let progress = Mutex::new((flags & TG_PROGRESS_THREAD != 0).then(spawn).transpose()?);
        let mappings = Mutex::default();
        registry::add(Box::new(Self { progress, shared, is_simulated, mappings, labels }))
    }

    /// # Safety
    /// No other call uses the context, except on its progress thread.
    pub unsafe fn close(handle: tg_context) -> Result<()> {
        // First, since a callback on that thread may still use the handle.
        drop(Self::find(handle)?.progress.lock().unwrap_or_else(PoisonError::into_inner).take());
        let mut hosted = registry::remove(handle)?;
        let mappings = hosted.mappings.get_mut().unwrap_or_else(PoisonError::into_inner);
        for pin in std::mem::take(mappings).into_values() {
            _ = hosted.shared.context().unpin(pin);
        }
        Ok(())
    }

    /// A callback's calls on another context get this place too, so the file's name must outlive both.
    #[inline(never)]
    unsafe fn place_calls(tg_site { file, line }: tg_site) -> PlacedCalls {
        let file = if file.is_null() { c"(unknown)" } else { CStr::from_ptr(file) };
        PlacedCalls(set_foreign_caller(Some((lasting(&file.to_string_lossy()), line))))
    }
}

/// Gives findings back the place of the call that a callback runs inside.
struct PlacedCalls(Option<(&'static str, u32)>);

impl Drop for PlacedCalls {
    fn drop(&mut self) {
        set_foreign_caller(self.0);
    }
}

impl Host for Hosted {
    type Backend = AnyBackend;
    type Lock = OptionalLock;

    #[inline(always)]
    unsafe fn find<'a>(handle: tg_context) -> Result<&'a Self> {
        registry::find(handle)
    }

    unsafe fn destroy(handle: tg_context) -> Result<()> {
        if LENDINGS.get() > 0 { Err(LENT) } else { Self::close(handle) }
    }

    #[inline(always)]
    fn guard(may_keep_error: bool, call: impl FnOnce() -> Result<()>) -> tg_result {
        boundary::guard(may_keep_error, call)
    }

    fn message() -> *const c_char {
        boundary::message()
    }

    fn lend<T>(code: impl FnOnce() -> T) -> T {
        LENDINGS.set(LENDINGS.get() + 1);
        let value = code();
        LENDINGS.set(LENDINGS.get() - 1);
        value
    }

    #[inline(always)]
    fn shared(&self) -> &Shared<AnyBackend, OptionalLock> {
        &self.shared
    }

    fn is_simulated(&self) -> bool {
        self.is_simulated
    }

    fn keep(&self, text: &str) -> Option<&'static str> {
        // SAFETY: labels go only to the context, and errors are put into words before a call ends.
        unsafe { self.labels.keep(text) }
    }

    #[inline(always)]
    unsafe fn at(&self, site: tg_site, call: impl FnOnce() -> Result<()>) -> Result<()> {
        let _placed = self.is_simulated.then(|| Self::place_calls(site));
        call()
    }

    fn enqueue(&self, on: Stream, step: Option<&'static str>, call: Callback) -> Result<Event> {
        let context = &mut self.shared.context();
        match step {
            Some(label) => {
                context.on(on).host_step_with(label, move |_, end| call.run::<Self>(end))
            }
            None => context.on(on).notify_with(move |_, end| _ = call.run::<Self>(end)),
        }
    }
}
