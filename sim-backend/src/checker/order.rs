//! What barriers, events, semaphores and fences have ordered, for each queue and for the host.
//!
//! It hears a queue's barriers, waits and signals in the queue's order, and a signal before each
//! wait for it. The commands between two barriers may come in any order.

use alloc::{boxed::Box, vec::Vec};

use super::knowledge::{Knowledge, join};
use crate::choice::{HOST, bits};
use crate::position::Clock;
use crate::scope::{self, ALL_READS, ALL_STAGES, ALL_WRITES, Dependency, READS, STAGES, Usage};

/// What a signal passes on, and what the host has learned from signals.
#[derive(Clone, Default)]
pub(crate) struct Outlook {
    pub finished: Knowledge,
    /// What a barrier has made available to the host.
    pub published: Knowledge,
    /// How far each queue has come, whatever the stages. Objects are in use until then.
    pub reached: Clock,
}

impl Outlook {
    pub fn learn(&mut self, other: &Self) {
        self.finished.learn(&other.finished);
        self.published.learn(&other.published);
        join(&mut self.reached, &other.reached);
    }
}

/// What only some of a queue's later commands may rely on.
#[derive(Default)]
struct Narrow {
    /// By stage: what comes before it.
    after: [Knowledge; STAGES],
    /// By reading usage: what was available when writes were last made visible to it.
    sees: [Knowledge; READS],
}

#[derive(Default)]
pub(crate) struct QueueOrder {
    /// What every later command comes after, and sees.
    pub always: Knowledge,
    narrow: Option<Box<Narrow>>,
    /// What anything later comes after, in whichever stage.
    any: Outlook,
    /// What earlier signals have passed on, which each later one does too.
    pub signalled: Knowledge,
    /// The position of the last barrier that holds any command.
    pub last_barrier: u64,
}

impl QueueOrder {
    /// Beyond [`Self::always`]: what a command in the stage of `usage` comes after.
    pub fn after(&self, usage: Usage) -> Option<&Knowledge> {
        Some(&self.narrow.as_ref()?.after[usage.stage() as usize])
    }

    /// Beyond [`Self::always`]: the writes that are visible to `read`, if they are available in it.
    pub fn sees(&self, read: Usage) -> Option<&Knowledge> {
        self.narrow.as_ref()?.sees.get(read as usize)
    }

    pub fn reached(&self) -> &Clock {
        &self.any.reached
    }

    /// What a dependency with these source stages chains to.
    #[inline]
    pub fn before(&self, stages: u8) -> Knowledge {
        if stages == ALL_STAGES {
            return self.any.finished.clone();
        }
        let mut first = self.always.clone();
        if let Some(narrow) = &self.narrow {
            bits(stages.into()).for_each(|stage| first.learn(&narrow.after[stage]));
        }
        first
    }

    /// Orders later commands in `stages` after `first`, and makes its writes visible to `reads`.
    #[inline]
    pub fn follow(&mut self, first: &Knowledge, stages: u8, reads: u8) {
        self.any.finished.learn(first);
        if stages == ALL_STAGES && reads == ALL_READS {
            self.always.learn(first);
        } else if stages != scope::Stage::Unnamed.bit() {
            let narrow = self.narrow.get_or_insert_default();
            bits(stages.into()).for_each(|stage| narrow.after[stage].learn(first));
            bits(reads.into()).for_each(|read| narrow.sees[read].learn(first));
        }
    }

    /// The second half of a barrier over all memory.
    #[inline]
    pub fn complete_barrier(&mut self, first: &Knowledge, dependency: &Dependency) {
        self.follow(first, dependency.second_stages, dependency.reads);
        if dependency.to_host {
            self.any.published.learn(first);
        }
    }

    /// A semaphore wait, or with every stage a submission's start. It holds for later ones too.
    pub fn wait(&mut self, signal: &Outlook, stages: u8) {
        let reads = if stages == ALL_STAGES { ALL_READS } else { scope::usages(stages, u64::MAX) };
        self.follow(&signal.finished, stages, reads & ALL_READS);
        self.hear(signal);
    }

    /// Takes over what a signal tells the host.
    pub fn hear(&mut self, signal: &Outlook) {
        self.any.published.learn(&signal.published);
        join(&mut self.any.reached, &signal.reached);
    }

    /// What setting an event passes on, at `position` of `lane`: it makes no write available.
    pub fn event(&self, lane: usize, position: u64, stages: u8) -> Outlook {
        self.outlook(lane, position, stages, 0)
    }

    /// What signalling a semaphore or fence passes on.
    pub fn signal(&self, lane: usize, position: u64, stages: u8) -> Outlook {
        self.outlook(lane, position, stages, ALL_WRITES)
    }

    fn outlook(&self, lane: usize, position: u64, stages: u8, writes: u8) -> Outlook {
        let (mut finished, mut reached) = (self.before(stages), self.any.reached);
        finished.extend(lane, position, stages, writes);
        reached[lane] = position;
        Outlook { finished, published: self.any.published.clone(), reached }
    }
}

pub(crate) struct Order {
    pub queues: Vec<QueueOrder>,
    /// What any of the host's threads has learned.
    pub host: Outlook,
}

impl Order {
    pub fn new(queues: usize) -> Self {
        let queues = (0..queues).map(|_| QueueOrder::default()).collect();
        Self { queues, host: Outlook::default() }
    }

    /// The position of what the host does now: after all that it has passed on.
    pub fn host_position(&self) -> u64 {
        self.host.finished.complete[HOST] + 1
    }

    /// What the host passes on by a submission or a signal, its own accesses so far included.
    pub fn host_signal(&mut self) -> Outlook {
        self.host.finished.complete[HOST] += 1;
        self.host.clone()
    }
}
