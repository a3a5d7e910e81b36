//! Sizes and offsets of types: explicit ones in push constants, Vulkan's bound in shared memory.
//!
//! Sums saturate, so a size that overflows is still past every limit.

use super::evaluate::{Evaluator, signed};
use super::index::{Depth, malformed};
use super::instruction::Instruction;
use crate::error::{Error, Result};
use crate::kernel::ScalarType;
use spirv::{Decoration, Op};

/// Far past any device's push constants; it bounds the walk over their scalars.
const MAX_PUSH_BYTES: u64 = 1 << 16;

/// Adds a scalar to the signature of push constants, which starts at 0. The order does not matter.
pub(crate) fn sign_push_scalar(signature: u64, offset: u32, ty: ScalarType) -> u64 {
    let class = match ty {
        // Blocks hold no booleans: compilers declare them as unsigned integers.
        ScalarType::Bool | ScalarType::Uint(_) => 1,
        ScalarType::Sint(_) => 2,
        ScalarType::Float(_) => 3,
        ScalarType::BFloat16 | ScalarType::Float8E4M3 => 4,
        ScalarType::Float8E5M2 => 5,
    };
    let mut mixed = u64::from(offset) << 16 | u64::from(ty.bytes()) << 8 | class;
    for _ in 0..3 {
        mixed = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mixed ^= mixed >> 29;
    }
    signature.wrapping_add(mixed)
}

/// Where a value lies in a block, with the layout that its member gives to matrices.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub offset: u64,
    pub matrix_stride: u64,
    pub row_major: bool,
}

impl Place {
    fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset.saturating_add(bytes), ..self }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Footprint {
    pub bytes: u64,
    alignment: u64,
}

impl Footprint {
    pub const EMPTY: Self = Self { bytes: 0, alignment: 1 };

    /// This, followed by `next`.
    pub fn then(self, next: Self) -> Self {
        let alignment = self.alignment.max(next.alignment);
        Self { bytes: round_up(self.bytes, next.alignment).saturating_add(next.bytes), alignment }
    }

    pub fn repeated(self, count: u64) -> Self {
        Self { bytes: round_up(self.bytes, self.alignment).saturating_mul(count), ..self }
    }
}

pub(super) fn round_up(bytes: u64, alignment: u64) -> u64 {
    bytes.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

/// The components of a vector or the columns of a matrix.
pub(super) fn lanes(ty: Instruction<'_>) -> Result<u64> {
    Some(ty.operand(2).into())
        .filter(|lanes| (2..=4).contains(lanes))
        .ok_or(malformed(ty.operand(0)))
}

impl Evaluator<'_, '_> {
    pub fn array_length(self, array: Instruction<'_>) -> Result<u64> {
        let length = self.value(array.operand(2), &[], Depth::default())?;
        let is_negative = matches!(length.ty(), ScalarType::Sint(_)) && signed(length) < 0;
        if is_negative || length.bits() == 0 {
            let template = "with these constants, an array of the kernel has length {code}";
            return Err(Error::invalid(template).with_code(signed(length) as i32));
        }
        Ok(length.bits())
    }

    /// The most shared memory that type `id` takes: Vulkan bounds it by the std430 layout.
    pub fn footprint(self, id: u32, depth: Depth) -> Result<Footprint> {
        let depth = depth.deeper()?;
        let ty = self.index.declaration(id)?;
        let element = || self.footprint(ty.operand(1), depth);
        Ok(match ty.op {
            Op::TypeArray => element()?.repeated(self.array_length(ty)?),
            Op::TypeMatrix => element()?.repeated(lanes(ty)?),
            Op::TypeStruct => {
                let mut all = Footprint::EMPTY;
                for member in ty.operands.skip(1).iter() {
                    all = all.then(self.footprint(member, depth)?);
                }
                all.repeated(1)
            }
            op => {
                let bytes = u64::from(self.scalar_type(id)?.bytes());
                let lanes = if op == Op::TypeVector { lanes(ty)? } else { 1 };
                Footprint { bytes: bytes * lanes, alignment: bytes * lanes.next_power_of_two() }
            }
        })
    }

    /// Where member `member` of the struct `id` lies within it.
    pub fn member_place(self, id: u32, member: u32) -> Result<Place> {
        let decoration = |kind| self.index.member_decoration(id, member, kind);
        Ok(Place {
            offset: decoration(Decoration::Offset)?.ok_or(malformed(id))?.into(),
            matrix_stride: decoration(Decoration::MatrixStride)?.unwrap_or(0).into(),
            row_major: decoration(Decoration::RowMajor)?.is_some(),
        })
    }

    /// Gives `visit` the offset and type of each scalar in a push constant of type `id`.
    pub fn push_scalars(
        self,
        id: u32,
        place: Place,
        depth: Depth,
        visit: &mut dyn FnMut(u32, ScalarType),
    ) -> Result<()> {
        Error::check_limit("the last offset in push constants", place.offset, MAX_PUSH_BYTES)?;
        let depth = depth.deeper()?;
        let ty = self.index.declaration(id)?;
        let mut repeat = |element, place: Place, count, stride: u64| {
            (0..count).try_for_each(|at: u64| {
                self.push_scalars(element, place.plus(at.saturating_mul(stride)), depth, visit)
            })
        };
        match ty.op {
            Op::TypeStruct => (0..).zip(ty.operands.skip(1).iter()).try_for_each(|(at, member)| {
                repeat(member, self.member_place(id, at)?.plus(place.offset), 1, 0)
            }),
            Op::TypeArray => {
                let stride = self.index.decoration(id, Decoration::ArrayStride)?;
                let stride = stride.filter(|&stride| stride > 0).ok_or(malformed(id))?;
                repeat(ty.operand(1), place, self.array_length(ty)?, stride.into())
            }
            Op::TypeMatrix => {
                let column = self.index.declaration(ty.operand(1))?;
                let packed = u64::from(self.scalar_type(ty.operand(1))?.bytes());
                let strided = place.matrix_stride;
                let (across, down) =
                    if place.row_major { (packed, strided) } else { (strided, packed) };
                (0..lanes(ty)?).try_for_each(|at| {
                    repeat(column.operand(1), place.plus(at * across), lanes(column)?, down)
                })
            }
            Op::TypeVector => {
                repeat(ty.operand(1), place, lanes(ty)?, self.scalar_type(id)?.bytes().into())
            }
            _ => self.scalar_type(id).map(|scalar| visit(place.offset as u32, scalar)),
        }
    }
}
