//! The command log: every enqueued command until it has finished, and the commands of lists.
//!
//! It is the one exact record of which bytes pending work uses. A command is checked straight into
//! a spare entry, the draft, so a refused one leaves nothing to undo. Outside `order`, the draft is
//! the only entry that can be changed.

use super::cancel::Cancellation;
use super::event::Point;
use super::wide::WideUses;
use crate::arena::{Carver, Id, Table, table_bytes};
use crate::backend::ExternalSemaphore;
use crate::error::{Error, Result};
use crate::format::{Format, Sampler};
use crate::kernel::Access;
use crate::limits::{HAS_WIDE_DISPATCHES, Limits};
use crate::pool::queue::Ticket;
use crate::slab::Rows;
use bytemuck::Pod;
use core::ops::{Index, Range};

/// A range of a resource that an entry uses, a sampler that it binds, or the start of an array.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub start: u64,
    pub end: u64,
    pub resource: Option<Id>,
    pub access: Access,
    pub sampler: Option<Sampler>,
    /// Of a texel buffer.
    pub format: Option<Format>,
}

impl Use {
    pub const NOTHING: Self = Self {
        start: 0,
        end: 0,
        resource: None,
        access: Access::Read,
        sampler: None,
        format: None,
    };

    #[inline]
    pub fn new(resource: Id, Range { start, end }: Range<u64>, access: Access) -> Self {
        Self { start, end, resource: Some(resource), access, ..Self::NOTHING }
    }

    /// What comes before the `len` elements of an array of descriptors.
    pub fn array(len: usize) -> Self {
        Self { start: len as u64, end: len as u64, ..Self::NOTHING }
    }

    #[inline]
    pub fn bytes(&self) -> u64 {
        self.end - self.start
    }

    #[inline]
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.resource == other.resource
            && self.start < other.end
            && other.start < self.end
            && self.access.conflicts_with(other.access)
    }
}

/// What an entry does. A copy's uses are its source, then its destination.
#[derive(Clone, Copy, Debug)]
// A plain tag is cheaper to test than one that hides in a field, but takes more room.
#[cfg_attr(target_pointer_width = "64", repr(u8))]
pub(crate) enum Op {
    /// `groups` is `None` if the last use holds them.
    Dispatch {
        variant: Id,
        groups: Option<[u32; 3]>,
    },
    Fill {
        value: u32,
    },
    Copy,
    /// The payload is a [`StridedPayload`].
    CopyStrided,
    /// The payload of these three is an [`ImagePayload`].
    CopyToImage,
    CopyFromImage,
    CopyImage,
    /// Nothing, in order.
    Marker,
    Wait(Point),
    Callback(Id),
    Signal(ExternalSemaphore),
    Replay(Replay),
}

/// A run of one version of a list, which does not change while the run is pending.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Replay {
    pub version: Id,
    /// The first of the version's commands.
    pub commands: Option<Id>,
    /// The first of the entries that name each of its resources once.
    pub summary: Option<Id>,
}

/// Source row and slice pitch, destination row and slice pitch, and the extent.
pub(crate) type StridedPayload = [u64; 7];
/// The origin and extent in the (source) image, and the origin in a destination image.
pub(crate) type ImagePayload = [[u32; 3]; 3];

impl Op {
    /// Whether it is a command for a backend to record.
    #[inline]
    pub fn is_command(&self) -> bool {
        use Op::*;
        !matches!(self, Marker | Wait(_) | Callback(_) | Signal(_) | Replay(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    /// 0 once the entry is free, which is how an event learns that it has passed.
    pub sequence: u64,
    pub op: Op,
    pub label: &'static str,
    /// Once the stream's cursor has passed it: the submission with which it finishes.
    pub ticket: Ticket,
    pub previous: Option<Id>,
    pub next: Option<Id>,
    pub timing: Option<Id>,
    /// In a list: an earlier command, by which [`Chain::get`](super::chain::Chain::get) skips.
    pub jump: Option<Id>,
    /// In a list: the encoded batch that starts here.
    pub recording: Option<Id>,
    pub cost_ns: u32,
    /// If they are more than a row holds, the row's first use says where they are.
    pub uses: u16,
    /// Its ranges are in the range index.
    pub indexed: bool,
    /// Something waits for it, so its batch ends with it.
    pub awaited: bool,
    /// It used a resource that was not yet set to zero when it was enqueued.
    pub touches_new: bool,
    /// It writes memory that the host may read.
    pub writes_host: bool,
    /// It is a large copy over the bus, for a transfer queue.
    pub bulk: bool,
    pub cancellation: Cancellation,
}

impl Entry {
    #[inline]
    pub const fn new(op: Op, label: &'static str) -> Self {
        Self {
            sequence: 0,
            op,
            label,
            ticket: Ticket::NONE,
            previous: None,
            next: None,
            timing: None,
            jump: None,
            recording: None,
            cost_ns: 0,
            uses: 0,
            indexed: false,
            awaited: false,
            touches_new: false,
            writes_host: false,
            bulk: false,
            cancellation: Cancellation::Possible,
        }
    }
}

/// How many entries streams, or lists, may hold.
#[derive(Clone, Copy)]
pub(crate) struct Quota {
    pub limit: u32,
    pub used: u32,
    pub peak: u32,
}

impl Quota {
    #[inline]
    pub fn has_room(&self, entries: u32) -> bool {
        entries <= self.limit - self.used
    }

    #[inline]
    fn take(&mut self) {
        self.used += 1;
        self.peak = self.peak.max(self.used);
    }
}

/// Whom an entry counts against.
#[derive(Clone, Copy)]
pub(super) enum Owner {
    Stream,
    List,
}

pub(crate) struct Log {
    entries: Table<Entry>,
    pub(super) uses: Rows<Use>,
    pub(super) wide: [WideUses; HAS_WIDE_DISPATCHES as usize],
    pub(super) payloads: Rows<u8>,
    draft: Id,
    vacant: Option<Id>,
    of_streams: Quota,
    of_lists: Quota,
    last_sequence: u64,
}

impl Log {
    pub(super) const fn capacity(limits: &Limits) -> u32 {
        limits.commands + limits.list_commands + 1
    }

    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        let capacity = Self::capacity(limits);
        table_bytes::<Entry>(capacity as u64)
            + Rows::<Use>::arena_bytes(capacity, limits.bindings)
            + WideUses::arena_bytes(limits)
            + Rows::<u8>::arena_bytes(capacity, limits.push_bytes)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        let capacity = Self::capacity(limits);
        let mut log = Self {
            entries: carver.table(capacity),
            uses: Rows::new(carver, capacity, limits.bindings),
            wide: core::array::from_fn(|_| WideUses::new(carver, limits)),
            payloads: Rows::new(carver, capacity, limits.push_bytes),
            draft: Id::FIRST,
            vacant: None,
            of_streams: Quota { limit: limits.commands, used: 0, peak: 0 },
            of_lists: Quota { limit: limits.list_commands, used: 0, peak: 0 },
            last_sequence: 0,
        };
        log.grow();
        log
    }

    #[cold]
    fn grow(&mut self) -> Id {
        let id = self.entries.push(Entry::new(Op::Marker, ""));
        self.uses.cover(id, Use::NOTHING);
        self.payloads.cover(id, 0);
        id
    }

    /// A number above all earlier ones. At a billion a second it lasts for centuries.
    #[inline]
    pub fn next_sequence(&mut self) -> u64 {
        self.last_sequence += 1;
        self.last_sequence
    }

    pub fn last_sequence(&self) -> u64 {
        self.last_sequence
    }

    #[inline]
    pub fn of_streams(&self) -> &Quota {
        &self.of_streams
    }

    pub fn of_lists(&self) -> &Quota {
        &self.of_lists
    }

    #[inline]
    pub(super) fn entry_mut(&mut self, id: Id) -> &mut Entry {
        &mut self.entries[id]
    }

    /// The spare entry.
    #[inline]
    pub fn draft(&self) -> Id {
        self.draft
    }

    /// Starts the draft anew, with these uses.
    #[inline]
    pub fn start_draft(&mut self, op: Op, label: &'static str, uses: &[Use]) -> &mut Entry {
        self.uses.set(self.draft, uses);
        self.set_draft(op, label, uses.len())
    }

    /// Starts the draft anew, keeping the `uses` that were written to [`Self::draft_uses`].
    #[inline]
    pub fn set_draft(&mut self, op: Op, label: &'static str, uses: usize) -> &mut Entry {
        let entry = &mut self.entries[self.draft];
        *entry = Entry { uses: uses as u16, ..Entry::new(op, label) };
        entry
    }

    /// Room for `count` uses of the draft.
    #[inline]
    pub fn draft_uses(&mut self, count: usize) -> &mut [Use] {
        self.uses.row_mut(self.draft, count)
    }

    #[inline]
    pub fn draft_payload(&mut self, bytes: usize) -> &mut [u8] {
        self.payloads.row_mut(self.draft, bytes)
    }

    pub fn set_draft_payload<T: Pod>(&mut self, value: &T) -> Result<()> {
        Error::check_limit("push_bytes", size_of::<T>() as u64, self.payloads.width() as u64)?;
        self.payloads.set(self.draft, bytemuck::bytes_of(value));
        Ok(())
    }

    /// Copies a command over another entry, which keeps its place in its chain.
    pub(super) fn copy_command(&mut self, from: Id, to: Id) {
        self.hold_wide_uses(from);
        self.release_wide_uses(to);
        self.uses.copy_row(from, to);
        self.payloads.copy_row(from, to);
        let Entry { previous, next, jump, .. } = self.entries[to];
        self.entries[to] = Entry { previous, next, jump, recording: None, ..self.entries[from] };
    }

    #[inline]
    fn quota(&mut self, owner: Owner) -> &mut Quota {
        match owner {
            Owner::Stream => &mut self.of_streams,
            Owner::List => &mut self.of_lists,
        }
    }

    /// Keeps the draft, for an owner that has room.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn keep_draft(&mut self, owner: Owner) -> Id {
        self.quota(owner).take();
        self.hold_wide_uses(self.draft);
        let next_draft = match self.vacant {
            Some(vacant) => {
                self.vacant = self.entries[vacant].next;
                vacant
            }
            None => self.grow(),
        };
        core::mem::replace(&mut self.draft, next_draft)
    }

    #[inline]
    pub(super) fn release(&mut self, id: Id, owner: Owner) {
        self.quota(owner).used -= 1;
        self.release_wide_uses(id);
        let entry = &mut self.entries[id];
        entry.sequence = 0;
        entry.next = self.vacant.replace(id);
    }

    /// Makes `id` the last entry of a chain, after `previous`.
    #[inline]
    pub(super) fn link(&mut self, previous: Option<Id>, id: Id) -> &mut Entry {
        if let Some(previous) = previous {
            self.entries[previous].next = Some(id);
        }
        let entry = &mut self.entries[id];
        (entry.previous, entry.next) = (previous, None);
        entry
    }

    /// Whether the entry at `id` is still the one with this sequence number.
    #[inline]
    pub fn holds(&self, id: Id, sequence: u64) -> bool {
        sequence != 0 && self.entries.find(id).is_some_and(|entry| entry.sequence == sequence)
    }

    /// `first` and the entries after it.
    #[inline]
    pub fn chain(&self, first: Option<Id>) -> impl Iterator<Item = Id> {
        core::iter::successors(first, |&id| self.entries[id].next)
    }

    #[inline]
    pub fn uses(&self, id: Id) -> &[Use] {
        self.uses_of(id, &self.entries[id])
    }

    /// The same, for a caller that has the entry at hand.
    #[inline]
    pub fn uses_of(&self, id: Id, entry: &Entry) -> &[Use] {
        match self.wide_run(id, entry.uses.into()).zip(self.wide.first()) {
            Some((run, wide)) => wide.run(run),
            None => self.uses.row(id, entry.uses.into()),
        }
    }

    /// Adds a use to a row of a list's summary that has room for it.
    pub fn push_use(&mut self, id: Id, used: Use) {
        self.entries[id].uses += 1;
        if let Some(last) = self.uses.row_mut(id, self.entries[id].uses.into()).last_mut() {
            *last = used;
        }
    }

    pub fn max_uses(&self) -> usize {
        self.uses.width()
    }

    #[inline]
    pub fn payload(&self, id: Id, bytes: usize) -> &[u8] {
        self.payloads.row(id, bytes)
    }

    pub fn typed_payload<T: Pod>(&self, id: Id) -> T {
        bytemuck::try_pod_read_unaligned(self.payload(id, size_of::<T>())).unwrap_or(T::zeroed())
    }

    /// The entries that hold the exact ranges of `id`: itself, or the commands that it replays.
    pub fn commands_of(&self, id: Id) -> impl Iterator<Item = Id> {
        let (first, count) = match self.entries[id].op {
            Op::Replay(replay) => (replay.commands, usize::MAX),
            _ => (Some(id), 1),
        };
        self.chain(first).take(count)
    }

    /// Visits each claim of an entry: a use that keeps its resource alive while the entry is
    /// pending. Returns whether any visit returned true.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub fn visit_claims(&self, id: Id, mut visit: impl FnMut(Id, &Use) -> bool) -> bool {
        let entry = &self.entries[id];
        if let Op::Replay(replay) = entry.op {
            return self.visit_summary(replay, &mut { visit });
        }
        let mut any = false;
        for used in self.uses_of(id, entry) {
            any |= used.resource.is_some_and(|resource| visit(resource, used));
        }
        any
    }

    #[cold]
    fn visit_summary(&self, replay: Replay, visit: &mut dyn FnMut(Id, &Use) -> bool) -> bool {
        let mut any = false;
        for used in self.chain(replay.summary).flat_map(|row| self.uses(row)) {
            any |= used.resource.is_some_and(|resource| visit(resource, used));
        }
        any
    }
}

impl Index<Id> for Log {
    type Output = Entry;

    #[inline]
    fn index(&self, id: Id) -> &Entry {
        &self.entries[id]
    }
}
