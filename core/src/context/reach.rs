//! How a [`Context`](super::Context) reaches its state, so that each call is written once.

use super::wait::{Goal, Patience, Waited, wait_alone};
use crate::arena::Settled;
use crate::backend::Backend;
use crate::engine::{Engine, Step};
use crate::order::callback::Callback;

/// A way to reach the state of a context. Write `Context<B, impl Reach<B>>` to accept any.
///
/// It is sealed: the ways are [`Exclusive`], [`Locked`](crate::Locked) and
/// [`Immediate`](crate::Immediate).
pub trait Reach<B: Backend>: sealed::Reaching<B> {}

impl<B: Backend, R: sealed::Reaching<B>> Reach<B> for R {}

pub(crate) mod sealed {
    use super::{Backend, Callback, Engine, Goal, Patience, Step, Waited};

    pub trait Reaching<B: Backend> {
        /// Whether a wait has more to do than its step.
        const RUNS_CALLBACKS: bool = false;

        /// Takes one step, which never blocks.
        fn with<T>(&mut self, step: impl FnOnce(&mut Engine<B>) -> T) -> T;

        fn peek<T>(&self, look: impl FnOnce(&Engine<B>) -> T) -> T;

        /// Takes a step until nothing blocks it, or until waiting is over or cannot help.
        fn wait_for(&mut self, patience: Patience, goal: Goal<'_>, step: Step<'_, B>) -> Waited;

        /// Runs the due callbacks that have a closure or a handler.
        fn run_callbacks(&mut self) {}

        /// The next due callback that has neither.
        fn take_callback(&mut self) -> Option<Callback> {
            self.with(|engine| engine.take_callback(|_| true))
        }
    }
}

/// The state of a context that has one owner.
pub struct Exclusive<B: Backend>(pub(crate) Settled<Engine<B>>);

impl<B: Backend> sealed::Reaching<B> for Exclusive<B> {
    #[inline(always)]
    fn with<T>(&mut self, step: impl FnOnce(&mut Engine<B>) -> T) -> T {
        step(&mut self.0)
    }

    #[inline(always)]
    fn peek<T>(&self, look: impl FnOnce(&Engine<B>) -> T) -> T {
        look(&self.0)
    }

    #[inline(always)]
    fn wait_for(&mut self, patience: Patience, _: Goal<'_>, step: Step<'_, B>) -> Waited {
        wait_alone(&mut self.0, patience, step)
    }
}

impl<B: Backend> core::fmt::Debug for Exclusive<B> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Exclusive").finish_non_exhaustive()
    }
}
