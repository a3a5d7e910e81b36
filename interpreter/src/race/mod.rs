//! Finds data races by Vulkan's memory model. It hears of accesses and synchronization, in the order in
//! which they run, and knows nothing of values or of SPIR-V.
//!
//! A lane is an invocation's position in its workgroup: lane `l` belongs to subgroup `l / subgroup_size`.
//! A seat holds one resident workgroup at a time.
//!
//! Each cell of memory has a `history` of `record`s, kept in a `shadow`. Fences, barriers (`workgroup`) and
//! atomics (`sequences`) pass `knowledge` of records on, and `judge` compares the two.

mod clocks;
mod domains;
mod history;
mod judge;
mod knowledge;
mod model;
mod quick;
mod record;
mod rules;
mod sequences;
mod shadow;
mod workgroup;

use alloc::vec::Vec;

use history::{Clash, Crowds, History};
use judge::{Judge, Manner};
pub use model::{Access, Class, Grid, Kind, Model, Scope, Semantics, Sync};
use quick::Quick;
use record::{Layout, Record};
use rules::Rules;
use sequences::{Atomic, Sequences};
use shadow::{PAGE_CELLS, Page, Shadow};
use workgroup::{Context, Workgroup};

/// One instruction's access to some memory.
#[derive(Clone, Copy, Debug)]
pub struct Touching {
    pub seat: usize,
    /// From [`Races::watch`].
    pub shadow: usize,
    pub site: u16,
    /// 1 to 16.
    pub bytes: u8,
    /// Added to each lane's offset. The sum lies inside the shadow.
    pub base: usize,
}

/// An access that races with an earlier one.
#[derive(Clone, Copy, Debug)]
pub struct Race {
    pub lane: u16,
    /// As it was given.
    pub offset: u32,
    pub other_site: u16,
    pub other_lane: u16,
    pub other_serial: u64,
    /// Only writes of one value race.
    pub same_value: bool,
    /// What is missing, to end the report's sentence: "no barrier lies between".
    pub why: &'static str,
}

pub struct Races {
    /// The caller drains this after each call. It has one race for each `(other_site, same_value)`.
    pub found: Vec<Race>,
    context: Context,
    /// Two for each site: the second is for a compare-and-swap that failed. Records hold an index of this.
    manners: Vec<Manner>,
    lanes: usize,
    seats: Vec<Workgroup>,
    shadows: Vec<Shadow>,
    crowds: Crowds,
    sequences: Sequences,
    clashes: Vec<Clash>,
    /// A time or a serial number no longer fits a record, and nothing more is reported.
    is_exhausted: bool,
}

impl Races {
    pub fn new(model: &Model, grid: Grid) -> Self {
        let none = Access {
            class: Class::Buffer,
            kind: Kind::Read,
            private: true,
            scope: Scope::Invocation,
            is_seed: false,
        };
        let manners = model.accesses.iter().flat_map(|access| {
            let access = access.unwrap_or(none);
            [access, Access { kind: Kind::AtomicRead, ..access }]
                .map(|access| Manner::new(access, 0))
        });
        let manners: Vec<_> = manners.collect();
        let layout = Layout::new(grid, manners.len());
        let context = Context { rules: Rules::new(model), layout, joins: Default::default() };
        Self {
            found: Vec::new(),
            seats: (0..grid.seats).map(|_| Workgroup::new(&context, 0, 0)).collect(),
            context,
            manners,
            lanes: grid.lanes,
            shadows: Vec::new(),
            crowds: Crowds::default(),
            sequences: Sequences::default(),
            clashes: Vec::new(),
            is_exhausted: false,
        }
    }

    /// Adds a shadow, which costs nothing until it is touched. All accesses to it begin and end at
    /// multiples of `1 << shift`. Shared memory has a shadow for each seat, and starts afresh with each
    /// workgroup.
    pub fn watch(&mut self, shift: u32) -> usize {
        self.shadows.push(Shadow::new(shift));
        self.shadows.len() - 1
    }

    /// Seats a workgroup. The seat's last one has ended, and had a lower serial number.
    pub fn start_workgroup(&mut self, seat: usize, serial: u64) {
        self.is_exhausted |= serial > self.context.layout.last_serial();
        self.seats[seat] = Workgroup::new(&self.context, serial, self.lanes);
    }

    /// Advances a workgroup's clock. Returns whether races are still being looked for.
    fn tick(&mut self, seat: usize) -> bool {
        let now = &mut self.seats[seat].now;
        self.is_exhausted |= *now == self.context.layout.last_time();
        *now += u32::from(!self.is_exhausted);
        !self.is_exhausted
    }

    /// The record of an access that is made now, but for its lane.
    fn stamp(&self, touching: Touching, has_failed: bool) -> Record {
        let workgroup = &self.seats[touching.seat];
        self.context.layout.start(workgroup.serial, workgroup.now)
            | u64::from(touching.site) << 1
            | u64::from(has_failed)
    }

    /// Offers each cell of each lane to `note`, and takes the long way with those that it declines.
    #[inline(always)]
    fn visit(
        &mut self,
        touching: Touching,
        (lanes, offsets): (&[u16], &[u32]),
        unchanged: &dyn Fn(usize) -> bool,
        note: impl Fn(&Quick, &[Manner], &mut Page, usize, Record) -> bool,
    ) {
        let (stamp, layout) = (self.stamp(touching, false), self.context.layout);
        let quick =
            Quick::new(&self.context, &self.seats[touching.seat], self.manners[layout.site(stamp)]);
        let shift = self.shadows[touching.shadow].shift;
        let cells = usize::from(touching.bytes >> shift).max(1);
        if self.is_exhausted {
            return;
        }
        let mut done = 0;
        if cells == 1 && is_sweep(lanes, offsets, shift) {
            while done < lanes.len() {
                let first = (touching.base + offsets[done] as usize) >> shift;
                let (start, page) =
                    (first % PAGE_CELLS, self.shadows[touching.shadow].page(first / PAGE_CELLS));
                let count = (lanes.len() - done).min(PAGE_CELLS - start);
                if !quick.sweep(page, start..start + count, layout.with_lane(stamp, lanes[done])) {
                    break;
                }
                done += count;
            }
        }
        for part in 0..cells {
            let base = touching.base + (part << shift);
            let mut rest = lanes[done..].iter().zip(&offsets[done..]).map(|(&lane, &offset)| {
                ((base + offset as usize) >> shift, layout.with_lane(stamp, lane))
            });
            let mut next = rest.next();
            while let Some((first, _)) = next {
                let (page, manners) =
                    (self.shadows[touching.shadow].page(first / PAGE_CELLS), &self.manners[..]);
                while let Some((cell, record)) =
                    next.filter(|&(cell, _)| (cell ^ first) < PAGE_CELLS)
                {
                    next = rest.next();
                    if !note(&quick, manners, page, cell % PAGE_CELLS, record) {
                        let at = offsets.len() - rest.len() - 1 - usize::from(next.is_some());
                        self.judge(touching, cell, record, offsets[at], &|| unchanged(at));
                        break;
                    }
                }
            }
        }
    }

    /// `lanes` ascend, and `offsets` has one entry for each of them.
    pub fn read(&mut self, touching: Touching, lanes: &[u16], offsets: &[u32]) {
        self.visit(touching, (lanes, offsets), &|_| false, Quick::share);
    }

    /// The lanes write in this order. `unchanged(i)` says whether the `i`th writes the value that is
    /// there by then; it is slow, so it is asked only once a race is found.
    pub fn write(
        &mut self,
        touching: Touching,
        lanes: &[u16],
        offsets: &[u32],
        unchanged: &dyn Fn(usize) -> bool,
    ) {
        self.visit(touching, (lanes, offsets), unchanged, Quick::overwrite);
    }

    /// Judges and notes an access to one cell.
    #[inline(never)]
    fn judge(
        &mut self,
        touching: Touching,
        cell: usize,
        record: Record,
        offset: u32,
        unchanged: &dyn Fn() -> bool,
    ) {
        let layout = self.context.layout;
        let manner = self.manners[layout.site(record)];
        let workgroup = &self.seats[touching.seat];
        let mut judge =
            Judge { context: &mut self.context, workgroup, manners: &self.manners, record, manner };
        let page = self.shadows[touching.shadow].page(cell / PAGE_CELLS);
        let mut no_others = [0; 2];
        let others =
            page.others.as_mut().map_or(&mut no_others, |others| &mut others[cell % PAGE_CELLS]);
        let mut history = History {
            write: &mut page.writes[cell % PAGE_CELLS],
            others,
            crowds: &mut self.crowds,
        };
        if manner.access.kind == Kind::Write {
            history.overwrite(&mut judge, &mut self.clashes, unchanged);
            self.sequences.end(location(touching, cell));
        } else {
            history.access(&mut judge, &mut self.clashes);
        }
        if no_others != [0; 2] {
            page.others.insert(shadow::new_others())[cell % PAGE_CELLS] = no_others;
        }
        for Clash { record: other, gap, same_value } in self.clashes.drain(..) {
            let other_site = (layout.site(other) / 2) as u16;
            if !self
                .found
                .iter()
                .any(|race| (race.other_site, race.same_value) == (other_site, same_value))
            {
                let (lane, other_lane, other_serial) =
                    (layout.lane(record), layout.lane(other), layout.serial(other));
                let why = judge.explain(other, gap);
                self.found.push(Race {
                    lane,
                    offset,
                    other_site,
                    other_lane,
                    other_serial,
                    same_value,
                    why,
                });
            }
        }
    }

    /// One lane's atomic, with the semantics that apply. `wrote` is false for a load and for a
    /// compare-and-swap that failed.
    pub fn atomic(
        &mut self,
        touching: Touching,
        lane: u16,
        offset: u32,
        semantics: Semantics,
        wrote: bool,
    ) {
        if self.is_exhausted {
            return;
        }
        let record = self.context.layout.with_lane(self.stamp(touching, !wrote), lane);
        let manner = &mut self.manners[self.context.layout.site(record)];
        *manner = Manner::new(manner.access, touching.bytes);
        let manner = *manner;
        let Access { class, kind, .. } = manner.access;
        let shift = self.shadows[touching.shadow].shift;
        let first = (touching.base + offset as usize) >> shift;
        let atomic = Atomic { location: location(touching, first), class, lane, semantics };
        let carries = self.context.rules.of(class).messages.is_some();
        if carries && kind.reads() {
            self.sequences.read(&mut self.context, &mut self.seats[touching.seat], atomic);
        } else if carries {
            self.sequences.end(atomic.location);
        }
        // A release covers the atomic itself, and an acquire too.
        if (semantics.release || semantics.make_available) && !self.tick(touching.seat) {
            return;
        }
        sequences::move_writes(&mut self.context, &mut self.seats[touching.seat], atomic);
        let quick = Quick::new(&self.context, &self.seats[touching.seat], manner);
        for cell in first..first + usize::from(touching.bytes >> shift).max(1) {
            let page = self.shadows[touching.shadow].page(cell / PAGE_CELLS);
            if !(quick.is_wide() && quick.share(&self.manners, page, cell % PAGE_CELLS, record)) {
                self.judge(touching, cell, record, offset, &|| false);
            }
        }
        if carries && wrote {
            self.sequences.write(&mut self.context, &mut self.seats[touching.seat], atomic);
        }
    }

    pub fn fence(&mut self, seat: usize, lanes: &[u16], semantics: Semantics) {
        if !self.context.rules.only_barriers && self.tick(seat) {
            self.seats[seat].fence(&mut self.context, lanes, semantics);
        }
    }

    /// These lanes pass a control barrier together. With `Subgroup` they may span several subgroups,
    /// each of which has a barrier of its own.
    pub fn barrier(&mut self, seat: usize, lanes: &[u16], execution: Scope, semantics: Semantics) {
        if self.tick(seat) {
            self.seats[seat].barrier(&mut self.context, lanes, execution, semantics);
        }
    }
}

/// Whether consecutive lanes access consecutive cells.
fn is_sweep(lanes: &[u16], offsets: &[u32], shift: u32) -> bool {
    let ([first, .., last], [start, .., end]) = (lanes, offsets) else { return false };
    let step = 1 << shift;
    usize::from(last - first) + 1 == lanes.len()
        && end.checked_sub(*start) == Some(u32::from(last - first) << shift)
        && offsets[1..]
            .iter()
            .zip(offsets)
            .fold(0, |any, (next, offset)| any | (next.wrapping_sub(*offset) ^ step))
            == 0
}

/// A number for a cell that no cell of another shadow has.
fn location(touching: Touching, cell: usize) -> u64 {
    (touching.shadow as u64) << 40 | cell as u64
}
