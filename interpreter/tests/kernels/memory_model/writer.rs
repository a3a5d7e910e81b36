//! Writes a SPIR-V module of one function, with unsigned integers as its only numbers.

use std::collections::HashMap;

use spirv::{BuiltIn, Capability, Decoration, MemorySemantics as Semantics, Op, StorageClass};

use super::notation::{Model, Scope};

pub fn emit(section: &mut Vec<u32>, op: Op, operands: &[u32]) {
    section.push((operands.len() as u32 + 1) << 16 | op as u32);
    section.extend(operands);
}

pub fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(text.len() / 4 * 4 + 4, 0);
    crate::words(&bytes)
}

#[derive(Default)]
pub struct Module {
    pub names: Vec<u32>,
    pub decorations: Vec<u32>,
    pub globals: Vec<u32>,
    body: Vec<u32>,
    last_id: u32,
    /// Types and constants.
    declared: HashMap<(Op, Vec<u32>), u32>,
    /// By binding and width.
    pub variables: HashMap<(usize, u32), u32>,
    interface: Vec<u32>,
}

impl Module {
    pub fn id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    pub fn declare(&mut self, op: Op, operands: &[u32]) -> u32 {
        if let Some(&id) = self.declared.get(&(op, operands.to_vec())) {
            return id;
        }
        let (id, mut words) = (self.id(), operands.to_vec());
        words.insert(usize::from(op == Op::Constant), id);
        emit(&mut self.globals, op, &words);
        self.declared.insert((op, operands.to_vec()), id);
        id
    }

    pub fn integer(&mut self, bytes: u32) -> u32 {
        self.declare(Op::TypeInt, &[8 * bytes, 0])
    }

    pub fn number(&mut self, bytes: u32, value: u32) -> u32 {
        let operands = [self.integer(bytes), value, 0];
        self.declare(Op::Constant, &operands[..if bytes == 8 { 3 } else { 2 }])
    }

    pub fn word(&mut self, value: u32) -> u32 {
        self.number(4, value)
    }

    pub fn scope(&mut self, scope: Scope) -> u32 {
        self.word(match scope {
            Scope::Subgroup => spirv::Scope::Subgroup,
            Scope::Workgroup => spirv::Scope::Workgroup,
            Scope::QueueFamily => spirv::Scope::QueueFamily,
            Scope::Device => spirv::Scope::Device,
        } as u32)
    }

    pub fn semantics(&mut self, semantics: Semantics) -> u32 {
        let both = Semantics::ACQUIRE | Semantics::RELEASE;
        let merged = (semantics - both) | Semantics::ACQUIRE_RELEASE;
        self.word(if semantics.contains(both) { merged } else { semantics }.bits())
    }

    pub fn decorate(&mut self, id: u32, decoration: Decoration, operands: &[u32]) {
        emit(&mut self.decorations, Op::Decorate, &[&[id, decoration as u32], operands].concat());
    }

    pub fn global(&mut self, class: StorageClass, pointee: u32) -> u32 {
        let (pointer, id) = (self.declare(Op::TypePointer, &[class as u32, pointee]), self.id());
        emit(&mut self.globals, Op::Variable, &[pointer, id, class as u32]);
        self.interface.push(id);
        id
    }

    pub fn act(&mut self, op: Op, operands: &[u32]) {
        emit(&mut self.body, op, operands);
    }

    pub fn value(&mut self, op: Op, of_type: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.act(op, &[&[of_type, id], operands].concat());
        id
    }

    pub fn compute(&mut self, op: Op, left: u32, right: u32) -> u32 {
        let is_test = matches!(op, Op::INotEqual | Op::IEqual | Op::ULessThan);
        let of_type = if is_test { self.declare(Op::TypeBool, &[]) } else { self.integer(4) };
        self.value(op, of_type, &[left, right])
    }

    pub fn built_in(&mut self, which: BuiltIn, of_type: u32) -> u32 {
        let variable = self.global(StorageClass::Input, of_type);
        self.decorate(variable, Decoration::BuiltIn, &[which as u32]);
        self.value(Op::Load, of_type, &[variable])
    }

    pub fn when(&mut self, condition: u32, then: impl FnOnce(&mut Self)) {
        let (taken, merge) = (self.id(), self.id());
        self.act(Op::SelectionMerge, &[merge, 0]);
        self.act(Op::BranchConditional, &[condition, taken, merge]);
        self.act(Op::Label, &[taken]);
        then(self);
        self.act(Op::Branch, &[merge]);
        self.act(Op::Label, &[merge]);
    }

    pub fn finish(mut self, main: u32, model: Model) -> Vec<u32> {
        use Capability::*;
        let mut words = vec![spirv::MAGIC_NUMBER, 0x0001_0500, 0, self.id(), 0];
        let mut capabilities = vec![Shader, GroupNonUniform, Int8, Int16, Int64, Int64Atomics];
        capabilities.extend([StorageBuffer8BitAccess, StorageBuffer16BitAccess]);
        let mut memory_model = spirv::MemoryModel::GLSL450;
        if model == Model::Vulkan {
            capabilities.extend([VulkanMemoryModel, VulkanMemoryModelDeviceScope]);
            memory_model = spirv::MemoryModel::Vulkan;
        }
        capabilities
            .into_iter()
            .for_each(|which| emit(&mut words, Op::Capability, &[which as u32]));
        emit(&mut words, Op::MemoryModel, &[0, memory_model as u32]);
        let entry = vec![spirv::ExecutionModel::GLCompute as u32, main];
        emit(&mut words, Op::EntryPoint, &[entry, string("main"), self.interface].concat());
        emit(
            &mut words,
            Op::ExecutionMode,
            &[main, spirv::ExecutionMode::LocalSize as u32, 8, 1, 1],
        );
        [words, self.names, self.decorations, self.globals, self.body].concat()
    }
}
