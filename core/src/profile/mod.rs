//! Timing records: `Queued`, `Submitted`, then `Measured` or `Failed`.
//!
//! A record lives while its count is above zero or its work is pending. It shows both of its
//! device times or neither.

mod clock;
mod entry;

pub use entry::{Activity, ProfileEntry, Timing};

use crate::arena::{Carver, Id};
use crate::backend::Backend;
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Stream;
use crate::info::DeviceInfo;
use crate::limits::Limits;
use crate::order::event::Event;
use crate::order::log::{Entry, Op};
use crate::slab::Slab;
use clock::{Clock, Stretch, end_seen_from};
use core::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Queued,
    Submitted,
    Measured,
    Failed,
}

struct Record {
    entry: ProfileEntry,
    phase: Phase,
    count: u32,
    /// Whether one of the counts is the profile's.
    listed: bool,
    /// Whether the log or a batch still refers to it.
    pending: bool,
    /// The replay that it is part of.
    parent: Option<Id>,
    /// The first of its two timestamps in its batch, and the record before it there.
    query: u32,
    next: Option<Id>,
    /// As in [`Stretch`].
    ended_ticks: Option<u64>,
}

/// The records whose timestamps a batch writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct TimedBatch {
    /// The last of them, from which the others are chained.
    last: Option<Id>,
    /// The record of the replay that the batch is part of, and how many commands it times.
    replay: Option<(Id, u32)>,
}

pub(crate) struct Profiler {
    records: Slab<Record>,
    clock: Clock,
    /// How many operations found no room for a record.
    dropped: u64,
    enabled: bool,
}

fn activity(op: Op) -> Option<Activity> {
    Some(match op {
        Op::Callback(_) | Op::Signal(_) => return None,
        Op::Marker => Activity::Marker,
        Op::Wait(target) => Activity::Wait(target.moment()),
        Op::Replay(_) => Activity::Replay,
        Op::Dispatch { .. } => Activity::Dispatch,
        _ => Activity::Transfer,
    })
}

impl Profiler {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        Slab::<Record>::arena_bytes(limits.timings)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        let records = Slab::new(carver, limits.timings);
        Self { records, clock: Clock::default(), dropped: 0, enabled: false }
    }

    #[inline]
    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    pub fn set_enabled(&mut self, enabled: bool) {
        self.enabled = enabled;
    }

    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    pub fn report_use(&self, now: &mut Limits, peak: &mut Limits) {
        (now.timings, peak.timings) = self.records.live_and_peak();
    }

    /// Checks that there is room for a record, after those of `waits` if profiling is on.
    pub fn check_room(&self, waits: u32) -> Result<()> {
        let limit = self.records.capacity();
        if self.records.live() + if self.enabled { waits } else { 0 } < limit {
            return Ok(());
        }
        Err(Limits::full("timings", limit).with_template(
            "all {allowed} of Limits::{name} are in use; see release_timing and clear_profile",
        ))
    }

    /// Starts the record of an entry that was just enqueued, if it is of a kind that is timed.
    pub fn start(&mut self, entry: &Entry, stream: Stream, now_ns: u64) -> Option<Id> {
        let (Entry { label, sequence, .. }, activity) = (*entry, activity(entry.op)?);
        let timing = Timing::new(now_ns, now_ns, now_ns, now_ns);
        self.open(ProfileEntry { activity, label, stream, sequence, timing }, None)
    }

    fn open(&mut self, entry: ProfileEntry, parent: Option<Id>) -> Option<Id> {
        let (phase, count, listed, pending) = (Phase::Queued, 1, true, true);
        let (query, next, ended_ticks) = (0, None, None);
        let record =
            Record { entry, phase, count, listed, pending, parent, query, next, ended_ticks };
        self.dropped += u64::from(self.records.is_full());
        (!self.records.is_full()).then(|| self.records.insert(record))
    }

    /// Takes a record out of the profile: its count is now the program's to release.
    pub fn unlist(&mut self, id: Id) {
        self.records[id].listed = false;
    }

    /// Ties the records of a batch's `commands`, in the order they were encoded, to its timestamps.
    /// If the batch is part of a timed `replay`, each command gets a record now.
    pub fn link<'a>(
        &mut self,
        commands: impl Iterator<Item = &'a Entry>,
        replay: Option<Id>,
        now_ns: u64,
    ) -> TimedBatch {
        replay.into_iter().for_each(|replay| self.mark_submitted(replay, now_ns));
        let (mut last, mut count) = (None, 0);
        for &Entry { op, label, timing, .. } in commands {
            let record = match replay.zip(activity(op)) {
                Some((id, activity)) => {
                    self.open(ProfileEntry { activity, label, ..self.records[id].entry }, replay)
                }
                None => timing,
            };
            if let Some(id) = record {
                self.mark_submitted(id, now_ns);
                (self.records[id].query, self.records[id].next) = (2 * count, last.replace(id));
            }
            count += 1;
        }
        TimedBatch { last, replay: replay.map(|replay| (replay, count)) }
    }

    fn mark_submitted(&mut self, id: Id, now_ns: u64) {
        let Record { phase, entry: ProfileEntry { timing, .. }, .. } = &mut self.records[id];
        if *phase == Phase::Queued {
            *timing = Timing::new(timing.queued_ns, now_ns, now_ns, now_ns);
            *phase = Phase::Submitted;
        }
    }

    /// Reads the timestamps of a `batch` that has finished; `None` if the device was lost.
    #[allow(unsafe_code)]
    pub fn read<B: Backend>(
        &mut self,
        backend: &mut B,
        mut batch: Option<&mut B::Batch>,
        timed: TimedBatch,
        now_ns: u64,
    ) {
        let read = |backend: &mut B, batch: &mut Option<&mut B::Batch>, (first, last)| {
            // SAFETY: the batch has finished, and wrote both timestamps.
            let mut read = |index| unsafe { backend.timestamp(batch.as_mut()?, index).ok() };
            read(first).zip(read(last))
        };
        let replay =
            timed.replay.and_then(|(id, count)| Some((id, (0, (2 * count).checked_sub(1)?))));
        if !self.clock.refresh(now_ns, || backend.calibrate())
            && let Some((id, queries)) = self.first_and_last_query(timed).or(replay)
            && let Some(ticks) = read(backend, &mut batch, queries)
        {
            let submitted_ns = self.records[id].entry.timing.submitted_ns;
            self.clock.guess(backend.info(), ticks, submitted_ns..now_ns);
        }
        if let Some((id, queries)) = replay {
            self.measure(id, read(backend, &mut batch, queries), backend.info(), now_ns);
        }
        let mut next = timed.last;
        while let Some(id) = next {
            let Record { query, parent, .. } = self.records[id];
            next = self.records[id].next;
            self.measure(id, read(backend, &mut batch, (query, query + 1)), backend.info(), now_ns);
            if parent.is_some() {
                self.close(id, true);
            }
        }
    }

    /// A batch's first record, and the first and last timestamp of all its records.
    fn first_and_last_query(&self, timed: TimedBatch) -> Option<(Id, (u32, u32))> {
        let first = core::iter::successors(timed.last, |&id| self.records[id].next).last()?;
        Some((first, (self.records[first].query, self.records[timed.last?].query + 1)))
    }

    /// Adds the time between two timestamps to a record, or fails it if they could not be read.
    fn measure(&mut self, id: Id, ticks: Option<(u64, u64)>, info: &DeviceInfo, now_ns: u64) {
        let Some(ticks) = ticks else { return self.records[id].phase = Phase::Failed };
        let submitted_ns = self.records[id].entry.timing.submitted_ns;
        let stretch = self.clock.place(info, ticks, submitted_ns..now_ns);
        // A replay spans its parts, whose timestamps need not be written in order.
        for id in [id].into_iter().chain(self.records[id].parent) {
            let Record { phase, entry: ProfileEntry { timing, .. }, ended_ticks, .. } =
                &mut self.records[id];
            timing.started_ns = match phase {
                Phase::Failed => continue,
                Phase::Measured => timing.started_ns.min(stretch.started_ns),
                Phase::Queued | Phase::Submitted => stretch.started_ns,
            };
            if stretch.ended_ns >= timing.ended_ns {
                (timing.ended_ns, *ended_ticks) = (stretch.ended_ns, stretch.ended_ticks);
            }
            (timing.error_ns, *phase) = (timing.error_ns.max(stretch.error_ns), Phase::Measured);
        }
    }

    /// Ends the record's time in the log or in a batch. Its work `ran`, or was dropped.
    pub fn close(&mut self, id: Id, ran: bool) {
        let Record { pending, phase, .. } = &mut self.records[id];
        *phase = if ran && *phase != Phase::Failed { Phase::Measured } else { Phase::Failed };
        *pending = false;
        self.remove_if_unused(id);
    }

    fn remove_if_unused(&mut self, id: Id) {
        if self.records[id].count == 0 && !self.records[id].pending {
            self.records.remove(id);
        }
    }

    fn record_of(&self, event: Event) -> Result<Id> {
        let never =
            "the event has no timing: use record_timed or set_profiling, or raise Limits::timings";
        let id = event.timing.ok_or(Error::new(ErrorKind::NotEnabled, never))?;
        let current = self.records.find(id).is_some_and(|record| {
            record.entry.sequence == event.sequence() && record.parent.is_none() && record.count > 0
        });
        let released = Error::new(ErrorKind::StaleHandle, "the event's timing record was released");
        if current { Ok(id) } else { Err(released) }
    }

    /// The times of one of this context's events.
    pub fn timing(&self, event: Event) -> Result<Timing> {
        let record = &self.records[self.record_of(event)?];
        match record.phase {
            _ if record.pending => {
                Err(Error::new(ErrorKind::NotReady, "the event has not finished"))
            }
            Phase::Measured => Ok(record.entry.timing),
            _ => Err(Error::new(ErrorKind::Driver, "the device gave no timestamps for the event")),
        }
    }

    /// When one measured event ended, as exactly as it can be told against the end of another.
    pub fn end_seen_from(&self, info: &DeviceInfo, from: Event, to: Event) -> Result<u64> {
        let stretch = |event| {
            let Record { entry, ended_ticks, .. } = self.records[self.record_of(event)?];
            let Timing { started_ns, ended_ns, error_ns, .. } = entry.timing;
            Ok::<_, Error>(Stretch { started_ns, ended_ns, error_ns, ended_ticks })
        };
        Ok(end_seen_from(info, &stretch(from)?, &stretch(to)?))
    }

    /// Changes the count of an event's record by one, or not at all, and returns the new count.
    pub fn change_count(&mut self, event: Event, change: Ordering) -> Result<u32> {
        let id = self.record_of(event)?;
        let count = u64::from(self.records[id].count).wrapping_add_signed(change as i64);
        Error::check_limit("the count of a timing record", count, u32::MAX.into())?;
        self.records[id].count = count as u32;
        self.remove_if_unused(id);
        Ok(count as u32)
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
                self.unlist(id);
                self.records[id].count -= 1;
                self.remove_if_unused(id);
            }
        }
    }
}
