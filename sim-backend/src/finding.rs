//! A finding is a fault that the simulator saw, as data. This file defines and constructs it.

use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::{fmt, ops::Range, panic::Location};
use tidegate_core::backend::Origin;
use tidegate_core::{Access, Scalar};
use tidegate_interpreter::{Fault, FaultKind, Stored};

use crate::caller::{Caller, Line};
use crate::choice::Schedule;
use crate::kernel_site::{Invocation, KernelSite};
pub(crate) use crate::kind::FindingKind;
use crate::kind::Harmless;
use crate::text::Printable;

/// One of the program's calls that a finding involves.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Site {
    /// The call's sequence number, as its event has it; 0 for the host or the core's own command.
    pub sequence: u64,
    /// Its label.
    pub label: &'static str,
    /// The number of its stream, if known.
    pub stream: Option<u32>,
    /// The label of that stream; empty if it has none.
    pub stream_label: &'static str,
    /// Its place in the program's source, if that is known and the caller is Rust. [`Self::line`]
    /// covers C callers too.
    pub location: Option<Location<'static>>,
    pub(crate) foreign: Option<Line>,
}

impl Site {
    pub(crate) fn of(origin: Origin) -> Self {
        let (sequence, label) = (origin.sequence, origin.label);
        Self { sequence, label, stream: None, stream_label: "", location: None, foreign: None }
    }

    /// Returns the file and line of the call, in Rust or C, if they are known.
    pub fn line(&self) -> Option<(&'static str, u32)> {
        self.foreign.or(self.location.map(|place| (place.file(), place.line())))
    }

    /// A call of the host that is on no stream.
    pub(crate) fn of_host(label: &'static str, location: &Location<'static>) -> Self {
        let (location, foreign) = Caller::of(location).split();
        Self { location, foreign, ..Self::of(Origin::new(0, label)) }
    }

    pub(crate) fn of_mapping(access: Access, location: &Location<'static>) -> Self {
        Self::of_host(if access == Access::Read { "map_read" } else { "map_write" }, location)
    }

    /// What follows the word "stream" in a report: its label, or else its number.
    pub(crate) fn stream_name(&self) -> impl fmt::Display {
        fmt::from_fn(|f| match self.stream_label {
            "" => write!(f, "{}", self.stream.unwrap_or(0)),
            label => write!(f, "`{}`", label.printable()),
        })
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.label.printable())?;
        if self.stream.is_some() {
            write!(f, " on stream {}", self.stream_name())?;
        }
        match self.line() {
            Some((file, line)) => write!(f, " at {}:{line}", file.printable()),
            None => Ok(()),
        }
    }
}

/// The first element in which a run's output differs from another run's, or from the expected one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Difference {
    /// The output's name.
    pub output: String,
    /// The element's offset, in values of its own size.
    pub element: u64,
    /// What this run gave.
    pub value: Scalar,
    /// What the other run gave, or what is expected.
    pub other_value: Scalar,
    /// The seed and profile of the other run.
    pub other_run: Option<(u64, String)>,
}

/// A fault that the simulator saw. It prints as the full report.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Finding {
    /// What went wrong.
    pub kind: FindingKind,
    /// What happened, in a sentence or two.
    pub message: String,
    /// The calls involved, the earlier first.
    pub sites: Vec<Site>,
    /// The bytes, counted from the start of the buffer, image or binding that the message names.
    pub bytes: Option<Range<u64>>,
    /// Where it happened, for a fault inside a SPIR-V kernel.
    pub kernel: Option<KernelSite>,
    /// The values that differ, if a comparison found an output wrong or unstable.
    pub difference: Option<Box<Difference>>,
    /// The seed of the run.
    pub seed: u64,
    /// The name of the run's profile.
    pub profile: String,
    /// The run's schedule.
    pub schedule: Schedule,
    /// Which harmless case this is, if it is one that can be [allowed](crate::Allowance) apart from
    /// the rest of its kind.
    pub harmless: Option<Harmless>,
}

impl Finding {
    /// A finding that has yet to be tied to its run.
    #[doc(hidden)]
    pub fn new(kind: FindingKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            sites: Vec::new(),
            bytes: None,
            kernel: None,
            difference: None,
            seed: 0,
            profile: String::new(),
            schedule: Schedule::Random,
            harmless: None,
        }
    }

    #[doc(hidden)]
    pub fn at(mut self, origin: Origin) -> Self {
        self.sites.push(Site::of(origin));
        self
    }

    pub(crate) fn on(mut self, bytes: Range<u64>) -> Self {
        self.bytes = Some(bytes);
        self
    }

    /// A call that breaks the trait's contract.
    pub(crate) fn breach(call: &str, rule: impl fmt::Display) -> Self {
        Self::new(FindingKind::Contract, format!("{call}: {rule}"))
    }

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
        let invocations = invocations.into_iter().map(Invocation::of).collect();
        let kernel = Some(KernelSite { invocations, ..site });
        Self { bytes, kernel, harmless, ..finding }
    }

    /// For an undefined value that a kernel stored.
    pub(crate) fn of_stored(stored: &Stored, message: String) -> Self {
        let Stored { kind, variable, place, target, used, .. } = stored.clone();
        let kernel = Some(KernelSite::new(variable.or(target), [place, used, None]));
        Self { kernel, ..Self::new(FindingKind::of_fault(kind), message) }
    }
}

/// Text for an [`Error`], which is `Copy` and outlives the device, so the text is never freed.
pub(crate) fn lasting(text: String) -> &'static str {
    text.leak()
}
