//! Findings as data, and the bounded log that turns new ones into the error of the next wait.

use alloc::string::{String, ToString};
use alloc::{boxed::Box, collections::BTreeMap, format, sync::Arc, vec::Vec};
use core::{fmt, ops::Range, panic::Location};
use tidegate_core::backend::Origin;
use tidegate_core::{Access, Error, ErrorKind, Result, Scalar};

use crate::allowance::Allowance;
use crate::caller::{Caller, Line};
use crate::choice::Schedule;
use crate::kernel_site::{Harmless, KernelSite};
pub(crate) use crate::kind::FindingKind;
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
    /// Its place in the program's source, if that is known and is Rust.
    pub location: Option<Location<'static>>,
    pub(crate) foreign: Option<Line>,
}

impl Site {
    pub(crate) fn of(origin: Origin) -> Self {
        let (sequence, label) = (origin.sequence, origin.label);
        Self { sequence, label, stream: None, stream_label: "", location: None, foreign: None }
    }

    /// Its file and line, in whatever language, if known.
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
    /// The same in a sentence or two.
    pub message: String,
    /// The calls involved, the earlier first.
    pub sites: Vec<Site>,
    /// The bytes, counted from the start of the buffer, image or binding that the message names.
    pub bytes: Option<Range<u64>>,
    /// The place of a fault inside a SPIR-V kernel.
    pub kernel: Option<KernelSite>,
    /// For an output that a comparison found wrong or unstable.
    pub difference: Option<Box<Difference>>,
    /// The seed of the run.
    pub seed: u64,
    /// The name of its profile.
    pub profile: String,
    /// Its schedule.
    pub schedule: Schedule,
    /// Its case, if it can be allowed apart from the rest of its kind.
    pub(crate) harmless: Option<Harmless>,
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
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}{}", self.kind, self.message, self.details())?;
        self.sites.iter().try_for_each(|site| write!(f, "\n  {site}"))?;
        write!(f, "\n  seed {}, profile {}", self.seed, self.profile.printable())?;
        match &self.schedule {
            Schedule::Random => Ok(()),
            schedule => write!(f, ", schedule {schedule}"),
        }
    }
}

/// Text for an [`Error`], which is `Copy` and outlives the device, so the text is never freed.
pub(crate) fn lasting(text: String) -> &'static str {
    text.leak()
}

/// Distinct findings that a device keeps. Later ones still fail a wait.
const MAX_KEPT: usize = 64;

pub(crate) struct Findings {
    pub seed: u64,
    pub profile: String,
    pub schedule: Schedule,
    allowances: Arc<Vec<Allowance>>,
    /// How many findings each allowance has covered.
    pub allowed: BTreeMap<Allowance, u64>,
    /// Each finding, with its error once it has failed a wait, so that repeats cost no memory.
    kept: Vec<(Finding, Option<Error>)>,
    /// The first finding since the last verdict, and how many there were.
    undelivered: Option<(usize, u64)>,
}

impl Findings {
    pub fn new(
        seed: u64,
        profile: String,
        schedule: Schedule,
        allowances: Arc<Vec<Allowance>>,
    ) -> Self {
        let (allowed, kept) = Default::default();
        Self { seed, profile, schedule, allowances, allowed, kept, undelivered: None }
    }

    /// Ties `finding` to this run.
    pub fn stamp(&self, finding: Finding) -> Finding {
        let (profile, schedule) = (self.profile.clone(), self.schedule.clone());
        Finding { seed: self.seed, profile, schedule, ..finding }
    }

    pub fn report(&mut self, finding: Finding) {
        if let Some(allowance) = self.allowances.iter().find(|it| it.covers(&finding)) {
            *self.allowed.entry(allowance.clone()).or_default() += 1;
            return;
        }
        let place = |site: &Site| (site.label, site.location, site.foreign);
        let repeats = |(kept, _): &(Finding, _)| {
            kept.message == finding.message
                && kept.sites.iter().map(place).eq(finding.sites.iter().map(place))
        };
        let index = self.kept.iter().position(repeats).unwrap_or(self.kept.len());
        if index == self.kept.len() && index < MAX_KEPT {
            self.kept.push((self.stamp(finding), None));
        }
        self.undelivered.get_or_insert((index, 0)).1 += 1;
    }

    /// Fails if anything was found since the last verdict.
    pub fn verdict(&mut self) -> Result<()> {
        let Some((first, count)) = self.undelivered.take() else { return Ok(()) };
        let Some((finding, error)) = self.kept.get_mut(first) else {
            let text = "the simulator found more than {allowed} faults; a Probe lists the first";
            return Err(Error::new(ErrorKind::Finding, text).with_amounts(count, MAX_KEPT as u64));
        };
        let template =
            if count == 1 { "{name}" } else { "{name}\n  the first of {asked} findings" };
        let name = error.map_or_else(|| lasting(finding.to_string()), |error| error.name());
        Err(*error.insert(
            Error::new(ErrorKind::Finding, template).with_name(name).with_amounts(count, 0),
        ))
    }

    /// Reports a fault that also ends the call at hand, and returns that call's error.
    pub fn refuse(&mut self, finding: Finding) -> Error {
        self.report(finding);
        let allowed = Error::new(ErrorKind::Invalid, "the call breaks the contract of `Backend`");
        self.verdict().err().unwrap_or(allowed)
    }

    /// Refuses a call that breaks the trait's contract.
    pub fn breach(&mut self, call: &str, rule: impl fmt::Display) -> Error {
        self.refuse(Finding::breach(call, rule))
    }

    pub fn all(&self) -> impl Iterator<Item = &Finding> {
        self.kept.iter().map(|(finding, _)| finding)
    }
}

impl Finding {
    /// A call that breaks the trait's contract.
    pub(crate) fn breach(call: &str, rule: impl fmt::Display) -> Self {
        Self::new(FindingKind::Contract, format!("{call}: {rule}"))
    }
}
