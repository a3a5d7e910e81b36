//! The values of constants once specialized, as far as sizes can depend on them.

use super::index::{Depth, Index, malformed};
use super::instruction::{Instruction, Words};
use crate::error::{Error, Result};
use crate::kernel::{Constant, Scalar, ScalarType};
use spirv::{Decoration, FPEncoding, Op};

/// Indices that lead from a composite to one of its scalars.
type Path = heapless::Vec<u32, 8>;

#[derive(Clone, Copy)]
pub(super) struct Evaluator<'i, 'a> {
    pub index: &'i Index<'a>,
    pub constants: &'i [Constant],
}

/// The value's bits, extended with their sign.
pub(super) fn signed(value: Scalar) -> i64 {
    let unused = 64u32.saturating_sub(value.ty().bytes() * 8);
    (value.bits().wrapping_shl(unused) as i64).wrapping_shr(unused)
}

impl Evaluator<'_, '_> {
    /// The scalar type `id`, or the components of the vector type `id`.
    pub fn scalar_type(self, id: u32) -> Result<ScalarType> {
        let mut ty = self.index.declaration(id)?;
        if ty.op == Op::TypeVector {
            ty = self.index.declaration(ty.operand(1))?;
        }
        match (ty.op, ty.operand(1), ty.operand(2)) {
            (Op::TypeBool, ..) => Ok(ScalarType::Bool),
            (Op::TypeInt, bits @ (8 | 16 | 32 | 64), 0) => Ok(ScalarType::Uint(bits as u8)),
            (Op::TypeInt, bits @ (8 | 16 | 32 | 64), _) => Ok(ScalarType::Sint(bits as u8)),
            (Op::TypeFloat, bits, encoding) if ty.operands.len() > 2 => {
                match (bits, FPEncoding::from_u32(encoding)) {
                    (16, Some(FPEncoding::BFloat16KHR)) => Ok(ScalarType::BFloat16),
                    (8, Some(FPEncoding::Float8E4M3EXT)) => Ok(ScalarType::Float8E4M3),
                    (8, Some(FPEncoding::Float8E5M2EXT)) => Ok(ScalarType::Float8E5M2),
                    _ => Err(malformed(id)),
                }
            }
            (Op::TypeFloat, bits @ (16 | 32 | 64), _) => Ok(ScalarType::Float(bits as u8)),
            // A device address.
            (Op::TypePointer | Op::TypeUntypedPointerKHR, ..) => Ok(ScalarType::Uint(64)),
            _ => Err(malformed(id)),
        }
    }

    /// The id by which the caller sets constant `id`, if that is a specialization constant.
    pub fn spec_id(self, id: u32) -> Result<Option<u32>> {
        self.index.decoration(id, Decoration::SpecId)
    }

    /// The scalar at `path` in constant `id`.
    pub fn value(self, id: u32, path: &[u32], depth: Depth) -> Result<Scalar> {
        let depth = depth.deeper()?;
        let constant = self.index.declaration(id)?;
        let literal = match constant.op {
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            Op::Constant | Op::SpecConstant => {
                u64::from(constant.operand(3)) << 32 | u64::from(constant.operand(2))
            }
            Op::ConstantNull | Op::Undef => return Ok(0u32.into()),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let (&first, rest) = path.split_first().ok_or(malformed(id))?;
                return self.value(constant.operands.skip(2).get(first as usize), rest, depth);
            }
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                let (_, rest) = path.split_first().ok_or(malformed(id))?;
                return self.value(constant.operand(2), rest, depth);
            }
            Op::SpecConstantOp => return self.operation(constant, path, depth),
            _ => return Err(malformed(id)),
        };
        let is_fixed = matches!(constant.op, Op::Constant | Op::ConstantTrue | Op::ConstantFalse);
        let spec_id = if is_fixed { None } else { self.spec_id(id)? };
        let given = self.constants.iter().find(|given| Some(given.id()) == spec_id);
        self.index.took_default.update(|took| took || spec_id.is_some() && given.is_none());
        let bits = given.map_or(literal, |given| given.value().bits());
        Ok(Scalar::from_bits(self.scalar_type(constant.operand(0))?, bits))
    }

    /// The same as a size, and whether any constant's default went into it.
    pub fn size(self, id: u32, path: &[u32]) -> Result<(u32, bool)> {
        self.index.took_default.set(false);
        let size = self.value(id, path, Depth::default())?.bits().try_into().unwrap_or(u32::MAX);
        Ok((size, self.index.took_default.get()))
    }

    fn operation(self, constant: Instruction<'_>, path: &[u32], depth: Depth) -> Result<Scalar> {
        let (id, arguments) = (constant.operand(1), constant.operands.skip(3));
        let argument = |at: usize| self.value(arguments.get(at), path, depth);
        let op = Op::from_u32(constant.operand(2)).unwrap_or(Op::Nop);
        let bits = match op {
            Op::CompositeExtract | Op::CompositeInsert | Op::VectorShuffle => {
                let (source, path) = self.source(op, arguments, path)?.ok_or(malformed(id))?;
                return self.value(source, &path, depth);
            }
            Op::Select => return argument(if argument(0)?.bits() != 0 { 1 } else { 2 }),
            Op::UConvert => argument(0)?.bits(),
            Op::SConvert => signed(argument(0)?) as u64,
            Op::SNegate => argument(0)?.bits().wrapping_neg(),
            Op::Not => !argument(0)?.bits(),
            Op::LogicalNot => argument(0)?.bits() ^ 1,
            _ => binary(op, argument(0)?, argument(1)?).ok_or_else(|| {
                Error::invalid("a size has no value with these constants: %{asked} is undefined")
                    .with_amounts(id.into(), 0)
            })?,
        };
        Ok(Scalar::from_bits(self.scalar_type(constant.operand(0))?, bits))
    }

    /// Where an operation that only moves scalars takes the one at `path` from.
    fn source(self, op: Op, arguments: Words<'_>, path: &[u32]) -> Result<Option<(u32, Path)>> {
        let (first, second, indices) = (arguments.get(0), arguments.get(1), arguments.skip(2));
        let mut from = Path::new();
        let (source, rest) = match op {
            Op::CompositeExtract => {
                from.extend(arguments.skip(1).iter().take(from.capacity()));
                (first, path)
            }
            Op::CompositeInsert => match path.split_at_checked(indices.len()) {
                Some((start, rest)) if indices.iter().eq(start.iter().copied()) => (first, rest),
                _ => (second, path),
            },
            _ => {
                let Some(&lane) = path.first() else { return Ok(None) };
                let lane = indices.get(lane as usize);
                let first_type = self.index.declaration(first)?.operand(0);
                let first_lanes = self.index.declaration(first_type)?.operand(2);
                let in_second = lane.checked_sub(first_lanes);
                from.extend([in_second.unwrap_or(lane)]);
                (if in_second.is_some() { second } else { first }, &[][..])
            }
        };
        Ok(from.extend_from_slice(rest).ok().map(|()| (source, from)))
    }
}

/// `None` where SPIR-V leaves the result undefined.
fn binary(op: Op, left: Scalar, right: Scalar) -> Option<u64> {
    let (a, b) = (left.bits(), right.bits());
    let (signed_a, signed_b) = (signed(left), signed(right));
    let shift = (b < u64::from(left.ty().bytes() * 8).min(64)).then_some(b);
    Some(match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b)?,
        Op::UMod => a.checked_rem(b)?,
        Op::SDiv => signed_a.checked_div(signed_b)? as u64,
        Op::SRem => signed_a.checked_rem(signed_b)? as u64,
        Op::SMod => match signed_a.checked_rem(signed_b)? {
            rest if rest != 0 && (rest < 0) != (signed_b < 0) => (rest + signed_b) as u64,
            rest => rest as u64,
        },
        Op::ShiftLeftLogical => a << shift?,
        Op::ShiftRightLogical => a >> shift?,
        Op::ShiftRightArithmetic => (signed_a >> shift?) as u64,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseXor => a ^ b,
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (signed_a < signed_b).into(),
        Op::SGreaterThan => (signed_a > signed_b).into(),
        Op::SLessThanEqual => (signed_a <= signed_b).into(),
        Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
        _ => return None,
    })
}
