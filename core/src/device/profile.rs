//! Feeds timing records from the log, the batches and the device's timestamps.

use super::{Call, Engine};
use crate::arena::Id;
use crate::backend::{Backend, Port};
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Stream;
use crate::info::Feature;
use crate::limits::Limits;
use crate::order::event::{Event, Status};
use crate::order::log::Op;
use crate::pool::clock::{Stretch, end_seen_from};
use crate::pool::timing::{Activity, Phase, ProfileEntry, Timing};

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

impl<B: Backend> Engine<B> {
    pub(crate) fn now_ns(&self) -> u64 {
        self.backend.port().now_ns()
    }

    fn check_timings(&self) -> Result<()> {
        self.require(Feature::Timestamps)?;
        if self.config.limits.timings == 0 { Err(Limits::full("timings", 0)) } else { Ok(()) }
    }

    pub(crate) fn set_profiling(&mut self, enabled: bool) -> Result<()> {
        if enabled {
            self.check_timings()?;
        }
        self.timings.enabled = enabled;
        Ok(())
    }

    pub(crate) fn is_profiling(&self) -> bool {
        self.timings.enabled
    }

    /// Enqueues a marker that is timed whether or not profiling is on.
    pub(crate) fn record_timed(&mut self, call: &Call) -> Result<Event> {
        let stream = self.target(call)?;
        self.check_timings()?;
        self.ledger.log.start_draft(Op::Marker, "event", &[]);
        self.admit(stream, 0)?;
        // While profiling, the waits that come first take records too.
        let waits = if self.timings.enabled { self.ledger.dependencies.len() as u32 } else { 0 };
        if self.timings.records.live() + waits >= self.config.limits.timings {
            let full = Limits::full("timings", self.config.limits.timings);
            return Err(full.with_template(
                "all {allowed} of Limits::{name} are in use; see release_timing and clear_profile",
            ));
        }
        let event = self.commit_timed(stream, Some(call), true);
        // The record is the program's to release, so it is no part of the profile.
        event.timing.into_iter().for_each(|id| self.timings.records[id].listed = false);
        Ok(event)
    }

    /// Gives a stream's last entry a record.
    #[inline(never)]
    pub(super) fn start_timing(&mut self, stream: Id, id: Id) {
        let (entry, now) = (self.ledger.log[id], self.now_ns());
        let Some(activity) = activity(entry.op) else { return };
        let stream = self.last_event(stream).stream().unwrap_or(Stream::DEFAULT);
        let timing = Timing::new(now, now, now, now);
        let profiled =
            ProfileEntry { activity, label: entry.label, stream, sequence: entry.sequence, timing };
        let record = self.timings.open(profiled, None, &mut self.counters.timings_dropped);
        let entry = &mut self.ledger.log[id];
        entry.timing = record;
        // Only compute queues can reset timestamps.
        entry.bulk &= record.is_none();
    }

    /// Ties the records of the batch that was submitted at `now` to its timestamps.
    #[inline(never)]
    pub(super) fn link_timings(&mut self, flight: Id, replay: Option<Id>, now: u64) {
        replay.into_iter().for_each(|replay| self.timings.submitted(replay, now));
        for (position, id) in (0..).zip(self.planner.waves().flatten()) {
            let entry = &self.ledger.log[id];
            let record = match replay.zip(activity(entry.op)) {
                Some((replay, activity)) => {
                    let part = ProfileEntry {
                        activity,
                        label: entry.label,
                        ..self.timings.records[replay].entry
                    };
                    self.timings.open(part, Some(replay), &mut self.counters.timings_dropped)
                }
                None => entry.timing,
            };
            if let Some(id) = record {
                self.timings.submitted(id, now);
                let record = &mut self.timings.records[id];
                (record.query, record.next) =
                    (2 * position, self.flights.list[flight].timed.replace(id));
            }
        }
        self.flights.list[flight].timed_replay = replay.map(|replay| (replay, self.planner.len()));
    }

    fn read_pair(&mut self, flight: Id, first: u32, last: u32) -> Option<(u64, u64)> {
        let batch = self.flights.list[flight].batch.as_mut().filter(|_| self.lost.is_none())?;
        // SAFETY: the batch has finished, and wrote both timestamps.
        unsafe {
            self.backend.timestamp(batch, first).ok().zip(self.backend.timestamp(batch, last).ok())
        }
    }

    /// Reads the timestamps of a flight that has finished.
    #[inline(never)]
    pub(super) fn read_timings(&mut self, flight: Id) {
        let now = self.now_ns();
        if !self.timings.clock.refresh(now, || self.backend.calibrate()) {
            self.guess_calibration(flight, now);
        }
        if let Some((replay, commands @ 1..)) = self.flights.list[flight].timed_replay.take() {
            self.measure(replay, flight, 0..2 * commands, now);
        }
        let mut next = self.flights.list[flight].timed.take();
        while let Some(id) = next {
            let record = &self.timings.records[id];
            let (query, is_part) = (record.query, record.parent.is_some());
            next = record.next;
            self.measure(id, flight, query..query + 2, now);
            if is_part {
                self.timings.close(id, false);
            }
        }
    }

    /// Relates the clocks by the first and last timestamps of a flight.
    fn guess_calibration(&mut self, flight: Id, now: u64) -> Option<()> {
        let (state, records) = (&self.flights.list[flight], &self.timings.records);
        // The chain runs from the last record to the first.
        let chain = core::iter::successors(state.timed, |&id| records[id].next);
        let (record, first, last) = match (chain.last().zip(state.timed), state.timed_replay) {
            (Some((first, last)), _) => (first, records[first].query, records[last].query + 1),
            (None, replay) => {
                replay.and_then(|(id, count)| Some((id, 0, (2 * count).checked_sub(1)?)))?
            }
        };
        let submitted_ns = records[record].entry.timing.submitted_ns;
        let ticks = self.read_pair(flight, first, last)?;
        self.timings.clock.guess(self.backend.info(), ticks, submitted_ns..now);
        Some(())
    }

    /// Adds the time from the first to the last of `queries` to a record.
    fn measure(&mut self, id: Id, flight: Id, queries: core::ops::Range<u32>, now: u64) {
        let Some(ticks) = self.read_pair(flight, queries.start, queries.end - 1) else {
            self.timings.records[id].phase = Phase::Failed;
            return;
        };
        let submitted_ns = self.timings.records[id].entry.timing.submitted_ns;
        let stretch = self.timings.clock.place(self.backend.info(), ticks, submitted_ns..now);
        // A replay spans its parts, whose timestamps need not be written in order.
        for id in [id].into_iter().chain(self.timings.records[id].parent) {
            self.timings.measured(id, &stretch);
        }
    }

    fn record_of(&self, event: Event) -> Result<Id> {
        self.point(event)?;
        self.timings.of_event(event.timing, event.sequence())
    }

    pub(crate) fn timing(&mut self, event: Event) -> Result<Timing> {
        let status = self.status(event)?;
        if let Status::Failed(error) = status {
            return Err(error);
        }
        let record = &self.timings.records[self.record_of(event)?];
        match record.phase {
            _ if record.pending => {
                Err(Error::new(ErrorKind::NotReady, "the event has not finished"))
            }
            Phase::Measured => Ok(record.entry.timing),
            _ => Err(Error::new(ErrorKind::Driver, "the device gave no timestamps for the event")),
        }
    }

    /// The timings of two events, with the end of `to` as exact as it can be against that of `from`.
    pub(crate) fn timing_pair(&mut self, from: Event, to: Event) -> Result<(Timing, Timing)> {
        let (first, second) = (self.timing(from)?, self.timing(to)?);
        let stretch = |event, Timing { started_ns, ended_ns, error_ns, .. }| {
            let ended_ticks = self.record_of(event).map(|id| self.timings.records[id].ended_ticks);
            ended_ticks.map(|ended_ticks| Stretch { started_ns, ended_ns, error_ns, ended_ticks })
        };
        let ended_ns =
            end_seen_from(self.backend.info(), &stretch(from, first)?, &stretch(to, second)?);
        Ok((first, Timing { ended_ns, ..second }))
    }

    /// Changes the count of an event's record by one, or not at all, and gives the new count.
    pub(crate) fn count_timing(
        &mut self,
        event: Event,
        change: core::cmp::Ordering,
    ) -> Result<u32> {
        let id = self.record_of(event)?;
        let count = self.timings.records[id].count;
        if change.is_lt() {
            self.timings.release(id);
            return Ok(count - 1);
        }
        Error::check_limit("the count of a timing record", u64::from(count) + 1, u32::MAX.into())?;
        self.timings.records[id].count += u32::from(change.is_gt());
        Ok(self.timings.records[id].count)
    }

    pub(crate) fn profile(&self) -> impl Iterator<Item = &ProfileEntry> {
        self.timings.finished()
    }

    pub(crate) fn clear_profile(&mut self) {
        self.timings.clear();
    }
}
