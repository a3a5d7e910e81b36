//! What the lanes of a resident workgroup know, and how fences and barriers change that.
//!
//! Neighbouring lanes that have done the same share one state, so an instruction costs little more than
//! a look at each lane.

use alloc::{collections::BTreeMap, rc::Rc, vec, vec::Vec};
use core::ops::Range;

use super::clocks::{Block, Clock, Joins};
use super::domains;
use super::knowledge::{Channel, Channels, Knowledge};
use super::model::{Scope, Semantics};
use super::record::{Layout, Record};
use super::rules::{Rules, moves_writes};

const ORDERS: Channels = (1 << Channel::ORDERS) - 1;

/// What all workgroups of a dispatch have in common.
pub struct Context {
    pub rules: Rules,
    pub layout: Layout,
    pub joins: Joins,
}

/// Where a lane stands with one of [`Rules::fences`].
#[derive(Clone, Default, PartialEq)]
pub struct Fence {
    /// The time just after it last ran the fence, or 0.
    pub time: Clock,
    /// What it knew then.
    pub released: Knowledge,
    /// What it will acquire when it runs the fence next.
    pub pending: Knowledge,
}

#[derive(Clone, Default, PartialEq)]
pub struct State {
    pub known: Knowledge,
    pub fences: Vec<Fence>,
}

pub struct Workgroup {
    pub serial: u64,
    pub now: Clock,
    /// The least record of this workgroup.
    pub first: Record,
    /// For each order, the end of the records that barriers have put before all lanes. A shortcut, unless
    /// the kernel has only barriers.
    pub settled: [Record; Channel::ORDERS],
    /// What all lanes have, beside their own states.
    pub common: State,
    pub lanes: Vec<Rc<State>>,
    /// The parts of release sequences that reach only this workgroup or one of its subgroups: by location,
    /// scope and first lane, the sequence's number and what it carries.
    pub sequences: BTreeMap<(u64, Scope, u16), (u64, Knowledge)>,
}

impl Workgroup {
    pub fn new(context: &Context, serial: u64, lanes: usize) -> Self {
        let first = context.layout.start(serial, 0);
        let common = State {
            known: Knowledge::default(),
            fences: vec![Fence::default(); context.rules.fences.len()],
        };
        let shared = (!context.rules.only_barriers).then(|| Rc::new(common.clone()));
        let lanes = shared.map_or_else(Vec::new, |shared| vec![shared; lanes]);
        Self {
            serial,
            now: 1,
            first,
            settled: [first; _],
            common,
            lanes,
            sequences: BTreeMap::new(),
        }
    }

    /// Whether `lane` knows this of an access.
    pub fn knows(
        &self,
        context: &mut Context,
        lane: u16,
        channel: Channel,
        access: Record,
    ) -> bool {
        let Context { layout, joins, .. } = context;
        if self.settled.get(channel.index()).is_some_and(|&end| (self.first..end).contains(&access))
        {
            return true;
        }
        let invocation = layout.invocation(layout.serial(access), layout.lane(access));
        let own = self.lanes.get(usize::from(lane)).map(|state| &state.known);
        [&self.common.known]
            .into_iter()
            .chain(own)
            .any(|known| known.covers(channel, invocation, layout.time(access), joins))
    }

    /// Splits `lanes` into runs of neighbours that share a state, and a subgroup if that matters.
    fn runs(&self, context: &Context, lanes: &[u16]) -> Vec<Range<u16>> {
        let bits = context.layout.bits(context.rules.narrowest);
        let state = |lane: u16| Rc::as_ptr(&self.lanes[usize::from(lane)]);
        let runs =
            lanes.chunk_by(|&a, &b| a + 1 == b && (a ^ b) >> bits == 0 && state(a) == state(b));
        runs.map(|run| run[0]..run[0] + run.len() as u16).collect()
    }

    fn update(
        &mut self,
        context: &mut Context,
        lanes: &[u16],
        mut change: impl FnMut(&Self, &mut Context, Range<u16>, &mut State),
    ) {
        let mut last: Option<Rc<State>> = None;
        for run in self.runs(context, lanes) {
            let mut state = State::clone(&self.lanes[usize::from(run.start)]);
            change(self, context, run.clone(), &mut state);
            let shared =
                last.take().filter(|last| **last == state).unwrap_or_else(|| Rc::new(state));
            self.lanes[run.start.into()..run.end.into()].fill(last.insert(shared).clone());
        }
    }

    /// Adds to `known` that these lanes did what they did before `time`.
    pub fn add_own(
        &self,
        context: &mut Context,
        known: &mut Knowledge,
        channels: Channels,
        lanes: Range<u16>,
        time: Clock,
    ) {
        let (mut lane, mut end) = (u32::from(lanes.start), u32::from(lanes.end));
        if end as usize == self.lanes.len() {
            end = end.next_power_of_two();
        }
        while lane < end && time != 0 && channels != 0 {
            let bits = lane.trailing_zeros().min((end - lane).ilog2());
            let block = Block::around(context.layout.invocation(self.serial, lane as u16), bits);
            known.learn(&Knowledge::fact(channels, block, time), channels, &mut context.joins);
            lane += 1 << bits;
        }
    }

    /// Adds to `known` these channels of what a release by `lanes` carries: what they knew, and what they did.
    pub fn add_release(
        &self,
        context: &mut Context,
        known: &mut Knowledge,
        channels: Channels,
        lanes: Range<u16>,
        (knew, time): (&Knowledge, Clock),
    ) {
        known.learn(knew, channels, &mut context.joins);
        self.add_own(context, known, channels & ORDERS, lanes, time);
    }

    /// The clock has advanced.
    pub fn fence(&mut self, context: &mut Context, lanes: &[u16], semantics: Semantics) {
        // Lanes that share a state learn that each other's writes are available. That orders nothing, unless
        // another class escorts the news.
        let is_one_by_one = semantics.make_available && context.rules.has_escorts;
        for lanes in lanes.chunks(if is_one_by_one { 1 } else { usize::MAX }) {
            self.fence_together(context, lanes, semantics);
        }
    }

    fn fence_together(&mut self, context: &mut Context, lanes: &[u16], semantics: Semantics) {
        let kind = context.rules.fences.binary_search(&semantics).ok();
        if kind.is_none() && !moves_writes(semantics) {
            return;
        }
        self.update(context, lanes, |this, context, run, state| {
            if let Some(kind) = kind {
                for pending in [
                    &core::mem::take(&mut state.fences[kind].pending),
                    &this.common.fences[kind].pending,
                ] {
                    state.known.learn(pending, !0, &mut context.joins);
                }
            }
            if moves_writes(semantics) {
                domains::move_writes(context, this, run, &mut state.known, semantics);
            }
            if let Some(kind) = kind.filter(|_| semantics.release) {
                let fence = &mut state.fences[kind];
                fence.time = this.now;
                // In GLSL450 this may hold the fences of other lanes.
                if !context.rules.legacy {
                    fence.released = Knowledge::default();
                }
                for known in [&this.common.known, &state.known] {
                    fence.released.learn(known, !0, &mut context.joins);
                }
            }
        });
    }

    /// The clock has advanced.
    pub fn barrier(
        &mut self,
        context: &mut Context,
        lanes: &[u16],
        execution: Scope,
        semantics: Semantics,
    ) {
        let execution = execution.min(Scope::Workgroup);
        if execution == Scope::Workgroup {
            let [released, acquired] = context.rules.exchanged(semantics, execution);
            let orders =
                (0..Channel::ORDERS).filter(|order| (released & acquired) >> order & 1 == 1);
            orders.for_each(|order| {
                self.settled[order] = context.layout.start(self.serial, self.now)
            });
        }
        if context.rules.only_barriers {
            return;
        }
        let fence = if semantics.acquire { Self::fence_together } else { Self::fence };
        fence(self, context, lanes, semantics);
        if context.rules.narrowest == Scope::Subgroup {
            let bits = context.layout.bits(Scope::Subgroup);
            for subgroup in lanes.chunk_by(|a, b| (a ^ b) >> bits == 0) {
                let gain = self.exchange(context, subgroup, Scope::Subgroup, semantics);
                self.update(context, subgroup, |_, context, _, state| {
                    state.gain(&gain, &mut context.joins)
                });
            }
        }
        if execution == Scope::Workgroup {
            let gain = self.exchange(context, lanes, execution, semantics);
            self.common.gain(&gain, &mut context.joins);
            if context.rules.legacy
                && lanes.len() == self.lanes.len()
                && !context.rules.fences.is_empty()
            {
                // All lanes now have these in common. Dropping them lets the lanes share a state again.
                self.update(context, lanes, |_, context, _, state| {
                    let kinds = state.fences.iter_mut().zip(&context.rules.fences);
                    let is_pooled = |kind: &Semantics| {
                        kind.scope.min(semantics.scope) >= execution && !moves_writes(*kind)
                    };
                    kinds
                        .filter(|(_, kind)| is_pooled(kind))
                        .for_each(|(fence, _)| *fence = Fence::default());
                });
            }
        }
        fence(self, context, lanes, semantics);
    }

    /// What each of `lanes`, which lie in one instance of `level`, gains by meeting the others at a barrier.
    fn exchange(
        &self,
        context: &mut Context,
        lanes: &[u16],
        level: Scope,
        barrier: Semantics,
    ) -> State {
        let [released, acquired] = context.rules.exchanged(barrier, level);
        let runs = self.runs(context, lanes);
        let state = |run: &Range<u16>| &self.lanes[usize::from(run.start)];
        let mut offered = Knowledge::default();
        runs.iter().for_each(|run| offered.learn(&state(run).known, released, &mut context.joins));
        for run in lanes.chunk_by(|a, b| a + 1 == *b) {
            self.add_own(
                context,
                &mut offered,
                released & ORDERS,
                run[0]..run[0] + run.len() as u16,
                self.now,
            );
        }
        let mut gain = State {
            known: Knowledge::default(),
            fences: vec![Fence::default(); self.common.fences.len()],
        };
        for (kind, pooled) in gain.fences.iter_mut().enumerate() {
            let semantics = context.rules.fences[kind];
            let channels = context.rules.released(semantics, level);
            let mut fenced = Knowledge::default();
            for run in &runs {
                let Fence { time, released, pending } = &state(run).fences[kind];
                self.add_release(context, &mut fenced, channels, run.clone(), (released, *time));
                // In GLSL450, one lane's fence serves another's atomic across a barrier.
                if context.rules.legacy && semantics.scope >= level {
                    pooled.pending.learn(pending, Channel::passing(level), &mut context.joins);
                }
            }
            offered.learn(&fenced, !0, &mut context.joins);
            if context.rules.legacy {
                pooled.released = fenced;
            }
        }
        gain.known.learn(&offered, acquired, &mut context.joins);
        for (pooled, &semantics) in gain.fences.iter_mut().zip(&context.rules.fences) {
            let later = context.rules.acquired(semantics, level) & !acquired;
            pooled.pending.learn(&offered, later, &mut context.joins);
        }
        gain
    }
}

impl State {
    fn gain(&mut self, gain: &Self, joins: &mut Joins) {
        self.known.learn(&gain.known, !0, joins);
        for (own, gained) in self.fences.iter_mut().zip(&gain.fences) {
            own.released.learn(&gained.released, !0, joins);
            own.pending.learn(&gained.pending, !0, joins);
        }
    }
}
