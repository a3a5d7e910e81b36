//! Cooperative matrices. Each lane holds some elements like a vector, and loads and stores them like
//! any other value; the seed picks which. Only the product needs a whole subgroup.

use alloc::{vec, vec::Vec};
use spirv::{CooperativeMatrixLayout, CooperativeMatrixOperands, Op};

use super::{
    Decoder,
    module::Ins,
    numbers::Scalar,
    pointer::{Pointer, Root},
    types::{Num, Shape, Ty},
};
use crate::code::{Operation, POISON, Product, Reg, Tile, ZERO};
use crate::error::{LoadError, Result, malformed, unsupported};
use crate::math::{FAR, Form, Math};
use crate::race::Scope;
use crate::random::{Dice, Purpose, mix};

const MAX_SIDE: u32 = 128;

fn parts(ty: &Ty) -> Result<(Ty, Tile)> {
    match &ty.shape {
        Shape::Cooperative(element, tile) => Ok((element.clone(), *tile)),
        _ => malformed("a cooperative matrix was expected"),
    }
}

impl Decoder<'_> {
    pub(super) fn matrix_shape(&self, ins: Ins<'_>) -> Result<Shape> {
        let (element, lanes) = (self.ty(ins.word(1)?)?, self.target.subgroup_size);
        let [rows, columns, usage] = [
            self.constant(ins.word(3)?)?,
            self.constant(ins.word(4)?)?,
            self.constant(ins.word(5)?)?,
        ];
        if self.scope(ins, 2)? != Scope::Subgroup {
            return unsupported("cooperative matrices that span more than a subgroup");
        }
        if rows.max(columns) > MAX_SIDE {
            return Err(LoadError::TooLarge("128 rows and columns in a cooperative matrix"));
        }
        let count = rows * columns;
        if count == 0
            || count % lanes != 0
            || !matches!(element.shape, Shape::Scalar(Num { bits: 8..=32, .. }))
        {
            return unsupported(format_args!(
                "this cooperative matrix of {rows} by {columns} in subgroups of {lanes}"
            ));
        }
        let (mut dice, held) =
            (Dice::new(mix(self.target.seed, usage.into()), Purpose::Tiles), count / lanes);
        let (lane_step, step) = dice.pick(&[(1, lanes), (held, 1)]);
        let first = dice.below(count as usize) as u32;
        Ok(Shape::Cooperative(element, Tile { rows, columns, held, first, lane_step, step }))
    }

    pub(super) fn cooperative(&mut self, ins: Ins<'_>) -> Result<bool> {
        let regs = match ins.op {
            Op::CooperativeMatrixLengthKHR => {
                vec![self.build.constant(parts(&self.ty(ins.word(2)?)?)?.1.held)]
            }
            Op::CooperativeMatrixLoadKHR => {
                let (operands, mut regs) = (self.access_operands(ins, 5)?.0, Vec::new());
                for pointer in self.elements(ins, 2, 3, &self.ty(ins.word(0)?)?)? {
                    regs.extend(
                        self.load(&pointer, super::pointer::Operands { alignment: 0, ..operands })?,
                    );
                }
                regs
            }
            Op::CooperativeMatrixStoreKHR => {
                let (value, operands) =
                    (self.value(ins.word(1)?)?, self.access_operands(ins, 4)?.0);
                for (pointer, &reg) in self.elements(ins, 0, 2, &value.ty)?.iter().zip(&*value.regs)
                {
                    self.store(
                        pointer,
                        &[reg],
                        super::pointer::Operands { alignment: 0, ..operands },
                    )?;
                }
                return Ok(true);
            }
            Op::CooperativeMatrixMulAddKHR => self.multiply_add(ins)?,
            _ => return Ok(false),
        };
        self.define(ins, &regs).map(|()| true)
    }

    fn expect_whole_subgroups(&mut self) {
        let site = self.build.sites.here();
        self.build.emit(Operation::Converged, &[], &[], site);
    }

    /// VUID-RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986. A binding or variable counts as aligned.
    fn expect_aligned(&mut self, first: &Pointer, stride: Reg, line_bytes: u32) {
        let mut start = self.full_offset(first);
        if let Root::Address(_) = first.root {
            start = self.displaced(first, start)[0];
        }
        let site = self.build.sites.here();
        self.build.emit(Operation::Aligned(line_bytes.min(16) as u8), &[], &[start, stride], site);
    }

    /// A pointer to each element that a lane holds. The stride follows the layout.
    fn elements(
        &mut self,
        ins: Ins<'_>,
        pointer_at: usize,
        layout_at: usize,
        ty: &Ty,
    ) -> Result<Vec<Pointer>> {
        let ((element, tile), mut first) = (parts(ty)?, self.pointer(ins.word(pointer_at)?)?);
        let by_rows = match CooperativeMatrixLayout::from_u32(self.constant(ins.word(layout_at)?)?)
        {
            Some(CooperativeMatrixLayout::RowMajorKHR) => true,
            Some(CooperativeMatrixLayout::ColumnMajorKHR) => false,
            _ => return unsupported("cooperative matrices that lie in neither rows nor columns"),
        };
        self.spend(16 * tile.held as usize)?;
        self.expect_whole_subgroups();
        let stride = self.scalar(ins, layout_at + 1)?.low();
        // Past this stride, offsets would wrap around.
        let most = FAR / first.at.ty.bytes.max(1) / if by_rows { tile.rows } else { tile.columns };
        let (fits, poison) =
            (self.build.with_constant(Math::ULt, stride, most), self.build.constant(POISON));
        let (stride, lane) =
            (self.build.with_constant(Math::Mul, stride, first.at.ty.bytes), self.subgroup_lane());
        let line_bytes = element.bytes * if by_rows { tile.columns } else { tile.rows };
        self.expect_aligned(&first, stride, line_bytes);
        let start = self.build.with_constant(Math::Mul, lane, tile.lane_step);
        (first.dynamic[0], first.at.ty) = (self.offset_of(&first), element.clone());
        let pointer = |index| {
            let number = self.build.with_constant(Math::Add, start, tile.first + index * tile.step);
            let number = self.build.with_constant(Math::UMod, number, tile.rows * tile.columns);
            let [row, column] = [Math::UDiv, Math::UMod]
                .map(|math| self.build.with_constant(math, number, tile.columns));
            let (major, minor) = if by_rows { (row, column) } else { (column, row) };
            let terms = [
                self.build.narrow(Math::Mul, &[major, stride]),
                self.build.with_constant(Math::Mul, minor, element.bytes),
            ];
            let mut pointer = first.clone();
            let offset = self.build.narrow(Math::Add, &terms);
            pointer.dynamic[1] = self.build.narrow(Math::Select, &[fits, offset, poison]);
            pointer
        };
        Ok((0..tile.held).map(pointer).collect())
    }

    fn multiply_add(&mut self, ins: Ins<'_>) -> Result<Vec<Reg>> {
        use CooperativeMatrixOperands as Flags;
        let flags = Flags::from_bits_retain(ins.word(5).unwrap_or(0));
        let form = |flag| if flags.contains(flag) { Form::Signed } else { Form::Unsigned };
        let signs = [
            Flags::MATRIX_A_SIGNED_COMPONENTS_KHR,
            Flags::MATRIX_B_SIGNED_COMPONENTS_KHR,
            Flags::MATRIX_C_SIGNED_COMPONENTS_KHR,
        ];
        let (mut tiles, mut sides) = (Vec::new(), Vec::new());
        for (at, sign) in (2..).zip(signs) {
            tiles.push(parts(&self.value(ins.word(at)?)?.ty)?.1);
            let side = self
                .operand(ins, at)?
                .into_iter()
                .map(|part| self.build.widen(part, form(sign))[0]);
            sides.push(side.collect::<Vec<_>>());
        }
        let (to, tiles @ [a, b, c]) = (self.result_num(ins)?, [tiles[0], tiles[1], tiles[2]]);
        if (a.rows, a.columns, b.columns) != (c.rows, b.rows, c.columns) {
            return malformed("the sizes of a cooperative product do not agree");
        }
        // A saturating sum is taken after the product, which itself must not overflow.
        let saturates = flags.contains(Flags::SATURATING_ACCUMULATION_KHR) && !to.float;
        let addends =
            saturates.then(|| core::mem::replace(&mut sides[2], vec![ZERO; c.held as usize]));
        self.expect_whole_subgroups();
        let first = self.build.stage(&sides.concat());
        self.build.emit(Operation::Product(self.products.len() as u32), &[], &[first], 0);
        self.products.push(Product { tiles, float: to.float });
        let result = |index: u32| {
            let sum = self.build.copy(first + a.held + b.held + index);
            let sum = self.build.shrink([sum, ZERO], to);
            let Some(addends) = &addends else { return sum.low() };
            let addend: Scalar = self.build.shrink([addends[index as usize], ZERO], to);
            self.build
                .add_saturating(sum, addend, form(Flags::MATRIX_RESULT_SIGNED_COMPONENTS_KHR))
                .low()
        };
        Ok((0..c.held).map(result).collect())
    }
}
