//! The optional thread that moves work along while nobody calls. It is one more waiter, whose wait
//! ends when it is told to stop.

use super::wakers::WakeOnDrop;
use super::{Lock, Shared, scheduler};
use crate::backend::Backend;
use crate::context::{Goal, Patience};
use crate::error::{Error, ErrorKind, Result};
use crate::obstacle::Obstacle;
use alloc::boxed::Box;
use alloc::sync::Arc;
use core::ops::Deref;
use core::sync::atomic::{AtomicBool, Ordering};
use core::time::Duration;
use std::thread;

/// The pause after the driver has refused a call. The program's own next wait reports that.
const RETRY: Duration = Duration::from_millis(10);

type Stop = Box<dyn FnOnce() + Send + Sync>;

/// A thread that submits backlogs, runs callbacks and wakes futures, until this is dropped.
///
/// It submits only work that was flushed, fills a batch, or has a callback or a waiter behind it, so
/// batches stay as large as without it.
#[must_use = "the thread stops when this is dropped"]
pub struct ProgressThread {
    stop: Option<Stop>,
}

impl ProgressThread {
    /// Starts the thread for an `Arc<Shared>` or a `&'static Shared`.
    ///
    /// # Errors
    /// `OutOfMemory`, with the system's code, if no thread can be started.
    pub fn spawn<B: Backend, L: Lock + 'static>(
        shared: impl Deref<Target = Shared<B, L>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let common = Arc::new((shared, AtomicBool::new(false)));
        let for_thread = Arc::clone(&common);
        let body = move || for_thread.0.drive(&for_thread.1);
        let join = match scheduler::current() {
            Some(scheduler) => scheduler.spawn(Box::new(body)),
            None => spawn_on_system(body)?,
        };
        common.0.locked(|state| state.wakers.progress_threads += 1);
        let stop = move || {
            common.0.locked(|state| {
                common.1.store(true, Ordering::Relaxed);
                state.wakers.progress_threads -= 1;
                state.engine.wake_waiters();
            });
            join();
        };
        Ok(Self { stop: Some(Box::new(stop)) })
    }
}

/// Returns the call that ends the thread's pause and joins it.
fn spawn_on_system(body: impl FnOnce() + Send + 'static) -> Result<Stop> {
    let builder = thread::Builder::new().name("tidegate progress".into());
    let thread = builder.spawn(body).map_err(|error| {
        Error::new(ErrorKind::OutOfMemory, "the progress thread cannot start (code {code})")
            .with_code(error.raw_os_error().unwrap_or(0))
    })?;
    Ok(Box::new(move || {
        thread.thread().unpark();
        // A callback on the thread itself may be the one that stops it.
        if thread.thread().id() != thread::current().id() {
            _ = thread.join();
        }
    }))
}

impl<B: Backend, L: Lock> Shared<B, L> {
    /// `stop` is read and written under the lock.
    fn drive(&self, stop: &AtomicBool) {
        let step = &mut |_: &mut _| match stop.load(Ordering::Relaxed) {
            true => Ok(()),
            false => Err(Obstacle::Unfinished.into()),
        };
        let reach = self.context().reach;
        while let Err(refusal) = reach.wait::<true>(Patience::UNLIMITED, Goal::Never, step) {
            // Tasks that rest must get to see the error too.
            drop(WakeOnDrop(self, self.locked(|state| state.wakers.take_all())));
            let is_lost = Error::from(refusal).kind() == ErrorKind::DeviceLost;
            match scheduler::current() {
                Some(scheduler) => scheduler.pause(RETRY, is_lost),
                None => thread::park_timeout(RETRY),
            }
        }
    }
}

/// Waits for the callback that the thread is running, if any, but not for the device.
impl Drop for ProgressThread {
    fn drop(&mut self) {
        self.stop.take().into_iter().for_each(|stop| stop());
    }
}

impl core::fmt::Debug for ProgressThread {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("ProgressThread").finish_non_exhaustive()
    }
}
