//! Proves that reads of shared memory cannot race, so that they need no check.
//!
//! A phase is all that can run after one workgroup barrier and before the next. If a barrier orders
//! shared memory, accesses race only within a phase; a read is safe unless one of its phases has a write.

use alloc::{collections::BTreeSet, vec, vec::Vec};

use crate::code::{Code, Home, Initial, Inst, Operation};
use crate::race::{Class, Scope};

/// Gives up after visiting each instruction this many times, on average.
const PATIENCE: usize = 32;

/// Stands for the blocks with an explicit layout, which overlap.
const BLOCKS: u32 = u32::MAX;

pub fn clear_race_free_reads(code: &mut Code) {
    if let Some(exposed) = exposed_reads(code) {
        let safe: Vec<_> = (0..code.insts.len())
            .filter(|&at| !exposed[at] && shared(code, &code.insts[at]).is_some())
            .collect();
        for at in safe {
            if let Operation::Load(address) = &mut code.insts[at].operation {
                address.may_race = false;
            }
        }
    }
}

/// The shared variable that an access is known to use.
fn shared(code: &Code, inst: &Inst) -> Option<u32> {
    let Initial::Constant(variable) = code.registers[inst.args[0] as usize] else { return None };
    match code.variables.get(variable as usize)?.home {
        Home::Shared { block, .. } => Some(if block { BLOCKS } else { variable }),
        _ => None,
    }
}

/// Marks the reads that may meet a write; `None` if nothing can be proved.
fn exposed_reads(code: &Code) -> Option<Vec<bool>> {
    let mut starts = vec![0];
    for (at, inst) in code.insts.iter().enumerate() {
        if ends_phase(inst) {
            starts.push(at + 1);
        }
        let Some(access) = code.model.accesses[usize::from(inst.site)] else { continue };
        // Without these, a barrier would not be enough.
        let plain = !access.private && access.scope >= Scope::Workgroup;
        let accesses = matches!(
            inst.operation,
            Operation::Load(_) | Operation::Store(_) | Operation::Atomic(..)
        );
        if accesses && access.class == Class::Shared && !(plain && shared(code, inst).is_some()) {
            return None;
        }
    }
    let (mut exposed, mut visited) =
        (vec![false; code.insts.len()], vec![usize::MAX; code.insts.len()]);
    let mut patience = PATIENCE * code.insts.len();
    for start in starts {
        let (mut work, mut reads, mut written) = (vec![start], Vec::new(), BTreeSet::new());
        while let Some(at) = work.pop() {
            patience = patience.checked_sub(1)?;
            let inst = &code.insts[at];
            if core::mem::replace(&mut visited[at], start) == start || ends_phase(inst) {
                continue;
            }
            match inst.operation {
                Operation::Load(_) => {
                    reads.extend(shared(code, inst).map(|variable| (at, variable)))
                }
                Operation::Store(_) | Operation::Atomic(..) => written.extend(shared(code, inst)),
                Operation::Jump(_) | Operation::Branch(..) | Operation::Exit => {
                    work.extend(inst.operation.targets().map(|to| to as usize));
                    continue;
                }
                _ => {}
            }
            work.push(at + 1);
        }
        reads.into_iter().for_each(|(at, variable)| exposed[at] |= written.contains(&variable));
    }
    Some(exposed)
}

fn ends_phase(inst: &Inst) -> bool {
    matches!(inst.operation, Operation::Barrier(Scope::Workgroup, semantics)
        if semantics.scope >= Scope::Workgroup
            && semantics.acquire
            && semantics.release
            && semantics.classes & 1 << Class::Shared as u8 != 0)
}
