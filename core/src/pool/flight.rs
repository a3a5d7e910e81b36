//! The batches and fences of each queue: `Idle`, `Pending` once submitted, then `Idle` again.
//!
//! A flight is used again only after its fence has signalled and no thread sleeps on it. A failed
//! recording or submit leaves it `Idle`, with its objects.

use crate::arena::{Carver, Id, Table, table_bytes};
use crate::backend::Backend;
use crate::limits::Limits;
use core::num::NonZeroU64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Idle,
    Pending { value: NonZeroU64 },
}

impl Phase {
    /// Submissions are numbered from 1.
    fn of(value: u64) -> Self {
        Self::Pending { value: NonZeroU64::new(value).unwrap_or(NonZeroU64::MAX) }
    }
}

pub(crate) struct Flight<B: Backend> {
    /// Both are created on first use and kept: that costs up to half a millisecond.
    pub batch: Option<B::Batch>,
    pub fence: Option<B::Fence>,
    /// The timing records whose timestamps the batch writes.
    pub timed: Option<Id>,
    /// The record of the replay that the batch is part of, and how many commands it times.
    pub timed_replay: Option<(Id, u32)>,
    /// Threads that sleep on the fence.
    pub pins: u32,
    phase: Phase,
}

impl<B: Backend> Flight<B> {
    pub fn take_off(&mut self, value: u64) {
        self.phase = Phase::of(value);
    }

    pub fn land(&mut self) {
        self.phase = Phase::Idle;
    }
}

pub(crate) struct Flights<B: Backend> {
    pub list: Table<Flight<B>>,
    per_queue: usize,
}

impl<B: Backend> Flights<B> {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        table_bytes::<Flight<B>>((limits.queues * limits.batches_in_flight) as u64)
    }

    pub fn new(carver: &mut Carver, limits: &Limits, queues: usize) -> Self {
        let mut list = carver.table(limits.queues * limits.batches_in_flight);
        let per_queue = limits.batches_in_flight as usize;
        for _ in 0..queues * per_queue {
            list.push(Flight {
                batch: None,
                fence: None,
                timed: None,
                timed_replay: None,
                pins: 0,
                phase: Phase::Idle,
            });
        }
        Self { list, per_queue }
    }

    pub fn of_queue(&self, queue: Id) -> impl Iterator<Item = Id> + use<B> {
        let first = queue.index() * self.per_queue;
        (first..first + self.per_queue).map(Id::at)
    }

    /// The first flight that can be used, so that a light load creates few objects.
    pub fn free(&self, queue: Id) -> Option<Id> {
        self.of_queue(queue)
            .find(|&id| self.list[id].phase == Phase::Idle && self.list[id].pins == 0)
    }

    /// The flight that carries submission `value`, while it is pending.
    pub fn pending(&self, queue: Id, value: u64) -> Option<Id> {
        self.of_queue(queue).find(|&id| self.list[id].phase == Phase::of(value))
    }
}
