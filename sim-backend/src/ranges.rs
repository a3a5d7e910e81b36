//! Sets of bytes, each perhaps with a value. This wraps `RangeMap` so that empty ranges are allowed,
//! and so that a query gives only the parts that lie in its range.

use core::ops::Range;
use rangemap::RangeMap;
use smallvec::SmallVec;

const MANY_RANGES: usize = 1024;
const PAGE: u64 = 1 << 16;

/// A list of ranges, which is nearly always short.
pub(crate) type Parts = SmallVec<[Range<u64>; 2]>;

/// The bytes in both ranges; empty if there are none.
pub(crate) fn overlap(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// `range` counted from `to` rather than from `from`, which is not past its start.
pub(crate) fn rebase(range: &Range<u64>, from: u64, to: u64) -> Range<u64> {
    range.start - from + to..range.end - from + to
}

/// `range`, widened to multiples of `unit`.
pub(crate) fn rounded_out(range: &Range<u64>, unit: u64) -> Range<u64> {
    range.start / unit * unit..range.end.next_multiple_of(unit)
}

/// Neighbouring ranges with the same value are joined.
pub(crate) struct Ranges<V = ()>(RangeMap<u64, V>);

impl<V> Default for Ranges<V> {
    fn default() -> Self {
        Self(RangeMap::new())
    }
}

impl Ranges {
    pub fn insert(&mut self, range: Range<u64>) {
        self.set(range, ());
    }
}

impl<V: Clone + Eq> Ranges<V> {
    /// How many separate ranges there are.
    #[inline]
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn set(&mut self, range: Range<u64>, value: V) {
        let is_set = |(part, held): (Range<u64>, &V)| part == range && *held == value;
        if !range.is_empty() && !self.entries(&range).next().is_some_and(is_set) {
            self.0.insert(range, value);
        }
    }

    #[inline]
    pub fn remove(&mut self, range: &Range<u64>) {
        if self.meets(range) {
            self.0.remove(range.clone());
        }
    }

    /// Removes the parts of `range` whose value is `unwanted`, and returns them.
    pub fn remove_if(&mut self, range: &Range<u64>, unwanted: impl Fn(&V) -> bool) -> Parts {
        let parts = self.parts(range, unwanted);
        parts.iter().for_each(|part| self.0.remove(part.clone()));
        parts
    }

    /// Removes the parts of `range` that are in the set, and returns them.
    pub fn take(&mut self, range: &Range<u64>) -> Parts {
        self.remove_if(range, |_| true)
    }

    /// Once the set has many ranges: the whole pages around `range`, to use in its place.
    pub fn widened(&self, range: &Range<u64>) -> Option<Range<u64>> {
        (self.count() > MANY_RANGES).then(|| rounded_out(range, PAGE))
    }

    /// Removes `range`, and perhaps more, so that the set stays small.
    pub fn remove_roughly(&mut self, range: &Range<u64>) {
        self.remove(self.widened(range).as_ref().unwrap_or(range));
    }

    /// The parts of `range` that are in the set, in order, with their values.
    #[inline]
    pub fn entries(
        &self,
        range: &Range<u64>,
    ) -> impl Iterator<Item = (Range<u64>, &V)> + use<'_, V> {
        let range = range.clone();
        let found = self.0.overlapping(range.clone());
        found.map(move |(held, value)| (overlap(held, &range), value)).filter(|it| !it.0.is_empty())
    }

    /// The same without the values.
    #[inline]
    pub fn within(&self, range: &Range<u64>) -> impl Iterator<Item = Range<u64>> + use<'_, V> {
        self.entries(range).map(|(part, _)| part)
    }

    /// The parts of `range` whose value is `wanted`, in order.
    pub fn parts(&self, range: &Range<u64>, wanted: impl Fn(&V) -> bool) -> Parts {
        self.entries(range).filter(|(_, value)| wanted(value)).map(|(part, _)| part).collect()
    }

    #[inline]
    pub fn meets(&self, range: &Range<u64>) -> bool {
        self.count() > 0 && !range.is_empty() && self.0.overlaps(range)
    }

    /// The parts of `range` that are not in the set, in order.
    pub fn gaps(&self, range: &Range<u64>) -> Parts {
        self.0.gaps(range).collect()
    }
}

impl FromIterator<Range<u64>> for Ranges {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(parts: I) -> Self {
        let mut ranges = Self::default();
        parts.into_iter().for_each(|part| ranges.insert(part));
        ranges
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::choice::Rng;

    #[test]
    fn agrees_with_a_bit_mask() {
        let bits = |range: Range<u64>| range.fold(0u64, |mask, bit| mask | 1 << bit);
        let (mut rng, mut ranges, mut mask) = (Rng::new(1), Ranges::default(), 0);
        for _ in 0..5000 {
            let start = rng.below(48);
            let range = start..start + rng.below(16);
            assert_eq!(ranges.within(&range).map(bits).sum::<u64>(), mask & bits(range.clone()));
            let gaps = ranges.gaps(&range).into_iter().map(bits).sum::<u64>();
            assert_eq!(gaps, !mask & bits(range.clone()));
            if rng.below(2) == 0 {
                ranges.insert(range.clone());
                mask |= bits(range);
            } else {
                ranges.remove(&range);
                mask &= !bits(range);
            }
            assert_eq!(ranges.count() as u32, (mask & !(mask << 1)).count_ones());
        }
    }
}
