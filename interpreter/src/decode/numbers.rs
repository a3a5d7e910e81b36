//! Expresses numbers of every width and kind through functions of 32-bit words.

use alloc::vec::Vec;

use super::{builder::Builder, types::Num};
use crate::code::{Operation, Reg, ZERO};
use crate::math::{Form, Math};

/// A number in one or two registers; the second is [`ZERO`] up to 32 bits.
#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub num: Num,
    pub regs: [Reg; 2],
}

impl Scalar {
    pub fn new(num: Num, regs: &[Reg]) -> Self {
        Self { num, regs: [regs[0], if num.bits == 64 { regs[1] } else { ZERO }] }
    }

    pub fn word(reg: Reg) -> Self {
        Self::new(Num::WORD, &[reg])
    }

    pub fn low(self) -> Reg {
        self.regs[0]
    }
}

impl Builder {
    /// A constant of any type, from its bits.
    pub fn bits(&mut self, num: Num, bits: u64) -> Scalar {
        let bits = bits & num.all_ones();
        Scalar { num, regs: [self.constant(bits as u32), self.constant((bits >> 32) as u32)] }
    }

    pub fn float(&mut self, num: Num, value: f64) -> Scalar {
        let double = self.bits(Num::DOUBLE, value.to_bits());
        self.convert(double, num, Form::Unsigned)
    }

    fn wide(&mut self, math: Math, args @ [a, b, _]: [[Reg; 2]; 3]) -> [Reg; 2] {
        use Math::*;
        if let [Some(a), Some(b), Some(c)] = args.map(|pair| self.known_pair(pair)) {
            return self.bits(Num::int(64), math.wide(a, b, c)).regs;
        }
        // Addresses are computed with these, so they are worth doing word by word.
        let mut each = |math| [0, 1].map(|word| self.narrow(math, &[a[word], b[word]]));
        match math {
            And | Or | Xor => each(math),
            Add | Sub => {
                let [low, high] = each(math);
                let carry = self.narrow(ULt, &if math == Add { [low, b[0]] } else { [a[0], b[0]] });
                [low, self.narrow(math, &[high, carry])]
            }
            Mul => {
                let mut high = self.narrow(UMulHigh, &[a[0], b[0]]);
                for factors in [[a[0], b[1]], [a[1], b[0]]] {
                    let cross = self.narrow(Mul, &factors);
                    high = self.narrow(Add, &[high, cross]);
                }
                [self.narrow(Mul, &[a[0], b[0]]), high]
            }
            _ => {
                let [low, high] = self.compute(Operation::Wide(math), args.as_flattened(), 0);
                if math.forms().1 == Form::Bool {
                    self.facts[low as usize].most = 1;
                }
                [low, high]
            }
        }
    }

    /// A function at the width of `wide`, with no conversion.
    fn raw(&mut self, math: Math, wide: bool, args: [[Reg; 2]; 3]) -> [Reg; 2] {
        if wide { self.wide(math, args) } else { [self.narrow(math, &args.map(|a| a[0])), ZERO] }
    }

    /// Brings an 8 or 16-bit value to 32 bits.
    pub fn widen(&mut self, value: Scalar, form: Form) -> [Reg; 2] {
        let low = match (value.num.bits, value.num.float, form) {
            _ if value.num.bfloat => self.with_constant(Math::Shl, value.low(), 16),
            (16, true, _) => self.narrow(Math::FromHalf, &[value.low()]),
            (bits @ (8 | 16), false, Form::Signed) => {
                let top = self.with_constant(Math::Shl, value.low(), 32 - bits);
                self.with_constant(Math::Sar, top, 32 - bits)
            }
            _ => return value.regs,
        };
        [low, ZERO]
    }

    /// Brings the result of a 32 or 64-bit function to `num`.
    pub fn shrink(&mut self, regs: [Reg; 2], num: Num) -> Scalar {
        let low = match (num.bits, num.float) {
            _ if num.bfloat => self.narrow(Math::ToBfloat, &regs[..1]),
            (16, true) => self.narrow(Math::ToHalf, &regs[..1]),
            _ => self.trim(regs[0], num),
        };
        Scalar::new(num, &[low, regs[1]])
    }

    /// Clears the bits of a word that a narrower type lacks.
    pub fn trim(&mut self, word: Reg, num: Num) -> Reg {
        if num.bits < 32 {
            self.with_constant(Math::And, word, num.all_ones() as u32)
        } else {
            word
        }
    }

    /// `value`, or an undefined one in the lanes where `condition` is set.
    pub fn guard(&mut self, mut value: Scalar, condition: Reg, cause: &'static str) -> Scalar {
        for word in &mut value.regs[..value.num.words()] {
            let guarded = self.guard_word(*word, condition, cause);
            *word = self.trim(guarded, value.num);
        }
        value
    }

    fn flush(&mut self, value: Scalar) -> Scalar {
        let Scalar { num, regs } = value;
        if !num.float || num.bfloat || self.arithmetic.flushed & num.bits == 0 {
            return value;
        }
        if num.bits > 16 {
            return Scalar {
                num,
                regs: self.raw(Math::Flush, num.bits == 64, [regs, [ZERO; 2], [ZERO; 2]]),
            };
        }
        let [exponent, sign] =
            [0x7c00, 0x8000].map(|mask| self.with_constant(Math::And, regs[0], mask));
        Scalar::new(num, &[self.narrow(Math::Select, &[exponent, regs[0], sign])])
    }

    /// A function of one to three numbers, at the width of the first.
    pub fn math(&mut self, math: Math, operands: &[Scalar]) -> Scalar {
        let (input, output) = math.forms();
        let num = operands[0].num;
        let mut args = [[ZERO; 2]; 3];
        for (arg, &operand) in args.iter_mut().zip(operands) {
            let operand = self.flush(operand);
            *arg = self.widen(operand, input);
        }
        if let Some(rest) = self.cancelled(math, num, [args[0][0], args[1][0]]) {
            return Scalar::new(num, &[rest]);
        }
        let (math, args) = self.contracted(math, num, args).unwrap_or((math, args));
        let mut regs = self.raw(math, num.bits == 64, args);
        if matches!(math, Math::FMul | Math::FAdd | Math::FSub) && self.arithmetic.precise {
            self.facts[regs[0] as usize].precise = true;
        }
        if self.arithmetic.relaxed && output == Form::Float && num.bits == 32 {
            regs[0] = self.relax(regs[0], Num::SINGLE);
        }
        let result = match (output, math) {
            (Form::Bool, _) => return Scalar::new(Num::BOOL, &regs),
            (_, Math::And | Math::Or | Math::Xor) => return Scalar { num, regs },
            (Form::Float, _) => self.shrink(regs, Num { float: true, ..num }),
            _ => self.shrink(regs, Num::int(num.bits)),
        };
        self.flush(result)
    }

    /// The arguments of `reg`, if `math` computed it and the kernel lets that be rearranged.
    fn loosely_made_by(&self, math: Math, reg: Reg) -> Option<[Reg; 3]> {
        let reg = self.made_by(Math::Flush, reg).map_or(reg, |args| args[0]);
        self.made_by(math, reg).filter(|_| !self.facts[reg as usize].precise)
    }

    /// What is left of `(a + b) - b` or `(a - b) + b`, where the target rearranges as it fuses.
    fn cancelled(&self, math: Math, num: Num, [left, right]: [Reg; 2]) -> Option<Reg> {
        let beside = |inner, sum, term| {
            let [a, b, _] = self.loosely_made_by(inner, sum)?;
            (b == term).then_some(a).or((a == term && inner == Math::FAdd).then_some(b))
        };
        match math {
            _ if !self.arithmetic.fused || self.arithmetic.precise || num.bits != 32 => None,
            Math::FSub => beside(Math::FAdd, left, right),
            Math::FAdd => beside(Math::FSub, left, right).or(beside(Math::FSub, right, left)),
            _ => None,
        }
    }

    /// The multiply-add that rounds once, where the target fuses.
    fn contracted(
        &mut self,
        math: Math,
        num: Num,
        args: [[Reg; 2]; 3],
    ) -> Option<(Math, [[Reg; 2]; 3])> {
        match math {
            _ if !self.arithmetic.fused || self.arithmetic.precise => return None,
            Math::FMulAdd => return Some((Math::Fma, args)),
            Math::FAdd | Math::FSub if num.bits == 32 => {}
            _ => return None,
        }
        let factors = |side: usize| Some((side, self.loosely_made_by(Math::FMul, args[side][0])?));
        let (side, [x, y, _]) = factors(0).or(factors(1))?;
        let mut terms = [x, y, args[1 - side][0]];
        if math == Math::FSub {
            let negated = &mut terms[if side == 0 { 2 } else { 0 }];
            *negated = self.narrow(Math::FNeg, &[*negated]);
        }
        Some((Math::Fma, terms.map(|term| [term, ZERO])))
    }

    pub fn math_bits(&mut self, math: Math, a: Scalar, bits: u64) -> Scalar {
        let b = self.bits(a.num, bits);
        self.math(math, &[a, b])
    }

    pub fn math_float(&mut self, math: Math, a: Scalar, value: f64) -> Scalar {
        let b = self.float(a.num, value);
        self.math(math, &[a, b])
    }

    pub fn select(&mut self, condition: Scalar, yes: Scalar, no: Scalar) -> Scalar {
        let pick =
            |i: usize| self.narrow(Math::Select, &[condition.low(), yes.regs[i], no.regs[i]]);
        let mut regs = [ZERO; 2];
        regs.iter_mut().zip((0..yes.num.words()).map(pick)).for_each(|(reg, picked)| *reg = picked);
        Scalar { num: yes.num, regs }
    }

    /// Converts by value; `form` says whether the integers involved are signed.
    pub fn convert(&mut self, value: Scalar, to: Num, form: Form) -> Scalar {
        let signed = form == Form::Signed;
        let (from_wide, to_wide) = (value.num.bits == 64, to.bits == 64);
        let value = self.flush(value);
        let mut regs = self.widen(value, form);
        if to_wide && !from_wide {
            if value.num.float {
                regs = self.wide(Math::FromSingle, [regs, [ZERO; 2], [ZERO; 2]]);
            } else if signed {
                regs[1] = self.with_constant(Math::Sar, regs[0], 31);
            }
        }
        let math = match (value.num.float, to.float) {
            (true, true) if from_wide && !to_wide => Math::ToSingle,
            (true, true) | (false, false) => {
                let result = self.shrink(regs, to);
                return self.flush(result);
            }
            (true, false) => [Math::FToU, Math::FToS][usize::from(signed)],
            (false, true) if to_wide => [Math::UToFloat, Math::SToFloat][usize::from(signed)],
            (false, true) => [Math::UToSingle, Math::SToSingle][usize::from(signed)],
        };
        let regs = self.raw(math, from_wide || to_wide, [regs, [ZERO; 2], [ZERO; 2]]);
        let result = self.shrink(regs, to);
        self.flush(result)
    }

    /// Reads the bits of `parts`, lowest first, as values of another type.
    pub fn bitcast(&mut self, parts: &[Scalar], to: Num) -> Vec<Scalar> {
        let piece = to.bits.clamp(8, 32);
        let mut pieces = Vec::new();
        let mut filled = 0;
        for part in parts {
            let size = part.num.bits.clamp(8, 32);
            for &word in &part.regs[..part.num.words()] {
                for start in (0..size).step_by(piece as usize) {
                    let mut bits = self.with_constant(Math::Shr, word, start);
                    if piece < size {
                        bits = self.shrink([bits, ZERO], Num::int(piece)).low();
                    }
                    bits = self.with_constant(Math::Shl, bits, filled);
                    let earlier = if filled == 0 { None } else { pieces.pop() };
                    pieces.push(self.narrow(Math::Or, &[earlier.unwrap_or(ZERO), bits]));
                    filled = (filled + size) % piece;
                }
            }
        }
        pieces.chunks_exact(to.words()).map(|regs| Scalar::new(to, regs)).collect()
    }
}
