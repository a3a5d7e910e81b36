//! The host's polls and waits. Each moves virtual time, so every loop over them ends.

use tidegate_core::backend::{Calibration, ExternalSemaphore};
use tidegate_core::{Feature, Result};

use super::engine::{Engine, POLL_NS, ticks};
use super::resource::NOT_LIVE;
use super::{Device, SimFence};
use crate::checker::contract;
use crate::fault::Call;
use crate::finding::{Finding, FindingKind};

/// How long a wait that only another thread can end lasts before it returns early.
const NAP_NS: u64 = 1_000_000;

impl Device {
    pub fn sleep(&mut self, duration_ns: u64) {
        self.now_ns = self.now_ns.saturating_add(duration_ns);
        self.run_due(|_| false);
        self.pass_on_panic(true);
    }

    /// Resumes a native kernel's panic in the caller, or reports it where unwinding could abort.
    /// A check always hears of it, since the caller may be a thread that nobody joins.
    fn pass_on_panic(&mut self, _may_unwind: bool) {
        let Some((_panic, _finding)) = self.panic.take() else { return };
        #[cfg(feature = "std")]
        {
            let unwinds = _may_unwind && !std::thread::panicking();
            if !unwinds || self.watch.is_some() {
                self.findings.report(_finding);
            }
            if unwinds {
                std::panic::resume_unwind(_panic);
            }
        }
    }

    fn poll(&mut self) -> Result<()> {
        self.counters.polls += 1;
        let poll_ns = self.engine.poll_ns;
        self.engine.poll_ns = POLL_NS.1.min(poll_ns + poll_ns / 64);
        self.now_ns = self.now_ns.saturating_add(poll_ns);
        self.run_due(|_| true);
        self.pass_on_panic(true);
        self.lost.map_or_else(|| self.attempt(Call::Query), Err)
    }

    /// As in Vulkan, a poll that reports the device lost also ends the submission.
    pub(super) fn is_signalled(&mut self, fence: &SimFence) -> Result<bool> {
        self.fences.get(fence.id).ok_or_else(|| self.findings.breach("is_signalled", NOT_LIVE))?;
        let signalled = self.poll().map(|()| self.engine.has_signalled(fence));
        if signalled == Ok(true) || self.lost.is_some() {
            self.order.see(fence.queue, fence.value);
        }
        signalled
    }

    pub(super) fn is_reached(&mut self, semaphore: ExternalSemaphore) -> Result<bool> {
        let offered = contract::feature(&self.settings.profile.info, Feature::ExternalSemaphores);
        self.enforce("is_reached", offered)?;
        self.poll().map(|()| self.semaphore(semaphore.handle) >= semaphore.value)
    }

    /// Runs until `done`, the deadline, or the end of all work.
    fn run_until(&mut self, deadline_ns: u64, done: impl Fn(&Engine) -> bool) {
        loop {
            self.run_due(&done);
            if done(&self.engine) || self.now_ns >= deadline_ns {
                return;
            }
            let Some(next_ns) = self.engine.next_event_ns() else { return };
            // Overshooting lets work that ends at about the same time finish in either order.
            self.now_ns = next_ns.saturating_add(POLL_NS.0).clamp(self.now_ns, deadline_ns);
        }
    }

    pub(super) fn wait_idle(&mut self) {
        self.run_until(u64::MAX, |_| false);
        self.order.see_all();
        self.pass_on_panic(false);
    }

    /// Returns how long the caller should sleep outside the lock, if only another thread can end
    /// this wait.
    pub(super) fn wait(
        &mut self,
        fences: &[SimFence],
        wakes_seen: u64,
        timeout_ns: u64,
    ) -> Result<u64> {
        self.counters.waits += 1;
        self.lost.map_or_else(|| self.attempt(Call::Query), Err)?;
        for fence in fences {
            self.fences.get(fence.id).ok_or_else(|| self.findings.breach("wait", NOT_LIVE))?;
            if fence.value == 0 {
                let message = "the host waits for a fence that was never submitted";
                return Err(self.findings.refuse(Finding::new(FindingKind::Stall, message)));
            }
        }
        if self.engine.wakes > wakes_seen {
            return Ok(0);
        }
        let mut nap_ns = 0;
        if fences.is_empty() {
            nap_ns = timeout_ns.min(NAP_NS);
            self.sleep(nap_ns);
            self.count_nap(timeout_ns)?;
        } else {
            let deadline_ns = self.now_ns.saturating_add(timeout_ns.max(1));
            self.run_until(deadline_ns, |engine| {
                fences.iter().any(|fence| engine.has_signalled(fence))
            });
            self.pass_on_panic(true);
        }
        self.lost.map_or(Ok(nap_ns), Err)
    }

    /// Ends an endless wait for another thread once the program has been silent for long.
    fn count_nap(&mut self, timeout_ns: u64) -> Result<()> {
        let activity = self.counters.submits + self.engine.wakes;
        if timeout_ns != u64::MAX || self.quiet_since.0 != activity {
            self.quiet_since = (activity, 0);
        }
        self.quiet_since.1 += NAP_NS;
        if self.quiet_since.1 <= self.settings.patience_ns.max(NAP_NS) {
            return Ok(());
        }
        self.quiet_since.1 = 0;
        let message =
            "the host waits without a timeout for a gate or host step that no thread resolves";
        Err(self.findings.refuse(Finding::new(FindingKind::Stall, message)))
    }

    pub(super) fn calibrate(&mut self) -> Option<Calibration> {
        let info = &self.settings.profile.info;
        let error_ns = info.timestamp_period_fs.div_ceil(1_000_000);
        let reading = Calibration::new(self.now_ns, ticks(&self.settings, self.now_ns), error_ns);
        info.features.has(Feature::Timestamps).then_some(reading)
    }
}
