//! A test's view into a simulated device, which outlives the context that owns the device.

use alloc::{collections::BTreeMap, vec::Vec};
use core::time::Duration;

use crate::adapter::SharedDevice;
use crate::fault::{Fault, When};
use crate::finding::Finding;
use crate::time::nanoseconds;
use crate::{Allowance, DebugLine, Sim, SimBuilder};

/// What a device has been asked to do. Commands count each time that they are submitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SimCounters {
    /// Submissions accepted.
    pub submits: u64,
    /// Dispatches.
    pub dispatches: u64,
    /// Copies and fills.
    pub transfers: u64,
    /// Barriers between commands.
    pub barriers: u64,
    /// Barriers for the host.
    pub host_barriers: u64,
    /// Waits of one queue for another.
    pub queue_waits: u64,
    /// Recordings begun.
    pub recordings: u64,
    /// Blocks of memory allocated.
    pub allocations: u64,
    /// Flushes of non-coherent memory.
    pub flushes: u64,
    /// Invalidations of non-coherent memory.
    pub invalidations: u64,
    /// Kernels compiled.
    pub compiles: u64,
    /// Polls of a fence or semaphore.
    pub polls: u64,
    /// Blocking waits.
    pub waits: u64,
    /// Calls that could have failed: a fault sweep fails each of `0..fallible_calls` in turn.
    pub fallible_calls: u64,
    /// Injected faults that struck.
    pub faults: u64,
    /// Times that the schedule chose between the host and the queues.
    pub choices: u64,
    /// Calls of `debugPrintfEXT`.
    pub debug_lines: u64,
}

/// The objects that exist on a device. The default value is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Live {
    /// Blocks of memory.
    pub blocks: u64,
    /// Their size in all.
    pub block_bytes: u64,
    /// Buffers.
    pub buffers: u64,
    /// Images.
    pub images: u64,
    /// Modules.
    pub modules: u64,
    /// Compiled kernels.
    pub kernels: u64,
    /// Batches.
    pub batches: u64,
    /// Fences.
    pub fences: u64,
}

/// Reads and steers a [`Sim`](crate::Sim) from outside, from any thread, also after it is dropped.
#[derive(Clone, Debug)]
pub struct Probe(pub(crate) SharedDevice);

impl Probe {
    /// The first 64 distinct findings, whether or not they have failed a wait. Leaks are found when
    /// the device is dropped.
    pub fn findings(&self) -> Vec<Finding> {
        self.0.lock().settled_findings().all().cloned().collect()
    }

    /// How many findings each allowance has covered, if any. A finding counts for the first that does.
    pub fn allowed(&self) -> BTreeMap<Allowance, u64> {
        self.0.lock().settled_findings().allowed.clone()
    }

    /// The first [`MAX_DEBUG_LINES`](crate::MAX_DEBUG_LINES) lines that kernels printed with `debugPrintfEXT`.
    pub fn debug_lines(&self) -> Vec<DebugLine> {
        self.0.lock().device.debug.lines.clone()
    }

    /// Each dependency between streams that the default ordering supplied, as the finding that
    /// explicit ordering would give. Needs [`SimBuilder::list_dependencies`].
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

    /// The counts so far.
    pub fn counters(&self) -> SimCounters {
        self.0.lock().device.counters()
    }

    /// The objects that exist now, or that were left when the device was dropped.
    pub fn live(&self) -> Live {
        self.0.lock().live()
    }

    /// The virtual time, on the clock of the context's timings.
    pub fn now_ns(&self) -> u64 {
        self.0.lock().device.now_ns
    }

    /// Lets virtual time pass, as if the host slept, and runs all work that falls in it.
    pub fn advance(&self, duration: Duration) {
        self.0.lock().sleep(nanoseconds(duration));
    }

    /// Plans a fault.
    pub fn inject(&self, fault: Fault, when: When) {
        self.0.lock().device.settings.faults.plan(fault, when);
    }

    /// Fails the `nth` fallible call from now, of whatever kind, as its driver might; 0 is the next.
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

    /// A new device with this one's settings, for a program that recovers from device loss. If this
    /// one is lost, the faults that have yet to strike pass to it. A check watches both.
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

    /// Whether the device has been lost.
    pub fn is_lost(&self) -> bool {
        self.0.lock().device.lost.is_some()
    }

    /// Raises the application's timeline semaphore `handle` to `value`. Each starts at 0.
    pub fn signal_semaphore(&self, handle: u64, value: u64) {
        let mut adapter = self.0.lock();
        let timeline = adapter.semaphore(handle);
        adapter.device.signal(timeline, value);
    }

    /// The value of the application's timeline semaphore `handle`.
    pub fn semaphore(&self, handle: u64) -> u64 {
        let mut adapter = self.0.lock();
        let timeline = adapter.semaphore(handle);
        adapter.device.value(timeline)
    }
}
