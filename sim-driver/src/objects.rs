//! Holds the objects behind a device's handles. A handle is only a key, so a stale or made-up one
//! gives a finding and never a crash.

use ash::vk;
use std::any::Any;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use tidegate_sim::FindingKind;
use tidegate_sim::device::{Id, LastUse};

use crate::failure::{Failure, Result, mistake};
use crate::{buffer, command, descriptor, image, memory, pipeline, sampler, sync};

/// Far from the addresses that are the keys of command buffers.
static NEXT_HANDLE: AtomicU64 = AtomicU64::new(0x71de << 48);

pub trait Handle: vk::Handle + Copy {
    type Object: Send + 'static;
    const NOUN: &'static str;
}

macro_rules! handles {
    ($($handle:ident $noun:literal: $object:ty,)*) => {$(
        impl Handle for vk::$handle {
            type Object = $object;
            const NOUN: &'static str = $noun;
        }
    )*};
}

handles! {
    Buffer "buffer": buffer::Buffer,
    BufferView "buffer view": buffer::View,
    CommandBuffer "command buffer": command::CommandBuffer,
    CommandPool "command pool": command::Pool,
    DescriptorPool "descriptor pool": descriptor::Pool,
    DescriptorSet "descriptor set": descriptor::Set,
    DescriptorSetLayout "descriptor set layout": std::sync::Arc<descriptor::SetLayout>,
    DescriptorUpdateTemplate "update template": descriptor::Template,
    DeviceMemory "device memory": memory::Memory,
    Event "event": Id,
    Fence "fence": sync::Fence,
    Image "image": image::Image,
    ImageView "image view": image::View,
    Pipeline "pipeline": pipeline::Pipeline,
    PipelineCache "pipeline cache": (),
    PipelineLayout "pipeline layout": pipeline::Layout,
    PrivateDataSlot "private data slot": BTreeMap<(u64, u64), u64>,
    QueryPool "query pool": Id,
    Sampler "sampler": sampler::Sampler,
    Semaphore "semaphore": sync::Semaphore,
    ShaderModule "shader module": std::sync::Arc<[u8]>,
}

pub struct Entry {
    noun: &'static str,
    /// Counts the device's objects of this kind, from 1.
    pub number: u64,
    /// What the program has named it, or nothing.
    pub label: String,
    /// The simulated device keeps this itself for its memory, resources, kernels, semaphores and events.
    pub last_use: LastUse,
    pub object: Box<dyn Any + Send>,
}

impl Entry {
    /// What reports call it.
    pub fn name(&self) -> String {
        match &*self.label {
            "" => format!("{} {}", self.noun, self.number),
            label => format!("{} `{label}`", self.noun),
        }
    }
}

#[derive(Default)]
pub struct Objects {
    pub entries: BTreeMap<u64, Entry>,
    made: BTreeMap<&'static str, u64>,
}

fn missing<H: Handle>(handle: H) -> Failure {
    match handle.is_null() {
        true => mistake(format!("the {} is null", H::NOUN)),
        false => Failure::Mistake(
            FindingKind::UseAfterFree,
            format!("the {} was destroyed, or belongs to another device", H::NOUN),
        ),
    }
}

impl Objects {
    pub fn add<H: Handle>(&mut self, object: H::Object) -> H {
        let handle = H::from_raw(NEXT_HANDLE.fetch_add(1, Ordering::Relaxed));
        self.add_as(handle, object);
        handle
    }

    pub fn add_as<H: Handle>(&mut self, handle: H, object: H::Object) {
        let made = self.made.entry(H::NOUN).or_default();
        *made += 1;
        let (label, last_use, object) = (String::new(), LastUse::default(), Box::new(object));
        self.entries.insert(
            handle.as_raw(),
            Entry { noun: H::NOUN, number: *made, label, last_use, object },
        );
    }

    pub fn entry<H: Handle>(&self, handle: H) -> Result<&Entry> {
        self.entries
            .get(&handle.as_raw())
            .filter(|entry| entry.noun == H::NOUN)
            .ok_or_else(|| missing(handle))
    }

    pub fn get<H: Handle>(&self, handle: H) -> Result<&H::Object> {
        self.entry(handle)?.object.downcast_ref().ok_or_else(|| missing(handle))
    }

    pub fn get_mut<H: Handle>(&mut self, handle: H) -> Result<&mut H::Object> {
        let entry = self.entries.get_mut(&handle.as_raw()).filter(|entry| entry.noun == H::NOUN);
        entry.and_then(|entry| entry.object.downcast_mut()).ok_or_else(|| missing(handle))
    }

    /// Takes an object out, with its name and its last use.
    pub fn remove<H: Handle>(&mut self, handle: H) -> Result<(H::Object, String, LastUse)> {
        let name = self.entry(handle)?.name();
        let Entry { object, last_use, .. } =
            self.entries.remove(&handle.as_raw()).ok_or_else(|| missing(handle))?;
        Ok((*object.downcast().map_err(|_| missing(handle))?, name, last_use))
    }

    /// The names of what the program has yet to destroy, but for what a pool would free.
    pub fn leaks(&self) -> Vec<String> {
        let pooled = [vk::CommandBuffer::NOUN, vk::DescriptorSet::NOUN];
        self.entries
            .values()
            .filter(|entry| !pooled.contains(&entry.noun))
            .map(Entry::name)
            .collect()
    }
}
