//! Instructions as views of a module's bytes. No read goes past an instruction's own words.

use core::{fmt, ops::Deref};
use spirv::Op;

/// Words in the module's own byte order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Words<'a> {
    pub raw: &'a [[u8; 4]],
    pub big_endian: bool,
}

impl<'a> Words<'a> {
    fn decode(self, word: [u8; 4]) -> u32 {
        if self.big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) }
    }

    /// Word `index`, or 0 past the end. No id is 0, so a short instruction fails its next lookup.
    pub fn get(self, index: usize) -> u32 {
        self.raw.get(index).map_or(0, |&word| self.decode(word))
    }

    pub fn len(self) -> usize {
        self.raw.len()
    }

    pub fn skip(self, count: usize) -> Self {
        Self { raw: self.raw.get(count..).unwrap_or_default(), ..self }
    }

    pub fn take(self, count: usize) -> Self {
        Self { raw: self.raw.get(..count).unwrap_or(self.raw), ..self }
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = u32> + use<'a> {
        self.raw.iter().map(move |&word| self.decode(word))
    }

    /// The bytes of the string that starts here.
    pub fn string(self) -> impl Iterator<Item = u8> + use<'a> {
        self.iter().flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    /// `Nop` for an opcode that is unknown.
    pub op: Op,
    pub operands: Words<'a>,
    /// The position of its first word in the module.
    pub at: usize,
}

impl Instruction<'_> {
    pub fn operand(self, index: usize) -> u32 {
        self.operands.get(index)
    }

    pub fn end(self) -> usize {
        self.at + 1 + self.operands.len()
    }
}

/// The instructions from `at` on. It ends early at one that does not fit.
#[derive(Clone)]
pub(super) struct Instructions<'a> {
    pub words: Words<'a>,
    pub at: usize,
}

impl<'a> Iterator for Instructions<'a> {
    type Item = Instruction<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        let (at, first) = (self.at, self.words.get(self.at));
        let end = at + (first >> 16) as usize;
        let operands = Words { raw: self.words.raw.get(at + 1..end)?, ..self.words };
        self.at = end;
        Some(Instruction { op: Op::from_u32(first & 0xffff).unwrap_or(Op::Nop), operands, at })
    }
}

/// A name from a module, cut short at [`Name::MAX_BYTES`] or where it stops being UTF-8.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Name(pub(super) heapless::String<{ Name::MAX_BYTES }>);

impl Name {
    /// The longest name that is kept whole.
    pub const MAX_BYTES: usize = 256;

    pub(super) fn read(words: Words<'_>) -> Self {
        let bytes: heapless::Vec<u8, { Self::MAX_BYTES }> =
            words.string().take(Self::MAX_BYTES).collect();
        let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        Self(text.try_into().unwrap_or_default())
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}
