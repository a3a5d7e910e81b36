//! Renumbers registers so that temporaries whose lives do not overlap share one, which keeps a
//! workgroup's state in the processor's cache. An instruction's results never share with its arguments.

use alloc::{vec, vec::Vec};

use super::{Block, Role, loops::Loops};
use crate::code::{Initial, RESERVED, Reg, SINK};

/// A block, and an instruction in it.
type Position = (usize, usize);

/// Gives what each of the new registers starts with.
pub fn share_registers(blocks: &mut [Block], roles: &[Role], loops: &Loops) -> Vec<Initial> {
    let mut mentions: Vec<Option<(Position, Position)>> = vec![None; roles.len()];
    for (index, block) in blocks.iter().enumerate() {
        for (at, inst) in block.iter().enumerate() {
            for &reg in inst.results.iter().chain(&inst.args) {
                mentions[reg as usize].get_or_insert(((index, at), (index, at))).1 = (index, at);
            }
        }
    }
    let mut renamed: Vec<Reg> = vec![SINK; roles.len()];
    let (mut initial, mut events) = (Vec::new(), Vec::new());
    for (reg, (role, span)) in roles.iter().zip(mentions).enumerate() {
        match (*role, span) {
            (Role::Temporary | Role::Given(_), None) if reg >= RESERVED => {}
            (Role::Temporary, Some((first, last))) => {
                // A value that enters or leaves a loop lives through all of it.
                let left = loops.around(first.0).take_while(|span| span.last < last.0).last();
                let entered = loops.around(last.0).take_while(|span| span.first > first.0).last();
                events.push((left.map_or(first, |span| (span.first, 0)), false, reg));
                events.push((entered.map_or(last, |span| (span.last, usize::MAX)), true, reg));
            }
            (role, _) => {
                renamed[reg] = initial.len() as Reg;
                initial.push(if let Role::Given(given) = role { given } else { Initial::Variable });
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
                initial.push(Initial::Variable);
                initial.len() as Reg - 1
            });
        }
    }
    for inst in blocks.iter_mut().flatten() {
        inst.results.iter_mut().chain(&mut inst.args).for_each(|reg| *reg = renamed[*reg as usize]);
    }
    initial
}
