//! The global variables that an entry point uses: those that it can reach through its calls, and,
//! as Vulkan counts them, those that its interface only lists.
//!
//! The answer may hold too many variables, never too few. Each function is read once.

use super::instruction::{Instruction, Words};
use super::module::Spirv;
use crate::error::{Error, Result};
use spirv::{Op, StorageClass};

const MAX_VARIABLES: usize = 512;
/// In a module with more functions, all count as reached.
const MAX_FUNCTIONS: usize = 1024;

/// A variable that is bound, pushed or shared.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub id: u32,
    /// The type of the pointer to it or, where that does not tell, of what it holds.
    pub ty: u32,
    pub class: StorageClass,
    pub is_untyped: bool,
    pub has_initializer: bool,
    pub is_reached: bool,
    is_listed: bool,
}

impl Variable {
    pub fn declared_by(found: Instruction<'_>) -> Option<Self> {
        use StorageClass::{PushConstant, StorageBuffer, Uniform, UniformConstant, Workgroup};
        let is_untyped = found.op == Op::UntypedVariableKHR;
        let class = StorageClass::from_u32(found.operand(2)).filter(|class| {
            matches!(class, PushConstant | StorageBuffer | Uniform | UniformConstant | Workgroup)
        });
        Some(Self {
            id: found.operand(1),
            ty: found.operand(if is_untyped { 3 } else { 0 }),
            class: class.filter(|_| is_untyped || found.op == Op::Variable)?,
            is_untyped,
            has_initializer: found.operands.len() > 3 + usize::from(is_untyped),
            is_reached: false,
            is_listed: false,
        })
    }
}

pub(super) type Variables = heapless::Vec<Variable, MAX_VARIABLES>;

struct Function {
    id: u32,
    /// Where it starts, until it is reached.
    at: Option<core::num::NonZeroU32>,
}

type Functions = heapless::Vec<Function, MAX_FUNCTIONS>;

fn find(variables: &mut Variables, id: u32) -> Option<&mut Variable> {
    let at = variables.binary_search_by_key(&id, |variable| variable.id).ok()?;
    variables.get_mut(at)
}

/// The ids that follow the name in an `OpEntryPoint`.
pub(super) fn interface(entry: Instruction<'_>) -> Words<'_> {
    entry.operands.skip(2 + entry.operands.skip(2).string().count() / 4 + 1)
}

pub(super) fn used_variables(module: Spirv<'_>, entry: Instruction<'_>) -> Result<Variables> {
    let mut variables = declared_variables(module)?;
    for id in interface(entry).iter() {
        if let Some(variable) = find(&mut variables, id) {
            variable.is_listed = true;
        }
    }
    let mut mark = |instruction| {
        for id in pointer_operands(instruction).iter() {
            if let Some(variable) = find(&mut variables, id) {
                variable.is_reached = true;
            }
        }
    };
    if let Some(functions) = functions(module)? {
        module.preamble().filter(|found| found.op == Op::Variable).for_each(&mut mark);
        follow_calls(module, functions, entry.operand(1), mark)?;
    } else {
        module.instructions().filter(|found| !found.op.is_annotation()).for_each(mark);
    }
    variables.retain(|variable| variable.is_reached || variable.is_listed);
    Ok(variables)
}

impl<'a> Spirv<'a> {
    /// The module's words without the bindings and push constants that entry point number `entry`
    /// lists in its interface and never reaches, if there are any.
    ///
    /// A Vulkan backend compiles these: Vulkan would want a descriptor for each such binding, and
    /// a dispatch need not give one.
    ///
    /// # Errors
    /// As [`Self::reflect`].
    pub fn words_without_idle_bindings(
        &self,
        entry: u32,
    ) -> Result<Option<impl Iterator<Item = u32> + use<'a>>> {
        let entry = self.entry(entry)?;
        let mut idle = used_variables(*self, entry)?;
        idle.retain(|variable| !variable.is_reached && variable.class != StorageClass::Workgroup);
        let is_idle = move |id| idle.binary_search_by_key(&id, |variable| variable.id).is_ok();
        let listed = entry.end() - interface(entry).len()..entry.end();
        let dropped = interface(entry).iter().filter(|&id| is_idle(id)).count() as u32;
        let words = self.words().enumerate().filter_map(move |(at, word)| match at {
            _ if at == entry.at => Some(word - (dropped << 16)),
            _ => Some(word).filter(|_| !listed.contains(&at) || !is_idle(word)),
        });
        Ok(Some(words).filter(|_| dropped > 0))
    }
}

fn declared_variables(module: Spirv<'_>) -> Result<Variables> {
    let mut variables = Variables::new();
    let mut count = 0;
    for variable in module.preamble().filter_map(Variable::declared_by) {
        count += 1;
        // An overflow is reported below, with the whole count.
        let _ = variables.push(variable);
    }
    let name = "the most bound and shared variables in a module";
    Error::check_limit(name, count, MAX_VARIABLES as u64)?;
    variables.sort_unstable_by_key(|variable| variable.id);
    Ok(variables)
}

/// The functions by id; `None` if they are too many.
fn functions(module: Spirv<'_>) -> Result<Option<Functions>> {
    let mut functions = Functions::new();
    let (mut is_open, mut all_fit) = (false, true);
    for found in module.instructions() {
        if found.op == Op::Function {
            let at = core::num::NonZeroU32::new(found.at as u32);
            all_fit &= functions.push(Function { id: found.operand(1), at }).is_ok();
        }
        is_open = found.op == Op::Function || is_open && found.op != Op::FunctionEnd;
    }
    if is_open {
        return Err(module.truncated());
    }
    functions.sort_unstable_by_key(|function| function.id);
    Ok(all_fit.then_some(functions))
}

fn follow_calls<'a>(
    module: Spirv<'a>,
    mut functions: Functions,
    entry_function: u32,
    mut visit: impl FnMut(Instruction<'a>),
) -> Result<()> {
    let mut reach = |id| {
        let found = functions.binary_search_by_key(&id, |function| function.id);
        let function = found.ok().and_then(|at| functions.get_mut(at));
        function.map(|function| function.at.take()).ok_or_else(|| module.truncated())
    };
    // A function is reached once, so this has room for all.
    let mut waiting = heapless::Vec::<_, MAX_FUNCTIONS>::new();
    waiting.extend(reach(entry_function)?);
    while let Some(at) = waiting.pop() {
        let body = module.instructions_from(at.get() as usize).skip(1);
        for found in body.take_while(|found| found.op != Op::Function) {
            if found.op == Op::FunctionCall {
                waiting.extend(reach(found.operand(2))?);
            } else if is_of_an_extension(found.op) {
                // Some call a function for each element of a matrix.
                let ids = pointer_operands(found).iter();
                waiting.extend(ids.filter_map(|id| reach(id).ok().flatten()));
            }
            visit(found);
        }
    }
    Ok(())
}

/// SPIR-V numbers the instructions of extensions from 4096. An unknown one reads as `Nop`.
fn is_of_an_extension(op: Op) -> bool {
    op == Op::Nop || op as u32 >= 4096
}

/// The operands that may name a variable or a function. Literals, which could equal an id by
/// chance, are left out, except in those instructions of extensions that are not named here.
fn pointer_operands(instruction: Instruction<'_>) -> Words<'_> {
    const ATOMICS: core::ops::RangeInclusive<u32> = Op::AtomicLoad as u32..=Op::AtomicXor as u32;
    let operands = instruction.operands;
    match instruction.op {
        Op::Store | Op::CopyMemory | Op::CopyMemorySized | Op::AtomicStore | Op::ReturnValue => {
            operands.take(2)
        }
        Op::CooperativeMatrixStoreKHR
        | Op::CooperativeMatrixStoreNV
        | Op::CooperativeMatrixStoreTensorNV
        | Op::CooperativeVectorStoreNV => operands.take(1),
        Op::Load
        | Op::ArrayLength
        | Op::CooperativeMatrixLoadKHR
        | Op::CooperativeMatrixLoadNV
        | Op::CooperativeVectorLoadNV
        | Op::RawAccessChainNV => operands.skip(2).take(1),
        Op::Variable => operands.skip(3),
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => operands.skip(4),
        Op::AccessChain
        | Op::InBoundsAccessChain
        | Op::PtrAccessChain
        | Op::InBoundsPtrAccessChain
        | Op::ImageTexelPointer
        | Op::FunctionCall
        | Op::CopyObject
        | Op::Select
        | Op::Phi
        | Op::PtrEqual
        | Op::PtrNotEqual
        | Op::PtrDiff
        | Op::Bitcast => operands.skip(2),
        op if ATOMICS.contains(&(op as u32)) => operands.skip(2),
        Op::CooperativeMatrixMulAddKHR => operands.take(0),
        Op::CooperativeMatrixReduceNV => operands.skip(4),
        Op::UntypedArrayLengthKHR => operands.skip(3).take(1),
        op if is_of_an_extension(op) => operands,
        _ => operands.take(0),
    }
}
