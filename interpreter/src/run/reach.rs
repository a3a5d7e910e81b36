//! Every memory access goes through this file. It groups the lanes by view and by workgroup,
//! reports and drops those that are out of bounds, and shows the rest to the trace and the race
//! checker.

use alloc::vec::Vec;

use super::lanes::dense;
use super::offsets::Offsets;
use super::registers::{Registers, rows};
use super::{Machine, Seating, Spot};
use crate::chunk::{CHUNK, Chunk, Operand, flat};
use crate::code::{Address, Inst, NOWHERE, NULL, POISON};
use crate::math::Math;
use crate::race::{Kind, Touching};

/// One instruction's access.
#[derive(Clone, Copy)]
pub struct Request {
    pub seating: Seating,
    pub site: u16,
    pub kind: Kind,
    pub bytes: u8,
    pub may_race: bool,
}

impl Request {
    pub fn new(seating: Seating, inst: &Inst, kind: Kind, address: Address) -> Self {
        Self { seating, site: inst.site, kind, bytes: address.bytes, may_race: address.may_race }
    }
}

/// Lanes that may make an access, all in the same memory. There is at least one.
#[derive(Clone, Copy)]
pub struct Part<'p> {
    pub request: Request,
    pub view: u32,
    pub area: usize,
    /// Meaningful if the memory is shared or has a shadow.
    pub seat: usize,
    pub lanes: &'p [u16],
    /// One for each lane.
    pub offsets: Offsets<'p>,
    /// What makes them offsets in the view.
    pub constant: usize,
    /// What makes them offsets in the area's bytes.
    pub base: usize,
}

impl Part<'_> {
    pub fn at(&self, index: usize) -> usize {
        self.base + self.offsets.each()[index] as usize
    }

    /// All bytes from the lowest access to the highest.
    pub fn hull(&self) -> core::ops::Range<usize> {
        let hull = self.offsets.hull();
        self.base + hull.start..self.base + hull.end
    }

    pub fn offset_in_view(&self, index: usize) -> u32 {
        (self.constant as u32).wrapping_add(self.offsets.each()[index])
    }
}

/// Lists that keep their memory from one access to the next.
#[derive(Default)]
pub struct Scratch {
    sums: Vec<Chunk>,
    lists: Lists,
}

#[derive(Default)]
pub struct Lists {
    lanes: Vec<u16>,
    offsets: Vec<u32>,
    /// The lanes that were dropped; whoever needs them clears this.
    pub missed: Vec<u16>,
}

impl Scratch {
    pub fn lists(&mut self) -> &mut Lists {
        &mut self.lists
    }
}

/// Calls `each` with every view that `lanes` use, and the lanes that use it.
pub fn by_view(views: Operand<'_>, lanes: &[u16], mut each: impl FnMut(u32, &[u16])) {
    if let Operand::Same(view) = views {
        return each(view, lanes);
    }
    let (view, mut sorted) = (|lane: &u16| views.get((*lane).into()), lanes.to_vec());
    sorted.sort_by_key(view);
    sorted.chunk_by(|a, b| view(a) == view(b)).for_each(|lanes| each(view(&lanes[0]), lanes));
}

impl<'a> Machine<'a> {
    /// Reaches view `args[0]` at the sum of `args[1]`, `args[2]` and `constant`.
    #[inline]
    pub(super) fn reach(
        &mut self,
        request: Request,
        (registers, args): (&Registers, [u32; 3]),
        (lanes, constant): (&[u16], u32),
        scratch: &mut Scratch,
        mut each: impl FnMut(&mut Self, Part<'_>),
    ) {
        let Scratch { sums, lists } = scratch;
        let (offsets, constant) = match (registers.operand(args[1]), registers.operand(args[2])) {
            (Operand::Lanes(row), Operand::Same(same))
            | (Operand::Same(same), Operand::Lanes(row))
                if same != POISON =>
            {
                (flat(row), u64::from(constant) + u64::from(same))
            }
            (a, b) => {
                let [first, last] =
                    [lanes[0], lanes[lanes.len() - 1]].map(|lane| usize::from(lane) / CHUNK);
                sums.resize(sums.len().max(last + 1), Chunk::default());
                rows(Math::AddSaturating, &mut sums[first..=last], first, [a, b, b]);
                (flat(sums), constant.into())
            }
        };
        lists.missed.clear();
        by_view(registers.operand(args[0]), lanes, |view, lanes| {
            self.reach_view(request, view, (lanes, offsets, constant), lists, &mut each);
        });
    }

    /// `offsets` has one for each lane of the wave.
    #[inline]
    pub(super) fn reach_view(
        &mut self,
        request: Request,
        view: u32,
        (lanes, offsets, constant): (&[u16], &[u32], u64),
        lists: &mut Lists,
        mut each: impl FnMut(&mut Self, Part<'_>),
    ) {
        let (number, view) = self.view(view);
        let writes = !matches!(request.kind, Kind::Read | Kind::AtomicRead);
        let last = (view.range.len() as u64).checked_sub(constant + u64::from(request.bytes));
        let last = last
            .filter(|_| view.writable || !writes)
            .map(|last| last.min(u64::from(POISON - 1)) as u32);
        let neighbours =
            dense(lanes).map(|neighbours| Offsets::new(&offsets[neighbours], request.bytes));
        let (lanes, offsets) = match neighbours {
            Some(all) if Some(all.highest()) <= last => (lanes, all),
            _ => {
                self.sort_out(request, number, (lanes, offsets, constant), last, lists);
                if lists.lanes.is_empty() {
                    return;
                }
                (&lists.lanes[..], Offsets::new(&lists.offsets, request.bytes))
            }
        };
        let store = &self.stores[view.area];
        let (seat_bytes, by_seat) =
            (store.seat_bytes, store.seat_bytes > 0 || store.shadow.is_some() && request.may_race);
        let mut done = 0;
        while let Some(&first) = lanes.get(done) {
            let (seat, end) = request.seating.seat_and_end(first);
            let range =
                done..if by_seat { done + count_below(&lanes[done..], end) } else { lanes.len() };
            let (constant, offsets) = (constant as usize, offsets.part(range.clone()));
            let (store, base) =
                (&mut self.stores[view.area], seat * seat_bytes + view.range.start + constant);
            store.fetch(base, offsets);
            if let Some(trace) = &mut store.trace {
                trace.record(request.kind, request.site, base, offsets, request.bytes);
            }
            done = range.end;
            each(
                self,
                Part {
                    request,
                    view: number,
                    area: view.area,
                    seat,
                    lanes: &lanes[range],
                    offsets,
                    constant,
                    base,
                },
            );
        }
    }

    /// A number that names no view comes from a wild pointer.
    #[inline]
    pub(super) fn view(&self, number: u32) -> (u32, &'a super::view::View) {
        let views = &self.setup.views.views;
        views.get(number as usize).map_or((NULL, &views[NULL as usize]), |view| (number, view))
    }

    /// Lists the lanes whose offsets are at most `last`, and reports the others.
    fn sort_out(
        &mut self,
        request: Request,
        view: u32,
        (lanes, offsets, constant): (&[u16], &[u32], u64),
        last: Option<u32>,
        lists: &mut Lists,
    ) {
        lists.lanes.clear();
        lists.offsets.clear();
        let mut reported = [view == NOWHERE || !self.checks; 2];
        for &lane in lanes {
            let offset = offsets[usize::from(lane)];
            if Some(offset) <= last {
                lists.lanes.push(lane);
                lists.offsets.push(offset);
                continue;
            }
            lists.missed.push(lane);
            if !core::mem::replace(&mut reported[usize::from(offset == POISON)], true) {
                let (who, offset) = (
                    self.who(request.seating, lane),
                    (offset != POISON).then(|| u64::from(offset) + constant),
                );
                self.reporter.refused(Spot { site: request.site, who, view }, request, offset);
            }
        }
    }

    /// What the race checker needs to hear of `part`, if anything.
    #[inline]
    pub(super) fn touching(&self, part: &Part<'_>) -> Option<Touching> {
        let (store, Request { site, bytes, may_race, .. }) =
            (&self.stores[part.area], part.request);
        let shadow =
            store.shadow.filter(|_| may_race)? + if store.seat_bytes > 0 { part.seat } else { 0 };
        Some(Touching {
            seat: part.seat,
            shadow,
            site,
            bytes,
            base: part.base - part.seat * store.seat_bytes,
        })
    }

    /// Shows a plain access to the race checker. `written` gives the value that a lane stores.
    #[inline]
    pub(super) fn watch(&mut self, part: &Part<'_>, written: Option<&dyn Fn(u16) -> u128>) {
        let (Some(touching), Some(races)) = (self.touching(part), &mut self.races) else { return };
        let positions = part.request.seating.positions(part.lanes, &mut self.positions);
        let offsets = part.offsets.each();
        match written {
            None => races.read(touching, positions, offsets),
            Some(written) => {
                let (bytes, size) = (self.stores[part.area].bytes(), part.request.bytes);
                let unchanged = |index: usize| {
                    let earlier =
                        offsets[..index].iter().rposition(|&offset| offset == offsets[index]);
                    let old = earlier.map_or_else(
                        || super::memory::read(bytes, part.at(index), size),
                        |it| written(part.lanes[it]),
                    );
                    old == written(part.lanes[index])
                };
                races.write(touching, positions, offsets, &unchanged);
            }
        }
        self.report_races(part);
    }

    #[inline]
    pub(super) fn report_races(&mut self, part: &Part<'_>) {
        let Some(races) = self.races.as_mut().filter(|races| !races.found.is_empty()) else {
            return;
        };
        for race in races.found.drain(..) {
            let who = super::Who { serial: self.seats[part.seat].serial, position: race.lane };
            let offset = part.constant as u64 + u64::from(race.offset);
            self.reporter.race(
                Spot { site: part.request.site, who, view: part.view },
                part.request,
                offset,
                race,
            );
        }
    }
}

#[inline]
pub fn count_below(lanes: &[u16], end: usize) -> usize {
    match dense(lanes) {
        Some(neighbours) => neighbours.end.min(end) - neighbours.start,
        None => lanes.partition_point(|&lane| usize::from(lane) < end),
    }
}
