//! Splits a module into instructions and indexes its annotations. It checks only that the
//! instructions are whole.

use alloc::{collections::BTreeMap, string::String, vec::Vec};
use spirv::{Decoration, Op};

use crate::error::{Result, malformed, unsupported};

/// A result id.
pub type Id = u32;

const HEADER_WORDS: usize = 5;

/// An instruction and its operands.
#[derive(Clone, Copy, Debug)]
pub struct Ins<'a> {
    pub op: Op,
    pub words: &'a [u32],
}

impl<'a> Ins<'a> {
    pub fn new(opcode: u32, words: &'a [u32]) -> Result<Self> {
        match Op::from_u32(opcode) {
            Some(op) => Ok(Self { op, words }),
            None => unsupported(format_args!("opcode {opcode}")),
        }
    }

    pub fn word(self, index: usize) -> Result<u32> {
        match self.words.get(index) {
            Some(&word) => Ok(word),
            None => malformed(format_args!("Op{:?} lacks an operand", self.op)),
        }
    }

    pub fn rest(self, from: usize) -> &'a [u32] {
        self.words.get(from..).unwrap_or_default()
    }

    pub fn string(self, from: usize) -> String {
        let bytes = self.rest(from).iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into()
    }

    pub fn refuse<T>(self) -> Result<T> {
        unsupported(format_args!("Op{:?}", self.op))
    }
}

#[derive(Default)]
pub struct Function<'a> {
    pub parameters: Vec<Id>,
    /// In the module's order, the entry block first.
    pub blocks: Vec<Block<'a>>,
}

pub struct Block<'a> {
    pub label: Id,
    pub body: Vec<Ins<'a>>,
}

#[derive(Default)]
pub struct Module<'a> {
    /// All outside functions but annotations, in order.
    pub globals: Vec<Ins<'a>>,
    pub functions: BTreeMap<Id, Function<'a>>,
    /// The storage class and the pointee of each pointer type.
    pub pointer_types: BTreeMap<Id, (u32, Id)>,
    /// The type of each result that is a pointer.
    pub result_types: BTreeMap<Id, Id>,
    /// By target and member.
    names: BTreeMap<(Id, Option<u32>), String>,
    /// The first operand of each decoration, by target, member and decoration.
    decorations: BTreeMap<(Id, Option<u32>, u32), u32>,
}

impl<'a> Module<'a> {
    /// `words` are in the machine's byte order.
    pub fn parse(words: &'a [u32]) -> Result<Self> {
        let Some(([spirv::MAGIC_NUMBER, version, ..], mut rest)) =
            words.split_first_chunk::<HEADER_WORDS>()
        else {
            return malformed("the header is missing");
        };
        let [_, major, minor, _] = version.to_be_bytes();
        if major != 1 || minor > 6 {
            return unsupported(format_args!("SPIR-V {major}.{minor}"));
        }
        let mut module = Self::default();
        let mut open = None;
        while let Some(&first) = rest.first() {
            let Some(([_, operands @ ..], after)) = rest.split_at_checked(first as usize >> 16)
            else {
                return malformed("an instruction's length is zero or passes the end");
            };
            rest = after;
            let ins = Ins::new(first & 0xffff, operands)?;
            open = match open {
                Some((id, function)) => module.add_local(id, function, ins)?,
                None if ins.op == Op::Function => Some((ins.word(1)?, Function::default())),
                None => module.add_global(ins).map(|()| None)?,
            };
        }
        if open.is_some() { malformed("a function has no end") } else { Ok(module) }
    }

    /// Gives the function back while it is still open.
    fn add_local(
        &mut self,
        id: Id,
        mut function: Function<'a>,
        ins: Ins<'a>,
    ) -> Result<Option<(Id, Function<'a>)>> {
        self.note_pointer(ins);
        match (ins.op, function.blocks.last_mut()) {
            (Op::FunctionEnd, _) => {
                self.trace_non_uniform(&function);
                self.functions.insert(id, function);
                return Ok(None);
            }
            (Op::FunctionParameter, _) => function.parameters.push(ins.word(1)?),
            (Op::Label, _) => function.blocks.push(Block { label: ins.word(0)?, body: Vec::new() }),
            (_, Some(block)) => block.body.push(ins),
            (Op::Line | Op::NoLine | Op::ExtInst, None) => {}
            (op, None) => return malformed(format_args!("Op{op:?} is outside any block")),
        }
        Ok(Some((id, function)))
    }

    /// A compiler may decorate only the last step from an array of descriptors to its use.
    fn trace_non_uniform(&mut self, function: &Function<'a>) {
        use Op::*;
        for ins in function.blocks.iter().flat_map(|block| &block.body).rev() {
            if let (
                AccessChain | InBoundsAccessChain | CopyObject | Load | SampledImage | Image
                | ImageTexelPointer,
                [_, result, sources @ ..],
            ) = (ins.op, ins.words)
                && self.is_non_uniform(*result)
            {
                for &id in sources.iter().take(if ins.op == SampledImage { 2 } else { 1 }) {
                    self.decorations.insert((id, None, Decoration::NonUniform as u32), 0);
                }
            }
        }
    }

    pub fn is_non_uniform(&self, id: Id) -> bool {
        self.decoration(id, None, Decoration::NonUniform).is_some()
    }

    fn add_global(&mut self, ins: Ins<'a>) -> Result<()> {
        let on_member = matches!(ins.op, Op::MemberName | Op::MemberDecorate);
        let member = on_member.then(|| ins.word(1)).transpose()?;
        let next = 1 + usize::from(on_member);
        if let (Op::TypePointer, &[id, class, pointee]) = (ins.op, ins.words) {
            self.pointer_types.insert(id, (class, pointee));
        }
        self.note_pointer(ins);
        match ins.op {
            Op::Name | Op::MemberName => {
                self.names.insert((ins.word(0)?, member), ins.string(next));
            }
            Op::Decorate | Op::MemberDecorate => {
                let operand = ins.words.get(next + 1).copied().unwrap_or(0);
                self.decorations.insert((ins.word(0)?, member, ins.word(next)?), operand);
            }
            _ => self.globals.push(ins),
        }
        Ok(())
    }

    fn note_pointer(&mut self, ins: Ins<'a>) {
        // Other instructions may start with a pointer type too, but as the target of an annotation.
        let annotates = ins.op.is_annotation() || ins.op.is_debug() || ins.op.is_type();
        if let (false, &[ty, id, ..]) = (annotates, ins.words)
            && self.pointer_types.contains_key(&ty)
        {
            self.result_types.insert(id, ty);
        }
    }

    pub fn is_coherent(&self, id: Id, member: Option<u32>) -> bool {
        [Decoration::Coherent, Decoration::Volatile]
            .into_iter()
            .any(|it| self.decoration(id, member, it).is_some())
    }

    pub fn name(&self, id: Id, member: Option<u32>) -> Option<&str> {
        self.names.get(&(id, member)).map(String::as_str).filter(|name| !name.is_empty())
    }

    pub fn decoration(&self, id: Id, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(id, member, decoration as u32)).copied()
    }
}
