//! Faults found inside a kernel, as data.

use alloc::{string::String, sync::Arc, vec::Vec};
use core::{fmt, ops::Range};

/// One invocation of a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Invocation {
    /// `gl_WorkGroupID`.
    pub workgroup: [u32; 3],
    /// `gl_LocalInvocationID`.
    pub local: [u32; 3],
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invocation {:?} of workgroup {:?}", self.local, self.workgroup)
    }
}

/// A line of a kernel's source. It prints as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// The file, if the module names it.
    pub file: Option<Arc<str>>,
    /// Its number, from 1.
    pub line: u32,
    /// The text of the line, if the module carries its source.
    pub text: Option<Arc<str>>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{}:{}", Printable(file), self.line),
            None => write!(f, "line {}", self.line),
        }
    }
}

/// Prints text from a module or a program as it is written, but unable to steer a terminal.
#[doc(hidden)]
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const KEPT: [char; 3] = ['\'', '"', '\\'];
        self.0.split_inclusive(KEPT).try_for_each(|piece| {
            let text = piece.strip_suffix(KEPT).unwrap_or(piece);
            write!(f, "{}{}", text.escape_debug(), &piece[text.len()..])
        })
    }
}

/// What went wrong inside a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FaultKind {
    /// Two invocations access the same bytes, one of them writes, and nothing orders them.
    DataRace,
    /// A data race in which every invocation writes the same value.
    SameValueRace,
    /// An access leaves a binding, an image or an array.
    OutOfBounds,
    /// A read past the end of a buffer's binding, which robust buffer access makes safe. It gives zero.
    ReadPastBuffer,
    /// A value from unwritten memory decides a branch or an address, or reaches the host.
    UninitializedRead,
    /// The result of an operation that SPIR-V or Vulkan leaves undefined decides a branch or an
    /// address, or reaches the host.
    UndefinedValue,
    /// Only part of a workgroup reaches a barrier, or only part of a subgroup uses a cooperative
    /// matrix.
    BarrierDivergence,
    /// A workgroup ran past the step limit, which ended the dispatch.
    StepLimit,
    /// A write through a binding that is not writable.
    ReadOnlyWrite,
    /// A device address lies in no binding, or lanes disagree on where a cooperative matrix lies.
    BadAddress,
    /// A device address lacks the alignment that its access declares, or a cooperative matrix lacks
    /// the one that Vulkan requires.
    MisalignedAddress,
    /// An image write has fewer components than the image's format.
    NarrowImageWrite,
}

/// A fault inside a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The variable's name in the source or, in a stripped module, a description such as `binding 2`.
    pub variable: Option<String>,
    /// The invocation at fault, then the other party if there is one.
    pub invocations: Vec<Invocation>,
    /// Where it happened, or where an undefined value came from, if the module has debug lines.
    pub place: Option<Place>,
    /// Where an undefined value mattered.
    pub used: Option<Place>,
    /// The other side of a race, or the read that an endless loop repeats.
    pub other: Option<Place>,
    /// The bytes, counted from the start of the binding or shared variable.
    pub bytes: Option<Range<u64>>,
    /// The device address, if that is at fault.
    pub address: Option<u64>,
    /// If the kernel chose the memory at run time, by an address or from an array of descriptors, this
    /// is its index in [`Launch::bindings`](crate::Launch::bindings).
    pub binding: Option<usize>,
    /// The fault in a sentence.
    pub message: String,
}
