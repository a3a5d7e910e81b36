//! Runs one dispatch: lends its bindings to a native kernel or the interpreter, and reports what
//! they found.
//!
//! Bindings that overlap in memory share one region, so no byte is lent twice.

use alloc::{format, vec::Vec};
use core::{ops::Range, ptr::NonNull};
use tidegate_core::backend::Origin;
use tidegate_core::{Access, Addressing, Filter, Format, ImageDesc, Numeric, Sampler};
use tidegate_interpreter::{
    self as interpreter, Binding, Contents, Encoding, Launch, Outcome, Region, Slot, Touch,
    Touched, Undefined,
};

use super::Device;
use super::bytes::Start;
use super::engine::Standing;
use super::kernel::{Code, Kernel};
use super::recording::{self, Dispatch, Groups, Recording};
use super::resource::Place;
use crate::checker::{contract, history::Use};
use crate::finding::{Finding, FindingKind};
use crate::native::{NativeCall, Panic};
use crate::ranges::{overlap, rebase};
use crate::table::Id;
use crate::text::Printable;

const DISPATCH_NS: u64 = 500;
/// The device's speed, in the interpreter's steps.
const STEPS_PER_NS: u64 = 1000;

/// Bytes that one or more bindings cover.
struct Span {
    block: Id,
    /// Where `first` lies in the block.
    offset: u64,
    first: Start,
    addresses: Range<u64>,
    /// Whether any of its bindings may be written.
    writable: bool,
}

/// A dispatch's bindings as the interpreter takes them, in the order of the recording.
#[derive(Default)]
struct Lent {
    bindings: Vec<Binding>,
    spans: Vec<Span>,
    any_undefined: bool,
}

/// Lists that are kept, empty, from one dispatch to the next.
#[derive(Default)]
pub(super) struct Scratch {
    lent: Lent,
    regions: Vec<Region<'static>>,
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
        let Scratch { mut lent, mut regions } = core::mem::take(&mut self.scratch);
        self.lend(recorded, &mut lent)?;
        regions.extend(lent.spans.iter().map(Span::region));
        let mut undefined = Undefined::default();
        if lent.any_undefined {
            self.note_undefined(recorded, &lent, &regions, &mut undefined);
        }
        let (push, seed) = (&recording.push[dispatch.push.clone()], self.chooser.noise().next());
        let launch = Launch {
            push,
            seed,
            settings: self.settings.checks,
            ..Launch::new(groups, &lent.bindings)
        };
        let kernel = self.kernels.get(dispatch.kernel)?;
        let report =
            |finding: Finding| self.findings.report(self.streams.locate(finding.at(origin)));
        let (took_ns, Outcome { touched, printed, unprinted, .. }, panic) =
            run(kernel, &launch, &mut regions, &mut undefined, declared_ns, report);
        if let Some(panic) = panic.filter(|_| self.panic.is_none()) {
            let text = panic.downcast_ref::<alloc::string::String>().map(|text| &**text);
            let text = text.or(panic.downcast_ref().copied()).unwrap_or("(no message)");
            let message = format!("kernel `{}` panicked: {text}", kernel.name.printable());
            let finding = self.streams.locate(Finding::new(FindingKind::Panic, message).at(origin));
            self.panic = Some((panic, finding));
        }
        self.findings.debug.add(printed, unprinted, self.settings.echoes);
        if lent.any_undefined {
            self.note_defined(recorded, &lent, &regions, &undefined);
        }
        let conflict = |touched| self.check_shared(recorded, &lent, touched, origin, standing);
        if let Some(finding) = touched.iter().find_map(conflict) {
            self.findings.report(self.streams.locate(finding));
        }
        lent.bindings.clear();
        lent.spans.clear();
        regions.clear();
        self.scratch = Scratch { lent, regions };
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
            Finding::new(FindingKind::UninitializedRead, message).on(bytes)
        } else if let Err(rule) = contract::groups(&self.settings.profile.info, groups) {
            Finding::breach("an indirect dispatch", rule)
        } else {
            return Some(groups);
        };
        self.findings.report(self.streams.locate(finding.at(origin)));
        None
    }

    fn lend(&mut self, recorded: &[recording::Binding], lent: &mut Lent) -> Option<()> {
        lent.any_undefined = false;
        for recording::Binding { slot, resource, range, access, sampler } in recorded {
            let (mut addresses, mut image) = (0..0, None);
            if let Some(id) = *resource {
                let resource = self.resources.get_mut(id)?;
                let Place { block, offset, start } = resource.place?;
                if resource.undefined.meets(range) {
                    lent.any_undefined = true;
                    resource.expose(range, self.blocks.get_mut(block)?, &mut self.chooser);
                }
                if *access != Access::Read && resource.may_be_untouched {
                    self.blocks.get_mut(block)?.untouched.remove_roughly(&rebase(range, 0, offset));
                    resource.may_be_untouched = *range != (0..resource.bytes);
                }
                let (first, offset) =
                    (Start(NonNull::new(start.at(range.start))?), offset + range.start);
                (addresses, image) =
                    (rebase(range, 0, start.0.addr().get() as u64), resource.image);
                let writable = *access != Access::Read;
                lent.cover(Span { block, offset, first, addresses: addresses.clone(), writable });
            }
            let (set, binding) = (slot.set().into(), slot.binding().into());
            lent.bindings.push(Binding {
                slot: Slot::Descriptor { set, binding, element: 0 },
                region: 0,
                range: addresses,
                writable: *access != Access::Read,
                traced: *access == Access::Shared,
                image: image.map(texels),
                sampler: sampler.map(sampling),
            });
        }
        for Binding { region, range, .. } in
            lent.bindings.iter_mut().filter(|one| !one.range.is_empty())
        {
            *region = lent.spans.iter().position(|span| span.addresses.contains(&range.start))?;
            *range = rebase(range, lent.spans[*region].addresses.start, 0);
        }
        Some(())
    }

    fn note_undefined(
        &self,
        recorded: &[recording::Binding],
        lent: &Lent,
        regions: &[Region<'_>],
        undefined: &mut Undefined,
    ) {
        for (recorded, binding) in recorded.iter().zip(&lent.bindings) {
            let Some(resource) = recorded.resource.and_then(|id| self.resources.get(id)) else {
                continue;
            };
            let parts = resource.undefined.within(&recorded.range);
            let first = regions[binding.region].position + binding.range.start;
            parts.for_each(|part| {
                undefined.mark_unwritten(rebase(&part, recorded.range.start, first))
            });
        }
    }

    fn note_defined(
        &mut self,
        recorded: &[recording::Binding],
        lent: &Lent,
        regions: &[Region<'_>],
        undefined: &Undefined,
    ) {
        for (recorded, binding) in recorded.iter().zip(&lent.bindings) {
            let resource = recorded.resource.and_then(|id| self.resources.get_mut(id));
            let Some(resource) = resource.filter(|_| recorded.access != Access::Read) else {
                continue;
            };
            resource.undefined.remove(&recorded.range);
            let bound = rebase(&binding.range, 0, regions[binding.region].position);
            for hole in undefined.holes(bound.clone()) {
                resource.undefined.insert(rebase(&hole.bytes, bound.start, recorded.range.start));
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
        let range = rebase(&touched.range, 0, span.offset);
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
    /// Adds `span`, which swallows every span that it overlaps.
    fn cover(&mut self, mut span: Span) {
        let meets = |a: &Span, b: &Span| !overlap(&a.addresses, &b.addresses).is_empty();
        while let Some(index) = self.spans.iter().position(|other| meets(other, &span)) {
            let other = self.spans.swap_remove(index);
            let end = span.addresses.end.max(other.addresses.end);
            let writable = span.writable || other.writable;
            if other.addresses.start < span.addresses.start {
                span = other;
            }
            (span.addresses.end, span.writable) = (end, writable);
        }
        self.spans.push(span);
    }
}

impl Span {
    fn region(&self) -> Region<'static> {
        let range = rebase(&self.addresses, self.addresses.start, 0);
        // SAFETY: spans are disjoint unions of checked ranges of live resources. Those stay alive while
        // the device is locked for the dispatch, at whose end the regions are dropped.
        let bytes = unsafe {
            match self.writable {
                true => Contents::Writable(self.first.slice(&range)),
                false => Contents::ReadOnly(core::slice::from_raw_parts(
                    self.first.at(0),
                    range.end as usize,
                )),
            }
        };
        Region { bytes, position: self.addresses.start }
    }
}

/// Returns how long the kernel takes, what it accessed through shared bindings, and what it printed.
fn run(
    kernel: &Kernel,
    launch: &Launch<'_>,
    regions: &mut [Region<'_>],
    undefined: &mut Undefined,
    declared_ns: Option<u64>,
    mut report: impl FnMut(Finding),
) -> (u64, Outcome, Option<Panic>) {
    let declared_ns = declared_ns.or(kernel.declared_ns);
    match &kernel.code {
        Code::Native(body) => {
            let outcome = NativeCall::run(
                body,
                launch,
                regions,
                undefined,
                &kernel.constants,
                kernel.workgroup_size,
            );
            outcome
                .faults
                .iter()
                .for_each(|(kind, text)| report(Finding::in_kernel(&kernel.name, *kind, text)));
            (
                declared_ns.unwrap_or(DISPATCH_NS).saturating_add(outcome.spent_ns),
                Outcome { touched: outcome.touched, ..Outcome::default() },
                outcome.panic,
            )
        }
        Code::Spirv(program) => {
            let mut outcome = program.run(launch, regions, undefined);
            outcome.faults.drain(..).for_each(|it| report(Finding::of_fault(&kernel.name, it)));
            (declared_ns.unwrap_or(DISPATCH_NS + outcome.steps / STEPS_PER_NS), outcome, None)
        }
    }
}

fn texels(desc: ImageDesc) -> interpreter::Image {
    let format = desc.format();
    let channel_bytes = (format.texel_bytes() / format.channels()) as u8;
    let encoding = match format.numeric() {
        Numeric::Uint => Encoding::Uint,
        Numeric::Sint => Encoding::Sint,
        _ if format == Format::Rgba8Snorm => Encoding::Snorm,
        _ if channel_bytes == 1 => Encoding::Unorm,
        _ => Encoding::Float,
    };
    interpreter::Image {
        extent: desc.extent(),
        channels: format.channels() as u8,
        channel_bytes,
        encoding,
    }
}

fn sampling(sampler: Sampler) -> interpreter::Sampler {
    let addressing = match sampler.addressing() {
        Addressing::Repeat => interpreter::Addressing::Repeat,
        Addressing::MirroredRepeat => interpreter::Addressing::MirroredRepeat,
        Addressing::ClampToZero => interpreter::Addressing::ClampToZero,
        _ => interpreter::Addressing::ClampToEdge,
    };
    let linear = sampler.filter() == Filter::Linear;
    interpreter::Sampler { linear, addressing: [addressing; 3], unnormalized: false }
}
