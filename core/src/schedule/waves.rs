//! Sorts the commands of one batch into waves, with one barrier between two waves.
//!
//! A command goes into the first wave after every earlier command that it conflicts with, by byte
//! range. That gives as few waves as the longest dependent path has commands.

use super::cut::Run;
use crate::arena::{Carver, Id, Table, table_bytes};
use crate::kernel::Access;
use crate::limits::Limits;
use crate::memory::mark::{Mark, Marks};
use crate::order::log::{Log, Use};

/// Up to this many ranges of a resource are searched one by one; further ones are hashed by place.
const FEW_SPANS: u8 = 4;

/// How far a plan may depart from the order in which commands were enqueued.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Freedom {
    /// The device runs one command after another, so all go into one wave.
    Serial,
    InOrder,
    Reorder,
}

/// A range that the batch uses.
#[derive(Clone, Copy)]
struct Span {
    start: u64,
    end: u64,
    resource: Id,
    next: Option<Id>,
    bucket: Option<Id>,
    /// The first wave in which a `Read`, `Write` or `Shared` use of these bytes can go.
    free_from: [u16; 3],
}

/// The result of searching for the ranges that overlap a use.
struct Search {
    start: u64,
    end: u64,
    resource: Id,
    access: Access,
    wave: u16,
    same: Option<Id>,
}

impl Search {
    #[inline]
    fn visit(&mut self, id: Id, span: &Span) {
        if span.start < self.end && self.start < span.end && span.resource == self.resource {
            self.wave = self.wave.max(span.free_from[self.access as usize]);
            if (span.start, span.end) == (self.start, self.end) {
                self.same = Some(id);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Item {
    entry: Id,
    next: Option<Id>,
}

pub(crate) struct Planner {
    spans: Table<Span>,
    buckets: Table<Option<Id>>,
    bucket_count: u32,
    /// The spans of the command being placed.
    touched: Table<(Id, Access)>,
    items: Table<Item>,
    /// The first and last item of each wave.
    waves: Table<(Id, Id)>,
    /// No further command goes into an earlier wave.
    floor: u16,
    /// How many commands were ever planned.
    total: u64,
}

impl Planner {
    const fn bucket_count(limits: &Limits) -> u32 {
        1 << (u32::BITS - 1 - (limits.batch_bindings | 1).leading_zeros())
    }

    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        table_bytes::<Span>(limits.batch_bindings as u64)
            + table_bytes::<Option<Id>>(Self::bucket_count(limits) as u64)
            + table_bytes::<(Id, Access)>(limits.uses_of_a_command() as u64)
            + table_bytes::<Item>(limits.batch_commands as u64)
            + table_bytes::<(Id, Id)>(limits.batch_commands as u64)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        let bucket_count = Self::bucket_count(limits);
        Self {
            spans: carver.table(limits.batch_bindings),
            buckets: carver.table(bucket_count),
            bucket_count,
            touched: carver.table(limits.uses_of_a_command()),
            items: carver.table(limits.batch_commands),
            waves: carver.table(limits.batch_commands),
            floor: 0,
            total: 0,
        }
    }

    /// Plans the commands of a run, in place of the last plan.
    #[inline(never)]
    pub fn plan(&mut self, log: &Log, run: &Run, freedom: Freedom, marks: &mut impl Marks) {
        self.start();
        for (id, entry) in run.entries(log) {
            match freedom {
                _ if !Run::records(entry) => {}
                Freedom::Serial => self.add_to_wave(id, 0),
                _ => {
                    let in_order = freedom == Freedom::InOrder || !entry.op.is_command();
                    self.place(id, log.uses_of(id, entry), in_order, marks)
                }
            }
        }
        if freedom != Freedom::Serial {
            self.finish(marks);
        }
        self.total += u64::from(self.len());
    }

    fn start(&mut self) {
        self.items.clear();
        self.waves.clear();
        self.floor = 0;
    }

    /// Places the next command. One that is `in_order` stays after all earlier commands and before
    /// all later ones.
    #[inline]
    fn place(&mut self, entry: Id, uses: &[Use], in_order: bool, marks: &mut impl Marks) {
        if in_order {
            core::hint::cold_path();
            self.floor = self.waves.len().saturating_sub(1) as u16;
        }
        let mut wave = self.floor;
        self.touched.clear();
        for used in uses {
            // Weights are read in hundreds of ranges and never written: nothing can conflict.
            if let Some(resource) = used.resource.filter(|&id| marks.may_be_written(id)) {
                let (span, first_free) = self.find_span(marks.mark(resource), resource, used);
                self.touched.push((span, used.access));
                wave = wave.max(first_free);
            }
        }
        for &(span, access) in self.touched.iter() {
            let [read, write, shared] = &mut self.spans[span].free_from;
            *write = (*write).max(wave + 1);
            if access != Access::Read {
                *read = (*read).max(wave + 1);
            }
            if access != Access::Shared {
                *shared = (*shared).max(wave + 1);
            }
        }
        if in_order {
            self.floor = wave;
        }
        self.add_to_wave(entry, wave);
    }

    /// Appends a command to a wave that exists, or that is the next.
    #[inline]
    fn add_to_wave(&mut self, entry: Id, wave: u16) {
        let item = self.items.push(Item { entry, next: None });
        match self.waves.get_mut(usize::from(wave)) {
            Some((_, last)) => self.items[core::mem::replace(last, item)].next = Some(item),
            None => _ = self.waves.push((item, item)),
        }
    }

    /// The span of exactly this use, and the first wave that the spans it overlaps leave free.
    #[inline]
    fn find_span(&mut self, mark: &mut Mark, resource: Id, used: &Use) -> (Id, u16) {
        // Most resources are used through one range only.
        if let Some(id) = mark.listed.filter(|_| mark.spans == 1) {
            let span = &self.spans[id];
            if (span.start, span.end) == (used.start, used.end) {
                return (id, span.free_from[used.access as usize]);
            }
        }
        self.search_spans(mark, resource, used)
    }

    #[inline(never)]
    fn search_spans(&mut self, mark: &mut Mark, resource: Id, used: &Use) -> (Id, u16) {
        let Use { start, end, access, .. } = *used;
        let mut search = Search { start, end, resource, access, wave: 0, same: None };
        self.search_chain(mark.listed, &mut search);
        if let Some(bits) = mark.cell_bits {
            self.search_cells(bits, &mut search);
        }
        (search.same.unwrap_or_else(|| self.add_span(mark, &search)), search.wave)
    }

    #[inline]
    fn search_chain(&self, mut next: Option<Id>, search: &mut Search) {
        while let Some(id) = next {
            let span = &self.spans[id];
            search.visit(id, span);
            next = span.next;
        }
    }

    fn search_cells(&self, bits: u8, search: &mut Search) {
        let first = search.start.saturating_sub((1 << bits) - 1) >> bits;
        let last = (search.end - 1) >> bits;
        if last - first >= self.spans.len() as u64 {
            return self.spans.ids().for_each(|id| search.visit(id, &self.spans[id]));
        }
        for cell in first..=last {
            self.search_chain(self.buckets[self.bucket(search.resource, cell)], search);
        }
    }

    #[inline]
    fn bucket(&self, resource: Id, cell: u64) -> Id {
        let key = (cell as u32).wrapping_add((resource.index() as u32).wrapping_mul(0x85eb_ca6b));
        let hash = u64::from(key.wrapping_mul(0x9e37_79b1)) * u64::from(self.bucket_count);
        Id::at((hash >> 32) as usize)
    }

    #[inline]
    fn add_span(&mut self, mark: &mut Mark, search: &Search) -> Id {
        let Search { start, end, resource, .. } = *search;
        let mut bucket = None;
        if mark.spans < FEW_SPANS {
            mark.spans += 1;
        } else {
            let length_bits = (u64::BITS - (end - start - 1).leading_zeros()).min(63) as u8;
            let bits = *mark.cell_bits.get_or_insert(length_bits);
            if self.buckets.is_empty() {
                self.buckets.extend_with(self.bucket_count, None);
            }
            bucket = (end - start <= 1 << bits).then(|| self.bucket(resource, start >> bits));
        }
        let first = bucket.map_or(&mut mark.listed, |bucket| &mut self.buckets[bucket]);
        let id =
            self.spans.push(Span { start, end, resource, next: *first, bucket, free_from: [0; 3] });
        *first = Some(id);
        id
    }

    /// Ends the placing, and leaves every mark as it was found.
    fn finish(&mut self, marks: &mut impl Marks) {
        while let Some(span) = self.spans.pop() {
            *marks.mark(span.resource) = Mark::UNSEEN;
            if let Some(bucket) = span.bucket {
                self.buckets[bucket] = None;
            }
        }
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// How many commands were placed.
    pub fn len(&self) -> u32 {
        self.items.len() as u32
    }

    /// The entries of each wave, in the order they were placed.
    #[inline]
    pub fn waves(&self) -> impl Iterator<Item = impl Iterator<Item = Id>> {
        self.waves.iter().map(|&(first, _)| {
            core::iter::successors(Some(first), |&id| self.items[id].next)
                .map(|id| self.items[id].entry)
        })
    }
}

#[cfg(test)]
mod tests;
