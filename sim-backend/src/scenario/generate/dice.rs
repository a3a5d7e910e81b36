//! The source of a random scenario's choices: a seed, or a fuzzer's bytes.

use core::ops::RangeInclusive;

use crate::choice::Rng;

pub(super) struct Dice<'a> {
    /// Each choice takes one byte while there are any, so that a mutation changes one choice.
    pub bytes: &'a [u8],
    pub rng: Rng,
}

impl Dice<'_> {
    pub fn below(&mut self, bound: u64) -> u64 {
        match self.bytes.split_off_first() {
            Some(&byte) if bound > 256 => u64::from(byte) * (bound - 1) / 255,
            Some(&byte) => u64::from(byte) % bound.max(1),
            None => self.rng.below(bound),
        }
    }

    pub fn within(&mut self, range: RangeInclusive<u32>) -> u32 {
        range.start() + self.below(u64::from(range.end() - range.start()) + 1) as u32
    }

    pub fn one_in(&mut self, times: u64) -> bool {
        self.below(times) + 1 == times
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u64) as usize]
    }

    /// One of `options`, one time in `times`.
    pub fn maybe<T: Copy>(&mut self, times: u64, options: &[T]) -> Option<T> {
        self.one_in(times).then(|| self.pick(options))
    }

    /// A word whose bytes all differ from another's, mostly. Its value steers nothing.
    pub fn word(&mut self) -> u32 {
        self.rng.next() as u32
    }
}
