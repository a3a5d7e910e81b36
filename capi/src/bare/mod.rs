//! Hosts the one context of a program without a heap, in the caller's arena and under its lock.

mod platform;
mod tables;

pub use platform::Platform;

use crate::arguments::invalid;
use crate::calls::{
    TG_EXPLICIT_ORDER, TG_OK, code_of, tg_config, tg_context, tg_platform, tg_result,
};
use crate::host::{Callback, Host, LENT, STALE_CONTEXT};
use core::cell::{Cell, UnsafeCell};
use core::ffi::c_char;
use core::fmt::Write;
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use platform::{ContextLock, Guarded};
use tables::{Callbacks, Labels};
use tidegate_core::{
    Backend, Config, Context, Error, ErrorKind, Event, Features, Limits, Result, SendBackend,
    Shared, Stream,
};

const USUAL_LABEL_BYTES: usize = 64;
const MESSAGE_BYTES: usize = 160;
const PLATFORM: Platform = Platform(());

/// What [`export!`](crate::export) says about a program.
pub trait Firmware: Sized + 'static {
    type Backend: SendBackend;
    const OPEN: fn(Platform) -> Result<Self::Backend>;

    fn place() -> &'static Place<Self>;
}

/// The static that holds the context.
pub struct Place<F: Firmware>(UnsafeCell<Option<Bare<F>>>);

// SAFETY: it changes only while no other call is made, and the caller's lock guards what it holds.
unsafe impl<F: Firmware> Sync for Place<F> {}

impl<F: Firmware> Place<F> {
    #[allow(clippy::declare_interior_mutable_const, reason = "it only starts a static")]
    pub const EMPTY: Self = Self(UnsafeCell::new(None));
}

pub struct Bare<F: Firmware> {
    shared: Shared<F::Backend, ContextLock>,
    labels: Labels,
    callbacks: Callbacks,
}

/// That of the latest context.
static SERIAL: Guarded<Cell<u32>> = Guarded(Cell::new(0));
/// Callbacks and visitors that are running.
static LENDINGS: Guarded<Cell<u32>> = Guarded(Cell::new(0));
static LAST_ERROR: Guarded<Cell<Option<Error>>> = Guarded(Cell::new(None));

/// A configuration, with the bytes that the tables in the front of its arena take.
struct Plan {
    config: Config,
    limits: Limits,
    label_bytes: usize,
    callback_bytes: usize,
}

impl Plan {
    #[inline(always)]
    unsafe fn of(given: &tg_config) -> Result<Self> {
        let (config, limits) = given.get(Limits::MICROCONTROLLER, TG_EXPLICIT_ORDER)?;
        let label_bytes = match given.label_bytes {
            0 => USUAL_LABEL_BYTES,
            bytes => bytes as usize,
        };
        Ok(Self { config, limits, label_bytes, callback_bytes: Callbacks::bytes(limits.callbacks) })
    }
}

impl<F: Firmware> Bare<F> {
    pub(crate) unsafe fn arena_bytes(given: &tg_config) -> Result<usize> {
        let Plan { limits, label_bytes, callback_bytes, .. } = Plan::of(given)?;
        match Context::<F::Backend>::arena_bytes(&limits) {
            0 => Err(invalid("a limit is out of range; creating the context says which", "")),
            bytes => Ok(bytes.saturating_add(label_bytes).saturating_add(callback_bytes)),
        }
    }

    pub(crate) unsafe fn create(
        platform: &tg_platform,
        given: &tg_config,
        mut arena: NonNull<[MaybeUninit<u8>]>,
    ) -> Result<tg_context> {
        // SAFETY: the header allows no other call meanwhile, and lends the arena until `destroy`.
        let place = F::place().0.get();
        if (*place).is_some() {
            return Err(Error::new(ErrorKind::Full, "this library has one context at a time"));
        }
        let Plan { config, label_bytes, callback_bytes, .. } = Plan::of(given)?;
        // Where these do not fit, nothing is left for the core, which refuses that.
        let (labels, rest) = arena.as_mut().split_at_mut_checked(label_bytes).unwrap_or_default();
        let (callbacks, rest) = rest.split_at_mut_checked(callback_bytes).unwrap_or_default();
        let context = Context::new_in(F::OPEN(Platform::set(platform)?)?, config, rest)?;
        let (labels, callbacks) = (Labels::new(labels), Callbacks::new(callbacks));
        place.write(Some(Self { shared: Shared::with_lock(context), labels, callbacks }));
        SERIAL.0.set(SERIAL.0.get().wrapping_add(1).max(1));
        Ok(tg_context::new(0, SERIAL.0.get()))
    }

    fn take_callback(index: u64) -> Option<Callback> {
        // SAFETY: a callback runs inside a call, so the context is not being destroyed.
        let host = unsafe { &*F::place().0.get() }.as_ref()?;
        PLATFORM.locked(|| host.callbacks.take(index))
    }
}

#[inline(never)]
fn refuse(error: Error, may_keep_error: bool) -> tg_result {
    if may_keep_error {
        PLATFORM.locked(|| LAST_ERROR.0.set(Some(error)));
    }
    code_of(error.kind())
}

#[inline(never)]
fn count_lending(change: i32) {
    PLATFORM.locked(|| LENDINGS.0.update(|count| count.wrapping_add_signed(change)));
}

impl<F: Firmware> Host for Bare<F> {
    type Backend = F::Backend;
    type Lock = ContextLock;

    #[inline(never)]
    unsafe fn find<'a>(handle: tg_context) -> Result<&'a Self> {
        if ContextLock::is_entered() {
            return Err(invalid("without a heap, a visitor cannot make calls", ""));
        }
        let is_current = handle.slot() == 0 && handle.serial() == SERIAL.0.get();
        // SAFETY: the place changes only in `create` and `destroy`, during which no other call is made.
        (*F::place().0.get()).as_ref().filter(|_| is_current).ok_or(STALE_CONTEXT)
    }

    unsafe fn destroy(handle: tg_context) -> Result<()> {
        Self::find(handle)?;
        if LENDINGS.0.get() > 0 {
            return Err(LENT);
        }
        // It may name a label in the arena.
        LAST_ERROR.0.set(None);
        // SAFETY: the header allows no other call meanwhile, and no callback or visitor is running.
        drop((*F::place().0.get()).take());
        Ok(())
    }

    #[inline(always)]
    fn guard(may_keep_error: bool, call: impl FnOnce() -> Result<()>) -> tg_result {
        call().map_or_else(|error| refuse(error, may_keep_error), |()| TG_OK)
    }

    fn message() -> *const c_char {
        static TEXT: Guarded<UnsafeCell<heapless::String<MESSAGE_BYTES>>> =
            Guarded(UnsafeCell::new(heapless::String::new()));
        // SAFETY: the header lets one thread at a time ask.
        let text = unsafe { &mut *TEXT.0.get() };
        text.clear();
        if let Some(error) = PLATFORM.locked(|| LAST_ERROR.0.get()) {
            // A message that does not fit ends early.
            _ = write!(text, "{error}");
        }
        while text.push('\0').is_err() {
            text.pop();
        }
        text.as_ptr().cast()
    }

    #[inline]
    fn lend<T>(code: impl FnOnce() -> T) -> T {
        count_lending(1);
        let value = code();
        count_lending(-1);
        value
    }

    #[inline(always)]
    fn may_support(&self, has: impl FnOnce(Features) -> bool) -> bool {
        self.shared.context().with_backend(|backend| has(backend.info().features))
    }

    #[inline(always)]
    fn shared(&self) -> &Shared<F::Backend, ContextLock> {
        &self.shared
    }

    fn keep(&self, text: &str) -> Option<&'static str> {
        PLATFORM.locked(|| self.labels.keep(text))
    }

    fn enqueue(&self, on: Stream, step: Option<&'static str>, call: Callback) -> Result<Event> {
        // Set here, so that a program without callbacks does not link the code that runs them.
        self.shared.set_handler(|_, due| {
            Self::take_callback(due.user_data).map_or(Ok(()), |call| call.run::<Self>(due.status))
        });
        let busy = Error::new(ErrorKind::Busy, "other calls wait for room for their callbacks");
        let index = PLATFORM.locked(|| self.callbacks.add(call)).ok_or(busy)?;
        let context = &mut self.shared.context();
        let enqueued = match step {
            Some(label) => context.on(on).host_step(label, index),
            None => context.on(on).notify(index),
        };
        enqueued.inspect_err(|_| _ = Self::take_callback(index))
    }
}
