//! Pins the fences that a waiting call sleeps on, so that it can sleep outside any lock.

use super::Engine;
use crate::arena::Id;
use crate::backend::{Backend, Port};
use crate::error::Result;
use crate::limits::MAX_QUEUES;

/// One sleep: until a queue finishes its oldest batch, something changes, or the time is up.
///
/// It is filled in place, since copies of it would take much of a microcontroller's stack.
pub struct Nap<B: Backend> {
    port: Option<B::Port>,
    fences: heapless::Vec<B::Fence, MAX_QUEUES>,
    /// The flight of each queue that is pinned.
    pinned: [Option<Id>; MAX_QUEUES],
    pub(crate) changes_seen: u64,
    pub(crate) timeout_ns: u64,
}

impl<B: Backend> Nap<B> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        let (fences, pinned) = (heapless::Vec::new(), [None; MAX_QUEUES]);
        Self { port: None, fences, pinned, changes_seen: 0, timeout_ns: 0 }
    }

    pub(crate) fn sleep(&self) -> Result<()> {
        let Some(port) = &self.port else { return Ok(()) };
        // SAFETY: the fences were submitted, and stay pinned until `end_nap`.
        unsafe { port.wait(&self.fences, self.changes_seen, self.timeout_ns) }
    }

    /// Sleeps, and says for how many nanoseconds.
    pub(crate) fn timed_sleep(&self) -> Result<u64> {
        let now_ns = || self.port.as_ref().map_or(0, Port::now_ns);
        let start_ns = now_ns();
        self.sleep().map(|()| now_ns().saturating_sub(start_ns))
    }
}

impl<B: Backend> Engine<B> {
    pub(crate) fn is_device_idle(&self) -> bool {
        self.queues.is_idle()
    }

    /// Whether a sleeping thread keeps a flight from being used again.
    pub(crate) fn has_pins(&self) -> bool {
        self.flights.list.iter().any(|flight| flight.pins > 0)
    }

    pub(crate) fn begin_nap(&mut self, nap: &mut Nap<B>, timeout_ns: u64) {
        nap.port.get_or_insert_with(|| self.backend.port());
        (nap.changes_seen, nap.timeout_ns) = (self.changes, timeout_ns);
        for (queue, pinned) in self.queues.list.ids().zip(&mut nap.pinned) {
            if let Some((flight, fence)) = self.oldest_fence(queue) {
                _ = nap.fences.push(fence.clone());
                self.flights.list[*pinned.insert(flight)].pins += 1;
            }
        }
    }

    /// Unpins the fences, and passes on how the sleep ended.
    pub(crate) fn end_nap(&mut self, nap: &mut Nap<B>, slept: Result<()>) -> Result<()> {
        nap.fences.clear();
        for (queue, pinned) in self.queues.list.ids().zip(&mut nap.pinned) {
            let Some(flight) = pinned.take() else { continue };
            self.flights.list[flight].pins -= 1;
            let had_room = self.queues.list[queue].has_room;
            self.update_room(queue);
            self.changes += u64::from(had_room != self.queues.list[queue].has_room);
        }
        // After device loss the step itself says how its work ended.
        self.latch(slept).or_else(|error| self.check_alive().map_or(Ok(()), |()| Err(error)))
    }
}
