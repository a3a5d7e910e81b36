//! Scalars as text. A value that does not fit its type is refused, never wrapped.

use crate::report::{Result, bad_input};
use half::{bf16, f16};
use serde_json::Value;
use tidegate::Scalar;
use tidegate::ScalarType::{self, BFloat16, Bool, Float, Float8E4M3, Float8E5M2, Sint, Uint};
use tidegate::sim::testkit::scalar;
pub use tidegate::sim::testkit::scalar::show;

pub fn type_named(name: &str) -> Result<ScalarType> {
    let found = ScalarType::ALL.iter().find(|ty| ty.name().eq_ignore_ascii_case(name.trim()));
    found.copied().ok_or_else(|| {
        let names = ScalarType::ALL.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ");
        bad_input(format_args!("`{name}` is not a type; the types are {names}"))
    })
}

pub fn parse(ty: ScalarType, text: &str) -> Result<Scalar> {
    let text = text.trim();
    let value = match (ty, text.to_ascii_lowercase().as_str()) {
        (Bool, "true" | "1") => Some(true.into()),
        (Bool, "false" | "0") => Some(false.into()),
        (Float(_) | BFloat16 | Float8E4M3 | Float8E5M2, text) => float(ty, text),
        (Uint(_) | Sint(_), text) => integer(text).and_then(|wanted| {
            Some(Scalar::from_bits(ty, wanted as u64)).filter(|&value| widen(value) == wanted)
        }),
        _ => None,
    };
    value.ok_or_else(|| {
        let range = match ty {
            Uint(bits) => format!("an integer from 0 to {}", (1i128 << bits) - 1),
            Sint(bits) => {
                format!("an integer from {} to {}", -1i128 << (bits - 1), !(-1i128 << (bits - 1)))
            }
            Bool => "true or false".into(),
            _ => "a number within its range, such as 2.5 or 1e-3".into(),
        };
        bad_input(format_args!("`{text}` is not a value of {}, which is {range}", ty.name()))
    })
}

fn integer(text: &str) -> Option<i128> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(i128::from),
        None => text.parse().ok(),
    }
}

fn float(ty: ScalarType, text: &str) -> Option<Scalar> {
    let wide: f64 = text.parse().ok()?;
    let value = match ty {
        Float8E4M3 | Float8E5M2 => nearest_byte(ty, wide)?,
        BFloat16 => Scalar::from_bits(ty, bf16::from_f64(wide).to_bits().into()),
        Float(16) => Scalar::from_bits(ty, f16::from_f64(wide).to_bits().into()),
        Float(32) => text.parse::<f32>().ok()?.into(),
        _ => wide.into(),
    };
    (!to_f64(value).is_infinite() || text.contains("inf")).then_some(value)
}

/// The 8-bit float that is nearest, and of two the even one; none outside the type's range.
fn nearest_byte(ty: ScalarType, wide: f64) -> Option<Scalar> {
    let sign = u64::from(wide.is_sign_negative()) << 7;
    let all = (0..0x80).map(|bits| Scalar::from_bits(ty, sign | bits));
    if !wide.is_finite() {
        return all.clone().find(|&it| to_f64(it) == wide || to_f64(it).is_nan() && wide.is_nan());
    }
    let finite = all.filter(|&it| to_f64(it).is_finite());
    let is_in_range = finite.clone().any(|it| to_f64(it).abs() >= wide.abs());
    // The bits of positive floats sort as their values do.
    let distance = |&it: &Scalar| ((to_f64(it) - wide).abs().to_bits(), it.bits() & 1);
    finite.min_by_key(distance).filter(|_| is_in_range)
}

fn widen(value: Scalar) -> i128 {
    match value.ty() {
        Sint(bits) => i128::from(value.bits()) << (128 - bits) >> (128 - bits),
        _ => value.bits().into(),
    }
}

pub fn to_f64(value: Scalar) -> f64 {
    scalar::float(value).unwrap_or_else(|| widen(value) as f64)
}

/// JSON has no number for `NaN`, `inf` and `-inf`, so those become strings.
pub fn to_json(value: Scalar) -> Value {
    let text = show(value);
    serde_json::from_str(&text).unwrap_or(Value::String(text))
}

/// The whole values in little-endian `bytes`.
pub fn decode(ty: ScalarType, bytes: &[u8]) -> impl Iterator<Item = Scalar> {
    bytes.chunks_exact(ty.bytes() as usize).map(move |value| scalar::from_le_bytes(ty, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_of_each_range_survive_and_the_next_value_is_refused() {
        for (name, last, next) in [
            ("u8", "255", "256"),
            ("u32", "0", "-1"),
            ("u64", "18446744073709551615", "18446744073709551616"),
            ("i8", "-128", "-129"),
            ("i64", "9223372036854775807", "9223372036854775808"),
            ("i32", "1", "1.5"),
            ("f16", "65504.0", "65536"),
            ("bf16", "3.3895314e38", "3.4e38"),
            ("e4m3", "-448.0", "-480"),
            ("e4m3", "0.001953125", "inf"),
            ("e5m2", "57344.0", "65536"),
            ("f32", "3.4028235e38", "3.5e38"),
            ("f64", "-inf", "1e999"),
            ("bool", "true", "2"),
        ] {
            let ty = type_named(name).unwrap();
            assert_eq!(show(parse(ty, last).unwrap()), last);
            assert!(parse(ty, next).unwrap_err().message.contains(next));
        }
    }

    #[test]
    fn json_keeps_short_floats_and_spells_the_rest() {
        let values = [0.1f32, f32::NAN].map(|value| to_json(value.into()).to_string());
        assert_eq!(values, ["0.1", "\"NaN\""]);
    }
}
