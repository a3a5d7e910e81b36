//! A failed run in Chrome's trace format, from the simulator's own clock: no timestamps are needed.
//!
//! Each device is a process, with a track for each thread that called it and for each queue.

use alloc::string::{String, ToString};
use alloc::{collections::BTreeSet, format, vec::Vec};
use core::fmt::{self, Write};

use crate::adapter::watch::{Devices, TimedCall};
use crate::{Finding, FindingKind, Probe, Site};

/// The track of queue 0. Those below are threads.
const FIRST_QUEUE: usize = 1_000_000;

fn quoted(text: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        f.write_char('"')?;
        text.chars().try_for_each(|letter| match letter {
            '"' | '\\' | ..' ' => write!(f, "\\u{:04x}", letter as u32),
            _ => f.write_char(letter),
        })?;
        f.write_char('"')
    })
}

fn microseconds(ns: u64) -> String {
    format!("{}.{:03}", ns / 1000, ns % 1000)
}

/// The events of one device.
struct Process<'a> {
    number: usize,
    events: &'a mut Vec<String>,
}

impl Process<'_> {
    fn add(&mut self, phase: char, track: usize, name: &str, rest: fmt::Arguments<'_>) {
        let (pid, name) = (self.number, quoted(name));
        self.events
            .push(format!(r#"{{"ph":"{phase}","pid":{pid},"tid":{track},"name":{name},{rest}}}"#));
    }

    fn name(&mut self, what: &str, track: usize, name: &str) {
        self.add('M', track, what, format_args!(r#""args":{{"name":{}}}"#, quoted(name)));
    }

    fn slice(
        &mut self,
        track: usize,
        site: &Site,
        [at_ns, took_ns]: [u64; 2],
        of: Option<&Finding>,
    ) {
        let (mut name, mut args) = (site.label.to_string(), String::new());
        let (at, took, call) = (microseconds(at_ns), microseconds(took_ns), site.to_string());
        if let Some(Finding { kind, message, .. }) = of {
            (name, args) =
                (format!("[{kind}] {name}"), format!(r#","finding":{}"#, quoted(message)));
        }
        // The format's name for red.
        let colour = if of.is_some() { r#""cname":"terrible","# } else { "" };
        let args = format!(r#"{{"sequence":{},"call":{}{args}}}"#, site.sequence, quoted(&call));
        self.add(
            'X',
            track,
            &name,
            format_args!(r#""ts":{at},"dur":{took},{colour}"args":{args}"#),
        );
    }

    /// A line across all tracks.
    fn mark(&mut self, kind: FindingKind, message: &str, at_ns: u64) {
        let (at, message) = (microseconds(at_ns), quoted(message));
        let rest = format_args!(r#""ts":{at},"s":"g","args":{{"finding":{message}}}"#);
        self.add('i', 0, &format!("[{kind}]"), rest);
    }

    fn draw(&mut self, probe: &Probe) {
        let (findings, adapter) = (probe.findings(), probe.0.lock());
        let Some(watch) = &adapter.watch else { return };
        let device = format!("device {}: {}", self.number, adapter.device.profile().name);
        self.name("process_name", 0, &device);
        watch.thread_names.iter().for_each(|(&track, name)| self.name("thread_name", track, name));
        let finding_of = |site: &Site| {
            let is_it = |it: &Site| it == site || site.sequence > 0 && it.sequence == site.sequence;
            findings.iter().find(|finding| finding.sites.iter().any(is_it))
        };
        for (index, TimedCall { site, thread, at_ns }) in watch.calls.iter().enumerate() {
            // Mappings have no number, and of those from one line the last is meant.
            let is_last = || watch.calls.range(index + 1..).all(|later| later.site != *site);
            self.slice(*thread, site, [*at_ns, 0], finding_of(site).filter(|_| is_last()));
        }
        let mut queues = BTreeSet::new();
        for span in adapter.device.spans.iter().flatten() {
            let (track, own) = (FIRST_QUEUE + span.queue, Site::of(span.origin));
            if queues.insert(track) {
                self.name("thread_name", track, &format!("queue {}", span.queue));
            }
            let call = adapter.streams.site_of(own.sequence);
            let site = call.map(|call| Site { label: own.label, ..call }).unwrap_or(own);
            self.slice(track, &site, [span.start_ns, span.took_ns], finding_of(&site));
        }
        findings.iter().for_each(|it| self.mark(it.kind, &it.message, adapter.device.now_ns));
    }
}

/// The timeline of a run that failed as `kind`, and whose program had this `ending`.
pub(super) fn draw(devices: &Devices, kind: FindingKind, ending: Option<&str>) -> String {
    let (mut events, all) = (Vec::new(), devices.all());
    for (number, probe) in (1..).zip(&all) {
        let mut process = Process { number, events: &mut events };
        process.draw(probe);
        if let Some(ending) = ending.filter(|_| number == all.len()) {
            process.mark(kind, ending, probe.now_ns());
        }
    }
    format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
}

/// Writes a timeline into `folder`, under the name of the test, and says how that went.
pub(super) fn save(folder: &str, timeline: &str) -> String {
    let test = std::thread::current();
    let name = test.name().unwrap_or("check").replace(|it: char| !it.is_alphanumeric(), "_");
    let path = std::path::Path::new(folder).join(name + ".json");
    match std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, timeline)) {
        Ok(()) => format!("its timeline is in {}", path.display()),
        Err(error) => format!("its timeline cannot be written to {}: {error}", path.display()),
    }
}
