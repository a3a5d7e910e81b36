//! Which invocations of a workgroup run now, and where the others wait.
//!
//! Every live lane is either active or waiting at exactly one position, and the lowest position runs
//! first.

use alloc::vec::Vec;
use core::ops::Range;

use crate::code::MAX_LANES;

/// Lanes in one word of a mask; rows of registers are padded to a multiple.
pub const CHUNK: usize = 32;

type Mask = [u32; MAX_LANES / CHUNK];

pub struct Lanes {
    count: usize,
    mask: Mask,
    /// The active lanes in order; never empty while the workgroup runs.
    list: Vec<u16>,
    alive: usize,
    /// Highest position first.
    waiting: Vec<(u32, Mask)>,
}

impl Lanes {
    pub fn new(count: usize) -> Self {
        Self { count, mask: [0; _], list: Vec::with_capacity(count), alive: 0, waiting: Vec::new() }
    }

    /// Makes all lanes active, for a new workgroup.
    pub fn reset(&mut self) {
        self.waiting.clear();
        self.alive = self.count;
        if !self.is_everyone() {
            self.activate(core::array::from_fn(|word| {
                !u32::MAX.unbounded_shl(self.count.saturating_sub(word * CHUNK) as u32)
            }));
        }
    }

    pub fn list(&self) -> &[u16] {
        &self.list
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.list.iter().map(|&lane| lane.into())
    }

    /// From the first active lane to the last.
    pub fn span(&self) -> Range<usize> {
        self.list[0].into()..usize::from(self.list[self.list.len() - 1]) + 1
    }

    pub fn is_dense(&self) -> bool {
        self.span().len() == self.list.len()
    }

    /// The active lanes as runs of neighbours.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let mut rest = self.list.as_slice();
        core::iter::from_fn(move || {
            let first = usize::from(*rest.first()?);
            let continues = |at: &usize| usize::from(rest[*at]) == first + at;
            let all = continues(&(rest.len() - 1));
            let len = if all { rest.len() } else { (0..rest.len()).take_while(continues).count() };
            rest = &rest[len..];
            Some(first..first + len)
        })
    }

    pub fn is_everyone(&self) -> bool {
        self.list.len() == self.count
    }

    /// Whether no other lane will ever run again.
    pub fn is_all_alive(&self) -> bool {
        self.list.len() == self.alive
    }

    pub fn is_active(&self, lane: usize) -> bool {
        self.mask[lane / CHUNK] >> (lane % CHUNK) & 1 == 1
    }

    pub fn any_waiting_at(&self, position: u32) -> bool {
        self.waiting.iter().any(|(at, _)| *at == position)
    }

    /// Sends the active lanes to `target`; gives the position to run next.
    pub fn jump(&mut self, target: u32) -> Option<u32> {
        if self.waiting.last().is_none_or(|(lowest, _)| *lowest > target) {
            return Some(target);
        }
        self.park(target, self.mask);
        self.resume()
    }

    /// Splits the active lanes by a padded row of conditions.
    pub fn branch(&mut self, conditions: &[u32], yes: u32, no: u32) -> Option<u32> {
        const BITS: [u32; CHUNK] = {
            let (mut bits, mut at) = ([0; CHUNK], 0);
            while at < CHUNK {
                bits[at] = 1 << at;
                at += 1;
            }
            bits
        };
        let (mut taken, mut others) = (self.mask, self.mask);
        let (mut any_taken, mut any_other) = (0, 0);
        for (word, chunk) in conditions.as_chunks::<CHUNK>().0.iter().enumerate() {
            if self.mask[word] != 0 {
                let set =
                    (0..CHUNK).fold(0, |set, at| set | if chunk[at] != 0 { BITS[at] } else { 0 });
                taken[word] &= set;
                others[word] &= !set;
                any_taken |= taken[word];
                any_other |= others[word];
            }
        }
        if any_taken == 0 || any_other == 0 {
            return self.jump(if any_other == 0 { yes } else { no });
        }
        self.park(yes, taken);
        self.park(no, others);
        self.resume()
    }

    /// Ends the active lanes; gives the position to run next, if any lane is left.
    pub fn exit(&mut self) -> Option<u32> {
        self.alive -= self.list.len();
        self.resume()
    }

    fn park(&mut self, position: u32, mask: Mask) {
        match self.waiting.binary_search_by(|(at, _)| position.cmp(at)) {
            Ok(index) => {
                self.waiting[index].1.iter_mut().zip(mask).for_each(|(old, new)| *old |= new)
            }
            Err(index) => self.waiting.insert(index, (position, mask)),
        }
    }

    fn resume(&mut self) -> Option<u32> {
        let (position, mask) = self.waiting.pop()?;
        self.activate(mask);
        Some(position)
    }

    fn activate(&mut self, mask: Mask) {
        self.mask = mask;
        self.list.clear();
        for (word, &bits) in mask[..self.count.div_ceil(CHUNK)].iter().enumerate() {
            let (first, mut bits) = ((word * CHUNK) as u16, bits);
            if bits == u32::MAX {
                self.list.extend_from_slice(&core::array::from_fn::<_, CHUNK, _>(|at| {
                    first + at as u16
                }));
                continue;
            }
            while bits != 0 {
                self.list.push(first + bits.trailing_zeros() as u16);
                bits &= bits - 1;
            }
        }
    }
}
