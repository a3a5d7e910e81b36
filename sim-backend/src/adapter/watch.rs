//! Faults of a program that harm no device: buffers that it never frees, commands that it never
//! submits, panics that a `Shared` catches, and polling for ever.

use alloc::collections::BTreeMap;
use alloc::{boxed::Box, format};
use core::ops::DerefMut;
use tidegate_core::backend::Note;

use super::Adapter;
use crate::finding::Findings;
use crate::text::Printable;
use crate::{Finding, FindingKind};

#[derive(Default)]
pub(crate) struct Watch {
    /// The label of each buffer and image that the program has made and not freed.
    unfreed: BTreeMap<u64, &'static str>,
    /// The commands that went with their context.
    pub discarded: u64,
    max_idle_queries: u64,
    idle_queries: u64,
    /// The device's submits and polls at the last query.
    activity: u64,
}

/// What unwinds a program that would never end.
pub(crate) struct Hung;

impl Watch {
    pub fn new(max_idle_queries: u64) -> Self {
        Self { max_idle_queries, ..Self::default() }
    }

    pub fn hear(&mut self, note: &Note<'_>, findings: &mut Findings) {
        match *note {
            Note::Allocated { resource } => _ = self.unfreed.insert(resource, ""),
            Note::Labelled { resource, label } => {
                self.unfreed.entry(resource).and_modify(|old| *old = label);
            }
            Note::Freed { resource } => _ = self.unfreed.remove(&resource),
            Note::Closed { discarded } => self.discarded += discarded,
            Note::Panicked { message } => {
                let message = format!("a callback or waker panicked: {}", message.printable());
                findings.report(Finding::new(FindingKind::Panic, message));
            }
            _ => {}
        }
    }

    /// How many buffers and images of each label are left.
    pub fn left(&self) -> BTreeMap<&'static str, u64> {
        let mut counts = BTreeMap::new();
        self.unfreed.values().for_each(|&label| *counts.entry(label).or_default() += 1);
        counts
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
