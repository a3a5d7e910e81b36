//! How calls block: take a step, and while it cannot finish, move work along and sleep.

use super::{Context, Reach};
use crate::arena::broken_invariant;
use crate::backend::Backend;
use crate::config::FOREVER;
use crate::engine::{Engine, Step, log_call};
use crate::error::{Error, Result};
use crate::handle::Stream;
use crate::obstacle::{Attempt, Stop};
use crate::order::event::Event;
use crate::pool::sleep::Sleep;

/// How a wait ended. If it gave up, its obstacle has become an error.
pub type Waited<T = ()> = Result<T, Stop<Error>>;

/// What a call waits for, which tells a shared context the callbacks that must have run by then.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Room,
    /// The first of several events.
    Any,
    Events(&'a [Event]),
    /// The work below sequence number `horizon`, of one stream or of all.
    Streams {
        only: Option<Stream>,
        horizon: u64,
    },
    /// Nothing: the wait is there to move work along.
    Never,
}

/// How long a call may block.
#[derive(Clone, Copy)]
pub enum Patience {
    /// As long as the configuration allows a wait for room.
    Configured,
    For {
        ns: u64,
    },
    Until {
        ns: u64,
    },
}

impl Patience {
    pub(crate) const UNLIMITED: Self = Self::For { ns: FOREVER };

    /// The time that is left. The clock is read only if there is a limit.
    pub(crate) fn left_ns<B: Backend>(&mut self, engine: &Engine<B>) -> u64 {
        let ns = match *self {
            Self::Configured => engine.config().busy_timeout_ns,
            Self::For { ns } => ns,
            Self::Until { ns } => return ns.saturating_sub(engine.now_ns()),
        };
        if ns != 0 && ns != FOREVER {
            *self = Self::Until { ns: engine.now_ns().saturating_add(ns) };
        }
        ns
    }
}

impl<B: Backend, R: Reach<B>> Context<B, R> {
    /// Takes a step that needs room, and waits for that as long as the configuration allows.
    #[inline]
    pub(crate) fn retry<T>(&mut self, step: impl FnMut(&mut Engine<B>) -> Attempt<T>) -> Result<T> {
        Ok(self.block(Goal::Room, Patience::Configured, step)?)
    }

    /// Takes a step until nothing blocks it, or until waiting is over or cannot help.
    #[inline]
    pub(crate) fn block<T>(
        &mut self,
        goal: Goal<'_>,
        patience: Patience,
        mut step: impl FnMut(&mut Engine<B>) -> Attempt<T>,
    ) -> Waited<T> {
        // Where callbacks may have to run first, only the wait itself can take the step.
        let is_direct = !R::RUNS_CALLBACKS || matches!(goal, Goal::Room);
        let waited = match is_direct.then(|| self.reach.with(&mut step)) {
            Some(Ok(value)) => return Ok(value),
            Some(Err(Stop::Failed(error))) => Err(error.into()),
            Some(Err(Stop::Blocked(_))) | None => {
                let mut value = None;
                let step = &mut |engine: &mut _| step(engine).map(|done| value = Some(done));
                let waited = self.reach.wait_for(patience, goal, step);
                waited.map(|()| value.unwrap_or_else(|| broken_invariant()))
            }
        };
        waited.inspect_err(|&stop| log_call(format_args!("Refused: {:?}", Error::from(stop))))
    }
}

/// The wait of a context that nobody else uses meanwhile, so that only the device can help.
#[inline(never)]
pub(crate) fn wait_alone<B: Backend>(
    engine: &mut Engine<B>,
    mut patience: Patience,
    step: Step<'_, B>,
) -> Waited {
    let mut sleep = Sleep::new();
    while let Some(obstacle) = engine.retry_while_work_moves(step)? {
        let left_ns = patience.left_ns(engine);
        let Some(sleep_ns) = engine.device_sleep_ns(obstacle, left_ns) else {
            return Err(engine.give_up_waiting(obstacle));
        };
        engine.begin_sleep(&mut sleep, sleep_ns);
        let slept = sleep.run();
        engine.end_sleep(&mut sleep, slept)?;
    }
    Ok(())
}
