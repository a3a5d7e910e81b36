//! Turns profiling on and off, gives entries their timing records, and asks about them.

use super::{Call, Engine};
use crate::arena::Id;
use crate::backend::{Abilities, Backend};
use crate::error::Result;
use crate::handle::Stream;
use crate::info::Feature;
use crate::limits::Limits;
use crate::obstacle::Attempt;
use crate::order::event::{Event, Status};
use crate::order::log::Op;
use crate::profile::{Profiler, Timing};
use core::cmp::Ordering;

impl<B: Backend> Engine<B> {
    pub(crate) fn profiler(&self) -> &Profiler {
        &self.profiler
    }

    fn check_can_time(&self) -> Result<()> {
        self.backend.require(Feature::Timestamps)?;
        if self.config.limits.timings == 0 { Err(Limits::full("timings", 0)) } else { Ok(()) }
    }

    pub(crate) fn set_profiling(&mut self, enabled: bool) -> Result<()> {
        if enabled {
            self.check_can_time()?;
        }
        self.profiler.set_enabled(enabled);
        Ok(())
    }

    /// Enqueues a marker that is timed whether or not profiling is on.
    pub(crate) fn record_timed(&mut self, call: &Call) -> Attempt<Event> {
        let stream = self.target(call)?;
        self.check_can_time()?;
        self.order.log_mut().start_draft(Op::Marker, "event", &[]);
        self.admit(stream, 0)?;
        self.profiler.check_room(self.order.dependencies().len() as u32)?;
        let event = self.commit_timed(stream, Some(call), true);
        event.timing.into_iter().for_each(|record| self.profiler.unlist(record));
        Ok(event)
    }

    /// Gives the entry that was just appended a record.
    #[inline(never)]
    pub(super) fn start_timing(&mut self, event: Event) -> Option<Id> {
        let (id, stream) = (event.point.slot, event.stream().unwrap_or(Stream::DEFAULT));
        let now_ns = self.now_ns();
        let record = self.profiler.start(&self.order.log()[id], stream, now_ns)?;
        self.order.set_timing(id, record);
        Some(record)
    }

    pub(crate) fn timing(&mut self, event: Event) -> Result<Timing> {
        match self.status(event)? {
            Status::Failed(error) => Err(error),
            _ => self.profiler.timing(event),
        }
    }

    /// The timings of two events, with the end of `to` as exact as it can be against that of `from`.
    pub(crate) fn timing_pair(&mut self, from: Event, to: Event) -> Result<(Timing, Timing)> {
        let (first, second) = (self.timing(from)?, self.timing(to)?);
        let ended_ns = self.profiler.end_seen_from(self.backend.info(), from, to)?;
        Ok((first, Timing { ended_ns, ..second }))
    }

    pub(crate) fn count_timing(&mut self, event: Event, change: Ordering) -> Result<u32> {
        self.order.point(event)?;
        self.profiler.change_count(event, change)
    }

    pub(crate) fn clear_profile(&mut self) {
        self.profiler.clear();
    }
}
