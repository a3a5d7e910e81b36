//! The wait loop of a shared context: take a turn under the lock, then sleep or run a callback
//! outside it.
//!
//! A thread counts itself a sleeper, and notes the changes that it has seen, in the turn in which
//! it found that it cannot go on. So no wake is lost.

use super::callbacks::{Job, Running};
use super::{Lock, Locked, State};
use crate::backend::Backend;
use crate::config::{FOREVER, nanoseconds};
use crate::context::{Goal, Patience, Step, device_nap, press};
use crate::device::{Engine, Nap};
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Stream;
use crate::order::event::Event;
use crate::order::gate::Opener;
use core::time::Duration;

/// The longest sleep for another thread, after which the reason for it is looked at again.
const DOZE_NS: u64 = 1_000_000_000;
/// The least time given to another thread that is in mid-call, and holds staging or a fence.
const MID_CALL_NS: u64 = 10_000_000_000;

pub(super) const OWN_STREAM: Error =
    Error::new(ErrorKind::Stalled, "a callback cannot wait on its own stream");
const CALLBACK_FIRST: Error = Error::new(ErrorKind::Timeout, "a callback has not finished in time");

struct Wait<'a> {
    patience: Patience,
    goal: Goal<'a>,
    in_callback: bool,
    /// Callbacks below this sequence number were enqueued before the wait began.
    horizon: Option<u64>,
    /// How long nothing has happened, and the count of changes for that time.
    quiet_ns: u64,
    quiet_changes: u64,
}

enum Next<B: Backend, L> {
    Return,
    Run(Job<B, L>),
    /// Sleep for the device.
    Nap(Nap<B>),
    /// Sleep for another thread, with this much patience left.
    Doze(Nap<B>, u64),
}

impl<B: Backend, L: Lock> Locked<'_, B, L> {
    pub(super) fn wait(&self, patience: Patience, goal: Goal<'_>, step: Step<'_, B>) -> Result<()> {
        let Self { shared, in_callback } = *self;
        let mut wait =
            Wait { patience, goal, in_callback, horizon: None, quiet_ns: 0, quiet_changes: 0 };
        loop {
            let (slept, nap) = match shared.locked(|state| wait.turn(state, step))? {
                Next::Return => return Ok(()),
                Next::Run(job) => {
                    shared.run(job);
                    continue;
                }
                Next::Nap(nap) => (nap.sleep(), nap),
                Next::Doze(nap, left_ns) => (wait.doze(&shared.lock, &nap, left_ns), nap),
            };
            shared.locked(|state| {
                state.sleepers -= 1;
                state.engine.end_nap(&nap, slept)
            })?;
        }
    }
}

impl Wait<'_> {
    fn turn<B: Backend, L: Lock>(
        &mut self,
        state: &mut State<B, L>,
        step: Step<'_, B>,
    ) -> Result<Next<B, L>> {
        let State { engine, runner, .. } = state;
        let is_caller = |running: &Running| self.in_callback || running.is_on(L::thread());
        let inside = runner.running.filter(is_caller);
        if inside.is_some_and(|running| self.goal.is_behind(engine, running.event)) {
            return Err(OWN_STREAM);
        }
        let horizon = *self.horizon.get_or_insert_with(|| engine.horizon());
        let mut callback_first = false;
        let pressed = press(engine, &mut |engine| {
            let runs_all = runner.running.is_none() && !matches!(self.goal, Goal::Room);
            let is_first = |event: Event| {
                (runs_all && event.sequence() < horizon) || self.goal.follows(engine, event)
            };
            callback_first = inside.is_none() && runner.any_unfinished(engine, is_first);
            if callback_first { Err(CALLBACK_FIRST) } else { step(engine) }
        });
        // Callbacks run before a wait reports that the device is lost, too.
        let obstacle = if callback_first { Some(CALLBACK_FIRST) } else { pressed? };
        let Some(obstacle) = obstacle else { return Ok(Next::Return) };
        if inside.is_some() {
            check_needs_no_callback(engine, &obstacle)?;
        }
        let left_ns = self.patience.left_ns(engine);
        // Callbacks that enqueue callbacks must not keep a wait past its time.
        if let Some(job) = runner.begin(engine, if left_ns == 0 { horizon } else { u64::MAX }) {
            return Ok(Next::Run(job));
        }
        let runs_elsewhere =
            inside.is_none() && runner.running.is_some_and(|running| running.thread.is_some());
        let next = self.choose_sleep(engine, obstacle, left_ns, runs_elsewhere)?;
        state.sleepers += 1;
        Ok(next)
    }

    fn choose_sleep<B: Backend, L>(
        &mut self,
        engine: &mut Engine<B>,
        obstacle: Error,
        left_ns: u64,
        callback_runs: bool,
    ) -> Result<Next<B, L>> {
        if let Some(nap) = device_nap(engine, &obstacle, left_ns) {
            return Ok(Next::Nap(nap));
        }
        if core::mem::replace(&mut self.quiet_changes, engine.changes) != engine.changes {
            self.quiet_ns = 0;
        }
        let stall_ns = match obstacle.kind() {
            _ if callback_runs || matches!(self.goal, Goal::Never) => FOREVER,
            ErrorKind::Stalled if !engine.has_pins() => engine.config.stall_timeout_ns,
            _ => engine.config.stall_timeout_ns.max(MID_CALL_NS),
        };
        match stall_ns.saturating_sub(self.quiet_ns).min(left_ns).min(DOZE_NS) {
            0 => engine.backend.verdict().and(Err(obstacle)),
            doze_ns => Ok(Next::Doze(engine.begin_nap(doze_ns), left_ns)),
        }
    }

    /// Counts the time itself, since a simulated clock stands still while the host sleeps.
    fn doze<B: Backend>(&mut self, lock: &impl Lock, nap: &Nap<B>, left_ns: u64) -> Result<()> {
        let slept_ns = match lock.sleep(nap.changes_seen, Duration::from_nanos(nap.timeout_ns)) {
            Some(slept) => nanoseconds(slept),
            None => nap.timed_sleep()?,
        };
        self.quiet_ns = self.quiet_ns.saturating_add(slept_ns);
        if left_ns != FOREVER {
            self.patience = Patience::For { ns: left_ns.saturating_sub(slept_ns) };
        }
        Ok(())
    }
}

/// Callbacks run one at a time, so one that waits for another would wait for ever.
fn check_needs_no_callback<B: Backend>(engine: &Engine<B>, obstacle: &Error) -> Result<()> {
    if obstacle.kind() != ErrorKind::Stalled {
        return Ok(());
    }
    let mut gates = engine.ledger.gates.iter().map(|(_, gate)| gate);
    match gates.find(|gate| gate.obstacle(ErrorKind::Timeout) == *obstacle) {
        Some(gate) if gate.opener == Opener::Program => Ok(()),
        Some(gate) => {
            let template = "a callback cannot wait for host step {asked} \"{name}\", which \
                            finishes only after the callback returns";
            let error = Error::new(ErrorKind::Stalled, template);
            Err(error.with_name(gate.label).with_amounts(gate.sequence, 0))
        }
        // The table of callbacks is full.
        None => Err(*obstacle),
    }
}

impl Goal<'_> {
    /// Whether the wait may return only after the callback at `callback` has run.
    fn follows<B: Backend>(&self, engine: &Engine<B>, callback: Event) -> bool {
        match *self {
            Self::Streams { horizon, .. } if callback.sequence() >= horizon => false,
            _ => self.is_behind(engine, callback) || self.includes(callback),
        }
    }

    fn includes(&self, callback: Event) -> bool {
        matches!(self, Self::Events(events) if events.contains(&callback))
    }

    /// Whether this is a wait on the callback's stream, past the callback.
    fn is_behind<B: Backend>(&self, engine: &Engine<B>, callback: Event) -> bool {
        match *self {
            Self::Room | Self::Any | Self::Never => false,
            Self::Events(events) => events.iter().any(|event| {
                (event.context, event.stream()) == (callback.context, callback.stream())
                    && event.sequence() > callback.sequence()
            }),
            Self::Streams { only: None, .. } => true,
            Self::Streams { only: Some(stream), .. } => callback.stream().is_some_and(|own| {
                let is_blocking = || engine.stream_desc(own).is_ok_and(|desc| desc.is_blocking());
                own == stream || (stream == Stream::DEFAULT && is_blocking())
            }),
        }
    }
}
