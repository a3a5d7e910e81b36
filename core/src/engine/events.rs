//! Asks how events ended. Creates gates and callbacks, and resolves them.

use super::{Call, Engine};
use crate::arena::Id;
use crate::backend::{Backend, Note};
use crate::error::{Error, Result};
use crate::obstacle::{Attempt, Stop};
use crate::order::callback::Callback;
use crate::order::event::{Event, Progress, Status};
use crate::order::gate::{Gate, Opener};
use crate::order::log::Op;

impl<B: Backend> Engine<B> {
    /// How an event ended, which the host thereby learns. While it is pending, its work is wanted.
    fn outcome(&mut self, event: Event) -> Attempt<Result<()>> {
        let point = self.order.point(event)?;
        let outcome = match self.order.progress(point) {
            Progress::Complete => Ok(()),
            Progress::Failed(cause) => Err(cause),
            _ if self.lost.is_some() => self.check_alive(),
            _ => {
                self.order.want(point);
                return Err(self.order.obstacle_to(point).into());
            }
        };
        self.note(|| Note::Seen(point.moment()));
        self.backend.verdict()?;
        Ok(outcome)
    }

    pub(crate) fn await_event(&mut self, event: Event) -> Attempt<()> {
        Ok(self.outcome(event)??)
    }

    /// Succeeds once all have finished, and then returns the first failure. `finished` starts as
    /// `None`, and counts the leading events that a retry need not look at again.
    pub(crate) fn await_all(
        &mut self,
        events: &[Event],
        finished: &mut Option<usize>,
    ) -> Attempt<()> {
        if finished.is_none() {
            events.iter().try_for_each(|&event| self.order.point(event).map(drop))?;
            events.iter().for_each(|event| self.order.want(event.point));
        }
        let finished = finished.get_or_insert(0);
        let is_pending = |event: &&Event| self.order.is_pending(event.point) && self.lost.is_none();
        *finished += events.iter().skip(*finished).take_while(|event| !is_pending(event)).count();
        let pending = events.iter().skip(*finished).filter(is_pending);
        let obstacles = pending.map(|event| self.order.obstacle_to(event.point));
        self.order.pick(obstacles, self.is_device_idle())?;
        let mut first_failure = Ok(());
        for &event in events {
            first_failure = first_failure.and(self.outcome(event)?);
        }
        Ok(first_failure?)
    }

    /// The position and outcome of the first event that has finished.
    pub(crate) fn await_any(&mut self, events: &[Event]) -> Attempt<(usize, Result<()>)> {
        events.iter().try_for_each(|&event| self.order.point(event).map(drop))?;
        // The wait is stalled only if every event is.
        let (mut stop, mut can_finish) =
            (Error::invalid("there is no event to wait for").into(), false);
        for (position, &event) in events.iter().enumerate() {
            match self.outcome(event) {
                Err(Stop::Blocked(_)) if can_finish => {}
                Err(Stop::Blocked(next)) => {
                    (stop, can_finish) = (next.into(), !self.order.needs_host(next))
                }
                finished => return finished.map(|outcome| (position, outcome)),
            }
        }
        Err(stop)
    }

    /// Moves the event's work along, and returns how far it has come.
    pub(crate) fn status(&mut self, event: Event) -> Result<Status> {
        let point = self.order.point(event)?;
        self.order.want(point);
        let advanced = if self.order.is_pending(point) { self.advance() } else { Ok(()) };
        match self.outcome(event) {
            Ok(outcome) => return Ok(outcome.map_or_else(Status::Failed, |()| Status::Complete)),
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Blocked(_)) => advanced.and_then(|()| self.backend.verdict())?,
        }
        Ok(match self.order.progress(point) {
            Progress::Submitted(ticket) if self.pool.has_started(&mut self.backend, ticket) => {
                Status::Running
            }
            Progress::Submitted(_) => Status::Submitted,
            _ => Status::Queued,
        })
    }

    pub(crate) fn create_gate(&mut self, label: &'static str, opener: Opener) -> Result<Gate> {
        self.check_alive()?;
        self.order.check_gate_room()?;
        Ok(self.order.add_gate(label, opener))
    }

    /// Opens a gate, or fails it.
    pub(crate) fn resolve_gate(&mut self, gate: Gate, failure: Option<Error>) -> Result<()> {
        let point = self.order.closed_gate(gate)?;
        // After device loss its event has been reporting that, and must go on doing so.
        self.check_alive()?;
        self.resolve_gate_at(point.slot, failure);
        self.submit_all();
        Ok(())
    }

    /// Checks that there is room for a notification, or for a host step. Returns its stream.
    pub(crate) fn admit_callback(
        &mut self,
        call: &Call,
        step: Option<&'static str>,
    ) -> Attempt<Id> {
        let stream = self.target(call)?;
        self.order.callbacks().check_room()?;
        self.order.log_mut().start_draft(Op::Marker, "", &[]);
        self.admit(stream, 0)?;
        if step.is_some() {
            self.order.check_gate_room()?;
            self.order.check_log_room(2, true)?;
        }
        Ok(stream)
    }

    /// Enqueues a notification, or a host step with its label. Returns the event at which it falls
    /// due, and the event of its end.
    pub(crate) fn enqueue_callback(
        &mut self,
        call: &Call,
        user_data: u64,
        step: Option<&'static str>,
    ) -> Attempt<(Event, Event)> {
        let (stream, label) = (self.admit_callback(call, step)?, step.unwrap_or("notify"));
        let gate = step.map(|label| self.order.add_gate(label, Opener::Step { delivered: false }));
        let callback = self.order.add_callback(user_data, gate);
        self.order.log_mut().start_draft(Op::Callback(callback), label, &[]).awaited = true;
        let event = self.commit(stream, Some(call));
        self.order.set_callback_event(callback, event);
        let Some(gate) = gate else { return Ok((event, event)) };
        self.order.log_mut().start_draft(Op::Wait(gate.0.point), label, &[]);
        Ok((event, self.commit(stream, Some(call))))
    }

    /// Hands out the callback that has been due for longest, of those whose event is `wanted`.
    pub(crate) fn take_callback(&mut self, wanted: impl Fn(Event) -> bool) -> Option<Callback> {
        let (event, callback) = self.order.take_callback(wanted)?;
        self.note(|| Note::Seen(event.point.moment()));
        Some(callback)
    }
}
