//! Who last wrote each byte that the host can map, for reads that name the event whose data they expect.
//!
//! Only writes that really happened are noted, so one that is cancelled, failed or held is no fault.

use alloc::{collections::BTreeMap, format};
use core::panic::Location;
use tidegate_core::backend::{Moment, Note, Touch};

use super::{MAX_RECENT, races::bytes};
use crate::checker::resource_name;
use crate::finding::{Finding, FindingKind, Findings, Site};
use crate::sorted::SortedMap;
use crate::text::Printable;

/// Past this many separate writes in one buffer, the earlier ones are forgotten.
const MAX_WRITES: usize = 256;

#[derive(Clone)]
struct Write {
    start: u64,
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
    /// Disjoint, by their end.
    writes: SortedMap<u64, Write, 0>,
}

impl Buffer {
    fn record(&mut self, touch: &Touch, mut new: Write) {
        let range = bytes(touch);
        if self.writes.len() > MAX_WRITES {
            self.writes = SortedMap::default();
        }
        loop {
            let first = self.writes.after(range.start).next();
            let Some((&end, old)) = first.filter(|(_, old)| old.start < range.end) else { break };
            let old = old.clone();
            if new.by.sequence == 0 {
                new.replaces_below = new.replaces_below.max(old.by.sequence + 1);
            }
            self.writes.remove(&end);
            if end > range.end {
                self.writes.insert(end, Write { start: range.end, ..old.clone() });
            }
            if old.start < range.start {
                self.writes.insert(range.start, old);
            }
        }
        self.writes.insert(range.end, new);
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
                    let (start, after_gates) =
                        (touch.offset, if by_host { self.resolved_gates } else { 0 });
                    buffer
                        .record(&touch, Write { start, replaces_below: sequence, after_gates, by });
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
        let (buffer, range) = (self.buffers.get(&touch.resource)?, bytes(touch));
        let meets = |(_, write): &(_, &Write)| write.start < range.end && touch.bytes > 0;
        let mut writes = buffer.writes.after(range.start).take_while(meets);
        let gate = self.gates.get(&event);
        let turn = gate.and_then(|gate| gate.turn).unwrap_or(u64::MAX);
        let (&end, write) =
            writes.find(|(_, it)| event < it.replaces_below || turn < it.after_gates)?;
        let part = write.start.max(range.start)..end.min(range.end);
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
