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

/// The struct and member that hold a value, and where the value lies in the block.
#[derive(Clone, Copy)]
struct Member {
    of: u32,
    number: u32,
    /// Its offset in the first element of every array around it.
    offset: u64,
    /// Bit `n` is set if, in some element of those arrays, it starts at byte `n` of a line.
    starts: u16,
}

impl Member {
    const BLOCK: Self = Self { of: 0, number: 0, offset: 0, starts: 1 };

    fn starts_after(self, bytes: u64) -> u16 {
        self.starts.rotate_left((bytes % LINE) as u32)
    }

    /// The elements of an array here. Their starts repeat after a line's worth at the latest.
    fn elements(self, count: u64, stride: u64) -> Self {
        let each = (0..count.min(LINE)).map(|at| self.starts_after(at * stride));
        Self { starts: each.fold(0, |all, starts| all | starts), ..self }
    }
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
            rules.value(block, Member::BLOCK, Depth::default()).map(|_| rules.are_kept)
        };
        Ok(if !keeps(1)? {
            Feature::ScalarBlockLayout
        } else if is_uniform && !keeps(LINE)? {
            Feature::UniformStandardLayout
        } else {
            Feature::Spirv
        })
    }

    /// The end of the last member of the struct `block`.
    pub fn block_bytes(self, block: u32) -> Result<u64> {
        let mut rules = Rules { evaluator: self, least: 1, are_kept: true };
        Ok(rules.value(block, Member::BLOCK, Depth::default())?.bytes)
    }
}

impl Rules<'_, '_> {
    fn value(&mut self, id: u32, at: Member, depth: Depth) -> Result<Extent> {
        let (index, depth) = (self.evaluator.index, depth.deeper()?);
        let ty = index.declaration(id)?;
        let (bytes, stride, alignment) = match ty.op {
            Op::TypeStruct => self.members(ty, at, depth)?,
            Op::TypeArray | Op::TypeRuntimeArray => {
                let stride = index.decoration(id, Decoration::ArrayStride)?.unwrap_or(0).into();
                let count = (ty.op == Op::TypeArray)
                    .then(|| self.evaluator.array_length(ty))
                    .transpose()?;
                let elements = at.elements(count.unwrap_or(LINE), stride);
                let element = self.value(ty.operand(1), elements, depth)?;
                let before_last = (count.unwrap_or(1) - 1).saturating_mul(stride);
                (before_last.saturating_add(element.bytes), stride, element.alignment)
            }
            Op::TypeMatrix => self.matrix(ty, at)?,
            _ => return self.vector(ty, at.starts),
        };
        let alignment = alignment.max(self.least);
        self.are_kept &= at.offset.is_multiple_of(alignment) && stride.is_multiple_of(alignment);
        Ok(Extent { bytes, reserved: round_up(bytes, alignment), alignment })
    }

    /// A struct's bytes, its stride, which is none, and its alignment.
    fn members(
        &mut self,
        ty: Instruction<'_>,
        at: Member,
        depth: Depth,
    ) -> Result<(u64, u64, u64)> {
        let (mut bytes, mut alignment, mut padding) = (0, 1, 0..0);
        for (number, member) in (0..).zip(ty.operands.skip(1).iter()) {
            let of = ty.operand(0);
            let offset = self.evaluator.index.member_decoration(of, number, Decoration::Offset)?;
            let offset = u64::from(offset.unwrap_or(0));
            let place =
                Member { of, number, offset: at.offset + offset, starts: at.starts_after(offset) };
            let extent = self.value(member, place, depth)?;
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
    fn vector(&mut self, ty: Instruction<'_>, starts: u16) -> Result<Extent> {
        let scalar = u64::from(self.evaluator.scalar_type(ty.operand(0))?.bytes());
        let length = if ty.op == Op::TypeVector { lanes(ty)? } else { 1 };
        let (bytes, last_start) = (scalar * length, u64::from(starts.max(1).ilog2()));
        self.are_kept &= last_start == 0 || last_start + bytes <= LINE;
        Ok(Extent { bytes, reserved: bytes, alignment: scalar * length.next_power_of_two() })
    }
}
