//! Loads and stores, word by word, and what the memory model needs to know of each.

use alloc::vec::Vec;
use spirv::{MemoryAccess, Op};

use super::{
    Decoder, Item,
    builder::Facts,
    image::Texture,
    module::Ins,
    pointer::{Memory, Operands, Pointer, Root},
    types::{Cursor, Num, Word},
};
use crate::code::{Address, Home, Initial, Operation, Reg, Usage, ZERO};
use crate::error::{Result, malformed};
use crate::math::Math;
use crate::race::{Access, Class, Kind, Scope};

/// Memory as an instruction addresses it.
pub struct Reached {
    /// The view and the two parts of the offset.
    pub args: [Reg; 3],
    pub class: Class,
    /// What to take from each word's offset.
    pub rebased: u32,
}

impl Decoder<'_> {
    pub(super) fn memory(&mut self, ins: Ins<'_>) -> Result<bool> {
        match ins.op {
            Op::Variable => self.local_variable(ins)?,
            Op::Load => {
                let pointer = self.pointer(ins.word(2)?)?;
                if let Some(texture) = Texture::behind(&pointer) {
                    self.items.insert(ins.word(1)?, Item::Texture(texture));
                } else {
                    let regs = self.load(&pointer, self.access_operands(ins, 3)?.0)?;
                    self.define(ins, &regs)?;
                }
            }
            Op::Store => {
                let value = self.portable(ins.word(1)?)?.value()?;
                self.store(
                    &self.pointer(ins.word(0)?)?,
                    &value.regs,
                    self.access_operands(ins, 2)?.0,
                )?;
            }
            Op::CopyMemory => {
                let (writing, next) = self.access_operands(ins, 2)?;
                let reading = if next < ins.words.len() {
                    self.access_operands(ins, next)?.0
                } else {
                    writing
                };
                let regs = self.load(&self.pointer(ins.word(1)?)?, reading)?;
                self.store(&self.pointer(ins.word(0)?)?, &regs, writing)?;
            }
            Op::ArrayLength => self.array_length(ins)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads the operands from `at` on, and gives the index after them.
    pub(super) fn access_operands(&self, ins: Ins<'_>, mut at: usize) -> Result<(Operands, usize)> {
        let mask = MemoryAccess::from_bits_retain(ins.word(at).unwrap_or(0));
        let mut operands = Operands {
            volatile: mask.contains(MemoryAccess::VOLATILE),
            private: !mask.contains(MemoryAccess::NON_PRIVATE_POINTER),
            ..Operands::NONE
        };
        if mask.contains(MemoryAccess::ALIGNED) {
            at += 1;
            operands.alignment = ins.word(at)?;
        }
        for flag in [MemoryAccess::MAKE_POINTER_AVAILABLE, MemoryAccess::MAKE_POINTER_VISIBLE] {
            if mask.contains(flag) {
                at += 1;
                operands.scope = self.scope(ins, at)?;
            }
        }
        Ok((operands, at + 1))
    }

    /// A plain access. GLSL450 modules get the operands that their qualifiers stand for.
    pub(super) fn plain(
        &self,
        class: Class,
        kind: Kind,
        operands: Operands,
        coherent: bool,
    ) -> Access {
        let Operands { private, scope, volatile, .. } = operands;
        let (private, scope) = match self.legacy {
            true if coherent || volatile => (false, Scope::Device),
            true => (false, Scope::Workgroup),
            false => (private, scope),
        };
        Access { class, kind, private, scope, is_seed: false }
    }

    /// Notes how a variable is used.
    pub(super) fn note(&mut self, memory: Memory, usage: Usage) -> Result<()> {
        match memory.variable.map(|index| &mut self.variables[index as usize]) {
            Some(variable) if usage.written && matches!(variable.home, Home::Push) => {
                return malformed("a store to push constants");
            }
            Some(variable) => variable.usage.add(usage),
            None => self.escaped_usage.add(usage),
        }
        Ok(())
    }

    /// Prepares an access to `words`, of which each takes `bytes` or, if that is zero, its own size.
    pub(super) fn reach(
        &mut self,
        pointer: &Pointer,
        words: &[Word],
        bytes: u8,
        kind: Kind,
        alignment: u32,
    ) -> Result<Reached> {
        let size = |word: &Word| bytes.max(word.bytes());
        let (read, written) = (
            !matches!(kind, Kind::Write | Kind::AtomicWrite),
            !matches!(kind, Kind::Read | Kind::AtomicRead),
        );
        let usage = Usage {
            mentioned: true,
            read,
            written,
            sizes: words.iter().fold(0, |sizes, word| sizes | size(word)),
        };
        match pointer.root {
            Root::Memory(memory) => {
                self.note(memory, usage)?;
                let args = [memory.view, pointer.dynamic[0], pointer.dynamic[1]];
                Ok(Reached { args, class: memory.class, rebased: 0 })
            }
            Root::Address(_) => {
                self.addressed.add(usage);
                let start = words.iter().map(|word| word.offset).fold(pointer.at.offset, u32::min);
                let end = words
                    .iter()
                    .map(|word| word.offset.saturating_add(size(word).into()))
                    .fold(start, u32::max);
                let (constant, dynamic) = (self.build.constant(start), self.offset_of(pointer));
                let [low, high] = self.displaced(pointer, constant);
                let width = words.iter().map(size).max().unwrap_or(1);
                let resolve = Operation::Resolve {
                    bytes: end - start,
                    alignment: alignment.max(width.into()),
                    width,
                    write: written,
                };
                let site = self.build.sites.site(pointer.name, "", 0, None);
                let [view, offset] = self.build.compute(resolve, &[low, high, dynamic], site);
                Ok(Reached { args: [view, ZERO, offset], class: Class::Buffer, rebased: start })
            }
            _ => malformed("this access needs a buffer, an image or shared memory"),
        }
    }

    pub(super) fn words_behind(&mut self, cursor: &Cursor) -> Result<Vec<Word>> {
        self.spend(cursor.ty.weight()?)?;
        let mut words = Vec::new();
        cursor.words(&mut words).map(|()| words)
    }

    /// The constant part and the site of one word's access.
    fn word_access(
        &mut self,
        pointer: &Pointer,
        reached: &Reached,
        word: &Word,
        kind: Kind,
        operands: Operands,
    ) -> (Address, u16) {
        let access = self.plain(reached.class, kind, operands, word.coherent);
        let address =
            Address { offset: word.offset - reached.rebased, bytes: word.bytes(), may_race: true };
        (address, self.build.sites.site(pointer.name, "", word.bytes(), Some(access)))
    }

    pub(super) fn load(&mut self, pointer: &Pointer, operands: Operands) -> Result<Vec<Reg>> {
        let pushed = match &pointer.root {
            Root::Slots { .. } | Root::Registers { .. } => return self.load_local(pointer),
            Root::Input(regs) => return self.load_input(pointer, regs),
            Root::Memory(Memory { variable: Some(index), .. }) => {
                matches!(self.variables[*index as usize].home, Home::Push)
                    && pointer.dynamic == [ZERO; 2]
            }
            _ => false,
        };
        let words = self.words_behind(&pointer.at)?;
        if pushed {
            return Ok(words.iter().map(|word| self.push_constant(pointer, word)).collect());
        }
        let reached = self.reach(pointer, &words, 0, Kind::Read, operands.alignment)?;
        let load = |word: &Word| {
            let (address, site) = self.word_access(pointer, &reached, word, Kind::Read, operands);
            let most = Num::int(8 * u32::from(word.bytes())).all_ones() as u32;
            let value = self.build.temporary(Facts { most, ..Facts::NONE });
            self.build.emit(Operation::Load(address), &[value], &reached.args, site);
            self.build.trim(value, word.num)
        };
        Ok(words.iter().map(load).collect())
    }

    /// These never change, so each is read once, before the kernel starts.
    fn push_constant(&mut self, pointer: &Pointer, word: &Word) -> Reg {
        let (offset, bytes) = (word.offset, word.bytes());
        let first_use = || self.build.sites.site(pointer.name, "", bytes, None);
        let site = *self.pushed.entry((offset, bytes)).or_insert_with(first_use);
        let value = self.build.given(Initial::Push { offset, bytes, site });
        self.build.trim(value, word.num)
    }

    pub(super) fn store(
        &mut self,
        pointer: &Pointer,
        regs: &[Reg],
        operands: Operands,
    ) -> Result<()> {
        if let Root::Slots { .. } | Root::Registers { .. } = pointer.root {
            return self.store_local(pointer, regs);
        }
        let words = self.words_behind(&pointer.at)?;
        if words.len() != regs.len() {
            return malformed("a stored value does not fit its pointer");
        }
        let reached = self.reach(pointer, &words, 0, Kind::Write, operands.alignment)?;
        for (word, &value) in words.iter().zip(regs) {
            let (address, site) = self.word_access(pointer, &reached, word, Kind::Write, operands);
            let [view, first, last] = reached.args;
            self.build.emit(Operation::Store(address), &[], &[view, first, last, value], site);
        }
        Ok(())
    }

    fn array_length(&mut self, ins: Ins<'_>) -> Result<()> {
        let pointer = self.pointer(ins.word(2)?)?;
        let Root::Memory(memory) = pointer.root else {
            return malformed("OpArrayLength needs a buffer");
        };
        let array = pointer.at.part(ins.word(3)?)?;
        let (_, stride) = array.elements()?;
        self.note(memory, Usage { mentioned: true, ..Usage::default() })?;
        let [bytes] = self.build.compute(Operation::Length, &[memory.view], 0);
        let end = self.build.with_constant(Math::UMax, bytes, array.offset);
        let rest = self.build.with_constant(Math::Sub, end, array.offset);
        let len = self.build.with_constant(Math::UDiv, rest, stride);
        self.define(ins, &[len])
    }
}
