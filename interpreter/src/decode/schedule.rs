//! The passes after lowering: drop dead code, move work out of loops, protect values that leave loops, share registers and
//! resolve labels.
//!
//! Instructions that compute overwrite inactive lanes too. That is harmless except in a loop, where
//! lanes that have left still need their last value: such a value is copied out under the mask.

use alloc::{
    collections::{BTreeMap, BTreeSet},
    vec,
    vec::Vec,
};
use core::cmp::Reverse;

use super::builder::{Builder, Role};
use crate::{
    code::{Inst, Operation, RESERVED, Reg, SINK},
    error::{LoadError, Result, malformed},
};

const MAX_LOOP_DEPTH: usize = 64;

/// The first and the last of some positions.
type Span = (usize, usize);

/// Gives the final instructions and the starting value of each register.
pub fn finish(build: Builder) -> Result<(Vec<Inst>, Vec<u32>)> {
    let Builder { mut insts, mut roles, .. } = build;
    drop_dead(&mut insts, roles.len());
    let insts = hoist(&insts, &roles)?;
    let mut insts = protect_escapes(&insts, &mut roles)?;
    let registers = allocate(&mut insts, &roles)?;
    resolve_labels(&mut insts)?;
    Ok((insts, registers))
}

fn drop_dead(insts: &mut Vec<Inst>, registers: usize) {
    let mut read = vec![false; registers];
    insts.reverse();
    insts.retain(|inst| {
        if inst.operation.is_pure() && inst.results.iter().all(|&reg| !read[reg as usize]) {
            return false;
        }
        inst.args.iter().for_each(|&reg| read[reg as usize] = true);
        true
    });
    insts.reverse();
}

/// The loops of the code, and for each position the innermost one around it.
struct Loops {
    /// Each loop, with the index of the one around it.
    loops: Vec<(Span, Option<usize>)>,
    innermost: Vec<Option<usize>>,
    /// Labels that only the jump just before them reaches from above.
    single_entry: BTreeSet<usize>,
}

impl Loops {
    fn find(insts: &[Inst]) -> Result<Self> {
        let (mut labels, mut jumps) = (BTreeMap::new(), BTreeMap::new());
        let (mut spans, mut single_entry) = (Vec::new(), BTreeSet::new());
        for (at, inst) in insts.iter().enumerate() {
            let targets = match inst.operation {
                Operation::Jump(target) => [Some(target), None],
                Operation::Branch(yes, no) => [Some(yes), Some(no)],
                Operation::Label(label) => {
                    labels.insert(label, at);
                    single_entry
                        .extend(jumps.get(&label).filter(|&first| first + 1 == at).map(|_| at));
                    continue;
                }
                _ => continue,
            };
            for label in targets.into_iter().flatten() {
                jumps.entry(label).or_insert(at);
                spans.extend(labels.get(&label).map(|&start| (start, at)));
            }
        }
        spans.sort_unstable_by_key(|&(start, end)| (start, Reverse(end)));
        let (mut loops, mut innermost) = (Vec::new(), Vec::with_capacity(insts.len()));
        let mut open: Vec<usize> = Vec::new();
        for at in 0..insts.len() {
            while open.pop_if(|index| spans[*index].1 < at).is_some() {}
            while let Some(&span) = spans.get(loops.len()).filter(|span| span.0 == at) {
                // Registers are shared on the grounds that a loop lies inside those around it.
                if open.last().is_some_and(|&outer| spans[outer].1 < span.1) {
                    return malformed("two loops overlap");
                }
                loops.push((span, open.last().copied()));
                open.push(loops.len() - 1);
            }
            if open.len() > MAX_LOOP_DEPTH {
                return Err(LoadError::TooLarge("64 nested loops"));
            }
            innermost.push(open.last().copied());
        }
        Ok(Self { loops, innermost, single_entry })
    }

    /// The loops around a position, from the inside out.
    fn around(&self, at: usize) -> impl Iterator<Item = Span> {
        let outer = |&index: &usize| self.loops[index].1;
        core::iter::successors(self.innermost[at], outer).map(|index| self.loops[index].0)
    }
}

/// Moves each computation ahead of the loops that do not change its arguments. Functions are total,
/// so it does no harm if the loop would have skipped it.
fn hoist(insts: &[Inst], roles: &[Role]) -> Result<Vec<Inst>> {
    let loops = Loops::find(insts)?;
    // The position from which a register keeps its value; a variable never does.
    let variable = |(reg, role): (usize, &Role)| *role == Role::Pinned && reg >= RESERVED;
    let mut settled: Vec<_> =
        roles.iter().enumerate().map(|r| if variable(r) { usize::MAX } else { 0 }).collect();
    let mut placed = Vec::with_capacity(insts.len());
    for (at, inst) in insts.iter().enumerate() {
        let mut place = at;
        if let Operation::Narrow(_) | Operation::Wide(_) = inst.operation {
            let ready = inst.args.iter().map(|&reg| settled[reg as usize]).max().unwrap_or(0);
            let starts =
                loops.around(at).map(|(start, _)| start).take_while(|&start| ready < start);
            place = starts
                .filter(|start| loops.single_entry.contains(start))
                .last()
                .map_or(at, |start| start - 1);
        }
        for &reg in &inst.results {
            settled[reg as usize] = settled[reg as usize].max(place);
        }
        placed.push(((place, place == at), *inst));
    }
    placed.sort_by_key(|&(place, _)| place);
    Ok(placed.into_iter().map(|(_, inst)| inst).collect())
}

/// Where each register is first and last mentioned.
fn mentions(insts: &[Inst], registers: usize) -> Vec<Option<Span>> {
    let mut spans: Vec<Option<Span>> = vec![None; registers];
    for (at, inst) in insts.iter().enumerate() {
        for &reg in inst.results.iter().chain(&inst.args) {
            spans[reg as usize].get_or_insert((at, at)).1 = at;
        }
    }
    spans
}

fn protect_escapes(insts: &[Inst], roles: &mut Vec<Role>) -> Result<Vec<Inst>> {
    let (loops, spans) = (Loops::find(insts)?, mentions(insts, roles.len()));
    let mut out = Vec::with_capacity(insts.len());
    for (at, inst) in insts.iter().enumerate() {
        let place = out.len();
        out.push(*inst);
        let Some((_, end)) = loops.around(at).next() else { continue };
        if matches!(inst.operation, Operation::Keep | Operation::Pass { .. }) {
            continue;
        }
        for (slot, &reg) in inst.results.iter().enumerate() {
            if reg != SINK && spans[reg as usize].is_some_and(|(_, last)| last > end) {
                let fresh = roles.len() as Reg;
                roles.push(Role::Temporary);
                out[place].results[slot] = fresh;
                out.push(Inst::new(Operation::Keep, &[reg], &[fresh], 0));
            }
        }
    }
    Ok(out)
}

/// Renumbers registers so that temporaries whose lives do not overlap share one, which keeps a
/// workgroup's state in the processor's cache. An instruction's results never share with its arguments.
fn allocate(insts: &mut [Inst], roles: &[Role]) -> Result<Vec<u32>> {
    let loops = Loops::find(insts)?;
    let mut renamed: Vec<Reg> = vec![SINK; roles.len()];
    let mut initial = Vec::new();
    let mut events = Vec::new();
    for (reg, (role, span)) in roles.iter().zip(mentions(insts, roles.len())).enumerate() {
        match (*role, span) {
            (Role::Temporary, None) => {}
            (Role::Temporary, Some((first, last))) => {
                // A value that enters or leaves a loop lives through all of it.
                let left = loops.around(first).take_while(|span| span.1 < last).last();
                let entered = loops.around(last).take_while(|span| span.0 > first).last();
                events.push((left.map_or(first, |span| span.0), false, reg));
                events.push((entered.map_or(last, |span| span.1), true, reg));
            }
            (role, _) => {
                renamed[reg] = initial.len() as Reg;
                initial.push(if let Role::Constant(value) = role { value } else { 0 });
            }
        }
    }
    events.sort_unstable();
    let mut free = Vec::new();
    for (_, dies, reg) in events {
        if dies {
            free.push(renamed[reg]);
        } else {
            renamed[reg] = free.pop().unwrap_or_else(|| {
                initial.push(0);
                initial.len() as Reg - 1
            });
        }
    }
    for reg in insts.iter_mut().flat_map(|inst| inst.results.iter_mut().chain(&mut inst.args)) {
        *reg = renamed[*reg as usize];
    }
    Ok(initial)
}

fn resolve_labels(insts: &mut Vec<Inst>) -> Result<()> {
    let mut positions = BTreeMap::new();
    let mut kept = 0;
    insts.retain(|inst| match inst.operation {
        Operation::Label(label) => {
            positions.insert(label, kept);
            false
        }
        _ => {
            kept += 1;
            true
        }
    });
    let resolve = |label: &mut u32| match positions.get(label) {
        Some(&position) => {
            *label = position;
            Ok(())
        }
        None => malformed("control flow is not structured"),
    };
    insts.iter_mut().try_for_each(|inst| match &mut inst.operation {
        Operation::Jump(target) | Operation::Pass { target } => resolve(target),
        Operation::Branch(yes, no) => resolve(yes).and(resolve(no)),
        _ => Ok(()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use Operation::{Jump, Label};

    #[test]
    fn loops_may_nest_but_not_overlap() {
        let find = |code: [Operation; 4]| Loops::find(&code.map(|it| Inst::new(it, &[], &[], 0)));
        let nested = find([Label(0), Label(1), Jump(1), Jump(0)]).unwrap();
        assert!(nested.around(2).eq([(1, 2), (0, 3)]));
        let overlapping = find([Label(0), Label(1), Jump(0), Jump(1)]);
        assert!(matches!(overlapping, Err(LoadError::Malformed(_))));
    }
}
