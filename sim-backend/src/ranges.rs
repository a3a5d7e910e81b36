//! A set of byte offsets, each perhaps with a value, kept as sorted ranges. Neighbours with one value
//! are joined.

use core::ops::Range;
use smallvec::SmallVec;

use crate::sorted::SortedMap;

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

/// Maps the end of each range to its start and value, so that one lookup finds the first range past
/// a byte.
#[derive(Clone, Debug)]
pub(crate) struct Ranges<V = ()>(SortedMap<u64, (u64, V), 2>);

impl<V> Default for Ranges<V> {
    fn default() -> Self {
        Self(SortedMap::default())
    }
}

impl Ranges {
    pub fn insert(&mut self, range: Range<u64>) {
        self.set(range, ());
    }
}

impl<V: Copy + Eq> Ranges<V> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.len() == 0
    }

    /// The first range that ends after `byte`.
    #[inline]
    fn first_past(&self, byte: u64) -> Option<(Range<u64>, V)> {
        self.0.after(byte).next().map(|(&end, &(start, value))| (start..end, value))
    }

    pub fn set(&mut self, mut range: Range<u64>, value: V) {
        let holds = |(old, held): (Range<u64>, V)| overlap(&old, &range) == range && held == value;
        if range.is_empty() || self.first_past(range.start).is_some_and(holds) {
            return;
        }
        self.remove(&range);
        for byte in range.start.checked_sub(1).into_iter().chain([range.end]) {
            if let Some((old, _)) =
                self.first_past(byte).filter(|(old, held)| old.contains(&byte) && *held == value)
            {
                self.0.remove(&old.end);
                range = range.start.min(old.start)..range.end.max(old.end);
            }
        }
        self.0.insert(range.end, (range.start, value));
    }

    /// Removes the parts of `range` whose value is `unwanted`.
    pub fn remove_if(&mut self, range: &Range<u64>, unwanted: impl Fn(&V) -> bool) {
        self.parts(range, unwanted).iter().for_each(|part| self.cut(part));
    }

    /// The parts of `range` whose value is `wanted`, in order.
    pub fn parts(&self, range: &Range<u64>, wanted: impl Fn(&V) -> bool) -> Parts {
        self.entries(range).filter(|(_, value)| wanted(value)).map(|(part, _)| part).collect()
    }

    #[inline]
    pub fn remove(&mut self, range: &Range<u64>) {
        if self.meets(range) {
            self.cut(range);
        }
    }

    fn cut(&mut self, range: &Range<u64>) {
        loop {
            let first = self.0.after_mut(range.start).next();
            let Some((&end, &mut (ref mut start, value))) =
                first.filter(|(_, it)| it.0 < range.end)
            else {
                return;
            };
            let before = core::mem::replace(start, range.end)..range.start;
            if end <= range.end {
                self.0.remove(&end);
            }
            if !before.is_empty() {
                self.0.insert(before.end, (before.start, value));
            }
            if end >= range.end {
                return;
            }
        }
    }

    /// Once the set has many ranges: the whole pages around `range`, to use in its place.
    pub fn widened(&self, range: &Range<u64>) -> Option<Range<u64>> {
        (self.0.len() > MANY_RANGES)
            .then(|| range.start / PAGE * PAGE..range.end.next_multiple_of(PAGE))
    }

    /// Removes `range`, and perhaps more, so that the set stays small.
    pub fn remove_roughly(&mut self, range: &Range<u64>) {
        self.remove(self.widened(range).as_ref().unwrap_or(range));
    }

    /// The parts of `range` that are in the set, in order.
    #[inline]
    pub fn within(&self, range: &Range<u64>) -> impl Iterator<Item = Range<u64>> + use<'_, V> {
        self.entries(range).map(|(part, _)| part)
    }

    /// The same with their values.
    #[inline]
    pub fn entries(
        &self,
        range: &Range<u64>,
    ) -> impl Iterator<Item = (Range<u64>, V)> + use<'_, V> {
        let range = range.clone();
        let later = self.0.after(range.start);
        later
            .map(move |(&end, &(start, value))| (overlap(&(start..end), &range), value))
            .take_while(|(part, _)| !part.is_empty())
    }

    #[inline]
    pub fn meets(&self, range: &Range<u64>) -> bool {
        self.first_past(range.start).is_some_and(|(first, _)| !overlap(&first, range).is_empty())
    }

    /// Removes the parts of `range` that are in the set, and returns them.
    pub fn take(&mut self, range: &Range<u64>) -> Parts {
        let mut parts = Parts::new();
        self.within(range).for_each(|part| parts.push(part));
        if !parts.is_empty() {
            self.cut(range);
        }
        parts
    }

    /// The parts of `range` that are not in the set, in order.
    pub fn gaps(&self, range: &Range<u64>) -> Parts {
        let mut next = range.start;
        let parts = self.within(range).chain(core::iter::once(range.end..range.end));
        let gaps = parts.map(|part| core::mem::replace(&mut next, part.end)..part.start);
        gaps.filter(|gap| !gap.is_empty()).collect()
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
    fn agrees_with_an_array_of_values() {
        let (mut rng, mut ranges, mut bytes) = (Rng::new(3), Ranges::default(), [None; 64]);
        for _ in 0..5000 {
            let (start, value) = (rng.below(48), rng.below(3));
            let range = start..start + rng.below(16);
            let part = &mut bytes[range.start as usize..range.end as usize];
            if rng.below(3) > 0 {
                ranges.set(range, value);
                part.fill(Some(value));
            } else {
                ranges.remove_if(&range, |held| *held == value);
                part.iter_mut().for_each(|byte| _ = byte.take_if(|held| *held == value));
            }
            let runs = bytes.chunk_by(|a, b| a == b).scan(0, |next, run| {
                let start = core::mem::replace(next, *next + run.len() as u64);
                Some(run[0].map(|value| (start..*next, value)))
            });
            assert!(ranges.entries(&(0..64)).eq(runs.flatten()));
        }
    }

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
            assert_eq!(ranges.0.len() as u32, (mask & !(mask << 1)).count_ones());
        }
    }
}
