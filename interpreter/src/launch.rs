//! The inputs and results of a dispatch. They are plain data, since the interpreter keeps nothing
//! between runs.

use alloc::{string::String, vec::Vec};
use core::ops::Range;
use core::slice::SliceIndex;

use crate::fault::{Fault, Invocation, Place};
use crate::texel::{Image, Sampler};

/// The steps that one workgroup may take unless the caller says otherwise.
pub const DEFAULT_STEP_LIMIT: u64 = 1_000_000_000;

/// One dispatch.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// Workgroups on each axis.
    pub groups: [u32; 3],
    /// The id of the first workgroup, as `vkCmdDispatchBase` gives it.
    pub first_group: [u32; 3],
    /// Push constants, from offset 0.
    pub push: &'a [u8],
    /// Bindings that the kernel lacks are ignored; one that is missing has length zero.
    pub bindings: &'a [Binding],
    /// Picks the schedule, the order of lanes and the garbage in undefined values.
    pub seed: u64,
    /// The caller's name for the kernel, and its number for the dispatch. Undefined values that the
    /// dispatch stores keep both.
    pub name: (&'a str, u32),
    /// Which checks and limits apply, and how many threads to use.
    pub settings: Settings,
}

impl<'a> Launch<'a> {
    /// A checked dispatch with no push constants, and seed 0.
    pub fn new(groups: [u32; 3], bindings: &'a [Binding]) -> Self {
        let settings = Settings::default();
        Self { groups, first_group: [0; 3], push: &[], bindings, seed: 0, name: ("", 0), settings }
    }
}

/// How a dispatch is run. None of it changes what a race-free kernel computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// When false, only the step limit applies.
    pub checks: bool,
    /// The most steps that each workgroup may take. A simple scalar operation of one invocation is
    /// one step, and other operations cost several.
    pub step_limit: u64,
    /// The most threads to use. Without the feature `std` there is one.
    pub threads: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { checks: true, step_limit: DEFAULT_STEP_LIMIT, threads: 1 }
    }
}

/// The bytes of a [`Region`].
#[derive(Debug)]
pub enum Contents<'a> {
    /// Memory that may be constant, or that others may be reading. Writes to it are dropped.
    ReadOnly(&'a [u8]),
    /// Memory that the dispatch has to itself.
    Writable(&'a mut [u8]),
}

impl<'a> Contents<'a> {
    /// Returns the bytes of `range` to write to. The slice is empty if they are read-only or out of
    /// bounds.
    pub fn writable(&mut self, range: impl SliceIndex<[u8], Output = [u8]>) -> &mut [u8] {
        match self {
            Self::ReadOnly(_) => &mut [],
            Self::Writable(bytes) => bytes.get_mut(range).unwrap_or_default(),
        }
    }

    /// Takes the first `len` bytes away.
    pub(crate) fn split_off_front(&mut self, len: usize) -> Contents<'a> {
        match self {
            Self::ReadOnly(bytes) => Self::ReadOnly(bytes.split_off(..len).unwrap_or_default()),
            Self::Writable(bytes) => Self::Writable(bytes.split_off_mut(..len).unwrap_or_default()),
        }
    }

    pub(crate) fn reborrow(&mut self) -> Contents<'_> {
        match self {
            Self::ReadOnly(bytes) => Contents::ReadOnly(bytes),
            Self::Writable(bytes) => Contents::Writable(bytes),
        }
    }
}

impl core::ops::Deref for Contents<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::ReadOnly(bytes) => bytes,
            Self::Writable(bytes) => bytes,
        }
    }
}

/// A block of memory that bindings point into.
#[derive(Debug)]
pub struct Region<'a> {
    /// The contents. Only bytes that the kernel addresses are touched.
    pub bytes: Contents<'a>,
    /// The position of the first byte in [`Undefined`](crate::Undefined).
    pub position: u64,
}

/// How a kernel finds a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// Through a descriptor.
    Descriptor {
        /// The descriptor set.
        set: u32,
        /// The number within the set.
        binding: u32,
        /// The index in an array of descriptors; otherwise 0.
        element: u32,
    },
    /// Through pointers: this is the device address of its first byte.
    Address(u64),
}

/// Memory that a kernel may reach. Bindings may overlap.
#[derive(Clone, Debug)]
pub struct Binding {
    /// How the kernel finds it.
    pub slot: Slot,
    /// Index of the [`Region`]; unused by a lone sampler.
    pub region: usize,
    /// Bytes of that region; cut to its length.
    pub range: Range<u64>,
    /// When false, a write is a fault, and is dropped.
    pub writable: bool,
    /// Whether [`Outcome::touched`] lists the bytes that were accessed.
    pub traced: bool,
    /// For an image or a texel buffer: `range` holds its texels without padding.
    pub image: Option<Image>,
    /// For a sampler, alone or combined with an image.
    pub sampler: Option<Sampler>,
}

impl Binding {
    /// A writable buffer in descriptor set 0.
    pub fn buffer(binding: u32, region: usize, range: Range<u64>) -> Self {
        let slot = Slot::Descriptor { set: 0, binding, element: 0 };
        Self { slot, region, range, writable: true, traced: false, image: None, sampler: None }
    }
}

/// The result of a run.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The first fault of each kind at each place in the source. None is held back, so a caller may
    /// drop some without losing others.
    pub faults: Vec<Fault>,
    /// The steps that all workgroups took. It measures their work, for virtual time.
    pub steps: u64,
    /// With checks on, the bytes accessed in traced bindings, in order of region and offset.
    pub touched: Vec<Touched>,
    /// What `debugPrintfEXT` printed, up to [`MAX_PRINTED`] calls.
    pub printed: Vec<Printed>,
    /// The calls past that limit.
    pub unprinted: u64,
}

/// The calls of `debugPrintfEXT` that one dispatch keeps.
pub const MAX_PRINTED: usize = 1 << 16;

/// One call of `debugPrintfEXT`. It prints as its workgroup, its local id and its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Printed {
    /// The invocation that made the call.
    pub invocation: Invocation,
    /// The text, with its values filled in.
    pub text: String,
}

/// Bytes that a run accessed in one way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touched {
    /// Index of the [`Region`].
    pub region: usize,
    /// Bytes of that region.
    pub range: Range<u64>,
    /// The strongest access made.
    pub touch: Touch,
    /// The first line that accessed the binding in that way.
    pub place: Option<Place>,
}

/// A kind of access, weakest first. Two dispatches conflict on a byte unless both have `Read` or
/// both have `Atomic`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Touch {
    /// Loads only.
    Read,
    /// Atomic updates, and perhaps loads.
    Atomic,
    /// Plain stores.
    Write,
}
