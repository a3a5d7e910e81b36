//! Creates fences, semaphores and events, and lets the host signal them and wait for them.

use ash::vk;
use std::sync::{Arc, Mutex, MutexGuard};
use tidegate_sim::device::{self, Id, Point};

use crate::device::Call;
use crate::failure::{Result, require};
use crate::pointers::{Allocator, Out, chained, list};

/// The point that signals it; `None` until it is submitted. A waiting thread reads it while it holds
/// the simulated device, so it has a lock of its own.
#[derive(Clone)]
pub struct Fence(Arc<Mutex<Option<Point>>>);

impl Fence {
    pub fn point(&self) -> MutexGuard<'_, Option<Point>> {
        crate::gpu::hold(&self.0)
    }
}

pub struct Semaphore {
    pub timeline: Id,
    /// For a binary one: how many signals and how many waits were submitted.
    pub counts: Option<[u64; 2]>,
}

pub fn create_fence(
    call: Call<'_>,
    info: &vk::FenceCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::Fence>,
) -> Result {
    call.create(out, || {
        let is_signalled = info.flags.contains(vk::FenceCreateFlags::SIGNALED);
        let start = is_signalled.then(|| Point { value: 0, ..call.gpu().last_point(0) });
        Ok(Fence(Arc::new(Mutex::new(start))))
    })
}

pub fn reset_fences(call: Call<'_>, count: u32, fences: *const vk::Fence) -> Result {
    let objects = call.objects();
    list(fences, count).iter().try_for_each(|&fence| {
        call.require_idle(&objects, fence, "is reset")?;
        *objects.get(fence)?.point() = None;
        Ok(())
    })
}

/// Waits for `all` of the points, or for any. If time runs out, the answer is `late`.
pub fn wait(
    call: Call<'_>,
    (timeout_ns, late): (u64, vk::Result),
    all: bool,
    points: impl Fn(&device::Device) -> Vec<Option<Point>>,
) -> Result {
    call.attempt(device::Call::Query)?;
    if call.device.gpu.wait(call.name, timeout_ns, all, points)? {
        Ok(())
    } else {
        Err(late.into())
    }
}

fn await_fences(
    call: Call<'_>,
    fences: &[vk::Fence],
    all: bool,
    timeout: (u64, vk::Result),
) -> Result {
    let fences = fences
        .iter()
        .map(|&fence| call.objects().get(fence).cloned())
        .collect::<Result<Vec<_>>>()?;
    wait(call, timeout, all, |_| fences.iter().map(|fence| *fence.point()).collect())
}

pub fn wait_for_fences(
    call: Call<'_>,
    count: u32,
    fences: *const vk::Fence,
    all: vk::Bool32,
    timeout_ns: u64,
) -> Result {
    await_fences(call, list(fences, count), all != vk::FALSE, (timeout_ns, vk::Result::TIMEOUT))
}

pub fn fence_status(call: Call<'_>, fence: vk::Fence) -> Result {
    await_fences(call, &[fence], true, (0, vk::Result::NOT_READY))
}

pub fn create_semaphore(
    call: Call<'_>,
    info: &vk::SemaphoreCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::Semaphore>,
) -> Result {
    let kind = chained::<vk::SemaphoreTypeCreateInfo<'_>>(info.p_next);
    let first = kind
        .filter(|it| it.semaphore_type == vk::SemaphoreType::TIMELINE)
        .map(|it| it.initial_value);
    call.create(out, || {
        let timeline = call.gpu().create_timeline(first.unwrap_or(0));
        Ok(Semaphore { timeline, counts: first.is_none().then_some([0; 2]) })
    })
}

pub fn destroy_semaphore(call: Call<'_>, semaphore: vk::Semaphore, _: Allocator) -> Result {
    call.destroy(&mut call.objects(), semaphore, |gpu, semaphore, name| {
        gpu.destroy_timeline(semaphore.timeline, name);
        Ok(())
    })
}

fn timeline(call: Call<'_>, semaphore: vk::Semaphore) -> Result<Id> {
    let objects = call.objects();
    let semaphore = objects.get(semaphore)?;
    require(semaphore.counts.is_none(), "the semaphore is binary")?;
    Ok(semaphore.timeline)
}

pub fn counter(call: Call<'_>, semaphore: vk::Semaphore, out: Out<u64>) -> Result {
    let timeline = timeline(call, semaphore)?;
    let mut gpu = call.gpu();
    gpu.attempt(device::Call::Query)?;
    gpu.poll();
    let value = gpu.value(timeline);
    gpu.see(&Point::new(timeline, value));
    let alive = gpu.alive();
    drop(gpu);
    out.set(value);
    Ok(alive?)
}

pub fn wait_for_semaphores(
    call: Call<'_>,
    info: &vk::SemaphoreWaitInfo<'_>,
    timeout_ns: u64,
) -> Result {
    let asked = list(info.p_semaphores, info.semaphore_count)
        .iter()
        .zip(list(info.p_values, info.semaphore_count));
    let points = asked
        .map(|(&it, &value)| Ok(Some(Point::new(timeline(call, it)?, value))))
        .collect::<Result<Vec<_>>>()?;
    let all = !info.flags.contains(vk::SemaphoreWaitFlags::ANY);
    wait(call, (timeout_ns, vk::Result::TIMEOUT), all, |_| points.clone())
}

pub fn signal(call: Call<'_>, info: &vk::SemaphoreSignalInfo<'_>) -> Result {
    let (timeline, value) = (timeline(call, info.semaphore)?, info.value);
    let mut gpu = call.gpu();
    let rises = value > gpu.value(timeline) || gpu.alive().is_err();
    require(rises, "the value is not above the timeline's")?;
    gpu.signal(timeline, value);
    Ok(())
}

pub fn create_event(
    call: Call<'_>,
    _: &vk::EventCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::Event>,
) -> Result {
    call.create(out, || Ok(call.gpu().create_event()))
}

pub fn destroy_event(call: Call<'_>, event: vk::Event, _: Allocator) -> Result {
    call.destroy(&mut call.objects(), event, |gpu, event, name| {
        gpu.destroy_event(event, name);
        Ok(())
    })
}

pub fn set_event<const IS_SET: bool>(call: Call<'_>, event: vk::Event) -> Result {
    let event = *call.objects().get(event)?;
    call.gpu().set_event(event, IS_SET);
    Ok(())
}

pub fn event_status(call: Call<'_>, event: vk::Event) -> Result {
    let event = *call.objects().get(event)?;
    let mut gpu = call.gpu();
    gpu.poll();
    gpu.alive()?;
    Err(if gpu.see_event(event) { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET }.into())
}
