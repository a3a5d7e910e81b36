//! Words findings. Each kind is reported once for each place in the source, and only up to a cap.

use alloc::{collections::BTreeSet, format, string::String, vec, vec::Vec};
use core::ops::Range;

use super::order::{Access, Kind, Order};
use crate::{
    code::{self, Class, Code},
    fault::{Fault, FaultKind, Invocation, Place, Printable},
    launch::Settings,
    view::Tour,
};

/// The access at fault.
#[derive(Clone, Copy)]
pub struct Spot {
    pub site: u16,
    pub lane: u16,
    pub kind: Kind,
    pub offset: u64,
    pub size: u64,
}

pub struct Reporter<'a> {
    pub findings: Vec<Fault>,
    /// The workgroup that runs.
    pub workgroup: [u32; 3],
    code: &'a Code,
    checks: &'a Settings,
    tour: Tour,
    seen: BTreeSet<(FaultKind, u16)>,
}

fn verb(kind: Kind) -> &'static str {
    match kind {
        Kind::Read => "reads",
        Kind::Write => "writes",
        Kind::AtomicRead => "atomically reads",
        Kind::AtomicWrite => "atomically writes",
        Kind::AtomicUpdate | Kind::CompareExchange => "atomically updates",
    }
}

impl<'a> Reporter<'a> {
    pub fn new(code: &'a Code, checks: &'a Settings, tour: Tour) -> Self {
        Self { findings: Vec::new(), workgroup: [0; 3], code, checks, tour, seen: BTreeSet::new() }
    }

    fn name(&self, index: Option<u32>) -> Option<&'a String> {
        index.map(|index| &self.code.names[index as usize])
    }

    fn variable(&self, site: u16) -> Option<&'a String> {
        self.name(self.code.sites[usize::from(site)].variable)
    }

    /// The variable in quotes, with control characters escaped.
    fn quoted(&self, site: u16) -> String {
        format!("`{}`", Printable(self.variable(site).map_or("", String::as_str)))
    }

    fn place(&self, site: u16) -> String {
        let site = self.code.sites[usize::from(site)];
        match (self.name(site.file), site.line) {
            (Some(file), Some(line)) => format!(" at {}:{line}", Printable(file)),
            (None, Some(line)) => format!(" at line {line}"),
            (_, None) => String::new(),
        }
    }

    fn invocation(&self, lane: u16) -> Invocation {
        Invocation {
            workgroup: self.workgroup,
            local: code::coordinates(lane.into(), self.code.workgroup_size),
        }
    }

    /// Whether a finding is new and wanted. The end of a dispatch is reported past the cap too.
    fn admits(&mut self, kind: FaultKind, site: u16) -> bool {
        self.seen.insert((kind, site))
    }

    /// Adds a finding that says the first invocation, the place, then `rest`.
    fn add(
        &mut self,
        kind: FaultKind,
        site: u16,
        invocations: Vec<Invocation>,
        bytes: Option<Range<u64>>,
        rest: &str,
    ) {
        let message = format!("{}{} {rest}", invocations[0], self.place(site));
        let (variable, site) = (self.variable(site).cloned(), self.code.sites[usize::from(site)]);
        let file = self.name(site.file).map(|file| file.as_str().into());
        let place = site.line.map(|line| Place { file, line, text: None });
        self.findings.push(Fault {
            kind,
            variable,
            invocations,
            place,
            used: None,
            other: None,
            bytes,
            address: None,
            message,
        });
    }

    fn add_access(&mut self, kind: FaultKind, spot: Spot, other: Option<Invocation>, fault: &str) {
        let bytes = spot.offset..spot.offset + spot.size;
        let rest =
            format!("{} bytes {:?} of {}, {fault}", verb(spot.kind), bytes, self.quoted(spot.site));
        let invocations = [self.invocation(spot.lane)].into_iter().chain(other).collect();
        self.add(kind, spot.site, invocations, Some(bytes), &rest);
    }

    #[cold]
    pub fn out_of_bounds(&mut self, spot: Spot, len: usize) {
        if self.admits(FaultKind::OutOfBounds, spot.site) {
            self.add_access(FaultKind::OutOfBounds, spot, None, &format!("which has {len} bytes"));
        }
    }

    #[cold]
    pub fn stray_index(&mut self, site: u16, lane: u16, kind: Kind) {
        let place = |name| format!("{name} at an index that is negative or past the end");
        self.stray(site, lane, kind, place);
    }

    #[cold]
    pub fn stray_texel(
        &mut self,
        site: u16,
        lane: u16,
        kind: Kind,
        at: [i32; 3],
        extent: [u32; 3],
    ) {
        let place = |name| format!("texel {at:?} of {name}, whose extent is {extent:?}");
        self.stray(site, lane, kind, place);
    }

    /// An access out of bounds that has no bytes to name. `place` is given the variable's name.
    fn stray(&mut self, site: u16, lane: u16, kind: Kind, place: impl FnOnce(String) -> String) {
        if self.admits(FaultKind::OutOfBounds, site) {
            let rest = format!("{} {}", verb(kind), place(self.quoted(site)));
            self.add(FaultKind::OutOfBounds, site, vec![self.invocation(lane)], None, &rest);
        }
    }

    #[cold]
    pub fn uninitialized(&mut self, spot: Spot) {
        if self.admits(FaultKind::UninitializedRead, spot.site) {
            self.add_access(FaultKind::UninitializedRead, spot, None, "which nothing has written");
        }
    }

    #[cold]
    pub fn read_only_write(&mut self, spot: Spot) {
        if self.admits(FaultKind::ReadOnlyWrite, spot.site) {
            self.add_access(FaultKind::ReadOnlyWrite, spot, None, "which is bound as read-only");
        }
    }

    #[cold]
    pub fn race(&mut self, spot: Spot, earlier: Access, order: &Order, class: Class) {
        if !self.admits(FaultKind::DataRace, spot.site) {
            return;
        }
        let group = order.other_workgroup(earlier);
        let workgroup = group.map_or(self.workgroup, |earlier| self.tour.workgroup(earlier.into()));
        let other = Invocation { workgroup, ..self.invocation(earlier.lane()) };
        let missing = match class {
            _ if group.is_some() => "nothing orders two workgroups",
            Class::Shared => "no barrier lies between",
            Class::Buffer => "no barrier with a buffer memory barrier lies between",
            Class::Image => "no barrier with an image memory barrier lies between",
        };
        let fault = format!(
            "which {other}{} {}; {missing}",
            self.place(earlier.site()),
            verb(earlier.kind())
        );
        self.add_access(FaultKind::DataRace, spot, Some(other), &fault);
    }

    #[cold]
    pub fn divergence(&mut self, site: u16, present: &[u16], absent: usize) {
        if self.admits(FaultKind::BarrierDivergence, site) {
            let invocations = vec![self.invocation(present[0]), self.invocation(absent as u16)];
            let (count, all) = (present.len(), self.code.lanes());
            let rest = format!(
                "waits at a barrier that only {count} of {all} invocations reach; {} does not",
                invocations[1]
            );
            self.add(FaultKind::BarrierDivergence, site, invocations, None, &rest);
        }
    }

    #[cold]
    pub fn step_limit(&mut self, site: u16, lane: usize) {
        if self.admits(FaultKind::StepLimit, site) {
            let rest = format!(
                "is still running after its workgroup's limit of {} steps",
                self.checks.step_limit
            );
            self.add(FaultKind::StepLimit, site, vec![self.invocation(lane as u16)], None, &rest);
        }
    }
}
