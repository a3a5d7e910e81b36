//! The registers of a workgroup: one row of lanes each, or a single word while all lanes agree.
//!
//! A row is allocated when it first varies, so constants and loop counters cost nothing per lane.

use alloc::vec::Vec;
use core::mem;

use super::lanes::{CHUNK, Lanes};
use crate::{code::Reg, math::Math};

struct Row {
    /// The value of every lane, if they agree.
    uniform: Option<u32>,
    /// Whether `lanes` is up to date; always so when the lanes differ.
    filled: bool,
    lanes: Vec<u32>,
}

pub struct Registers {
    rows: Vec<Row>,
    width: usize,
}

impl Registers {
    pub fn new(initial: &[u32], lanes: usize) -> Self {
        let row = |&value| Row { uniform: Some(value), filled: false, lanes: Vec::new() };
        Self { rows: initial.iter().map(row).collect(), width: lanes.next_multiple_of(CHUNK) }
    }

    #[inline]
    pub fn uniform(&self, reg: Reg) -> Option<u32> {
        self.rows[reg as usize].uniform
    }

    #[inline]
    pub fn set_uniform(&mut self, reg: Reg, value: u32) {
        let row = &mut self.rows[reg as usize];
        (row.uniform, row.filled) = (Some(value), false);
    }

    #[inline]
    pub fn get(&self, reg: Reg, lane: usize) -> u32 {
        let row = &self.rows[reg as usize];
        row.uniform.unwrap_or_else(|| row.lanes[lane])
    }

    #[inline]
    pub fn get_pair(&self, regs: &[Reg], lane: usize) -> u64 {
        u64::from(self.get(regs[0], lane)) | u64::from(self.get(regs[1], lane)) << 32
    }

    /// Changes one lane and keeps the others.
    #[inline]
    pub fn set(&mut self, reg: Reg, lane: usize, value: u32) {
        self.row_mut(reg)[lane] = value;
    }

    #[inline]
    pub fn set_pair(&mut self, regs: &[Reg], lane: usize, value: u64) {
        self.set(regs[0], lane, value as u32);
        self.set(regs[1], lane, (value >> 32) as u32);
    }

    /// Makes [`Self::row`] valid for a register.
    #[inline]
    pub fn fill(&mut self, reg: Reg) {
        if !self.rows[reg as usize].filled {
            self.spread(reg);
        }
    }

    fn spread(&mut self, reg: Reg) {
        let row = &mut self.rows[reg as usize];
        row.lanes.clear();
        row.lanes.resize(self.width, row.uniform.unwrap_or(0));
        row.filled = true;
    }

    #[inline]
    pub fn row(&self, reg: Reg) -> &[u32] {
        &self.rows[reg as usize].lanes
    }

    #[inline]
    pub fn row_mut(&mut self, reg: Reg) -> &mut [u32] {
        self.fill(reg);
        let row = &mut self.rows[reg as usize];
        row.uniform = None;
        &mut row.lanes
    }

    /// Lets `write` overwrite `reg`, whose old value is lost, while it reads other registers.
    #[inline]
    pub fn overwrite(&mut self, reg: Reg, write: impl FnOnce(&mut [u32], &Self)) {
        let mut lanes = mem::take(&mut self.rows[reg as usize].lanes);
        if lanes.is_empty() {
            lanes.resize(self.width, 0);
        }
        write(&mut lanes, self);
        self.rows[reg as usize] = Row { uniform: None, filled: true, lanes };
    }

    pub fn swap(&mut self, a: Reg, b: Reg) {
        self.rows.swap(a as usize, b as usize);
    }

    pub fn narrow(&mut self, math: Math, result: Reg, [a, b, c]: [Reg; 3], lanes: &Lanes) {
        if let (Some(a), Some(b), Some(c)) = (self.uniform(a), self.uniform(b), self.uniform(c)) {
            return self.set_uniform(result, math.narrow(a, b, c));
        }
        let span = lanes.span();
        if span.len() == 1 {
            let [a, b, c] = [a, b, c].map(|reg| self.get(reg, span.start));
            return self.set_uniform(result, math.narrow(a, b, c));
        }
        self.fill(a);
        self.fill(b);
        self.fill(c);
        self.overwrite(result, |out, this| {
            let from = span.start;
            math.rows(
                &mut out[span],
                &this.row(a)[from..],
                &this.row(b)[from..],
                &this.row(c)[from..],
            );
        });
    }

    pub fn wide(&mut self, math: Math, results: &[Reg], args: &[Reg], lanes: &Lanes) {
        let apply = |this: &Self, lane| {
            let [a, b, c] = [0, 2, 4].map(|at| this.get_pair(&args[at..], lane));
            math.wide(a, b, c)
        };
        if args.iter().all(|&reg| self.uniform(reg).is_some()) {
            let value = apply(self, 0);
            self.set_uniform(results[0], value as u32);
            return self.set_uniform(results[1], (value >> 32) as u32);
        }
        for lane in lanes.iter() {
            self.set_pair(results, lane, apply(self, lane));
        }
    }

    /// Copies the active lanes; `alone` says that the others do not matter.
    pub fn copy(&mut self, to: Reg, from: Reg, lanes: &Lanes, alone: bool) {
        match self.uniform(from) {
            Some(value) if alone => return self.set_uniform(to, value),
            Some(value) if self.uniform(to) == Some(value) => return,
            _ => self.fill(from),
        }
        if !alone {
            self.fill(to);
        }
        self.overwrite(to, |out, this| {
            let source = this.row(from);
            if alone || lanes.is_dense() {
                out[lanes.span()].copy_from_slice(&source[lanes.span()]);
            } else {
                lanes.iter().for_each(|lane| out[lane] = source[lane]);
            }
        });
    }
}
