//! How far each queue has come, and what a new submission must wait for.

use crate::arena::{Carver, Id, Table, table_bytes};
use crate::info::QueueInfo;
use crate::limits::{Limits, MAX_QUEUES};

/// One submission: its queue, and its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed(4))]
pub(crate) struct Ticket(u64);

impl Ticket {
    /// A submission that is always finished.
    pub const NONE: Self = Self(0);

    #[inline]
    pub(super) fn new(queue: Id, value: u64) -> Self {
        Self(value << 8 | queue.index() as u64)
    }

    #[inline]
    pub fn queue(self) -> Id {
        Id::at(self.0 as u8 as usize)
    }

    #[inline]
    pub fn value(self) -> u64 {
        self.0 >> 8
    }
}

/// For each queue, the number of the submission that a batch waits for, or 0.
pub(crate) type Waits = [u64; MAX_QUEUES];

struct Queue {
    info: QueueInfo,
    submitted: u64,
    /// The last submission whose fence the host has seen.
    finished: u64,
    /// Whether one of its slots is free.
    has_room: bool,
}

pub(crate) struct Queues {
    list: Table<Queue>,
    /// Whether the device can wait for another queue by itself.
    native_waits: bool,
}

impl Queues {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        table_bytes::<Queue>(limits.queues as u64)
    }

    pub fn new(carver: &mut Carver, limits: &Limits, infos: &[QueueInfo], waits: bool) -> Self {
        let mut list = carver.table(limits.queues);
        for &info in infos.iter().take(limits.queues as usize) {
            list.push(Queue { info, submitted: 0, finished: 0, has_room: true });
        }
        Self { list, native_waits: waits }
    }

    #[inline]
    pub fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        self.list.ids()
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.list.len()
    }

    #[inline]
    pub fn info(&self, queue: Id) -> QueueInfo {
        self.list[queue].info
    }

    #[inline]
    pub fn has_room(&self, queue: Id) -> bool {
        self.list[queue].has_room
    }

    #[inline]
    pub fn in_flight(&self, queue: Id) -> u64 {
        self.list[queue].submitted - self.list[queue].finished
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.ids().all(|queue| self.in_flight(queue) == 0)
    }

    #[inline]
    pub fn is_done(&self, ticket: Ticket) -> bool {
        ticket.value() <= self.list[ticket.queue()].finished
    }

    /// The ticket that the next submission to `queue` gets.
    #[inline]
    pub fn next_ticket(&self, queue: Id) -> Ticket {
        Ticket::new(queue, self.list[queue].submitted + 1)
    }

    /// The submission that `queue` finishes next, if it has any in flight.
    #[inline]
    pub fn oldest_ticket(&self, queue: Id) -> Option<Ticket> {
        (self.in_flight(queue) > 0).then(|| Ticket::new(queue, self.list[queue].finished + 1))
    }

    #[inline]
    pub fn mark_submitted(&mut self, queue: Id) {
        self.list[queue].submitted += 1;
    }

    #[inline]
    pub fn mark_finished(&mut self, queue: Id) {
        self.list[queue].finished += 1;
    }

    #[inline]
    pub fn set_room(&mut self, queue: Id, has_room: bool) {
        self.list[queue].has_room = has_room;
    }

    /// Makes a batch on `queue` follow `ticket`; false if it must stay in the log until the host has
    /// seen that fence.
    #[inline]
    pub fn follow(&self, queue: Id, ticket: Ticket, waits: &mut Waits) -> bool {
        // Within a queue, the barrier that starts a batch does it.
        if ticket.queue() == queue || self.is_done(ticket) {
            return true;
        }
        if let Some(wait) = waits.get_mut(ticket.queue().index()).filter(|_| self.native_waits) {
            *wait = ticket.value().max(*wait);
        }
        self.native_waits
    }

    /// Whether bulk copies have a queue of their own that they can hop to without the host.
    pub fn has_transfer_queue(&self) -> bool {
        self.native_waits && self.list.iter().any(|queue| !queue.info.compute)
    }

    /// The queue for a stream's next batch: that of its `last` one while that runs and is of the
    /// right kind, else the least busy.
    pub fn route(&self, last: Ticket, compute: bool) -> Id {
        let suits = |&id: &Id| self.list[id].info.compute == compute;
        if !self.is_done(last) && suits(&last.queue()) {
            return last.queue();
        }
        self.ids().filter(suits).min_by_key(|&id| self.in_flight(id)).unwrap_or(Id::FIRST)
    }
}
