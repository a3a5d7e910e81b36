//! Turns an error or a panic into a code and the thread's message, before a call returns to C.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::c_char;
use std::fmt::{Display, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};
use tidegate::{Error, ErrorKind, Result};
use tidegate_c::calls::{TG_ERROR_INTERNAL, TG_ERROR_STALLED, TG_OK, code_of, tg_result};

thread_local!(static MESSAGE: RefCell<String> = const { RefCell::new(String::new()) });

const CODES: usize = TG_ERROR_INTERNAL.unsigned_abs() as usize + 1;
/// How often calls have given each error, by its magnitude. A test may pass one on from any thread.
static GIVEN: [AtomicU32; CODES] = [const { AtomicU32::new(0) }; _];

/// The errors that calls had given at some time.
pub struct Tally([u32; CODES]);

impl Tally {
    pub fn now() -> Self {
        Self(GIVEN.each_ref().map(|count| count.load(Ordering::Relaxed)))
    }

    pub fn was_given_since(&self, code: tg_result) -> bool {
        let index = code.unsigned_abs() as usize;
        code < 0 && self.0.get(index) != Self::now().0.get(index)
    }
}

fn give(code: tg_result) -> tg_result {
    GIVEN[code.unsigned_abs() as usize].fetch_add(1, Ordering::Relaxed);
    code
}

#[inline(always)]
pub fn guard(may_keep_error: bool, call: impl FnOnce() -> Result<()>) -> tg_result {
    let coded = || call().map_or_else(|error| refuse(error, may_keep_error), |()| TG_OK);
    catch_unwind(AssertUnwindSafe(coded)).unwrap_or_else(|payload| unwound(&*payload))
}

#[cold]
fn refuse(error: Error, may_keep_error: bool) -> tg_result {
    if error.kind() == ErrorKind::Finding {
        // The simulator never frees a report. A leak checker should not blame the program for that.
        static REPORTS: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
        let address = error.name().as_ptr().expose_provenance();
        REPORTS.lock().unwrap_or_else(PoisonError::into_inner).insert(address);
    }
    if may_keep_error {
        set_message(error);
    }
    give(code_of(error.kind()))
}

#[cold]
fn unwound(payload: &(dyn Any + Send)) -> tg_result {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    match owned.or(payload.downcast_ref().copied()) {
        Some(text) => {
            set_message(format_args!("a fault in tidegate: {text}"));
            TG_ERROR_INTERNAL
        }
        // Only the test kit unwinds without a text, to end a program that would poll for ever.
        None => {
            set_message("the program keeps polling while the device has nothing to run");
            give(TG_ERROR_STALLED)
        }
    }
}

/// A thread that is ending keeps no message.
pub fn set_message(text: impl Display) {
    _ = MESSAGE.try_with(|message| {
        let mut message = message.borrow_mut();
        message.clear();
        _ = write!(message, "{text}\0");
    });
}

pub fn message() -> *const c_char {
    let start = MESSAGE.try_with(|message| {
        let message = message.borrow();
        (!message.is_empty()).then(|| message.as_ptr().cast())
    });
    start.ok().flatten().unwrap_or(c"".as_ptr())
}
