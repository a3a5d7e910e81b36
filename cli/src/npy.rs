//! NumPy's `.npy` format. Arrays come out little-endian and in row-major order, however saved.

use crate::report::{Result, bad_input};
use tidegate::ScalarType;

pub const MAGIC: &[u8] = b"\x93NUMPY";
pub const MAX_HEADER_BYTES: u64 = 1 << 16;
const MAX_AXES: usize = 64;

/// The element type and the extents of an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    /// NumPy's letter for the kind of element: `b`, `i`, `u`, `f` or `c`.
    kind: char,
    element_bytes: usize,
    extents: Vec<usize>,
}

impl Shape {
    pub fn new(ty: ScalarType, extents: Vec<usize>) -> Self {
        let kind = match ty {
            ScalarType::Sint(_) => 'i',
            ScalarType::Float(_) => 'f',
            _ => 'u',
        };
        Self { kind, element_bytes: ty.bytes() as usize, extents }
    }

    /// One axis of `ty`, if `bytes` is a whole number of them.
    pub fn flat(ty: ScalarType, bytes: usize) -> Option<Self> {
        let size = ty.bytes() as usize;
        bytes.is_multiple_of(size).then(|| Self::new(ty, vec![bytes / size]))
    }

    pub fn extents(&self) -> &[usize] {
        &self.extents
    }

    /// The type of one number.
    pub fn scalar_type(&self) -> ScalarType {
        let bits = 8 * self.number_bytes() as u8;
        match self.kind {
            _ if self.is_float() => ScalarType::Float(bits),
            'i' => ScalarType::Sint(bits),
            _ => ScalarType::Uint(bits),
        }
    }

    /// Bytes in one number; a complex element is two.
    pub fn number_bytes(&self) -> usize {
        self.element_bytes / if self.kind == 'c' { 2 } else { 1 }
    }

    pub fn is_float(&self) -> bool {
        matches!(self.kind, 'f' | 'c')
    }

    /// What goes before the array's bytes in a file.
    pub fn header(&self) -> Vec<u8> {
        let Self { kind, element_bytes, extents } = self;
        let extents: String = extents.iter().map(|extent| format!("{extent},")).collect();
        let fields = format!(
            "{{'descr': '<{kind}{element_bytes}', 'fortran_order': False, 'shape': ({extents}), }}"
        );
        let before = MAGIC.len() + 4;
        let width = (before + fields.len() + 1).next_multiple_of(64) - before - 1;
        let text = format!("{fields:width$}\n");
        [MAGIC, &[1, 0], &(text.len() as u16).to_le_bytes(), text.as_bytes()].concat()
    }
}

pub fn decode(mut bytes: Vec<u8>) -> Result<(Vec<u8>, Shape)> {
    let (header, start) = split_header(&bytes)?;
    let (shape, big_endian, column_major) = parse_header(header)?;
    let needed = shape.extents.iter().try_fold(shape.element_bytes, |all, &n| all.checked_mul(n));
    bytes.drain(..start);
    if needed != Some(bytes.len()) {
        let (extents, size, found) = (&shape.extents, shape.element_bytes, bytes.len());
        return Err(bad_input(format_args!(
            "the header promises {extents:?} elements of {size} bytes, but {found} bytes follow"
        )));
    }
    if big_endian {
        bytes.chunks_exact_mut(shape.number_bytes()).for_each(<[u8]>::reverse);
    }
    if column_major {
        bytes = to_row_major(&bytes, &shape);
    }
    Ok((bytes, shape))
}

/// The header's text, and where the array starts.
fn split_header(bytes: &[u8]) -> Result<(&str, usize)> {
    let (start, length) = match bytes.strip_prefix(MAGIC) {
        Some(&[1, _, a, b, ..]) => (10, u32::from_le_bytes([a, b, 0, 0])),
        Some(&[2 | 3, _, a, b, c, d, ..]) => (12, u32::from_le_bytes([a, b, c, d])),
        _ => return Err(bad_input("not a .npy file of version 1, 2 or 3")),
    };
    let header = bytes[start..].get(..length as usize);
    let header = header.ok_or_else(|| bad_input("the file ends inside its .npy header"))?;
    Ok((str::from_utf8(header).map_err(bad_input)?, start + header.len()))
}

/// The shape, and whether the array is big-endian and column-major.
fn parse_header(header: &str) -> Result<(Shape, bool, bool)> {
    let header = header.replace('"', "'").replace(char::is_whitespace, "");
    let field =
        |before: &str, after: &[char]| Some(header.split_once(before)?.1.split_once(after)?.0);
    let malformed = || bad_input("the .npy header is malformed");
    let descr = field("'descr':'", &['\'']).unwrap_or("a record");
    let (kind, element_bytes) = element(descr).ok_or_else(|| {
        bad_input(format_args!("the elements are {descr}, not numbers; convert them with astype"))
    })?;
    let extents = field("'shape':(", &[')']).ok_or_else(malformed)?.split_terminator(',');
    let extents: Result<Vec<usize>, _> = extents.map(str::parse).collect();
    let extents = extents.ok().filter(|all| all.len() <= MAX_AXES).ok_or_else(malformed)?;
    let column_major = match field("'fortran_order':", &[',', '}']) {
        Some("True") => true,
        Some("False") => false,
        _ => return Err(malformed()),
    };
    Ok((Shape { kind, element_bytes, extents }, descr.starts_with('>'), column_major))
}

fn element(descr: &str) -> Option<(char, usize)> {
    let mut letters = descr.trim_start_matches(['<', '>', '|', '=']).chars();
    let element = (letters.next()?, letters.as_str().parse().ok()?);
    matches!(element, ('b', 1) | ('i' | 'u', 1 | 2 | 4 | 8) | ('f', 2 | 4 | 8) | ('c', 8 | 16))
        .then_some(element)
}

fn to_row_major(bytes: &[u8], shape: &Shape) -> Vec<u8> {
    let size = shape.element_bytes;
    let mut reordered = vec![0; bytes.len()];
    for (mut source, element) in bytes.chunks_exact(size).enumerate() {
        let mut target = 0;
        for extent in &shape.extents {
            target = target * extent + source % extent;
            source /= extent;
        }
        reordered[target * size..][..size].copy_from_slice(element);
    }
    reordered
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(header: &str, body: &[u8]) -> Vec<u8> {
        [MAGIC, &[2, 0], &(header.len() as u32).to_le_bytes(), header.as_bytes(), body].concat()
    }

    #[test]
    fn a_big_endian_column_major_array_reads_as_its_plain_twin() {
        let header = r#"{"shape": (2, 3), "descr": ">i2", "fortran_order": True}"#;
        let (bytes, shape) = decode(file(header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6])).unwrap();
        assert_eq!(bytes, [1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]);
        let written = shape.header();
        assert_eq!(written.len() % 64, 0);
        let again = decode([written, bytes.clone()].concat()).unwrap();
        assert_eq!(again, (bytes, shape));
    }

    #[test]
    fn damaged_and_foreign_arrays_name_the_cause() {
        for (descr, shape, cause) in [
            ("'<f4'", "(3,)", "promises [3] elements of 4 bytes, but 8 bytes follow"),
            ("'<f4'", "(4611686018427387904, 8)", "promises"),
            ("'<f4'", "(-2,)", "malformed"),
            ("'|O'", "(1,)", "|O, not numbers"),
            ("[('a', '<f8')]", "(1,)", "a record, not numbers"),
        ] {
            let header =
                format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}");
            let whole = file(&header, &[0; 8]);
            assert!(decode(whole.clone()).err().unwrap().message.contains(cause), "{header}");
            assert!((0..whole.len()).all(|end| decode(whole[..end].to_vec()).is_err()));
        }
    }
}
