//! What one entry point has and needs once its constants are set.

use super::binding::{Bindings, merge};
use super::evaluate::Evaluator;
use super::index::{Depth, Index};
use super::instruction::{Instruction, Name};
use super::layout::{Footprint, Place, sign_push_scalar};
use super::matrices::Matrices;
use super::module::Spirv;
use super::needs::Needs;
use super::specialize::{Constants, specialize};
use super::usage::{Variable, used_variables};
use crate::error::{Error, Result};
use crate::info::{Feature, Features};
use crate::kernel::{BindingKind, BindingLayout, Constant, Slot};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

/// The interface and needs of one compute entry point, with its constants set.
#[derive(Clone, Debug, Default)]
pub struct Reflection {
    entry: Name,
    pub(super) version: (u8, u8),
    bindings: Bindings,
    /// Those of the bindings that only the interface lists.
    idle: heapless::Vec<Slot, { super::binding::MAX_BINDINGS }>,
    pub(super) push_bytes: u32,
    push_signature: u64,
    constants: Constants,
    pub(super) workgroup_size: [u32; 3],
    workgroup_size_ids: [Option<u32>; 3],
    /// The axes of the workgroup whose size a constant's default went into.
    pub(super) sized_by_default: [bool; 3],
    pub(super) excuses_defaults: bool,
    pub(super) shared_bytes: u64,
    dynamic_shared: Option<(u32, u32)>,
    pub(super) needs: Needs,
    pub(super) matrices: Matrices,
    /// Why no device can run the kernel.
    pub(super) refusal: Option<Error>,
}

impl<'a> Spirv<'a> {
    /// Reflects entry point number `entry`. Constants that the module lacks are ignored, since
    /// optimizers drop them; of two with one id, the later wins.
    ///
    /// # Errors
    /// `Invalid` for a malformed module, or a value that does not fit its constant. `Unsupported`
    /// for a kind of binding that tidegate lacks. `TooLarge` past 32 bindings, 64 given constants,
    /// 512 bound and shared variables, 64 levels of nesting, or 2^24 steps of lookup.
    pub fn reflect(&self, entry: u32, constants: &[Constant]) -> Result<Reflection> {
        let mut reflection = Reflection { version: self.version(), ..Reflection::default() };
        reflection.require(Feature::Spirv);
        reflection.refusal = reflection.needs.add_declarations(*self).err();
        match (reflection.read(*self, entry, constants), reflection.refusal) {
            (Ok(()), _) => Ok(reflection),
            // A capability that we lack brings types that we cannot read: name the cause.
            (Err(error), refusal) => Err(refusal.unwrap_or(error)),
        }
    }

    pub(super) fn entry(&self, entry: u32) -> Result<Instruction<'a>> {
        self.entries().nth(entry as usize).ok_or_else(|| {
            Error::invalid("the module has no compute entry point number {asked}")
                .with_amounts(entry.into(), 0)
        })
    }
}

impl Reflection {
    fn require(&mut self, feature: Feature) {
        self.needs.add(feature);
    }

    fn read(&mut self, module: Spirv<'_>, entry: u32, supplied: &[Constant]) -> Result<()> {
        let entry = module.entry(entry)?;
        self.entry = Name::read(entry.operands.skip(2));
        if self.entry.len() != entry.operands.skip(2).string().count() {
            let template = "the entry point's name is not UTF-8 of at most {allowed} bytes";
            return Err(Error::invalid(template).with_amounts(0, Name::MAX_BYTES as u64));
        }
        let variables = used_variables(module, entry)?;
        let index = Index::new(module)?;
        let constants = specialize(&index, supplied)?;
        let evaluator = Evaluator { index: &index, constants: &constants };
        self.read_workgroup_size(evaluator, entry.operand(1))?;
        self.read_shared(evaluator, &variables)?;
        for variable in variables.iter().filter(|variable| variable.is_reached) {
            match variable.class {
                StorageClass::Workgroup => {}
                StorageClass::PushConstant => self.read_push(evaluator, variable)?,
                _ => self.read_binding(evaluator, variable)?,
            }
        }
        self.read_idle_bindings(evaluator, &variables);
        match self.needs.add_uses(evaluator).and_then(|()| Matrices::read(evaluator)) {
            Ok(matrices) => self.matrices = matrices,
            Err(error) => self.refusal = self.refusal.or(Some(error)),
        }
        if self.needs_full_subgroups() {
            self.require(Feature::FullSubgroups);
        }
        self.constants = constants;
        Ok(())
    }

    /// The `WorkgroupSize` built-in wins over the entry point's own mode.
    fn read_workgroup_size(&mut self, evaluator: Evaluator<'_, '_>, function: u32) -> Result<()> {
        const BY_ID: u32 = ExecutionMode::LocalSizeId as u32;
        const LITERAL: u32 = ExecutionMode::LocalSize as u32;
        let index = evaluator.index;
        let mode = index.module.preamble().find(|mode| {
            matches!(
                (mode.op, mode.operand(1)),
                (Op::ExecutionMode, LITERAL) | (Op::ExecutionModeId, BY_ID)
            ) && mode.operand(0) == function
        });
        let built_in = index
            .decorated(Decoration::BuiltIn)
            .find(|&(_, built_in)| built_in == BuiltIn::WorkgroupSize as u32);
        let source = match built_in {
            Some((id, _)) => index.declaration(id)?,
            None => mode.ok_or(Error::invalid("the entry point declares no workgroup size"))?,
        };
        let axes = self.workgroup_size.iter_mut().zip(&mut self.workgroup_size_ids);
        for (axis, (size, spec_id)) in axes.enumerate() {
            let is_replicated = matches!(
                source.op,
                Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT
            );
            let operand = source.operand(if is_replicated { 2 } else { 2 + axis });
            (*size, self.sized_by_default[axis]) = match source.op {
                Op::ExecutionMode => (operand, false),
                Op::SpecConstantOp => evaluator.size(source.operand(1), &[axis as u32])?,
                _ => {
                    *spec_id = evaluator.spec_id(operand)?;
                    evaluator.size(operand, &[])?
                }
            };
        }
        Ok(())
    }

    fn read_shared(&mut self, evaluator: Evaluator<'_, '_>, variables: &[Variable]) -> Result<()> {
        let (mut all, mut dynamic, mut is_ambiguous) = (Footprint::EMPTY, None, false);
        let mut largest_block = 0;
        for variable in variables.iter().filter(|found| found.class == StorageClass::Workgroup) {
            let ty = evaluator.pointee(variable)?;
            // Blocks in shared memory all start at the same byte.
            if evaluator.is_block(ty)? {
                largest_block = evaluator.block_bytes(ty.operand(0))?.max(largest_block);
                continue;
            }
            all = all.then(evaluator.footprint(ty.operand(0), Depth::default())?);
            let length_id = match ty.op {
                Op::TypeArray => evaluator.spec_id(ty.operand(2))?,
                _ => None,
            };
            let is_dynamic = variable.is_reached && !self.workgroup_size_ids.contains(&length_id);
            if let Some(id) = length_id.filter(|_| is_dynamic) {
                let element = evaluator.footprint(ty.operand(1), Depth::default())?.repeated(1);
                let (known, bytes) = dynamic.get_or_insert((id, 0u32));
                is_ambiguous |= *known != id;
                *bytes = bytes.saturating_add(element.bytes.try_into().unwrap_or(u32::MAX));
            }
        }
        self.shared_bytes = all.bytes.saturating_add(largest_block);
        self.dynamic_shared = dynamic.filter(|&(_, bytes)| !is_ambiguous && bytes > 0);
        Ok(())
    }

    fn read_binding(&mut self, evaluator: Evaluator<'_, '_>, variable: &Variable) -> Result<()> {
        use BindingKind::*;
        let binding = evaluator.binding(variable)?;
        let ty = evaluator.descriptors(variable)?.0.operand(0);
        self.require(match binding.kind {
            StorageBuffer => evaluator.layout_feature(ty, false)?,
            UniformBuffer => evaluator.layout_feature(ty, true)?,
            StorageTexelBuffer(_) | UniformTexelBuffer(_) => Feature::TexelBuffers,
            _ => Feature::Images,
        });
        let image = match binding.kind {
            StorageImage(image) | SampledImage(image) | CombinedImageSampler(image) => Some(image),
            _ => None,
        };
        for (feature, is_needed) in [
            (Feature::Images1d, image.is_some_and(|image| image.dimensions == 1)),
            (Feature::ArrayedImages, image.is_some_and(|image| image.arrayed)),
            (Feature::DescriptorArrays, binding.array().is_some()),
        ] {
            if is_needed {
                self.require(feature);
            }
        }
        merge(&mut self.bindings, binding)
    }

    /// No dispatch has to give these, so one that tidegate could not bind is only left out.
    fn read_idle_bindings(&mut self, evaluator: Evaluator<'_, '_>, variables: &[Variable]) {
        use StorageClass::{PushConstant, Workgroup};
        let is_idle =
            |it: &&Variable| !it.is_reached && !matches!(it.class, PushConstant | Workgroup);
        for binding in variables.iter().filter(is_idle).flat_map(|it| evaluator.binding(it)) {
            let is_new = self.bindings.iter().all(|known| known.slot != binding.slot);
            if is_new && merge(&mut self.bindings, binding).is_ok() {
                _ = self.idle.push(binding.slot);
            }
        }
    }

    fn read_push(&mut self, evaluator: Evaluator<'_, '_>, variable: &Variable) -> Result<()> {
        let block = evaluator.pointee(variable)?.operand(0);
        self.require(evaluator.layout_feature(block, false)?);
        evaluator.push_scalars(block, Place::default(), Depth::default(), &mut |offset, ty| {
            self.push_bytes = self.push_bytes.max((offset + ty.bytes()).next_multiple_of(4));
            self.push_signature = sign_push_scalar(self.push_signature, offset, ty);
        })
    }

    /// The name of the entry point.
    pub fn entry(&self) -> &str {
        &self.entry
    }

    /// The module's version of SPIR-V, as (major, minor).
    pub fn version(&self) -> (u8, u8) {
        self.version
    }

    /// The bindings that the entry point's code reaches or its interface lists, sorted by slot,
    /// with aliases merged.
    pub fn bindings(&self) -> &[BindingLayout] {
        &self.bindings
    }

    /// Those of the bindings that its code reaches, which a dispatch must give.
    pub fn reached_bindings(&self) -> impl Iterator<Item = BindingLayout> {
        self.bindings.iter().copied().filter(|binding| !self.idle.contains(&binding.slot))
    }

    /// Whether a pipeline must ask for full subgroups, as cooperative matrices do before
    /// SPIR-V 1.6 (VUID-RuntimeSpirv-OpTypeCooperativeMatrixKHR-10770).
    pub fn needs_full_subgroups(&self) -> bool {
        !self.matrices.is_empty() && self.version < (1, 6)
    }

    /// The end of the last push constant, rounded up to 4; 0 if the entry point reads none.
    pub fn push_bytes(&self) -> u32 {
        self.push_bytes
    }

    /// A hash of the offset and type of every scalar in the push constants. It may change between
    /// versions of tidegate.
    pub fn push_signature(&self) -> u64 {
        self.push_signature
    }

    /// The given constants that the module has, sorted by id, each in the module's type for it.
    pub fn constants(&self) -> &[Constant] {
        &self.constants
    }

    /// Invocations in a workgroup, on each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.workgroup_size
    }

    /// The constant that sets the workgroup size on each axis, where one does.
    pub fn workgroup_size_ids(&self) -> [Option<u32>; 3] {
        self.workgroup_size_ids
    }

    /// The most shared memory that Vulkan lets a workgroup of this kernel take.
    pub fn shared_bytes(&self) -> u64 {
        self.shared_bytes
    }

    /// The id of the constant that is the length of shared arrays, and the bytes that each unit of
    /// it takes. `None` unless there is exactly one such constant besides the workgroup size.
    pub fn dynamic_shared(&self) -> Option<(u32, u32)> {
        self.dynamic_shared
    }

    /// The features that a device must have. They are the whole module's, since a device loads all
    /// of it. Where any of several will do, this has one.
    pub fn features(&self) -> Features {
        self.needs.enough()
    }
}
