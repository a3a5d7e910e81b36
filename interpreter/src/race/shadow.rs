//! Where the histories of a memory's cells are kept. Space is taken only for the pages that are touched, and
//! in a large dispatch the pages that were touched long ago are packed.

use alloc::{boxed::Box, collections::VecDeque, vec::Vec};

use super::record::Record;

pub const PAGE_CELLS: usize = 256;
/// Pages under one entry of the top table.
const TABLE_PAGES: usize = 256;
/// The pages of one shadow that stay as they are: 8 to 24 MiB of records.
const OPEN_PAGES: usize = 1 << 12;

/// The two parts of a [`History`](super::history::History), for each cell of a page.
pub struct Page {
    pub writes: [Record; PAGE_CELLS],
    pub others: Option<Box<[[Record; 2]; PAGE_CELLS]>>,
}

#[cold]
pub fn new_others() -> Box<[[Record; 2]; PAGE_CELLS]> {
    Box::new([[0; 2]; _])
}

/// Records as runs in which each differs by the same amount from the one `period` before it. Neighbouring
/// lanes mostly touch neighbouring cells, or neighbouring vectors.
struct Packed {
    period: usize,
    runs: Box<[(u64, usize)]>,
}

impl Packed {
    /// Fails unless it saves most of the space.
    fn new(records: &[Record]) -> Option<Self> {
        let most = records.len() / 8;
        [1, 4, 2, 3, 8, 16].into_iter().find_map(|period| {
            let mut runs: Vec<(u64, usize)> = Vec::new();
            for (at, record) in records.iter().enumerate() {
                let step =
                    record.wrapping_sub(at.checked_sub(period).map_or(0, |before| records[before]));
                match runs.last_mut() {
                    Some((same, count)) if *same == step => *count += 1,
                    _ => {
                        (runs.len() < most).then_some(())?;
                        runs.push((step, 1));
                    }
                }
            }
            Some(Self { period, runs: runs.into() })
        })
    }

    fn unpack(&self) -> [Record; PAGE_CELLS] {
        let mut records: [Record; _] = [0; _];
        let steps = self.runs.iter().flat_map(|&(step, count)| core::iter::repeat_n(step, count));
        for (at, step) in steps.enumerate() {
            records[at] =
                step.wrapping_add(at.checked_sub(self.period).map_or(0, |before| records[before]));
        }
        records
    }
}

#[derive(Default)]
enum Slot {
    #[default]
    Untouched,
    Open(Box<Page>),
    Packed(Box<(Packed, Option<[Packed; 2]>)>),
}

pub struct Shadow {
    /// A cell is `1 << shift` bytes.
    pub shift: u32,
    tables: Vec<Option<Box<[Slot; TABLE_PAGES]>>>,
    /// Pages that have never been packed, oldest first. None is packed twice, so scattered accesses cost no more.
    fresh: VecDeque<usize>,
}

impl Shadow {
    pub fn new(shift: u32) -> Self {
        Self { shift, tables: Vec::new(), fresh: VecDeque::new() }
    }

    #[inline(always)]
    fn slot(&mut self, number: usize) -> &mut Slot {
        let table = number / TABLE_PAGES;
        if table >= self.tables.len() {
            self.tables.resize_with(table + 1, || None);
        }
        &mut self.tables[table].get_or_insert_with(new_table)[number % TABLE_PAGES]
    }

    #[inline(always)]
    pub fn page(&mut self, number: usize) -> &mut Page {
        if !matches!(self.slot(number), Slot::Open(_)) {
            self.open(number);
        }
        let Slot::Open(page) = self.slot(number) else { unreachable!("the page was just opened") };
        page
    }

    #[cold]
    fn open(&mut self, number: usize) {
        let mut page = Box::new(Page { writes: [0; _], others: None });
        if let Slot::Packed(packed) = self.slot(number) {
            page.writes = packed.0.unpack();
            if let Some(others) = &packed.1 {
                let [latest, other] = others.each_ref().map(Packed::unpack);
                page.others =
                    Some(Box::new(core::array::from_fn(|cell| [latest[cell], other[cell]])));
            }
        } else {
            self.fresh.push_back(number);
        }
        *self.slot(number) = Slot::Open(page);
        if self.fresh.len() > OPEN_PAGES
            && let Some(oldest) = self.fresh.pop_front()
        {
            self.pack(oldest);
        }
    }

    fn pack(&mut self, number: usize) -> Option<()> {
        let slot = self.slot(number);
        let Slot::Open(page) = slot else { return None };
        let others = match &page.others {
            Some(others) => {
                let column = |which: usize| Packed::new(&others.map(|pair| pair[which]));
                Some([column(0)?, column(1)?])
            }
            None => None,
        };
        *slot = Slot::Packed(Box::new((Packed::new(&page.writes)?, others)));
        Some(())
    }
}

#[cold]
fn new_table() -> Box<[Slot; TABLE_PAGES]> {
    Box::new(core::array::from_fn(|_| Slot::Untouched))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_pages_are_packed_if_they_are_regular_and_lose_nothing() {
        // Words by lane, vectors of four and of three stored part by part, and noise.
        let patterns: [fn(u64) -> Record; 4] = [
            |cell| ((cell / 64) << 40) | ((cell % 64) << 8) | 5,
            |cell| ((cell / 4) << 8) | (cell % 4),
            |cell| ((cell / 3) << 8) | (cell % 3),
            |cell| cell * cell * cell,
        ];
        let mut shadow = Shadow::new(2);
        let records = |number: usize| core::array::from_fn(|cell| patterns[number](cell as u64));
        for number in 0..4 {
            shadow.page(number).writes = records(number);
            shadow.page(number).others = Some(Box::new(records(number).map(|record| [record, 0])));
        }
        (4..OPEN_PAGES + 4).for_each(|number| shadow.page(number).writes[0] = 1);
        for number in 0..4 {
            assert_eq!(matches!(shadow.slot(number), Slot::Packed(_)), number < 3);
            assert_eq!(shadow.page(number).writes, records(number));
            assert_eq!(
                shadow.page(number).others.as_ref().unwrap().map(|pair| pair[0]),
                records(number)
            );
        }
    }
}
