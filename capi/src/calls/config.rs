//! Configuration

use super::*;
use crate::arguments::{Output, check_flags, choose, described};
use crate::host::{Enter, Host};
use core::time::Duration;
use tidegate_core::{Config, Limits, Policy, Result};

/// Sizes the tables of a context; Rust's `Limits` describes each field. Start from a preset.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_limits {
    pub size: usize,
    pub buffers: u32,
    pub streams: u32,
    pub kernels: u32,
    pub variants: u32,
    pub commands: u32,
    pub bindings: u32,
    pub wide_bindings: u32,
    pub push_bytes: u32,
    pub constants: u32,
    pub gates: u32,
    pub callbacks: u32,
    pub failures: u32,
    pub timings: u32,
    pub lists: u32,
    pub list_commands: u32,
    pub list_batches: u32,
    pub batch_commands: u32,
    pub batch_bindings: u32,
    pub batches_in_flight: u32,
    pub queues: u32,
    pub blocks: u32,
    pub staging_pieces: u32,
    pub block_bytes: u64,
    pub staging_bytes: u64,
}

pub type tg_preset = i32;
pub const TG_PRESET_MICROCONTROLLER: tg_preset = 0;
pub const TG_PRESET_EMBEDDED: tg_preset = 1;
pub const TG_PRESET_MOBILE: tg_preset = 2;
pub const TG_PRESET_DESKTOP: tg_preset = 3;

pub type tg_config_flags = u32;
/// Only events order streams, as in HIP. Otherwise, using the same bytes does too.
pub const TG_EXPLICIT_ORDER: tg_config_flags = 1;
/// The caller promises one call at a time, which saves the lock.
pub const TG_ONE_THREAD: tg_config_flags = 2;
/// A thread submits waiting work and runs callbacks between calls.
pub const TG_PROGRESS_THREAD: tg_config_flags = 4;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_config {
    pub size: usize,
    /// Firmware has only TG_EXPLICIT_ORDER.
    pub flags: tg_config_flags,
    /// Room for distinct labels: 4 MiB, or 64 bytes in an arena.
    pub label_bytes: u32,
    /// Null means TG_PRESET_DESKTOP, or TG_PRESET_MICROCONTROLLER in an arena.
    pub limits: *const tg_limits,
    /// How long a call waits for room before TG_ERROR_BUSY: for ever.
    pub busy_timeout_ms: u32,
    /// How long an idle device waits for a gate before TG_ERROR_STALLED: 10 s.
    pub stall_timeout_ms: u32,
}

macro_rules! convert_limits {
    ($($field:ident)*) => {
        impl tg_limits {
            fn of(limits: Limits, size: usize) -> Self {
                Self { size, $($field: limits.$field),* }
            }

            fn get(&self) -> Limits {
                let mut limits = Limits::MICROCONTROLLER;
                $(limits.$field = self.$field;)*
                limits
            }
        }
    };
}

convert_limits! {
    buffers streams kernels variants commands bindings wide_bindings push_bytes constants gates
    callbacks failures timings lists list_commands list_batches batch_commands batch_bindings
    batches_in_flight queues blocks staging_pieces block_bytes staging_bytes
}

impl tg_config {
    /// The core's part, for a build with these default limits and these flags.
    #[inline(always)]
    pub unsafe fn get(&self, usual: Limits, known_flags: u32) -> Result<(Config, Limits)> {
        check_flags(self.flags, known_flags)?;
        let limits = match self.limits.is_null() {
            true => usual,
            false => described(self.limits, "limits")?.get(),
        };
        let mut config = Config::new(limits);
        if self.flags & TG_EXPLICIT_ORDER != 0 {
            config = config.policy(Policy::Explicit);
        }
        if self.busy_timeout_ms > 0 {
            config = config.busy_timeout(Duration::from_millis(self.busy_timeout_ms.into()));
        }
        if self.stall_timeout_ms > 0 {
            config = config.stall_timeout(Duration::from_millis(self.stall_timeout_ms.into()));
        }
        Ok((config, limits))
    }
}

calls!(
    export_config,
    /// Threads: any.
    pub unsafe fn tg_limits_preset<H: Host>(
        preset: tg_preset,
        limits: *mut tg_limits,
    ) -> tg_result {
        const ALL: [Limits; 4] =
            [Limits::MICROCONTROLLER, Limits::EMBEDDED, Limits::MOBILE, Limits::DESKTOP];
        H::guard(true, || {
            let (limits, size) = Output::sized(limits, "limits")?;
            limits.set(Ok(tg_limits::of(choose(&ALL, preset, "preset")?, size)))
        })
    },
    /// Gives the limits that would have been enough so far.
    pub unsafe fn tg_limits_peak<H: Host>(gpu: Anywhere, limits: *mut tg_limits) -> tg_result {
        gpu.run::<H>(|gpu| {
            let (limits, size) = Output::sized(limits, "limits")?;
            limits.set(Ok(tg_limits::of(gpu.context().peak_use(), size)))
        })
    }
);
