//! Loops. One with a short, constant count is unrolled, so that its counter is a constant and its
//! arrays live in registers. Any other carries what it changes from one round to the next.

use alloc::{collections::BTreeSet, vec::Vec};
use core::ops::Range;
use spirv::Op;

use super::{
    BUDGET, Decoder, Item,
    builder::Facts,
    flow::{Frame, OpenLoop, phis},
    module::Block,
    plan::Plan,
    pointer::{Pointer, Root},
};
use crate::code::{Operation, Reg};
use crate::error::{LoadError, Result, malformed};
use crate::passes::MAX_LOOP_DEPTH;

const MAX_ROUNDS: usize = 64;
/// The instructions that an unrolled loop may take.
const MAX_UNROLLED: usize = 12_000;

impl<'a> Decoder<'a> {
    /// Decodes a loop whose header has been started.
    pub(super) fn cycle(&mut self, frame: &mut Frame<'a>, blocks: Range<usize>) -> Result<()> {
        if self.loop_depth == MAX_LOOP_DEPTH {
            return Err(LoadError::TooLarge("64 nested loops"));
        }
        let header = frame.plan.order[blocks.start];
        let entering = phis(header)
            .iter()
            .map(|phi| self.portable(phi.word(1)?))
            .collect::<Result<Vec<_>>>()?;
        self.loop_depth += 1;
        if !self.unroll(frame, header, blocks.clone())? {
            self.roll(frame, header, blocks, &entering)?;
        }
        self.loop_depth -= 1;
        Ok(())
    }

    fn round(&mut self, frame: &mut Frame<'a>, blocks: Range<usize>) -> Result<()> {
        self.body(frame, frame.plan.order[blocks.start])?;
        self.blocks(frame, blocks.start + 1..blocks.end)
    }

    /// Gives false, and leaves no trace, if the loop has to stay one.
    fn unroll(
        &mut self,
        frame: &mut Frame<'a>,
        header: &Block<'a>,
        blocks: Range<usize>,
    ) -> Result<bool> {
        if !self.lessons.unrolls
            || self.lessons.rolled.contains(&header.label)
            || self.work() > BUDGET / 4
        {
            return Ok(false);
        }
        self.unrolled = true;
        let (mark, slots, outer, start) =
            (self.build.mark(), self.slots.clone(), frame.edges.len(), self.build.emitted);
        for _ in 0..=MAX_ROUNDS {
            self.round(frame, blocks.clone())?;
            let targets = frame.edges.iter().skip(outer).map(|edge| edge.target);
            if targets.clone().all(|target| target != header.label) {
                return Ok(true);
            }
            // With exits from several rounds, the values that the loop defines would have no one home.
            if targets.into_iter().any(|target| target != header.label)
                || self.build.emitted - start > MAX_UNROLLED
            {
                break;
            }
            self.arrive(frame, header)?;
        }
        if frame.edges.len() < outer {
            return malformed("a branch enters the middle of a loop");
        }
        self.build.rewind(mark);
        frame.edges.truncate(outer);
        self.slots = slots;
        self.lessons.rolled.insert(header.label);
        Ok(false)
    }

    fn roll(
        &mut self,
        frame: &mut Frame<'a>,
        header: &Block<'a>,
        blocks: Range<usize>,
        entering: &[Item],
    ) -> Result<()> {
        let slots = self.written_slots(&frame.plan, blocks.clone())?;
        let block = self.build.current() as u32 + 1;
        let mut open =
            OpenLoop { header: header.label, site: None, block, slots, inboxes: Vec::new() };
        let carried = self.carried(&open, entering)?;
        open.inboxes = carried.iter().map(|_| self.build.temporary(Facts::NONE)).collect();
        self.go_round(&open, entering)?;
        self.build.start_block();
        self.build.enter_scope(self.build.scope());
        // A back edge overwrites the inboxes one by one, so the loop works on copies.
        let copies: Vec<_> = open.inboxes.iter().map(|&inbox| self.build.copy(inbox)).collect();
        for ((&slot, &copy), first) in open.slots.iter().zip(&copies).zip(carried) {
            self.slots[slot] = copy;
            self.build.facts[copy as usize].unwritten = self.build.facts[first as usize].unwritten;
        }
        let mut rest = &copies[open.slots.len()..];
        for (phi, value) in phis(header).into_iter().zip(entering) {
            let regs;
            (regs, rest) = rest.split_at(value.value()?.regs.len());
            self.define(phi, regs)?;
        }
        frame.loops.push(open);
        self.round(frame, blocks)?;
        frame.loops.pop();
        Ok(())
    }

    /// The words that go to a loop's inboxes.
    fn carried(&mut self, open: &OpenLoop, values: &[Item]) -> Result<Vec<Reg>> {
        let mut regs: Vec<_> =
            open.slots.iter().filter_map(|&slot| self.slots.get(slot).copied()).collect();
        for value in values {
            self.spend(value.value()?.regs.len())?;
            regs.extend_from_slice(&value.value()?.regs);
        }
        Ok(regs)
    }

    /// Jumps to the header of a loop.
    pub(super) fn go_round(&mut self, open: &OpenLoop, values: &[Item]) -> Result<()> {
        for (&inbox, reg) in open.inboxes.iter().zip(self.carried(open, values)?) {
            self.build.emit(Operation::Pass(open.block), &[inbox], &[reg], 0);
        }
        self.build.emit(Operation::Jump(open.block), &[], &[], open.site.unwrap_or(0));
        Ok(())
    }

    /// The slots that these blocks may write.
    fn written_slots(&mut self, plan: &Plan<'a>, blocks: Range<usize>) -> Result<Vec<usize>> {
        let mut ranges = BTreeSet::new();
        for block in &plan.order[blocks] {
            self.spend(1 + block.body.len() / 4)?;
            for ins in &block.body {
                let pointers = match ins.op {
                    Op::Store | Op::CopyMemory => ins.words.get(..1).unwrap_or_default(),
                    Op::ExtInst => ins.rest(5),
                    Op::FunctionCall => {
                        ranges.insert((0, self.private_slots));
                        ins.rest(3)
                    }
                    _ => continue,
                };
                for id in pointers {
                    if let Some(&Item::Pointer(Pointer {
                        root: Root::Slots { first, len, .. },
                        ..
                    })) = self.items.get(plan.bases.get(id).unwrap_or(id))
                    {
                        ranges.insert((first, first + len));
                    }
                }
            }
        }
        self.spend(ranges.iter().map(|(start, end)| end - start).sum())?;
        let slots = ranges.into_iter().flat_map(|(start, end)| start..end.min(self.slots.len()));
        Ok(slots.collect::<BTreeSet<_>>().into_iter().collect())
    }
}
