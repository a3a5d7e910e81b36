//! The one loop in which calls block: take a step, and while it cannot finish, move work along and
//! sleep.

use super::{Context, Reach};
use crate::backend::Backend;
use crate::config::FOREVER;
use crate::device::{Engine, Nap};
use crate::error::{Error, ErrorKind, Result};

/// How often an application's semaphore is polled during a wait.
const SEMAPHORE_POLL_NS: u64 = 100_000;

type Step<'a, B> = &'a mut dyn FnMut(&mut Engine<B>) -> Result<()>;

/// How long a call may block.
#[derive(Clone, Copy)]
pub(crate) enum Patience {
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
    pub const UNLIMITED: Self = Self::For { ns: FOREVER };

    /// The time that is left. The clock is read only if there is a limit.
    fn left_ns<B: Backend>(&mut self, engine: &Engine<B>) -> u64 {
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
        mut step: impl FnMut(&mut Engine<B>) -> Result<T>,
    ) -> Result<T> {
        let mut result = self.reach.with(&mut step);
        if result.as_ref().is_err_and(Error::is_transient) {
            self.wait_for(patience, &mut |engine| step(engine).map(|value| result = Ok(value)))?;
        }
        result
    }

    #[inline(never)]
    fn wait_for(&mut self, mut patience: Patience, step: Step<'_, B>) -> Result<()> {
        while let Some(nap) = self.reach.with(|engine| try_step(engine, step, &mut patience))? {
            let slept = nap.sleep();
            self.reach.with(|engine| {
                engine.end_nap(&nap);
                // After device loss the step itself says how its work ended.
                engine
                    .latch(slept)
                    .or_else(|error| engine.check_alive().map_or(Ok(()), |()| Err(error)))
            })?;
        }
        Ok(())
    }
}

/// Takes the step for as long as work moves; then gives the sleep that may help.
fn try_step<B: Backend>(
    engine: &mut Engine<B>,
    step: Step<'_, B>,
    patience: &mut Patience,
) -> Result<Option<Nap<B>>> {
    let mut advanced = engine.advance();
    let obstacle = loop {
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
            advanced?;
            break obstacle;
        }
    };
    let polls = engine.ledger.external_gates > 0 && obstacle.kind() != ErrorKind::Stalled;
    let left_ns = patience.left_ns(engine);
    if left_ns == 0 || (engine.is_device_idle() && !polls) {
        return engine.backend.verdict().and(Err(obstacle));
    }
    Ok(Some(engine.begin_nap(if polls { left_ns.min(SEMAPHORE_POLL_NS) } else { left_ns })))
}
