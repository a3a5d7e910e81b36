//! Pointers and access chains.
//!
//! Calls are inlined, so the variable behind most pointers is known here and only an offset is left
//! for run time. A pointer that is chosen or stored becomes two words: a view and an offset, or a
//! device address.

use alloc::{rc::Rc, string::String};
use spirv::{Decoration, Op, StorageClass};

use super::{
    Decoder, Item, Value,
    module::{Id, Ins},
    numbers::Scalar,
    types::{Cursor, Layout, Num, Shape, Ty},
};
use crate::code::{Home, Initial, POISON, Reg, ZERO};
use crate::error::{Result, malformed, unsupported};
use crate::math::{FAR, Form, Math};
use crate::race::{Class, Scope};

#[derive(Clone)]
pub enum Root {
    /// A function or private variable whose words are named by slots.
    Slots {
        variable: Id,
        first: usize,
        len: usize,
    },
    /// One that is pinned.
    Registers {
        first: Reg,
        len: u32,
    },
    /// A built-in.
    Input(Rc<[Reg]>),
    Memory(Memory),
    /// An array of descriptors, before its index.
    Descriptors(u32),
    /// A device address.
    Address([Reg; 2]),
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub view: Reg,
    /// `None` if it is chosen at run time.
    pub variable: Option<u32>,
    pub class: Class,
}

#[derive(Clone)]
pub struct Pointer {
    pub root: Root,
    pub at: Cursor,
    /// Added to the cursor's offset at run time. The last term is kept apart, since an access
    /// saves the addition when either is the same in all lanes.
    pub dynamic: [Reg; 2],
    pub name: Option<u32>,
    /// For a block without an instance name, the name of its first member; the others follow.
    member_names: Option<u32>,
    /// No index has been applied yet.
    whole: bool,
}

impl Pointer {
    pub fn new(root: Root, ty: Ty, layout: Layout) -> Self {
        let at = Cursor::new(ty, layout);
        Self { root, at, dynamic: [ZERO; 2], name: None, member_names: None, whole: true }
    }
}

impl Decoder<'_> {
    pub(super) fn pointers(&mut self, ins: Ins<'_>) -> Result<bool> {
        let regs = match ins.op {
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain => {
                let (mut pointer, mut indices) = (self.pointer(ins.word(2)?)?, ins.rest(3));
                if matches!(ins.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain) {
                    let (stride, element) =
                        (self.pointer_stride(ins.word(2)?, &pointer), self.scalar(ins, 3)?);
                    self.step(&mut pointer, element, stride)?;
                    indices = ins.rest(4);
                }
                let chain = ins.word(1)?;
                indices.iter().try_for_each(|&index| self.descend(&mut pointer, chain, index))?;
                self.items.insert(ins.word(1)?, Item::Pointer(pointer));
                return Ok(true);
            }
            Op::ConvertUToPtr => {
                self.build.convert(self.scalar(ins, 2)?, Num::int(64), Form::Unsigned).regs.into()
            }
            Op::ConvertPtrToU => {
                let (address, to) = (self.pointer_words(ins.word(2)?)?, self.result_num(ins)?);
                super::flatten(&[self.build.convert(address, to, Form::Unsigned)])
            }
            Op::PtrEqual | Op::PtrNotEqual => {
                let both = [self.pointer_words(ins.word(2)?)?, self.pointer_words(ins.word(3)?)?];
                [self
                    .build
                    .math(if ins.op == Op::PtrEqual { Math::Eq } else { Math::Ne }, &both)
                    .low()]
                .into()
            }
            Op::PtrDiff => {
                let [a, b] = [self.pointer_words(ins.word(2)?)?, self.pointer_words(ins.word(3)?)?];
                let pointer = self.pointer(ins.word(2)?)?;
                let distance = match pointer.root {
                    Root::Address(_) => self.build.math(Math::Sub, &[a, b]),
                    _ => Scalar::word(self.build.narrow(Math::Sub, &[a.regs[1], b.regs[1]])),
                };
                let stride = self.pointer_stride(ins.word(2)?, &pointer);
                let elements = self.build.math_bits(Math::SDiv, distance, stride.into());
                super::flatten(&[self.build.convert(elements, self.result_num(ins)?, Form::Signed)])
            }
            _ => return Ok(false),
        };
        self.define(ins, &regs).map(|()| true)
    }

    pub(super) fn pointer(&self, id: Id) -> Result<Pointer> {
        match self.item(id)? {
            Item::Pointer(pointer) => Ok(pointer.clone()),
            _ => malformed(format_args!("%{id} is not a pointer to a variable")),
        }
    }

    /// The type that a pointer type points to.
    pub(super) fn pointee(&self, ty: Id) -> Result<Ty> {
        match self.module.pointer_types.get(&ty) {
            Some(&(_, pointee)) => self.ty(pointee),
            None => malformed(format_args!("%{ty} is not a pointer type")),
        }
    }

    /// The distance to the next of the things that a pointer points to.
    fn pointer_stride(&self, id: Id, pointer: &Pointer) -> u32 {
        let ty =
            self.module.result_types.get(&id).filter(|_| pointer.at.layout == Layout::Explicit);
        let stride = ty.and_then(|&ty| self.module.decoration(ty, None, Decoration::ArrayStride));
        stride.unwrap_or(pointer.at.ty.bytes)
    }

    /// A pointer to a whole variable, which is called `description` if it has no name.
    pub(super) fn pointer_to(
        &mut self,
        id: Id,
        root: Root,
        ty: Ty,
        layout: Layout,
        description: String,
    ) -> Pointer {
        let (module, own) = (self.module, self.module.name(id, None));
        let mut pointer = Pointer::new(root, ty, layout);
        pointer.at.coherent = module.is_coherent(id, None);
        if own.is_none() {
            self.name_members(&mut pointer, &description);
        }
        pointer.name = Some(self.add_name((id, None), &description));
        pointer
    }

    fn name_members(&mut self, pointer: &mut Pointer, description: &str) {
        if let Shape::Struct { id, members } = &pointer.at.ty.shape {
            self.spent += members.len();
            pointer.member_names = Some(self.build.sites.names.len() as u32);
            for index in 0..members.len() as u32 {
                let name =
                    self.affordable(self.module.name(*id, Some(index)).unwrap_or(description));
                self.build.sites.add_name(name);
            }
        }
    }

    /// Each variable has one name, however often its function is inlined.
    fn add_name(&mut self, key: (Id, Option<u32>), description: &str) -> u32 {
        if let Some(&name) = self.names.get(&key) {
            return name;
        }
        let name = self.affordable(self.module.name(key.0, key.1).unwrap_or(description));
        let name = self.build.sites.add_name(name);
        self.names.insert(key, name);
        name
    }

    fn affordable<'n>(&mut self, name: &'n str) -> &'n str {
        // Past the budget the next instruction fails, so the text no longer matters.
        if self.spend(1 + name.len() / 4).is_ok() { name } else { "" }
    }

    pub(super) fn memory_of(&mut self, variable: u32) -> Memory {
        let class = self.variables[variable as usize].class;
        Memory { view: self.build.constant(variable), variable: Some(variable), class }
    }

    /// An item that can cross an edge or be stored: a pointer to memory becomes its two words.
    pub(super) fn portable(&mut self, id: Id) -> Result<Item> {
        let Item::Pointer(pointer) = self.item(id)?.clone() else { return self.item(id).cloned() };
        let regs = match pointer.root {
            Root::Address(_) => {
                let offset = self.full_offset(&pointer);
                self.displaced(&pointer, offset)
            }
            Root::Memory(memory) => {
                self.escaped.extend(memory.variable);
                self.escaped_coherent |= pointer.at.coherent;
                [memory.view, self.full_offset(&pointer)]
            }
            _ => return Ok(Item::Pointer(pointer)),
        };
        Ok(Item::Value(Value { ty: self.address_type.clone(), regs: regs.into() }))
    }

    fn pointer_words(&mut self, id: Id) -> Result<Scalar> {
        self.portable(id)?.value()?.components().map(|parts| parts[0])
    }

    /// The pointer of type `ty` that two words stand for.
    pub(super) fn pointer_from(&mut self, ty: Id, [first, second]: [Reg; 2]) -> Result<Pointer> {
        let pointee = self.pointee(ty)?;
        let (class, layout) = match StorageClass::from_u32(self.module.pointer_types[&ty].0) {
            Some(StorageClass::PhysicalStorageBuffer) => {
                return Ok(Pointer::new(Root::Address([first, second]), pointee, Layout::Explicit));
            }
            Some(StorageClass::StorageBuffer | StorageClass::Uniform) => {
                (Class::Buffer, Layout::Explicit)
            }
            Some(StorageClass::Workgroup) => {
                let has_blocks = self
                    .variables
                    .iter()
                    .any(|it| matches!(it.home, Home::Shared { block: true, .. }));
                self.spend(self.variables.len() / 16)?;
                (Class::Shared, if has_blocks { Layout::Explicit } else { Layout::Natural })
            }
            _ => {
                return unsupported(
                    "pointers chosen at run time to other than buffers and shared memory",
                );
            }
        };
        let variable =
            self.build.known(first).filter(|&index| (index as usize) < self.variables.len());
        let mut pointer =
            Pointer::new(Root::Memory(Memory { view: first, variable, class }), pointee, layout);
        (pointer.dynamic[1], pointer.whole, pointer.at.coherent) =
            (second, false, self.escaped_coherent);
        Ok(pointer)
    }

    /// The address at the root of `pointer`, plus `offset`.
    pub(super) fn displaced(&mut self, pointer: &Pointer, offset: Reg) -> [Reg; 2] {
        let Root::Address(base) = pointer.root else { return [ZERO; 2] };
        let terms = [base, [offset, ZERO]].map(|regs| Scalar::new(Num::int(64), &regs));
        self.build.math(Math::Add, &terms).regs
    }

    /// Moves a pointer by a signed number of elements.
    fn step(&mut self, pointer: &mut Pointer, element: Scalar, stride: u32) -> Result<()> {
        let element = self.build.convert(element, Num::int(64), Form::Signed);
        let distance = self.build.math_bits(Math::Mul, element, stride.into());
        match &mut pointer.root {
            Root::Address(base) => {
                *base =
                    self.build.math(Math::Add, &[Scalar::new(distance.num, base), distance]).regs;
            }
            Root::Memory(_) => {
                let before = self.full_offset(pointer);
                let sum = self
                    .build
                    .math(Math::Add, &[Scalar::new(distance.num, &[before, ZERO]), distance]);
                let (stray, poison) = (
                    self.build.with_constant(Math::Eq, before, POISON),
                    self.build.constant(POISON),
                );
                let stray = self.build.narrow(Math::Or, &[stray, sum.regs[1]]);
                pointer.dynamic =
                    [ZERO, self.build.narrow(Math::Select, &[stray, poison, sum.low()])];
                pointer.at.offset = 0;
            }
            _ => return malformed("OpPtrAccessChain needs a buffer or shared memory"),
        }
        Ok(())
    }

    fn descend(&mut self, pointer: &mut Pointer, chain: Id, index: Id) -> Result<()> {
        if let Shape::Struct { id, .. } = pointer.at.ty.shape {
            let member = self.constant(index)?;
            pointer.at = pointer.at.part(member)?;
            pointer.name = match (pointer.member_names.take(), &pointer.root) {
                (Some(first), _) => Some(first + member),
                (None, Root::Address(_)) if pointer.whole => {
                    Some(self.add_name((id, Some(member)), "a pointer"))
                }
                (None, _) => pointer.name,
            };
            pointer.whole = false;
            return Ok(());
        }
        let may_differ = [chain, index].iter().any(|&id| self.module.is_non_uniform(id));
        let index = self.components(index)?[0];
        let [low, high] = self.build.widen(index, Form::Unsigned);
        let poison = self.build.constant(POISON);
        let short = self.build.narrow(Math::Select, &[high, poison, low]);
        if let Root::Descriptors(variable) = pointer.root {
            // VUID-RuntimeSpirv-None-10148
            let cause =
                "an index of descriptors that differs between lanes and lacks `nonuniformEXT`";
            let short = if may_differ { short } else { self.uniform(short, cause) };
            return self.choose_descriptor(pointer, variable, short);
        }
        let (element, stride) = pointer.at.elements()?;
        // Where the variable's own bounds catch a stray index, the offset is kept for the report.
        let (math, count) = match (&pointer.at.ty.shape, &pointer.root) {
            (Shape::Array { len: None, .. }, Root::Address(_)) => {
                (pointer.at, pointer.whole) = (element, false);
                return self.step(pointer, index, stride);
            }
            (Shape::Array { len: None, .. }, _) => (Math::Reach, FAR),
            (Shape::Array { .. }, Root::Memory(_)) if pointer.whole => (Math::Reach, FAR),
            _ => (Math::Scale, pointer.at.ty.parts()),
        };
        (pointer.at, pointer.whole) = (element, false);
        let count = count.min(FAR / stride.max(1));
        let limits = [count, stride].map(|n| self.build.constant(n));
        let mut distance = self.build.narrow(math, &[short, limits[0], limits[1]]);
        let mut constant = 0;
        match (self.build.known(distance), self.build.split_sum(distance)) {
            (Some(known), _) if known != POISON => (distance, constant) = (ZERO, known),
            (_, Some((rest, by))) if self.build.most(distance) < FAR => {
                (distance, constant) = (rest, by)
            }
            _ => {}
        }
        pointer.at.offset = pointer.at.offset.saturating_add(constant);
        if distance != ZERO {
            pointer.dynamic = [self.offset_of(pointer), distance];
        }
        Ok(())
    }

    /// An element that is not bound gives the view of the array itself, which is empty.
    fn choose_descriptor(
        &mut self,
        pointer: &mut Pointer,
        variable: u32,
        index: Reg,
    ) -> Result<()> {
        let Shape::Array { element, len, .. } = &pointer.at.ty.clone().shape else {
            return malformed("an array of descriptors was expected");
        };
        let memory = self.memory_of(variable);
        let [first, bound] = [Initial::FirstElement(variable), Initial::Elements(variable)]
            .map(|it| self.build.given(it));
        let count = self.build.with_constant(Math::UMin, bound, len.unwrap_or(u32::MAX));
        let (inside, view) = (
            self.build.narrow(Math::ULt, &[index, count]),
            self.build.narrow(Math::Add, &[first, index]),
        );
        let view = self.build.narrow(Math::Select, &[inside, view, memory.view]);
        (pointer.root, pointer.at.ty) = (Root::Memory(Memory { view, ..memory }), element.clone());
        Ok(())
    }

    /// The whole of a pointer's offset that is known only at run time.
    pub(super) fn offset_of(&mut self, pointer: &Pointer) -> Reg {
        self.build.narrow(Math::AddSaturating, &pointer.dynamic)
    }

    pub(super) fn full_offset(&mut self, pointer: &Pointer) -> Reg {
        let dynamic = self.offset_of(pointer);
        self.build.with_constant(Math::AddSaturating, dynamic, pointer.at.offset)
    }
}

/// What the optional operands of an access say.
#[derive(Clone, Copy)]
pub struct Operands {
    /// Zero if they do not say.
    pub alignment: u32,
    pub volatile: bool,
    pub private: bool,
    /// Where the access makes itself available or visible.
    pub scope: Scope,
}

impl Operands {
    pub const NONE: Self =
        Self { alignment: 0, volatile: false, private: true, scope: Scope::Invocation };
}
