//! Takes the queues' steps: starts submissions, runs their commands, and signals their ends.

use alloc::format;
use tidegate_core::backend::Origin;
use tidegate_core::{Error, ErrorKind};

use super::queues::{Pending, Queues, Step};
use super::sync::Query;
use super::{Device, Footprint, Layout, Point};
use crate::choice::HOST;
use crate::finding::{Finding, FindingKind};
use crate::position::At;
use crate::recording::{Action, Fill, QueryCopy, Recording};
use crate::text::Printable;

const TRANSFER_NS: u64 = 200;
const BYTES_PER_NS: u64 = 32;

/// When a command ran, in virtual time.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// The command.
    pub origin: Origin,
    /// The position of its queue in the profile.
    pub queue: usize,
    /// Its start.
    pub start_ns: u64,
    /// Its duration.
    pub took_ns: u64,
}

impl Device {
    /// Takes the steps that are due, until none is or the host, when it `may_leave`, is chosen.
    pub(super) fn run_due(&mut self, may_leave: impl Fn(&Queues) -> bool) {
        if self.footprint == Footprint::Touched {
            self.checker.settle(self.queues.settled(self.checker.finished()));
        }
        while let Some((party, is_alone)) =
            self.queues.choose(self.now_ns, &mut self.chooser, &may_leave)
        {
            if party == HOST {
                return;
            }
            self.step(party);
            while is_alone && self.queues.runs_on(party, self.now_ns) {
                self.step(party);
            }
        }
        self.meet_doom();
    }

    fn meet_doom(&mut self) {
        let Some((_, hung)) = self.queues.doom.filter(|&(at_ns, _)| at_ns <= self.now_ns) else {
            return;
        };
        let text = match hung {
            Some(origin) => {
                let message = format!("`{}` never ends", origin.label.printable());
                self.report(Finding::new(FindingKind::Stall, message).at(origin));
                "the device was lost to a kernel that never ends"
            }
            None => "the device was lost: a submission ran past the watchdog's {allowed} ns",
        };
        let watchdog_ns = self.settings.profile.watchdog_ns.unwrap_or(0);
        self.lose(
            Error::new(ErrorKind::DeviceLost, text).with_code(-4).with_amounts(0, watchdog_ns),
        );
    }

    fn step(&mut self, queue: usize) {
        let Some(step) = self.queues.take_step(queue, &mut self.chooser) else { return };
        let state = &mut self.queues.list[queue];
        let (index, turn, delay_ns) = match step {
            Step::Fixed { index, .. } => (index, 0, 0),
            Step::Free { index, value, delay_ns, .. } => {
                (index, (value - state.oldest()) as usize, delay_ns)
            }
            Step::Start { .. } => {
                if let Some(Pending { start: Some(start), waits, .. }) = state.pending.front() {
                    self.checker.start(queue, start, waits);
                }
                return self.queues.charge(queue, self.settings.profile.watchdog_ns);
            }
            Step::Signal => return self.end_submission(queue),
        };
        let Pending { recording, position, .. } = &state.pending[turn];
        let (recording, position) = (recording.clone(), position + index as u64 + 1);
        let (action, origin) = &recording.commands[index];
        let at = At { queue, position, origin: *origin };
        if self.footprint == Footprint::Touched {
            self.check(&recording, action, at);
        }
        if let Step::Fixed { .. } = step {
            self.run_fixed(&recording, action, at);
            return self.mirror_transfer(&recording, action);
        }
        let took_ns = self.run_free(&recording, action, at, turn).saturating_add(delay_ns);
        self.mirror_transfer(&recording, action);
        if let Some(spans) = &mut self.spans {
            let state = &self.queues.list[queue];
            let owed = state.pending.iter().map(|pending| pending.time.owed_ns);
            let start_ns = owed.fold(state.free_at_ns, u64::saturating_add);
            spans.push(Span { origin: *origin, queue, start_ns, took_ns });
        }
        self.queues.list[queue].pending[turn].time.owe(took_ns, *origin);
        self.queues.charge(queue, self.settings.profile.watchdog_ns);
    }

    fn end_submission(&mut self, queue: usize) {
        let state = &mut self.queues.list[queue];
        let (end, at_ns) = (Point::new(state.timeline, state.oldest()), state.free_at_ns);
        let Some(pending) = state.pending.pop_front() else { return };
        if self.footprint == Footprint::Touched {
            let position = pending.position + pending.recording.commands.len() as u64 + 1;
            self.checker.end(queue, position, &pending.signals, end);
        }
        for point in pending.signals.iter().chain([&end]) {
            if let Some(timeline) = self.queues.timelines.get_mut(point.timeline) {
                timeline.raise(point.value, at_ns);
            }
        }
        self.fruitless_ns = 0;
    }

    /// Runs a fill, copy or dispatch of the queue's submission `turn`, and returns how long it takes.
    fn run_free(&mut self, recording: &Recording, action: &Action, at: At, turn: usize) -> u64 {
        let declared_ns = self.declared_ns(at.origin.label);
        let bytes = match *action {
            Action::Dispatch { ref dispatch, ref push, ref bindings } => {
                let (push, bindings) =
                    (&recording.data[push.clone()], &recording.bindings[bindings.clone()]);
                return self
                    .dispatch(dispatch, push, bindings, (at, turn), declared_ns)
                    .unwrap_or(0);
            }
            Action::Fill { resource, ref range, kind: Fill::Discard, .. } => {
                self.memory.discard_range(resource, range);
                0
            }
            Action::Fill { resource, ref range, ref pattern, .. } => {
                self.memory.fill(resource, range, &recording.data[pattern.clone()]);
                range.end - range.start
            }
            Action::Copy { ref from, ref to, extent } => {
                self.memory.copy(from, to, extent).map_or(0, |()| extent.iter().product())
            }
            _ => 0,
        };
        declared_ns.unwrap_or(TRANSFER_NS + bytes / BYTES_PER_NS)
    }

    fn run_fixed(&mut self, recording: &Recording, action: &Action, at: At) {
        let at_ns = self.queues.list[at.queue].free_at_ns;
        match *action {
            Action::Barrier { ref barriers, .. } => {
                for barrier in &recording.barriers[barriers.clone()] {
                    if barrier.dependency.holds_commands() {
                        self.queues.list[at.queue].barrier_position = at.position - 1;
                    }
                    let Some(covering) = &barrier.covering else { continue };
                    let [old, new] = covering.layouts;
                    let family = self.settings.profile.queues[at.queue].family;
                    let acquires = covering.families.is_some_and(|[_, to]| to == family);
                    if old == Layout::UNDEFINED && new != old && !acquires {
                        self.memory.discard_range(covering.resource, &covering.range);
                    }
                }
            }
            Action::SetEvent(event, stages) => {
                if let Some(event) = self.queues.events.get_mut(event) {
                    event.set_ns = stages.map(|_| event.set_ns.unwrap_or(at_ns));
                }
            }
            Action::ResetQueries(pool, ref queries) => self.reset_queries(pool, queries.clone()),
            Action::Timestamp(pool, index) => {
                let ticks = self.ticks(at_ns);
                let Some(pool) = self.queries.get_mut(pool) else { return };
                match pool.queries.get_mut(index as usize) {
                    Some(query @ Query::Reset) => *query = Query::Written(ticks),
                    _ => {
                        let rule = format!("timestamp {index} is written without a reset");
                        self.report(Finding::breach("submit", rule).at(at.origin));
                    }
                }
            }
            Action::CopyQueries(ref copy) => self.copy_queries(copy),
            Action::Fill { .. } | Action::Copy { .. } | Action::Dispatch { .. } => {}
        }
    }

    fn copy_queries(&mut self, copy: &QueryCopy) {
        let width = if copy.wide { 8 } else { 4 };
        for (query, row) in copy.queries.clone().zip(copy.to.rows(copy.extent())) {
            let ticks = self.query(copy.pool, query);
            let availability = copy.with_availability.then_some(u64::from(ticks.is_some()));
            for (start, value) in [(row.start, ticks), (row.start + width, availability)] {
                if let Some(value) = value {
                    self.memory.fill(
                        copy.to.resource,
                        &(start..start + width),
                        &value.to_le_bytes(),
                    );
                }
            }
        }
    }
}
