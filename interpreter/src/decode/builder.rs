//! Emits instructions over virtual registers, folding constants and reusing equal results.
//!
//! Folding is also how `OpSpecConstantOp` is evaluated.

use alloc::{collections::BTreeMap, vec, vec::Vec};

use super::types::Num;
use crate::{
    code::{Inst, Operation, RESERVED, Reg, ZERO},
    math::{Form, Math},
};

/// What a virtual register is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Constant(u32),
    /// Keeps its place for the whole run: variables and built-ins.
    Pinned,
    /// Needed only from its first mention to its last.
    Temporary,
}

/// A number in one or two registers; the second is [`ZERO`] up to 32 bits.
#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub num: Num,
    pub regs: [Reg; 2],
}

impl Scalar {
    pub fn new(num: Num, regs: &[Reg]) -> Self {
        Self { num, regs: [regs[0], if num.bits == 64 { regs[1] } else { ZERO }] }
    }

    pub fn word(reg: Reg) -> Self {
        Self::new(Num::WORD, &[reg])
    }

    pub fn low(self) -> Reg {
        self.regs[0]
    }
}

pub struct Builder {
    pub insts: Vec<Inst>,
    pub roles: Vec<Role>,
    /// The site given to new instructions.
    pub site: u16,
    /// For each label, whether it has been emitted.
    placed: Vec<bool>,
    constants: BTreeMap<u32, Reg>,
    /// What the current block has computed.
    computed: BTreeMap<(Math, [Reg; 3]), Reg>,
    /// The values that variables are known to hold in the current block.
    held: BTreeMap<Reg, Reg>,
}

impl Builder {
    pub fn new() -> Self {
        let mut roles = vec![Role::Pinned; RESERVED];
        roles[ZERO as usize] = Role::Constant(0);
        Self {
            insts: Vec::new(),
            roles,
            site: 0,
            placed: Vec::new(),
            constants: [(0, ZERO)].into(),
            computed: BTreeMap::new(),
            held: BTreeMap::new(),
        }
    }

    /// The first of `count` new registers in a row.
    pub fn registers(&mut self, role: Role, count: usize) -> Reg {
        let first = self.roles.len();
        self.roles.resize(first + count, role);
        first as Reg
    }

    pub fn emit(&mut self, operation: Operation, results: &[Reg], args: &[Reg]) {
        if matches!(operation, Operation::Label(_) | Operation::Place { .. }) {
            self.computed.clear();
            self.held.clear();
        }
        if let Operation::Label(label) = operation {
            self.placed[label as usize] = true;
        }
        self.insts.push(Inst::new(operation, results, args, self.site));
    }

    /// Emits an instruction whose results are new registers.
    pub fn compute<const N: usize>(&mut self, operation: Operation, args: &[Reg]) -> [Reg; N] {
        let first = self.registers(Role::Temporary, N);
        let results = core::array::from_fn(|i| first + i as Reg);
        self.emit(operation, &results, args);
        results
    }

    pub fn new_label(&mut self) -> u32 {
        self.placed.push(false);
        self.placed.len() as u32 - 1
    }

    pub fn is_placed(&self, label: u32) -> bool {
        self.placed[label as usize]
    }

    pub fn read_variable(&mut self, variable: Reg) -> Reg {
        if let Some(&value) = self.held.get(&variable) {
            return value;
        }
        let [value] = self.compute(Operation::Narrow(Math::Copy), &[variable]);
        self.held.insert(variable, value);
        value
    }

    pub fn write_variable(&mut self, variable: Reg, value: Reg) {
        self.emit(Operation::Keep, &[variable], &[value]);
        self.held.insert(variable, value);
    }

    pub fn constant(&mut self, value: u32) -> Reg {
        if let Some(&reg) = self.constants.get(&value) {
            return reg;
        }
        let reg = self.registers(Role::Constant(value), 1);
        self.constants.insert(value, reg);
        reg
    }

    pub fn known(&self, reg: Reg) -> Option<u32> {
        match self.roles[reg as usize] {
            Role::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn known_pair(&self, [low, high]: [Reg; 2]) -> Option<u64> {
        Some(u64::from(self.known(low)?) | u64::from(self.known(high)?) << 32)
    }

    /// A constant of any type, from its bits.
    pub fn bits(&mut self, num: Num, bits: u64) -> Scalar {
        let bits = bits & num.all_ones();
        Scalar { num, regs: [self.constant(bits as u32), self.constant((bits >> 32) as u32)] }
    }

    pub fn float(&mut self, num: Num, value: f64) -> Scalar {
        let double = self.bits(Num { float: true, bits: 64 }, value.to_bits());
        self.convert(double, num, Form::Unsigned)
    }

    /// A function of whole words.
    pub fn narrow(&mut self, math: Math, operands: &[Reg]) -> Reg {
        let mut args = [ZERO; 3];
        args[..operands.len()].copy_from_slice(operands);
        match (math, args.map(|reg| self.known(reg))) {
            (_, [Some(a), Some(b), Some(c)]) => self.constant(math.narrow(a, b, c)),
            (Math::Select, [Some(condition), ..]) => args[if condition != 0 { 1 } else { 2 }],
            (Math::Add | Math::AddSaturating | Math::Or, [Some(0), ..]) => args[1],
            (Math::Add | Math::Or | Math::Shl | Math::Shr, [_, Some(0), _]) => args[0],
            (Math::Mul, [_, Some(1), _]) => args[0],
            (Math::UDiv, [_, Some(by), _]) if by.is_power_of_two() => {
                self.with_constant(Math::Shr, args[0], by.ilog2())
            }
            (Math::UMod, [_, Some(by), _]) if by.is_power_of_two() => {
                self.with_constant(Math::And, args[0], by - 1)
            }
            _ => self.computed.get(&(math, args)).copied().unwrap_or_else(|| {
                let [result] = self.compute(Operation::Narrow(math), &args);
                self.computed.insert((math, args), result);
                result
            }),
        }
    }

    pub fn with_constant(&mut self, math: Math, a: Reg, b: u32) -> Reg {
        let b = self.constant(b);
        self.narrow(math, &[a, b])
    }

    fn wide(&mut self, math: Math, args: [[Reg; 2]; 3]) -> [Reg; 2] {
        match args.map(|pair| self.known_pair(pair)) {
            [Some(a), Some(b), Some(c)] => self.bits(Num::int(64), math.wide(a, b, c)).regs,
            _ => self.compute(Operation::Wide(math), args.as_flattened()),
        }
    }

    /// A function at the width of `wide`, with no conversion.
    fn raw(&mut self, math: Math, wide: bool, args: [[Reg; 2]; 3]) -> [Reg; 2] {
        if wide { self.wide(math, args) } else { [self.narrow(math, &args.map(|a| a[0])), ZERO] }
    }

    /// Brings an 8 or 16-bit value to 32 bits.
    pub fn widen(&mut self, value: Scalar, form: Form) -> [Reg; 2] {
        match (value.num.bits, value.num.float, form) {
            (16, true, _) => [self.narrow(Math::FromHalf, &[value.low()]), ZERO],
            (bits @ (8 | 16), false, Form::Signed) => {
                let top = self.with_constant(Math::Shl, value.low(), 32 - bits);
                [self.with_constant(Math::Sar, top, 32 - bits), ZERO]
            }
            _ => value.regs,
        }
    }

    /// Brings the result of a 32 or 64-bit function to `num`.
    pub fn shrink(&mut self, regs: [Reg; 2], num: Num) -> Scalar {
        let low = match (num.bits, num.float) {
            (16, true) => self.narrow(Math::ToHalf, &regs[..1]),
            (8 | 16, _) => self.with_constant(Math::And, regs[0], num.all_ones() as u32),
            _ => regs[0],
        };
        Scalar::new(num, &[low, regs[1]])
    }

    /// A function of one to three numbers, at the width of the first.
    pub fn math(&mut self, math: Math, operands: &[Scalar]) -> Scalar {
        let (input, output) = math.forms();
        let num = operands[0].num;
        let mut args = [[ZERO; 2]; 3];
        for (arg, &operand) in args.iter_mut().zip(operands) {
            *arg = self.widen(operand, input);
        }
        let regs = self.raw(math, num.bits == 64, args);
        let float = output == Form::Float;
        self.shrink(regs, if output == Form::Bool { Num::WORD } else { Num { float, ..num } })
    }

    pub fn math_bits(&mut self, math: Math, a: Scalar, bits: u64) -> Scalar {
        let b = self.bits(a.num, bits);
        self.math(math, &[a, b])
    }

    pub fn math_float(&mut self, math: Math, a: Scalar, value: f64) -> Scalar {
        let b = self.float(a.num, value);
        self.math(math, &[a, b])
    }

    pub fn select(&mut self, condition: Scalar, yes: Scalar, no: Scalar) -> Scalar {
        let pick =
            |i: usize| self.narrow(Math::Select, &[condition.low(), yes.regs[i], no.regs[i]]);
        let mut regs = [ZERO; 2];
        regs.iter_mut().zip((0..yes.num.words()).map(pick)).for_each(|(reg, picked)| *reg = picked);
        Scalar { num: yes.num, regs }
    }

    /// Converts by value; `form` says whether the integers involved are signed.
    pub fn convert(&mut self, value: Scalar, to: Num, form: Form) -> Scalar {
        let signed = form == Form::Signed;
        let (from_wide, to_wide) = (value.num.bits == 64, to.bits == 64);
        let mut regs = self.widen(value, form);
        if to_wide && !from_wide {
            if value.num.float {
                regs = self.wide(Math::FromSingle, [regs, [ZERO; 2], [ZERO; 2]]);
            } else if signed {
                regs[1] = self.with_constant(Math::Sar, regs[0], 31);
            }
        }
        let math = match (value.num.float, to.float) {
            (true, true) if from_wide && !to_wide => Math::ToSingle,
            (true, true) | (false, false) => return self.shrink(regs, to),
            (true, false) => [Math::FToU, Math::FToS][usize::from(signed)],
            (false, true) if to_wide => [Math::UToFloat, Math::SToFloat][usize::from(signed)],
            (false, true) => [Math::UToSingle, Math::SToSingle][usize::from(signed)],
        };
        let regs = self.raw(math, from_wide || to_wide, [regs, [ZERO; 2], [ZERO; 2]]);
        self.shrink(regs, to)
    }

    /// Reads the bits of `parts`, lowest first, as values of another type.
    pub fn bitcast(&mut self, parts: &[Scalar], to: Num) -> Vec<Scalar> {
        let piece = to.bits.min(32);
        let mut pieces = Vec::new();
        let mut filled = 0;
        for part in parts {
            let size = part.num.bits.min(32);
            for &word in &part.regs[..part.num.words()] {
                for start in (0..size).step_by(piece as usize) {
                    let mut bits = self.with_constant(Math::Shr, word, start);
                    if piece < size {
                        bits = self.shrink([bits, ZERO], Num::int(piece)).low();
                    }
                    bits = self.with_constant(Math::Shl, bits, filled);
                    let earlier = if filled == 0 { None } else { pieces.pop() };
                    pieces.push(self.narrow(Math::Or, &[earlier.unwrap_or(ZERO), bits]));
                    filled = (filled + size) % piece;
                }
            }
        }
        pieces.chunks_exact(to.words()).map(|regs| Scalar::new(to, regs)).collect()
    }
}
