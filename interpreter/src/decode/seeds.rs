//! Finds the plain reads that may give a compare-and-swap its first expected value: those from
//! which one can be reached.
//!
//! GLSL has no other way to start a loop of compare-and-swaps, so such a read does not race with one.
//! Which variable it reads cannot decide this, since floats and their bits are two views of one buffer.

use alloc::vec;

use super::builder::Builder;
use crate::code::Inst;
use crate::race::{Access, Kind};

impl Builder {
    pub fn mark_seeds(&mut self) {
        let Self { blocks, sites, .. } = self;
        let mut leads_to_swap = vec![false; blocks.len()];
        // A jump backwards brings news for blocks that were already visited.
        let mut has_news = true;
        while core::mem::take(&mut has_news) {
            for (index, block) in blocks.iter_mut().enumerate().rev() {
                let onward = |last: &Inst| {
                    last.operation.targets().any(|to| leads_to_swap.get(to as usize) == Some(&true))
                };
                let mut swap_follows = block.last().is_some_and(onward);
                for inst in block.iter_mut().rev() {
                    match sites.access(inst.site) {
                        Some(Access { kind: Kind::CompareExchange, .. }) => swap_follows = true,
                        Some(read @ Access { kind: Kind::Read, .. }) if swap_follows => {
                            let seed = Access { is_seed: true, ..read };
                            inst.site = sites.with_access(inst.site, seed);
                        }
                        _ => {}
                    }
                }
                has_news |= swap_follows && !core::mem::replace(&mut leads_to_swap[index], true);
            }
        }
    }
}
