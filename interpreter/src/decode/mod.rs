//! Turns one entry point of a module into [`Code`].
//!
//! Every id is looked up, every count is checked and all work is charged to one budget, so any words
//! give either code that is safe to run or an error, and quickly.

mod arithmetic;
mod builder;
mod composite;
mod flow;
mod globals;
mod glsl;
mod image;
mod linear;
mod module;
mod pointer;
mod schedule;
mod sites;
mod subgroup;
mod sync;
mod types;

use alloc::{borrow::Cow, collections::BTreeMap, rc::Rc, vec::Vec};
use spirv::Op;

use self::{
    builder::{Builder, Scalar},
    module::{Id, Ins, Module},
    pointer::Pointer,
    sites::Sites,
    types::{Num, Ty},
};
use super::{
    code::{Code, Reg, Variable},
    error::{LoadError, Result, malformed, unsupported},
};

/// Bounds instructions, registers and the words of values together.
const BUDGET: usize = 4_000_000;

/// What an id stands for.
#[derive(Clone)]
enum Item {
    Type(Ty),
    Value(Value),
    Pointer(Pointer),
    Texture(image::Texture),
    /// An index into the names.
    Text(u32),
    Import(Import),
    /// A global that is an error only if the entry point uses it.
    Refused(LoadError),
}

#[derive(Clone, Copy)]
enum Import {
    Glsl,
    DebugInfo,
    Ignored,
}

/// Holds exactly as many registers as its type has words.
#[derive(Clone)]
struct Value {
    ty: Ty,
    regs: Rc<[Reg]>,
}

struct Decoder<'a> {
    module: &'a Module<'a>,
    specialized: &'a [(u32, u64)],
    subgroup_size: u32,
    workgroup_size: [u32; 3],
    build: Builder,
    items: BTreeMap<Id, Item>,
    variables: Vec<Variable>,
    /// The first register of each `OpVariable`. Without recursion, all calls can share it.
    locals: BTreeMap<Id, (Reg, u32)>,
    sites: Sites,
    call_depth: u32,
    spent: usize,
}

pub fn decode(
    words: &[u32],
    entry: &str,
    specialized: &[(u32, u64)],
    subgroup_size: u32,
) -> Result<Code> {
    if !subgroup_size.is_power_of_two() || subgroup_size > 128 {
        return unsupported(format_args!("a subgroup size of {subgroup_size}"));
    }
    let mut words = Cow::Borrowed(words);
    if words.first() == Some(&spirv::MAGIC_NUMBER.swap_bytes()) {
        words.to_mut().iter_mut().for_each(|word| *word = word.swap_bytes());
    }
    let module = Module::parse(&words)?;
    let mut decoder = Decoder {
        module: &module,
        specialized,
        subgroup_size,
        workgroup_size: [0; 3],
        build: Builder::new(),
        items: BTreeMap::new(),
        variables: Vec::new(),
        locals: BTreeMap::new(),
        sites: Sites::new(),
        call_depth: 0,
        spent: 0,
    };
    let function = decoder.globals(entry)?;
    decoder.entry_point(function)?;
    let (insts, registers) = schedule::finish(decoder.build)?;
    let code = Code {
        insts,
        registers,
        variables: decoder.variables,
        sites: decoder.sites.sites,
        names: decoder.sites.names,
        workgroup_size: decoder.workgroup_size,
        subgroup_size: subgroup_size as usize,
    };
    if code.registers.len() * code.lanes() > 1 << 26 {
        return Err(LoadError::TooLarge("256 MiB of registers for one workgroup"));
    }
    Ok(code)
}

impl Decoder<'_> {
    /// Lowers an instruction that neither declares a global nor ends a block.
    fn instruction(&mut self, ins: Ins<'_>) -> Result<()> {
        self.spend(1 + ins.words.len())?;
        match ins.op {
            Op::Nop | Op::SelectionMerge | Op::LoopMerge | Op::Phi => Ok(()),
            Op::Line | Op::NoLine => self.debug_line(ins),
            Op::FunctionCall => self.call(ins),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => match self.item(ins.word(2)?)? {
                Item::Import(Import::Glsl) => self.glsl(ins),
                Item::Import(Import::DebugInfo) => self.debug_info(ins),
                Item::Import(Import::Ignored) => Ok(()),
                _ => malformed("OpExtInst names no instruction set"),
            },
            _ => {
                // Each family answers whether the instruction was one of its own.
                let families = [
                    Self::memory,
                    Self::composite,
                    Self::arithmetic,
                    Self::linear,
                    Self::synchronization,
                    Self::subgroup,
                    Self::image,
                ];
                for family in families {
                    if family(self, ins)? {
                        return Ok(());
                    }
                }
                ins.refuse()
            }
        }
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        self.spent += work;
        if self.spent + 4 * self.build.insts.len() + self.build.roles.len() > BUDGET {
            return Err(LoadError::TooLarge("about 400,000 scalar operations after inlining"));
        }
        Ok(())
    }

    fn item(&self, id: Id) -> Result<&Item> {
        match self.items.get(&id) {
            Some(Item::Refused(error)) => Err(error.clone()),
            Some(item) => Ok(item),
            None => malformed(format_args!("%{id} is used before it is defined")),
        }
    }

    fn ty(&self, id: Id) -> Result<Ty> {
        match self.item(id)? {
            Item::Type(ty) => Ok(ty.clone()),
            _ => malformed(format_args!("%{id} is not a type")),
        }
    }

    fn value(&self, id: Id) -> Result<Value> {
        match self.item(id)? {
            Item::Value(value) => Ok(value.clone()),
            Item::Pointer(_) => unsupported("variable pointers"),
            Item::Texture(_) => unsupported("images and samplers chosen at run time"),
            _ => malformed(format_args!("%{id} is not a value")),
        }
    }

    /// The components of a scalar, a vector or (column after column) a matrix: 1 to 16.
    fn components(&self, id: Id) -> Result<Vec<Scalar>> {
        let value = self.value(id)?;
        let num = value.ty.num()?;
        Ok(value.regs.chunks_exact(num.words()).map(|regs| Scalar::new(num, regs)).collect())
    }

    fn operand(&self, ins: Ins<'_>, index: usize) -> Result<Vec<Scalar>> {
        self.components(ins.word(index)?)
    }

    fn scalar(&self, ins: Ins<'_>, index: usize) -> Result<Scalar> {
        Ok(self.operand(ins, index)?[0])
    }

    /// The value of an integer constant, saturated.
    fn constant(&self, id: Id) -> Result<u32> {
        match self.build.known_pair(self.components(id)?[0].regs) {
            Some(value) => Ok(value.try_into().unwrap_or(u32::MAX)),
            None => malformed(format_args!("%{id} is not a constant")),
        }
    }

    fn result_num(&self, ins: Ins<'_>) -> Result<Num> {
        self.ty(ins.word(0)?)?.num()
    }

    /// Sets the result of an instruction that has a type and an id.
    fn define(&mut self, ins: Ins<'_>, regs: &[Reg]) -> Result<()> {
        let ty = self.ty(ins.word(0)?)?;
        self.spend(ty.weight()?)?;
        if regs.len() != ty.words as usize {
            return malformed(format_args!("Op{:?} gives a value of the wrong size", ins.op));
        }
        self.items.insert(ins.word(1)?, Item::Value(Value { ty, regs: regs.into() }));
        Ok(())
    }

    fn define_components(&mut self, ins: Ins<'_>, components: &[Scalar]) -> Result<()> {
        self.define(ins, &flatten(components))
    }

    /// Applies `function` to each component of the `N` operands from `first` on; a scalar operand
    /// goes with every component.
    fn map<const N: usize>(
        &mut self,
        ins: Ins<'_>,
        first: usize,
        function: &dyn Fn(&mut Builder, [Scalar; N]) -> Scalar,
    ) -> Result<Vec<Scalar>> {
        let operands =
            (first..first + N).map(|i| self.operand(ins, i)).collect::<Result<Vec<_>>>()?;
        let count = operands.iter().map(Vec::len).max().unwrap_or(0);
        let column = |at: usize| core::array::from_fn(|i| operands[i][at % operands[i].len()]);
        Ok((0..count).map(|at| function(&mut self.build, column(at))).collect())
    }
}

fn flatten(components: &[Scalar]) -> Vec<Reg> {
    components.iter().flat_map(|scalar| &scalar.regs[..scalar.num.words()]).copied().collect()
}
