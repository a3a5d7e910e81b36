//! Creates, flushes, synchronizes and destroys streams, enqueues what orders them, and cancels.

use super::{Call, Engine};
use crate::backend::{Abilities, Backend, ExternalSemaphore, Moment, Note};
use crate::config::StreamDesc;
use crate::error::Result;
use crate::handle::Stream;
use crate::info::Feature;
use crate::obstacle::Attempt;
use crate::order::cancel::Cancellation;
use crate::order::event::Event;
use crate::order::log::{Log, Op};
use crate::order::stall::Scope;
use core::panic::Location;

impl<B: Backend> Engine<B> {
    pub(crate) fn create_stream(&mut self, desc: &StreamDesc) -> Attempt<Stream> {
        self.check_alive()?;
        if self.order.stream_count() == self.config.limits.streams {
            self.advance()?;
        }
        self.order.check_stream_room()?;
        let budget = desc.budget.unwrap_or(self.config.budget).within(&self.config.limits);
        let stream = self.order.open_stream(desc, budget);
        self.note(|| Note::StreamCreated { stream: stream.number(), blocking: desc.is_blocking() });
        Ok(stream)
    }

    pub(crate) fn label_stream(&mut self, stream: Stream, label: &'static str) -> Result<()> {
        let stream = self.order.stream_id(stream)?.index() as u32;
        self.note(|| Note::StreamLabelled { stream, label });
        Ok(())
    }

    pub(crate) fn destroy_stream(&mut self, stream: Stream) -> Result<()> {
        self.order.close_stream(stream).map(|()| self.advance_quietly())
    }

    /// An event for all that the stream's next command would follow.
    pub(crate) fn record_event(&mut self, call: &Call) -> Attempt<Event> {
        let stream = self.target(call)?;
        if self.order.has_implicit_order(stream) || self.profiler.is_enabled() {
            return self.enqueue_op(stream, call, Op::Marker, "event");
        }
        Ok(self.order.last_event(stream))
    }

    pub(crate) fn wait_event(&mut self, call: &Call, event: Event) -> Attempt<Event> {
        let (stream, target) = (self.target(call)?, self.order.point(event)?);
        self.enqueue_op(stream, call, Op::Wait(target), "wait")
    }

    pub(crate) fn signal(&mut self, call: &Call, semaphore: ExternalSemaphore) -> Attempt<Event> {
        self.backend.require(Feature::ExternalSemaphores)?;
        let stream = self.target(call)?;
        self.order.log_mut().start_draft(Op::Signal(semaphore), "signal", &[]).awaited = true;
        // The application may wait for it without ever calling us again.
        self.enqueue_draft(stream, call).inspect(|&event| self.submit_up_to(event))
    }

    /// Submits what can go, of one stream or of all, and returns whether any of it remains.
    pub(crate) fn flush_streams(&mut self, stream: Option<Stream>) -> Result<bool> {
        let only = stream.map(|stream| self.order.stream_id(stream)).transpose()?;
        match only {
            Some(id) => self.order.want(self.order.stream(id).last),
            None => self.order.want_all(),
        }
        self.advance().map(|()| self.order.has_unsubmitted(only))
    }

    /// A sequence number above that of everything enqueued so far.
    pub(crate) fn horizon(&mut self) -> u64 {
        self.order.log_mut().next_sequence()
    }

    pub(crate) fn begin_synchronize(&mut self, stream: Option<Stream>) -> Result<Scope> {
        let only = stream.map(|stream| self.order.stream_id(stream)).transpose()?;
        Ok(self.order.begin_synchronize(only))
    }

    /// Succeeds once the work in `scope` has finished, unless one of its streams has failed.
    pub(crate) fn await_streams(
        &mut self,
        scope @ Scope { only, horizon }: Scope,
        location: &'static Location<'static>,
    ) -> Attempt<()> {
        self.check_alive()?;
        let outcome = self.order.check_synchronized(scope, self.is_device_idle())?;
        if only.is_none() {
            self.note(|| Note::SeenAll { before: horizon });
        } else if self.order.includes_blocking(scope) {
            // The same as recording an event there and waiting for it.
            let at = Moment { stream: Some(0), sequence: self.horizon() };
            self.note(|| Note::Enqueued { at, label: "synchronize", location });
            self.note(|| Note::Seen(at));
        } else if let Some(last) = only.and_then(|id| self.order.last_point(id)) {
            self.note(|| {
                Note::Seen(Moment { sequence: last.sequence.min(horizon), ..last.moment() })
            });
        }
        Ok(self.backend.verdict().and(outcome)?)
    }

    /// Says what a cancel does to the command that was just enqueued.
    #[inline]
    pub(crate) fn set_cancellation(&mut self, event: Event, cancellation: Cancellation) {
        self.order.set_cancellation(event.point, cancellation);
    }

    pub(crate) fn cancel(&mut self, after: Event, last: Event) -> Result<u32> {
        self.check_alive()?;
        let Self { order, memory, kernels, .. } = self;
        // The host takes the data of a read, which must be there.
        let is_read = |log: &Log, id| {
            log.uses(id).last().and_then(|to| to.resource).is_some_and(|to| memory[to].is_staging())
        };
        let calls = order.cancel((after, last), is_read, |op| {
            if let Op::Dispatch { variant, .. } = op {
                kernels.retire_dispatch(variant);
            }
        })?;
        self.retire_streams();
        Ok(calls)
    }

    /// Ends a stream's failure, once the work that it dropped has retired.
    pub(crate) fn recover(&mut self, stream: Stream) -> Attempt<()> {
        let id = self.order.stream_id(stream)?;
        self.advance()?;
        if let Some(dropped) = self.order.recover(id)? {
            // The host has now waited for this work, which the stream's later events no longer cover.
            self.note(|| Note::Seen(dropped.moment()));
        }
        Ok(())
    }
}
