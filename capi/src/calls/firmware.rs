//! Only without an operating system
//!
//! Such a library is built over one backend, and has one context at a time.

use super::*;
use crate::arguments::{Output, array, described, described_or_zero};
use crate::bare::{Bare, Firmware};
use crate::host::Host;
use core::ffi::c_void;

pub type tg_lock_fn = Option<unsafe extern "C" fn(user: *mut c_void) -> usize>;
pub type tg_unlock_fn = Option<unsafe extern "C" fn(user: *mut c_void, saved: usize)>;
pub type tg_clock_fn = Option<unsafe extern "C" fn(user: *mut c_void) -> u64>;
pub type tg_hook_fn = Option<unsafe extern "C" fn(user: *mut c_void)>;

/// Its functions, and `user`, must last as long as calls are made.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_platform {
    pub size: usize,
    /// Keeps out all other callers, as by masking interrupts. It must nest.
    pub lock: tg_lock_fn,
    /// Gets what `lock` returned.
    pub unlock: tg_unlock_fn,
    /// Never runs backwards.
    pub now_ns: tg_clock_fn,
    /// Called under the lock: returns once an interrupt is pending, or sooner. May be null.
    pub sleep: tg_hook_fn,
    pub user: *mut c_void,
}

calls!(
    export_firmware,
    /// Gives the size of the arena that `config` needs. `config` may be null.
    /// Threads: any.
    pub unsafe fn tg_arena_bytes<F: Firmware>(
        config: *const tg_config,
        bytes: *mut usize,
    ) -> tg_result {
        Bare::<F>::guard(true, || {
            let bytes = Output::required(bytes, "bytes")?;
            bytes.set(Bare::<F>::arena_bytes(&described_or_zero(config, "config")?))
        })
    },
    /// Opens the context in `arena`, which it keeps until it is destroyed. `config` may be null.
    /// Threads: any, while no other call is made.
    pub unsafe fn tg_context_create_in<F: Firmware>(
        platform: *const tg_platform,
        config: *const tg_config,
        arena: *mut c_void,
        bytes: usize,
        gpu: *mut tg_context,
    ) -> tg_result {
        Bare::<F>::guard(true, || {
            let (gpu, arena) =
                (Output::required(gpu, "gpu")?, array(arena.cast(), bytes, "arena")?);
            let config = described_or_zero(config, "config")?;
            gpu.set(Bare::<F>::create(described(platform, "platform")?, &config, arena))
        })
    }
);
