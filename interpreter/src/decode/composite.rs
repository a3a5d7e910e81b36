//! Building, taking apart and choosing values. Most of it only renames registers.

use alloc::vec::Vec;
use core::ops::Range;
use spirv::Op;

use super::{
    Decoder, Value,
    builder::Builder,
    flatten,
    module::Ins,
    numbers::Scalar,
    types::{Cursor, Layout, Num, Shape},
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

    /// Makes `value` undefined where `index` is not below `count`.
    fn guard_index(&mut self, value: Scalar, index: Scalar, count: usize) -> Scalar {
        let last = self.bits(index.num, count as u64 - 1);
        let outside = self.math(Math::ULt, &[last, index]).low();
        self.guard(value, outside, "an index past the end of a vector")
    }

    fn undefined(&mut self, num: Num, cause: &'static str) -> Scalar {
        let always = self.constant(1);
        self.guard(Scalar::new(num, &[ZERO; 2]), always, cause)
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
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => {
                self.items.insert(ins.word(1)?, self.item(ins.word(2)?)?.clone());
                return Ok(true);
            }
            Op::ConstantNull | Op::Undef => {
                let words =
                    self.words_behind(&Cursor::new(self.ty(ins.word(0)?)?, Layout::Natural))?;
                let word = |word: &super::types::Word| match ins.op {
                    Op::Undef => self
                        .build
                        .undefined(word.num, "a value that was never set (`OpUndef`)")
                        .low(),
                    _ => ZERO,
                };
                words.iter().map(word).collect()
            }
            Op::CompositeConstruct | Op::CompositeConstructReplicateEXT => {
                let (ty, mut regs) = (self.ty(ins.word(0)?)?, Vec::new());
                for &part in ins.rest(2) {
                    let part = self.portable(part)?.value()?;
                    self.spend(part.regs.len())?;
                    regs.extend_from_slice(&part.regs);
                }
                if ins.op != Op::CompositeConstruct || matches!(ty.shape, Shape::Cooperative(..)) {
                    ty.weight()?;
                    regs = regs.into_iter().cycle().take(ty.words as usize).collect();
                }
                regs
            }
            Op::CompositeExtract => {
                let whole = self.value(ins.word(2)?)?;
                whole.regs[whole.part(ins.rest(3))?].into()
            }
            Op::CompositeInsert => {
                let (part, whole) =
                    (self.portable(ins.word(2)?)?.value()?, self.value(ins.word(3)?)?);
                let place = whole.part(ins.rest(4))?;
                [&whole.regs[..place.start], &part.regs, &whole.regs[place.end..]].concat()
            }
            Op::VectorShuffle => self.shuffle_components(ins)?,
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.operand(ins, 2)?, self.scalar(ins, 3)?);
                let word = |at| vector.iter().map(|part| part.regs[at]).collect::<Vec<_>>();
                let regs = [0, 1].map(|at| self.build.choose(index.low(), &word(at)));
                flatten(&[self.build.guard_index(
                    Scalar::new(vector[0].num, &regs),
                    index,
                    vector.len(),
                )])
            }
            Op::VectorInsertDynamic => {
                let (new, index) = (self.scalar(ins, 3)?, self.scalar(ins, 4)?);
                let mut vector = self.operand(ins, 2)?;
                let count = vector.len();
                for (at, part) in (0..).zip(&mut vector) {
                    let here = self.build.math_bits(Math::Eq, index, at);
                    let chosen = self.build.select(here, new, *part);
                    *part = self.build.guard_index(chosen, index, count);
                }
                flatten(&vector)
            }
            Op::Select => {
                let condition = self.operand(ins, 2)?;
                let (yes, no) = (
                    self.portable(ins.word(3)?)?.value()?.regs,
                    self.portable(ins.word(4)?)?.value()?.regs,
                );
                let select = |(at, (&yes_word, &no_word))| {
                    let condition: Scalar = condition[at * condition.len() / yes.len()];
                    self.build.narrow(Math::Select, &[condition.low(), yes_word, no_word])
                };
                yes.iter().zip(no.iter()).enumerate().map(select).collect()
            }
            Op::Bitcast => {
                let parts = self.portable(ins.word(2)?)?.value()?.components()?;
                flatten(&self.build.bitcast(&parts, self.result_num(ins)?))
            }
            _ => return Ok(false),
        };
        self.define(ins, &regs).map(|()| true)
    }

    fn shuffle_components(&mut self, ins: Ins<'_>) -> Result<Vec<Reg>> {
        let both = [self.operand(ins, 2)?, self.operand(ins, 3)?].concat();
        let pick = |&index: &u32| match both.get(index as usize) {
            Some(&component) => Ok(component),
            None if index == UNDEFINED_COMPONENT => {
                Ok(self.build.undefined(both[0].num, "a component that a shuffle leaves out"))
            }
            None => malformed("OpVectorShuffle picks a component that does not exist"),
        };
        Ok(flatten(&ins.rest(4).iter().map(pick).collect::<Result<Vec<_>>>()?))
    }
}
