//! Tracks which bits of a device's memory hold no defined value, and where each such value came
//! from.
//!
//! Long stretches that nothing wrote are kept as runs. Where a kernel leaves holes there are pages,
//! so that no access pays for holes elsewhere. No byte lies in both, and a page is never wholly
//! defined. The runs are a plain `BTreeMap` because each lane of a load may search them, and a
//! search of `rangemap`'s set takes more instructions.

use alloc::{collections::BTreeMap, format, string::String, sync::Arc, vec::Vec};
use core::ops::Range;

use crate::fault::{FaultKind, Place, Printable};
use crate::taint::{Origin, Shade, Taint};

const PAGE: u64 = 1024;

/// An undefined value that a kernel stored in a buffer or an image.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stored {
    /// `UninitializedRead` or `UndefinedValue`.
    pub kind: FaultKind,
    /// The unwritten variable that it was read from.
    pub variable: Option<String>,
    /// Where it came from.
    pub place: Option<Place>,
    /// How it came about, such as "a division by zero".
    pub cause: String,
    /// The name of the kernel that stored it.
    pub kernel: String,
    /// The variable through which it was stored.
    pub target: Option<String>,
    /// Where it was stored.
    pub used: Option<Place>,
}

impl Stored {
    /// Describes the value, such as "an undefined value from a division by zero at a.comp:7, which
    /// kernel `a` stored in `out` at a.comp:9".
    pub fn describe(&self) -> String {
        let target = self.target.as_ref().map(|name| format!(" in `{}`", Printable(name)));
        let (target, used, source) = (target.unwrap_or_default(), at(&self.used), self.source());
        let kernel = Printable(&self.kernel);
        format!("an undefined value from {source}, which kernel `{kernel}` stored{target}{used}")
    }

    pub(crate) fn source(&self) -> String {
        format!("{}{}", self.cause, at(&self.place))
    }
}

/// " at file:line", or nothing.
pub(crate) fn at(place: &Option<Place>) -> String {
    place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default()
}

/// Neighbouring bytes that hold undefined bits of one origin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hole<'a> {
    /// Their positions.
    pub bytes: Range<u64>,
    /// The value that a kernel stored there, or `None` if nothing has written them.
    pub stored: Option<&'a Stored>,
    /// The number of the dispatch that stored the first of them.
    pub dispatch: u32,
}

/// The undefined bits of all of a device's memory. The caller gives each byte a position, below 2^63.
#[derive(Debug, Default)]
pub struct Undefined {
    /// The start of each run, by its end.
    runs: BTreeMap<u64, u64>,
    /// By number.
    pages: BTreeMap<u64, Shade>,
    stored: Vec<Arc<Stored>>,
    indices: BTreeMap<Arc<Stored>, u32>,
}

/// The bytes of page `number` that lie in `range`.
fn part_of(number: u64, range: &Range<u64>) -> Range<usize> {
    let first = number * PAGE;
    (range.start.max(first) - first) as usize..(range.end.min(first + PAGE) - first) as usize
}

fn pages_of(range: &Range<u64>) -> Range<u64> {
    if range.is_empty() { 0..0 } else { range.start / PAGE..range.end.div_ceil(PAGE) }
}

impl Undefined {
    /// Notes that nothing has written these bytes.
    pub fn mark_unwritten(&mut self, mut range: Range<u64>) {
        if range.is_empty() {
            return;
        }
        self.define(range.clone());
        for number in [range.start / PAGE, (range.end - 1) / PAGE] {
            let Some(page) = self.pages.get_mut(&number).filter(|_| !range.is_empty()) else {
                continue;
            };
            page.fill(part_of(number, &range), true);
            if number == range.start / PAGE {
                range.start = (number + 1) * PAGE;
            } else {
                range.end = number * PAGE;
            }
        }
        if !range.is_empty() {
            self.runs.insert(range.end, range.start);
        }
    }

    /// Notes that these bytes hold defined values, or are gone.
    pub fn define(&mut self, range: Range<u64>) {
        self.cut_runs(&range);
        if !self.pages.is_empty() {
            let emptied = self.pages.extract_if(pages_of(&range), |&number, page| {
                page.fill(part_of(number, &range), false);
                page.count == 0
            });
            emptied.for_each(drop);
        }
    }

    /// Whether any bit of these bytes is undefined.
    pub fn meets(&self, range: Range<u64>) -> bool {
        let has_hole = |(&number, page): (&u64, &Shade)| {
            page.bits[part_of(number, &range)].iter().fold(0, |any, bits| any | bits) != 0
        };
        self.runs_in(&range).next().is_some() || self.pages.range(pages_of(&range)).any(has_hole)
    }

    /// Notes that the bytes `from` were copied to the position `to`.
    pub fn copy(&mut self, from: Range<u64>, to: u64) {
        let moved = |position: u64| position - from.start + to;
        let runs: Vec<_> = self.runs_in(&from).collect();
        let pages = self.pages.range(pages_of(&from));
        let pages: Vec<_> = pages.map(|(&number, page)| (number, page.clone())).collect();
        self.define(to..moved(from.end));
        runs.into_iter().for_each(|run| self.mark_unwritten(moved(run.start)..moved(run.end)));
        for (number, source) in pages {
            let bytes = part_of(number, &from);
            let position = |byte: usize| moved(number * PAGE + byte as u64);
            let target = position(bytes.start)..position(bytes.end);
            for number in pages_of(&target) {
                self.edit(number, |page| {
                    for at in part_of(number, &target) {
                        let byte =
                            bytes.start + (number * PAGE + at as u64 - target.start) as usize;
                        page.set(at, source.bits[byte], source.origin(byte));
                    }
                });
            }
        }
    }

    /// The holes in `range`, in order. Each costs time only when it is asked for.
    pub fn holes(&self, mut range: Range<u64>) -> impl Iterator<Item = Hole<'_>> {
        core::iter::from_fn(move || {
            let (mut bytes, source) = self.first_piece(&range)?;
            // The next piece is looked for nearby only, so a lone hole costs little.
            while let Some((next, same)) =
                self.first_piece(&(bytes.end..range.end.min(bytes.end + PAGE)))
                && (next.start, same) == (bytes.end, source)
            {
                let run = self.runs_in(&(next.start..range.end)).next();
                bytes.end =
                    run.filter(|run| run.start == next.start).map_or(next.end, |run| run.end);
            }
            range.start = bytes.end;
            let dispatch = self.load(bytes.start, 1).origin.offset;
            Some(Hole { bytes, stored: self.stored(source), dispatch })
        })
    }

    /// Returns the first hole in `range` for each distinct value that a kernel stored.
    pub fn stored_in(&self, range: Range<u64>) -> Vec<Hole<'_>> {
        let mut firsts = BTreeMap::new();
        for (&number, page) in self.pages.range(pages_of(&range)) {
            for byte in part_of(number, &range).filter(|&byte| page.bits[byte] != 0) {
                let source = page.origin(byte).source;
                if source >= Origin::FIRST_STORED {
                    firsts.entry(source).or_insert(number * PAGE + byte as u64);
                }
            }
        }
        let mut starts: Vec<_> = firsts.into_values().collect();
        starts.sort_unstable();
        starts.into_iter().filter_map(|start| self.holes(start..range.end).next()).collect()
    }

    /// The first undefined bytes of one source, up to the end of their run or page.
    fn first_piece(&self, range: &Range<u64>) -> Option<(Range<u64>, u32)> {
        let run = self.runs_in(range).next();
        let before = range.start..run.as_ref().map_or(range.end, |run| run.start);
        let in_page = self.pages.range(pages_of(&before)).find_map(|(&number, page)| {
            let source = |byte: usize| page.origin(byte).source;
            let mut bytes = part_of(number, &before);
            let first = bytes.find(|&byte| page.bits[byte] != 0)?;
            let same =
                bytes.take_while(|&byte| page.bits[byte] != 0 && source(byte) == source(first));
            let start = number * PAGE + first as u64;
            Some((start..start + 1 + same.count() as u64, source(first)))
        });
        in_page.or(run.map(|run| (run, Origin::UNWRITTEN.source)))
    }

    fn runs_in(&self, range: &Range<u64>) -> impl Iterator<Item = Range<u64>> + use<'_> {
        let Range { start, end } = *range;
        let later = self.runs.range(start + 1..);
        later
            .map(move |(&last, &first)| first.max(start)..last.min(end))
            .take_while(|run| !run.is_empty())
    }

    fn cut_runs(&mut self, range: &Range<u64>) {
        while let Some((&end, start)) = self.runs.range_mut(range.start + 1..).next()
            && range.start.max(*start) < range.end
        {
            let before = core::mem::replace(start, range.end)..range.start;
            if end <= range.end {
                self.runs.remove(&end);
            }
            if !before.is_empty() {
                self.runs.insert(before.end, before.start);
            }
        }
    }

    /// Lets `change` work on a page, which is made if need be.
    fn edit(&mut self, number: u64, change: impl FnOnce(&mut Shade)) {
        let bytes = number * PAGE..(number + 1) * PAGE;
        if !self.pages.contains_key(&number) {
            let mut page = Shade::defined(PAGE as usize);
            self.runs_in(&bytes).for_each(|run| page.fill(part_of(number, &run), true));
            self.cut_runs(&bytes);
            self.pages.insert(number, page);
        }
        let Some(page) = self.pages.get_mut(&number) else { return };
        change(page);
        if page.count == 0 {
            self.pages.remove(&number);
        }
    }

    /// The undefined bits of up to four bytes.
    pub(crate) fn load(&self, position: u64, bytes: u8) -> Taint {
        let (range, at) = (position..position + u64::from(bytes), (position % PAGE) as usize);
        if pages_of(&range).count() > 1 {
            let each = range.rev().map(|byte| self.load(byte, 1));
            return each
                .fold(Taint::NONE, |high, low| low.or(Taint { bits: high.bits << 8, ..high }));
        }
        match self.pages.get(&(position / PAGE)) {
            Some(page) => page.load(at, bytes),
            None => {
                let bytes = self.runs_in(&range).flatten();
                let bits = bytes.fold(0, |bits, byte| bits | 0xff << (8 * (byte - position)));
                Taint { bits, origin: Origin::UNWRITTEN }
            }
        }
    }

    /// Notes stores of up to four bytes each, in order.
    pub(crate) fn store(&mut self, bytes: u8, stores: impl Iterator<Item = (u64, Taint)>) {
        let mut stores = stores.peekable();
        while let Some(&(first, taint)) = stores.peek() {
            let inside = |&(position, _): &(u64, Taint)| {
                position / PAGE == first / PAGE && position % PAGE + u64::from(bytes) <= PAGE
            };
            if !inside(&(first, taint)) {
                stores.next();
                for (byte, bits) in (first..).zip(&taint.bits.to_le_bytes()[..bytes.into()]) {
                    self.edit(byte / PAGE, |page| {
                        page.set((byte % PAGE) as usize, *bits, taint.origin)
                    });
                }
                continue;
            }
            let around = first / PAGE * PAGE..(first / PAGE + 1) * PAGE;
            if !self.pages.contains_key(&(first / PAGE)) && self.runs_in(&around).next().is_none() {
                while stores.next_if(|store| inside(store) && store.1.bits == 0).is_some() {}
                if !stores.peek().is_some_and(inside) {
                    continue;
                }
            }
            self.edit(first / PAGE, |page| {
                while let Some((position, taint)) = stores.next_if(inside) {
                    page.store((position % PAGE) as usize, bytes, taint);
                }
            });
        }
    }

    /// The source that stands for `stored`.
    pub(crate) fn source_of(&mut self, stored: Stored) -> u32 {
        let index = self.indices.entry(Arc::new(stored)).or_insert_with_key(|stored| {
            self.stored.push(stored.clone());
            self.stored.len() as u32 - 1
        });
        Origin::FIRST_STORED + *index
    }

    pub(crate) fn stored(&self, source: u32) -> Option<&Stored> {
        Some(&**self.stored.get(source.checked_sub(Origin::FIRST_STORED)? as usize)?)
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use super::*;

    #[test]
    fn it_agrees_with_a_flag_for_each_byte() {
        let mut state = 1u64;
        let mut below = |bound: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) % bound
        };
        let (mut undefined, mut flags) = (Undefined::default(), vec![false; 8 * PAGE as usize]);
        for _ in 0..3000 {
            let (start, longest) = (below(4 * PAGE), [8, 3 * PAGE][below(2) as usize]);
            let range = start..start + below(longest);
            let bytes = range.start as usize..range.end as usize;
            let mut found = vec![false; bytes.len()];
            for hole in undefined.holes(range.clone()) {
                assert!(hole.bytes.end == range.end || !flags[hole.bytes.end as usize]);
                hole.bytes.for_each(|byte| found[(byte - start) as usize] = true);
            }
            assert_eq!(found, flags[bytes.clone()]);
            assert_eq!(undefined.meets(range.clone()), found.contains(&true));
            match below(4) {
                0 => {
                    undefined.mark_unwritten(range);
                    flags[bytes].fill(true);
                }
                1 => {
                    undefined.define(range);
                    flags[bytes].fill(false);
                }
                2 => {
                    let to = below(4 * PAGE);
                    undefined.copy(range, to);
                    flags.copy_within(bytes, to as usize);
                }
                _ => undefined.edit(start / PAGE, |_| {}),
            }
        }
    }
}
