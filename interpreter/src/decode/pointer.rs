//! Variables, access chains, loads and stores.
//!
//! Calls are inlined, so the variable behind every pointer is known here and only the offset is left
//! for run time. An invocation's own variables live in registers.

use alloc::{format, rc::Rc, string::String, vec::Vec};
use spirv::Op;

use super::{
    Decoder, Item,
    builder::Role,
    image::Texture,
    module::{Id, Ins},
    types::{Cursor, Layout, Shape, Ty},
};
use crate::{
    code::{Address, Home, Operation, POISON, Reg, ZERO},
    error::{Result, malformed},
    math::Math,
};

#[derive(Clone)]
pub enum Root {
    /// A function or private variable.
    Registers { first: Reg, len: u32 },
    /// A built-in.
    Input(Rc<[Reg]>),
    /// An index into the variables in memory.
    Memory(u32),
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
    pub(super) fn memory(&mut self, ins: Ins<'_>) -> Result<bool> {
        match ins.op {
            Op::Variable => self.local_variable(ins)?,
            Op::AccessChain | Op::InBoundsAccessChain => {
                let mut pointer = self.pointer(ins.word(2)?)?;
                for &index in ins.rest(3) {
                    self.descend(&mut pointer, index)?;
                }
                self.items.insert(ins.word(1)?, Item::Pointer(pointer));
            }
            Op::Load => {
                let pointer = self.pointer(ins.word(2)?)?;
                if let Some(texture) = Texture::behind(&pointer) {
                    self.items.insert(ins.word(1)?, Item::Texture(texture));
                } else {
                    let regs = self.load(&pointer)?;
                    self.define(ins, &regs)?;
                }
            }
            Op::Store => self.store(ins.word(0)?, &self.value(ins.word(1)?)?.regs)?,
            Op::CopyMemory => {
                let regs = self.load(&self.pointer(ins.word(1)?)?)?;
                self.store(ins.word(0)?, &regs)?;
            }
            Op::ArrayLength => self.array_length(ins)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn pointer(&self, id: Id) -> Result<Pointer> {
        match self.item(id)? {
            Item::Pointer(pointer) => Ok(pointer.clone()),
            _ => malformed(format_args!("%{id} is not a pointer to a variable")),
        }
    }

    /// The type that an instruction's result points to.
    pub(super) fn pointee(&self, ins: Ins<'_>) -> Result<Ty> {
        match &self.ty(ins.word(0)?)?.shape {
            Shape::Pointer(pointee) => Ok(pointee.clone()),
            _ => malformed(format_args!("the type of Op{:?} is not a pointer", ins.op)),
        }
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
        if let (None, Shape::Struct { id, members }) = (own, &pointer.at.ty.shape) {
            pointer.member_names = Some(self.sites.names.len() as u32);
            for index in 0..members.len() as u32 {
                self.add_name(module.name(*id, Some(index)).unwrap_or(&description));
            }
        }
        pointer.name = Some(self.add_name(own.unwrap_or(&description)));
        pointer
    }

    fn add_name(&mut self, name: &str) -> u32 {
        self.spent += 1 + name.len() / 4;
        // Past the budget the next instruction fails, so the text no longer matters.
        let affordable = self.spend(0).is_ok();
        self.sites.add_name(if affordable { name.into() } else { String::new() })
    }

    pub(super) fn local_variable(&mut self, ins: Ins<'_>) -> Result<()> {
        let (id, ty) = (ins.word(1)?, self.pointee(ins)?);
        ty.weight()?;
        let (first, len) = *self
            .locals
            .entry(id)
            .or_insert_with(|| (self.build.registers(Role::Pinned, ty.words as usize), ty.words));
        let root = Root::Registers { first, len };
        let pointer = self.pointer_to(id, root, ty, Layout::Words, format!("local %{id}"));
        self.items.insert(id, Item::Pointer(pointer));
        match ins.words.get(3) {
            Some(&initializer) => self.store(id, &self.value(initializer)?.regs),
            None => Ok(()),
        }
    }

    fn descend(&mut self, pointer: &mut Pointer, index: Id) -> Result<()> {
        let whole = core::mem::take(&mut pointer.whole);
        if let Shape::Struct { .. } = pointer.at.ty.shape {
            let member = self.constant(index)?;
            pointer.at = pointer.at.part(member)?;
            pointer.name = pointer.member_names.take().map(|first| first + member).or(pointer.name);
            return Ok(());
        }
        let [low, high] = self.components(index)?[0].regs;
        let poison = self.build.constant(POISON);
        let index = self.build.narrow(Math::Select, &[high, poison, low]);
        let (element, stride) = pointer.at.elements()?;
        // Where the variable's own bounds catch a stray index, the offset is kept for the report.
        let count = match (&pointer.at.ty.shape, &pointer.root) {
            (Shape::Array { len: None, .. }, _) => u32::MAX,
            (Shape::Array { .. }, Root::Memory(_)) if whole => u32::MAX,
            _ => pointer.at.ty.parts(),
        };
        let limits = [count.min(u32::MAX / stride.max(1)), stride].map(|n| self.build.constant(n));
        let distance = self.build.narrow(Math::Scale, &[index, limits[0], limits[1]]);
        pointer.at = element;
        match self.build.known(distance) {
            Some(known) if known != POISON => {
                pointer.at.offset = pointer.at.offset.saturating_add(known)
            }
            _ => pointer.dynamic = [self.offset_of(pointer), distance],
        }
        Ok(())
    }

    /// The whole of a pointer's offset that is known only at run time.
    pub(super) fn offset_of(&mut self, pointer: &Pointer) -> Reg {
        self.build.narrow(Math::AddSaturating, &pointer.dynamic)
    }

    /// Notes an access to a variable in memory.
    pub(super) fn address(
        &mut self,
        variable: u32,
        offset: u32,
        bytes: u8,
        write: bool,
    ) -> Result<Address> {
        let entry = &mut self.variables[variable as usize];
        if write && matches!(entry.home, Home::Push) {
            return malformed("a store to push constants");
        }
        entry.narrowest = Some(entry.narrowest.unwrap_or(u8::MAX).min(bytes));
        entry.written |= write;
        Ok(Address { variable, offset, bytes })
    }

    /// The offset and size of each word behind a pointer, in the units of its layout.
    fn words_behind(&mut self, pointer: &Pointer) -> Result<Vec<(u32, u8)>> {
        self.spend(pointer.at.ty.weight()?)?;
        if pointer.at.layout != Layout::Words || pointer.dynamic != [ZERO; 2] {
            self.attribute(pointer.name)?;
        }
        let mut words = Vec::new();
        if pointer.at.layout == Layout::Words {
            words
                .extend((0..pointer.at.ty.words).map(|i| (pointer.at.offset.saturating_add(i), 4)));
        } else {
            pointer.at.words(&mut words)?;
        }
        Ok(words)
    }

    fn load(&mut self, pointer: &Pointer) -> Result<Vec<Reg>> {
        let dynamic = self.offset_of(pointer);
        let words = self.words_behind(pointer)?;
        let load = |(offset, bytes)| {
            Ok(match pointer.root {
                Root::Registers { first, len } if dynamic == ZERO && offset < len => {
                    self.build.read_variable(first + offset)
                }
                Root::Registers { first, len } => {
                    let first = if len == 0 { ZERO } else { first };
                    self.build.compute::<1>(Operation::Pick { offset, len }, &[dynamic, first])[0]
                }
                Root::Input(ref regs) => {
                    let index = self.build.with_constant(Math::Add, dynamic, offset);
                    self.build.choose(index, regs)
                }
                Root::Memory(variable) => {
                    let address = self.address(variable, offset, bytes, false)?;
                    self.build.compute::<1>(Operation::Load(address), &pointer.dynamic)[0]
                }
            })
        };
        words.into_iter().map(load).collect()
    }

    pub(super) fn store(&mut self, pointer: Id, regs: &[Reg]) -> Result<()> {
        let pointer = self.pointer(pointer)?;
        let words = self.words_behind(&pointer)?;
        if words.len() != regs.len() {
            return malformed("a stored value does not fit its pointer");
        }
        let (dynamic, [first_term, last_term]) = (self.offset_of(&pointer), pointer.dynamic);
        for ((offset, bytes), &value) in words.into_iter().zip(regs) {
            match pointer.root {
                Root::Registers { first, len } if dynamic == ZERO && offset < len => {
                    self.build.write_variable(first + offset, value);
                }
                Root::Registers { first, len } => {
                    let first = if len == 0 { ZERO } else { first };
                    self.build.emit(
                        Operation::Place { offset, len },
                        &[],
                        &[dynamic, first, value],
                    );
                }
                Root::Input(_) => return malformed("a store to a built-in"),
                Root::Memory(variable) => {
                    let address = self.address(variable, offset, bytes, true)?;
                    self.build.emit(
                        Operation::Store(address),
                        &[],
                        &[first_term, last_term, value],
                    );
                }
            }
        }
        Ok(())
    }

    fn array_length(&mut self, ins: Ins<'_>) -> Result<()> {
        let pointer = self.pointer(ins.word(2)?)?;
        let Root::Memory(variable) = pointer.root else {
            return malformed("OpArrayLength needs a buffer");
        };
        let array = pointer.at.part(ins.word(3)?)?;
        let (_, stride) = array.elements()?;
        self.address(variable, 0, 4, false)?;
        let [bytes] = self.build.compute(Operation::Length { variable }, &[]);
        let end = self.build.with_constant(Math::UMax, bytes, array.offset);
        let rest = self.build.with_constant(Math::Sub, end, array.offset);
        let len = self.build.with_constant(Math::UDiv, rest, stride);
        self.define(ins, &[len])
    }
}
