//! How far each queue has come, and what a new submission must wait for.

use crate::arena::{Carver, Id, Table, table_bytes};
use crate::info::QueueInfo;
use crate::limits::Limits;

/// One submission: its queue, and its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket(u64);

impl Ticket {
    /// A submission that is always finished.
    pub const NONE: Self = Self(0);

    #[inline]
    pub fn queue(self) -> Id {
        Id::at(self.0 as u8 as usize)
    }

    #[inline]
    pub fn value(self) -> u64 {
        self.0 >> 8
    }
}

pub(crate) struct Queue {
    pub info: QueueInfo,
    pub submitted: u64,
    /// The last submission whose fence the host has seen.
    pub completed: u64,
    /// Whether one of its batches and fences is free.
    pub has_room: bool,
}

impl Queue {
    #[inline]
    pub fn in_flight(&self) -> u64 {
        self.submitted - self.completed
    }
}

pub(crate) struct Queues {
    pub list: Table<Queue>,
    /// For each queue, what the batch being cut waits for.
    pub waits: Table<u64>,
    /// Whether the device can wait for another queue by itself.
    native_waits: bool,
}

impl Queues {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        table_bytes::<Queue>(limits.queues as u64) + table_bytes::<u64>(limits.queues as u64)
    }

    pub fn new(
        carver: &mut Carver,
        limits: &Limits,
        queues: &[QueueInfo],
        native_waits: bool,
    ) -> Self {
        let (mut list, mut waits) = (carver.table(limits.queues), carver.table(limits.queues));
        for &info in queues.iter().take(limits.queues as usize) {
            list.push(Queue { info, submitted: 0, completed: 0, has_room: true });
            waits.push(0);
        }
        Self { list, waits, native_waits }
    }

    #[inline]
    pub fn is_done(&self, ticket: Ticket) -> bool {
        ticket.value() <= self.list[ticket.queue()].completed
    }

    pub fn is_idle(&self) -> bool {
        self.list.iter().all(|queue| queue.in_flight() == 0)
    }

    /// The ticket that the next submission to `queue` gets.
    pub fn next_ticket(&self, queue: Id) -> Ticket {
        Ticket((self.list[queue].submitted + 1) << 8 | queue.index() as u64)
    }

    /// Makes the batch being cut for `queue` follow `ticket`; false if it must stay in the log
    /// until the host has seen that fence.
    pub fn follow(&mut self, queue: Id, ticket: Ticket) -> bool {
        // Within a queue, the barrier that starts a batch does it.
        if ticket.queue() == queue || self.is_done(ticket) {
            return true;
        }
        if self.native_waits {
            let wait = &mut self.waits[ticket.queue()];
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
        self.list
            .ids()
            .filter(suits)
            .min_by_key(|&id| self.list[id].in_flight())
            .unwrap_or(Id::FIRST)
    }
}
