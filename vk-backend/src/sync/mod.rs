//! Submission and its fences: one timeline semaphore for each queue, or else a `VkFence` for each
//! submission. Every live fence or semaphore slows all blocking waits, so there are no others.

mod early;
#[cfg(feature = "std")]
mod exit;
mod pace;

pub(crate) use pace::Pace;

use crate::device::Device;
use crate::embed::QueueLock;
use crate::error::{During, failure, unsupported};
use crate::platform::Lock;
use crate::queue::MAX_QUEUES;
use alloc::{sync::Arc, vec::Vec};
use ash::prelude::VkResult;
use ash::vk::{self, Handle};
use early::EarlyReturns;
use tidegate_core::Result;
use tidegate_core::backend::Submission;

/// One submission: its number on its queue, with a `VkFence` where there are no timelines.
#[derive(Clone, Copy)]
pub struct Fence {
    pub(crate) queue: usize,
    pub(crate) value: u64,
    pub(crate) native: vk::Fence,
}

impl Device {
    pub(crate) fn create_timeline(&self) -> Result<vk::Semaphore> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: it is called only where the feature is on.
        unsafe { self.raw.create_semaphore(&info, None) }.during("vkCreateSemaphore")
    }

    pub(crate) fn create_native_fence(&self) -> Result<vk::Fence> {
        // SAFETY: the call has no precondition.
        unsafe { self.raw.create_fence(&Default::default(), None) }.during("vkCreateFence")
    }

    /// # Safety
    /// `semaphore` is a live timeline semaphore of this device.
    #[inline]
    pub(crate) unsafe fn counter(&self, semaphore: vk::Semaphore) -> Result<u64> {
        let timeline = self.timeline.as_ref().ok_or(unsupported("timeline semaphores"))?;
        let (read, mut value) = (timeline.get_semaphore_counter_value_khr, 0);
        // SAFETY: the caller's promise.
        let result = unsafe { read(self.raw.handle(), semaphore, &mut value) };
        result.result_with_success(value).during("vkGetSemaphoreCounterValue")
    }
}

/// Objects of which any one ends a wait: a place for each queue, and one more.
#[derive(Default)]
pub(crate) struct WaitList {
    semaphores: [vk::Semaphore; MAX_QUEUES + 1],
    values: [u64; MAX_QUEUES + 1],
    fences: [vk::Fence; MAX_QUEUES + 1],
    len: usize,
}

impl WaitList {
    /// Adds a semaphore's value, or where there are no timelines a fence.
    #[inline]
    pub(crate) fn push(&mut self, semaphore: vk::Semaphore, value: u64, fence: vk::Fence) {
        let at = self.len;
        (self.semaphores[at], self.values[at], self.fences[at]) = (semaphore, value, fence);
        self.len += 1;
    }

    /// Whether one was signalled. It may return before the time is up.
    ///
    /// # Safety
    /// The list is not empty, and its objects stay alive and are not reset.
    pub(crate) unsafe fn wait_any(&self, timelines: &Timelines, timeout_ns: u64) -> Result<bool> {
        let device = &timelines.device;
        let finish = |result: VkResult<()>, call| match result {
            Err(vk::Result::TIMEOUT) => Ok(false),
            other => other.map(|()| true).during(call),
        };
        let is_single = self.len == 1;
        let Some(timeline) = &device.timeline else {
            let fences = &self.fences[..self.len];
            // SAFETY: the caller's promise.
            let result = unsafe { device.raw.wait_for_fences(fences, is_single, timeout_ns) };
            return finish(result, "vkWaitForFences");
        };
        let info = vk::SemaphoreWaitInfo::default()
            .flags(if is_single { Default::default() } else { vk::SemaphoreWaitFlags::ANY })
            .semaphores(&self.semaphores[..self.len])
            .values(&self.values[..self.len]);
        // SAFETY: the caller's promise.
        let result =
            unsafe { (timeline.wait_semaphores_khr)(device.raw.handle(), &info, timeout_ns) };
        let succeeded = finish(result.result(), "vkWaitSemaphores")?;
        let mut is_reached = false;
        for (&semaphore, &value) in self.semaphores.iter().zip(&self.values).take(self.len) {
            // SAFETY: the caller's promise.
            is_reached =
                succeeded && (is_reached || unsafe { device.counter(semaphore) }? >= value);
        }
        let mut early_returns = timelines.early_returns.lock();
        if is_reached || !succeeded {
            *early_returns = EarlyReturns::default();
        } else if early_returns.add(device.platform.now_ns()) {
            return Err(failure("vkWaitSemaphores", vk::Result::ERROR_DEVICE_LOST));
        }
        Ok(is_reached)
    }
}

/// How far each queue has come: what other threads may know of the queues.
pub(crate) struct Timelines {
    /// All null without the feature.
    semaphores: [vk::Semaphore; MAX_QUEUES],
    /// Each queue's last submission. One is taken out before its `VkFence` is reset or destroyed.
    last: Lock<[Option<Fence>; MAX_QUEUES]>,
    early_returns: Lock<EarlyReturns>,
    pub(crate) device: Arc<Device>,
}

impl Timelines {
    pub(crate) fn new(device: &Arc<Device>) -> Result<Self> {
        let (semaphores, last, early_returns) = Default::default();
        let mut timelines = Self { semaphores, last, early_returns, device: device.clone() };
        if device.timeline.is_some() {
            for semaphore in &mut timelines.semaphores[..device.adapter.queues().len()] {
                *semaphore = device.create_timeline()?;
            }
        }
        Ok(timelines)
    }

    /// # Safety
    /// The fence is alive, and no thread resets it.
    #[inline]
    pub(crate) unsafe fn is_signalled(&self, fence: &Fence) -> Result<bool> {
        if !fence.native.is_null() {
            // SAFETY: the caller's promise.
            let status = unsafe { self.device.raw.get_fence_status(fence.native) };
            return status.during("vkGetFenceStatus");
        }
        // SAFETY: a fence without a `VkFence` belongs to a queue with a timeline.
        match unsafe { self.device.counter(self.semaphores[fence.queue]) }? {
            // Windows releases the waiters of a lost device by signalling this value.
            u64::MAX => Err(failure("vkGetSemaphoreCounterValue", vk::Result::ERROR_DEVICE_LOST)),
            reached => Ok(reached >= fence.value),
        }
    }

    pub(crate) fn last_submissions(&self) -> [Option<Fence>; MAX_QUEUES] {
        *self.last.lock()
    }

    #[cfg(feature = "std")]
    pub(crate) fn is_last_and_pending(&self, fence: &Fence) -> bool {
        let last = self.last.lock();
        // SAFETY: a fence in `last` is left alone while the lock is held.
        let is_pending = |it| unsafe { self.is_signalled(&it) } == Ok(false);
        last[fence.queue].is_some_and(|it| it.value == fence.value && is_pending(it))
    }

    fn forget(&self, finished: &Fence) {
        self.last.lock()[finished.queue].take_if(|last| last.native == finished.native);
    }

    pub(crate) fn list<'a>(&self, fences: impl Iterator<Item = &'a Fence>) -> WaitList {
        let mut list = WaitList::default();
        fences.for_each(|it| list.push(self.semaphores[it.queue], it.value, it.native));
        list
    }
}

impl Drop for Timelines {
    fn drop(&mut self) {
        for semaphore in self.semaphores {
            // SAFETY: the backend held a reference until its work had finished. Null is ignored.
            unsafe { self.device.raw.destroy_semaphore(semaphore, None) };
        }
    }
}

/// The queues, which only the holder of `&mut` and of the application's lock touches.
pub(crate) struct Queues {
    pub(crate) handles: Vec<vk::Queue>,
    lock: Option<QueueLock>,
    pub(crate) timelines: Arc<Timelines>,
}

impl Queues {
    pub(crate) fn new(
        timelines: Arc<Timelines>,
        handles: Vec<vk::Queue>,
        lock: Option<QueueLock>,
    ) -> Self {
        let queues = Self { handles, lock, timelines };
        queues.guard_exit();
        queues
    }

    #[inline]
    fn guard_exit(&self) {
        #[cfg(feature = "std")]
        if self.timelines.device.works_in_process() {
            exit::watch(&self.timelines);
        }
    }

    pub(crate) fn create_fence(&self, queue: u32) -> Result<Fence> {
        let device = &self.timelines.device;
        let native = match device.timeline {
            Some(_) => vk::Fence::null(),
            None => device.create_native_fence()?,
        };
        Ok(Fence { queue: queue as usize, value: 0, native })
    }

    /// # Safety
    /// The fence is not pending, and no thread waits on it.
    pub(crate) unsafe fn destroy_fence(&mut self, fence: Fence) {
        if !fence.native.is_null() {
            self.timelines.forget(&fence);
            // SAFETY: the caller's promise.
            unsafe { self.timelines.device.raw.destroy_fence(fence.native, None) };
        }
    }

    /// # Safety
    /// As for `Backend::submit`.
    #[inline]
    pub(crate) unsafe fn submit(
        &mut self,
        commands: vk::CommandBuffer,
        fence: &mut Fence,
        submission: &Submission<'_>,
    ) -> Result<()> {
        const STAGES: [vk::PipelineStageFlags; MAX_QUEUES] =
            [vk::PipelineStageFlags::ALL_COMMANDS; MAX_QUEUES];
        let (queue, semaphores) = (submission.queue as usize, &self.timelines.semaphores);
        let mut waits = WaitList::default();
        for (&semaphore, &value) in semaphores.iter().zip(submission.waits).filter(|it| *it.1 > 0) {
            waits.push(semaphore, value, vk::Fence::null());
        }
        // The signals of one batch have no order. So where the application has one, ours gets a
        // batch of its own after it: once ours is seen, the other may be read or destroyed
        // (VUID-vkDestroySemaphore-semaphore-05149).
        let ours = ([semaphores[queue]], [submission.value]);
        let theirs = submission.signal.map(|it| ([vk::Semaphore::from_raw(it.handle)], [it.value]));
        let first = theirs.unwrap_or(ours);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&waits.values[..waits.len])
            .signal_semaphore_values(&first.1);
        let mut our_value =
            vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&ours.1);
        let mut info = vk::SubmitInfo::default().command_buffers(core::slice::from_ref(&commands));
        if fence.native.is_null() {
            info = info
                .wait_semaphores(&waits.semaphores[..waits.len])
                .wait_dst_stage_mask(&STAGES[..waits.len])
                .signal_semaphores(&first.0)
                .push_next(&mut values);
        } else if fence.value > 0 {
            self.timelines.forget(fence);
            // SAFETY: the fence is not pending, and no thread waits on it.
            unsafe { self.timelines.device.raw.reset_fences(&[fence.native]) }
                .during("vkResetFences")?;
        }
        let batches =
            [info, vk::SubmitInfo::default().signal_semaphores(&ours.0).push_next(&mut our_value)];
        let batches = &batches[..1 + usize::from(theirs.is_some())];
        (fence.queue, fence.value) = (queue, submission.value);
        // SAFETY: the caller's promise; the queue is locked.
        let result = self
            .with_queue(queue, |raw, it| unsafe { raw.queue_submit(it, batches, fence.native) });
        // For what is pending and in use, this error counts as success ("Lost Device").
        if result == Err(vk::Result::ERROR_DEVICE_LOST) {
            while !self.drain(queue) {}
        }
        result.during("vkQueueSubmit")?;
        self.timelines.last.lock()[queue] = Some(*fence);
        self.guard_exit();
        Ok(())
    }

    #[inline]
    fn with_queue(
        &self,
        queue: usize,
        call: impl Fn(&ash::Device, vk::Queue) -> VkResult<()>,
    ) -> VkResult<()> {
        let call = || call(&self.timelines.device.raw, self.handles[queue]);
        let Some(lock) = &self.lock else { return call() };
        // A lock that never makes the call fails it, and one that repeats it makes it once.
        let mut result = None;
        lock(&mut || _ = result.get_or_insert_with(call));
        result.unwrap_or(Err(vk::Result::ERROR_UNKNOWN))
    }

    /// Waits for all work on a queue; false if the wait lacked memory, and so says nothing.
    #[cold]
    fn drain(&self, queue: usize) -> bool {
        use vk::Result as Code;
        // SAFETY: the queue is locked. On a lost device this too returns in finite time.
        let result = self.with_queue(queue, |raw, it| unsafe { raw.queue_wait_idle(it) });
        !matches!(result, Err(Code::ERROR_OUT_OF_HOST_MEMORY | Code::ERROR_OUT_OF_DEVICE_MEMORY))
    }

    /// Waits for our own work only: the application's may wait for something that it does later.
    ///
    /// The caller goes on to destroy what the work uses, so a wait that fails is made again.
    pub(crate) fn wait_idle(&mut self) {
        for fence in self.timelines.last_submissions().iter().flatten() {
            let list = self.timelines.list([fence].into_iter());
            // SAFETY: only the holder of `&mut self` resets or destroys a fence.
            let wait = || unsafe { list.wait_any(&self.timelines, u64::MAX) };
            while !wait().unwrap_or_else(|_| self.drain(fence.queue)) {}
        }
    }
}
