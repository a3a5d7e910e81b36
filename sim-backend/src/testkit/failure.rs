//! A failure says why a check failed. Its report ends with the command that repeats the run.

use alloc::string::{String, ToString};
use alloc::{boxed::Box, format, vec::Vec};
use core::fmt;
use tidegate_core::Error;

use super::replay::Run;
use super::{Summary, timeline};
use crate::adapter::watch::Devices;
use crate::text::Printable;
use crate::{DebugLine, Finding, FindingKind, Probe};

/// Later findings are often consequences of the first.
const MAX_SHOWN: usize = 4;
/// The last lines that kernels printed are those nearest to the fault.
const MAX_DEBUG_LINES: usize = 20;

/// Why a check failed. Usually that is one run, the first that failed. It prints as the full
/// report.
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
    timeline: String,
    had_real_threads: bool,
    /// How often it failed alike when it was repeated, and how many repeats there were.
    repeats: Option<(u32, u32)>,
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
        devices: &Devices,
        kind: FindingKind,
        (ending, error): (Option<String>, Option<Error>),
    ) -> Self {
        let mut words = format!("seed {}, profile {}", run.seed, run.profile.name.printable());
        words += &match (run.fault, run.loss) {
            (Some(call), _) => format!(", with fallible backend call {call} failing"),
            (_, Some(moment)) => {
                let when = if moment % 2 == 0 { "in" } else { "after" };
                format!(", with the device lost {when} submit {}", moment / 2)
            }
            _ => format!(", schedule {}", run.schedule),
        };
        let debug_lines = devices.all().iter().flat_map(Probe::debug_lines).collect();
        let (replay, timeline) =
            (run.to_string(), timeline::draw(devices, kind, ending.as_deref()));
        let had_real_threads = devices.watches(|it| it.real_threads.len() > 1).contains(&true);
        let failed =
            Failed { words, replay, error, debug_lines, timeline, had_real_threads, repeats: None };
        let summary = Summary::of_run(run, devices).into();
        Self { kind, findings: devices.findings(), ending, run: Some(failed.into()), summary }
    }

    /// A failure of the whole check, for a warning that it denies.
    pub(super) fn denied(warning: Finding, summary: &Summary) -> Self {
        let failure =
            Self::of_check(warning.kind, format!("{}: {}", warning.kind, warning.message));
        Self { findings: [warning].into(), ..failure.after(summary) }
    }

    pub(super) fn had_real_threads(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.had_real_threads)
    }

    pub(super) fn set_repeats(&mut self, alike: u32, repeats: u32) {
        self.run.iter_mut().for_each(|run| run.repeats = Some((alike, repeats)));
    }

    /// Puts the runs that passed before this failure.
    pub(super) fn after(mut self, earlier: &Summary) -> Self {
        let own = core::mem::replace(&mut *self.summary, earlier.clone());
        self.summary.merge(own);
        self
    }

    /// Returns what the check had covered, including the run that failed.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Returns the tidegate error that the program returned in that run, perhaps as the source of
    /// its own.
    pub fn error(&self) -> Option<Error> {
        self.run.as_ref()?.error
    }

    /// Returns what kernels printed in that run.
    pub fn debug_lines(&self) -> &[DebugLine] {
        self.run.as_ref().map_or(&[], |run| &run.debug_lines)
    }

    /// Returns the kind of the first finding. Without a finding it is `Stall`, `Panic`, `Error`,
    /// `Unfinished` or `Settings`.
    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// Returns what the simulator found in that run.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Returns the run in Chrome's trace format, which Perfetto opens, or `None` if no single run
    /// is at fault. It shows each thread's calls and each queue's commands in virtual time, and
    /// marks those of the findings.
    pub fn timeline(&self) -> Option<&str> {
        self.run.as_ref().map(|run| &*run.timeline)
    }

    /// If several real threads used the device, the kit repeats the run. This returns how many
    /// repeats failed with the same kind, and how many there were.
    pub fn repeats(&self) -> Option<(u32, u32)> {
        self.run.as_ref()?.repeats
    }

    /// Returns the text that repeats the run through `TIDEGATE_REPLAY` or
    /// [`Check::replay`](super::Check::replay), or `None` if no single run is at fault.
    pub fn replay(&self) -> Option<&str> {
        self.run.as_ref().map(|run| &*run.replay)
    }
}

/// Quotes `text`, where needed, as one word of a POSIX shell. Use it to print a command that
/// repeats a run.
pub fn shell_word(text: &str) -> String {
    match text.chars().all(|letter| letter.is_ascii_alphanumeric() || "=,:._-/+@".contains(letter))
    {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Failed { words, replay, debug_lines, repeats, .. }) = self.run.as_deref() else {
            return f.write_str(self.ending.as_deref().unwrap_or_default());
        };
        writeln!(f, "run {} failed ({words})\n", self.summary.runs)?;
        for line in &debug_lines[debug_lines.len().saturating_sub(MAX_DEBUG_LINES)..] {
            writeln!(f, "{line}")?;
        }
        for finding in self.findings.iter().take(MAX_SHOWN) {
            writeln!(f, "{}: {}{}", finding.kind, finding.message, finding.details())?;
            finding.sites.iter().try_for_each(|site| writeln!(f, "  {site}"))?;
        }
        if self.findings.len() > MAX_SHOWN {
            writeln!(f, "and {} more findings", self.findings.len() - MAX_SHOWN)?;
        }
        self.ending.iter().try_for_each(|ending| writeln!(f, "{ending}"))?;
        if let Some((alike, repeats)) = repeats.filter(|(alike, repeats)| alike < repeats) {
            writeln!(
                f,
                "\nthis run does not replay: it failed alike in {alike} of {repeats} repeats, since \
                 the seed does not schedule real threads. `check_threads` does"
            )?;
        }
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
