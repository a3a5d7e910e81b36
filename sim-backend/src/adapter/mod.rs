//! [`Sim`] implements the trait `Backend` on the simulated [`Device`], all behind one lock.
//!
//! It checks the trait's contract, turns each call into the device's terms, and makes the device's
//! findings fail the next wait. Order, hazards and execution are the device's alone.

mod backend;
mod batch;
mod bindings;
mod kernel;
mod memory;
mod probe;
mod record;
mod submit;
mod wait;
#[cfg(feature = "std")]
pub(crate) mod watch;

use alloc::{collections::BTreeMap, format, string::String, sync::Arc, vec::Vec};
use core::fmt;
use core::ops::{Deref, DerefMut};
use tidegate_core::{Result, backend::Note};

pub use backend::{SimBatch, SimBuffer, SimFence, SimImage, SimMemory, SimPort};
pub use kernel::{SimKernel, SimModule};
pub use probe::Probe;

use crate::builder::SimBuilder;
use crate::checker::streams::Streams;
use crate::counters::Live;
use crate::device::{Binding, Device, Footprint, Id, Kind, LastUse, Rule};
use crate::finding::{Finding, FindingKind};
use crate::findings::Findings;
use crate::memory::Resource;
use crate::profile::Profile;
use crate::table::Table;

/// A simulated device that behaves as badly as Vulkan allows, and reports every fault that it sees.
/// Give it to `Context::new` in place of a real backend.
///
/// The same settings and calls give the same run on every machine. The run that a seed gives may
/// change between versions.
pub struct Sim {
    pub(crate) device: SharedDevice,
    profile: Arc<Profile>,
    /// Whether the stream check wants each call's waits and ranges; known here to save the lock.
    judges_streams: bool,
}

impl Sim {
    /// Creates a simulated [discrete GPU](Profile::discrete) whose choices come from `seed`.
    pub fn seeded(seed: u64) -> Self {
        Self::new(Self::builder().seed(seed))
    }

    /// Returns the default settings, from which to build another device.
    pub fn builder() -> SimBuilder {
        SimBuilder::default()
    }

    /// Returns a handle that can inspect and steer this device after a context has taken it.
    pub fn probe(&self) -> Probe {
        self.device.lock().probed = true;
        Probe(self.device.clone())
    }

    /// Returns the profile of the device that this one imitates.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// `settings` has a profile that passed its check.
    pub(crate) fn new(settings: SimBuilder) -> Self {
        let profile = settings.profile.clone();
        let device = SharedDevice(Arc::new(Mutex::new(Adapter::new(settings))));
        let sim = Self { device, profile, judges_streams: true };
        #[cfg(feature = "std")]
        watch::Devices::offer(&sim);
        sim
    }
}

impl SimBuilder {
    /// Makes a device.
    ///
    /// # Errors
    /// `Invalid` if the profile fails [`Profile::check`].
    pub fn build(&self) -> Result<Sim> {
        self.clone().into_sim()
    }

    pub(crate) fn into_sim(self) -> Result<Sim> {
        self.checked().map(Sim::new)
    }
}

impl fmt::Debug for Sim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sim").field("profile", &self.profile.name).finish_non_exhaustive()
    }
}

/// Looks for leaks. A finding that no wait or `Probe` could deliver goes to standard error.
impl Drop for Sim {
    fn drop(&mut self) {
        let mut device = self.device.lock();
        device.tear_down();
        #[cfg(feature = "std")]
        if !device.probed
            && let Err(error) = device.findings.verdict()
        {
            std::eprintln!("tidegate simulator: {error}");
        }
    }
}

#[cfg(not(feature = "std"))]
use spin::mutex::SpinMutex as Mutex;
#[cfg(feature = "std")]
use std::sync::Mutex;

#[derive(Clone)]
pub(crate) struct SharedDevice(Arc<Mutex<Adapter>>);

/// Collects what the device has found when the call ends.
struct Locked<G: DerefMut<Target = Adapter>>(G);

impl<G: DerefMut<Target = Adapter>> Deref for Locked<G> {
    type Target = Adapter;

    fn deref(&self) -> &Adapter {
        &self.0
    }
}

impl<G: DerefMut<Target = Adapter>> DerefMut for Locked<G> {
    fn deref_mut(&mut self) -> &mut Adapter {
        &mut self.0
    }
}

impl<G: DerefMut<Target = Adapter>> Drop for Locked<G> {
    #[inline]
    fn drop(&mut self) {
        if self.0.device.has_findings() {
            self.0.collect();
        }
    }
}

impl SharedDevice {
    /// A native kernel that panicked leaves the state usable, so poison is ignored.
    #[inline]
    pub fn lock(&self) -> impl DerefMut<Target = Adapter> {
        let guard = self.0.lock();
        #[cfg(feature = "std")]
        let guard = guard.unwrap_or_else(std::sync::PoisonError::into_inner);
        Locked(guard)
    }

    /// Whether a call is inside the device, as the caller of a native kernel is.
    #[cfg(feature = "threads")]
    pub fn is_locked(&self) -> bool {
        matches!(self.0.try_lock(), Err(std::sync::TryLockError::WouldBlock))
    }

    #[cfg(feature = "threads")]
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for SharedDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sim")
    }
}

pub(crate) struct Adapter {
    pub device: Device,
    pub findings: Findings,
    pub streams: Streams,
    #[cfg(feature = "std")]
    pub watch: Option<watch::Watch>,
    probed: bool,
    pub wakes: u64,
    /// A count of the program's activity, and how long endless waits have napped since it moved.
    quiet_since: (u64, u64),
    /// Every module holds a clone, so the count of clones counts modules.
    module_token: Arc<()>,
    batches: Table<batch::Batch>,
    fences: Table<LastUse>,
    /// The timeline of each of the application's semaphores.
    semaphores: BTreeMap<u64, Id>,
    /// Room for the bindings of the dispatch at hand.
    bindings: Vec<Binding>,
}

impl Adapter {
    fn new(settings: SimBuilder) -> Self {
        let SimBuilder { seed, profile, schedule, allowed, .. } = &settings;
        let findings =
            Findings::new(*seed, profile.name.clone(), schedule.clone(), allowed.clone());
        let streams = Streams::new(settings.lists_dependencies);
        let device = Device::new(settings, Footprint::Declared);
        Self {
            findings,
            streams,
            #[cfg(feature = "std")]
            watch: None,
            probed: false,
            wakes: 0,
            quiet_since: (0, 0),
            module_token: Arc::new(()),
            batches: device.table(),
            fences: device.table(),
            semaphores: BTreeMap::new(),
            bindings: Vec::new(),
            device,
        }
    }

    /// Takes the device's findings, and adds the program's side of each.
    #[cold]
    fn collect(&mut self) {
        for finding in self.device.take_findings() {
            if finding.kind != FindingKind::Hazard || !self.streams.explains(&finding) {
                self.findings.report(self.streams.locate(finding));
            }
        }
    }

    /// Passes a note to the checks. Returns whether they want those of waits and ranges too.
    fn hear(&mut self, note: &Note<'_>) -> bool {
        #[cfg(feature = "std")]
        if let Some(watch) = &mut self.watch {
            watch.hear(note, &mut self.streams, &mut self.findings, &mut self.device);
            return true;
        }
        self.streams.hear(note, &mut self.findings);
        self.streams.is_judging()
    }

    /// Refuses `call` if `checked` names a broken rule.
    fn enforce<T>(&mut self, call: &str, checked: Rule<T>) -> Result<T> {
        checked.map_err(|rule| self.findings.breach(call, rule))
    }

    /// The same for a call that returns nothing.
    fn complain(&mut self, call: &str, checked: Rule) {
        if let Err(rule) = checked {
            self.findings.report(Finding::breach(call, rule));
        }
    }

    /// The findings, with those about the call that was enqueued last.
    pub fn settled_findings(&mut self) -> &mut Findings {
        self.streams.settle(&mut self.findings);
        &mut self.findings
    }

    /// The timeline that stands for the application's semaphore `handle`.
    pub fn semaphore(&mut self, handle: u64) -> Id {
        *self.semaphores.entry(handle).or_insert_with(|| self.device.create_timeline(0))
    }

    pub fn live(&self) -> Live {
        let memory = &self.device.memory;
        let buffers = memory.resources.values().filter(|it| it.kind == Kind::Buffer).count() as u64;
        let allocated = memory.blocks.values().filter(|block| block.heap.is_some());
        Live {
            blocks: memory.block_count(),
            block_bytes: allocated.map(|block| block.bytes).sum(),
            buffers,
            images: memory.resources.len() - buffers,
            modules: Arc::strong_count(&self.module_token) as u64 - 1,
            kernels: self.device.kernels.len(),
            batches: self.batches.len(),
            fences: self.fences.len(),
        }
    }

    /// Modules are not leaks: they free themselves, and may outlive the device.
    fn tear_down(&mut self) {
        // Imported memory may be gone after this, so nothing may run.
        self.device.abandon();
        self.settled_findings();
        let Live { blocks, buffers, images, kernels, batches, fences, .. } = self.live();
        let memory = [(blocks, "blocks"), (buffers, "buffers"), (images, "images")];
        let others = [(kernels, "kernels"), (batches, "batches"), (fences, "fences")];
        let counts = memory.into_iter().chain(others).filter(|&(count, _)| count > 0);
        let mut left: Vec<String> =
            counts.map(|(count, what)| format!("{what}: {count}")).collect();
        if !left.is_empty() {
            left.extend(self.device.memory.resources.values().take(8).map(Resource::name));
            let message = format!("alive when the device was dropped: {}", left.join(", "));
            self.findings.report(Finding::new(FindingKind::Leak, message));
        }
    }
}
