//! Submission: notes what the commands keep in use, and hands them to their queue.

use alloc::{boxed::Box, format, sync::Arc};
use tidegate_core::Access;
use tidegate_core::backend::Origin;

use super::queues::{Pending, Step};
use super::{Device, Footprint, Point};
use crate::finding::{Finding, FindingKind};
use crate::memory::Kind;
use crate::position::At;
use crate::recording::{Action, Fill, Reach, Recording};
use crate::text::Printable;

const SUBMIT_NS: u64 = 1_000;
/// Room for the steps of a short submission.
const FIRST_STEPS: usize = 16;

impl Device {
    /// Submits a recording to the profile's queue of index `queue`, and returns the point at which it
    /// has ended. Waits hold for later submissions too, and signals cover earlier ones.
    ///
    /// With [`Footprint::Declared`], the signal that each wait is for must have been submitted.
    ///
    /// # Panics
    /// If there is no such queue.
    pub fn submit(
        &mut self,
        queue: usize,
        waits: &[Point],
        recording: Arc<Recording>,
        signals: &[Point],
    ) -> Point {
        if !self.mirrors.is_empty() {
            self.watch(&recording);
        }
        let (start, position) = (self.checker.submit(), self.queues.positions[queue]);
        let last = position + recording.commands.len() as u64 + 1;
        let checks_now = self.footprint == Footprint::Declared;
        let mut known = start.known();
        if checks_now {
            self.checker.settle(known);
            known = self.checker.start(queue, &start, waits);
        }
        let state = &mut self.queues.list[queue];
        state.submitted += 1;
        let end = Point::new(state.timeline, state.submitted);
        state.steps.reserve(FIRST_STEPS);
        // A checker that hears commands as they run must first hear their submission start.
        state.steps.push_back(Step::Start { holds: !waits.is_empty() || !checks_now });
        for (index, (action, origin)) in recording.commands.iter().enumerate() {
            let at = At { queue, position: position + index as u64 + 1, origin: *origin };
            let step = self.admit(&recording, (index, action), at, end.value);
            self.queues.list[queue].steps.push_back(step);
            if checks_now {
                self.check(&recording, action, at);
            }
        }
        if checks_now {
            self.checker.end(queue, last, signals, end);
        }
        for point in waits.iter().chain(signals) {
            if let Some(timeline) = self.queues.timelines.get_mut(point.timeline) {
                timeline.last_use.set(At { queue, position: last, origin: Origin::default() });
            }
        }
        self.queues.positions[queue] = last;
        self.counters.submits += 1;
        self.counters.queue_waits += waits.len() as u64;
        self.now_ns = self.now_ns.saturating_add(SUBMIT_NS);
        let state = &mut self.queues.list[queue];
        state.steps.push_back(Step::Signal);
        state.pending.push_back(Pending {
            recording,
            waits: waits.into(),
            signals: signals.into(),
            start: (!checks_now).then(|| Box::new(start)),
            known,
            position,
            submitted_ns: self.now_ns,
            time: Default::default(),
        });
        if self.lost.is_some() {
            self.queues.abandon();
        }
        end
    }

    /// Counts a command, marks what it uses, and gives its step in submission `value`.
    #[inline]
    fn admit(
        &mut self,
        recording: &Recording,
        (index, action): (usize, &Action),
        at: At,
        value: u64,
    ) -> Step {
        let (mut is_live, mut shares) = (true, false);
        let mut mark = |resource| match self.memory.placed_mut(resource) {
            Some((resource, _, block)) => {
                resource.last_use.set(at);
                block.last_use.set(at);
            }
            None => is_live = false,
        };
        recording.ranges(action, |reach, _| {
            shares |= reach.access == Access::Shared;
            mark(reach.resource);
        });
        let mut step = Step::Fixed { index, awaits_events: false };
        let mut other = Some(());
        match action {
            Action::Barrier { events, barriers } => {
                let barriers = &recording.barriers[barriers.clone()];
                barriers.iter().flat_map(|it| &it.covering).for_each(|it| mark(it.resource));
                let any = |wanted: fn(&super::Dependency) -> bool| {
                    u64::from(barriers.iter().any(|barrier| wanted(&barrier.dependency)))
                };
                self.counters.barriers += any(|dependency| dependency.holds_commands());
                self.counters.host_barriers += any(|dependency| dependency.to_host);
                other = recording.events[events.clone()].iter().try_for_each(|&event| {
                    self.queues.events.get_mut(event).map(|event| event.last_use.set(at))
                });
                step = Step::Fixed { index, awaits_events: !events.is_empty() };
            }
            Action::Dispatch { dispatch, .. } => {
                self.counters.dispatches += 1;
                match self.kernels.get_mut(dispatch.kernel) {
                    Some(kernel) => kernel.last_use.set(at),
                    None => self.checker.found.push(destroyed("a kernel", at.origin)),
                }
                let delay_ns = self.settings.faults.dispatch_delay_ns(&mut self.chooser);
                step = Step::Free { index, value, delay_ns, shares };
            }
            Action::Fill { .. } | Action::Copy { .. } => {
                self.counters.transfers += 1;
                step = Step::Free { index, value, delay_ns: 0, shares };
            }
            Action::SetEvent(event, _) => {
                other = self.queues.events.get_mut(*event).map(|event| event.last_use.set(at));
            }
            Action::ResetQueries(pool, _)
            | Action::Timestamp(pool, _)
            | Action::CopyQueries(super::QueryCopy { pool, .. }) => {
                other = self.queries.get_mut(*pool).map(|pool| pool.last_use.set(at));
            }
        }
        if !is_live {
            self.report(destroyed("a buffer or image", at.origin));
        }
        if other.is_none() {
            self.report(destroyed("an event or query pool", at.origin));
        }
        step
    }

    /// Tells the checker of a command. Of a dispatch's bindings it may hear later what was touched.
    #[inline]
    pub(super) fn check(&mut self, recording: &Recording, action: &Action, at: At) {
        match action {
            Action::Barrier { events, barriers } => {
                let events = &recording.events[events.clone()];
                self.checker.barrier(
                    at,
                    events,
                    &recording.barriers[barriers.clone()],
                    &self.memory,
                );
            }
            // Setting an event that is set does nothing.
            &Action::SetEvent(id, Some(stages)) => {
                let is_new = self.queues.events.get(id).map(|event| event.set_ns.is_none());
                if is_new.is_some_and(|is_new| is_new || self.footprint == Footprint::Declared) {
                    self.checker.set_event(at, id, stages);
                }
            }
            _ => recording.ranges(action, |reach, is_binding| {
                let Reach { resource, range, access, usage, layout } = reach;
                let Some((resource, place)) = self.memory.placed(resource) else { return };
                if resource.kind != Kind::Buffer {
                    let initializes = matches!(action, Action::Fill { kind: Fill::Initialize, .. });
                    self.checker.expect_layout(at, (resource, &place), &range, layout, initializes);
                }
                if !is_binding || self.footprint == Footprint::Declared {
                    self.checker.access(at, (resource, &place), &range, access, usage);
                }
            }),
        }
    }
}

fn destroyed(what: &str, by: Origin) -> Finding {
    let message = format!("`{}` is submitted with {what} that was destroyed", by.label.printable());
    Finding::new(FindingKind::UseAfterFree, message).at(by)
}
