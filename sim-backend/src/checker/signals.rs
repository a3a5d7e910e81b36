//! Passes on what is known to have finished, from a timeline's signal to the queues and the host
//! that wait for it.

use alloc::collections::VecDeque;

use super::Checker;
use super::knowledge::join;
use super::order::Outlook;
use crate::position::Clock;
use crate::scope::{ALL_STAGES, Point, first_stages, second_stages};
use crate::table::Id;

/// What the host knew when it made a submission.
pub(crate) struct Start(Outlook);

impl Start {
    pub fn known(&self) -> Clock {
        self.0.finished.complete
    }
}

/// The values of one timeline, ascending. Of those that the host has passed, the last stands for all.
#[derive(Default)]
pub(super) struct Signals {
    initial: u64,
    later: VecDeque<(u64, Outlook)>,
}

impl Signals {
    /// The first signal that ends a wait for `value`.
    fn reaching(&self, value: u64) -> Option<&Outlook> {
        let first = self.later.get(self.later.partition_point(|(signalled, _)| *signalled < value));
        first.filter(|_| value > self.initial).map(|(_, signal)| signal)
    }

    fn push(&mut self, value: u64, signal: Outlook, host: &Outlook) {
        while self.later.get(1).is_some_and(|(_, next)| has_passed(&host.reached, &next.reached)) {
            self.later.pop_front();
        }
        if value > self.later.back().map_or(self.initial, |(last, _)| *last) {
            self.later.push_back((value, signal));
        }
    }
}

fn has_passed(reached: &Clock, positions: &Clock) -> bool {
    positions.iter().zip(reached).all(|(position, reached)| position <= reached)
}

impl Checker {
    pub fn reset_timeline(&mut self, timeline: Id, initial: u64) {
        *self.timelines.of(timeline) = Signals { initial, later: VecDeque::new() };
    }

    /// The host makes a submission.
    pub fn submit(&mut self) -> Start {
        Start(self.order.host_signal())
    }

    /// A submission starts. Returns what its first command comes after.
    pub fn start(&mut self, queue: usize, start: &Start, waits: &[Point]) -> Clock {
        let order = &mut self.order.queues[queue];
        order.wait(&start.0, ALL_STAGES);
        for wait in waits {
            if let Some(signal) = self.timelines.of(wait.timeline).reaching(wait.value) {
                order.wait(signal, second_stages(wait.stages));
            }
        }
        order.always.complete
    }

    /// Every command that is still to be checked comes after `settled`.
    pub fn settle(&mut self, settled: Clock) {
        self.settled = settled;
    }

    /// A submission ends at `position`, with its `signals` and then its queue's own `end`.
    pub fn end(&mut self, queue: usize, position: u64, signals: &[Point], end: Point) {
        let (order, host) = (&mut self.order.queues[queue], &self.order.host);
        let earlier = order.signalled.clone();
        for point in signals {
            let mut signal = order.signal(queue, position, first_stages(point.stages));
            order.signalled.learn(&signal.finished);
            signal.finished.learn(&earlier);
            self.timelines.of(point.timeline).push(point.value, signal, host);
        }
        let signal = order.signal(queue, position, ALL_STAGES);
        self.timelines.of(end.timeline).push(end.value, signal, host);
    }

    pub fn signal_from_host(&mut self, timeline: Id, value: u64) {
        let signal = self.order.host_signal();
        self.timelines.of(timeline).push(value, signal, &self.order.host);
    }

    pub fn set_event_from_host(&mut self, event: Id) {
        *self.events.of(event) = self.order.host_signal();
        *self.setters.of(event) = None;
    }

    /// The host has seen a timeline reach `value`.
    pub fn see(&mut self, timeline: Id, value: u64) {
        if let Some(signal) = self.timelines.of(timeline).reaching(value) {
            self.order.host.learn(signal);
        }
    }

    /// Whether that could tell the host anything.
    pub fn is_news(&mut self, timeline: Id, value: u64) -> bool {
        let (signal, known) =
            (self.timelines.of(timeline).reaching(value), &self.order.host.finished);
        signal.is_some_and(|signal| !has_passed(&known.complete, &signal.reached))
    }

    /// The host has seen an event set.
    pub fn see_event(&mut self, event: Id) {
        self.order.host.learn(self.events.of(event));
    }

    /// The host has seen that the device is lost: nothing up to `submitted` will run any more.
    pub fn see_lost(&mut self, submitted: &Clock) {
        join(&mut self.order.host.reached, submitted);
        join(&mut self.order.host.finished.complete, submitted);
    }

    /// What the host knows to have finished.
    pub fn finished(&self) -> &Clock {
        &self.order.host.finished.complete
    }

    /// Whether the host knows that each queue has come as far as `positions`.
    pub fn has_seen(&self, positions: &Clock) -> bool {
        has_passed(&self.order.host.reached, positions)
    }
}
