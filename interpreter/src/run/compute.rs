//! Operations within each lane that are more than one function of words: 64-bit functions, guards,
//! and an invocation's own arrays.

use super::{Machine, Wave};
use super::{Spot, report::Use};
use crate::chunk::Operand;
use crate::code::{Inst, NOWHERE, Operation, Reg};
use crate::math::{Form, Math};
use crate::random::mix;
use crate::taint::{Known, Origin, Taint};

impl Machine<'_> {
    /// Reports the first active lane in which any of `regs` is undefined.
    #[inline(always)]
    pub(super) fn expect_defined<const N: usize>(
        &mut self,
        wave: &Wave,
        inst: &Inst,
        regs: [Reg; N],
        what: Use,
    ) {
        if regs.iter().any(|&reg| wave.registers.may_be_undefined(reg)) {
            self.report_undefined(wave, inst, &regs, what);
        }
    }

    #[inline(never)]
    fn report_undefined(&mut self, wave: &Wave, inst: &Inst, regs: &[Reg], what: Use) {
        for &reg in regs.iter().filter(|&&reg| wave.registers.is_undefined(reg, &wave.lanes)) {
            let mut last = None;
            for &lane in wave.lanes.list() {
                let Taint { bits, origin } = wave.registers.taint(reg, lane.into());
                if bits != 0 && last.replace(origin.source) != Some(origin.source) {
                    let spot =
                        Spot { site: inst.site, who: self.who(wave.seating, lane), view: NOWHERE };
                    self.reporter.undefined(&self.map, spot, origin, what);
                }
            }
        }
    }

    /// What an undefined result holds. It does not depend on the schedule or on the checks.
    pub(super) fn garbage(&self, site: u16, value: u32) -> u32 {
        mix(self.setup.garbage, u64::from(site) << 32 | u64::from(value)) as u32
    }

    pub(super) fn undefined_at(&self, site: u16) -> Taint {
        if self.checks { Taint::all(Origin::at(site)) } else { Taint::NONE }
    }

    /// Makes all lanes of `reg` undefined.
    pub(super) fn spoil(&self, wave: &mut Wave, reg: Reg, site: u16, value: u32) {
        match self.checks {
            true => wave.registers.set_undefined(reg, self.garbage(site, value), site),
            false => wave.registers.set_uniform(reg, self.garbage(site, value)),
        }
    }

    #[inline]
    pub(super) fn guard(&mut self, wave: &mut Wave, inst: &Inst) {
        let ([result, _], [value, condition, ..]) = (inst.results, inst.args);
        wave.registers.copy(result, value);
        match (wave.registers.operand(condition), wave.registers.uniform(value)) {
            (Operand::Same(0), _) => {}
            (Operand::Lanes(conditions), _) if !wave.lanes.any(conditions) => {}
            // If the operands were undefined already, their origin says more.
            (Operand::Same(_), Some(word)) if !wave.registers.may_be_undefined(value) => {
                self.spoil(wave, result, inst.site, word)
            }
            _ => {
                for lane in wave.lanes.iter() {
                    if wave.registers.get(condition, lane) != 0 {
                        let garbage = self.garbage(inst.site, wave.registers.get(value, lane));
                        let earlier = wave
                            .registers
                            .taint(value, lane)
                            .or(wave.registers.taint(condition, lane));
                        wave.registers.set(
                            result,
                            lane,
                            garbage,
                            earlier.or(self.undefined_at(inst.site)).widened(),
                        );
                    }
                }
            }
        }
    }

    pub(super) fn wide(&mut self, wave: &mut Wave, inst: &Inst, math: Math) {
        let Wave { registers, lanes, .. } = wave;
        let possible = if math.forms().1 == Form::Bool { 1 } else { u64::MAX };
        let is_uniform = inst
            .args
            .iter()
            .all(|&reg| registers.uniform(reg).is_some() && !registers.may_be_undefined(reg));
        inst.results.into_iter().for_each(|reg| registers.set_uniform(reg, 0));
        for lane in lanes.iter() {
            let operands = [0, 2, 4].map(|at| registers.get_pair(&inst.args[at..], lane));
            let known @ [a, b, c] = operands.map(|(known, _)| known);
            let result = Known {
                value: math.wide(a.value, b.value, c.value),
                undefined: math.undefined(known, true) & possible,
            };
            if is_uniform {
                registers.set_uniform(inst.results[0], result.value as u32);
                return registers.set_uniform(inst.results[1], (result.value >> 32) as u32);
            }
            let blamed = operands.into_iter().find(|(known, _)| known.undefined != 0);
            registers.set_pair(
                &inst.results,
                lane,
                result,
                blamed.map_or(Origin::UNWRITTEN, |(_, origin)| origin),
            );
        }
    }

    /// Reads or writes an invocation's own variable at an index known only now.
    #[inline]
    pub(super) fn index_local(&mut self, wave: &mut Wave, inst: &Inst, offset: u32, len: u32) {
        let ([result, _], [first, index, value, ..]) = (inst.results, inst.args);
        self.expect_defined(wave, inst, [index], Use::Address);
        let Wave { registers, lanes, seating, .. } = wave;
        let reads = matches!(inst.operation, Operation::Pick { .. });
        let element =
            |index: u32| index.checked_add(offset).filter(|&at| at < len).map(|at| first + at);
        match registers.uniform(index).and_then(element) {
            Some(reg) if reads => return registers.claim(result, reg, inst.site, lanes),
            Some(reg) if lanes.are_alone() => return registers.copy(reg, value),
            Some(reg) => return registers.keep(reg, value, lanes),
            None => registers.set_uniform(result, 0),
        }
        let mut stray = None;
        for lane in lanes.iter() {
            let Some(reg) = element(registers.get(index, lane)) else {
                stray.get_or_insert(lane as u16);
                continue;
            };
            let (to, from) = if reads { (result, reg) } else { (reg, value) };
            let taint = registers.taint(from, lane);
            registers.set(
                to,
                lane,
                registers.get(from, lane),
                Taint { origin: taint.origin.read(inst.site, 0), ..taint },
            );
        }
        if let Some(lane) = stray.filter(|_| self.checks) {
            self.reporter.stray_local(
                Spot { site: inst.site, who: self.who(*seating, lane), view: NOWHERE },
                reads,
            );
        }
    }
}
