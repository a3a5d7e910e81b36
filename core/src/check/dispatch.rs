//! Checks a dispatch against its kernel and the device, straight into the log's draft.

use super::binding::Binder;
use super::{arrays, check_offset};
use crate::backend::{Abilities, Backend};
use crate::command::{DispatchRef, Size};
use crate::error::{Error, Result};
use crate::handle::Buffer;
use crate::info::Feature;
use crate::kernel::cache::Shape;
use crate::kernel::store::Kernels;
use crate::kernel::{Access, BindingLayout};
use crate::limits::Limits;
use crate::memory::Memory;
use crate::obstacle::Attempt;
use crate::order::log::{Log, Op, Use};

const AXES: [&str; 3] = ["max_groups on axis x", "max_groups on axis y", "max_groups on axis z"];

/// What a kernel expects of a dispatch.
#[derive(Clone, Copy)]
struct Expected<'a> {
    layouts: &'a [BindingLayout],
    shape: &'a Shape,
    push_bytes: usize,
}

#[cfg_attr(target_pointer_width = "64", inline(always))]
pub(crate) fn draft_dispatch<B: Backend>(
    backend: &B,
    memory: &Memory<B>,
    kernels: &Kernels<B>,
    limits: &Limits,
    log: &mut Log,
    dispatch @ DispatchRef { header, bindings }: DispatchRef<'_>,
) -> Attempt<()> {
    let kernel = kernels.get(header.kernel)?;
    let (variant, layouts) = (kernels.variant(kernel.variant), kernels.bindings(kernel.variant));
    if header.overflowed {
        let template = "the dispatch has room for {allowed} bindings; see Dispatch::with_capacity";
        return Err(Error::invalid(template).with_amounts(0, bindings.len() as u64).into());
    }
    let groups = groups(backend, header.size, variant.shape.workgroup_size)?;
    let is_empty = matches!(groups, Some([0, _, _] | [_, 0, _] | [_, _, 0]));
    let (shape, push_bytes) = (&variant.shape, variant.identity.push_bytes.into());
    let expected = Expected { layouts, shape, push_bytes };
    let mut binder = Binder { memory, backend, shortest: (!is_empty).into(), writes_host: false };
    if header.has_addresses {
        backend.require(Feature::DeviceAddresses)?;
    }
    let has_arrays = shape.has_arrays && backend.has(Feature::DescriptorArrays);
    let has_addresses = header.has_addresses && backend.has(Feature::DeviceAddresses);
    let uses = match has_addresses || has_arrays {
        true => draft_many_uses(&mut binder, expected, limits, log, dispatch)?,
        false => draft_uses(&mut binder, expected, log, dispatch)?,
    };
    let label = if header.label.is_empty() { kernel.label } else { header.label };
    let draft = log.set_draft(Op::Dispatch { variant: kernel.variant, groups }, label, uses);
    (draft.cost_ns, draft.writes_host) = (header.cost_ns, binder.writes_host);
    if is_empty {
        log.start_draft(Op::Marker, label, &[]);
    }
    Ok(())
}

/// Writes the push constants, a use for each binding and one for an indirect grid. Returns how many.
#[inline(always)]
fn draft_uses<B: Backend>(
    binder: &mut Binder<'_, B>,
    expected @ Expected { layouts, push_bytes, .. }: Expected<'_>,
    log: &mut Log,
    dispatch @ DispatchRef { header, .. }: DispatchRef<'_>,
) -> Result<usize> {
    draft_push(log, push_bytes, header.push)?;
    check_bindings(binder, expected, dispatch, log.draft_uses(layouts.len()))?;
    match header.size {
        Size::Indirect(buffer, offset) if binder.backend.has(Feature::IndirectDispatch) => {
            let (grid, count) = (indirect_grid(binder.memory, buffer, offset)?, layouts.len() + 1);
            Error::check_limit("bindings", count as u64, log.max_uses() as u64)?;
            log.draft_uses(count).last_mut().into_iter().for_each(|last| *last = grid);
            Ok(count)
        }
        _ => Ok(layouts.len()),
    }
}

/// The same with arrays of descriptors or addresses, whose uses come before the grid's.
#[inline(never)]
fn draft_many_uses<B: Backend>(
    binder: &mut Binder<'_, B>,
    expected @ Expected { layouts, shape, push_bytes }: Expected<'_>,
    limits: &Limits,
    log: &mut Log,
    dispatch @ DispatchRef { header, bindings }: DispatchRef<'_>,
) -> Attempt<usize> {
    let addresses = dispatch.addresses();
    let bound =
        if shape.has_arrays { arrays::count_uses(layouts, bindings)? } else { layouts.len() };
    let declared: usize = addresses.iter().map(|(_, given)| given.len()).sum();
    let most = bound + declared + usize::from(matches!(header.size, Size::Indirect(..)));
    let allowed = limits.uses_of_a_command();
    let name = if allowed == limits.bindings { "bindings" } else { "batch_bindings" };
    Error::check_limit(name, most as u64, allowed.into())?;
    let (uses, payload) = log.draft_many_uses(most, push_bytes)?;
    let (of_bindings, rest) = uses.split_at_mut_checked(bound).unwrap_or_default();
    if bound > 0 {
        check_bindings(binder, expected, dispatch, of_bindings)?;
    }
    set_push(payload, header.push);
    let (mut count, push_end) =
        binder.check_addresses(addresses, rest, payload, header.push.len())?;
    if let (Size::Indirect(buffer, offset), Some(room)) = (header.size, rest.get_mut(count)) {
        (*room, count) = (indirect_grid(binder.memory, buffer, offset)?, count + 1);
    }
    log.shorten_draft_uses(most, bound + count);
    if push_bytes > 0 {
        check_push_end(push_end, push_bytes)?;
    }
    Ok(bound + count)
}

#[inline(always)]
fn check_bindings<B: Backend>(
    binder: &mut Binder<'_, B>,
    Expected { layouts, shape, .. }: Expected<'_>,
    dispatch: DispatchRef<'_>,
    uses: &mut [Use],
) -> Result<()> {
    match shape.has_arrays && binder.backend.has(Feature::DescriptorArrays) {
        true => binder.check_with_arrays(layouts, dispatch.bindings, uses)?,
        false => binder.check_all(layouts, dispatch.bindings, uses)?,
    }
    if shape.has_samplers && binder.backend.has(Feature::Images) {
        binder.check_separate_sampler(layouts, uses)?;
    }
    Ok(())
}

/// The workgroups on each axis; `None` if a buffer holds them.
#[cfg_attr(target_pointer_width = "64", inline(always))]
pub(super) fn groups(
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

/// Push constants for a kernel that takes none are ignored: an optimizer may have dropped them.
#[inline(always)]
pub(super) fn draft_push(log: &mut Log, push_bytes: usize, push: &[u8]) -> Result<()> {
    if push_bytes == 0 {
        return Ok(());
    }
    set_push(log.draft_payload(push_bytes), push);
    check_push_end(push.len(), push_bytes)
}

/// Copies push constants that fit, and sets the bytes after them to zero.
#[inline]
fn set_push(payload: &mut [u8], push: &[u8]) {
    if let Some((front, padding)) = payload.split_at_mut_checked(push.len()) {
        front.copy_from_slice(push);
        padding.iter_mut().for_each(|byte| *byte = 0);
    }
}

/// The push constants that were given may leave out only the padding of the kernel's last word.
#[inline]
fn check_push_end(end: usize, push_bytes: usize) -> Result<()> {
    if push_bytes.wrapping_sub(end) < 4 {
        return Ok(());
    }
    let template = "the kernel takes {allowed} bytes of push constants, not {asked}";
    Err(Error::invalid(template).with_amounts(end as u64, push_bytes as u64))
}

#[inline(never)]
fn indirect_grid<B: Backend>(memory: &Memory<B>, buffer: Buffer, offset: u64) -> Result<Use> {
    let grid = memory.check_slice(buffer.slice(offset..).of_length(12)?, Access::Read)?;
    check_offset("an indirect grid", offset, 4).map(|()| grid)
}
