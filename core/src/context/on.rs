//! The calls that enqueue on one stream, apart from those that move the host's data.

use super::wait::{Goal, Patience};
use super::{Context, Exclusive, Reach};
use crate::backend::{Backend, ExternalSemaphore};
use crate::command::{BufferDesc, BufferSlice, Dispatch, DispatchRef, Transfer};
use crate::config::nanoseconds;
use crate::engine::{Call, Engine};
use crate::error::Result;
use crate::handle::{Buffer, List, Stream};
use crate::kernel::Slot;
use crate::obstacle::{Attempt, Stop};
use crate::order::event::Event;
use core::panic::Location;
use core::time::Duration;

/// One stream of a context, from [`Context::on`].
///
/// Each call checks its arguments, and returns at once with the event of its end. After a
/// stream has failed it still takes work, and drops it, until [`Self::recover`].
pub struct On<'a, B: Backend, R: Reach<B> = Exclusive<B>> {
    pub(crate) context: &'a mut Context<B, R>,
    pub(crate) stream: Stream,
}

impl<B: Backend, R: Reach<B>> On<'_, B, R> {
    /// The stream's handle.
    pub fn stream(&self) -> Stream {
        self.stream
    }

    /// The context, for the calls that need no stream.
    pub fn context(&mut self) -> &mut Context<B, R> {
        self.context
    }

    #[inline]
    #[track_caller]
    pub(crate) fn call(&self) -> Call {
        Call { stream: self.stream, location: Location::caller() }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn enqueue<T>(
        &mut self,
        mut step: impl FnMut(&mut Engine<B>, &Call) -> Attempt<T>,
    ) -> Result<T> {
        let call = self.call();
        self.context.retry(|engine| step(engine, &call))
    }

    /// Runs a kernel.
    ///
    /// # Errors
    /// `Invalid` for a binding that is missing, misaligned, out of bounds or of the wrong kind, or
    /// for push constants of the wrong size; `TooLarge` for a grid or binding past the device's limit.
    #[inline]
    #[track_caller]
    pub fn dispatch<const N: usize>(&mut self, dispatch: &Dispatch<'_, N>) -> Result<Event> {
        self.dispatch_erased(dispatch.erased())
    }

    #[inline]
    #[track_caller]
    fn dispatch_erased(&mut self, dispatch: DispatchRef<'_>) -> Result<Event> {
        self.enqueue(|engine, call| engine.dispatch(call, dispatch))
    }

    /// Runs `dispatch` with `buffers` bound, which bindings to other languages convert on the way.
    /// Returns `None`, and changes nothing, unless those are exactly the kernel's storage buffers in
    /// order, and [`Self::dispatch`] would neither refuse them nor wait.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    pub fn try_dispatch(
        &mut self,
        dispatch: &Dispatch<'_, 0>,
        buffers: impl ExactSizeIterator<Item = Option<(Slot, BufferSlice)>>,
    ) -> Option<Event> {
        let (call, header) = (self.call(), dispatch.erased().header);
        self.context.reach.with(|engine| engine.dispatch_usual(&call, header, buffers))
    }

    /// Runs a fill or a copy of any kind.
    ///
    /// # Errors
    /// `Invalid` for a range or region out of bounds, misaligned or overlapping the other;
    /// `Unsupported` for images or strides on a backend without them.
    #[track_caller]
    pub fn transfer(&mut self, transfer: Transfer) -> Result<Event> {
        self.enqueue(|engine, call| engine.transfer(call, &transfer))
    }

    /// Runs [`Transfer::fill`].
    ///
    /// # Errors
    /// As for [`Self::transfer`].
    #[track_caller]
    pub fn fill(&mut self, range: impl Into<BufferSlice>, value: u32) -> Result<Event> {
        self.transfer(Transfer::fill(range, value))
    }

    /// Runs [`Transfer::copy`].
    ///
    /// # Errors
    /// As for [`Self::transfer`].
    #[track_caller]
    pub fn copy(
        &mut self,
        from: impl Into<BufferSlice>,
        to: impl Into<BufferSlice>,
    ) -> Result<Event> {
        self.transfer(Transfer::copy(from, to))
    }

    /// Creates a buffer in stream order. Rather than take more memory, it may take over a buffer
    /// that was freed and that only this stream still uses; any use of it then follows that work.
    ///
    /// # Errors
    /// As for [`Context::create_buffer`].
    #[track_caller]
    pub fn alloc(&mut self, desc: impl Into<BufferDesc>) -> Result<Buffer> {
        let desc = desc.into();
        self.enqueue(|engine, call| engine.create_buffer_on(call, &desc, false))
    }

    /// The same as [`Context::free`]: every free is ordered after all uses of the buffer.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn free(&mut self, buffer: Buffer) -> Result<()> {
        self.context.free(buffer)
    }

    /// Runs a list, which is ordered against other work like any command. It is encoded only the
    /// first time, and after an update.
    ///
    /// # Errors
    /// `Invalid` if the list has not been ended; `StaleHandle` if one of its resources was freed.
    #[track_caller]
    pub fn replay(&mut self, list: List) -> Result<Event> {
        self.enqueue(|engine, call| engine.replay(call, list))
    }

    /// Replays a list and waits for it.
    ///
    /// # Errors
    /// As for [`Self::replay`] and [`Context::wait`].
    #[track_caller]
    pub fn run(&mut self, list: List) -> Result<()> {
        let event = self.replay(list)?;
        self.context.wait(event)
    }

    /// Returns an event that completes when everything enqueued on this stream so far has finished.
    ///
    /// # Errors
    /// Only those that any call of a [`Context`] can return.
    #[track_caller]
    pub fn record(&mut self) -> Result<Event> {
        self.enqueue(Engine::record_event)
    }

    /// Like [`Self::record`], with a timing record even while profiling is off. The record is no
    /// part of the profile: it lasts until [`Context::release_timing`].
    ///
    /// # Errors
    /// `Unsupported` on a device without timestamps; `Full` past `Limits::timings`.
    #[track_caller]
    pub fn record_timed(&mut self) -> Result<Event> {
        self.enqueue(Engine::record_timed)
    }

    /// Makes later work on the stream wait for an event or a gate, and fail if that does. The host
    /// does not wait.
    ///
    /// # Errors
    /// `StaleHandle` for another context's event.
    #[track_caller]
    pub fn wait(&mut self, event: impl Into<Event>) -> Result<Event> {
        let event = event.into();
        self.enqueue(|engine, call| engine.wait_event(call, event))
    }

    /// Enqueues a callback that [`Context::poll`] gives once earlier work has finished or failed.
    /// To enqueue a closure, see `notify_with` and `host_step_with` of a [`Shared`](crate::Shared)
    /// context.
    ///
    /// # Errors
    /// `Stalled` if `Limits::callbacks` of them await a poll.
    #[track_caller]
    pub fn notify(&mut self, user_data: u64) -> Result<Event> {
        self.enqueue(|engine, call| {
            engine.enqueue_callback(call, user_data, None).map(|(_, end)| end)
        })
    }

    /// Like [`Self::notify`], but the stream's later work waits until the program opens the gate in
    /// [`Callback::step`](crate::Callback::step).
    ///
    /// # Errors
    /// As for [`Self::notify`]; `Full` past `Limits::gates`.
    #[track_caller]
    pub fn host_step(&mut self, label: &'static str, user_data: u64) -> Result<Event> {
        self.enqueue(|engine, call| {
            engine.enqueue_callback(call, user_data, Some(label)).map(|(_, end)| end)
        })
    }

    /// Signals the application's timeline semaphore once earlier work has finished. If the stream
    /// fails it is not signalled.
    ///
    /// # Safety
    /// The semaphore is of this device and lives until the event has finished, and the value is
    /// then above its current one, by at most the device's `maxTimelineSemaphoreValueDifference`,
    /// and below any other that is pending.
    ///
    /// # Errors
    /// `Unsupported` without `Feature::ExternalSemaphores`.
    #[allow(unsafe_code)]
    #[track_caller]
    pub unsafe fn signal(&mut self, semaphore: ExternalSemaphore) -> Result<Event> {
        self.enqueue(|engine, call| engine.signal(call, semaphore))
    }

    /// Like [`Context::flush`], for this stream and what it waits for.
    ///
    /// # Errors
    /// As for [`Context::flush`].
    pub fn flush(&mut self) -> Result<bool> {
        self.context.reach.with(|engine| engine.flush_streams(Some(self.stream)))
    }

    /// Submits what it can of the stream's work, and returns whether all of it has finished.
    ///
    /// # Errors
    /// The stream's failure, once it is idle.
    #[track_caller]
    pub fn is_idle(&mut self) -> Result<bool> {
        match self.context.await_streams(Some(self.stream), 0) {
            Ok(()) => Ok(true),
            Err(Stop::Blocked(_)) => Ok(false),
            Err(Stop::Failed(error)) => Err(error),
        }
    }

    /// Waits for everything enqueued so far; on the default stream, also on blocking streams.
    ///
    /// # Errors
    /// As for [`Context::wait`].
    #[track_caller]
    pub fn synchronize(&mut self) -> Result<()> {
        self.synchronize_timeout(Duration::MAX)
    }

    /// Like [`Self::synchronize`], for a limited time.
    ///
    /// # Errors
    /// As for [`Context::wait_timeout`].
    #[track_caller]
    pub fn synchronize_timeout(&mut self, timeout: Duration) -> Result<()> {
        Ok(self.context.await_streams(Some(self.stream), nanoseconds(timeout))?)
    }

    /// Lets a failed stream take work again, after waiting for what it had submitted. The events of
    /// the work that it dropped keep their error. A stream that has not failed is left alone.
    ///
    /// # Errors
    /// `DeviceLost`, from which there is no recovery.
    pub fn recover(&mut self) -> Result<()> {
        Ok(self
            .context
            .block(Goal::Room, Patience::UNLIMITED, |engine| engine.recover(self.stream))?)
    }
}

impl<B: Backend, R: Reach<B>> core::fmt::Debug for On<'_, B, R> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_tuple("On").field(&self.stream).finish()
    }
}
