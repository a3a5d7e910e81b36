//! Checks a dispatch against its kernel and the device, straight into the log's draft.

use super::check_offset;
use crate::backend::{Abilities, Backend};
use crate::command::{Bindable, Binding, BufferSlice, DispatchRef, Size};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Filter, Sampler};
use crate::handle::{Buffer, Image};
use crate::info::Feature;
use crate::kernel::store::Kernels;
use crate::kernel::{Access, BindingKind, BindingLayout, ImageLayout, Slot};
use crate::memory::Memory;
use crate::order::log::{Log, Op, Use};
use core::ops::Range;

const AXES: [&str; 3] = ["max_groups on axis x", "max_groups on axis y", "max_groups on axis z"];

#[cfg_attr(target_pointer_width = "64", inline(always))]
pub(crate) fn draft_dispatch<B: Backend>(
    backend: &B,
    memory: &Memory<B>,
    kernels: &Kernels<B>,
    log: &mut Log,
    DispatchRef { header, bindings }: DispatchRef<'_>,
) -> Result<()> {
    let kernel = kernels.get(header.kernel)?;
    let (variant, layouts) = (kernels.variant(kernel.variant), kernels.bindings(kernel.variant));
    if header.overflowed {
        let template = "the dispatch has room for {allowed} bindings; see Dispatch::with_capacity";
        return Err(Error::invalid(template).with_amounts(0, bindings.len() as u64));
    }
    let groups = groups(backend, header.size, variant.shape.workgroup_size)?;
    let is_empty = matches!(groups, Some([0, _, _] | [_, 0, _] | [_, _, 0]));
    // Push constants for a kernel that takes none are ignored: an optimizer may have dropped them.
    if variant.identity.push_bytes > 0 {
        set_push(log.draft_payload(variant.identity.push_bytes.into()), header.push)?;
    }
    let mut binder = Binder { memory, backend, shortest: (!is_empty).into(), writes_host: false };
    let uses = log.draft_uses(layouts.len());
    binder.check_all(layouts, bindings, uses)?;
    if variant.shape.has_samplers && backend.has(Feature::Images) {
        binder.check_separate_sampler(layouts, uses)?;
    }
    let label = if header.label.is_empty() { kernel.label } else { header.label };
    let draft =
        log.set_draft(Op::Dispatch { variant: kernel.variant, groups }, label, layouts.len());
    (draft.cost_ns, draft.writes_host) = (header.cost_ns, binder.writes_host);
    match header.size {
        Size::Indirect(buffer, offset) if backend.has(Feature::IndirectDispatch) => {
            add_indirect_grid(memory, log, buffer, offset)?
        }
        _ if is_empty => _ = log.start_draft(Op::Marker, label, &[]),
        _ => {}
    }
    Ok(())
}

/// The workgroups on each axis; `None` if a buffer holds them.
#[cfg_attr(target_pointer_width = "64", inline(always))]
fn groups(
    backend: &impl Backend,
    size: Size,
    workgroup_size: [u32; 3],
) -> Result<Option<[u32; 3]>> {
    let groups = match size {
        Size::Groups(groups) => groups,
        Size::Invocations(mut counts) => {
            counts
                .iter_mut()
                .zip(workgroup_size)
                .for_each(|(n, size)| *n = n.div_ceil(size.max(1)));
            counts
        }
        Size::Indirect(..) => return backend.require(Feature::IndirectDispatch).map(|()| None),
    };
    for ((groups, limit), axis) in groups.iter().zip(&backend.info().max_groups).zip(&AXES) {
        Error::check_limit(axis, (*groups).into(), (*limit).into())?;
    }
    Ok(Some(groups))
}

#[inline]
fn set_push(payload: &mut [u8], push: &[u8]) -> Result<()> {
    let (asked, allowed) = (push.len() as u64, payload.len() as u64);
    let Some((front, padding)) =
        payload.split_at_mut_checked(push.len()).filter(|(_, rest)| rest.len() < 4)
    else {
        let template = "the kernel takes {allowed} bytes of push constants, not {asked}";
        return Err(Error::invalid(template).with_amounts(asked, allowed));
    };
    front.copy_from_slice(push);
    padding.iter_mut().for_each(|byte| *byte = 0);
    Ok(())
}

#[inline(never)]
fn add_indirect_grid<B: Backend>(
    memory: &Memory<B>,
    log: &mut Log,
    buffer: Buffer,
    offset: u64,
) -> Result<()> {
    let grid = memory.check_slice(buffer.slice(offset..).of_length(12)?, Access::Read)?;
    check_offset("an indirect grid", offset, 4)?;
    let count = log.uses(log.draft()).len() + 1;
    Error::check_limit("bindings", count as u64, log.max_uses() as u64)?;
    log.push_use(log.draft(), grid);
    Ok(())
}

/// An error about one binding. `template` starts with "binding {code}{name}".
#[cold]
fn at_binding(kind: ErrorKind, layout: &BindingLayout, template: &'static str) -> Error {
    const SETS: [&str; 4] = ["", " of set 1", " of set 2", " of set 3"];
    let set = SETS.get(usize::from(layout.slot.set())).unwrap_or(&" of a later set");
    Error::new(kind, template).with_code(layout.slot.binding().into()).with_name(set)
}

#[cold]
fn invalid(layout: &BindingLayout, template: &'static str) -> Error {
    at_binding(ErrorKind::Invalid, layout, template)
}

/// Turns the bindings of one dispatch into uses.
struct Binder<'a, B: Backend> {
    memory: &'a Memory<B>,
    backend: &'a B,
    /// 0 if the grid is empty, else 1: no empty range reaches a backend.
    shortest: u64,
    writes_host: bool,
}

/// Why a buffer cannot be bound. The error is built out of line, which keeps the loop short.
enum Misfit {
    Stale,
    OutOfBounds { size: u64 },
    Misaligned { alignment: u64 },
    Length { bytes: u64, longest: u64 },
    ReadOnly,
}

impl<B: Backend> Binder<'_, B> {
    /// Fills in `uses` from the bindings that were given, which are sorted as `layouts` are.
    #[inline(never)]
    fn check_all(
        &mut self,
        layouts: &[BindingLayout],
        given: &[(Slot, Binding)],
        uses: &mut [Use],
    ) -> Result<()> {
        let mut given = given.iter();
        for (layout, used) in layouts.iter().zip(uses) {
            let Some((_, Binding(given))) = given.find(|(slot, _)| *slot == layout.slot) else {
                return Err(invalid(layout, "binding {code}{name} is missing"));
            };
            let info = self.backend.info();
            let (slice, alignment, longest) = match (layout.kind, given) {
                (BindingKind::StorageBuffer, Bindable::Buffer(slice)) => {
                    (slice, info.storage_alignment, info.max_storage_range)
                }
                (BindingKind::UniformBuffer, Bindable::Buffer(slice)) => {
                    (slice, info.uniform_alignment, info.max_uniform_range)
                }
                _ if info.features.has(Feature::Images) => {
                    *used = self.check_other(layout, given)?;
                    continue;
                }
                _ => return Err(wrong_kind(layout)),
            };
            match self.check_buffer(slice, layout.access, alignment, longest) {
                Ok(range) => *used = Use::new(slice.buffer.0.id, range, layout.access),
                Err(misfit) => return Err(self.explain(misfit, layout, slice)),
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn check_buffer(
        &mut self,
        slice: &BufferSlice,
        access: Access,
        alignment: u64,
        longest: u64,
    ) -> Result<Range<u64>, Misfit> {
        let resource = self.memory.find(slice.buffer.0).ok_or(Misfit::Stale)?;
        let range =
            slice.try_within(resource.bytes).ok_or(Misfit::OutOfBounds { size: resource.bytes })?;
        let (bytes, mask) = (range.end - range.start, alignment.wrapping_sub(1) | 3);
        if range.start & mask != 0 {
            return Err(Misfit::Misaligned { alignment: mask + 1 });
        }
        if bytes > longest || bytes < self.shortest {
            return Err(Misfit::Length { bytes, longest });
        }
        if access != Access::Read && resource.is_host_visible() {
            if !resource.is_writable() {
                return Err(Misfit::ReadOnly);
            }
            self.writes_host = true;
        }
        Ok(range)
    }

    #[cold]
    fn explain(&self, misfit: Misfit, layout: &BindingLayout, slice: &BufferSlice) -> Error {
        let (kind, template, asked, allowed) = match misfit {
            Misfit::Stale => return self.memory.refusal(slice.buffer.0, "buffer"),
            Misfit::OutOfBounds { size } => return slice.refusal(size),
            Misfit::Misaligned { alignment } => {
                let template =
                    "binding {code}{name} is at offset {asked}, not a multiple of {allowed}";
                (ErrorKind::Invalid, template, slice.start, alignment)
            }
            Misfit::Length { bytes: 0, .. } => {
                (ErrorKind::Invalid, "binding {code}{name} is empty, but the grid is not", 0, 0)
            }
            Misfit::Length { bytes, longest } => {
                let template =
                    "binding {code}{name} has {asked} bytes; the device allows {allowed}";
                (ErrorKind::TooLarge, template, bytes, longest)
            }
            Misfit::ReadOnly => (
                ErrorKind::Invalid,
                "binding {code}{name} is written, but its buffer is read-only",
                0,
                0,
            ),
        };
        at_binding(kind, layout, template).with_amounts(asked, allowed)
    }

    #[inline(never)]
    fn check_other(&self, layout: &BindingLayout, given: &Bindable) -> Result<Use> {
        match (layout.kind, *given) {
            (BindingKind::Sampler, Bindable::Sampler(sampler)) => {
                Ok(Use { sampler: Some(sampler), ..Use::NOTHING })
            }
            (
                BindingKind::StorageImage(wanted) | BindingKind::SampledImage(wanted),
                Bindable::Image(image, None),
            ) => self.check_image(layout, wanted, image, None),
            (
                BindingKind::CombinedImageSampler(wanted),
                Bindable::Image(image, sampler @ Some(_)),
            ) => self.check_image(layout, wanted, image, sampler),
            _ => Err(wrong_kind(layout)),
        }
    }

    fn check_image(
        &self,
        layout: &BindingLayout,
        wanted: ImageLayout,
        image: Image,
        sampler: Option<Sampler>,
    ) -> Result<Use> {
        let resource = self.memory.get(image.0, "image")?;
        let (_, desc) = resource.image();
        let format = desc.format();
        if desc.dimensions() != wanted.dimensions {
            let error =
                invalid(layout, "binding {code}{name} is a {allowed}-D image, not a {asked}-D one");
            return Err(error.with_amounts(desc.dimensions().into(), wanted.dimensions.into()));
        }
        if let Some(declared) = wanted.format.filter(|&declared| declared != format) {
            return Err(
                invalid(layout, "binding {code} needs format {name}").with_name(declared.name())
            );
        }
        if format.numeric() != wanted.numeric {
            let template = "binding {code} reads another type of number than format {name} holds";
            return Err(invalid(layout, template).with_name(format.name()));
        }
        let support = self.backend.format_support(format);
        let lacking = match layout.kind {
            BindingKind::StorageImage(_) if !support.storage => {
                "the device has no storage images in {name}"
            }
            BindingKind::StorageImage(_) => "",
            _ if !support.sampled => "the device cannot sample {name}",
            _ if is_linear(sampler) && !support.linear_filter => NO_LINEAR_FILTER,
            _ => "",
        };
        if !lacking.is_empty() {
            return Err(Error::new(ErrorKind::Unsupported, lacking).with_name(format.name()));
        }
        Ok(Use { sampler, ..Use::new(image.0.id, 0..resource.bytes, layout.access) })
    }

    /// A separate sampler may meet any sampled image. With one sampler and one image it must.
    fn check_separate_sampler(&self, layouts: &[BindingLayout], uses: &[Use]) -> Result<()> {
        let of_kind = |test: fn(&BindingKind) -> bool| {
            layouts
                .iter()
                .zip(uses)
                .filter(move |(layout, _)| test(&layout.kind))
                .map(|(_, used)| used)
        };
        let mut samplers = of_kind(|kind| *kind == BindingKind::Sampler).peekable();
        if samplers.peek().is_none() || !samplers.all(|used| is_linear(used.sampler)) {
            return Ok(());
        }
        let images = of_kind(|kind| matches!(kind, BindingKind::SampledImage(_)));
        let mut formats =
            images.filter_map(|used| Some(self.memory[used.resource?].image().1.format()));
        let filters = |format| self.backend.format_support(format).linear_filter;
        match formats.next() {
            Some(first) if !filters(first) && !formats.any(filters) => {
                Err(Error::new(ErrorKind::Unsupported, NO_LINEAR_FILTER).with_name(first.name()))
            }
            _ => Ok(()),
        }
    }
}

const NO_LINEAR_FILTER: &str = "the device cannot filter {name} linearly";

fn is_linear(sampler: Option<Sampler>) -> bool {
    sampler.is_some_and(|sampler| sampler.filter() == Filter::Linear)
}

#[cold]
fn wrong_kind(layout: &BindingLayout) -> Error {
    let template = match layout.kind {
        BindingKind::StorageBuffer | BindingKind::UniformBuffer => {
            "binding {code}{name} needs a buffer"
        }
        BindingKind::CombinedImageSampler(_) => {
            "binding {code}{name} needs an image with a sampler"
        }
        BindingKind::Sampler => "binding {code}{name} needs a sampler",
        _ => "binding {code}{name} needs an image",
    };
    invalid(layout, template)
}
