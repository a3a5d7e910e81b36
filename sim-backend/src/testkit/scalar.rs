//! Reads and prints values of any [`ScalarType`], such as those in a
//! [`Difference`](crate::Difference).

use alloc::{format, string::String};
use half::f16;
use tidegate_core::{Scalar, ScalarType};

/// Reads a value of type `ty` from its little-endian `bytes`.
pub fn from_le_bytes(ty: ScalarType, bytes: &[u8]) -> Scalar {
    Scalar::from_bits(ty, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}

/// Returns the value of a float of any width, or `None` for an integer or a boolean.
pub fn float(value: Scalar) -> Option<f64> {
    match value.ty() {
        ScalarType::Float8E4M3 if value.bits() & 0x7f == 0x7f => Some(f64::NAN),
        // Read as a 16-bit float, whose exponent has a bias that is greater by 8.
        ScalarType::Float8E4M3 => {
            let (sign, rest) = (value.bits() as u16 & 0x80, value.bits() as u16 & 0x7f);
            Some(f16::from_bits(sign << 8 | rest << 7).to_f64() * 256.0)
        }
        ScalarType::Float8E5M2 => Some(f16::from_bits((value.bits() as u16) << 8).to_f64()),
        ScalarType::BFloat16 => Some(f32::from_bits((value.bits() as u32) << 16).into()),
        ScalarType::Float(16) => Some(f16::from_bits(value.bits() as u16).to_f64()),
        ScalarType::Float(32) => Some(f32::from_bits(value.bits() as u32).into()),
        ScalarType::Float(_) => Some(f64::from_bits(value.bits())),
        _ => None,
    }
}

/// Returns the value as decimal text that reads back as the same value.
pub fn show(value: Scalar) -> String {
    match (value.ty(), float(value)) {
        (ScalarType::Float(64), Some(wide)) => format!("{wide:?}"),
        (_, Some(narrow)) => format!("{:?}", narrow as f32),
        (ScalarType::Bool, _) => format!("{}", value.bits() != 0),
        (ScalarType::Sint(bits @ 1..=64), _) => {
            format!("{}", (value.bits() as i64) << (64 - bits) >> (64 - bits))
        }
        _ => format!("{}", value.bits()),
    }
}
