//! Timing records: `Queued`, `Submitted`, then `Measured` or `Failed`.
//!
//! A record lives while its count is above zero or its work is pending. It shows both of its
//! device times or neither.

use super::clock::{Clock, Stretch};
use crate::arena::{Carver, Id};
use crate::backend::Moment;
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Stream;
use crate::limits::Limits;
use crate::slab::Slab;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Queued,
    Submitted,
    Measured,
    Failed,
}

pub(crate) struct Record {
    pub entry: ProfileEntry,
    pub phase: Phase,
    pub count: u32,
    /// Whether one of the counts is the profile's.
    pub listed: bool,
    /// Whether the log or a batch still refers to it.
    pub pending: bool,
    /// The replay that it is part of.
    pub parent: Option<Id>,
    /// The first of its two timestamps in its batch, and the next record of that batch.
    pub query: u32,
    pub next: Option<Id>,
    /// The timestamp of its end, where `ended_ns` rests on a guess.
    pub ended_ticks: Option<u64>,
}

pub(crate) struct Timings {
    pub records: Slab<Record>,
    pub enabled: bool,
    pub clock: Clock,
}

impl Timings {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        Slab::<Record>::arena_bytes(limits.timings)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        Self { records: Slab::new(carver, limits.timings), enabled: false, clock: Clock::default() }
    }

    /// Starts a record, or counts it as `dropped` if there is no room.
    pub fn open(
        &mut self,
        entry: ProfileEntry,
        parent: Option<Id>,
        dropped: &mut u64,
    ) -> Option<Id> {
        let (phase, listed, pending) = (Phase::Queued, true, true);
        let record = Record {
            entry,
            phase,
            count: 1,
            listed,
            pending,
            parent,
            query: 0,
            next: None,
            ended_ticks: None,
        };
        *dropped += u64::from(self.records.is_full());
        (!self.records.is_full()).then(|| self.records.insert(record))
    }

    pub fn submitted(&mut self, id: Id, now_ns: u64) {
        let record = &mut self.records[id];
        if record.phase == Phase::Queued {
            record.phase = Phase::Submitted;
            record.entry.timing =
                Timing::new(record.entry.timing.queued_ns, now_ns, now_ns, now_ns);
        }
    }

    /// Adds a stretch of device time to a record; a replay gets one for each of its commands.
    pub fn measured(&mut self, id: Id, stretch: &Stretch) {
        let Stretch { started_ns, ended_ns, error_ns, ended_ticks } = *stretch;
        let record = &mut self.records[id];
        let timing = &mut record.entry.timing;
        match record.phase {
            Phase::Failed => return,
            Phase::Measured => timing.started_ns = timing.started_ns.min(started_ns),
            Phase::Queued | Phase::Submitted => timing.started_ns = started_ns,
        }
        if ended_ns >= timing.ended_ns {
            (timing.ended_ns, record.ended_ticks) = (ended_ns, ended_ticks);
        }
        timing.error_ns = timing.error_ns.max(error_ns);
        record.phase = Phase::Measured;
    }

    /// Ends the record's time in the log or in a batch.
    pub fn close(&mut self, id: Id, failed: bool) {
        let record = &mut self.records[id];
        record.pending = false;
        record.phase =
            if failed || record.phase == Phase::Failed { Phase::Failed } else { Phase::Measured };
        self.collect(id);
    }

    pub fn release(&mut self, id: Id) {
        self.records[id].count -= 1;
        self.collect(id);
    }

    fn collect(&mut self, id: Id) {
        let record = &self.records[id];
        if record.count == 0 && !record.pending {
            self.records.remove(id);
        }
    }

    /// The record of the event with this sequence number.
    pub fn of_event(&self, id: Option<Id>, sequence: u64) -> Result<Id> {
        let never =
            "the event has no timing: use record_timed or set_profiling, or raise Limits::timings";
        let id = id.ok_or(Error::new(ErrorKind::NotEnabled, never))?;
        let current = self.records.find(id).is_some_and(|record| {
            record.entry.sequence == sequence && record.parent.is_none() && record.count > 0
        });
        let released = Error::new(ErrorKind::StaleHandle, "the event's timing record was released");
        if current { Ok(id) } else { Err(released) }
    }

    pub fn finished(&self) -> impl Iterator<Item = &ProfileEntry> {
        let records = self.records.iter().map(|(_, record)| record);
        records.filter(|r| r.listed && !r.pending && r.phase == Phase::Measured).map(|r| &r.entry)
    }

    /// Drops the profile's count of each finished record.
    pub fn clear(&mut self) {
        // Backwards, so that slots are used again in order.
        for id in self.records.ids().rev() {
            if self.records.find(id).is_some_and(|record| record.listed && !record.pending) {
                self.records[id].listed = false;
                self.release(id);
            }
        }
    }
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
