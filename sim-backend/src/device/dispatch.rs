//! Runs one dispatch: lends its bindings to a native kernel or the interpreter, and reports what
//! they found.
//!
//! Bindings that overlap in memory share one region, so no byte is lent twice.

use alloc::{format, vec::Vec};
use core::ops::Range;
use tidegate_core::Access;
use tidegate_core::backend::Origin;

use super::Device;
use super::engine::Standing;
use super::kernel::Code;
use super::recording::{self, Dispatch, Groups, Recording};
use super::resource::Place;
use crate::checker::{contract, history::Use};
use crate::finding::Finding;
use crate::interpreter::{Binding, Launch, Region, Touch, Touched};
use crate::native::NativeCall;
use crate::ranges::{Ranges, overlap, rebase};
use crate::table::Id;

const DISPATCH_NS: u64 = 500;
/// The device's speed, in the interpreter's steps.
const STEPS_PER_NS: u64 = 1000;

/// Bytes of a block that one or more bindings cover.
struct Span {
    block: Id,
    bytes: Range<u64>,
    first: *mut u8,
}

/// A dispatch's bindings as the interpreter takes them, in the order of the recording.
struct Lent {
    bindings: Vec<Binding>,
    spans: Vec<Span>,
    any_undefined: bool,
}

impl Device {
    /// Returns how long it takes; `None` if something that it needs was destroyed.
    pub(super) fn dispatch(
        &mut self,
        recording: &Recording,
        dispatch: &Dispatch,
        origin: Origin,
        standing: &Standing,
        declared_ns: Option<u64>,
    ) -> Option<u64> {
        let groups = self.groups(dispatch.groups, origin).filter(|groups| !groups.contains(&0))?;
        let recorded = &recording.bindings[dispatch.bindings.clone()];
        let lent = self.lend(recorded)?;
        let mut regions = self.regions(recorded, &lent);
        let (kernel, push) =
            (self.kernels.get(dispatch.kernel)?, &recording.push[dispatch.push.clone()]);
        let (seed, checks) = (self.chooser.noise().next(), &self.settings.checks);
        let launch = Launch { groups, push, bindings: &lent.bindings, seed, checks };
        let declared_ns = declared_ns.or(kernel.declared_ns);
        let mut report = |kind, text: &str, bytes, details| {
            let message = format!("in kernel `{}`, {text}", kernel.name.escape_debug());
            let finding = Finding { bytes, kernel: details, ..Finding::new(kind, message) };
            self.findings.report(self.streams.locate(finding.at(origin)));
        };
        let (took_ns, touched) = match &kernel.code {
            Code::Native(body) => {
                let size = kernel.workgroup_size;
                let outcome = NativeCall::run(body, &launch, &mut regions, &kernel.constants, size);
                outcome.faults.iter().for_each(|(kind, text)| report(*kind, text, None, None));
                (
                    declared_ns.unwrap_or(DISPATCH_NS).saturating_add(outcome.spent_ns),
                    outcome.touched,
                )
            }
            Code::Spirv(program) => {
                let outcome = program.run(&launch, &mut regions);
                for found in &outcome.findings {
                    report(found.kind, &found.message, found.bytes.clone(), Some(found.clone()));
                }
                (declared_ns.unwrap_or(DISPATCH_NS + outcome.steps / STEPS_PER_NS), outcome.touched)
            }
        };
        if lent.any_undefined {
            self.note_defined(recorded, &lent, &regions);
        }
        let conflict = |touched| self.check_shared(recorded, &lent, touched, origin, standing);
        if let Some(finding) = touched.iter().find_map(conflict) {
            self.findings.report(self.streams.locate(finding));
        }
        Some(took_ns)
    }

    fn groups(&mut self, groups: Groups, origin: Origin) -> Option<[u32; 3]> {
        let (id, offset) = match groups {
            Groups::Direct(groups) => return Some(groups),
            Groups::Indirect(id, offset) => (id, offset),
        };
        let resource = self.resources.get(id)?;
        // SAFETY: the twelve bytes were checked to lie in this live buffer.
        let words = unsafe { resource.place?.start.at(offset).cast::<[u32; 3]>().read_unaligned() };
        let groups = words.map(u32::from_le);
        let finding = if let Some(bytes) = resource.undefined.within(&(offset..offset + 12)).next()
        {
            let message =
                format!("the grid in bytes {bytes:?} of {} holds no value", resource.name());
            Finding::new(crate::KernelFindingKind::UninitializedRead, message).on(bytes)
        } else if let Err(rule) = contract::groups(&self.settings.profile.info, groups) {
            Finding::breach("an indirect dispatch", rule)
        } else {
            return Some(groups);
        };
        self.findings.report(self.streams.locate(finding.at(origin)));
        None
    }

    fn lend(&mut self, recorded: &[recording::Binding]) -> Option<Lent> {
        let mut lent = Lent {
            bindings: Vec::with_capacity(recorded.len()),
            spans: Vec::with_capacity(recorded.len()),
            any_undefined: false,
        };
        for binding in recorded {
            let mut described = describe(binding);
            if let Some(id) = binding.resource {
                let resource = self.resources.get(id)?;
                let Place { block, offset, start } = resource.place?;
                lent.any_undefined |= resource.undefined.within(&binding.range).next().is_some();
                described.image = resource.image;
                described.range = rebase(&binding.range, 0, offset);
                if binding.access != Access::Read {
                    self.blocks.get_mut(block)?.untouched.remove_roughly(&described.range);
                }
                let first = start.at(binding.range.start);
                lent.add(described.clone(), Span { block, bytes: described.range, first });
            } else {
                lent.bindings.push(described);
            }
        }
        for binding in lent.bindings.iter_mut().filter(|binding| !binding.range.is_empty()) {
            binding.range = rebase(&binding.range, lent.spans[binding.region].bytes.start, 0);
        }
        Some(lent)
    }

    fn regions<'a>(&self, recorded: &[recording::Binding], lent: &Lent) -> Vec<Region<'a>> {
        let region = |span: &Span| {
            let length = (span.bytes.end - span.bytes.start) as usize;
            // SAFETY: spans are disjoint unions of checked ranges of live resources, which stay alive
            // while the device is locked for this dispatch.
            let bytes = unsafe { core::slice::from_raw_parts_mut(span.first, length) };
            Region { bytes, undefined: Vec::new() }
        };
        let mut regions: Vec<_> = lent.spans.iter().map(region).collect();
        for (recorded, binding) in
            recorded.iter().zip(&lent.bindings).filter(|_| lent.any_undefined)
        {
            let Some(resource) = recorded.resource.and_then(|id| self.resources.get(id)) else {
                continue;
            };
            let parts = resource.undefined.within(&recorded.range);
            let parts = parts.map(|part| rebase(&part, recorded.range.start, binding.range.start));
            let undefined = &mut regions[binding.region].undefined;
            let merged: Ranges = undefined.drain(..).chain(parts).collect();
            undefined.extend(merged.within(&(0..u64::MAX)));
        }
        regions
    }

    fn note_defined(
        &mut self,
        recorded: &[recording::Binding],
        lent: &Lent,
        regions: &[Region<'_>],
    ) {
        for (recorded, binding) in recorded.iter().zip(&lent.bindings) {
            let resource = recorded.resource.and_then(|id| self.resources.get_mut(id));
            let Some(resource) = resource.filter(|_| recorded.access != Access::Read) else {
                continue;
            };
            resource.undefined.remove(&recorded.range);
            let left =
                regions[binding.region].undefined.iter().map(|part| overlap(part, &binding.range));
            for part in left.filter(|part| !part.is_empty()) {
                resource.undefined.insert(rebase(&part, binding.range.start, recorded.range.start));
            }
        }
    }

    fn check_shared(
        &mut self,
        recorded: &[recording::Binding],
        lent: &Lent,
        touched: &Touched,
        by: Origin,
        standing: &Standing,
    ) -> Option<Finding> {
        let span = lent.spans.get(touched.region)?;
        let access = match touched.touch {
            Touch::Read => Access::Read,
            Touch::Atomic => Access::Shared,
            Touch::Write => Access::Write,
        };
        let new = Use { lane: standing.queue, position: standing.position, access, by };
        let settled = self.engine.settled(&self.order.host.finished);
        let range = rebase(&touched.range, 0, span.bytes.start);
        let check = &mut self.blocks.get_mut(span.block)?.check;
        let clash = check.shared_touch(&range, new, &standing.known, &settled)?;
        let holds = |binding: &Binding| {
            binding.region == touched.region && binding.range.contains(&touched.range.start)
        };
        let resource =
            self.resources.get(recorded[lent.bindings.iter().position(holds)?].resource?)?;
        Some(clash.on(&resource.name(), resource.place?.offset))
    }
}

impl Lent {
    /// Adds a binding whose range is `span`, which swallows every span that it overlaps.
    fn add(&mut self, mut binding: Binding, mut span: Span) {
        let mut index = 0;
        while let Some(other) = self.spans.get(index) {
            if other.block != span.block || overlap(&other.bytes, &span.bytes).is_empty() {
                index += 1;
                continue;
            }
            let other = self.spans.remove(index);
            if other.bytes.start < span.bytes.start {
                (span.bytes.start, span.first) = (other.bytes.start, other.first);
            }
            span.bytes.end = span.bytes.end.max(other.bytes.end);
            for earlier in self.bindings.iter_mut().filter(|earlier| earlier.region != usize::MAX) {
                match earlier.region.cmp(&index) {
                    core::cmp::Ordering::Less => {}
                    core::cmp::Ordering::Equal => earlier.region = usize::MAX,
                    core::cmp::Ordering::Greater => earlier.region -= 1,
                }
            }
        }
        binding.region = usize::MAX;
        self.bindings.push(binding);
        for merged in self.bindings.iter_mut().filter(|merged| merged.region == usize::MAX) {
            merged.region = self.spans.len();
        }
        self.spans.push(span);
    }
}

/// The binding without its memory.
fn describe(binding: &recording::Binding) -> Binding {
    let (set, number) = (binding.slot.set().into(), binding.slot.binding().into());
    let (claim, sampler) = (binding.access, binding.sampler);
    Binding { set, binding: number, region: 0, range: 0..0, claim, image: None, sampler }
}
