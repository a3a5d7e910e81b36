//! Turns the command buffers of one submission into a recording for the simulated device.

use ash::vk;
use tidegate_core::backend::Origin;
use tidegate_sim::Finding;
use tidegate_sim::device::Recorder;

use super::Stage;
use crate::device::mistake_at;
use crate::failure::{Failure, Result, mistake, require};
use crate::objects::{Handle, Objects};

pub struct Lowering<'a> {
    pub recorder: Recorder<'a>,
    pub objects: &'a Objects,
    /// The objects that only the driver knows, each with the command that uses it.
    pub used: Vec<(u64, Origin)>,
    /// The same for each binding of a descriptor set.
    pub used_bindings: Vec<(vk::DescriptorSet, u32, Origin)>,
    /// The secondary command buffers that are submitted with the primary ones.
    pub secondaries: Vec<vk::CommandBuffer>,
    /// The findings of the commands that were left out for a mistake.
    pub found: Vec<Finding>,
    /// The profile's number for the queue's family.
    family: u32,
    is_in_secondary: bool,
}

impl<'a> Lowering<'a> {
    pub fn new(recorder: Recorder<'a>, objects: &'a Objects, family: u32) -> Self {
        Self {
            recorder,
            objects,
            used: Vec::new(),
            used_bindings: Vec::new(),
            secondaries: Vec::new(),
            found: Vec::new(),
            family,
            is_in_secondary: false,
        }
    }

    /// An object that stays in use until the submission has ended.
    pub fn keep<H: Handle>(&mut self, handle: H) -> Result<&'a H::Object> {
        let object = self.objects.get(handle)?;
        self.used.push((handle.as_raw(), self.recorder.origin));
        Ok(object)
    }

    /// The same, unless it `may_be_unused`.
    pub fn keep_unless<H: Handle>(
        &mut self,
        may_be_unused: bool,
        handle: H,
    ) -> Result<&'a H::Object> {
        if may_be_unused { self.objects.get(handle) } else { self.keep(handle) }
    }

    /// Notes a mistake of the command at `origin`, and passes on any other failure.
    pub fn excuse(&mut self, origin: Origin, result: Result) -> Result {
        let Err(Failure::Mistake(kind, rule)) = result else { return result };
        self.found.push(mistake_at(origin, kind, &rule));
        Ok(())
    }

    /// Adds a primary command buffer that the call at `origin` submits.
    pub fn add(&mut self, buffer: vk::CommandBuffer, origin: Origin) -> Result {
        let result = self.add_commands(buffer);
        self.excuse(origin, result)
    }

    /// Adds a secondary one, which was in its `generation` when it was named.
    pub fn add_secondary(&mut self, buffer: vk::CommandBuffer, generation: u64) -> Result {
        require(!self.is_in_secondary, "a secondary command buffer executes another")?;
        let is_same = self.objects.get(buffer)?.generation == generation;
        require(is_same, "the secondary command buffer was reset afterwards")?;
        self.secondaries.push(buffer);
        self.is_in_secondary = true;
        let result = self.add_commands(buffer);
        self.is_in_secondary = false;
        result
    }

    fn add_commands(&mut self, handle: vk::CommandBuffer) -> Result {
        let (buffer, entry) = (self.objects.get(handle)?, self.objects.entry(handle)?);
        let broken = match buffer.content.stage {
            Stage::Initial => Some("was reset, or never recorded"),
            Stage::Recording => Some("is still recording"),
            Stage::Spent => Some("was recorded for one submission, and has had it"),
            Stage::Executable => {
                (buffer.family != self.family).then_some("is from a pool of another queue family")
            }
        };
        if let Some(rule) = broken {
            self.excuse(self.recorder.origin, Err(mistake(format!("{} {rule}", entry.name()))))?;
        }
        buffer.content.refusal.map_or(Ok(()), Err)?;
        for (origin, command) in &buffer.content.commands {
            self.recorder.origin = *origin;
            let result = command(self);
            self.excuse(*origin, result)?;
        }
        Ok(())
    }
}
