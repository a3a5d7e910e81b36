//! Collects the findings of the whole process. It prints each once, counts its repeats, and rewrites
//! the report file as it goes, since the program may crash.

use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::env::{var, var_os};
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};
use std::time::UNIX_EPOCH;
use tidegate_sim::{Allowance, Finding, FindingKind};

use super::{calls, hold, process};

/// Distinct findings that are kept. Later ones are only counted.
const MAX_KEPT: usize = 1000;
/// Up to this many findings, each new one rewrites the file.
const MAX_SAVED_AT_ONCE: usize = 32;

/// What the repeats of a finding share: its kind, its words, its variable and lines, and its calls.
type Key = (FindingKind, String, Option<String>, Vec<u64>);

struct Kept {
    json: Value,
    headline: String,
    count: u64,
}

#[derive(Default)]
struct Report {
    allowances: Vec<Allowance>,
    allowed: BTreeMap<Allowance, u64>,
    places: BTreeMap<Key, usize>,
    kept: Vec<Kept>,
    dropped: u64,
    devices: u64,
    open_devices: u64,
    fallible_calls: u64,
    faults: u64,
    /// A sweep needs the count of calls even from a program that ends with `_exit`.
    saves_every_count: bool,
    /// The process that opened the first device. A child that it forks reports nothing of that.
    process: u32,
    /// When that was. A process that replaces its program keeps its id, but must keep its report too.
    opened_ns: u128,
}

static REPORT: OnceLock<Option<Mutex<Report>>> = OnceLock::new();

fn with(act: impl FnOnce(&mut Report)) {
    if let Some(Some(report)) = REPORT.get() {
        act(&mut hold(report));
    }
}

/// Writes to standard error in one piece, and ignores that it may be closed.
pub fn say(text: &str) {
    _ = std::io::stderr().write_all(format!("tidegate: {text}\n").as_bytes());
}

fn path_in(variable: &str) -> Option<PathBuf> {
    var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn allowances() -> Result<Vec<Allowance>, String> {
    let listed = Allowance::list(&var("TIDEGATE_ALLOW").unwrap_or_default());
    let mut all = listed.map_err(|error| format!("TIDEGATE_ALLOW: {error}"))?;
    if let Some(path) = path_in("TIDEGATE_ALLOW_FILE") {
        let about = |error: &dyn std::fmt::Display| format!("{}: {error}", path.display());
        let text = std::fs::read_to_string(&path).map_err(|error| about(&error))?;
        all.extend(Allowance::list(&text).map_err(|error| about(&error))?);
    }
    Ok(all)
}

pub fn wants_leaks() -> bool {
    var_os("TIDEGATE_LEAKS").is_some_and(|value| value == "1")
}

/// The folder in which `tidegate exec` collects the report of each process.
fn folder() -> Option<PathBuf> {
    path_in("TIDEGATE_REPORT_DIR")
}

/// False if the settings are bad, which has been said.
pub fn open_device() -> bool {
    let report = REPORT.get_or_init(|| {
        let allowances = allowances().map_err(|cause| say(&cause)).ok()?;
        process::at_exit(at_exit);
        Some(Mutex::new(Report { allowances, ..Report::default() }))
    });
    with(|report| {
        if report.process != std::process::id() {
            let (allowances, process) =
                (std::mem::take(&mut report.allowances), std::process::id());
            let saves_every_count = var_os("TIDEGATE_SAVES_COUNTS").is_some_and(|it| it == "1");
            let opened_ns = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
            *report =
                Report { allowances, process, opened_ns, saves_every_count, ..Report::default() };
        }
        (report.devices, report.open_devices) = (report.devices + 1, report.open_devices + 1);
        report.save();
    });
    report.is_some()
}

pub fn close_device() {
    with(|report| {
        report.open_devices = report.open_devices.saturating_sub(1);
        report.save();
    });
}

/// Adds calls that could have failed, and injected faults that struck.
pub fn count(fallible_calls: u64, faults: u64) {
    with(|report| {
        report.fallible_calls += fallible_calls;
        report.faults += faults;
        if report.saves_every_count || faults > 0 && report.faults <= MAX_SAVED_AT_ONCE as u64 {
            report.save();
        }
    });
}

pub fn allows(finding: &Finding) -> bool {
    let mut allows = false;
    with(|report| allows = report.allowances.iter().any(|it| it.covers(finding)));
    allows
}

pub fn add(finding: &Finding) {
    with(|report| report.add(finding));
}

/// The program is about to end: sums up, and saves the last counts. Returns whether it has failed.
pub fn finish() -> bool {
    let mut has_failed = false;
    with(|report| {
        if report.process != std::process::id() {
            return;
        }
        for Kept { headline, count, .. } in report.kept.iter().filter(|kept| kept.count > 1) {
            say(&format!("{count} times: {headline}"));
        }
        if report.dropped > 0 {
            say(&format!("{} more findings came after the first {MAX_KEPT}", report.dropped));
        }
        for (allowance, count) in report.allowed.iter().filter(|_| folder().is_none()) {
            say(&format!("{count} allowed by {allowance}"));
        }
        report.save();
        has_failed = !report.kept.is_empty();
    });
    has_failed
}

extern "C" fn at_exit() {
    let has_failed = std::panic::catch_unwind(|| {
        with(|report| {
            if report.open_devices > 0 && report.process == std::process::id() && wants_leaks() {
                report.add(&Finding::new(
                    FindingKind::Leak,
                    "a device is alive when the program exits",
                ));
            }
        });
        finish()
    });
    if has_failed.unwrap_or(false) && folder().is_none() {
        process::fail_at_exit();
    }
}

/// The words of a message without its numbers, which differ between repeats. Names keep theirs.
fn wording(message: &str) -> String {
    let mut is_name = false;
    let keeps = |&letter: &char| {
        is_name ^= letter == '`';
        is_name || !letter.is_ascii_digit()
    };
    message.chars().filter(keeps).collect()
}

fn key(finding: &Finding) -> Key {
    let (variable, places) = match &finding.kernel {
        Some(kernel) => {
            (kernel.variable.clone(), kernel.lines.iter().map(|it| it.line.into()).collect())
        }
        None => (None, finding.sites.iter().map(|site| site.sequence).collect()),
    };
    (finding.kind, wording(&finding.message), variable, places)
}

impl Report {
    fn add(&mut self, finding: &Finding) {
        if let Some(allowance) = self.allowances.iter().find(|it| it.covers(finding)) {
            *self.allowed.entry(allowance.clone()).or_default() += 1;
            return;
        }
        let key = key(finding);
        if let Some(&place) = self.places.get(&key) {
            self.kept[place].count += 1;
        } else if self.kept.len() == MAX_KEPT {
            self.dropped += 1;
        } else {
            self.places.insert(key, self.kept.len());
            self.kept.push(announce(finding));
            if self.kept.len() <= MAX_SAVED_AT_ONCE {
                self.save();
            }
        }
    }

    fn save(&self) {
        let own =
            folder().map(|folder| folder.join(format!("{}-{}", self.opened_ns, self.process)));
        let is_collected = own.is_some();
        let path = own.or_else(|| path_in("TIDEGATE_REPORT"));
        let Some(path) = path.filter(|_| self.process == std::process::id()) else {
            return;
        };
        let counted = |Kept { json, count, .. }: &Kept| {
            let mut json = json.clone();
            json["count"] = (*count).into();
            json
        };
        let allowance =
            |(it, count): (&Allowance, _)| json!({ "allowance": it.to_string(), "count": count });
        let json = json!({
            "findings": self.kept.iter().map(counted).collect::<Value>(),
            "allowed": self.allowed.values().sum::<u64>(),
            "allowances": self.allowed.iter().map(allowance).collect::<Value>(),
            "devices": self.devices,
            "fallible_calls": self.fallible_calls,
            "faults": self.faults,
        });
        let mut written = std::fs::write(&path, format!("{json:#}\n"));
        if is_collected {
            // A program that is killed while it writes must leave its last whole report.
            written = written.and_then(|()| std::fs::rename(&path, path.with_extension("json")));
        }
        if let Err(error) = written {
            say(&format!("cannot write {}: {error}", path.display()));
        }
    }
}

/// Prints a new finding, with the calls that recorded its commands and the one that came upon it.
fn announce(finding: &Finding) -> Kept {
    let headline = format!("{}: {}", finding.kind, finding.message);
    let (mut text, mut json) = (format!("{headline}{}", finding.details()), finding.to_json());
    let mut show = |title: String, stack: calls::Stack| {
        let frames = calls::describe(&stack);
        _ = write!(text, "\n  {title}");
        frames.iter().for_each(|frame| _ = write!(text, "\n    {frame}"));
        frames
    };
    let recorded = finding.sites.iter().map(|site| {
        let frames = show(format!("{site} was called from"), calls::stack_of(site.sequence));
        json!({ "label": site.label, "backtrace": frames })
    });
    json["calls"] = recorded.collect();
    json["backtrace"] = show("it was noticed in".into(), calls::capture()).into();
    json["allowance"] = Allowance::of(finding).to_string().into();
    if !finding.profile.is_empty() {
        _ = write!(text, "\n  seed {}, profile {}", finding.seed, finding.profile.escape_debug());
    }
    say(&text);
    Kept { json, headline, count: 1 }
}
