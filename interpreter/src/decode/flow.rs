//! Branches and calls. Calls are inlined, and branches on constants vanish.
//!
//! Each edge carries the values of its target's phis and of the invocation's own variables. Where edges
//! meet with different values, each passes its own into one register.

use alloc::{rc::Rc, vec, vec::Vec};
use core::ops::Range;
use spirv::Op;

use super::{
    Decoder, Item,
    builder::Facts,
    module::{Block, Id, Ins},
    plan::Plan,
    sites::Line,
};
use crate::code::{Inst, Operation, Reg};
use crate::error::{LoadError, Result, malformed};
use crate::math::Math;

const MAX_CALL_DEPTH: u32 = 32;

/// The target of a return; no block has this id.
const CALLER: Id = 0;

/// A jump whose target has not been decoded yet.
pub struct Edge {
    pub target: Id,
    /// The block that lacks the jump.
    block: usize,
    scope: u32,
    slots: Vec<Reg>,
    /// For each phi in order, or the result of a call.
    values: Vec<Item>,
}

/// One inlined copy of a function.
pub struct Frame<'a> {
    pub plan: Rc<Plan<'a>>,
    pub edges: Vec<Edge>,
    pub loops: Vec<OpenLoop>,
    /// The last line that any block had.
    line: Line,
}

/// A loop that is being decoded and is not unrolled.
pub struct OpenLoop {
    pub header: Id,
    pub site: Option<u16>,
    pub block: u32,
    /// The slots of the variables that it writes.
    pub slots: Vec<usize>,
    /// For those slots, then for the words of its phis.
    pub inboxes: Vec<Reg>,
}

fn ends_block(op: Op) -> bool {
    use Op::*;
    matches!(op, Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable)
}

pub fn phis<'a>(block: &Block<'a>) -> Vec<Ins<'a>> {
    block.body.iter().copied().filter(|ins| ins.op == Op::Phi).collect()
}

impl<'a> Decoder<'a> {
    /// Gives the edges that return.
    pub(super) fn inline(&mut self, function: Id, arguments: &[Id]) -> Result<Vec<Edge>> {
        let Some(body) =
            self.module.functions.get(&function).filter(|body| !body.blocks.is_empty())
        else {
            return malformed(format_args!("%{function} is not a function with a body"));
        };
        for (&parameter, &argument) in body.parameters.iter().zip(arguments) {
            self.items.insert(parameter, self.item(argument)?.clone());
        }
        let plan = self.plans.entry(function).or_insert_with(|| Rc::new(Plan::new(body))).clone();
        let (entry, blocks) = (plan.order[0].label, 0..plan.order.len());
        let mut frame =
            Frame { plan, edges: Vec::new(), loops: Vec::new(), line: self.build.sites.current };
        self.depart(&mut frame, entry, Vec::new())?;
        self.blocks(&mut frame, blocks)?;
        if frame.edges.iter().any(|edge| edge.target != CALLER || self.call_depth == 0) {
            return malformed("control flow is not structured");
        }
        Ok(frame.edges)
    }

    /// Gives false if the function never returns.
    fn call(&mut self, ins: Ins<'_>) -> Result<bool> {
        if self.call_depth == MAX_CALL_DEPTH {
            return Err(LoadError::TooLarge("32 nested calls (recursion is not allowed)"));
        }
        let (line, slots) = (self.build.sites.current, self.slots.len());
        self.call_depth += 1;
        let mut returns = self.inline(ins.word(2)?, ins.rest(3))?;
        self.call_depth -= 1;
        self.build.sites.current = line;
        returns.iter_mut().for_each(|edge| edge.slots.truncate(slots));
        let has_result = returns.iter().any(|edge| !edge.values.is_empty());
        self.merge(returns, &[ins][..has_result.into()])
    }

    /// Decodes those of these blocks that an edge leads to.
    pub(super) fn blocks(&mut self, frame: &mut Frame<'a>, mut blocks: Range<usize>) -> Result<()> {
        while !blocks.is_empty() {
            let block = frame.plan.order[blocks.start];
            let end = frame.plan.loop_ends.get(&block.label).copied();
            match end {
                Some(end) if end > blocks.end => return malformed("two loops overlap"),
                _ if !self.arrive(frame, block)? => {}
                Some(end) => self.cycle(frame, blocks.start..end)?,
                None => self.body(frame, block)?,
            }
            blocks.start = end.unwrap_or(blocks.start + 1);
        }
        Ok(())
    }

    /// Starts `block`, if any edge leads there.
    pub(super) fn arrive(&mut self, frame: &mut Frame<'a>, block: &Block<'a>) -> Result<bool> {
        self.spend(1 + (frame.edges.len() + block.body.len()) / 16)?;
        let edges = frame.edges.extract_if(.., |edge| edge.target == block.label).collect();
        self.merge(edges, &phis(block))
    }

    /// Joins `edges` in the current block, and defines the results of `receivers`.
    fn merge(&mut self, mut edges: Vec<Edge>, receivers: &[Ins<'_>]) -> Result<bool> {
        let Some(earliest) = edges.iter().map(|edge| edge.scope).min() else { return Ok(false) };
        if edges.iter().any(|edge| edge.values.len() != receivers.len()) {
            return malformed("a branch or a return lacks a value");
        }
        let goes_on = matches!(&edges[..], [only] if only.block == self.build.current());
        let target = if goes_on { self.build.current() } else { self.build.start_block() } as u32;
        self.build.enter_scope(earliest);
        let shared = edges.iter().map(|edge| edge.slots.len()).min().unwrap_or(0);
        self.slots = core::mem::take(&mut edges[0].slots);
        self.slots.truncate(shared);
        for slot in 0..shared {
            if edges[1..].iter().any(|edge| edge.slots[slot] != self.slots[slot]) {
                let regs = [self.slots[slot]]
                    .into_iter()
                    .chain(edges[1..].iter().map(|edge| edge.slots[slot]));
                self.slots[slot] = self.join(&edges, &regs.collect::<Vec<_>>(), target);
            }
        }
        let mut joined = Vec::new();
        for (index, &receiver) in receivers.iter().enumerate() {
            let values: Result<Vec<_>> =
                edges.iter().map(|edge| edge.values[index].value()).collect();
            let values = match values {
                Err(_) if edges.len() == 1 => {
                    self.items.insert(receiver.word(1)?, edges[0].values[index].clone());
                    continue;
                }
                values => values?,
            };
            let words = values.iter().map(|value| value.regs.len()).min().unwrap_or(0);
            self.spend(words * edges.len())?;
            let word = |at| {
                self.join(
                    &edges,
                    &values.iter().map(|value| value.regs[at]).collect::<Vec<_>>(),
                    target,
                )
            };
            joined.push((receiver, (0..words).map(word).collect::<Vec<_>>()));
        }
        for edge in edges.iter().filter(|_| !goes_on) {
            self.build.append(edge.block, Inst::new(Operation::Jump(target), &[], &[], 0));
        }
        joined.into_iter().try_for_each(|(ins, regs)| self.define(ins, &regs)).map(|()| true)
    }

    /// A register that holds `regs[i]` in the lanes that came by `edges[i]`.
    fn join(&mut self, edges: &[Edge], regs: &[Reg], target: u32) -> Reg {
        if regs.iter().all(|&reg| reg == regs[0]) {
            return regs[0];
        }
        let facts = regs.iter().map(|&reg| self.build.facts[reg as usize]);
        let most = facts.clone().map(|facts| facts.most).max().unwrap_or(0);
        let unwritten = facts.into_iter().any(|facts| facts.unwritten);
        let inbox = self.build.temporary(Facts { most, unwritten, ..Facts::NONE });
        for (edge, &reg) in edges.iter().zip(regs) {
            self.build.append(edge.block, Inst::new(Operation::Pass(target), &[inbox], &[reg], 0));
        }
        inbox
    }

    pub(super) fn body(&mut self, frame: &mut Frame<'a>, block: &Block<'a>) -> Result<()> {
        self.build.sites.current = None;
        for &ins in &block.body {
            if ends_block(ins.op) {
                // Compilers give no line to blocks that only branch.
                frame.line = self.build.sites.current.or(frame.line);
                self.build.sites.current = frame.line;
                return self.terminator(frame, block.label, ins);
            } else if ins.op != Op::FunctionCall {
                self.instruction(ins)?;
            } else if !self.spend(ins.words.len()).and_then(|()| self.call(ins))? {
                return Ok(());
            }
        }
        malformed("a block does not end in a branch or a return")
    }

    fn terminator(&mut self, frame: &mut Frame<'a>, from: Id, ins: Ins<'_>) -> Result<()> {
        let site = self.build.sites.here();
        // A loop is known by the line of its first branch that has one.
        if let Some(open) = frame.loops.last_mut().filter(|_| self.build.sites.current.is_some()) {
            open.site.get_or_insert(site);
        }
        match ins.op {
            Op::Branch => self.edge(frame, from, ins.word(0)?),
            Op::BranchConditional => {
                let condition = self.scalar(ins, 0)?.low();
                self.branch(frame, from, condition, [ins.word(1)?, ins.word(2)?], site)
            }
            Op::Switch => self.switch(frame, from, ins, site),
            Op::Return if self.call_depth > 0 => self.depart(frame, CALLER, Vec::new()),
            Op::ReturnValue if self.call_depth > 0 => {
                let value = self.portable(ins.word(0)?)?;
                self.depart(frame, CALLER, vec![value])
            }
            _ => {
                self.build.emit(Operation::Exit, &[], &[], site);
                Ok(())
            }
        }
    }

    /// What an edge brings to the phis of `to`.
    fn luggage(&mut self, frame: &Frame<'a>, from: Id, to: Id) -> Result<Vec<Item>> {
        let Some(&position) = frame.plan.positions.get(&to).filter(|_| to != CALLER) else {
            return malformed(format_args!("%{to} is not a block of its function"));
        };
        let block = frame.plan.order[position];
        self.spend(block.body.len() / 16)?;
        let value = |phi: Ins<'_>| {
            self.spend(1 + phi.words.len() / 16)?;
            match phi.rest(2).chunks_exact(2).find(|pair| pair[1] == from) {
                Some(pair) => self.portable(pair[0]),
                None => malformed("OpPhi lacks a value for one of its parents"),
            }
        };
        phis(block).into_iter().map(value).collect()
    }

    fn edge(&mut self, frame: &mut Frame<'a>, from: Id, to: Id) -> Result<()> {
        let values = self.luggage(frame, from, to)?;
        self.depart(frame, to, values)
    }

    /// Ends the current block with a jump.
    fn depart(&mut self, frame: &mut Frame<'a>, target: Id, values: Vec<Item>) -> Result<()> {
        self.spend(1 + self.slots.len() / 32)?;
        if let Some(open) = frame.loops.iter().find(|open| open.header == target) {
            return self.go_round(open, &values);
        }
        let (block, scope) = (self.build.current(), self.build.scope());
        frame.edges.push(Edge { target, block, scope, slots: self.slots.clone(), values });
        Ok(())
    }

    fn branch(
        &mut self,
        frame: &mut Frame<'a>,
        from: Id,
        condition: Reg,
        targets: [Id; 2],
        site: u16,
    ) -> Result<()> {
        if let Some(known) = self.build.known(condition) {
            return self.edge(frame, from, targets[usize::from(known == 0)]);
        }
        let mut edges = [
            (targets[0], self.luggage(frame, from, targets[0])?),
            (targets[1], self.luggage(frame, from, targets[1])?),
        ];
        // Each edge gets a block of its own. A back edge goes last, so that lanes that leave the loop do
        // so before it starts again.
        let mut blocks = [1, 2].map(|ahead| self.build.current() as u32 + ahead);
        if frame.loops.iter().any(|open| open.header == targets[0]) {
            edges.reverse();
            blocks.reverse();
        }
        self.build.emit(Operation::Branch(blocks[0], blocks[1]), &[], &[condition], site);
        edges.into_iter().try_for_each(|(target, values)| {
            self.build.start_block();
            self.depart(frame, target, values)
        })
    }

    fn switch(&mut self, frame: &mut Frame<'a>, from: Id, ins: Ins<'_>, site: u16) -> Result<()> {
        let selector = self.scalar(ins, 0)?;
        let width = selector.num.words();
        for case in ins.rest(2).chunks_exact(width + 1) {
            let literal = case[..width].iter().rfold(0, |bits, &word| bits << 32 | u64::from(word));
            let matches = self.build.math_bits(Math::Eq, selector, literal).low();
            match self.build.known(matches) {
                Some(0) => continue,
                Some(_) => return self.edge(frame, from, case[width]),
                None => {}
            }
            let values = self.luggage(frame, from, case[width])?;
            let taken = self.build.current() as u32 + 1;
            self.build.emit(Operation::Branch(taken, taken + 1), &[], &[matches], site);
            self.build.start_block();
            self.depart(frame, case[width], values)?;
            self.build.start_block();
            self.build.enter_scope(self.build.scope());
        }
        self.edge(frame, from, ins.word(1)?)
    }
}
