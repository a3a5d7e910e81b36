//! An allowance names findings that the user accepts. It parses from what it prints, and only this
//! file decides whether it covers a finding.

use alloc::{format, string::String, vec::Vec};
use core::{fmt, str::FromStr};

use crate::finding::{Finding, FindingKind};
use crate::kind::Harmless;
use crate::text::Printable;

const HARMLESS: [(&str, FindingKind, Harmless); 3] = [
    ("same-value-race", FindingKind::DataRace, Harmless::SameValue),
    ("read-past-buffer", FindingKind::OutOfBounds, Harmless::ReadPastBuffer),
    ("no-host-barrier", FindingKind::HostHazard, Harmless::NoHostBarrier),
];

/// Names findings that are counted instead of reported. It is written `KIND[:NAME][@PLACE]`.
///
/// | Part | Covers |
/// |---|---|
/// | `KIND` | A [`FindingKind`] by its name; or `same-value-race`, `read-past-buffer` or `no-host-barrier`, which are the [`Harmless`] cases of three of them |
/// | `NAME` | A kernel's variable. Outside kernels, anything that the report names in backquotes |
/// | `PLACE` | `FILE:LINE` or `FILE` of any access or call involved, or the label of a command. Leading folders can be left out |
///
/// ```
/// use tidegate_sim::Sim;
///
/// let sim = Sim::builder().allowance("same-value-race:found@search.comp:20".parse()?).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Allowance {
    kind: FindingKind,
    harmless: Option<Harmless>,
    name: Option<String>,
    place: Option<String>,
    line: Option<u32>,
}

/// Why an allowance could not be read. It prints the cause, and the line where there is one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllowanceError {
    line: Option<usize>,
    cause: String,
}

impl AllowanceError {
    /// Returns the line of the mistake in a [list](Allowance::list), counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}

impl fmt::Display for AllowanceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.iter().try_for_each(|line| write!(f, "line {line}: "))?;
        write!(f, "{}", self.cause.printable())
    }
}

impl core::error::Error for AllowanceError {}

impl Allowance {
    pub(crate) fn new(kind: FindingKind, name: Option<&str>) -> Self {
        Self { kind, harmless: None, name: name.map(Into::into), place: None, line: None }
    }

    /// Reads a file's text: one allowance a line. Blank lines are skipped, and a `#` at the start of
    /// a line or after a space begins a comment.
    ///
    /// # Errors
    /// Fails at the first line that is not an allowance.
    pub fn list(text: &str) -> Result<Vec<Self>, AllowanceError> {
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        let lines = (1..).zip(lines.map(without_comment));
        let parse = |(line, text): (usize, &str)| {
            text.parse().map_err(|error| AllowanceError { line: Some(line), ..error })
        };
        lines.filter(|(_, text)| !text.is_empty()).map(parse).collect()
    }

    /// Returns the narrowest allowance that covers `finding` and can be written in a
    /// [list](Self::list).
    pub fn of(finding: &Finding) -> Self {
        let is_plain = |text: &&str| {
            without_comment(text) == *text && !text.is_empty() && !text.contains(['@', '\n', '\r'])
        };
        let is_name = |text: &&str| is_plain(text) && split_line(text).is_none();
        let kernel = finding.kernel.as_ref();
        let line = kernel.and_then(|it| it.file.as_deref().filter(is_plain).zip(it.line));
        let label = finding.sites.last().map(|site| site.label).filter(is_name);
        Self {
            harmless: finding.harmless,
            place: line.map(|(file, _)| file).or(label).map(Into::into),
            line: line.map(|(_, line)| line),
            ..Self::new(finding.kind, kernel.and_then(|it| it.variable.as_deref()).filter(is_name))
        }
    }

    /// Returns whether this allowance accepts `finding`.
    pub fn covers(&self, finding: &Finding) -> bool {
        let kernel = finding.kernel.as_ref();
        let names = |name: &str| match kernel {
            Some(kernel) => kernel.variable.as_deref() == Some(name),
            None => finding.message.contains(&format!("`{}`", name.printable())),
        };
        self.kind == finding.kind
            && (self.harmless.is_none() || self.harmless == finding.harmless)
            && self.name.as_deref().is_none_or(names)
            && self.place.as_deref().is_none_or(|place| self.is_at(place, finding))
    }

    fn is_at(&self, place: &str, finding: &Finding) -> bool {
        let in_kernel = finding.kernel.iter().flat_map(|kernel| &kernel.lines);
        let in_kernel = in_kernel.filter_map(|it| Some((it.file.as_deref()?, it.line)));
        let mut lines = in_kernel.chain(finding.sites.iter().filter_map(|site| site.line()));
        lines.any(|(file, line)| is_file(place, file) && self.line.is_none_or(|it| it == line))
            || self.line.is_none() && finding.sites.iter().any(|site| site.label == place)
    }
}

/// Whether one path ends with the other. A compiler records a path as it was given, so either may
/// be the longer.
fn is_file(a: &str, b: &str) -> bool {
    let parts = |path| str::rsplit(path, ['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    let mut pairs = parts(a).zip(parts(b)).peekable();
    pairs.peek().is_some() && pairs.all(|(a, b)| a == b)
}

fn without_comment(line: &str) -> &str {
    let starts = |&(at, _): &(usize, _)| at == 0 || line[..at].ends_with(char::is_whitespace);
    line[..line.match_indices('#').find(starts).map_or(line.len(), |(at, _)| at)].trim()
}

/// Splits `FILE:LINE`. The colon of a Windows drive is followed by a path, not by a line.
fn split_line(place: &str) -> Option<(&str, &str)> {
    place.rsplit_once(':').filter(|(_, line)| !line.contains(['/', '\\']))
}

/// These end a run or a check rather than report on it, so no run could pass with one.
fn can_be_allowed(kind: FindingKind) -> bool {
    use FindingKind::*;
    !matches!(kind, WrongValue | WrongOutcome | Panic | Error | Unfinished | Settings)
}

fn kind_named(name: &str) -> Result<(FindingKind, Option<Harmless>), String> {
    let plain = FindingKind::ALL.iter().map(|&kind| (kind.name(), kind, None));
    let all = plain.chain(HARMLESS.map(|(name, kind, harmless)| (name, kind, Some(harmless))));
    match all.clone().find(|(known, ..)| known.eq_ignore_ascii_case(name)) {
        Some((_, kind, harmless)) if can_be_allowed(kind) => Ok((kind, harmless)),
        Some((_, kind, _)) => Err(format!("`{kind}` cannot be allowed")),
        None => {
            let known: Vec<_> = all.filter(|it| can_be_allowed(it.1)).map(|it| it.0).collect();
            Err(format!(
                "`{name}` is not a kind of finding. An allowance is KIND[:NAME][@FILE[:LINE]], and \
                 the kinds are {}",
                known.join(", ")
            ))
        }
    }
}

fn parse(text: &str) -> Result<Allowance, String> {
    fn split(text: &str, separator: char) -> (&str, Option<&str>) {
        let parts = text.split_once(separator);
        parts.map_or((text.trim(), None), |(before, after)| (before.trim(), Some(after.trim())))
    }
    let (head, place) = split(text, '@');
    let (kind, name) = split(head, ':');
    let (kind, harmless) = kind_named(kind)?;
    let is_place = |name| split_line(name).is_some_and(|(_, line)| line.parse::<u32>().is_ok());
    let (name, place) = match (name, place) {
        (Some(name), None) if is_place(name) => (None, Some(name)),
        parts => parts,
    };
    let (place, line) = match place.and_then(split_line) {
        Some((file, line)) => {
            let number = line.trim().parse().ok().filter(|&number| number > 0);
            let number = number.ok_or_else(|| format!("`{line}` is not a line; they count from 1"));
            (Some(file.trim()), Some(number?))
        }
        None => (place, None),
    };
    match (name, place) {
        (Some(""), _) => Err(format!("`{text}` has no name after its `:`")),
        (_, Some("")) => Err(format!("`{text}` has no file after its `@`")),
        _ => Ok(Allowance {
            harmless,
            place: place.map(Into::into),
            line,
            ..Allowance::new(kind, name)
        }),
    }
}

impl FromStr for Allowance {
    type Err = AllowanceError;

    fn from_str(text: &str) -> Result<Self, AllowanceError> {
        parse(text).map_err(|cause| AllowanceError { line: None, cause })
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let harmless = HARMLESS.iter().find(|(.., harmless)| Some(*harmless) == self.harmless);
        f.write_str(harmless.map_or(self.kind.name(), |(name, ..)| name))?;
        self.name.iter().try_for_each(|name| write!(f, ":{name}"))?;
        self.place.iter().try_for_each(|place| write!(f, "@{place}"))?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}
