//! Chooses the stream to submit next, and cuts a batch from the front of its unsubmitted entries.
//!
//! A batch holds entries of one stream, and waits only for work that is already submitted. So
//! whatever is submitted finishes without the host.

use crate::arena::Id;
use crate::backend::ExternalSemaphore;
use crate::config::Budget;
use crate::order::Order;
use crate::order::event::Progress;
use crate::order::log::{Entry, Log, Op};
use crate::pool::queue::{Queues, Ticket, Waits};

/// How many ready streams are considered for one batch. They always include the six most urgent.
const CANDIDATES: usize = 63;
/// A batch that starts with more waits than this goes to a compute queue, whatever follows them.
const WAITS_SKIPPED: usize = 64;

/// Consecutive entries, of a stream or of a list, that fit one batch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Run {
    pub first: Option<Id>,
    pub last: Option<Id>,
    /// Those that a backend records.
    commands: u32,
    bindings: u32,
    cost_ns: u32,
    pub touches_new: bool,
    pub writes_host: bool,
    pub timed: bool,
}

impl Run {
    /// Whether a batch has anything to record for the entry.
    #[inline]
    pub fn records(entry: &Entry) -> bool {
        entry.op.is_command() || (entry.timing.is_some() && matches!(entry.op, Op::Marker))
    }

    #[inline]
    fn has_room(&self, entry: &Entry, budget: Budget, max_bindings: u32) -> bool {
        self.commands == 0
            || (self.commands < budget.commands
                && self.cost_ns.saturating_add(entry.cost_ns) <= budget.cost_ns
                && self.bindings + u32::from(entry.uses) <= max_bindings)
    }

    #[inline]
    fn add(&mut self, id: Id, entry: &Entry) {
        self.first.get_or_insert(id);
        self.last = Some(id);
        if Self::records(entry) {
            self.timed |= entry.timing.is_some();
            self.commands += 1;
            self.bindings += u32::from(entry.uses);
            self.cost_ns = self.cost_ns.saturating_add(entry.cost_ns);
            self.touches_new |= entry.touches_new;
            self.writes_host |= entry.writes_host;
        }
    }

    pub fn single(id: Id) -> Self {
        Self { first: Some(id), last: Some(id), ..Self::default() }
    }

    /// The batch of a list that starts at `first`.
    pub fn of_list(log: &Log, first: Option<Id>, budget: Budget, max_bindings: u32) -> Self {
        let mut run = Self::default();
        for id in log.chain(first) {
            if !run.has_room(&log[id], budget, max_bindings) {
                break;
            }
            run.add(id, &log[id]);
        }
        run
    }

    #[inline]
    pub fn entries<'a>(&self, log: &'a Log) -> impl Iterator<Item = (Id, &'a Entry)> + use<'a> {
        let (mut next, last) = (self.first, self.last);
        core::iter::from_fn(move || {
            let (id, entry) = (next?, &log[next?]);
            next = if next == last { None } else { entry.next };
            Some((id, entry))
        })
    }
}

/// The next submission of a stream.
pub(crate) struct Cut {
    pub stream: Id,
    pub queue: Id,
    pub run: Run,
    /// A replay that comes right after `run`, which then holds only waits.
    pub replay: Option<Id>,
    pub waits: Waits,
    pub signal: Option<ExternalSemaphore>,
}

pub(crate) struct Cutter<'a, SeveralQueues> {
    pub order: &'a Order,
    pub queues: &'a Queues,
    /// The submission that sets a new resource to zero, until it has finished.
    pub zeroed_by: &'a dyn Fn(Id) -> Option<Ticket>,
    /// With one queue there is nothing to choose or to wait for. A constant answer removes that code.
    pub has_several_queues: SeveralQueues,
    pub max_bindings: u32,
}

impl<SeveralQueues: Fn() -> bool> Cutter<'_, SeveralQueues> {
    /// The most urgent batch that is wanted and can go now; among equals, the oldest.
    #[inline]
    pub fn next(&self) -> Option<Cut> {
        let mut best = None;
        for &(rank, stream) in self.order.ready_streams().iter().take(CANDIDATES) {
            if best.is_some_and(|(best, _, _)| best <= rank) {
                continue;
            }
            let lifted = self.lifted_by(stream);
            if let Some(queue) = self.open_queue(lifted) {
                best = Some((rank, lifted, queue));
            }
        }
        best.map(|(_, stream, queue)| self.cut(stream, queue))
    }

    /// Makes a batch on `queue` follow `ticket`; false if it cannot go yet.
    #[inline]
    fn follow(&self, queue: Id, ticket: Ticket, waits: &mut Waits) -> bool {
        !(self.has_several_queues)() || self.queues.follow(queue, ticket, waits)
    }

    #[inline]
    fn waits_for_pin(&self, _entry: Id) -> bool {
        #[cfg(feature = "alloc")]
        return self.order.waits_for_pin(_entry);
        #[cfg(not(feature = "alloc"))]
        false
    }

    /// The stream whose unsubmitted work `stream` stands waiting for.
    fn blocker(&self, stream: Id) -> Option<Id> {
        let Op::Wait(target) = self.order.log()[self.order.stream(stream).cursor?].op else {
            return None;
        };
        target.stream.filter(|_| self.order.progress(target) == Progress::Queued)
    }

    /// The stream that goes with the priority of `stream`: itself, or less urgent work in its way.
    fn lifted_by(&self, stream: Id) -> Id {
        let priority = |id| self.order.stream(id).priority;
        let first = self.blocker(stream).filter(|&blocker| priority(blocker) > priority(stream));
        core::iter::successors(first, |&id| self.blocker(id)).last().unwrap_or(stream)
    }

    /// The queue that can take the stream's next entry now.
    fn open_queue(&self, stream: Id) -> Option<Id> {
        let (log, stream) = (self.order.log(), self.order.stream(stream));
        let (cursor, mut queue, waits) = (stream.cursor?, Id::FIRST, &mut Waits::default());
        if (self.has_several_queues)() {
            let mut entries = log.chain(Some(cursor)).take(WAITS_SKIPPED).map(|id| &log[id]);
            let work = entries.find(|entry| !matches!(entry.op, Op::Wait(_)));
            queue = self.queues.route(stream.ticket, !work.is_some_and(|entry| entry.bulk));
        }
        let open = self.queues.has_room(queue)
            && !self.waits_for_pin(cursor)
            && self.follow(queue, stream.ticket, waits)
            && self.follow_prerequisites(queue, cursor, waits);
        open.then_some(queue)
    }

    /// Makes the batch wait for what an entry needs; false if it cannot go yet.
    #[inline(never)]
    fn follow_prerequisites(&self, queue: Id, id: Id, waits: &mut Waits) -> bool {
        let (log, entry) = (self.order.log(), &self.order.log()[id]);
        if let Op::Wait(target) = entry.op {
            return match self.order.progress(target) {
                Progress::Complete => true,
                Progress::Submitted(ticket) => self.follow(queue, ticket, waits),
                Progress::Queued | Progress::Failing | Progress::Failed(_) => false,
            };
        }
        let must_wait = |resource, _: &_| {
            (self.zeroed_by)(resource).is_some_and(|zeroing| !self.follow(queue, zeroing, waits))
        };
        !(entry.touches_new && (self.has_several_queues)() && log.visit_claims(id, must_wait))
    }

    fn cut(&self, stream: Id, queue: Id) -> Cut {
        let (log, state) = (self.order.log(), self.order.stream(stream));
        let (mut run, mut waits) = (Run::default(), Waits::default());
        self.follow(queue, state.ticket, &mut waits);
        let (compute, mut replay, mut signal) = (self.queues.info(queue).compute, None, None);
        let mut next = state.cursor;
        while let Some(id) = next {
            let (entry, started) = (&log[id], run.commands > 0);
            next = entry.next;
            let fits = match entry.op {
                _ if Run::records(entry) => {
                    entry.bulk != compute && run.has_room(entry, state.budget, self.max_bindings)
                }
                // A wait in mid-batch would delay the commands before it.
                Op::Wait(target) => !started || self.order.progress(target) == Progress::Complete,
                Op::Replay(_) => !started && compute,
                _ => true,
            };
            let has_prerequisites = entry.touches_new || matches!(entry.op, Op::Wait(_));
            if !fits
                || self.waits_for_pin(id)
                || (has_prerequisites && !self.follow_prerequisites(queue, id, &mut waits))
            {
                break;
            }
            if let Op::Replay(_) = entry.op {
                replay = Some(id);
                break;
            }
            run.add(id, entry);
            if entry.awaited {
                // A signal is always awaited, so it ends its batch.
                if let Op::Signal(semaphore) = entry.op {
                    signal = Some(semaphore);
                }
                break;
            }
        }
        Cut { stream, queue, run, replay, waits, signal }
    }
}

#[cfg(test)]
mod tests;
