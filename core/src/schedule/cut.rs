//! Chooses the stream to submit next, and cuts a batch from the front of its unsubmitted entries.
//!
//! A batch holds entries of one stream, and waits only for work that is already submitted. So
//! whatever is submitted finishes without the host.

use super::lists::Lists;
use crate::arena::Id;
use crate::backend::{Backend, ExternalSemaphore};
use crate::config::Budget;
use crate::memory::resource::{Contents, Resource};
use crate::order::Ledger;
use crate::order::event::Progress;
use crate::order::log::{Entry, Log, Op};
use crate::pool::queue::{Queues, Ticket};
use crate::slab::Slab;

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

/// The next submission of a stream. What it waits for is in [`Queues::waits`].
pub(crate) struct Cut {
    pub stream: Id,
    pub queue: Id,
    pub run: Run,
    /// A replay that comes right after `run`, which then holds only waits.
    pub replay: Option<Id>,
    pub signal: Option<ExternalSemaphore>,
}

pub(crate) struct Cutter<'a, B: Backend> {
    /// Only asked what it has, so that constant answers remove code.
    pub backend: &'a B,
    pub ledger: &'a Ledger,
    pub lists: &'a Lists,
    pub resources: &'a Slab<Resource<B>>,
    pub queues: &'a mut Queues,
    pub max_bindings: u32,
}

impl<B: Backend> Cutter<'_, B> {
    /// The most urgent batch that is wanted and can go now; among equals, the oldest.
    #[inline(never)]
    pub fn next(&mut self) -> Option<Cut> {
        let mut best = None;
        for &id in self.ledger.busy.iter() {
            let stream = &self.ledger.streams[id];
            let Some(cursor) = stream.cursor else { continue };
            let rank = (stream.priority, self.ledger.log[cursor].sequence);
            if rank.1 > stream.wanted || best.is_some_and(|(best, _, _)| best <= rank) {
                continue;
            }
            let lifted = self.lifted_by(id);
            if let Some(queue) = self.open_queue(lifted) {
                best = Some((rank, lifted, queue));
            }
        }
        best.map(|(_, stream, queue)| self.cut(stream, queue))
    }

    #[inline(always)]
    fn has_several_queues(&self) -> bool {
        self.backend.queues().len() > 1
    }

    #[inline(always)]
    fn follow(&mut self, queue: Id, ticket: Ticket) -> bool {
        !self.has_several_queues() || self.queues.follow(queue, ticket)
    }

    /// The stream whose unsubmitted work `stream` stands waiting for.
    fn blocker(&self, stream: Id) -> Option<Id> {
        let Op::Wait(target) = self.ledger.log[self.ledger.streams[stream].cursor?].op else {
            return None;
        };
        target.stream.filter(|_| self.ledger.progress(target) == Progress::Queued)
    }

    /// The stream that goes with the priority of `stream`: itself, or less urgent work in its way.
    fn lifted_by(&self, stream: Id) -> Id {
        let priority = |id| self.ledger.streams[id].priority;
        let first = self.blocker(stream).filter(|&blocker| priority(blocker) > priority(stream));
        core::iter::successors(first, |&id| self.blocker(id)).last().unwrap_or(stream)
    }

    /// The queue that can take the stream's next entry now.
    fn open_queue(&mut self, stream: Id) -> Option<Id> {
        let (log, stream) = (&self.ledger.log, &self.ledger.streams[stream]);
        let cursor = stream.cursor.filter(|&cursor| Some(cursor) != stream.held)?;
        let mut queue = Id::FIRST;
        if self.has_several_queues() {
            let work =
                log.chain(Some(cursor)).map(|id| &log[id]).find(|e| !matches!(e.op, Op::Wait(_)));
            queue = self.queues.route(stream.ticket, !work.is_some_and(|entry| entry.bulk));
        }
        let open = self.queues.list[queue].has_room
            && self.follow(queue, stream.ticket)
            && self.follow_prerequisites(queue, cursor);
        open.then_some(queue)
    }

    /// Makes the batch wait for what an entry needs; false if it cannot go yet.
    #[inline(never)]
    fn follow_prerequisites(&mut self, queue: Id, id: Id) -> bool {
        let entry = &self.ledger.log[id];
        let mut ready = match entry.op {
            Op::Wait(target) => match self.ledger.progress(target) {
                Progress::Complete => true,
                Progress::Submitted(ticket) => self.follow(queue, ticket),
                Progress::Queued | Progress::Failing | Progress::Failed(_) => false,
            },
            _ => true,
        };
        if entry.touches_new && self.has_several_queues() {
            self.lists.for_each_claim(&self.ledger.log, id, |resource, _| {
                if let Contents::Initializing(ticket) = self.resources[resource].contents {
                    ready &= self.queues.follow(queue, ticket);
                }
            });
        }
        ready
    }

    fn cut(&mut self, stream: Id, queue: Id) -> Cut {
        let (ledger, state) = (self.ledger, &self.ledger.streams[stream]);
        if self.has_several_queues() {
            self.queues.waits.fill(0);
            self.queues.follow(queue, state.ticket);
        }
        let compute = self.queues.list[queue].info.compute;
        let mut cut = Cut { stream, queue, run: Run::default(), replay: None, signal: None };
        let mut next = state.cursor;
        while let Some(id) = next {
            let (entry, started) = (&ledger.log[id], cut.run.commands > 0);
            next = entry.next;
            let fits = match entry.op {
                _ if Run::records(entry) => {
                    entry.bulk != compute
                        && cut.run.has_room(entry, state.budget, self.max_bindings)
                }
                // A wait in mid-batch would delay the commands before it.
                Op::Wait(target) => !started || ledger.progress(target) == Progress::Complete,
                Op::Replay(_) => !started && compute,
                _ => true,
            };
            let has_prerequisites = entry.touches_new || matches!(entry.op, Op::Wait(_));
            if !fits || (has_prerequisites && !self.follow_prerequisites(queue, id)) {
                break;
            }
            if let Op::Replay(_) = entry.op {
                cut.replay = Some(id);
                break;
            }
            cut.run.add(id, entry);
            if let Op::Signal(semaphore) = entry.op {
                cut.signal = Some(semaphore);
            }
            if entry.awaited {
                break;
            }
        }
        cut
    }
}
