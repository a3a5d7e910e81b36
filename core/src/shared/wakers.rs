//! The tasks that await events. Wakers are woken and dropped only outside the lock, since an
//! executor may poll or drop a future right there.

use super::{Lock, Shared};
use crate::backend::Backend;
use crate::engine::Engine;
use crate::order::event::{Event, Point};
use core::mem::ManuallyDrop;
use core::task::Waker;

#[cfg(feature = "alloc")]
type List<T> = alloc::vec::Vec<T>;
/// Further tasks poll instead of resting.
#[cfg(not(feature = "alloc"))]
type List<T> = heapless::Vec<T, 2>;

struct Resting {
    ticket: u64,
    point: Point,
    waker: Waker,
}

#[derive(Default)]
pub(super) struct Wakers {
    resting: List<Resting>,
    last_ticket: u64,
    pub progress_threads: u32,
    /// Whether the program calls in whenever the device finishes a batch.
    pub interrupt_driven: bool,
}

impl Wakers {
    /// Whether somebody will notice that the device has finished.
    pub fn is_driven(&self) -> bool {
        self.progress_threads > 0 || self.interrupt_driven
    }

    /// Keeps the waker, if there is room, and returns the ticket to cancel it with.
    pub fn rest(&mut self, event: Event, waker: &mut Option<Waker>) -> Option<u64> {
        #[cfg(not(feature = "alloc"))]
        if self.resting.is_full() {
            return None;
        }
        self.last_ticket += 1;
        self.resting.extend([Resting {
            ticket: self.last_ticket,
            point: event.point,
            waker: waker.take()?,
        }]);
        Some(self.last_ticket)
    }

    pub fn cancel(&mut self, ticket: u64) -> Option<Waker> {
        let position = self.resting.iter().position(|resting| resting.ticket == ticket)?;
        self.remove(position)
    }

    fn remove(&mut self, position: usize) -> Option<Waker> {
        let mut last = self.resting.pop()?;
        self.resting.get_mut(position).into_iter().for_each(|at| core::mem::swap(at, &mut last));
        Some(last.waker)
    }

    #[cfg(feature = "std")]
    pub fn take_all(&mut self) -> Woken {
        Woken(ManuallyDrop::new(self.resting.drain(..).map(|resting| resting.waker).collect()))
    }

    /// Takes the tasks whose event has finished; or all, if they must move the work themselves.
    pub fn collect<B: Backend>(&mut self, engine: &Engine<B>, woken: &mut Woken) {
        let must_run_callbacks = self.progress_threads == 0 && engine.order().callbacks().any_due();
        let all = !self.is_driven() || must_run_callbacks || engine.check_alive().is_err();
        let mut position = 0;
        while let Some(resting) = self.resting.get(position) {
            if all || !engine.order().is_pending(resting.point) {
                _ = self.remove(position).map(|waker| woken.0.push(waker));
            } else {
                position += 1;
            }
        }
    }
}

/// The tasks that a step under the lock has found ready.
///
/// Only [`WakeOnDrop`] drops the list, so a step that found none pays for one test.
#[derive(Default)]
pub(super) struct Woken(ManuallyDrop<List<Waker>>);

/// Wakes its tasks when it is dropped.
pub(super) struct WakeOnDrop<'a, B: Backend, L: Lock>(pub &'a Shared<B, L>, pub Woken);

impl<B: Backend, L: Lock> Drop for WakeOnDrop<'_, B, L> {
    #[inline]
    fn drop(&mut self) {
        if !self.1.0.is_empty() {
            self.0.wake_tasks(&mut self.1);
        }
    }
}

impl<B: Backend, L: Lock> Shared<B, L> {
    #[inline(never)]
    fn wake_tasks(&self, Woken(wakers): &mut Woken) {
        let mut wakers = core::mem::take(&mut **wakers);
        while let Some(waker) = wakers.pop() {
            self.contain(|| waker.wake());
        }
    }
}
