//! Loads, stores and atomics. Out of bounds, a read gives zero and a write is dropped.

use super::Machine;
use crate::{
    checks::Kind,
    code::{Address, Atomic, Inst, Operation, POISON, Reg, SINK},
    math::Math,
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
    let from = bytes.get(at..at.checked_add(size.into())?)?;
    Some(match size {
        1 => (*from.first()?).into(),
        2 => u16::from_le_bytes(*from.first_chunk()?).into(),
        4 => u32::from_le_bytes(*from.first_chunk()?).into(),
        _ => u64::from_le_bytes(*from.first_chunk()?),
    })
}

#[inline(always)]
pub fn write(bytes: &mut [u8], at: usize, size: u8, value: u64) {
    if let Some(to) = at.checked_add(size.into()).and_then(|end| bytes.get_mut(at..end)) {
        to.copy_from_slice(&value.to_le_bytes()[..size.into()]);
    }
}

/// Reads a value of `size` bytes for each offset.
fn gather(out: &mut [u32], bytes: &[u8], offsets: &[u32], size: u8) {
    let word = |offset: u32, size| read(bytes, offset as usize, size).unwrap_or(0) as u32;
    let run = bytes.get(offsets[0] as usize..).and_then(|rest| rest.get(..4 * out.len()));
    let out = out.iter_mut();
    match (size, run) {
        (4, Some(run)) if is_contiguous(offsets) => {
            out.zip(run.as_chunks().0).for_each(|(out, word)| *out = u32::from_le_bytes(*word));
        }
        (4, _) => out.zip(offsets).for_each(|(out, &offset)| *out = word(offset, 4)),
        _ => out.zip(offsets).for_each(|(out, &offset)| *out = word(offset, size)),
    }
}

/// Writes a value of `size` bytes at each offset.
fn scatter(values: &[u32], bytes: &mut [u8], offsets: &[u32], size: u8) {
    let run =
        bytes.get_mut(offsets[0] as usize..).and_then(|rest| rest.get_mut(..4 * values.len()));
    let pairs = offsets.iter().zip(values).map(|(&at, &value)| (at as usize, u64::from(value)));
    match (size, run) {
        (4, Some(run)) if is_contiguous(offsets) => {
            let words = run.as_chunks_mut().0.iter_mut();
            words.zip(values).for_each(|(word, value)| *word = value.to_le_bytes());
        }
        (4, _) => pairs.for_each(|(at, value)| write(bytes, at, 4, value)),
        _ => pairs.for_each(|(at, value)| write(bytes, at, size, value)),
    }
}

impl Machine<'_> {
    /// Reduces the two offsets of a load or store to one register and the address's constant.
    fn offsets(&mut self, inst: &Inst, address: Address) -> (Reg, Address) {
        let [a, b, ..] = inst.args;
        for (common, other) in [(a, b), (b, a)] {
            let common = self.registers.uniform(common).filter(|&offset| offset != POISON);
            if let Some(offset) = common.and_then(|offset| offset.checked_add(address.offset)) {
                return (other, Address { offset, ..address });
            }
        }
        self.registers.narrow(Math::AddSaturating, SINK, [a, b, b], &self.lanes);
        (SINK, address)
    }

    /// Shows an access of each active lane to the checks.
    fn check(&mut self, site: u16, offsets: Reg, address: Address, kind: Kind) {
        let Some(checker) = &mut self.checker else { return };
        let list = self.lanes.list();
        // Of many reads of one place, the two lanes farthest apart show every race.
        let ends = [list[0], list[list.len() - 1]];
        let same = kind == Kind::Read && self.registers.uniform(offsets).is_some();
        self.registers.fill(offsets);
        let mut probe = checker.probe(&mut self.reporter, address.variable as usize, kind, site);
        probe.all(if same { &ends } else { list }, self.registers.row(offsets), address);
    }

    pub(super) fn load(&mut self, inst: &Inst, address: Address) {
        let (offsets, address) = self.offsets(inst, address);
        self.check(inst.site, offsets, address, Kind::Read);
        let view = &self.views[address.variable as usize];
        let bytes = &self.memory[view.region][view.range.clone()];
        let bytes = bytes.get(address.offset as usize..).unwrap_or_default();
        if let Some(offset) = self.registers.uniform(offsets) {
            let word = read(bytes, offset as usize, address.bytes).unwrap_or(0);
            return self.registers.set_uniform(inst.results[0], word as u32);
        }
        self.registers.overwrite(inst.results[0], |out, registers| {
            for run in self.lanes.runs() {
                gather(&mut out[run.clone()], bytes, &registers.row(offsets)[run], address.bytes);
            }
        });
    }

    pub(super) fn store(&mut self, inst: &Inst, address: Address) {
        let (offsets, address) = self.offsets(inst, address);
        self.check(inst.site, offsets, address, Kind::Write);
        let view = &self.views[address.variable as usize];
        let bytes = self.memory[view.region].writable(view.writable());
        let bytes = bytes.get_mut(address.offset as usize..).unwrap_or_default();
        let regs = [offsets, inst.args[2]];
        regs.into_iter().for_each(|reg| self.registers.fill(reg));
        let [offsets, values] = regs.map(|reg| self.registers.row(reg));
        for run in self.lanes.runs() {
            scatter(&values[run.clone()], bytes, &offsets[run], address.bytes);
        }
    }

    pub(super) fn atomic(&mut self, inst: &Inst, address: Address, atomic: Atomic) {
        let kind = match atomic {
            Atomic::Load => Kind::AtomicRead,
            Atomic::Store | Atomic::Exchange => Kind::AtomicWrite,
            Atomic::CompareExchange => Kind::CompareExchange,
            Atomic::Update(_) => Kind::AtomicUpdate,
        };
        self.check(inst.site, inst.args[0], address, kind);
        if let Some(checker) = &mut self.checker {
            checker.order.atomic(self.lanes.list(), kind);
        }
        let view = &self.views[address.variable as usize];
        let memory = &mut self.memory[view.region];
        let update = |lane| {
            let at = (self.registers.get(inst.args[0], lane) as usize)
                .saturating_add(address.offset as usize);
            let old = read(&memory[view.range.clone()], at, address.bytes).unwrap_or(0);
            let [value, comparator] =
                [1, 3].map(|arg| self.registers.get_pair(&inst.args[arg..], lane));
            let new = match atomic {
                Atomic::Load => None,
                Atomic::Store | Atomic::Exchange => Some(value),
                Atomic::CompareExchange => (old == comparator).then_some(value),
                Atomic::Update(combine) => Some(combine.apply(old, value)),
            };
            if let Some(new) = new {
                write(memory.writable(view.writable()), at, address.bytes, new);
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
