//! Gives each stream a lane of the vector clocks.
//!
//! The core uses a destroyed stream's number again, but its work is not ordered before the new
//! stream's. So a lane passes on only once the host has seen all of its work finish.

use alloc::{collections::VecDeque, vec::Vec};

/// Destroyed streams that keep their lane. Past this, the oldest counts as ordered before a new one.
const MAX_DESTROYED: usize = 256;

struct Destroyed {
    number: u32,
    last_sequence: u64,
    lane: usize,
}

#[derive(Default)]
pub(super) struct Lanes {
    /// The lane of the latest stream of each number; 0, the default stream's, until it is created.
    latest: Vec<usize>,
    /// Oldest first.
    destroyed: VecDeque<Destroyed>,
    highest: usize,
}

impl Lanes {
    /// The lane of the stream that had `number` at `sequence`.
    #[inline]
    pub fn of(&self, number: u32, sequence: u64) -> usize {
        let had_it = |old: &&Destroyed| old.number == number && sequence <= old.last_sequence;
        let latest = self.latest.get(number as usize).copied().unwrap_or(0);
        self.destroyed.iter().find(had_it).map_or(latest, |old| old.lane)
    }

    /// The lane of a new stream. A lane `is_seen` once the host knows that its work has finished.
    pub fn open(
        &mut self,
        number: u32,
        last_sequence: impl Fn(usize) -> u64,
        is_seen: impl Fn(usize) -> bool,
    ) -> usize {
        self.latest.resize(self.latest.len().max(number as usize + 1), 0);
        let lane = &mut self.latest[number as usize];
        if *lane != 0 {
            let last_sequence = last_sequence(*lane);
            self.destroyed.push_back(Destroyed { number, last_sequence, lane: *lane });
        }
        let free = self.destroyed.iter().position(|old| is_seen(old.lane));
        let free = free.or((self.destroyed.len() > MAX_DESTROYED).then_some(0));
        *lane = match free.and_then(|at| self.destroyed.remove(at)) {
            Some(old) => old.lane,
            None => {
                self.highest += 1;
                self.highest
            }
        };
        *lane
    }
}
