//! Types, and where their parts lie in each of the three layouts.
//!
//! Sizes saturate, and a type knows its depth and weight, so no walk over one is unbounded.

use alloc::{rc::Rc, vec::Vec};

use crate::code::Tile;
use crate::error::{LoadError, Result, malformed};

const MAX_DEPTH: u32 = 64;
const MAX_WEIGHT: u32 = 1 << 17;

/// A scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Num {
    pub float: bool,
    /// A 16-bit float with the exponent of a 32-bit one.
    pub bfloat: bool,
    /// Nearly all operations say for themselves how they read an integer.
    pub signed: bool,
    pub bits: u32,
}

impl Num {
    pub const BOOL: Self = Self::int(1);
    pub const WORD: Self = Self::int(32);
    pub const SINGLE: Self = Self { float: true, ..Self::WORD };
    pub const HALF: Self = Self { bits: 16, ..Self::SINGLE };
    pub const DOUBLE: Self = Self { bits: 64, ..Self::SINGLE };

    pub const fn int(bits: u32) -> Self {
        Self { float: false, bfloat: false, signed: false, bits }
    }

    pub fn words(self) -> usize {
        self.bits.div_ceil(32) as usize
    }

    /// In memory, where a `bool` takes a word.
    fn bytes(self) -> u32 {
        if self == Self::BOOL { 4 } else { self.bits / 8 }
    }

    pub fn all_ones(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }
}

pub type Ty = Rc<Type>;

#[derive(Debug)]
pub struct Type {
    pub shape: Shape,
    /// Registers that a value takes.
    pub words: u32,
    /// Size in [`Layout::Natural`].
    pub bytes: u32,
    align: u32,
    depth: u32,
    /// Nodes in the tree of a value.
    weight: u32,
}

#[derive(Debug)]
pub enum Shape {
    /// Void and function types.
    Empty,
    Scalar(Num),
    Vector(Ty, u32),
    /// Column type and count.
    Matrix(Ty, u32),
    Array {
        element: Ty,
        len: Option<u32>,
        stride: Option<u32>,
    },
    Struct {
        id: u32,
        members: Vec<Member>,
    },
    /// The elements of a cooperative matrix that one lane holds.
    Cooperative(Ty, Tile),
    /// As a value: a device address, or a view and an offset.
    Pointer,
    /// An image, alone or combined with a sampler; a lone sampler has no axes.
    Texture {
        axes: u8,
        arrayed: bool,
    },
}

#[derive(Debug)]
pub struct Member {
    pub ty: Ty,
    pub matrix: Strides,
    pub coherent: bool,
    /// The offset in each [`Layout`].
    pub offsets: [Option<u32>; 3],
}

/// The explicit layout of the matrices inside a member, in bytes; `None` is tight packing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Strides {
    pub column: Option<u32>,
    pub row: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Bytes as the decorations say: buffers and push constants.
    Explicit,
    /// Bytes, each scalar aligned to its size: shared memory.
    Natural,
    /// Registers: values and an invocation's own variables.
    Words,
}

impl Type {
    pub fn new(mut shape: Shape) -> Result<Ty> {
        let (mut words, mut bytes, mut align, mut depth, mut weight) = (0u32, 0u32, 1, 0, 1u32);
        let mut append = |part: &Type, count: u32| {
            let at = bytes.checked_next_multiple_of(part.align).unwrap_or(u32::MAX);
            let offsets = (at, words);
            words = words.saturating_add(part.words.saturating_mul(count));
            bytes = at.saturating_add(part.bytes.saturating_mul(count));
            weight = weight.saturating_add(part.weight.saturating_mul(count));
            align = align.max(part.align);
            depth = depth.max(part.depth + 1);
            offsets
        };
        match &mut shape {
            Shape::Empty | Shape::Texture { .. } => {}
            Shape::Scalar(num) => {
                (words, bytes, align) = (num.words() as u32, num.bytes(), num.bytes())
            }
            Shape::Pointer => (words, bytes, align) = (2, 8, 8),
            Shape::Cooperative(part, tile) => _ = append(part, tile.held),
            Shape::Vector(part, count) | Shape::Matrix(part, count) => _ = append(part, *count),
            Shape::Array { element, len, .. } => _ = append(element, len.unwrap_or(0)),
            Shape::Struct { members, .. } => {
                for member in members {
                    let (byte, word) = append(&member.ty, 1);
                    member.offsets[Layout::Natural as usize] = Some(byte);
                    member.offsets[Layout::Words as usize] = Some(word);
                }
            }
        }
        if depth > MAX_DEPTH {
            return Err(LoadError::TooLarge("64 nested types"));
        }
        let bytes = bytes.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        Ok(Rc::new(Self { shape, words, bytes, align, depth, weight }))
    }

    /// The cost of walking a whole value, which must be small enough for registers.
    pub fn weight(&self) -> Result<usize> {
        if self.weight > MAX_WEIGHT {
            return Err(LoadError::TooLarge("131,072 parts in one value or private variable"));
        }
        Ok(self.weight as usize)
    }

    /// The component type of a scalar, vector or matrix.
    pub fn num(&self) -> Result<Num> {
        match &self.shape {
            Shape::Scalar(num) => Ok(*num),
            Shape::Pointer => Ok(Num::int(64)),
            Shape::Vector(part, _) | Shape::Matrix(part, _) | Shape::Cooperative(part, _) => {
                part.num()
            }
            _ => malformed("a number, vector or matrix was expected"),
        }
    }

    /// The number of direct parts; zero for a runtime array.
    pub fn parts(&self) -> u32 {
        match &self.shape {
            Shape::Vector(_, count) | Shape::Matrix(_, count) => *count,
            Shape::Cooperative(_, tile) => tile.held,
            Shape::Array { len, .. } => len.unwrap_or(0),
            Shape::Struct { members, .. } => members.len() as u32,
            _ => 0,
        }
    }
}

/// Up to 32 bits of a value in memory.
pub struct Word {
    pub offset: u32,
    /// The type that it belongs to.
    pub num: Num,
    pub coherent: bool,
}

impl Word {
    pub fn bytes(&self) -> u8 {
        self.num.bytes().min(4) as u8
    }
}

/// A type at an offset in a layout.
#[derive(Clone, Debug)]
pub struct Cursor {
    pub ty: Ty,
    pub offset: u32,
    pub layout: Layout,
    /// Whether the variable, or a member on the way, is `coherent` or `volatile`.
    pub coherent: bool,
    matrix: Strides,
}

impl Cursor {
    pub fn new(ty: Ty, layout: Layout) -> Self {
        Self { ty, offset: 0, layout, coherent: false, matrix: Strides::default() }
    }

    /// The first element of an array, matrix or vector, and the distance to the next.
    pub fn elements(&self) -> Result<(Self, u32)> {
        let (element, decorated) = match &self.ty.shape {
            Shape::Array { stride: None, .. } if self.layout == Layout::Explicit => {
                return malformed("an array in a buffer has no ArrayStride");
            }
            Shape::Array { element, stride, .. } => (element, *stride),
            Shape::Matrix(column, _) => (column, self.matrix.column),
            Shape::Vector(component, _) | Shape::Cooperative(component, _) => {
                (component, self.matrix.row)
            }
            _ => return malformed("an index goes into something that has no elements"),
        };
        let stride = match self.layout {
            // Only the columns of a row-major matrix lack a stride while its rows have one.
            Layout::Explicit => decorated.unwrap_or(element.num().map_or(0, Num::bytes)),
            Layout::Natural => element.bytes,
            Layout::Words => element.words,
        };
        Ok((Self { ty: element.clone(), ..*self }, stride))
    }

    /// The part at a constant index.
    pub fn part(&self, index: u32) -> Result<Self> {
        if index >= self.ty.parts() {
            return malformed(format_args!("index {index} is past the end of its composite"));
        }
        let (mut part, distance) = if let Shape::Struct { members, .. } = &self.ty.shape {
            let member = &members[index as usize];
            let Some(offset) = member.offsets[self.layout as usize] else {
                return malformed("a member of a buffer has no Offset");
            };
            let coherent = self.coherent || member.coherent;
            (Self { ty: member.ty.clone(), matrix: member.matrix, coherent, ..*self }, offset)
        } else {
            let (first, stride) = self.elements()?;
            (first, stride.saturating_mul(index))
        };
        part.offset = part.offset.saturating_add(distance);
        Ok(part)
    }

    /// Appends each word of the value.
    pub fn words(&self, out: &mut Vec<Word>) -> Result<()> {
        if let Shape::Scalar(_) | Shape::Pointer = self.ty.shape {
            let (num, coherent) = (self.ty.num()?, self.coherent);
            out.extend((0..num.words() as u32).map(|i| Word {
                offset: self.offset.saturating_add(4 * i),
                num,
                coherent,
            }));
        }
        (0..self.ty.parts()).try_for_each(|index| self.part(index)?.words(out))
    }

    /// The offset after the last byte of the value.
    pub fn end(&self) -> Result<u32> {
        let last = match &self.ty.shape {
            Shape::Struct { members, .. } => (0..members.len())
                .max_by_key(|&index| members[index].offsets[self.layout as usize])
                .map(|index| index as u32),
            _ => self.ty.parts().checked_sub(1),
        };
        last.map_or(Ok(self.offset.saturating_add(self.ty.bytes)), |last| self.part(last)?.end())
    }
}
