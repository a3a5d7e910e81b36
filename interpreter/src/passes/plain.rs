//! The plain form of a kernel, which tests compare with the fast one. It relies on nothing about
//! inactive lanes, and a register that a lane has not written is undefined.

use alloc::vec::Vec;

use super::{Block, Role, loops::Loops};
use crate::code::{Initial, Inst, Operation, Reg, SINK, UNWRITTEN};
use crate::error::{LoadError, Result};

const MAX_RESETS: usize = 100_000;

/// Makes each result change the active lanes only. Gives what each register starts with.
pub fn mask_results(blocks: &mut [Block], roles: &[Role], loops: &Loops) -> Result<Vec<Initial>> {
    let spare = [0, 1].map(|index| (roles.len() + index) as Reg);
    let mut resets = Vec::new();
    for (at, block) in blocks.iter_mut().enumerate() {
        for mut inst in core::mem::take(block) {
            let mut keeps = Vec::new();
            for (result, spare) in inst.results.iter_mut().zip(spare) {
                if *result == SINK || roles[*result as usize] != Role::Temporary {
                    continue;
                }
                // Each round of a loop starts afresh, but for what is passed to its header.
                let home =
                    if let Operation::Pass(target) = inst.operation { target as usize } else { at };
                let headers = loops.around(home).map(|span| span.first).chain([0]);
                let is_inbox = matches!(inst.operation, Operation::Pass(_));
                resets.extend(
                    headers
                        .filter(|&header| !is_inbox || header != home)
                        .map(|header| (header, *result)),
                );
                keeps.push(Inst::new(
                    Operation::Keep,
                    &[core::mem::replace(result, spare)],
                    &[spare],
                    0,
                ));
            }
            if let Operation::Pass(_) = inst.operation {
                inst.operation = Operation::Copy;
            }
            block.extend([inst].into_iter().chain(keeps));
            if resets.len() > MAX_RESETS {
                return Err(LoadError::TooLarge("100,000 values in the plain form"));
            }
        }
    }
    resets.sort_unstable();
    for resets in resets.chunk_by(|a, b| a.0 == b.0) {
        let keeps =
            resets.iter().map(|&(_, reg)| Inst::new(Operation::Keep, &[reg], &[UNWRITTEN], 0));
        blocks[resets[0].0].splice(..0, keeps);
    }
    let initial =
        |role: &Role| if let Role::Given(given) = *role { given } else { Initial::Variable };
    Ok(roles.iter().map(initial).chain([Initial::Variable; 2]).collect())
}
