//! The registers of a wave: a single word while all lanes agree, else a row of lanes.
//!
//! Registers share rows, so a copy costs nothing; a row that has several users is copied before it is
//! changed. Undefined bits cost only where there are some.

use alloc::{boxed::Box, vec, vec::Vec};
use core::mem;

use super::lanes::Lanes;
use crate::chunk::{BITS, CHUNK, Chunk, Operand, flat, flat_mut, widest, widest_into};
use crate::code::Reg;
use crate::math::Math;
use crate::taint::{Known, Origin, Taint};

/// The word is the index of a row.
const VARYING: u32 = 1 << 31;
/// The row says which bits of each lane are undefined.
const MIXED: u32 = 1 << 30;
/// All bits of all lanes are undefined; the lowest 16 bits of the state hold the site of their origin.
const UNDEFINED: u32 = 1 << 29;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Cell {
    word: u32,
    state: u32,
}

#[derive(Default)]
struct Row {
    values: Box<[Chunk]>,
    users: u32,
    /// Meaningful only for users that are `MIXED`.
    shadow: Option<Box<Shadow>>,
}

#[derive(Clone)]
struct Shadow {
    bits: Box<[Chunk]>,
    origins: Box<[Origin]>,
}

pub struct Registers {
    cells: Vec<Cell>,
    rows: Vec<Row>,
    /// Rows without users, the last used on top, since that one is in the cache.
    free: Vec<u32>,
    chunks: usize,
}

impl Registers {
    pub fn new(count: usize, chunks: usize) -> Self {
        Self {
            cells: vec![Cell { word: 0, state: 0 }; count],
            rows: Vec::new(),
            free: Vec::new(),
            chunks,
        }
    }

    #[inline(always)]
    fn cell(&self, reg: Reg) -> Cell {
        self.cells[reg as usize]
    }

    #[inline(always)]
    fn view(&self, cell: Cell) -> Operand<'_> {
        match cell.state & VARYING {
            0 => Operand::Same(cell.word),
            _ => Operand::Lanes(&self.rows[cell.word as usize].values),
        }
    }

    #[inline(always)]
    pub fn operand(&self, reg: Reg) -> Operand<'_> {
        self.view(self.cell(reg))
    }

    #[inline(always)]
    pub fn uniform(&self, reg: Reg) -> Option<u32> {
        let cell = self.cell(reg);
        (cell.state & VARYING == 0).then_some(cell.word)
    }

    #[inline]
    pub fn get(&self, reg: Reg, lane: usize) -> u32 {
        self.operand(reg).get(lane)
    }

    /// The value of two registers in one lane, and its undefined bits with their origin.
    #[inline]
    pub fn get_pair(&self, regs: &[Reg], lane: usize) -> (Known, Origin) {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let (value, low, high) = (
            pair(self.get(regs[0], lane), self.get(regs[1], lane)),
            self.taint(regs[0], lane),
            self.taint(regs[1], lane),
        );
        (Known { value, undefined: pair(low.bits, high.bits) }, low.or(high).origin)
    }

    /// Whether any lane, active or not, may have undefined bits.
    #[inline(always)]
    pub fn may_be_undefined(&self, reg: Reg) -> bool {
        self.cell(reg).state & !VARYING != 0
    }

    fn shadow(&self, cell: Cell) -> Option<&Shadow> {
        (cell.state & MIXED != 0).then(|| self.rows[cell.word as usize].shadow.as_deref())?
    }

    #[inline]
    pub fn taint(&self, reg: Reg, lane: usize) -> Taint {
        let cell = self.cell(reg);
        match self.shadow(cell) {
            Some(shadow) => Taint { bits: flat(&shadow.bits)[lane], origin: shadow.origins[lane] },
            None if cell.state & UNDEFINED != 0 => Taint::all(Origin::at(cell.state as u16)),
            None => Taint::NONE,
        }
    }

    /// Whether an active lane has undefined bits.
    #[inline]
    pub fn is_undefined(&self, reg: Reg, lanes: &Lanes) -> bool {
        self.may_be_undefined(reg)
            && self.shadow(self.cell(reg)).is_none_or(|shadow| lanes.any(&shadow.bits))
    }

    #[inline(always)]
    fn assign(&mut self, reg: Reg, cell: Cell) {
        let old = mem::replace(&mut self.cells[reg as usize], cell);
        if old.state & VARYING != 0 {
            let users = &mut self.rows[old.word as usize].users;
            *users -= 1;
            if *users == 0 {
                self.free.push(old.word);
            }
        }
    }

    #[inline(always)]
    pub fn set_uniform(&mut self, reg: Reg, word: u32) {
        self.assign(reg, Cell { word, state: 0 });
    }

    /// Gives all lanes the same garbage, which came from `site`.
    pub fn set_undefined(&mut self, reg: Reg, garbage: u32, site: u16) {
        self.assign(reg, Cell { word: garbage, state: UNDEFINED | u32::from(site) });
    }

    /// Copies all lanes.
    #[inline(always)]
    pub fn copy(&mut self, to: Reg, from: Reg) {
        let cell = self.cell(from);
        if cell.state & VARYING != 0 {
            self.rows[cell.word as usize].users += 1;
        }
        self.assign(to, cell);
    }

    #[inline(always)]
    fn fresh(&mut self) -> usize {
        let row = self.free.pop().map_or_else(|| self.grow(), |row| row as usize);
        self.rows[row].users = 1;
        row
    }

    #[cold]
    fn grow(&mut self) -> usize {
        self.rows
            .push(Row { values: vec![Chunk::default(); self.chunks].into(), ..Row::default() });
        self.rows.len() - 1
    }

    /// Lets `write` overwrite `reg`, whose old value is lost, while it reads other registers.
    #[inline(always)]
    pub fn overwrite(&mut self, reg: Reg, write: impl FnOnce(&mut [Chunk], &Self)) {
        self.set_uniform(reg, 0);
        let row = self.fresh();
        let mut values = mem::take(&mut self.rows[row].values);
        write(&mut values, self);
        mem::forget(mem::replace(&mut self.rows[row].values, values));
        self.cells[reg as usize] = Cell { word: row as u32, state: VARYING };
    }

    /// Gives `reg` a row of its own, with the same contents.
    #[inline]
    fn own(&mut self, reg: Reg) -> usize {
        let cell = self.cell(reg);
        if cell.state & VARYING != 0 && self.rows[cell.word as usize].users == 1 {
            return cell.word as usize;
        }
        self.separate(reg, cell)
    }

    fn separate(&mut self, reg: Reg, cell: Cell) -> usize {
        let row = self.fresh();
        let mut values = mem::take(&mut self.rows[row].values);
        match self.view(cell) {
            Operand::Same(word) => flat_mut(&mut values).fill(word),
            Operand::Lanes(lanes) => values.copy_from_slice(lanes),
        }
        self.rows[row].values = values;
        if cell.state & UNDEFINED != 0 {
            self.fill_shadow(row, Taint::all(Origin::at(cell.state as u16)));
        } else if let Some(shadow) = self.shadow(cell) {
            self.rows[row].shadow = Some(Box::new(shadow.clone()));
        }
        self.assign(
            reg,
            Cell {
                word: row as u32,
                state: if cell.state & !VARYING == 0 { VARYING } else { VARYING | MIXED },
            },
        );
        row
    }

    fn fill_shadow(&mut self, row: usize, taint: Taint) {
        let shadow = self.rows[row].shadow.get_or_insert_with(|| {
            let (bits, origins) =
                (vec![Chunk::default(); self.chunks], vec![taint.origin; self.chunks * CHUNK]);
            Box::new(Shadow { bits: bits.into(), origins: origins.into() })
        });
        flat_mut(&mut shadow.bits).fill(taint.bits);
        if taint.bits != 0 {
            shadow.origins.fill(taint.origin);
        }
    }

    /// Lets `change` work on the undefined bits of `reg` while it reads other registers.
    fn edit_shadow(&mut self, reg: Reg, change: impl FnOnce(&mut Shadow, &Self)) {
        let row = self.own(reg);
        if self.cell(reg).state & MIXED == 0 {
            self.fill_shadow(row, Taint::NONE);
            self.cells[reg as usize].state |= MIXED;
        }
        let Some(mut shadow) = self.rows[row].shadow.take() else { return };
        change(&mut shadow, self);
        self.rows[row].shadow = Some(shadow);
    }

    /// Changes one lane and keeps the others.
    #[inline]
    pub fn set(&mut self, reg: Reg, lane: usize, value: u32, taint: Taint) {
        let row = self.own(reg);
        flat_mut(&mut self.rows[row].values)[lane] = value;
        if taint.bits != 0 || self.may_be_undefined(reg) {
            self.set_taint(reg, lane, taint);
        }
    }

    pub fn set_taint(&mut self, reg: Reg, lane: usize, taint: Taint) {
        self.edit_shadow(reg, |shadow, _| shadow.set(lane, taint));
    }

    #[inline]
    pub fn set_pair(&mut self, regs: &[Reg], lane: usize, known: Known, origin: Origin) {
        for (&reg, shift) in regs.iter().zip([0, 32]) {
            self.set(
                reg,
                lane,
                (known.value >> shift) as u32,
                Taint { bits: (known.undefined >> shift) as u32, origin },
            );
        }
    }

    /// Computes a function of the active lanes. `possible` holds the bits that its result can have.
    #[inline(always)]
    pub fn narrow(
        &mut self,
        math: Math,
        possible: u32,
        result: Reg,
        args: [Reg; 3],
        lanes: &Lanes,
    ) {
        let (a, b, c) = (self.cell(args[0]), self.cell(args[1]), self.cell(args[2]));
        let state = a.state | b.state | c.state;
        if state & VARYING == 0 {
            self.set_uniform(result, math.narrow(a.word, b.word, c.word));
        } else if let &[only] = lanes.list() {
            let [a, b, c] = [a, b, c].map(|cell| self.view(cell).get(only.into()));
            self.set_uniform(result, math.narrow(a, b, c));
        } else {
            self.overwrite(result, |out, this| {
                let span = lanes.span();
                rows(
                    math,
                    &mut out[span.clone()],
                    span.start,
                    [this.view(a), this.view(b), this.view(c)],
                );
            });
        }
        if state & !VARYING != 0 {
            self.spread(math, possible, result, args, lanes);
        }
    }

    /// Works out the undefined bits of a function's result.
    #[inline(never)]
    fn spread(&mut self, math: Math, possible: u32, result: Reg, args: [Reg; 3], lanes: &Lanes) {
        if !args.iter().any(|&reg| self.is_undefined(reg, lanes)) {
            return;
        }
        self.edit_shadow(result, |out, this| {
            // First as if any undefined bit spoiled all, which is the whole truth for floats.
            for cell in args.into_iter().rev().map(|reg| this.cell(reg)) {
                if let Some(shadow) = this.shadow(cell) {
                    widest(
                        #[inline(always)]
                        || out.spoil(shadow, possible),
                    );
                } else if cell.state & UNDEFINED != 0 {
                    flat_mut(&mut out.bits).fill(possible);
                    out.origins.fill(Origin::at(cell.state as u16));
                }
            }
            for lane in lanes.iter().take_while(|_| !math.spoils_all()) {
                if flat(&out.bits)[lane] != 0 {
                    out.set(lane, this.refined(math, possible, args, lane));
                }
            }
        });
        if !self.is_undefined(result, lanes) {
            self.cells[result as usize].state = VARYING;
        }
    }

    fn refined(&self, math: Math, possible: u32, args: [Reg; 3], lane: usize) -> Taint {
        let taints @ [a, b, c] = args.map(|reg| self.taint(reg, lane));
        let known = [0, 1, 2].map(|at| Known {
            value: self.get(args[at], lane).into(),
            undefined: taints[at].bits.into(),
        });
        // What a select leaves aside is not to blame.
        let blamed =
            if math == Math::Select && known[0].value == 0 { a.or(c).or(b) } else { a.or(b).or(c) };
        Taint { bits: math.undefined(known, false) as u32 & possible, ..blamed }
    }

    /// Copies a variable for the active lanes. What is still unwritten gets `site` as its origin.
    pub fn claim(&mut self, to: Reg, from: Reg, site: u16, lanes: &Lanes) {
        let is_undefined = self.is_undefined(from, lanes);
        self.copy(to, from);
        let state = &mut self.cells[to as usize].state;
        if !is_undefined {
            *state &= VARYING;
        } else if *state == UNDEFINED {
            *state |= u32::from(site);
        } else if *state & MIXED != 0 {
            self.edit_shadow(to, |shadow, _| {
                shadow.origins.iter_mut().for_each(|origin| *origin = origin.read(site, 0))
            });
        }
    }

    /// Copies the active lanes and leaves the others.
    pub fn keep(&mut self, to: Reg, from: Reg, lanes: &Lanes) {
        let source = self.cell(from);
        if source == self.cell(to) {
            return;
        }
        let row = self.own(to);
        let mut values = mem::take(&mut self.rows[row].values);
        blend(&mut values, self.view(source), lanes);
        self.rows[row].values = values;
        let brings_any = self.is_undefined(from, lanes);
        if !brings_any && !self.may_be_undefined(to) {
            return;
        }
        let mut any = 0;
        self.edit_shadow(to, |shadow, this| {
            if brings_any {
                lanes.iter().for_each(|lane| shadow.set(lane, this.taint(from, lane)));
            } else {
                blend(&mut shadow.bits, Operand::Same(0), lanes);
            }
            any = flat(&shadow.bits).iter().fold(0, |any, bits| any | bits);
        });
        if any == 0 {
            self.cells[to as usize].state = VARYING;
        }
    }
}

impl Shadow {
    fn set(&mut self, lane: usize, taint: Taint) {
        (flat_mut(&mut self.bits)[lane], self.origins[lane]) = (taint.bits, taint.origin);
    }

    /// Makes `bits` undefined in each lane where `cause` has any.
    #[inline(always)]
    fn spoil(&mut self, cause: &Self, bits: u32) {
        let causes = flat(&cause.bits).iter().zip(&cause.origins);
        for ((old, origin), (&any, &cause)) in
            flat_mut(&mut self.bits).iter_mut().zip(&mut self.origins).zip(causes)
        {
            (*old, *origin) = if any == 0 { (*old, *origin) } else { (bits, cause) };
        }
    }
}

#[inline(never)]
pub fn rows(math: Math, out: &mut [Chunk], first: usize, operands: [Operand<'_>; 3]) {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    if let (Math::FromHalf | Math::ToHalf | Math::RoundToHalf, Operand::Lanes(words)) =
        (math, operands[0])
    {
        let steps = [math != Math::FromHalf, math != Math::ToHalf];
        if crate::floats::convert_halves(flat_mut(out), flat(&words[first..]), steps) {
            return;
        }
    }
    widest_into(
        out,
        #[inline(always)]
        |out| math.rows(out, first, operands),
    );
}

fn blend(out: &mut [Chunk], from: Operand<'_>, lanes: &Lanes) {
    widest_into(
        out,
        #[inline(always)]
        |out| {
            let same = from.spread();
            let from = from.chunks(&same);
            for chunk in lanes.span() {
                let (out, new, mask) = (&mut out[chunk].0, *from(chunk), lanes.mask(chunk));
                for lane in 0..CHUNK {
                    out[lane] = if mask & BITS[lane] == 0 { out[lane] } else { new[lane] };
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::mix;

    #[test]
    fn vector_instructions_give_the_bits_of_the_plain_functions() {
        const EDGES: [u32; 10] =
            [0, 1, 31, 32, 0x7c01, 0x3880_0000, 0x477f_f000, 0x7f80_0000, 0xff80_0001, !0];
        let word = |x: u64| {
            if x >> 62 == 0 { EDGES[(x % 10) as usize] } else { (x as u32) >> (x >> 32 & 16) }
        };
        let rows = [1, 2, 3].map(|seed| {
            let mut row = vec![Chunk::default(); 32];
            (0..).zip(flat_mut(&mut row)).for_each(|(lane, out)| *out = word(mix(seed, lane)));
            row
        });
        for &math in Math::ALL {
            for same in 0..4 {
                let operands = [0, 1, 2].map(|at| {
                    if at == same { Operand::Same(7) } else { Operand::Lanes(&rows[at]) }
                });
                let mut out = [Chunk::default(); 31];
                super::rows(math, &mut out, 1, operands);
                for (lane, &found) in (CHUNK..).zip(flat(&out)) {
                    let [a, b, c] = operands.map(|operand| operand.get(lane));
                    assert_eq!(found, math.narrow(a, b, c), "{math:?} of {a:#x}, {b:#x}, {c:#x}");
                }
            }
        }
    }
}
