//! What each thread knows of the streams, in a run whose threads the test kit schedules.
//!
//! A thread knows what it saw itself, and what another had seen before it let this one go on: by a
//! message, a lock, an atomic, a spawn, a join or a gate. The context's own lock orders nothing.

use alloc::{collections::BTreeMap, vec::Vec};

use super::vector_clock::Clock;

#[derive(Default)]
pub(super) struct Threads {
    /// For each thread, what it knew from each of its ticks at which it learned something.
    sightings: Vec<Vec<(u32, Clock)>>,
    /// The thread that is calling, its tick, and what it knows.
    caller: usize,
    tick: u32,
    known: Clock,
    /// What the thread that resolved each gate knew.
    gates: BTreeMap<u64, Clock>,
}

impl Threads {
    /// The next note is of `caller`, which comes after these `ticks` of each thread. No other thread
    /// has heard of its own tick yet.
    pub fn enter(&mut self, caller: usize, ticks: &[u32]) {
        self.sightings.resize_with(self.sightings.len().max(caller + 1), Vec::new);
        (self.caller, self.known) = (caller, Clock::default());
        self.tick = ticks.get(caller).copied().unwrap_or(0);
        for (sightings, tick) in self.sightings.iter().zip(ticks) {
            let heard = &sightings[..sightings.partition_point(|(at, _)| at <= tick)];
            heard.last().inspect(|(_, clock)| self.known.join(clock));
        }
    }

    pub fn known(&self) -> &Clock {
        &self.known
    }

    pub fn learn(&mut self, news: &Clock) {
        self.known.join(news);
        self.sightings[self.caller].push((self.tick, self.known.clone()));
    }

    pub fn resolve(&mut self, gate: u64) {
        self.gates.insert(gate, self.known.clone());
    }

    pub fn known_at(&self, gate: u64) -> Option<&Clock> {
        self.gates.get(&gate)
    }

    /// The caller has seen that `gate` is resolved.
    pub fn see_gate(&mut self, gate: u64) {
        self.known_at(gate).cloned().inspect(|known| self.learn(known));
    }
}
