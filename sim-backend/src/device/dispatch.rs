//! Runs one dispatch on a native kernel or the interpreter, and reports what they found.

use alloc::{borrow::Cow, format, string::String, vec::Vec};
use tidegate_core::Access;
use tidegate_core::backend::Origin;
use tidegate_interpreter::{FaultKind, Launch, Slot, Touch, Touched};

use super::host::undefined_finding;
use super::kernel::Code;
use super::{Device, Footprint};
use crate::contract;
use crate::finding::{Finding, FindingKind};
use crate::memory::{Kind, Memory};
use crate::native::NativeCall;
use crate::position::At;
use crate::ranges::rebase;
use crate::recording::{Binding, Dispatch, Groups};
use crate::text::{Printable, panic_message};

const DISPATCH_NS: u64 = 500;
/// The device's speed, in the interpreter's steps.
const STEPS_PER_NS: u64 = 1000;

impl Device {
    /// Runs the command `at` of its queue's submission `turn`. Returns how long it takes; `None` if
    /// it does nothing.
    pub(super) fn dispatch(
        &mut self,
        dispatch: &Dispatch,
        push: &[u8],
        recorded: &[Binding],
        (at, turn): (At, usize),
        declared_ns: Option<u64>,
    ) -> Option<u64> {
        let groups =
            self.groups(dispatch.groups, at.origin).filter(|groups| !groups.contains(&0))?;
        let mut recorded = Cow::Borrowed(recorded);
        if self.footprint == Footprint::Touched {
            let is_gone = |binding: &Binding| {
                binding.is_partial
                    && binding.resource.is_some_and(|id| self.memory.placed(id).is_none())
            };
            if recorded.iter().any(is_gone) {
                recorded.to_mut().retain(|binding| !is_gone(binding));
            }
        }
        if dispatch.reaches_all {
            recorded.to_mut().extend(self.memory.addressed().filter_map(|(address, id)| {
                let bytes = self.memory.placed(id)?.0.bytes;
                Some(Binding::buffer(Slot::Address(address), id, 0..bytes, Access::Write))
            }));
        }
        let lent =
            self.loan.begin(&recorded, &mut self.memory, self.footprint == Footprint::Touched);
        let ran = lent.and_then(|()| {
            self.run_kernel(dispatch, groups, push, &recorded, at.origin, declared_ns)
        });
        if let Some((_, touched)) = ran.as_ref().filter(|(_, touched)| !touched.is_empty()) {
            self.check_touched(&recorded, touched, at, turn);
        }
        self.loan.end();
        ran.map(|(took_ns, _)| took_ns)
    }

    fn groups(&mut self, groups: Groups, origin: Origin) -> Option<[u32; 3]> {
        let (id, offset) = match groups {
            Groups::Direct(groups) => return Some(groups),
            Groups::Indirect(id, offset) => (id, offset),
        };
        let (resource, place) = self.memory.placed(id)?;
        // SAFETY: the twelve bytes were checked to lie in this buffer, whose block lives.
        let words = unsafe { place.start.at(offset).cast::<[u32; 3]>().read_unaligned() };
        let groups = words.map(u32::from_le);
        let hole = self.memory.undefined.holes(place.positions(&(offset..offset + 12))).next();
        let finding = if let Some(hole) = hole {
            undefined_finding(
                &hole,
                "a dispatch takes its grid from",
                &resource.name(),
                place.position,
            )
        } else if let Err(rule) = contract::groups(&self.settings.profile.info, groups) {
            Finding::breach("an indirect dispatch", rule)
        } else {
            return Some(groups);
        };
        self.report(finding.at(origin));
        None
    }

    /// Returns how long the kernel takes, and what it accessed through traced bindings.
    #[inline]
    fn run_kernel(
        &mut self,
        dispatch: &Dispatch,
        groups: [u32; 3],
        push: &[u8],
        recorded: &[Binding],
        origin: Origin,
        declared_ns: Option<u64>,
    ) -> Option<(u64, Vec<Touched>)> {
        let (kernel, found) = (self.kernels.get(dispatch.kernel)?, &mut self.checker.found);
        let launch = Launch {
            name: (&kernel.name, origin.sequence as u32),
            first_group: dispatch.first_group,
            push,
            seed: self.chooser.noise().next(),
            settings: self.settings.checks,
            ..Launch::new(groups, &self.loan.bindings)
        };
        let (regions, undefined) = (&mut self.loan.regions, &mut self.memory.undefined);
        let (name, declared_ns) = (&kernel.name, declared_ns.or(kernel.declared_ns));
        let program = match &kernel.code {
            Code::Spirv(program) => program,
            Code::Native { body, constants, workgroup_size } => {
                let (outcome, panic) =
                    NativeCall::run(body, &launch, regions, undefined, constants, *workgroup_size);
                for (kind, text, binding) in outcome.faults {
                    let text = text + &whose_memory(&self.memory, recorded, binding);
                    found.push(Finding::in_kernel(name, kind, &text).at(origin));
                }
                if let Some(panic) = panic.filter(|_| self.panic.is_none()) {
                    let text = panic_message(&*panic);
                    let message = format!("kernel `{}` panicked: {text}", name.printable());
                    self.panic =
                        Some((panic, Finding::new(FindingKind::Panic, message).at(origin)));
                }
                let took_ns = declared_ns.unwrap_or(DISPATCH_NS).saturating_add(outcome.spent_ns);
                return Some((took_ns, outcome.touched));
            }
        };
        let outcome = program.run(&launch, regions, undefined);
        self.debug.add(outcome.printed, outcome.unprinted, self.settings.echoes);
        for mut fault in outcome.faults {
            if let Some(address) = fault.address.filter(|_| fault.kind == FaultKind::BadAddress) {
                fault.message =
                    format!("{}. {}", fault.message, self.memory.explain_address(address));
            }
            fault.message += &whose_memory(&self.memory, recorded, fault.binding);
            found.push(Finding::of_fault(name, fault).at(origin));
        }
        Some((declared_ns.unwrap_or(DISPATCH_NS + outcome.steps / STEPS_PER_NS), outcome.touched))
    }

    #[inline(never)]
    fn check_touched(&mut self, recorded: &[Binding], touched: &[Touched], at: At, turn: usize) {
        let queue = &self.queues.list[at.queue];
        let (mut known, settled) =
            (queue.pending[turn].known, self.queues.settled(self.checker.finished()));
        known[at.queue] = known[at.queue].max(queue.barrier_position);
        self.checker.begin_touches();
        for touched in touched {
            let Some(binding) = self.loan.binding_of(touched).map(|index| &recorded[index]) else {
                continue;
            };
            let Some((resource, place, block)) =
                binding.resource.and_then(|id| self.memory.placed_mut(id))
            else {
                continue;
            };
            let bytes = (touched, self.loan.regions[touched.region].position);
            if self.footprint == Footprint::Declared {
                self.checker.touch_shared(at, (resource, &place), bytes, [&known, &settled]);
                continue;
            }
            // Only now is it known what it uses by address, or through a partial binding.
            resource.last_use.set(at);
            block.last_use.set(at);
            if binding.is_partial && resource.kind != Kind::Buffer {
                let (range, layout) = (&binding.range, binding.layout);
                self.checker.expect_layout(at, (resource, &place), range, layout, false);
            }
            self.checker.touch(at, (resource, &place), bytes, binding.read);
            if touched.touch != Touch::Read {
                self.mirror_write(place.block, &rebase(&touched.range, 0, bytes.1));
            }
        }
    }
}

/// The sentence that names the buffer or image behind one of the `recorded` bindings, if any is meant.
fn whose_memory(memory: &Memory, recorded: &[Binding], index: Option<usize>) -> String {
    let sentence = |Binding { resource, range, .. }: &Binding| {
        let name = memory.resources.get((*resource)?)?.name();
        Some(format!(". That memory is bytes {range:?} of {name}"))
    };
    index.and_then(|index| sentence(&recorded[index])).unwrap_or_default()
}
