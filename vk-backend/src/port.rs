//! The calls that block, made from any thread: waiting and compiling.
//!
//! They use only what Vulkan lets threads share, and keep the device alive. No wake is lost: a
//! sleeper registers before it last looks at `wakes`, and a waker stores before it counts sleepers.

use crate::adapter::AdapterKind;
use crate::pipeline::{Compiler, Kernel, Module};
use crate::queue::MAX_QUEUES;
use crate::sync::{Fence, Timelines};
use alloc::sync::Arc;
use ash::vk;
use core::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use tidegate_core::Result;
use tidegate_core::backend::KernelSpec;

/// A blocking wait returns some 30 µs later than a spin: under a tenth of any wait this long.
const DEFAULT_SPIN_NS: u64 = 500_000;
/// How long a wait that cannot be woken sleeps at a time.
const SLICE_NS: u64 = 1_000_000;

pub(crate) struct Waiter {
    wakes: AtomicU64,
    sleepers: AtomicUsize,
    /// A timeline semaphore that the host signals to end blocking waits, and its value.
    bell: vk::Semaphore,
    rings: AtomicU64,
    /// Without timelines, a fence that is never signalled, to sleep on.
    pillow: vk::Fence,
    spin_ns: u64,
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
        let spin_ns = spin_ns.unwrap_or(if is_software { 0 } else { DEFAULT_SPIN_NS });
        let (wakes, sleepers, rings) = Default::default();
        Ok(Self { wakes, sleepers, bell, rings, pillow, spin_ns, timelines: timelines.clone() })
    }

    /// # Safety
    /// No other thread is in this call: a semaphore's values must be signalled in order.
    #[inline]
    pub(crate) unsafe fn wake(&self, wakes: u64) {
        self.wakes.store(wakes, SeqCst);
        let device = &self.timelines.device;
        if let (Some(timeline), 1..) = (&device.timeline, self.sleepers.load(SeqCst)) {
            let value = self.rings.fetch_add(1, SeqCst) + 1;
            let info = vk::SemaphoreSignalInfo::default().semaphore(self.bell).value(value);
            // SAFETY: the value is above every earlier one. A failure costs one long slice.
            let _ = unsafe { (timeline.signal_semaphore_khr)(device.raw.handle(), &info) };
        }
    }

    /// # Safety
    /// As for `Port::wait`.
    unsafe fn wait(&self, fences: &[Fence], wakes_seen: u64, timeout_ns: u64) -> Result<()> {
        // A queue finishes in order, so only its earliest fence matters.
        let mut earliest: [Option<&Fence>; MAX_QUEUES] = [None; MAX_QUEUES];
        for fence in fences {
            if earliest[fence.queue].is_none_or(|other| fence.value < other.value) {
                earliest[fence.queue] = Some(fence);
            }
        }
        let platform = &self.timelines.device.platform;
        let start_ns = platform.now_ns();
        let spin_ns = if fences.is_empty() { 0 } else { self.spin_ns.min(timeout_ns) };
        while platform.now_ns().saturating_sub(start_ns) < spin_ns {
            for fence in earliest.iter().flatten() {
                // SAFETY: the caller's promise.
                if unsafe { self.timelines.is_signalled(fence) }? {
                    return Ok(());
                }
            }
            if self.wakes.load(SeqCst) > wakes_seen {
                return Ok(());
            }
            core::hint::spin_loop();
        }
        self.sleepers.fetch_add(1, SeqCst);
        // SAFETY: the caller's promise.
        let slept =
            unsafe { self.sleep(&earliest, wakes_seen, start_ns.saturating_add(timeout_ns)) };
        self.sleepers.fetch_sub(1, SeqCst);
        slept
    }

    /// # Safety
    /// As for `Port::wait`.
    unsafe fn sleep(&self, fences: &[Option<&Fence>], wakes_seen: u64, end_ns: u64) -> Result<()> {
        let device = &self.timelines.device;
        let mut list = self.timelines.list(fences.iter().flatten().copied());
        let is_empty = fences.iter().all(Option::is_none);
        // Mesa's software driver spins in a wait for any of several semaphores.
        let has_bell =
            device.timeline.is_some() && (is_empty || device.adapter.kind() != AdapterKind::Cpu);
        if has_bell || is_empty {
            list.push(self.bell, self.rings.load(SeqCst) + 1, self.pillow);
        }
        // Even with the bell a sleep is finite, since ringing it can fail.
        let slice_ns = if has_bell { 1000 * SLICE_NS } else { SLICE_NS };
        while self.wakes.load(SeqCst) <= wakes_seen {
            let left_ns = end_ns.saturating_sub(device.platform.now_ns());
            // SAFETY: the list is not empty, and the caller keeps its fences as they are.
            if left_ns == 0 || unsafe { list.wait_any(device, left_ns.min(slice_ns)) }? {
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
