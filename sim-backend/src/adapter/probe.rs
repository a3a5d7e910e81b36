//! A probe is a test's view into a simulated device. It outlives the context that owns the device.

use alloc::{collections::BTreeMap, vec::Vec};
use core::time::Duration;

use super::{SharedDevice, Sim};
use crate::fault::{Fault, When};
use crate::finding::Finding;
use crate::time::nanoseconds;
use crate::{Allowance, DebugLine, Live, SimBuilder, SimCounters};

/// Inspects and steers a [`Sim`] from outside. It works from any thread, and after the device is
/// dropped.
#[derive(Clone, Debug)]
pub struct Probe(pub(crate) SharedDevice);

impl Probe {
    /// Returns the first 64 distinct findings, whether or not they have failed a wait. Leaks are
    /// found when the device is dropped.
    pub fn findings(&self) -> Vec<Finding> {
        self.0.lock().settled_findings().all().cloned().collect()
    }

    /// Returns how many findings each allowance has covered, for those that covered any. A finding
    /// counts for the first allowance that covers it.
    pub fn allowed(&self) -> BTreeMap<Allowance, u64> {
        self.0.lock().settled_findings().allowed.clone()
    }

    /// Returns the first [`MAX_DEBUG_LINES`](crate::MAX_DEBUG_LINES) lines that kernels printed
    /// with `debugPrintfEXT`.
    pub fn debug_lines(&self) -> Vec<DebugLine> {
        self.0.lock().device.debug.lines.clone()
    }

    /// Returns each dependency between streams that `Policy::Order` added, as the finding that
    /// `Policy::Explicit` would report. The list is empty without
    /// [`SimBuilder::list_dependencies`].
    ///
    /// [`SimBuilder::list_dependencies`]: crate::SimBuilder::list_dependencies
    pub fn added_dependencies(&self) -> Vec<Finding> {
        let mut device = self.0.lock();
        device.settled_findings();
        device.streams.added().into()
    }

    /// Reports the undefined values that kernels have stored and that are still in a buffer or an
    /// image, as if the host read them. Call it before they are freed.
    pub fn report_stored_undefined(&self) {
        self.0.lock().device.report_stored_undefined();
    }

    /// Returns the counts of what the device has been asked to do so far.
    pub fn counters(&self) -> SimCounters {
        self.0.lock().device.counters()
    }

    /// Counts the objects that exist now, or that were left when the device was dropped.
    pub fn live(&self) -> Live {
        self.0.lock().live()
    }

    /// Returns the virtual time. The context's timings use the same clock.
    pub fn now_ns(&self) -> u64 {
        self.0.lock().device.now_ns
    }

    /// Lets virtual time pass, as if the host slept, and runs all work that falls in it.
    pub fn advance(&self, duration: Duration) {
        self.0.lock().sleep(nanoseconds(duration));
    }

    /// Plans a fault for the calls that `when` picks, counting from now.
    pub fn inject(&self, fault: Fault, when: When) {
        self.0.lock().device.settings.faults.plan(fault, when);
    }

    /// Fails the `nth` call from now that can fail, with the error that a driver might give for it.
    /// The next call is number 0.
    pub fn fail_call(&self, nth: u64) {
        let faults = &mut self.0.lock().device.settings.faults;
        faults.failing_call = faults.calls.checked_add(nth);
    }

    /// Drops every fault that has not struck yet.
    pub fn stop_faults(&self) {
        self.0.lock().device.settings.faults.stop();
    }

    /// Loses the device now.
    pub fn lose_device(&self) {
        self.0.lock().device.lose(Fault::DeviceLoss.error());
    }

    /// Creates a device with this one's settings, for a program that recovers from device loss. If
    /// this one is lost, the faults that have yet to strike pass to the new one. The test kit
    /// checks both.
    pub fn replacement(&self) -> Sim {
        let mut old = self.0.lock();
        let device = &mut old.device;
        let faults = device.lost.map(|_| device.settings.faults.hand_over()).unwrap_or_default();
        let (settings, now_ns) = (SimBuilder { faults, ..device.settings.clone() }, device.now_ns);
        #[cfg(feature = "std")]
        let run = old.watch.as_ref().and_then(|watch| watch.run.upgrade());
        drop(old);
        let sim = Sim::new(settings);
        sim.device.lock().device.now_ns = now_ns;
        #[cfg(feature = "std")]
        run.inspect(|run| run.adopt(&sim));
        sim
    }

    /// Returns whether the device has been lost.
    pub fn is_lost(&self) -> bool {
        self.0.lock().device.lost.is_some()
    }

    /// Raises the application's timeline semaphore `handle` to `value`. Each starts at 0.
    pub fn signal_semaphore(&self, handle: u64, value: u64) {
        let mut adapter = self.0.lock();
        let timeline = adapter.semaphore(handle);
        adapter.device.signal(timeline, value);
    }

    /// Returns the value of the application's timeline semaphore `handle`.
    pub fn semaphore(&self, handle: u64) -> u64 {
        let mut adapter = self.0.lock();
        let timeline = adapter.semaphore(handle);
        adapter.device.value(timeline)
    }
}
