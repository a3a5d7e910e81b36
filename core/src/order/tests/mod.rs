//! The tests of order, and a rig that holds its tables without a device.

mod hazards;
mod lists;
mod streams;

use super::Order;
use super::chain::Chain;
use super::event::Point;
use super::gate::Opener;
use super::log::{Entry, Op, Replay, Use};
use super::ranges::{Query, RangeIndex};
use crate::arena::{Id, Settled, settle_for_test};
use crate::handle::ContextId;
use crate::pool::queue::{Queues, Ticket};
use crate::{Access, Budget, Limits, QueueInfo, StreamDesc};
use std::vec::Vec;

pub(crate) const LIMITS: Limits = Limits { streams: 256, ..Limits::EMBEDDED };

pub(crate) struct Rig {
    pub order: Order,
    pub queues: Queues,
    pub max_bindings: u32,
    /// For each resource, the submission that sets it to zero.
    pub zeroing: Vec<Ticket>,
}

impl Rig {
    pub fn new() -> Settled<Self> {
        Self::with_queues(&[QueueInfo::compute(0)], false)
    }

    pub fn with_queues(queues: &[QueueInfo], native_waits: bool) -> Settled<Self> {
        // Room to spare, so that a wrong size fails only the test of sizes.
        settle_for_test(1 << 20, |carver| Self {
            order: Order::new(carver, &LIMITS, ContextId::unique().unwrap()),
            queues: Queues::new(carver, &LIMITS, queues, native_waits),
            max_bindings: LIMITS.batch_bindings,
            zeroing: Vec::new(),
        })
    }

    pub fn stream(&mut self, priority: i32) -> Id {
        self.order.open_stream(&StreamDesc::new().priority(priority), Budget::DEFAULT).0.id
    }

    pub fn gate(&mut self) -> Point {
        self.order.add_gate("gate", Opener::Program).0.point
    }

    pub fn push(&mut self, stream: Id, op: Op, uses: &[Use]) -> Point {
        self.order.log.start_draft(op, "", uses);
        let id = self.order.keep_draft();
        self.order.append(stream, id, false, &mut false).point
    }

    pub fn work(&mut self, stream: Id) -> Point {
        self.push(stream, Op::Copy, &[])
    }

    pub fn wait(&mut self, stream: Id, target: Point) -> Point {
        self.push(stream, Op::Wait(target), &[])
    }

    pub fn entry(&mut self, point: Point) -> &mut Entry {
        self.order.log.entry_mut(point.slot)
    }

    /// Entries of a list, one for each row of uses.
    pub fn chain(&mut self, rows: &[Vec<Use>]) -> (Chain, Vec<Id>) {
        let (log, mut chain) = (&mut self.order.log, Chain::default());
        let push = |uses: &Vec<Use>| {
            log.start_draft(Op::Copy, "", uses);
            chain.push_draft(log)
        };
        let ids = rows.iter().map(push).collect();
        (chain, ids)
    }

    pub fn replay(&mut self, commands: &[Vec<Use>], summary: &[Vec<Use>]) -> Op {
        let [commands, summary] = [commands, summary].map(|rows| self.chain(rows).0.first());
        Op::Replay(Replay { version: Id::FIRST, commands, summary })
    }

    /// Counts a submission to a queue.
    pub fn occupy(&mut self, queue: usize) -> Ticket {
        let ticket = self.queues.next_ticket(Id::at(queue));
        self.queues.mark_submitted(Id::at(queue));
        ticket
    }

    /// Finishes every submission, and retires nothing.
    pub fn complete(&mut self) {
        for queue in self.queues.ids() {
            (0..self.queues.in_flight(queue)).for_each(|_| self.queues.mark_finished(queue));
        }
    }

    /// Settles the streams that have changed, and retires nothing.
    pub fn settle(&mut self) {
        while let Some(retirement) = self.order.settle_next() {
            self.order.reschedule(&retirement);
        }
    }

    /// Settles and retires as the engine does. Returns the streams that it visited.
    fn retire(&mut self) -> Vec<Id> {
        let mut visited = Vec::new();
        while let Some(mut retirement) = self.order.settle_next() {
            while let Some((id, ran)) = retirement.next(&self.order.log, &self.queues) {
                self.order.release(retirement.stream, id, ran);
            }
            self.order.reschedule(&retirement);
            visited.push(retirement.stream);
        }
        visited
    }

    /// Submits a stream's work up to `point`, which then finishes and retires.
    fn finish(&mut self, point: Point) {
        self.order.mark_submitted(point.stream.unwrap(), Ticket::NONE, Some(point.slot));
        self.retire();
    }
}

pub(crate) fn writing(resource: usize) -> Use {
    Use::new(Id::at(resource), 0..4, Access::Write)
}

#[test]
fn the_arena_is_as_large_as_the_tables() {
    for limits in [LIMITS, Limits::MICROCONTROLLER] {
        let context = ContextId::unique().unwrap();
        crate::arena::assert_takes(Order::arena_bytes(&limits), |carver| {
            Order::new(carver, &limits, context)
        });
    }
}
