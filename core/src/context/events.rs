//! The host's side of order: flushing, cancelling, waiting, gates, callbacks and read events.

use super::transfers::bytes_of_mut;
use super::wait::{Goal, Patience, Waited};
use super::{Context, Reach};
use crate::backend::{Abilities, Backend, ExternalSemaphore, Note};
use crate::config::{FOREVER, nanoseconds};
use crate::engine::ReadEvent;
use crate::error::{Error, Result};
use crate::handle::Stream;
use crate::info::Feature;
use crate::order::callback::Callback;
use crate::order::event::{Event, Status};
use crate::order::gate::{Gate, Opener};
use core::panic::Location;
use core::time::Duration;

impl<B: Backend, R: Reach<B>> Context<B, R> {
    /// Submits all work that can go now, and returns whether any remains. Work remains if it waits for
    /// a closed gate, or if `Limits::batches_in_flight` is reached. Later calls submit it.
    ///
    /// # Errors
    /// The driver's error if it refuses a batch. Nothing is dropped: the next call tries again.
    pub fn flush(&mut self) -> Result<bool> {
        self.reach.with(|engine| engine.flush_streams(None))
    }

    /// Cancels a frame: the dispatches, transfers, writes and replays of one stream that come after
    /// `after`, up to and including `last`, and have not been submitted. Returns how many calls that was.
    /// They are the last ones of the frame, and each is cancelled whole. With [`Event::COMPLETE`] for
    /// `after`, the frame has no start.
    ///
    /// Waits, callbacks, signals, reads and frees remain, as do the zeros or the upload that a new
    /// buffer starts with. Nothing fails: a cancelled call's event completes in order, and other
    /// streams are ordered against the call as if it ran.
    ///
    /// # Errors
    /// `Invalid` unless the events are of one stream, and in order.
    pub fn cancel(&mut self, after: Event, last: Event) -> Result<u32> {
        self.reach.with(|engine| engine.cancel(after, last))
    }

    /// Returns how far an event has come. It never waits, but it submits the event's work if it can.
    ///
    /// # Errors
    /// As for [`Self::flush`]; `Finding` on the simulator.
    pub fn status(&mut self, event: impl Into<Event>) -> Result<Status> {
        let event = event.into();
        let status = self.reach.with(|engine| engine.status(event));
        self.reach.run_callbacks();
        status
    }

    /// Waits for an event, for as long as it takes.
    ///
    /// # Errors
    /// The event's failure; `Stalled` naming the gate or host step, once nothing else can move;
    /// otherwise as for [`Self::status`].
    pub fn wait(&mut self, event: impl Into<Event>) -> Result<()> {
        Ok(self.await_event(event.into(), FOREVER)?)
    }

    /// Waits for an event, for a limited time.
    ///
    /// # Errors
    /// `Timeout`, which cancels nothing; otherwise as for [`Self::wait`].
    pub fn wait_timeout(&mut self, event: impl Into<Event>, timeout: Duration) -> Result<()> {
        Ok(self.await_event(event.into(), nanoseconds(timeout))?)
    }

    pub(crate) fn await_event(&mut self, event: Event, ns: u64) -> Waited {
        self.block(Goal::Events(&[event]), Patience::For { ns }, |engine| engine.await_event(event))
    }

    /// Waits until all the events have finished. `Duration::MAX` sets no limit.
    ///
    /// # Errors
    /// The failure of the first that failed; otherwise as for [`Self::wait_timeout`].
    pub fn wait_all(&mut self, events: &[Event], timeout: Duration) -> Result<()> {
        let (patience, mut finished) = (Patience::For { ns: nanoseconds(timeout) }, None);
        Ok(self.block(Goal::Events(events), patience, |engine| {
            engine.await_all(events, &mut finished)
        })?)
    }

    /// Waits until any of the events has finished, and returns its position and how it ended.
    /// `Duration::MAX` sets no limit.
    ///
    /// # Errors
    /// `Invalid` for an empty list; otherwise as for [`Self::wait_timeout`].
    pub fn wait_any(&mut self, events: &[Event], timeout: Duration) -> Result<(usize, Result<()>)> {
        let patience = Patience::For { ns: nanoseconds(timeout) };
        Ok(self.block(Goal::Any, patience, |engine| engine.await_any(events))?)
    }

    /// Waits for everything enqueued so far, on all streams.
    ///
    /// # Errors
    /// The failure of any stream that has not recovered; otherwise as for [`Self::wait`].
    #[track_caller]
    pub fn synchronize(&mut self) -> Result<()> {
        Ok(self.await_streams(None, FOREVER)?)
    }

    #[track_caller]
    pub(super) fn await_streams(&mut self, only: Option<Stream>, ns: u64) -> Waited {
        // Another thread may destroy the stream, or enqueue more, while this one waits.
        let scope = self.reach.with(|engine| engine.begin_synchronize(only))?;
        let (goal, location) = (Goal::Streams { only, horizon: scope.horizon }, Location::caller());
        self.block(goal, Patience::For { ns }, |engine| engine.await_streams(scope, location))
    }

    /// Creates a closed gate. Errors name it by `label`.
    ///
    /// # Errors
    /// `Full` past `Limits::gates`.
    #[cfg_attr(feature = "alloc", track_caller)]
    pub fn create_gate(&mut self, label: &'static str) -> Result<Gate> {
        let location = Location::caller();
        self.reach.with(|engine| {
            let gate = engine.create_gate(label, Opener::Program);
            gate.inspect(|it| engine.note(|| Note::Located { number: it.0.sequence(), location }))
        })
    }

    /// Creates a gate that opens when the application's timeline semaphore reaches its value. It is
    /// polled, so the work that waits for it blocks no other stream.
    ///
    /// # Safety
    /// The semaphore is of this device, and lives until the gate is resolved or the context dropped.
    ///
    /// # Errors
    /// `Unsupported` without [`Feature::ExternalSemaphores`]; `Full` past `Limits::gates`.
    #[allow(unsafe_code)]
    pub unsafe fn create_semaphore_gate(
        &mut self,
        label: &'static str,
        semaphore: ExternalSemaphore,
    ) -> Result<Gate> {
        self.reach.with(|engine| {
            engine.backend().require(Feature::ExternalSemaphores)?;
            engine.create_gate(label, Opener::Semaphore(semaphore))
        })
    }

    /// Opens a gate, or finishes a host step, and submits the work that waited for it.
    ///
    /// # Errors
    /// `StaleHandle` if it was already opened or failed.
    pub fn open_gate(&mut self, gate: Gate) -> Result<()> {
        self.reach.with(|engine| engine.resolve_gate(gate, None))
    }

    /// Fails a gate or host step. Every stream that depends on it drops its work from there on, with
    /// an error of kind `Failed` that carries `code`, until it is recovered.
    ///
    /// # Errors
    /// As for [`Self::open_gate`].
    pub fn fail_gate(&mut self, gate: Gate, code: i32) -> Result<()> {
        self.reach.with(|engine| engine.resolve_gate(gate, Some(Error::failed(code))))
    }

    /// Submits what can go, and returns the next callback that is due. Each callback is returned
    /// exactly once, also after a failure or device loss.
    ///
    /// A shared context runs those that have a closure or a handler, and returns only the others.
    pub fn poll(&mut self) -> Option<Callback> {
        self.reach.take_callback().or_else(|| {
            self.reach.with(|engine| engine.submit_all());
            self.reach.run_callbacks();
            self.reach.take_callback()
        })
    }

    /// Waits for a read, copies its data into `out`, which must have its size, and frees its staging.
    ///
    /// # Errors
    /// `StaleHandle` if it was already taken or discarded; `Invalid` for another size; otherwise as
    /// for [`Self::wait`]. After an error the read can still be discarded.
    pub fn take<T: bytemuck::Pod>(&mut self, read: ReadEvent, out: &mut [T]) -> Result<()> {
        let (out, goal) = (bytes_of_mut(out), Goal::Events(&[read.event()]));
        Ok(self.block(goal, Patience::UNLIMITED, |engine| engine.take_read(&read, out))?)
    }

    /// Gives up a read's data, without waiting.
    ///
    /// # Errors
    /// `StaleHandle` if it was already taken or discarded.
    pub fn discard(&mut self, read: ReadEvent) -> Result<()> {
        self.reach.with(|engine| engine.discard_read(&read))
    }
}
