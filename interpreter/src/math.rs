//! Every scalar function, written once for 32 and for 64 bits.
//!
//! All are total, since inactive lanes hold garbage; the decoder guards those that SPIR-V leaves partly
//! undefined. Floating-point results come from IEEE operations
//! or `libm`, and any NaN that they compute has one bit pattern, so no result depends on the machine.

use crate::chunk::{CHUNK, Chunk, Operand};
use crate::floats::{from_half, quotient, to_bfloat, to_half};
use crate::random::mix;

/// The offset of an element that only the binding's length bounds, and that 32 bits cannot reach.
pub const FAR: u32 = 0xfff0_0000;

/// How a function reads its operands or writes its result; decides how 8 and 16-bit values convert.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Unsigned,
    Signed,
    Float,
    Bool,
}

/// Gives a table's expressions their types and helpers at one width.
macro_rules! at_width {
    ($module:ident, $unsigned:ty, $signed:ty, $float:ty, $nan:expr, $divide:expr) => {
        mod $module {
            pub type U = $unsigned;
            pub type I = $signed;
            pub type F = $float;
            pub type M = libm::Libm<F>;

            #[inline(always)]
            pub fn f(bits: U) -> F {
                F::from_bits(bits)
            }

            #[inline(always)]
            pub fn canonical(value: F) -> U {
                if value.is_nan() { $nan } else { value.to_bits() }
            }

            #[inline(always)]
            pub fn divide(a: U, b: U) -> U {
                $divide(a, b)
            }

            /// The position of the highest set bit, or -1.
            pub fn highest(bits: U) -> U {
                bits.checked_ilog2().map_or(U::MAX, U::from)
            }

            /// The smaller value; of a number and a NaN, the number.
            #[inline(always)]
            pub fn least(a: F, b: F) -> F {
                if b < a || a.is_nan() { b } else { a }
            }
        }
    };
}
at_width!(narrow, u32, i32, f32, crate::floats::NAN, super::quotient);
at_width!(wide, u64, i64, f64, 0x7ff8_0000_0000_0000, |a: U, b: U| a / b.max(1));

/// Functions under `looped` get a loop of their own, which vectorizes. The rest share one loop: they
/// cost more than the dispatch, and every loop costs compile time.
macro_rules! table {
    (|$a:ident, $b:ident, $c:ident|
     looped { $($hot:ident: $hot_in:ident -> $hot_out:ident = $hot_body:expr;)* }
     called { $($cold:ident: $cold_in:ident -> $cold_out:ident = $cold_body:expr;)* }) => {
        /// A function of up to three scalars.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Math { $($hot,)* $($cold,)* }

        // A cast that does nothing at one width converts at the other.
        #[allow(clippy::unnecessary_cast)]
        impl Math {
            #[cfg(test)]
            pub const ALL: &[Self] = &[$(Self::$hot,)* $(Self::$cold,)*];

            /// The form of the operands and of the result.
            pub fn forms(self) -> (Form, Form) {
                match self {
                    $(Self::$hot => (Form::$hot_in, Form::$hot_out),)*
                    $(Self::$cold => (Form::$cold_in, Form::$cold_out),)*
                }
            }

            pub fn is_looped(self) -> bool {
                matches!(self, $(Self::$hot)|*)
            }

            pub fn narrow(self, $a: u32, $b: u32, $c: u32) -> u32 {
                use narrow::*;
                match self { $(Self::$hot => $hot_body,)* $(Self::$cold => $cold_body,)* }
            }

            pub fn wide(self, $a: u64, $b: u64, $c: u64) -> u64 {
                use wide::*;
                match self { $(Self::$hot => $hot_body,)* $(Self::$cold => $cold_body,)* }
            }

            /// [`Self::narrow`] for each lane of `out`, which starts at chunk `first` of the operands.
            #[allow(unused_variables)]
            #[inline(always)]
            pub fn rows(self, out: &mut [Chunk], first: usize, operands: [Operand<'_>; 3]) {
                use narrow::*;
                match self {
                    $(Self::$hot => each(out, first, operands, #[inline(always)] |$a, $b, $c| $hot_body),)*
                    _ => self.call_for_each(out, first, operands),
                }
            }
        }
    };
}

impl Math {
    /// These functions are slow, and neighbouring lanes often ask the same.
    #[inline(never)]
    fn call_for_each(self, out: &mut [Chunk], first: usize, operands: [Operand<'_>; 3]) {
        let last = core::cell::Cell::new(None);
        each(out, first, operands, |a, b, c| match last.get() {
            Some((asked, result)) if asked == [a, b, c] => result,
            _ => {
                let result = self.narrow(a, b, c);
                last.set(Some(([a, b, c], result)));
                result
            }
        });
    }
}

#[inline(always)]
fn each(
    out: &mut [Chunk],
    first: usize,
    [a, b, c]: [Operand<'_>; 3],
    function: impl Fn(u32, u32, u32) -> u32,
) {
    let (same_a, same_b, same_c) = (a.spread(), b.spread(), c.spread());
    let (a, b, c) = (a.chunks(&same_a), b.chunks(&same_b), c.chunks(&same_c));
    for (index, out) in (first..).zip(out) {
        let (a, b, c) = (a(index), b(index), c(index));
        // Not straight into `out`, which for all the compiler knows overlaps an operand.
        let mut results = [0; CHUNK];
        for lane in 0..CHUNK {
            results[lane] = function(a[lane], b[lane], c[lane]);
        }
        out.0 = results;
    }
}

/// The dot product of four bytes, each pair widened by `left` and `right`.
#[inline(always)]
fn dot(a: u32, b: u32, left: impl Fn(u32) -> i32, right: impl Fn(u32) -> i32) -> u32 {
    let term = |shift: u32| left(a << shift).wrapping_mul(right(b << shift));
    term(0).wrapping_add(term(8)).wrapping_add(term(16)).wrapping_add(term(24)) as u32
}

#[inline(always)]
fn top_signed(word: u32) -> i32 {
    word as i32 >> 24
}

#[inline(always)]
fn top_unsigned(word: u32) -> i32 {
    (word >> 24) as i32
}

table! { |a, b, c|
    looped {
        Select: Unsigned -> Unsigned = if a != 0 { b } else { c };
        // The offset of element `a` of `b`, each `c` long.
        Scale: Unsigned -> Unsigned = if a < b { a.wrapping_mul(c) } else { U::MAX };
        // The same in an array that only its binding bounds.
        Reach: Unsigned -> Unsigned = if a < b { a.wrapping_mul(c) } else { FAR as U };
        AddSaturating: Unsigned -> Unsigned = a.saturating_add(b);
        Add: Unsigned -> Unsigned = a.wrapping_add(b);
        Sub: Unsigned -> Unsigned = a.wrapping_sub(b);
        Mul: Unsigned -> Unsigned = a.wrapping_mul(b);
        MulAdd: Unsigned -> Unsigned = a.wrapping_mul(b).wrapping_add(c);
        UMulHigh: Unsigned -> Unsigned = ((a as u128 * b as u128) >> U::BITS) as U;
        UDiv: Unsigned -> Unsigned = divide(a, b);
        UMod: Unsigned -> Unsigned = a.wrapping_sub(divide(a, b).wrapping_mul(b));
        SDot: Unsigned -> Unsigned = dot(a as u32, b as u32, top_signed, top_signed) as U;
        UDot: Unsigned -> Unsigned = dot(a as u32, b as u32, top_unsigned, top_unsigned) as U;
        SUDot: Unsigned -> Unsigned = dot(a as u32, b as u32, top_signed, top_unsigned) as U;
        // The bits `c` of `a >> b`.
        Field: Unsigned -> Unsigned = a.wrapping_shr(b as u32) & c;
        // Moves a signed field up by `b` to the top, then down by `c`.
        SField: Unsigned -> Unsigned = (a.wrapping_shl(b as u32) as I).wrapping_shr(c as u32) as U;
        And: Unsigned -> Unsigned = a & b;
        Or: Unsigned -> Unsigned = a | b;
        Xor: Unsigned -> Unsigned = a ^ b;
        Shl: Unsigned -> Unsigned = a.wrapping_shl(b as u32);
        Shr: Unsigned -> Unsigned = a.wrapping_shr(b as u32);
        Sar: Signed -> Signed = (a as I).wrapping_shr(b as u32) as U;
        UMin: Unsigned -> Unsigned = a.min(b);
        UMax: Unsigned -> Unsigned = a.max(b);
        SMin: Signed -> Signed = (a as I).min(b as I) as U;
        SMax: Signed -> Signed = (a as I).max(b as I) as U;
        Eq: Unsigned -> Bool = U::from(a == b);
        Ne: Unsigned -> Bool = U::from(a != b);
        ULt: Unsigned -> Bool = U::from(a < b);
        ULe: Unsigned -> Bool = U::from(a <= b);
        SLt: Signed -> Bool = U::from((a as I) < b as I);
        SLe: Signed -> Bool = U::from(a as I <= b as I);
        FAdd: Float -> Float = canonical(f(a) + f(b));
        FSub: Float -> Float = canonical(f(a) - f(b));
        FMul: Float -> Float = canonical(f(a) * f(b));
        FDiv: Float -> Float = canonical(f(a) / f(b));
        // Vulkan lets `fma` round twice.
        FMulAdd: Float -> Float = canonical(f(a) * f(b) + f(c));
        FNeg: Float -> Float = a ^ !(U::MAX >> 1);
        FAbs: Float -> Float = a & (U::MAX >> 1);
        FMin: Float -> Float = canonical(least(f(a), f(b)));
        FMax: Float -> Float = canonical(-least(-f(a), -f(b)));
        FEq: Float -> Bool = U::from(f(a) == f(b));
        FLt: Float -> Bool = U::from(f(a) < f(b));
        FLe: Float -> Bool = U::from(f(a) <= f(b));
        SToSingle: Signed -> Float = (a as I as f32).to_bits() as U;
        UToSingle: Unsigned -> Float = (a as f32).to_bits() as U;
        // `Field` and `SField` as floats.
        FieldToSingle: Unsigned -> Float = ((a.wrapping_shr(b as u32) & c) as I as f32).to_bits() as U;
        SFieldToSingle: Unsigned -> Float = ((a.wrapping_shl(b as u32) as I).wrapping_shr(c as u32) as f32).to_bits() as U;
        FromHalf: Unsigned -> Float = from_half(a as u32) as U;
        ToHalf: Float -> Unsigned = to_half(a as u32) as U;
        RoundToHalf: Float -> Float = from_half(to_half(a as u32)) as U;
        ToBfloat: Float -> Unsigned = to_bfloat(a as u32) as U;
        // A subnormal becomes zero.
        Flush: Float -> Float = if a & F::INFINITY.to_bits() == 0 { a & !(U::MAX >> 1) } else { a };
        Sqrt: Float -> Float = canonical(M::sqrt(f(a)));
    }
    called {
        SDiv: Signed -> Signed = (a as I).checked_div(b as I).unwrap_or(I::MIN) as U;
        SRem: Signed -> Signed = (a as I).checked_rem(b as I).unwrap_or(0) as U;
        SMod: Signed -> Signed = match (a as I).checked_rem(b as I).unwrap_or(0) {
            rest if rest != 0 && (rest ^ b as I) < 0 => (rest as U).wrapping_add(b),
            rest => rest as U,
        };
        SMulHigh: Signed -> Signed = ((a as I as i128 * b as I as i128) >> U::BITS) as U;
        SAbs: Signed -> Signed = (a as I).unsigned_abs();
        SSign: Signed -> Signed = (a as I).signum() as U;
        BitCount: Unsigned -> Unsigned = a.count_ones() as U;
        BitReverse: Unsigned -> Unsigned = a.reverse_bits();
        FindLsb: Unsigned -> Signed = highest(a & a.wrapping_neg());
        FindUMsb: Unsigned -> Signed = highest(a);
        FindSMsb: Signed -> Signed = highest(if (a as I) < 0 { !a } else { a });
        // The lowest `a - b` bits.
        LowBits: Unsigned -> Unsigned = !U::MAX.unbounded_shl(a.saturating_sub(b).min(64) as u32);
        FNe: Float -> Bool = U::from(f(a).partial_cmp(&f(b)).is_some_and(|order| order.is_ne()));
        IsNan: Float -> Bool = U::from(f(a).is_nan());
        IsInf: Float -> Bool = U::from(f(a).is_infinite());
        FRem: Float -> Float = canonical(f(a) - f(b) * M::trunc(f(a) / f(b)));
        FMod: Float -> Float = canonical(f(a) - f(b) * M::floor(f(a) / f(b)));
        FSign: Float -> Float = if f(a) == 0.0 { 0 } else { canonical(f(a).signum()) };
        Floor: Float -> Float = canonical(M::floor(f(a)));
        Ceil: Float -> Float = canonical(M::ceil(f(a)));
        Trunc: Float -> Float = canonical(M::trunc(f(a)));
        RoundEven: Float -> Float = canonical(M::rint(f(a)));
        Fma: Float -> Float = canonical(M::fma(f(a), f(b), f(c)));
        // `a` is off by `b`, to the side that the seed `c` picks.
        Stray: Float -> Float = match f(a) + if mix(c as u64, a as u64) & 1 == 0 { f(b) } else { -f(b) } {
            strayed if strayed.is_finite() && f(b) != 0.0 => strayed.to_bits(),
            _ => a,
        };
        Sin: Float -> Float = canonical(M::sin(f(a)));
        Cos: Float -> Float = canonical(M::cos(f(a)));
        Tan: Float -> Float = canonical(M::tan(f(a)));
        Asin: Float -> Float = canonical(M::asin(f(a)));
        Acos: Float -> Float = canonical(M::acos(f(a)));
        Atan: Float -> Float = canonical(M::atan(f(a)));
        Atan2: Float -> Float = canonical(M::atan2(f(a), f(b)));
        Sinh: Float -> Float = canonical(M::sinh(f(a)));
        Cosh: Float -> Float = canonical(M::cosh(f(a)));
        Tanh: Float -> Float = canonical(M::tanh(f(a)));
        Asinh: Float -> Float = canonical(M::asinh(f(a)));
        Acosh: Float -> Float = canonical(M::acosh(f(a)));
        Atanh: Float -> Float = canonical(M::atanh(f(a)));
        Pow: Float -> Float = canonical(M::pow(f(a), f(b)));
        Exp: Float -> Float = canonical(M::exp(f(a)));
        Exp2: Float -> Float = canonical(M::exp2(f(a)));
        Log: Float -> Float = canonical(M::log(f(a)));
        Log2: Float -> Float = canonical(M::log2(f(a)));
        Ldexp: Float -> Float = canonical(M::ldexp(f(a), b as i32));
        Mantissa: Float -> Float = canonical(M::frexp(f(a)).0);
        Exponent: Float -> Signed = M::frexp(f(a)).1 as I as U;
        SToFloat: Signed -> Float = (a as I as F).to_bits();
        UToFloat: Unsigned -> Float = (a as F).to_bits();
        FToS: Float -> Signed = f(a) as I as U;
        FToU: Float -> Unsigned = f(a) as U;
        FromSingle: Unsigned -> Float = canonical(f32::from_bits(a as u32) as F);
        ToSingle: Float -> Float = narrow::canonical(f(a) as f32) as U;
    }
}
