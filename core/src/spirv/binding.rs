//! Turns variables into bindings: one for each slot, read-only only if every alias is.

use super::evaluate::Evaluator;
use super::index::{malformed, refused};
use super::instruction::Instruction;
use super::usage::Variable;
use crate::error::{Error, Result};
use crate::format::{Format, Numeric};
use crate::kernel::{
    Access, ArrayLength, BindingKind, BindingLayout, ImageLayout, ScalarType, Slot,
};
use spirv::{Decoration, Dim, ImageFormat, Op, StorageClass};

pub(super) const MAX_BINDINGS: usize = 32;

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
    let lengths = known.array().into_iter().chain(new.array());
    if let Some(longest) = lengths.max_by_key(|length| length.most()) {
        *known = known.array_of(longest);
    }
    Ok(())
}

impl<'a> Evaluator<'_, 'a> {
    /// The type of what `variable` holds.
    pub fn pointee(self, variable: &Variable) -> Result<Instruction<'a>> {
        let ty = self.index.declaration(variable.ty)?;
        if variable.is_untyped { Ok(ty) } else { self.index.declaration(ty.operand(2)) }
    }

    /// The type of one descriptor of `variable`, and how many it has if it is an array.
    pub fn descriptors(
        self,
        variable: &Variable,
    ) -> Result<(Instruction<'a>, Option<ArrayLength>)> {
        let ty = self.pointee(variable)?;
        let length = match ty.op {
            Op::TypeRuntimeArray => ArrayLength::UpTo(ArrayLength::MAX),
            Op::TypeArray => {
                let (name, length) = ("the longest array of descriptors", self.array_length(ty)?);
                Error::check_limit(name, length, ArrayLength::MAX.into())?;
                ArrayLength::Exactly(length as u16)
            }
            _ => return Ok((ty, None)),
        };
        Ok((self.index.declaration(ty.operand(1))?, Some(length)))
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
        let (ty, length) = self.descriptors(variable)?;
        let kind =
            self.kind(variable, ty).map_err(|error| error.with_code(slot.binding().into()))?;
        let may_write = kind.is_storage() && !self.is_read_only(variable, ty)?;
        let access = if may_write { Access::Write } else { Access::Read };
        let one = BindingLayout::new(slot, kind, access);
        Ok(length.map_or(one, |length| one.array_of(length)))
    }

    fn kind(self, variable: &Variable, ty: Instruction<'_>) -> Result<BindingKind> {
        Ok(match ty.op {
            Op::TypeStruct => {
                let is_storage = variable.class == StorageClass::StorageBuffer
                    || self.index.decoration(ty.operand(0), Decoration::BufferBlock)?.is_some();
                if is_storage { BindingKind::StorageBuffer } else { BindingKind::UniformBuffer }
            }
            Op::TypeImage | Op::TypeSampledImage => {
                let is_combined = ty.op == Op::TypeSampledImage;
                let ty = if is_combined { self.index.declaration(ty.operand(1))? } else { ty };
                let (image, is_storage) = (self.image(ty)?, ty.operand(6) == 2);
                match ty.operand(2) == Dim::DimBuffer as u32 {
                    true if is_storage => BindingKind::StorageTexelBuffer(image),
                    true => BindingKind::UniformTexelBuffer(image),
                    false if is_combined => BindingKind::CombinedImageSampler(image),
                    false if is_storage => BindingKind::StorageImage(image),
                    false => BindingKind::SampledImage(image),
                }
            }
            Op::TypeSampler => BindingKind::Sampler,
            Op::TypeArray | Op::TypeRuntimeArray => {
                return Err(refused("an array of arrays of descriptors"));
            }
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
            _ if ty.operand(5) != 0 => return Err(refused("a multisampled image")),
            _ if ty.operand(3) == 1 => return Err(refused("a depth image")),
            Some(Dim::Dim1D | Dim::DimBuffer) => 1,
            Some(Dim::Dim2D) => 2,
            Some(Dim::Dim3D) => 3,
            Some(Dim::DimCube) => return Err(refused("a cube image")),
            _ => return Err(refused("an image for another stage than compute")),
        };
        let numeric = match self.scalar_type(ty.operand(1))? {
            ScalarType::Uint(64) | ScalarType::Sint(64) => {
                return Err(refused("an image of 64-bit integers"));
            }
            ScalarType::Uint(_) => Numeric::Uint,
            ScalarType::Sint(_) => Numeric::Sint,
            _ => Numeric::Float,
        };
        let plain = ImageLayout::new(dimensions, numeric, format(ty.operand(7))?);
        Ok(ImageLayout { arrayed: ty.operand(4) != 0, ..plain })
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
