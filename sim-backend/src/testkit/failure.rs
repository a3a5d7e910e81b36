//! Why a check failed, and its report, which ends with the command that repeats the run.

use alloc::string::{String, ToString};
use alloc::{boxed::Box, format, vec::Vec};
use core::fmt;
use tidegate_core::Error;

use super::Summary;
use super::replay::Run;
use crate::text::Printable;
use crate::{DebugLine, Finding, FindingKind, Probe};

/// Later findings are often consequences of the first.
const MAX_SHOWN: usize = 4;
/// The last lines that kernels printed are those nearest to the fault.
const MAX_DEBUG_LINES: usize = 20;

/// Why a check failed: mostly, its first run that did. It prints as the full report.
#[derive(Clone)]
pub struct Failure {
    kind: FindingKind,
    findings: Vec<Finding>,
    /// What the program itself said, unless it only repeats a finding.
    ending: Option<String>,
    run: Option<Box<Failed>>,
    summary: Box<Summary>,
}

/// The run at fault.
#[derive(Clone)]
struct Failed {
    words: String,
    replay: String,
    error: Option<Error>,
    debug_lines: Vec<DebugLine>,
}

impl Failure {
    /// A failure of the whole check rather than of one run.
    pub(super) fn of_check(kind: FindingKind, cause: String) -> Self {
        let summary = Summary::new().into();
        Self { kind, findings: Vec::new(), ending: Some(cause), run: None, summary }
    }

    pub(super) fn settings(cause: impl fmt::Display) -> Self {
        Self::of_check(FindingKind::Settings, format!("the check cannot run: {cause}"))
    }

    pub(super) fn refused_everywhere(summary: &Summary) -> Self {
        let reasons = summary.refusals.iter();
        let reasons = reasons.map(|it| format!("\n  {}: {}", it.profile.printable(), it.reason));
        let reasons: String = reasons.collect();
        Self::settings(format_args!("every profile refuses it{reasons}")).after(summary)
    }

    pub(super) fn of_run(
        run: &Run,
        probe: &Probe,
        kind: FindingKind,
        (ending, error): (Option<String>, Option<Error>),
    ) -> Self {
        let mut words = format!("seed {}, profile {}", run.seed, run.profile.name.printable());
        words += &match run.fault {
            Some(call) => format!(", with fallible backend call {call} failing"),
            None => format!(", schedule {}", run.schedule),
        };
        let failed =
            Failed { words, replay: run.to_string(), error, debug_lines: probe.debug_lines() };
        let summary = Summary::of_run(run, probe).into();
        Self { kind, findings: probe.findings(), ending, run: Some(failed.into()), summary }
    }

    /// Puts the runs that passed before this failure.
    pub(super) fn after(mut self, earlier: &Summary) -> Self {
        let own = core::mem::replace(&mut *self.summary, earlier.clone());
        self.summary.merge(own);
        self
    }

    /// What the check had covered, up to and with the run that failed.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// tidegate's error that the program returned in that run, perhaps as the source of its own.
    pub fn error(&self) -> Option<Error> {
        self.run.as_ref()?.error
    }

    /// What kernels printed in that run.
    pub fn debug_lines(&self) -> &[DebugLine] {
        self.run.as_ref().map_or(&[], |run| &run.debug_lines)
    }

    /// The kind of the first finding. Without a finding it is `Stall`, `Panic`, `Error`,
    /// `Unfinished` or `Settings`.
    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// What the simulator found in the run.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The run, for `TIDEGATE_REPLAY` or [`Check::replay`](super::Check::replay); `None` if
    /// no one run is at fault.
    pub fn replay(&self) -> Option<&str> {
        self.run.as_ref().map(|run| &*run.replay)
    }
}

/// `text` as one word of a POSIX shell. The command line uses it too.
#[doc(hidden)]
pub fn shell_word(text: &str) -> String {
    match text.chars().all(|letter| letter.is_ascii_alphanumeric() || "=,:._-/+@".contains(letter))
    {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Failed { words, replay, debug_lines, .. }) = self.run.as_deref() else {
            return f.write_str(self.ending.as_deref().unwrap_or_default());
        };
        writeln!(f, "run {} failed ({words})\n", self.summary.runs)?;
        for line in &debug_lines[debug_lines.len().saturating_sub(MAX_DEBUG_LINES)..] {
            writeln!(f, "{}", crate::debug::shown(line))?;
        }
        for finding in self.findings.iter().take(MAX_SHOWN) {
            writeln!(f, "{}: {}{}", finding.kind, finding.message, finding.details())?;
            finding.sites.iter().try_for_each(|site| writeln!(f, "  {site}"))?;
        }
        if self.findings.len() > MAX_SHOWN {
            writeln!(f, "and {} more findings", self.findings.len() - MAX_SHOWN)?;
        }
        self.ending.iter().try_for_each(|ending| writeln!(f, "{ending}"))?;
        write!(f, "\nto repeat this run: TIDEGATE_REPLAY={}", shell_word(replay))?;
        // The test harness names each thread after its test.
        match std::thread::current().name().filter(|&name| name != "main") {
            Some(test) => write!(f, " cargo test {}", shell_word(test)),
            None => Ok(()),
        }
    }
}

/// The report too, since this is what `unwrap` prints.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl core::error::Error for Failure {}
