//! An executor for [`check_threads`](super::check_threads), with tokio's names. Each task is scheduled
//! like a thread, so it may also use [`sync`](super::sync).

use alloc::{boxed::Box, sync::Arc};
use core::future::poll_fn;
use core::pin::{Pin, pin};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::task::{Context, Poll, ready};
use core::{fmt, panic::Location, time::Duration};
pub use shuttle::future::{JoinError, yield_now};

use super::blocking::{contain, deadline_after, follow_end_of, introduce};
use super::world::{self, Need, Wait};

/// Polls a future. If that has to rest and does not say why, the report names the program's `call`.
fn poll_named<F: Future>(
    future: Pin<&mut F>,
    task: &mut Context<'_>,
    call: &Wait,
) -> Poll<F::Output> {
    world::with_me(|me| me.wait = None);
    let poll = future.poll(task);
    world::with_me(|me| {
        me.sleeps_endlessly = false;
        let mut wait = me.wait.take().unwrap_or(call.clone());
        wait.site = wait.site.or(call.site.clone());
        me.wait = poll.is_pending().then_some(wait);
    });
    poll
}

const WAKER: Need = Need::Words("a future that nothing wakes");

/// Runs a future on this thread, until it is done.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    let (call, mut future) = (Wait::of("block_on", WAKER), pin!(future));
    let polls = poll_fn(|task| poll_named(future.as_mut(), task, &call));
    call.clone().during(|| shuttle::future::block_on(polls))
}

/// Starts a task. The run ends only when it has, and fails if it panics.
#[track_caller]
pub fn spawn<F: Future<Output: Send> + Send + 'static>(future: F) -> JoinHandle<F::Output> {
    spawn_local(future)
}

/// Starts a task that need not be `Send`.
#[track_caller]
pub fn spawn_local<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
    world::with(|_| ());
    let (spawned, call, mut future) =
        (Location::caller(), Wait::of("spawn", WAKER), Box::pin(future));
    let number = Arc::new(AtomicUsize::new(0));
    let own_number = number.clone();
    let inner = shuttle::future::spawn_local(async move {
        introduce("task", None, spawned);
        own_number.store(world::me(), Relaxed);
        poll_fn(|task| match contain(spawned, || poll_named(future.as_mut(), task, &call)) {
            Ok(poll) => poll.map(Ok),
            Err(panic) => Poll::Ready(Err(panic)),
        })
        .await
    });
    JoinHandle { inner, number }
}

/// The future of a task's output. Dropping it lets the task run on.
pub struct JoinHandle<T> {
    inner: shuttle::future::JoinHandle<std::thread::Result<T>>,
    /// The task's number, once it has started.
    number: Arc<AtomicUsize>,
}

impl<T> JoinHandle<T> {
    /// Drops the task at its next await.
    pub fn abort(&self) {
        self.inner.abort();
    }

    /// Whether the task has ended.
    pub fn is_finished(&self) -> bool {
        super::blocking::switch();
        let has_ended = self.inner.is_finished();
        if has_ended {
            self.started().into_iter().for_each(follow_end_of);
        }
        has_ended
    }

    fn started(&self) -> Option<usize> {
        Some(self.number.load(Relaxed)).filter(|&number| number > 0)
    }
}

/// It gives `Err` for a task that was aborted, and passes on a panic.
impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        let poll = Pin::new(&mut self.inner).poll(task);
        if poll.is_pending() {
            let need = self.started().map_or(Need::Words("the end of a task"), Need::EndOf);
            world::with_me(|me| me.wait = Some(Wait { need, site: None }));
        }
        let output = ready!(poll);
        self.started().into_iter().for_each(follow_end_of);
        Poll::Ready(Ok(output?.unwrap_or_else(|panic| std::panic::resume_unwind(panic))))
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}

/// The future of [`sleep`].
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct Sleep {
    /// Its deadline and number.
    timer: (u64, u64),
}

/// Lets virtual time pass, counted from this call.
pub fn sleep(duration: Duration) -> Sleep {
    let number = world::with(|world| {
        world.timers_made += 1;
        world.timers_made
    });
    Sleep { timer: (deadline_after(duration), number) }
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<()> {
        if world::with(|world| world.now()) >= self.timer.0 {
            return Poll::Ready(());
        }
        let waker = task.waker().clone();
        world::with(|world| world.timers.insert(self.timer, waker));
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        world::try_with(|world| world.timers.remove(&self.timer));
    }
}

/// The error of a [`timeout`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Elapsed;

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the future has not finished in time")
    }
}

impl core::error::Error for Elapsed {}

/// Awaits a future for a limited virtual time, counted from this call. After that it gives [`Elapsed`].
pub fn timeout<F: IntoFuture>(
    duration: Duration,
    future: F,
) -> impl Future<Output = Result<F::Output, Elapsed>> {
    let (mut limit, future) = (sleep(duration), future.into_future());
    async move {
        let mut future = pin!(future);
        poll_fn(|task| match future.as_mut().poll(task) {
            Poll::Pending => Pin::new(&mut limit).poll(task).map(|()| Err(Elapsed)),
            ready => ready.map(Ok),
        })
        .await
    }
}
