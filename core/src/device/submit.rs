//! Submits batches. Nothing moves on until the backend has accepted one, so after a failure the
//! same work is simply encoded again.

use super::Engine;
use super::encode::{Encoder, Job};
use crate::arena::{Id, broken_invariant};
use crate::backend::{Backend, BatchDesc, Submission};
use crate::error::Result;
use crate::info::Feature;
use crate::memory::resource::Contents;
use crate::order::log::Op;
use crate::pool::recording::{Recording, Segment};
use crate::schedule::cut::{Cut, Cutter, Run};

/// Whose batch is recorded or submitted.
#[derive(Clone, Copy)]
enum Carrier {
    Flight(Id),
    Recording(Id),
}

impl<B: Backend> Engine<B> {
    /// Retires what has finished, and submits what is wanted and can go.
    pub(crate) fn advance(&mut self) -> Result<()> {
        self.retire()?;
        loop {
            let Self { backend, ledger, lists, resources, queues, config, .. } = self;
            let max_bindings = config.limits.batch_bindings;
            let Some(cut) =
                Cutter { backend, ledger, lists, resources, queues, max_bindings }.next()
            else {
                return Ok(());
            };
            let submitted = self.submit_cut(&cut);
            self.latch(submitted)?;
            self.ledger.settle(cut.stream);
        }
    }

    /// Advances on behalf of a call that has succeeded. What a failure leaves in the log is tried
    /// again, and reported, by the next flush or wait.
    #[inline(never)]
    pub(crate) fn submit_quietly(&mut self) {
        _ = self.advance();
    }

    fn submit_cut(&mut self, cut: &Cut) -> Result<()> {
        let Some(flight) = self.flights.free(cut.queue) else { broken_invariant() };
        self.finish_flush()?;
        self.ensure_fence(cut.queue, flight)?;
        if let Some(replay) = cut.replay {
            return (self.replay_code().submit)(self, cut, flight, replay);
        }
        let initialize = (cut.run.touches_new && self.has_memory()).then_some(cut.run);
        self.submit_once(cut, flight, cut.run, initialize, None)
    }

    /// Encodes `run` into the flight's own batch and submits that. `timed_replay` is the record of
    /// the replay that it is part of.
    fn submit_once(
        &mut self,
        cut: &Cut,
        flight: Id,
        run: Run,
        initialize: Option<Run>,
        timed_replay: Option<Id>,
    ) -> Result<()> {
        self.ensure_batch(cut.queue, flight)?;
        let ticket = self.queues.next_ticket(cut.queue);
        let job = Job {
            run,
            initialize: initialize.map(|run| (run, ticket)),
            follows_work: self.queues.list[cut.queue].in_flight() > 0,
            reusable: false,
            reorder: self.config.reorder,
            time_all: timed_replay.is_some(),
        };
        let carrier = Carrier::Flight(flight);
        let encoded = self.encode(carrier, &job);
        // The device may start before the submit returns, so the clock is read first.
        let timed = (run.timed || job.time_all) && self.has(Feature::Timestamps);
        let now_ns = if timed { self.now_ns() } else { 0 };
        let submitted = encoded.and_then(|barriers| self.submit(cut, flight, carrier, barriers));
        match (&submitted, initialize) {
            (Ok(()), _) if timed => self.link_timings(flight, timed_replay, now_ns),
            (Err(_), Some(run)) => self.for_each_resource(&run, &mut |contents| {
                if *contents == Contents::Initializing(ticket) {
                    *contents = Contents::Fresh;
                }
            }),
            _ => {}
        }
        submitted
    }

    fn for_each_resource(&mut self, run: &Run, visit: &mut dyn FnMut(&mut Contents)) {
        for (id, _) in run.entries(&self.ledger.log) {
            self.lists.for_each_claim(&self.ledger.log, id, |resource, _| {
                visit(&mut self.resources[resource].contents)
            });
        }
    }

    #[inline(never)]
    fn encode(&mut self, carrier: Carrier, job: &Job) -> Result<u32> {
        let batch = match carrier {
            Carrier::Flight(id) => {
                self.flights.list[id].batch.as_mut().unwrap_or_else(|| broken_invariant())
            }
            Carrier::Recording(id) => &mut self.recordings.list[id].batch,
        };
        let Self { backend, ledger, lists, resources, cache, planner, .. } = self;
        let barriers = Encoder { backend, batch, log: &ledger.log, lists, resources, cache }
            .encode(planner, job)?;
        self.counters.commands_encoded += u64::from(self.planner.len());
        Ok(barriers)
    }

    /// Submits a recorded batch with the flight's fence, and moves the stream past the cut's run.
    #[inline(never)]
    fn submit(&mut self, cut: &Cut, flight: Id, carrier: Carrier, barriers: u32) -> Result<()> {
        let ticket = self.queues.next_ticket(cut.queue);
        let flight = &mut self.flights.list[flight];
        let batch = match carrier {
            Carrier::Flight(_) => flight.batch.as_ref(),
            Carrier::Recording(id) => Some(&self.recordings.list[id].batch),
        };
        let (Some(batch), Some(fence)) = (batch, &mut flight.fence) else { broken_invariant() };
        let submission = Submission {
            signal: cut.signal,
            ..Submission::new(cut.queue.index() as u32, ticket.value(), &self.queues.waits)
        };
        // SAFETY: the batch is recorded for this family, the flight is idle and unpinned, and the
        // waits name submissions that were made.
        unsafe { self.backend.submit(batch, fence, &submission) }?;
        flight.take_off(ticket.value());
        self.queues.list[cut.queue].submitted += 1;
        self.update_room(cut.queue);
        self.ledger.streams[cut.stream].ticket = ticket;
        if let Some(last) = cut.run.last {
            self.ledger.pass(cut.stream, last);
        }
        super::log_call(format_args!(
            "Submitted batch {} to queue {}",
            ticket.value(),
            cut.queue.index()
        ));
        self.counters.submits += 1;
        self.counters.barriers += u64::from(barriers);
        self.changes += 1;
        Ok(())
    }

    pub(super) fn update_room(&mut self, queue: Id) {
        self.queues.list[queue].has_room = self.flights.free(queue).is_some();
    }

    /// Submits the next batch of a replay.
    pub(super) fn submit_replay(&mut self, cut: &Cut, flight: Id, replay: Id) -> Result<()> {
        let entry = self.ledger.log[replay];
        let Op::Replay(version) = entry.op else { broken_invariant() };
        let (itself, mut any_fresh) = (Run::single(replay), false);
        if entry.touches_new {
            self.for_each_resource(&itself, &mut |contents| {
                any_fresh |= *contents == Contents::Fresh
            });
        }
        if any_fresh {
            // Setting resources to zero is no part of the list, so it gets a batch of its own.
            return self.submit_once(cut, flight, Run::default(), Some(itself), None);
        }
        let stream = &self.ledger.streams[cut.stream];
        let first = stream.replay_at.or(self.lists.versions[version].first);
        let recording = match first.filter(|_| entry.timing.is_none()) {
            Some(first) => self.recording(cut, version, first)?,
            None => None,
        };
        let rest = if let Some((id, segment)) = recording {
            self.submit(cut, flight, Carrier::Recording(id), segment.barriers)?;
            segment.rest
        } else {
            let (run, rest) = self.list_run(cut, first);
            self.submit_once(cut, flight, run, None, entry.timing)?;
            rest
        };
        match rest {
            Some(_) => self.ledger.streams[cut.stream].replay_at = rest,
            None => self.ledger.pass(cut.stream, replay),
        }
        Ok(())
    }

    /// The batch of a list that starts at `first`, and the entry after it.
    fn list_run(&self, cut: &Cut, first: Option<Id>) -> (Run, Option<Id>) {
        let (log, budget) = (&self.ledger.log, self.ledger.streams[cut.stream].budget);
        let run = Run::of_list(log, first, budget, self.config.limits.batch_bindings);
        (run, run.last.and_then(|last| log[last].next))
    }

    /// The encoded batch of a list that starts at `first`, unless none can be kept for this stream.
    fn recording(&mut self, cut: &Cut, version: Id, first: Id) -> Result<Option<(Id, Segment)>> {
        let (family, budget) =
            (self.queues.list[cut.queue].info.family, self.ledger.streams[cut.stream].budget);
        if let Some(id) = self.ledger.log[first].recording {
            let recording = &self.recordings.list[id];
            let segment = recording
                .segment
                .filter(|segment| segment.budget == budget && recording.family == family);
            return Ok(segment.map(|segment| (id, segment)));
        }
        let id = match self.recordings.find_free(family) {
            Some(id) => id,
            None if self.can_add_recording() => self.add_recording(cut.queue)?,
            None => return Ok(None),
        };
        let (run, rest) = self.list_run(cut, Some(first));
        let reorder = self.config.reorder;
        let job = Job {
            run,
            initialize: None,
            follows_work: true,
            reusable: true,
            reorder,
            time_all: false,
        };
        let segment =
            Segment { budget, rest, barriers: self.encode(Carrier::Recording(id), &job)? };
        self.recordings.fill(id, segment);
        self.ledger.log[first].recording = Some(id);
        self.lists.versions[version].encoded = true;
        Ok(Some((id, segment)))
    }

    fn can_add_recording(&self) -> bool {
        self.has(Feature::ReusableBatches) && !self.fixed && !self.recordings.list.is_full()
    }

    fn add_recording(&mut self, queue: Id) -> Result<Id> {
        let (batch, family) =
            (self.create_batch(queue, false)?, self.queues.list[queue].info.family);
        Ok(self.recordings.list.push(Recording { batch, family, segment: None }))
    }

    fn create_batch(&mut self, queue: Id, timed: bool) -> Result<B::Batch> {
        let (limits, compute) = (&self.config.limits, self.queues.list[queue].info.compute);
        let timed = timed && compute && limits.timings > 0 && self.has(Feature::Timestamps);
        let descriptors = if compute { limits.batch_bindings } else { 0 };
        let timestamps = if timed { 2 * limits.batch_commands } else { 0 };
        let desc =
            BatchDesc::new(queue.index() as u32, limits.batch_commands, descriptors, timestamps);
        // SAFETY: the queue is one of the backend's.
        let batch = unsafe { self.backend.create_batch(&desc) }?;
        self.counters.batches_created += 1;
        Ok(batch)
    }

    fn ensure_batch(&mut self, queue: Id, flight: Id) -> Result<()> {
        if self.flights.list[flight].batch.is_none() {
            self.flights.list[flight].batch = Some(self.create_batch(queue, true)?);
        }
        Ok(())
    }

    fn ensure_fence(&mut self, queue: Id, flight: Id) -> Result<()> {
        if self.flights.list[flight].fence.is_none() {
            // SAFETY: the queue is one of the backend's.
            self.flights.list[flight].fence =
                Some(unsafe { self.backend.create_fence(queue.index() as u32) }?);
            self.counters.fences_created += 1;
        }
        Ok(())
    }

    #[cold]
    pub(super) fn reserve_batches(&mut self) -> Result<()> {
        for queue in self.queues.list.ids() {
            for flight in self.flights.of_queue(queue) {
                self.ensure_fence(queue, flight)?;
                self.ensure_batch(queue, flight)?;
            }
        }
        while self.can_add_recording() {
            self.add_recording(Id::FIRST)?;
        }
        Ok(())
    }
}
