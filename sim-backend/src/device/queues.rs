//! Runs the queues in virtual time. It decides which step is taken next, and when the host can see
//! it.
//!
//! Work runs only inside the host's polls and waits. A command takes effect when it starts and then
//! keeps its queue busy. A signal comes no earlier than its work ends and at most [`SLACK_NS`] later,
//! so a seed varies what a poll sees but never turns a generous timeout into a failure.

use alloc::{boxed::Box, collections::VecDeque, sync::Arc, vec::Vec};
use smallvec::SmallVec;
use tidegate_core::backend::Origin;

use super::sync::{Event, Timeline};
use crate::checker::Start;
use crate::choice::{Chooser, HOST};
use crate::position::Clock;
use crate::recording::{Action, Recording};
use crate::scope::Point;
use crate::table::{Id, Table};

const SLACK_NS: u64 = 50_000;
/// How long a hung kernel runs on a device without a watchdog.
const HANG_NS: u64 = 600_000_000_000;
/// How far a queue looks ahead for a command to run early.
const WINDOW: usize = 8;

/// A submission that has not signalled.
pub(super) struct Pending {
    pub recording: Arc<Recording>,
    pub waits: SmallVec<[Point; 1]>,
    pub signals: SmallVec<[Point; 1]>,
    /// For a checker that hears of it only when it starts.
    pub start: Option<Box<Start>>,
    /// The commands that it may rely on from its start.
    pub known: Clock,
    /// The position before its first command.
    pub position: u64,
    pub submitted_ns: u64,
    pub time: Time,
}

#[derive(Default)]
pub(super) struct Time {
    busy_ns: u64,
    /// The time of commands that ran ahead of their submission's turn; `u64::MAX` if one hangs.
    pub owed_ns: u64,
    longest: (u64, Origin),
}

impl Time {
    pub fn owe(&mut self, took_ns: u64, origin: Origin) {
        self.owed_ns = self.owed_ns.saturating_add(took_ns);
        if took_ns > self.longest.0 {
            self.longest = (took_ns, origin);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Nothing passes it if it `holds`.
    Start {
        holds: bool,
    },
    /// A command that nothing passes.
    Fixed {
        index: usize,
        awaits_events: bool,
    },
    /// A command that may run before or after its neighbours. Only among those that `share` a
    /// binding can the order show in a program without hazards.
    Free {
        index: usize,
        value: u64,
        delay_ns: u64,
        shares: bool,
    },
    Signal,
}

pub(super) struct Queue {
    /// Counts its submissions as they end.
    pub timeline: Id,
    pub submitted: u64,
    pub steps: VecDeque<Step>,
    pub pending: VecDeque<Pending>,
    pub free_at_ns: u64,
    /// The position before the last barrier that has run and holds commands.
    pub barrier_position: u64,
}

impl Queue {
    /// The number of the submission at the front.
    pub fn oldest(&self) -> u64 {
        self.submitted + 1 - self.pending.len() as u64
    }

    /// The events that its next step waits for.
    pub fn awaited_events(&self) -> &[Id] {
        if let Some(&Step::Fixed { index, awaits_events: true }) = self.steps.front()
            && let Some(Pending { recording, .. }) = self.pending.front()
            && let Action::Barrier { events, .. } = &recording.commands[index].0
        {
            return &recording.events[events.clone()];
        }
        &[]
    }
}

pub(super) struct Queues {
    pub list: Vec<Queue>,
    /// The position of each queue's last submitted signal.
    pub positions: Clock,
    pub timelines: Table<Timeline>,
    pub events: Table<Event>,
    /// When the device will be lost, and to which hung command if not to the watchdog.
    pub doom: Option<(u64, Option<Origin>)>,
}

impl Queues {
    pub fn new(count: usize, serial: u64) -> Self {
        let mut timelines = Table::new(serial);
        let queue = |_| Queue {
            timeline: timelines.insert(Timeline::default()),
            submitted: 0,
            steps: VecDeque::new(),
            pending: VecDeque::new(),
            free_at_ns: 0,
            barrier_position: 0,
        };
        let (list, events) = ((0..count).map(queue).collect(), Table::new(serial));
        Self { list, positions: Clock::default(), timelines, events, doom: None }
    }

    pub fn abandon(&mut self) {
        self.list.iter_mut().for_each(|queue| (queue.steps, queue.pending) = Default::default());
        self.doom = None;
    }

    /// When a timeline was last raised, if it has reached `point`. One that is gone holds nothing.
    #[inline]
    pub fn reached_ns(&self, point: &Point) -> Option<u64> {
        let Some(timeline) = self.timelines.get(point.timeline) else { return Some(0) };
        (timeline.value >= point.value).then_some(timeline.raised_ns)
    }

    /// When the queue's next step can be taken, unless it has none or waits.
    #[inline]
    pub fn due_ns(&self, queue: &Queue) -> Option<u64> {
        match queue.steps.front()? {
            Step::Start { .. } => {
                let Pending { waits, submitted_ns, .. } = queue.pending.front()?;
                let later = |due_ns: u64, wait| Some(due_ns.max(self.reached_ns(wait)?));
                waits.iter().try_fold(queue.free_at_ns.max(*submitted_ns), later)
            }
            Step::Fixed { awaits_events: true, .. } => {
                let mut events =
                    queue.awaited_events().iter().filter_map(|&id| self.events.get(id));
                events.try_fold(queue.free_at_ns, |due_ns, event| Some(due_ns.max(event.set_ns?)))
            }
            _ => Some(queue.free_at_ns),
        }
    }

    /// Whether the queue's next step is a command that is due. No such step makes another queue ready.
    pub fn runs_on(&self, index: usize, now_ns: u64) -> bool {
        let queue = &self.list[index];
        let next = queue.steps.front();
        matches!(next, Some(Step::Fixed { awaits_events: false, .. } | Step::Free { .. }))
            && queue.free_at_ns <= now_ns
            && self.doom.is_none()
    }

    pub fn next_event_ns(&self) -> Option<u64> {
        let steps = self.list.iter().filter_map(|queue| self.due_ns(queue));
        steps.chain(self.doom.map(|(at_ns, _)| at_ns)).min()
    }

    /// Whether more than one last signal is left to do.
    pub fn has_commands(&self) -> bool {
        self.list.iter().any(|queue| queue.steps.len() > 1)
    }

    /// For each queue, a position before which no command that has yet to run can be unordered.
    pub fn settled(&self, host: &Clock) -> Clock {
        let pending = self.list.iter().filter_map(|queue| queue.pending.front());
        pending.fold(*host, |all, first| core::array::from_fn(|at| all[at].min(first.known[at])))
    }

    /// Who goes next of the queues that are due and the host, if it `may_leave`, and whether that
    /// was the only queue that is due. `None` if none is.
    #[inline]
    pub fn choose(
        &self,
        now_ns: u64,
        chooser: &mut Chooser,
        may_leave: impl Fn(&Self) -> bool,
    ) -> Option<(usize, bool)> {
        let (mut ready, mut unseen, mut forced) = (0u32, 0, false);
        let before_doom = |at| self.doom.is_none_or(|(doom_ns, _)| at < doom_ns);
        for (index, queue) in self.list.iter().enumerate() {
            let Some(due_ns) = self.due_ns(queue).filter(|&at| at <= now_ns && before_doom(at))
            else {
                continue;
            };
            ready |= 1 << index;
            match queue.steps.front() {
                Some(Step::Signal) => forced |= now_ns - due_ns >= SLACK_NS,
                Some(Step::Free { shares: true, .. }) => forced = true,
                _ => (unseen, forced) = (unseen | 1 << index, true),
            }
        }
        (ready != 0).then(|| {
            let host = u32::from(!forced && may_leave(self)) << HOST;
            (chooser.party(ready | host, unseen), ready.is_power_of_two())
        })
    }

    /// Takes a queue's first step off it, or a command that may pass those before it.
    #[inline]
    pub fn take_step(&mut self, index: usize, chooser: &mut Chooser) -> Option<Step> {
        let start_ns = self.due_ns(&self.list[index])?;
        let Queue { steps, free_at_ns, .. } = &mut self.list[index];
        *free_at_ns = start_ns;
        let Some(&Step::Free { shares, .. }) = steps.front() else { return steps.pop_front() };
        let (mut places, mut count, mut sharers) = ([0; WINDOW], 0, 0);
        for (place, step) in steps.iter().enumerate().take(WINDOW) {
            match step {
                Step::Fixed { .. } | Step::Start { holds: true } => break,
                Step::Start { .. } | Step::Signal => {}
                Step::Free { shares, .. } => {
                    places[usize::from(count)] = place;
                    (count, sharers) = (count + 1, sharers + u8::from(*shares));
                }
            }
        }
        match places[chooser.pick(count, shares && sharers > 1)] {
            0 => steps.pop_front(),
            place => steps.remove(place),
        }
    }

    /// Keeps the queue busy for what its oldest submission has run, and arms the watchdog.
    #[inline]
    pub fn charge(&mut self, index: usize, watchdog_ns: Option<u64>) {
        let queue = &mut self.list[index];
        let Some(Pending { time, .. }) = queue.pending.front_mut() else { return };
        let owed_ns = core::mem::take(&mut time.owed_ns);
        let doom = match watchdog_ns {
            Some(limit_ns) => {
                let left_ns = limit_ns.saturating_sub(time.busy_ns);
                (owed_ns > left_ns).then_some((left_ns, None))
            }
            None => (owed_ns == u64::MAX).then_some((HANG_NS, Some(time.longest.1))),
        };
        if let Some((in_ns, hung)) = doom {
            let at_ns = queue.free_at_ns.saturating_add(in_ns);
            if self.doom.is_none_or(|(earlier_ns, _)| at_ns < earlier_ns) {
                self.doom = Some((at_ns, hung));
            }
        }
        time.busy_ns = time.busy_ns.saturating_add(owed_ns);
        queue.free_at_ns = queue.free_at_ns.saturating_add(owed_ns);
    }
}
