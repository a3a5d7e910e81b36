//! The public face of the core. It only routes calls to the engine, by topic, and waits.

mod buffers;
mod events;
mod kernels;
mod launch;
mod lists;
mod on;
mod peer;
mod profile;
mod reach;
mod transfers;
#[cfg(feature = "alloc")]
mod unlocked;
mod wait;

pub use launch::{KernelRef, Launch};
pub use lists::{Inspector, Operation, Recorder};
pub use on::On;
#[cfg(feature = "std")]
pub(crate) use peer::Passage;
pub use peer::PeerCopy;
pub(crate) use reach::sealed;
pub use reach::{Exclusive, Reach};
#[cfg(feature = "alloc")]
pub use unlocked::PinnedRange;
pub(crate) use wait::{Goal, Patience, Waited, wait_alone};

use crate::arena::Arena;
use crate::backend::Backend;
use crate::config::{Config, StreamDesc};
use crate::engine::Engine;
use crate::error::Result;
use crate::handle::{ContextId, Stream};
use crate::info::DeviceInfo;
use crate::limits::Limits;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

/// A device with its memory, kernels, streams and pools.
///
/// It holds no lock, starts no thread and allocates nothing after it is opened. Work is submitted
/// when a batch is full and whenever something waits for it. Dropping the context waits for the
/// work that was submitted, and drops the rest.
///
/// `R` says how the state is reached: owned, or through the lock of a shared context.
///
/// # Errors
/// Besides those that each call lists, any call can return `StaleHandle` for a handle that was
/// destroyed or is another context's, and `DeviceLost`. A refused call changes nothing.
///
/// A call may need room in a table of [`Limits`] that is full. If work in flight will free some, the
/// call waits for as long as [`Config::busy_timeout`] allows, and then returns `Busy`. It returns
/// `Stalled` if that work waits for a closed gate, and `Full` if only the program can free any.
pub struct Context<B: Backend, R: Reach<B> = Exclusive<B>> {
    pub(crate) reach: R,
    backend: PhantomData<fn() -> B>,
}

impl<B: Backend> Context<B> {
    /// Opens a context, with one allocation for all its tables.
    ///
    /// # Errors
    /// `Invalid` for limits out of range; `OutOfMemory` if the arena or a reserve is refused; `Full`
    /// once the program has opened about 2<sup>32</sup> contexts.
    #[cfg(feature = "alloc")]
    pub fn new(backend: B, config: impl Into<Config>) -> Result<Self> {
        let config = config.into();
        config.settings.limits.check()?;
        Self::open(backend, &config, Arena::allocate(Self::arena_bytes(&config.settings.limits))?)
    }

    /// Opens a context in the caller's memory, of at least [`Self::arena_bytes`]. The memory must
    /// live for ever, and [`Self::into_arena`] gives it back:
    ///
    /// ```
    /// # use tidegate_core::*;
    /// # use core::mem::MaybeUninit;
    /// fn open(backend: impl Backend, arena: &'static mut [MaybeUninit<u8>]) {
    ///     Context::new_in(backend, Limits::EMBEDDED, arena);
    /// }
    /// ```
    /// ```compile_fail,E0521
    /// # use tidegate_core::*;
    /// # use core::mem::MaybeUninit;
    /// fn open(backend: impl Backend, arena: &mut [MaybeUninit<u8>]) {
    ///     Context::new_in(backend, Limits::EMBEDDED, arena);
    /// }
    /// ```
    ///
    /// # Errors
    /// `Invalid` for limits out of range; `TooLarge` if the memory is too small; otherwise as `new`.
    #[inline(always)]
    pub fn new_in(
        backend: B,
        config: impl Into<Config>,
        arena: &'static mut [MaybeUninit<u8>],
    ) -> Result<Self> {
        let config = config.into();
        config.settings.limits.check()?;
        Self::open(backend, &config, Arena::borrowed(arena))
    }

    #[inline(always)]
    fn open(backend: B, config: &Config, arena: Arena) -> Result<Self> {
        Engine::open(backend, config, arena).map(|engine| Self::through(Exclusive(engine)))
    }

    /// The memory that a context with these limits needs, at any alignment.
    ///
    /// It is 0 for limits out of range, and `usize::MAX` for more than the address space.
    pub const fn arena_bytes(limits: &Limits) -> usize {
        if limits.check().is_err() {
            return 0;
        }
        let bytes = Engine::<B>::arena_bytes(limits);
        if bytes > usize::MAX as u64 { usize::MAX } else { bytes as usize }
    }

    /// Drops the context, and gives back the memory that [`Self::new_in`] took.
    pub fn into_arena(self) -> Option<&'static mut [MaybeUninit<u8>]> {
        self.reach.0.into_memory()
    }

    /// The backend, for its name, queues and raw handles.
    pub fn backend(&self) -> &B {
        self.reach.0.backend()
    }
}

impl<B: Backend, R: Reach<B>> Context<B, R> {
    pub(crate) fn through(reach: R) -> Self {
        Self { reach, backend: PhantomData }
    }

    /// The context's id, which [`Event::context`](crate::Event::context) returns for its events.
    pub fn id(&self) -> ContextId {
        self.reach.peek(|engine| engine.order().context())
    }

    /// The device's features and limits.
    pub fn info(&self) -> DeviceInfo {
        self.with_backend(|backend| backend.info().clone())
    }

    /// The capacities that the context was opened with.
    pub fn limits(&self) -> Limits {
        self.reach.peek(|engine| engine.config().limits)
    }

    /// Calls `look` with the backend. In a shared context, `look` runs under the lock.
    pub fn with_backend<T>(&self, look: impl FnOnce(&B) -> T) -> T {
        self.reach.peek(|engine| look(engine.backend()))
    }

    /// Creates a stream. This never waits.
    ///
    /// # Errors
    /// `Full` past `Limits::streams`, or `Busy` while destroyed streams still take the room.
    pub fn create_stream(&mut self, desc: StreamDesc) -> Result<Stream> {
        self.reach.with(|engine| engine.create_stream(&desc).map_err(|stop| engine.give_up(stop)))
    }

    /// Names a stream in the simulator's reports of its later calls, which otherwise give its number.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn label_stream(&mut self, stream: Stream, label: &'static str) -> Result<()> {
        self.reach.with(|engine| engine.label_stream(stream, label))
    }

    /// A stream's priority, budget and whether it is blocking, as they took effect.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn stream_desc(&self, stream: Stream) -> Result<StreamDesc> {
        self.reach.peek(|engine| engine.order().stream_desc(stream))
    }

    /// Destroys a stream at once. Its work still completes, and its events stay valid.
    ///
    /// # Errors
    /// `StaleHandle`; `Invalid` for the default stream.
    pub fn destroy_stream(&mut self, stream: Stream) -> Result<()> {
        self.reach.with(|engine| engine.destroy_stream(stream))
    }

    /// Returns the calls that enqueue work on `stream`.
    #[inline]
    pub fn on(&mut self, stream: Stream) -> On<'_, B, R> {
        On { context: self, stream }
    }
}

impl<B: Backend, R: Reach<B>> core::fmt::Debug for Context<B, R> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
