//! Classifies the offsets of one access once, and moves words to and from them.

use core::ops::Range;

use crate::chunk::{widest, widest_into};

/// How neighbouring lanes' offsets relate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    Same,
    /// Each access starts where the one before it ends.
    Contiguous,
    Scattered,
}

/// At least one offset, with the bytes of each access.
#[derive(Clone, Copy)]
pub struct Offsets<'a> {
    each: &'a [u32],
    size: u8,
    /// No offset is higher. Reads rely on it.
    highest: u32,
    pattern: Pattern,
}

impl<'a> Offsets<'a> {
    #[inline]
    pub fn new(each: &'a [u32], size: u8) -> Self {
        let (first, last) = (each[0], each[each.len() - 1]);
        let (highest, odd) = widest(
            #[inline(always)]
            || {
                let (mut highest, mut odd, step) =
                    (0, 0, if first == last { 0 } else { u32::from(size) });
                let mut expected = first;
                for &offset in each {
                    (highest, odd) = (highest.max(offset), odd | offset ^ expected);
                    expected = expected.wrapping_add(step);
                }
                (highest, odd)
            },
        );
        let pattern = match (odd, first.cmp(&last)) {
            (0, core::cmp::Ordering::Equal) => Pattern::Same,
            (0, core::cmp::Ordering::Less) => Pattern::Contiguous,
            _ => Pattern::Scattered,
        };
        Self { each, size, highest, pattern }
    }

    /// Some of them, at least one.
    #[inline]
    pub fn part(self, lanes: Range<usize>) -> Self {
        if lanes.len() == self.each.len() { self } else { Self::new(&self.each[lanes], self.size) }
    }

    pub fn each(self) -> &'a [u32] {
        self.each
    }

    pub fn pattern(self) -> Pattern {
        self.pattern
    }

    pub fn highest(self) -> u32 {
        self.highest
    }

    /// The bytes from the lowest access to the highest.
    pub fn hull(self) -> Range<usize> {
        let lowest = if self.pattern == Pattern::Scattered {
            self.each.iter().min()
        } else {
            self.each.first()
        };
        lowest.map_or(0, |&lowest| lowest as usize)..self.highest as usize + usize::from(self.size)
    }

    /// Calls `each` with ranges that together are the bytes accessed.
    #[inline(always)]
    pub fn ranges(self, mut each: impl FnMut(Range<usize>)) {
        match self.pattern {
            Pattern::Scattered => self
                .each
                .iter()
                .for_each(|&at| each(at as usize..at as usize + usize::from(self.size))),
            _ => each(self.hull()),
        }
    }

    /// Reads the first word of each access, or what it has of one, if all are inside `bytes`.
    pub fn gather(self, out: &mut [u32], bytes: &[u8]) {
        widest_into(
            out,
            #[inline(always)]
            |out| match self.size {
                1 => self.gather_sized::<1>(out, bytes),
                2 => self.gather_sized::<2>(out, bytes),
                _ => self.gather_sized::<4>(out, bytes),
            },
        );
    }

    #[inline(always)]
    fn gather_sized<const SIZE: usize>(self, out: &mut [u32], bytes: &[u8]) {
        if bytes.len().checked_sub(SIZE).is_none_or(|last| last < self.highest as usize) {
            return;
        }
        let values = bytes[self.each[0] as usize..].as_chunks::<SIZE>().0;
        match self.pattern {
            Pattern::Same => out.fill(word(&values[0])),
            Pattern::Contiguous if usize::from(self.size) == SIZE => widen(out, values),
            _ => {
                let at = |offset: u32| {
                    let first = bytes.as_ptr().wrapping_add(offset as usize).cast::<[u8; SIZE]>();
                    // SAFETY: no offset is above `highest`, and `SIZE` bytes of the slice follow that.
                    word(unsafe { &*first })
                };
                let ((eights, rest), (offsets, others)) =
                    (out.as_chunks_mut::<8>(), self.each.as_chunks::<8>());
                eights.iter_mut().zip(offsets).for_each(|(out, offsets)| {
                    (0..8).for_each(|lane| out[lane] = at(offsets[lane]))
                });
                rest.iter_mut().zip(others).for_each(|(out, &offset)| *out = at(offset));
            }
        }
    }

    /// Writes a value of up to four bytes at each offset that is inside `bytes`, in order.
    pub fn scatter(self, values: &[u32], bytes: &mut [u8]) {
        widest_into(
            bytes,
            #[inline(always)]
            |bytes| match self.size {
                1 => self.scatter_sized::<1>(values, bytes),
                2 => self.scatter_sized::<2>(values, bytes),
                _ => self.scatter_sized::<4>(values, bytes),
            },
        );
    }

    #[inline(always)]
    fn scatter_sized<const SIZE: usize>(self, values: &[u32], bytes: &mut [u8]) {
        if self.pattern == Pattern::Contiguous {
            return narrow(
                bytes
                    .get_mut(self.each[0] as usize..)
                    .unwrap_or_default()
                    .as_chunks_mut::<SIZE>()
                    .0,
                values,
            );
        }
        for (&offset, value) in self.each.iter().zip(values) {
            if let Some(to) = bytes.get_mut(offset as usize..offset as usize + SIZE) {
                to.copy_from_slice(&value.to_le_bytes()[..SIZE]);
            }
        }
    }
}

#[inline(always)]
fn word<const SIZE: usize>(bytes: &[u8; SIZE]) -> u32 {
    match bytes[..] {
        [low] => low.into(),
        [low, high] => u16::from_le_bytes([low, high]).into(),
        _ => bytes.first_chunk().map_or(0, |word| u32::from_le_bytes(*word)),
    }
}

#[inline(always)]
fn widen<const SIZE: usize>(out: &mut [u32], values: &[[u8; SIZE]]) {
    for index in 0..out.len().min(values.len()) {
        out[index] = word(&values[index]);
    }
}

#[inline(always)]
fn narrow<const SIZE: usize>(out: &mut [[u8; SIZE]], values: &[u32]) {
    for index in 0..out.len().min(values.len()) {
        out[index].copy_from_slice(&values[index].to_le_bytes()[..SIZE]);
    }
}
