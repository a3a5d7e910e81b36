//! Runs commands one after another on plain bytes, each of which is known or not.

use alloc::{vec, vec::Vec};
use core::ops::Range;
use smallvec::SmallVec;
use tidegate_core::Access;

use crate::scenario::kernels::{Builtin, covered_words};

#[derive(Clone, Debug)]
pub(super) struct Span {
    pub resource: usize,
    pub range: Range<usize>,
}

impl Span {
    pub fn overlaps(&self, other: &Self) -> bool {
        let (mine, theirs) = (&self.range, &other.range);
        self.resource == other.resource && mine.start.max(theirs.start) < mine.end.min(theirs.end)
    }
}

/// Rows and slices of bytes, within `span`.
#[derive(Clone, Debug)]
pub(super) struct Rows {
    pub span: Span,
    pub pitch: [usize; 2],
}

#[derive(Clone, Debug)]
pub(super) enum Groups {
    Direct([u32; 3]),
    Indirect(Span),
}

#[derive(Clone, Debug)]
pub(super) enum Command {
    /// Repeats the bytes over the span.
    Store(Span, SmallVec<[u8; 16]>),
    Copy {
        from: Rows,
        to: Rows,
        extent: [usize; 3],
    },
    Kernel {
        kernel: Builtin,
        first: Span,
        last: Span,
        value: u32,
        groups: Groups,
    },
    Read(Span),
    /// A command of no bytes, or with an empty grid.
    Nothing,
}

impl Command {
    #[inline]
    pub fn uses(&self) -> impl Iterator<Item = (&Span, Access)> {
        let uses = match self {
            Self::Store(to, _) => [Some((to, Access::Write)), None, None],
            Self::Copy { from, to, .. } => {
                [Some((&from.span, Access::Read)), Some((&to.span, Access::Write)), None]
            }
            Self::Kernel { kernel, first, last, groups, .. } => [
                (*kernel == Builtin::Mix).then_some((first, Access::Read)),
                Some((
                    last,
                    if *kernel == Builtin::Count { Access::Shared } else { Access::Write },
                )),
                if let Groups::Indirect(grid) = groups { Some((grid, Access::Read)) } else { None },
            ],
            Self::Read(from) => [Some((from, Access::Read)), None, None],
            Self::Nothing => [None; 3],
        };
        (0..3).filter_map(move |at| uses[at]).filter(|(span, _)| !span.range.is_empty())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Ran,
    Dropped,
    Cancelled,
    Unknown,
}

/// The commands of one accepted step.
pub(super) struct Work {
    pub position: usize,
    pub fate: Fate,
    pub commands: Vec<Command>,
}

/// A byte's value, or [`UNKNOWN`]. Unlike an `Option`, it lets loops over bytes use vectors.
pub(super) type Cell = u16;
pub(super) const UNKNOWN: Cell = 0x100;

/// How many of `cells` are known.
pub(super) fn known(cells: &[Cell]) -> usize {
    let unknown = |chunk: &[Cell]| chunk.iter().map(|cell| cell / UNKNOWN).sum::<u16>();
    cells.len() - cells.chunks(1 << 15).map(unknown).map(usize::from).sum::<usize>()
}

/// The first byte of `read` that is not as expected.
pub(super) fn first_difference(expected: &[Cell], read: &[u8]) -> Option<usize> {
    let differs = |(&cell, &byte): (&Cell, &u8)| (cell != UNKNOWN) & (cell != Cell::from(byte));
    let mut pairs = expected.iter().zip(read);
    let any = pairs.clone().fold(false, |any, pair| any | differs(pair));
    any.then(|| pairs.position(differs))?
}

pub(super) struct Memory {
    /// Each resource in turn, then what each read gave.
    cells: Vec<Cell>,
    /// Where each resource starts.
    starts: Vec<usize>,
    /// By position.
    reads: Vec<Range<usize>>,
    /// Whether a kernel or the host may have read a byte that is not known.
    pub used_unknown: bool,
}

impl Memory {
    /// Takes each resource's length, and whether it starts as zeros.
    pub fn new(resources: impl Iterator<Item = (usize, bool)> + Clone, positions: usize) -> Self {
        // The closing steps read everything once.
        let mut cells = Vec::with_capacity(resources.clone().map(|(len, _)| 3 * len).sum());
        let starts = resources.map(|(len, zeroed)| {
            cells.resize(cells.len() + len, if zeroed { 0 } else { UNKNOWN });
            cells.len() - len
        });
        Self { starts: starts.collect(), cells, reads: vec![0..0; positions], used_unknown: false }
    }

    /// What the step at `position` should have read.
    pub fn read_at(&self, position: usize) -> &[Cell] {
        &self.cells[self.reads[position].clone()]
    }

    fn place(&self, span: &Span) -> Range<usize> {
        let start = self.starts[span.resource];
        start + span.range.start..start + span.range.end
    }

    fn bytes(&mut self, span: &Span) -> &mut [Cell] {
        let place = self.place(span);
        &mut self.cells[place]
    }

    pub fn run(&mut self, work: &Work) {
        for command in &work.commands {
            match (command, work.fate) {
                (Command::Read(from), _) => {
                    let start = self.cells.len();
                    self.cells.extend_from_within(self.place(from));
                    self.used_unknown |= known(&self.cells[start..]) < from.range.len();
                    self.reads[work.position] = start..self.cells.len();
                }
                (_, Fate::Ran) => self.change(command),
                (_, Fate::Dropped | Fate::Cancelled) => {}
                (_, Fate::Unknown) => {
                    self.used_unknown = true;
                    let written = command.uses().filter(|(_, access)| *access != Access::Read);
                    written.for_each(|(span, _)| self.bytes(span).fill(UNKNOWN));
                }
            }
        }
    }

    fn change(&mut self, command: &Command) {
        match command {
            Command::Store(to, pattern) => {
                let cells = self.bytes(to);
                cells.iter_mut().zip(&pattern[..]).for_each(|(cell, &new)| *cell = new.into());
                let mut done = pattern.len();
                while done < cells.len() {
                    cells.copy_within(..done.min(cells.len() - done), done);
                    done *= 2;
                }
            }
            // The two sides share no byte, so the order of the rows does not matter.
            Command::Copy { from, to, extent: [width, rows, slices] } => {
                for slice in 0..*slices {
                    for row in 0..*rows {
                        let start = |it: &Rows| {
                            self.place(&it.span).start + row * it.pitch[0] + slice * it.pitch[1]
                        };
                        let (read, write) = (start(from), start(to));
                        self.cells.copy_within(read..read + width, write);
                    }
                }
            }
            Command::Kernel { kernel, first, last, value, groups } => {
                let groups = match groups {
                    Groups::Direct(groups) => Some(*groups),
                    Groups::Indirect(grid) => {
                        let at = self.place(grid).start;
                        (|| Some([self.word(at)?, self.word(at + 4)?, self.word(at + 8)?]))()
                    }
                };
                let Some(groups) = groups else { return self.bytes(last).fill(UNKNOWN) };
                let words = first.range.len().min(last.range.len()) / 4;
                let (first, last) = (self.place(first).start, self.place(last).start);
                for at in (0..covered_words(groups).min(words as u64) as usize).map(|it| 4 * it) {
                    let (old, other) = (self.word(last + at), self.word(first + at));
                    let new = old.zip(other).map(|(old, other)| kernel.word(old, other, *value));
                    let new = new.map_or([UNKNOWN; 4], |word| word.to_le_bytes().map(Cell::from));
                    self.cells[last + at..][..4].copy_from_slice(&new);
                }
            }
            Command::Read(_) | Command::Nothing => {}
        }
    }

    #[inline]
    fn word(&mut self, at: usize) -> Option<u32> {
        let cells = &self.cells[at..at + 4];
        let is_known = cells.iter().fold(0, |all, cell| all | cell) < UNKNOWN;
        self.used_unknown |= !is_known;
        is_known.then(|| cells.iter().rfold(0, |word, &cell| word << 8 | u32::from(cell)))
    }
}
