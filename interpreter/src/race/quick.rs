//! The common cases of [`History`](super::history::History), which take a few comparisons: the cell's last
//! accesses are the invocation's own, lie behind a barrier, or are like the present one.

use core::ops::Range;

use super::judge::Manner;
use super::model::{Access, Class, Kind};
use super::record::{Layout, Record};
use super::rules::widest;
use super::shadow::{Page, new_others};
use super::workgroup::{Context, Workgroup};

/// What one instruction's accesses have in common.
#[derive(Clone, Copy)]
pub struct Quick {
    layout: Layout,
    manner: Manner,
    /// The first of the records that are certainly ordered before it, and how many there are.
    settled: (Record, Record),
    /// Records below this are of nothing, or of a former workgroup's shared memory.
    oldest: Record,
    /// Whether two accesses of its manner stand for all.
    two_suffice: bool,
    /// Whether a plain write may replace an atomic without ending a release sequence.
    replaces_atomics: bool,
}

impl Quick {
    #[inline]
    pub fn new(
        Context { rules, layout, .. }: &Context,
        workgroup: &Workgroup,
        manner: Manner,
    ) -> Self {
        let Access { class, kind, private, .. } = manner.access;
        let of_class = rules.of(class);
        let settled = workgroup.settled[rules.order(class, Kind::Write).index()];
        let end = if of_class.is_coherent { settled } else { workgroup.first };
        let (first, oldest) =
            if class == Class::Shared { (0, workgroup.first.max(1)) } else { (workgroup.first, 1) };
        Self {
            layout: *layout,
            manner,
            settled: (first, end - first),
            oldest,
            two_suffice: private
                || of_class.is_even[usize::from(kind.writes())] && !of_class.crosses_workgroups,
            replaces_atomics: of_class.messages.is_none(),
        }
    }

    #[inline(always)]
    fn is_quiet(&self, earlier: Record, own: Record) -> bool {
        (earlier == 0)
            | (earlier.wrapping_sub(self.settled.0) < self.settled.1)
            | self.layout.is_same_invocation(earlier, own)
    }

    /// Whether [`Self::share`] may be used for an atomic: it cannot race with its like.
    pub fn is_wide(&self) -> bool {
        self.manner.access.scope >= widest(self.manner.access.class)
    }

    /// Notes a read or a wide atomic, unless that takes more thought.
    #[inline(always)]
    pub fn share(&self, manners: &[Manner], page: &mut Page, cell: usize, record: Record) -> bool {
        if !self.is_quiet(page.writes[cell], record) {
            return false;
        }
        let others = &mut page.others.get_or_insert_with(new_others)[cell];
        let [latest, other] = *others;
        if latest == 0 {
            others[0] = record;
            return true;
        }
        // A crowd's index has the top bit set.
        let is_alike = |earlier: Record| {
            earlier.cast_signed() >= self.oldest.cast_signed()
                && manners.get(self.layout.site(earlier)) == Some(&self.manner)
        };
        if !is_alike(latest) || other != 0 && !(self.two_suffice && is_alike(other)) {
            return false;
        }
        let keeps_other = self.layout.is_same_invocation(latest, record)
            | (other != 0)
                & (self.layout.serial(latest ^ other) != 0)
                & (self.layout.serial(latest ^ record) == 0);
        *others = [record, if keeps_other { other } else { latest }];
        true
    }

    /// Notes plain accesses by consecutive lanes, the first of them `first`, to consecutive cells, unless any takes more
    /// thought. Its loops have no branches.
    #[inline(always)]
    pub fn sweep(&self, page: &mut Page, cells: Range<usize>, first: Record) -> bool {
        let (step, is_write) = (self.layout.with_lane(0, 1), self.manner.access.kind.writes());
        let records = || core::iter::successors(Some(first), |record| Some(record + step));
        let writes = &mut page.writes[cells.clone()];
        let is_quiet = |all, (&earlier, own)| all & self.is_quiet(earlier, own);
        if writes.iter().fold(0, |any, write| any | write) != 0
            && !writes.iter().zip(records()).fold(true, is_quiet)
        {
            return false;
        }
        if !is_write {
            page.others.get_or_insert_with(new_others);
        }
        let others = page.others.as_mut().map_or(&mut [][..], |others| &mut others[cells]);
        if others.as_flattened().iter().fold(0, |any, other| any | other) != 0 {
            let is_quiet = |all, (&[latest, other], own): (&[Record; 2], _)| {
                all & self.is_quiet(latest, own) & self.is_quiet(other, own)
            };
            if !(is_write
                && self.replaces_atomics
                && others.iter().zip(records()).fold(true, is_quiet))
            {
                return false;
            }
            others.fill([0; 2]);
        }
        if is_write {
            writes.iter_mut().zip(records()).for_each(|(write, record)| *write = record);
        } else {
            others.iter_mut().zip(records()).for_each(|(others, record)| others[0] = record);
        }
        true
    }

    /// Notes a plain write, unless that takes more thought.
    #[inline(always)]
    pub fn overwrite(
        &self,
        manners: &[Manner],
        page: &mut Page,
        cell: usize,
        record: Record,
    ) -> bool {
        if !self.is_quiet(page.writes[cell], record) {
            return false;
        }
        if let Some(others) = &mut page.others {
            let [latest, other] = others[cell];
            let is_atomic = |earlier| manners[self.layout.site(earlier)].access.kind.is_atomic();
            if !(self.is_quiet(latest, record) & self.is_quiet(other, record))
                || !self.replaces_atomics && (is_atomic(latest) || is_atomic(other))
            {
                return false;
            }
            others[cell] = [0; 2];
        }
        page.writes[cell] = record;
        true
    }
}
