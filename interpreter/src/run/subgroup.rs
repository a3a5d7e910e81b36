//! The two primitives behind all subgroup operations. Subgroups are consecutive lanes.

use super::Machine;
use crate::code::{Combine, Inst, Scan};

impl Machine<'_> {
    pub(super) fn shuffle(&mut self, inst: &Inst) {
        let within = self.code.subgroup_size - 1;
        let lanes = &self.lanes;
        self.registers.overwrite(inst.results[0], |out, registers| {
            for lane in lanes.iter() {
                let source = lane & !within | registers.get(inst.args[1], lane) as usize & within;
                // An inactive lane's value is undefined: give one that spoils sums and floats alike.
                out[lane] = if lanes.is_active(source) {
                    registers.get(inst.args[0], source)
                } else {
                    u32::MAX
                };
            }
        });
    }

    pub(super) fn fold(&mut self, inst: &Inst, combine: Combine, scan: Scan, cluster: u8) {
        let registers = &mut self.registers;
        let identity = registers.get_pair(&inst.args[2..], 0);
        let shift = cluster.ilog2();
        for members in self.lanes.list().chunk_by(|a, b| a >> shift == b >> shift) {
            let members = members.iter().map(|&lane| usize::from(lane));
            let mut total = identity;
            for lane in members.clone() {
                let before = total;
                total = combine.apply(total, registers.get_pair(&inst.args, lane));
                if scan != Scan::All {
                    registers.set_pair(
                        &inst.results,
                        lane,
                        if scan == Scan::Exclusive { before } else { total },
                    );
                }
            }
            if scan == Scan::All {
                members.for_each(|lane| registers.set_pair(&inst.results, lane, total));
            }
        }
    }
}
