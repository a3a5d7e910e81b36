//! What happens to the blocks after decoding: dead code goes, work moves out of loops, values that
//! leave loops are protected, registers are shared, and the blocks become one list.

mod allocate;
mod loops;
mod phases;
mod plain;

use alloc::{vec, vec::Vec};

use self::loops::Loops;
pub use self::loops::MAX_DEPTH as MAX_LOOP_DEPTH;
pub use self::phases::clear_race_free_reads;
use crate::code::{Initial, Inst, Operation, Product, SINK};
use crate::error::{Result, malformed};

/// Instructions that end in a jump, a branch or an exit.
pub type Block = Vec<Inst>;

/// What a register is for, before registers are shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Never written by an instruction.
    Given(Initial),
    /// Keeps its place among its neighbours, and is read and written through the first of them.
    Pinned,
    /// Needed only from its first mention to its last.
    Temporary,
}

/// Gives the final instructions and what each register starts with.
pub fn finish(
    mut blocks: Vec<Block>,
    mut roles: Vec<Role>,
    products: &[Product],
    plain: bool,
) -> Result<(Vec<Inst>, Vec<Initial>)> {
    let ends = |block: &Block| {
        block.last().is_some_and(|last| {
            matches!(last.operation, Operation::Jump(_) | Operation::Branch(..) | Operation::Exit)
        })
    };
    if !blocks.iter().all(ends) {
        return malformed("control flow is not structured");
    }
    let loops = Loops::find(&blocks)?;
    if plain {
        let registers = plain::mask_results(&mut blocks, &roles, &loops)?;
        return Ok((lay_out(blocks, products), registers));
    }
    drop_dead(&mut blocks, &roles);
    loops.hoist(&mut blocks, &roles);
    loops.protect_escapes(&mut blocks, &mut roles)?;
    let registers = allocate::share_registers(&mut blocks, &roles, &loops);
    Ok((lay_out(blocks, products), registers))
}

fn exit_of(block: &Block) -> Operation {
    block[block.len() - 1].operation
}

/// Keeps what has an effect, and all that feeds it.
fn drop_dead(blocks: &mut [Block], roles: &[Role]) {
    let is_needed = |inst: &Inst, live: &[bool]| {
        let wanted =
            |&reg: &u32| reg != SINK && (live[reg as usize] || roles[reg as usize] == Role::Pinned);
        !inst.operation.is_pure() || inst.results.iter().any(wanted)
    };
    let mut live = vec![false; roles.len()];
    let (mut writers, mut work) = (Vec::new(), Vec::new());
    for inst in blocks.iter().flatten() {
        match is_needed(inst, &live) {
            true => work.extend(inst.args),
            false => writers
                .extend(inst.results.iter().filter(|&&reg| reg != SINK).map(|&reg| (reg, inst))),
        }
    }
    writers.sort_by_key(|&(reg, _)| reg);
    while let Some(reg) = work.pop() {
        if !core::mem::replace(&mut live[reg as usize], true) {
            let from = &writers[writers.partition_point(|&(written, _)| written < reg)..];
            work.extend(
                from.iter()
                    .take_while(|(written, _)| *written == reg)
                    .flat_map(|(_, inst)| inst.args),
            );
        }
    }
    blocks.iter_mut().for_each(|block| block.retain(|inst| is_needed(inst, &live)));
}

fn retarget(operation: &mut Operation, new: impl Fn(u32) -> u32) {
    match operation {
        Operation::Jump(target) | Operation::Pass(target) => *target = new(*target),
        Operation::Branch(yes, no) => (*yes, *no) = (new(*yes), new(*no)),
        _ => {}
    }
}

/// Joins the blocks, without those that only jump ahead.
fn lay_out(mut blocks: Vec<Block>, products: &[Product]) -> Vec<Inst> {
    let mut headers = vec![false; blocks.len()];
    for (index, block) in (0..).zip(&blocks) {
        exit_of(block)
            .targets()
            .filter(|&to| to <= index)
            .for_each(|to| headers[to as usize] = true);
    }
    // Values are passed to the block where their lanes wait, so that must stay one place for each.
    let passes = blocks.iter().flatten().filter_map(|inst| match inst.operation {
        Operation::Pass(target) => Some(target as usize),
        _ => None,
    });
    let mut kept = headers;
    passes.chain([0]).for_each(|block| kept[block] = true);
    let mut onward: Vec<u32> = (0..blocks.len() as u32).collect();
    for (index, block) in blocks.iter_mut().enumerate().rev() {
        if let [Inst { operation: Operation::Jump(to), .. }] = block[..]
            && to as usize > index
            && !kept[index]
        {
            onward[index] = onward[to as usize];
            block.clear();
        }
    }
    let starts = blocks
        .iter()
        .scan(0, |next, block| Some(core::mem::replace(next, *next + block.len() as u32)));
    let starts: Vec<_> = starts.collect();
    for block in &mut blocks {
        let cost =
            block.iter().map(|inst| inst.operation.steps(products)).fold(0, u32::saturating_add);
        block.last_mut().into_iter().for_each(|last| last.cost = cost);
        for inst in block {
            retarget(&mut inst.operation, |to| starts[onward[to as usize] as usize]);
        }
    }
    blocks.concat()
}
