//! Functions of words, folded and simplified as they are emitted. Each result gets an upper bound,
//! which makes most masks and bounds checks needless.
//!
//! Folding is also how `OpSpecConstantOp` is evaluated.

use super::builder::Builder;
use crate::code::{Reg, ZERO};
use crate::math::{Form, Math};
use crate::taint::downwards;

const SIGN: u32 = 1 << 31;

impl Builder {
    /// A function of whole words.
    pub fn narrow(&mut self, math: Math, operands: &[Reg]) -> Reg {
        use Math::*;
        let mut args = [ZERO; 3];
        args[..operands.len()].copy_from_slice(operands);
        if let [Some(a), Some(b), Some(c)] = args.map(|reg| self.known(reg)) {
            return self.constant(math.narrow(a, b, c));
        }
        let commutes =
            matches!(math, Add | AddSaturating | Mul | And | Or | Xor | UMin | UMax | Eq | Ne);
        if commutes && self.known(args[0]).is_some() {
            args.swap(0, 1);
        }
        // Adding nothing is how an offset is known to be constant, so that is always seen through.
        if !self.simplifies && math != AddSaturating {
            return self.formula(
                math,
                args,
                if math.forms().1 == Form::Bool { 1 } else { u32::MAX },
            );
        }
        if let Some(simpler) = self.by_identity(math, args).or_else(|| self.by_bounds(math, args)) {
            return simpler;
        }
        let (math, args) = self.fused(math, args).unwrap_or((math, args));
        if let Some(simpler) = self.straight_from_source(math, args) {
            return simpler;
        }
        match self.bound(math, args) {
            0 => ZERO,
            most => self.formula(math, args, most),
        }
    }

    pub fn with_constant(&mut self, math: Math, a: Reg, b: u32) -> Reg {
        let b = self.constant(b);
        self.narrow(math, &[a, b])
    }

    pub fn not(&mut self, condition: Reg) -> Reg {
        self.with_constant(Math::Xor, condition, 1)
    }

    /// `reg` as another register plus a constant.
    pub fn split_sum(&self, reg: Reg) -> Option<(Reg, u32)> {
        let [rest, constant, _] = self.made_by(Math::Add, reg)?;
        Some((rest, self.known(constant)?))
    }

    fn by_identity(&mut self, math: Math, [a, b, c]: [Reg; 3]) -> Option<Reg> {
        use Math::*;
        Some(match (math, self.known(b)) {
            (Select, _) if b == c => b,
            (Select, _) => [c, b][usize::from(self.known(a)? != 0)],
            (Add | AddSaturating | Or | Xor | Shl | Shr | Sar, Some(0)) | (Mul | UDiv, Some(1)) => {
                a
            }
            (Sub, Some(by)) => self.with_constant(Add, a, by.wrapping_neg()),
            (Add, Some(by)) => {
                let (rest, earlier) = self.split_sum(a)?;
                self.with_constant(Add, rest, earlier.wrapping_add(by))
            }
            // Constants move outwards, so that neighbouring indices share the rest.
            (Add, None) => {
                let split = |(sum, other)| self.split_sum(sum).map(|(rest, by)| (rest, other, by));
                let (rest, other, by) = [(a, b), (b, a)].into_iter().find_map(split)?;
                let [rest, other] = [rest, self.split_sum(other).map_or(other, |(rest, _)| rest)];
                let both = [a, b].into_iter().filter_map(|sum| self.split_sum(sum));
                let by = both.map(|(_, by)| by).reduce(u32::wrapping_add).unwrap_or(by);
                let sum = self.narrow(Add, &[rest.min(other), rest.max(other)]);
                self.with_constant(Add, sum, by)
            }
            (Mul, Some(factor)) => {
                let (rest, by) = self.split_sum(a)?;
                let product = self.narrow(Mul, &[rest, b]);
                self.with_constant(Add, product, by.wrapping_mul(factor))
            }
            (UDiv, Some(by)) if by.is_power_of_two() => self.with_constant(Shr, a, by.ilog2()),
            (UMod, Some(by)) if by.is_power_of_two() => self.with_constant(And, a, by - 1),
            (FromHalf, _) => match self.made_by(And, a) {
                Some([wider, mask, _]) if self.known(mask) == Some(0xffff) => {
                    self.narrow(FromHalf, &[wider])
                }
                _ => self.narrow(RoundToHalf, &self.made_by(ToHalf, a)?),
            },
            (ToHalf, _) => self.narrow(ToHalf, &self.made_by(RoundToHalf, a)?),
            (Flush | RoundToHalf, _) => self.made_by(math, a).map(|_| a)?,
            _ => return None,
        })
    }

    fn by_bounds(&mut self, math: Math, [a, b, c]: [Reg; 3]) -> Option<Reg> {
        use Math::*;
        let (most, most_b) = (self.most(a), self.most(b));
        let natural = most < SIGN && most_b < SIGN;
        Some(match (math, self.known(a), self.known(b)) {
            (And, _, Some(mask)) if downwards(most.into()) as u32 & !mask == 0 => a,
            (UMin, _, Some(limit)) if most <= limit => a,
            (UMod, _, Some(limit)) if most < limit => a,
            (ULt, _, Some(limit)) if most < limit => self.constant(1),
            (ULe, _, Some(limit)) if most <= limit => self.constant(1),
            (ULt, Some(least), _) if most_b <= least => ZERO,
            (ULe, Some(least), _) if most_b < least => ZERO,
            (Eq, _, Some(value)) if most < value => ZERO,
            (Scale | Reach, _, Some(count)) if most < count => self.narrow(Mul, &[a, c]),
            (AddSaturating, ..) if most.checked_add(most_b).is_some() => self.narrow(Add, &[a, b]),
            (SLt, ..) if natural => self.narrow(ULt, &[a, b]),
            (SLe, ..) if natural => self.narrow(ULe, &[a, b]),
            (SDiv, ..) if natural => self.narrow(UDiv, &[a, b]),
            (SRem | SMod, ..) if natural => self.narrow(UMod, &[a, b]),
            (Sar, ..) if most < SIGN => self.narrow(Shr, &[a, b]),
            (UToSingle, ..) if most < SIGN => self.narrow(SToSingle, &[a]),
            _ => return None,
        })
    }

    /// One function that does the work of two.
    fn fused(&self, math: Math, [a, b, _]: [Reg; 3]) -> Option<(Math, [Reg; 3])> {
        let join = |inner, joined, (first, second)| {
            self.made_by(inner, first).map(|[x, y, _]| (joined, [x, y, second]))
        };
        match math {
            Math::And => join(Math::Shr, Math::Field, (a, b)),
            Math::SToSingle => {
                let field = |(math, fused)| self.made_by(math, a).map(|args| (fused, args));
                [(Math::Field, Math::FieldToSingle), (Math::SField, Math::SFieldToSingle)]
                    .into_iter()
                    .find_map(field)
            }
            Math::Sar => join(Math::Shl, Math::SField, (a, b)),
            Math::Add if self.known(b).is_none() => {
                [(a, b), (b, a)].into_iter().find_map(|pair| join(Math::Mul, Math::MulAdd, pair))
            }
            Math::FAdd => {
                [(b, a), (a, b)].into_iter().find_map(|pair| join(Math::FMul, Math::FMulAdd, pair))
            }
            _ => None,
        }
    }

    /// The lowest bits of `reg` as bits of another register: that one, where they start, and their number.
    fn low_bits(&self, reg: Reg) -> Option<(Reg, u32, u32)> {
        let (math, [source, b, c]) = self.facts[reg as usize].formula?;
        match (math, self.known(b)?, self.known(c)?) {
            (Math::And, mask, _) => Some((source, 0, mask.trailing_ones())),
            (Math::Shr, down @ ..32, _) => Some((source, down, 32 - down)),
            (Math::Field, down @ ..32, mask) => {
                Some((source, down, mask.trailing_ones().min(32 - down)))
            }
            (Math::SField, up, down @ ..32) => Some((source, down.checked_sub(up)?, 32 - down)),
            _ => None,
        }
    }

    /// A field of a field is a field of the whole. Unpacking bytes makes many of these.
    fn straight_from_source(&mut self, math: Math, [a, b, c]: [Reg; 3]) -> Option<Reg> {
        let (source, start, count) = self.low_bits(a)?;
        let fits = |down: u32, mask: u32| {
            down < 32 && down + (32 - mask.leading_zeros()) <= count && mask != 0
        };
        let (down, mask) = match (math, self.known(b)?, self.known(c)?) {
            (Math::And, mask, _) if fits(0, mask) => (0, mask),
            (Math::Field, down, mask) if fits(down, mask) => (down, mask),
            (Math::SField, up, down @ ..32) if up <= down && 32 - up <= count => {
                let up = self.constant(up - start);
                return Some(self.formula(Math::SField, [source, up, c], u32::MAX));
            }
            _ => return None,
        };
        let args = [source, self.constant(start + down), self.constant(mask)];
        Some(self.formula(Math::Field, args, self.bound(Math::Field, args)))
    }

    fn bound(&self, math: Math, args: [Reg; 3]) -> u32 {
        use Math::*;
        let [a, b, c] = args.map(|reg| self.most(reg));
        let right = self.known(args[1]);
        let shifted = || a >> right.map_or(0, |by| by % 32);
        let most = match math {
            _ if math.forms().1 == Form::Bool => Some(1),
            Select => Some(b.max(c)),
            And | UMin => Some(a.min(b)),
            UMax => Some(a.max(b)),
            Or | Xor => Some(downwards(a.max(b).into()) as u32),
            Add => a.checked_add(b),
            Mul => a.checked_mul(b),
            MulAdd => a.checked_mul(b).and_then(|product| product.checked_add(c)),
            Shl => 1u32.checked_shl(b).and_then(|factor| a.checked_mul(factor)),
            Shr => Some(shifted()),
            Field => Some(shifted().min(c)),
            UDiv => right.and_then(|by| a.checked_div(by)),
            UMod => right.and_then(|by| by.checked_sub(1)),
            BitCount => Some(32),
            ToHalf | ToBfloat => Some(0xffff),
            _ => None,
        };
        most.unwrap_or(u32::MAX)
    }
}
