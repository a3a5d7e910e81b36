//! The GLSL.std.450 instructions, by the formulas that their specification gives.

use alloc::{vec, vec::Vec};
use core::f64::consts::PI;
use spirv::GlslStd450Op as Gl;

use super::{
    Decoder,
    builder::Builder,
    flatten,
    module::Ins,
    numbers::Scalar,
    pointer::Operands,
    types::{Num, Shape},
};
use crate::{
    error::{Result, malformed, unsupported},
    math::{Form, Math},
};

/// Where the operands of `OpExtInst` start.
const FIRST: usize = 4;

/// Instructions that are one function, and how many operands it takes.
fn direct(op: Gl) -> Option<(Math, usize)> {
    Some(match op {
        Gl::RoundEven => (Math::RoundEven, 1),
        Gl::Trunc => (Math::Trunc, 1),
        Gl::FAbs => (Math::FAbs, 1),
        Gl::SAbs => (Math::SAbs, 1),
        Gl::FSign => (Math::FSign, 1),
        Gl::SSign => (Math::SSign, 1),
        Gl::Floor => (Math::Floor, 1),
        Gl::Ceil => (Math::Ceil, 1),
        Gl::Sin => (Math::Sin, 1),
        Gl::Cos => (Math::Cos, 1),
        Gl::Tan => (Math::Tan, 1),
        Gl::Asin => (Math::Asin, 1),
        Gl::Acos => (Math::Acos, 1),
        Gl::Atan => (Math::Atan, 1),
        Gl::Sinh => (Math::Sinh, 1),
        Gl::Cosh => (Math::Cosh, 1),
        Gl::Tanh => (Math::Tanh, 1),
        Gl::Asinh => (Math::Asinh, 1),
        Gl::Acosh => (Math::Acosh, 1),
        Gl::Atanh => (Math::Atanh, 1),
        Gl::Exp => (Math::Exp, 1),
        Gl::Log => (Math::Log, 1),
        Gl::Exp2 => (Math::Exp2, 1),
        Gl::Log2 => (Math::Log2, 1),
        Gl::Sqrt => (Math::Sqrt, 1),
        Gl::FindILsb => (Math::FindLsb, 1),
        Gl::FindSMsb => (Math::FindSMsb, 1),
        Gl::FindUMsb => (Math::FindUMsb, 1),
        Gl::Atan2 => (Math::Atan2, 2),
        Gl::Pow => (Math::Pow, 2),
        Gl::FMin | Gl::NMin => (Math::FMin, 2),
        Gl::FMax | Gl::NMax => (Math::FMax, 2),
        Gl::UMin => (Math::UMin, 2),
        Gl::UMax => (Math::UMax, 2),
        Gl::SMin => (Math::SMin, 2),
        Gl::SMax => (Math::SMax, 2),
        Gl::Fma => (Math::FMulAdd, 3),
        _ => return None,
    })
}

impl Decoder<'_> {
    pub(super) fn glsl(&mut self, ins: Ins<'_>) -> Result<()> {
        let Some(op) = Gl::from_u32(ins.word(3)?) else {
            return unsupported(format_args!("GLSL.std.450 instruction {}", ins.word(3)?));
        };
        let result = match direct(op) {
            Some((math, 1)) => self.unary(ins, FIRST, math)?,
            Some((math, 2)) => {
                self.map(ins, FIRST, &|build, all: [_; 2]| build.function(math, &all))?
            }
            Some((math, _)) => {
                self.map(ins, FIRST, &|build, all: [_; 3]| build.math(math, &all))?
            }
            None => self.formula(ins, op)?,
        };
        self.define_components(ins, &result)
    }

    fn formula(&mut self, ins: Ins<'_>, op: Gl) -> Result<Vec<Scalar>> {
        match op {
            Gl::Round => self.map(ins, FIRST, &|build, [x]| build.round(x)),
            Gl::Fract => self.map(ins, FIRST, &|build, [x]| build.remainder(x, Math::Floor)),
            Gl::Radians => self.map(ins, FIRST, &|b, [x]| b.math_float(Math::FMul, x, PI / 180.0)),
            Gl::Degrees => self.map(ins, FIRST, &|b, [x]| b.math_float(Math::FMul, x, 180.0 / PI)),
            Gl::InverseSqrt => self.map(ins, FIRST, &|build, [x]| build.inverse_sqrt(x)),
            Gl::FClamp | Gl::NClamp => self
                .map(ins, FIRST, &|b, x| b.checked_clamp(x, [Math::FMax, Math::FMin, Math::FLt])),
            Gl::UClamp => self
                .map(ins, FIRST, &|b, x| b.checked_clamp(x, [Math::UMax, Math::UMin, Math::ULt])),
            Gl::SClamp => self
                .map(ins, FIRST, &|b, x| b.checked_clamp(x, [Math::SMax, Math::SMin, Math::SLt])),
            Gl::FMix => self.map(ins, FIRST, &|build, [x, y, share]| {
                let one = build.float(x.num, 1.0);
                let rest = build.math(Math::FSub, &[one, share]);
                build.dot(&[x, y], &[rest, share])
            }),
            Gl::Step => self.map(ins, FIRST, &|build, [edge, x]| {
                let below = build.math(Math::FLt, &[x, edge]);
                let [zero, one] = [0.0, 1.0].map(|value| build.float(x.num, value));
                build.select(below, zero, one)
            }),
            Gl::SmoothStep => self.map(ins, FIRST, &Builder::smooth_step),
            Gl::Ldexp => self.map(ins, FIRST, &|build, [x, exponent]| {
                let exponent = build.convert(exponent, Num::WORD, Form::Signed);
                build.function(Math::Ldexp, &[x, exponent])
            }),
            Gl::Modf | Gl::ModfStruct | Gl::Frexp | Gl::FrexpStruct => self.split(ins, op),
            Gl::Determinant => {
                self.square(ins, FIRST).map(|(m, n)| vec![self.build.determinant(&m, n)])
            }
            Gl::MatrixInverse => self.square(ins, FIRST).map(|(m, n)| self.build.inverse(&m, n)),
            Gl::Length | Gl::Distance | Gl::Normalize | Gl::Cross => self.geometry(ins, op),
            Gl::FaceForward | Gl::Reflect | Gl::Refract => self.optics(ins, op),
            _ => self.packing(ins, op),
        }
    }

    /// The instructions with a second result, in a structure or behind a pointer.
    fn split(&mut self, ins: Ins<'_>, op: Gl) -> Result<Vec<Scalar>> {
        let by_pointer = matches!(op, Gl::Modf | Gl::Frexp);
        let (first, second) = if matches!(op, Gl::Modf | Gl::ModfStruct) {
            let fraction = self.map(ins, FIRST, &|build, [x]| build.remainder(x, Math::Trunc))?;
            (fraction, self.unary(ins, FIRST, Math::Trunc)?)
        } else {
            let to = match &self.ty(ins.word(0)?)?.shape {
                Shape::Struct { members, .. } if members.len() == 2 => members[1].ty.num()?,
                _ => self.pointer(ins.word(FIRST + 1)?)?.at.ty.num()?,
            };
            let exponent = self.map(ins, FIRST, &|build, [x]| {
                let exponent = build.function(Math::Exponent, &[x]);
                build.convert(exponent, to, Form::Signed)
            })?;
            (self.unary(ins, FIRST, Math::Mantissa)?, exponent)
        };
        if by_pointer {
            self.store(&self.pointer(ins.word(FIRST + 1)?)?, &flatten(&second), Operands::NONE)?;
            return Ok(first);
        }
        Ok([first, second].concat())
    }

    fn geometry(&mut self, ins: Ins<'_>, op: Gl) -> Result<Vec<Scalar>> {
        let x = match op {
            Gl::Distance => {
                self.map(ins, FIRST, &|build, pair: [_; 2]| build.math(Math::FSub, &pair))?
            }
            _ => self.operand(ins, FIRST)?,
        };
        if op == Gl::Cross {
            let y = self.operand(ins, FIRST + 1)?;
            if x.len() != 3 || y.len() != 3 {
                return malformed("Cross needs two vectors of three components");
            }
            let minors = [(1, 2), (2, 0), (0, 1)];
            return Ok(minors
                .map(|(i, j)| self.build.determinant(&[x[i], x[j], y[i], y[j]], 2))
                .into());
        }
        let squared = self.build.dot(&x, &x);
        let length = self.build.approximate(Math::Sqrt, &[squared]);
        match op {
            Gl::Normalize => {
                self.map(ins, FIRST, &|build, [x]| build.math(Math::FDiv, &[x, length]))
            }
            _ => Ok(vec![length]),
        }
    }

    fn optics(&mut self, ins: Ins<'_>, op: Gl) -> Result<Vec<Scalar>> {
        let pair = if op == Gl::FaceForward { FIRST + 1 } else { FIRST };
        let cosine = self.build.dot(&self.operand(ins, pair)?, &self.operand(ins, pair + 1)?);
        if op == Gl::FaceForward {
            let facing = self.build.math_float(Math::FLt, cosine, 0.0);
            return self.map(ins, FIRST, &|build, [normal]| {
                let flipped = build.math(Math::FNeg, &[normal]);
                build.select(facing, normal, flipped)
            });
        }
        if op == Gl::Reflect {
            let factor = self.build.math_float(Math::FMul, cosine, -2.0);
            return self.map(ins, FIRST, &|b, [ray, normal]| {
                b.math(Math::FMulAdd, &[factor, normal, ray])
            });
        }
        let eta = self.build.convert(self.scalar(ins, FIRST + 2)?, cosine.num, Form::Float);
        let build = &mut self.build;
        let [minus_one, zero, one] = [-1.0, 0.0, 1.0].map(|value| build.float(cosine.num, value));
        let minus_sine_squared = build.math(Math::FMulAdd, &[cosine, cosine, minus_one]);
        let eta_squared = build.math(Math::FMul, &[eta, eta]);
        let k = build.math(Math::FMulAdd, &[eta_squared, minus_sine_squared, one]);
        let reflected = build.math(Math::FLt, &[k, zero]);
        let root = build.math(Math::Sqrt, &[k]);
        let bend = build.math(Math::FMulAdd, &[eta, cosine, root]);
        let bend = build.math(Math::FNeg, &[bend]);
        self.map(ins, FIRST, &|build, [ray, normal]| {
            let refracted = build.dot(&[eta, bend], &[ray, normal]);
            build.select(reflected, zero, refracted)
        })
    }

    fn packing(&mut self, ins: Ins<'_>, op: Gl) -> Result<Vec<Scalar>> {
        let (pack, part, form) = match op {
            Gl::PackSnorm4x8 => (true, Num::int(8), Form::Signed),
            Gl::PackUnorm4x8 => (true, Num::int(8), Form::Unsigned),
            Gl::PackSnorm2x16 => (true, Num::int(16), Form::Signed),
            Gl::PackUnorm2x16 => (true, Num::int(16), Form::Unsigned),
            Gl::PackHalf2x16 => (true, Num::HALF, Form::Float),
            Gl::UnpackSnorm4x8 => (false, Num::int(8), Form::Signed),
            Gl::UnpackUnorm4x8 => (false, Num::int(8), Form::Unsigned),
            Gl::UnpackSnorm2x16 => (false, Num::int(16), Form::Signed),
            Gl::UnpackUnorm2x16 => (false, Num::int(16), Form::Unsigned),
            Gl::UnpackHalf2x16 => (false, Num::HALF, Form::Float),
            Gl::PackDouble2x32 | Gl::UnpackDouble2x32 => {
                return Ok(self.build.bitcast(&self.operand(ins, FIRST)?, self.result_num(ins)?));
            }
            _ => return unsupported(format_args!("GLSL.std.450 {op:?}")),
        };
        if pack {
            let parts = self.map(ins, FIRST, &|build, [x]| build.encode(x, part, form))?;
            return Ok(self.build.bitcast(&parts, Num::WORD));
        }
        let parts = self.build.bitcast(&self.operand(ins, FIRST)?, part);
        Ok(parts.into_iter().map(|part| self.build.decode(part, form)).collect())
    }
}

/// The lowest value of a normalized integer, and the integer that stands for 1.
fn normalized_range(num: Num, form: Form) -> (f64, f64) {
    match form {
        Form::Signed => (-1.0, (num.all_ones() >> 1) as f64),
        _ => (0.0, num.all_ones() as f64),
    }
}

impl Builder {
    fn remainder(&mut self, x: Scalar, round: Math) -> Scalar {
        let whole = self.math(round, &[x]);
        self.math(Math::FSub, &[x, whole])
    }

    fn clamp(&mut self, [x, low, high]: [Scalar; 3], max: Math, min: Math) -> Scalar {
        let raised = self.math(max, &[x, low]);
        self.math(min, &[raised, high])
    }

    fn checked_clamp(
        &mut self,
        operands @ [_, low, high]: [Scalar; 3],
        [max, min, less]: [Math; 3],
    ) -> Scalar {
        let (result, crossed) =
            (self.clamp(operands, max, min), self.math(less, &[high, low]).low());
        self.guard(result, crossed, "a `clamp` whose lower bound is above its upper one")
    }

    fn clamp_to_one(&mut self, x: Scalar, low: f64) -> Scalar {
        let [low, high] = [low, 1.0].map(|bound| self.float(x.num, bound));
        self.clamp([x, low, high], Math::FMax, Math::FMin)
    }

    fn smooth_step(&mut self, [low, high, x]: [Scalar; 3]) -> Scalar {
        let distances = [x, high].map(|end| self.math(Math::FSub, &[end, low]));
        let ratio = self.math(Math::FDiv, &distances);
        let t = self.clamp_to_one(ratio, 0.0);
        let [slope, three] = [-2.0, 3.0].map(|value| self.float(x.num, value));
        let factor = self.math(Math::FMulAdd, &[slope, t, three]);
        let (result, crossed) =
            (self.fold(Math::FMul, &[t, t, factor]), self.math(Math::FLe, &[high, low]).low());
        self.guard(result, crossed, "a `smoothstep` whose first edge is not below its second")
    }

    /// Turns a float into a half or a normalized integer.
    fn encode(&mut self, mut x: Scalar, to: Num, form: Form) -> Scalar {
        if !to.float {
            let (low, scale) = normalized_range(to, form);
            let clamped = self.clamp_to_one(x, low);
            let scaled = self.math_float(Math::FMul, clamped, scale);
            x = self.math(Math::RoundEven, &[scaled]);
        }
        self.convert(x, to, form)
    }

    fn decode(&mut self, part: Scalar, form: Form) -> Scalar {
        let value = self.convert(part, Num::SINGLE, form);
        if part.num.float {
            return value;
        }
        let (low, scale) = normalized_range(part.num, form);
        let scaled = self.math_float(Math::FDiv, value, scale);
        self.clamp_to_one(scaled, low)
    }
}
