//! What the entry point is given: its execution modes and its built-in variables.

use alloc::{vec, vec::Vec};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

use super::{
    Decoder, Item,
    builder::Arithmetic,
    module::{Id, Ins},
    pointer::{Pointer, Root},
    types::Layout,
};
use crate::code::{GROUP_ID, Initial, LOCAL_ID, LOCAL_INDEX, MAX_LANES, POSITION, Reg, ZERO};
use crate::error::{LoadError, Result, malformed, unsupported};
use crate::math::Math;
use crate::random::{Dice, Purpose};

impl Decoder<'_> {
    pub(super) fn choose_arithmetic(&mut self, function: Id) -> Result<()> {
        let liberties = self.target.liberties;
        let mut flushed = if liberties.flushed_subnormals { 32 } else { 0 };
        for ins in self.module.globals.iter().filter(|ins| ins.op == Op::ExecutionMode) {
            let &[of, mode, width] = ins.words else { continue };
            match ExecutionMode::from_u32(mode).filter(|_| of == function) {
                Some(ExecutionMode::DenormPreserve) => flushed &= !width,
                Some(ExecutionMode::DenormFlushToZero) => flushed |= width,
                Some(ExecutionMode::RoundingModeRTZ) => return unsupported("RoundingModeRTZ"),
                _ => {}
            }
        }
        const FAST_MATH: u32 = ExecutionMode::FPFastMathDefault as u32;
        for ins in &self.module.globals {
            if let (Op::ExecutionModeId, &[of, FAST_MATH, _, mode]) = (ins.op, ins.words)
                && of == function
            {
                self.fast_math = Some(self.fast_math.unwrap_or(u32::MAX) & self.constant(mode)?);
            }
        }
        let imprecision = liberties
            .imprecise_functions
            .then(|| Dice::new(self.target.seed, Purpose::Precision).roll() as u32);
        self.build.arithmetic = Arithmetic {
            flushed,
            fused: liberties.fused_multiply_add,
            precise: false,
            relaxed: false,
            imprecision,
        };
        Ok(())
    }

    pub(super) fn size_workgroup(&mut self, function: Id) -> Result<()> {
        const LOCAL_SIZE: u32 = ExecutionMode::LocalSize as u32;
        const LOCAL_SIZE_ID: u32 = ExecutionMode::LocalSizeId as u32;
        let mut size = Vec::new();
        // Constants follow execution modes, so the built-in wins, as SPIR-V requires.
        for &ins in &self.module.globals {
            size = match (ins.op, ins.words) {
                (Op::ExecutionMode, &[of, LOCAL_SIZE, x, y, z]) if of == function => vec![x, y, z],
                (Op::ExecutionModeId, [of, LOCAL_SIZE_ID, ids @ ..]) if *of == function => {
                    ids.iter().map(|&id| self.constant(id)).collect::<Result<_>>()?
                }
                (Op::ConstantComposite | Op::SpecConstantComposite, [_, id, ids @ ..])
                    if self.built_in(*id) == Some(BuiltIn::WorkgroupSize) =>
                {
                    ids.iter().map(|&id| self.constant(id)).collect::<Result<_>>()?
                }
                _ => continue,
            };
        }
        let &[x @ 1..=u32::MAX, y @ 1..=u32::MAX, z @ 1..=u32::MAX] = size.as_slice() else {
            return malformed("the workgroup size is missing or zero");
        };
        if x.saturating_mul(y).saturating_mul(z) as usize > MAX_LANES {
            return Err(LoadError::TooLarge("2,048 invocations in a workgroup"));
        }
        self.workgroup_size = [x, y, z];
        let counts = LOCAL_ID
            .into_iter()
            .zip([x, y, z])
            .chain([LOCAL_INDEX, POSITION].map(|reg| (reg, x * y * z)));
        counts.for_each(|(reg, count)| self.build.facts[reg as usize].most = count - 1);
        Ok(())
    }

    fn built_in(&self, id: Id) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.module.decoration(id, None, Decoration::BuiltIn)?)
    }

    /// Computes a built-in variable ahead of the entry point; unused ones are dropped later.
    pub(super) fn input(&mut self, ins: Ins<'_>) -> Result<()> {
        if ins.word(2)? != StorageClass::Input as u32 {
            return Ok(());
        }
        self.spend(1)?;
        let id = ins.word(1)?;
        let pointer = self.built_in_value(id).and_then(|regs| {
            let root = Root::Input(regs.into());
            Ok(Pointer::new(root, self.pointee(ins.word(0)?)?, Layout::Words))
        });
        self.items.insert(id, pointer.map_or_else(Item::Refused, Item::Pointer));
        Ok(())
    }

    fn built_in_value(&mut self, id: Id) -> Result<Vec<Reg>> {
        let size = self.workgroup_size;
        let local = if size[1] * size[2] == 1 { [LOCAL_INDEX, ZERO, ZERO] } else { LOCAL_ID };
        let subgroups = size.iter().product::<u32>().div_ceil(self.target.subgroup_size);
        let Some(built_in) = self.built_in(id) else {
            return unsupported("input variables other than built-ins");
        };
        let build = &mut self.build;
        Ok(match built_in {
            BuiltIn::LocalInvocationIndex => vec![LOCAL_INDEX],
            BuiltIn::LocalInvocationId => local.into(),
            BuiltIn::WorkgroupId => GROUP_ID.into(),
            BuiltIn::NumWorkgroups => {
                [0, 1, 2].map(|axis| build.given(Initial::Groups(axis))).into()
            }
            BuiltIn::GlobalInvocationId => Vec::from([0, 1, 2].map(|axis| {
                let first = build.with_constant(Math::Mul, GROUP_ID[axis], size[axis]);
                build.narrow(Math::Add, &[first, local[axis]])
            })),
            BuiltIn::DeviceIndex => vec![ZERO],
            BuiltIn::SubgroupSize => vec![build.constant(self.target.subgroup_size)],
            BuiltIn::NumSubgroups => vec![build.constant(subgroups)],
            BuiltIn::SubgroupId => {
                vec![build.with_constant(Math::UDiv, POSITION, self.target.subgroup_size)]
            }
            BuiltIn::SubgroupLocalInvocationId => vec![self.subgroup_lane()],
            other => match self.subgroup_mask(other) {
                Some(mask) => mask.into(),
                None => return unsupported(format_args!("the built-in {other:?}")),
            },
        })
    }
}
