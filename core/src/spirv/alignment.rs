//! The feature that a block's offsets and strides need. No capability declares it.
//!
//! Vulkan 1.1 takes std430 in storage and push blocks and std140 in uniform blocks, and lets a
//! vector start at any component unless it then straddles 16 bytes.

use super::evaluate::Evaluator;
use super::index::Depth;
use super::instruction::Instruction;
use super::layout::{lanes, round_up};
use crate::error::Result;
use crate::info::Feature;
use spirv::{Decoration, Op};

/// What std140 aligns arrays, matrices and structs to, and what a vector may not straddle.
const LINE: u64 = 16;

/// The struct and member that hold a value, and the value's offset in the block.
#[derive(Clone, Copy, Default)]
struct Member {
    of: u32,
    number: u32,
    offset: u64,
}

/// The bytes that a value spans, and those that no later member may start in.
struct Extent {
    bytes: u64,
    reserved: u64,
    alignment: u64,
}

struct Rules<'i, 'a> {
    evaluator: Evaluator<'i, 'a>,
    /// The least alignment of an array, a matrix or a struct.
    least: u64,
    are_kept: bool,
}

impl Evaluator<'_, '_> {
    /// What a device must have for the layout of the struct `block`.
    pub fn layout_feature(self, block: u32, is_uniform: bool) -> Result<Feature> {
        let keeps = |least| {
            let mut rules = Rules { evaluator: self, least, are_kept: true };
            rules.value(block, Member::default(), Depth::default()).map(|_| rules.are_kept)
        };
        Ok(if !keeps(1)? {
            Feature::ScalarBlockLayout
        } else if is_uniform && !keeps(LINE)? {
            Feature::UniformStandardLayout
        } else {
            Feature::Spirv
        })
    }
}

impl Rules<'_, '_> {
    fn value(&mut self, id: u32, at: Member, depth: Depth) -> Result<Extent> {
        let (index, depth) = (self.evaluator.index, depth.deeper()?);
        let ty = index.declaration(id)?;
        let (bytes, stride, alignment) = match ty.op {
            Op::TypeStruct => self.members(ty, at.offset, depth)?,
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = self.value(ty.operand(1), at, depth)?;
                let stride = index.decoration(id, Decoration::ArrayStride)?.unwrap_or(0).into();
                let count =
                    if ty.op == Op::TypeArray { self.evaluator.array_length(ty)? } else { 1 };
                let before_last = (count - 1).saturating_mul(stride);
                (before_last.saturating_add(element.bytes), stride, element.alignment)
            }
            Op::TypeMatrix => self.matrix(ty, at)?,
            _ => return self.vector(ty, at.offset),
        };
        let alignment = alignment.max(self.least);
        self.are_kept &= at.offset.is_multiple_of(alignment) && stride.is_multiple_of(alignment);
        Ok(Extent { bytes, reserved: round_up(bytes, alignment), alignment })
    }

    /// A struct's bytes, its stride, which is none, and its alignment.
    fn members(
        &mut self,
        ty: Instruction<'_>,
        start: u64,
        depth: Depth,
    ) -> Result<(u64, u64, u64)> {
        let (mut bytes, mut alignment, mut padding) = (0, 1, 0..0);
        for (number, member) in (0..).zip(ty.operands.skip(1).iter()) {
            let of = ty.operand(0);
            let offset = self.evaluator.index.member_decoration(of, number, Decoration::Offset)?;
            let offset = u64::from(offset.unwrap_or(0));
            let extent =
                self.value(member, Member { of, number, offset: start + offset }, depth)?;
            self.are_kept &= !padding.contains(&offset);
            padding = offset.saturating_add(extent.bytes)..offset.saturating_add(extent.reserved);
            (bytes, alignment) = (padding.start.max(bytes), extent.alignment.max(alignment));
        }
        Ok((bytes, 0, alignment))
    }

    /// A matrix's bytes, stride and alignment: those of an array of its columns, or of its rows.
    fn matrix(&self, ty: Instruction<'_>, at: Member) -> Result<(u64, u64, u64)> {
        let place = self.evaluator.member_place(at.of, at.number)?;
        let (columns, rows) =
            (lanes(ty)?, lanes(self.evaluator.index.declaration(ty.operand(1))?)?);
        let (count, length) = if place.row_major { (rows, columns) } else { (columns, rows) };
        let scalar = u64::from(self.evaluator.scalar_type(ty.operand(1))?.bytes());
        let bytes = (count - 1) * place.matrix_stride + length * scalar;
        Ok((bytes, place.matrix_stride, scalar * length.next_power_of_two()))
    }

    /// A vector or a scalar.
    fn vector(&mut self, ty: Instruction<'_>, offset: u64) -> Result<Extent> {
        let scalar = u64::from(self.evaluator.scalar_type(ty.operand(0))?.bytes());
        let length = if ty.op == Op::TypeVector { lanes(ty)? } else { 1 };
        let (bytes, in_line) = (scalar * length, offset % LINE);
        self.are_kept &= in_line == 0 || in_line + bytes <= LINE;
        Ok(Extent { bytes, reserved: bytes, alignment: scalar * length.next_power_of_two() })
    }
}
