//! A vector clock over the streams, which counts in the sequence numbers of their calls.

use smallvec::SmallVec;

/// For each stream, the last sequence number that comes before.
#[derive(Clone, Default)]
pub(super) struct Clock {
    streams: SmallVec<[u64; 6]>,
    /// The least for any stream.
    floor: u64,
}

impl Clock {
    /// The clock that comes after call `sequence` of every stream.
    pub fn all(sequence: u64) -> Self {
        Self { floor: sequence, ..Self::default() }
    }

    pub fn get(&self, stream: usize) -> u64 {
        self.streams.get(stream).copied().unwrap_or(0).max(self.floor)
    }

    pub fn raise(&mut self, stream: usize, sequence: u64) {
        while self.streams.len() <= stream {
            self.streams.push(0);
        }
        self.streams[stream] = self.streams[stream].max(sequence);
    }

    pub fn join(&mut self, other: &Self) {
        (0..).zip(&other.streams).for_each(|(stream, &sequence)| self.raise(stream, sequence));
        self.floor = self.floor.max(other.floor);
    }

    pub fn covers(&self, other: &Self) -> bool {
        let is_known = |(stream, &sequence)| sequence <= self.get(stream);
        other.floor <= self.floor && (0..).zip(&other.streams).all(is_known)
    }
}
