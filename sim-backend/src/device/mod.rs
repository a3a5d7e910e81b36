//! The simulated device: all of its state behind one lock, and the handles that name its objects.
//!
//! Objects live in tables and handles only name them, so a caller's mistake is a finding rather
//! than undefined behaviour.

mod backend;
mod bytes;
mod dispatch;
mod engine;
mod kernel;
mod memory;
mod record;
mod recording;
mod resource;
mod submit;
mod transfer;
mod wait;
#[cfg(feature = "std")]
pub(crate) mod watch;

use alloc::{collections::BTreeMap, format, string::String, sync::Arc, vec::Vec};
use core::{fmt, ops::DerefMut};
use tidegate_core::{Error, Result};

pub use backend::{SimBatch, SimBuffer, SimFence, SimImage, SimKernel, SimMemory, SimPort};
pub use kernel::SimModule;

use crate::builder::SimBuilder;
use crate::checker::{order::Order, streams::Streams};
use crate::choice::Chooser;
use crate::fault::{Call, Fault};
use crate::finding::{Finding, FindingKind, Findings};
use crate::probe::{Live, Probe, SimCounters};
use crate::profile::Profile;
use crate::table::{Id, Table};

/// A simulated device that behaves as badly as Vulkan allows, and reports every fault that it sees.
///
/// The same settings and calls give the same run on every machine. The run that a seed gives may
/// change between versions.
pub struct Sim {
    device: SharedDevice,
    profile: Arc<Profile>,
    /// Whether the stream check wants each call's waits and ranges; known here to save the lock.
    judges_streams: bool,
}

impl Sim {
    /// A [discrete GPU](Profile::discrete) whose choices come from `seed`.
    pub fn seeded(seed: u64) -> Self {
        Self::new(Self::builder().seed(seed))
    }

    /// The default settings, to be changed.
    pub fn builder() -> SimBuilder {
        SimBuilder::default()
    }

    /// A handle on this device that stays usable once a context owns it.
    pub fn probe(&self) -> Probe {
        self.device.lock().probed = true;
        Probe(self.device.clone())
    }

    /// The device that this one imitates.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// `settings` has a profile that passed its check.
    pub(crate) fn new(settings: SimBuilder) -> Self {
        let profile = settings.profile.clone();
        Self {
            device: SharedDevice(Arc::new(Mutex::new(Device::new(settings)))),
            profile,
            judges_streams: true,
        }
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
pub(crate) struct SharedDevice(Arc<Mutex<Device>>);

impl SharedDevice {
    /// A native kernel that panicked leaves the state usable, so poison is ignored.
    #[inline]
    pub fn lock(&self) -> impl DerefMut<Target = Device> {
        let guard = self.0.lock();
        #[cfg(feature = "std")]
        let guard = guard.unwrap_or_else(std::sync::PoisonError::into_inner);
        guard
    }
}

impl fmt::Debug for SharedDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sim")
    }
}

pub(crate) struct Device {
    pub settings: SimBuilder,
    pub chooser: Chooser,
    pub findings: Findings,
    pub streams: Streams,
    pub counters: SimCounters,
    pub now_ns: u64,
    /// What every call that needs the device returns, once it is lost.
    pub lost: Option<Error>,
    #[cfg(feature = "std")]
    pub watch: Option<watch::Watch>,
    probed: bool,
    /// The first panic of a native kernel in the call at hand, and the same as a finding.
    panic: Option<(crate::native::Panic, Finding)>,
    /// A count of the program's activity, and how long endless waits have napped since it moved.
    quiet_since: (u64, u64),
    order: Order,
    engine: engine::Engine,
    scratch: dispatch::Scratch,
    blocks: Table<memory::Block>,
    /// The pseudo-block that stands for the host's address space, where imported buffers lie.
    host_space: Option<Id>,
    resources: Table<resource::Resource>,
    resources_made: u64,
    kernels: Table<kernel::Kernel>,
    /// Every module holds a clone, so the count of clones counts modules.
    module_token: Arc<()>,
    batches: Table<recording::Batch>,
    fences: Table<submit::Fence>,
    semaphores: BTreeMap<u64, u64>,
}

impl Device {
    fn new(settings: SimBuilder) -> Self {
        let SimBuilder { seed, profile, schedule, allowed, .. } = &settings;
        let module_token = Arc::new(());
        // Only tells this device's handles from another's; no choice depends on it.
        let serial = (Arc::as_ptr(&module_token).addr() as u64).rotate_left(28);
        Self {
            chooser: Chooser::new(*seed, schedule),
            findings: Findings::new(*seed, profile.name.clone(), schedule.clone(), allowed.clone()),
            streams: Streams::new(settings.lists_dependencies),
            counters: SimCounters::default(),
            now_ns: 0,
            lost: None,
            #[cfg(feature = "std")]
            watch: None,
            probed: false,
            panic: None,
            quiet_since: (0, 0),
            order: Order::new(profile.queues.len()),
            engine: engine::Engine::new(profile.queues.len()),
            scratch: dispatch::Scratch::default(),
            blocks: Table::new(serial),
            host_space: None,
            resources: Table::new(serial),
            resources_made: 0,
            kernels: Table::new(serial),
            module_token,
            batches: Table::new(serial),
            fences: Table::new(serial),
            semaphores: BTreeMap::new(),
            settings,
        }
    }

    /// Counts a call that can fail, and fails it if a fault is due.
    #[inline]
    fn attempt(&mut self, call: Call) -> Result<()> {
        let Some(fault) = self.settings.faults.at_call(call, &mut self.chooser) else {
            return Ok(());
        };
        if fault == Fault::DeviceLoss {
            self.lose(fault.error());
        }
        Err(fault.error())
    }

    /// The duration that was declared for `name`.
    fn declared_ns(&mut self, name: &str) -> Option<u64> {
        let declared_ns = *self.settings.durations_ns.get(name)?;
        #[cfg(feature = "std")]
        if let Some(watch) = self.watch.as_mut().filter(|watch| !watch.timed.contains(name)) {
            watch.timed.insert(name.into());
        }
        Some(declared_ns)
    }

    /// Refuses `call` if `checked` names a broken rule.
    fn enforce<T>(&mut self, call: &str, checked: crate::checker::contract::Rule<T>) -> Result<T> {
        checked.map_err(|rule| self.findings.breach(call, rule))
    }

    /// The findings, with those about the call that was enqueued last.
    pub fn settled_findings(&mut self) -> &mut Findings {
        self.streams.settle(&mut self.findings);
        &mut self.findings
    }

    pub fn semaphore(&self, handle: u64) -> u64 {
        self.semaphores.get(&handle).copied().unwrap_or(0)
    }

    pub fn raise_semaphore(&mut self, handle: u64, value: u64) {
        self.semaphores.insert(handle, value.max(self.semaphore(handle)));
    }

    pub fn live(&self) -> Live {
        let images = self.resources.values().filter(|resource| resource.image.is_some()).count();
        Live {
            blocks: self.block_count(),
            block_bytes: self.blocks.values().map(|block| block.bytes).sum(),
            buffers: self.resources.len() - images as u64,
            images: images as u64,
            modules: Arc::strong_count(&self.module_token) as u64 - 1,
            kernels: self.kernels.len(),
            batches: self.batches.len(),
            fences: self.fences.len(),
        }
    }

    /// Modules are not leaks: they free themselves, and may outlive the device.
    fn tear_down(&mut self) {
        // Imported memory may be gone after this, so nothing may run.
        self.engine.abandon();
        self.settled_findings();
        let Live { blocks, buffers, images, kernels, batches, fences, .. } = self.live();
        let memory = [(blocks, "blocks"), (buffers, "buffers"), (images, "images")];
        let others = [(kernels, "kernels"), (batches, "batches"), (fences, "fences")];
        let counts = memory.into_iter().chain(others).filter(|&(count, _)| count > 0);
        let mut left: Vec<String> =
            counts.map(|(count, what)| format!("{what}: {count}")).collect();
        if !left.is_empty() {
            left.extend(self.resources.values().take(8).map(resource::Resource::name));
            let message = format!("alive when the device was dropped: {}", left.join(", "));
            self.findings.report(Finding::new(FindingKind::Leak, message));
        }
    }
}
