//! `std::thread`, for [`check_threads`](super::check_threads). Sleeps and timeouts take virtual time.

use alloc::string::String;
use core::{fmt, panic::Location, time::Duration};
pub use shuttle::thread::{AccessError, LocalKey, ThreadId, yield_now};
pub use std::thread::{Result, panicking};

use super::blocking::{
    NO_KEY, VectorClock, contain, deadline_after, follow, follow_end_of, introduce, publish,
    switch, wake,
};
use super::world::{self, NEVER, Need, Wait};

/// A handle on a thread.
#[derive(Clone, Debug)]
pub struct Thread {
    id: ThreadId,
    name: Option<String>,
}

/// No object has so low an address.
pub(super) fn park_key(thread: usize) -> usize {
    NO_KEY + 1 + thread
}

impl Thread {
    /// Returns the thread's number in this run.
    pub fn id(&self) -> ThreadId {
        self.id
    }

    /// Returns the name that the thread's [`Builder`] gave it.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Wakes the thread from [`park`], now or when it next parks.
    pub fn unpark(&self) {
        switch();
        let (thread, order) = (self.id().into(), publish());
        world::with(|it| {
            it.thread(thread).unparked.get_or_insert(VectorClock::new()).update(&order)
        });
        wake(park_key(thread));
    }

    fn is_finished(&self) -> bool {
        switch();
        let has_ended = world::has_ended(self.id.into()) == Some(true);
        if has_ended {
            follow_end_of(self.id.into());
        }
        has_ended
    }

    #[track_caller]
    fn join<T>(&self, join: impl FnOnce() -> Result<Result<T>>) -> Result<T> {
        Wait::of("join", Need::EndOf(self.id().into())).during(join)?
    }
}

/// The thread that is running.
pub fn current() -> Thread {
    let name = world::with_me(|me| me.given_name.clone());
    Thread { id: shuttle::thread::current().id(), name }
}

/// Lets virtual time pass.
#[track_caller]
pub fn sleep(duration: Duration) {
    let wait = Wait::of("sleep", Need::Words("the end of a sleep"));
    wait.until(NO_KEY, deadline_after(duration), || None::<()>);
}

/// Waits for [`Thread::unpark`].
#[track_caller]
pub fn park() {
    park_until(NEVER);
}

/// Waits for [`Thread::unpark`], for a limited time.
#[track_caller]
pub fn park_timeout(timeout: Duration) {
    park_until(deadline_after(timeout));
}

#[track_caller]
fn park_until(deadline_ns: u64) {
    let (wait, key) = (Wait::of("park", Need::Words("`unpark`")), park_key(world::me()));
    wait.until(key, deadline_ns, || world::with_me(|me| me.unparked.take())).inspect(follow);
}

#[track_caller]
fn body<T>(name: Option<String>, code: impl FnOnce() -> T) -> impl FnOnce() -> Result<T> {
    let spawned = Location::caller();
    move || {
        introduce("thread", name.as_deref(), spawned);
        contain(spawned, code)
    }
}

/// Starts a thread. The run ends only when it has, and fails if it panics.
#[track_caller]
pub fn spawn<T: Send + 'static>(code: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    Builder::new().start(code)
}

/// The settings of a new thread.
#[derive(Debug, Default)]
#[must_use]
pub struct Builder {
    name: Option<String>,
    stack_bytes: Option<usize>,
}

impl Builder {
    /// A thread without a name.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the thread in reports and timelines.
    pub fn name(self, name: String) -> Self {
        Self { name: Some(name), ..self }
    }

    /// Sets the size of its stack, unless it is scoped; 2 MiB by default.
    pub fn stack_size(self, bytes: usize) -> Self {
        Self { stack_bytes: Some(bytes), ..self }
    }

    /// Starts it, as [`spawn`] does.
    ///
    /// # Errors
    /// Never.
    #[track_caller]
    pub fn spawn<T: Send + 'static>(
        self,
        code: impl FnOnce() -> T + Send + 'static,
    ) -> std::io::Result<JoinHandle<T>> {
        Ok(self.start(code))
    }

    /// Starts it, as [`Scope::spawn`] does.
    ///
    /// # Errors
    /// Never.
    #[track_caller]
    pub fn spawn_scoped<'scope, T: Send + 'scope>(
        self,
        scope: &'scope Scope<'scope, '_>,
        code: impl FnOnce() -> T + Send + 'scope,
    ) -> std::io::Result<ScopedJoinHandle<'scope, T>> {
        Ok(scope.start(self.name, code))
    }

    #[track_caller]
    pub(super) fn start<T: Send + 'static>(
        self,
        code: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        world::with(|_| ());
        let Self { name, stack_bytes } = self;
        let builder =
            stack_bytes.into_iter().fold(Default::default(), shuttle::thread::Builder::stack_size);
        let inner = builder.spawn(body(name.clone(), code)).expect("shuttle starts every thread");
        JoinHandle { thread: Thread { id: inner.thread().id(), name }, inner }
    }
}

/// Starts threads that may borrow, and waits for all of them.
#[track_caller]
pub fn scope<'env, T>(code: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T) -> T {
    let mut wait = Wait::of("scope", Need::Words("the end of its scoped threads"));
    let outer = world::with_me(|me| me.wait.clone());
    let result = shuttle::thread::scope(|inner| {
        // SAFETY: `Scope` is a transparent wrapper.
        let scope = unsafe { &*core::ptr::from_ref(inner).cast::<Scope<'_, 'env>>() };
        let result = std::panic::catch_unwind(core::panic::AssertUnwindSafe(|| code(scope)));
        if result.is_err() {
            wait.need = Need::Words("the end of its scoped threads, after a panic");
        }
        world::with_me(|me| me.wait = Some(wait));
        result
    });
    world::with_me(|me| me.wait = outer);
    result.unwrap_or_else(|payload| std::panic::resume_unwind(payload))
}

/// A scope in which to start threads that borrow. [`scope`] creates it.
#[derive(Debug)]
#[repr(transparent)]
pub struct Scope<'scope, 'env>(shuttle::thread::Scope<'scope, 'env>);

impl<'scope> Scope<'scope, '_> {
    /// Starts a thread. The run fails if it panics.
    #[track_caller]
    pub fn spawn<T: Send + 'scope>(
        &'scope self,
        code: impl FnOnce() -> T + Send + 'scope,
    ) -> ScopedJoinHandle<'scope, T> {
        self.start(None, code)
    }

    #[track_caller]
    fn start<T: Send + 'scope>(
        &'scope self,
        name: Option<String>,
        code: impl FnOnce() -> T + Send + 'scope,
    ) -> ScopedJoinHandle<'scope, T> {
        let inner = self.0.spawn(body(name.clone(), code));
        ScopedJoinHandle { thread: Thread { id: inner.thread().id(), name }, inner }
    }
}

macro_rules! join_handle {
    ($(#[$doc:meta])* $name:ident $(<$scope:lifetime>)?) => {
        $(#[$doc])*
        pub struct $name<$($scope,)? T> {
            thread: Thread,
            inner: shuttle::thread::$name<$($scope,)? Result<T>>,
        }

        impl<$($scope,)? T> $name<$($scope,)? T> {
            /// Waits for the thread to end.
            ///
            /// # Errors
            /// Returns the payload if the thread panicked.
            #[track_caller]
            pub fn join(self) -> Result<T> {
                self.thread.join(|| self.inner.join())
            }

            /// The thread.
            pub fn thread(&self) -> &Thread {
                &self.thread
            }

            /// Whether the thread has ended.
            pub fn is_finished(&self) -> bool {
                self.thread.is_finished()
            }
        }

        impl<$($scope,)? T> fmt::Debug for $name<$($scope,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.thread).finish()
            }
        }
    };
}

join_handle! {
    /// A handle that can wait for a thread to end.
    JoinHandle
}
join_handle! {
    /// A handle that can wait for a scoped thread to end.
    ScopedJoinHandle<'scope>
}
