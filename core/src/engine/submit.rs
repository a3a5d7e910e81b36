//! Submits batches: cut one from the most urgent stream, plan its waves, encode it, hand it over.
//!
//! The stream moves on only once the driver has accepted the batch. After a refusal, the same work
//! is simply encoded again.

use super::{Engine, log_call};
use crate::Limits;
use crate::arena::{Id, broken_invariant};
use crate::backend::{Abilities, Backend};
use crate::encode::{Encoder, Job};
use crate::error::Result;
use crate::info::Feature;
use crate::order::cancel::Cancellation;
use crate::order::event::Event;
use crate::order::log::Op;
use crate::pool::batch::Segment;
use crate::pool::{Encode, Pool};
use crate::schedule::cut::{Cut, Cutter, Run};
use crate::schedule::waves::Freedom;

impl<B: Backend> Engine<B> {
    /// Retires what has finished, and submits what is wanted and can go.
    pub(super) fn advance(&mut self) -> Result<()> {
        self.retire()?;
        while !self.order.ready_streams().is_empty()
            && let Some(cut) = self.next_cut()
        {
            let submitted = self.submit(&cut);
            self.latch(submitted)?;
            self.retire_streams();
        }
        Ok(())
    }

    /// Advances on behalf of a call that has succeeded. What a failure leaves in the log is tried
    /// again, and reported, by the next flush or wait.
    #[inline(never)]
    pub(super) fn advance_quietly(&mut self) {
        _ = self.advance();
    }

    /// Submits a stream's work up to `event`, as far as it can go now.
    pub(super) fn submit_up_to(&mut self, event: Event) {
        self.order.want(event.point);
        self.advance_quietly();
    }

    /// Submits all work that can go now.
    pub(crate) fn submit_all(&mut self) {
        self.order.want_all();
        self.advance_quietly();
    }

    #[inline(never)]
    fn next_cut(&self) -> Option<Cut> {
        let cutter = Cutter {
            order: &self.order,
            queues: self.pool.queues(),
            zeroed_by: &|resource| self.memory.zeroed_by(resource),
            has_several_queues: || self.backend.queues().len() > 1,
            max_bindings: self.config.limits.batch_bindings,
        };
        cutter.next()
    }

    fn submit(&mut self, cut: &Cut) -> Result<()> {
        self.memory.finish_flush(&mut self.backend)?;
        let slot = self.pool.start(&mut self.backend, cut.queue)?;
        match cut.replay {
            Some(replay) => self.submit_replay(cut, slot, replay),
            None => {
                self.submit_run(cut, slot, cut.run, cut.run.touches_new.then_some(cut.run), None)
            }
        }
    }

    /// Encodes `run` into the slot's own batch, after setting the new resources of `zeroes` to
    /// zero, and submits that.
    fn submit_run(
        &mut self,
        cut: &Cut,
        slot: Id,
        run: Run,
        zeroes: Option<Run>,
        timed_replay: Option<Id>,
    ) -> Result<()> {
        let (queues, zeroes) = (self.pool.queues(), zeroes.filter(|_| self.backend.has_memory()));
        let (ticket, follows_work) =
            (queues.next_ticket(cut.queue), queues.in_flight(cut.queue) > 0);
        let job = Job { run, zeroes: zeroes.map(|run| (run, ticket)), follows_work, timed_replay };
        let encoded = self.encode(&job, |pool, backend, limits, encode| {
            pool.encode(backend, limits, (cut.queue, slot), encode)
        });
        // The device may start before the submit returns, so the clock is read first.
        let timed_at_ns = job.is_timed(&self.backend).then(|| self.now_ns());
        if let Err(refusal) = encoded.and_then(|()| self.hand_over(cut, slot)) {
            for (entry, _) in zeroes.iter().flat_map(|run| run.entries(self.order.log())) {
                self.memory.cancel_zeroing(self.order.log(), entry, ticket);
            }
            return Err(refusal);
        }
        if let Some(now_ns) = timed_at_ns {
            let commands = self.planner.waves().flatten().map(|id| &self.order.log()[id]);
            self.pool.mark_timed(slot, self.profiler.link(commands, timed_replay, now_ns));
        }
        Ok(())
    }

    /// Plans a job, and lends `record` the encoder for one of the pool's batches.
    fn encode(
        &mut self,
        job: &Job,
        record: impl FnOnce(&mut Pool<B>, &mut B, &Limits, Encode<'_, B>) -> Result<()>,
    ) -> Result<()> {
        let freedom = match self.config.reorder {
            _ if self.backend.has(Feature::SerialCommands) => Freedom::Serial,
            true => Freedom::Reorder,
            false => Freedom::InOrder,
        };
        let Self { order, memory, kernels, planner, pool, backend, config, .. } = self;
        planner.plan(order.log(), &job.run, freedom, memory);
        record(pool, backend, &config.limits, &mut |backend, batch| {
            Encoder { backend, batch, log: order.log(), memory, kernels }.encode(planner, job)
        })
    }

    /// Gives the slot's encoded batch to the device, and moves the stream past the cut's run.
    #[inline(never)]
    fn hand_over(&mut self, cut: &Cut, slot: Id) -> Result<()> {
        let ticket = self.pool.submit(&mut self.backend, cut, slot)?;
        self.order.mark_submitted(cut.stream, ticket, cut.run.last);
        log_call(format_args!("Submitted batch {} to queue {}", ticket.value(), cut.queue.index()));
        Ok(())
    }

    /// Submits the next batch of the replay at `id`.
    #[inline(never)]
    fn submit_replay(&mut self, cut: &Cut, slot: Id, id: Id) -> Result<()> {
        let (log, stream) = (self.order.log(), self.order.stream(cut.stream));
        let (Op::Replay(replay), timing) = (log[id].op, log[id].timing) else { broken_invariant() };
        let may_be_fresh = log[id].touches_new && self.backend.has_memory();
        if may_be_fresh && log.visit_claims(id, |resource, _| self.memory.is_fresh(resource)) {
            // Setting resources to zero is no part of the list, so it gets a batch of its own.
            return self.submit_run(cut, slot, Run::default(), Some(Run::single(id)), None);
        }
        let is_cancelled = log[id].cancellation == Cancellation::Done;
        let first = stream.replay_at.or(replay.commands).filter(|_| !is_cancelled);
        let can_keep = timing.is_none() && self.backend.has(Feature::ReusableBatches);
        let kept = match first.filter(|_| can_keep) {
            Some(first) => self.use_kept_batch(cut, slot, replay.version, first)?,
            None => None,
        };
        let rest = match kept {
            Some(segment) => self.hand_over(cut, slot).map(|()| segment.rest)?,
            None => {
                let (run, segment) = self.cut_list(cut, first);
                self.submit_run(cut, slot, run, None, timing).map(|()| segment.rest)?
            }
        };
        self.order.mark_replayed(cut.stream, id, rest);
        Ok(())
    }

    /// The batch of a list that starts at `first`.
    fn cut_list(&self, cut: &Cut, first: Option<Id>) -> (Run, Segment) {
        let (log, budget) = (self.order.log(), self.order.stream(cut.stream).budget);
        let run = Run::of_list(log, first, budget, self.config.limits.batch_bindings);
        (run, Segment { budget, rest: run.last.and_then(|last| log[last].next) })
    }

    /// Makes the slot submit the kept batch that starts at a list's command `first`, which is encoded
    /// now if there is none. Returns `None` if none can be kept that suits this stream.
    fn use_kept_batch(
        &mut self,
        cut: &Cut,
        slot: Id,
        version: Id,
        first: Id,
    ) -> Result<Option<Segment>> {
        let mut kept = self.order.log()[first].recording;
        if kept.is_none() {
            kept = self.pool.spare_list_batch(&mut self.backend, &self.config.limits, cut.queue)?;
            let Some(batch) = kept else { return Ok(None) };
            let (run, segment) = self.cut_list(cut, Some(first));
            let job = Job { run, follows_work: true, ..Job::default() };
            self.encode(&job, |pool, backend, _, encode| {
                pool.keep(backend, batch, segment, encode)
            })?;
            self.lists.set_kept_batch(self.order.log_mut(), version, first, batch);
        }
        let budget = self.order.stream(cut.stream).budget;
        Ok(kept.and_then(|batch| self.pool.use_kept(batch, (cut.queue, slot), budget)))
    }
}
