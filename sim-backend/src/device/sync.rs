//! Timelines, events and queries, and what the host does with them.
//!
//! A timeline is Vulkan's timeline semaphore. A binary semaphore is one whose nth wait is for its nth
//! signal, and a fence is the [`Point`] that its submission returns.

use alloc::vec::Vec;
use core::ops::Range;

use super::{Device, LastUse};
use crate::table::Id;

#[derive(Default)]
pub(super) struct Timeline {
    pub value: u64,
    pub raised_ns: u64,
    pub last_use: LastUse,
}

impl Timeline {
    pub fn raise(&mut self, value: u64, at_ns: u64) {
        (self.value, self.raised_ns) = (self.value.max(value), self.raised_ns.max(at_ns));
    }
}

#[derive(Default)]
pub(super) struct Event {
    /// Since when it is set.
    pub set_ns: Option<u64>,
    pub last_use: LastUse,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Query {
    NeverReset,
    Reset,
    Written(u64),
}

pub(super) struct QueryPool {
    count: u32,
    /// It grows as queries are reset.
    pub queries: Vec<Query>,
    pub last_use: LastUse,
}

impl QueryPool {
    pub fn reset(&mut self, queries: &Range<u32>) {
        let end = queries.end.min(self.count) as usize;
        self.queries.resize(self.queries.len().max(end), Query::NeverReset);
        self.queries[end.min(queries.start as usize)..end].fill(Query::Reset);
    }
}

impl Device {
    /// Creates a timeline.
    pub fn create_timeline(&mut self, value: u64) -> Id {
        let id = self.queues.timelines.insert(Timeline { value, ..Timeline::default() });
        self.checker.reset_timeline(id, value);
        id
    }

    /// Destroys a timeline, which a report calls `name`.
    pub fn destroy_timeline(&mut self, id: Id, name: &str) {
        let last_use = self.queues.timelines.get(id).map(|timeline| timeline.last_use);
        self.destroying(last_use, || name.into());
        self.queues.timelines.remove(id);
    }

    /// A timeline's value. The host relies on it only after [`Self::see`].
    pub fn value(&self, timeline: Id) -> u64 {
        self.queues.timelines.get(timeline).map_or(0, |timeline| timeline.value)
    }

    /// The host signals a timeline.
    pub fn signal(&mut self, id: Id, value: u64) {
        self.scan_watched();
        if let Some(timeline) = self.queues.timelines.get_mut(id) {
            timeline.raise(value, self.now_ns);
            self.checker.signal_from_host(id, value);
        }
    }

    /// Creates an event that is not set.
    pub fn create_event(&mut self) -> Id {
        self.queues.events.insert(Event::default())
    }

    /// Destroys an event, which a report calls `name`.
    pub fn destroy_event(&mut self, id: Id, name: &str) {
        self.destroying(self.queues.events.get(id).map(|event| event.last_use), || name.into());
        self.queues.events.remove(id);
    }

    /// The host sets or resets an event.
    pub fn set_event(&mut self, id: Id, is_set: bool) {
        self.scan_watched();
        let Some(event) = self.queues.events.get_mut(id) else { return };
        if is_set && event.set_ns.is_none() {
            self.checker.set_event_from_host(id);
        }
        event.set_ns = event.set_ns.or(Some(self.now_ns)).filter(|_| is_set);
    }

    /// Whether an event is set, which the host thereby learns.
    pub fn see_event(&mut self, id: Id) -> bool {
        let is_set = self.queues.events.get(id).is_some_and(|event| event.set_ns.is_some());
        if is_set {
            self.scan_watched();
            self.checker.see_event(id);
            self.reveal();
        }
        is_set
    }

    /// Creates a pool of `count` timestamps.
    pub fn create_queries(&mut self, count: u32) -> Id {
        self.queries.insert(QueryPool { count, queries: Vec::new(), last_use: LastUse::default() })
    }

    /// Destroys a pool. With a `name`, it is reported if it is in use.
    pub fn destroy_queries(&mut self, id: Id, name: Option<&str>) {
        if let Some(name) = name {
            self.destroying(self.queries.get(id).map(|pool| pool.last_use), || name.into());
        }
        self.queries.remove(id);
    }

    /// The host resets queries.
    pub fn reset_queries(&mut self, pool: Id, queries: Range<u32>) {
        if let Some(pool) = self.queries.get_mut(pool) {
            pool.reset(&queries);
        }
    }

    /// The ticks in a query, once it is written.
    pub fn query(&self, pool: Id, query: u32) -> Option<u64> {
        match self.queries.get(pool)?.queries.get(query as usize)? {
            Query::Written(ticks) => Some(*ticks),
            _ => None,
        }
    }

    /// The device's timestamp at a time.
    pub fn ticks(&self, at_ns: u64) -> u64 {
        let info = &self.settings.profile.info;
        let elapsed = u128::from(at_ns) * 1_000_000 / u128::from(info.timestamp_period_fs);
        ((elapsed + u128::from(self.settings.first_tick)) & ((1 << info.timestamp_bits) - 1)) as u64
    }
}
