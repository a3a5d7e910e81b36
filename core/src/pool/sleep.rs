//! Lends a waiting call the fences to sleep on, so that it can sleep outside any lock.

use super::Pool;
use super::fence::FenceState;
use crate::arena::Id;
use crate::backend::{Backend, Port};
use crate::error::Result;
use crate::limits::MAX_QUEUES;

/// One sleep: until a queue finishes its oldest submit, the wake counter moves, or the time is up.
///
/// It is filled in place, since copies of it would take much of a microcontroller's stack.
pub(crate) struct Sleep<B: Backend> {
    port: Option<B::Port>,
    fences: heapless::Vec<B::Fence, MAX_QUEUES>,
    /// For each queue, the slot whose fence it sleeps on.
    slots: [Option<Id>; MAX_QUEUES],
    pub wakes_seen: u64,
    pub timeout_ns: u64,
}

impl<B: Backend> Sleep<B> {
    #[inline(always)]
    pub fn new() -> Self {
        let (fences, slots) = (heapless::Vec::new(), [None; MAX_QUEUES]);
        Self { port: None, fences, slots, wakes_seen: 0, timeout_ns: 0 }
    }

    pub fn run(&self) -> Result<()> {
        let Some(port) = &self.port else { return Ok(()) };
        // SAFETY: the fences were submitted, and are not used again before `end_sleep`.
        unsafe { port.wait(&self.fences, self.wakes_seen, self.timeout_ns) }
    }

    /// Sleeps, and returns for how many nanoseconds.
    pub fn run_timed(&self) -> Result<u64> {
        let now_ns = || self.port.as_ref().map_or(0, Port::now_ns);
        let start_ns = now_ns();
        self.run().map(|()| now_ns().saturating_sub(start_ns))
    }
}

impl<B: Backend> Pool<B> {
    pub fn has_sleepers(&self) -> bool {
        self.slots.iter().any(|slot| slot.fence_state.sleepers() > 0)
    }

    pub fn begin_sleep(&mut self, backend: &B, sleep: &mut Sleep<B>) {
        sleep.port.get_or_insert_with(|| backend.port());
        for (queue, slept_on) in self.queues.ids().zip(&mut sleep.slots) {
            if let Some((slot, fence)) = self.oldest(queue) {
                _ = sleep.fences.push(fence.clone());
                self.slots[*slept_on.insert(slot)].fence_state.add_sleeper();
            }
        }
    }

    pub fn end_sleep(&mut self, sleep: &mut Sleep<B>) {
        sleep.fences.clear();
        for (queue, slept_on) in self.queues.ids().zip(&mut sleep.slots) {
            let Some(slot) = slept_on.take() else { continue };
            self.slots[slot].fence_state.remove_sleeper();
            if self.slots[slot].fence_state == FenceState::Free {
                self.slot_changed(queue);
            }
        }
    }
}
