//! Runs a dispatch. [`Setup`] holds what the launch and its seed decide at the start, and a [`Machine`]
//! all that changes.
//!
//! The checks only observe: they change no value, and draw nothing from the seed.

mod access;
mod compute;
mod image;
mod lanes;
mod memory;
mod offsets;
mod print;
mod reach;
mod registers;
mod report;
mod schedule;
mod subgroup;
#[cfg(feature = "std")]
mod threads;
mod trace;
mod view;
mod wave;

use alloc::{collections::BTreeMap, vec, vec::Vec};

use self::memory::{Bytes, Holes, Map, Store};
use self::report::{Key, Reporter};
use self::schedule::Tour;
use self::trace::Trace;
use self::view::{Source, Views};
use self::wave::{Poll, Seating, Wave};
use crate::code::{Code, Operation, coordinates};
use crate::fault::{Fault, Invocation};
use crate::launch::{Launch, Outcome, Printed, Region, Touched};
use crate::race::{Grid, Races};
use crate::random::{Dice, Purpose};
use crate::undefined::Undefined;

/// Workgroups run side by side in a wave of about this many lanes: the wider, the faster.
const WAVE_LANES: [usize; 2] = [128, 512];
/// Waves stay narrow enough to leave this many batches for threads to share.
const LEAST_BATCHES: u64 = 32;
const MAX_SEATS: usize = 16;
/// Subgroups are interleaved in at most this many waves for each workgroup.
const MAX_WAVES: usize = 32;
/// The registers and shared memory of all seats together may take this many bytes.
const SEATED_BYTES: usize = 64 << 20;
/// An instruction is charged for at least this many lanes, since decoding it costs as much.
const LEAST_LANES_CHARGED: usize = 16;

/// An invocation, as the run knows it.
#[derive(Clone, Copy)]
struct Who {
    /// How many workgroups started before its own.
    serial: u64,
    position: u16,
}

/// The instruction and the invocation at fault.
#[derive(Clone, Copy)]
struct Spot {
    site: u16,
    who: Who,
    /// The memory that it reached for, or `NOWHERE`.
    view: u32,
}

struct Setup<'a> {
    code: &'a Code,
    launch: &'a Launch<'a>,
    views: Views,
    tour: Tour,
    /// The local index at each position; empty if they are the same.
    lane_order: Vec<u16>,
    garbage: u64,
    interleaves: bool,
    /// Workgroups that are resident at once.
    seats: usize,
    /// The lanes of a wave that one seat takes.
    stride: usize,
    waves_per_seat: usize,
    least_charged: usize,
}

impl<'a> Setup<'a> {
    fn new(code: &'a Code, launch: &'a Launch<'a>, regions: &[Region<'_>]) -> Self {
        let (lanes, liberties, views) =
            (code.lanes(), code.target.liberties, Views::new(code, launch, regions));
        let mut dice = Dice::new(launch.seed, Purpose::Tour);
        let tour = Tour::new(launch.groups, dice.roll());
        let interleaves = liberties.always_interleaved
            || code.insts.iter().any(|inst| matches!(inst.operation, Operation::Atomic(..)));
        let subgroup = code.subgroup_size().min(lanes.next_power_of_two());
        let (stride, seats) = match interleaves {
            true => (
                subgroup.max(lanes.div_ceil(MAX_WAVES).next_power_of_two()),
                dice.pick(&[1, 2, 2, 3, 3, 4, 4, 8]),
            ),
            false if code.target.plain => (lanes.next_multiple_of(subgroup), 1),
            false => {
                let stride = lanes.next_multiple_of(subgroup);
                let [least, most] = WAVE_LANES.map(|lanes| (lanes / stride).min(MAX_SEATS) as u64);
                (stride, (tour.workgroups() / LEAST_BATCHES).clamp(least, most) as usize)
            }
        };
        let shared = views.areas.iter().filter(|area| matches!(area.source, Source::Shared(_)));
        let bytes = 4 * code.written_registers() * lanes
            + shared.map(|area| area.range.len()).sum::<usize>();
        let seats = (seats.min(SEATED_BYTES / bytes) as u64).clamp(1, tour.workgroups()) as usize;
        let mut lane_order: Vec<_> =
            (0..lanes as u16).take_while(|_| liberties.shuffled_lanes).collect();
        let mut dice = Dice::new(launch.seed, Purpose::Lanes);
        (1..lane_order.len()).for_each(|last| lane_order.swap(last, dice.below(last + 1)));
        let (garbage, waves_per_seat) =
            (Dice::new(launch.seed, Purpose::Garbage).roll(), lanes.div_ceil(stride));
        let least_charged = (LEAST_LANES_CHARGED / waves_per_seat).max(4);
        Self {
            code,
            launch,
            views,
            tour,
            lane_order,
            garbage,
            interleaves,
            seats,
            stride,
            waves_per_seat,
            least_charged,
        }
    }

    fn local_index(&self, position: u16) -> u32 {
        self.lane_order.get(usize::from(position)).copied().unwrap_or(position).into()
    }

    fn workgroup(&self, serial: u64) -> [u32; 3] {
        let place = self.tour.workgroup(serial);
        [0, 1, 2].map(|axis| place[axis].wrapping_add(self.launch.first_group[axis]))
    }

    fn invocation(&self, who: Who) -> Invocation {
        let local = coordinates(self.local_index(who.position).into(), self.code.workgroup_size);
        Invocation { workgroup: self.workgroup(who.serial), local }
    }

    /// The accesses to traced bindings.
    fn touched(&self, traces: &[Option<Trace>]) -> Vec<Touched> {
        let mut traced: Vec<_> = self.views.views.iter().filter(|view| view.traced).collect();
        traced.sort_unstable_by_key(|view| (view.area, view.range.start));
        let mut touched = Vec::new();
        for views in traced.chunk_by(|a, b| a.area == b.area) {
            let area = &self.views.areas[views[0].area];
            let (Some(trace), Source::Region(region)) = (&traces[views[0].area], area.source)
            else {
                continue;
            };
            let (runs, mut done) = (trace.runs(), 0);
            for view in views {
                let start = view.range.start.max(done);
                done = done.max(view.range.end);
                let inside = runs[runs.partition_point(|(run, _)| run.end <= start)..].iter();
                for &(ref run, touch) in
                    inside.take_while(|(run, _)| run.start.max(start) < view.range.end)
                {
                    let [start, end] = [run.start.max(start), run.end.min(view.range.end)]
                        .map(|at| (area.range.start + at) as u64);
                    let place = self.code.sites[usize::from(trace.site(touch))].place.clone();
                    touched.push(Touched { region, range: start..end, touch, place });
                }
            }
        }
        touched
    }
}

/// A resident workgroup.
#[derive(Clone, Default)]
struct Seat {
    serial: u64,
    steps: u64,
}

struct Machine<'a> {
    setup: &'a Setup<'a>,
    checks: bool,
    /// One for each area.
    stores: Vec<Store<'a>>,
    map: Map<'a>,
    /// The source in the map for each source that a site has stored.
    stored: BTreeMap<(u32, u16), u32>,
    races: Option<Races>,
    reporter: Reporter<'a>,
    seats: Vec<Seat>,
    /// Workgroups that have started.
    started: u64,
    /// The steps of those that have ended.
    steps: u64,
    /// A workgroup is past the step limit.
    overdue: bool,
    /// The dispatch ends here.
    stopped: bool,
    dice: Dice,
    /// A wave gives way after one atomic in this many.
    patience: usize,
    /// On an unfair target, the seat that now has the device to itself.
    favourite: Option<usize>,
    /// Each with its batch.
    printed: Vec<(u64, Printed)>,
    unprinted: u64,
    /// Room for a word and for a position for each lane.
    words: Vec<u32>,
    positions: Vec<u16>,
}

/// What a run leaves besides memory.
#[derive(Default)]
struct Findings {
    faults: Vec<(u64, Key, Fault)>,
    printed: Vec<(u64, Printed)>,
    unprinted: u64,
    steps: u64,
    /// By area.
    traces: Vec<Option<Trace>>,
}

impl<'a> Machine<'a> {
    /// `stores` has the bytes of each area but shared memory.
    fn new(setup: &'a Setup<'a>, stores: impl Iterator<Item = Store<'a>>, map: Map<'a>) -> Self {
        let (code, checks, seats, workgroups) =
            (setup.code, setup.launch.settings.checks, setup.seats, setup.tour.workgroups());
        let (mut races, mut garbage) = (None, Dice::new(setup.garbage, Purpose::Garbage));
        let prepare = |(mut store, area): (Store<'a>, &view::Area)| {
            let (len, is_shared) = (area.range.len(), matches!(area.source, Source::Shared(_)));
            if is_shared {
                store = Store::shared(area, seats, &mut garbage, checks);
            } else if checks
                && area.source != Source::Push
                && map.meets(store.position..store.position + len as u64)
            {
                store.holes = Holes::Mapped;
            }
            if checks && area.traced || matches!(store.bytes, Bytes::Private { .. }) {
                store.trace = Some(Trace::new(len, area.shift()));
            }
            if checks && area.usage.written && (code.lanes() > 1 || workgroups > 1 && !is_shared) {
                let grid = Grid {
                    workgroups,
                    lanes: code.lanes(),
                    subgroup_size: code.subgroup_size(),
                    seats,
                };
                let races = races.get_or_insert_with(|| Races::new(&code.model, grid));
                let shadows =
                    (0..if is_shared { seats } else { 1 }).map(|_| races.watch(area.shift()));
                store.shadow = shadows.min();
            }
            store
        };
        let stores = stores.zip(&setup.views.areas).map(prepare).collect();
        let mut dice = Dice::new(setup.launch.seed, Purpose::Schedule);
        Self {
            setup,
            checks,
            stores,
            map,
            races,
            stored: BTreeMap::new(),
            reporter: Reporter::new(setup),
            seats: vec![Seat::default(); seats],
            started: 0,
            steps: 0,
            overdue: false,
            stopped: false,
            patience: dice.pick(&[1, 2, 2, 8]),
            dice,
            favourite: None,
            printed: Vec::new(),
            unprinted: 0,
            words: vec![0; setup.stride * if setup.interleaves { 1 } else { seats }],
            positions: Vec::new(),
        }
    }

    fn who(&self, seating: Seating, lane: u16) -> Who {
        Who {
            serial: self.seats[seating.seat_and_end(lane).0].serial,
            position: seating.position(lane),
        }
    }

    fn total_steps(&self) -> u64 {
        self.seats.iter().fold(self.steps, |total, seat| total.saturating_add(seat.steps))
    }

    fn findings(self) -> Findings {
        let (steps, traces) =
            (self.total_steps(), self.stores.into_iter().map(|store| store.trace).collect());
        Findings {
            faults: self.reporter.faults,
            printed: self.printed,
            unprinted: self.unprinted,
            steps,
            traces,
        }
    }
}

pub fn run(
    code: &Code,
    launch: &Launch<'_>,
    regions: &mut [Region<'_>],
    undefined: &mut Undefined,
) -> Outcome {
    if launch.groups.contains(&0) || matches!(code.insts[0].operation, Operation::Exit) {
        return Outcome::default();
    }
    let setup = Setup::new(code, launch, regions);
    let mut areas = memory::lend(&setup.views.areas, launch.push, regions);
    #[cfg_attr(not(feature = "std"), expect(unused_labels))]
    let findings = 'ran: {
        #[cfg(feature = "std")]
        if let Some(findings) = threads::run(&setup, &mut areas, undefined) {
            break 'ran findings;
        }
        let stores = areas
            .iter_mut()
            .map(|area| Store::new(Bytes::Lent(area.bytes.reborrow()), area.position));
        let mut machine = Machine::new(&setup, stores, Map::Own(undefined));
        if setup.interleaves {
            machine.run_interleaved();
        } else {
            let mut wave = machine.wide_wave();
            machine.run_side_by_side(&mut wave, 0..setup.tour.workgroups());
        }
        machine.findings()
    };
    if !launch.settings.checks {
        for view in setup.views.views.iter().filter(|view| view.is_written) {
            let first = areas[view.area].position + view.range.start as u64;
            undefined.define(first..first + view.range.len() as u64);
        }
    }
    Outcome {
        touched: if launch.settings.checks { setup.touched(&findings.traces) } else { Vec::new() },
        faults: findings.faults.into_iter().map(|(_, _, fault)| fault).collect(),
        printed: findings.printed.into_iter().map(|(_, printed)| printed).collect(),
        steps: findings.steps,
        unprinted: findings.unprinted,
    }
}
