//! The facts about a kernel that people want to read and a launch does not need.

use super::evaluate::Evaluator;
use super::index::{Depth, Index};
use super::instruction::{Instruction, Name};
use super::module::Spirv;
use super::specialize::specialize;
use super::usage::{Variable, used_variables};
use crate::error::Result;
use crate::kernel::{Constant, ScalarType, Slot};
use core::fmt::Write;
use spirv::{Capability, Decoration, Op, StorageClass};

/// One fact from [`Spirv::describe`]. A name is empty where the module has none.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Detail {
    /// A capability that the module declares, as SPIR-V spells it.
    #[non_exhaustive]
    Capability { name: Name },
    /// A variable that the entry point uses at `slot`. Aliases share a slot.
    #[non_exhaustive]
    Binding { name: Name, slot: Slot },
    /// A member of the push constants, made of `scalars` values, of type `ty` if they share one.
    #[non_exhaustive]
    PushMember { name: Name, offset: u32, bytes: u32, scalars: u32, ty: Option<ScalarType> },
}

impl Spirv<'_> {
    /// Gives `visit` the name, id and default of each specialization constant. A module may
    /// declare an id twice, and may have dropped the name.
    ///
    /// # Errors
    /// As [`Self::reflect`].
    pub fn declared_constants(&self, mut visit: impl FnMut(&str, Constant)) -> Result<()> {
        let index = Index::new(*self)?;
        let defaults = Evaluator { index: &index, constants: &[] };
        for (target, id) in index.decorated(Decoration::SpecId) {
            let default = Constant::new(id, defaults.value(target, &[], Depth::default())?);
            visit(&index.name(target)?, default);
        }
        Ok(())
    }

    /// Gives `visit` the module's capabilities, and the bindings and push constants
    /// of entry point number `entry`.
    ///
    /// # Errors
    /// As [`Self::reflect`].
    pub fn describe(
        &self,
        entry: u32,
        constants: &[Constant],
        mut visit: impl FnMut(Detail),
    ) -> Result<()> {
        let variables = used_variables(*self, self.entry(entry)?)?;
        let index = Index::new(*self)?;
        for found in self.preamble().filter(|found| found.op == Op::Capability) {
            let number = found.operand(0);
            index.spend(Name::MAX_BYTES as u32)?;
            let mut name = Name::default();
            // Every capability's name fits.
            let _ = match Capability::from_u32(number) {
                Some(known) => write!(name.0, "{known:?}"),
                None => write!(name.0, "{number}"),
            };
            visit(Detail::Capability { name });
        }
        let evaluator = Evaluator { index: &index, constants: &specialize(&index, constants)? };
        variables.iter().try_for_each(|variable| evaluator.describe(variable, &mut visit))
    }
}

impl Evaluator<'_, '_> {
    fn describe(self, variable: &Variable, visit: &mut dyn FnMut(Detail)) -> Result<()> {
        let ty = self.pointee(variable)?;
        match variable.class {
            StorageClass::Workgroup => {}
            StorageClass::PushConstant if !variable.is_reached => {}
            StorageClass::PushConstant => {
                for member in 0..ty.operands.skip(1).len() as u32 {
                    visit(self.push_member(ty, member)?);
                }
            }
            _ => {
                let mut name = self.index.name(variable.id)?;
                // In GLSL a block without an instance name is known by its members.
                if name.is_empty() && ty.op == Op::TypeStruct {
                    name = self.index.member_name(ty.operand(0), 0)?;
                }
                visit(Detail::Binding { name, slot: self.slot(variable)? });
            }
        }
        Ok(())
    }

    fn push_member(self, block: Instruction<'_>, member: u32) -> Result<Detail> {
        let place = self.member_place(block.operand(0), member)?;
        let (mut end, mut scalars, mut ty) = (0, 0, None);
        let member_type = block.operand(1 + member as usize);
        self.push_scalars(member_type, place, Depth::default(), &mut |offset, scalar| {
            end = (offset + scalar.bytes()).max(end);
            ty = (scalars == 0 || ty == Some(scalar)).then_some(scalar);
            scalars += 1;
        })?;
        let (name, offset) =
            (self.index.member_name(block.operand(0), member)?, place.offset as u32);
        Ok(Detail::PushMember { name, offset, bytes: end.saturating_sub(offset), scalars, ty })
    }
}
