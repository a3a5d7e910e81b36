//! Defines how a call finds its context, and what differs with and without an operating system.

use crate::arguments::{invalid, text};
use crate::calls::{tg_callback, tg_context, tg_result, tg_site};
use core::ffi::{c_char, c_void};
use tidegate_core::{
    Backend, Error, ErrorKind, Event, Feature, Features, Lock, Result, Shared, SharedContext,
    Stream,
};

/// What a label becomes once a context's room for them is used up.
const NO_ROOM: &str = "(past tg_config.label_bytes)";

/// An open context, with what its C calls need besides.
pub trait Host: Sized + 'static {
    type Backend: Backend;
    type Lock: Lock;

    /// The context of a handle. The reference lasts until `destroy`.
    unsafe fn find<'a>(handle: tg_context) -> Result<&'a Self>;

    /// Closes a context that nothing else uses.
    unsafe fn destroy(handle: tg_context) -> Result<()>;

    /// Runs a call, lets nothing unwind, and keeps the error for `message` if it may.
    fn guard(may_keep_error: bool, call: impl FnOnce() -> Result<()>) -> tg_result;

    /// The text of the last error that was kept.
    fn message() -> *const c_char;

    /// Runs C code that is handed a context, which it must not destroy.
    fn lend<T>(code: impl FnOnce() -> T) -> T;

    fn shared(&self) -> &Shared<Self::Backend, Self::Lock>;

    /// If this is a constant `false`, the linker drops the code for the feature.
    #[inline(always)]
    fn may_support(&self, _has: impl FnOnce(Features) -> bool) -> bool {
        true
    }

    fn is_simulated(&self) -> bool {
        false
    }

    /// A copy of `text` that lasts as long as anything can show it; `None` if there is no room.
    fn keep(&self, text: &str) -> Option<&'static str>;

    /// Runs `call` so that findings place it at `site`.
    #[inline(always)]
    unsafe fn at(&self, _site: tg_site, call: impl FnOnce() -> Result<()>) -> Result<()> {
        call()
    }

    /// Enqueues a notification or, with a label, a host step.
    fn enqueue(&self, on: Stream, step: Option<&'static str>, call: Callback) -> Result<Event>;
}

/// A C function to run for a stream.
#[derive(Clone, Copy)]
pub struct Callback {
    pub(crate) function: tg_callback,
    pub(crate) gpu: tg_context,
    pub(crate) user: *mut c_void,
}

// SAFETY: the header says that a callback may run on any thread.
unsafe impl Send for Callback {}

impl Callback {
    pub fn run<H: Host>(self, status: Result<()>) -> Result<()> {
        let status = H::guard(true, || status);
        // SAFETY: the caller that enqueued it gave a function of this type, and its argument.
        match self.function.map(|run| H::lend(|| unsafe { run(self.gpu, status, self.user) })) {
            None | Some(0) => Ok(()),
            Some(code) => Err(Error::failed(code)),
        }
    }
}

/// The handle of a call that an interrupt handler can make too.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Anywhere(pub tg_context);

/// The handle of a call that may wait, compile or run callbacks.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Waiting(pub tg_context);

/// A context during one call.
pub struct Gpu<'a, H> {
    pub host: &'a H,
    pub handle: tg_context,
}

/// The way from a handle to its context.
pub trait Enter: Copy {
    fn handle(self) -> Result<tg_context>;
    fn is_immediate(self) -> bool;

    #[inline(always)]
    unsafe fn run<H: Host>(self, call: impl FnOnce(&Gpu<H>) -> Result<()>) -> tg_result {
        // A handler must not replace the message of the code that it interrupted.
        H::guard(!self.is_immediate(), || {
            let handle = self.handle()?;
            call(&Gpu { host: H::find(handle)?, handle })
        })
    }

    #[inline(always)]
    unsafe fn run_at<H: Host>(
        self,
        site: tg_site,
        call: impl FnOnce(&Gpu<H>) -> Result<()>,
    ) -> tg_result {
        self.run::<H>(|gpu| gpu.host.at(site, || call(gpu)))
    }
}

impl Enter for Anywhere {
    #[inline(always)]
    fn handle(self) -> Result<tg_context> {
        Ok(self.0)
    }

    #[inline(always)]
    fn is_immediate(self) -> bool {
        self.0.is_immediate()
    }
}

impl Enter for Waiting {
    #[inline(always)]
    fn handle(self) -> Result<tg_context> {
        let refusal = invalid("this call may wait, so it takes no immediate handle", "");
        if self.is_immediate() { Err(refusal) } else { Ok(self.0) }
    }

    #[inline(always)]
    fn is_immediate(self) -> bool {
        self.0.is_immediate()
    }
}

impl<H: Host> Gpu<'_, H> {
    /// The context for calls that may wait.
    #[inline(always)]
    pub fn context(&self) -> SharedContext<'_, H::Backend, H::Lock> {
        self.host.shared().context()
    }

    /// A label of the caller's, or `default` for null. Want of room never fails the work.
    #[inline(always)]
    pub unsafe fn label(
        &self,
        label: *const c_char,
        default: &'static str,
    ) -> Result<&'static str> {
        if label.is_null() { Ok(default) } else { self.keep_label(label) }
    }

    #[inline(never)]
    unsafe fn keep_label(&self, label: *const c_char) -> Result<&'static str> {
        Ok(self.host.keep(text(label, "label")?.unwrap_or_default()).unwrap_or(NO_ROOM))
    }
}

/// Evaluates `$call` with the context that the handle of `$gpu` asks for: one that waits, or not.
macro_rules! reach {
    ($gpu:expr, |$context:ident| $call:expr) => {
        if $gpu.handle.is_immediate() {
            $gpu.host.shared().try_with(|$context| $call)
        } else {
            let $context = &mut $gpu.context();
            $call
        }
    };
}
pub(crate) use reach;

#[inline(always)]
pub const fn lacking(feature: Feature) -> Error {
    let error = Error::new(ErrorKind::Unsupported, "the device does not support {name}");
    error.with_name(feature.name())
}

pub const STALE_CONTEXT: Error =
    Error::new(ErrorKind::StaleHandle, "this context was destroyed, or never created");
pub const LENT: Error = invalid("a callback or visitor cannot destroy a context", "");
