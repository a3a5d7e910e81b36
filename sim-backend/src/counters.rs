//! The counts that a [`Probe`](crate::Probe) reads: the calls that a device has had, and its objects.

/// Counts what a device has been asked to do. A command counts each time that it is submitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SimCounters {
    /// Submissions accepted.
    pub submits: u64,
    /// Dispatches.
    pub dispatches: u64,
    /// Copies and fills.
    pub transfers: u64,
    /// Barriers between commands.
    pub barriers: u64,
    /// Barriers for the host.
    pub host_barriers: u64,
    /// Waits of one queue for another.
    pub queue_waits: u64,
    /// Recordings of a batch that were begun.
    pub recordings: u64,
    /// Blocks of memory allocated.
    pub allocations: u64,
    /// Flushes of non-coherent memory.
    pub flushes: u64,
    /// Invalidations of non-coherent memory.
    pub invalidations: u64,
    /// Kernels compiled.
    pub compiles: u64,
    /// Polls of a fence or semaphore.
    pub polls: u64,
    /// Blocking waits.
    pub waits: u64,
    /// Calls that could have failed: a fault sweep fails each of `0..fallible_calls` in turn.
    pub fallible_calls: u64,
    /// Injected faults that struck.
    pub faults: u64,
    /// Times that the schedule chose between the host and the queues.
    pub choices: u64,
    /// Calls of `debugPrintfEXT`.
    pub debug_lines: u64,
}

/// The objects that exist on a device. The default value is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Live {
    /// Blocks of memory.
    pub blocks: u64,
    /// The bytes in all those blocks.
    pub block_bytes: u64,
    /// Buffers.
    pub buffers: u64,
    /// Images.
    pub images: u64,
    /// Modules.
    pub modules: u64,
    /// Compiled kernels.
    pub kernels: u64,
    /// Batches.
    pub batches: u64,
    /// Fences.
    pub fences: u64,
}
