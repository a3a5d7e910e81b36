//! The bytes of each area, and which of their bits are undefined.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use super::trace::Trace;
use super::view::{Area, Source};
use crate::launch::{Contents, Region};
use crate::random::Dice;
use crate::taint::{Shade, Taint};
use crate::undefined::Undefined;

/// A thread copies what it reads of a written area in pieces of this size.
const PIECE: usize = 4096;

pub enum Bytes<'a> {
    Lent(Contents<'a>),
    /// That of each seat, one after another, and what it holds when a workgroup starts.
    Shared {
        seats: Vec<u8>,
        start: Vec<u8>,
    },
    /// One thread's copy, which costs memory only where it is touched.
    #[cfg_attr(not(feature = "std"), expect(dead_code, reason = "there are no threads"))]
    Private {
        original: &'a [u8],
        copy: Vec<u8>,
        fetched: Vec<bool>,
    },
}

/// Where the undefined bits of an area are kept.
pub enum Holes {
    /// It has none, or nobody asks.
    None,
    Shared(Shade),
    /// In the device's map.
    Mapped,
}

/// An area while a dispatch runs.
pub struct Store<'a> {
    pub bytes: Bytes<'a>,
    /// Of its first byte, in the device's map.
    pub position: u64,
    pub holes: Holes,
    /// The distance between the memory of two seats; zero if they share it.
    pub seat_bytes: usize,
    /// The race checker's shadow, or that of the first seat.
    pub shadow: Option<usize>,
    pub trace: Option<Trace>,
}

/// The device's map, which a thread among several may only read.
pub enum Map<'a> {
    Own(&'a mut Undefined),
    #[cfg_attr(not(feature = "std"), expect(dead_code, reason = "there are no threads"))]
    Lent(&'a Undefined),
}

impl core::ops::Deref for Map<'_> {
    type Target = Undefined;

    fn deref(&self) -> &Undefined {
        match self {
            Self::Own(map) => map,
            Self::Lent(map) => map,
        }
    }
}

/// The bytes of each area and their position; shared memory has none yet.
pub fn lend<'a>(areas: &[Area], push: &'a [u8], regions: &'a mut [Region<'_>]) -> Vec<Region<'a>> {
    let mut rests: Vec<_> =
        regions.iter_mut().map(|region| (0, region.position, region.bytes.reborrow())).collect();
    let cut = |area: &Area| match area.source {
        Source::Push => {
            Region { bytes: Contents::ReadOnly(&push[area.range.clone()]), position: 0 }
        }
        Source::Shared(_) => Region { bytes: Contents::ReadOnly(&[]), position: 0 },
        Source::Region(index) => {
            let (done, position, rest) = &mut rests[index];
            rest.split_off_front(area.range.start - core::mem::replace(done, area.range.end));
            Region {
                bytes: rest.split_off_front(area.range.len()),
                position: *position + area.range.start as u64,
            }
        }
    };
    areas.iter().map(cut).collect()
}

impl<'a> Store<'a> {
    pub fn new(bytes: Bytes<'a>, position: u64) -> Self {
        Self { bytes, position, holes: Holes::None, seat_bytes: 0, shadow: None, trace: None }
    }

    pub fn shared(area: &Area, seats: usize, garbage: &mut Dice, checked: bool) -> Self {
        // Each seat's memory starts on a word, since origins are kept by word.
        let seat_bytes = area.range.len().next_multiple_of(8);
        let mut start = vec![0; seat_bytes];
        if !area.zeroed {
            start
                .as_chunks_mut()
                .0
                .iter_mut()
                .for_each(|bytes| *bytes = garbage.roll().to_le_bytes());
        }
        let holes =
            if checked { Holes::Shared(Shade::defined(seats * seat_bytes)) } else { Holes::None };
        Self {
            holes,
            seat_bytes,
            ..Self::new(Bytes::Shared { seats: vec![0; seats * seat_bytes], start }, 0)
        }
    }

    /// Gives a new workgroup its shared memory.
    pub fn reset(&mut self, area: &Area, seat: usize) {
        let Bytes::Shared { seats, start } = &mut self.bytes else { return };
        let first = seat * self.seat_bytes;
        seats[first..][..start.len()].copy_from_slice(start);
        if let Holes::Shared(shade) = &mut self.holes {
            shade.fill(first..first + area.range.len(), !area.zeroed);
        }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Lent(contents) => contents,
            Bytes::Shared { seats: bytes, .. } | Bytes::Private { copy: bytes, .. } => bytes,
        }
    }

    /// Empty if they are read-only.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.bytes {
            Bytes::Lent(contents) => contents.writable(..),
            Bytes::Shared { seats: bytes, .. } | Bytes::Private { copy: bytes, .. } => bytes,
        }
    }

    /// Makes sure that a thread's copy has these bytes.
    #[inline]
    pub fn fetch(&mut self, base: usize, offsets: &[u32], bytes: u8) {
        let Bytes::Private { original, copy, fetched } = &mut self.bytes else { return };
        for &offset in offsets.iter().take_while(|_| !original.is_empty()) {
            let first = base + offset as usize;
            for piece in [first / PIECE, (first + usize::from(bytes) - 1) / PIECE] {
                if !core::mem::replace(&mut fetched[piece], true) {
                    let range = piece * PIECE..original.len().min((piece + 1) * PIECE);
                    copy[range.clone()].copy_from_slice(&original[range]);
                }
            }
        }
    }

    /// A copy of `bytes` for one thread. If the kernel never reads them, nothing is copied.
    #[cfg(feature = "std")]
    pub fn private(bytes: &'a [u8], is_read: bool) -> Bytes<'a> {
        let original = if is_read { bytes } else { &[] };
        Bytes::Private {
            original,
            copy: vec![0; bytes.len()],
            fetched: vec![false; original.len().div_ceil(PIECE)],
        }
    }

    /// Whether any of these bytes may have undefined bits.
    #[inline]
    pub fn may_have_holes(&self, map: &Undefined, bytes: impl FnOnce() -> Range<usize>) -> bool {
        match &self.holes {
            Holes::None => false,
            Holes::Shared(shade) => shade.count > 0,
            Holes::Mapped => {
                let Range { start, end } = bytes();
                map.meets(self.position + start as u64..self.position + end as u64)
            }
        }
    }

    /// The undefined bits of up to four bytes.
    #[inline]
    pub fn taint(&self, map: &Undefined, at: usize, bytes: u8) -> Taint {
        match &self.holes {
            Holes::None => Taint::NONE,
            Holes::Shared(shade) => shade.load(at, bytes),
            Holes::Mapped => map.load(self.position + at as u64, bytes),
        }
    }
}

/// The little-endian number in `size` bytes at `at`, which exist.
#[inline]
pub fn read(bytes: &[u8], at: usize, size: u8) -> u128 {
    let mut number = [0; 16];
    number[..size.into()].copy_from_slice(&bytes[at..][..size.into()]);
    u128::from_le_bytes(number)
}

/// Does nothing if the bytes do not exist.
#[inline]
pub fn write(bytes: &mut [u8], at: usize, size: u8, value: u128) {
    if let Some(to) = bytes.get_mut(at..at + usize::from(size)) {
        to.copy_from_slice(&value.to_le_bytes()[..size.into()]);
    }
}

/// Whether offsets are those of consecutive values of `size` bytes.
#[inline(always)]
fn is_contiguous(offsets: &[u32], size: usize) -> bool {
    let (first, size) = (offsets[0], size as u32);
    first.checked_add(size * (offsets.len() as u32 - 1)) == offsets.last().copied()
        && offsets
            .iter()
            .zip(&offsets[1..])
            .fold(0, |odd, (a, b)| odd | (b.wrapping_sub(*a) ^ size))
            == 0
}

#[inline(always)]
fn word<const SIZE: usize>(bytes: &[u8; SIZE]) -> u32 {
    let mut word = [0; 4];
    word[..SIZE].copy_from_slice(bytes);
    u32::from_le_bytes(word)
}

/// Reads a value of `size` bytes for each offset, of which there is at least one.
pub fn gather(out: &mut [u32], bytes: &[u8], offsets: &[u32], size: u8) {
    #[inline(always)]
    fn sized<const SIZE: usize>(out: &mut [u32], bytes: &[u8], offsets: &[u32]) {
        if is_contiguous(offsets, SIZE) {
            let values = bytes[offsets[0] as usize..].as_chunks::<SIZE>().0;
            return out.iter_mut().zip(values).for_each(|(out, value)| *out = word(value));
        }
        let Some(last) = bytes.len().checked_sub(SIZE) else { return };
        for (out, &offset) in out.iter_mut().zip(offsets) {
            // SAFETY: the offset is at most `last`, so `SIZE` bytes of the slice follow it.
            *out = word(unsafe {
                &*bytes.as_ptr().add((offset as usize).min(last)).cast::<[u8; SIZE]>()
            });
        }
    }
    crate::chunk::widest(
        #[inline(always)]
        || match size {
            1 => sized::<1>(out, bytes, offsets),
            2 => sized::<2>(out, bytes, offsets),
            _ => sized::<4>(out, bytes, offsets),
        },
    );
}

/// Writes a value of `size` bytes at each offset, of which there is at least one.
pub fn scatter(values: &[u32], bytes: &mut [u8], offsets: &[u32], size: u8) {
    #[inline(always)]
    fn sized<const SIZE: usize>(values: &[u32], bytes: &mut [u8], offsets: &[u32]) {
        let put =
            |to: &mut [u8; SIZE], value: &u32| to.copy_from_slice(&value.to_le_bytes()[..SIZE]);
        if is_contiguous(offsets, SIZE) {
            let places = bytes.get_mut(offsets[0] as usize..).unwrap_or_default().as_chunks_mut().0;
            return places.iter_mut().zip(values).for_each(|(to, value)| put(to, value));
        }
        for (&offset, value) in offsets.iter().zip(values) {
            if let Some(to) = bytes.get_mut(offset as usize..).and_then(<[u8]>::first_chunk_mut) {
                put(to, value);
            }
        }
    }
    crate::chunk::widest(
        #[inline(always)]
        || match size {
            1 => sized::<1>(values, bytes, offsets),
            2 => sized::<2>(values, bytes, offsets),
            _ => sized::<4>(values, bytes, offsets),
        },
    );
}
