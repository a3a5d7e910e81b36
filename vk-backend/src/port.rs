//! The calls that block, made from any thread: waiting and compiling.
//!
//! They use only what Vulkan lets threads share, and keep the device alive. No wake is lost: a
//! sleeper registers before it last looks for one, and a waker rings if any is registered.

use crate::adapter::AdapterKind;
use crate::pipeline::{Compiler, Kernel, Module};
use crate::platform::Lock;
use crate::queue::MAX_QUEUES;
use crate::sync::{Fence, Pace, Timelines};
use alloc::sync::Arc;
use ash::vk;
use core::ops::Range;
use tidegate_core::Result;
use tidegate_core::backend::KernelSpec;

/// How long a wait that cannot be woken blocks at a time. NVIDIA's driver blocks only for whole
/// milliseconds, and spins for the rest of a timeout.
const SLICE_NS: u64 = 1_000_000;
/// What is added to whole milliseconds, so that the driver does not round the last one away.
const SLACK_NS: u64 = 50_000;
/// How long the system sleeps at a time, for the rest. It is as late as a blocking wait.
const NAP_NS: u64 = 100_000;

/// For each queue, the fence that it signals next of those that are waited for.
type Earliest<'a> = [Option<&'a Fence>; MAX_QUEUES];

/// Under a lock, since 32-bit targets may lack 64-bit atomics.
#[derive(Default)]
struct Counts {
    wakes: u64,
    sleepers: usize,
    /// The bell's value.
    rings: u64,
}

pub(crate) struct Waiter {
    counts: Lock<Counts>,
    /// A timeline semaphore that the host signals to end blocking waits.
    bell: vk::Semaphore,
    /// Without timelines, a fence that is never signalled, to sleep on.
    pillow: vk::Fence,
    /// How long each wait spins, unless that is left to the `paces`.
    spin_ns: Option<u64>,
    paces: Lock<[Pace; MAX_QUEUES]>,
    timelines: Arc<Timelines>,
}

impl Waiter {
    pub(crate) fn new(timelines: &Arc<Timelines>, spin_ns: Option<u64>) -> Result<Self> {
        let device = &timelines.device;
        let (bell, pillow) = match device.timeline {
            Some(_) => (device.create_timeline()?, vk::Fence::null()),
            None => (vk::Semaphore::null(), device.create_native_fence()?),
        };
        // A software device needs the core that a spin would take.
        let is_software = device.adapter.kind() == AdapterKind::Cpu;
        let spin_ns = spin_ns.or(is_software.then_some(0));
        let (counts, paces) = Default::default();
        Ok(Self { counts, bell, pillow, spin_ns, paces, timelines: timelines.clone() })
    }

    #[inline]
    pub(crate) fn wake(&self, wakes: u64) {
        let (device, mut counts) = (&self.timelines.device, self.counts.lock());
        counts.wakes = wakes;
        if let (Some(timeline), 1..) = (&device.timeline, counts.sleepers) {
            counts.rings += 1;
            let info = vk::SemaphoreSignalInfo::default().semaphore(self.bell).value(counts.rings);
            // SAFETY: the lock keeps the values rising. A failure costs one long slice.
            let _ = unsafe { (timeline.signal_semaphore_khr)(device.raw.handle(), &info) };
        }
    }

    /// # Safety
    /// As for `Port::wait`.
    unsafe fn wait(&self, fences: &[Fence], wakes_seen: u64, timeout_ns: u64) -> Result<()> {
        // A queue finishes in order, so only its earliest fence matters.
        let mut earliest: Earliest<'_> = [None; MAX_QUEUES];
        for fence in fences {
            if earliest[fence.queue].is_none_or(|other| fence.value < other.value) {
                earliest[fence.queue] = Some(fence);
            }
        }
        let platform = &self.timelines.device.platform;
        let mut now_ns = platform.now_ns();
        let (spins, end_ns) = (self.plan(&earliest, now_ns), now_ns.saturating_add(timeout_ns));
        while now_ns < end_ns {
            let ahead = spins.as_flattened().iter().filter(|spin| now_ns < spin.end);
            let spin_from_ns = ahead.map(|spin| spin.start).fold(end_ns, u64::min);
            if now_ns < spin_from_ns {
                self.counts.lock().sleepers += 1;
                // SAFETY: the caller's promise.
                let slept = unsafe { self.sleep(&earliest, wakes_seen, spin_from_ns) };
                self.counts.lock().sleepers -= 1;
                slept?;
            }
            now_ns = platform.now_ns();
            for fence in earliest.iter().flatten() {
                // SAFETY: the caller's promise.
                if unsafe { self.timelines.is_signalled(fence) }? {
                    self.paces.lock()[fence.queue].finish(fence.value, now_ns);
                    return Ok(());
                }
            }
            if self.counts.lock().wakes > wakes_seen {
                break;
            }
            core::hint::spin_loop();
        }
        Ok(())
    }

    /// For each queue, the stretches of time in which a wait that starts now spins.
    fn plan(&self, fences: &Earliest<'_>, now_ns: u64) -> [[Range<u64>; 2]; MAX_QUEUES] {
        let (last, mut paces) = (self.timelines.last_submissions(), self.paces.lock());
        fences.map(|fence| match (fence, self.spin_ns) {
            (None, _) => [0..0, 0..0],
            (Some(_), Some(spin_ns)) => [now_ns..now_ns.saturating_add(spin_ns), 0..0],
            (Some(&Fence { queue, value, .. }), None) => {
                let behind = last[queue].map_or(0, |last| last.value.saturating_sub(value));
                paces[queue].plan(value, behind, now_ns)
            }
        })
    }

    /// Blocks until a fence signals, a wake comes or the clock reaches `end_ns`. In the last
    /// millisecond it returns after each short sleep.
    ///
    /// # Safety
    /// As for `Port::wait`.
    unsafe fn sleep(&self, fences: &Earliest<'_>, wakes_seen: u64, end_ns: u64) -> Result<()> {
        let device = &self.timelines.device;
        let mut list = self.timelines.list(fences.iter().flatten().copied());
        let is_empty = fences.iter().all(Option::is_none);
        // Mesa's software driver spins in a wait for any of several semaphores.
        let has_bell =
            device.timeline.is_some() && (is_empty || device.adapter.kind() != AdapterKind::Cpu);
        if has_bell || is_empty {
            list.push(self.bell, self.counts.lock().rings + 1, self.pillow);
        }
        // Even with the bell a sleep is finite, since ringing it can fail.
        let slice_ns = if has_bell { 1000 * SLICE_NS } else { SLICE_NS };
        while self.counts.lock().wakes <= wakes_seen {
            let left_ns = end_ns.saturating_sub(device.platform.now_ns());
            let block_ns = match left_ns.saturating_sub(SLACK_NS).min(slice_ns) / SLICE_NS {
                0 if left_ns == 0 || device.platform.sleep(left_ns.min(NAP_NS)) => break,
                0 => left_ns,
                slices => slices * SLICE_NS + SLACK_NS,
            };
            // SAFETY: the list is not empty, and the caller keeps its fences as they are.
            if unsafe { list.wait_any(&self.timelines, block_ns) }? {
                break;
            }
        }
        Ok(())
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let raw = &self.timelines.device.raw;
        // SAFETY: no queue ever uses them, and no waiting thread is left. Null is ignored.
        unsafe {
            raw.destroy_semaphore(self.bell, None);
            raw.destroy_fence(self.pillow, None);
        }
    }
}

struct Blocking {
    waiter: Waiter,
    compiler: Arc<Compiler>,
}

/// A handle for the calls that block.
#[derive(Clone)]
pub struct Port(Arc<Blocking>);

impl Port {
    pub(crate) fn new(waiter: Waiter, compiler: Compiler) -> Self {
        Self(Arc::new(Blocking { waiter, compiler: Arc::new(compiler) }))
    }

    #[inline]
    pub(crate) fn waiter(&self) -> &Waiter {
        &self.0.waiter
    }

    pub(crate) fn compiler(&self) -> &Compiler {
        &self.0.compiler
    }
}

impl tidegate_core::backend::Port<crate::Vulkan> for Port {
    #[inline]
    fn now_ns(&self) -> u64 {
        self.waiter().timelines.device.platform.now_ns()
    }

    unsafe fn wait(&self, fences: &[Fence], wakes_seen: u64, timeout_ns: u64) -> Result<()> {
        // SAFETY: the same contract.
        unsafe { self.waiter().wait(fences, wakes_seen, timeout_ns) }
    }

    unsafe fn compile(&self, module: &Arc<Module>, spec: &KernelSpec<'_>) -> Result<Kernel> {
        // SAFETY: the same contract.
        unsafe { self.0.compiler.compile(module, spec) }
    }
}
