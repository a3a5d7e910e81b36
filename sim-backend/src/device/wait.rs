//! The host's polls and waits. Each moves virtual time, so every loop over them ends.
//!
//! They only let work run. What the host has thereby learned, its owner says with [`Device::see`].

use alloc::{format, string::String, vec::Vec};

use super::queues::{Queues, Step};
use super::{Device, Point};
use crate::finding::{Finding, FindingKind};
use crate::table::Id;

/// What a poll takes. Fruitless polls grow to the second figure, so that polling loops stay short.
const POLL_NS: (u64, u64) = (20_000, 100_000);

/// Running ahead stops at a command that takes this long, so that a short wait for it times out.
const SLOW_NS: u64 = 10_000_000;

/// How a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waited {
    /// What it waited for has happened.
    Done,
    /// Its time is up.
    TimedOut,
    /// The device has nothing left that it can run: it is lost, or only the host can end the wait.
    Stuck,
}

impl Device {
    /// Lets virtual time pass, and runs all work that falls in it.
    pub fn sleep(&mut self, duration_ns: u64) {
        self.now_ns = self.now_ns.saturating_add(duration_ns);
        self.run_due(|_| false);
    }

    /// Lets the time of one poll pass.
    pub fn poll(&mut self) {
        self.counters.polls += 1;
        self.scan_before_running();
        let poll_ns = POLL_NS.0 + self.fruitless_ns;
        self.fruitless_ns = POLL_NS.1.min(poll_ns + poll_ns / 64) - POLL_NS.0;
        self.now_ns = self.now_ns.saturating_add(poll_ns);
        self.run_due(|_| true);
    }

    /// A command could otherwise overwrite the trace of the host's early write.
    #[inline]
    fn scan_before_running(&mut self) {
        let queues = &self.queues;
        if !self.mirrors.is_empty() && queues.has_commands() && queues.next_event_ns().is_some() {
            self.scan_watched();
        }
    }

    fn run_until(&mut self, deadline_ns: u64, done: impl Fn(&Queues) -> bool) -> Waited {
        loop {
            self.run_due(&done);
            let next_ns = match self.queues.next_event_ns() {
                _ if done(&self.queues) => return Waited::Done,
                None => return Waited::Stuck,
                Some(_) if self.now_ns >= deadline_ns => return Waited::TimedOut,
                Some(next_ns) => next_ns,
            };
            // Overshooting lets work that ends at about the same time finish in either order.
            self.now_ns = next_ns.saturating_add(POLL_NS.0).clamp(self.now_ns, deadline_ns);
        }
    }

    /// Runs until `all` of `points` are reached, or else any; `u64::MAX` means no timeout.
    pub fn wait(&mut self, points: &[Point], all: bool, timeout_ns: u64) -> Waited {
        self.scan_before_running();
        self.run_until(self.now_ns.saturating_add(timeout_ns.max(1)), |queues| {
            let is_reached = |point| queues.reached_ns(point).is_some();
            if all { points.iter().all(is_reached) } else { points.iter().any(is_reached) }
        })
    }

    /// When the device next has something to do.
    pub fn next_event_ns(&self) -> Option<u64> {
        self.queues.next_event_ns()
    }

    /// Runs all that can run.
    pub fn run_to_end(&mut self) {
        self.run_until(u64::MAX, |_| false);
    }

    /// Runs the next commands, however slow. False if none can run.
    pub fn run_next(&mut self) -> bool {
        let next_ns = self.queues.next_event_ns().filter(|_| self.queues.has_commands());
        next_ns.inspect(|next_ns| self.sleep(next_ns.saturating_sub(self.now_ns))).is_some()
    }

    /// Runs every command that can run, so that the checker knows what they touch before the host
    /// goes on. It waits for no slow command, and the last signal of each queue may still be to come.
    pub fn run_ahead(&mut self) {
        let is_near = |device: &Self| {
            let next_ns = device.queues.next_event_ns().filter(|_| device.queues.has_commands());
            next_ns.filter(|next_ns| next_ns.saturating_sub(device.now_ns) < SLOW_NS)
        };
        while let Some(next_ns) = is_near(self) {
            self.now_ns = self.now_ns.max(next_ns.saturating_add(POLL_NS.0));
            self.run_due(|queues| !queues.has_commands());
        }
    }

    /// The end of the last submission to a queue: what `vkQueueWaitIdle` waits for.
    pub fn last_point(&self, queue: usize) -> Point {
        let queue = &self.queues.list[queue];
        Point::new(queue.timeline, queue.submitted)
    }

    /// Whether a timeline has reached `point`.
    pub fn is_reached(&self, point: &Point) -> bool {
        self.queues.reached_ns(point).is_some()
    }

    /// Whether the submission that ends at `point` of a queue has begun to run.
    pub fn has_started(&self, queue: usize, point: &Point) -> bool {
        let next = self.queues.list[queue].steps.front();
        let running = !matches!(next, None | Some(Step::Start { .. }));
        self.value(point.timeline) + u64::from(running) >= point.value
    }

    /// The host learns that `point` is reached, if it is, or that the device is lost. From then on
    /// every thread may rely on it.
    pub fn see(&mut self, point: &Point) {
        if self.queues.timelines.get(point.timeline).is_none() {
            return;
        }
        let is_over = self.lost.is_some() || self.is_reached(point);
        if is_over && self.mirrors.is_empty() {
            self.checker.see(point.timeline, point.value);
        } else if is_over && self.checker.is_news(point.timeline, point.value) {
            self.scan_watched();
            self.checker.see(point.timeline, point.value);
            self.reveal();
        }
        if self.lost.is_some() {
            self.checker.see_lost(&self.queues.positions);
        }
    }

    /// The finding for a [`Waited::Stuck`] that no thread ends. `what` is the host's wait for
    /// `points` in words, and `name` gives those of timelines and events.
    pub fn stall(&self, what: &str, points: &[Point], name: impl Fn(Awaited) -> String) -> Finding {
        let mut clauses = Vec::from([format!("{what} can never end")]);
        let mut origins = Vec::new();
        let clause = |who: &str, wait: &Point| {
            let (name, now) = (name(Awaited::Timeline(wait.timeline)), self.value(wait.timeline));
            format!("{who} waits for {name} to go from {now} to {}", wait.value)
        };
        let is_queue =
            |point: &Point| self.queues.list.iter().any(|it| it.timeline == point.timeline);
        let unreached = points.iter().filter(|point| !self.is_reached(point) && !is_queue(point));
        clauses.extend(unreached.map(|point| clause("it", point)));
        for (index, queue) in self.queues.list.iter().enumerate() {
            let (Some(pending), Some(step)) = (queue.pending.front(), queue.steps.front()) else {
                continue;
            };
            for wait in pending.waits.iter().filter(|wait| !self.is_reached(wait)) {
                clauses.push(clause(&format!("queue {index}"), wait));
            }
            let is_unset =
                |id: &&Id| self.queues.events.get(**id).is_some_and(|it| it.set_ns.is_none());
            for &event in queue.awaited_events().iter().filter(is_unset) {
                clauses.push(format!(
                    "queue {index} waits for {} to be set",
                    name(Awaited::Event(event))
                ));
            }
            let held = if let Step::Fixed { index, .. } = step { *index } else { 0 };
            origins.extend(pending.recording.commands.get(held).map(|(_, origin)| *origin));
        }
        origins.into_iter().fold(Finding::new(FindingKind::Stall, clauses.join("; ")), Finding::at)
    }
}

/// Something that a queue waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Awaited {
    /// A timeline.
    Timeline(Id),
    /// An event.
    Event(Id),
}
