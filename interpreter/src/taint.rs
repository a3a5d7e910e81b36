//! Undefined bits: how they are kept beside values and bytes, and how each function passes them on.
//!
//! A bit of a result is defined if it is the same whatever the undefined bits of the operands are. The
//! rules are exact for moves, masks and comparisons, and may blame too many bits otherwise.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use crate::math::Math;

/// Where an undefined value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// A site of the running kernel, or a value that an earlier kernel stored.
    pub source: u32,
    /// That of the unwritten bytes, if the site reads memory. For a stored value, the number of the
    /// dispatch.
    pub offset: u32,
}

impl Origin {
    /// Memory that nothing wrote. The instruction that reads it becomes its source.
    pub const UNWRITTEN: Self = Self::at(0);
    /// Sources from here on are stored values.
    pub const FIRST_STORED: u32 = 1 << 16;

    pub const fn at(site: u16) -> Self {
        Self { source: site as u32, offset: 0 }
    }

    /// The origin that a read at `site` passes on.
    pub fn read(self, site: u16, offset: u32) -> Self {
        if self == Self::UNWRITTEN { Self { source: site.into(), offset } } else { self }
    }
}

/// The undefined bits of one word.
#[derive(Clone, Copy, Debug)]
pub struct Taint {
    pub bits: u32,
    pub origin: Origin,
}

impl Taint {
    pub const NONE: Self = Self { bits: 0, origin: Origin::UNWRITTEN };

    pub fn all(origin: Origin) -> Self {
        Self { bits: u32::MAX, origin }
    }

    /// The bits of both, and the first origin.
    pub fn or(self, other: Self) -> Self {
        let origin = if self.bits != 0 { self.origin } else { other.origin };
        Self { bits: self.bits | other.bits, origin }
    }

    /// All bits if any.
    pub fn widened(self) -> Self {
        if self.bits == 0 { self } else { Self::all(self.origin) }
    }
}

/// The undefined bits of some bytes, and an origin for each word.
#[derive(Clone, Debug, Default)]
pub struct Shade {
    pub bits: Vec<u8>,
    /// Empty while all are [`Origin::UNWRITTEN`].
    origins: Vec<Origin>,
    /// Bytes with any undefined bit.
    pub count: usize,
}

impl Shade {
    pub fn defined(bytes: usize) -> Self {
        Self { bits: vec![0; bytes], origins: Vec::new(), count: 0 }
    }

    pub fn fill(&mut self, bytes: Range<usize>, unwritten: bool) {
        let bits = &mut self.bits[bytes.clone()];
        self.count -= bits.iter().map(|&byte| u32::from(byte != 0)).sum::<u32>() as usize;
        bits.fill(if unwritten { u8::MAX } else { 0 });
        if unwritten {
            self.count += bytes.len();
            let words = self.origins.get_mut(bytes.start / 4..bytes.end.div_ceil(4));
            words.unwrap_or_default().fill(Origin::UNWRITTEN);
        }
    }

    pub fn origin(&self, byte: usize) -> Origin {
        self.origins.get(byte / 4).copied().unwrap_or(Origin::UNWRITTEN)
    }

    pub fn set(&mut self, byte: usize, bits: u8, origin: Origin) {
        let old = core::mem::replace(&mut self.bits[byte], bits);
        self.count = self.count + usize::from(bits != 0) - usize::from(old != 0);
        if bits != 0 && origin != self.origin(byte) {
            self.origins.resize(self.bits.len().div_ceil(4), Origin::UNWRITTEN);
            self.origins[byte / 4] = origin;
        }
    }

    /// Of up to four bytes.
    #[inline]
    pub fn load(&self, at: usize, bytes: u8) -> Taint {
        let each = self.bits[at..][..bytes.into()].iter();
        match each.rfold(0, |high, &low| high << 8 | u32::from(low)) {
            0 => Taint::NONE,
            bits => Taint { bits, origin: self.origin(at + bits.trailing_zeros() as usize / 8) },
        }
    }

    #[inline]
    pub fn store(&mut self, at: usize, bytes: u8, taint: Taint) {
        // Nearly always, a defined word replaces one that is wholly defined or wholly unwritten.
        match (bytes, taint.bits, self.bits[at..].first_chunk_mut()) {
            (4, 0, Some([0, 0, 0, 0])) => {}
            (4, 0, Some(word @ [255, 255, 255, 255])) => {
                (*word, self.count) = ([0; 4], self.count - 4)
            }
            _ => {
                for (byte, bits) in (at..at + usize::from(bytes)).zip(taint.bits.to_le_bytes()) {
                    self.set(byte, bits, taint.origin);
                }
            }
        }
    }
}

/// A value, and which of its bits are undefined.
#[derive(Clone, Copy)]
pub struct Known {
    pub value: u64,
    pub undefined: u64,
}

impl Known {
    fn least(self) -> u64 {
        self.value & !self.undefined
    }

    fn most(self) -> u64 {
        self.value | self.undefined
    }

    /// Flips the sign bit, so that signed values compare as unsigned ones.
    fn biased(self, sign: u64) -> Self {
        Self { value: self.value ^ sign, ..self }
    }
}

/// A carry spoils every bit above the lowest undefined one.
fn upwards(bits: u64) -> u64 {
    bits | bits.wrapping_neg()
}

/// The bits up to the highest that is set.
pub fn downwards(bits: u64) -> u64 {
    u64::MAX.unbounded_shr(bits.leading_zeros())
}

fn sum(a: Known, b: Known) -> u64 {
    let extremes = a.least().wrapping_add(b.least()) ^ a.most().wrapping_add(b.most());
    a.undefined | b.undefined | extremes
}

fn product(a: Known, b: Known) -> u64 {
    let by = |a: Known, b: Known| upwards(a.undefined).unbounded_shl(b.most().trailing_zeros());
    by(a, b) | by(b, a)
}

/// The undefined bits of the smaller value, or of the `larger`.
fn extreme(a: Known, b: Known, larger: bool) -> u64 {
    let (low, high) = if a.most() <= b.least() {
        (a, b)
    } else if b.most() <= a.least() {
        (b, a)
    } else {
        let pick = if larger { u64::max } else { u64::min };
        return downwards(pick(a.least(), b.least()) ^ pick(a.most(), b.most()));
    };
    if larger { high.undefined } else { low.undefined }
}

impl Math {
    /// Whether one undefined bit of any operand spoils the whole result.
    pub fn spoils_all(self) -> bool {
        let anything = Known { value: 0, undefined: 1 };
        self.rule([anything; 3], false).is_none()
    }

    /// The undefined bits of the result; a 32-bit one may have more above.
    pub fn undefined(self, operands: [Known; 3], wide: bool) -> u64 {
        let any = operands.iter().any(|operand| operand.undefined != 0);
        if any { self.rule(operands, wide).unwrap_or(u64::MAX) } else { 0 }
    }

    fn rule(self, [a, b, c]: [Known; 3], wide: bool) -> Option<u64> {
        let sign = if wide { 1 << 63 } else { 1 << 31 };
        // What moves or drops bits does the same to the undefined ones.
        let moved = || match b.undefined | c.undefined {
            0 if wide => self.wide(a.undefined, b.value, c.value),
            0 => self.narrow(a.undefined as u32, b.value as u32, c.value as u32).into(),
            _ => u64::MAX,
        };
        let less = |a: Known, b: Known| u64::from(a.most() >= b.least() && a.least() < b.most());
        Some(match self {
            Self::Select if a.least() != 0 => b.undefined,
            Self::Select if a.most() == 0 => c.undefined,
            Self::Select => b.undefined | c.undefined | b.value ^ c.value,
            Self::And => (a.undefined | b.undefined) & a.most() & b.most(),
            Self::Or => (a.undefined | b.undefined) & !a.least() & !b.least(),
            Self::Xor | Self::FNeg => a.undefined | b.undefined,
            Self::Shl | Self::Shr | Self::Sar | Self::Field | Self::SField => moved(),
            Self::BitReverse | Self::FAbs => moved(),
            Self::FieldToSingle | Self::SFieldToSingle => {
                if moved() == 0 {
                    0
                } else {
                    u64::MAX
                }
            }
            Self::Add => sum(a, b),
            Self::Sub => {
                let extremes = a.least().wrapping_sub(b.most()) ^ a.most().wrapping_sub(b.least());
                a.undefined | b.undefined | extremes
            }
            Self::Mul => product(a, b),
            Self::MulAdd => {
                sum(Known { value: a.value.wrapping_mul(b.value), undefined: product(a, b) }, c)
            }
            Self::Eq | Self::Ne => {
                u64::from((a.value ^ b.value) & !(a.undefined | b.undefined) == 0)
            }
            Self::ULt => less(a, b),
            Self::ULe => less(b, a),
            Self::SLt => less(a.biased(sign), b.biased(sign)),
            Self::SLe => less(b.biased(sign), a.biased(sign)),
            Self::UMin | Self::UMax => extreme(a, b, self == Self::UMax),
            Self::SMin | Self::SMax => extreme(a.biased(sign), b.biased(sign), self == Self::SMax),
            Self::FromHalf => {
                if a.undefined as u16 == 0 {
                    0
                } else {
                    u64::MAX
                }
            }
            Self::FindLsb => {
                if a.least().trailing_zeros() < a.undefined.trailing_zeros() {
                    0
                } else {
                    u64::MAX
                }
            }
            Self::FindUMsb => {
                if a.least() > a.undefined {
                    0
                } else {
                    u64::MAX
                }
            }
            Self::SDot | Self::UDot | Self::SUDot => {
                let matters = |byte: u64| {
                    (a.undefined | b.undefined) & byte != 0
                        && a.most() & byte != 0
                        && b.most() & byte != 0
                };
                if (0..4).any(|at| matters(0xff << (8 * at))) { u64::MAX } else { 0 }
            }
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::mix;

    #[test]
    fn a_bit_that_counts_as_defined_never_depends_on_undefined_ones() {
        use Math::*;
        let functions = [
            Select,
            And,
            Or,
            Xor,
            FNeg,
            Shl,
            Shr,
            Sar,
            Field,
            SField,
            BitReverse,
            FAbs,
            Add,
            Sub,
            Mul,
            MulAdd,
            Eq,
            Ne,
            ULt,
            ULe,
            SLt,
            SLe,
            UMin,
            UMax,
            SMin,
            SMax,
            FromHalf,
            FindLsb,
            FindUMsb,
            SDot,
            FieldToSingle,
            SFieldToSingle,
        ];
        let mut count = 0;
        let mut word = || {
            count += 1;
            let x = mix(7, count);
            [
                0,
                x as u32 & 7,
                (x as u32).unbounded_shr((x >> 58) as u32),
                x as u32 & 0xff00_00ff,
                x as u32,
            ][(x >> 32) as usize % 5]
        };
        for math in functions {
            let mut spared = 0;
            for _ in 0..3000 {
                let operands = [(); 3].map(|()| (word(), word()));
                let known = operands
                    .map(|(value, bits)| Known { value: value.into(), undefined: bits.into() });
                let possible = if math.forms().1 == crate::math::Form::Bool { 1 } else { u32::MAX };
                let defined = !(math.undefined(known, false) as u32) & possible;
                let mut result = || {
                    let [a, b, c] = operands.map(|(value, bits)| value ^ bits & word());
                    math.narrow(a, b, c) & defined
                };
                let first = result();
                assert!((0..8).all(|_| result() == first), "{math:?} of {operands:x?}");
                spared += u32::from(defined != 0 && operands[0].1 != 0);
            }
            assert!(spared > 0, "{math:?} spoils everything");
        }
    }
}
