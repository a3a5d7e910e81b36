//! The engine puts the parts of a context in sequence: enqueue, submit, retire, wait.
//!
//! Each part owns its state, borrows the backend when it needs one, and never calls the engine.
//! Each call of the engine is a *step* that never blocks and never runs the program's code. A step
//! that cannot finish yet changes nothing, and returns an [`Obstacle`](crate::obstacle::Obstacle).

mod buffers;
mod enqueue;
mod events;
mod kernels;
mod lists;
mod notes;
#[cfg(feature = "alloc")]
mod pins;
mod report;
mod retire;
mod streams;
mod submit;
mod timings;
mod transfers;
mod wait;

pub(crate) use buffers::MapCall;
pub(crate) use enqueue::Call;
pub(crate) use notes::log_call;
pub use report::Counters;
pub use transfers::ReadEvent;
pub(crate) use wait::Step;

use crate::arena::{Arena, Carver, Settled, table_bytes};
use crate::backend::{Backend, Note, Port};
use crate::config::{Config, Policy, Settings, StreamDesc};
use crate::error::{Error, ErrorKind, Result};
use crate::handle::ContextId;
use crate::kernel::store::Kernels;
use crate::limits::Limits;
use crate::list::Lists;
use crate::memory::Memory;
use crate::obstacle::Stop;
use crate::order::Order;
use crate::pool::Pool;
use crate::profile::Profiler;
use crate::schedule::waves::Planner;
use wait::WakeCounter;

/// The state of a context. It is public only so that sealed traits can name it.
pub struct Engine<B: Backend> {
    config: Settings,
    order: Order,
    memory: Memory<B>,
    kernels: Kernels<B>,
    lists: Lists,
    planner: Planner,
    pool: Pool<B>,
    profiler: Profiler,
    wake_counter: WakeCounter,
    /// The driver's code, once the device is lost.
    lost: Option<i32>,
    backend: B,
}

impl<B: Backend> Engine<B> {
    /// The size of the arena for valid `limits`.
    #[inline(always)]
    pub(crate) const fn arena_bytes(limits: &Limits) -> u64 {
        Arena::SLACK
            + table_bytes::<Self>(1)
            + Order::arena_bytes(limits)
            + Memory::<B>::arena_bytes(limits)
            + Kernels::<B>::arena_bytes(limits)
            + Lists::arena_bytes(limits)
            + Planner::arena_bytes(limits)
            + Pool::<B>::arena_bytes(limits)
            + Profiler::arena_bytes(limits)
    }

    /// Opens a context, whose limits are valid, in `arena`.
    #[inline(always)]
    pub(crate) fn open(
        backend: B,
        Config { settings: config, reserve }: &Config,
        arena: Arena,
    ) -> Result<Settled<Self>> {
        if !backend.queues().first().is_some_and(|queue| queue.compute) {
            return Err(Error::unsupported("compute on its first queue"));
        }
        let (bytes, id) = (Self::arena_bytes(&config.limits), ContextId::unique()?);
        let mut settled = arena.settle(bytes, |carver| Self::carve(carver, backend, config, id))?;
        let engine = &mut *settled;
        engine.order.open_stream(&StreamDesc::new(), config.budget.within(&config.limits));
        engine.note(|| Note::Opened { explicit: config.policy == Policy::Explicit });
        if let Some(reserve) = reserve {
            engine.memory.reserve(&mut engine.backend, reserve)?;
            engine.pool.reserve(&mut engine.backend, &config.limits)?;
        }
        Ok(settled)
    }

    #[inline]
    fn carve(carver: &mut Carver, backend: B, config: &Settings, id: ContextId) -> Self {
        let limits = &config.limits;
        Self {
            config: *config,
            order: Order::new(carver, limits, id),
            memory: Memory::new(carver, limits, id),
            kernels: Kernels::new(carver, limits, id),
            lists: Lists::new(carver, limits, id),
            planner: Planner::new(carver, limits),
            pool: Pool::new(carver, limits, &backend),
            profiler: Profiler::new(carver, limits),
            wake_counter: WakeCounter::default(),
            lost: None,
            backend,
        }
    }

    pub(crate) fn config(&self) -> &Settings {
        &self.config
    }

    pub(crate) fn order(&self) -> &Order {
        &self.order
    }

    pub(crate) fn memory(&self) -> &Memory<B> {
        &self.memory
    }

    pub(crate) fn backend(&self) -> &B {
        &self.backend
    }

    pub(crate) fn now_ns(&self) -> u64 {
        self.backend.port().now_ns()
    }

    #[inline]
    pub(crate) fn check_alive(&self) -> Result<()> {
        self.lost.map_or(Ok(()), |code| Err(Error::device_lost(code)))
    }

    /// Passes on the result of something that called the backend, and notices if the device is lost.
    #[inline]
    pub(crate) fn latch<T, E: Copy + Into<Stop>>(&mut self, result: Result<T, E>) -> Result<T, E> {
        result.inspect_err(|&stop| match stop.into() {
            Stop::Failed(error) if error.kind() == ErrorKind::DeviceLost => {
                self.lose_device(error.code())
            }
            _ => {}
        })
    }
}

/// Waits for submitted work, drops the rest, and destroys every native object.
impl<B: Backend> Drop for Engine<B> {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        if self.is_noting() {
            let (peak, discarded) = (self.use_of_limits().1, self.order.count_abandoned());
            self.note(|| Note::Peaked(&peak));
            self.note(|| Note::Closed { discarded });
        }
        if !self.is_device_idle() {
            self.backend.wait_idle();
        }
        // SAFETY: the device is idle, and no thread can sleep on a context that is dropped.
        unsafe {
            self.pool.destroy_all(&mut self.backend);
            self.kernels.destroy_all(&mut self.backend);
        }
        self.memory.destroy_all(&mut self.backend);
    }
}
