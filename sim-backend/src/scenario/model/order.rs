//! What each step must wait for and what it may, and whether explicit ordering leaves a race.
//!
//! A set of gates is a bit mask. `must` holds only what the program asked for; `may` also holds all
//! that the context is allowed to add. So neither ever blames a correct context.

use alloc::{vec, vec::Vec};
use smallvec::SmallVec;
use tidegate_core::{Access, ErrorKind};

use super::Record;
use super::memory::Span;
use super::objects::{Call, Objects, Resource};
use crate::scenario::step::{Op, Step};

type Clock = SmallVec<[usize; 5]>;

/// What comes before a point in a stream, or a gate.
#[derive(Clone, Default)]
struct Past {
    must: u128,
    may: u128,
    /// Whether something in it is known to have failed.
    failed: bool,
    /// For each stream, how many positions are ordered before; only under explicit ordering.
    clock: Clock,
}

impl Past {
    fn follow(&mut self, other: &Self) {
        (self.must, self.may) = (self.must | other.must, self.may | other.may);
        self.failed |= other.failed;
    }
}

fn lengthen(clock: &mut Clock, len: usize) {
    while clock.len() < len {
        clock.push(0);
    }
}

fn join(clock: &mut Clock, other: &[usize]) {
    lengthen(clock, other.len());
    clock.iter_mut().zip(other).for_each(|(mine, &theirs)| *mine = theirs.max(*mine));
}

/// What a step's call, or the work that it enqueues, has to reckon with.
#[derive(Default)]
pub(super) struct Waits {
    pub must_be_held: bool,
    pub may_be_held: bool,
    pub must_fail: bool,
    pub may_fail: bool,
    pub any_closed: bool,
    pub any_failed: bool,
}

struct Use {
    span: Span,
    access: Access,
    stream: usize,
    position: usize,
}

impl Use {
    /// Whether it conflicts with `later`, whose step has this `clock`, and is not ordered before it.
    fn races(&self, later: &Self, clock: &[usize]) -> bool {
        (self.access != later.access || self.access == Access::Write)
            && self.span.overlaps(&later.span)
            && clock.get(self.stream).is_none_or(|&seen| seen <= self.position)
    }
}

pub(super) struct Order<'a> {
    record: &'a Record<'a>,
    explicit: bool,
    streams: Vec<Past>,
    /// The streams that the host has seen idle since their last call.
    drained: Vec<bool>,
    /// By position, for the steps that gave an event.
    events: Vec<Past>,
    /// The gates that work on each resource may wait for.
    resources: Vec<u128>,
    host: Clock,
    uses: Vec<Use>,
    closed: u128,
    /// The gates that fail at any time in the run, and those that were made so far.
    failing: u128,
    /// The past of the step at hand.
    current: Past,
    pub racy: bool,
}

fn bit(number: usize) -> u128 {
    1u128.checked_shl(number as u32).unwrap_or(0)
}

impl<'a> Order<'a> {
    pub fn new(record: &'a Record<'a>, explicit: bool) -> Self {
        let accepted = record.steps.iter().zip(record.outcomes).filter(|(_, it)| it.is_accepted());
        let (mut gates, mut failing) = (Vec::new(), 0);
        for (step, _) in accepted {
            match &step.op {
                Op::Gate { gate } | Op::HostStep { gate } => gates.push(gate),
                Op::Fail { gate, .. } => {
                    failing |= gates.iter().position(|&it| it == gate).map_or(0, bit)
                }
                _ => {}
            }
        }
        Self {
            record,
            explicit,
            streams: vec![Past::default()],
            drained: vec![false],
            events: record.steps.iter().map(|_| Past::default()).collect(),
            resources: Vec::with_capacity(16),
            host: Clock::new(),
            uses: Vec::with_capacity(if explicit { record.steps.len() } else { 0 }),
            closed: 0,
            failing,
            current: Past::default(),
            racy: false,
        }
    }

    fn event(&self, objects: &Objects<'_>, name: &str) -> &Past {
        &self.events[objects.events[name]]
    }

    /// Whether the earlier step at `position` may be behind a gate that is closed now.
    pub fn may_be_held(&self, position: usize) -> bool {
        self.events[position].may & self.closed != 0
    }

    /// Whether it is sure to be.
    pub fn must_be_held(&self, position: usize) -> bool {
        self.events[position].must & self.closed != 0
    }

    /// Whether the steps at these positions race with each other.
    pub fn leaves_unordered(&self, one: usize, other: usize) -> bool {
        let uses = |position| self.uses.iter().filter(move |it| it.position == position);
        let (earlier, later) = (one.min(other), one.max(other));
        uses(later).any(|new| uses(earlier).any(|old| old.races(new, &self.events[later].clock)))
    }

    /// The streams that the default stream's rule puts before a call on `stream`.
    fn implied<'o>(
        stream: usize,
        objects: &'o Objects<'_>,
    ) -> impl Iterator<Item = usize> + use<'o> {
        let streams = &objects.streams;
        (0..streams.len()).filter(move |&other| {
            (stream == 0 && streams[other].blocking) || (other == 0 && streams[stream].blocking)
        })
    }

    /// Works out the past of a valid step.
    pub fn waits(&mut self, step: &Step, call: &Call, objects: &Objects<'_>) -> Waits {
        let mut past = Past::default();
        if let Some(stream) = call.stream {
            past.follow(&self.streams[stream]);
            Self::implied(stream, objects).for_each(|other| past.may |= self.streams[other].may);
            for command in &call.commands {
                for (span, _) in command.uses() {
                    // A read of host memory is done in place, so it waits as a mapping does.
                    let is_ordered =
                        |it: &Resource| it.ordered || (it.mappable && reads_at_once(&step.op));
                    if let Some(gates) = self.resources.get(span.resource)
                        && (!self.explicit || is_ordered(&objects.resources[span.resource]))
                    {
                        past.may |= gates;
                    }
                }
            }
        }
        match &step.op {
            Op::Wait { event } => past.follow(self.event(objects, event)),
            Op::Await { events, any: false, .. } => {
                events.iter().for_each(|it| past.follow(self.event(objects, it)))
            }
            Op::Await { events, .. } => {
                events.iter().for_each(|it| past.may |= self.event(objects, it).may)
            }
            Op::Query { event }
            | Op::Open { gate: event }
            | Op::Fail { gate: event, .. }
            | Op::Poll { until: Some(event) } => {
                past.may = self.event(objects, event).may;
            }
            Op::Take { ticket } => past.follow(&self.events[objects.tickets[&**ticket].made_at]),
            Op::Sync { all: true, .. } => {
                for (stream, state) in self.streams.iter().zip(&objects.streams) {
                    // A destroyed stream may have failed and gone, with all that it waited for.
                    past.may |= stream.may;
                    if !state.destroyed {
                        past.follow(stream);
                    }
                }
            }
            Op::Gate { .. } | Op::HostStep { .. } => past.may |= bit(objects.gates.len()),
            _ => {}
        }
        self.current = past;
        let Past { must, may, failed, .. } = self.current;
        Waits {
            must_be_held: must & self.closed != 0,
            may_be_held: may & self.closed != 0,
            must_fail: failed,
            may_fail: may & self.failing != 0,
            any_closed: self.closed != 0,
            any_failed: self.failing != 0,
        }
    }

    /// Takes in the step whose past was just worked out. `objects` has taken it in already.
    pub fn apply(
        &mut self,
        step: &Step,
        position: usize,
        call: &Call,
        objects: &Objects<'_>,
        cut_short: bool,
    ) {
        if self.streams.len() < objects.streams.len() {
            self.streams.push(Past::default());
            self.drained.push(false);
        }
        if self.resources.len() < objects.resources.len() {
            self.resources.push(0);
        }
        let outcome = &self.record.outcomes[position];
        let accepted = outcome.is_accepted();
        let mut past = core::mem::take(&mut self.current);
        past.failed |=
            outcome.ended.is_some_and(|it| it.is_err_and(|it| it.kind() == ErrorKind::Failed));
        match &step.op {
            Op::Gate { gate } | Op::HostStep { gate } if accepted => {
                let gate = bit(objects.gates[&**gate].number);
                self.closed |= gate;
                past.must |= gate;
                past.failed |= self.failing & gate != 0;
            }
            Op::Open { gate } | Op::Fail { gate, .. } if accepted => {
                self.closed &= !bit(objects.gates[&**gate].number);
            }
            _ => {}
        }
        if self.explicit {
            self.tick(step, position, call, objects, cut_short, &mut past.clock);
        }
        if let Some(stream) = call.stream {
            self.move_stream(stream, step, position, &past);
            let made = matches!(step.op, Op::Allocate { .. }) && accepted;
            for command in &call.commands {
                for (span, _) in command.uses() {
                    self.resources
                        .get_mut(span.resource)
                        .into_iter()
                        .for_each(|it| *it |= past.may);
                }
            }
            if let Some(newest) = self.resources.last_mut().filter(|_| made) {
                *newest |= past.may;
            }
        }
        self.events[position] = past;
    }

    fn move_stream(&mut self, number: usize, step: &Step, position: usize, past: &Past) {
        let (stream, drained) = (&mut self.streams[number], &mut self.drained[number]);
        let outcome = &self.record.outcomes[position];
        let error = outcome.result.and_then(Result::err).map(|error| error.kind());
        match step.op {
            Op::Sync { .. } => *drained |= matches!(error, None | Some(ErrorKind::Failed)),
            Op::Flush { .. } => {}
            Op::Recover {} if error.is_none() => {
                (stream.must, stream.failed) = (0, false);
                stream.may = if *drained { 0 } else { stream.may };
            }
            Op::Recover {} => {}
            _ => {
                *drained = false;
                stream.may |= past.may;
                if outcome.event.is_some() {
                    stream.follow(past);
                }
            }
        }
    }

    /// Moves the clocks, and looks for an earlier use that they do not order.
    fn tick(
        &mut self,
        step: &Step,
        position: usize,
        call: &Call,
        objects: &Objects<'_>,
        cut_short: bool,
        clock: &mut Clock,
    ) {
        let outcome = &self.record.outcomes[position];
        let accepted = outcome.is_accepted();
        // The waits of work that was dropped order nothing.
        let ran =
            if outcome.event.is_some() { matches!(outcome.ended, Some(Ok(()))) } else { accepted };
        if let Some(stream) = call.stream {
            *clock = Clock::from_slice(&self.streams[stream].clock);
            join(clock, &self.host);
            let enqueues = outcome.event.is_some()
                || call.commands.iter().any(|it| it.uses().next().is_some());
            if ran && enqueues {
                Self::implied(stream, objects)
                    .for_each(|other| join(clock, &self.streams[other].clock));
                if let Op::Wait { event } = &step.op {
                    join(clock, &self.event(objects, event).clock);
                }
            }
            lengthen(clock, stream + 1);
            // A read that gave an error may have been enqueued all the same.
            if accepted || cut_short || reads_at_once(&step.op) {
                clock[stream] = position + 1;
                self.note_uses(call, stream, position, clock);
            }
            if enqueues {
                self.streams[stream].clock = Clock::from_slice(clock);
            }
        }
        match &step.op {
            _ if !accepted => {}
            Op::Sync { all: true, .. } => {
                self.host = Clock::from_elem(position, self.streams.len())
            }
            Op::Sync { .. } => join(&mut self.host, clock),
            op if reads_at_once(op) => join(&mut self.host, clock),
            _ => {}
        }
    }

    fn note_uses(&mut self, call: &Call, stream: usize, position: usize, clock: &[usize]) {
        for (span, access) in call.commands.iter().flat_map(|command| command.uses()) {
            let new = Use { span: span.clone(), access, stream, position };
            self.racy = self.racy || self.uses.iter().any(|old| old.races(&new, clock));
            self.uses.push(new);
        }
    }
}

/// Whether the step reads on its stream and waits for that.
pub(super) fn reads_at_once(op: &Op) -> bool {
    match op {
        Op::Read { ticket, mapped, .. } => ticket.is_none() && !mapped,
        Op::Expect(data) => !data.mapped,
        _ => matches!(op, Op::ReadImage { .. }),
    }
}
