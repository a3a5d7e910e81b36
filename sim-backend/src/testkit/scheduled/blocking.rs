//! Every primitive waits through this file. It waits on virtual time, notes what the wait is for,
//! and passes on the order between threads.

use alloc::format;
use core::{panic::Location, time::Duration};
use shuttle_engine::runtime::execution::ExecutionState;
pub(super) use shuttle_engine::runtime::task::clock::VectorClock;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::world::{self, Need, Rest, Wait};
use crate::text::{Printable, panic_message};
use crate::time::nanoseconds;
use crate::{Finding, FindingKind, Site};

/// The key of a rest that only its deadline ends.
pub(super) const NO_KEY: usize = 0;

pub(super) fn key_of<T: ?Sized>(object: &T) -> usize {
    core::ptr::from_ref(object).addr()
}

/// The state of a primitive. It is never held across a switch, so this never blocks.
pub(super) fn state<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Wait {
    /// The wait of the program's `call`.
    #[track_caller]
    pub fn of(call: &'static str, need: Need) -> Self {
        Self { need, site: Some(Site::of_host(call, Location::caller())) }
    }

    /// Runs `blocking`, during which a report names this wait.
    pub fn during<T>(self, blocking: impl FnOnce() -> T) -> T {
        let is_in_device = world::with(|world| world.is_in_device());
        assert!(!is_in_device, "a native kernel cannot wait: give it the locks of `std`");
        let outer = world::with_me(|me| me.wait.replace(self));
        let result = blocking();
        world::with_me(|me| me.wait = outer);
        result
    }

    /// Lets other threads run, and then makes the `attempt` whenever `key` is woken, until it
    /// succeeds or the deadline has passed.
    pub fn until<T>(
        self,
        key: usize,
        deadline_ns: u64,
        mut attempt: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        self.during(|| {
            switch();
            loop {
                match attempt() {
                    None if deadline_ns == world::NEVER
                        || world::with(|it| it.now()) < deadline_ns =>
                    {
                        rest(Rest { key, deadline_ns, is_endless: false, device: None });
                    }
                    outcome => return outcome,
                }
            }
        })
    }
}

/// Lets the scheduler choose who goes next.
pub(super) fn switch() {
    world::with(|_| ());
    shuttle_engine::runtime::thread::switch();
}

pub(super) fn rest(rest: Rest) {
    world::with_me(|me| me.rest = Some(rest));
    // Shuttle drops what a failed run leaves. A destructor that waits then must stop there.
    if world::with(|world| world.is_over) {
        ExecutionState::with(|state| state.current_mut().block(false));
    }
    switch();
}

pub(super) fn wake(key: usize) {
    world::try_with(|world| world.wake(key));
}

pub(super) fn deadline_after(timeout: Duration) -> u64 {
    world::with(|world| world.now()).saturating_add(nanoseconds(timeout))
}

/// All that the running thread has done so far, for another to [`follow`].
pub(super) fn publish() -> VectorClock {
    let tick = |state: &mut ExecutionState| {
        state.try_current().is_some().then(|| state.increment_clock().clone())
    };
    ExecutionState::try_with(tick).ok().flatten().unwrap_or(VectorClock::new())
}

pub(super) fn follow(published: &VectorClock) {
    ExecutionState::with(|state| state.update_clock(published));
}

/// Comes after all that a thread or task has done, now that it has ended.
pub(super) fn follow_end_of(thread: usize) {
    follow(&ExecutionState::with(|state| state.get_clock(thread.into()).clone()));
}

/// Names the running thread or task, which was `spawned` there.
pub(super) fn introduce(what: &str, given_name: Option<&str>, spawned: &Location<'_>) {
    let name = match given_name {
        Some(name) => format!("{what} `{}`", name.printable()),
        None => format!("{what} {} from {}:{}", world::me(), spawned.file(), spawned.line()),
    };
    world::with_me(|me| (me.name, me.given_name) = (name, given_name.map(Into::into)));
}

/// Runs the code of a thread or task. Its panic fails the run, even if nobody joins it.
pub(super) fn contain<T>(
    spawned: &Location<'static>,
    code: impl FnOnce() -> T,
) -> std::thread::Result<T> {
    std::panic::catch_unwind(core::panic::AssertUnwindSafe(code)).inspect_err(|payload| {
        let name = world::with_me(|me| me.name.clone());
        let message = format!("{name} panicked: {}", panic_message(&**payload));
        let sites = [Site::of_host("spawn", spawned)].into();
        world::with(|it| it.report(Finding { sites, ..Finding::new(FindingKind::Panic, message) }));
    })
}
