//! The host's polls and waits. It learns that a submission has ended only by polling its fence.

use smallvec::SmallVec;
use tidegate_core::backend::{Calibration, ExternalSemaphore};
use tidegate_core::{Feature, Result};

use super::{Adapter, SimFence};
use crate::contract::{self, NOT_LIVE};
use crate::device::{Call, Point};
use crate::finding::{Finding, FindingKind};

/// How long a wait that only another thread can end lasts before it returns early.
const NAP_NS: u64 = 1_000_000;

impl Adapter {
    pub fn sleep(&mut self, duration_ns: u64) {
        self.device.sleep(duration_ns);
        self.pass_on_panic(true);
    }

    /// Resumes a native kernel's panic in the caller, or reports it where unwinding could abort.
    /// A check always hears of it, since the caller may be a thread that nobody joins.
    #[cfg(feature = "std")]
    pub(super) fn pass_on_panic(&mut self, may_unwind: bool) {
        let Some((panic, finding)) = self.device.panic.take() else { return };
        let unwinds = may_unwind && !std::thread::panicking();
        if !unwinds || self.watch.is_some() {
            self.device.report(finding);
        }
        if unwinds {
            std::panic::resume_unwind(panic);
        }
    }

    /// Without `std`, no panic is caught.
    #[cfg(not(feature = "std"))]
    fn pass_on_panic(&mut self, _may_unwind: bool) {}

    fn poll(&mut self) -> Result<()> {
        self.device.poll();
        self.pass_on_panic(true);
        self.device.alive().and_then(|()| self.device.attempt(Call::Query))
    }

    /// As in Vulkan, a poll that reports the device lost also ends the submission.
    pub(super) fn is_signalled(&mut self, fence: &SimFence) -> Result<bool> {
        self.fences.get(fence.id).ok_or_else(|| self.findings.breach("is_signalled", NOT_LIVE))?;
        let signalled =
            self.poll().map(|()| fence.point.value > 0 && self.device.is_reached(&fence.point));
        if signalled == Ok(true) || self.device.lost.is_some() {
            self.device.see(&fence.point);
        }
        signalled
    }

    pub(super) fn is_reached(&mut self, semaphore: ExternalSemaphore) -> Result<bool> {
        let offered = contract::feature(&self.device.profile().info, Feature::ExternalSemaphores);
        self.enforce("is_reached", offered)?;
        let point = Point::new(self.semaphore(semaphore.handle), semaphore.value);
        self.poll().map(|()| self.device.is_reached(&point))
    }

    pub(super) fn wait_idle(&mut self) {
        self.device.run_to_end();
        for queue in 0..self.device.profile().queues.len() {
            self.device.see(&self.device.last_point(queue));
        }
        self.pass_on_panic(false);
    }

    /// Counts and checks a wait, and returns the points at which it ends.
    pub(super) fn begin_wait(&mut self, fences: &[SimFence]) -> Result<SmallVec<[Point; 4]>> {
        self.device.counters.waits += 1;
        self.device.alive().and_then(|()| self.device.attempt(Call::Query))?;
        for fence in fences {
            self.fences.get(fence.id).ok_or_else(|| self.findings.breach("wait", NOT_LIVE))?;
            if fence.point.value == 0 {
                let message = "the host waits for a fence that was never submitted";
                return Err(self.findings.refuse(Finding::new(FindingKind::Stall, message)));
            }
        }
        Ok(fences.iter().map(|fence| fence.point).collect())
    }

    /// Returns how long the caller should sleep outside the lock, if only another thread can end
    /// this wait.
    pub(super) fn wait(
        &mut self,
        fences: &[SimFence],
        wakes_seen: u64,
        timeout_ns: u64,
    ) -> Result<u64> {
        let points = self.begin_wait(fences)?;
        if self.wakes > wakes_seen {
            return Ok(0);
        }
        let mut nap_ns = 0;
        if fences.is_empty() {
            nap_ns = timeout_ns.min(NAP_NS);
            self.sleep(nap_ns);
            self.count_nap(timeout_ns)?;
        } else {
            self.device.wait(&points, false, timeout_ns);
            self.pass_on_panic(true);
        }
        self.device.alive().map(|()| nap_ns)
    }

    /// Ends an endless wait for another thread once the program has been silent for long.
    fn count_nap(&mut self, timeout_ns: u64) -> Result<()> {
        let activity = self.device.counters.submits + self.wakes;
        if timeout_ns != u64::MAX || self.quiet_since.0 != activity {
            self.quiet_since = (activity, 0);
        }
        self.quiet_since.1 += NAP_NS;
        if self.quiet_since.1 <= self.device.settings.patience_ns.max(NAP_NS) {
            return Ok(());
        }
        self.quiet_since.1 = 0;
        let message =
            "the host waits without a timeout for a gate or host step that no thread resolves";
        Err(self.findings.refuse(Finding::new(FindingKind::Stall, message)))
    }

    pub(super) fn calibrate(&mut self) -> Option<Calibration> {
        let (info, now_ns) = (&self.device.profile().info, self.device.now_ns);
        let error_ns = info.timestamp_period_fs.div_ceil(1_000_000);
        let reading = Calibration::new(now_ns, self.device.ticks(now_ns), error_ns);
        info.features.has(Feature::Timestamps).then_some(reading)
    }
}
