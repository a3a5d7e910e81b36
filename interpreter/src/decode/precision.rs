//! Functions with a domain and a precision: where their results are undefined, and how wrong Vulkan
//! lets them be ("Precision of Individual Operations").

use core::f64::consts::PI;

use super::{builder::Builder, numbers::Scalar, types::Num};
use crate::code::{Reg, ZERO};
use crate::math::{Form, Math};

impl Builder {
    /// [`Self::math`], undefined where SPIR-V or Vulkan say so, and as imprecise as the target is.
    pub fn function(&mut self, math: Math, operands: &[Scalar]) -> Scalar {
        let result = self.approximate(math, operands);
        match self.outside_domain(math, operands, result) {
            Some((outside, cause)) => self.guard(result, outside, cause),
            None => result,
        }
    }

    fn below(&mut self, x: Scalar, limit: f64) -> Reg {
        self.math_float(Math::FLt, x, limit).low()
    }

    fn is_zero(&mut self, x: Scalar) -> Reg {
        self.math_bits(if x.num.float { Math::FEq } else { Math::Eq }, x, 0).low()
    }

    fn outside_domain(
        &mut self,
        math: Math,
        operands: &[Scalar],
        result: Scalar,
    ) -> Option<(Reg, &'static str)> {
        use Math::*;
        let (x, y) = (operands[0], operands[operands.len() - 1]);
        Some(match math {
            UDiv => (self.is_zero(y), "a division by zero"),
            UMod | FRem | FMod => (self.is_zero(y), "the remainder of a division by zero"),
            SDiv | SRem | SMod => {
                let least = self.math_bits(Eq, x, 1 << (x.num.bits - 1)).low();
                let (by_minus_one, by_zero) =
                    (self.math_bits(Eq, y, u64::MAX).low(), self.is_zero(y));
                let overflows = self.narrow(And, &[least, by_minus_one]);
                (
                    self.narrow(Or, &[by_zero, overflows]),
                    "a signed division by zero, or one that overflows",
                )
            }
            Shl | Shr | Sar => {
                let widest = self.bits(y.num, u64::from(x.num.bits) - 1);
                (
                    self.math(ULt, &[widest, y]).low(),
                    "a shift by the whole width of its value, or more",
                )
            }
            Sqrt => (self.below(x, 0.0), "the square root of a negative number"),
            Log | Log2 => (self.below(x, 0.0), "the logarithm of a negative number"),
            Acosh => (self.below(x, 1.0), "`acosh` of less than 1"),
            Asin | Acos | Atanh => {
                let sides = [self.float(x.num, 1.0), self.math(FAbs, &[x])];
                match math {
                    Atanh => (
                        self.math(FLe, &sides).low(),
                        "`atanh` of a number that is not between -1 and 1",
                    ),
                    _ => (
                        self.math(FLt, &sides).low(),
                        "`asin` or `acos` of a number outside -1 to 1",
                    ),
                }
            }
            Atan2 => {
                let zeros = [self.is_zero(x), self.is_zero(y)];
                (self.narrow(And, &zeros), "`atan` of two zeros")
            }
            Pow => {
                let both = [self.is_zero(x), self.math_float(FLe, y, 0.0).low()];
                let either = [self.below(x, 0.0), self.narrow(And, &both)];
                (
                    self.narrow(Or, &either),
                    "`pow` of a negative base, or of zero to a power that is not positive",
                )
            }
            Ldexp => {
                let infinite = [result, x].map(|value| self.math(IsInf, &[value]).low());
                let overflows = self.narrow(ULt, &[infinite[1], infinite[0]]);
                let most = match x.num.bits {
                    16 => 16,
                    32 => 128,
                    _ => 1024,
                };
                let most = self.constant(most);
                let either = [overflows, self.narrow(SLt, &[most, y.low()])];
                (
                    self.narrow(Or, &either),
                    "an `ldexp` that overflows, or whose exponent is too large",
                )
            }
            Mantissa | Exponent => {
                let special = [IsInf, IsNan].map(|test| self.math(test, &[x]).low());
                (self.narrow(Or, &special), "`frexp` of an infinity or a NaN")
            }
            _ => return None,
        })
    }

    /// A conversion by value, undefined where a float does not fit the integer.
    pub fn checked_convert(&mut self, value: Scalar, to: Num, form: Form) -> Scalar {
        let result = self.convert(value, to, form);
        if !value.num.float || to.float {
            return result;
        }
        let (wide, digits) =
            if value.num.bits == 64 { (Num::DOUBLE, 53) } else { (Num::SINGLE, 24) };
        let (value, signed) = (self.convert(value, wide, form), form == Form::Signed);
        let end = libm::ldexp(1.0, to.bits as i32 - i32::from(signed));
        // Fractions are cut off, so all above the next lower integer fits, if the float can hold that.
        let (low, compare) = match signed {
            false => (-1.0, Math::FLt),
            true if to.bits < digits => (-end - 1.0, Math::FLt),
            true => (-end, Math::FLe),
        };
        let low = self.float(wide, low);
        let within = [self.math(compare, &[low, value]).low(), self.below(value, end)];
        let fits = self.narrow(Math::And, &within);
        let outside = self.not(fits);
        self.guard(result, outside, "the conversion of a float that the integer type cannot hold")
    }

    pub fn inverse_sqrt(&mut self, x: Scalar) -> Scalar {
        let quotient = [self.float(x.num, 1.0), self.math(Math::Sqrt, &[x])];
        let exact = self.math(Math::FDiv, &quotient);
        let (result, negative) = (self.off_by_ulps(exact, 2.0), self.below(x, 0.0));
        self.guard(result, negative, "the square root of a negative number")
    }

    /// `round`, whose halves go whichever way the device likes.
    pub fn round(&mut self, x: Scalar) -> Scalar {
        let even = self.math(Math::RoundEven, &[x]);
        if self.arithmetic.imprecision.is_none_or(|seed| seed % 2 == 0) {
            return even;
        }
        // Both steps are exact, and for a half they give its other neighbour.
        let rest = self.math(Math::FSub, &[x, even]);
        let (odd, size) = (self.math(Math::FAdd, &[x, rest]), self.math(Math::FAbs, &[rest]));
        let is_half = self.math_float(Math::FEq, size, 0.5);
        self.select(is_half, odd, even)
    }

    /// Moves a result by `error`, to a side that depends on it and on the seed.
    fn off_by(&mut self, value: Scalar, error: Reg) -> Scalar {
        let Some(seed) = self.arithmetic.imprecision.filter(|_| value.num.bits < 64) else {
            return value;
        };
        let args = [self.widen(value, Form::Float)[0], error, self.constant(seed)];
        let strayed = self.narrow(Math::Stray, &args);
        self.shrink([strayed, ZERO], value.num)
    }

    /// `ulps` units in the last place of `value`, less the one that rounding has used up.
    fn error_of(&mut self, value: Scalar, ulps: Scalar) -> Reg {
        let single = self.widen(value, Form::Float)[0];
        let power = self.with_constant(Math::And, single, f32::INFINITY.to_bits());
        let spare = self.math_float(Math::FSub, ulps, 1.0);
        let relative = self.math_float(
            Math::FMul,
            spare,
            libm::ldexp(1.0, if value.num.bits == 16 { -10 } else { -23 }),
        );
        self.narrow(Math::FMul, &[power, relative.low()])
    }

    fn off_by_ulps(&mut self, value: Scalar, ulps: f64) -> Scalar {
        let ulps = self.float(Num::SINGLE, ulps);
        let error = self.error_of(value, ulps);
        self.off_by(value, error)
    }

    /// A function with all the error that its precision allows, or by the formula that it inherits it from.
    pub fn approximate(&mut self, math: Math, operands: &[Scalar]) -> Scalar {
        use Math::*;
        let (x, y, exact) = (operands[0], operands[operands.len() - 1], self.math(math, operands));
        if self.arithmetic.imprecision.is_none() || !x.num.float || x.num.bfloat || x.num.bits == 64
        {
            return exact;
        }
        let (half, single) = (x.num.bits == 16, self.convert(x, Num::SINGLE, Form::Float));
        let (one, size) = (self.float(x.num, 1.0), self.math(FAbs, &[single]));
        // A little under 2^power, to leave room for rounding.
        let nearly = |power| libm::ldexp(0.75, power);
        match math {
            // As devices do it, through the reciprocal. Outside this range that would overflow.
            FDiv => {
                let [dividend, divisor] =
                    [x, y].map(|part| self.convert(part, Num::SINGLE, Form::Float));
                let one = self.float(Num::SINGLE, 1.0);
                let reciprocal = self.math(FDiv, &[one, divisor]);
                let (product, size) =
                    (self.math(FMul, &[dividend, reciprocal]), self.math(FAbs, &[reciprocal]));
                let finite = self.math_float(FLt, size, f64::INFINITY);
                let product = self.convert(product, x.num, Form::Float);
                self.select(finite, product, exact)
            }
            FMod | FRem => {
                let quotient = self.approximate(FDiv, &[x, y]);
                let whole = self.math(if math == FMod { Floor } else { Trunc }, &[quotient]);
                let taken = self.math(FMul, &[y, whole]);
                self.math(FSub, &[x, taken])
            }
            Exp | Exp2 => {
                let terms = [
                    size,
                    self.float(Num::SINGLE, 2.0),
                    self.float(Num::SINGLE, if half { 1.0 } else { 3.0 }),
                ];
                let ulps = self.math(FMulAdd, &terms);
                let error = self.error_of(exact, ulps);
                self.off_by(exact, error)
            }
            Log | Log2 => {
                let within = [self.math_float(FLe, size, 2.0).low(), self.below(size, 0.5)];
                let near_one = self.narrow(ULt, &[within[1], within[0]]);
                let [absolute, ulps] = [nearly(if half { -7 } else { -21 }), 3.0]
                    .map(|it| self.float(Num::SINGLE, it));
                let relative = self.error_of(exact, ulps);
                let error = self.narrow(Select, &[near_one, absolute.low(), relative]);
                self.off_by(exact, error)
            }
            // Past pi no precision is promised, and the error grows with the argument.
            Sin | Cos => {
                let turns = self.math_float(FMul, size, 1.0 / (256.0 * PI));
                let factor = self.math_float(FMax, turns, 1.0);
                let error = self.math_float(FMul, factor, nearly(if half { -7 } else { -11 }));
                self.off_by(exact, error.low())
            }
            Asin | Acos | Atan | Atan2 => self.off_by_ulps(exact, if half { 5.0 } else { 4096.0 }),
            Sqrt => self.off_by_ulps(exact, 3.0),
            Pow => {
                let logarithm = self.approximate(Log2, &[x]);
                let exponent = self.math(FMul, &[y, logarithm]);
                self.approximate(Exp2, &[exponent])
            }
            Tan | Tanh => {
                let parts = if math == Tan { [Sin, Cos] } else { [Sinh, Cosh] };
                let parts = parts.map(|part| self.approximate(part, &[x]));
                self.math(FDiv, &parts)
            }
            Sinh | Cosh => {
                let powers =
                    [x, self.math(FNeg, &[x])].map(|exponent| self.approximate(Exp, &[exponent]));
                let twice = self.math(if math == Sinh { FSub } else { FAdd }, &powers);
                self.math_float(FMul, twice, 0.5)
            }
            Asinh | Acosh => {
                let term = self.float(x.num, if math == Asinh { 1.0 } else { -1.0 });
                let square = self.math(FMulAdd, &[x, x, term]);
                let root = self.approximate(Sqrt, &[square]);
                let sum = self.math(FAdd, &[x, root]);
                self.approximate(Log, &[sum])
            }
            Atanh => {
                let parts = [FAdd, FSub].map(|part| self.math(part, &[one, x]));
                let quotient = self.approximate(FDiv, &parts);
                let twice = self.approximate(Log, &[quotient]);
                self.math_float(FMul, twice, 0.5)
            }
            _ => exact,
        }
    }

    /// Leaves a 32-bit value with the 16 bits that `RelaxedPrecision` promises.
    pub fn relax(&mut self, word: Reg, num: Num) -> Reg {
        if num.float {
            return self.narrow(Math::RoundToHalf, &[word]);
        }
        let short = self.shrink([word, ZERO], Num::int(16));
        self.widen(short, if num.signed { Form::Signed } else { Form::Unsigned })[0]
    }
}
