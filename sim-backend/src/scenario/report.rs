//! What a run of a scenario showed, in terms of its steps.

use alloc::{collections::BTreeMap, string::String, vec::Vec};
use core::fmt;
use tidegate_core::{Error, ProfileEntry};

use crate::{Allowance, DebugLine, Finding, FindingKind};

/// A fault that a run showed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Problem {
    /// `WrongValue`, `WrongOutcome`, `Stall`, `Leak`, or the kind of the simulator's finding.
    pub kind: FindingKind,
    /// What happened, in a sentence or two.
    pub message: String,
    /// The indices of the steps involved, in order.
    pub steps: Vec<usize>,
    /// The simulator's own report, if it made one.
    pub finding: Option<Finding>,
}

/// An error that ended a run, and that its step did not expect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// The index of the step, or `None` for an error before the first step or after the last.
    pub step: Option<usize>,
    /// The error.
    pub error: Error,
}

/// The result of one run. It prints one line for each problem.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use]
pub struct Report {
    /// The faults; those that the simulator saw come first.
    pub problems: Vec<Problem>,
    /// The error that ended the run early, unless that is one of the problems.
    pub refusal: Option<Refusal>,
    /// The timings of a run that [`Scenario::play_profiled`](super::Scenario::play_profiled) made.
    pub timings: Vec<ProfileEntry>,
    /// How many of the bytes read were compared with an expectation or with the model.
    pub compared_bytes: u64,
    /// Whether the model found commands that explicit ordering leaves unordered. It then judges no
    /// values, and the simulator's reports of those commands are no problem.
    pub racy: bool,
    /// How many of the simulator's findings each allowance covered.
    pub allowed: BTreeMap<Allowance, u64>,
    /// What kernels printed, as [`Probe::debug_lines`](crate::Probe::debug_lines) has it.
    pub debug_lines: Vec<DebugLine>,
    /// For each step that ran, the last sequence number that was taken by its end.
    pub(super) sequences: Vec<u64>,
}

impl Report {
    pub(super) fn refused(error: Error) -> Self {
        Self { refusal: Some(Refusal { step: None, error }), ..Self::default() }
    }

    /// Returns whether the run reached its end without a problem.
    pub fn is_clean(&self) -> bool {
        self.problems.is_empty() && self.refusal.is_none()
    }

    /// Returns the index of the step that enqueued the call with this sequence number, such as that
    /// of the event in one of the [`timings`](Self::timings).
    pub fn step_of(&self, sequence: u64) -> Option<usize> {
        let step = self.sequences.partition_point(|&last| last < sequence);
        (sequence > 0 && step < self.sequences.len()).then_some(step)
    }

    pub(super) fn add(
        &mut self,
        kind: FindingKind,
        steps: impl IntoIterator<Item = usize>,
        message: String,
    ) {
        let mut steps: Vec<_> = steps.into_iter().collect();
        steps.sort_unstable();
        steps.dedup();
        self.problems.push(Problem { kind, message, steps, finding: None });
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.steps[..] {
            [] => write!(f, "{}: {}", self.kind, self.message),
            [step] => write!(f, "{} at step {step}: {}", self.kind, self.message),
            steps => write!(f, "{} at steps {steps:?}: {}", self.kind, self.message),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step {
            Some(step) => write!(f, "step {step} was refused: {}", self.error),
            None => write!(f, "{}", self.error),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problems.iter().try_for_each(|problem| writeln!(f, "{problem}"))?;
        self.refusal.iter().try_for_each(|refusal| writeln!(f, "{refusal}"))
    }
}
