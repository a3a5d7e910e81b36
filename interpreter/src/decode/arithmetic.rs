//! Operations that work on each component: arithmetic, logic, comparison, bits and conversion.

use alloc::vec::Vec;
use spirv::{Decoration, FPRoundingMode, Op};

use super::{Decoder, builder::Builder, module::Ins, numbers::Scalar, types::Num};
use crate::{
    code::ZERO,
    error::{Result, unsupported},
    math::{Form, Math},
};

const SMALLEST_NORMAL_HALF: f64 = 1.0 / 16384.0;

/// Operations that are one function of their two operands in order.
fn direct(op: Op) -> Option<Math> {
    Some(match op {
        Op::IAdd => Math::Add,
        Op::ISub => Math::Sub,
        Op::IMul => Math::Mul,
        Op::UDiv => Math::UDiv,
        Op::SDiv => Math::SDiv,
        Op::UMod => Math::UMod,
        Op::SRem => Math::SRem,
        Op::SMod => Math::SMod,
        Op::FAdd => Math::FAdd,
        Op::FSub => Math::FSub,
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => Math::FMul,
        Op::FDiv => Math::FDiv,
        Op::FRem => Math::FRem,
        Op::FMod => Math::FMod,
        Op::ShiftLeftLogical => Math::Shl,
        Op::ShiftRightLogical => Math::Shr,
        Op::ShiftRightArithmetic => Math::Sar,
        Op::BitwiseAnd | Op::LogicalAnd => Math::And,
        Op::BitwiseOr | Op::LogicalOr => Math::Or,
        Op::BitwiseXor => Math::Xor,
        Op::IEqual | Op::LogicalEqual => Math::Eq,
        Op::INotEqual | Op::LogicalNotEqual => Math::Ne,
        Op::ULessThan => Math::ULt,
        Op::ULessThanEqual => Math::ULe,
        Op::SLessThan => Math::SLt,
        Op::SLessThanEqual => Math::SLe,
        Op::FOrdEqual => Math::FEq,
        Op::FOrdNotEqual => Math::FNe,
        Op::FOrdLessThan => Math::FLt,
        Op::FOrdLessThanEqual => Math::FLe,
        _ => return None,
    })
}

/// The other comparisons: a function, whether its operands swap and whether its result is negated.
fn derived(op: Op) -> Option<(Math, bool, bool)> {
    Some(match op {
        Op::UGreaterThan => (Math::ULt, true, false),
        Op::UGreaterThanEqual => (Math::ULe, true, false),
        Op::SGreaterThan => (Math::SLt, true, false),
        Op::SGreaterThanEqual => (Math::SLe, true, false),
        Op::FOrdGreaterThan => (Math::FLt, true, false),
        Op::FOrdGreaterThanEqual => (Math::FLe, true, false),
        Op::FUnordEqual => (Math::FNe, false, true),
        Op::FUnordNotEqual => (Math::FEq, false, true),
        Op::FUnordLessThan => (Math::FLe, true, true),
        Op::FUnordLessThanEqual => (Math::FLt, true, true),
        Op::FUnordGreaterThan => (Math::FLe, false, true),
        Op::FUnordGreaterThanEqual => (Math::FLt, false, true),
        _ => return None,
    })
}

impl Decoder<'_> {
    pub(super) fn arithmetic(&mut self, ins: Ins<'_>) -> Result<bool> {
        let binary = direct(ins.op).map(|math| (math, false, false)).or(derived(ins.op));
        let result = if let Some((math, swap, negate)) = binary {
            // While types are being declared, a constant must stay one.
            let (folds, signs_matter) =
                (self.workgroup_size[0] == 0, !self.target.negative_remainders);
            self.map(ins, 2, &|build, [a, b]| {
                let operands = if swap { [b, a] } else { [a, b] };
                let result = match math {
                    // `OpMatrixTimesScalar`, on a cooperative matrix of integers.
                    Math::FMul if !a.num.float => build.math(Math::Mul, &operands),
                    _ if folds => build.math(math, &operands),
                    Math::SRem | Math::SMod if signs_matter => {
                        build.natural_remainder(math, operands)
                    }
                    _ => build.function(math, &operands),
                };
                if negate { build.math_bits(Math::Xor, result, 1) } else { result }
            })?
        } else if let Some(result) = self.irregular(ins)? {
            result
        } else {
            return Ok(false);
        };
        self.define_components(ins, &result).map(|()| true)
    }

    pub(super) fn unary(&mut self, ins: Ins<'_>, at: usize, math: Math) -> Result<Vec<Scalar>> {
        self.map(ins, at, &|build, [a]| build.function(math, &[a]))
    }

    fn irregular(&mut self, ins: Ins<'_>) -> Result<Option<Vec<Scalar>>> {
        Ok(Some(match ins.op {
            Op::FNegate => self.unary(ins, 2, Math::FNeg)?,
            Op::FmaKHR => self.map(ins, 2, &|build, all: [_; 3]| build.math(Math::Fma, &all))?,
            Op::IsNan => self.unary(ins, 2, Math::IsNan)?,
            Op::IsInf => self.unary(ins, 2, Math::IsInf)?,
            Op::SNegate => self.map(ins, 2, &|build, [a]| {
                let zero = build.bits(a.num, 0);
                build.math(Math::Sub, &[zero, a])
            })?,
            Op::Not => self.map(ins, 2, &|build, [a]| build.math_bits(Math::Xor, a, u64::MAX))?,
            Op::LogicalNot => self.map(ins, 2, &|build, [a]| build.math_bits(Math::Xor, a, 1))?,
            Op::Any => [self.build.fold(Math::Or, &self.operand(ins, 2)?)].into(),
            Op::All => [self.build.fold(Math::And, &self.operand(ins, 2)?)].into(),
            Op::ConvertFToS | Op::ConvertSToF | Op::SConvert => {
                self.conversion(ins, Form::Signed)?
            }
            Op::ConvertFToU | Op::ConvertUToF | Op::UConvert | Op::FConvert => {
                self.conversion(ins, Form::Unsigned)?
            }
            Op::QuantizeToF16 => self.map(ins, 2, &|build, [a]| build.quantize(a))?,
            Op::BitCount => {
                let to = self.result_num(ins)?;
                self.map(ins, 2, &|build, [a]| {
                    let count = build.math(Math::BitCount, &[a]);
                    build.convert(count, to, Form::Unsigned)
                })?
            }
            Op::BitReverse => self.map(ins, 2, &|build, [a]| {
                let full = Scalar { num: Num::int(a.num.bits.max(32)), ..a };
                let reversed = build.math(Math::BitReverse, &[full]);
                let low = build.math_bits(Math::Shr, reversed, (full.num.bits - a.num.bits).into());
                Scalar { num: a.num, ..low }
            })?,
            Op::BitFieldInsert => self.map(ins, 2, &Builder::insert_field)?,
            Op::BitFieldUExtract => {
                self.map(ins, 2, &|build, a| build.extract_field(a, Math::Shr))?
            }
            Op::BitFieldSExtract => {
                self.map(ins, 2, &|build, a| build.extract_field(a, Math::Sar))?
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                self.two_halves(ins)?
            }
            _ => return Ok(None),
        }))
    }

    fn conversion(&mut self, ins: Ins<'_>, form: Form) -> Result<Vec<Scalar>> {
        let rounding = self.module.decoration(ins.word(1)?, None, Decoration::FPRoundingMode);
        if rounding.is_some_and(|mode| mode != FPRoundingMode::RTE as u32) {
            return unsupported("an FPRoundingMode other than RTE");
        }
        let to = self.result_num(ins)?;
        self.map(ins, 2, &|build, [a]| build.checked_convert(a, to, form))
    }

    /// The operations that give a structure of a low and a high part.
    fn two_halves(&mut self, ins: Ins<'_>) -> Result<Vec<Scalar>> {
        let math = match ins.op {
            Op::IAddCarry => Math::Add,
            Op::ISubBorrow => Math::Sub,
            _ => Math::Mul,
        };
        let low = self.map(ins, 2, &|build, pair: [_; 2]| build.math(math, &pair))?;
        let high = self.map(ins, 2, &|build, [a, b]| match ins.op {
            Op::IAddCarry => {
                let sum = build.math(Math::Add, &[a, b]);
                Scalar { num: a.num, ..build.math(Math::ULt, &[sum, a]) }
            }
            Op::ISubBorrow => Scalar { num: a.num, ..build.math(Math::ULt, &[a, b]) },
            Op::UMulExtended => build.high_product(Math::UMulHigh, a, b),
            _ => build.high_product(Math::SMulHigh, a, b),
        })?;
        Ok([low, high].concat())
    }
}

impl Builder {
    /// Combines one or more values from the left.
    pub fn fold(&mut self, math: Math, values: &[Scalar]) -> Scalar {
        values[1..].iter().fold(values[0], |sum, &value| self.math(math, &[sum, value]))
    }

    fn natural_remainder(&mut self, math: Math, operands: [Scalar; 2]) -> Scalar {
        let (result, signs) = (self.function(math, &operands), self.math(Math::Or, &operands));
        let negative = self.math_bits(Math::SLt, signs, 0).low();
        self.guard(result, negative, "a remainder with a negative operand")
    }

    fn guard_field(&mut self, value: Scalar, offset: Scalar, count: Scalar) -> Scalar {
        let ends = [offset, count].map(|part| self.convert(part, Num::WORD, Form::Unsigned).low());
        let terms = [self.constant(value.num.bits), self.narrow(Math::AddSaturating, &ends)];
        let outside = self.narrow(Math::ULt, &terms);
        self.guard(value, outside, "a bit field that does not fit its value")
    }

    fn high_product(&mut self, math: Math, a: Scalar, b: Scalar) -> Scalar {
        if a.num.bits >= 32 {
            return self.math(math, &[a, b]);
        }
        let factors = [a, b].map(|factor| self.widen(factor, math.forms().0)[0]);
        let product = self.narrow(Math::Mul, &factors);
        let high = self.with_constant(Math::Shr, product, a.num.bits);
        self.shrink([high, ZERO], a.num)
    }

    fn quantize(&mut self, value: Scalar) -> Scalar {
        let half = self.convert(value, Num::HALF, Form::Float);
        let rounded = self.convert(half, value.num, Form::Float);
        let size = self.math(Math::FAbs, &[rounded]);
        let tiny = self.math_float(Math::FLt, size, SMALLEST_NORMAL_HALF);
        let zero = self.math_float(Math::FMul, rounded, 0.0);
        self.select(tiny, zero, rounded)
    }

    fn insert_field(&mut self, [base, insert, offset, count]: [Scalar; 4]) -> Scalar {
        let wide_count = self.convert(count, base.num, Form::Unsigned);
        let ones = self.math(Math::LowBits, &[wide_count]);
        let mask = self.math(Math::Shl, &[ones, offset]);
        let moved = self.math(Math::Shl, &[insert, offset]);
        let rest = self.math_bits(Math::Xor, mask, u64::MAX);
        let parts = [[base, rest], [moved, mask]].map(|pair| self.math(Math::And, &pair));
        let joined = self.math(Math::Or, &parts);
        self.guard_field(joined, offset, count)
    }

    /// Moves the field to the top, then down again with `shift`.
    fn extract_field(&mut self, [base, offset, count]: [Scalar; 3], shift: Math) -> Scalar {
        let width = self.bits(Num::WORD, base.num.bits.into());
        let down = self.math(Math::Sub, &[width, count]);
        let up = self.math(Math::Sub, &[down, offset]);
        let top = self.math(Math::Shl, &[base, up]);
        let field = self.math(shift, &[top, down]);
        let zero = self.bits(base.num, 0);
        let field = self.select(count, field, zero);
        self.guard_field(field, offset, count)
    }
}
