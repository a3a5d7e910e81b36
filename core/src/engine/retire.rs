//! Learns what has finished, and has each part release what that work held.

use super::Engine;
use crate::arena::Id;
use crate::backend::{Abilities, Backend, Note, Port};
use crate::error::{Error, Result};
use crate::info::Feature;
use crate::order::gate::Opener;
use crate::order::log::{Entry, Op};
use crate::pool::Finished;

impl<B: Backend> Engine<B> {
    /// Polls the device, and retires every entry that has finished.
    pub(super) fn retire(&mut self) -> Result<()> {
        let polled = if self.lost.is_none() { self.poll_device() } else { Ok(()) };
        let polled = self.latch(polled);
        if self.order.has_changed_streams() {
            self.retire_streams();
        }
        polled.and(self.check_alive())
    }

    fn poll_device(&mut self) -> Result<()> {
        for queue in self.pool.queues().ids() {
            while self.pool.poll(&mut self.backend, queue)? {
                self.finish_oldest(queue);
            }
        }
        if self.has_semaphore_gates() { self.poll_semaphores() } else { Ok(()) }
    }

    fn finish_oldest(&mut self, queue: Id) {
        let Finished { stream, timed } = self.pool.finish_oldest(queue);
        if let Some((timed, batch)) = timed.filter(|_| self.backend.has(Feature::Timestamps)) {
            let (batch, now_ns) =
                (self.lost.is_none().then_some(batch), self.backend.port().now_ns());
            self.profiler.read(&mut self.backend, batch, timed, now_ns);
        }
        self.order.mark_finished(stream);
    }

    /// Settles each stream that has changed, and retires its finished entries. That can change others.
    #[inline(never)]
    pub(super) fn retire_streams(&mut self) {
        while let Some(mut retirement) = self.order.settle_next() {
            while let Some((id, ran)) = retirement.next(self.order.log(), self.pool.queues()) {
                if ran && self.is_noting() {
                    self.note_writes(id);
                }
                let (log, stream) = (self.order.log(), retirement.stream);
                let Entry { op, timing, .. } = log[id];
                self.memory.remove_claims(&mut self.backend, log, stream, id, ran);
                self.order.release(stream, id, ran);
                match op {
                    Op::Dispatch { variant, .. } => self.kernels.retire_dispatch(variant),
                    Op::Replay(replay) => self.edit_lists().release(replay.version),
                    _ => {}
                }
                if let Some(timing) = timing.filter(|_| self.backend.has(Feature::Timestamps)) {
                    self.profiler.close(timing, ran);
                }
            }
            self.order.reschedule(&retirement);
        }
    }

    #[inline(always)]
    pub(crate) fn has_semaphore_gates(&self) -> bool {
        self.backend.has(Feature::ExternalSemaphores) && self.order.has_semaphore_gates()
    }

    #[allow(unsafe_code)]
    fn poll_semaphores(&mut self) -> Result<()> {
        for slot in self.order.gates().ids() {
            if let Some(Opener::Semaphore(semaphore)) = self.order.gates().find(slot).map(|gate| gate.opener)
                // SAFETY: whoever made the gate promised that the semaphore outlives it.
                && unsafe { self.backend.is_reached(semaphore) }?
            {
                self.resolve_gate_at(slot, None);
            }
        }
        Ok(())
    }

    pub(super) fn resolve_gate_at(&mut self, slot: Id, failure: Option<Error>) {
        let gate = self.order.resolve_gate(slot, failure);
        self.note(|| Note::GateResolved(gate.moment()));
    }

    /// Fails everything that is pending, once the device has let go of it.
    #[cold]
    pub(super) fn lose_device(&mut self, code: i32) {
        if self.lost.is_none() {
            self.backend.wait_idle();
        }
        let code = *self.lost.get_or_insert(code);
        for queue in self.pool.queues().ids() {
            while self.pool.queues().in_flight(queue) > 0 {
                self.finish_oldest(queue);
            }
        }
        self.order.fail_all(Error::device_lost(code));
        self.retire_streams();
    }
}
