//! The wait loop of a shared context: take a turn under the lock, then sleep or run a callback
//! outside it.
//!
//! A thread counts itself a sleeper, and reads the wake counter, in the same turn in which it finds
//! that it cannot go on. So no wake is lost.

use super::callbacks::{Job, Running};
use super::{Lock, Locked, State};
use crate::backend::Backend;
use crate::config::{FOREVER, nanoseconds};
use crate::context::{Goal, Patience, Waited};
use crate::engine::{Engine, Step};
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Stream;
use crate::obstacle::{Obstacle, Stop};
use crate::order::Order;
use crate::order::event::Event;
use crate::order::gate::Opener;
use crate::pool::sleep::Sleep;
use core::time::Duration;

/// The longest sleep for another thread, after which the reason for it is looked at again.
const LONGEST_THREAD_SLEEP_NS: u64 = 1_000_000_000;
/// The least time given to another thread that is in mid-call, and holds staging or a fence.
const MID_CALL_NS: u64 = 10_000_000_000;

struct Wait<'a> {
    patience: Patience,
    goal: Goal<'a>,
    in_callback: bool,
    /// Callbacks below this sequence number were enqueued before the wait began.
    horizon: Option<u64>,
    /// How long nothing has happened, and the wake counter during that time.
    quiet_ns: u64,
    quiet_wakes: u64,
}

enum Next {
    Return,
    /// Run the callback that the turn took.
    RunCallback,
    SleepForDevice,
    SleepForThread {
        patience_left_ns: u64,
    },
}

impl<B: Backend, L: Lock> Locked<'_, B, L> {
    /// `RUNS` is false only while there is no handler or closure to run a callback.
    pub(super) fn wait<const RUNS: bool>(
        &self,
        patience: Patience,
        goal: Goal<'_>,
        step: Step<'_, B>,
    ) -> Waited {
        let Self { shared, in_callback } = *self;
        let mut wait =
            Wait { patience, goal, in_callback, horizon: None, quiet_ns: 0, quiet_wakes: 0 };
        let (mut sleep, mut job) = (Sleep::new(), None);
        loop {
            let turn = |state: &mut State<B, L>| match RUNS {
                true => wait.turn(state, step, &mut sleep, &mut job),
                false => match state.engine.retry_while_work_moves(step)? {
                    Some(obstacle) => wait.begin_sleep(state, obstacle, &mut sleep, false),
                    None => Ok(Next::Return),
                },
            };
            let slept = match shared.locked(turn)? {
                Next::Return => return Ok(()),
                Next::RunCallback => {
                    job.take().filter(|_| RUNS).into_iter().for_each(|job| shared.run(job));
                    continue;
                }
                Next::SleepForDevice => sleep.run(),
                Next::SleepForThread { patience_left_ns } => {
                    wait.sleep_for_thread(&shared.lock, &sleep, patience_left_ns)
                }
            };
            shared.locked(|state| {
                state.sleepers -= 1;
                state.engine.end_sleep(&mut sleep, slept)
            })?;
        }
    }
}

impl Wait<'_> {
    fn turn<B: Backend, L: Lock>(
        &mut self,
        state: &mut State<B, L>,
        step: Step<'_, B>,
        sleep: &mut Sleep<B>,
        job: &mut Option<Job<B, L>>,
    ) -> Waited<Next> {
        let State { engine, runner, .. } = state;
        let is_caller = |running: &Running| self.in_callback || running.is_on(L::thread());
        let inside = runner.running.filter(is_caller);
        check_not_own_stream(engine.order(), inside, self.goal).map_err(Stop::Blocked)?;
        let horizon = *self.horizon.get_or_insert_with(|| engine.horizon());
        let mut callback_first = false;
        let retried = engine.retry_while_work_moves(&mut |engine| {
            let runs_all = runner.running.is_none() && !matches!(self.goal, Goal::Room);
            let is_first = |event: Event| {
                (runs_all && event.sequence() < horizon) || self.goal.follows(engine.order(), event)
            };
            callback_first = inside.is_none() && runner.any_unfinished(engine, is_first);
            if callback_first { Err(Obstacle::UnfinishedCallback.into()) } else { step(engine) }
        });
        // Callbacks run before a wait reports that the device is lost, too.
        let obstacle = if callback_first { Some(Obstacle::UnfinishedCallback) } else { retried? };
        let Some(obstacle) = obstacle else { return Ok(Next::Return) };
        if inside.is_some() {
            check_needs_no_callback(engine.order(), obstacle).map_err(Stop::Blocked)?;
        }
        let patience_left_ns = self.patience.left_ns(engine);
        // Callbacks that enqueue callbacks must not keep a wait past its time.
        *job = runner.begin(engine, if patience_left_ns == 0 { horizon } else { u64::MAX });
        if job.is_some() {
            return Ok(Next::RunCallback);
        }
        let callback_runs_elsewhere =
            inside.is_none() && runner.running.is_some_and(|running| running.thread.is_some());
        self.begin_sleep(state, obstacle, sleep, callback_runs_elsewhere)
    }

    #[inline(always)]
    fn begin_sleep<B: Backend, L>(
        &mut self,
        State { engine, sleepers, .. }: &mut State<B, L>,
        obstacle: Obstacle,
        sleep: &mut Sleep<B>,
        callback_runs: bool,
    ) -> Waited<Next> {
        let patience_left_ns = self.patience.left_ns(engine);
        let (next, sleep_ns) = match engine.device_sleep_ns(obstacle, patience_left_ns) {
            Some(sleep_ns) => (Next::SleepForDevice, sleep_ns),
            None => {
                let sleep_ns = self.thread_sleep_ns(engine, obstacle, callback_runs);
                (Next::SleepForThread { patience_left_ns }, sleep_ns.min(patience_left_ns))
            }
        };
        if sleep_ns == 0 {
            return Err(engine.give_up_waiting(obstacle));
        }
        let is_endless = matches!(next, Next::SleepForThread { patience_left_ns: FOREVER });
        engine.note_sleep((!matches!(self.goal, Goal::Never)).then_some(obstacle), is_endless);
        engine.begin_sleep(sleep, sleep_ns);
        *sleepers += 1;
        Ok(next)
    }

    /// How long to give other threads, while the device is idle.
    fn thread_sleep_ns<B: Backend>(
        &mut self,
        engine: &mut Engine<B>,
        obstacle: Obstacle,
        callback_runs: bool,
    ) -> u64 {
        if core::mem::replace(&mut self.quiet_wakes, engine.wakes()) != self.quiet_wakes {
            self.quiet_ns = 0;
        }
        let stall_ns = match engine.config().stall_timeout_ns {
            _ if callback_runs || matches!(self.goal, Goal::Never) => FOREVER,
            ns if engine.order().needs_host(obstacle) && !engine.has_sleepers() => ns,
            ns => ns.max(MID_CALL_NS),
        };
        stall_ns.saturating_sub(self.quiet_ns).min(LONGEST_THREAD_SLEEP_NS)
    }

    /// Counts the time itself, since a simulated clock stands still while the host sleeps.
    fn sleep_for_thread<B: Backend>(
        &mut self,
        lock: &impl Lock,
        sleep: &Sleep<B>,
        left_ns: u64,
    ) -> Result<()> {
        let slept_ns = match lock.sleep(sleep.wakes_seen, Duration::from_nanos(sleep.timeout_ns)) {
            Some(slept) => nanoseconds(slept),
            None => sleep.run_timed()?,
        };
        self.quiet_ns = self.quiet_ns.saturating_add(slept_ns);
        if left_ns != FOREVER {
            self.patience = Patience::For { ns: left_ns.saturating_sub(slept_ns) };
        }
        Ok(())
    }
}

/// A callback that the caller is `inside` comes before the rest of its stream.
pub(super) fn check_not_own_stream(
    order: &Order,
    inside: Option<Running>,
    goal: Goal<'_>,
) -> Result<()> {
    match inside.is_some_and(|running| goal.is_behind(order, running.event)) {
        true => Err(Error::new(ErrorKind::Stalled, "a callback cannot wait on its own stream")),
        false => Ok(()),
    }
}

/// Callbacks run one at a time, so one that waits for another would wait for ever.
fn check_needs_no_callback(order: &Order, obstacle: Obstacle) -> Result<()> {
    match order.gate_behind(obstacle) {
        Some(gate) if matches!(gate.opener, Opener::Step { .. }) => {
            Err(order.explain(obstacle).with_template(
                "a callback cannot wait for host step {asked} \"{name}\", which finishes only after \
                 the callback returns",
            ))
        }
        None if obstacle == Obstacle::UnpolledCallbacks => Err(order.explain(obstacle)),
        _ => Ok(()),
    }
}

impl Goal<'_> {
    /// Whether the wait may return only after the callback at `callback` has run.
    fn follows(&self, order: &Order, callback: Event) -> bool {
        match *self {
            Self::Streams { horizon, .. } if callback.sequence() >= horizon => false,
            _ => self.is_behind(order, callback) || self.includes(callback),
        }
    }

    fn includes(&self, callback: Event) -> bool {
        matches!(self, Self::Events(events) if events.contains(&callback))
    }

    /// Whether this is a wait on the callback's stream, past the callback.
    fn is_behind(&self, order: &Order, callback: Event) -> bool {
        match *self {
            Self::Room | Self::Any | Self::Never => false,
            Self::Events(events) => events.iter().any(|event| {
                (event.context, event.stream()) == (callback.context, callback.stream())
                    && event.sequence() > callback.sequence()
            }),
            Self::Streams { only: None, .. } => true,
            Self::Streams { only: Some(stream), .. } => callback.stream().is_some_and(|own| {
                let is_blocking = || order.stream_desc(own).is_ok_and(|desc| desc.is_blocking());
                own == stream || (stream == Stream::DEFAULT && is_blocking())
            }),
        }
    }
}
