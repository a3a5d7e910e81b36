//! The accesses to one cell that a later access could still race with.
//!
//! An access is dropped only when others that are kept race with everything that it could race with. Two of
//! each manner mostly do. Only where a kernel can order invocations one by one are all kept, in a crowd.

use alloc::{rc::Rc, vec, vec::Vec};

use super::judge::{Gap, Judge, Manner};
use super::model::{Access, Kind, Scope};
use super::record::Record;
use super::workgroup::Context;

/// Marks the second of a cell's other accesses as the index of a crowd.
const CROWDED: Record = 1 << 63;
/// How far back to look in a crowd for an access that excuses a race: further than a workgroup is large.
const EXCUSES: usize = 4096;

/// The accesses of one manner, oldest first.
struct Group {
    manner: Manner,
    records: Vec<Record>,
    /// The narrowest scope that holds all their invocations.
    spread: Scope,
    /// The length at which repeats are weeded out.
    limit: usize,
    /// An access before which this many records were found to be ordered, and whether some had an excuse
    /// that does not hold for other lanes.
    checked: (Record, usize, bool),
}

/// The crowds of a dispatch.
#[derive(Default)]
pub struct Crowds {
    all: Vec<Vec<Group>>,
    free: Vec<usize>,
}

/// A race with an earlier access, which is `same_value` if only writes of one value race.
pub struct Clash {
    pub record: Record,
    pub gap: Gap,
    pub same_value: bool,
}

pub struct History<'a> {
    /// The last plain write.
    pub write: &'a mut Record,
    /// The accesses since then: the latest, and one more or a crowd.
    pub others: &'a mut [Record; 2],
    pub crowds: &'a mut Crowds,
}

/// What to do with a new access, given some of its manner.
enum Keep {
    /// It stands for the latest of them.
    InsteadOfLatest,
    /// It and the latest stand for all.
    WithLatest,
    /// They stand for it.
    Nothing,
    All,
}

fn keep(judge: &Judge<'_>, oldest: Record, latest: Record) -> Keep {
    let (access, layout) = (judge.manner.access, &judge.context.layout);
    let (rules, distance) = (judge.context.rules.of(access.class), judge.distance(latest));
    let is_narrow =
        access.scope < Scope::Workgroup && (access.kind.writes() || access.kind.is_atomic());
    if distance == Scope::Invocation
        || !rules.has_private && !is_narrow && judge.is_settled(latest, access)
    {
        Keep::InsteadOfLatest
    } else if access.private {
        Keep::WithLatest
    } else if rules.crosses_workgroups || access.kind == Kind::Write {
        Keep::All
    } else if layout.serial(oldest) != layout.serial(latest) {
        Keep::Nothing
    } else if distance == Scope::Device || rules.is_even[usize::from(access.kind.writes())] {
        Keep::WithLatest
    } else {
        Keep::All
    }
}

impl Group {
    fn new(manner: Manner, record: Record) -> Self {
        Self {
            manner,
            records: vec![record],
            spread: Scope::Invocation,
            limit: 32,
            checked: (0, 0, false),
        }
    }

    fn push(&mut self, judge: &Judge<'_>, record: Record) {
        let layout = &judge.context.layout;
        self.spread = self.spread.max(layout.distance(self.records[0], record));
        self.records.push(record);
        if self.records.len() >= self.limit {
            // Each invocation's latest access stands for its earlier ones.
            let invocation = |record| (layout.serial(record), layout.lane(record));
            self.records.sort_by_key(|&record| (invocation(record), !record));
            self.records.dedup_by_key(|record| invocation(*record));
            self.records.retain(|&kept| !layout.is_same_invocation(kept, record));
            self.records.push(record);
            self.limit = 32.max(2 * self.records.len());
            self.checked.1 = 0;
        }
    }

    fn add(&mut self, judge: &Judge<'_>) {
        let last = self.records.len() - 1;
        match keep(judge, self.records[0], self.records[last]) {
            Keep::Nothing => return,
            Keep::All => return self.push(judge, judge.record),
            Keep::InsteadOfLatest => self.spread = self.spread.max(judge.distance(self.records[0])),
            Keep::WithLatest => {
                self.records.drain(..last);
                self.checked.1 = 0;
                return self.push(judge, judge.record);
            }
        }
        self.records[last] = judge.record;
        self.checked.1 = self.checked.1.min(last);
    }

    /// How many records are known to be ordered before the present access, because they were before one
    /// that knew no more. So readers of a counter do not each look at all who have added to it.
    fn ordered(&self, judge: &mut Judge<'_>) -> usize {
        let (checker, count, has_excuse) = self.checked;
        if count == 0 || judge.manner_of(checker) != judge.manner {
            return 0;
        }
        let (Context { rules, layout, .. }, distance) = (&*judge.context, judge.distance(checker));
        let state =
            |record| judge.workgroup.lanes.get(usize::from(layout.lane(record))).map(Rc::as_ptr);
        let is_alike =
            !has_excuse && distance <= rules.narrowest && state(checker) == state(judge.record);
        // Order alone decides between a plain read and an update, and order is transitive.
        let Access { class, kind, .. } = self.manner.access;
        let (is_transitive, order) =
            (kind.reads() && judge.manner.access.kind == Kind::Read, rules.order(class, kind));
        let knows_as_much = distance == Scope::Invocation
            || is_alike
            || is_transitive && judge.knows(order, checker);
        if knows_as_much { count } else { 0 }
    }
}

impl History<'_> {
    fn crowd(&self) -> Option<usize> {
        (self.others[1] & CROWDED != 0).then_some((self.others[1] ^ CROWDED) as usize)
    }

    fn clear_others(&mut self) {
        if let Some(crowd) = self.crowd() {
            self.crowds.all[crowd] = Vec::new();
            self.crowds.free.push(crowd);
        }
        *self.others = [0; 2];
    }

    /// The other accesses whose manner is wanted; of a crowd, only the latest.
    fn recent(&self, is_wanted: impl Fn(Access) -> bool) -> impl Iterator<Item = Record> {
        let groups = self.crowd().map_or(&[][..], |crowd| &self.crowds.all[crowd]);
        let inline = self.others.iter().filter(|&&record| record != 0 && groups.is_empty());
        let groups = groups.iter().filter(move |group| is_wanted(group.manner.access));
        inline.chain(groups.flat_map(|group| group.records.iter().rev().take(EXCUSES))).copied()
    }

    fn gap(&self, judge: &mut Judge<'_>, record: Record) -> Option<Gap> {
        let (manner, distance) = (judge.manner_of(record), judge.distance(record));
        if distance == Scope::Invocation || !judge.conflicts(manner, distance) {
            return None;
        }
        let (gap, present) = (judge.gap(record)?, judge.manner.access.scope);
        let is_bridged = match gap {
            Gap::Unordered => {
                judge.may_reset(manner.access)
                    && judge.is_bridged(record, gap, self.others[0], true)
            }
            Gap::Private => false,
            _ => self
                .recent(|between| {
                    between.scope > present
                        || between.kind.writes() && between.scope > manner.access.scope
                })
                .any(|middle| judge.is_bridged(record, gap, middle, middle == self.others[0])),
        };
        (!is_bridged).then_some(gap)
    }

    /// Adds to `clashes` one access of each manner that races with the present one.
    fn find_clashes(&mut self, judge: &mut Judge<'_>, clashes: &mut Vec<Clash>) {
        if judge.is_void(self.others[0]) {
            self.clear_others();
        }
        if judge.is_void(*self.write) {
            *self.write = 0;
        }
        let crowd = self.crowd();
        let inline = if crowd.is_some() { [0; 2] } else { *self.others };
        let clash = |record, gap| Clash { record, gap, same_value: false };
        for record in [*self.write, inline[0], inline[1]].into_iter().filter(|&record| record != 0)
        {
            clashes.extend(self.gap(judge, record).map(|gap| clash(record, gap)));
        }
        let Some(crowd) = crowd else { return };
        for at in 0..self.crowds.all[crowd].len() {
            let group = &self.crowds.all[crowd][at];
            if !judge.conflicts(group.manner, group.spread.max(judge.distance(group.records[0]))) {
                continue;
            }
            let ordered = group.ordered(judge);
            let mut has_excuse = ordered > 0 && group.checked.2;
            let found = (ordered..group.records.len()).rev().find_map(|index| {
                // An access that needs more than knowledge to be ordered tells nothing about other lanes.
                judge.gap(group.records[index])?;
                has_excuse = true;
                Some((index, self.gap(judge, group.records[index])?))
            });
            let Group { records, checked, .. } = &mut self.crowds.all[crowd][at];
            let count = records.len();
            *checked = (judge.record, if found.is_some() { 0 } else { count }, has_excuse);
            if let Some((index, gap)) = found {
                clashes.push(clash(records[index], gap));
                // The next access will probably race with it too, and should find it at once.
                records.swap(index, index.max(count.saturating_sub(2)));
            }
        }
    }

    /// Notes an access other than a plain write.
    fn add(&mut self, judge: &Judge<'_>) {
        let [latest, other] = *self.others;
        if self.crowd().is_none() {
            let is_alike = |record| record != 0 && judge.manner_of(record) == judge.manner;
            let stands_for = |record| {
                is_alike(record) && matches!(keep(judge, record, record), Keep::InsteadOfLatest)
            };
            let kept =
                match (is_alike(latest) && is_alike(other)).then(|| keep(judge, other, latest)) {
                    _ if latest == 0 || stands_for(latest) => Some(other),
                    _ if other == 0 || stands_for(other) => Some(latest),
                    Some(Keep::WithLatest) => Some(latest),
                    // The first place is for the latest access, so the new one takes it from its like.
                    Some(Keep::Nothing) => {
                        Some(if judge.distance(latest) == Scope::Device { latest } else { other })
                    }
                    _ => None,
                };
            if let Some(kept) = kept {
                *self.others = [judge.record, kept];
                return;
            }
        }
        match self.groups(judge).iter_mut().find(|group| group.manner == judge.manner) {
            Some(group) => group.add(judge),
            None => self.keep_earlier(judge, judge.record),
        }
        self.others[0] = judge.record;
    }

    /// The cell's crowd, which is made if need be.
    fn groups(&mut self, judge: &Judge<'_>) -> &mut Vec<Group> {
        let crowd = self.crowd().unwrap_or_else(|| {
            let crowd = self.crowds.free.pop().unwrap_or(self.crowds.all.len());
            self.crowds.all.resize_with(self.crowds.all.len().max(crowd + 1), Vec::new);
            let [latest, other] = *self.others;
            self.others[1] = CROWDED | crowd as Record;
            [other, latest].into_iter().for_each(|record| self.keep_earlier(judge, record));
            crowd
        });
        &mut self.crowds.all[crowd]
    }

    /// Notes an access without asking what stands for it.
    fn keep_earlier(&mut self, judge: &Judge<'_>, record: Record) {
        if self.others[1] == 0 {
            *self.others = [record, self.others[0]];
            return;
        }
        let (manner, groups) = (judge.manner_of(record), self.groups(judge));
        match groups.iter_mut().find(|group| group.manner == manner) {
            Some(group) => group.push(judge, record),
            None => groups.push(Group::new(manner, record)),
        }
    }

    /// Judges and notes a read or an atomic.
    pub fn access(&mut self, judge: &mut Judge<'_>, clashes: &mut Vec<Clash>) {
        self.find_clashes(judge, clashes);
        let is_plain_write = |judge: &Judge<'_>, record| {
            record != 0 && judge.manner_of(record).access.kind == Kind::Write
        };
        // Several plain writes are kept only if they raced. A read that follows one of them gets its value.
        if !judge.manner.access.kind.writes()
            && clashes.iter().any(|clash| is_plain_write(judge, clash.record))
        {
            let writes = || {
                [*self.write].into_iter().chain(self.recent(|access| access.kind == Kind::Write))
            };
            let follows_one = writes().any(|write| {
                judge.distance(write) == Scope::Invocation && is_plain_write(judge, write)
            }) || writes()
                .any(|write| is_plain_write(judge, write) && self.gap(judge, write).is_none());
            clashes.iter_mut().for_each(|clash| {
                clash.same_value = follows_one && is_plain_write(judge, clash.record)
            });
        }
        self.add(judge);
    }

    /// Judges and notes a plain write. It replaces all that is ordered before it.
    pub fn overwrite(
        &mut self,
        judge: &mut Judge<'_>,
        clashes: &mut Vec<Clash>,
        is_unchanged: impl FnOnce() -> bool,
    ) {
        self.find_clashes(judge, clashes);
        // The reads that are kept have followed a write of this value, or have been reported.
        let is_harmless = |clash: &Clash| {
            let kind = judge.manner_of(clash.record).access.kind;
            kind == Kind::Write || !kind.writes()
        };
        let same_value = *self.write != 0 && clashes.iter().any(is_harmless) && is_unchanged();
        clashes.iter_mut().for_each(|clash| clash.same_value = same_value && is_harmless(clash));
        if same_value {
            self.keep_earlier(judge, *self.write);
        } else {
            self.clear_others();
            clashes.iter().for_each(|clash| self.keep_earlier(judge, clash.record));
        }
        *self.write = judge.record;
    }
}
