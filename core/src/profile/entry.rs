//! What a program sees of a profile: one entry for each operation, with its four times.

use crate::backend::Moment;
use crate::handle::Stream;
use core::time::Duration;

/// When one operation was queued, submitted, started and ended, on the backend's host clock.
///
/// The four times never run backwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Timing {
    /// When the program enqueued it.
    pub queued_ns: u64,
    /// When it went to the device.
    pub submitted_ns: u64,
    /// When the device could start it.
    pub started_ns: u64,
    /// When the device had finished it.
    pub ended_ns: u64,
    /// How far the device's two times may be off against the host's two.
    pub error_ns: u64,
}

impl Timing {
    /// Exact times, each raised to the one before if it is earlier.
    pub fn new(queued_ns: u64, submitted_ns: u64, started_ns: u64, ended_ns: u64) -> Self {
        let submitted_ns = submitted_ns.max(queued_ns);
        let started_ns = started_ns.max(submitted_ns);
        Self {
            queued_ns,
            submitted_ns,
            started_ns,
            ended_ns: ended_ns.max(started_ns),
            error_ns: 0,
        }
    }

    /// From queued to submitted.
    pub const fn in_queue(&self) -> Duration {
        Duration::from_nanos(self.submitted_ns.saturating_sub(self.queued_ns))
    }

    /// From submitted to started.
    pub const fn submit_to_start(&self) -> Duration {
        Duration::from_nanos(self.started_ns.saturating_sub(self.submitted_ns))
    }

    /// From started to ended.
    pub const fn execution(&self) -> Duration {
        Duration::from_nanos(self.ended_ns.saturating_sub(self.started_ns))
    }

    /// From queued to ended.
    pub const fn total(&self) -> Duration {
        Duration::from_nanos(self.ended_ns.saturating_sub(self.queued_ns))
    }
}

/// What a [`ProfileEntry`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// A dispatch.
    Dispatch,
    /// A fill or copy.
    Transfer,
    /// A whole replay. Each command of the list has an entry too, with the same sequence number.
    Replay,
    /// A recorded event, or a command with nothing to do.
    Marker,
    /// A wait for this moment, by the program or added by its policy. It takes no device time.
    Wait(Moment),
}

/// One finished operation of a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfileEntry {
    /// What it was.
    pub activity: Activity,
    /// The caller's label, or else the kernel's, or the name of the operation.
    pub label: &'static str,
    /// Its stream.
    pub stream: Stream,
    /// The sequence number of its event.
    pub sequence: u64,
    /// Its times.
    pub timing: Timing,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_of_10_30_70_and_150_give_the_four_durations() {
        let timing = Timing::new(10, 30, 70, 150);
        let durations =
            [timing.in_queue(), timing.submit_to_start(), timing.execution(), timing.total()];
        assert_eq!(durations.map(|duration| duration.as_nanos()), [20, 40, 80, 140]);
    }
}
