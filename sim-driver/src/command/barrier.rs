//! Records barriers and events, in Vulkan's first form and in that of synchronization2.

use ash::vk;
use tidegate_sim::device::{Barrier, Covering, Dependency, Layout};

use crate::device::Call;
use crate::failure::Result;
use crate::memory;
use crate::pointers::list;

enum Subject {
    All,
    Buffer { buffer: vk::Buffer, offset: u64, size: u64 },
    Image { image: vk::Image, part: vk::ImageSubresourceRange, layouts: [vk::ImageLayout; 2] },
}

/// One barrier as the program gave it. Pairs are the source and the destination.
struct Given {
    stages: [u64; 2],
    accesses: [u64; 2],
    families: [u32; 2],
    subject: Subject,
}

const NO_FAMILIES: [u32; 2] = [vk::QUEUE_FAMILY_IGNORED; 2];

macro_rules! given {
    ($it:ident, $stages:expr, $families:expr, $subject:expr) => {{
        let accesses = [$it.src_access_mask, $it.dst_access_mask].map(|mask| mask.as_raw().into());
        Given { stages: $stages, accesses, families: $families, subject: $subject }
    }};
}

/// The three lists of barriers, whose members have the same names in both forms.
macro_rules! all_given {
    ($global:expr, $buffers:expr, $images:expr, |$it:ident| $stages:expr) => {{
        let global = $global.iter().map(|$it| given!($it, $stages, NO_FAMILIES, Subject::All));
        let buffers = $buffers.iter().map(|$it| {
            let subject =
                Subject::Buffer { buffer: $it.buffer, offset: $it.offset, size: $it.size };
            given!($it, $stages, [$it.src_queue_family_index, $it.dst_queue_family_index], subject)
        });
        let images = $images.iter().map(|$it| {
            let (part, layouts) = ($it.subresource_range, [$it.old_layout, $it.new_layout]);
            let subject = Subject::Image { image: $it.image, part, layouts };
            given!($it, $stages, [$it.src_queue_family_index, $it.dst_queue_family_index], subject)
        });
        global.chain(buffers).chain(images).collect::<Vec<_>>()
    }};
}

#[allow(clippy::useless_conversion, reason = "the first form's masks are narrower")]
fn second_form(info: &vk::DependencyInfo<'_>) -> Vec<Given> {
    all_given!(
        list(info.p_memory_barriers, info.memory_barrier_count),
        list(info.p_buffer_memory_barriers, info.buffer_memory_barrier_count),
        list(info.p_image_memory_barriers, info.image_memory_barrier_count),
        |it| [it.src_stage_mask.as_raw(), it.dst_stage_mask.as_raw()]
    )
}

/// Each generic layout is one of the older ones for a colour image.
pub fn layout(layout: vk::ImageLayout) -> Layout {
    let is_generic = layout == vk::ImageLayout::READ_ONLY_OPTIMAL;
    Layout(if is_generic { vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL } else { layout }.as_raw())
}

fn record(call: Call<'_>, events: Vec<vk::Event>, given: Vec<Given>) -> Result {
    let physical = call.device.physical.clone();
    call.record(move |to| {
        let mut barriers = Vec::new();
        for Given { stages, accesses, families, subject } in &given {
            let dependency = Dependency::new((stages[0], accesses[0]), (stages[1], accesses[1]));
            // An ignored or external family is none of the device's.
            let [from, into] =
                families.map(|index| physical.families.get(index as usize).map(|it| it.number));
            let families = from.zip(into).filter(|(from, into)| from != into).map(<[u32; 2]>::from);
            let (resource, ranges, layouts) = match *subject {
                Subject::All => {
                    barriers.push(Barrier { dependency, covering: None });
                    continue;
                }
                Subject::Buffer { buffer, offset, size } => {
                    let buffer = to.objects.get(buffer)?;
                    (buffer.id, vec![memory::range(offset, size, buffer.bytes)], Default::default())
                }
                Subject::Image { image, ref part, layouts } => {
                    let image = to.objects.get(image)?;
                    (image.id, image.shape.ranges(part)?, layouts.map(layout))
                }
            };
            let coverings = ranges
                .into_iter()
                .map(|range| Some(Covering { resource, range, layouts, families }));
            barriers.extend(coverings.map(|covering| Barrier { dependency, covering }));
        }
        let events = events
            .iter()
            .map(|&event| to.objects.get(event).copied())
            .collect::<Result<Vec<_>>>()?;
        Ok(to.recorder.barrier(&events, &barriers)?)
    })
}

#[allow(clippy::too_many_arguments, reason = "they are Vulkan's")]
pub fn barrier(
    call: Call<'_>,
    from: vk::PipelineStageFlags,
    to: vk::PipelineStageFlags,
    _: vk::DependencyFlags,
    global_count: u32,
    global: *const vk::MemoryBarrier<'_>,
    buffer_count: u32,
    buffers: *const vk::BufferMemoryBarrier<'_>,
    image_count: u32,
    images: *const vk::ImageMemoryBarrier<'_>,
) -> Result {
    wait_events(
        call,
        0,
        std::ptr::null(),
        from,
        to,
        global_count,
        global,
        buffer_count,
        buffers,
        image_count,
        images,
    )
}

pub fn barrier2(call: Call<'_>, info: &vk::DependencyInfo<'_>) -> Result {
    record(call, Vec::new(), second_form(info))
}

#[allow(clippy::too_many_arguments, reason = "they are Vulkan's")]
pub fn wait_events(
    call: Call<'_>,
    count: u32,
    events: *const vk::Event,
    from: vk::PipelineStageFlags,
    to: vk::PipelineStageFlags,
    global_count: u32,
    global: *const vk::MemoryBarrier<'_>,
    buffer_count: u32,
    buffers: *const vk::BufferMemoryBarrier<'_>,
    image_count: u32,
    images: *const vk::ImageMemoryBarrier<'_>,
) -> Result {
    let (buffers, images) = (list(buffers, buffer_count), list(images, image_count));
    let (mut global, bare) = (list(global, global_count), [vk::MemoryBarrier::default()]);
    if global.len() + buffers.len() + images.len() == 0 {
        // Without any barrier, the stages still make an execution dependency.
        global = &bare;
    }
    let given =
        all_given!(global, buffers, images, |it| [from, to].map(|mask| mask.as_raw().into()));
    record(call, list(events, count).into(), given)
}

pub fn wait_events2(
    call: Call<'_>,
    count: u32,
    events: *const vk::Event,
    infos: *const vk::DependencyInfo<'_>,
) -> Result {
    let mut each = list(events, count).iter().zip(list(infos, count));
    each.try_for_each(|(&event, info)| record(call, vec![event], second_form(info)))
}

fn set_after(call: Call<'_>, event: vk::Event, stages: u64) -> Result {
    call.record(move |to| {
        to.recorder.set_event(*to.objects.get(event)?, stages);
        Ok(())
    })
}

pub fn set_event(call: Call<'_>, event: vk::Event, stages: vk::PipelineStageFlags) -> Result {
    set_after(call, event, stages.as_raw().into())
}

pub fn set_event2(call: Call<'_>, event: vk::Event, info: &vk::DependencyInfo<'_>) -> Result {
    set_after(call, event, second_form(info).iter().fold(0, |stages, it| stages | it.stages[0]))
}

pub fn reset_event<Stages>(call: Call<'_>, event: vk::Event, _: Stages) -> Result {
    call.record(move |to| {
        to.recorder.reset_event(*to.objects.get(event)?);
        Ok(())
    })
}
