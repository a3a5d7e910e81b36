//! The order in which a function's blocks are decoded, and where its loops lie.
//!
//! Every block of a construct comes before its merge block, and a loop's body before its continue
//! target, so the only jumps that go backwards are back edges.

use alloc::{collections::BTreeMap, vec, vec::Vec};
use spirv::Op;

use super::module::{Block, Function, Id, Ins};

pub struct Plan<'a> {
    pub order: Vec<&'a Block<'a>>,
    /// The index of each block in `order`.
    pub positions: BTreeMap<Id, usize>,
    /// For each loop header, the index after the last block that jumps back to it.
    pub loop_ends: BTreeMap<Id, usize>,
    /// The pointer that each derived one starts from.
    pub bases: BTreeMap<Id, Id>,
}

impl<'a> Plan<'a> {
    pub fn new(function: &'a Function<'a>) -> Self {
        let blocks: BTreeMap<_, _> =
            function.blocks.iter().map(|block| (block.label, block)).collect();
        // Reverse postorder, visiting merge blocks first and continue targets second.
        let (mut unvisited, mut order) = (blocks.clone(), Vec::new());
        let mut stack = vec![(function.blocks[0].label, None)];
        while let Some((id, finished)) = stack.pop() {
            order.extend(finished);
            let Some(block) = unvisited.remove(&id) else { continue };
            stack.push((id, Some(block)));
            for &ins in block.body.iter().rev() {
                let next = match (ins.op, ins.words) {
                    (Op::SelectionMerge, &[merge, ..]) => vec![merge],
                    (Op::LoopMerge, &[merge, next, ..]) => vec![next, merge],
                    _ => targets(ins, &blocks),
                };
                stack.extend(next.into_iter().map(|target| (target, None)));
            }
        }
        order.reverse();
        let positions: BTreeMap<_, _> =
            order.iter().enumerate().map(|(at, block)| (block.label, at)).collect();
        let (mut loop_ends, mut bases) = (BTreeMap::new(), BTreeMap::new());
        for (at, block) in order.iter().enumerate() {
            for &ins in &block.body {
                if let (
                    Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject,
                    &[_, id, base, ..],
                ) = (ins.op, ins.words)
                {
                    bases.insert(id, bases.get(&base).copied().unwrap_or(base));
                }
                let back = targets(ins, &blocks)
                    .into_iter()
                    .filter(|id| positions.get(id).is_some_and(|&to| to <= at));
                loop_ends.extend(back.map(|header| (header, at + 1)));
            }
        }
        Self { order, positions, loop_ends, bases }
    }
}

fn targets(ins: Ins<'_>, blocks: &BTreeMap<Id, &Block<'_>>) -> Vec<Id> {
    match (ins.op, ins.words) {
        (Op::Branch, &[target, ..]) => vec![target],
        (Op::BranchConditional, &[_, yes, no, ..]) => vec![yes, no],
        // The selector's type is not known yet, so the width of the literals is told from where the
        // labels are. To go wrong, the upper word of every 64-bit literal would have to name a block.
        (Op::Switch, [_, default, cases @ ..]) => {
            let narrow =
                cases.chunks(2).all(|case| case.get(1).is_some_and(|id| blocks.contains_key(id)));
            let width = if narrow { 1 } else { 2 };
            [*default]
                .into_iter()
                .chain(cases.chunks_exact(width + 1).map(|case| case[width]))
                .collect()
        }
        _ => Vec::new(),
    }
}
