//! Submits command buffers. They become the simulated device's commands only here, so they see the
//! descriptors and objects of that moment.

use ash::vk::{self, Handle as _};
use std::sync::Arc;
use tidegate_sim::device::{self, ALL_COMMANDS, Point, Recorder, Recording};

use crate::command::Lowering;
use crate::device::Call;
use crate::failure::{Result, mistake, require};
use crate::objects::Objects;
use crate::pointers::{chained, list};
use crate::sync;

/// A semaphore, its value if it is a timeline, and the stages.
type Use = (vk::Semaphore, u64, u64);

#[derive(Default)]
struct Batch {
    waits: Vec<Use>,
    commands: Vec<vk::CommandBuffer>,
    signals: Vec<Use>,
}

pub fn submit(
    call: Call<'_>,
    count: u32,
    infos: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> Result {
    let batches = list(infos, count).iter().map(|info| {
        let values = chained::<vk::TimelineSemaphoreSubmitInfo<'_>>(info.p_next)
            .copied()
            .unwrap_or_default();
        let uses = |semaphores: &[vk::Semaphore],
                    values: &[u64],
                    stages: &[vk::PipelineStageFlags]| {
            let stages = |at: usize| stages.get(at).map_or(ALL_COMMANDS, |it| it.as_raw().into());
            let each = semaphores.iter().enumerate();
            each.map(|(at, &it)| (it, values.get(at).copied().unwrap_or(0), stages(at))).collect()
        };
        Batch {
            waits: uses(
                list(info.p_wait_semaphores, info.wait_semaphore_count),
                list(values.p_wait_semaphore_values, values.wait_semaphore_value_count),
                list(info.p_wait_dst_stage_mask, info.wait_semaphore_count),
            ),
            commands: list(info.p_command_buffers, info.command_buffer_count).into(),
            signals: uses(
                list(info.p_signal_semaphores, info.signal_semaphore_count),
                list(values.p_signal_semaphore_values, values.signal_semaphore_value_count),
                &[],
            ),
        }
    });
    submit_batches(call, batches.collect(), fence)
}

pub fn submit2(
    call: Call<'_>,
    count: u32,
    infos: *const vk::SubmitInfo2<'_>,
    fence: vk::Fence,
) -> Result {
    let uses = |infos: &[vk::SemaphoreSubmitInfo<'_>]| {
        infos.iter().map(|it| (it.semaphore, it.value, it.stage_mask.as_raw())).collect()
    };
    let batches = list(infos, count).iter().map(|info| Batch {
        waits: uses(list(info.p_wait_semaphore_infos, info.wait_semaphore_info_count)),
        commands: list(info.p_command_buffer_infos, info.command_buffer_info_count)
            .iter()
            .map(|it| it.command_buffer)
            .collect(),
        signals: uses(list(info.p_signal_semaphore_infos, info.signal_semaphore_info_count)),
    });
    submit_batches(call, batches.collect(), fence)
}

/// The points of a batch's waits, or of its signals. A semaphore that is gone is reported.
fn points(call: Call<'_>, objects: &mut Objects, uses: &[Use], are_waits: bool) -> Vec<Point> {
    let mut point = |(semaphore, value, stages): Use| -> Result<Point> {
        let name = |objects: &Objects| objects.entry(semaphore).map(|entry| entry.name());
        let sync::Semaphore { timeline, counts } = objects.get_mut(semaphore)?;
        let timeline = *timeline;
        let Some(counts) = counts else { return Ok(Point { timeline, value, stages }) };
        let [signals, waits] = *counts;
        if !are_waits && signals > waits {
            return Err(mistake(format!(
                "binary {} is signalled again with no wait between",
                name(objects)?
            )));
        }
        counts[usize::from(are_waits)] += 1;
        Ok(Point { timeline, value: counts[usize::from(are_waits)], stages })
    };
    uses.iter().filter_map(|&it| point(it).map_err(|failure| call.fail(failure)).ok()).collect()
}

fn submit_batches(call: Call<'_>, mut batches: Vec<Batch>, fence: vk::Fence) -> Result {
    let (queue, origin) = (call.queue()?, crate::gpu::origin(call.name, ""));
    let family = call.device.physical.profile.queues[queue].family;
    if batches.is_empty() && !fence.is_null() {
        batches.push(Batch::default());
    }
    let mut objects = call.objects();
    let mut gpu = call.gpu();
    gpu.alive()?;
    gpu.attempt(device::Call::Submit)?;
    // Nothing is submitted until it is known that nothing is refused.
    let (mut lowered, mut findings) = (Vec::new(), Vec::new());
    for batch in &batches {
        let mut recording = Recording::default();
        let recorder = Recorder { recording: &mut recording, memory: &gpu.memory, origin };
        let mut lowering = Lowering::new(recorder, &objects, family);
        batch.commands.iter().try_for_each(|&buffer| lowering.add(buffer, origin))?;
        let Lowering { used, used_bindings, secondaries, mut found, .. } = lowering;
        findings.append(&mut found);
        lowered.push((Arc::new(recording), used, used_bindings, secondaries));
    }
    findings.into_iter().for_each(|finding| gpu.report(finding));
    drop(gpu);

    let mut submissions = Vec::new();
    for (batch, lowered) in batches.iter().zip(lowered) {
        let waits = points(call, &mut objects, &batch.waits, true);
        submissions.push((
            waits,
            lowered,
            points(call, &mut objects, &batch.signals, false),
            &batch.commands,
        ));
    }
    let mut gpu = call.gpu();
    for (waits, (recording, used, used_bindings, secondaries), signals, commands) in submissions {
        gpu.submit(queue, &waits, recording, &signals);
        for &handle in commands.iter().chain(&secondaries) {
            let Ok(buffer) = objects.get_mut(handle) else { continue };
            let is_exclusive = buffer.mark_submitted();
            if let Some(entry) = objects.entries.get_mut(&handle.as_raw()) {
                if is_exclusive {
                    gpu.require_idle(&entry.last_use, || entry.name(), "is submitted again");
                }
                gpu.mark_used(&mut entry.last_use, queue, origin);
            }
        }
        for (handle, by) in used {
            if let Some(entry) = objects.entries.get_mut(&handle) {
                gpu.mark_used(&mut entry.last_use, queue, by);
            }
        }
        for (set, binding, by) in used_bindings {
            if let Ok(set) = objects.get_mut(set) {
                gpu.mark_used(set.uses.entry(binding).or_default(), queue, by);
            }
        }
    }
    if fence.is_null() {
        return Ok(());
    }
    let earlier = objects.get(fence)?.point().replace(gpu.last_point(queue));
    if let Some(entry) = objects.entries.get_mut(&fence.as_raw()) {
        gpu.mark_used(&mut entry.last_use, queue, origin);
    }
    require(earlier.is_none(), "the fence was not reset")
}

pub fn wait_idle(call: Call<'_>) -> Result {
    let queue = call.queue()?;
    sync::wait(call, (u64::MAX, vk::Result::TIMEOUT), true, |device| {
        vec![Some(device.last_point(queue))]
    })
}

pub fn wait_all_idle(call: Call<'_>) -> Result {
    let queues = 0..call.device.physical.profile.queues.len();
    let ends = |device: &device::Device| {
        queues.clone().map(|queue| Some(device.last_point(queue))).collect()
    };
    sync::wait(call, (u64::MAX, vk::Result::TIMEOUT), true, ends)
}
