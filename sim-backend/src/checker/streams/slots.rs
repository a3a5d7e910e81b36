//! Tracks who last wrote each byte that the host can map. A mapping may name the event whose data
//! it expects, and a later write of those bytes is then reported.
//!
//! Only writes that really happened are noted, so one that is cancelled, failed or held is no fault.

use alloc::{collections::BTreeMap, format};
use core::panic::Location;
use tidegate_core::backend::{Moment, Note, Touch};

use super::{MAX_RECENT, races::bytes};
use crate::finding::{Finding, FindingKind, Site};
use crate::findings::Findings;
use crate::ranges::Ranges;
use crate::text::{Printable, resource_name};

/// Past this many separate writes in one buffer, the earlier ones are forgotten.
const MAX_WRITES: usize = 256;

#[derive(Clone, PartialEq, Eq)]
struct Write {
    /// It replaced the data of the events below this sequence number.
    replaces_below: u64,
    /// If the host made it: how many gates had been resolved by then. It replaced their data too.
    after_gates: u64,
    by: Site,
}

struct Gate {
    created: Location<'static>,
    /// How many gates were resolved before it; `None` while it is closed.
    turn: Option<u64>,
}

#[derive(Default)]
struct Buffer {
    label: &'static str,
    writes: Ranges<Write>,
}

impl Buffer {
    fn record(&mut self, touch: &Touch, mut new: Write) {
        let range = bytes(touch);
        if self.writes.count() > MAX_WRITES {
            self.writes = Ranges::default();
        }
        if new.by.sequence == 0 {
            let replaced = self.writes.entries(&range).map(|(_, old)| old.by.sequence + 1);
            new.replaces_below = replaced.fold(new.replaces_below, u64::max);
        }
        self.writes.set(range, new);
    }
}

#[derive(Default)]
pub(super) struct Slots {
    buffers: BTreeMap<u64, Buffer>,
    /// The latest gates that the program created.
    gates: BTreeMap<u64, Gate>,
    resolved_gates: u64,
    expected: Option<(u64, Location<'static>)>,
    last_mapping: Option<Site>,
}

impl Slots {
    /// `site_of` gives the call of a sequence number.
    #[inline]
    pub fn hear(&mut self, note: &Note<'_>, site_of: impl Fn(u64) -> Site, found: &mut Findings) {
        match *note {
            Note::Allocated { resource } => _ = self.buffers.insert(resource, Buffer::default()),
            Note::Labelled { resource, label } => {
                self.buffers.entry(resource).and_modify(|buffer| buffer.label = label);
            }
            Note::Freed { resource } => _ = self.buffers.remove(&resource),
            Note::Located { number, location } if !self.buffers.contains_key(&number) => {
                self.gates.insert(number, Gate { created: *location, turn: None });
                if self.gates.len() > MAX_RECENT {
                    self.gates.pop_first();
                }
            }
            Note::GateResolved(Moment { sequence, .. }) => {
                self.gates.entry(sequence).and_modify(|gate| gate.turn = Some(self.resolved_gates));
                self.resolved_gates += 1;
            }
            Note::Expects { sequence, location } => self.expected = Some((sequence, *location)),
            Note::Mapped { touch, location } => {
                let site = Site::of_mapping(touch.access, location);
                if let Some((event @ 1.., _)) = self.expected.take().filter(|it| it.1 == *location)
                    && let Some(finding) = self.judge(&touch, event, &site, site_of)
                {
                    found.report(finding);
                }
                self.last_mapping = Some(site);
            }
            Note::Wrote { touch, sequence, by_host } if touch.bytes > 0 => {
                let by = if by_host { self.last_mapping.take() } else { Some(site_of(sequence)) };
                if let Some((buffer, by)) = self.buffers.get_mut(&touch.resource).zip(by) {
                    let after_gates = if by_host { self.resolved_gates } else { 0 };
                    buffer.record(&touch, Write { replaces_below: sequence, after_gates, by });
                }
            }
            _ => {}
        }
    }

    fn judge(
        &self,
        touch: &Touch,
        event: u64,
        read: &Site,
        site_of: impl Fn(u64) -> Site,
    ) -> Option<Finding> {
        let buffer = self.buffers.get(&touch.resource)?;
        let mut writes = buffer.writes.entries(&bytes(touch));
        let gate = self.gates.get(&event);
        let turn = gate.and_then(|gate| gate.turn).unwrap_or(u64::MAX);
        let (part, write) =
            writes.find(|(_, it)| event < it.replaces_below || turn < it.after_gates)?;

        let expected = Some(site_of(event)).filter(|site| site.stream.is_some());
        let whose = match &expected {
            Some(site) => format!("`{}`", site.label.printable()),
            None if gate.is_some() => format!("gate {event}"),
            None => format!("event {event}"),
        };
        let message = format!(
            "the host expects the data of {whose} in bytes {part:?} of {}, but a later `{}` has \
             overwritten it. Hand the slot on only after this read",
            resource_name("resource", buffer.label, touch.resource),
            write.by.label.printable(),
        );
        let created = gate.map(|gate| Site::of_host("create_gate", &gate.created));
        let sites =
            expected.or(created).into_iter().chain([write.by.clone(), read.clone()]).collect();
        Some(Finding { sites, ..Finding::new(FindingKind::Overwritten, message).on(part) })
    }
}
