//! Turns variables into bindings: one for each slot, read-only only if every alias is.

use super::evaluate::Evaluator;
use super::index::{malformed, refused};
use super::instruction::Instruction;
use super::usage::Variable;
use crate::error::{Error, Result};
use crate::format::{Format, Numeric};
use crate::kernel::{Access, BindingKind, BindingLayout, ImageLayout, ScalarType, Slot};
use spirv::{Decoration, Dim, ImageFormat, Op, StorageClass};

const MAX_BINDINGS: usize = 32;

pub(super) type Bindings = heapless::Vec<BindingLayout, MAX_BINDINGS>;

/// Adds `new` to `bindings`, which stay sorted by slot.
pub(super) fn merge(bindings: &mut Bindings, new: BindingLayout) -> Result<()> {
    use BindingKind::{CombinedImageSampler, SampledImage, Sampler};
    let Some(known) = bindings.iter_mut().find(|known| known.slot == new.slot) else {
        let at = bindings.partition_point(|known| known.slot < new.slot);
        let asked = bindings.len() as u64 + 1;
        return bindings.insert(at, new).or_else(|_| {
            Error::check_limit("the most bindings of one kernel", asked, MAX_BINDINGS as u64)
        });
    };
    known.kind = match (known.kind, new.kind) {
        (known, new) if known == new => known,
        (Sampler, SampledImage(image) | CombinedImageSampler(image))
        | (SampledImage(image) | CombinedImageSampler(image), Sampler) => {
            CombinedImageSampler(image)
        }
        (SampledImage(image), CombinedImageSampler(other))
        | (CombinedImageSampler(image), SampledImage(other))
            if image == other =>
        {
            CombinedImageSampler(image)
        }
        _ => {
            let template = "binding {code} of set {asked} is declared as two kinds of resource";
            let error = Error::invalid(template).with_amounts(new.slot.set().into(), 0);
            return Err(error.with_code(new.slot.binding().into()));
        }
    };
    if new.access == Access::Write {
        known.access = Access::Write;
    }
    Ok(())
}

impl<'a> Evaluator<'_, 'a> {
    /// The type of what `variable` holds.
    pub fn pointee(self, variable: &Variable) -> Result<Instruction<'a>> {
        self.index.declaration(self.index.declaration(variable.pointer_type)?.operand(2))
    }

    pub fn slot(self, variable: &Variable) -> Result<Slot> {
        let number = |kind, name| {
            let number = self.index.decoration(variable.id, kind)?.ok_or_else(|| {
                Error::invalid("resource %{asked} of the kernel lacks a set or binding number")
                    .with_amounts(variable.id.into(), 0)
            })?;
            Error::check_limit(name, number.into(), u16::MAX.into()).map(|()| number as u16)
        };
        Ok(Slot::new(
            number(Decoration::DescriptorSet, "the highest set number")?,
            number(Decoration::Binding, "the highest binding number")?,
        ))
    }

    pub fn binding(self, variable: &Variable) -> Result<BindingLayout> {
        let slot = self.slot(variable)?;
        let ty = self.pointee(variable)?;
        let kind =
            self.kind(variable, ty).map_err(|error| error.with_code(slot.binding().into()))?;
        let may_write = matches!(kind, BindingKind::StorageBuffer | BindingKind::StorageImage(_))
            && !self.is_read_only(variable, ty)?;
        Ok(BindingLayout::new(slot, kind, if may_write { Access::Write } else { Access::Read }))
    }

    fn kind(self, variable: &Variable, ty: Instruction<'_>) -> Result<BindingKind> {
        Ok(match ty.op {
            Op::TypeStruct => {
                let is_storage = variable.class == StorageClass::StorageBuffer
                    || self.index.decoration(ty.operand(0), Decoration::BufferBlock)?.is_some();
                if is_storage { BindingKind::StorageBuffer } else { BindingKind::UniformBuffer }
            }
            Op::TypeImage if ty.operand(6) == 2 => BindingKind::StorageImage(self.image(ty)?),
            Op::TypeImage => BindingKind::SampledImage(self.image(ty)?),
            Op::TypeSampledImage => BindingKind::CombinedImageSampler(
                self.image(self.index.declaration(ty.operand(1))?)?,
            ),
            Op::TypeSampler => BindingKind::Sampler,
            Op::TypeArray | Op::TypeRuntimeArray => return Err(refused("an array of descriptors")),
            _ => return Err(malformed(variable.id)),
        })
    }

    /// `NonReadable` is never looked at: kernels in use read their `writeonly` buffers.
    fn is_read_only(self, variable: &Variable, ty: Instruction<'_>) -> Result<bool> {
        if self.index.decoration(variable.id, Decoration::NonWritable)?.is_some() {
            return Ok(true);
        }
        if ty.op != Op::TypeStruct {
            return Ok(false);
        }
        for member in 0..ty.operands.skip(1).len() as u32 {
            let id = ty.operand(0);
            if self.index.member_decoration(id, member, Decoration::NonWritable)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn image(self, ty: Instruction<'_>) -> Result<ImageLayout> {
        let dimensions = match Dim::from_u32(ty.operand(2)) {
            _ if ty.op != Op::TypeImage => return Err(malformed(ty.operand(0))),
            _ if ty.operand(4) != 0 => return Err(refused("an arrayed image")),
            _ if ty.operand(5) != 0 => return Err(refused("a multisampled image")),
            _ if ty.operand(3) == 1 => return Err(refused("a depth image")),
            Some(Dim::Dim2D) => 2,
            Some(Dim::Dim3D) => 3,
            Some(Dim::Dim1D) => return Err(refused("a 1-D image")),
            Some(Dim::DimCube) => return Err(refused("a cube image")),
            Some(Dim::DimBuffer) => return Err(refused("a texel buffer")),
            _ => return Err(refused("an image that is neither 2-D nor 3-D")),
        };
        let numeric = match self.scalar_type(ty.operand(1))? {
            ScalarType::Uint(_) => Numeric::Uint,
            ScalarType::Sint(_) => Numeric::Sint,
            _ => Numeric::Float,
        };
        Ok(ImageLayout::new(dimensions, numeric, format(ty.operand(7))?))
    }
}

fn format(declared: u32) -> Result<Option<Format>> {
    macro_rules! formats {
        ($($theirs:ident => $ours:ident),*; $($other:ident),*) => {
            match ImageFormat::from_u32(declared) {
                Some(ImageFormat::Unknown) => Ok(None),
                $(Some(ImageFormat::$theirs) => Ok(Some(Format::$ours)),)*
                $(Some(ImageFormat::$other) => {
                    Err(refused(concat!("the image format ", stringify!($other))))
                })*
                None => Err(refused("an unknown image format")),
            }
        };
    }
    formats! {
        R8 => R8Unorm, R8ui => R8Uint, R8i => R8Sint, Rg8 => Rg8Unorm, Rgba8 => Rgba8Unorm,
        Rgba8Snorm => Rgba8Snorm, Rgba8ui => Rgba8Uint, Rgba8i => Rgba8Sint, R16f => R16Float,
        R16ui => R16Uint, R16i => R16Sint, Rg16f => Rg16Float, Rgba16f => Rgba16Float,
        Rgba16ui => Rgba16Uint, Rgba16i => Rgba16Sint, R32f => R32Float, R32ui => R32Uint,
        R32i => R32Sint, Rg32f => Rg32Float, Rgba32f => Rgba32Float, Rgba32ui => Rgba32Uint,
        Rgba32i => Rgba32Sint;
        R11fG11fB10f, Rgba16, Rgb10A2, Rg16, R16, Rgba16Snorm, Rg16Snorm, Rg8Snorm, R16Snorm,
        R8Snorm, Rg32i, Rg16i, Rg8i, Rgb10a2ui, Rg32ui, Rg16ui, Rg8ui, R64ui, R64i
    }
}
