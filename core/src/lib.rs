//! The core of tidegate: every decision about pools, buffers, fences, submits and hazards.
//!
//! It needs neither `std` nor a heap. A [`Context`] drives any [`backend::Backend`]; most programs
//! use it through the `tidegate` crate, which adds Vulkan and the simulator, and holds the manual.
//!
//! These pages use a few words beside Vulkan's own:
//!
//! | Word | Meaning |
//! |---|---|
//! | [Stream] | A sequence of commands, whose results are as if they ran one after another |
//! | [Event] | The moment at which a command, and all before it on its stream, has finished |
//! | [Gate] | An event that the host completes (*opens*) or fails |
//! | Host step | A callback that the rest of its stream waits for |
//! | Held | Waiting for a closed gate or an unfinished host step, directly or through other streams |
//! | Batch | The commands of one stream that are submitted together, as one command buffer |
//! | Wave | Commands of a batch that have no barrier between them |
//! | Piece | The part of a large write or read that is in staging memory at one time |
#![no_std]
#![deny(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(test, feature = "std"))]
extern crate std;

mod arena;
pub mod backend;
mod check;
mod command;
mod config;
mod context;
#[cfg(feature = "defmt")]
mod defmt_format;
mod encode;
mod engine;
mod error;
mod format;
mod handle;
mod info;
mod kernel;
mod limits;
mod list;
mod memory;
mod obstacle;
mod order;
mod pool;
mod profile;
mod schedule;
mod shared;
mod slab;
pub mod spirv;
#[cfg(test)]
mod test_lifecycle;
#[cfg(test)]
mod test_rng;
mod trace;
mod words;

pub use backend::{Backend, SendBackend};
pub use command::{
    Address, Arguments, Binding, BufferDesc, BufferSlice, CommandList, CommandSlot, Dispatch,
    Element, ImageSlice, MemoryKind, Strided, Transfer,
};
pub use config::{Budget, Config, Policy, Reserve, StreamDesc};
#[cfg(feature = "alloc")]
#[doc(hidden)]
pub use context::PinnedRange;
pub use context::{
    Context, Exclusive, Inspector, KernelRef, Launch, On, Operation, PeerCopy, Reach, Recorder,
};
pub use engine::{Counters, ReadEvent};
pub use error::{Error, ErrorKind, Result};
pub use format::{Addressing, Filter, Format, FormatSupport, ImageDesc, Numeric, Sampler};
pub use handle::{Buffer, ContextId, Image, Kernel, List, Stream};
pub use info::{DeviceInfo, Feature, Features, MatrixShape, MemoryType, QueueInfo};
pub use kernel::{
    Access, ArrayLength, BindingKind, BindingLayout, Constant, ImageLayout, KernelDesc, KernelInfo,
    NativeKernel, Scalar, ScalarType, Slot, Variant,
};
pub use limits::Limits;
pub use memory::MemoryUse;
pub use order::callback::Callback;
pub use order::event::{Event, Status};
pub use order::gate::Gate;
pub use profile::{Activity, ProfileEntry, Timing};
#[cfg(feature = "critical-section")]
pub use shared::CriticalSection;
#[cfg(target_has_atomic = "8")]
pub use shared::SpinLock;
pub use shared::{
    Finished, Handle, Handler, Immediate, Lock, Locked, Owned, Owner, Shared, SharedContext,
    StaticShared,
};
#[cfg(feature = "std")]
pub use shared::{OsLock, ProgressThread};
#[cfg(feature = "std")]
#[doc(hidden)]
pub use shared::{Scheduler, set_scheduler};
pub use spirv::Spirv;
pub use trace::write_chrome_trace;
#[doc(hidden)]
pub use words::Words;
