//! Fences and submissions. Each queue's own timeline counts its submissions, as the trait does.

use alloc::format;
use smallvec::SmallVec;
use tidegate_core::backend::{Origin, Submission};
use tidegate_core::{Feature, Result};

use super::batch::Stage;
use super::{Adapter, SimFence};
use crate::contract::{self, NOT_LIVE, Rule, require};
use crate::device::{Call, Id, LastUse, Point};
use crate::fault::Fault;
use crate::finding::{Finding, FindingKind};

impl Adapter {
    pub(super) fn queue_index(&self, queue: u32) -> Rule<usize> {
        require(
            (queue as usize) < self.device.profile().queues.len(),
            "the device has no such queue",
        )?;
        Ok(queue as usize)
    }

    pub(super) fn create_fence(&mut self, queue: u32) -> Result<SimFence> {
        let queue = self.enforce("create_fence", self.queue_index(queue))?;
        self.device.attempt(Call::Create)?;
        let point = Point { value: 0, ..self.device.last_point(queue) };
        Ok(SimFence { id: self.fences.insert(LastUse::default()), queue, point })
    }

    fn require_idle_fence(&mut self, id: Id, deed: &str) {
        if self.fences.get(id).is_some_and(|last_use| self.device.is_in_use(last_use)) {
            let message = format!("a fence is {deed} before it was seen to signal");
            self.findings.report(Finding::new(FindingKind::InFlight, message));
        }
    }

    pub(super) fn destroy_fence(&mut self, id: Id) {
        self.require_idle_fence(id, "destroyed");
        if !self.fences.remove(id) {
            self.complain("destroy_fence", Err(NOT_LIVE.into()));
        }
    }

    fn check_submit(
        &self,
        batch: Id,
        fence: &SimFence,
        submission: &Submission<'_>,
    ) -> Rule<usize> {
        let (profile, queue) = (self.device.profile(), self.queue_index(submission.queue)?);
        let batch = self.batches.get(batch).ok_or(NOT_LIVE)?;
        self.fences.get(fence.id).ok_or(NOT_LIVE)?;
        require(matches!(batch.stage, Stage::Ended { .. }), "the batch holds no usable recording")?;
        let family = profile.queues[batch.desc.queue as usize].family;
        require(family == profile.queues[queue].family, "the batch is of another queue family")?;
        require(fence.queue == queue, "the fence was made for another queue")?;
        let next = self.device.last_point(queue).value + 1;
        require(submission.value == next, "its value is not the next on its queue")?;
        for (other, _) in submission.waits.iter().enumerate().filter(|(_, value)| **value != 0) {
            contract::feature(&profile.info, Feature::QueueWaits)?;
            require(other != queue && other < profile.queues.len(), "it waits for a wrong queue")?;
        }
        if submission.signal.is_some() {
            contract::feature(&profile.info, Feature::ExternalSemaphores)?;
        }
        Ok(queue)
    }

    /// The waits, if each is for something that is already submitted.
    fn finite_waits(&mut self, submission: &Submission<'_>) -> Result<SmallVec<[Point; 2]>> {
        let waits = submission.waits.iter().enumerate().filter(|(_, value)| **value != 0);
        let point = |(other, &value)| {
            let last = self.device.last_point(other);
            if value <= last.value {
                return Ok(Point { value, ..last });
            }
            let message = format!(
                "queue {} waits for submission {value} of queue {other}, which was never made",
                submission.queue
            );
            Err(self.findings.refuse(Finding::new(FindingKind::Stall, message)))
        };
        waits.map(point).collect()
    }

    pub(super) fn submit(
        &mut self,
        id: Id,
        fence: &mut SimFence,
        submission: &Submission<'_>,
    ) -> Result<()> {
        self.device.alive()?;
        let queue = self.enforce("submit", self.check_submit(id, fence, submission))?;
        let waits = self.finite_waits(submission)?;
        self.require_idle_fence(fence.id, "submitted again");
        self.device.attempt(Call::Submit)?;
        let moment = 2 * self.device.counters.submits;
        self.lose_if_swept(moment);
        self.device.alive()?;
        // A missing dependency comes before the hazard that it explains.
        self.settled_findings();
        let signal = submission.signal.map(|it| Point::new(self.semaphore(it.handle), it.value));
        let (Some(batch), Some(fence_use)) =
            (self.batches.get_mut(id), self.fences.get_mut(fence.id))
        else {
            return Ok(());
        };
        if batch.stage == (Stage::Ended { reusable: false }) {
            batch.stage = Stage::Unusable;
        }
        fence.point = self.device.submit(queue, &waits, batch.ended.clone(), signal.as_slice());
        self.device.mark_used(&mut batch.last_use, queue, Origin::default());
        self.device.mark_used(fence_use, queue, Origin::default());
        self.lose_if_swept(moment + 1);
        Ok(())
    }

    fn lose_if_swept(&mut self, moment: u64) {
        let faults = &mut self.device.settings.faults;
        if faults.loss == Some(moment) {
            faults.struck += 1;
            self.device.lose(Fault::DeviceLoss.error());
        }
    }
}
