//! `DATA` arguments: files, `.npy` arrays, zeros, values and addresses. None grows past its limit.

use crate::files;
use crate::limit::Limit;
use crate::npy::{self, Shape};
use crate::report::{About, Result, bad_input};
use crate::slot::Place;
use crate::value;
use std::path::Path;

/// Little-endian bytes, with their shape where the source tells it.
#[derive(Default)]
pub struct Data {
    pub bytes: Vec<u8>,
    pub shape: Option<Shape>,
    /// The offsets of eight zero bytes that a run replaces with the address of a buffer.
    pub addresses: Vec<(usize, Place)>,
}

impl Data {
    pub fn load(argument: &str, limit: Limit) -> Result<Self> {
        let path = Path::new(argument);
        match argument.split_once(':') {
            _ if starts_values(argument) => Self::from_values(argument, limit),
            Some((name, _)) if name.len() > 1 && !path.exists() => {
                let types = value::type_named(name).err().map(|failure| failure.message);
                Err(bad_input(format_args!("no such file, and {}", types.unwrap_or_default())))
            }
            _ => Self::from_file(path, limit).in_file(path),
        }
    }

    fn from_file(path: &Path, limit: Limit) -> Result<Self> {
        let bytes = files::read(path, limit, npy::MAX_HEADER_BYTES)?;
        let data = if bytes.starts_with(npy::MAGIC) || files::has_extension(path, "npy") {
            npy::decode(bytes).map(|(bytes, shape)| Self {
                bytes,
                shape: Some(shape),
                ..Self::default()
            })?
        } else if files::has_extension(path, "npz") {
            return Err(bad_input("this is an archive of arrays; save one with numpy.save"));
        } else {
            Self { bytes, ..Self::default() }
        };
        limit.check(data.bytes.len() as u64).map(|()| data)
    }

    fn from_values(argument: &str, limit: Limit) -> Result<Self> {
        let (mut bytes, mut types, mut addresses) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts(argument) {
            let (name, values) = part.split_once(':').unwrap_or_default();
            if is_word(name, "address") {
                types.push(tidegate::ScalarType::Uint(64));
                for text in values.trim_end().strip_suffix(',').unwrap_or(values).split(',') {
                    let place = text.parse().map_err(|()| {
                        bad_input(format_args!("`address:{text}` does not name a buffer"))
                    })?;
                    addresses.push((bytes.len(), place));
                    bytes.extend([0; 8]);
                }
                continue;
            }
            if is_word(name, "zeros") {
                let count = value::parse(tidegate::ScalarType::Uint(64), values)?.bits();
                limit.check(count.saturating_add(bytes.len() as u64))?;
                bytes.try_reserve_exact(count as usize).map_err(bad_input)?;
                bytes.resize(bytes.len() + count as usize, 0);
                continue;
            }
            let ty = value::type_named(name)?;
            types.push(ty);
            for text in values.trim_end().split_terminator(',') {
                let bits = value::parse(ty, text)?.bits();
                bytes.extend(&bits.to_le_bytes()[..ty.bytes() as usize]);
            }
        }
        limit.check(bytes.len() as u64)?;
        types.dedup();
        let shape = if let [ty] = types[..] { Shape::flat(ty, bytes.len()) } else { None };
        Ok(Self { bytes, shape, addresses })
    }
}

fn is_word(name: &str, word: &str) -> bool {
    name.trim().eq_ignore_ascii_case(word)
}

fn starts_values(text: &str) -> bool {
    text.split_once(':').is_some_and(|(name, _)| {
        is_word(name, "zeros") || is_word(name, "address") || value::type_named(name).is_ok()
    })
}

/// Splits at the last `+` before each further `:`, since a `+` also occurs in `1e+3`.
fn parts(mut rest: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Some(plus) = rest.rfind(':').and_then(|colon| rest[..colon].rfind('+')) {
        parts.push(&rest[plus + 1..]);
        rest = &rest[..plus];
    }
    parts.push(rest);
    parts.reverse();
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_join_around_exponents_and_spaces() {
        let data =
            Data::load("f32:1e+0, +2 + zeros:1+U8:0xff,+i16:-2", Limit("limit", 12)).unwrap();
        assert_eq!(data.bytes, [0, 0, 0x80, 0x3f, 0, 0, 0, 0x40, 0, 0xff, 0xfe, 0xff]);
        assert!(data.shape.is_none());
    }
}
