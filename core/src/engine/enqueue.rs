//! Enqueues a command: check it into the draft, admit the draft, commit it.
//!
//! Checking and admitting can refuse, and change nothing. Committing cannot fail. Except on small
//! targets, all three are inlined into a dispatch, which saves their calls and repeated lookups.

use super::Engine;
use crate::arena::Id;
use crate::backend::{Abilities, Backend};
use crate::check::dispatch::draft_dispatch;
use crate::check::transfer::{TransferCheck, unaligned_fill};
use crate::check::usual::{Buffers, draft_usual_dispatch};
use crate::command::{DispatchRef, Header, Transfer};
use crate::config::Policy;
use crate::error::Result;
use crate::handle::Stream;
use crate::info::Feature;
use crate::obstacle::Attempt;
use crate::order::event::Event;
use crate::order::log::Op;
use core::panic::Location;

/// Who enqueues, and where.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub stream: Stream,
    pub location: &'static Location<'static>,
}

impl<B: Backend> Engine<B> {
    #[inline(always)]
    pub(crate) fn dispatch(&mut self, call: &Call, dispatch: DispatchRef<'_>) -> Attempt<Event> {
        // Small targets save the flash that the short way takes.
        if cfg!(target_pointer_width = "64")
            && let Some(event) = self.dispatch_usual(call, dispatch.header, dispatch.buffers())
        {
            return Ok(event);
        }
        self.dispatch_any(call, dispatch)
    }

    /// Enqueues a dispatch of storage buffers alone, if it is valid and there is room.
    #[inline(never)]
    pub(crate) fn dispatch_usual(
        &mut self,
        call: &Call,
        header: &Header<'_>,
        buffers: impl Buffers,
    ) -> Option<Event> {
        let stream = self.target(call).ok()?;
        let Self { backend, memory, kernels, order, .. } = self;
        draft_usual_dispatch(backend, memory, kernels, order.log_mut(), (header, buffers))?;
        self.admit(stream, 0).ok()?;
        Some(self.commit_timed(stream, Some(call), self.profiler.is_enabled()))
    }

    #[inline(never)]
    fn dispatch_any(&mut self, call: &Call, dispatch: DispatchRef<'_>) -> Attempt<Event> {
        let stream = self.target(call)?;
        self.check_dispatch(dispatch)?;
        self.admit(stream, 0)?;
        Ok(self.commit_timed(stream, Some(call), self.profiler.is_enabled()))
    }

    pub(crate) fn transfer(&mut self, call: &Call, transfer: &Transfer) -> Attempt<Event> {
        let stream = self.target(call)?;
        self.check_transfer().draft(transfer)?;
        match unaligned_fill(self.order.log()) {
            Some(fill) => self.enqueue_unaligned_fill(stream, call, fill, transfer.label),
            None => self.enqueue_draft(stream, call),
        }
    }

    /// Enqueues an entry that uses no memory.
    pub(super) fn enqueue_op(
        &mut self,
        stream: Id,
        call: &Call,
        op: Op,
        label: &'static str,
    ) -> Attempt<Event> {
        self.order.log_mut().start_draft(op, label, &[]);
        self.enqueue_draft(stream, call)
    }

    /// The stream of a call that enqueues.
    #[inline]
    pub(super) fn target(&self, call: &Call) -> Result<Id> {
        self.check_alive()?;
        self.order.stream_id(call.stream)
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn check_dispatch(&mut self, dispatch: DispatchRef<'_>) -> Attempt<()> {
        let Self { backend, memory, kernels, config, order, .. } = self;
        draft_dispatch(backend, memory, kernels, &config.limits, order.log_mut(), dispatch)
    }

    pub(super) fn check_transfer(&mut self) -> TransferCheck<'_, B> {
        // A lone stream has nothing to overlap, and an H100's transfer queues copy 2.5% slower.
        let can_overlap = self.backend.has(Feature::QueueWaits)
            && self.order.stream_count() > 1
            && self.pool.queues().has_transfer_queue();
        let bulk_bytes = can_overlap.then_some(self.config.transfer_queue_bytes);
        let (backend, memory, log) = (&self.backend, &self.memory, self.order.log_mut());
        TransferCheck { backend, memory, log, bulk_bytes }
    }

    pub(super) fn enqueue_draft(&mut self, stream: Id, call: &Call) -> Attempt<Event> {
        self.admit(stream, 0)?;
        Ok(self.commit(stream, Some(call)))
    }

    /// Finds what the draft must wait for, and checks that the log has room for those waits, for it
    /// and for `further` entries. Returns whether it would be held.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn admit(&mut self, stream: Id, further: u32) -> Attempt<bool> {
        let (memory, policy) = (&self.memory, &self.config.policy);
        self.order.admit(stream, further, move |resource, used| {
            memory.is_contested(resource, stream, used.access, *policy == Policy::Order)
        })
    }

    /// Appends the admitted draft, after its waits. `call` is `None` for the core's own commands.
    pub(super) fn commit(&mut self, stream: Id, call: Option<&Call>) -> Event {
        let event = self.commit_timed(stream, call, self.profiler.is_enabled());
        // An earlier commit of the same call may have lost the device, and nothing else would
        // retire this entry.
        self.lost.inspect(|&code| self.lose_device(code));
        event
    }

    /// Like [`Self::commit`], with a timing record or not, whether or not profiling is on.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn commit_timed(&mut self, stream: Id, call: Option<&Call>, timed: bool) -> Event {
        let id = self.order.keep_draft();
        let mut batch_is_full = !self.order.dependencies().is_empty() && self.append_waits(stream);
        let log = self.order.log();
        let (op, touches_new) = (log[id].op, self.memory.add_claims(log, stream, id));
        match op {
            Op::Dispatch { variant, .. } => self.kernels.add_dispatch(variant),
            Op::Replay(replay) => self.lists.add_run(replay.version),
            _ => {}
        }
        let mut event = self.order.append(stream, id, touches_new, &mut batch_is_full);
        if timed && self.backend.has(Feature::Timestamps) {
            event.timing = self.start_timing(event);
        }
        if let Some(call) = call.filter(|_| self.is_noting()) {
            self.note_enqueue(event.point, call);
        }
        if batch_is_full {
            self.advance_quietly();
        }
        event
    }

    /// Appends a wait for each of the draft's dependencies. Returns whether that filled a batch.
    #[inline(never)]
    fn append_waits(&mut self, stream: Id) -> bool {
        let mut batch_is_full = false;
        while let Some(wait) = self.order.keep_dependency() {
            let event = self.order.append(stream, wait, false, &mut batch_is_full);
            if self.profiler.is_enabled() && self.backend.has(Feature::Timestamps) {
                self.start_timing(event);
            }
        }
        batch_is_full
    }
}
