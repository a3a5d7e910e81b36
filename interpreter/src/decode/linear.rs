//! Dot products and matrices, expanded into scalar operations. A matrix is its columns in a row.

use alloc::{vec, vec::Vec};
use spirv::Op;

use super::{Decoder, builder::Builder, module::Ins, numbers::Scalar, types::Num};
use crate::{
    error::{Result, malformed},
    math::{Form, Math},
};

impl Decoder<'_> {
    pub(super) fn linear(&mut self, ins: Ins<'_>) -> Result<bool> {
        let result = match ins.op {
            Op::Transpose => {
                let (matrix, columns) = (self.operand(ins, 2)?, self.columns(ins, 2)?);
                (0..matrix.len() / columns).flat_map(|at| row(&matrix, columns, at)).collect()
            }
            Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
                self.product(ins, self.columns(ins, 2)?)?
            }
            Op::Dot if self.result_num(ins)? != self.scalar(ins, 2)?.num => {
                let to = self.result_num(ins)?;
                let [a, b] = [self.operand(ins, 2)?, self.operand(ins, 3)?].map(|side| {
                    side.into_iter()
                        .map(|part| self.build.convert(part, to, Form::Float))
                        .collect::<Vec<_>>()
                });
                vec![self.build.dot(&a, &b)]
            }
            Op::Dot | Op::VectorTimesMatrix => self.product(ins, self.operand(ins, 2)?.len())?,
            Op::OuterProduct => self.product(ins, 1)?,
            Op::SDot | Op::SDotAccSat => self.integer_dot(ins, [Form::Signed; 2])?,
            Op::UDot | Op::UDotAccSat => self.integer_dot(ins, [Form::Unsigned; 2])?,
            Op::SUDot | Op::SUDotAccSat => self.integer_dot(ins, [Form::Signed, Form::Unsigned])?,
            _ => return Ok(false),
        };
        self.define_components(ins, &result).map(|()| true)
    }

    fn columns(&self, ins: Ins<'_>, at: usize) -> Result<usize> {
        Ok(self.value(ins.word(at)?)?.ty.parts().max(1) as usize)
    }

    /// The matrix product of two operands, where the first has `inner` columns.
    fn product(&mut self, ins: Ins<'_>, inner: usize) -> Result<Vec<Scalar>> {
        let (left, right) = (self.operand(ins, 2)?, self.operand(ins, 3)?);
        if left.len().max(right.len()) > 16 {
            return malformed("a product needs vectors or matrices");
        }
        let mut result = Vec::new();
        for column in right.chunks(inner) {
            for at in 0..left.len() / inner {
                result.push(self.build.dot(&row(&left, inner, at), column));
            }
        }
        Ok(result)
    }

    fn integer_dot(&mut self, ins: Ins<'_>, forms: [Form; 2]) -> Result<Vec<Scalar>> {
        let to = self.result_num(ins)?;
        let mut sides = [self.operand(ins, 2)?, self.operand(ins, 3)?];
        let packed =
            |side: &Vec<Scalar>| side.len() == 1 || side.len() == 4 && side[0].num.bits == 8;
        let mut sum = if sides.iter().all(packed) {
            let words = sides.map(|side| self.build.bitcast(&side, Num::WORD)[0].low());
            let math = match forms {
                [Form::Signed, Form::Signed] => Math::SDot,
                [Form::Signed, _] => Math::SUDot,
                _ => Math::UDot,
            };
            let sum = Scalar::word(self.build.narrow(math, &words));
            self.build.convert(sum, to, forms[0])
        } else {
            for (side, form) in sides.iter_mut().zip(forms) {
                side.iter_mut().for_each(|part| *part = self.build.convert(*part, to, form));
            }
            let pairs = sides[0].iter().zip(&sides[1]);
            let products: Vec<_> =
                pairs.map(|(&a, &b)| self.build.math(Math::Mul, &[a, b])).collect();
            self.build.fold(Math::Add, &products)
        };
        if matches!(ins.op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat) {
            sum = self.build.add_saturating(sum, self.scalar(ins, 4)?, forms[0]);
        }
        Ok(vec![sum])
    }

    /// The components of a square matrix and its order.
    pub(super) fn square(&self, ins: Ins<'_>, at: usize) -> Result<(Vec<Scalar>, usize)> {
        let (matrix, order) = (self.operand(ins, at)?, self.columns(ins, at)?);
        if order < 2 || matrix.len() != order * order {
            return malformed("a square matrix was expected");
        }
        Ok((matrix, order))
    }
}

fn row(matrix: &[Scalar], columns: usize, at: usize) -> Vec<Scalar> {
    matrix[at..].iter().step_by(matrix.len() / columns).copied().collect()
}

impl Builder {
    /// Neither side is empty.
    pub fn dot(&mut self, a: &[Scalar], b: &[Scalar]) -> Scalar {
        let first = self.math(Math::FMul, &[a[0], b[0]]);
        a.iter().zip(b).skip(1).fold(first, |sum, (&a, &b)| self.math(Math::FMulAdd, &[a, b, sum]))
    }

    pub fn determinant(&mut self, matrix: &[Scalar], order: usize) -> Scalar {
        if order == 1 {
            return matrix[0];
        }
        let cofactors: Vec<_> =
            (0..order).map(|row| self.cofactor(matrix, order, 0, row)).collect();
        self.dot(matrix, &cofactors)
    }

    fn cofactor(&mut self, matrix: &[Scalar], order: usize, column: usize, row: usize) -> Scalar {
        let others = (0..matrix.len()).filter(|at| at / order != column && at % order != row);
        let minor = self.determinant(&others.map(|at| matrix[at]).collect::<Vec<_>>(), order - 1);
        if (column + row) % 2 == 1 { self.math(Math::FNeg, &[minor]) } else { minor }
    }

    pub fn inverse(&mut self, matrix: &[Scalar], order: usize) -> Vec<Scalar> {
        let determinant = self.determinant(matrix, order);
        let singular = self.math_bits(Math::FEq, determinant, 0).low();
        let entry = |at| {
            let cofactor = self.cofactor(matrix, order, at % order, at / order);
            let entry = self.math(Math::FDiv, &[cofactor, determinant]);
            self.guard(entry, singular, "the inverse of a singular matrix")
        };
        (0..matrix.len()).map(entry).collect()
    }

    pub fn add_saturating(&mut self, a: Scalar, b: Scalar, form: Form) -> Scalar {
        let sum = self.math(Math::Add, &[a, b]);
        let (overflow, limit) = if form == Form::Signed {
            let flips = [a, b].map(|term| self.math(Math::Xor, &[term, sum]));
            let both = self.math(Math::And, &flips);
            let sign = self.math_bits(Math::Sar, a, (a.num.bits - 1).into());
            (
                self.math_bits(Math::SLt, both, 0),
                self.math_bits(Math::Xor, sign, a.num.all_ones() >> 1),
            )
        } else {
            (self.math(Math::ULt, &[sum, a]), self.bits(a.num, u64::MAX))
        };
        self.select(overflow, limit, sum)
    }
}
