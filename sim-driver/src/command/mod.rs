//! Owns command pools and command buffers. A recorded command is a closure that keeps only handles,
//! and adds the simulated device's commands when its buffer is submitted.

pub mod barrier;
pub mod dispatch;
mod lowering;
pub mod transfer;

use ash::vk::{self, CommandBufferUsageFlags as Usage, Handle as _};
use std::collections::BTreeSet;
use std::sync::Arc;
use tidegate_core::backend::Origin;
use tidegate_sim::device;

pub use lowering::Lowering;

use crate::device::Call;
use crate::entry::Subject;
use crate::failure::{Failure, Result, mistake, require};
use crate::objects::Objects;
use crate::pointers::{Allocator, Out, list};

type Command = Box<dyn Fn(&mut Lowering<'_>) -> Result + Send>;

pub struct Pool {
    /// The profile's number for its queue family.
    family: u32,
    buffers: BTreeSet<vk::CommandBuffer>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Initial,
    Recording,
    Executable,
    /// It was for one submission, and has had it.
    Spent,
}

pub struct CommandBuffer {
    /// What its handle points to.
    _subject: Arc<Subject>,
    pool: vk::CommandPool,
    family: u32,
    /// Counts its resets.
    generation: u64,
    /// The debug labels that are open, the innermost last.
    pub labels: Vec<String>,
    /// One that was inserted, and names only the next command.
    pub next_label: Option<String>,
    content: Content,
}

/// What a reset clears.
#[derive(Default)]
struct Content {
    stage: Stage,
    usage: Usage,
    commands: Vec<(Origin, Command)>,
    bound: dispatch::Bound,
    /// What its end returns, if a command was refused.
    refusal: Option<vk::Result>,
}

impl CommandBuffer {
    /// Says whether its earlier submissions must have ended.
    pub fn mark_submitted(&mut self) -> bool {
        let Content { stage, usage, .. } = &mut self.content;
        if usage.contains(Usage::ONE_TIME_SUBMIT) && *stage == Stage::Executable {
            *stage = Stage::Spent;
        }
        !usage.contains(Usage::SIMULTANEOUS_USE)
    }
}

impl Call<'_> {
    /// Changes the command buffer that the call is on, which must be recording.
    fn with_content<T>(
        self,
        objects: &mut Objects,
        change: impl FnOnce(&mut Content) -> T,
    ) -> Result<T> {
        let content = &mut objects.get_mut(vk::CommandBuffer::from_raw(self.subject))?.content;
        require(content.stage == Stage::Recording, "the command buffer is not recording")?;
        Ok(change(content))
    }

    pub fn record(self, command: impl Fn(&mut Lowering<'_>) -> Result + Send + 'static) -> Result {
        self.record_named("", Box::new(command))
    }

    /// Reports name the command by its debug label, or else by its buffer's name, and by its `kernel`.
    fn record_named(self, kernel: &str, command: Command) -> Result {
        let (handle, mut objects) = (vk::CommandBuffer::from_raw(self.subject), self.objects());
        let (own, buffer) = (objects.entry(handle)?.label.clone(), objects.get_mut(handle)?);
        let label = buffer.next_label.take().or(buffer.labels.last().cloned()).unwrap_or(own);
        drop(objects);
        let joint = if label.is_empty() || kernel.is_empty() { "" } else { ", " };
        let origin = crate::gpu::origin(self.name, &[&label, joint, kernel].concat());
        self.with_content(&mut self.objects(), |content| content.commands.push((origin, command)))
    }

    /// A command returns nothing, so the end of its buffer fails in its place.
    pub fn spoil(self, code: vk::Result) {
        if let Ok(buffer) = self.objects().get_mut(vk::CommandBuffer::from_raw(self.subject)) {
            buffer.content.refusal = Some(code);
        }
    }
}

pub fn create_pool(
    call: Call<'_>,
    info: &vk::CommandPoolCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::CommandPool>,
) -> Result {
    call.create(out, || {
        let family = call.device.physical.families.get(info.queue_family_index as usize);
        let family = family.ok_or_else(|| mistake("there is no such queue family"))?.number;
        Ok(Pool { family, buffers: BTreeSet::new() })
    })
}

pub fn destroy_pool(call: Call<'_>, pool: vk::CommandPool, _: Allocator) -> Result {
    let mut objects = call.objects();
    let buffers = objects.get(pool).map(|pool| pool.buffers.clone()).unwrap_or_default();
    buffers.into_iter().try_for_each(|buffer| free_one(call, &mut objects, buffer))?;
    call.destroy(&mut objects, pool, |_, _, _| Ok(()))
}

pub fn reset_pool(call: Call<'_>, pool: vk::CommandPool, _flags: u32) -> Result {
    let mut objects = call.objects();
    let buffers = objects.get(pool)?.buffers.clone();
    buffers
        .into_iter()
        .try_for_each(|buffer| clear(call, &mut objects, buffer, "is reset with its pool"))
}

pub fn allocate(
    call: Call<'_>,
    info: &vk::CommandBufferAllocateInfo<'_>,
    out: Out<vk::CommandBuffer>,
) -> Result {
    let (pool, indices) = (info.command_pool, 0..info.command_buffer_count as usize);
    indices.clone().for_each(|index| out.set_nth(index, vk::CommandBuffer::null()));
    call.attempt(device::Call::Create)?;
    let mut objects = call.objects();
    let family = objects.get(pool)?.family;
    for index in indices {
        let subject = Subject::new(call.device.clone());
        let handle = subject.handle();
        objects.get_mut(pool)?.buffers.insert(handle);
        let (labels, next_label, content) = Default::default();
        objects.add_as(
            handle,
            CommandBuffer {
                _subject: subject,
                pool,
                family,
                generation: 0,
                labels,
                next_label,
                content,
            },
        );
        out.set_nth(index, handle);
    }
    Ok(())
}

fn free_one(call: Call<'_>, objects: &mut Objects, buffer: vk::CommandBuffer) -> Result {
    let pool = objects.get(buffer)?.pool;
    objects.get_mut(pool)?.buffers.remove(&buffer);
    call.destroy(objects, buffer, |_, _, _| Ok(()))
}

pub fn free(
    call: Call<'_>,
    _: vk::CommandPool,
    count: u32,
    buffers: *const vk::CommandBuffer,
) -> Result {
    let mut objects = call.objects();
    list(buffers, count)
        .iter()
        .filter(|it| !it.is_null())
        .try_for_each(|&it| free_one(call, &mut objects, it))
}

fn clear(call: Call<'_>, objects: &mut Objects, handle: vk::CommandBuffer, verb: &str) -> Result {
    if objects.get(handle)?.content.stage == Stage::Initial {
        return Ok(());
    }
    call.require_idle(objects, handle, verb)?;
    let buffer = objects.get_mut(handle)?;
    (buffer.labels, buffer.next_label, buffer.content) = Default::default();
    buffer.generation += 1;
    Ok(())
}

pub fn reset(call: Call<'_>, _flags: u32) -> Result {
    clear(call, &mut call.objects(), vk::CommandBuffer::from_raw(call.subject), "is reset")
}

pub fn begin(call: Call<'_>, info: &vk::CommandBufferBeginInfo<'_>) -> Result {
    call.attempt(device::Call::Create)?;
    let (handle, mut objects) = (vk::CommandBuffer::from_raw(call.subject), call.objects());
    clear(call, &mut objects, handle, "is recorded again")?;
    let content = &mut objects.get_mut(handle)?.content;
    (content.stage, content.usage) = (Stage::Recording, info.flags);
    Ok(())
}

pub fn end(call: Call<'_>) -> Result {
    call.attempt(device::Call::Create)?;
    let refusal = call.with_content(&mut call.objects(), |content| {
        content.stage = Stage::Executable;
        content.refusal
    });
    refusal?.map_or(Ok(()), |code| Err(Failure::Code(code)))
}

pub fn execute(call: Call<'_>, count: u32, buffers: *const vk::CommandBuffer) -> Result {
    // Vulkan leaves all that was bound undefined after this command.
    call.with_content(&mut call.objects(), |content| content.bound = Default::default())?;
    list(buffers, count).iter().try_for_each(|&buffer| {
        let generation = call.objects().get(buffer)?.generation;
        call.record(move |to| to.add_secondary(buffer, generation))
    })
}
