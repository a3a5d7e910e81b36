//! Finds declarations, decorations and names by id, without a table the size of the module.
//!
//! Every search is paid from one allowance, so no module can make reflection slow.

use super::instruction::{Instruction, Name};
use super::module::Spirv;
use crate::error::{Error, ErrorKind, Result};
use core::{cell::Cell, ops::Range};
use spirv::{Decoration, Op};

/// Instructions that the searches of one reflection may visit in all.
const MAX_STEPS: u32 = 1 << 24;
/// What a search costs besides the instructions that it visits.
const SEARCH_STEPS: u32 = 16;
const MAX_DEPTH: u32 = 64;
const CACHE_SLOTS: usize = 512;

/// How deep a walk over types or constants has gone.
#[derive(Clone, Copy, Default)]
pub(super) struct Depth(u32);

impl Depth {
    pub fn deeper(self) -> Result<Self> {
        let name = "the deepest nesting of SPIR-V types and constants";
        Error::check_limit(name, u64::from(self.0) + 1, MAX_DEPTH.into())?;
        Ok(Self(self.0 + 1))
    }
}

pub(super) struct Index<'a> {
    pub module: Spirv<'a>,
    names: Range<usize>,
    decorations: Range<usize>,
    declarations: Range<usize>,
    /// Where the declaration last seen of an id with these low bits starts.
    cache: [Cell<u32>; CACHE_SLOTS],
    steps_left: Cell<u32>,
    /// Set whenever a constant's default stands in for a value that the caller did not give.
    pub took_default: Cell<bool>,
}

fn is_type(op: Op) -> bool {
    op.is_type() && op != Op::TypeForwardPointer
}

/// The id of the type, constant or variable that `instruction` declares.
fn declared_id(instruction: Instruction<'_>) -> Option<u32> {
    match instruction.op {
        op if is_type(op) => Some(instruction.operand(0)),
        op if op.is_constant() || op == Op::Undef => Some(instruction.operand(1)),
        _ => None,
    }
}

pub(super) fn malformed(id: u32) -> Error {
    Error::invalid("the SPIR-V module is malformed: %{asked} is not what its use needs")
        .with_amounts(id.into(), 0)
}

impl<'a> Index<'a> {
    pub fn new(module: Spirv<'a>) -> Result<Self> {
        let mut index = Self {
            module,
            names: 0..0,
            decorations: 0..0,
            declarations: 0..0,
            cache: [const { Cell::new(0) }; CACHE_SLOTS],
            steps_left: Cell::new(MAX_STEPS),
            took_default: Cell::new(false),
        };
        for instruction in module.preamble() {
            let section = match (instruction.op, declared_id(instruction)) {
                (Op::Name | Op::MemberName, _) => &mut index.names,
                (Op::Decorate | Op::MemberDecorate, _) => &mut index.decorations,
                (Op::DecorationGroup, _) => return Err(refused("decoration groups")),
                (_, Some(id)) => {
                    index.slot(id).set(instruction.at as u32);
                    &mut index.declarations
                }
                _ => continue,
            };
            let start = if section.end == 0 { instruction.at } else { section.start };
            *section = start..instruction.end();
        }
        Ok(index)
    }

    fn slot(&self, id: u32) -> &Cell<u32> {
        &self.cache[id as usize % CACHE_SLOTS]
    }

    pub fn spend(&self, steps: u32) -> Result<()> {
        let left = self.steps_left.get().checked_sub(steps).ok_or_else(|| {
            let template = "the SPIR-V module's declarations take over {allowed} steps to read";
            Error::new(ErrorKind::TooLarge, template).with_amounts(0, MAX_STEPS.into())
        })?;
        self.steps_left.set(left);
        Ok(())
    }

    fn section(&self, range: &Range<usize>) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let end = range.end;
        self.module.instructions_from(range.start).take_while(move |found| found.at < end)
    }

    fn search(
        &self,
        range: &Range<usize>,
        wanted: impl Fn(Instruction<'a>) -> bool,
    ) -> Result<Option<Instruction<'a>>> {
        let mut steps = SEARCH_STEPS;
        let found = self.section(range).inspect(|_| steps += 1).find(|&found| wanted(found));
        self.spend(steps)?;
        Ok(found)
    }

    /// The type or constant `id`.
    pub fn declaration(&self, id: u32) -> Result<Instruction<'a>> {
        let declares = |instruction| declared_id(instruction) == Some(id);
        let cached = self.slot(id).get() as usize;
        let found = match self.search(&(cached..cached + 1), declares)? {
            Some(found) => found,
            None => self.search(&self.declarations, declares)?.ok_or(malformed(id))?,
        };
        self.slot(id).set(found.at as u32);
        Ok(found)
    }

    /// The instruction that makes the value `id`, with its type in operand 0. That is often the
    /// one before its use, `previous`.
    pub fn definition(&self, id: u32, previous: Instruction<'a>) -> Result<Instruction<'a>> {
        use Op::{AccessChain, ImageTexelPointer, Line, Load, Nop, SelectionMerge};
        if matches!(previous.op, AccessChain | ImageTexelPointer | Load)
            && previous.operand(1) == id
        {
            return Ok(previous);
        }
        // A definition comes before every use, so only a literal could be mistaken for it.
        let has_literal = |op| is_type(op) || matches!(op, Nop | Line | SelectionMerge);
        let defines = |found: Instruction<'_>| found.operand(1) == id && !has_literal(found.op);
        self.search(&(self.declarations.start..usize::MAX), defines)?.ok_or(malformed(id))
    }

    /// Every `OpDecorate` of this kind, as (target, first value).
    pub fn decorated(&self, kind: Decoration) -> impl Iterator<Item = (u32, u32)> + use<'a> {
        self.section(&self.decorations)
            .filter(move |found| found.op == Op::Decorate && found.operand(1) == kind as u32)
            .map(|found| (found.operand(0), found.operand(2)))
    }

    /// The first value of a decoration; 0 for one that has no value.
    pub fn decoration(&self, id: u32, kind: Decoration) -> Result<Option<u32>> {
        let found = self.find(&self.decorations, Op::Decorate, &[id, kind as u32])?;
        Ok(found.map(|found| found.operand(2)))
    }

    pub fn member_decoration(&self, id: u32, member: u32, kind: Decoration) -> Result<Option<u32>> {
        let found = self.find(&self.decorations, Op::MemberDecorate, &[id, member, kind as u32])?;
        Ok(found.map(|found| found.operand(3)))
    }

    /// The debug name of `id`; empty if there is none.
    pub fn name(&self, id: u32) -> Result<Name> {
        let found = self.find(&self.names, Op::Name, &[id])?;
        Ok(found.map(|found| Name::read(found.operands.skip(1))).unwrap_or_default())
    }

    pub fn member_name(&self, id: u32, member: u32) -> Result<Name> {
        let found = self.find(&self.names, Op::MemberName, &[id, member])?;
        Ok(found.map(|found| Name::read(found.operands.skip(2))).unwrap_or_default())
    }

    fn find(&self, range: &Range<usize>, op: Op, first: &[u32]) -> Result<Option<Instruction<'a>>> {
        self.search(range, |found| {
            found.op == op && first.iter().enumerate().all(|(at, &word)| found.operand(at) == word)
        })
    }
}

/// The error for something that no device can be asked to do.
pub(super) fn refused(what: &'static str) -> Error {
    Error::new(ErrorKind::Unsupported, "the kernel uses {name}, which tidegate does not support")
        .with_name(what)
}
