//! Turns a litmus program into SPIR-V, for workgroups of eight and subgroups of four.
//!
//! With atomics, the verdict depends on which write each one reads, so the accesses take turns. The turn
//! is handed on by plain stores to `turn`, which order nothing; their own races are to be ignored.
//! Workgroups take their letters from a ticket, so that each waits only for those that have started.

use std::collections::HashMap;

use spirv::{
    BuiltIn, Decoration, ImageOperands, MemoryAccess, MemorySemantics as Semantics, Op,
    StorageClass,
};

use super::notation::{Action, IMAGE, Model, SHARED, Scope, Step, VARIABLES};
use super::writer::{Module, emit, string};

/// The bindings after those of [`VARIABLES`].
pub const TURN: usize = VARIABLES.len();
const TICKET: usize = TURN + 1;
/// A word for each invocation, where it stores what it has read.
pub const SINK: usize = TURN + 2;

impl Module {
    fn image_type(&mut self) -> u32 {
        let word = self.integer(4);
        self.declare(Op::TypeImage, &[word, 1, 0, 0, 0, 2, spirv::ImageFormat::R32ui as u32])
    }

    /// The variable through which `binding` is an array of integers of this many bytes.
    fn variable(&mut self, binding: usize, bytes: u32) -> u32 {
        if let Some(&id) = self.variables.get(&(binding, bytes)) {
            return id;
        }
        let (name, class) = VARIABLES.get(binding).copied().unwrap_or(("turn", Semantics::empty()));
        let item = self.integer(bytes);
        let id = if class == SHARED {
            let length = self.word(4);
            let array = self.declare(Op::TypeArray, &[item, length]);
            self.global(StorageClass::Workgroup, array)
        } else if class == IMAGE {
            let image = self.image_type();
            self.global(StorageClass::UniformConstant, image)
        } else {
            let (array, block) = (self.id(), self.id());
            emit(&mut self.globals, Op::TypeRuntimeArray, &[array, item]);
            emit(&mut self.globals, Op::TypeStruct, &[block, array]);
            self.decorate(array, Decoration::ArrayStride, &[bytes]);
            self.decorate(block, Decoration::Block, &[]);
            emit(
                &mut self.decorations,
                Op::MemberDecorate,
                &[block, 0, Decoration::Offset as u32, 0],
            );
            if name == "member" {
                emit(
                    &mut self.decorations,
                    Op::MemberDecorate,
                    &[block, 0, Decoration::Coherent as u32],
                );
            }
            self.global(StorageClass::StorageBuffer, block)
        };
        if class != SHARED {
            self.decorate(id, Decoration::DescriptorSet, &[0]);
            self.decorate(id, Decoration::Binding, &[binding as u32]);
        }
        match name {
            "coherent" | "coherent_image" => self.decorate(id, Decoration::Coherent, &[]),
            "volatile" => self.decorate(id, Decoration::Volatile, &[]),
            _ => {}
        }
        emit(&mut self.names, Op::Name, &[vec![id], string(name)].concat());
        self.variables.insert((binding, bytes), id);
        id
    }

    fn coordinates(&mut self, x: u32) -> u32 {
        let (word, zero) = (self.integer(4), self.word(0));
        let pair = self.declare(Op::TypeVector, &[word, 2]);
        self.value(Op::CompositeConstruct, pair, &[x, zero])
    }

    fn pointer(&mut self, binding: usize, bytes: u32, index: u32) -> u32 {
        let (variable, item, zero) =
            (self.variable(binding, bytes), self.integer(bytes), self.word(0));
        let (op, class, path) = match VARIABLES.get(binding).map(|known| known.1) {
            Some(SHARED) => (Op::AccessChain, StorageClass::Workgroup, vec![variable, index]),
            Some(IMAGE) => (
                Op::ImageTexelPointer,
                StorageClass::Image,
                vec![variable, self.coordinates(index), zero],
            ),
            _ => (Op::AccessChain, StorageClass::StorageBuffer, vec![variable, zero, index]),
        };
        let pointer = self.declare(Op::TypePointer, &[class as u32, item]);
        self.value(op, pointer, &path)
    }

    /// Waits for this turn, does `work`, and hands the turn on.
    fn take_turn(&mut self, turn: u32, work: impl FnOnce(&mut Self)) {
        let (word, zero, device) = (self.integer(4), self.word(0), self.scope(Scope::Device));
        let (pointer, own, next) =
            (self.pointer(TURN, 4, zero), self.word(turn), self.word(turn + 1));
        let (header, merge) = (self.id(), self.id());
        self.act(Op::Branch, &[header]);
        self.act(Op::Label, &[header]);
        let current = self.value(Op::AtomicLoad, word, &[pointer, device, zero]);
        let waits = self.compute(Op::ULessThan, current, own);
        self.act(Op::LoopMerge, &[merge, header, 0]);
        self.act(Op::BranchConditional, &[waits, header, merge]);
        self.act(Op::Label, &[merge]);
        work(self);
        self.act(Op::Store, &[pointer, next]);
    }

    /// The workgroup's number in the order of starting.
    fn ticket(&mut self, me: u32) -> u32 {
        let (word, zero, one) = (self.integer(4), self.word(0), self.word(1));
        let (device, workgroup) = (self.scope(Scope::Device), self.scope(Scope::Workgroup));
        let (held, counter) =
            (self.global(StorageClass::Workgroup, word), self.pointer(TICKET, 4, zero));
        let is_first = self.compute(Op::IEqual, me, zero);
        self.when(is_first, |this| {
            let ticket = this.value(Op::AtomicIAdd, word, &[counter, device, zero, one]);
            this.act(Op::AtomicStore, &[held, workgroup, zero, ticket]);
        });
        let order = self.semantics(Semantics::ACQUIRE_RELEASE | SHARED);
        self.act(Op::ControlBarrier, &[workgroup, workgroup, order]);
        self.value(Op::AtomicLoad, word, &[held, workgroup, zero])
    }

    /// The optional operands of a plain access.
    fn access_operands(&mut self, step: &Step) -> Vec<u32> {
        let (available, visible, nonprivate) = match step.class() {
            IMAGE => (
                ImageOperands::MAKE_TEXEL_AVAILABLE.bits(),
                ImageOperands::MAKE_TEXEL_VISIBLE.bits(),
                ImageOperands::NON_PRIVATE_TEXEL.bits(),
            ),
            _ => (
                MemoryAccess::MAKE_POINTER_AVAILABLE.bits(),
                MemoryAccess::MAKE_POINTER_VISIBLE.bits(),
                MemoryAccess::NON_PRIVATE_POINTER.bits(),
            ),
        };
        let made = if step.action == Action::Write { available } else { visible };
        match step.scope {
            Some(scope) => vec![made | nonprivate, self.scope(scope)],
            None if step.is_private => vec![],
            None => vec![nonprivate],
        }
    }

    /// Emits an access that writes `value`, or expects it; returns what it reads.
    fn access(&mut self, step: &Step, value: u32, expected: u32) -> Option<u32> {
        let bytes = step.bytes.len() as u32;
        let (item, index) = (self.integer(bytes), self.word(step.bytes.start / bytes));
        let (value, expected) = (self.number(bytes, value), self.number(bytes, expected));
        if step.action.is_atomic() {
            let (scope, semantics) =
                (self.scope(step.scope.unwrap()), self.semantics(step.semantics));
            let (pointer, relaxed) = (self.pointer(step.variable, bytes, index), self.word(0));
            let (op, rest) = match step.action {
                Action::Load => (Op::AtomicLoad, vec![]),
                Action::Add => (Op::AtomicIAdd, vec![value]),
                Action::Store => {
                    self.act(Op::AtomicStore, &[pointer, scope, semantics, value]);
                    return None;
                }
                _ => (Op::AtomicCompareExchange, vec![relaxed, value, expected]),
            };
            return Some(self.value(op, item, &[vec![pointer, scope, semantics], rest].concat()));
        }
        let operands = self.access_operands(step);
        if step.class() == IMAGE {
            let (image_type, variable) = (self.image_type(), self.variable(step.variable, 4));
            let (image, at) =
                (self.value(Op::Load, image_type, &[variable]), self.coordinates(index));
            if step.action == Action::Write {
                self.act(Op::ImageWrite, &[vec![image, at, value], operands].concat());
                return None;
            }
            let four = self.declare(Op::TypeVector, &[item, 4]);
            let texel = self.value(Op::ImageRead, four, &[vec![image, at], operands].concat());
            return Some(self.value(Op::CompositeExtract, item, &[texel, 0]));
        }
        let pointer = self.pointer(step.variable, bytes, index);
        if step.action == Action::Write {
            self.act(Op::Store, &[vec![pointer, value], operands].concat());
            return None;
        }
        Some(self.value(Op::Load, item, &[vec![pointer], operands].concat()))
    }

    fn synchronize(&mut self, step: &Step) {
        let (scope, semantics) = (self.scope(step.scope.unwrap()), self.semantics(step.semantics));
        match step.action {
            Action::Barrier(execution) => {
                let execution = self.scope(execution);
                self.act(Op::ControlBarrier, &[execution, scope, semantics]);
            }
            _ => self.act(Op::MemoryBarrier, &[scope, semantics]),
        }
    }

    fn sink(&mut self, me: u32, value: u32, bytes: usize) {
        let (word, pointer) = (self.integer(4), self.pointer(SINK, 4, me));
        let value = if bytes == 4 { value } else { self.value(Op::UConvert, word, &[value]) };
        self.act(Op::Store, &[pointer, value]);
    }
}

pub fn assemble(steps: &[Step], model: Model) -> Vec<u32> {
    let mut module = Module::default();
    let (void, word) = (module.declare(Op::TypeVoid, &[]), module.integer(4));
    let signature = module.declare(Op::TypeFunction, &[void]);
    let (main, first_block) = (module.value(Op::Function, void, &[0, signature]), module.id());
    module.act(Op::Label, &[first_block]);

    let [zero, one, four, eight] = [0, 1, 4, 8].map(|value| module.word(value));
    let subgroup = module.built_in(BuiltIn::SubgroupId, word);
    let lane = module.built_in(BuiltIn::SubgroupLocalInvocationId, word);
    let first_lane = module.compute(Op::IMul, subgroup, four);
    let local = module.compute(Op::IAdd, first_lane, lane);
    let takes_turns = steps.iter().any(|step| step.action.is_atomic());
    assert!(
        !takes_turns || steps.is_sorted_by_key(Step::workgroup),
        "a workgroup would wait for a later one"
    );
    let workgroup = if takes_turns {
        module.ticket(local)
    } else {
        let triple = module.declare(Op::TypeVector, &[word, 3]);
        let id = module.built_in(BuiltIn::WorkgroupId, triple);
        module.value(Op::CompositeExtract, word, &[id, 0])
    };
    let first_invocation = module.compute(Op::IMul, workgroup, eight);
    let me = module.compute(Op::IAdd, first_invocation, local);
    let own_bit = module.compute(Op::ShiftLeftLogical, one, me);

    // What each word of a buffer or an image holds, so that a compare-and-swap can be made to succeed.
    let mut held: HashMap<(usize, u32), u32> = HashMap::new();
    let mut turns = 0..;
    for (value, step) in (1..).zip(steps) {
        // Subgroups take their turns one by one.
        let splits = takes_turns && step.action.is_access();
        let parts = (0..8).map(|subgroup| step.who & 0xf << (4 * subgroup)).filter(|&who| who != 0);
        for who in if splits { parts.collect() } else { vec![step.who] } {
            let held = held.entry((step.variable, step.bytes.start)).or_default();
            let expected = *held + u32::from(step.action == Action::Fail);
            match step.action {
                Action::Add => *held += value * who.count_ones(),
                action if action.writes() => *held = value,
                _ => {}
            }
            let work = |module: &mut Module| match step.action {
                Action::Fence | Action::Barrier(_) => module.synchronize(step),
                _ => {
                    let read = module.access(step, value, expected).filter(|_| !step.is_unused);
                    read.into_iter().for_each(|read| module.sink(me, read, step.bytes.len()));
                }
            };
            let mask = module.word(who);
            let bit = module.compute(Op::BitwiseAnd, mask, own_bit);
            let takes_part = module.compute(Op::INotEqual, bit, zero);
            module.when(takes_part, |module| match splits {
                true => module.take_turn(turns.next().unwrap(), work),
                false => work(module),
            });
        }
    }
    module.act(Op::Return, &[]);
    module.act(Op::FunctionEnd, &[]);
    module.finish(main, model)
}
