//! Compares each call's ranges with the earlier uses of their resources, and writes the report of a
//! race.
//!
//! Calls arrive in an order that agrees with every wait. A race is reported once: from then on the
//! wait that would mend it is assumed.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::{String, ToString};
use alloc::{format, vec::Vec};
use core::ops::Range;
use tidegate_core::backend::Touch;

use super::clocks::Clocks;
use super::{Call, Effects};
use crate::checker::history::{History, Use};
use crate::checker::verb;
use crate::finding::{Finding, FindingKind, Site};
use crate::findings::Findings;
use crate::text::{Printable, resource_name};

/// Added dependencies, and racing calls, that are kept before the rest are dropped.
const MAX_LISTED: usize = 10_000;

#[derive(Default)]
struct Resource {
    label: &'static str,
    history: History<Call>,
    /// Uses by held calls, which keep the record of a freed resource alive.
    pins: u64,
    freed: bool,
}

#[derive(Default)]
pub(super) struct Races {
    pub clocks: Clocks,
    pub added: Vec<Finding>,
    pub thread_names: BTreeMap<u32, String>,
    resources: BTreeMap<u64, Resource>,
    raced: BTreeSet<u64>,
}

pub(super) fn bytes(touch: &Touch) -> Range<u64> {
    touch.offset..touch.offset.saturating_add(touch.bytes)
}

impl Races {
    pub fn has_raced(&self, sequence: u64) -> bool {
        self.raced.contains(&sequence)
    }

    pub fn label(&mut self, number: u64, label: &'static str) {
        self.resources.entry(number).or_default().label = label;
    }

    pub fn pin(&mut self, number: u64) {
        self.resources.entry(number).or_default().pins += 1;
    }

    pub fn unpin(&mut self, number: u64) {
        self.update(number, |resource| resource.pins -= 1);
    }

    pub fn free(&mut self, number: u64) {
        self.update(number, |resource| resource.freed = true);
    }

    fn update(&mut self, number: u64, change: impl FnOnce(&mut Resource)) {
        let Some(resource) = self.resources.get_mut(&number) else { return };
        change(resource);
        if resource.freed && resource.pins == 0 {
            self.resources.remove(&number);
        }
    }

    /// A mapping is granted only once conflicting work has finished, so the host learns that it has.
    pub fn mapped(&mut self, touch: &Touch) {
        let Some(resource) = self.resources.get(&touch.resource) else { return };
        for (_, old) in resource.history.uses(&bytes(touch)) {
            if old.conflicts_with(touch.access) {
                self.clocks.see(old.lane, old.position);
            }
        }
    }

    pub fn judge(
        &mut self,
        call: Call,
        effects: &Effects,
        explicit: bool,
        findings: &mut Findings,
    ) {
        let inherited = effects.inherited.as_deref();
        inherited.inspect(|(known, _)| self.clocks.inherit(call.stream, call.sequence, known));
        for &(stream, sequence) in &effects.waits {
            match stream {
                Some(stream) => self.clocks.wait(call.stream, call.sequence, stream, sequence),
                None => self.clocks.wait_for_gate(call.stream, call.sequence, sequence),
            }
        }
        for touch in effects.touches.iter().filter(|touch| touch.bytes > 0) {
            let (range, resource) =
                (bytes(touch), self.resources.entry(touch.resource).or_default());
            let new =
                Use { lane: call.stream, position: call.sequence, access: touch.access, by: call };
            let unordered = |old: &Use<Call>| !self.clocks.knows(new.lane, old.lane, old.position);
            if resource.history.record_again(&range, new, unordered) {
                continue;
            }
            resource.history.prune(|old| !self.clocks.host_knows(old.lane, old.position));
            while let Some((part, old)) = latest_race(&resource.history, &range, &new, &self.clocks)
            {
                self.clocks.wait(new.lane, new.position, old.lane, old.position);
                let finding = || {
                    let name = resource_name("resource", resource.label, touch.resource);
                    let was_seen = self.clocks.host_knows(old.lane, old.position);
                    let message = inherited.and_then(|(_, message)| message.as_ref());
                    report([&old, &new], part, &name, &self.thread_names, was_seen, message)
                };
                if explicit {
                    if self.raced.len() < MAX_LISTED {
                        self.raced.extend([old.position, new.position]);
                    }
                    findings.report(finding());
                } else if self.added.len() < MAX_LISTED {
                    self.added.push(findings.stamp(finding()));
                }
            }
            resource.history.add(&range, new);
        }
    }
}

/// The last unordered use, since a wait for it also mends those before it in its stream.
fn latest_race(
    history: &History<Call>,
    range: &Range<u64>,
    new: &Use<Call>,
    clocks: &Clocks,
) -> Option<(Range<u64>, Use<Call>)> {
    let races = |old: &Use<Call>| {
        old.conflicts_with(new.access) && !clocks.knows(new.lane, old.lane, old.position)
    };
    history.find(range, races)?;
    let latest =
        history.uses(range).filter(|(_, old)| races(old)).map(|(_, old)| old.position).max()?;
    history.find(range, |old| old.position == latest && races(old))
}

/// `was_seen` if some thread has waited for the old use. `last_message` is the last that the new
/// use's thread received.
fn report(
    [old, new]: [&Use<Call>; 2],
    bytes: Range<u64>,
    name: &str,
    threads: &BTreeMap<u32, String>,
    was_seen: bool,
    last_message: Option<&Site>,
) -> Finding {
    let (first, second) = (old.by.label.printable(), new.by.label.printable());
    let mut sites = Vec::from([old.by.site(), new.by.site()]);
    let (from, to) = (sites[0].stream_name().to_string(), sites[1].stream_name().to_string());
    let or_wait = format!("Or pass on the event of `{first}`, and make stream {to} wait for it");
    let crosses_threads = was_seen || last_message.is_some() || old.by.thread != new.by.thread;
    let mut advice = match threads.get(&new.by.thread).filter(|_| crosses_threads) {
        Some(thread) if was_seen => format!(
            "Another thread has waited for `{first}`, but {thread} does not come after that wait. \
             Let it go on only afterwards, through a channel, a lock or a join. {or_wait}"
        ),
        Some(thread) => format!(
            "No thread had waited for `{first}` when {thread} enqueued `{second}`. Release the \
             buffer to it only after such a wait. {or_wait}"
        ),
        None => format!(
            "Record an event on stream {from} after `{first}`, and make stream {to} wait for it \
             before `{second}`"
        ),
    };
    if let Some(message) = last_message {
        advice +=
            &format!(". The last message to that thread came from the `{}` below", message.label);
        sites.push(message.clone());
    }
    let message = format!(
        "`{second}` {} bytes {bytes:?} of {name} that `{first}` {} on another stream, and nothing \
         orders them. {advice}",
        verb(new.access),
        verb(old.access),
    );
    Finding { sites, ..Finding::new(FindingKind::MissingDependency, message).on(bytes) }
}
