//! Control flow: orders blocks, inlines calls and turns phis into copies on edges.
//!
//! Every block of a construct comes before its merge block, and a loop's body before its continue
//! target, so the only jumps that go backwards are back edges.

use alloc::{collections::BTreeMap, vec, vec::Vec};
use core::ops::Range;
use spirv::Op;

use super::{
    Decoder,
    builder::Role,
    module::{Block, Function, Id, Ins},
    types::Shape,
};
use crate::{
    code::{Operation, Reg, Site},
    error::{LoadError, Result, malformed, unsupported},
    math::Math,
};

const MAX_CALL_DEPTH: u32 = 32;

/// Where lanes arrive, and the registers that receive what they bring.
#[derive(Clone)]
struct Arrival {
    label: u32,
    /// For each phi in order, or for the result of a call.
    inboxes: Vec<Range<Reg>>,
}

/// One inlined copy of a function.
struct Frame<'a> {
    blocks: BTreeMap<Id, &'a Block<'a>>,
    /// The blocks that an edge leads to; no others are emitted.
    arrivals: BTreeMap<Id, Arrival>,
    /// Where a return goes; `None` in the entry point.
    exit: Option<Arrival>,
}

impl Frame<'_> {
    /// The labels of a switch. Its selector is not lowered yet, so the width of the literals is told
    /// from where the labels are: the upper word of a 64-bit literal would have to name a block in
    /// every case for this to go wrong.
    fn switch_targets(&self, ins: Ins<'_>) -> Result<Vec<Id>> {
        let cases = ins.rest(2);
        let narrow =
            cases.chunks(2).all(|case| case.get(1).is_some_and(|id| self.blocks.contains_key(id)));
        let width = if narrow { 1 } else { 2 };
        let labels = cases.chunks_exact(width + 1).map(|case| case[width]);
        Ok([ins.word(1)?].into_iter().chain(labels).collect())
    }
}

fn ends_block(op: Op) -> bool {
    matches!(
        op,
        Op::Branch
            | Op::BranchConditional
            | Op::Switch
            | Op::Return
            | Op::ReturnValue
            | Op::Unreachable
    )
}

fn phis<'a>(block: &'a Block<'a>) -> impl Iterator<Item = Ins<'a>> {
    block.body.iter().copied().filter(|ins| ins.op == Op::Phi)
}

impl<'a> Decoder<'a> {
    pub(super) fn entry_point(&mut self, id: Id) -> Result<()> {
        self.inline(self.function(id)?, None)?;
        self.check_shared_size()
    }

    fn function(&self, id: Id) -> Result<&'a Function<'a>> {
        match self.module.functions.get(&id) {
            Some(function) if !function.blocks.is_empty() => Ok(function),
            _ => malformed(format_args!("%{id} is not a function with a body")),
        }
    }

    pub(super) fn call(&mut self, ins: Ins<'_>) -> Result<()> {
        let function = self.function(ins.word(2)?)?;
        if self.call_depth == MAX_CALL_DEPTH {
            return Err(LoadError::TooLarge("32 nested calls (recursion is not allowed)"));
        }
        for (&parameter, &argument) in function.parameters.iter().zip(ins.rest(3)) {
            self.items.insert(parameter, self.item(argument)?.clone());
        }
        let exit = Arrival { label: self.build.new_label(), inboxes: vec![self.inbox(ins)?] };
        let line = self.sites.current;
        self.call_depth += 1;
        self.inline(function, Some(exit.clone()))?;
        self.call_depth -= 1;
        self.sites.current = line;
        self.arrive(&exit, &mut [ins].into_iter())
    }

    /// Registers for the result of `ins`, to be filled by several edges.
    fn inbox(&mut self, ins: Ins<'_>) -> Result<Range<Reg>> {
        let ty = self.ty(ins.word(0)?)?;
        if let Shape::Pointer(_) = ty.shape {
            return unsupported("variable pointers");
        }
        self.spend(ty.weight()?)?;
        let first = self.build.registers(Role::Temporary, ty.words as usize);
        Ok(first..first + ty.words)
    }

    /// Starts a block and defines the results of `receivers` from its inboxes.
    fn arrive(
        &mut self,
        arrival: &Arrival,
        receivers: &mut dyn Iterator<Item = Ins<'_>>,
    ) -> Result<()> {
        self.build.emit(Operation::Label(arrival.label), &[], &[]);
        for (ins, inbox) in receivers.zip(&arrival.inboxes) {
            let take = |reg| self.build.compute::<1>(Operation::Take, &[reg])[0];
            let regs: Vec<_> = inbox.clone().map(take).collect();
            self.define(ins, &regs)?;
        }
        Ok(())
    }

    fn inline(&mut self, function: &'a Function<'a>, exit: Option<Arrival>) -> Result<()> {
        self.spend(function.blocks.iter().map(|block| 4 + block.body.len()).sum())?;
        let blocks = function.blocks.iter().map(|block| (block.label, block)).collect();
        let mut frame = Frame { blocks, arrivals: BTreeMap::new(), exit };
        let (entry, mut last_line) = (function.blocks[0].label, self.sites.current);
        for block in self.structured_order(&frame, entry)? {
            match frame.arrivals.get(&block.label) {
                Some(arrival) => self.arrive(arrival, &mut phis(block))?,
                None if block.label == entry => {}
                None => continue,
            }
            self.sites.current = Site::default();
            let Some(end) = block.body.iter().position(|ins| ends_block(ins.op)) else {
                block.body.iter().try_for_each(|&ins| self.instruction(ins))?;
                return malformed("a block does not end in a branch or a return");
            };
            block.body[..end].iter().try_for_each(|&ins| self.instruction(ins))?;
            // Compilers give no line to blocks that only jump, but the step limit may strike there.
            if self.sites.current.line.is_none() {
                self.sites.current = last_line;
            }
            last_line = self.sites.current;
            self.attribute(None)?;
            self.terminator(&mut frame, block.label, block.body[end])?;
        }
        Ok(())
    }

    /// Reverse postorder, visiting merge blocks first and continue targets second.
    fn structured_order(&mut self, frame: &Frame<'a>, entry: Id) -> Result<Vec<&'a Block<'a>>> {
        let mut unvisited = frame.blocks.clone();
        let mut order = Vec::new();
        let mut stack = vec![(entry, None)];
        while let Some((id, finished)) = stack.pop() {
            order.extend(finished);
            let Some(block) = unvisited.remove(&id) else { continue };
            stack.push((id, Some(block)));
            for ins in block.body.iter().rev() {
                let next = match (ins.op, ins.words) {
                    (Op::Branch | Op::SelectionMerge, &[target, ..]) => vec![target],
                    (Op::BranchConditional, &[_, yes, no, ..]) => vec![yes, no],
                    (Op::LoopMerge, &[merge, next, ..]) => vec![next, merge],
                    (Op::Switch, _) => frame.switch_targets(*ins)?,
                    _ => continue,
                };
                self.spend(next.len())?;
                stack.extend(next.into_iter().map(|target| (target, None)));
            }
        }
        order.reverse();
        Ok(order)
    }

    fn terminator(&mut self, frame: &mut Frame<'a>, from: Id, ins: Ins<'_>) -> Result<()> {
        match (ins.op, frame.exit.clone()) {
            (Op::Branch, _) => self.edge(frame, from, ins.word(0)?),
            (Op::BranchConditional, _) => {
                let condition = self.scalar(ins, 0)?.low();
                self.branch(frame, from, condition, [ins.word(1)?, ins.word(2)?])
            }
            (Op::Switch, _) => self.switch(frame, from, ins),
            (Op::Return, Some(exit)) => self.depart(&exit, &[]),
            (Op::ReturnValue, Some(exit)) => self.depart(&exit, &[ins.word(0)?]),
            _ => {
                self.build.emit(Operation::Exit, &[], &[]);
                Ok(())
            }
        }
    }

    fn arrival(&mut self, frame: &mut Frame<'a>, id: Id) -> Result<Arrival> {
        let Some(block) = frame.blocks.get(&id) else {
            return malformed(format_args!("%{id} is not a block of its function"));
        };
        self.spend(block.body.len() / 16)?;
        if let Some(arrival) = frame.arrivals.get(&id) {
            return Ok(arrival.clone());
        }
        let inboxes = phis(block).map(|phi| self.inbox(phi)).collect::<Result<_>>()?;
        let arrival = Arrival { label: self.build.new_label(), inboxes };
        frame.arrivals.insert(id, arrival.clone());
        Ok(arrival)
    }

    fn depart(&mut self, arrival: &Arrival, values: &[Id]) -> Result<()> {
        for (inbox, &value) in arrival.inboxes.iter().zip(values) {
            self.spend(1)?;
            for (to, &from) in inbox.clone().zip(self.value(value)?.regs.iter()) {
                self.build.emit(Operation::Pass { target: arrival.label }, &[to], &[from]);
            }
        }
        self.build.emit(Operation::Jump(arrival.label), &[], &[]);
        Ok(())
    }

    fn edge(&mut self, frame: &mut Frame<'a>, from: Id, to: Id) -> Result<()> {
        let arrival = self.arrival(frame, to)?;
        let mut values = Vec::new();
        for phi in phis(frame.blocks[&to]) {
            self.spend(phi.words.len() / 16)?;
            match phi.rest(2).chunks_exact(2).find(|pair| pair[1] == from) {
                Some(pair) => values.push(pair[0]),
                None => return malformed("OpPhi lacks a value for one of its parents"),
            }
        }
        self.depart(&arrival, &values)
    }

    fn branch(
        &mut self,
        frame: &mut Frame<'a>,
        from: Id,
        condition: Reg,
        targets: [Id; 2],
    ) -> Result<()> {
        if let Some(known) = self.build.known(condition) {
            return self.edge(frame, from, targets[usize::from(known == 0)]);
        }
        // An edge that carries values gets a block of its own.
        let mut labels = [0; 2];
        let mut edges = Vec::new();
        for (label, target) in labels.iter_mut().zip(targets) {
            let arrival = self.arrival(frame, target)?;
            *label = arrival.label;
            if !arrival.inboxes.is_empty() {
                *label = self.build.new_label();
                edges.push((self.build.is_placed(arrival.label), *label, target));
            }
        }
        self.build.emit(Operation::Branch(labels[0], labels[1]), &[], &[condition]);
        // A back edge goes last, so that lanes leaving the loop do so before it starts again.
        edges.sort_unstable();
        edges.into_iter().try_for_each(|(_, label, target)| {
            self.build.emit(Operation::Label(label), &[], &[]);
            self.edge(frame, from, target)
        })
    }

    fn switch(&mut self, frame: &mut Frame<'a>, from: Id, ins: Ins<'_>) -> Result<()> {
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
            let [taken, next] = [(); 2].map(|()| self.build.new_label());
            self.build.emit(Operation::Branch(taken, next), &[], &[matches]);
            self.build.emit(Operation::Label(taken), &[], &[]);
            self.edge(frame, from, case[width])?;
            self.build.emit(Operation::Label(next), &[], &[]);
        }
        self.edge(frame, from, ins.word(1)?)
    }
}
