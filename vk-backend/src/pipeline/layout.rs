//! Counted caches of set layouts and pipeline layouts: equal requests share one object, which is
//! destroyed with its last user.

use crate::device::Device;
use crate::error::During;
use alloc::vec::Vec;
use ash::vk;
use tidegate_core::{ArrayLength, Result};

/// How many layout objects are alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LayoutCounts {
    /// `VkDescriptorSetLayout`s.
    pub set_layouts: usize,
    /// `VkPipelineLayout`s.
    pub pipeline_layouts: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Binding {
    pub(crate) number: u32,
    pub(crate) ty: vk::DescriptorType,
    pub(crate) array: Option<ArrayLength>,
}

impl Binding {
    pub(crate) fn descriptors(&self) -> u32 {
        self.array.map_or(1, |length| length.most().into())
    }

    pub(crate) fn has_texels(&self) -> bool {
        use vk::DescriptorType as Type;
        [Type::STORAGE_TEXEL_BUFFER, Type::UNIFORM_TEXEL_BUFFER].contains(&self.ty)
    }

    fn native(&self) -> (vk::DescriptorSetLayoutBinding<'static>, vk::DescriptorBindingFlags) {
        let binding = vk::DescriptorSetLayoutBinding::default()
            .binding(self.number)
            .descriptor_type(self.ty)
            .descriptor_count(self.descriptors())
            .stage_flags(vk::ShaderStageFlags::COMPUTE);
        match self.array {
            Some(ArrayLength::UpTo(_)) => (binding, vk::DescriptorBindingFlags::PARTIALLY_BOUND),
            _ => (binding, vk::DescriptorBindingFlags::empty()),
        }
    }
}

struct Entry<Key, Handle> {
    key: Key,
    handle: Handle,
    users: usize,
}

/// Programs have a few dozen layouts, and look one up only before a compile: a list will do.
#[derive(Default)]
struct Counted<Key, Handle>(Vec<Entry<Key, Handle>>);

impl<Key: PartialEq, Handle: Copy + PartialEq> Counted<Key, Handle> {
    fn acquire(&mut self, key: Key, create: impl FnOnce() -> Result<Handle>) -> Result<Handle> {
        if let Some(entry) = self.0.iter_mut().find(|entry| entry.key == key) {
            entry.users += 1;
            return Ok(entry.handle);
        }
        let handle = create()?;
        self.0.push(Entry { key, handle, users: 1 });
        Ok(handle)
    }

    /// Whether that was the last user.
    fn release(&mut self, handle: Handle) -> bool {
        let Some(index) = self.0.iter().position(|it| it.handle == handle) else { return false };
        self.0[index].users -= 1;
        let is_unused = self.0[index].users == 0;
        if is_unused {
            self.0.swap_remove(index);
        }
        is_unused
    }
}

#[derive(Default)]
pub(crate) struct Layouts {
    sets: Counted<(Vec<Binding>, bool), vk::DescriptorSetLayout>,
    pipelines: Counted<(Vec<vk::DescriptorSetLayout>, u32), vk::PipelineLayout>,
}

impl Layouts {
    pub(crate) fn counts(&self) -> LayoutCounts {
        LayoutCounts { set_layouts: self.sets.0.len(), pipeline_layouts: self.pipelines.0.len() }
    }

    /// # Safety
    /// The bindings are distinct and within the device's limits, also for pushing if `pushed`.
    pub(crate) unsafe fn acquire_set(
        &mut self,
        device: &Device,
        bindings: &[Binding],
        pushed: bool,
    ) -> Result<vk::DescriptorSetLayout> {
        self.sets.acquire((bindings.to_vec(), pushed), || {
            let (bindings, flags): (Vec<_>, Vec<_>) = bindings.iter().map(Binding::native).unzip();
            let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let mut flags_info =
                vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
            if flags.iter().any(|it| !it.is_empty()) {
                info = info.push_next(&mut flags_info);
            }
            if pushed {
                info = info.flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
            }
            // SAFETY: the caller's promise.
            unsafe { device.raw.create_descriptor_set_layout(&info, None) }
                .during("vkCreateDescriptorSetLayout")
        })
    }

    /// # Safety
    /// The caller holds `sets` as long as the result. At most one is pushed, and they and
    /// `push_bytes` are within the device's limits.
    pub(crate) unsafe fn acquire_pipeline(
        &mut self,
        device: &Device,
        sets: Vec<vk::DescriptorSetLayout>,
        push_bytes: u32,
    ) -> Result<vk::PipelineLayout> {
        self.pipelines.acquire((sets.clone(), push_bytes), || {
            let range = vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::COMPUTE);
            let ranges = [range.size(push_bytes)];
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&sets)
                .push_constant_ranges(&ranges[..usize::from(push_bytes > 0)]);
            // SAFETY: the caller's promise.
            unsafe { device.raw.create_pipeline_layout(&info, None) }
                .during("vkCreatePipelineLayout")
        })
    }

    /// # Safety
    /// The caller acquired each handle that is not null, and no recording needs them for it.
    pub(crate) unsafe fn release(
        &mut self,
        device: &Device,
        pipeline: vk::PipelineLayout,
        sets: impl Iterator<Item = vk::DescriptorSetLayout>,
    ) {
        if self.pipelines.release(pipeline) {
            // SAFETY: its last user is gone.
            unsafe { device.raw.destroy_pipeline_layout(pipeline, None) };
        }
        for set in sets.filter(|&set| self.sets.release(set)) {
            // SAFETY: its last user is gone.
            unsafe { device.raw.destroy_descriptor_set_layout(set, None) };
        }
    }
}
