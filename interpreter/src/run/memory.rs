//! The bytes of each area, and which of their bits are undefined.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use super::offsets::Offsets;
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
    pub fn fetch(&mut self, base: usize, offsets: Offsets<'_>) {
        let Bytes::Private { original: original @ [_, ..], copy, fetched } = &mut self.bytes else {
            return;
        };
        offsets.ranges(|bytes| {
            let first = (base + bytes.start) / PIECE;
            for (piece, is_fetched) in
                (first..).zip(&mut fetched[first..(base + bytes.end).div_ceil(PIECE)])
            {
                if !core::mem::replace(is_fetched, true) {
                    let range = piece * PIECE..original.len().min((piece + 1) * PIECE);
                    copy[range.clone()].copy_from_slice(&original[range]);
                }
            }
        });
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
