//! Images and samplers: where texels lie, and how their channels convert to and from a kernel's words.

use crate::code::POISON;
use crate::floats::{from_half, to_half};

/// Red, green, blue and alpha, as floats or integers.
pub(crate) type Texel = [u32; 4];

/// An image of one level, or a texel buffer. Texels lie without padding, x first, then y, then z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// Texels on each axis. The layers of an array take the axis after the image's own.
    pub extent: [u32; 3],
    /// 1, 2 or 4; 3 only with channels of four bytes or packed ones.
    pub channels: u8,
    /// 1, 2 or 4; unused with a packed encoding.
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
    /// Fractions of 10, 10, 10 and 2 bits in one word, red lowest.
    PackedUnorm,
    /// Unsigned integers, packed in the same way.
    PackedUint,
    /// Unsigned floats of 11, 11 and 10 bits in one word, red lowest.
    PackedFloat,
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
    /// What stands in for an image that is not bound: every texel is out of bounds.
    pub(crate) const MISSING: Self =
        Self { extent: [0; 3], channels: 4, channel_bytes: 4, encoding: Encoding::Uint };

    /// Whether the description makes sense, and its texels fit in `bytes`.
    pub(crate) fn fits(&self, bytes: usize) -> bool {
        let texels: u128 = self.extent.into_iter().map(u128::from).product();
        let known = self.packed_widths().is_some() || matches!(self.channel_bytes, 1 | 2 | 4);
        let size = texels * self.texel_bytes() as u128;
        known
            && (1..=4).contains(&self.channels)
            && matches!(self.texel_bytes(), 1 | 2 | 4 | 8 | 12 | 16)
            && (1..=bytes.min(POISON as usize) as u128).contains(&size)
    }

    fn packed_widths(&self) -> Option<[u32; 4]> {
        match self.encoding {
            Encoding::PackedUnorm | Encoding::PackedUint => Some([10, 10, 10, 2]),
            Encoding::PackedFloat => Some([11, 11, 10, 0]),
            _ => None,
        }
    }

    pub(crate) fn texel_bytes(&self) -> usize {
        self.packed_widths()
            .map_or(usize::from(self.channels) * usize::from(self.channel_bytes), |_| 4)
    }

    /// Where each channel lies in a texel.
    pub(crate) fn fields(&self) -> impl Iterator<Item = Field> {
        let widths = self.packed_widths().unwrap_or([8 * u32::from(self.channel_bytes); 4]);
        let widths = widths.into_iter().take(self.channels.into()).filter(|&width| width > 0);
        widths.scan(0, |start, width| {
            Some(Field { start: core::mem::replace(start, *start + width), width })
        })
    }

    /// Whether a channel's bits are those of the kernel's value.
    pub(crate) fn keeps_bits(&self) -> bool {
        matches!(self.encoding, Encoding::Uint | Encoding::PackedUint)
    }

    pub(crate) fn is_integer(&self) -> bool {
        matches!(self.encoding, Encoding::Uint | Encoding::Sint | Encoding::PackedUint)
    }

    /// The offset of a texel, if it is inside.
    #[inline]
    pub(crate) fn offset(&self, at: [i32; 3]) -> Option<u32> {
        let index = (0..3).rev().try_fold(0, |index, axis| {
            let coordinate = u32::try_from(at[axis]).ok().filter(|&c| c < self.extent[axis])?;
            Some(index * self.extent[axis] + coordinate)
        });
        Some(index? * self.texel_bytes() as u32)
    }

    /// Zero in every channel that the format has.
    pub(crate) fn blank(&self) -> Texel {
        let one = if self.is_integer() { 1 } else { 1f32.to_bits() };
        [0, 0, 0, if self.channels == 4 { 0 } else { one }]
    }

    #[inline]
    pub(crate) fn decode(&self, field: Field, word: u32) -> u32 {
        let (bits, spare) = (field.get(word), 32 - field.width);
        let signed = (bits << spare) as i32 >> spare;
        match self.encoding {
            Encoding::Unorm | Encoding::PackedUnorm => {
                (bits as f32 / field.ones() as f32).to_bits()
            }
            Encoding::Snorm => (signed as f32 / (field.ones() >> 1) as f32).max(-1.0).to_bits(),
            Encoding::Sint => signed as u32,
            Encoding::Float if field.width == 16 => from_half(bits),
            Encoding::PackedFloat => from_half(bits << (15 - field.width)),
            Encoding::Uint | Encoding::PackedUint | Encoding::Float => bits,
        }
    }

    pub(crate) fn encode(&self, field: Field, word: u32) -> u128 {
        let value = f32::from_bits(word);
        field.put(match self.encoding {
            Encoding::Unorm | Encoding::PackedUnorm => {
                libm::rintf(value.clamp(0.0, 1.0) * field.ones() as f32) as u32
            }
            Encoding::Snorm => {
                libm::rintf(value.clamp(-1.0, 1.0) * (field.ones() >> 1) as f32) as i32 as u32
            }
            Encoding::Float if field.width == 16 => to_half(word),
            // These are 16-bit floats without their sign and their lowest bits.
            Encoding::PackedFloat if value < 0.0 => 0,
            Encoding::PackedFloat if value.is_finite() => {
                to_half(value.abs().min(65504.0).to_bits()) >> (15 - field.width)
            }
            Encoding::PackedFloat => to_half(word) >> (15 - field.width),
            Encoding::Uint | Encoding::PackedUint | Encoding::Sint | Encoding::Float => word,
        })
    }
}

/// The bits of one channel in a texel.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    start: u32,
    width: u32,
}

impl Field {
    fn ones(self) -> u32 {
        u32::MAX >> (32 - self.width)
    }

    /// The offset in the texel of the word that holds it, and where it lies in that word.
    pub fn within_word(self) -> (usize, Self) {
        (self.start as usize / 32 * 4, Self { start: self.start % 32, ..self })
    }

    /// Only for a field within a word.
    pub fn get(self, word: u32) -> u32 {
        word >> self.start & self.ones()
    }

    pub fn put(self, bits: u32) -> u128 {
        u128::from(bits & self.ones()) << self.start
    }
}
