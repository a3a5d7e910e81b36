//! The features that a module needs: what it declares, and what its instructions ask beyond that.
//!
//! Vulkan judges a module whole, so what an entry point never reaches counts too. The numbers are
//! those of its `VUID-RuntimeSpirv` rules.

use super::declaration::{self, AnyOf};
use super::evaluate::Evaluator;
use super::instruction::Instruction;
use super::module::Spirv;
use super::usage::Variable;
use crate::error::{Error, Result};
use crate::info::{DeviceInfo, Feature, Features};
use crate::kernel::ScalarType::{self, Float, Sint, Uint};
use core::ops::RangeInclusive;
use spirv::{Decoration, ExecutionMode, ImageFormat, Op, Scope, StorageClass};

const ATOMICS: RangeInclusive<u32> = Op::AtomicLoad as u32..=Op::AtomicXor as u32;
const GROUP_OPERATIONS: RangeInclusive<u32> =
    Op::GroupNonUniformElect as u32..=Op::GroupNonUniformQuadSwap as u32;

#[derive(Clone, Debug, Default)]
pub(super) struct Needs {
    always: Features,
    /// Declarations that several features allow.
    choices: heapless::Vec<AnyOf, 32>,
    /// What only devices older than Vulkan 1.3 must have.
    before_1_3: Features,
}

impl Needs {
    pub fn add(&mut self, feature: Feature) {
        self.always = self.always.with(feature);
    }

    /// Adds every declaration that can be met, and returns the first that cannot.
    pub fn add_declarations(&mut self, module: Spirv<'_>) -> Result<()> {
        let mut outcome = Ok(());
        for needed in module.preamble().filter_map(declaration::needs) {
            match needed {
                Ok(&[only]) => self.add(only),
                Ok(any_of) if self.choices.contains(&any_of) => {}
                // The tables have fewer choices than there is room for.
                Ok(any_of) => _ = self.choices.push(any_of),
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        outcome
    }

    /// Features that are enough, with the first of each choice that nothing else settles.
    pub fn enough(&self) -> Features {
        self.choices.iter().fold(self.always, |enough, any_of| match lacking(any_of, enough) {
            Some(first) => enough.with(first),
            None => enough,
        })
    }

    pub fn check(&self, info: &DeviceInfo) -> Result<()> {
        // SPIR-V 1.6 came with Vulkan 1.3.
        let older = self.before_1_3.iter().filter(|_| info.spirv_version < (1, 6));
        let missing = self.always.iter().chain(older).find(|&needed| !info.features.has(needed));
        let unmet = || self.choices.iter().find_map(|any_of| lacking(any_of, info.features));
        missing.or_else(unmet).map_or(Ok(()), |missing| Err(Error::unsupported(missing.name())))
    }

    pub fn add_uses(&mut self, evaluator: Evaluator<'_, '_>) -> Result<()> {
        use Feature::*;
        let module = evaluator.index.module;
        for (previous, found) in module.instructions().zip(module.instructions().skip(1)) {
            match found.op {
                Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => {
                    self.add(atomic(evaluator, found, previous)?);
                }
                op if ATOMICS.contains(&(op as u32)) => {
                    self.add(atomic(evaluator, found, previous)?);
                }
                op if GROUP_OPERATIONS.contains(&(op as u32))
                    || op == Op::GroupNonUniformRotateKHR =>
                {
                    self.add_group_operation(evaluator, found, previous)?;
                }
                Op::ExecutionMode | Op::ExecutionModeId => self.add(execution_mode(found)),
                // 06267, 06268
                Op::ReadClockKHR => {
                    let is_local =
                        evaluator.size(found.operand(2), &[])?.0 == Scope::Subgroup as u32;
                    self.add(if is_local { SubgroupClock } else { DeviceClock });
                }
                // 10977 to 10979
                Op::FmaKHR => {
                    let bits = evaluator.scalar_type(found.operand(0))?.bytes() * 8;
                    self.add(by_width(bits, [FmaFloat16, FmaFloat32, FmaFloat64]));
                }
                _ => {}
            }
        }
        // A type that cannot be read has failed reflection already, if a binding has it.
        for found in module.preamble() {
            if let Some(variable) = Variable::declared_by(found) {
                let _ = self.add_variable(evaluator, &variable);
            } else if found.op == Op::TypePointer
                && found.operand(1) == StorageClass::PhysicalStorageBuffer as u32
                && let Ok(feature) = evaluator.layout_behind_address(found.operand(2))
            {
                self.add(feature);
            }
        }
        Ok(())
    }

    fn add_group_operation<'a>(
        &mut self,
        evaluator: Evaluator<'_, 'a>,
        operation: Instruction<'a>,
        previous: Instruction<'a>,
    ) -> Result<()> {
        let definition = |at| evaluator.index.definition(operation.operand(at), previous);
        // 06275. Only this operation takes a value of another type than it gives.
        let typed = match operation.op {
            Op::GroupNonUniformAllEqual => definition(3)?,
            _ => operation,
        };
        let ty = evaluator.scalar_type(typed.operand(0))?;
        if matches!(ty, Uint(8 | 16 | 64) | Sint(8 | 16 | 64) | Float(16)) {
            self.add(Feature::SubgroupExtendedTypes);
        }
        match operation.op {
            // 06276, 06277
            Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast
                if !definition(4)?.op.is_constant() =>
            {
                self.add(Feature::SubgroupDynamicBroadcast);
            }
            // 09566
            Op::GroupNonUniformRotateKHR if operation.operands.len() > 5 => {
                self.add(Feature::SubgroupRotateClustered);
            }
            _ => {}
        }
        Ok(())
    }

    fn add_variable(&mut self, evaluator: Evaluator<'_, '_>, variable: &Variable) -> Result<()> {
        let index = evaluator.index;
        if variable.class == StorageClass::Workgroup {
            // 06372
            if variable.has_initializer {
                self.add(Feature::ZeroInitializeShared);
            }
            let ty = evaluator.pointee(variable)?;
            if evaluator.is_block(ty)?
                && evaluator.layout_feature(ty.operand(0), false)? == Feature::ScalarBlockLayout
            {
                self.add(Feature::WorkgroupMemoryExplicitLayoutScalarBlockLayout);
            }
            return Ok(());
        }
        let (ty, _) = evaluator.descriptors(variable)?;
        if ty.op == Op::TypeStruct {
            let is_uniform = variable.class == StorageClass::Uniform
                && index.decoration(ty.operand(0), Decoration::BufferBlock)?.is_none();
            self.add(evaluator.layout_feature(ty.operand(0), is_uniform)?);
        } else if (ty.op, ty.operand(6), ty.operand(7))
            == (Op::TypeImage, 2, ImageFormat::Unknown as u32)
        {
            // 07954, 07955: for a storage image without a format, what it allows counts as done.
            for (ban, feature) in [
                (Decoration::NonReadable, Feature::ImageReadWithoutFormat),
                (Decoration::NonWritable, Feature::ImageWriteWithoutFormat),
            ] {
                if index.decoration(variable.id, ban)?.is_none() {
                    self.before_1_3 = self.before_1_3.with(feature);
                }
            }
        }
        Ok(())
    }
}

impl Evaluator<'_, '_> {
    /// Whether a type is a struct whose members have offsets.
    pub fn is_block(self, ty: Instruction<'_>) -> Result<bool> {
        Ok(ty.op == Op::TypeStruct
            && self.index.decoration(ty.operand(0), Decoration::Block)?.is_some())
    }

    fn layout_behind_address(self, pointee: u32) -> Result<Feature> {
        match self.index.declaration(pointee)?.op {
            Op::TypeStruct => self.layout_feature(pointee, false),
            _ => Ok(Feature::Spirv),
        }
    }
}

/// The first of a choice, if `features` has none of it.
fn lacking(any_of: AnyOf, features: Features) -> Option<Feature> {
    any_of.first().copied().filter(|_| !any_of.iter().any(|&feature| features.has(feature)))
}

fn by_width(bits: u32, [half, single, double]: [Feature; 3]) -> Feature {
    match bits {
        16 => half,
        32 => single,
        _ => double,
    }
}

/// 06293 to 06307: devices offer float controls width by width. And 06434.
fn execution_mode(found: Instruction<'_>) -> Feature {
    use {ExecutionMode as Mode, Feature::*};
    let widths = match Mode::from_u32(found.operand(1)) {
        Some(Mode::LocalSizeId) => return LocalSizeId,
        Some(Mode::RoundingModeRTE) => [RoundToEven16, RoundToEven32, RoundToEven64],
        Some(Mode::RoundingModeRTZ) => [RoundToZero16, RoundToZero32, RoundToZero64],
        Some(Mode::DenormPreserve) => [Subnormals16, Subnormals32, Subnormals64],
        Some(Mode::DenormFlushToZero) => [FlushToZero16, FlushToZero32, FlushToZero64],
        Some(Mode::SignedZeroInfNanPreserve) => [SpecialFloats16, SpecialFloats32, SpecialFloats64],
        _ => return Spirv,
    };
    by_width(found.operand(2), widths)
}

/// 06278, 06279, 06284 to 06288: devices offer atomics by type, operation and kind of memory.
fn atomic<'a>(
    evaluator: Evaluator<'_, 'a>,
    atomic: Instruction<'a>,
    previous: Instruction<'a>,
) -> Result<Feature> {
    let (index, has_result) = (evaluator.index, atomic.op != Op::AtomicStore);
    // The usual case, which needs no search for the pointer.
    if has_result && matches!(evaluator.scalar_type(atomic.operand(0))?, Uint(32) | Sint(32)) {
        return Ok(Feature::Spirv);
    }
    let pointer = index.definition(atomic.operand(if has_result { 2 } else { 0 }), previous)?;
    let pointer = index.declaration(pointer.operand(0))?;
    let ty = match pointer.op {
        Op::TypePointer => pointer.operand(2),
        _ if has_result => atomic.operand(0),
        _ => index.definition(atomic.operand(3), previous)?.operand(0),
    };
    // 09581
    if index.declaration(ty)?.op == Op::TypeVector {
        return Ok(Feature::Float16VectorAtomicsNv);
    }
    let class = StorageClass::from_u32(pointer.operand(1));
    Ok(scalar_atomic(atomic.op, evaluator.scalar_type(ty)?, class))
}

fn scalar_atomic(op: Op, ty: ScalarType, class: Option<StorageClass>) -> Feature {
    use {Feature::*, StorageClass::Image, StorageClass::Workgroup};
    let [plain, add, min_max] = match (ty, class) {
        (Uint(64) | Sint(64), Some(Workgroup)) => return SharedInt64Atomics,
        (Uint(64) | Sint(64), Some(Image)) => return ImageInt64Atomics,
        (Uint(64) | Sint(64), _) => return Int64Atomics,
        (Float(16), Some(Workgroup)) => {
            [SharedFloat16Atomics, SharedFloat16AtomicAdd, SharedFloat16AtomicMinMax]
        }
        (Float(32), Some(Workgroup)) => {
            [SharedFloat32Atomics, SharedFloat32Atomics, SharedFloat32AtomicMinMax]
        }
        (Float(_), Some(Workgroup)) => {
            [SharedFloat64Atomics, SharedFloat64AtomicAdd, SharedFloat64AtomicMinMax]
        }
        (Float(_), Some(Image)) => {
            [ImageFloat32Atomics, ImageFloat32Atomics, ImageFloat32AtomicMinMax]
        }
        (Float(16), _) => [BufferFloat16Atomics, BufferFloat16AtomicAdd, BufferFloat16AtomicMinMax],
        (Float(32), _) => [Float32Atomics, Float32AtomicAdd, BufferFloat32AtomicMinMax],
        (Float(_), _) => [BufferFloat64Atomics, BufferFloat64AtomicAdd, BufferFloat64AtomicMinMax],
        _ => return Spirv,
    };
    match op {
        Op::AtomicFAddEXT => add,
        Op::AtomicFMinEXT | Op::AtomicFMaxEXT => min_max,
        _ => plain,
    }
}
