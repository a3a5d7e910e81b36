//! Seeded numbers, the same on every machine.

/// The `index`th of a seed's well-mixed numbers (the SplitMix64 generator).
#[inline]
pub fn mix(seed: u64, index: u64) -> u64 {
    let x = seed.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// What a seed decides. Each has numbers of its own, so that one choice does not shift the others.
#[derive(Clone, Copy)]
pub enum Purpose {
    Tour,
    Schedule,
    Lanes,
    Garbage,
    Precision,
    Tiles,
}

pub struct Dice {
    seed: u64,
    rolls: u64,
}

impl Dice {
    pub fn new(seed: u64, purpose: Purpose) -> Self {
        Self { seed: mix(seed, purpose as u64), rolls: 0 }
    }

    pub fn roll(&mut self) -> u64 {
        self.rolls += 1;
        mix(self.seed, self.rolls)
    }

    /// `bound` is not zero.
    pub fn below(&mut self, bound: usize) -> usize {
        (self.roll() % bound as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }
}
