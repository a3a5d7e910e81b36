//! The order in which workgroups and subgroups run.
//!
//! Without atomics, a race-free kernel has one result, so workgroups run side by side in one wide wave.
//! With them, each subgroup is a wave, a few workgroups are resident, and the seed picks who goes next.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use super::lanes::Lanes;
use super::reach::Scratch;
use super::registers::Registers;
use super::wave::Pause;
use super::{Machine, Seating, Wave};
use crate::chunk::{CHUNK, flat_mut};
use crate::code::{
    GROUP_ID, Initial, LOCAL_ID, LOCAL_INDEX, Operation, POSITION, UNWRITTEN, coordinates,
};
use crate::race::Scope;

/// The order in which workgroups start: from a seeded one, up or down, round the grid.
#[derive(Clone, Copy, Debug)]
pub struct Tour {
    grid: [u32; 3],
    workgroups: u64,
    start: u64,
    backwards: bool,
}

impl Tour {
    /// `grid` is not empty. No run gets past 2^62 workgroups, so the tour ends there.
    pub fn new(grid: [u32; 3], choice: u64) -> Self {
        let workgroups = grid.into_iter().map(u128::from).product::<u128>().min(1 << 62) as u64;
        Self { grid, workgroups, start: (choice >> 1) % workgroups, backwards: choice & 1 == 1 }
    }

    pub fn workgroups(&self) -> u64 {
        self.workgroups
    }

    /// The place in the grid of the workgroup that starts after `serial` others.
    pub fn workgroup(&self, serial: u64) -> [u32; 3] {
        let distance = if self.backwards { self.workgroups - serial } else { serial };
        coordinates((self.start + distance) % self.workgroups, self.grid)
    }
}

impl Machine<'_> {
    /// A wave for `lanes` lanes, with all registers set that do not depend on the workgroup.
    fn new_wave(&mut self, seating: Seating, lanes: usize) -> Wave {
        let (setup, chunks) = (self.setup, lanes.div_ceil(CHUNK));
        let registers = Registers::new(setup.code.registers.len(), chunks);
        let mut wave = Wave {
            registers,
            lanes: Lanes::new(chunks),
            seating,
            scratch: Scratch::default(),
            position: 0,
            pending: 0,
            poll: None,
            overtime: (0, None),
        };
        self.spoil(&mut wave, UNWRITTEN, 0, 0);
        for (reg, initial) in (0..).zip(&setup.code.registers) {
            let value = match *initial {
                Initial::Variable => continue,
                Initial::Constant(value) => value,
                Initial::Groups(axis) => setup.launch.groups[usize::from(axis)],
                Initial::FirstElement(variable) => setup.views.elements[variable as usize].start,
                Initial::Elements(variable) => setup.views.elements[variable as usize].len() as u32,
                Initial::Push { offset, bytes, site } => {
                    match setup.launch.push.get(offset as usize..) {
                        Some(rest) if rest.len() >= bytes.into() => {
                            super::memory::read(rest, 0, bytes) as u32
                        }
                        _ => {
                            self.spoil(&mut wave, reg, site, offset);
                            continue;
                        }
                    }
                }
            };
            wave.registers.set_uniform(reg, value);
        }
        let (size @ [width, height, _], last) =
            (setup.code.workgroup_size, setup.code.lanes() as u16 - 1);
        let mut number = |reg, count: u32, of: &dyn Fn(u32, u32) -> u32| {
            if count > 1 {
                wave.registers.overwrite(reg, |out, _| {
                    for (lane, word) in (0..).zip(&mut flat_mut(out)[..lanes]) {
                        let position = seating.position(lane).min(last);
                        *word = of(position.into(), setup.local_index(position));
                    }
                });
            }
        };
        number(POSITION, u32::from(last) + 1, &|position, _| position);
        number(LOCAL_INDEX, u32::from(last) + 1, &|_, index| index);
        for (axis, below) in
            [1, width, width * height].into_iter().enumerate().filter(|_| width <= last.into())
        {
            number(LOCAL_ID[axis], size[axis], &|_, index| index / below % size[axis]);
        }
        wave
    }

    /// Gives `seat` to the workgroup that starts after `serial` others.
    fn seat(&mut self, seat: usize, serial: u64) {
        self.steps = self.steps.saturating_add(core::mem::take(&mut self.seats[seat].steps));
        (self.seats[seat].serial, self.started) = (serial, serial + 1);
        self.stores
            .iter_mut()
            .zip(&self.setup.views.areas)
            .rev()
            .take_while(|(store, _)| store.seat_bytes > 0)
            .for_each(|(store, area)| store.reset(area, seat));
        if let Some(races) = &mut self.races {
            races.start_workgroup(seat, serial);
        }
    }

    /// Starts a wave on the workgroups in its first `seats` seats.
    fn start(&mut self, wave: &mut Wave, seats: usize) {
        let Seating { first_seat, first_position, stride } = wave.seating;
        let lanes = stride.min(self.setup.code.lanes() - usize::from(first_position));
        wave.lanes.reset((0..seats).map(|seat| seat * stride..seat * stride + lanes));
        (wave.position, wave.poll) = (0, None);
        let mut ids = [[0; 3]; super::MAX_SEATS];
        for (id, seat) in ids.iter_mut().zip(&self.seats[first_seat..][..seats]) {
            *id = self.setup.workgroup(seat.serial);
        }
        for (axis, reg) in GROUP_ID.into_iter().enumerate() {
            if ids[..seats].iter().all(|id| id[axis] == ids[0][axis]) {
                wave.registers.set_uniform(reg, ids[0][axis]);
            } else {
                wave.registers.overwrite(reg, |out, _| {
                    flat_mut(out)
                        .chunks_mut(stride)
                        .zip(&ids)
                        .for_each(|(lanes, id)| lanes.fill(id[axis]))
                });
            }
        }
    }

    /// The one wave that [`Self::run_side_by_side`] needs.
    pub(super) fn wide_wave(&mut self) -> Wave {
        let stride = self.setup.stride;
        self.new_wave(
            Seating { first_seat: 0, first_position: 0, stride },
            stride * self.seats.len(),
        )
    }

    /// `serials` starts at a multiple of the number of seats.
    pub(super) fn run_side_by_side(&mut self, wave: &mut Wave, serials: Range<u64>) {
        for first in serials.clone().step_by(self.seats.len()) {
            if self.stopped {
                return;
            }
            let seats = (serials.end - first).min(self.seats.len() as u64) as usize;
            (0..seats).for_each(|seat| self.seat(seat, first + seat as u64));
            self.reporter.batch = first;
            self.start(wave, seats);
            self.advance(wave);
        }
    }

    pub(super) fn run_interleaved(&mut self) {
        let (stride, per_seat, seats) =
            (self.setup.stride, self.setup.waves_per_seat, self.seats.len());
        let seating = |index: usize| Seating {
            first_seat: index / per_seat,
            first_position: (index % per_seat * stride) as u16,
            stride,
        };
        let mut waves: Vec<_> =
            (0..seats * per_seat).map(|index| self.new_wave(seating(index), stride)).collect();
        // The waves that can run, and by seat those that wait at a barrier and the number that can run.
        let (mut ready, mut waiting, mut running) =
            (Vec::new(), vec![Vec::new(); seats], vec![0; seats]);
        let mut idle: Vec<_> = (0..seats).collect();
        while !self.stopped {
            for seat in idle.drain(..) {
                if waiting[seat].is_empty() {
                    self.favourite.take_if(|favourite| *favourite == seat);
                    if self.started == self.setup.tour.workgroups() {
                        continue;
                    }
                    self.seat(seat, self.started);
                    waiting[seat].extend(seat * per_seat..(seat + 1) * per_seat);
                    waiting[seat].iter().for_each(|&index| self.start(&mut waves[index], 1));
                } else {
                    self.open_barrier(seat, &mut waves, &mut waiting[seat]);
                }
                running[seat] = waiting[seat].len();
                ready.append(&mut waiting[seat]);
            }
            let Some(choice) = self.choose(&ready) else { return };
            let (index, seat) = (ready[choice], ready[choice] / per_seat);
            let pause = self.advance(&mut waves[index]);
            if pause != Pause::GaveWay {
                ready.swap_remove(choice);
                waiting[seat].extend((pause == Pause::AtBarrier).then_some(index));
                running[seat] -= 1;
                idle.extend((running[seat] == 0).then_some(seat));
            }
        }
    }

    /// An index into `ready`. Every wave has its chance, unless the target is unfair.
    fn choose(&mut self, ready: &[usize]) -> Option<usize> {
        let (first, per_seat) = (self.dice.below(ready.len().max(1)), self.setup.waves_per_seat);
        let mut turns = (first..ready.len()).chain(0..first);
        let choice = turns
            .find(|&choice| self.favourite.is_none_or(|seat| ready[choice] / per_seat == seat))?;
        if self.setup.code.target.liberties.unfair_workgroups && self.dice.below(4) == 0 {
            self.favourite = Some(ready[choice] / per_seat);
        }
        Some(choice)
    }

    /// Lets the waves of a workgroup go on, once each has ended or stands at a barrier.
    fn open_barrier(&mut self, seat: usize, waves: &mut [Wave], waiting: &mut [usize]) {
        waiting.sort_unstable_by_key(|&index| (waves[index].position, index));
        for together in waiting
            .chunk_by(|&a, &b| waves[a].position == waves[b].position)
            .take_while(|_| self.checks)
            .collect::<Vec<_>>()
        {
            let inst = &self.setup.code.insts[waves[together[0]].position as usize];
            let positions = together.iter().map(|&index| &waves[index]).flat_map(|wave| {
                wave.lanes.list().iter().map(|lane| wave.seating.first_position + lane)
            });
            if let Operation::Barrier(_, semantics) = inst.operation {
                self.pass_barrier(
                    inst.site,
                    seat,
                    &positions.collect::<Vec<_>>(),
                    Scope::Workgroup,
                    semantics,
                );
            }
        }
        waiting.iter().for_each(|&index| waves[index].position += 1);
    }
}
