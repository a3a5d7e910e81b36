//! Finds the loops, moves work out of them, and protects the values that leave them.
//!
//! Instructions that compute overwrite inactive lanes too. That is harmless except in a loop, where
//! lanes that have left still need their last value: they copy it as they leave.

use alloc::{collections::BTreeMap, vec, vec::Vec};
use core::cmp::Reverse;

use super::{Block, Role, exit_of};
use crate::code::{Inst, Operation, Reg, SINK};
use crate::error::{LoadError, Result, malformed};

pub const MAX_DEPTH: usize = 64;
/// Bounds the copies that all exits of all loops make.
const MAX_KEPT: usize = 1 << 20;

/// The first block of a loop and the one that jumps back to it. Only the block before the first jumps
/// into a loop.
#[derive(Clone, Copy)]
pub struct Loop {
    pub first: usize,
    pub last: usize,
}

pub struct Loops {
    /// Each loop, with the index of the one around it.
    loops: Vec<(Loop, Option<usize>)>,
    /// By block.
    innermost: Vec<Option<usize>>,
}

impl Loops {
    pub fn find(blocks: &[Block]) -> Result<Self> {
        let mut spans = Vec::new();
        for (last, block) in blocks.iter().enumerate() {
            let back = exit_of(block).targets().map(|to| to as usize).filter(|&to| to <= last);
            spans.extend(back.map(|first| Loop { first, last }));
        }
        spans.sort_unstable_by_key(|span| (span.first, Reverse(span.last)));
        spans.dedup_by_key(|span| span.first);
        let (mut loops, mut innermost) = (Vec::new(), Vec::with_capacity(blocks.len()));
        let mut open: Vec<usize> = Vec::new();
        for at in 0..blocks.len() {
            while open.pop_if(|index| spans[*index].last < at).is_some() {}
            if let Some(&span) = spans.get(loops.len()).filter(|span| span.first == at) {
                // Registers are shared on the grounds that a loop lies inside those around it.
                if at == 0 || open.last().is_some_and(|&outer| spans[outer].last < span.last) {
                    return malformed("two loops overlap");
                }
                loops.push((span, open.last().copied()));
                open.push(loops.len() - 1);
            }
            if open.len() > MAX_DEPTH {
                return Err(LoadError::TooLarge("64 nested loops"));
            }
            innermost.push(open.last().copied());
        }
        Ok(Self { loops, innermost })
    }

    /// The loops around a block, from the inside out.
    pub fn around(&self, block: usize) -> impl Iterator<Item = Loop> {
        let outer = |&index: &usize| self.loops[index].1;
        core::iter::successors(self.innermost[block], outer).map(|index| self.loops[index].0)
    }

    /// Moves each computation ahead of the loops that do not change its arguments. Functions are
    /// total, so it does no harm if the loop would have skipped it.
    pub fn hoist(&self, blocks: &mut [Block], roles: &[Role]) {
        let mut homes = vec![0; roles.len()];
        for at in 0..blocks.len() {
            for inst in core::mem::take(&mut blocks[at]) {
                let mut home = at;
                if let Operation::Narrow(..) | Operation::Wide(_) | Operation::Guard =
                    inst.operation
                {
                    let ready = inst.args.iter().map(|&reg| homes[reg as usize]).max().unwrap_or(0);
                    let unchanged = self.around(at).take_while(|span| ready < span.first);
                    home = unchanged.last().map_or(at, |span| span.first - 1);
                }
                inst.results.iter().for_each(|&reg| homes[reg as usize] = home_of(&inst, home));
                let block = &mut blocks[home];
                block.insert(block.len() - usize::from(home != at), inst);
            }
        }
    }

    pub fn protect_escapes(&self, blocks: &mut [Block], roles: &mut Vec<Role>) -> Result<()> {
        let mut homes = vec![0; roles.len()];
        // By the loop's first block: each value that is used after it, and its copy.
        let mut escapes: BTreeMap<usize, BTreeMap<Reg, Reg>> = BTreeMap::new();
        for (at, block) in blocks.iter_mut().enumerate() {
            for inst in block {
                for reg in inst.args.iter_mut().filter(|reg| (**reg as usize) < homes.len()) {
                    let Some(span) = self.around(homes[*reg as usize]).next() else { continue };
                    if span.last < at && roles[*reg as usize] == Role::Temporary {
                        *reg = *escapes.entry(span.first).or_default().entry(*reg).or_insert_with(
                            || {
                                roles.push(Role::Temporary);
                                roles.len() as Reg - 1
                            },
                        );
                    }
                }
                let written = inst.results.into_iter().filter(|&reg| reg != SINK);
                written.for_each(|reg| homes[reg as usize] = home_of(inst, at));
            }
        }
        let mut kept = 0;
        for (at, block) in blocks.iter_mut().enumerate() {
            let Operation::Jump(target) = exit_of(block) else { continue };
            // Going round an outer loop again leaves the inner ones too.
            let left = |span: &Loop| !(span.first..=span.last).contains(&(target as usize));
            for copies in
                self.around(at).take_while(left).filter_map(|span| escapes.get(&span.first))
            {
                kept += copies.len();
                if kept > MAX_KEPT {
                    return Err(LoadError::TooLarge("a million values that leave loops"));
                }
                let made = copies.iter().filter(|(reg, _)| homes[**reg as usize] <= at);
                let keeps =
                    made.map(|(&reg, &copy)| Inst::new(Operation::Keep, &[copy], &[reg], 0));
                let end = block.len() - 1;
                block.splice(end..end, keeps);
            }
        }
        Ok(())
    }
}

/// The block from which on an instruction's results hold their values.
fn home_of(inst: &Inst, block: usize) -> usize {
    if let Operation::Pass(target) = inst.operation { target as usize } else { block }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Operation::{Exit, Jump};

    #[test]
    fn loops_may_nest_but_not_overlap() {
        let find =
            |ends: [Operation; 6]| Loops::find(&ends.map(|end| vec![Inst::new(end, &[], &[], 0)]));
        let nested = find([Jump(1), Jump(2), Jump(3), Jump(2), Jump(1), Exit]).unwrap();
        assert!(nested.around(3).map(|span| (span.first, span.last)).eq([(2, 3), (1, 4)]));
        let overlapping = find([Jump(1), Jump(2), Jump(3), Jump(1), Jump(2), Exit]);
        assert!(matches!(overlapping, Err(LoadError::Malformed(_))));
    }
}
