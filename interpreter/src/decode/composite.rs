//! Building, taking apart and choosing values. Most of it only renames registers.

use alloc::{vec, vec::Vec};
use core::ops::Range;
use spirv::Op;

use super::{
    Decoder, Value,
    builder::{Builder, Scalar},
    flatten,
    module::Ins,
    types::{Cursor, Layout},
};
use crate::{
    code::{Reg, ZERO},
    error::{Result, malformed},
    math::Math,
};

/// The component index of `OpVectorShuffle` that leaves the result undefined.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl Builder {
    /// The option at `index`, or zero.
    pub fn choose(&mut self, index: Reg, options: &[Reg]) -> Reg {
        (0..).zip(options).fold(ZERO, |otherwise, (at, &option)| {
            let here = self.with_constant(Math::Eq, index, at);
            self.narrow(Math::Select, &[here, option, otherwise])
        })
    }
}

impl Value {
    fn part(&self, path: &[u32]) -> Result<Range<usize>> {
        let whole = Cursor::new(self.ty.clone(), Layout::Words);
        let part = path.iter().try_fold(whole, |cursor, &index| cursor.part(index))?;
        Ok(part.offset as usize..(part.offset + part.ty.words) as usize)
    }
}

impl Decoder<'_> {
    pub(super) fn composite(&mut self, ins: Ins<'_>) -> Result<bool> {
        let regs = match ins.op {
            Op::CopyObject | Op::CopyLogical => {
                self.items.insert(ins.word(1)?, self.item(ins.word(2)?)?.clone());
                return Ok(true);
            }
            Op::Undef => {
                let ty = self.ty(ins.word(0)?)?;
                ty.weight()?;
                vec![ZERO; ty.words as usize]
            }
            Op::CompositeConstruct => {
                let mut regs = Vec::new();
                for &part in ins.rest(2) {
                    let part = self.value(part)?;
                    self.spend(part.regs.len())?;
                    regs.extend_from_slice(&part.regs);
                }
                regs
            }
            Op::CompositeExtract => {
                let whole = self.value(ins.word(2)?)?;
                whole.regs[whole.part(ins.rest(3))?].into()
            }
            Op::CompositeInsert => {
                let (part, whole) = (self.value(ins.word(2)?)?, self.value(ins.word(3)?)?);
                let place = whole.part(ins.rest(4))?;
                [&whole.regs[..place.start], &part.regs, &whole.regs[place.end..]].concat()
            }
            Op::VectorShuffle => self.shuffle_components(ins)?,
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.operand(ins, 2)?, self.scalar(ins, 3)?);
                let word = |at| vector.iter().map(|part| part.regs[at]).collect::<Vec<_>>();
                (0..vector[0].num.words())
                    .map(|at| self.build.choose(index.low(), &word(at)))
                    .collect()
            }
            Op::VectorInsertDynamic => {
                let (new, index) = (self.scalar(ins, 3)?, self.scalar(ins, 4)?);
                let mut vector = self.operand(ins, 2)?;
                for (at, part) in (0..).zip(&mut vector) {
                    let here = self.build.math_bits(Math::Eq, index, at);
                    *part = self.build.select(here, new, *part);
                }
                flatten(&vector)
            }
            Op::Select => {
                let condition = self.operand(ins, 2)?;
                let (yes, no) = (self.value(ins.word(3)?)?.regs, self.value(ins.word(4)?)?.regs);
                let select = |(at, (&yes_word, &no_word))| {
                    let condition: Scalar = condition[at * condition.len() / yes.len()];
                    self.build.narrow(Math::Select, &[condition.low(), yes_word, no_word])
                };
                yes.iter().zip(no.iter()).enumerate().map(select).collect()
            }
            Op::Bitcast => {
                flatten(&self.build.bitcast(&self.operand(ins, 2)?, self.result_num(ins)?))
            }
            _ => return Ok(false),
        };
        self.define(ins, &regs).map(|()| true)
    }

    fn shuffle_components(&self, ins: Ins<'_>) -> Result<Vec<Reg>> {
        let both = [self.operand(ins, 2)?, self.operand(ins, 3)?].concat();
        let pick = |&index: &u32| match both.get(index as usize) {
            Some(&component) => Ok(component),
            None if index == UNDEFINED_COMPONENT => Ok(Scalar::new(both[0].num, &[ZERO; 2])),
            None => malformed("OpVectorShuffle picks a component that does not exist"),
        };
        Ok(flatten(&ins.rest(4).iter().map(pick).collect::<Result<Vec<_>>>()?))
    }
}
