//! Where an image's texels lie, and how their channels convert to and from a kernel's words.

use half::f16;
use tidegate_core::{Format, ImageDesc, Numeric};

use super::math::Math;

/// Red, green, blue and alpha, as floats or integers.
pub type Texel = [u32; 4];

#[derive(Clone, Copy, Debug)]
pub struct ImageShape {
    pub extent: [u32; 3],
    pub channel_bytes: u8,
    channels: u8,
    encoding: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Unorm,
    Snorm,
    Uint,
    Sint,
    Float,
}

impl ImageShape {
    pub fn new(desc: ImageDesc) -> Self {
        let format = desc.format();
        let channel_bytes = (format.texel_bytes() / format.channels()) as u8;
        let encoding = match format.numeric() {
            Numeric::Uint => Encoding::Uint,
            Numeric::Sint => Encoding::Sint,
            _ if format == Format::Rgba8Snorm => Encoding::Snorm,
            _ if channel_bytes == 1 => Encoding::Unorm,
            _ => Encoding::Float,
        };
        Self { extent: desc.extent(), channels: format.channels() as u8, channel_bytes, encoding }
    }

    pub fn texel_bytes(&self) -> usize {
        usize::from(self.channels) * usize::from(self.channel_bytes)
    }

    fn channel_bits(&self) -> u32 {
        8 * u32::from(self.channel_bytes)
    }

    /// The integer that stands for 1.
    fn scale(&self) -> f32 {
        (u32::MAX >> (32 - self.channel_bits() + u32::from(self.encoding == Encoding::Snorm)))
            as f32
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.encoding, Encoding::Uint | Encoding::Sint)
    }

    /// The offset of a texel, if it is inside.
    pub fn offset(&self, at: [i32; 3]) -> Option<usize> {
        let index = (0..3).rev().try_fold(0, |index, axis| {
            let coordinate = u32::try_from(at[axis]).ok().filter(|&c| c < self.extent[axis])?;
            Some(index * self.extent[axis] as usize + coordinate as usize)
        });
        Some(index? * self.texel_bytes())
    }

    /// Zero in every channel that the format has.
    pub fn blank(&self) -> Texel {
        let one = if self.is_integer() { 1 } else { 1f32.to_bits() };
        [0, 0, 0, if self.channels == 4 { 0 } else { one }]
    }

    pub fn decode(&self, bits: u32) -> u32 {
        let spare = 32 - self.channel_bits();
        let signed = (bits << spare) as i32 >> spare;
        match self.encoding {
            Encoding::Unorm => (bits as f32 / self.scale()).to_bits(),
            Encoding::Snorm => (signed as f32 / self.scale()).max(-1.0).to_bits(),
            Encoding::Sint => signed as u32,
            Encoding::Float if self.channel_bytes == 2 => Math::FromHalf.narrow(bits, 0, 0),
            Encoding::Uint | Encoding::Float => bits,
        }
    }

    pub fn encode(&self, word: u32) -> u32 {
        let value = f32::from_bits(word);
        match self.encoding {
            Encoding::Unorm => libm::rintf(value.clamp(0.0, 1.0) * self.scale()) as u32,
            Encoding::Snorm => libm::rintf(value.clamp(-1.0, 1.0) * self.scale()) as i32 as u32,
            Encoding::Float if self.channel_bytes == 2 => {
                f16::from_f32_const(value).to_bits().into()
            }
            Encoding::Uint | Encoding::Sint | Encoding::Float => word,
        }
    }

    /// The offset of each channel of the texel at `offset`.
    pub fn channels_at(&self, offset: usize) -> impl Iterator<Item = usize> {
        (offset..offset + self.texel_bytes()).step_by(self.channel_bytes.into())
    }
}
