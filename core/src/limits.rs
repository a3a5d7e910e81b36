//! The capacities of a context, which fix the size of its arena.

use crate::error::{Error, ErrorKind, Result};

/// The most queues that a context drives.
pub(crate) const MAX_QUEUES: usize = 8;
/// The most bindings that a kernel can have.
pub(crate) const MAX_BINDINGS: usize = 32;
pub(crate) const HAS_WIDE_DISPATCHES: bool = cfg!(feature = "wide-dispatches");
/// The most bytes of push constants that a dispatch can have.
pub(crate) const MAX_PUSH_BYTES: usize = 256;
/// The most specialization constants that a kernel can be given.
pub(crate) const MAX_CONSTANTS: usize = 64;
/// Log entries that held work leaves free, so that other streams can always move.
pub(crate) const LOG_RESERVE: u32 = 3;
/// The most slots that any table has.
const MANY: u64 = 1 << 22;

macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident: $ty:ty = $least:expr, $most:expr => $presets:expr;)*) => {
        /// The capacities of a context. Start from a preset and set fields.
        ///
        /// A table that a program does not use can have size 0. A later release may raise the
        /// values of a preset. Memory is touched only as tables
        /// fill, and [`Context::peak_use`](crate::Context::peak_use) tells what a program needed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        pub struct Limits {
            $(
                $(#[$doc])*
                #[doc = concat!("\n\nIn the presets, from the smallest: `", stringify!($presets), "`.")]
                pub $name: $ty,
            )*
        }

        impl Limits {
            pub(crate) const ZERO: Self = Self { $($name: 0),* };

            const fn preset(column: usize) -> Self {
                Self { $($name: $presets[column]),* }
            }

            /// The greater of the two in each field.
            #[must_use]
            pub fn max(&self, other: &Self) -> Self {
                Self { $($name: self.$name.max(other.$name)),* }
            }

            /// Each field with its name, least value and greatest value.
            #[inline(always)]
            pub(crate) const fn check_ranges(&self) -> Result<()> {
                $(
                    let (value, least, most): (u64, u64, u64) = (self.$name as u64, $least, $most);
                    if value < least || value > most {
                        let bound = if value < least { least } else { most };
                        return Err(out_of_range(stringify!($name), value, bound));
                    }
                )*
                Ok(())
            }
        }
    };
}

const fn out_of_range(name: &'static str, value: u64, bound: u64) -> Error {
    Error::invalid("Limits::{name} is {asked}; the nearest value allowed is {allowed}")
        .with_name(name)
        .with_amounts(value, bound)
}

limits! {
    /// Buffers and images, counting freed ones that the device still uses.
    buffers: u32 = 0, MANY => [4, 256, 8192, 262_144];
    /// Streams, counting the default one and destroyed ones that are still busy.
    streams: u32 = 1, MANY => [3, 16, 64, 4096];
    /// Kernel handles.
    kernels: u32 = 0, MANY => [2, 32, 512, 4096];
    /// Compiled variants of kernels. Idle ones stay cached until their room is needed.
    variants: u32 = 0, MANY => [2, 32, 512, 4096];
    /// Commands, waits and callbacks that are enqueued and not finished.
    commands: u32 = LOG_RESERVE as u64 + 1, MANY => [7, 256, 4096, 16_384];
    /// Bindings of one dispatch, counting an indirect grid. An array of descriptors counts once.
    bindings: u32 = 2, MAX_BINDINGS as u64 => [3, 12, 16, 16];
    /// Room for dispatches that have more bindings, array elements and addresses than `bindings`. Each
    /// pending or listed one takes its count, rounded up to 32, and can have at most `batch_bindings`.
    wide_bindings: u32 = 0, MANY => [0, 1024, 32_768, 262_144];
    /// Bytes of push constants of one dispatch. Strided and image copies need 56.
    push_bytes: u32 = 0, MAX_PUSH_BYTES as u64 => [8, 128, 128, 256];
    /// Specialization constants of one variant.
    constants: u32 = 0, MAX_CONSTANTS as u64 => [0, 24, 32, 32];
    /// Gates that are closed, and host steps that are not finished.
    gates: u32 = 0, MANY => [1, 16, 256, 4096];
    /// Callbacks that are not yet delivered.
    callbacks: u32 = 0, MANY => [2, 32, 1024, 8192];
    /// Failures that are remembered after their gate is gone or their stream has recovered.
    failures: u32 = 0, MANY => [0, 16, 64, 256];
    /// Timing records.
    timings: u32 = 0, MANY => [0, 256, 8192, 131_072];
    /// Command lists.
    lists: u32 = 0, MANY => [0, 8, 64, 1024];
    /// Commands in all lists together, with one more for each `bindings` resources of a list.
    list_commands: u32 = 0, MANY => [0, 256, 8192, 65_536];
    /// Batches of lists that stay encoded. Further ones are encoded at each replay.
    list_batches: u32 = 0, MANY => [0, 8, 64, 1024];
    /// Commands in one batch, whatever a stream's budget.
    batch_commands: u32 = 1, 32_768 => [2, 64, 256, 1024];
    /// Bindings of all the commands of one batch; a copy counts 2.
    batch_bindings: u32 = 2, MANY => [6, 256, 1024, 4096];
    /// Batches in flight on one queue. Urgent work waits for no more than these.
    batches_in_flight: u32 = 1, 64 => [2, 3, 4, 4];
    /// Queues to use, of those that the backend has.
    queues: u32 = 1, MAX_QUEUES as u64 => [1, 8, 8, 8];
    /// Blocks of device memory. With 0, every buffer is imported.
    blocks: u32 = 0, MANY => [0, 32, 256, 2048];
    /// Bytes in one block. A larger buffer gets a block of its own.
    block_bytes: u64 = 16, 1 << 40 => [4096, 4 << 20, 64 << 20, 256 << 20];
    /// Bytes of staging memory for writes and reads. Larger ones go in pieces.
    staging_bytes: u64 = 0, 1 << 40 => [0, 1 << 20, 32 << 20, 256 << 20];
    /// Writes and reads, or pieces of them, that hold staging memory.
    staging_pieces: u32 = 0, MANY => [0, 64, 1024, 4096];
}

impl Limits {
    /// A few kilobytes: imported buffers and native kernels, without lists or profiling. It has no
    /// device memory or staging: to allocate, write or read, raise `blocks`, `staging_bytes` and
    /// `staging_pieces`.
    pub const MICROCONTROLLER: Self = Self::preset(0);
    /// Every feature, in small numbers: for an RTOS, and for tests that open many contexts.
    pub const EMBEDDED: Self = Self::preset(1);
    /// For phones.
    pub const MOBILE: Self = Self::preset(2);
    /// For desktops and servers.
    pub const DESKTOP: Self = Self::preset(3);

    #[inline(always)]
    pub(crate) const fn check(&self) -> Result<()> {
        if self.batch_bindings < self.bindings {
            let (value, least) = (self.batch_bindings as u64, self.bindings as u64);
            return Err(out_of_range("batch_bindings", value, least));
        }
        self.check_ranges()
    }

    /// The error for a table that is full of objects that only the program can release.
    #[cold]
    pub(crate) const fn full(name: &'static str, limit: u32) -> Error {
        let template = match limit {
            0 => "Limits::{name} is 0, and this call needs one",
            _ => "all {allowed} of Limits::{name} are in use",
        };
        Error::new(ErrorKind::Full, template)
            .with_name(name)
            .with_amounts(limit as u64 + 1, limit as u64)
    }

    /// The most ranges that one command uses.
    #[inline(always)]
    pub(crate) const fn uses_of_a_command(&self) -> u32 {
        match self.batch_bindings {
            _ if !HAS_WIDE_DISPATCHES || self.wide_bindings == 0 => self.bindings,
            all @ ..0x1_0000 => all,
            _ => u16::MAX as u32,
        }
    }

    /// Slots for buffers, images and staging pieces.
    pub(crate) const fn resources(&self) -> u32 {
        self.buffers.saturating_add(self.staging_pieces)
    }
}
