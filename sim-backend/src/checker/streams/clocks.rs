//! What each stream and the host know of the others, as vector clocks in sequence numbers.
//!
//! The host counts as one, unless the test kit schedules its threads. Then a stream learns from each
//! call what the calling thread knows, and nothing from the others.
//!
//! Where a bound makes it forget, it assumes more order rather than less: it may miss a race, but it
//! never invents one.

use alloc::{collections::VecDeque, vec::Vec};

use super::threads::Threads;
use super::vector_clock::Clock;

/// Past states of one stream's clock that are kept for events that the host has not seen pass.
const MAX_STATES: usize = 1024;

#[derive(Default)]
pub(super) struct Clocks {
    /// For each stream, its clock from each sequence number at which that changed.
    states: Vec<VecDeque<(u64, Clock)>>,
    /// What any thread has seen.
    host: Clock,
    pub threads: Option<Threads>,
}

impl Clocks {
    pub fn host_knows(&self, stream: usize, sequence: u64) -> bool {
        sequence <= self.host.get(stream)
    }

    /// Whether the thread that is calling comes after call `sequence` of `stream`.
    pub fn caller_knows(&self, stream: usize, sequence: u64) -> bool {
        sequence <= self.threads.as_ref().map_or(&self.host, Threads::known).get(stream)
    }

    #[inline]
    fn latest(&self, stream: usize) -> Option<&Clock> {
        self.states.get(stream)?.back().map(|(_, clock)| clock)
    }

    /// Whether the next call on `waiter` comes after call `sequence` of `stream`.
    #[inline]
    pub fn knows(&self, waiter: usize, stream: usize, sequence: u64) -> bool {
        waiter == stream
            || self.threads.is_none() && self.host_knows(stream, sequence)
            || self.latest(waiter).is_some_and(|clock| sequence <= clock.get(stream))
    }

    /// All that has passed once `stream` has passed `sequence`.
    fn implied(&self, stream: usize, sequence: u64) -> Clock {
        let state = self.states.get(stream).and_then(|states| {
            states.get(states.partition_point(|(since, _)| *since <= sequence).checked_sub(1)?)
        });
        let mut clock = state.map(|(_, clock)| clock.clone()).unwrap_or_default();
        clock.raise(stream, sequence);
        clock
    }

    /// From its call `since`, `waiter` comes after call `sequence` of `stream`.
    pub fn wait(&mut self, waiter: usize, since: u64, stream: usize, sequence: u64) {
        if !self.knows(waiter, stream, sequence) {
            self.add_state(waiter, since, self.implied(stream, sequence));
        }
    }

    /// From its call `since`, `waiter` comes after all that the thread which resolved `gate` knew.
    pub fn wait_for_gate(&mut self, waiter: usize, since: u64, gate: u64) {
        if let Some(known) = self.threads.as_ref().and_then(|it| it.known_at(gate)).cloned() {
            self.inherit(waiter, since, &known);
        }
    }

    /// From its call `since`, `waiter` comes after all that is `known`.
    pub fn inherit(&mut self, waiter: usize, since: u64, known: &Clock) {
        if !self.latest(waiter).unwrap_or(&Clock::default()).covers(known) {
            self.add_state(waiter, since, known.clone());
        }
    }

    fn add_state(&mut self, waiter: usize, since: u64, mut clock: Clock) {
        self.states.resize_with(self.states.len().max(waiter + 1), VecDeque::new);
        let states = &mut self.states[waiter];
        if let Some((_, latest)) = states.back() {
            clock.join(latest);
        }
        states.push_back((since, clock));
        if states.len() > MAX_STATES
            && let Some((oldest, _)) = states.pop_front()
        {
            states[0].0 = oldest;
        }
    }

    /// The calling thread has seen `stream` pass `sequence`.
    pub fn see(&mut self, stream: usize, sequence: u64) {
        if self.caller_knows(stream, sequence) {
            return;
        }
        self.learn(&self.implied(stream, sequence));
        if let Some(states) = self.states.get_mut(stream).filter(|_| self.threads.is_none()) {
            while states.pop_front_if(|(since, _)| *since <= sequence).is_some() {}
        }
    }

    /// The calling thread has seen every stream pass `sequence`.
    pub fn see_all(&mut self, sequence: u64) {
        self.learn(&Clock::all(sequence));
    }

    fn learn(&mut self, news: &Clock) {
        self.host.join(news);
        self.threads.iter_mut().for_each(|threads| threads.learn(news));
    }
}
