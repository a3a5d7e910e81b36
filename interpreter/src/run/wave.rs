//! A wave: lanes that run in step, from one or several workgroups. Runs its instructions until it
//! ends, waits at a barrier or lets another wave have a turn.
//!
//! Every loop passes through a backward jump, where steps are counted, so every run ends.

use core::ops::Range;

use super::lanes::{Lanes, Split};
use super::reach::{Part, Scratch};
use super::registers::Registers;
use super::report::{Stuck, Use};
use super::{Machine, Who};
use crate::chunk::Operand;
use crate::code::{Inst, Operation};
use crate::race::{Scope, Semantics};

/// Steps are charged to workgroups, and an interleaved wave gives way, after this many for each lane.
const SLICE: u64 = 2048;

/// Whose lanes a wave has.
#[derive(Clone, Copy)]
pub struct Seating {
    pub first_seat: usize,
    /// The position of the wave's first lane in its workgroup.
    pub first_position: u16,
    /// The lanes from one seat to the next; a multiple of those that a subgroup takes.
    pub stride: usize,
}

impl Seating {
    /// The seat of `lane`, and the first lane of the next.
    #[inline]
    pub fn seat_and_end(self, lane: u16) -> (usize, usize) {
        let index = if usize::from(lane) < self.stride {
            0
        } else {
            usize::from(lane / self.stride as u16)
        };
        (self.first_seat + index, (index + 1) * self.stride)
    }

    pub fn position(self, lane: u16) -> u16 {
        self.first_position + lane % self.stride as u16
    }

    /// The positions of some lanes of one seat.
    #[inline]
    pub fn positions<'p>(self, lanes: &'p [u16], room: &'p mut alloc::vec::Vec<u16>) -> &'p [u16] {
        let shift = self.position(lanes[0]).wrapping_sub(lanes[0]);
        if shift == 0 {
            return lanes;
        }
        room.clear();
        room.extend(lanes.iter().map(|lane| lane.wrapping_add(shift)));
        room
    }

    /// Each seat that has any of `lanes`, with those.
    pub fn seats(self, mut lanes: &[u16]) -> impl Iterator<Item = (usize, &[u16])> {
        core::iter::from_fn(move || {
            let (seat, end) = self.seat_and_end(*lanes.first()?);
            Some((seat, lanes.split_off(..super::reach::count_below(lanes, end))?))
        })
    }
}

/// A read that a loop may be waiting on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Poll {
    pub site: u16,
    pub view: u32,
    offset: u32,
    size: u8,
    pub value: u64,
}

impl Poll {
    pub fn new(part: &Part<'_>, index: usize, value: u64) -> Self {
        Self {
            site: part.request.site,
            view: part.view,
            offset: part.offset_in_view(index),
            size: part.request.bytes,
            value,
        }
    }

    pub fn bytes(self) -> Range<u64> {
        u64::from(self.offset)..u64::from(self.offset) + u64::from(self.size)
    }
}

pub struct Wave {
    pub registers: Registers,
    pub lanes: Lanes,
    pub seating: Seating,
    pub scratch: Scratch,
    /// The next instruction.
    pub position: u32,
    /// Steps of each active lane that have not been charged yet.
    pub pending: u64,
    /// The last read of this round.
    pub poll: Option<Poll>,
    /// Past the step limit: the rounds made since, and the last read of the one before this.
    pub overtime: (u8, Option<Poll>),
}

/// Why a wave stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    GaveWay,
    /// It stands at a barrier, and other waves have the rest of its workgroup.
    AtBarrier,
    Ended,
}

impl Machine<'_> {
    pub(super) fn advance(&mut self, wave: &mut Wave) -> Pause {
        let code = self.setup.code;
        let mut next = wave.position as usize;
        loop {
            let inst = &code.insts[next];
            next += 1;
            let Wave { registers, lanes, .. } = wave;
            let ([result, _], [a, b, c, ..]) = (inst.results, inst.args);
            match inst.operation {
                Operation::Narrow(math, possible) => {
                    registers.narrow(math, possible, result, [a, b, c], lanes)
                }
                Operation::Copy => registers.copy(result, a),
                Operation::Keep if lanes.are_alone() => registers.copy(result, a),
                Operation::Pass(target) if !lanes.any_waiting_at(target) => {
                    registers.copy(result, a)
                }
                Operation::Keep | Operation::Pass(_) => registers.keep(result, a, lanes),
                Operation::Claim => registers.claim(result, a, inst.site, lanes),
                Operation::Guard => self.guard(wave, inst),
                Operation::Wide(math) => self.wide(wave, inst, math),
                Operation::Forget(len) => {
                    (a..a + len).for_each(|reg| registers.copy(reg, crate::code::UNWRITTEN))
                }
                Operation::Pick { offset, len } | Operation::Place { offset, len } => {
                    self.index_local(wave, inst, offset, len)
                }
                Operation::Load(address) => self.load(wave, inst, address),
                Operation::Store(address) => self.store(wave, inst, address),
                Operation::Length => self.length(wave, inst),
                Operation::Resolve { bytes, alignment, width, write } => {
                    self.resolve(wave, inst, bytes, (alignment, width), write)
                }
                Operation::Shuffle => self.shuffle(wave, inst),
                Operation::Fold { combine, scan, cluster } => {
                    self.fold(wave, inst, combine, scan, cluster)
                }
                Operation::Converged if self.checks => self.expect_whole_subgroups(wave, inst),
                Operation::Aligned(bytes) if self.checks => self.expect_aligned(wave, inst, bytes),
                Operation::Converged | Operation::Aligned(_) => {}
                Operation::Product(index) => self.product(wave, a, &code.products[index as usize]),
                Operation::Image(access) => self.image(wave, inst, access),
                Operation::Print(index) => self.print(wave, a, &code.prints[index as usize]),
                Operation::Fence(semantics) => self.synchronize(wave, inst, None, semantics),
                Operation::Barrier(Scope::Workgroup, _) if self.setup.waves_per_seat > 1 => {
                    wave.position = next as u32 - 1;
                    return Pause::AtBarrier;
                }
                Operation::Barrier(scope, semantics) => {
                    self.synchronize(wave, inst, Some(scope), semantics)
                }
                Operation::Atomic(address, index) => {
                    // A wave that changed nothing is likely to be waiting for another.
                    if !self.atomic(wave, inst, address, code.atomics[index as usize])
                        || self.dice.below(self.patience) == 0
                    {
                        wave.position = next as u32;
                        return Pause::GaveWay;
                    }
                }
                Operation::Jump(_) | Operation::Branch(..) | Operation::Exit => {
                    match self.follow(wave, inst, next as u32) {
                        Ok(target) => next = target as usize,
                        Err(pause) => return pause,
                    }
                }
            }
        }
    }

    /// Takes the jump that ends a block. `after` is the position after it.
    #[inline(always)]
    fn follow(&mut self, wave: &mut Wave, inst: &Inst, after: u32) -> Result<u32, Pause> {
        wave.pending += u64::from(inst.cost);
        let target = match inst.operation {
            Operation::Jump(target)
                if target < after && (wave.pending >= SLICE || self.overdue) =>
            {
                return self.go_round(wave, inst, target);
            }
            Operation::Jump(target) => target,
            Operation::Branch(yes, no) => {
                self.expect_defined(wave, inst, [inst.args[0]], Use::Branch);
                let split = match wave.registers.operand(inst.args[0]) {
                    Operand::Same(condition) => Split::Whole(condition != 0),
                    Operand::Lanes(conditions) => wave.lanes.split(conditions),
                };
                match split {
                    Split::Whole(taken) => {
                        if taken {
                            yes
                        } else {
                            no
                        }
                    }
                    Split::Parts(taken) => {
                        self.charge(wave);
                        wave.lanes.part(&taken, yes, no);
                        return wave.lanes.resume().ok_or(Pause::Ended);
                    }
                }
            }
            _ => return self.exit(wave, inst),
        };
        if wave.lanes.lead_to(target) {
            return Ok(target);
        }
        self.charge(wave);
        wave.lanes.wait_at(target);
        wave.lanes.resume().ok_or(Pause::Ended)
    }

    /// Charges the pending steps to the workgroups of the active lanes.
    fn charge(&mut self, wave: &mut Wave) {
        let pending = core::mem::take(&mut wave.pending);
        for (seat, lanes) in wave.seating.seats(wave.lanes.list()) {
            let steps = &mut self.seats[seat].steps;
            *steps = steps.saturating_add(
                pending.saturating_mul(lanes.len().max(self.setup.least_charged) as u64),
            );
            self.overdue |= *steps > self.setup.launch.settings.step_limit;
        }
    }

    /// The first active lane whose workgroup is past the step limit.
    fn overdue_lane(&self, wave: &Wave) -> Option<Who> {
        let limit = self.setup.launch.settings.step_limit;
        let mut seats = wave.seating.seats(wave.lanes.list()).take_while(|_| self.overdue);
        seats
            .find(|&(seat, _)| self.seats[seat].steps > limit)
            .map(|(_, lanes)| self.who(wave.seating, lanes[0]))
    }

    fn exit(&mut self, wave: &mut Wave, inst: &Inst) -> Result<u32, Pause> {
        self.charge(wave);
        match self.overdue_lane(wave) {
            Some(who) => Err(self.give_up(wave, inst, who, None)),
            None => wave.lanes.resume().ok_or(Pause::Ended),
        }
    }

    /// A backward jump that has more to do than to jump.
    #[inline(never)]
    fn go_round(&mut self, wave: &mut Wave, inst: &Inst, target: u32) -> Result<u32, Pause> {
        self.charge(wave);
        if let Some(who) = self.overdue_lane(wave) {
            // Two whole rounds more show whether the loop keeps reading the same.
            let ((rounds, before), poll) = (wave.overtime, wave.poll.take());
            wave.overtime = (rounds + 1, poll);
            if rounds == 2 {
                return Err(self.give_up(wave, inst, who, poll.filter(|_| poll == before)));
            }
        }
        wave.position = target;
        if self.setup.interleaves || self.stopped { Err(Pause::GaveWay) } else { Ok(target) }
    }

    fn give_up(&mut self, wave: &Wave, inst: &Inst, who: Who, poll: Option<Poll>) -> Pause {
        let unstarted = self.setup.tour.workgroups() - self.started;
        let stuck = Stuck {
            poll,
            unstarted,
            holds_up_others: !wave.lanes.are_alone(),
            starves_others: self.favourite.is_some(),
        };
        self.reporter.step_limit(inst.site, who, stuck);
        self.stopped = true;
        Pause::Ended
    }

    /// A fence or, with an execution scope, a barrier whose lanes are all in this wave.
    fn synchronize(
        &mut self,
        wave: &Wave,
        inst: &Inst,
        execution: Option<Scope>,
        semantics: Semantics,
    ) {
        let mut room = core::mem::take(&mut self.positions);
        for (seat, lanes) in
            wave.seating.seats(wave.lanes.list()).take(if self.checks { usize::MAX } else { 0 })
        {
            let positions = wave.seating.positions(lanes, &mut room);
            match (execution, &mut self.races) {
                (Some(scope), _) => self.pass_barrier(inst.site, seat, positions, scope, semantics),
                (None, Some(races)) => races.fence(seat, positions, semantics),
                (None, None) => {}
            }
        }
        self.positions = room;
    }

    /// Lanes that run in step need no barrier, so it matters only to the checks.
    pub(super) fn pass_barrier(
        &mut self,
        site: u16,
        seat: usize,
        positions: &[u16],
        scope: Scope,
        semantics: Semantics,
    ) {
        if scope == Scope::Workgroup && positions.len() < self.setup.code.lanes() {
            let absent = (0..)
                .zip(positions)
                .find(|(expected, found)| expected != *found)
                .map_or(positions.len() as u16, |(absent, _)| absent);
            self.reporter.divergence(
                site,
                Who { serial: self.seats[seat].serial, position: positions[0] },
                positions.len(),
                absent,
            );
        }
        if let Some(races) = &mut self.races {
            races.barrier(seat, positions, scope, semantics);
        }
    }
}
