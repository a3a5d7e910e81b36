//! The last accesses to each cell of some memory. Space is taken only for the pages, and the kinds of
//! access, that occur.

use alloc::{boxed::Box, vec, vec::Vec};
use core::ops::Range;

use super::order::{Access, Gap, Kind, Order};
use crate::{code::Class, launch::Touch};

const PAGE_CELLS: usize = 256;
/// Pages under one entry of the top table.
const TABLE_PAGES: usize = 256;

/// The last plain write.
const WRITE: usize = 0;
/// The last atomic write.
const UPDATE: usize = 1;
/// The last read.
const READ: usize = 2;
/// A read or atomic write that a later one replaced without being ordered after it.
const DISPLACED: usize = 3;

/// One plane of cells for each of the four records above.
#[derive(Default)]
struct Page([Option<Box<[Access; PAGE_CELLS]>>; 4]);

impl Page {
    #[inline]
    fn get(&self, plane: usize, cell: usize) -> Access {
        self.0[plane].as_ref().map_or_else(Access::default, |cells| cells[cell])
    }

    #[inline]
    fn set(&mut self, plane: usize, cell: usize, access: Access) {
        self.0[plane].get_or_insert_with(new_plane)[cell] = access;
    }
}

#[cold]
fn new_plane() -> Box<[Access; PAGE_CELLS]> {
    Box::new([Access::default(); _])
}

#[cold]
fn new_table() -> Box<[Page; TABLE_PAGES]> {
    Box::new(core::array::from_fn(|_| Page::default()))
}

/// What a cell's history says about a new access.
pub struct Verdict {
    pub race: Option<Access>,
    pub written: bool,
}

/// Covers bindings that overlap one another, or one shared variable.
pub struct Shadow {
    pub range: Range<usize>,
    /// A cell is `1 << shift` bytes: no more than the narrowest access.
    pub shift: u32,
    tables: Vec<Option<Box<[Page; TABLE_PAGES]>>>,
}

impl Shadow {
    pub fn new(range: Range<usize>, shift: u32) -> Self {
        Self { range, shift, tables: vec![] }
    }

    #[inline(always)]
    fn page(&mut self, cell: usize) -> &mut Page {
        let (table, page) = (cell / PAGE_CELLS / TABLE_PAGES, cell / PAGE_CELLS % TABLE_PAGES);
        if table >= self.tables.len() {
            self.tables.resize_with(table + 1, || None);
        }
        &mut self.tables[table].get_or_insert_with(new_table)[page]
    }

    /// Judges and notes an access of `kind`, which callers pass as a constant where they can.
    #[inline(always)]
    pub fn record(
        &mut self,
        cell: usize,
        access: Access,
        kind: Kind,
        order: &Order,
        class: Class,
    ) -> Verdict {
        let (page, cell, lane) = (self.page(cell), cell % PAGE_CELLS, access.lane());
        let (write, update) = (page.get(WRITE, cell), page.get(UPDATE, cell));
        let horizon = order.horizon(class);
        let mut race = (order.gap(write, true, lane, class) != Gap::Ordered).then_some(write);
        if kind != Kind::Read || update.time() >= horizon {
            for plane in [UPDATE, READ, DISPLACED] {
                let earlier = page.get(plane, cell);
                if earlier.time() >= horizon
                    && earlier.kind().conflicts_with(kind)
                    && order.gap(earlier, earlier.kind().writes(), lane, class) != Gap::Ordered
                {
                    race = race.or(Some(earlier));
                }
            }
        }
        if kind == Kind::Write {
            page.set(WRITE, cell, access);
        } else {
            let plane = if kind.writes() { UPDATE } else { READ };
            let previous = page.get(plane, cell);
            let distance = order.gap(previous, kind.writes(), lane, class);
            if distance != Gap::Ordered {
                let kept = page.get(DISPLACED, cell);
                if distance > order.gap(kept, kept.kind().writes(), lane, class) {
                    page.set(DISPLACED, cell, previous);
                }
            }
            page.set(plane, cell, access);
        }
        Verdict { race, written: write.time().max(update.time()) >= horizon }
    }

    /// The accessed bytes of the region in order, neighbours of one kind joined.
    pub fn touched(&self) -> Vec<(Range<u64>, Touch)> {
        let mut runs: Vec<(Range<u64>, Touch)> = Vec::new();
        let tables =
            self.tables.iter().enumerate().filter_map(|(at, table)| Some((at, table.as_ref()?)));
        let pages = tables.flat_map(|(at, table)| (at * TABLE_PAGES..).zip(table.iter()));
        for (number, page) in pages.filter(|(_, page)| page.0.iter().any(Option::is_some)) {
            for cell in 0..PAGE_CELLS {
                let kinds = [(WRITE, Touch::Write), (UPDATE, Touch::Atomic), (READ, Touch::Read)];
                let Some((plane, mut touch)) =
                    kinds.into_iter().find(|&(plane, _)| page.get(plane, cell).time() != 0)
                else {
                    continue;
                };
                if page.get(plane, cell).kind() == Kind::AtomicRead {
                    touch = Touch::Atomic;
                }
                let start =
                    (self.range.start + ((number * PAGE_CELLS + cell) << self.shift)) as u64;
                let end = (start + (1 << self.shift)).min(self.range.end as u64);
                match runs.last_mut() {
                    Some((run, same)) if run.end == start && *same == touch => run.end = end,
                    _ => runs.push((start..end, touch)),
                }
            }
        }
        runs
    }
}
