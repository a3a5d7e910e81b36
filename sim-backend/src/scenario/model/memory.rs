//! Runs commands one after another on plain bytes, each of which is known or not.

use alloc::{collections::BTreeMap, vec, vec::Vec};
use core::ops::Range;
use tidegate_core::Access;

use super::objects::Objects;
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
    Store(Span, Vec<u8>),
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
        uses.into_iter().flatten().filter(|(span, _)| !span.range.is_empty())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Ran,
    Dropped,
    Unknown,
}

/// The commands of one accepted step.
pub(super) struct Work {
    pub position: usize,
    pub fate: Fate,
    pub commands: Vec<Command>,
}

type Bytes = Vec<Option<u8>>;

pub(super) struct Memory {
    resources: Vec<Bytes>,
    reads: BTreeMap<usize, Bytes>,
    /// Whether a kernel or the host may have read a byte that is not known.
    pub used_unknown: bool,
}

impl Memory {
    pub fn new(objects: &Objects<'_>) -> Self {
        let resources = objects.resources.iter().map(|it| vec![it.zeroed.then_some(0); it.len]);
        Self { resources: resources.collect(), reads: BTreeMap::new(), used_unknown: false }
    }

    /// What the step at `position` should have read.
    pub fn read_at(&self, position: usize) -> &[Option<u8>] {
        self.reads.get(&position).map_or(&[], Vec::as_slice)
    }

    fn bytes(&mut self, span: &Span) -> &mut [Option<u8>] {
        &mut self.resources[span.resource][span.range.clone()]
    }

    pub fn run(&mut self, work: &Work) {
        for command in &work.commands {
            match (command, work.fate) {
                (Command::Read(from), _) => {
                    let bytes = self.bytes(from).to_vec();
                    self.used_unknown |= bytes.contains(&None);
                    self.reads.insert(work.position, bytes);
                }
                (_, Fate::Ran) => self.change(command),
                (_, Fate::Dropped) => {}
                (_, Fate::Unknown) => {
                    self.used_unknown = true;
                    let written = command.uses().filter(|(_, access)| *access != Access::Read);
                    written.for_each(|(span, _)| self.bytes(span).fill(None));
                }
            }
        }
    }

    fn change(&mut self, command: &Command) {
        match command {
            Command::Store(to, pattern) => {
                let pairs = self.bytes(to).iter_mut().zip(pattern.iter().cycle());
                pairs.for_each(|(byte, &new)| *byte = Some(new));
            }
            Command::Copy { from, to, extent: [width, rows, slices] } => {
                let source = self.bytes(&from.span).to_vec();
                for (slice, row) in
                    (0..*slices).flat_map(|slice| (0..*rows).map(move |row| (slice, row)))
                {
                    let [read, write] =
                        [from, to].map(|it| row * it.pitch[0] + slice * it.pitch[1]);
                    self.bytes(&to.span)[write..][..*width]
                        .copy_from_slice(&source[read..][..*width]);
                }
            }
            Command::Kernel { kernel, first, last, value, groups } => {
                let groups = match groups {
                    Groups::Direct(groups) => Some(*groups),
                    Groups::Indirect(grid) => {
                        (|| Some([self.word(grid, 0)?, self.word(grid, 1)?, self.word(grid, 2)?]))()
                    }
                };
                let Some(groups) = groups else { return self.bytes(last).fill(None) };
                let words = first.range.len().min(last.range.len()) / 4;
                for index in 0..covered_words(groups).min(words as u64) as usize {
                    let (old, other) = (self.word(last, index), self.word(first, index));
                    let new = old.zip(other).map(|(old, other)| kernel.word(old, other, *value));
                    let new = new.map_or([None; 4], |word| word.to_le_bytes().map(Some));
                    self.bytes(last)[4 * index..][..4].copy_from_slice(&new);
                }
            }
            Command::Read(_) | Command::Nothing => {}
        }
    }

    fn word(&mut self, span: &Span, index: usize) -> Option<u32> {
        let word = match self.bytes(span)[4 * index..][..4] {
            [Some(a), Some(b), Some(c), Some(d)] => Some(u32::from_le_bytes([a, b, c, d])),
            _ => None,
        };
        self.used_unknown |= word.is_none();
        word
    }
}
