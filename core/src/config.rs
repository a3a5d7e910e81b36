//! The choices that are made when a context or a stream is opened.

use crate::limits::Limits;
use core::ops::RangeInclusive;
use core::time::Duration;

/// Stands for "no timeout" among nanoseconds.
pub(crate) const FOREVER: u64 = u64::MAX;

pub(crate) const fn nanoseconds(duration: Duration) -> u64 {
    duration.as_secs().saturating_mul(1_000_000_000).saturating_add(duration.subsec_nanos() as u64)
}

/// What orders work on different streams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Policy {
    /// Commands that use the same bytes run in the order they were enqueued, on whatever streams.
    #[default]
    Order,
    /// Only events order streams, as in CUDA. The simulator reports the waits that are missing.
    Explicit,
}

/// How much of a stream's work goes into one batch. A full batch is submitted at once.
///
/// Small batches let urgent work in sooner, and stay under a driver's watchdog. Large ones cost the
/// host less for each command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub(crate) commands: u32,
    pub(crate) cost_ns: u32,
}

impl Budget {
    /// 256 commands, or 1 ms of declared cost.
    pub const DEFAULT: Self = Self::new(256, Duration::from_millis(1));

    /// At most this many commands (at least 1), and this much declared cost (at most 4 s).
    pub const fn new(commands: u32, cost: Duration) -> Self {
        Self {
            commands: if commands == 0 { 1 } else { commands },
            cost_ns: cost_ns(nanoseconds(cost)),
        }
    }

    pub(crate) fn within(self, limits: &Limits) -> Self {
        Self { commands: self.commands.min(limits.batch_commands), ..self }
    }
}

pub(crate) const fn cost_ns(nanoseconds: u64) -> u32 {
    if nanoseconds > u32::MAX as u64 { u32::MAX } else { nanoseconds as u32 }
}

/// The device memory that a context allocates when it is opened, if it must allocate none later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reserve {
    /// For device buffers.
    pub device_bytes: u64,
    /// For upload buffers and the staging of writes.
    pub upload_bytes: u64,
    /// For readback buffers and the staging of reads.
    pub readback_bytes: u64,
    /// For images.
    pub image_bytes: u64,
}

impl Reserve {
    /// This much for each kind of buffer, and nothing for images.
    pub const fn new(device_bytes: u64, upload_bytes: u64, readback_bytes: u64) -> Self {
        Self { device_bytes, upload_bytes, readback_bytes, image_bytes: 0 }
    }
}

/// How a context behaves. [`Limits`] converts into one with the defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub(crate) settings: Settings,
    pub(crate) reserve: Option<Reserve>,
}

/// The part of a [`Config`] that an open context keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Settings {
    pub limits: Limits,
    pub policy: Policy,
    pub budget: Budget,
    pub busy_timeout_ns: u64,
    pub stall_timeout_ns: u64,
    pub transfer_queue_bytes: u64,
    pub reorder: bool,
}

impl Config {
    /// The defaults, with these capacities.
    pub const fn new(limits: Limits) -> Self {
        let settings = Settings {
            limits,
            policy: Policy::Order,
            budget: Budget::DEFAULT,
            busy_timeout_ns: FOREVER,
            stall_timeout_ns: 10_000_000_000,
            transfer_queue_bytes: 1 << 20,
            reorder: true,
        };
        Self { settings, reserve: None }
    }

    /// What orders work on different streams. The default is [`Policy::Order`].
    #[must_use]
    pub const fn policy(mut self, policy: Policy) -> Self {
        self.settings.policy = policy;
        self
    }

    /// The batch budget of streams that have none of their own.
    #[must_use]
    pub const fn budget(mut self, budget: Budget) -> Self {
        self.settings.budget = budget;
        self
    }

    /// How long a call waits for work in flight to free what it needs, before it returns `Busy`.
    ///
    /// The default is for as long as it takes. With zero, only waits and reads ever block.
    #[must_use]
    pub const fn busy_timeout(mut self, timeout: Duration) -> Self {
        self.settings.busy_timeout_ns = nanoseconds(timeout);
        self
    }

    /// How long a shared context waits for another thread to open a gate, while the device is
    /// idle, before it returns `Stalled`. The default is 10 s.
    #[must_use]
    pub const fn stall_timeout(mut self, timeout: Duration) -> Self {
        self.settings.stall_timeout_ns = nanoseconds(timeout);
        self
    }

    /// The size from which a copy to or from host memory goes to a transfer queue, where it
    /// overlaps the kernels of other streams. The default, 1 MiB, takes about as long as the hop
    /// between queues. A context with one stream uses no transfer queue.
    #[must_use]
    pub const fn transfer_queue_bytes(mut self, bytes: u64) -> Self {
        self.settings.transfer_queue_bytes = bytes;
        self
    }

    /// Whether independent commands of a batch are reordered to save barriers.
    /// Turn it off only for diagnosis.
    #[must_use]
    pub const fn reorder(mut self, reorder: bool) -> Self {
        self.settings.reorder = reorder;
        self
    }

    /// Creates every batch, fence and block of memory at start, and none afterwards.
    #[must_use]
    pub const fn reserve(mut self, reserve: Reserve) -> Self {
        self.reserve = Some(reserve);
        self
    }
}

impl From<Limits> for Config {
    fn from(limits: Limits) -> Self {
        Self::new(limits)
    }
}

/// How a stream behaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamDesc {
    pub(crate) budget: Option<Budget>,
    priority: i8,
    blocking: bool,
}

impl StreamDesc {
    /// The priorities that a stream can have. Lower is more urgent.
    pub const PRIORITIES: RangeInclusive<i32> = -8..=8;

    /// A non-blocking stream of priority 0.
    pub const fn new() -> Self {
        Self { budget: None, priority: 0, blocking: false }
    }

    /// Whether the stream and the default stream wait for each other's earlier work.
    #[must_use]
    pub const fn blocking(mut self, blocking: bool) -> Self {
        self.blocking = blocking;
        self
    }

    /// The priority, clamped to [`Self::PRIORITIES`].
    #[must_use]
    pub fn priority(mut self, priority: i32) -> Self {
        self.priority = priority.max(*Self::PRIORITIES.start()).min(*Self::PRIORITIES.end()) as i8;
        self
    }

    /// A batch budget other than the context's.
    #[must_use]
    pub const fn budget(mut self, budget: Budget) -> Self {
        self.budget = Some(budget);
        self
    }

    /// Whether the stream is blocking.
    pub const fn is_blocking(&self) -> bool {
        self.blocking
    }

    /// The priority, after clamping.
    pub const fn priority_level(&self) -> i32 {
        self.priority as i32
    }
}
