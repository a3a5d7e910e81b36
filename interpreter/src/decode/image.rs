//! Image instructions, for texel buffers and for images of one level and one sample.

use spirv::{Dim, ImageOperands, Op};

use super::{
    Decoder, Item,
    module::Ins,
    pointer::{Memory, Operands, Pointer, Root},
    types::{Layout, Num, Shape},
};
use crate::code::{ImageAccess, Operation, Reg, Usage, ZERO};
use crate::error::{Result, malformed, unsupported};
use crate::math::{Form, Math};
use crate::race::{Class, Kind};

/// A loaded image, sampler or pair of them, as the views that they came from.
#[derive(Clone, Copy)]
pub struct Texture {
    image: Memory,
    sampler: Memory,
    axes: u8,
    /// The axes and, in an array, the layer.
    coordinates: u8,
    coherent: bool,
    name: Option<u32>,
}

impl Texture {
    pub fn behind(pointer: &Pointer) -> Option<Self> {
        let (&Root::Memory(image), &Shape::Texture { axes, arrayed }) =
            (&pointer.root, &pointer.at.ty.shape)
        else {
            return None;
        };
        let (coordinates, coherent) = (axes + u8::from(arrayed), pointer.at.coherent);
        Some(Self { image, sampler: image, axes, coordinates, coherent, name: pointer.name })
    }
}

impl Decoder<'_> {
    pub(super) fn texture_shape(&self, ins: Ins<'_>) -> Result<Shape> {
        let (axes, arrayed) = match ins.op {
            Op::TypeSampler => (0, false),
            Op::TypeSampledImage => match self.ty(ins.word(1)?)?.shape {
                Shape::Texture { axes, arrayed } => (axes, arrayed),
                _ => return malformed("OpTypeSampledImage needs an image type"),
            },
            _ if self.ty(ins.word(1)?)?.words > 1 => {
                return unsupported("images with 64-bit texels");
            }
            _ => match (Dim::from_u32(ins.word(2)?), ins.word(4)? != 0, ins.word(5)?) {
                (Some(Dim::Dim1D | Dim::DimBuffer), arrayed, 0) => (1, arrayed),
                (Some(Dim::Dim2D), arrayed, 0) => (2, arrayed),
                (Some(Dim::Dim3D), false, 0) => (3, false),
                (Some(dim), _, 0) => return unsupported(format_args!("images of {dim:?}")),
                _ => return unsupported("multisampled images"),
            },
        };
        Ok(Shape::Texture { axes, arrayed })
    }

    pub(super) fn image(&mut self, ins: Ins<'_>) -> Result<bool> {
        match ins.op {
            Op::Image | Op::SampledImage => {
                let mut texture = self.texture(ins, 2)?;
                if ins.op == Op::SampledImage {
                    texture.sampler = self.texture(ins, 3)?.sampler;
                }
                self.items.insert(ins.word(1)?, Item::Texture(texture));
            }
            Op::ImageRead | Op::ImageFetch | Op::ImageSampleExplicitLod | Op::ImageGather => {
                self.read_texel(ins)?
            }
            Op::ImageWrite => {
                let texture = self.texture(ins, 0)?;
                let (at, texel) =
                    (self.padded(ins, 1, texture.coordinates)?, self.padded(ins, 2, 4)?);
                let (access, (operands, _)) = (
                    ImageAccess::Write(self.operand(ins, 2)?.len().min(4) as u8),
                    self.texel_operands(ins, 3)?,
                );
                self.access_image(texture, access, at, texel, operands)?;
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let texture = self.texture(ins, 2)?;
                let extent = self.access_image(
                    texture,
                    ImageAccess::Extent,
                    [ZERO; 3],
                    [ZERO; 4],
                    Operands::NONE,
                )?;
                self.define(ins, &extent[..texture.coordinates.into()])?;
            }
            Op::ImageQueryLevels => {
                let one = self.build.constant(1);
                self.define(ins, &[one])?;
            }
            Op::ImageTexelPointer => {
                let Some(texture) = Texture::behind(&self.pointer(ins.word(2)?)?) else {
                    return malformed("OpImageTexelPointer needs an image");
                };
                let at = self.padded(ins, 3, texture.coordinates)?;
                let mut pointer = Pointer::new(
                    Root::Memory(texture.image),
                    self.pointee(ins.word(0)?)?,
                    Layout::Natural,
                );
                [pointer.dynamic[1], ..] =
                    self.access_image(texture, ImageAccess::Offset, at, [ZERO; 4], Operands::NONE)?;
                pointer.name = texture.name;
                self.items.insert(ins.word(1)?, Item::Pointer(pointer));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn texture(&self, ins: Ins<'_>, at: usize) -> Result<Texture> {
        match self.item(ins.word(at)?)? {
            Item::Texture(texture) => Ok(*texture),
            _ => malformed(format_args!("Op{:?} needs an image or a sampler", ins.op)),
        }
    }

    /// Up to `count` components of an operand in 32 bits, then zeros.
    fn padded<const N: usize>(&mut self, ins: Ins<'_>, at: usize, count: u8) -> Result<[Reg; N]> {
        let mut regs = [ZERO; N];
        for (reg, part) in regs.iter_mut().zip(self.operand(ins, at)?).take(count.into()) {
            *reg = self
                .build
                .widen(part, if part.num.signed { Form::Signed } else { Form::Unsigned })[0];
        }
        Ok(regs)
    }

    /// Gives also where the texel offset is, if there is one. With one level, the level asked for is moot.
    fn texel_operands(&self, ins: Ins<'_>, mask_at: usize) -> Result<(Operands, Option<usize>)> {
        use ImageOperands as Flags;
        let mask = Flags::from_bits_retain(ins.word(mask_at).unwrap_or(0));
        if mask.intersects(Flags::CONST_OFFSETS | Flags::OFFSETS) {
            return unsupported("a gather with four offsets");
        }
        // Operands follow in the order of their bits, and a gradient has two.
        let after = |flag: Flags| {
            let earlier = (mask.bits() & (flag.bits() - 1)).count_ones()
                + u32::from(mask.contains(Flags::GRAD));
            mask_at + 1 + earlier as usize
        };
        let mut operands = Operands {
            volatile: mask.contains(Flags::VOLATILE_TEXEL),
            private: !mask.contains(Flags::NON_PRIVATE_TEXEL),
            ..Operands::NONE
        };
        if mask.intersects(Flags::MAKE_TEXEL_AVAILABLE | Flags::MAKE_TEXEL_VISIBLE) {
            operands.scope = self.scope(ins, after(Flags::MAKE_TEXEL_AVAILABLE))?;
        }
        Ok((
            operands,
            mask.intersects(Flags::CONST_OFFSET | Flags::OFFSET)
                .then(|| after(Flags::CONST_OFFSET)),
        ))
    }

    fn access_image(
        &mut self,
        texture: Texture,
        access: ImageAccess,
        at: [Reg; 3],
        rest: [Reg; 4],
        operands: Operands,
    ) -> Result<[Reg; 4]> {
        let (read, written) = (
            matches!(access, ImageAccess::Read | ImageAccess::Sample { .. }),
            matches!(access, ImageAccess::Write(_)),
        );
        // The size of a texel is known only at run time.
        self.note(texture.image, Usage { mentioned: true, read, written, sizes: 0 })?;
        self.note(texture.sampler, Usage { mentioned: true, ..Usage::default() })?;
        let plain = self.plain(
            Class::Image,
            if written { Kind::Write } else { Kind::Read },
            operands,
            texture.coherent,
        );
        let site = self.build.sites.site(texture.name, "", 0, Some(plain));
        let first = self.build.stage(&[&at[..], &rest].concat());
        self.build.emit(
            Operation::Image(access),
            &[],
            &[first, texture.image.view, texture.sampler.view],
            site,
        );
        Ok([3, 4, 5, 6].map(|result| self.build.copy(first + result)))
    }

    fn read_texel(&mut self, ins: Ins<'_>) -> Result<()> {
        let texture = self.texture(ins, 2)?;
        let mut at: [Reg; 3] = self.padded(ins, 3, texture.coordinates)?;
        let channel =
            (ins.op == Op::ImageGather).then(|| self.constant(ins.word(4)?)).transpose()?;
        let (operands, offset_at) = self.texel_operands(ins, 4 + usize::from(channel.is_some()))?;
        let offset = offset_at
            .map_or(Ok([ZERO; 4]), |offset_at| self.padded(ins, offset_at, texture.axes))?;
        let access = if matches!(ins.op, Op::ImageSampleExplicitLod | Op::ImageGather) {
            ImageAccess::Sample {
                axes: texture.axes,
                gather: channel.map(|channel| channel.min(3) as u8),
            }
        } else {
            at = [0, 1, 2].map(|axis| self.build.narrow(Math::Add, &[at[axis], offset[axis]]));
            ImageAccess::Read
        };
        let texel = self.access_image(texture, access, at, offset, operands)?;
        let (to, components): (Num, _) =
            (self.result_num(ins)?, self.ty(ins.word(0)?)?.words.min(4));
        let texel = texel.map(|word| self.build.shrink([word, ZERO], to).low());
        self.define(ins, &texel[..components as usize])
    }
}
