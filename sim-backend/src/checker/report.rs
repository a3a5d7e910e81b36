//! Writes the report of a hazard: both accesses, what lies between them, and what would mend it.

use alloc::{collections::BTreeMap, format, string::String};
use core::ops::Range;
use tidegate_core::Access;
use tidegate_core::backend::Origin;
use tidegate_interpreter::Place;

use super::deed::{Deed, Lack};
use super::verb;
use crate::choice::HOST;
use crate::finding::{Finding, FindingKind};
use crate::kind::Harmless;
use crate::scope::Usage;
use crate::text::Printable;

/// A finding that still needs the name of the buffer or image.
pub(crate) struct Clash {
    pub kind: FindingKind,
    /// Positions in the device's memory.
    pub bytes: Range<u64>,
    pub earlier: Option<Party>,
    later: Option<Party>,
    access: Access,
    pub why: String,
    /// What a program that calls Vulkan itself should add.
    mend: String,
    harmless: Option<Harmless>,
}

/// A command, and the number of its kernel's line.
pub(crate) type Party = (Origin, u32);

fn origin(deed: &Deed) -> Option<Party> {
    (deed.lane != HOST).then_some((deed.by.origin, deed.by.line))
}

fn who(party: Option<Party>) -> String {
    party.map_or("the host".into(), |(origin, _)| format!("`{}`", origin.label.printable()))
}

/// The source of a barrier after `old`.
fn source(old: &Deed) -> String {
    match old.by.usage.names() {
        (stage, _) if old.access == Access::Read || old.by.usage == Usage::Unstaged => stage.into(),
        (stage, access) => format!("{stage}/{access}"),
    }
}

impl Clash {
    /// About an access by the host.
    pub fn of_host(bytes: Range<u64>, access: Access, why: &str, mend: &str) -> Self {
        let (kind, why, mend) = (FindingKind::HostHazard, why.into(), mend.into());
        Self { kind, bytes, earlier: None, later: None, access, why, mend, harmless: None }
    }

    /// About a command's access alone.
    pub fn of(kind: FindingKind, bytes: Range<u64>, new: &Deed, why: &str, mend: &str) -> Self {
        Self { kind, later: origin(new), ..Self::of_host(bytes, new.access, why, mend) }
    }

    /// About the host's access after `old`.
    pub fn after(old: &Deed, bytes: Range<u64>, access: Access, missing: &str, mend: &str) -> Self {
        let why = format!("that {} {}, {missing}", who(origin(old)), verb(old.access));
        Self { earlier: origin(old), ..Self::of_host(bytes, access, &why, mend) }
    }

    pub fn unpublished(old: &Deed, bytes: Range<u64>) -> Self {
        let mend = format!("Record a barrier from {} to HOST/HOST_READ after it", source(old));
        let clash = Self::after(old, bytes, Access::Read, "with no host barrier after it", &mend);
        Self { harmless: Some(Harmless::NoHostBarrier), ..clash }
    }

    /// `last_barrier` is the position of the last one on the queue of `new`.
    pub fn between(
        bytes: Range<u64>,
        old: &Deed,
        new: &Deed,
        lack: Lack,
        last_barrier: u64,
    ) -> Self {
        let (theirs, ours) = (old.lane, new.lane);
        let (stage, access) = match new.access {
            Access::Shared => ("COMPUTE_SHADER", "SHADER_READ|SHADER_WRITE"),
            _ => new.by.usage.names(),
        };
        let target = match (old.access, new.by.usage) {
            (Access::Read, _) | (_, Usage::Unstaged) => stage.into(),
            _ => format!("{stage}/{access}"),
        };
        let mut mend = match (old.by.usage, new.by.usage) {
            (_, Usage::Unstaged) => format!("Add {} to that barrier's source", source(old)),
            (Usage::Unstaged, _) => format!("Add {target} to that barrier's destination"),
            _ => format!("Record a barrier from {} to {target} between them", source(old)),
        };
        let (kind, why) = match lack {
            _ if theirs == HOST => {
                mend = "Do that before the submission, or after its fence".into();
                (FindingKind::HostHazard, " after the command was submitted".into())
            }
            Lack::Order if theirs != ours => {
                mend = format!(
                    "Signal a semaphore on queue {theirs} after {}, and wait for it on queue {ours} \
                     before {stage}",
                    old.by.usage.names().0
                );
                let why = format!(" on queue {theirs}, for which queue {ours} does not wait");
                (FindingKind::Hazard, why)
            }
            Lack::Order if last_barrier < old.position => {
                (FindingKind::Hazard, format!(", with no barrier between them on queue {ours}"))
            }
            Lack::Order => (FindingKind::Hazard, ", and no barrier orders their stages".into()),
            Lack::Availability => {
                (FindingKind::Hazard, ", and no barrier's source covers that write".into())
            }
            Lack::Visibility => {
                (FindingKind::Hazard, ", and no barrier's destination covers this read".into())
            }
        };
        let why = format!("that {} {}{why}", who(origin(old)), verb(old.access));
        Self { earlier: origin(old), ..Self::of(kind, bytes, new, &why, &mend) }
    }

    /// The report, for the object called `name` that starts at the position `offset`.
    pub fn on(self, name: &str, offset: u64, with_mend: bool, lines: &Lines) -> Finding {
        let bytes = self.bytes.start.saturating_sub(offset)..self.bytes.end.saturating_sub(offset);
        let (subject, does) = (who(self.later), verb(self.access));
        let mut message = format!("{subject} {does} bytes {bytes:?} of {name} {}", self.why);
        let parties = self.earlier.into_iter().chain(self.later);
        for party in parties.clone() {
            if let Some(place) = lines.place(party.1) {
                message = format!("{message}; {} does so at {place}", who(Some(party)));
            }
        }
        if with_mend && !self.mend.is_empty() {
            message = format!("{message}. {}", self.mend);
        }
        let finding =
            Finding { harmless: self.harmless, ..Finding::new(self.kind, message).on(bytes) };
        parties.fold(finding, |finding, (origin, _)| finding.at(origin))
    }
}

/// Numbers the lines of kernels from 1, so that a history stays plain data.
#[derive(Default)]
pub(crate) struct Lines(BTreeMap<Place, u32>);

impl Lines {
    pub fn number(&mut self, place: Option<&Place>) -> u32 {
        let Some(place) = place else { return 0 };
        let next = self.0.len() as u32 + 1;
        self.0.get(place).copied().unwrap_or_else(|| *self.0.entry(place.clone()).or_insert(next))
    }

    fn place(&self, number: u32) -> Option<&Place> {
        self.0.iter().find(|(_, it)| **it == number).map(|(place, _)| place)
    }
}
