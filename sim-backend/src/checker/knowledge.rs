//! What is known to have happened before some point, as vector clocks.
//!
//! Commands are numbered along their queue. A barrier that covers every stage and write moves one
//! clock. Only a narrower one needs a clock for each stage and each kind of write.

use alloc::boxed::Box;

use crate::choice::bits;
use crate::position::Clock;
use crate::scope::{ALL_STAGES, ALL_WRITES, READS, STAGES, Stage, Usage, WRITES};

/// A clock for each stage, and then one for each of [`WRITES`].
type Facets = [Clock; STAGES + WRITES.len()];

#[inline]
pub(crate) fn join(clock: &mut Clock, other: &Clock) {
    for lane in 0..clock.len() {
        clock[lane] = clock[lane].max(other[lane]);
    }
}

/// Barriers on one queue, each of which acts like an empty command in its destination stages.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mark {
    /// That of the first barrier.
    position: u64,
    /// For each stage, how much later the first barrier comes that holds it.
    delays: [u16; STAGES],
    lane: u8,
    stages: u8,
}

impl Mark {
    /// Adds a later barrier, unless it is on another queue: a semaphore has then done its work.
    pub fn add(&mut self, lane: usize, position: u64, stages: u8) {
        if self.stages == 0 {
            (self.lane, self.position) = (lane as u8, position);
        }
        if usize::from(self.lane) == lane {
            let delay = u16::try_from(position - self.position).unwrap_or(u16::MAX);
            bits((stages & !self.stages).into()).for_each(|stage| self.delays[stage] = delay);
            self.stages |= stages;
        }
    }

    /// Whether later commands of `lane` wait for it in `stage`.
    pub fn holds(&self, lane: usize, stage: Stage) -> bool {
        usize::from(self.lane) == lane && self.stages & stage.bit() != 0
    }
}

#[derive(Clone, Default)]
pub(crate) struct Knowledge {
    /// Commands that have finished in every stage, with their writes available.
    pub complete: Clock,
    /// Later commands that have finished in one stage, or whose writes of one kind are available.
    partial: Option<Box<Facets>>,
}

impl Knowledge {
    #[inline]
    pub fn learn(&mut self, other: &Self) {
        join(&mut self.complete, &other.complete);
        if self.partial.is_some() || other.partial.is_some() {
            self.learn_partial(other);
        }
    }

    #[inline(never)]
    fn learn_partial(&mut self, other: &Self) {
        let mine = self.partial.get_or_insert_default();
        for (mine, theirs) in mine.iter_mut().zip(other.partial.iter().flat_map(|all| all.iter())) {
            join(mine, theirs);
        }
        let is_implied = |facet: &Clock| facet.iter().zip(&self.complete).all(|(a, b)| a <= b);
        if mine.iter().all(is_implied) {
            self.partial = None;
        }
    }

    /// Adds the commands of `lane` up to `position` that run in `stages`, and makes available all
    /// `writes` that are known to have finished.
    #[inline]
    pub fn extend(&mut self, lane: usize, position: u64, stages: u8, writes: u8) {
        if stages == ALL_STAGES && writes == ALL_WRITES {
            self.complete[lane] = self.complete[lane].max(position);
            if self.partial.is_none() {
                return;
            }
        }
        let facets = self.partial.get_or_insert_default();
        for stage in bits(stages.into()) {
            facets[stage][lane] = facets[stage][lane].max(position);
        }
        for (at, write) in WRITES.iter().enumerate().filter(|(_, it)| writes & it.bit() != 0) {
            let finished = facets[write.stage() as usize];
            join(&mut facets[STAGES + at], &finished);
        }
    }

    #[inline]
    fn facet_has(&self, facet: usize, lane: usize, position: u64) -> bool {
        position <= self.complete[lane]
            || self.partial.as_ref().is_some_and(|facets| position <= facets[facet][lane])
    }

    #[inline]
    pub fn has_finished(&self, usage: Usage, lane: usize, position: u64) -> bool {
        self.facet_has(usage.stage() as usize, lane, position)
    }

    /// For a usage that writes. A layout transition is available as soon as it has finished.
    #[inline]
    pub fn has_available(&self, usage: Usage, lane: usize, position: u64) -> bool {
        match (usage as usize).checked_sub(READS).filter(|&at| at < WRITES.len()) {
            Some(at) => self.facet_has(STAGES + at, lane, position),
            None => self.has_finished(usage, lane, position),
        }
    }

    pub fn has_passed(&self, mark: &Mark) -> bool {
        let position = |stage: usize| mark.position + u64::from(mark.delays[stage]);
        bits(mark.stages.into())
            .any(|stage| self.facet_has(stage, mark.lane.into(), position(stage)))
    }
}
