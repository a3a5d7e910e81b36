//! An invocation's own variables.
//!
//! Most live in slots, which only name the register that holds each word at this point of the code.
//! One that is indexed at run time is pinned to a range of registers instead. Which ones are shows
//! only while decoding, so the decoder notes them and starts again.

use alloc::{format, vec::Vec};

use super::{
    Decoder, Item,
    builder::Facts,
    module::Ins,
    pointer::{Pointer, Root},
    types::{Cursor, Layout},
};
use crate::code::{Operation, Reg, UNWRITTEN, ZERO};
use crate::error::{Result, malformed};
use crate::math::Math;
use crate::passes::Role;

/// Every edge copies all slots, so larger variables are pinned from the start.
const MAX_SLOTTED_WORDS: u32 = 512;

impl Decoder<'_> {
    pub(super) fn local_variable(&mut self, ins: Ins<'_>) -> Result<()> {
        let (id, ty) = (ins.word(1)?, self.pointee(ins.word(0)?)?);
        let (len, initializer) = (ty.words, ins.words.get(3));
        self.spend(ty.weight()?)?;
        let root = if len > MAX_SLOTTED_WORDS
            || self.lessons.pins_all
            || self.lessons.pinned.contains(&id)
        {
            // Without recursion, all calls can share the registers.
            let pin = || self.build.registers(Role::Pinned, len.max(1) as usize);
            let first = *self.pinned.entry((id, len)).or_insert_with(pin);
            self.build.emit(Operation::Forget(len), &[], &[first], 0);
            Root::Registers { first, len }
        } else {
            let first = self.slots.len();
            self.slots.resize(first + len as usize, UNWRITTEN);
            Root::Slots { variable: id, first, len: len as usize }
        };
        let pointer = self.pointer_to(id, root, ty, Layout::Words, format!("local %{id}"));
        if let Some(&initializer) = initializer {
            let value = self.portable(initializer)?.value()?;
            self.store_local(&pointer, &value.regs)?;
        }
        self.items.insert(id, Item::Pointer(pointer));
        Ok(())
    }

    /// The slot or pinned register of each word, if the pointer is known to stay inside its variable.
    fn fixed(&mut self, pointer: &Pointer) -> Result<Option<core::ops::Range<usize>>> {
        let (first, len) = match pointer.root {
            Root::Slots { first, len, .. } if first + len <= self.slots.len() => (first, len),
            Root::Registers { first, len } => (first as usize, len as usize),
            _ => return malformed("a variable is used outside its function"),
        };
        let (start, words) = (pointer.at.offset as usize, pointer.at.ty.words as usize);
        if pointer.dynamic == [ZERO; 2] && start.saturating_add(words) <= len {
            return Ok(Some(first + start..first + start + words));
        }
        if let Root::Slots { variable, .. } = pointer.root {
            self.lessons.pinned.insert(variable);
            // This attempt will be thrown away; it goes on only to find other such variables.
            let unknown = self.build.temporary(Facts::NONE);
            self.slots[first..first + len].fill(unknown);
        }
        Ok(None)
    }

    pub(super) fn load_local(&mut self, pointer: &Pointer) -> Result<Vec<Reg>> {
        let words = self.words_behind(&Cursor::new(pointer.at.ty.clone(), Layout::Natural))?;
        let (fixed, dynamic) = (self.fixed(pointer)?, self.offset_of(pointer));
        let load = |(index, word): (usize, &super::types::Word)| {
            let offset = pointer.at.offset.saturating_add(index as u32);
            let (operation, args) = match (&pointer.root, &fixed) {
                (Root::Slots { .. }, Some(slots)) => match self.slots[slots.start + index] {
                    reg if self.build.facts[reg as usize].unwritten => {
                        (Operation::Claim, [reg, ZERO])
                    }
                    reg => return self.build.trim(reg, word.num),
                },
                (_, Some(regs)) => (Operation::Claim, [(regs.start + index) as Reg, ZERO]),
                (&Root::Registers { first, len }, None) => {
                    (Operation::Pick { offset, len }, [first, dynamic])
                }
                _ => return self.build.temporary(Facts::NONE),
            };
            let site = self.build.sites.site(pointer.name, "", 0, None);
            let [value] = self.build.compute(operation, &args, site);
            self.build.trim(value, word.num)
        };
        Ok(words.iter().enumerate().map(load).collect())
    }

    pub(super) fn store_local(&mut self, pointer: &Pointer, regs: &[Reg]) -> Result<()> {
        if regs.len() != pointer.at.ty.words as usize {
            return malformed("a stored value does not fit its pointer");
        }
        self.spend(regs.len())?;
        match (self.fixed(pointer)?, &pointer.root) {
            (Some(slots), Root::Slots { .. }) => self.slots[slots].copy_from_slice(regs),
            (Some(pinned), _) => {
                for (to, &from) in pinned.zip(regs) {
                    self.build.emit(Operation::Keep, &[to as Reg], &[from], 0);
                }
            }
            (None, &Root::Registers { first, len }) => {
                let (dynamic, site) =
                    (self.offset_of(pointer), self.build.sites.site(pointer.name, "", 0, None));
                for (index, &value) in (0..).zip(regs) {
                    let offset = pointer.at.offset.saturating_add(index);
                    self.build.emit(
                        Operation::Place { offset, len },
                        &[],
                        &[first, dynamic, value],
                        site,
                    );
                }
            }
            (None, _) => {}
        }
        Ok(())
    }

    /// Reads a built-in variable.
    pub(super) fn load_input(&mut self, pointer: &Pointer, regs: &[Reg]) -> Result<Vec<Reg>> {
        let dynamic = self.offset_of(pointer);
        self.spend(pointer.at.ty.weight()?)?;
        let word = |word: u32| {
            let index =
                self.build.with_constant(Math::Add, dynamic, pointer.at.offset.wrapping_add(word));
            self.build.choose(index, regs)
        };
        Ok((0..pointer.at.ty.words).map(word).collect())
    }
}
