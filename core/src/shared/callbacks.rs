//! Runs callbacks: each exactly once, one at a time, in the order they fell due, outside the lock.
//!
//! A callback is claimed by its closure or else by the handler. One that neither claims is left for
//! `Context::poll`.

use super::lock::DefaultLock;
use super::{Lock, Locked, Shared, SharedContext, State};
use crate::backend::Backend;
use crate::context::{Context, Goal, Patience, Waited};
use crate::engine::{Engine, Step};
use crate::error::{Error, ErrorKind, Result};
#[cfg(feature = "alloc")]
use crate::obstacle::{Attempt, Stop};
use crate::order::callback::Callback;
use crate::order::event::Event;
use crate::order::gate::Gate;
#[cfg(feature = "alloc")]
use alloc::{boxed::Box, collections::BTreeMap};

/// Runs the callbacks of [`On::notify`](crate::On::notify) and
/// [`On::host_step`](crate::On::host_step), with no heap.
///
/// For a host step, `Ok` opens its gate and `Err` fails it.
pub type Handler<B, L = DefaultLock> = fn(&mut SharedContext<'_, B, L>, Callback) -> Result<()>;

#[cfg(feature = "alloc")]
type Closure<B, L> = Box<dyn FnOnce(&mut SharedContext<'_, B, L>, Result<()>) -> Result<()> + Send>;

/// The code that runs callbacks, which is 2.7 kB on a Cortex-M. It is reached through pointers that
/// are set along with a handler, so that firmware without one does not link it.
pub(super) struct RunningCode<B: Backend, L> {
    pub wait: fn(&Locked<'_, B, L>, Patience, Goal<'_>, Step<'_, B>) -> Waited,
    pub run_due: fn(&Shared<B, L>),
}

impl<B: Backend, L: Lock> RunningCode<B, L> {
    const LINKED: Self = Self {
        wait: |locked, patience, goal, step| locked.wait::<true>(patience, goal, step),
        run_due: Shared::run_due,
    };
}

pub(super) struct Runner<B: Backend, L> {
    code: Option<RunningCode<B, L>>,
    handler: Option<Handler<B, L>>,
    /// By the sequence number of their callback.
    #[cfg(feature = "alloc")]
    closures: BTreeMap<u64, Closure<B, L>>,
    pub running: Option<Running>,
    pub panics: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Running {
    pub event: Event,
    pub thread: Option<usize>,
}

impl Running {
    pub fn is_on(&self, thread: Option<usize>) -> bool {
        thread.is_some() && thread == self.thread
    }
}

/// A callback that one thread has taken, and must run.
pub(super) struct Job<B: Backend, L> {
    callback: Callback,
    code: Code<B, L>,
}

enum Code<B: Backend, L> {
    Handler(Handler<B, L>),
    #[cfg(feature = "alloc")]
    Closure(Closure<B, L>),
}

impl<B: Backend, L: Lock> Runner<B, L> {
    pub fn new() -> Self {
        Self {
            code: None,
            handler: None,
            #[cfg(feature = "alloc")]
            closures: BTreeMap::new(),
            running: None,
            panics: 0,
        }
    }

    #[cfg_attr(not(feature = "alloc"), allow(unused_variables))]
    fn claims(&self, event: Event) -> bool {
        #[cfg(feature = "alloc")]
        if self.closures.contains_key(&event.sequence()) {
            return true;
        }
        self.handler.is_some()
    }

    /// Whether a callback that `matters` is running, or is due and will be run.
    pub fn any_unfinished(&self, engine: &Engine<B>, matters: impl Fn(Event) -> bool) -> bool {
        let due = engine.order().callbacks().due().filter(|&event| self.claims(event));
        self.running.map(|running| running.event).into_iter().chain(due).any(matters)
    }

    /// Takes the next callback below sequence number `horizon`, unless one is running.
    pub fn begin(&mut self, engine: &mut Engine<B>, horizon: u64) -> Option<Job<B, L>> {
        if self.running.is_some() {
            return None;
        }
        let is_next = |event: &Event| event.sequence() < horizon && self.claims(*event);
        let event = engine.order().callbacks().due().find(is_next)?;
        let code = self.handler.map(Code::Handler);
        #[cfg(feature = "alloc")]
        let code = self.closures.remove(&event.sequence()).map(Code::Closure).or(code);
        let job = Job { code: code?, callback: engine.take_callback(|due| due == event)? };
        self.running = Some(Running { event, thread: L::thread() });
        Some(job)
    }
}

impl<B: Backend, L: Lock> State<B, L> {
    pub(super) fn take_unclaimed(&mut self) -> Option<Callback> {
        self.engine.take_callback(|event| !self.runner.claims(event))
    }
}

impl<B: Backend, L: Lock> Shared<B, L> {
    /// Sets the function that runs every callback without a closure. Until one is set, those come
    /// from [`Context::poll`]. Without the `alloc` feature, a wait that has already begun does not
    /// use it.
    pub fn set_handler(&self, handler: Handler<B, L>) {
        self.locked(|state| {
            (state.runner.handler, state.runner.code) = (Some(handler), Some(RunningCode::LINKED));
            state.engine.wake_waiters();
        });
    }

    #[inline]
    pub(super) fn running_code(&self) -> Option<RunningCode<B, L>> {
        // With a heap, a closure can be enqueued at any time.
        if cfg!(feature = "alloc") {
            return Some(RunningCode::LINKED);
        }
        self.locked(|state| state.runner.code.as_ref().map(|code| RunningCode { ..*code }))
    }

    /// Runs the callbacks that are due, but none that those enqueue.
    pub(super) fn run_due(&self) {
        let mut horizon = None;
        while let Some(job) = self.locked(|State { engine, runner, .. }| {
            engine.order().callbacks().due().next()?;
            let horizon = *horizon.get_or_insert_with(|| engine.horizon());
            runner.begin(engine, horizon)
        }) {
            self.run(job);
        }
    }

    pub(super) fn run(&self, Job { callback, code }: Job<B, L>) {
        let mut end = End { shared: self, step: callback.step, result: None };
        let context = &mut Context::through(Locked { shared: self, in_callback: true });
        let result = self.contain(|| match code {
            Code::Handler(handler) => handler(context, callback),
            #[cfg(feature = "alloc")]
            Code::Closure(closure) => closure(context, callback.status),
        });
        end.finish(result.unwrap_or(Err(PANICKED)));
    }
}

const PANICKED: Error =
    Error::new(ErrorKind::Failed, "host step \"{name}\" panicked").with_code(Gate::ABANDONED);

/// Ends a callback when it is dropped, with no result if a panic of it was not caught.
struct End<'a, B: Backend, L: Lock> {
    shared: &'a Shared<B, L>,
    step: Option<Gate>,
    result: Option<Result<()>>,
}

impl<B: Backend, L: Lock> End<'_, B, L> {
    fn finish(&mut self, result: Result<()>) {
        self.result = Some(result);
    }
}

impl<B: Backend, L: Lock> Drop for End<'_, B, L> {
    fn drop(&mut self) {
        self.shared.locked(|State { engine, runner, .. }| {
            runner.running = None;
            runner.panics += u64::from(self.result.is_none());
            engine.wake_waiters();
            if let Some(gate) = self.step {
                // The callback may have resolved the gate itself, or the device may be lost.
                _ = engine.resolve_gate(gate, self.result.unwrap_or(Err(PANICKED)).err());
            }
        });
    }
}

#[cfg(feature = "alloc")]
impl<B: Backend, L: Lock> crate::On<'_, B, Locked<'_, B, L>> {
    /// Runs `notification` once earlier work has finished or failed, with how it ended.
    ///
    /// It runs on whichever thread next waits or polls, so it is `Send` and borrows nothing:
    ///
    /// ```
    /// # use tidegate_core::*;
    /// fn count<B: Backend>(shared: &Shared<B>, count: std::sync::Arc<u32>) {
    ///     shared.context().on(Stream::DEFAULT).notify_with(move |_, _| drop(count));
    /// }
    /// ```
    /// ```compile_fail,E0277
    /// # use tidegate_core::*;
    /// fn count<B: Backend>(shared: &Shared<B>, count: std::rc::Rc<u32>) {
    ///     shared.context().on(Stream::DEFAULT).notify_with(move |_, _| drop(count));
    /// }
    /// ```
    /// ```
    /// # use tidegate_core::*;
    /// fn count<B: Backend>(shared: &Shared<B>, count: &'static mut u32) {
    ///     shared.context().on(Stream::DEFAULT).notify_with(move |_, _| *count += 1);
    /// }
    /// ```
    /// ```compile_fail,E0521
    /// # use tidegate_core::*;
    /// fn count<B: Backend>(shared: &Shared<B>, count: &mut u32) {
    ///     shared.context().on(Stream::DEFAULT).notify_with(move |_, _| *count += 1);
    /// }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::notify`]. The closure is then dropped.
    #[track_caller]
    pub fn notify_with(
        &mut self,
        notification: impl FnOnce(&mut SharedContext<'_, B, L>, Result<()>) + Send + 'static,
    ) -> Result<Event> {
        let closure: Closure<B, L> = Box::new(|context, status| {
            notification(context, status);
            Ok(())
        });
        self.enqueue_closure(None, closure)
    }

    /// Like [`Self::notify_with`], and holds later work until `step` returns. `Err` fails the stream
    /// with an error of kind `Failed` that has the same message and code, and a panic with the code
    /// [`Gate::ABANDONED`].
    ///
    /// # Errors
    /// As for [`Self::host_step`]. The closure is then dropped.
    #[track_caller]
    pub fn host_step_with(
        &mut self,
        label: &'static str,
        step: impl FnOnce(&mut SharedContext<'_, B, L>, Result<()>) -> Result<()> + Send + 'static,
    ) -> Result<Event> {
        self.enqueue_closure(Some(label), Box::new(step))
    }

    #[track_caller]
    fn enqueue_closure(
        &mut self,
        step: Option<&'static str>,
        closure: Closure<B, L>,
    ) -> Result<Event> {
        let (call, shared, mut closure) = (self.call(), self.context.reach.shared, Some(closure));
        loop {
            // The callback and its closure appear in one step, or another thread could part them.
            let enqueued = shared.locked(|State { engine, runner, .. }| -> Attempt<Event> {
                let (callback, end) = engine.enqueue_callback(&call, 0, step)?;
                runner.closures.extend(closure.take().map(|run| (callback.sequence(), run)));
                Ok(end)
            });
            match enqueued {
                Ok(end) => return Ok(end),
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Blocked(_)) => {
                    self.context.retry(|engine| engine.admit_callback(&call, step))?
                }
            };
        }
    }
}
