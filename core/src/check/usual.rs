//! A short way for the usual dispatch, which binds exactly the storage buffers of its kernel.
//!
//! It only accepts. Whatever it declines goes to [`draft_dispatch`](super::dispatch::draft_dispatch),
//! which takes every dispatch and explains each refusal.

use super::binding::{Binder, offset_mask};
use super::dispatch::{draft_push, groups};
use crate::backend::Backend;
use crate::command::{BufferSlice, Header};
use crate::kernel::store::Kernels;
use crate::kernel::{BindingKind, BindingLayout, Slot};
use crate::memory::Memory;
use crate::order::log::{Log, Op, Use};

/// A dispatch's bindings in the order of their slots, with `None` for one that is no buffer.
pub(crate) trait Buffers: ExactSizeIterator<Item = Option<(Slot, BufferSlice)>> {}

impl<T: ExactSizeIterator<Item = Option<(Slot, BufferSlice)>>> Buffers for T {}

#[inline(always)]
pub(crate) fn draft_usual_dispatch<B: Backend>(
    backend: &B,
    memory: &Memory<B>,
    kernels: &Kernels<B>,
    log: &mut Log,
    (header, buffers): (&Header<'_>, impl Buffers),
) -> Option<()> {
    let kernel = kernels.get(header.kernel).ok()?;
    let (variant, layouts) = (kernels.variant(kernel.variant), kernels.bindings(kernel.variant));
    let groups = groups(backend, header.size, variant.shape.workgroup_size).ok()??;
    let is_empty = matches!(groups, [0, _, _] | [_, 0, _] | [_, _, 0]);
    if is_empty || header.overflowed || variant.shape.has_arrays || buffers.len() != layouts.len() {
        return None;
    }
    let uses = log.draft_uses(layouts.len());
    let writes_host = bind_storage_buffers(backend, memory, layouts, buffers, uses)?;
    draft_push(log, variant.identity.push_bytes.into(), header.push).ok()?;
    let label = if header.label.is_empty() { kernel.label } else { header.label };
    let op = Op::Dispatch { variant: kernel.variant, groups: Some(groups) };
    let draft = log.set_draft(op, label, layouts.len());
    (draft.cost_ns, draft.writes_host) = (header.cost_ns, writes_host);
    Some(())
}

/// Returns whether the dispatch writes where the host can read. Out of line, its loop fits the registers.
#[inline(never)]
fn bind_storage_buffers<B: Backend>(
    backend: &B,
    memory: &Memory<B>,
    layouts: &[BindingLayout],
    mut buffers: impl Buffers,
    uses: &mut [Use],
) -> Option<bool> {
    let mut binder = Binder { memory, backend, shortest: 1, writes_host: false };
    let info = backend.info();
    let (mask, lengths) = (offset_mask(info.storage_alignment), [1, info.max_storage_range]);
    for (layout, used) in layouts.iter().zip(uses) {
        let (slot, slice) = buffers.next()??;
        if slot != layout.slot || !matches!(layout.kind, BindingKind::StorageBuffer) {
            return None;
        }
        let range = binder.check_buffer(&slice, layout.access, mask, lengths).ok()?;
        *used = Use::new(slice.buffer.0.id, range, layout.access);
    }
    Some(binder.writes_host)
}
