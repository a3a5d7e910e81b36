//! Tracks what a command buffer has bound, and records the dispatches that use it.

use ash::vk;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Arc;
use tidegate_sim::device::{Dispatch, Groups};

use super::Lowering;
use crate::descriptor::{self, Contents, Write};
use crate::device::Call;
use crate::failure::{Result, mistake, refuse_if, require};
use crate::objects::Objects;
use crate::pointers::{bytes, list};

/// What a kernel reads where nothing was pushed. Zeros would hide the mistake.
const UNPUSHED: u8 = 0xcd;

#[derive(Clone)]
enum BoundSet {
    /// With the set's generation then, and its dynamic offsets.
    Allocated(vk::DescriptorSet, u64, Arc<[u32]>),
    Pushed(Arc<Contents>),
}

#[derive(Clone, Default)]
pub struct Bound {
    pipeline: vk::Pipeline,
    sets: BTreeMap<u32, BoundSet>,
    push: Vec<u8>,
}

/// Descriptors for another bind point are ignored, since a program may bind them and never draw.
const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

pub fn bind_pipeline(
    call: Call<'_>,
    point: vk::PipelineBindPoint,
    pipeline: vk::Pipeline,
) -> Result {
    refuse_if(point != COMPUTE, "graphics")?;
    call.with_content(&mut call.objects(), |content| content.bound.pipeline = pipeline)
}

#[allow(clippy::too_many_arguments, reason = "they are Vulkan's")]
pub fn bind_sets(
    call: Call<'_>,
    point: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) -> Result {
    if point != COMPUTE {
        return Ok(());
    }
    let (mut objects, mut offsets) = (call.objects(), list(offsets, offset_count));
    for (number, &handle) in (first..).zip(list(sets, count)) {
        let set = objects.get(handle)?;
        let own = offsets.split_off(..set.contents.layout.dynamic_offsets);
        let own = own.ok_or_else(|| mistake("there are too few dynamic offsets"))?;
        let bound = BoundSet::Allocated(handle, set.generation, own.into());
        call.with_content(&mut objects, |content| content.bound.sets.insert(number, bound))?;
    }
    Ok(())
}

pub fn push_constants(
    call: Call<'_>,
    _: vk::PipelineLayout,
    stages: vk::ShaderStageFlags,
    offset: u32,
    size: u32,
    data: *const c_void,
) -> Result {
    let end = offset
        .checked_add(size)
        .filter(|&end| end <= call.device.physical.profile.info.max_push_bytes);
    let end = end.ok_or_else(|| mistake("the push constants pass maxPushConstantsSize"))? as usize;
    if !stages.contains(vk::ShaderStageFlags::COMPUTE) {
        return Ok(());
    }
    call.with_content(&mut call.objects(), |content| {
        let push = &mut content.bound.push;
        push.resize(push.len().max(end), UNPUSHED);
        push[offset as usize..end].copy_from_slice(bytes(data, size as usize));
    })
}

fn push_writes(
    call: Call<'_>,
    layout: vk::PipelineLayout,
    number: u32,
    writes: Vec<Write>,
) -> Result {
    if writes.is_empty() {
        return Ok(());
    }
    let mut objects = call.objects();
    let layout = objects.get(layout)?.get(number as usize).cloned().flatten();
    let layout = layout.ok_or_else(|| mistake("the pipeline layout lacks that set"))?;
    call.with_content(&mut objects, |content| {
        let mut contents = match content.bound.sets.remove(&number) {
            Some(BoundSet::Pushed(earlier)) if earlier.layout == layout => {
                Arc::unwrap_or_clone(earlier)
            }
            _ => Contents::new(layout),
        };
        let result = writes.iter().try_for_each(|write| contents.write(write));
        content.bound.sets.insert(number, BoundSet::Pushed(Arc::new(contents)));
        result
    })?
}

pub fn push_set(
    call: Call<'_>,
    point: vk::PipelineBindPoint,
    layout: vk::PipelineLayout,
    number: u32,
    count: u32,
    writes: *const vk::WriteDescriptorSet<'_>,
) -> Result {
    let writes = list(writes, count).iter().filter(|_| point == COMPUTE);
    push_writes(call, layout, number, writes.map(Write::new).collect())
}

pub fn push_with_template(
    call: Call<'_>,
    template: vk::DescriptorUpdateTemplate,
    layout: vk::PipelineLayout,
    number: u32,
    data: *const c_void,
) -> Result {
    let writes = call.objects().get(template)?.writes(data);
    push_writes(call, layout, number, writes)
}

impl Bound {
    fn lower(&self, to: &mut Lowering<'_>, groups: Groups, first_group: [u32; 3]) -> Result {
        let pipeline = to.objects.get(self.pipeline)?;
        let mut bindings = Vec::new();
        for of_set in pipeline.bindings.chunk_by(|a, b| a.slot.set() == b.slot.set()) {
            let number = of_set[0].slot.set().into();
            let (contents, offsets) = match self.sets.get(&number) {
                None => {
                    return Err(mistake(format!(
                        "the kernel uses set {number}, which is not bound"
                    )));
                }
                Some(BoundSet::Pushed(contents)) => (&**contents, &[][..]),
                Some(BoundSet::Allocated(handle, generation, offsets)) => {
                    let (set, origin) = (to.keep(*handle)?, to.recorder.origin);
                    let used = of_set.iter().map(|it| (*handle, it.slot.binding().into(), origin));
                    to.used_bindings.extend(used);
                    if set.generation != *generation {
                        let rule = format!(
                            "{} was updated after it was bound",
                            to.objects.entry(*handle)?.name()
                        );
                        to.excuse(to.recorder.origin, Err(mistake(rule)))?;
                    }
                    (&set.contents, &offsets[..])
                }
            };
            for wanted in of_set {
                descriptor::lower(contents, offsets, wanted, to, &mut bindings)?;
            }
        }
        let has_push = pipeline.push_bytes == 0 || !self.push.is_empty();
        to.excuse(
            to.recorder.origin,
            require(has_push, "the kernel reads push constants, and none were pushed"),
        )?;
        let mut push = self.push.clone();
        push.resize(pipeline.push_bytes as usize, UNPUSHED);
        let dispatch = Dispatch {
            kernel: pipeline.kernel,
            groups,
            first_group,
            reaches_all: pipeline.has_pointers,
        };
        Ok(to.recorder.dispatch(dispatch, &push, &bindings)?)
    }
}

fn record(
    call: Call<'_>,
    first_group: [u32; 3],
    groups: impl Fn(&Objects) -> Result<Groups> + Send + 'static,
) -> Result {
    let bound = call.with_content(&mut call.objects(), |content| content.bound.clone())?;
    require(bound.pipeline != vk::Pipeline::null(), "no pipeline is bound")?;
    let kernel = call.objects().get(bound.pipeline)?.name.clone();
    call.record_named(
        &kernel,
        Box::new(move |to| bound.lower(to, groups(to.objects)?, first_group)),
    )
}

pub fn dispatch_base(
    call: Call<'_>,
    first_x: u32,
    first_y: u32,
    first_z: u32,
    x: u32,
    y: u32,
    z: u32,
) -> Result {
    let most = call.device.physical.profile.info.max_groups;
    if let Some((axis, (count, most))) =
        "xyz".chars().zip([x, y, z].into_iter().zip(most)).find(|(_, (count, most))| count > most)
    {
        return Err(mistake(format!(
            "{count} workgroups on axis {axis} pass the device's limit of {most}"
        )));
    }
    record(call, [first_x, first_y, first_z], move |_| Ok(Groups::Direct([x, y, z])))
}

pub fn dispatch(call: Call<'_>, x: u32, y: u32, z: u32) -> Result {
    dispatch_base(call, 0, 0, 0, x, y, z)
}

pub fn dispatch_indirect(call: Call<'_>, buffer: vk::Buffer, offset: u64) -> Result {
    record(call, [0; 3], move |objects| Ok(Groups::Indirect(objects.get(buffer)?.id, offset)))
}
