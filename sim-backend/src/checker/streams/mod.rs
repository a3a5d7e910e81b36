//! Finds races between the program's streams. It sees only the notes that the core gives its
//! observer, and no backend call.
//!
//! Only what the program said or learned orders two calls, so a shared queue or a stray barrier
//! hides nothing. A call behind a gate is judged when the gate opens, since what the host has seen
//! by then comes before it. One that passes before that was dropped by a failure, and uses nothing.

mod clocks;
mod lanes;
mod races;
mod slots;
#[cfg_attr(not(feature = "std"), allow(dead_code, reason = "only the test kit knows threads"))]
mod threads;
mod vector_clock;

use alloc::collections::{BTreeSet, VecDeque};
use alloc::{boxed::Box, vec::Vec};
use tidegate_core::backend::{Moment, Note, Origin, Touch};

use super::history::Classed;
use crate::caller::Caller;
use crate::finding::{Finding, Site};
use crate::findings::Findings;
use lanes::Lanes;
use races::Races;
use slots::Slots;
use vector_clock::Clock;

/// How many resolved gates are remembered, and how many calls, for other checks' reports.
const MAX_RECENT: usize = 4096;

/// One of the program's calls.
#[derive(Clone, Copy)]
struct Call {
    /// The lane of its stream.
    stream: usize,
    stream_label: &'static str,
    /// The number that the program knows its stream by.
    number: u32,
    /// The thread that made it, as far as the test kit tells.
    thread: u32,
    sequence: u64,
    label: &'static str,
    location: Caller,
}

impl Classed for Call {}

impl Call {
    fn site(self) -> Site {
        let Self { number, stream_label, sequence, label, location, .. } = self;
        let (location, foreign) = location.split();
        Site { sequence, label, stream: Some(number), stream_label, location, foreign }
    }
}

/// What a call waits for and uses.
#[derive(Clone, Default)]
struct Effects {
    /// A lane, or `None` for a gate, and a sequence number.
    waits: Vec<(Option<usize>, u64)>,
    touches: Vec<Touch>,
    /// With scheduled threads: what its thread knew, and the last message that this had received.
    inherited: Option<Box<(Clock, Option<Site>)>>,
}

/// The thread of the host that a note comes from.
#[cfg(feature = "std")]
pub(crate) struct HostThread<'a> {
    pub number: usize,
    pub name: &'a str,
    /// If the kit schedules it: the tick of each thread that it comes after.
    pub ticks: Option<&'a [u32]>,
    /// The call that sent the last message which it received.
    pub last_message: Option<&'a Site>,
}

#[derive(Default)]
struct Stream {
    label: &'static str,
    blocking: bool,
    last_enqueued: u64,
    held: VecDeque<(Call, Effects)>,
}

/// Which gates hold work back. No note tells of a gate's creation, only of its resolution.
#[derive(Default)]
struct Gates {
    /// Unresolved gates that a call waits for.
    closed: BTreeSet<u64>,
    resolved: BTreeSet<u64>,
    /// Gates up to this number count as resolved unless they are in `closed`.
    forgotten: u64,
}

impl Gates {
    fn await_gate(&mut self, gate: u64) {
        if gate > self.forgotten && !self.resolved.contains(&gate) {
            self.closed.insert(gate);
        }
    }

    fn resolve(&mut self, gate: u64) {
        self.closed.remove(&gate);
        self.resolved.insert(gate);
        if self.resolved.len() > MAX_RECENT {
            self.forgotten = self.forgotten.max(self.resolved.pop_first().unwrap_or(0));
        }
    }
}

#[derive(Default)]
pub(crate) struct Streams {
    lists_dependencies: bool,
    explicit: bool,
    lanes: Lanes,
    /// The stream in each lane.
    streams: Vec<Stream>,
    /// Blocking streams with work that the default stream has not waited for.
    ahead_of_default: Vec<usize>,
    gates: Gates,
    /// The call whose notes are still arriving, and its effects.
    open: Option<Call>,
    effects: Effects,
    recent: VecDeque<Call>,
    races: Races,
    slots: Slots,
    thread: u32,
    last_message: Option<Site>,
}

fn site_of(calls: &VecDeque<Call>, sequence: u64) -> Option<Site> {
    calls.binary_search_by_key(&sequence, |call| call.sequence).ok().map(|at| calls[at].site())
}

impl Streams {
    pub fn new(lists_dependencies: bool) -> Self {
        Self { lists_dependencies, ..Self::default() }
    }

    pub fn added(&self) -> &[Finding] {
        &self.races.added
    }

    /// The sequence number of the last call that was heard.
    #[cfg(feature = "scenario")]
    pub fn latest(&self) -> u64 {
        self.recent.back().map_or(0, |call| call.sequence)
    }

    /// Whether `finding` is only the consequence of a missing dependency that was reported.
    pub fn explains(&self, finding: &Finding) -> bool {
        finding.sites.iter().any(|site| self.races.has_raced(site.sequence))
    }

    /// The call of this sequence number, if it is recent.
    #[cfg(feature = "std")]
    pub fn site_of(&self, sequence: u64) -> Option<Site> {
        site_of(&self.recent, sequence)
    }

    /// Adds the stream, file and line to each site whose call is recent.
    pub fn locate(&self, mut finding: Finding) -> Finding {
        for site in &mut finding.sites {
            if let Some(known) = site_of(&self.recent, site.sequence) {
                *site = Site { label: site.label, ..known };
            }
        }
        finding
    }

    /// Says which thread the next note comes from.
    #[cfg(feature = "std")]
    pub fn called_by(&mut self, caller: &HostThread<'_>) {
        if !self.is_judging() {
            return;
        }
        (self.thread, self.last_message) = (caller.number as u32, caller.last_message.cloned());
        self.races.thread_names.entry(self.thread).or_insert_with(|| caller.name.into());
        if let Some(ticks) = caller.ticks {
            self.races.clocks.threads.get_or_insert_default().enter(caller.number, ticks);
        }
    }

    pub fn hear(&mut self, note: &Note<'_>, findings: &mut Findings) {
        if self.open.is_some() && !matches!(note, Note::Touched(_) | Note::Waits(_)) {
            self.settle(findings);
        }
        let unknown = |sequence| Site::of(Origin::new(sequence, "command"));
        self.slots.hear(note, |at| site_of(&self.recent, at).unwrap_or(unknown(at)), findings);
        match *note {
            Note::Opened { explicit } => {
                *self = Self { explicit, ..Self::new(self.lists_dependencies) };
                self.recent.reserve(32);
            }
            Note::Enqueued {
                at: Moment { stream: Some(stream), sequence, .. },
                label,
                location,
            } => {
                let (number, stream, location) =
                    (stream, self.lanes.of(stream, sequence), Caller::of(location));
                let (stream_label, thread) = (self.stream(stream).label, self.thread);
                self.enqueue(Call {
                    stream,
                    number,
                    thread,
                    stream_label,
                    sequence,
                    label,
                    location,
                });
            }
            Note::StreamLabelled { stream, label } => {
                self.stream(self.lanes.of(stream, u64::MAX)).label = label
            }
            Note::StreamCreated { stream, blocking } => {
                self.release(findings, |call| call.number == stream);
                let last = |lane: usize| self.streams.get(lane).map_or(0, |it| it.last_enqueued);
                let clocks = &self.races.clocks;
                let lane =
                    self.lanes.open(stream, last, |lane| clocks.caller_knows(lane, last(lane)));
                let created = self.stream(lane);
                (created.label, created.blocking) = ("", blocking);
            }
            _ if !self.is_judging() => {}
            Note::Labelled { resource, label } => self.races.label(resource, label),
            Note::Freed { resource } => self.races.free(resource),
            Note::Touched(touch) => self.effects.touches.push(touch),
            Note::Waits(Moment { stream, sequence, .. }) => {
                if stream.is_none() {
                    self.gates.await_gate(sequence);
                }
                self.effects.waits.push((stream.map(|it| self.lanes.of(it, sequence)), sequence));
            }
            Note::GateResolved(Moment { sequence, .. }) => {
                self.gates.resolve(sequence);
                self.races.clocks.threads.iter_mut().for_each(|it| it.resolve(sequence));
                self.release(findings, |_| false);
            }
            Note::Seen(Moment { stream: Some(stream), sequence, .. }) => {
                let stream = self.lanes.of(stream, sequence);
                if !self.stream(stream).held.is_empty() {
                    self.release(findings, |it| it.stream == stream && it.sequence <= sequence);
                }
                self.races.clocks.see(stream, sequence);
            }
            Note::Seen(Moment { sequence, .. }) => {
                self.races.clocks.threads.iter_mut().for_each(|it| it.see_gate(sequence));
            }
            Note::SeenAll { before } => {
                self.release(findings, |call| call.sequence < before);
                self.races.clocks.see_all(before.saturating_sub(1));
            }
            Note::Mapped { touch, .. } => self.races.mapped(&touch),
            _ => {}
        }
    }

    pub fn is_judging(&self) -> bool {
        self.explicit || self.lists_dependencies
    }

    fn stream(&mut self, number: usize) -> &mut Stream {
        if number >= self.streams.len() {
            self.streams.resize_with(number + 1, Stream::default);
        }
        &mut self.streams[number]
    }

    /// Opens a call, with the waits that the default stream and blocking streams imply.
    fn enqueue(&mut self, call: Call) {
        if self.recent.len() == MAX_RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(call);
        if !self.is_judging() {
            return;
        }
        self.stream(call.stream).last_enqueued = call.sequence;
        let last = |stream: usize| (Some(stream), self.streams[stream].last_enqueued);
        if call.stream == 0 {
            self.effects.waits.extend(self.ahead_of_default.drain(..).map(last));
        } else if self.streams[call.stream].blocking {
            self.effects.waits.push(last(0));
            if !self.ahead_of_default.contains(&call.stream) {
                self.ahead_of_default.push(call.stream);
            }
        }
        if let Some(threads) = &self.races.clocks.threads {
            self.effects.inherited =
                Some((threads.known().clone(), self.last_message.take()).into());
        }
        self.open = Some(call);
    }

    /// Judges the open call, now that all its notes have come, or holds it back.
    #[inline]
    pub fn settle(&mut self, findings: &mut Findings) {
        if let Some(call) = self.open.take() {
            self.close(call, findings);
        }
        self.effects.waits.clear();
        self.effects.touches.clear();
    }

    fn close(&mut self, call: Call, findings: &mut Findings) {
        // The default ordering follows the order of enqueueing, gates or not.
        let behind = !self.streams[call.stream].held.is_empty();
        if self.explicit && (behind || self.is_held(&self.effects)) {
            self.effects.touches.iter().for_each(|touch| self.races.pin(touch.resource));
            self.streams[call.stream].held.push_back((call, self.effects.clone()));
        } else {
            self.races.judge(call, &self.effects, self.explicit, findings);
        }
    }

    fn is_held(&self, effects: &Effects) -> bool {
        effects.waits.iter().any(|&(stream, sequence)| match stream {
            Some(stream) => self.first_held(stream) <= sequence,
            None => self.gates.closed.contains(&sequence),
        })
    }

    fn first_held(&self, stream: usize) -> u64 {
        let first = self.streams.get(stream).and_then(|stream| stream.held.front());
        first.map_or(u64::MAX, |(call, _)| call.sequence)
    }

    /// What is left of a dropped call. Its passing says nothing of calls that are still held.
    fn dropped(&self, effects: &Effects) -> Effects {
        let waits = effects.waits.iter().filter_map(|&(stream, sequence)| {
            Some((stream, sequence.min(self.first_held(stream?).saturating_sub(1))))
        });
        Effects {
            waits: waits.collect(),
            touches: Vec::new(),
            inherited: effects.inherited.clone(),
        }
    }

    /// Judges each held call that is now free or has passed, earliest first.
    fn release(&mut self, findings: &mut Findings, has_passed: impl Fn(&Call) -> bool) {
        loop {
            let firsts = self.streams.iter().filter_map(|stream| stream.held.front());
            let free = firsts
                .filter(|(call, effects)| has_passed(call) || !self.is_held(effects))
                .map(|(call, _)| call);
            let Some(&Call { stream, .. }) = free.min_by_key(|call| call.sequence) else { return };
            if let Some((call, effects)) = self.streams[stream].held.pop_front() {
                let dropped = has_passed(&call).then(|| self.dropped(&effects));
                self.races.judge(call, dropped.as_ref().unwrap_or(&effects), true, findings);
                effects.touches.iter().for_each(|touch| self.races.unpin(touch.resource));
            }
        }
    }
}
