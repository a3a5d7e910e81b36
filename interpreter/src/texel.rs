//! Images and samplers: where texels lie, and how their channels convert to and from a kernel's words.

use half::f16;

use crate::math::Math;

/// Red, green, blue and alpha, as floats or integers.
pub(crate) type Texel = [u32; 4];

/// An image of one level, or a texel buffer. Texels lie without padding, x first, then y, then z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// Texels on each axis. The layers of an array take the axis after the image's own.
    pub extent: [u32; 3],
    /// 1 to 4.
    pub channels: u8,
    /// 1, 2 or 4.
    pub channel_bytes: u8,
    /// What a channel's bits mean.
    pub encoding: Encoding,
}

/// What the bits of a channel mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// A fraction from 0 to 1.
    Unorm,
    /// A fraction from -1 to 1.
    Snorm,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// A float of 16 or 32 bits.
    Float,
}

/// How an image is sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    /// Whether neighbouring texels are blended.
    pub linear: bool,
    /// What lies past the edges, on each axis.
    pub addressing: [Addressing; 3],
    /// Whether coordinates count texels, rather than run from 0 to 1.
    pub unnormalized: bool,
}

/// What a sampler finds past the edge of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// The nearest texel.
    ClampToEdge,
    /// Transparent black.
    ClampToZero,
    /// The image again.
    Repeat,
    /// The image again, mirrored every other time.
    MirroredRepeat,
}

impl Image {
    /// Whether the description makes sense, and its texels fit in `bytes`.
    pub(crate) fn fits(&self, bytes: usize) -> bool {
        let texels: u128 = self.extent.into_iter().map(u128::from).product();
        matches!((self.channels, self.channel_bytes), (1..=4, 1 | 2 | 4))
            && (1..=bytes as u128).contains(&(texels * self.texel_bytes() as u128))
    }

    pub(crate) fn texel_bytes(&self) -> usize {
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

    pub(crate) fn is_integer(&self) -> bool {
        matches!(self.encoding, Encoding::Uint | Encoding::Sint)
    }

    /// The offset of a texel, if it is inside.
    pub(crate) fn offset(&self, at: [i32; 3]) -> Option<usize> {
        let index = (0..3).rev().try_fold(0, |index, axis| {
            let coordinate = u32::try_from(at[axis]).ok().filter(|&c| c < self.extent[axis])?;
            Some(index * self.extent[axis] as usize + coordinate as usize)
        });
        Some(index? * self.texel_bytes())
    }

    /// Zero in every channel that the format has.
    pub(crate) fn blank(&self) -> Texel {
        let one = if self.is_integer() { 1 } else { 1f32.to_bits() };
        [0, 0, 0, if self.channels == 4 { 0 } else { one }]
    }

    pub(crate) fn decode(&self, bits: u32) -> u32 {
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

    pub(crate) fn encode(&self, word: u32) -> u32 {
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
    pub(crate) fn channels_at(&self, offset: usize) -> impl Iterator<Item = usize> {
        (offset..offset + self.texel_bytes()).step_by(self.channel_bytes.into())
    }
}
