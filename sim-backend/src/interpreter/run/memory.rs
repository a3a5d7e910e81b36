//! Loads, stores and atomics. Out of bounds, a read gives zero and a write is dropped.

use super::Machine;
use crate::interpreter::{
    checks::Kind,
    code::{Address, Atomic, Inst, Operation, POISON},
};

/// Whether offsets are consecutive words.
fn is_contiguous(offsets: &[u32]) -> bool {
    let first = offsets[0];
    let length = 4 * (offsets.len() as u32 - 1);
    first.checked_add(length) == offsets.last().copied()
        && offsets.iter().zip(&offsets[1..]).fold(0, |odd, (a, b)| odd | (b.wrapping_sub(*a) ^ 4))
            == 0
}

/// The little-endian number in `size` bytes at `at`, if they exist.
#[inline(always)]
pub fn read(bytes: &[u8], at: usize, size: u8) -> Option<u64> {
    let from = bytes.get(at..)?;
    Some(match size {
        1 => (*from.first()?).into(),
        2 => u16::from_le_bytes(*from.first_chunk()?).into(),
        4 => u32::from_le_bytes(*from.first_chunk()?).into(),
        _ => u64::from_le_bytes(*from.first_chunk()?),
    })
}

#[inline(always)]
pub fn write(bytes: &mut [u8], at: usize, size: u8, value: u64) {
    if let Some(to) = bytes.get_mut(at..).and_then(|rest| rest.get_mut(..size.into())) {
        to.copy_from_slice(&value.to_le_bytes()[..size.into()]);
    }
}

impl Machine<'_> {
    /// Shows an access of each active lane to the checks.
    fn check(&mut self, inst: &Inst, address: Address, kind: Kind) {
        let Some(checker) = &mut self.checker else { return };
        let (offsets, list) = (inst.args[0], self.lanes.list());
        // Of many reads of one place, the two lanes farthest apart show every race.
        let ends = [list[0], list[list.len() - 1]];
        let same = kind == Kind::Read && self.registers.uniform(offsets).is_some();
        self.registers.fill(offsets);
        let offsets = self.registers.row(offsets);
        let mut probe =
            checker.probe(&mut self.reporter, address.variable as usize, kind, inst.site);
        for &lane in if same { &ends } else { list } {
            match offsets[usize::from(lane)] {
                POISON => probe.stray_index(lane),
                offset => probe.access(
                    lane,
                    u64::from(offset) + u64::from(address.offset),
                    address.bytes.into(),
                ),
            }
        }
    }

    pub(super) fn load(&mut self, inst: &Inst, address: Address) {
        self.check(inst, address, Kind::Read);
        let view = &self.views[address.variable as usize];
        let bytes = self.memory[view.region][view.range.clone()]
            .get(address.offset as usize..)
            .unwrap_or_default();
        let word = |offset: u32, size| read(bytes, offset as usize, size).unwrap_or(0) as u32;
        if let Some(offset) = self.registers.uniform(inst.args[0]) {
            return self.registers.set_uniform(inst.results[0], word(offset, address.bytes));
        }
        let span = self.lanes.span();
        self.registers.overwrite(inst.results[0], |out, registers| {
            let (out, offsets) = (&mut out[span.clone()], &registers.row(inst.args[0])[span]);
            if !self.lanes.is_dense() {
                // Idle lanes hold stale offsets, which must not pull untouched pages in.
                let first = self.lanes.span().start;
                return self.lanes.iter().for_each(|lane| {
                    out[lane - first] = word(offsets[lane - first], address.bytes)
                });
            }
            let run = bytes.get(offsets[0] as usize..).and_then(|rest| rest.get(..4 * out.len()));
            match (address.bytes, run) {
                (4, Some(run)) if is_contiguous(offsets) => {
                    out.iter_mut()
                        .zip(run.as_chunks().0)
                        .for_each(|(out, word)| *out = u32::from_le_bytes(*word));
                }
                (4, _) => {
                    out.iter_mut().zip(offsets).for_each(|(out, &offset)| *out = word(offset, 4))
                }
                (size, _) => {
                    out.iter_mut().zip(offsets).for_each(|(out, &offset)| *out = word(offset, size))
                }
            }
        });
    }

    pub(super) fn store(&mut self, inst: &Inst, address: Address) {
        self.check(inst, address, Kind::Write);
        let view = &self.views[address.variable as usize];
        let bytes = &mut self.memory[view.region][view.range.clone()];
        let bytes = bytes.get_mut(address.offset as usize..).unwrap_or_default();
        self.registers.fill(inst.args[0]);
        self.registers.fill(inst.args[1]);
        let (offsets, values) =
            (self.registers.row(inst.args[0]), self.registers.row(inst.args[1]));
        let span = self.lanes.span();
        let run = bytes
            .get_mut(offsets[span.start] as usize..)
            .and_then(|rest| rest.get_mut(..4 * span.len()));
        match (address.bytes, run) {
            (4, Some(run)) if self.lanes.is_dense() && is_contiguous(&offsets[span.clone()]) => {
                run.as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(&values[span])
                    .for_each(|(word, value)| *word = value.to_le_bytes());
            }
            (4, _) => self
                .lanes
                .iter()
                .for_each(|lane| write(bytes, offsets[lane] as usize, 4, values[lane].into())),
            (size, _) => self
                .lanes
                .iter()
                .for_each(|lane| write(bytes, offsets[lane] as usize, size, values[lane].into())),
        }
    }

    pub(super) fn atomic(&mut self, inst: &Inst, address: Address, atomic: Atomic) {
        let kind = match atomic {
            Atomic::Load => Kind::AtomicRead,
            Atomic::Store | Atomic::Exchange => Kind::AtomicWrite,
            Atomic::CompareExchange => Kind::CompareExchange,
            Atomic::Update(_) => Kind::AtomicUpdate,
        };
        self.check(inst, address, kind);
        if let Some(checker) = &mut self.checker {
            checker.order.atomic(self.lanes.list(), kind);
        }
        let view = &self.views[address.variable as usize];
        let bytes = &mut self.memory[view.region][view.range.clone()];
        let update = |lane| {
            let at = (self.registers.get(inst.args[0], lane) as usize)
                .saturating_add(address.offset as usize);
            let old = read(bytes, at, address.bytes).unwrap_or(0);
            let [value, comparator] =
                [1, 3].map(|arg| self.registers.get_pair(&inst.args[arg..], lane));
            let new = match atomic {
                Atomic::Load => None,
                Atomic::Store | Atomic::Exchange => Some(value),
                Atomic::CompareExchange => (old == comparator).then_some(value),
                Atomic::Update(combine) => Some(combine.apply(old, value)),
            };
            if let Some(new) = new {
                write(bytes, at, address.bytes, new);
            }
            self.registers.set_pair(&inst.results, lane, old);
        };
        if self.backwards {
            self.lanes.iter().rev().for_each(update)
        } else {
            self.lanes.iter().for_each(update)
        }
    }

    /// Reads or writes an invocation's own variable at an index known only now.
    pub(super) fn index_local(&mut self, inst: &Inst, offset: u32, len: u32) {
        let Self { registers, lanes, .. } = self;
        let ([result, ..], [index, first, value, ..]) = (inst.results, inst.args);
        let reads = matches!(inst.operation, Operation::Pick { .. });
        let element =
            |index: u32| index.checked_add(offset).filter(|&at| at < len).map(|at| first + at);
        if let Some(reg) = registers.uniform(index).and_then(element) {
            let (to, from) = if reads { (result, reg) } else { (reg, value) };
            return registers.copy(to, from, lanes, reads || lanes.is_all_alive());
        }
        for lane in lanes.iter() {
            let reg = element(registers.get(index, lane));
            if reads {
                registers.set(result, lane, reg.map_or(0, |reg| registers.get(reg, lane)));
            } else if let Some(reg) = reg {
                registers.set(reg, lane, registers.get(value, lane));
            }
            if reg.is_none() && self.checker.is_some() {
                self.reporter.stray_index(
                    inst.site,
                    lane as u16,
                    if reads { Kind::Read } else { Kind::Write },
                );
            }
        }
    }
}
