//! The kinds of fault that the simulator, the test kit and scenarios report. Their names and their
//! order are frozen, so a new kind goes last.

use core::fmt;
use tidegate_interpreter::FaultKind;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)*) => {
        /// A kind of fault. It prints as its [name](Self::name).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum FindingKind { $($(#[$doc])* $kind,)* }

        impl FindingKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// The name that reports use, such as `missing-dependency`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$kind => $name),* }
            }
        }
    };
}

kinds! {
    /// Two streams use the same bytes, one of them writes, and nothing orders them.
    MissingDependency = "missing-dependency",
    /// Two commands use the same bytes, one writes, and no barrier or wait orders them.
    Hazard = "hazard",
    /// The host uses bytes without the fence, barrier, flush or invalidate that it needs.
    HostHazard = "host-hazard",
    /// Two unordered dispatches that declared a binding shared conflict on a byte of it.
    SharedConflict = "shared-conflict",
    /// A buffer, image, kernel or block is destroyed before work that uses it has finished.
    UseAfterFree = "use-after-free",
    /// A batch or fence is reset, reused or destroyed while its submission is pending.
    InFlight = "in-flight",
    /// A batch holds more than its pools were made for.
    PoolOverflow = "pool-overflow",
    /// A wait can never end.
    Stall = "stall",
    /// Objects are still alive when they should all be gone.
    Leak = "leak",
    /// A call breaks the contract of the `Backend` trait.
    Contract = "contract",
    /// Two invocations access the same bytes, one of them writes, and nothing orders them.
    DataRace = "data-race",
    /// A kernel reaches outside a binding, an array or an image.
    OutOfBounds = "out-of-bounds",
    /// A value from memory that nothing has written decides a branch or an address, or reaches the
    /// host or a native kernel.
    UninitializedRead = "uninitialized-read",
    /// Only part of a workgroup reaches a barrier.
    BarrierDivergence = "barrier-divergence",
    /// A workgroup ran past the step limit, which ended the dispatch.
    StepLimit = "step-limit",
    /// A kernel writes through a binding that was declared read-only.
    ReadOnlyWrite = "read-only-write",
    /// A read or an output differs from what a scenario's step, its model or a check expects.
    WrongValue = "wrong-value",
    /// In a scenario: a step did not succeed or fail as it says, or as the model allows.
    WrongOutcome = "wrong-outcome",
    /// In a check: the program dropped its context with commands that were never submitted.
    NeverRan = "never-ran",
    /// In a check: the program panicked.
    Panic = "panic",
    /// In a check: the program returned an error.
    Error = "error",
    /// In a check: an exhaustive search reached its limit with schedules left to try.
    Unfinished = "unfinished",
    /// In a check: its settings give no run, conflict, or name what the program lacks.
    Settings = "settings",
    /// A result that SPIR-V or Vulkan leaves undefined decides a branch or an address, or reaches
    /// the host.
    UndefinedValue = "undefined-value",
    /// In a check: two runs give different outputs.
    UnstableResult = "unstable-result",
    /// A kernel follows a device address that is wild, stale, misaligned or undeclared.
    BadAddress = "bad-address",
    /// A kernel writes a texel with fewer components than the image's format has.
    NarrowImageWrite = "narrow-image-write",
    /// A queue reads an exclusive buffer or image that its family does not own.
    Ownership = "ownership",
    /// A mapping expects the data of an event, and a later command or mapping has replaced that.
    Overwritten = "overwritten",
    /// In a check, a warning: an injected fault struck in no run.
    UnstruckFault = "unstruck-fault",
    /// In a check, a warning: the data of a read was neither taken nor discarded.
    UntakenRead = "untaken-read",
    /// In a check, a warning: the buffers or images that one line creates grow in number with each
    /// frame.
    Growth = "growth",
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FindingKind {
    pub(crate) fn of_fault(kind: FaultKind) -> Self {
        match kind {
            FaultKind::DataRace | FaultKind::SameValueRace => Self::DataRace,
            FaultKind::OutOfBounds | FaultKind::ReadPastBuffer => Self::OutOfBounds,
            FaultKind::BadAddress | FaultKind::MisalignedAddress => Self::BadAddress,
            FaultKind::UninitializedRead => Self::UninitializedRead,
            FaultKind::UndefinedValue => Self::UndefinedValue,
            FaultKind::BarrierDivergence => Self::BarrierDivergence,
            FaultKind::StepLimit => Self::StepLimit,
            FaultKind::ReadOnlyWrite => Self::ReadOnlyWrite,
            FaultKind::NarrowImageWrite => Self::NarrowImageWrite,
        }
    }
}

/// A case that breaks Vulkan's rules, but that many programs rely on without harm. Each can be
/// [allowed](crate::Allowance) apart from the rest of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Harmless {
    /// A data race in which every invocation writes the same value.
    SameValue,
    /// A read past the end of a buffer's binding, which robust buffer access makes safe.
    ReadPastBuffer,
    /// The host reads a result after its fence, but with no barrier to the host.
    NoHostBarrier,
}
