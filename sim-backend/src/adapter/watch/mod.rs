//! Watches a device for the test kit. It notes which thread made each call, and the mistakes that
//! no device would notice: commands that are never submitted, panics that a `Shared` catches, and
//! polling that never ends.

mod alarm;
mod devices;
mod holdings;
mod scheduler;

pub(crate) use devices::Devices;
#[cfg(feature = "threads")]
pub(crate) use scheduler::HostScheduler;
pub(crate) use scheduler::SCHEDULER;

use alloc::collections::{BTreeMap, VecDeque};
use alloc::{boxed::Box, format, string::String, sync::Weak, vec::Vec};
use core::ops::DerefMut;
use std::thread::{self, ThreadId};
use tidegate_core::backend::{Moment, Note};
use tidegate_core::{Error, ErrorKind, Limits};

use super::Adapter;
use crate::checker::streams::{HostThread, Streams};
use crate::device::Device;
use crate::findings::Findings;
use crate::text::Printable;
use crate::{Finding, FindingKind, Site};
use alarm::Alarm;
use holdings::Holdings;

/// How many of the latest calls, and at least how many commands, are kept for a timeline.
const MAX_TIMED: usize = 4096;

/// One of the program's enqueues or mappings.
pub(crate) struct TimedCall {
    pub site: Site,
    pub thread: usize,
    pub at_ns: u64,
}

#[derive(Default)]
pub(crate) struct Watch {
    pub run: Weak<Devices>,
    pub holdings: Holdings,
    /// The commands that went with their context.
    pub discarded: u64,
    pub peak_use: Option<Limits>,
    pub warnings: Vec<Finding>,
    pub calls: VecDeque<TimedCall>,
    pub thread_names: BTreeMap<usize, String>,
    /// The system's threads that have used the device, apart from the one of a scheduled run.
    pub real_threads: Vec<ThreadId>,
    thread: usize,
    alarm: Alarm,
    max_idle_queries: u64,
    idle_queries: u64,
    /// The device's submits and polls at the last query.
    activity: u64,
}

/// What unwinds a program that would never end.
pub(crate) struct Hung;

impl Watch {
    /// Takes a note, and passes it on to the stream check.
    pub fn hear(
        &mut self,
        note: &Note<'_>,
        streams: &mut Streams,
        findings: &mut Findings,
        device: &mut Device,
    ) {
        if matches!(note, Note::Touched(_) | Note::Waits(_) | Note::Wrote { .. }) {
            return streams.hear(note, findings);
        }
        self.identify_caller(streams);
        streams.hear(note, findings);
        self.holdings.hear(note, streams);
        match *note {
            Note::Blocked { why, is_endless, waker } => {
                let gate = why.and_then(|why| self.gate_behind(why));
                if let Some(scheduler) = SCHEDULER.get() {
                    return scheduler.note_blocked(why, gate, is_endless);
                }
                let why = why.filter(|why| why.kind() == ErrorKind::Stalled);
                if let Some((why, waker)) = why.zip(waker)
                    && self.alarm.set(waker, device.settings.patience_ns, is_endless)
                {
                    let message = format!(
                        "a task is {why}, and no thread does that within the simulator's \
                         `patience`. `check_threads` finds this without waiting"
                    );
                    let sites = gate.into_iter().collect();
                    findings.report(Finding { sites, ..Finding::new(FindingKind::Stall, message) });
                    self.alarm.ring();
                }
                return;
            }
            Note::Enqueued { at: Moment { sequence, .. }, .. } => {
                streams.site_of(sequence).into_iter().for_each(|site| self.time(site, device));
            }
            Note::Mapped { touch, location } => {
                self.time(Site::of_mapping(touch.access, location), device);
            }
            // A thread that only asks for a status opens no gate.
            Note::Seen(_) | Note::SeenAll { .. } => return,
            Note::Peaked(peak) => self.peak_use = Some(*peak),
            Note::Closed { discarded } => self.discarded += discarded,
            Note::Panicked { message } => {
                let message = format!("a callback or waker panicked: {}", message.printable());
                findings.report(Finding::new(FindingKind::Panic, message));
            }
            _ => {}
        }
        self.alarm.note_activity();
    }

    fn identify_caller(&mut self, streams: &mut Streams) {
        if let Some(scheduler) = SCHEDULER.get() {
            return scheduler.with_caller(&mut |caller| {
                self.thread = caller.number;
                self.thread_names.entry(caller.number).or_insert_with(|| caller.name.into());
                streams.called_by(caller);
            });
        }
        let (thread, known) = (thread::current(), &mut self.real_threads);
        let number = known.iter().position(|&id| id == thread.id()).unwrap_or(known.len());
        known.extend((number == known.len()).then(|| thread.id()));
        let name = self.thread_names.entry(number).or_insert_with(|| match thread.name() {
            Some(name) => format!("thread `{}`", name.printable()),
            None => format!("thread {}", number + 1),
        });
        self.thread = number;
        streams.called_by(&HostThread { number, name, ticks: None, last_message: None });
    }

    /// The call that created the gate which a `Stalled` error names.
    fn gate_behind(&self, why: Error) -> Option<Site> {
        let site = self.holdings.gate(why.asked()).filter(|_| why.kind() == ErrorKind::Stalled);
        site.map(|site| Site { label: why.name(), ..site.clone() })
    }

    fn time(&mut self, site: Site, device: &mut Device) {
        if self.calls.len() == MAX_TIMED {
            self.calls.pop_front();
        }
        self.calls.push_back(TimedCall { site, thread: self.thread, at_ns: device.now_ns });
        let spans = device.spans.get_or_insert_default();
        if spans.len() > 2 * MAX_TIMED {
            spans.drain(..spans.len() - MAX_TIMED);
        }
    }
}

/// Counts a wait or query. Past the limit it unwinds, since a loop may ignore any error.
pub(crate) fn count_query(mut adapter: impl DerefMut<Target = Adapter>) {
    let activity = adapter.device.counters.submits + adapter.device.counters.polls;
    let Some(watch) = &mut adapter.watch else { return };
    let was_idle = core::mem::replace(&mut watch.activity, activity) == activity;
    watch.idle_queries = if was_idle { watch.idle_queries + 1 } else { 0 };
    if watch.idle_queries <= watch.max_idle_queries || std::thread::panicking() {
        return;
    }
    let message = format!(
        "the host asked {} times in a row while the device had nothing to run: it polls for work \
         that has failed, or that a gate or host step holds",
        watch.max_idle_queries
    );
    adapter.findings.report(Finding::new(FindingKind::Stall, message));
    drop(adapter);
    std::panic::resume_unwind(Box::new(Hung));
}
