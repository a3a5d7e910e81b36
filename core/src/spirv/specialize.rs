//! Matches the caller's constants with the module's. A value is converted exactly, or refused;
//! only a float may be rounded.

use super::evaluate::{Evaluator, signed};
use super::index::Index;
use crate::error::{Error, Result};
use crate::kernel::{Constant, Scalar, ScalarType};
use spirv::Decoration;

const MAX_CONSTANTS: usize = 64;

pub(super) type Constants = heapless::Vec<Constant, MAX_CONSTANTS>;

/// Those of `supplied` that the module has, sorted by id. Of two with one id, the later wins.
pub(super) fn specialize(index: &Index<'_>, supplied: &[Constant]) -> Result<Constants> {
    let mut constants = Constants::new();
    let defaults = Evaluator { index, constants: &[] };
    for (target, id) in index.decorated(Decoration::SpecId) {
        index.spend(supplied.len().try_into().unwrap_or(u32::MAX))?;
        let Some(given) = supplied.iter().rfind(|given| given.id() == id) else { continue };
        // A compiler may declare one id twice: as a workgroup size, and under its own name.
        let Err(at) = constants.binary_search_by_key(&id, |known| known.id()) else { continue };
        let ty = defaults.scalar_type(index.declaration(target)?.operand(0))?;
        let value = convert(given.value(), ty)
            .map_err(|error| error.with_name(type_name(ty)).with_amounts(id.into(), 0))?;
        if constants.insert(at, Constant::new(id, value)).is_err() {
            let most = MAX_CONSTANTS as u64;
            Error::check_limit("the most constants given to one kernel", most + 1, most)?;
        }
    }
    Ok(constants)
}

fn convert(value: Scalar, to: ScalarType) -> Result<Scalar> {
    use ScalarType::{Float, Sint, Uint};
    let integer = |value: Scalar| match value.ty() {
        Sint(_) => i128::from(signed(value)),
        _ => i128::from(value.bits()),
    };
    let (converted, fits) = match (value.ty(), to) {
        (from, to) if from == to => (value, true),
        (Uint(_) | Sint(_), Uint(_) | Sint(_)) => {
            let converted = Scalar::from_bits(to, integer(value) as u64);
            (converted, integer(converted) == integer(value))
        }
        (Float(32), Float(64)) => (f64::from(f32::from_bits(value.bits() as u32)).into(), true),
        (Float(64), Float(32)) => {
            let wide = f64::from_bits(value.bits());
            ((wide as f32).into(), (wide as f32).is_finite() == wide.is_finite())
        }
        _ => return Err(Error::invalid("constant {asked} is a {name}, but its value is not")),
    };
    fits.then_some(converted)
        .ok_or(Error::invalid("the value does not fit constant {asked}, a {name}"))
}

fn type_name(ty: ScalarType) -> &'static str {
    match ty {
        ScalarType::Bool => "boolean",
        ScalarType::Uint(8) => "byte without sign",
        ScalarType::Sint(8) => "byte with sign",
        ScalarType::Uint(16) => "16-bit unsigned integer",
        ScalarType::Sint(16) => "16-bit signed integer",
        ScalarType::Uint(32) => "32-bit unsigned integer",
        ScalarType::Sint(32) => "32-bit signed integer",
        ScalarType::Uint(_) => "64-bit unsigned integer",
        ScalarType::Sint(_) => "64-bit signed integer",
        ScalarType::Float(16) => "16-bit float",
        ScalarType::Float(32) => "32-bit float",
        ScalarType::Float(_) => "64-bit float",
        ScalarType::BFloat16 => "bfloat16",
        ScalarType::Float8E4M3 => "float in the E4M3 encoding",
        ScalarType::Float8E5M2 => "float in the E5M2 encoding",
    }
}
