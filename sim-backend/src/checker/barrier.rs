//! Applies pipeline barriers and events: the order that they give, and the image layouts and queue
//! family owners that they change.

use smallvec::SmallVec;
use tidegate_core::Access;

use super::knowledge::Knowledge;
use super::{Checker, holder};
use crate::finding::Finding;
use crate::memory::Memory;
use crate::position::At;
use crate::recording::{Barrier, Covering, Layout};
use crate::scope::{ALL_STAGES, Dependency, Stage, Usage, first_stages};
use crate::table::Id;

impl Checker {
    pub fn set_event(&mut self, at: At, event: Id, stages: u64) {
        let queue = &self.order.queues[at.queue];
        *self.events.of(event) = queue.event(at.queue, at.position - 1, first_stages(stages));
        *self.setters.of(event) = Some(at.queue);
    }

    /// One command's barriers. With `events`, they wait for those and not for all earlier commands.
    #[inline]
    pub fn barrier(&mut self, at: At, events: &[Id], barriers: &[Barrier], memory: &Memory) {
        let queue = &mut self.order.queues[at.queue];
        if barriers.iter().any(|barrier| barrier.dependency.holds_commands()) {
            queue.last_barrier = at.position;
        }
        let ([], [Barrier { dependency, covering: None }]) = (events, barriers) else {
            return self.several_barriers(at, events, barriers, memory);
        };
        let mut first = queue.before(dependency.first_stages);
        first.extend(at.queue, at.position - 1, dependency.first_stages, dependency.writes);
        queue.complete_barrier(&first, dependency);
    }

    /// The barriers of one command do not chain to each other, so all look back before any acts.
    fn several_barriers(&mut self, at: At, events: &[Id], barriers: &[Barrier], memory: &Memory) {
        let mut awaited = self.order.queues[at.queue].always.clone();
        for &event in events {
            if self.setters.of(event).is_some_and(|setter| setter != at.queue) {
                let rule = "it waits for an event that another queue sets. Use a semaphore";
                self.found.push(Finding::breach("submit", rule).at(at.origin));
            }
            awaited.learn(&self.events.of(event).finished);
            self.order.queues[at.queue].hear(self.events.of(event));
        }
        let look_back = |barrier: &Barrier| {
            let Dependency { first_stages, writes, .. } = self.effective(at, barrier);
            let writes = if barrier.covering.is_some() { 0 } else { writes };
            let (mut first, stages) = match events {
                [] => (self.order.queues[at.queue].before(first_stages), first_stages),
                _ => (awaited.clone(), 0),
            };
            let is_acquire = self.side(at, barrier) == Some(1);
            first.extend(at.queue, at.position - 1, if is_acquire { 0 } else { stages }, writes);
            first
        };
        let firsts: SmallVec<[Knowledge; 4]> = barriers.iter().map(look_back).collect();
        for (barrier, first) in barriers.iter().zip(&firsts) {
            let dependency = self.effective(at, barrier);
            let queue = &mut self.order.queues[at.queue];
            match &barrier.covering {
                None => queue.complete_barrier(first, &dependency),
                Some(covering) => {
                    queue.follow(first, dependency.second_stages, 0);
                    self.cover(at, covering, self.side(at, barrier), (first, &dependency), memory);
                }
            }
        }
    }

    /// 0 if the barrier releases ownership, and 1 if it acquires it.
    fn side(&self, at: At, barrier: &Barrier) -> Option<usize> {
        let families = barrier.covering.as_ref()?.families?;
        families.iter().position(|&family| family == self.families[at.queue])
    }

    /// A release has no destination, and an acquisition follows whatever its queue has waited for.
    fn effective(&self, at: At, barrier: &Barrier) -> Dependency {
        let whole = barrier.dependency;
        match self.side(at, barrier) {
            None => whole,
            Some(0) => Dependency {
                second_stages: Stage::Unnamed.bit(),
                reads: 0,
                to_host: false,
                ..whole
            },
            Some(_) => Dependency { first_stages: ALL_STAGES, writes: 0, ..whole },
        }
    }

    fn cover(
        &mut self,
        at: At,
        covering: &Covering,
        side: Option<usize>,
        (first, dependency): (&Knowledge, &Dependency),
        memory: &Memory,
    ) {
        let Some((resource, place)) = memory.placed(covering.resource) else { return };
        let (range, new) =
            (place.positions(&covering.range), at.deed(Access::Write, Usage::Unstaged));
        let [old_layout, new_layout] = covering.layouts;
        // Both halves of a transfer name the transition, which runs once.
        let changes_layout = old_layout != new_layout && side != Some(1);
        if changes_layout && old_layout != Layout::UNDEFINED {
            self.expect_layout(at, (resource, &place), &covering.range, old_layout, false);
        }
        let (check, reached) = (self.blocks.of(&place), self.order.queues[at.queue].reached());
        if changes_layout && old_layout == Layout::UNDEFINED {
            check.claims.disown(&range);
        }
        let disowned = covering.families.zip(side).filter(|_| resource.exclusive).and_then(
            |(families, side)| match side {
                0 => check
                    .claims
                    .release(&range, families, &new)
                    .filter(|clash| !check.may_be_rewritten(&clash.bytes, &self.order.host)),
                _ => check.claims.acquire(&range, families, &new, reached),
            },
        );
        let mut raced = None;
        if changes_layout {
            check.claims.set_layout(&range, holder(resource, new_layout));
        }
        if changes_layout || side == Some(0) && resource.exclusive {
            raced = check.transition(&range, new, first, dependency);
        } else {
            check.barrier(&range, (at.queue, at.position), first, dependency);
        }
        for clash in raced.into_iter().chain(disowned) {
            self.report(clash, &resource.name(), place.position);
        }
    }
}
