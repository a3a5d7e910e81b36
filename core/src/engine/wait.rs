//! What a call does when its step is blocked: move work along, retry, and sleep on a fence.
//!
//! A sleep ends early when the *wake counter* moves. No step advances that by hand: it follows the
//! turnover of the parts, so whatever submits, finishes or frees something wakes the waiters.

use super::Engine;
use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::obstacle::{Attempt, Obstacle, Stop};
use crate::pool::sleep::Sleep;

/// How often an application's semaphore is polled during a wait.
const SEMAPHORE_POLL_NS: u64 = 100_000;

pub type Step<'a, B> = &'a mut dyn FnMut(&mut Engine<B>) -> Attempt<()>;

#[derive(Default)]
pub(super) struct WakeCounter {
    wakes: u64,
    /// The turnover at the last look.
    turnover: u32,
    /// A wrapping count of the changes outside the engine that waiters must see.
    requests: u32,
}

impl<B: Backend> Engine<B> {
    /// The wake counter. It is advanced here and nowhere else.
    #[inline]
    pub(crate) fn wakes(&mut self) -> u64 {
        let counter = &mut self.wake_counter;
        let turnover = (self.order.turnover().wrapping_add(self.memory.turnover()))
            .wrapping_add(self.pool.turnover())
            .wrapping_add(counter.requests)
            .wrapping_add(self.lost.is_some().into());
        counter.wakes += u64::from(core::mem::replace(&mut counter.turnover, turnover) != turnover);
        counter.wakes
    }

    /// Has the waiters look again, after a change outside the engine.
    pub(crate) fn wake_waiters(&mut self) {
        self.wake_counter.requests = self.wake_counter.requests.wrapping_add(1);
    }

    /// Retries `step` while the device makes progress. Returns what still blocks it.
    #[inline]
    pub(crate) fn retry_while_work_moves(&mut self, step: Step<'_, B>) -> Result<Option<Obstacle>> {
        let mut advanced = self.advance();
        loop {
            let obstacle = match step(self) {
                Ok(()) => return Ok(None),
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Blocked(obstacle)) => obstacle,
            };
            advanced?;
            // A wait for an event needs only that event's work. Room can come from any.
            if !matches!(obstacle, Obstacle::Unfinished | Obstacle::UnfinishedCallback) {
                self.order.want_all();
            }
            let wakes = self.wakes();
            advanced = self.advance();
            if self.wakes() == wakes {
                return advanced.map(|()| Some(obstacle));
            }
        }
    }

    /// How long to sleep for the device, if there is time left and a sleep may help.
    #[inline]
    pub(crate) fn device_sleep_ns(&self, obstacle: Obstacle, left_ns: u64) -> Option<u64> {
        let polls = self.has_semaphore_gates() && !self.order.needs_host(obstacle);
        let sleep_ns = if polls { left_ns.min(SEMAPHORE_POLL_NS) } else { left_ns };
        (sleep_ns > 0 && (polls || !self.is_device_idle())).then_some(sleep_ns)
    }

    pub(crate) fn begin_sleep(&mut self, sleep: &mut Sleep<B>, timeout_ns: u64) {
        (sleep.wakes_seen, sleep.timeout_ns) = (self.wakes(), timeout_ns);
        self.pool.begin_sleep(&self.backend, sleep);
    }

    /// Takes back the fences, and passes on how the sleep ended.
    pub(crate) fn end_sleep(&mut self, sleep: &mut Sleep<B>, slept: Result<()>) -> Result<()> {
        self.pool.end_sleep(sleep);
        let slept = self.latch(slept);
        // After device loss the step itself says how its work ended.
        if self.lost.is_some() { Ok(()) } else { slept }
    }

    /// Ends the sleeps that other threads began before the wake counter last moved.
    pub(crate) fn end_device_sleeps(&mut self) {
        self.backend.wake(self.wake_counter.wakes);
    }

    /// Ends a wait at `obstacle`. A checker's finding comes first, since it may be the cause.
    #[cold]
    pub(crate) fn give_up_waiting(&mut self, obstacle: Obstacle) -> Stop<Error> {
        self.backend
            .verdict()
            .map_or_else(Stop::Failed, |()| Stop::Blocked(self.order.explain(obstacle)))
    }

    /// The error of a step that its call does not retry.
    #[cold]
    pub(crate) fn give_up(&self, stop: Stop) -> Error {
        match stop {
            Stop::Blocked(obstacle) => self.order.explain(obstacle),
            Stop::Failed(error) => error,
        }
    }

    pub(crate) fn is_device_idle(&self) -> bool {
        self.pool.queues().is_idle()
    }

    /// Whether a sleeping thread keeps a fence from being used again.
    pub(crate) fn has_sleepers(&self) -> bool {
        self.pool.has_sleepers()
    }

    /// Sets how long a call waits for room, and returns the former value.
    pub(crate) fn replace_busy_timeout(&mut self, ns: u64) -> u64 {
        core::mem::replace(&mut self.config.busy_timeout_ns, ns)
    }
}
