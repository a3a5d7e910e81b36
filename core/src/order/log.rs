//! The command log: every enqueued command until it has finished, and the commands of lists.
//!
//! It is the one exact record of which bytes pending work uses. A command is checked straight into
//! a spare entry, the draft, so a refused one leaves nothing to undo.

use super::event::Point;
use crate::arena::{Carver, Id, Table, table_bytes};
use crate::backend::ExternalSemaphore;
use crate::error::{Error, Result};
use crate::format::Sampler;
use crate::kernel::Access;
use crate::limits::Limits;
use crate::pool::queue::Ticket;
use crate::slab::Rows;
use bytemuck::Pod;
use core::ops::{Index, IndexMut, Range};

/// A range of a resource that an entry uses, or a sampler that it binds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub start: u64,
    pub end: u64,
    pub resource: Option<Id>,
    pub access: Access,
    pub sampler: Option<Sampler>,
}

impl Use {
    pub const NOTHING: Self =
        Self { start: 0, end: 0, resource: None, access: Access::Read, sampler: None };

    #[inline]
    pub fn new(resource: Id, Range { start, end }: Range<u64>, access: Access) -> Self {
        Self { start, end, resource: Some(resource), access, sampler: None }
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
    /// Runs this version of a list.
    Replay(Id),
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
    /// In a list: the encoded batch that starts here.
    pub recording: Option<Id>,
    pub cost_ns: u32,
    pub uses: u8,
    /// Something waits for it, so its batch ends with it.
    pub awaited: bool,
    /// It used a resource that was not yet set to zero when it was enqueued.
    pub touches_new: bool,
    /// It writes memory that the host may read.
    pub writes_host: bool,
    /// It is a large copy over the bus, for a transfer queue.
    pub bulk: bool,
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
            recording: None,
            cost_ns: 0,
            uses: 0,
            awaited: false,
            touches_new: false,
            writes_host: false,
            bulk: false,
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
pub(crate) enum Owner {
    Stream,
    List,
}

pub(crate) struct Log {
    entries: Table<Entry>,
    uses: Rows<Use>,
    payloads: Rows<u8>,
    draft: Id,
    vacant: Option<Id>,
    pub of_streams: Quota,
    pub of_lists: Quota,
}

impl Log {
    const fn capacity(limits: &Limits) -> u32 {
        limits.commands + limits.list_commands + 1
    }

    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        let capacity = Self::capacity(limits);
        table_bytes::<Entry>(capacity as u64)
            + Rows::<Use>::arena_bytes(capacity, limits.bindings)
            + Rows::<u8>::arena_bytes(capacity, limits.push_bytes)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        let capacity = Self::capacity(limits);
        let mut log = Self {
            entries: carver.table(capacity),
            uses: Rows::new(carver, capacity, limits.bindings),
            payloads: Rows::new(carver, capacity, limits.push_bytes),
            draft: Id::FIRST,
            vacant: None,
            of_streams: Quota { limit: limits.commands, used: 0, peak: 0 },
            of_lists: Quota { limit: limits.list_commands, used: 0, peak: 0 },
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

    /// The spare entry.
    #[inline]
    pub fn draft(&self) -> Id {
        self.draft
    }

    /// Starts the draft anew, with these uses.
    #[inline]
    pub fn start_draft(&mut self, op: Op, label: &'static str, uses: &[Use]) -> &mut Entry {
        self.uses.set(self.draft, uses);
        let entry = &mut self.entries[self.draft];
        *entry = Entry { uses: uses.len() as u8, ..Entry::new(op, label) };
        entry
    }

    /// Makes the draft a copy of an entry, outside any chain.
    pub fn draft_copy_of(&mut self, id: Id) {
        self.uses.copy_row(id, self.draft);
        self.payloads.copy_row(id, self.draft);
        let entry = self.entries[id];
        self.entries[self.draft] = Entry { previous: None, next: None, recording: None, ..entry };
    }

    #[inline]
    fn quota(&mut self, owner: Owner) -> &mut Quota {
        match owner {
            Owner::Stream => &mut self.of_streams,
            Owner::List => &mut self.of_lists,
        }
    }

    /// Keeps the draft, for an owner that has room.
    #[inline]
    pub fn keep_draft(&mut self, owner: Owner) -> Id {
        self.quota(owner).take();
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
    pub fn release(&mut self, id: Id, owner: Owner) {
        self.quota(owner).used -= 1;
        let entry = &mut self.entries[id];
        entry.sequence = 0;
        entry.next = self.vacant.replace(id);
    }

    /// Puts `id` between two neighbours.
    #[inline]
    pub fn link(&mut self, previous: Option<Id>, id: Id, next: Option<Id>) {
        let entry = &mut self.entries[id];
        (entry.previous, entry.next) = (previous, next);
        if let Some(previous) = previous {
            self.entries[previous].next = Some(id);
        }
        if let Some(next) = next {
            self.entries[next].previous = Some(id);
        }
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
        self.uses.row(id, entry.uses.into())
    }

    /// Adds a use to an entry that has room for it.
    pub fn push_use(&mut self, id: Id, used: Use) {
        self.entries[id].uses += 1;
        if let Some(last) = self.uses.row_mut(id, self.entries[id].uses.into()).last_mut() {
            *last = used;
        }
    }

    pub fn max_uses(&self) -> usize {
        self.uses.width()
    }

    /// Room for `count` uses of an entry, whatever its own count says.
    #[inline]
    pub fn uses_mut(&mut self, id: Id, count: usize) -> &mut [Use] {
        self.uses.row_mut(id, count)
    }

    #[inline]
    pub fn payload(&self, id: Id, bytes: usize) -> &[u8] {
        self.payloads.row(id, bytes)
    }

    #[inline]
    pub fn payload_mut(&mut self, id: Id, bytes: usize) -> &mut [u8] {
        self.payloads.row_mut(id, bytes)
    }

    pub fn set_draft_payload<T: Pod>(&mut self, value: &T) -> Result<()> {
        Error::check_limit("push_bytes", size_of::<T>() as u64, self.payloads.width() as u64)?;
        self.payloads.set(self.draft, bytemuck::bytes_of(value));
        Ok(())
    }

    pub fn typed_payload<T: Pod>(&self, id: Id) -> T {
        bytemuck::try_pod_read_unaligned(self.payload(id, size_of::<T>())).unwrap_or(T::zeroed())
    }
}

impl Index<Id> for Log {
    type Output = Entry;

    #[inline]
    fn index(&self, id: Id) -> &Entry {
        &self.entries[id]
    }
}

impl IndexMut<Id> for Log {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut Entry {
        &mut self.entries[id]
    }
}
