//! What lanes of a subgroup do together: shuffles, folds and the product of cooperative matrices.

use alloc::{vec, vec::Vec};

use super::lanes::dense;
use super::{Machine, Wave};
use crate::chunk::{Operand, flat, flat_mut, widest};
use crate::code::{Combine, Inst, POISON, Product, Reg, Scan, Tile};
use crate::floats::NAN;
use crate::taint::Taint;

impl Machine<'_> {
    /// Lanes that a subgroup takes in a wave: fewer than its size if the workgroup is smaller.
    fn subgroup_lanes(&self, wave: &Wave) -> usize {
        self.setup.code.subgroup_size().min(wave.seating.stride)
    }

    pub(super) fn shuffle(&mut self, wave: &mut Wave, inst: &Inst) {
        let ([result, _], [value, source, ..]) = (inst.results, inst.args);
        let (size, Wave { registers, lanes, .. }) = (self.subgroup_lanes(wave), wave);
        let lane_for = |lane: usize, source: u32| {
            Some(lane & !(size - 1) | source as usize)
                .filter(|&other| (source as usize) < size && lanes.is_active(other))
        };
        let mut suspect = registers.may_be_undefined(value) || registers.may_be_undefined(source);
        registers.overwrite(result, |out, registers| {
            let (out, values, sources) =
                (flat_mut(out), registers.operand(value), registers.operand(source));
            // Where whole subgroups are active, every lane that exists is present.
            let whole = dense(lanes.list()).filter(|all| (all.start | all.end) % size == 0);
            if let (Some(all), Operand::Lanes(values), Operand::Lanes(sources)) =
                (whole, values, sources)
            {
                let (values, sources) = (flat(values), &flat(sources)[all.clone()]);
                if sources.iter().fold(0, |any, source| any | source) < size as u32 {
                    let each = all.clone().zip(&mut out[all]).zip(sources);
                    return each.for_each(|((lane, out), &source)| {
                        *out = values[lane & !(size - 1) | source as usize]
                    });
                }
            }
            for lane in lanes.iter() {
                let other = lane_for(lane, sources.get(lane));
                suspect |= other.is_none();
                out[lane] = other.map_or_else(
                    || self.garbage(inst.site, values.get(lane)),
                    |other| values.get(other),
                );
            }
        });
        for lane in lanes.iter().take_while(|_| suspect && self.checks) {
            let other = lane_for(lane, registers.get(source, lane));
            let taint =
                other.map_or(self.undefined_at(inst.site), |other| registers.taint(value, other));
            let taint = registers.taint(source, lane).widened().or(taint);
            if taint.bits != 0 {
                registers.set_taint(result, lane, taint);
            }
        }
    }

    pub(super) fn fold(
        &mut self,
        wave: &mut Wave,
        inst: &Inst,
        combine: Combine,
        scan: Scan,
        cluster: u8,
    ) {
        let shift = self.subgroup_lanes(wave).min(cluster.into()).ilog2();
        let Wave { registers, lanes, .. } = wave;
        let identity = registers.get_pair(&inst.args[2..], 0);
        let clusters = lanes.list().chunk_by(|a, b| a >> shift == b >> shift);
        if !combine.wide && !registers.may_be_undefined(inst.args[0]) {
            return registers.overwrite(inst.results[0], |out, registers| {
                let (out, values) = (flat_mut(out), registers.operand(inst.args[0]));
                let step = |total, lane| combine.math.narrow(total, values.get(lane), 0);
                clusters.for_each(|members| {
                    scan.over(members, identity.0.value as u32, step, |lane, total| {
                        out[lane] = total
                    })
                });
            });
        }
        let mut results = Vec::new();
        let step = |(total, origin): (crate::taint::Known, _), lane| {
            let (value, own) = registers.get_pair(&inst.args, lane);
            (combine.apply(total, value), if total.undefined == 0 { own } else { origin })
        };
        clusters.for_each(|members| {
            scan.over(members, identity, step, |lane, total| results.push((lane, total)))
        });
        inst.results.into_iter().for_each(|reg| registers.set_uniform(reg, 0));
        results.into_iter().for_each(|(lane, (total, origin))| {
            registers.set_pair(&inst.results, lane, total, origin)
        });
    }

    pub(super) fn expect_whole_subgroups(&mut self, wave: &Wave, inst: &Inst) {
        let size = self.setup.code.subgroup_size();
        let shift = self.subgroup_lanes(wave).ilog2();
        if let Some(part) = wave
            .lanes
            .list()
            .chunk_by(|a, b| a >> shift == b >> shift)
            .find(|part| part.len() < size)
        {
            self.reporter.partial_subgroup(inst.site, self.who(wave.seating, part[0]), part.len());
        }
    }

    pub(super) fn expect_aligned(&mut self, wave: &Wave, inst: &Inst, bytes: u8) {
        let ([start, stride, ..], Wave { registers, lanes, .. }) = (inst.args, wave);
        let place = |lane: u16| [start, stride].map(|reg| registers.get(reg, lane.into()));
        let shift = self.subgroup_lanes(wave).ilog2();
        // The accesses themselves report undefined and stray offsets.
        if registers.is_undefined(start, lanes) || registers.is_undefined(stride, lanes) {
            return;
        }
        for members in lanes.list().chunk_by(|a, b| a >> shift == b >> shift) {
            let first = place(members[0]);
            if let Some(&other) = members.iter().find(|&&lane| place(lane) != first) {
                self.reporter.scattered_matrix(inst.site, self.who(wave.seating, other));
            } else if first[0] != POISON && first.iter().any(|it| it % u32::from(bytes) != 0) {
                let who = self.who(wave.seating, members[0]);
                self.reporter.misaligned_matrix(inst.site, who, first, bytes.into());
            }
        }
    }

    pub(super) fn product(&mut self, wave: &mut Wave, first: Reg, product: &Product) {
        let (size, Wave { registers, lanes, .. }) = (self.subgroup_lanes(wave), wave);
        let [a, b, c] = product.tiles;
        let sides = [(a, first), (b, first + a.held), (c, first + a.held + b.held)];
        let is_undefined =
            (first..sides[2].1 + c.held).any(|reg| registers.is_undefined(reg, lanes));
        let mut matrices = product.tiles.map(|tile| vec![0; (tile.rows * tile.columns) as usize]);
        for members in lanes.list().chunk_by(|a, b| a / size as u16 == b / size as u16) {
            let places = |(tile, first): (Tile, Reg)| {
                (0..tile.held).flat_map(move |index| {
                    members.iter().map(move |&lane| {
                        (
                            first + index,
                            usize::from(lane),
                            tile.element(u32::from(lane) & (size as u32 - 1), index),
                        )
                    })
                })
            };
            for (side, matrix) in sides.into_iter().zip(&mut matrices) {
                places(side)
                    .for_each(|(reg, lane, element)| matrix[element] = registers.get(reg, lane));
            }
            let [left, right, sums] = &mut matrices;
            multiply(product, left, right, sums);
            // An undefined element spoils its row or its column of the product.
            let (mut rows, mut columns) = (Vec::new(), Vec::new());
            if is_undefined {
                (rows, columns) =
                    (vec![Taint::NONE; c.rows as usize], vec![Taint::NONE; c.columns as usize]);
                let spoil =
                    |line: &mut Taint, reg, lane| *line = line.or(registers.taint(reg, lane));
                places(sides[0]).for_each(|(reg, lane, element)| {
                    spoil(&mut rows[element / a.columns as usize], reg, lane)
                });
                places(sides[1]).for_each(|(reg, lane, element)| {
                    spoil(&mut columns[element % b.columns as usize], reg, lane)
                });
            }
            for (reg, lane, element) in places(sides[2]) {
                let taint = is_undefined.then(|| {
                    let (row, column) =
                        (element / c.columns as usize, element % c.columns as usize);
                    registers.taint(reg, lane).or(rows[row]).or(columns[column]).widened()
                });
                registers.set(reg, lane, sums[element], taint.unwrap_or(Taint::NONE));
            }
        }
    }
}

impl Scan {
    /// Folds `members` from the left, and gives each its share.
    #[inline]
    fn over<T: Copy>(
        self,
        members: &[u16],
        identity: T,
        step: impl Fn(T, usize) -> T,
        mut give: impl FnMut(usize, T),
    ) {
        let (members, mut total) = (members.iter().map(|&lane| usize::from(lane)), identity);
        for lane in members.clone() {
            let before = total;
            total = step(total, lane);
            match self {
                Self::All => {}
                Self::Inclusive => give(lane, total),
                Self::Exclusive => give(lane, before),
            }
        }
        members.filter(|_| self == Self::All).for_each(|lane| give(lane, total));
    }
}

impl Tile {
    /// The number of the `index`th element that `lane` holds.
    fn element(self, lane: u32, index: u32) -> usize {
        let (number, count) =
            (self.first + lane * self.lane_step + index * self.step, self.rows * self.columns);
        (if number < count { number } else { number - count }) as usize
    }
}

/// Adds `left * right` to `sums`. All lie row after row.
fn multiply(product: &Product, left: &[u32], right: &[u32], sums: &mut [u32]) {
    #[inline(always)]
    fn with(
        product: &Product,
        left: &[u32],
        right: &[u32],
        sums: &mut [u32],
        add: impl Fn(u32, u32, u32) -> u32,
    ) {
        let [inner, columns] = [0, 1].map(|side| product.tiles[side].columns as usize);
        for (sums, factors) in sums.chunks_exact_mut(columns).zip(left.chunks_exact(inner)) {
            for (&factor, row) in factors.iter().zip(right.chunks_exact(columns)) {
                sums.iter_mut().zip(row).for_each(|(sum, &other)| *sum = add(factor, other, *sum));
            }
        }
    }
    widest(
        #[inline(always)]
        || match product.float {
            true => {
                with(product, left, right, sums, |a, b, c| {
                    (f32::from_bits(a) * f32::from_bits(b) + f32::from_bits(c)).to_bits()
                });
                sums.iter_mut()
                    .for_each(|sum| *sum = if f32::from_bits(*sum).is_nan() { NAN } else { *sum });
            }
            false => with(product, left, right, sums, |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
        },
    );
}
