//! Creates, queries, synchronizes and destroys streams, and enqueues what orders them.

use super::{Call, DEFAULT_STREAM, Engine};
use crate::arena::Id;
use crate::backend::{Backend, ExternalSemaphore, Moment, Note};
use crate::config::StreamDesc;
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Stream;
use crate::info::Feature;
use crate::order::event::Event;
use crate::order::log::Op;
use crate::order::stream::Phase;

impl<B: Backend> Engine<B> {
    #[inline]
    pub(crate) fn stream_id(&self, stream: Stream) -> Result<Id> {
        if stream != Stream::DEFAULT {
            self.id.resolve(&self.ledger.streams, stream.0, "stream")?;
        }
        Ok(stream.0.id)
    }

    pub(crate) fn create_stream(&mut self, desc: &StreamDesc) -> Result<Stream> {
        self.check_alive()?;
        if self.ledger.streams.is_full() {
            self.advance()?;
        }
        let (ledger, limits) = (&mut self.ledger, &self.config.limits);
        if ledger.streams.is_full() {
            let draining =
                ledger.busy.iter().any(|&id| ledger.streams[id].phase == Phase::Draining);
            return Err(self.no_room("streams", self.config.limits.streams, draining));
        }
        let id = ledger.open_stream(desc, desc.budget.unwrap_or(self.config.budget).within(limits));
        self.note(|| Note::StreamCreated {
            stream: id.index() as u32,
            blocking: desc.is_blocking(),
        });
        Ok(Stream(self.id.key(&self.ledger.streams, id)))
    }

    pub(crate) fn label_stream(&mut self, stream: Stream, label: &'static str) -> Result<()> {
        let stream = self.stream_id(stream)?.index() as u32;
        self.note(|| Note::StreamLabelled { stream, label });
        Ok(())
    }

    pub(crate) fn stream_desc(&self, stream: Stream) -> Result<StreamDesc> {
        let state = &self.ledger.streams[self.stream_id(stream)?];
        Ok(StreamDesc::new()
            .blocking(state.blocking)
            .priority(state.priority.into())
            .budget(state.budget))
    }

    pub(crate) fn destroy_stream(&mut self, stream: Stream) -> Result<()> {
        if self.stream_id(stream)? == DEFAULT_STREAM {
            return Err(Error::invalid("the default stream cannot be destroyed"));
        }
        self.ledger.close_stream(stream.0.id);
        self.submit_quietly();
        Ok(())
    }

    /// An event for all that the stream's next command would follow.
    pub(crate) fn record_event(&mut self, call: &Call) -> Result<Event> {
        let stream = self.target(call)?;
        if self.ledger.has_implicit_order(stream) || self.is_profiling() {
            return self.enqueue_op(stream, call, Op::Marker, "event");
        }
        Ok(self.last_event(stream))
    }

    pub(crate) fn wait_event(&mut self, call: &Call, event: Event) -> Result<Event> {
        let (stream, target) = (self.target(call)?, self.point(event)?);
        self.enqueue_op(stream, call, Op::Wait(target), "wait")
    }

    pub(crate) fn signal(&mut self, call: &Call, semaphore: ExternalSemaphore) -> Result<Event> {
        self.require(Feature::ExternalSemaphores)?;
        let stream = self.target(call)?;
        self.ledger.log.start_draft(Op::Signal(semaphore), "signal", &[]).awaited = true;
        let event = self.enqueue_draft(stream, call)?;
        // The application may wait for it without ever calling us again.
        self.ledger.want(event.point);
        self.submit_quietly();
        Ok(event)
    }

    /// Submits what can go, of one stream or of all, and says whether any of it remains.
    pub(crate) fn flush_streams(&mut self, stream: Option<Stream>) -> Result<bool> {
        let only = stream.map(|stream| self.stream_id(stream)).transpose()?;
        match only {
            Some(id) => self.ledger.want(self.ledger.streams[id].last),
            None => self.ledger.want_all(),
        }
        self.advance()?;
        let ledger = &self.ledger;
        Ok(ledger
            .busy
            .iter()
            .any(|&id| only.is_none_or(|only| only == id) && ledger.streams[id].cursor.is_some()))
    }

    /// The sequence number below which a synchronize that starts now waits for everything.
    pub(crate) fn horizon(&mut self) -> u64 {
        self.ledger.next_sequence()
    }

    /// Succeeds once the work below `horizon` has finished: that of one stream (with the blocking
    /// streams, for the default one), or all. Then gives the failure of any of those streams.
    pub(crate) fn await_streams(
        &mut self,
        stream: Option<Id>,
        horizon: u64,
        call: &Call,
    ) -> Result<()> {
        self.check_alive()?;
        let ledger = &mut self.ledger;
        let with_blocking = stream == Some(DEFAULT_STREAM) && ledger.has_blocking;
        let is_covered =
            |id, blocking| stream.is_none_or(|only| only == id) || (with_blocking && blocking);
        let mut obstacle = None;
        for position in ledger.busy.ids() {
            let (id, state) = (ledger.busy[position], &ledger.streams[ledger.busy[position]]);
            let is_old = |entry: &Id| ledger.log[*entry].sequence < horizon;
            if is_covered(id, state.blocking) && state.head.filter(is_old).is_some() {
                let gate = state.held.filter(is_old).and_then(|_| ledger.holder(state.last));
                obstacle = gate
                    .map(|gate| gate.obstacle(ErrorKind::Timeout))
                    .or(obstacle)
                    .or(Some(super::events::UNFINISHED));
                ledger.streams[id].wanted = horizon.max(state.wanted);
            }
        }
        obstacle.map_or(Ok(()), Err)?;
        let streams = ledger.streams.ids().take(if ledger.failures.any { usize::MAX } else { 0 });
        let failure = streams.into_iter().find_map(|id| {
            let state = ledger.streams.find(id).filter(|state| is_covered(id, state.blocking))?;
            state.failure.filter(|failure| failure.from < horizon)
        });
        self.note_synchronized(stream, with_blocking, horizon, call);
        self.backend.verdict()?;
        failure.map_or(Ok(()), |failure| Err(failure.cause))
    }

    fn note_synchronized(
        &mut self,
        stream: Option<Id>,
        with_blocking: bool,
        horizon: u64,
        call: &Call,
    ) {
        let Some(id) = stream else { return self.note(|| Note::SeenAll { before: horizon }) };
        if with_blocking {
            // The same as recording an event there and waiting for it.
            let at = Moment { stream: Some(0), sequence: self.ledger.next_sequence() };
            self.note(|| Note::Enqueued { at, label: "synchronize", location: call.location });
            self.note(|| Note::Seen(at));
        } else if let Some(last) = self.ledger.streams.find(id).map(|state| state.last.moment()) {
            self.note(|| Note::Seen(Moment { sequence: last.sequence.min(horizon), ..last }));
        }
    }

    /// Ends a stream's failure, once the work that it dropped has retired.
    pub(crate) fn recover(&mut self, stream: Stream) -> Result<()> {
        let id = self.stream_id(stream)?;
        self.advance()?;
        let state = &self.ledger.streams[id];
        let fails_later = |&entry: &Id| matches!(self.ledger.log[entry].op, Op::Wait(target) if self.ledger.failure_of(target).is_some());
        let is_failing = state.failure.is_some()
            || self.ledger.log.chain(state.cursor).any(|entry| fails_later(&entry));
        if is_failing && state.head.is_some() {
            return Err(self.obstacle(state.last));
        }
        if state.failure.is_some() {
            // The host has now waited for this work, which the stream's later events no longer cover.
            let last = state.last.moment();
            self.note(|| Note::Seen(last));
        }
        self.ledger.recover(id);
        Ok(())
    }
}
