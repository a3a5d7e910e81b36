//! Which parts of an area a run has touched, and how. Only touched pages cost memory.

use alloc::{boxed::Box, vec, vec::Vec};
use core::ops::Range;

use super::offsets::{Offsets, Pattern};
use crate::chunk::{CHUNK, widest};
use crate::launch::Touch;
use crate::race::Kind;

const PAGE_CELLS: usize = 4096;
/// A larger input is seldom read twice, so counting on would only cost time.
const MOST_READ_CELLS: usize = 4 * PAGE_CELLS;
const TOUCHES: [Touch; 3] = [Touch::Read, Touch::Atomic, Touch::Write];

/// For each cell, a bit for each [`Touch`].
type Page = Box<[u8; PAGE_CELLS]>;

pub struct Trace {
    /// A cell has two to this power bytes.
    shift: u32,
    len: usize,
    pages: Vec<Option<Page>>,
    /// By touch, the first site in the code that made one.
    sites: [u16; 3],
    /// So many cells from the first are known to be read. Every workgroup may read one small input.
    read_cells: usize,
}

#[cold]
fn blank() -> Page {
    Box::new([0; PAGE_CELLS])
}

/// Marks the cells of `span` plus each offset. Neighbouring lanes mostly stay on one page.
#[inline(always)]
fn scatter(
    pages: &mut [Option<Page>],
    shift: u32,
    span: Range<usize>,
    offsets: &[u32],
    mark: impl Fn(&mut u8),
) {
    let ((chunks, rest), page_shift) = (offsets.as_chunks::<CHUNK>(), shift + PAGE_CELLS.ilog2());
    let one_by_one = |pages: &mut [Option<Page>], first: usize, offsets: &[u32]| {
        for cell in offsets.iter().map(|&offset| (first + offset as usize) >> shift) {
            mark(&mut pages[cell / PAGE_CELLS].get_or_insert_with(blank)[cell % PAGE_CELLS]);
        }
    };
    for first in span.step_by(1 << shift) {
        for chunk in chunks {
            // Offsets have 32 bits, so places that agree in those lie on one page.
            let (head, mut odd, mut cells) = ((first as u32).wrapping_add(chunk[0]), 0, [0; CHUNK]);
            for (cell, offset) in cells.iter_mut().zip(chunk) {
                let place = (first as u32).wrapping_add(*offset);
                (odd, *cell) = (odd | place ^ head, place >> shift);
            }
            if odd >> page_shift != 0 {
                one_by_one(pages, first, chunk);
                continue;
            }
            let number = (first + chunk[0] as usize) >> page_shift;
            let page = pages[number].get_or_insert_with(blank);
            for cell in cells {
                mark(&mut page[cell as usize % PAGE_CELLS]);
            }
        }
        one_by_one(pages, first, rest);
    }
}

impl Trace {
    pub fn new(len: usize, shift: u32) -> Self {
        Self {
            shift,
            len,
            pages: vec![None; (len >> shift) / PAGE_CELLS + 1],
            sites: [u16::MAX; 3],
            read_cells: 0,
        }
    }

    /// Notes accesses of `bytes` at `base` plus each offset.
    pub fn record(&mut self, kind: Kind, site: u16, base: usize, offsets: Offsets<'_>, bytes: u8) {
        let touch = match kind {
            Kind::Read => Touch::Read,
            Kind::Write => Touch::Write,
            _ => Touch::Atomic,
        } as usize;
        self.sites[touch] = self.sites[touch].min(site);
        let last = (base + offsets.highest() as usize + usize::from(bytes) - 1) >> self.shift;
        if kind == Kind::Read && self.is_read_up_to(last) {
            return;
        }
        let (shift, bit, pages) = (self.shift, 1 << touch, &mut self.pages[..]);
        if offsets.pattern() != Pattern::Scattered {
            let hull = offsets.hull();
            let (mut cell, end) =
                ((base + hull.start) >> shift, ((base + hull.end - 1) >> shift) + 1);
            while cell < end {
                let cells = pages[cell / PAGE_CELLS].get_or_insert_with(blank)[cell % PAGE_CELLS..]
                    .iter_mut();
                cells.take(end - cell).for_each(|cell| *cell |= bit);
                cell = (cell + 1).next_multiple_of(PAGE_CELLS);
            }
            return;
        }
        // Lanes often share a cell, and changing one twice in a row is slower than only storing to it.
        let is_alone = self.sites.iter().filter(|&&site| site != u16::MAX).count() == 1;
        let span = base..base + usize::from(bytes);
        widest(
            #[inline(always)]
            || match is_alone {
                true => scatter(pages, shift, span, offsets.each(), |cell| *cell = bit),
                false => scatter(pages, shift, span, offsets.each(), |cell| *cell |= bit),
            },
        );
    }

    #[inline]
    fn is_read_up_to(&mut self, last: usize) -> bool {
        while self.read_cells <= last {
            let page = self.pages[self.read_cells / PAGE_CELLS].as_ref();
            if page.is_none_or(|it| it[self.read_cells % PAGE_CELLS] & 1 << Touch::Read as u8 == 0)
            {
                return false;
            }
            if self.read_cells == MOST_READ_CELLS {
                return false;
            }
            self.read_cells += 1;
        }
        true
    }

    pub fn site(&self, touch: Touch) -> u16 {
        self.sites[touch as usize]
    }

    /// Whether either wrote a cell that the other touched.
    #[cfg(feature = "std")]
    pub fn conflicts_with(&self, other: &Self) -> bool {
        if [self, other].iter().all(|trace| trace.sites[1..] == [u16::MAX; 2]) {
            return false;
        }
        let pages =
            self.pages.iter().zip(&other.pages).filter_map(|(a, b)| a.as_ref().zip(b.as_ref()));
        let clash = |(&a, &b): (&u8, &u8)| a != 0 && b != 0 && a | b != 1 << Touch::Read as u8;
        pages
            .into_iter()
            .any(|(a, b)| a.iter().zip(&**b).fold(false, |any, cells| any | clash(cells)))
    }

    #[cfg(feature = "std")]
    pub fn absorb(&mut self, other: Self) {
        self.sites = [0, 1, 2].map(|touch| self.sites[touch].min(other.sites[touch]));
        for (page, more) in self.pages.iter_mut().zip(other.pages) {
            match (page, more) {
                (Some(page), Some(more)) => {
                    page.iter_mut().zip(*more).for_each(|(cell, more)| *cell |= more)
                }
                (page, more) => *page = page.take().or(more),
            }
        }
    }

    /// The touched bytes in order, each with its strongest touch.
    pub fn runs(&self) -> Vec<(Range<usize>, Touch)> {
        let mut runs: Vec<(Range<usize>, Touch)> = Vec::new();
        for (number, page) in self.pages.iter().enumerate() {
            let Some(page) = page else { continue };
            let mut cell = 0;
            while let Some(&bits) = page.get(cell) {
                // Long runs are passed over in pieces that the processor compares at once.
                let pieces = page[cell..]
                    .as_chunks::<32>()
                    .0
                    .iter()
                    .take_while(|&piece| *piece == [bits; 32])
                    .count();
                let end = cell
                    + 32 * pieces
                    + page[cell + 32 * pieces..].iter().take_while(|&&next| next == bits).count();
                let [start, stop] = [cell, end]
                    .map(|cell| ((number * PAGE_CELLS + cell) << self.shift).min(self.len));
                cell = end;
                let Some(touch) = bits.checked_ilog2().map(|highest| TOUCHES[highest as usize])
                else {
                    continue;
                };
                match runs.last_mut() {
                    Some((last, same)) if (last.end, *same) == (start, touch) => last.end = stop,
                    _ => runs.push((start..stop, touch)),
                }
            }
        }
        runs
    }
}
