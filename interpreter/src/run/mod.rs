//! Runs a dispatch: one workgroup after another, each with all its invocations in step.
//!
//! Every loop passes through a jump, and jumps count steps, so every run ends.

mod image;
mod lanes;
mod memory;
mod registers;
mod subgroup;

use alloc::vec::Vec;

use self::{lanes::Lanes, registers::Registers};
use super::Contents;
use super::{
    checks::{Checker, Reporter},
    code::{self, Code, GROUP_COUNT, GROUP_ID, Home, Inst, LANE, LOCAL_ID, Operation, Scope},
    launch::{Launch, Outcome, Region},
    view::{self, Tour, View},
};

/// An instruction is charged for at least this many lanes, since decoding it costs as much.
const LEAST_LANES_CHARGED: usize = 16;

struct Machine<'a> {
    code: &'a Code,
    registers: Registers,
    lanes: Lanes,
    views: &'a [View],
    /// The bytes of each region.
    memory: Vec<Contents<'a>>,
    checker: Option<Checker<'a>>,
    reporter: Reporter<'a>,
    /// Whether atomics take lanes from the last to the first.
    backwards: bool,
}

/// The `index`th of a seed's well-mixed numbers (the SplitMix64 generator).
fn mix(seed: u64, index: u64) -> u64 {
    let x = seed.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

pub fn run(
    code: &Code,
    launch: &Launch<'_>,
    regions: &mut [Region<'_>],
    all: &mut crate::Undefined,
) -> Outcome {
    if launch.groups.contains(&0) || matches!(code.insts[0].operation, Operation::Exit) {
        return Outcome::default();
    }
    let (views, own_bytes) = view::resolve(code, launch, regions);
    let mut own = launch.push.to_vec();
    while own.len() < own_bytes {
        own.extend(mix(launch.seed, own.len() as u64).to_le_bytes());
    }
    let holes = |&Region { ref bytes, position }: &Region<'_>| {
        let holes = all.holes(position..position + bytes.len() as u64);
        (
            position,
            holes.map(|hole| hole.bytes.start - position..hole.bytes.end - position).collect(),
        )
    };
    let before: Vec<(u64, Vec<_>)> = regions.iter().map(holes).collect();
    let mut after = before.clone();
    let mut undefined: Vec<_> = after.iter_mut().map(|(_, holes)| holes).collect();
    let mut memory: Vec<_> = regions.iter_mut().map(|region| region.bytes.reborrow()).collect();
    memory.push(Contents::Writable(&mut own));
    let tour = Tour::new(launch.groups, mix(launch.seed, 1));
    let mut machine = Machine {
        code,
        registers: Registers::new(&code.registers, code.lanes()),
        lanes: Lanes::new(code.lanes()),
        views: &views,
        memory,
        checker: launch.settings.checks.then(|| Checker::new(code, &views, &undefined)),
        reporter: Reporter::new(code, &launch.settings, tour),
        backwards: mix(launch.seed, 0) & 1 == 1,
    };
    let steps = machine.dispatch(launch, tour);
    let touched = machine.checker.as_ref().map_or_else(Vec::new, Checker::touched);
    Checker::define_written(machine.checker.as_ref(), code, &views, &mut undefined);
    for ((at, before), (_, after)) in before.into_iter().zip(after) {
        before.into_iter().for_each(|hole| all.define(at + hole.start..at + hole.end));
        after.into_iter().for_each(|hole| all.mark_unwritten(at + hole.start..at + hole.end));
    }
    Outcome { faults: machine.reporter.findings, steps, touched, ..Outcome::default() }
}

impl Machine<'_> {
    /// Gives the steps taken.
    fn dispatch(&mut self, launch: &Launch<'_>, tour: Tour) -> u64 {
        self.number_lanes();
        self.set_all(GROUP_COUNT, launch.groups);
        let mut total = 0u64;
        for earlier in 0..tour.workgroups() {
            self.start_workgroup(tour.workgroup(earlier));
            let steps = self.workgroup(launch.settings.step_limit);
            total = total.saturating_add(steps);
            if steps > launch.settings.step_limit {
                break;
            }
        }
        total
    }

    fn set_all(&mut self, regs: [code::Reg; 3], values: [u32; 3]) {
        regs.into_iter()
            .zip(values)
            .for_each(|(reg, value)| self.registers.set_uniform(reg, value));
    }

    fn number_lanes(&mut self) {
        let [width, height, depth] = self.code.workgroup_size;
        if self.code.lanes() > 1 {
            (0..).zip(self.registers.row_mut(LANE)).for_each(|(lane, word)| *word = lane);
        }
        if height * depth > 1 {
            for (reg, (below, size)) in
                LOCAL_ID.into_iter().zip([(1, width), (width, height), (width * height, depth)])
            {
                (0..)
                    .zip(self.registers.row_mut(reg))
                    .for_each(|(lane, word)| *word = lane / below % size);
            }
        }
    }

    fn start_workgroup(&mut self, id: [u32; 3]) {
        self.set_all(GROUP_ID, id);
        self.lanes.reset();
        self.reporter.workgroup = id;
        for (variable, view) in self.code.variables.iter().zip(self.views) {
            if let Home::Shared { zeroed: true, .. } = variable.home {
                self.memory[view.region].writable(view.range.clone()).fill(0);
            }
        }
        if let Some(checker) = &mut self.checker {
            checker.order.start_workgroup();
        }
    }

    /// Gives the steps taken, which pass `limit` only if that ended the workgroup.
    fn workgroup(&mut self, limit: u64) -> u64 {
        let (mut start, mut steps) = (0, 0u64);
        loop {
            let (mut end, mut cost) = (start, 1);
            while self.execute(&self.code.insts[end]) {
                cost += self.code.insts[end].operation.steps();
                end += 1;
            }
            let last = &self.code.insts[end];
            let width = self.lanes.span().len().max(LEAST_LANES_CHARGED);
            steps = steps.saturating_add(cost * width as u64);
            if steps > limit {
                self.reporter.step_limit(last.site, self.lanes.span().start);
                return steps;
            }
            match self.follow(last) {
                Some(next) => start = next as usize,
                None => return steps,
            }
        }
    }

    /// Takes the jump that ends a block.
    fn follow(&mut self, inst: &Inst) -> Option<u32> {
        match inst.operation {
            Operation::Jump(target) => self.lanes.jump(target),
            Operation::Branch(yes, no) => match self.registers.uniform(inst.args[0]) {
                Some(condition) => self.lanes.jump(if condition != 0 { yes } else { no }),
                None => self.lanes.branch(self.registers.row(inst.args[0]), yes, no),
            },
            _ => self.lanes.exit(),
        }
    }

    /// Gives false, and does nothing, at the end of a block.
    #[inline]
    fn execute(&mut self, inst: &Inst) -> bool {
        let Self { registers, lanes, .. } = self;
        let ([result, ..], [a, b, c, ..]) = (inst.results, inst.args);
        match inst.operation {
            Operation::Narrow(math) => registers.narrow(math, result, [a, b, c], lanes),
            Operation::Wide(math) => registers.wide(math, &inst.results, &inst.args, lanes),
            Operation::Keep => registers.copy(result, a, lanes, lanes.is_all_alive()),
            Operation::Pass { target } => {
                registers.copy(result, a, lanes, !lanes.any_waiting_at(target))
            }
            Operation::Take => registers.swap(result, a),
            Operation::Pick { offset, len } | Operation::Place { offset, len } => {
                self.index_local(inst, offset, len)
            }
            Operation::Load(address) => self.load(inst, address),
            Operation::Store(address) => self.store(inst, address),
            Operation::Atomic(address, atomic) => self.atomic(inst, address, atomic),
            Operation::Length { variable } => {
                let bytes = self.views[variable as usize].range.len();
                registers.set_uniform(result, bytes.try_into().unwrap_or(u32::MAX));
            }
            Operation::Fence { scope, classes } => {
                if let Some(checker) = &mut self.checker {
                    checker.order.fence(scope, classes);
                }
            }
            Operation::Barrier(scope) => self.barrier(inst, scope),
            Operation::Shuffle => self.shuffle(inst),
            Operation::Fold { combine, scan, cluster } => self.fold(inst, combine, scan, cluster),
            Operation::Image { variable, access } => self.image(inst, variable as usize, access),
            Operation::Label(_) | Operation::Jump(_) | Operation::Branch(..) | Operation::Exit => {
                return false;
            }
        }
        true
    }

    /// Lanes run in step, so a barrier matters only to the checks.
    fn barrier(&mut self, inst: &Inst, scope: Scope) {
        let Some(checker) = &mut self.checker else { return };
        if scope == Scope::Subgroup {
            return checker.order.subgroup_barrier(self.lanes.list());
        }
        checker.order.barrier();
        if !self.lanes.is_everyone() {
            let absent = (0..).find(|&lane| !self.lanes.is_active(lane)).unwrap_or(0);
            self.reporter.divergence(inst.site, self.lanes.list(), absent);
        }
    }
}
