//! Which lanes of a wave run now, and where the others wait.
//!
//! Every live lane is either active or waiting at exactly one position, and the lowest position runs
//! first.

use alloc::vec::Vec;
use core::ops::Range;

use crate::chunk::{CHUNK, Chunk, nonzero, widest};
use crate::code::MAX_LANES;

/// A bit for each lane.
pub type Mask = [u32; MAX_LANES / CHUNK];

/// How a branch divides the active lanes.
#[expect(clippy::large_enum_variant, reason = "it lives for one branch, and a box would cost more")]
pub enum Split {
    /// All take the same way.
    Whole(bool),
    /// These take the first.
    Parts(Mask),
}

pub struct Lanes {
    chunks: usize,
    mask: Mask,
    /// The active lanes in order; never empty while the wave runs.
    list: Vec<u16>,
    /// The chunks from the first active lane to the last.
    span: Range<usize>,
    /// Highest position first.
    waiting: Vec<(u32, Mask)>,
}

impl Lanes {
    pub fn new(chunks: usize) -> Self {
        Self {
            chunks,
            mask: [0; _],
            list: Vec::with_capacity(chunks * CHUNK),
            span: 0..0,
            waiting: Vec::new(),
        }
    }

    /// Starts afresh with these lanes.
    pub fn reset(&mut self, lanes: impl Iterator<Item = Range<usize>>) {
        let mut mask: Mask = [0; _];
        for lanes in lanes {
            for (chunk, word) in mask[..lanes.end.div_ceil(CHUNK)].iter_mut().enumerate() {
                let below =
                    |end: usize| !u32::MAX.unbounded_shl(end.saturating_sub(chunk * CHUNK) as u32);
                *word |= below(lanes.end) & !below(lanes.start);
            }
        }
        self.waiting.clear();
        self.activate(&mask);
    }

    #[inline]
    pub fn list(&self) -> &[u16] {
        &self.list
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.list.iter().map(|&lane| lane.into())
    }

    #[inline]
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    #[inline]
    pub fn mask(&self, chunk: usize) -> u32 {
        self.mask[chunk]
    }

    /// Whether no other lane will ever run again.
    #[inline]
    pub fn are_alone(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn is_active(&self, lane: usize) -> bool {
        self.mask.get(lane / CHUNK).is_some_and(|word| word >> (lane % CHUNK) & 1 == 1)
    }

    #[inline]
    pub fn any_waiting_at(&self, position: u32) -> bool {
        self.waiting.iter().any(|(at, _)| *at == position)
    }

    /// Whether any active lane is not zero in `words`.
    #[inline]
    pub fn any(&self, words: &[Chunk]) -> bool {
        !matches!(self.split(words), Split::Whole(false))
    }

    #[inline]
    pub fn split(&self, conditions: &[Chunk]) -> Split {
        widest(
            #[inline(always)]
            || {
                let (mut any_taken, mut any_other) = (0, 0);
                for chunk in self.span() {
                    let set = nonzero(&conditions[chunk].0);
                    any_taken |= self.mask[chunk] & set;
                    any_other |= self.mask[chunk] & !set;
                }
                if any_taken == 0 || any_other == 0 {
                    return Split::Whole(any_other == 0);
                }
                let mut taken = self.mask;
                for chunk in self.span() {
                    taken[chunk] &= nonzero(&conditions[chunk].0);
                }
                Split::Parts(taken)
            },
        )
    }

    /// Whether the active lanes can go on at `target` as they are.
    #[inline]
    pub fn lead_to(&self, target: u32) -> bool {
        self.waiting.last().is_none_or(|(lowest, _)| *lowest > target)
    }

    /// Makes the active lanes wait: `taken` at `yes` and the others at `no`.
    pub fn part(&mut self, taken: &Mask, yes: u32, no: u32) {
        self.park(yes, taken);
        self.park(no, &core::array::from_fn(|chunk| self.mask[chunk] & !taken[chunk]));
    }

    pub fn wait_at(&mut self, position: u32) {
        self.park(position, &{ self.mask });
    }

    fn park(&mut self, position: u32, mask: &Mask) {
        match self.waiting.binary_search_by(|(at, _)| position.cmp(at)) {
            Ok(index) => {
                self.waiting[index].1.iter_mut().zip(mask).for_each(|(old, new)| *old |= new)
            }
            Err(index) => self.waiting.insert(index, (position, *mask)),
        }
    }

    /// Activates the lanes at the lowest position, and gives it.
    pub fn resume(&mut self) -> Option<u32> {
        let (position, mask) = self.waiting.pop()?;
        self.activate(&mask);
        Some(position)
    }

    fn activate(&mut self, mask: &Mask) {
        self.mask = *mask;
        self.list.clear();
        for (chunk, &bits) in mask[..self.chunks].iter().enumerate() {
            let (first, mut bits) = ((chunk * CHUNK) as u16, bits);
            if bits == u32::MAX {
                self.list.extend(first..first + CHUNK as u16);
                continue;
            }
            while bits != 0 {
                self.list.push(first + bits.trailing_zeros() as u16);
                bits &= bits - 1;
            }
        }
        let chunk = |lane: Option<&u16>| lane.map_or(0, |&lane| usize::from(lane) / CHUNK);
        self.span = chunk(self.list.first())..chunk(self.list.last()) + 1;
    }
}

/// The lanes of a list, if they are neighbours.
#[inline]
pub fn dense(list: &[u16]) -> Option<Range<usize>> {
    let (first, last) = (usize::from(*list.first()?), usize::from(*list.last()?));
    (last - first + 1 == list.len()).then_some(first..last + 1)
}
