//! A batch is a command buffer with its pools. This file keeps its state, and checks that its
//! commands fit those pools.

use alloc::{format, sync::Arc};
use tidegate_core::backend::BatchDesc;
use tidegate_core::{Error, ErrorKind, Feature, Result};

use super::Adapter;
use crate::contract::{self, NOT_LIVE};
use crate::device::{Call, Id, LastUse, Recording};
use crate::finding::{Finding, FindingKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// New, submitted once and for all, or failed.
    Unusable,
    Recording {
        reusable: bool,
    },
    Ended {
        reusable: bool,
    },
}

pub(super) struct Batch {
    pub desc: BatchDesc,
    pub stage: Stage,
    /// The recording in progress.
    pub open: Recording,
    /// The recording that has ended, which pending submissions share.
    pub ended: Arc<Recording>,
    pub dispatches: u32,
    pub descriptors: u64,
    /// What `end_batch` will return.
    pub failure: Option<Error>,
    pub queries: Id,
    pub last_use: LastUse,
}

impl Adapter {
    pub(super) fn create_batch(&mut self, desc: &BatchDesc) -> Result<Id> {
        self.enforce("create_batch", self.queue_index(desc.queue))?;
        self.device.attempt(Call::Create)?;
        Ok(self.batches.insert(Batch {
            desc: *desc,
            stage: Stage::Unusable,
            open: Recording::default(),
            ended: Arc::default(),
            dispatches: 0,
            descriptors: 0,
            failure: None,
            queries: self.device.create_queries(desc.timestamps),
            last_use: LastUse::default(),
        }))
    }

    /// Reports `deed` if the batch is pending.
    fn require_idle(&mut self, id: Id, deed: &str) {
        if self.batches.get(id).is_some_and(|batch| self.device.is_in_use(&batch.last_use)) {
            let message = format!("a batch {deed} before its fence was seen to signal");
            self.findings.report(Finding::new(FindingKind::InFlight, message));
        }
    }

    pub(super) fn begin_batch(&mut self, id: Id, reusable: bool) -> Result<()> {
        if reusable {
            let offered = contract::feature(&self.device.profile().info, Feature::ReusableBatches);
            self.enforce("begin_batch", offered)?;
        }
        self.require_idle(id, "and its pools are reset");
        let attempt = self.device.attempt(Call::Create);
        let batch = self.batches.get_mut(id);
        let batch = batch.ok_or_else(|| self.findings.breach("begin_batch", NOT_LIVE))?;
        batch.stage = Stage::Unusable;
        attempt?;
        if let Some(ended) = Arc::get_mut(&mut batch.ended) {
            core::mem::swap(ended, &mut batch.open);
        }
        batch.open.clear();
        (batch.stage, batch.failure) = (Stage::Recording { reusable }, None);
        (batch.dispatches, batch.descriptors) = (0, 0);
        self.device.counters.recordings += 1;
        Ok(())
    }

    pub(super) fn end_batch(&mut self, id: Id) -> Result<()> {
        let attempt = self.device.attempt(Call::Create);
        let batch = self.batches.get_mut(id);
        let batch = batch.ok_or_else(|| self.findings.breach("end_batch", NOT_LIVE))?;
        let Stage::Recording { reusable } = core::mem::replace(&mut batch.stage, Stage::Unusable)
        else {
            return Err(self.findings.breach("end_batch", "the batch is not recording"));
        };
        batch.failure.map_or(attempt, Err)?;
        let BatchDesc { commands, descriptors, .. } = batch.desc;
        if batch.dispatches > commands || batch.descriptors > descriptors.into() {
            let message = format!(
                "a batch made for {commands} commands and {descriptors} descriptors holds {} \
                 dispatches with {}",
                batch.dispatches, batch.descriptors
            );
            self.findings.report(Finding::new(FindingKind::PoolOverflow, message));
            if self.device.profile().strict_pools {
                let error = Error::new(ErrorKind::OutOfMemory, "a descriptor pool is used up");
                return Err(error.with_code(-1_000_069_000));
            }
        }
        core::mem::swap(Arc::make_mut(&mut batch.ended), &mut batch.open);
        batch.stage = Stage::Ended { reusable };
        Ok(())
    }

    pub(super) fn destroy_batch(&mut self, id: Id) {
        self.require_idle(id, "and its pools are destroyed");
        let Some(batch) = self.batches.get(id) else {
            return self.complain("destroy_batch", Err(NOT_LIVE.into()));
        };
        self.device.destroy_queries(batch.queries, None);
        self.batches.remove(id);
    }

    pub(super) fn timestamp(&mut self, id: Id, index: u32) -> Result<u64> {
        self.device.alive()?;
        self.require_idle(id, "has a timestamp read");
        self.device.attempt(Call::Query)?;
        let ticks = self.batches.get(id).and_then(|batch| self.device.query(batch.queries, index));
        ticks.ok_or_else(|| self.findings.breach("timestamp", format!("{index} was not written")))
    }
}
