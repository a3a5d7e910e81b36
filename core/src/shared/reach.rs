//! The two ways in which a `Context` reaches shared state: taking the lock, or already holding it.

use super::lock::DefaultLock;
use super::{Lock, Shared, State};
use crate::backend::Backend;
use crate::context::{Goal, Patience, Waited, sealed, wait_alone};
use crate::engine::{Engine, Step};
use crate::order::callback::Callback;

/// Reaches a [`Shared`] by taking its lock for each step. See [`Shared::context`].
pub struct Locked<'a, B: Backend, L = DefaultLock> {
    pub(super) shared: &'a Shared<B, L>,
    /// Whether this is the context that a running callback was given.
    pub(super) in_callback: bool,
}

impl<B: Backend, L: Lock> sealed::Reaching<B> for Locked<'_, B, L> {
    const RUNS_CALLBACKS: bool = true;

    #[inline]
    fn with<T>(&mut self, step: impl FnOnce(&mut Engine<B>) -> T) -> T {
        self.shared.locked(|state| step(&mut state.engine))
    }

    #[inline]
    fn peek<T>(&self, look: impl FnOnce(&Engine<B>) -> T) -> T {
        self.shared.locked(|state| look(&state.engine))
    }

    fn wait_for(&mut self, patience: Patience, goal: Goal<'_>, step: Step<'_, B>) -> Waited {
        match self.shared.running_code() {
            Some(code) => (code.wait)(self, patience, goal, step),
            None => self.wait::<false>(patience, goal, step),
        }
    }

    fn run_callbacks(&mut self) {
        self.shared.running_code().into_iter().for_each(|code| (code.run_due)(self.shared));
    }

    fn take_callback(&mut self) -> Option<Callback> {
        self.shared.locked(State::take_unclaimed)
    }
}

/// Reaches a [`Shared`] whose lock is held, and never waits. See [`Shared::try_with`].
pub struct Immediate<'a, B: Backend, L = DefaultLock> {
    state: &'a mut State<B, L>,
    busy_timeout_ns: u64,
}

impl<'a, B: Backend, L> Immediate<'a, B, L> {
    pub(super) fn new(state: &'a mut State<B, L>) -> Self {
        // Without a timeout a write goes whole or not at all.
        Self { busy_timeout_ns: state.engine.replace_busy_timeout(0), state }
    }
}

impl<B: Backend, L> Drop for Immediate<'_, B, L> {
    fn drop(&mut self) {
        self.state.engine.replace_busy_timeout(self.busy_timeout_ns);
    }
}

impl<B: Backend, L: Lock> sealed::Reaching<B> for Immediate<'_, B, L> {
    #[inline]
    fn with<T>(&mut self, step: impl FnOnce(&mut Engine<B>) -> T) -> T {
        step(&mut self.state.engine)
    }

    #[inline]
    fn peek<T>(&self, look: impl FnOnce(&Engine<B>) -> T) -> T {
        look(&self.state.engine)
    }

    fn wait_for(&mut self, _: Patience, _: Goal<'_>, step: Step<'_, B>) -> Waited {
        wait_alone(&mut self.state.engine, Patience::For { ns: 0 }, step)
    }

    fn take_callback(&mut self) -> Option<Callback> {
        self.state.take_unclaimed()
    }
}

impl<B: Backend, L> core::fmt::Debug for Locked<'_, B, L> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Locked").finish_non_exhaustive()
    }
}

impl<B: Backend, L> core::fmt::Debug for Immediate<'_, B, L> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Immediate").finish_non_exhaustive()
    }
}
