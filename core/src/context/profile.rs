//! Timings, counters and the use of memory and limits.

use super::{Context, Reach};
use crate::backend::Backend;
use crate::engine::Counters;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::memory::MemoryUse;
use crate::order::event::Event;
use crate::profile::{ProfileEntry, Timing};
use core::cmp::Ordering;
use core::time::Duration;

impl<B: Backend, R: Reach<B>> Context<B, R> {
    /// Sets whether operations enqueued from now on are timed. Queued work keeps what it was given.
    ///
    /// Timed work stays on the compute queues, and timed lists are encoded at each replay.
    ///
    /// # Errors
    /// `Unsupported` on a device without timestamps; `Full` if `Limits::timings` is 0.
    pub fn set_profiling(&mut self, enabled: bool) -> Result<()> {
        self.reach.with(|engine| engine.set_profiling(enabled))
    }

    /// Whether profiling is on.
    pub fn is_profiling(&self) -> bool {
        self.reach.peek(|engine| engine.profiler().is_enabled())
    }

    /// Visits each timed operation that has finished, in no promised order. In a shared context
    /// `visit` runs under the lock.
    pub fn profile(&self, visit: impl FnMut(&ProfileEntry)) {
        self.reach.peek(|engine| engine.profiler().finished().for_each(visit));
    }

    /// The profile as a timeline that Perfetto opens. Without a heap, copy the entries of
    /// [`Self::profile`] and use [`write_chrome_trace`](crate::write_chrome_trace).
    #[cfg(feature = "alloc")]
    pub fn chrome_trace(&self) -> alloc::string::String {
        let (mut entries, mut text) = (alloc::vec::Vec::new(), alloc::string::String::new());
        self.profile(|entry| entries.push(*entry));
        // Writing to a string cannot fail.
        _ = crate::write_chrome_trace(&mut entries, &mut text);
        text
    }

    /// Empties the profile, releasing its count of each finished record.
    pub fn clear_profile(&mut self) {
        self.reach.with(|engine| engine.clear_profile());
    }

    /// When an event's operation was queued, submitted, started and ended.
    ///
    /// # Errors
    /// `NotReady` before it has finished; `NotEnabled` if it was not timed; the event's failure;
    /// `StaleHandle` once its record is released.
    pub fn timing(&mut self, event: Event) -> Result<Timing> {
        self.reach.with(|engine| engine.timing(event))
    }

    /// The device's time from the end of one timed event to the end of a later one.
    ///
    /// # Errors
    /// As for [`Self::timing`]; `Invalid` if `to` ended first.
    pub fn elapsed(&mut self, from: Event, to: Event) -> Result<Duration> {
        let (from, to) = self.reach.with(|engine| engine.timing_pair(from, to))?;
        let early = from.ended_ns.saturating_sub(to.ended_ns);
        if early > from.error_ns.saturating_add(to.error_ns) {
            return Err(Error::invalid("the second event ended {asked} ns before the first")
                .with_amounts(early, 0));
        }
        Ok(Duration::from_nanos(to.ended_ns.saturating_sub(from.ended_ns)))
    }

    /// Adds one to the count of an event's timing record, which starts at 1, and returns the new count.
    ///
    /// # Errors
    /// `NotEnabled` if the event was not timed; `StaleHandle` once its record is released.
    pub fn retain_timing(&mut self, event: Event) -> Result<u32> {
        self.reach.with(|engine| engine.count_timing(event, Ordering::Greater))
    }

    /// Takes one off that count, and returns the new count. At 0 the record is gone.
    ///
    /// # Errors
    /// As for [`Self::retain_timing`].
    pub fn release_timing(&mut self, event: Event) -> Result<u32> {
        self.reach.with(|engine| engine.count_timing(event, Ordering::Less))
    }

    /// The count of an event's timing record, which [`Self::retain_timing`] raises.
    ///
    /// # Errors
    /// As for [`Self::retain_timing`].
    pub fn timing_count(&mut self, event: Event) -> Result<u32> {
        self.reach.with(|engine| engine.count_timing(event, Ordering::Equal))
    }

    /// The current time on the clock that [`Timing`] uses.
    pub fn now_ns(&self) -> u64 {
        self.reach.peek(|engine| engine.now_ns())
    }

    /// Totals since the context was opened.
    pub fn counters(&self) -> Counters {
        self.reach.peek(|engine| engine.counters())
    }

    /// The device memory that the context holds.
    pub fn memory_use(&self) -> MemoryUse {
        self.reach.peek(|engine| engine.memory().memory_use(engine.backend()))
    }

    /// How much is in use now of each limit that counts objects. The other fields are 0.
    pub fn current_use(&self) -> Limits {
        self.reach.peek(|engine| engine.use_of_limits().0)
    }

    /// The high-water marks, as limits that would have been enough so far. Fields that count no
    /// objects are as configured.
    pub fn peak_use(&self) -> Limits {
        self.reach.peek(|engine| engine.use_of_limits().1)
    }
}
