//! Conversions between floats, and integer division through them, written without branches so that
//! loops over them vectorize.

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0x7f80_0000;
/// The one NaN that arithmetic gives.
pub const NAN: u32 = 0x7fc0_0000;
/// Between the exponent biases of 32 and 16-bit floats.
const REBIAS: u32 = 112 << 23;
/// 2^-14, the smallest normal 16-bit float.
const SMALLEST_NORMAL: u32 = 113 << 23;

/// Ignores the upper 16 bits.
#[inline(always)]
pub fn from_half(half: u32) -> u32 {
    let (sign, size) = ((half << 16) & SIGN, (half & 0x7fff) << 13);
    let subnormal = f32::from_bits(size | SMALLEST_NORMAL) - f32::from_bits(SMALLEST_NORMAL);
    let finite = if size < 0x0400 << 13 { subnormal.to_bits() } else { size + REBIAS };
    let number = if size < 0x7c00 << 13 { finite } else { INFINITY };
    if size > 0x7c00 << 13 { NAN } else { sign | number }
}

/// Rounds to nearest, and ties to even.
#[inline(always)]
pub fn to_half(single: u32) -> u32 {
    let (sign, size) = ((single & SIGN) >> 16, single & !SIGN);
    // Beside one half, a float's last place is that of a 16-bit subnormal.
    let subnormal = (f32::from_bits(size) + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal = (size + 0xfff + (size >> 13 & 1)).wrapping_sub(REBIAS) >> 13;
    let number = if size < SMALLEST_NORMAL { subnormal } else { normal.min(0x7c00) };
    sign | if size > INFINITY { 0x7e00 | size >> 13 & 0x3ff } else { number }
}

#[inline(always)]
pub fn to_bfloat(single: u32) -> u32 {
    let rounded = single.wrapping_add(0x7fff + (single >> 16 & 1));
    (if single & !SIGN > INFINITY { NAN } else { rounded }) >> 16
}

/// Any result if `divisor` is zero.
#[inline(always)]
pub fn quotient(dividend: u32, divisor: u32) -> u32 {
    // From 2^52 on, a double's last place is 1, so its low word is the nearest integer.
    const WHOLE: f64 = (1u64 << 52) as f64;
    let double = |word: u32| f64::from_bits(WHOLE.to_bits() | u64::from(word)) - WHOLE;
    let exact = double(dividend) / double(divisor.max(1));
    let nearest = exact + WHOLE;
    (nearest.to_bits() - u64::from(nearest - WHOLE > exact)) as u32
}

/// [`from_half`] after [`to_half`], or only one of them, by the processor's own instructions. Gives
/// false if it has none.
#[cfg(all(feature = "std", target_arch = "x86_64"))]
pub fn convert_halves(out: &mut [u32], words: &[u32], [narrows, widens]: [bool; 2]) -> bool {
    use core::arch::x86_64::*;

    #[target_feature(enable = "avx2,f16c")]
    fn convert<const NARROWS: bool, const WIDENS: bool>(out: &mut [u32], words: &[u32]) {
        for (out, words) in out.as_chunks_mut::<8>().0.iter_mut().zip(words.as_chunks::<8>().0) {
            // SAFETY: the pointer is to eight words.
            let words = unsafe { _mm256_loadu_si256(words.as_ptr().cast()) };
            let halves = if NARROWS {
                _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_castsi256_ps(words))
            } else {
                let low = _mm256_and_si256(words, _mm256_set1_epi32(0xffff));
                _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256::<1>(low))
            };
            let results = if WIDENS {
                let (singles, nan) = (_mm256_cvtph_ps(halves), _mm256_set1_ps(f32::from_bits(NAN)));
                _mm256_castps_si256(_mm256_blendv_ps(
                    singles,
                    nan,
                    _mm256_cmp_ps::<_CMP_UNORD_Q>(singles, singles),
                ))
            } else {
                _mm256_cvtepu16_epi32(halves)
            };
            // SAFETY: the pointer is to eight words that may be written.
            unsafe { _mm256_storeu_si256(out.as_mut_ptr().cast(), results) };
        }
    }

    if !(std::is_x86_feature_detected!("avx2") && std::is_x86_feature_detected!("f16c")) {
        return false;
    }
    // SAFETY: the processor has AVX2 and F16C.
    unsafe {
        match (narrows, widens) {
            (true, true) => convert::<true, true>(out, words),
            (true, false) => convert::<true, false>(out, words),
            (false, _) => convert::<false, true>(out, words),
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use half::{bf16, f16};

    use super::*;
    use crate::random::mix;

    #[test]
    fn conversions_agree_with_the_crate_half() {
        for half in 0..=u16::MAX {
            let single = f16::from_bits(half).to_f32();
            let expected = if single.is_nan() { NAN } else { single.to_bits() };
            assert_eq!(from_half(0xabcd_0000 | u32::from(half)), expected);
            let ties = [0, 0xfff, 0x1000, 0x1001, 0x8000]
                .map(|above| single.to_bits().wrapping_add(above));
            for bits in ties.into_iter().chain([mix(1, half.into()) as u32]) {
                let value = f32::from_bits(bits);
                assert_eq!(to_half(bits), f16::from_f32_const(value).to_bits().into(), "{bits:x}");
                assert!(
                    value.is_nan() || to_bfloat(bits) == bf16::from_f32(value).to_bits().into()
                );
            }
        }
    }

    #[test]
    fn quotients_are_exact() {
        for round in 0..100_000 {
            let [a, b] = [1, 2].map(|seed| mix(seed, round)).map(|x| x as u32 >> (x >> 59));
            let b = b.max(1);
            for a in [a, a / b * b, (a / b * b).wrapping_sub(1), u32::MAX] {
                assert_eq!(quotient(a, b), a / b);
            }
        }
    }
}
