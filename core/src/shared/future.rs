//! Events, reads and list runs as futures, for any executor.
//!
//! A poll is a wait of no time. A task rests only if somebody is sure to wake it.

use super::wait::check_not_own_stream;
use super::{Lock, Shared, State};
use crate::backend::{Backend, Note};
use crate::context::Goal;
use crate::engine::ReadEvent;
use crate::error::Result;
use crate::handle::{List, Stream};
use crate::obstacle::Stop;
use crate::order::event::Event;
use core::pin::Pin;
use core::task::{self, Poll};

/// The future of [`Shared::finished`]. Dropping it cancels no work.
#[must_use = "futures do nothing unless they are awaited"]
pub struct Finished<
    'a,
    B: Backend,
    #[cfg(any(feature = "std", target_has_atomic = "8"))] L: Lock = super::lock::DefaultLock,
    #[cfg(not(any(feature = "std", target_has_atomic = "8")))] L: Lock,
> {
    shared: &'a Shared<B, L>,
    event: Event,
    /// Names its waker, while that is kept.
    ticket: Option<u64>,
}

impl<B: Backend, L: Lock> Shared<B, L> {
    /// Awaits an event. Polling submits work and runs due callbacks, as a wait does.
    ///
    /// While the device works, the task is suspended if there is a `ProgressThread`, or after
    /// [`Self::set_interrupt_driven`]. Otherwise it asks to be polled again at once. It awaits a
    /// closed gate for as long as it takes.
    ///
    /// # Errors
    /// The future returns those of [`Context::wait`](crate::Context::wait).
    pub fn finished(&self, event: impl Into<Event>) -> Finished<'_, B, L> {
        Finished { shared: self, event: event.into(), ticket: None }
    }

    /// Awaits a read, and then does [`Context::take`](crate::Context::take). If the future is
    /// dropped before, the read can still be taken or discarded.
    ///
    /// # Errors
    /// As for [`Context::take`](crate::Context::take).
    pub async fn take<T: bytemuck::Pod>(&self, read: ReadEvent, out: &mut [T]) -> Result<()> {
        self.locked(|state| state.engine.check_read(&read, size_of_val(out) as u64))?;
        self.finished(read).await?;
        self.context().take(read, out)
    }

    /// Enqueues a replay of a list now, and returns the future of that run.
    ///
    /// # Errors
    /// As for [`On::replay`](crate::On::replay).
    #[track_caller]
    pub fn replay(&self, stream: Stream, list: List) -> Result<Finished<'_, B, L>> {
        self.context().on(stream).replay(list).map(|run| self.finished(run))
    }

    /// Promises that the program calls [`Context::flush`](crate::Context::flush) after each batch
    /// that the device finishes, as an interrupt handler can through [`Self::try_with`]. Tasks then
    /// stay suspended until that call.
    pub fn set_interrupt_driven(&self, driven: bool) {
        self.locked(|state| {
            state.wakers.interrupt_driven = driven;
            state.engine.wake_waiters();
        });
    }
}

impl<B: Backend, L: Lock> Finished<'_, B, L> {
    /// Takes back the waker, and returns the wake counter.
    fn cancel_waker(&mut self) -> u64 {
        let ticket = self.ticket.take();
        let (_waker, wakes) = self.shared.locked(|state| {
            (ticket.and_then(|ticket| state.wakers.cancel(ticket)), state.engine.wakes())
        });
        wakes
    }
}

impl<B: Backend, L: Lock> Future for Finished<'_, B, L> {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<()>> {
        let (wakes_seen, event) = (self.cancel_waker(), self.event);
        let why = match self.shared.context().await_event(event, 0) {
            Ok(()) => return Poll::Ready(Ok(())),
            Err(Stop::Failed(error)) => return Poll::Ready(Err(error)),
            Err(Stop::Blocked(why)) => Some(why),
        };
        let mut waker = Some(task.waker().clone());
        self.ticket = self.shared.locked(|State { engine, wakers, runner, .. }| {
            // A task waits out any other obstacle, however long it takes.
            let inside = runner.running.filter(|running| running.is_on(L::thread()));
            check_not_own_stream(engine.order(), inside, Goal::Events(&[event]))?;
            let polls_semaphores = engine.has_semaphore_gates() && wakers.progress_threads == 0;
            let will_be_woken =
                (wakers.is_driven() || engine.is_device_idle()) && !polls_semaphores;
            let can_rest = will_be_woken && engine.wakes() == wakes_seen;
            if !can_rest {
                return Result::<_>::Ok(None);
            }
            let is_endless = runner.running.is_none() && engine.is_device_idle();
            engine.note(|| Note::Blocked { why, is_endless, waker: Some(task.waker()) });
            Ok(wakers.rest(event, &mut waker))
        })?;
        if let Some(unkept) = waker {
            unkept.wake();
        }
        Poll::Pending
    }
}

impl<B: Backend, L: Lock> Drop for Finished<'_, B, L> {
    fn drop(&mut self) {
        if self.ticket.is_some() {
            self.cancel_waker();
        }
    }
}

impl<B: Backend, L: Lock> core::fmt::Debug for Finished<'_, B, L> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_tuple("Finished").field(&self.event).finish()
    }
}
