//! Writes the messages of faults. Each kind is reported once for each place in the source.

use alloc::{collections::BTreeSet, format, string::String, vec, vec::Vec};

use super::reach::Request;
use super::{Poll, Setup, Spot, Who};
use crate::code::{Home, NOWHERE, NULL, Site};
use crate::fault::{Fault, FaultKind, Printable};
use crate::launch::Slot;
use crate::math::FAR;
use crate::race::{Class, Kind, Race};
use crate::taint::Origin;
use crate::undefined::{Stored, Undefined, at};

/// What an undefined value decides.
#[derive(Clone, Copy)]
pub enum Use {
    Branch,
    Address,
}

/// What a loop that passed the step limit is stuck on.
pub struct Stuck {
    /// The read that gave the same in its last two rounds.
    pub poll: Option<Poll>,
    pub unstarted: u64,
    /// Other lanes of its wave wait for it to end.
    pub holds_up_others: bool,
    pub starves_others: bool,
}

/// What makes two faults the same.
pub type Key = (FaultKind, u32, u32);

pub struct Reporter<'a> {
    /// Each with its batch.
    pub faults: Vec<(u64, Key, Fault)>,
    /// The first serial of the workgroups that run together now.
    pub batch: u64,
    setup: &'a Setup<'a>,
    seen: BTreeSet<Key>,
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
    pub fn new(setup: &'a Setup<'a>) -> Self {
        Self { faults: Vec::new(), batch: 0, setup, seen: BTreeSet::new() }
    }

    fn site(&self, site: u16) -> &'a Site {
        &self.setup.code.sites[usize::from(site)]
    }

    /// The name that the instruction uses or, behind a pointer that was chosen at run time, the variable's own.
    fn variable(&self, site: u16, view: u32) -> Option<&'a str> {
        let variable = (view != NOWHERE).then(|| self.setup.views.views[view as usize].variable);
        self.site(site)
            .variable
            .as_deref()
            .or(variable.map(|index| &*self.setup.code.variables[index as usize].name))
    }

    fn element(&self, view: u32) -> Option<u32> {
        let slot = self.setup.views.chosen_slot(self.setup.code, view)?;
        if let Slot::Descriptor { element, .. } = slot { Some(element) } else { None }
    }

    fn binding(&self, view: u32) -> Option<usize> {
        let slot = self.setup.views.chosen_slot(self.setup.code, view)?;
        self.setup.launch.bindings.iter().position(|binding| binding.slot == slot)
    }

    fn quoted(&self, spot: Spot) -> String {
        let name = Printable(self.variable(spot.site, spot.view).unwrap_or("a pointer"));
        match self.element(spot.view) {
            Some(element) => format!("element {element} of `{name}`"),
            None => format!("`{name}`"),
        }
    }

    /// Adds a fault if it is new, and gives it to be completed. Its message says who, where, then `rest`.
    fn add_keyed(
        &mut self,
        key: Key,
        spot: Spot,
        rest: impl FnOnce(&Self) -> String,
    ) -> Option<&mut Fault> {
        if !self.seen.insert(key) {
            return None;
        }
        let (invocation, place) =
            (self.setup.invocation(spot.who), self.site(spot.site).place.clone());
        let (message, variable) = (
            format!("{invocation}{} {}", at(&place), rest(self)),
            self.variable(spot.site, spot.view).map(String::from),
        );
        let fault = Fault {
            kind: key.0,
            variable,
            invocations: vec![invocation],
            place,
            used: None,
            other: None,
            bytes: None,
            address: None,
            binding: self.binding(spot.view),
            message,
        };
        self.faults.push((self.batch, key, fault));
        self.faults.last_mut().map(|(_, _, fault)| fault)
    }

    fn add(
        &mut self,
        kind: FaultKind,
        spot: Spot,
        rest: impl FnOnce(&Self) -> String,
    ) -> Option<&mut Fault> {
        self.add_keyed((kind, self.site(spot.site).key.into(), 0), spot, rest)
    }

    fn stray_index(&mut self, kind: FaultKind, spot: Spot, access: Kind) {
        self.add(kind, spot, |this| {
            format!(
                "{} {} at an index that is negative or past the end",
                verb(access),
                this.quoted(spot)
            )
        });
    }

    #[cold]
    pub fn stray_local(&mut self, spot: Spot, reads: bool) {
        self.stray_index(
            FaultKind::OutOfBounds,
            spot,
            if reads { Kind::Read } else { Kind::Write },
        );
    }

    /// An access that did not happen. It has no offset if an index left an array on the way.
    #[cold]
    pub fn refused(&mut self, spot: Spot, request: Request, offset: Option<u64>) {
        let view = &self.setup.views.views[spot.view as usize];
        let (variable, len, verb) = (
            &self.setup.code.variables[view.variable as usize],
            view.range.len() as u64,
            verb(request.kind),
        );
        let is_robust = request.kind == Kind::Read
            && variable.class == Class::Buffer
            && matches!(variable.home, Home::Bound { .. });
        let past_end = if is_robust && view.bound {
            FaultKind::ReadPastBuffer
        } else {
            FaultKind::OutOfBounds
        };
        if spot.view == NULL {
            self.add(FaultKind::BadAddress, spot, |_| format!("{verb} through a null pointer"));
        } else if !view.bound && matches!(variable.home, Home::Bound { array: true, .. }) {
            self.add(FaultKind::OutOfBounds, spot, |this| match this.element(spot.view) {
                Some(_) => format!("{verb} {}, which is not bound", this.quoted(spot)),
                None => format!(
                    "{verb} an element of {} that is not bound, or past its end",
                    this.quoted(spot)
                ),
            });
        } else if let Some(start) = offset.filter(|&offset| offset < len.max(FAR.into())) {
            let bytes = start..start + u64::from(request.bytes);
            let (kind, why) = match bytes.end <= len {
                true => (FaultKind::ReadOnlyWrite, "is bound as read-only".into()),
                false => (past_end, format!("has {len} bytes")),
            };
            if let Some(fault) = self.add(kind, spot, |this| {
                format!("{verb} bytes {bytes:?} of {}, which {why}", this.quoted(spot))
            }) {
                fault.bytes = Some(bytes);
            }
        } else {
            self.stray_index(
                if offset.is_some() { past_end } else { FaultKind::OutOfBounds },
                spot,
                request.kind,
            );
        }
    }

    /// There is no address if an index left an array on the way, and an alignment if only that is wrong.
    #[cold]
    pub fn bad_address(
        &mut self,
        spot: Spot,
        write: bool,
        address: Option<u64>,
        alignment: Option<u32>,
    ) {
        let access = if write { Kind::Write } else { Kind::Read };
        let Some(address) = address else {
            return self.stray_index(FaultKind::OutOfBounds, spot, access);
        };
        let holder = alignment.and_then(|_| self.setup.views.resolve(address, 1, write));
        let binding = holder.and_then(|(view, _)| self.binding(view));
        let (kind, why) = match alignment {
            Some(alignment) => {
                (FaultKind::MisalignedAddress, format!("is not a multiple of {alignment}"))
            }
            None => (FaultKind::BadAddress, "lies in no buffer that the dispatch may reach".into()),
        };
        if let Some(fault) = self.add(kind, spot, |this| {
            format!("{} {} at address {address:#x}, which {why}", verb(access), this.quoted(spot))
        }) {
            (fault.address, fault.binding) = (Some(address), binding);
        }
    }

    #[cold]
    pub fn stray_texel(&mut self, spot: Spot, kind: Kind, at: [i32; 3], extent: [u32; 3]) {
        self.add(FaultKind::OutOfBounds, spot, |this| {
            format!(
                "{} texel {at:?} of {}, whose extent is {extent:?}",
                verb(kind),
                this.quoted(spot)
            )
        });
    }

    #[cold]
    pub fn narrow_write(&mut self, spot: Spot, components: u8, channels: u8) {
        self.add(FaultKind::NarrowImageWrite, spot, |this| {
            format!("writes {components} of the {channels} components of a texel of {}; Vulkan needs all (VUID 08795)", this.quoted(spot))
        });
    }

    #[cold]
    pub fn race(&mut self, spot: Spot, request: Request, offset: u64, race: Race) {
        let kind = if race.same_value { FaultKind::SameValueRace } else { FaultKind::DataRace };
        let (earlier, bytes) =
            (self.site(race.other_site), offset..offset + u64::from(request.bytes));
        let (own, other) = (
            self.site(spot.site).key,
            self.setup.invocation(Who { serial: race.other_serial, position: race.other_lane }),
        );
        let rest = |this: &Self| {
            let access = this.setup.code.model.accesses[usize::from(race.other_site)];
            let (other_verb, value) = (
                access.map_or("accesses", |it| verb(it.kind)),
                if race.same_value { " (the value is the same)" } else { "" },
            );
            format!(
                "{} bytes {bytes:?} of {}, which {other}{} {other_verb}{value}; {}",
                verb(request.kind),
                this.quoted(spot),
                at(&earlier.place),
                race.why
            )
        };
        if let Some(fault) = self.add_keyed(
            (kind, own.min(earlier.key).into(), own.max(earlier.key).into()),
            spot,
            rest,
        ) {
            fault.invocations.push(other);
            (fault.bytes, fault.other) = (Some(bytes), earlier.place.clone());
        }
    }

    /// Where the values of `source` came from, and that `site` stores them.
    pub fn stored(&self, map: &Undefined, source: u32, site: u16, view: u32) -> Stored {
        let (target, used) =
            (self.variable(site, view).map(String::from), self.site(site).place.clone());
        let kernel = self.setup.launch.name.0.into();
        if let Some(earlier) = map.stored(source) {
            return Stored { kernel, target, used, ..earlier.clone() };
        }
        let Site { variable, place, cause, .. } = self.site(source as u16);
        let (kind, cause) = match variable {
            _ if !cause.is_empty() => (FaultKind::UndefinedValue, String::from(*cause)),
            Some(name) => (
                FaultKind::UninitializedRead,
                format!("a read of `{}` where nothing had written it", Printable(name)),
            ),
            None => {
                (FaultKind::UninitializedRead, "a read of memory that nothing had written".into())
            }
        };
        Stored {
            kind,
            variable: variable.as_deref().map(String::from),
            place: place.clone(),
            cause,
            kernel,
            target,
            used,
        }
    }

    #[cold]
    pub fn undefined(&mut self, map: &Undefined, spot: Spot, origin: Origin, what: Use) {
        let own = (origin.source < Origin::FIRST_STORED).then(|| self.site(origin.source as u16));
        let key = |kind| (kind, own.map_or(origin.source, |site| site.key.into()), 0);
        if [FaultKind::UndefinedValue, FaultKind::UninitializedRead]
            .iter()
            .any(|&kind| self.seen.contains(&key(kind)))
        {
            return;
        }
        let source = self.stored(map, origin.source, spot.site, spot.view);
        let bytes = own
            .filter(|site| site.bytes > 0)
            .map(|site| u64::from(origin.offset)..u64::from(origin.offset) + u64::from(site.bytes));
        let rest = |this: &Self| {
            let deed = match (what, this.variable(spot.site, spot.view)) {
                (Use::Branch, _) => "branches on".into(),
                (Use::Address, Some(name)) => format!("indexes `{}` with", Printable(name)),
                (Use::Address, None) => "makes an address of".into(),
            };
            let detail = match (&bytes, map.stored(origin.source)) {
                (Some(bytes), _) => format!(" (bytes {bytes:?})"),
                (_, Some(earlier)) => format!(
                    ", which kernel `{}` stored{}",
                    Printable(&earlier.kernel),
                    at(&earlier.used)
                ),
                _ => String::new(),
            };
            format!("{deed} an undefined value that comes from {}{detail}", source.source())
        };
        if let Some(fault) = self.add_keyed(key(source.kind), spot, rest) {
            (fault.variable, fault.place, fault.used, fault.bytes) =
                (source.variable, source.place, source.used, bytes);
            fault.binding = None;
        }
    }

    #[cold]
    pub fn divergence(&mut self, site: u16, who: Who, present: usize, absent: u16) {
        let (absent, all) =
            (self.setup.invocation(Who { position: absent, ..who }), self.setup.code.lanes());
        let rest = |_: &Self| {
            format!(
                "waits at a barrier that only {present} of {all} invocations reach; {absent} does not"
            )
        };
        if let Some(fault) =
            self.add(FaultKind::BarrierDivergence, Spot { site, who, view: NOWHERE }, rest)
        {
            fault.invocations.push(absent);
        }
    }

    #[cold]
    pub fn partial_subgroup(&mut self, site: u16, who: Who, present: usize) {
        let all = self.setup.code.subgroup_size();
        let rest = |_: &Self| {
            format!(
                "uses a cooperative matrix with only {present} of the {all} lanes of its subgroup"
            )
        };
        self.add(FaultKind::BarrierDivergence, Spot { site, who, view: NOWHERE }, rest);
    }

    #[cold]
    pub fn scattered_matrix(&mut self, site: u16, who: Who) {
        let rest =
            "gives a cooperative matrix another start or stride than its subgroup's first lane";
        self.add(FaultKind::BadAddress, Spot { site, who, view: NOWHERE }, |_| rest.into());
    }

    #[cold]
    pub fn misaligned_matrix(&mut self, site: u16, who: Who, [start, stride]: [u32; 2], unit: u32) {
        self.add(FaultKind::MisalignedAddress, Spot { site, who, view: NOWHERE }, |_| {
            match start % unit {
                0 => format!("gives a cooperative matrix a stride of {stride} bytes, not a multiple of {unit}"),
                over => format!("starts a cooperative matrix {over} bytes past a multiple of {unit}"),
            }
        });
    }

    #[cold]
    pub fn step_limit(&mut self, site: u16, who: Who, stuck: Stuck) {
        let mut rest = format!(
            "is still running after its workgroup's limit of {} steps",
            self.setup.launch.settings.step_limit
        );
        let read = stuck.poll.map(|poll| (Spot { site: poll.site, who, view: poll.view }, poll));
        if let Some((spot, poll)) = read {
            let (name, place) = (self.quoted(spot), at(&self.site(poll.site).place));
            rest += &format!(
                ". Its loop waits for bytes {:?} of {name}, read{place}, to change from {}",
                poll.bytes(),
                poll.value
            );
            if stuck.holds_up_others {
                rest += ". Invocations that are not in the loop cannot go on while it runs";
            }
            if stuck.starves_others {
                rest += ". This device keeps other workgroups waiting while one runs";
            }
            if stuck.unstarted > 0 {
                rest += &format!(
                    ". Vulkan does not promise that a workgroup starts before others end, and {} did not",
                    stuck.unstarted
                );
            }
        }
        let about = read.map(|(spot, poll)| {
            (self.variable(spot.site, spot.view), self.site(poll.site), poll.bytes())
        });
        if let (Some(fault), Some((variable, site, bytes))) =
            (self.add(FaultKind::StepLimit, Spot { site, who, view: NOWHERE }, |_| rest), about)
        {
            (fault.variable, fault.other, fault.bytes) =
                (variable.map(String::from), site.place.clone(), Some(bytes));
        }
    }
}
