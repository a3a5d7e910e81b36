//! Queues, batches and fences: the objects that carry work to the device.
//!
//! Each queue has a few *slots*, and a slot carries one submit at a time. Its batch and fence are
//! created on first use and then recycled, since creating them costs up to half a millisecond.
#![allow(unsafe_code, reason = "it records, submits and polls through the backend")]

pub(crate) mod batch;
mod fence;
mod kept;
pub(crate) mod queue;
pub(crate) mod sleep;
mod submit;

use crate::arena::{Carver, Id, Table, broken_invariant, table_bytes};
use crate::backend::{Abilities, Backend, BatchDesc, Submission};
use crate::error::Result;
use crate::info::Feature;
use crate::limits::Limits;
use crate::profile::TimedBatch;
use crate::schedule::cut::Cut;
use batch::BatchState;
use fence::FenceState;
use queue::{Queues, Ticket};
use submit::SubmitState;

/// Records commands into a batch that has begun, and returns how many barriers order them.
pub(crate) type Encode<'a, B> = &'a mut dyn FnMut(&mut B, &mut <B as Backend>::Batch) -> u32;

struct Batch<B: Backend> {
    native: B::Batch,
    state: BatchState,
    family: u32,
    barriers: u32,
}

impl<B: Backend> Batch<B> {
    fn record(&mut self, backend: &mut B, reusable: bool, encode: Encode<'_, B>) -> Result<()> {
        self.state.begin();
        // SAFETY: a batch that can begin is not pending.
        unsafe { backend.begin_batch(&mut self.native, reusable) }?;
        self.barriers = encode(backend, &mut self.native);
        // SAFETY: the batch is recording.
        unsafe { backend.end_batch(&mut self.native) }.map(|()| self.state.end())
    }
}

struct Slot<B: Backend> {
    submit: SubmitState,
    batch: Option<Batch<B>>,
    fence: Option<B::Fence>,
    fence_state: FenceState,
}

/// A submit that has finished.
pub(crate) struct Finished<'a, B: Backend> {
    pub stream: Id,
    /// The timestamps to read, and the batch that wrote them.
    pub timed: Option<(TimedBatch, &'a mut B::Batch)>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub submits: u64,
    pub barriers: u64,
    pub batches_created: u32,
    pub fences_created: u32,
}

pub(crate) struct Pool<B: Backend> {
    queues: Queues,
    slots: Table<Slot<B>>,
    slots_per_queue: u32,
    /// The batches that hold parts of lists.
    kept: Table<Batch<B>>,
    /// Whether the objects that were reserved at start are all there will be.
    fixed: bool,
    totals: Totals,
    /// A wrapping count of the times that a slot was submitted, finished or freed.
    turnover: u32,
}

impl<B: Backend> Pool<B> {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        Queues::arena_bytes(limits)
            + table_bytes::<Slot<B>>((limits.queues * limits.batches_in_flight) as u64)
            + table_bytes::<Batch<B>>(limits.list_batches as u64)
    }

    pub fn new(carver: &mut Carver, limits: &Limits, backend: &B) -> Self {
        let queues =
            Queues::new(carver, limits, backend.queues(), backend.has(Feature::QueueWaits));
        let slots_per_queue = limits.batches_in_flight;
        let mut slots = carver.table(limits.queues * slots_per_queue);
        for _ in 0..queues.count() as u32 * slots_per_queue {
            let (submit, fence_state) = (SubmitState::Vacant, FenceState::Free);
            slots.push(Slot { submit, batch: None, fence: None, fence_state });
        }
        let (kept, totals) = (carver.table(limits.list_batches), Totals::default());
        Self { queues, slots, slots_per_queue, kept, fixed: false, totals, turnover: 0 }
    }

    #[inline]
    pub fn queues(&self) -> &Queues {
        &self.queues
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    #[inline]
    pub fn turnover(&self) -> u32 {
        self.turnover
    }

    pub fn report_use(&self, now: &mut Limits, peak: &mut Limits) {
        let in_flight = self.queues.ids().map(|queue| self.queues.in_flight(queue) as u32);
        now.batches_in_flight = in_flight.max().unwrap_or(0);
        now.list_batches = self.kept.iter().filter(|batch| batch.state.is_in_use()).count() as u32;
        peak.list_batches = self.kept.len() as u32;
    }

    fn slots_of(&self, queue: Id) -> impl Iterator<Item = Id> + use<B> {
        let count = self.slots_per_queue as usize;
        (queue.index() * count..(queue.index() + 1) * count).map(Id::at)
    }

    /// The first slot that can be used, so that a light load creates few objects.
    fn free_slot(&self, queue: Id) -> Option<Id> {
        self.slots_of(queue).find(|&id| self.slots[id].fence_state == FenceState::Free)
    }

    /// The slot and fence of a submit that is in flight.
    fn in_flight(&self, wanted: Ticket) -> Option<(Id, &B::Fence)> {
        let id = self.slots_of(wanted.queue()).find(|&id| {
            matches!(self.slots[id].submit, SubmitState::InFlight { ticket, .. } if ticket == wanted)
        })?;
        Some((id, self.slots[id].fence.as_ref()?))
    }

    /// The slot and fence of the submit that a queue finishes next.
    fn oldest(&self, queue: Id) -> Option<(Id, &B::Fence)> {
        self.in_flight(self.queues.oldest_ticket(queue)?)
    }

    fn slot_changed(&mut self, queue: Id) {
        self.queues.set_room(queue, self.free_slot(queue).is_some());
        self.turnover = self.turnover.wrapping_add(1);
    }

    /// Starts a submit on a queue that has room, and returns its slot.
    pub fn start(&mut self, backend: &mut B, queue: Id) -> Result<Id> {
        let Some(slot) = self.free_slot(queue) else { broken_invariant() };
        self.slots[slot].submit.start();
        self.ensure_fence(backend, queue, slot).map(|()| slot)
    }

    /// Encodes a submit into its slot's own batch.
    pub fn encode(
        &mut self,
        backend: &mut B,
        limits: &Limits,
        (queue, slot): (Id, Id),
        encode: Encode<'_, B>,
    ) -> Result<()> {
        self.ensure_batch(backend, limits, queue, slot)?.record(backend, false, encode)?;
        self.slots[slot].submit.mark_encoded(None);
        Ok(())
    }

    /// Hands an encoded submit to the device.
    pub fn submit(&mut self, backend: &mut B, cut: &Cut, slot: Id) -> Result<Ticket> {
        let (ticket, slot) = (self.queues.next_ticket(cut.queue), &mut self.slots[slot]);
        let (batch, is_own) = match slot.submit {
            SubmitState::Encoded { kept: Some(kept) } => (Some(&mut self.kept[kept]), false),
            _ => (slot.batch.as_mut(), true),
        };
        let (Some(batch), Some(fence)) = (batch, &mut slot.fence) else { broken_invariant() };
        let waits = cut.waits.get(..self.queues.count()).unwrap_or_default();
        let submission = Submission::new(cut.queue.index() as u32, ticket.value(), waits);
        // SAFETY: the batch is recorded for this family, the fence is free, and the waits name
        // submissions that were made.
        unsafe {
            backend.submit(&batch.native, fence, &Submission { signal: cut.signal, ..submission })
        }?;
        slot.submit.mark_submitted(ticket, cut.stream);
        slot.fence_state.mark_submitted();
        if is_own {
            batch.state.mark_submitted();
        }
        self.totals.submits += 1;
        self.totals.barriers += u64::from(batch.barriers);
        self.queues.mark_submitted(cut.queue);
        self.slot_changed(cut.queue);
        Ok(ticket)
    }

    pub fn mark_timed(&mut self, slot: Id, timed: TimedBatch) {
        self.slots[slot].submit.mark_timed(timed);
    }

    /// Whether a queue has a submit in flight whose fence has signalled.
    #[inline]
    pub fn poll(&self, backend: &mut B, queue: Id) -> Result<bool> {
        // SAFETY: the fence was submitted.
        self.oldest(queue).map_or(Ok(false), |(_, fence)| unsafe { backend.is_signalled(fence) })
    }

    /// Whether the device has begun a submit that is in flight, if it can tell.
    pub fn has_started(&self, backend: &mut B, ticket: Ticket) -> bool {
        // SAFETY: the fence was submitted.
        self.in_flight(ticket).is_some_and(|(_, fence)| unsafe { backend.has_started(fence) })
    }

    /// Ends a queue's oldest submit, which the device has finished or, being lost, let go of.
    pub fn finish_oldest(&mut self, queue: Id) -> Finished<'_, B> {
        let Some((id, _)) = self.oldest(queue) else { broken_invariant() };
        let slot = &mut self.slots[id];
        let SubmitState::InFlight { stream, timed, .. } = slot.submit else { broken_invariant() };
        slot.submit.mark_finished();
        slot.fence_state.mark_signalled();
        if let Some(batch) = slot.batch.as_mut().filter(|batch| batch.state.is_in_use()) {
            batch.state.mark_finished();
        }
        self.queues.mark_finished(queue);
        self.slot_changed(queue);
        let batch = self.slots[id].batch.as_mut().map(|batch| &mut batch.native);
        Finished { stream, timed: timed.zip(batch) }
    }

    fn ensure_fence(&mut self, backend: &mut B, queue: Id, slot: Id) -> Result<()> {
        if let fence @ None = &mut self.slots[slot].fence {
            // SAFETY: the queue is one of the backend's.
            *fence = Some(unsafe { backend.create_fence(queue.index() as u32) }?);
            self.totals.fences_created += 1;
        }
        Ok(())
    }

    fn ensure_batch(
        &mut self,
        backend: &mut B,
        limits: &Limits,
        queue: Id,
        slot: Id,
    ) -> Result<&mut Batch<B>> {
        if self.slots[slot].batch.is_none() {
            let timed = limits.timings > 0 && backend.has(Feature::Timestamps);
            self.slots[slot].batch = Some(self.create_batch(backend, limits, queue, timed)?);
        }
        Ok(self.slots[slot].batch.as_mut().unwrap_or_else(|| broken_invariant()))
    }

    fn create_batch(
        &mut self,
        backend: &mut B,
        limits: &Limits,
        queue: Id,
        timed: bool,
    ) -> Result<Batch<B>> {
        let (info, commands) = (self.queues.info(queue), limits.batch_commands);
        let descriptors = if info.compute { limits.batch_bindings } else { 0 };
        let timestamps = if info.compute && timed { 2 * commands } else { 0 };
        let desc = BatchDesc::new(queue.index() as u32, commands, descriptors, timestamps);
        // SAFETY: the queue is one of the backend's.
        let native = unsafe { backend.create_batch(&desc) }?;
        self.totals.batches_created += 1;
        Ok(Batch { native, state: BatchState::Idle, family: info.family, barriers: 0 })
    }

    /// Creates every batch and fence now, and none afterwards.
    #[cold]
    pub fn reserve(&mut self, backend: &mut B, limits: &Limits) -> Result<()> {
        for queue in self.queues.ids() {
            for slot in self.slots_of(queue) {
                self.ensure_fence(backend, queue, slot)?;
                self.ensure_batch(backend, limits, queue, slot)?;
            }
        }
        while self.add_list_batch(backend, limits, Id::FIRST)?.is_some() {}
        self.fixed = true;
        Ok(())
    }

    /// # Safety
    /// The device is idle, and no thread sleeps on a fence.
    pub unsafe fn destroy_all(&mut self, backend: &mut B) {
        // SAFETY: the caller's promise.
        unsafe {
            while let Some(Slot { batch, fence, .. }) = self.slots.pop() {
                batch.into_iter().for_each(|batch| backend.destroy_batch(batch.native));
                fence.into_iter().for_each(|fence| backend.destroy_fence(fence));
            }
            while let Some(batch) = self.kept.pop() {
                backend.destroy_batch(batch.native);
            }
        }
    }
}
