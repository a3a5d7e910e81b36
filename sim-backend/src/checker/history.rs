//! Keeps the latest uses of each byte of one address space: the last write and, for each lane (a
//! queue or a stream) and class of use, the last read and the last shared use since. Whatever is
//! ordered after those is ordered after the older ones too.

use alloc::collections::BTreeMap;
use core::ops::{Bound, Range};
use smallvec::SmallVec;
use tidegate_core::Access;

use crate::ranges::{Parts, overlap};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Use<T> {
    pub lane: usize,
    /// Grows along the lane.
    pub position: u64,
    pub access: Access,
    pub by: T,
}

/// Uses of one class finish in the order of their lane, so the latest stands for all.
pub(crate) trait Classed: Copy {
    fn class(&self) -> u8 {
        0
    }
}

impl<T> Use<T> {
    pub fn conflicts_with(&self, access: Access) -> bool {
        !matches!(
            (self.access, access),
            (Access::Read, Access::Read) | (Access::Shared, Access::Shared)
        )
    }
}

struct Span<T> {
    start: u64,
    uses: SmallVec<[Use<T>; 2]>,
}

impl<T: Classed> Span<T> {
    #[inline]
    fn add(&mut self, new: Use<T>) {
        if new.access == Access::Write {
            self.uses.clear();
        }
        let key = |it: &Use<T>| (it.lane, it.access, it.by.class());
        match self.uses.iter_mut().find(|old| key(old) == key(&new)) {
            Some(old) if old.position > new.position => {}
            Some(old) => *old = new,
            None => self.uses.push(new),
        }
    }
}

/// Spans that a history may hold before it first looks for uses to forget.
const FIRST_PRUNE: usize = 256;

pub(crate) struct History<T> {
    /// Disjoint spans, by their end.
    spans: BTreeMap<u64, Span<T>>,
    prune_at: usize,
}

/// The keys of the spans that end after `byte`.
fn past(byte: u64) -> (Bound<u64>, Bound<u64>) {
    (Bound::Excluded(byte), Bound::Unbounded)
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self { spans: BTreeMap::new(), prune_at: FIRST_PRUNE }
    }
}

impl<T: Classed> History<T> {
    pub fn span_count(&self) -> usize {
        self.spans.len()
    }

    /// Each use of `range` with the part that it covers, by ascending byte.
    pub fn uses(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, &Use<T>)> {
        let later = self.spans.range(past(range.start));
        later
            .map(|(&end, span)| (overlap(&(span.start..end), range), span))
            .take_while(|(part, _)| !part.is_empty())
            .flat_map(|(part, span)| span.uses.iter().map(move |old| (part.clone(), old)))
    }

    /// The first use of `range` that is `wanted`, with all the adjacent bytes that it covers.
    pub fn find(
        &self,
        range: &Range<u64>,
        wanted: impl Fn(&Use<T>) -> bool,
    ) -> Option<(Range<u64>, Use<T>)> {
        let mut found: Option<(Range<u64>, Use<T>)> = None;
        for (&end, span) in self.spans.range(past(range.start)) {
            let part = overlap(&(span.start..end), range);
            match &mut found {
                _ if part.is_empty() => break,
                None => found = span.uses.iter().find(|old| wanted(old)).map(|&old| (part, old)),
                Some((bytes, first)) => {
                    let same =
                        |old: &Use<T>| (old.lane, old.position) == (first.lane, first.position);
                    if part.start != bytes.end || !span.uses.iter().any(same) {
                        break;
                    }
                    bytes.end = part.end;
                }
            }
        }
        found
    }

    /// Adds a use, and returns a conflicting one that is `unordered` with it.
    pub fn record(
        &mut self,
        range: &Range<u64>,
        new: Use<T>,
        unordered: impl Fn(&Use<T>) -> bool,
    ) -> Option<(Range<u64>, Use<T>)> {
        let found = self.find(range, |old| old.conflicts_with(new.access) && unordered(old));
        self.add(range, new);
        found
    }

    pub fn add(&mut self, range: &Range<u64>, new: Use<T>) {
        let first = self.spans.range_mut(past(range.start)).next();
        match first.filter(|(_, span)| span.start < range.end) {
            Some((&end, span)) if (span.start..end) == *range => span.add(new),
            Some(_) if new.access == Access::Write => {
                self.forget(range);
                self.fill(range, new);
            }
            Some(_) => self.cover(range, new),
            None => self.fill(range, new),
        }
    }

    /// Adds the first use of bytes that no span holds.
    fn fill(&mut self, gap: &Range<u64>, new: Use<T>) {
        if !gap.is_empty() {
            let uses = SmallVec::from_buf_and_len([new; 2], 1);
            self.spans.insert(gap.end, Span { start: gap.start, uses });
        }
    }

    /// The usual case: adds the use if `range` was used just so before, and nothing races with it.
    #[inline]
    pub fn record_again(
        &mut self,
        range: &Range<u64>,
        new: Use<T>,
        unordered: impl Fn(&Use<T>) -> bool,
    ) -> bool {
        let races = |old: &Use<T>| old.conflicts_with(new.access) && unordered(old);
        let span = self.spans.get_mut(&range.end);
        let span = span.filter(|span| span.start == range.start && !span.uses.iter().any(races));
        span.map(|span| span.add(new)).is_some()
    }

    #[inline(never)]
    fn cover(&mut self, range: &Range<u64>, new: Use<T>) {
        self.split(range.start);
        self.split(range.end);
        let (mut next, mut gaps) = (range.start, Parts::new());
        for (&end, span) in self.spans.range_mut(past(range.start)) {
            if end > range.end {
                break;
            }
            if next < span.start {
                gaps.push(next..span.start);
            }
            span.add(new);
            next = end;
        }
        gaps.iter().for_each(|gap| self.fill(gap, new));
        self.fill(&(next..range.end), new);
    }

    /// Changes the `wanted` uses within `range`.
    pub fn update(
        &mut self,
        range: &Range<u64>,
        wanted: impl Fn(&Use<T>) -> bool,
        change: impl Fn(&mut Use<T>),
    ) {
        self.split(range.start);
        self.split(range.end);
        let spans =
            self.spans.range_mut(past(range.start)).take_while(|(end, _)| **end <= range.end);
        spans.flat_map(|(_, span)| &mut span.uses).filter(|old| wanted(old)).for_each(change);
    }

    /// Drops every use of `range`.
    pub fn forget(&mut self, range: &Range<u64>) {
        self.split(range.start);
        loop {
            let Some((&end, span)) = self.spans.range_mut(past(range.start)).next() else { return };
            if end > range.end {
                span.start = span.start.max(range.end);
                return;
            }
            self.spans.remove(&end);
        }
    }

    fn split(&mut self, at: u64) {
        let first = self.spans.range_mut(past(at)).next();
        if let Some((_, span)) = first.filter(|(_, span)| span.start < at) {
            let before = Span { start: span.start, uses: SmallVec::from_slice(&span.uses) };
            span.start = at;
            self.spans.insert(at, before);
        }
    }

    /// Once the history has doubled, drops the uses that no longer `matter`.
    pub fn prune(&mut self, matter: impl Fn(&Use<T>) -> bool) {
        if self.spans.len() >= self.prune_at {
            self.spans.retain(|_, span| {
                span.uses.retain(|old| matter(old));
                !span.uses.is_empty()
            });
            self.prune_at = FIRST_PRUNE.max(2 * self.spans.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::choice::Rng;
    use alloc::vec::Vec;

    impl Classed for () {}

    /// The model keeps every use. A round ends at its first race, past which the two may differ.
    #[test]
    fn finds_a_race_exactly_when_the_full_list_of_uses_has_one() {
        let (mut rng, mut races) = (Rng::new(2), 0);
        for _ in 0..2000 {
            let (mut history, mut all) = (History::default(), Vec::<(Range<u64>, Use<()>)>::new());
            let mut barrier = 0;
            for position in 1..40 {
                if rng.below(2) == 0 {
                    barrier = position - 1;
                }
                let start = rng.below(24);
                let range = start..start + 1 + rng.below(8);
                let access = [Access::Read, Access::Write, Access::Shared][rng.below(3) as usize];
                let new = Use { lane: rng.below(2) as usize, position, access, by: () };
                let expected = all.iter().any(|(bytes, old)| {
                    let meets = !overlap(bytes, &range).is_empty();
                    meets
                        && old.position > barrier
                        && (old.access != access || access == Access::Write)
                });
                let found = history.record(&range, new, |old| old.position > barrier);
                assert_eq!(found.is_some(), expected);
                if expected {
                    races += 1;
                    break;
                }
                all.push((range, new));
            }
        }
        assert!((100..2000).contains(&races), "{races}");
    }
}
