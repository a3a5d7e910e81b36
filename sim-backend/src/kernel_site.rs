//! Where in a kernel's source a finding lies, and the interpreter's faults as findings.

use alloc::{format, string::String, vec::Vec};
use core::fmt;
use tidegate_interpreter::{Fault, FaultKind, Invocation, Place as SourceLine, Stored};

use crate::finding::{Finding, FindingKind};
use crate::text::Printable;

/// Where in a SPIR-V kernel a fault lies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct KernelSite {
    /// The variable's name in the source or, in a stripped module, a description such as `binding 2`.
    pub variable: Option<String>,
    /// The invocation at fault, then the other party if there is one.
    pub invocations: Vec<Invocation>,
    /// The source file, if the module has debug lines.
    pub file: Option<String>,
    /// The line in it. For an undefined value, this is where it came from.
    pub line: Option<u32>,
    /// The file in which an undefined value mattered.
    pub used_file: Option<String>,
    /// The line in that file.
    pub used_line: Option<u32>,
    /// Each line involved, once, beginning with `line`.
    pub lines: Vec<SourceLine>,
    /// The case that can be [allowed](crate::Allowance) alone, if it is one.
    pub harmless: Option<Harmless>,
}

/// A fault by Vulkan's rules that many programs commit on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Harmless {
    /// A data race in which all that race write the same value.
    SameValue,
    /// A read past the end of a buffer's binding, which robust buffer access makes safe.
    ReadPastBuffer,
    /// The host reads a result after its fence, but with no barrier to the host.
    NoHostBarrier,
}

impl KernelSite {
    /// `lines` are where the fault lies or its value came from, where that mattered, and the other
    /// side of a race.
    pub(crate) fn new(variable: Option<String>, lines: [Option<SourceLine>; 3]) -> Self {
        let file = |line: &Option<SourceLine>| Some(line.as_ref()?.file.as_deref()?.into());
        let number = |line: &Option<SourceLine>| Some(line.as_ref()?.line);
        let (file, used_file) = (file(&lines[0]), file(&lines[1]));
        let (line, used_line) = (number(&lines[0]), number(&lines[1]));
        let is_new = |&at: &usize| !lines[..at].contains(&lines[at]);
        let lines = (0..lines.len()).filter(is_new).filter_map(|at| lines[at].clone()).collect();
        let (invocations, harmless) = (Vec::new(), None);
        Self { variable, invocations, file, line, used_file, used_line, lines, harmless }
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

impl Finding {
    pub(crate) fn in_kernel(kernel: &str, kind: FindingKind, text: &str) -> Self {
        Self::new(kind, format!("in kernel `{}`, {text}", kernel.printable()))
    }

    pub(crate) fn of_fault(kernel: &str, fault: Fault) -> Self {
        let Fault { kind, variable, invocations, place, used, other, bytes, message, .. } = fault;
        let harmless = match kind {
            FaultKind::SameValueRace => Some(Harmless::SameValue),
            FaultKind::ReadPastBuffer => Some(Harmless::ReadPastBuffer),
            _ => None,
        };
        let site = KernelSite::new(variable, [place, used, other]);
        let finding = Self::in_kernel(kernel, FindingKind::of_fault(kind), &message);
        let kernel = Some(KernelSite { invocations, harmless, ..site });
        Self { bytes, kernel, harmless, ..finding }
    }

    /// For an undefined value that a kernel stored.
    pub(crate) fn of_stored(stored: &Stored, message: String) -> Self {
        let Stored { kind, variable, place, target, used, .. } = stored.clone();
        let kernel = Some(KernelSite::new(variable.or(target), [place, used, None]));
        Self { kernel, ..Self::new(FindingKind::of_fault(kind), message) }
    }

    /// What a report shows below the message, each line after a line break: the source that the
    /// module carries, and how to allow a harmless case.
    #[doc(hidden)]
    pub fn details(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            let Some(kernel) = &self.kernel else { return Ok(()) };
            for line in &kernel.lines {
                let Some(text) = &line.text else { continue };
                write!(f, "\n  {line} | {}", text.trim().replace('\t', " ").printable())?;
            }
            if kernel.harmless.is_some() {
                let allowance = format!("{}", crate::Allowance::of(self));
                write!(f, "\n  if this is meant, allow `{}`", allowance.printable())?;
            }
            Ok(())
        })
    }
}
