//! Batches that keep part of a list encoded, and are submitted again at each replay.

use super::batch::{BatchState, Segment};
use super::{Encode, Pool};
use crate::arena::Id;
use crate::backend::{Abilities, Backend};
use crate::config::Budget;
use crate::error::Result;
use crate::info::Feature;
use crate::limits::Limits;

impl<B: Backend> Pool<B> {
    /// A batch for `queue` that no list keeps, unless there can be no more of them.
    pub fn spare_list_batch(
        &mut self,
        backend: &mut B,
        limits: &Limits,
        queue: Id,
    ) -> Result<Option<Id>> {
        let family = self.queues.info(queue).family;
        match self.kept.iter().position(|batch| !batch.state.is_in_use() && batch.family == family)
        {
            Some(spare) => Ok(Some(Id::at(spare))),
            None => self.add_list_batch(backend, limits, queue),
        }
    }

    pub(super) fn add_list_batch(
        &mut self,
        backend: &mut B,
        limits: &Limits,
        queue: Id,
    ) -> Result<Option<Id>> {
        if !backend.has(Feature::ReusableBatches) || self.fixed || self.kept.is_full() {
            return Ok(None);
        }
        let batch = self.create_batch(backend, limits, queue, false)?;
        Ok(Some(self.kept.push(batch)))
    }

    /// Encodes a segment of a list into a spare batch, and keeps it.
    pub fn keep(
        &mut self,
        backend: &mut B,
        id: Id,
        segment: Segment,
        encode: Encode<'_, B>,
    ) -> Result<()> {
        let batch = &mut self.kept[id];
        batch.record(backend, true, encode).map(|()| batch.state.keep(segment))
    }

    /// Makes a kept batch the one that `slot` submits, if it suits the queue and the budget.
    pub fn use_kept(&mut self, id: Id, (queue, slot): (Id, Id), budget: Budget) -> Option<Segment> {
        let BatchState::Kept(segment) = self.kept[id].state else { return None };
        let suits =
            segment.budget == budget && self.kept[id].family == self.queues.info(queue).family;
        suits.then(|| self.slots[slot].submit.mark_encoded(Some(id))).and(Some(segment))
    }

    pub fn forget(&mut self, id: Id) {
        self.kept[id].state.forget();
    }
}
