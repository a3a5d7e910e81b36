//! Checks what is given for each binding against the kernel and the device, and makes it a use.

use crate::backend::{Abilities, Backend};
use crate::command::{Bindable, Binding, BufferSlice, Given};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Filter, Format, Sampler};
use crate::handle::Image;
use crate::info::Feature;
use crate::kernel::{Access, BindingKind, BindingLayout, ImageLayout, Slot};
use crate::memory::Memory;
use crate::order::log::Use;
use core::ops::Range;

/// An error about one binding. `template` starts with "binding {code}{name}".
#[cold]
pub(super) fn at_binding(kind: ErrorKind, layout: &BindingLayout, template: &'static str) -> Error {
    const SETS: [&str; 4] = ["", " of set 1", " of set 2", " of set 3"];
    let set = SETS.get(usize::from(layout.slot.set())).unwrap_or(&" of a later set");
    Error::new(kind, template).with_code(layout.slot.binding().into()).with_name(set)
}

#[cold]
pub(super) fn invalid(layout: &BindingLayout, template: &'static str) -> Error {
    at_binding(ErrorKind::Invalid, layout, template)
}

/// Turns the bindings of one dispatch into uses.
pub(super) struct Binder<'a, B: Backend> {
    pub memory: &'a Memory<B>,
    pub backend: &'a B,
    /// 0 if the grid is empty, else 1: no empty range reaches a backend.
    pub shortest: u64,
    pub writes_host: bool,
}

/// Why a buffer cannot be bound. The error is built out of line, which keeps the loop short.
pub(super) enum Misfit {
    Stale,
    OutOfBounds { size: u64 },
    Misaligned { alignment: u64 },
    Length { bytes: u64, longest: u64 },
    ReadOnly,
}

impl<B: Backend> Binder<'_, B> {
    /// Fills in `uses` for a kernel without arrays, from bindings that are sorted as `layouts` are.
    #[inline(never)]
    pub fn check_all(
        &mut self,
        layouts: &[BindingLayout],
        given: &[(Slot, Given<'_>)],
        uses: &mut [Use],
    ) -> Result<()> {
        let mut given = given.iter();
        for (layout, used) in layouts.iter().zip(uses) {
            match given.find(|(slot, _)| *slot == layout.slot) {
                Some((_, Given::One(Binding(given)))) => self.check_one(layout, given, used)?,
                other => return Err(not_given_one(layout, other.is_some())),
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn check_one(
        &mut self,
        layout: &BindingLayout,
        given: &Bindable,
        used: &mut Use,
    ) -> Result<()> {
        let info = self.backend.info();
        let (slice, alignment, longest) = match (layout.kind, given) {
            (BindingKind::StorageBuffer, Bindable::Buffer(slice)) => {
                (slice, info.storage_alignment, info.max_storage_range)
            }
            (BindingKind::UniformBuffer, Bindable::Buffer(slice)) => {
                (slice, info.uniform_alignment, info.max_uniform_range)
            }
            _ if self.backend.has(Feature::Images) || self.backend.has(Feature::TexelBuffers) => {
                return self.check_other(layout, given).map(|other| *used = other);
            }
            _ => return Err(wrong_kind(layout)),
        };
        let mask = offset_mask(alignment);
        match self.check_buffer(slice, layout.access, mask, [self.shortest, longest]) {
            Ok(range) => *used = Use::new(slice.buffer.0.id, range, layout.access),
            Err(misfit) => return Err(self.explain(misfit, layout, slice)),
        }
        Ok(())
    }

    /// `mask` has the bits that the offset must not have.
    #[inline(always)]
    pub fn check_buffer(
        &mut self,
        slice: &BufferSlice,
        access: Access,
        mask: u64,
        [shortest, longest]: [u64; 2],
    ) -> Result<Range<u64>, Misfit> {
        let resource = self.memory.find(slice.buffer.0).ok_or(Misfit::Stale)?;
        let range =
            slice.try_within(resource.bytes).ok_or(Misfit::OutOfBounds { size: resource.bytes })?;
        let bytes = range.end - range.start;
        if range.start & mask != 0 {
            return Err(Misfit::Misaligned { alignment: mask + 1 });
        }
        if bytes > longest || bytes < shortest {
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
    fn check_other(&mut self, layout: &BindingLayout, given: &Bindable) -> Result<Use> {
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
            (
                BindingKind::StorageTexelBuffer(wanted) | BindingKind::UniformTexelBuffer(wanted),
                _,
            ) => self.check_texels(layout, wanted, given),
            _ => Err(wrong_kind(layout)),
        }
    }

    fn check_texels(
        &mut self,
        layout: &BindingLayout,
        wanted: ImageLayout,
        given: &Bindable,
    ) -> Result<Use> {
        let (slice, format) = match (given, wanted.format) {
            (&Bindable::Texels(slice, format), _) | (&Bindable::Buffer(slice), Some(format)) => {
                (slice, format)
            }
            (Bindable::Buffer(_), None) => {
                return Err(invalid(layout, "binding {code}{name} needs a format with its buffer"));
            }
            _ => return Err(wrong_kind(layout)),
        };
        check_format(layout, wanted, format)?;
        let (info, support) = (self.backend.info(), self.backend.format_support(format));
        let (is_supported, lacking) = match layout.kind.is_storage() {
            true => (support.storage_texels, "the device has no storage texel buffers in {name}"),
            false => (support.uniform_texels, "the device has no uniform texel buffers in {name}"),
        };
        if !is_supported {
            return Err(Error::new(ErrorKind::Unsupported, lacking).with_name(format.name()));
        }
        let texel_bytes = u64::from(format.texel_bytes());
        let mask = u64::from(info.texel_alignment).wrapping_sub(1);
        let longest = u64::from(info.max_buffer_texels) * texel_bytes;
        let range = self.check_buffer(&slice, layout.access, mask, [self.shortest, longest]);
        let range = range.map_err(|misfit| self.explain(misfit, layout, &slice))?;
        let used = Use::new(slice.buffer.0.id, range, layout.access);
        if !used.bytes().is_multiple_of(texel_bytes) {
            let template = "binding {code}{name} has {asked} bytes, not whole texels of {allowed}";
            return Err(invalid(layout, template).with_amounts(used.bytes(), texel_bytes));
        }
        Ok(Use { format: Some(format), ..used })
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
        if desc.is_arrayed() != wanted.arrayed {
            let template = match wanted.arrayed {
                true => "binding {code}{name} needs an image with layers",
                false => "binding {code}{name} needs an image without layers",
            };
            return Err(invalid(layout, template));
        }
        check_format(layout, wanted, format)?;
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
    pub fn check_separate_sampler(&self, layouts: &[BindingLayout], uses: &[Use]) -> Result<()> {
        let of_kind = |test: fn(&BindingKind) -> bool| {
            let mut rest = uses;
            layouts.iter().flat_map(move |layout| {
                let array = layout.array().and_then(|_| rest.split_off_first());
                let own = rest.split_off(..array.map_or(1, |array| array.start as usize));
                own.filter(|_| test(&layout.kind)).unwrap_or_default()
            })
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

/// The bits that the offset of a bound buffer must not have.
#[inline]
pub(super) fn offset_mask(alignment: u64) -> u64 {
    alignment.wrapping_sub(1) | 3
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
        BindingKind::StorageTexelBuffer(_) | BindingKind::UniformTexelBuffer(_) => {
            "binding {code}{name} needs a buffer of texels"
        }
        BindingKind::CombinedImageSampler(_) => {
            "binding {code}{name} needs an image with a sampler"
        }
        BindingKind::Sampler => "binding {code}{name} needs a sampler",
        _ => "binding {code}{name} needs an image",
    };
    invalid(layout, template)
}

#[cold]
pub(super) fn not_given_one(layout: &BindingLayout, is_given: bool) -> Error {
    let template = match is_given {
        true => "binding {code}{name} is not an array",
        false => "binding {code}{name} is missing",
    };
    invalid(layout, template)
}

fn check_format(layout: &BindingLayout, wanted: ImageLayout, format: Format) -> Result<()> {
    if let Some(declared) = wanted.format.filter(|&declared| declared != format) {
        return Err(
            invalid(layout, "binding {code} needs format {name}").with_name(declared.name())
        );
    }
    if format.numeric() != wanted.numeric {
        let template = "binding {code} reads another type of number than format {name} holds";
        return Err(invalid(layout, template).with_name(format.name()));
    }
    Ok(())
}
