//! Image instructions, for 2-D and 3-D images of one level.

use spirv::{Dim, ImageOperands, Op};

use super::{
    Decoder, Item,
    module::Ins,
    pointer::{Pointer, Root},
    types::{Layout, Shape},
};
use crate::{
    code::{ImageAccess, Operation, Reg, ZERO},
    error::{Result, malformed, unsupported},
    math::Math,
};

/// A loaded image, sampler or pair of them, as the variables that they came from.
#[derive(Clone, Copy)]
pub struct Texture {
    image: u32,
    sampler: u32,
    axes: u8,
    name: Option<u32>,
}

impl Texture {
    pub fn behind(pointer: &Pointer) -> Option<Self> {
        match (&pointer.root, &pointer.at.ty.shape) {
            (&Root::Memory(variable), &Shape::Texture { axes }) => {
                Some(Self { image: variable, sampler: variable, axes, name: pointer.name })
            }
            _ => None,
        }
    }
}

impl Decoder<'_> {
    pub(super) fn texture_shape(&self, ins: Ins<'_>) -> Result<Shape> {
        let axes = match ins.op {
            Op::TypeSampler => 0,
            Op::TypeSampledImage => match self.ty(ins.word(1)?)?.shape {
                Shape::Texture { axes } => axes,
                _ => return malformed("OpTypeSampledImage needs an image type"),
            },
            _ => match (Dim::from_u32(ins.word(2)?), ins.word(4)?, ins.word(5)?) {
                (Some(Dim::Dim2D), 0, 0) => 2,
                (Some(Dim::Dim3D), 0, 0) => 3,
                (Some(dim), 0, 0) => return unsupported(format_args!("images of {dim:?}")),
                _ => return unsupported("arrayed and multisampled images"),
            },
        };
        Ok(Shape::Texture { axes })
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
                let texel: [Reg; 4] = self.padded(ins, 2, 4)?;
                let args = [&self.padded::<3>(ins, 1, texture.axes)?[..], &texel].concat();
                self.access_image(texture, ImageAccess::Write, &args)?;
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let texture = self.texture(ins, 2)?;
                let extent = self.access_image(texture, ImageAccess::Extent, &[])?;
                self.define(ins, &extent[..texture.axes.into()])?;
            }
            Op::ImageQueryLevels => {
                let one = self.build.constant(1);
                self.define(ins, &[one])?;
            }
            Op::ImageTexelPointer => {
                let Some(texture) = Texture::behind(&self.pointer(ins.word(2)?)?) else {
                    return malformed("OpImageTexelPointer needs an image");
                };
                let at: [Reg; 3] = self.padded(ins, 3, texture.axes)?;
                let mut pointer =
                    Pointer::new(Root::Memory(texture.image), self.pointee(ins)?, Layout::Natural);
                [pointer.dynamic[1], ..] = self.access_image(texture, ImageAccess::Offset, &at)?;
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

    /// Up to `count` components of an operand, then zeros.
    fn padded<const N: usize>(&self, ins: Ins<'_>, at: usize, count: u8) -> Result<[Reg; N]> {
        let mut regs = [ZERO; N];
        for (reg, component) in regs.iter_mut().zip(self.operand(ins, at)?).take(count.into()) {
            *reg = component.low();
        }
        Ok(regs)
    }

    fn access_image(
        &mut self,
        texture: Texture,
        access: ImageAccess,
        args: &[Reg],
    ) -> Result<[Reg; 4]> {
        let variable = texture.image;
        // The size of a texel is known only at run time.
        self.address(variable, 0, u8::MAX, matches!(access, ImageAccess::Write))?;
        self.attribute(texture.name)?;
        Ok(self.build.compute(Operation::Image { variable, access }, args))
    }

    fn read_texel(&mut self, ins: Ins<'_>) -> Result<()> {
        let texture = self.texture(ins, 2)?;
        let at: [Reg; 3] = self.padded(ins, 3, texture.axes)?;
        let channel =
            (ins.op == Op::ImageGather).then(|| self.constant(ins.word(4)?)).transpose()?;
        let mask_at = 4 + usize::from(channel.is_some());
        // Operands follow in the order of their bits. With one level, the level asked for is moot.
        let operands = ImageOperands::from_bits_retain(ins.word(mask_at).unwrap_or(0));
        let skipped = usize::from(operands.contains(ImageOperands::LOD))
            + 2 * usize::from(operands.contains(ImageOperands::GRAD));
        let mut offset = [ZERO; 3];
        if operands.intersects(ImageOperands::CONST_OFFSET | ImageOperands::OFFSET) {
            offset = self.padded(ins, mask_at + 1 + skipped, texture.axes)?;
        }
        let texel = if matches!(ins.op, Op::ImageSampleExplicitLod | Op::ImageGather) {
            self.address(texture.sampler, 0, u8::MAX, false)?;
            let gather = channel.map(|channel| channel.min(3) as u8);
            let access =
                ImageAccess::Sample { sampler: texture.sampler, axes: texture.axes, gather };
            self.access_image(texture, access, [at, offset].as_flattened())?
        } else {
            let at = [0, 1, 2].map(|axis| self.build.narrow(Math::Add, &[at[axis], offset[axis]]));
            self.access_image(texture, ImageAccess::Read, &at)?
        };
        let components = self.ty(ins.word(0)?)?.words.min(4);
        self.define(ins, &texel[..components as usize])
    }
}
