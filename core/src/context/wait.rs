//! How calls block: take a step, and while it cannot finish, move work along and sleep.

use super::{Context, Reach};
use crate::backend::Backend;
use crate::config::FOREVER;
use crate::device::{Engine, Nap, log_call};
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Stream;
use crate::order::event::Event;

/// How often an application's semaphore is polled during a wait.
const SEMAPHORE_POLL_NS: u64 = 100_000;

pub type Step<'a, B> = &'a mut dyn FnMut(&mut Engine<B>) -> Result<()>;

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
            Self::Configured => engine.config.busy_timeout_ns,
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
    /// Takes a step that needs room.
    #[inline]
    pub(crate) fn retry<T>(&mut self, step: impl FnMut(&mut Engine<B>) -> Result<T>) -> Result<T> {
        self.block(Patience::Configured, step)
    }

    /// Takes a step until it gives no transient error, or until waiting is over or cannot help.
    #[inline]
    pub(crate) fn block<T>(
        &mut self,
        patience: Patience,
        step: impl FnMut(&mut Engine<B>) -> Result<T>,
    ) -> Result<T> {
        self.block_for(Goal::Room, patience, step)
    }

    /// Like [`Self::block`], for a step that waits for work.
    #[inline]
    pub(crate) fn block_for<T>(
        &mut self,
        goal: Goal<'_>,
        patience: Patience,
        mut step: impl FnMut(&mut Engine<B>) -> Result<T>,
    ) -> Result<T> {
        let mut result = match R::RUNS_CALLBACKS && !matches!(goal, Goal::Room) {
            true => Err(Error::new(ErrorKind::Timeout, "the wait has not begun")),
            false => self.reach.with(&mut step),
        };
        if result.as_ref().is_err_and(Error::is_transient) {
            let step = &mut |engine: &mut _| step(engine).map(|value| result = Ok(value));
            if let Err(error) = self.reach.wait_for(patience, goal, step) {
                result = Err(error);
            }
        }
        if let (true, Err(error)) = (cfg!(feature = "log"), &result) {
            log_call(format_args!("Refused: {error:?}"));
        }
        result
    }
}

/// The wait of a context that nobody else uses meanwhile, so that only the device can help.
#[inline(never)]
pub(crate) fn wait_alone<B: Backend>(
    engine: &mut Engine<B>,
    mut patience: Patience,
    step: Step<'_, B>,
) -> Result<()> {
    let mut nap = Nap::new();
    while let Some(obstacle) = press(engine, step)? {
        let left_ns = patience.left_ns(engine);
        let Some(nap_ns) = device_nap_ns(engine, &obstacle, left_ns) else {
            return engine.backend.verdict().and(Err(obstacle));
        };
        engine.begin_nap(&mut nap, nap_ns);
        let slept = nap.sleep();
        engine.end_nap(&mut nap, slept)?;
    }
    Ok(())
}

/// Takes the step for as long as work moves; then gives what is still in its way.
#[inline]
pub(crate) fn press<B: Backend>(
    engine: &mut Engine<B>,
    step: Step<'_, B>,
) -> Result<Option<Error>> {
    let mut advanced = engine.advance();
    loop {
        let obstacle = match step(engine) {
            Err(error) if error.is_transient() => error,
            done => return done.map(|()| None),
        };
        advanced?;
        // A wait for an event needs only that event's work. Room can come from any.
        if obstacle.kind() != ErrorKind::Timeout {
            engine.ledger.want_all();
        }
        let changes = engine.changes;
        advanced = engine.advance();
        if engine.changes == changes {
            return advanced.map(|()| Some(obstacle));
        }
    }
}

/// How long to sleep for the device, if there is time and a sleep may help.
#[inline]
pub(crate) fn device_nap_ns<B: Backend>(
    engine: &Engine<B>,
    obstacle: &Error,
    left_ns: u64,
) -> Option<u64> {
    let polls = engine.has_semaphore_gates() && obstacle.kind() != ErrorKind::Stalled;
    (left_ns > 0 && (polls || !engine.is_device_idle())).then_some(if polls {
        left_ns.min(SEMAPHORE_POLL_NS)
    } else {
        left_ns
    })
}
