//! Barriers, fences and atomics.

use spirv::{MemorySemantics, Op};

use super::{Decoder, module::Ins, numbers::Scalar};
use crate::code::{Address, Atomic, Combine, Effect, Operation, ZERO};
use crate::error::{Result, malformed, unsupported};
use crate::math::Math;
use crate::race::{Access, Class, Kind, Scope, Semantics, Sync};

impl Decoder<'_> {
    pub(super) fn synchronization(&mut self, ins: Ins<'_>) -> Result<bool> {
        let update = |math| (Kind::AtomicUpdate, Effect::Update(Combine { math, wide: false }));
        let (kind, effect) = match ins.op {
            Op::MemoryBarrier => {
                let semantics = self.semantics(ins, 0, 1)?;
                self.syncs.insert(Sync::Fence(semantics));
                self.build.emit(Operation::Fence(semantics), &[], &[], 0);
                return Ok(true);
            }
            Op::ControlBarrier => {
                let (scope, semantics) = (self.scope(ins, 0)?, self.semantics(ins, 1, 2)?);
                let (scope, site) =
                    (scope.clamp(Scope::Subgroup, Scope::Workgroup), self.build.sites.here());
                self.syncs.insert(Sync::Barrier(scope, semantics));
                self.build.emit(Operation::Barrier(scope, semantics), &[], &[], site);
                return Ok(true);
            }
            Op::AtomicLoad => (Kind::AtomicRead, Effect::Load),
            Op::AtomicStore => (Kind::AtomicWrite, Effect::Exchange),
            Op::AtomicExchange => (Kind::AtomicUpdate, Effect::Exchange),
            Op::AtomicCompareExchange => (Kind::CompareExchange, Effect::CompareExchange),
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
            Op::AtomicFMinEXT => update(Math::FMin),
            Op::AtomicFMaxEXT => update(Math::FMax),
            _ => return Ok(false),
        };
        self.atomic(ins, kind, effect).map(|()| true)
    }

    pub(super) fn scope(&self, ins: Ins<'_>, at: usize) -> Result<Scope> {
        Ok(match spirv::Scope::from_u32(self.constant(ins.word(at)?)?) {
            Some(spirv::Scope::Invocation) => Scope::Invocation,
            Some(spirv::Scope::Subgroup) => Scope::Subgroup,
            Some(spirv::Scope::Workgroup) => Scope::Workgroup,
            _ => Scope::Device,
        })
    }

    fn semantics(&self, ins: Ins<'_>, scope_at: usize, at: usize) -> Result<Semantics> {
        let flags = MemorySemantics::from_bits_retain(self.constant(ins.word(at)?)?);
        let both = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        let class = |flag, class: Class| u8::from(flags.contains(flag)) << class as u8;
        Ok(Semantics {
            scope: self.scope(ins, scope_at)?,
            classes: class(MemorySemantics::UNIFORM_MEMORY, Class::Buffer)
                | class(MemorySemantics::WORKGROUP_MEMORY, Class::Shared)
                | class(MemorySemantics::IMAGE_MEMORY, Class::Image),
            acquire: flags.intersects(both | MemorySemantics::ACQUIRE),
            release: flags.intersects(both | MemorySemantics::RELEASE),
            make_available: flags.contains(MemorySemantics::MAKE_AVAILABLE),
            make_visible: flags.contains(MemorySemantics::MAKE_VISIBLE),
        })
    }

    fn atomic(&mut self, ins: Ins<'_>, kind: Kind, effect: Effect) -> Result<()> {
        let at = if ins.op == Op::AtomicStore { 0 } else { 2 };
        let pointer = self.pointer(ins.word(at)?)?;
        let num = pointer.at.ty.num()?;
        let effect = match (effect, num.bits, num.float && !num.bfloat) {
            _ if pointer.at.ty.parts() > 0 => return unsupported("atomics on vectors"),
            (Effect::Update(combine), 16, true) => Effect::UpdateHalf(combine.math),
            (Effect::Update(combine), 64, _) => Effect::Update(Combine { wide: true, ..combine }),
            (_, 32 | 64, _) | (_, 16, true) => effect,
            _ => return unsupported(format_args!("these {}-bit atomics", num.bits)),
        };
        let unused = Scalar::word(ZERO);
        let (value, comparator) = match ins.op {
            Op::AtomicLoad => (unused, unused),
            Op::AtomicIIncrement | Op::AtomicIDecrement => (self.build.bits(num, 1), unused),
            Op::AtomicCompareExchange => (self.scalar(ins, 6)?, self.scalar(ins, 7)?),
            _ => (self.scalar(ins, at + 3)?, unused),
        };
        let semantics = self.semantics(ins, at + 1, at + 2)?;
        let unequal = if kind == Kind::CompareExchange {
            self.semantics(ins, at + 1, at + 3)?
        } else {
            semantics
        };
        let (words, bytes) = (self.words_behind(&pointer.at)?, num.bits as u8 / 8);
        let reached = self.reach(&pointer, &words, bytes, kind, 0)?;
        let Some(offset) = pointer.at.offset.checked_sub(reached.rebased) else {
            return malformed("an atomic's pointer has no place");
        };
        let class = reached.class;
        self.syncs.extend([semantics, unequal].map(|semantics| Sync::Atomic(class, semantics)));
        let access = Access { class, kind, private: false, scope: semantics.scope, is_seed: false };
        let site = self.build.sites.site(pointer.name, "", bytes, Some(access));
        let dynamic = self.build.narrow(Math::AddSaturating, &reached.args[1..]);
        let args = [[reached.args[0], dynamic], value.regs, comparator.regs];
        let operation =
            Operation::Atomic(Address { offset, bytes, may_race: true }, self.atomics.len() as u32);
        self.atomics.push(Atomic { effect, semantics, unequal });
        let old = self.build.compute::<2>(operation, args.as_flattened(), site);
        if ins.op == Op::AtomicStore { Ok(()) } else { self.define(ins, &old[..num.words()]) }
    }
}
