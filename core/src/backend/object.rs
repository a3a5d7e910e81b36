//! Descriptions of the objects that a backend creates, and of a submission.

use crate::kernel::{BindingLayout, Constant};
use crate::spirv::Spirv;

/// The memory that a buffer or image needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirements {
    /// Its size.
    pub bytes: u64,
    /// What its offset in a block is a multiple of: a power of two.
    pub alignment: u64,
    /// Bit `n` is set if memory type `n` will do.
    pub memory_types: u32,
}

impl Requirements {
    /// Requirements with these values.
    pub const fn new(bytes: u64, alignment: u64, memory_types: u32) -> Self {
        Self { bytes, alignment, memory_types }
    }
}

/// The driver's view of one heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct MemoryBudget {
    /// What this process uses.
    pub used_bytes: u64,
    /// What it can expect to get in all.
    pub budget_bytes: u64,
}

impl MemoryBudget {
    /// A budget with these values.
    pub const fn new(used_bytes: u64, budget_bytes: u64) -> Self {
        Self { used_bytes, budget_bytes }
    }
}

/// The code of a kernel.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ModuleSource<'a> {
    /// A SPIR-V module.
    Spirv(Spirv<'a>),
    /// A kernel that the backend knows by this name.
    Native(&'a str),
}

/// One variant of a kernel, to be compiled.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct KernelSpec<'a> {
    /// The name of the entry point, or of the native kernel.
    pub entry: &'a str,
    /// The caller's name for the kernel.
    pub label: &'static str,
    /// The bindings, sorted by slot.
    pub bindings: &'a [BindingLayout],
    /// Bytes of push constants: a multiple of 4.
    pub push_bytes: u32,
    /// Values for constants, sorted by id. For SPIR-V, each exists in the module and has its type.
    pub constants: &'a [Constant],
    /// Invocations in a workgroup, with these constants.
    pub workgroup_size: [u32; 3],
    /// The subgroup size that the kernel requires.
    pub subgroup_size: Option<u32>,
    /// Whether it requires full subgroups.
    pub full_subgroups: bool,
    /// Whether the device may choose any subgroup size if none is required, as it may from SPIR-V 1.6 on.
    pub subgroup_size_may_vary: bool,
}

impl<'a> KernelSpec<'a> {
    /// A kernel of one invocation, without push constants or requirements.
    pub const fn new(entry: &'a str, bindings: &'a [BindingLayout]) -> Self {
        Self {
            entry,
            label: "",
            bindings,
            push_bytes: 0,
            constants: &[],
            workgroup_size: [1; 3],
            subgroup_size: None,
            full_subgroups: false,
            subgroup_size_may_vary: false,
        }
    }
}

/// The most that one recording of a batch holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BatchDesc {
    /// A queue of the family that it is submitted to.
    pub queue: u32,
    /// Dispatches, copies and fills that the program asked for: at most `Limits::batch_commands`.
    /// The core adds up to `commands + 2` barriers, the timestamps and one reset of them. If the backend
    /// has memory types, it also adds a fill for each new resource that the batch or a replayed list uses.
    ///
    /// A batch that is refused is offered again unchanged, so a backend with batches of a fixed size
    /// should refuse in `create_batch` what may not fit.
    pub commands: u32,
    /// Bindings of all its dispatches together, of whatever kinds. An array counts the elements that
    /// are given, which may be fewer than its layout has room for.
    pub descriptors: u32,
    /// Timestamps. Most batches write none.
    pub timestamps: u32,
}

impl BatchDesc {
    /// A description with these values.
    pub const fn new(queue: u32, commands: u32, descriptors: u32, timestamps: u32) -> Self {
        Self { queue, commands, descriptors, timestamps }
    }
}

/// Where a batch goes, and what it waits for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Submission<'a> {
    /// The queue.
    pub queue: u32,
    /// This submission's number on that queue: 1, 2, 3 and so on. A refused one is used again.
    pub value: u64,
    /// For each queue, the number of an earlier submission that must finish first, with a full
    /// memory dependency, or 0. Always 0 for its own queue, and without `Feature::QueueWaits`.
    pub waits: &'a [u64],
    /// The application's semaphore to signal when the batch has finished.
    pub signal: Option<ExternalSemaphore>,
}

impl<'a> Submission<'a> {
    /// A submission that signals only its fence.
    pub const fn new(queue: u32, value: u64, waits: &'a [u64]) -> Self {
        Self { queue, value, waits, signal: None }
    }
}

/// A value of a timeline semaphore that the application owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExternalSemaphore {
    /// The raw handle, such as a `VkSemaphore`.
    pub handle: u64,
    /// The value.
    pub value: u64,
}

/// The host's and the device's clock, read at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Calibration {
    /// The time on the clock of `Port::now_ns`.
    pub host_ns: u64,
    /// The device's timestamp.
    pub ticks: u64,
    /// How far apart the two readings may be.
    pub error_ns: u64,
}

impl Calibration {
    /// A calibration with these values.
    pub const fn new(host_ns: u64, ticks: u64, error_ns: u64) -> Self {
        Self { host_ns, ticks, error_ns }
    }
}
