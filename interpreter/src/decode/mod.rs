//! Turns one entry point of a module into [`Code`].
//!
//! Every id is looked up, every count is checked and all work is charged to one budget, so any words
//! give either code that is safe to run or an error, and quickly.

mod access;
mod arithmetic;
mod builder;
mod composite;
mod cycle;
mod flow;
mod globals;
mod glsl;
mod image;
mod inputs;
mod linear;
mod locals;
mod matrix;
mod module;
mod numbers;
mod plan;
mod pointer;
mod precision;
mod print;
mod seeds;
mod simplify;
mod sites;
mod subgroup;
mod sync;
mod types;

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{borrow::Cow, rc::Rc, vec, vec::Vec};
use spirv::{Decoration, Op};

use self::{
    builder::Builder,
    module::{Id, Ins, Module},
    numbers::Scalar,
    plan::Plan,
    pointer::Pointer,
    types::{Num, Shape, Ty, Type},
};
use crate::code::{Atomic, Code, Home, Print, Product, Reg, Usage, Variable};
use crate::error::{LoadError, Result, malformed, unsupported};
use crate::race::{Class, Model, Sync};
use crate::{Target, passes};

/// Bounds instructions, registers and the words of values together.
const BUDGET: usize = 6_000_000;
/// After this many attempts have found variables to pin, all are pinned.
const MAX_ATTEMPTS: usize = 4;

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
    Printf,
    Ignored,
}

/// Holds exactly as many registers as its type has words.
#[derive(Clone)]
struct Value {
    ty: Ty,
    regs: Rc<[Reg]>,
}

impl Item {
    fn value(&self) -> Result<Value> {
        match self {
            Self::Value(value) => Ok(value.clone()),
            Self::Pointer(_) => {
                unsupported("pointers chosen at run time to an invocation's own variables")
            }
            Self::Texture(_) => {
                unsupported("images and samplers chosen at run time, other than by index")
            }
            _ => malformed("a value was expected"),
        }
    }
}

impl Value {
    /// The components of a scalar, a vector or (column after column) a matrix; at least one.
    fn components(&self) -> Result<Vec<Scalar>> {
        let num = self.ty.num()?;
        Ok(self.regs.chunks_exact(num.words()).map(|regs| Scalar::new(num, regs)).collect())
    }
}

/// What one attempt at decoding teaches the next.
struct Lessons {
    /// The variables that are indexed at run time.
    pinned: BTreeSet<Id>,
    pins_all: bool,
    /// The headers of loops that cannot be unrolled.
    rolled: BTreeSet<Id>,
    unrolls: bool,
}

struct Decoder<'a> {
    module: &'a Module<'a>,
    specialized: &'a [(u32, u64)],
    target: Target,
    lessons: &'a mut Lessons,
    /// Whether this attempt has tried to unroll a loop.
    unrolled: bool,
    /// Zero until the globals have been decoded.
    workgroup_size: [u32; 3],
    /// Whether the memory model is GLSL450.
    legacy: bool,
    /// What the entry point's `FPFastMathDefault` modes all allow, if it has any.
    fast_math: Option<u32>,
    build: Builder,
    items: BTreeMap<Id, Item>,
    plans: BTreeMap<Id, Rc<Plan<'a>>>,
    /// The names of variables and members, as indices into the builder's.
    names: BTreeMap<(Id, Option<u32>), u32>,
    /// The type of a pointer's two words.
    address_type: Ty,
    /// The register that holds each word of the invocation's own variables; private ones come first.
    slots: Vec<Reg>,
    private_slots: usize,
    /// The first register of each pinned variable, by id and length.
    pinned: BTreeMap<(Id, u32), Reg>,
    /// The site of the first read of each push constant.
    pushed: BTreeMap<(u32, u8), u16>,
    variables: Vec<Variable>,
    /// The variables that a pointer chosen at run time may lead to, and what such pointers do.
    escaped: BTreeSet<u32>,
    escaped_usage: Usage,
    escaped_coherent: bool,
    addressed: Usage,
    syncs: BTreeSet<Sync>,
    atomics: Vec<Atomic>,
    products: Vec<Product>,
    prints: Vec<Print>,
    call_depth: u32,
    loop_depth: usize,
    spent: usize,
}

pub fn decode(
    words: &[u32],
    entry: &str,
    specialized: &[(u32, u64)],
    target: Target,
) -> Result<Code> {
    if !target.subgroup_size.is_power_of_two() || target.subgroup_size > 128 {
        return unsupported(format_args!("a subgroup size of {}", target.subgroup_size));
    }
    let mut words = Cow::Borrowed(words);
    if words.first() == Some(&spirv::MAGIC_NUMBER.swap_bytes()) {
        words.to_mut().iter_mut().for_each(|word| *word = word.swap_bytes());
    }
    let module = Module::parse(&words)?;
    let mut lessons = Lessons {
        pinned: BTreeSet::new(),
        pins_all: false,
        rolled: BTreeSet::new(),
        unrolls: !target.plain,
    };
    let mut attempts = 0;
    loop {
        attempts += 1;
        let pinned = lessons.pinned.len();
        let mut decoder = Decoder::new(&module, specialized, target, &mut lessons)?;
        let decoded = decoder.globals(entry).and_then(|function| decoder.inline(function, &[]));
        let (learned, unrolled) = (decoder.lessons.pinned.len() > pinned, decoder.unrolled);
        match decoded.and_then(|_| if learned { Ok(None) } else { decoder.finish().map(Some) }) {
            Ok(Some(code)) => return Ok(code),
            Ok(None) => lessons.pins_all = attempts >= MAX_ATTEMPTS,
            Err(LoadError::TooLarge(_)) if unrolled => lessons.unrolls = false,
            Err(error) => return Err(error),
        }
    }
}

impl<'a> Decoder<'a> {
    fn new(
        module: &'a Module<'a>,
        specialized: &'a [(u32, u64)],
        target: Target,
        lessons: &'a mut Lessons,
    ) -> Result<Self> {
        let absent = Variable {
            home: Home::Absent,
            class: Class::Buffer,
            name: "a pointer".into(),
            usage: Usage::default(),
        };
        Ok(Self {
            module,
            specialized,
            target,
            lessons,
            unrolled: false,
            workgroup_size: [0; 3],
            legacy: true,
            fast_math: None,
            build: Builder::new(!target.plain),
            items: BTreeMap::new(),
            plans: BTreeMap::new(),
            names: BTreeMap::new(),
            address_type: Type::new(Shape::Pointer)?,
            slots: Vec::new(),
            private_slots: 0,
            pinned: BTreeMap::new(),
            pushed: BTreeMap::new(),
            variables: vec![absent; 2],
            escaped: BTreeSet::new(),
            escaped_usage: Usage::default(),
            escaped_coherent: false,
            addressed: Usage::default(),
            syncs: BTreeSet::new(),
            atomics: Vec::new(),
            products: Vec::new(),
            prints: Vec::new(),
            call_depth: 0,
            loop_depth: 0,
            spent: 0,
        })
    }

    fn finish(mut self) -> Result<Code> {
        for &variable in &self.escaped {
            self.variables[variable as usize].usage.add(self.escaped_usage);
        }
        self.check_shared_size()?;
        self.build.mark_seeds();
        let Builder { blocks, roles, sites, .. } = self.build;
        let (sites, accesses) = sites.finish()?;
        let (insts, registers) = passes::finish(blocks, roles, &self.products, self.target.plain)?;
        let model =
            Model { legacy: self.legacy, accesses, syncs: self.syncs.into_iter().collect() };
        let Self {
            variables, addressed, atomics, products, prints, workgroup_size, target, ..
        } = self;
        let mut code = Code {
            insts,
            registers,
            variables,
            addressed,
            atomics,
            products,
            prints,
            sites,
            model,
            workgroup_size,
            target,
        };
        if code.written_registers() * code.lanes() > 1 << 26 {
            return Err(LoadError::TooLarge("256 MiB of registers for one workgroup"));
        }
        if !target.plain {
            passes::clear_race_free_reads(&mut code);
        }
        Ok(code)
    }
}

impl Decoder<'_> {
    /// Lowers an instruction that neither declares a global nor ends a block.
    fn instruction(&mut self, ins: Ins<'_>) -> Result<()> {
        self.spend(1 + ins.words.len())?;
        if self.build.arithmetic.fused {
            let own = |&id| self.module.decoration(id, None, Decoration::FPFastMathMode);
            let mode = ins.words.get(1).and_then(own).or(self.fast_math);
            self.build.arithmetic.precise = self.is_decorated(ins, Decoration::NoContraction)
                || mode.is_some_and(|mode| !may_rearrange(mode));
        }
        // `define` rounds every relaxed result. These also have results on the way that can overflow.
        let has_steps = matches!(
            ins.op,
            Op::ExtInst
                | Op::Dot
                | Op::MatrixTimesVector
                | Op::VectorTimesMatrix
                | Op::MatrixTimesMatrix
        );
        self.build.arithmetic.relaxed = has_steps
            && self.target.liberties.relaxed_in_16_bits
            && self.is_decorated(ins, Decoration::RelaxedPrecision);
        match ins.op {
            Op::Nop | Op::SelectionMerge | Op::LoopMerge | Op::Phi | Op::AssumeTrueKHR => Ok(()),
            Op::Line | Op::NoLine => self.debug_line(ins),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => match self.item(ins.word(2)?)? {
                Item::Import(Import::Glsl) => self.glsl(ins),
                Item::Import(Import::DebugInfo) => self.debug_info(ins),
                Item::Import(Import::Printf) => self.print(ins),
                Item::Import(Import::Ignored) => Ok(()),
                _ => malformed("OpExtInst names no instruction set"),
            },
            _ => {
                // Each family answers whether the instruction was one of its own.
                let families = [
                    Self::memory,
                    Self::pointers,
                    Self::composite,
                    Self::arithmetic,
                    Self::linear,
                    Self::synchronization,
                    Self::subgroup,
                    Self::image,
                    Self::cooperative,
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

    fn is_decorated(&self, ins: Ins<'_>, decoration: Decoration) -> bool {
        ins.words.get(1).is_some_and(|&id| self.module.decoration(id, None, decoration).is_some())
    }

    fn work(&self) -> usize {
        self.spent + 4 * self.build.emitted + self.build.roles.len()
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        self.spent += work;
        if self.work() > BUDGET {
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
        self.item(id)?.value()
    }

    fn components(&self, id: Id) -> Result<Vec<Scalar>> {
        self.value(id)?.components()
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
        let relaxes = self.target.liberties.relaxed_in_16_bits && self.workgroup_size[0] != 0;
        let item = match (&ty.shape, regs) {
            (Shape::Pointer, &[first, second]) => {
                Item::Pointer(self.pointer_from(ins.word(0)?, [first, second])?)
            }
            _ if relaxes
                && self.is_decorated(ins, Decoration::RelaxedPrecision)
                && let Ok(num @ Num { bits: 32, .. }) = ty.num() =>
            {
                Item::Value(Value {
                    ty,
                    regs: regs.iter().map(|&reg| self.build.relax(reg, num)).collect(),
                })
            }
            _ => Item::Value(Value { ty, regs: regs.into() }),
        };
        self.items.insert(ins.word(1)?, item);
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

fn may_rearrange(mode: u32) -> bool {
    use spirv::FPFastMathMode as Mode;
    let mode = Mode::from_bits_retain(mode);
    mode.contains(Mode::FAST) || mode.contains(Mode::ALLOW_CONTRACT | Mode::ALLOW_REASSOC)
}

fn flatten(components: &[Scalar]) -> Vec<Reg> {
    components.iter().flat_map(|scalar| &scalar.regs[..scalar.num.words()]).copied().collect()
}
