//! Results

use crate::host::Host;
use core::ffi::c_char;
use tidegate_core::{ErrorKind, Result};

/// A call returns 0 or a negative error. One that fails changes nothing, and leaves its outputs alone.
pub type tg_result = i32;
pub const TG_OK: tg_result = 0;
/// An argument is wrong.
pub const TG_ERROR_INVALID: tg_result = -1;
/// A handle is null, destroyed, damaged or another context's.
pub const TG_ERROR_STALE_HANDLE: tg_result = -2;
/// The device or this library lacks a feature.
pub const TG_ERROR_UNSUPPORTED: tg_result = -3;
/// There is no driver, or no adapter that matches.
pub const TG_ERROR_NO_DEVICE: tg_result = -4;
/// Work in flight will free what the call needs: try again.
pub const TG_ERROR_BUSY: tg_result = -5;
/// A table is full; the message names the limit to raise.
pub const TG_ERROR_FULL: tg_result = -6;
/// The request is past a limit.
pub const TG_ERROR_TOO_LARGE: tg_result = -7;
pub const TG_ERROR_OUT_OF_MEMORY: tg_result = -8;
/// The driver refused a kernel.
pub const TG_ERROR_COMPILE: tg_result = -9;
/// The driver refused another call.
pub const TG_ERROR_DRIVER: tg_result = -10;
/// The wait timed out, and the work goes on.
pub const TG_ERROR_TIMEOUT: tg_result = -11;
/// Only the host can unblock the work.
pub const TG_ERROR_STALLED: tg_result = -12;
/// The work was dropped, since a gate or host function failed.
pub const TG_ERROR_FAILED: tg_result = -13;
/// The outcome is no longer known.
pub const TG_ERROR_EXPIRED: tg_result = -14;
/// The work has not finished.
pub const TG_ERROR_NOT_READY: tg_result = -15;
/// The work was not timed.
pub const TG_ERROR_NOT_ENABLED: tg_result = -16;
/// The device is gone: destroy the context.
pub const TG_ERROR_DEVICE_LOST: tg_result = -17;
/// The simulator saw a fault; the message is its report.
pub const TG_ERROR_FINDING: tg_result = -18;
/// tidegate has a bug: destroy the context.
pub const TG_ERROR_INTERNAL: tg_result = -19;

const CODES: [(ErrorKind, tg_result); 18] = [
    (ErrorKind::Invalid, TG_ERROR_INVALID),
    (ErrorKind::StaleHandle, TG_ERROR_STALE_HANDLE),
    (ErrorKind::Unsupported, TG_ERROR_UNSUPPORTED),
    (ErrorKind::NoDevice, TG_ERROR_NO_DEVICE),
    (ErrorKind::Busy, TG_ERROR_BUSY),
    (ErrorKind::Full, TG_ERROR_FULL),
    (ErrorKind::TooLarge, TG_ERROR_TOO_LARGE),
    (ErrorKind::OutOfMemory, TG_ERROR_OUT_OF_MEMORY),
    (ErrorKind::Compile, TG_ERROR_COMPILE),
    (ErrorKind::Driver, TG_ERROR_DRIVER),
    (ErrorKind::Timeout, TG_ERROR_TIMEOUT),
    (ErrorKind::Stalled, TG_ERROR_STALLED),
    (ErrorKind::Failed, TG_ERROR_FAILED),
    (ErrorKind::Expired, TG_ERROR_EXPIRED),
    (ErrorKind::NotReady, TG_ERROR_NOT_READY),
    (ErrorKind::NotEnabled, TG_ERROR_NOT_ENABLED),
    (ErrorKind::DeviceLost, TG_ERROR_DEVICE_LOST),
    (ErrorKind::Finding, TG_ERROR_FINDING),
];

pub fn code_of(kind: ErrorKind) -> tg_result {
    CODES.iter().find(|(known, _)| *known == kind).map_or(TG_ERROR_INTERNAL, |&(_, code)| code)
}

pub fn kind_of(code: tg_result) -> Option<ErrorKind> {
    CODES.iter().find(|(_, known)| *known == code).map(|&(kind, _)| kind)
}

/// The answer of a query.
pub(super) fn finished(is_finished: bool) -> Result<()> {
    let unfinished = tidegate_core::Error::new(ErrorKind::NotReady, "the work has not finished");
    if is_finished { Ok(()) } else { Err(unfinished) }
}

calls!(
    export_results,
    /// Says why this thread's last call failed. The text is never null, and lasts until its next call.
    /// Calls through an immediate handle leave no message.
    /// Threads: any. Without an operating system all share one message, and one at a time may ask.
    pub unsafe fn tg_error_message<H: Host>() -> *const c_char {
        H::message()
    }
);
