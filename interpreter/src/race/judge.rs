//! Compares one earlier access with the present one. It decides whether they conflict, and whether
//! Vulkan's location order holds between them.

use super::knowledge::Channel;
use super::model::{Access, Class, Kind, Scope};
use super::record::Record;
use super::rules::widest;
use super::workgroup::{Context, Workgroup};

/// All that decides what an access races with, apart from who made it and when.
#[derive(Clone, Copy)]
pub struct Manner {
    pub access: Access,
    /// Of an atomic; otherwise 0.
    pub bytes: u8,
    /// Both in one number, which is quicker to compare.
    key: u16,
}

impl Manner {
    pub fn new(access: Access, bytes: u8) -> Self {
        let Access { class, kind, private, scope, is_seed } = access;
        let fields =
            (class as u8) << 6 | (kind as u8) << 3 | (scope as u8) << 1 | u8::from(private);
        Self { access, bytes, key: u16::from_le_bytes([fields, bytes << 1 | u8::from(is_seed)]) }
    }
}

impl PartialEq for Manner {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

/// Why two accesses that conflict are not ordered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    Unordered,
    Private,
    NotAvailable,
    NotVisible,
}

/// The present access.
pub struct Judge<'a> {
    pub context: &'a mut Context,
    pub workgroup: &'a Workgroup,
    /// By the site in a record.
    pub manners: &'a [Manner],
    pub record: Record,
    pub manner: Manner,
}

impl Judge<'_> {
    #[inline]
    pub fn manner_of(&self, record: Record) -> Manner {
        self.manners[self.context.layout.site(record)]
    }

    #[inline]
    pub fn distance(&self, record: Record) -> Scope {
        self.context.layout.distance(record, self.record)
    }

    /// Whether the record is of memory that a former workgroup had in this seat, or of nothing.
    #[inline]
    pub fn is_void(&self, record: Record) -> bool {
        record == 0 || self.manner.access.class == Class::Shared && record < self.workgroup.first
    }

    /// Whether an access of that manner, this far away, must be ordered with the present one.
    #[inline]
    pub fn conflicts(&self, earlier: Manner, distance: Scope) -> bool {
        let (first, second) = (earlier.access, self.manner.access);
        match (first.kind, second.kind) {
            (Kind::Read, Kind::CompareExchange) => !first.is_seed,
            (Kind::CompareExchange, Kind::Read) => !second.is_seed,
            (one, other) if !one.writes() && !other.writes() => false,
            (one, other) if one.is_atomic() && other.is_atomic() => {
                earlier.bytes != self.manner.bytes || first.scope.min(second.scope) < distance
            }
            _ => true,
        }
    }

    pub fn knows(&mut self, channel: Channel, record: Record) -> bool {
        let lane = self.context.layout.lane(self.record);
        self.workgroup.knows(self.context, lane, channel, record)
    }

    /// Whether a barrier has put the access before every lane of this workgroup.
    #[inline]
    pub fn is_settled(&self, record: Record, access: Access) -> bool {
        let end =
            self.workgroup.settled[self.context.rules.order(access.class, access.kind).index()];
        (self.workgroup.first..end).contains(&record)
    }

    /// What keeps another invocation's access from being ordered before the present one.
    pub fn gap(&mut self, record: Record) -> Option<Gap> {
        let Access { class, kind, private, .. } = self.manner_of(record).access;
        if !self.knows(self.context.rules.order(class, kind), record) {
            let arrives = kind.writes()
                && !(private || self.manner.access.private)
                && self.context.rules.has_escorts
                && self.gap_in_domains(record, false).is_none();
            (!arrives).then_some(Gap::Unordered)
        } else if private || self.manner.access.private {
            Some(Gap::Private)
        } else if kind.reads() {
            None
        } else {
            self.gap_in_domains(record, true)
        }
    }

    /// A write must come to a domain of the present invocation, and for a read, to one that it reads from.
    /// If it `is_ordered` before, the domains in which it put itself count.
    fn gap_in_domains(&mut self, record: Record, is_ordered: bool) -> Option<Gap> {
        let (earlier, present, distance) =
            (self.manner_of(record).access, self.manner.access, self.distance(record));
        let is_placed = |domain| is_ordered && (distance..=earlier.scope).contains(&domain);
        if is_placed(present.scope) {
            return None;
        }
        let is_in = |&domain: &Scope| {
            is_placed(domain)
                || self.knows(Channel::reached(earlier.class, earlier.scope, domain), record)
        };
        match Scope::ALL.into_iter().find(is_in) {
            None => Some(Gap::NotAvailable),
            Some(domain) => {
                (domain > present.scope && !present.kind.writes()).then_some(Gap::NotVisible)
            }
        }
    }

    /// Whether `middle`, another access to the same bytes, closes the gap from `record`.
    /// `is_latest` says that no access to them has followed it.
    pub fn is_bridged(
        &mut self,
        record: Record,
        gap: Gap,
        middle: Record,
        is_latest: bool,
    ) -> bool {
        let (earlier, between) = (self.manner_of(record).access, self.manner_of(middle).access);
        let (near, far) = (self.distance(middle), self.context.layout.distance(record, middle));
        let is_own = near == Scope::Invocation;
        if gap == Gap::Unordered {
            // In GLSL450, whoever has counted last may reset the counter with a plain store.
            let counts = between.kind.writes() && between.kind.reads();
            return self.may_reset(earlier) && counts && (is_own || self.gap(middle).is_none());
        }
        // An access that makes its bytes available or visible does so for the writes before it too.
        let [before, after] = [record, middle].map(|record| self.context.layout.time(record));
        let follows = earlier.kind == Kind::Write || far == Scope::Device || before < after;
        let widens = gap == Gap::NotAvailable
            && between.kind.writes()
            && earlier.scope < between.scope
            && (earlier.kind == Kind::Write || far <= earlier.scope && (follows || is_latest));
        let is_wide =
            far <= between.scope || between.kind == Kind::Read && between.scope > Scope::Invocation;
        let fetches = between.kind.reads() && follows && near < far && is_wide;
        !between.private
            && (widens || fetches)
            && (is_own || self.gap(middle).is_none() && self.gap_in_domains(middle, true).is_none())
    }

    pub fn may_reset(&self, earlier: Access) -> bool {
        self.context.rules.legacy
            && self.manner.access.kind == Kind::Write
            && earlier.kind.is_atomic()
            && earlier.kind.writes()
    }

    /// What is missing, to end a report's sentence.
    pub fn explain(&self, record: Record, gap: Gap) -> &'static str {
        let (earlier, present) = (self.manner_of(record), self.manner);
        let (class, is_far) = (present.access.class, self.distance(record) == Scope::Device);
        let are_atomic = earlier.access.kind.is_atomic() && present.access.kind.is_atomic();
        match gap {
            Gap::Unordered if are_atomic && earlier.bytes != present.bytes => {
                "atomics of different widths are not atomic with each other"
            }
            Gap::Unordered if are_atomic => {
                "the scope of one atomic does not include the other invocation"
            }
            Gap::Unordered if is_far && self.context.rules.of(class).crosses_workgroups => {
                "no release in that workgroup, with an acquire in this one, lies between"
            }
            Gap::Unordered if is_far => "nothing orders two workgroups",
            Gap::Unordered if widest(class) == Scope::Workgroup => "no barrier lies between",
            Gap::Unordered if self.context.rules.legacy && !earlier.access.kind.writes() => {
                "no barrier lies between"
            }
            Gap::Unordered if class == Class::Image => {
                "no barrier with an image memory barrier lies between"
            }
            Gap::Unordered => "no barrier with a buffer memory barrier lies between",
            Gap::Private => {
                "one of them is private, so nothing orders it; declare the variable `coherent` or `nonprivate`"
            }
            _ if self.context.rules.legacy => {
                "the variable is not `coherent`, so another workgroup need not see the write"
            }
            Gap::NotAvailable => {
                "the earlier write is not made available in a scope that includes both"
            }
            Gap::NotVisible => "the write is not made visible from a scope that includes both",
        }
    }
}
