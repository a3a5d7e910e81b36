//! Collects instructions into blocks, with no limit on their registers, and reuses equal results.

use alloc::{collections::BTreeMap, vec, vec::Vec};

use super::sites::Sites;
use crate::code::{Initial, Inst, Operation, RESERVED, Reg, ZERO};
use crate::math::Math;
use crate::passes::{Block, Role};

/// What is known of a register's value.
#[derive(Clone, Copy)]
pub struct Facts {
    /// No lane holds more.
    pub most: u32,
    /// The function that computed it.
    pub formula: Option<(Math, [Reg; 3])>,
    /// It may come straight from a variable that nothing has written.
    pub unwritten: bool,
    /// It may not be fused or cancelled with a later operation.
    pub precise: bool,
}

impl Facts {
    pub const NONE: Self = Self { most: u32::MAX, formula: None, unwritten: false, precise: false };
}

/// A function and its arguments, or a guard with its site as the third.
type Computation = (Option<Math>, [Reg; 3]);

/// A state to which the builder can return.
pub struct Mark {
    blocks: usize,
    insts: usize,
    scopes: usize,
    log: usize,
}

pub struct Builder {
    /// In the order in which they will lie. Instructions go to the last.
    pub blocks: Vec<Block>,
    pub roles: Vec<Role>,
    pub facts: Vec<Facts>,
    pub sites: Sites,
    pub arithmetic: Arithmetic,
    pub simplifies: bool,
    /// Instructions so far, also those that were taken back.
    pub emitted: usize,
    given: BTreeMap<Initial, Reg>,
    /// What every path to this point has computed.
    computed: BTreeMap<Computation, Reg>,
    /// The keys of `computed`, oldest first.
    log: Vec<Computation>,
    /// The stretches of code that dominate this point: the number of each, and where it starts in `log`.
    scopes: Vec<(u32, usize)>,
    next_scope: u32,
    /// The first register of each range that holds operands, by length.
    stages: BTreeMap<usize, Reg>,
}

impl Builder {
    pub fn new(simplifies: bool) -> Self {
        let mut roles = vec![Role::Given(Initial::Variable); RESERVED];
        let mut facts = vec![Facts::NONE; RESERVED];
        (roles[ZERO as usize], facts[ZERO as usize].most) = (Role::Given(Initial::Constant(0)), 0);
        facts[crate::code::UNWRITTEN as usize].unwritten = true;
        Self {
            blocks: vec![Vec::new()],
            roles,
            facts,
            sites: Sites::new(),
            arithmetic: Arithmetic::default(),
            simplifies,
            emitted: 0,
            given: [(Initial::Constant(0), ZERO)].into(),
            computed: BTreeMap::new(),
            log: Vec::new(),
            scopes: vec![(0, 0)],
            next_scope: 1,
            stages: BTreeMap::new(),
        }
    }

    /// The first of `count` new registers in a row.
    pub fn registers(&mut self, role: Role, count: usize) -> Reg {
        let first = self.roles.len();
        self.roles.resize(first + count, role);
        self.facts.resize(first + count, Facts::NONE);
        first as Reg
    }

    pub fn temporary(&mut self, facts: Facts) -> Reg {
        let reg = self.registers(Role::Temporary, 1);
        self.facts[reg as usize] = facts;
        reg
    }

    pub fn given(&mut self, initial: Initial) -> Reg {
        if let Some(&reg) = self.given.get(&initial) {
            return reg;
        }
        let reg = self.registers(Role::Given(initial), 1);
        if let Initial::Constant(value) = initial {
            self.facts[reg as usize].most = value;
        }
        self.given.insert(initial, reg);
        reg
    }

    pub fn constant(&mut self, value: u32) -> Reg {
        self.given(Initial::Constant(value))
    }

    pub fn known(&self, reg: Reg) -> Option<u32> {
        match self.roles[reg as usize] {
            Role::Given(Initial::Constant(value)) => Some(value),
            _ => None,
        }
    }

    pub fn known_pair(&self, [low, high]: [Reg; 2]) -> Option<u64> {
        Some(u64::from(self.known(low)?) | u64::from(self.known(high)?) << 32)
    }

    pub fn most(&self, reg: Reg) -> u32 {
        self.facts[reg as usize].most
    }

    /// The arguments of `reg`, if `math` computed it.
    pub fn made_by(&self, math: Math, reg: Reg) -> Option<[Reg; 3]> {
        self.facts[reg as usize].formula.filter(|(used, _)| *used == math).map(|(_, args)| args)
    }

    pub fn current(&self) -> usize {
        self.blocks.len() - 1
    }

    pub fn start_block(&mut self) -> usize {
        self.blocks.push(Vec::new());
        self.current()
    }

    pub fn append(&mut self, block: usize, inst: Inst) {
        self.emitted += 1;
        self.blocks[block].push(inst);
    }

    pub fn emit(&mut self, operation: Operation, results: &[Reg], args: &[Reg], site: u16) {
        self.append(self.current(), Inst::new(operation, results, args, site));
    }

    /// Emits an instruction whose results are new registers.
    pub fn compute<const N: usize>(
        &mut self,
        operation: Operation,
        args: &[Reg],
        site: u16,
    ) -> [Reg; N] {
        let first = self.registers(Role::Temporary, N);
        let results = core::array::from_fn(|i| first + i as Reg);
        self.emit(operation, &results, args, site);
        results
    }

    /// Emits a function of words as it stands, unless its result is at hand.
    pub fn formula(&mut self, math: Math, args: [Reg; 3], most: u32) -> Reg {
        self.once((Some(math), args), |this| {
            let result = this.temporary(Facts { most, formula: Some((math, args)), ..Facts::NONE });
            let possible = crate::taint::downwards(most.into()) as u32;
            this.emit(Operation::Narrow(math, possible), &[result], &args, 0);
            result
        })
    }

    /// `value`, or an undefined word in the lanes where `condition` is set.
    pub fn guard_word(&mut self, value: Reg, condition: Reg, cause: &'static str) -> Reg {
        if condition == ZERO {
            return value;
        }
        let site = self.sites.site(None, cause, 0, None);
        self.once((None, [value, condition, site.into()]), |this| {
            this.compute::<1>(Operation::Guard, &[value, condition], site)[0]
        })
    }

    fn once(&mut self, key: Computation, emit: impl FnOnce(&mut Self) -> Reg) -> Reg {
        if let Some(&reg) = self.computed.get(&key) {
            return reg;
        }
        let reg = emit(self);
        self.computed.insert(key, reg);
        self.log.push(key);
        reg
    }

    /// Copies operands to pinned registers, for an operation that takes many; gives the first.
    pub fn stage(&mut self, operands: &[Reg]) -> Reg {
        let first = self.stages.get(&operands.len()).copied();
        let first = first.unwrap_or_else(|| self.registers(Role::Pinned, operands.len().max(1)));
        self.stages.insert(operands.len(), first);
        for (to, &from) in (first..).zip(operands) {
            self.emit(Operation::Copy, &[to], &[from], 0);
        }
        first
    }

    pub fn copy(&mut self, from: Reg) -> Reg {
        self.compute::<1>(Operation::Copy, &[from], 0)[0]
    }

    /// The number of the stretch of code that is being built.
    pub fn scope(&self) -> u32 {
        self.scopes[self.scopes.len() - 1].0
    }

    /// Starts a stretch that is reached from scope `earliest` and from later ones only.
    pub fn enter_scope(&mut self, earliest: u32) {
        while let Some((_, start)) = self.scopes.pop_if(|(number, _)| *number > earliest) {
            self.forget_since(start);
        }
        self.scopes.push((self.next_scope, self.log.len()));
        self.next_scope += 1;
    }

    fn forget_since(&mut self, start: usize) {
        for key in self.log.drain(start.min(self.log.len())..) {
            self.computed.remove(&key);
        }
    }

    pub fn mark(&self) -> Mark {
        let insts = self.blocks[self.current()].len();
        Mark { blocks: self.blocks.len(), insts, scopes: self.scopes.len(), log: self.log.len() }
    }

    /// Takes back all instructions since `mark`.
    pub fn rewind(&mut self, mark: Mark) {
        self.blocks.truncate(mark.blocks);
        self.blocks[mark.blocks - 1].truncate(mark.insts);
        self.scopes.truncate(mark.scopes);
        self.forget_since(mark.log);
    }
}

/// How floats are computed.
#[derive(Clone, Copy, Default)]
pub struct Arithmetic {
    /// The widths, or-ed together, at which subnormals count as zero.
    pub flushed: u32,
    pub fused: bool,
    /// The instruction at hand may not be fused with another.
    pub precise: bool,
    /// Each step of the instruction at hand has 16 bits.
    pub relaxed: bool,
    /// If functions are to be imprecise, the seed of their errors.
    pub imprecision: Option<u32>,
}
