//! Barriers, fences and atomics.

use spirv::{MemorySemantics, Op};

use super::{Decoder, builder::Scalar, module::Ins, pointer::Root};
use crate::{
    code::{Atomic, Class, Combine, Operation, Scope, ZERO},
    error::{Result, malformed, unsupported},
    math::Math,
};

impl Decoder<'_> {
    pub(super) fn synchronization(&mut self, ins: Ins<'_>) -> Result<bool> {
        let update = |math| Atomic::Update(Combine { math, wide: false });
        let atomic = match ins.op {
            Op::MemoryBarrier => return self.fence(ins, 0).map(|()| true),
            Op::ControlBarrier => {
                self.fence(ins, 1)?;
                self.attribute(None)?;
                let scope = self.scope(ins, 0)?.unwrap_or(Scope::Subgroup);
                self.build.emit(Operation::Barrier(scope), &[], &[]);
                return Ok(true);
            }
            Op::AtomicLoad => Atomic::Load,
            Op::AtomicStore => Atomic::Store,
            Op::AtomicExchange => Atomic::Exchange,
            Op::AtomicCompareExchange => Atomic::CompareExchange,
            Op::AtomicIIncrement | Op::AtomicIAdd => update(Math::Add),
            Op::AtomicIDecrement | Op::AtomicISub => update(Math::Sub),
            Op::AtomicSMin => update(Math::SMin),
            Op::AtomicUMin => update(Math::UMin),
            Op::AtomicSMax => update(Math::SMax),
            Op::AtomicUMax => update(Math::UMax),
            Op::AtomicAnd => update(Math::And),
            Op::AtomicOr => update(Math::Or),
            Op::AtomicXor => update(Math::Xor),
            Op::AtomicFAddEXT => update(Math::FAdd),
            _ => return Ok(false),
        };
        self.atomic(ins, atomic).map(|()| true)
    }

    /// `None` is a single invocation.
    fn scope(&self, ins: Ins<'_>, at: usize) -> Result<Option<Scope>> {
        Ok(match spirv::Scope::from_u32(self.constant(ins.word(at)?)?) {
            Some(spirv::Scope::Invocation) => None,
            Some(spirv::Scope::Subgroup) => Some(Scope::Subgroup),
            Some(spirv::Scope::Workgroup) => Some(Scope::Workgroup),
            _ => Some(Scope::Device),
        })
    }

    /// Emits the fence that the scope at `at` and the semantics after it ask for.
    fn fence(&mut self, ins: Ins<'_>, at: usize) -> Result<()> {
        let semantics = MemorySemantics::from_bits_retain(self.constant(ins.word(at + 1)?)?);
        let releasing = MemorySemantics::RELEASE
            | MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        let classes = u8::from(semantics.contains(MemorySemantics::UNIFORM_MEMORY))
            << Class::Buffer as u8
            | u8::from(semantics.contains(MemorySemantics::WORKGROUP_MEMORY))
                << Class::Shared as u8
            | u8::from(semantics.contains(MemorySemantics::IMAGE_MEMORY)) << Class::Image as u8;
        if let Some(scope) = self.scope(ins, at)?.filter(|_| semantics.intersects(releasing)) {
            self.build.emit(Operation::Fence { scope, classes }, &[], &[]);
        }
        Ok(())
    }

    fn atomic(&mut self, ins: Ins<'_>, mut atomic: Atomic) -> Result<()> {
        let at = if ins.op == Op::AtomicStore { 0 } else { 2 };
        let pointer = self.pointer(ins.word(at)?)?;
        let Root::Memory(variable) = pointer.root else {
            return malformed("an atomic needs a buffer, an image or shared memory");
        };
        let num = pointer.at.ty.num()?;
        if num.bits < 32 {
            return unsupported(format_args!("{}-bit atomics", num.bits));
        }
        if let Atomic::Update(combine) = &mut atomic {
            combine.wide = num.bits == 64;
        }
        let unused = Scalar::word(ZERO);
        let (value, comparator) = match ins.op {
            Op::AtomicLoad => (unused, unused),
            Op::AtomicIIncrement | Op::AtomicIDecrement => (self.build.bits(num, 1), unused),
            Op::AtomicCompareExchange => (self.scalar(ins, 6)?, self.scalar(ins, 7)?),
            _ => (self.scalar(ins, at + 3)?, unused),
        };
        self.fence(ins, at + 1)?;
        self.attribute(pointer.name)?;
        let writes = ins.op != Op::AtomicLoad;
        let address = self.address(variable, pointer.at.offset, (num.bits / 8) as u8, writes)?;
        let args = [&[self.offset_of(&pointer)][..], &value.regs, &comparator.regs].concat();
        let old = self.build.compute::<2>(Operation::Atomic(address, atomic), &args);
        if ins.op == Op::AtomicStore { Ok(()) } else { self.define(ins, &old[..num.words()]) }
    }
}
