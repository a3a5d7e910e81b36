//! The wait loop of a shared context: take a turn under the lock, then sleep or run a callback
//! outside it.
//!
//! A thread counts itself a sleeper, and notes the changes that it has seen, in the turn in which
//! it found that it cannot go on. So no wake is lost.

use super::callbacks::{Job, Running};
use super::{Lock, Locked, State};
use crate::backend::Backend;
use crate::config::{FOREVER, nanoseconds};
use crate::context::{Goal, Patience, Step, device_nap_ns, press};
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

enum Next {
    Return,
    /// Run the callback that the turn took.
    Run,
    /// Sleep for the device.
    Nap,
    /// Sleep for another thread, with this much patience left.
    Doze(u64),
}

impl<B: Backend, L: Lock> Locked<'_, B, L> {
    /// `RUNS` is false only while no callback can be run, so that a program which never sets a
    /// handler links none of that code.
    pub(super) fn wait<const RUNS: bool>(
        &self,
        patience: Patience,
        goal: Goal<'_>,
        step: Step<'_, B>,
    ) -> Result<()> {
        let Self { shared, in_callback } = *self;
        let mut wait =
            Wait { patience, goal, in_callback, horizon: None, quiet_ns: 0, quiet_changes: 0 };
        let (mut nap, mut job) = (Nap::new(), None);
        loop {
            let turn = |state: &mut State<B, L>| match RUNS {
                true => wait.turn(state, step, &mut nap, &mut job),
                false => match press(&mut state.engine, step)? {
                    Some(obstacle) => wait.begin_sleep(state, obstacle, &mut nap, false),
                    None => Ok(Next::Return),
                },
            };
            let slept = match shared.locked(turn)? {
                Next::Return => return Ok(()),
                Next::Run => {
                    job.take().filter(|_| RUNS).into_iter().for_each(|job| shared.run(job));
                    continue;
                }
                Next::Nap => nap.sleep(),
                Next::Doze(left_ns) => wait.doze(&shared.lock, &nap, left_ns),
            };
            shared.locked(|state| {
                state.sleepers -= 1;
                state.engine.end_nap(&mut nap, slept)
            })?;
        }
    }
}

impl Wait<'_> {
    fn turn<B: Backend, L: Lock>(
        &mut self,
        state: &mut State<B, L>,
        step: Step<'_, B>,
        nap: &mut Nap<B>,
        job: &mut Option<Job<B, L>>,
    ) -> Result<Next> {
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
        *job = runner.begin(engine, if left_ns == 0 { horizon } else { u64::MAX });
        if job.is_some() {
            return Ok(Next::Run);
        }
        let runs_elsewhere =
            inside.is_none() && runner.running.is_some_and(|running| running.thread.is_some());
        self.begin_sleep(state, obstacle, nap, runs_elsewhere)
    }

    #[inline(always)]
    fn begin_sleep<B: Backend, L>(
        &mut self,
        state: &mut State<B, L>,
        obstacle: Error,
        nap: &mut Nap<B>,
        callback_runs: bool,
    ) -> Result<Next> {
        let engine = &mut *state.engine;
        let left_ns = self.patience.left_ns(engine);
        let (next, sleep_ns) = match device_nap_ns(engine, &obstacle, left_ns) {
            Some(nap_ns) => (Next::Nap, nap_ns),
            None => match self.doze_ns(engine, &obstacle, callback_runs).min(left_ns) {
                0 => return engine.backend.verdict().and(Err(obstacle)),
                doze_ns => (Next::Doze(left_ns), doze_ns),
            },
        };
        engine.begin_nap(nap, sleep_ns);
        state.sleepers += 1;
        Ok(next)
    }

    /// How long to give other threads, while the device is idle.
    fn doze_ns<B: Backend>(
        &mut self,
        engine: &Engine<B>,
        obstacle: &Error,
        callback_runs: bool,
    ) -> u64 {
        if core::mem::replace(&mut self.quiet_changes, engine.changes) != engine.changes {
            self.quiet_ns = 0;
        }
        let stall_ns = match obstacle.kind() {
            _ if callback_runs || matches!(self.goal, Goal::Never) => FOREVER,
            ErrorKind::Stalled if !engine.has_pins() => engine.config.stall_timeout_ns,
            _ => engine.config.stall_timeout_ns.max(MID_CALL_NS),
        };
        stall_ns.saturating_sub(self.quiet_ns).min(DOZE_NS)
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
