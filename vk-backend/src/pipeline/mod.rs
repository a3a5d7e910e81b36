//! Shader modules and pipelines. Both may be made and dropped on any thread, so each keeps the
//! device alive and destroys itself.

mod cache;
mod layout;
mod template;

pub use cache::CacheNotice;
pub(crate) use layout::{Binding, LayoutCounts};
pub(crate) use template::Resource;

use crate::descriptor::MAX_BINDINGS;
use crate::device::Device;
use crate::error::{During, check_limit, compile_failure, unsupported};
use crate::platform::Lock;
use alloc::{ffi::CString, sync::Arc, vec::Vec};
use ash::vk;
use core::ops::Range;
use layout::Layouts;
use template::{BUFFERS, create_template};
use tidegate_core::backend::KernelSpec;
use tidegate_core::{
    BindingKind, BindingLayout, Constant, Error, ErrorKind, Numeric, Result, Spirv,
};

/// A `VkShaderModule` with the bytes that it was made from.
pub struct Module {
    handle: vk::ShaderModule,
    pub(crate) bytes: Vec<u8>,
    device: Arc<Device>,
}

impl Module {
    pub(crate) fn create(device: &Arc<Device>, spirv: Spirv<'_>) -> Result<Self> {
        Self::of_words(device, &spirv.words().collect::<Vec<_>>(), spirv.bytes())
    }

    /// A copy without what `entry` only lists, if it lists more than its layout will have.
    fn without_idle_bindings(&self, entry: &str) -> Result<Option<Self>> {
        // SAFETY: these are the bytes of a module that was trusted.
        let spirv = unsafe { Spirv::trusted(&self.bytes) }?;
        let words = spirv.words_without_idle_bindings(spirv.find_entry(Some(entry))?)?;
        words.map(|words| Self::of_words(&self.device, &words.collect::<Vec<_>>(), &[])).transpose()
    }

    fn of_words(device: &Arc<Device>, words: &[u32], bytes: &[u8]) -> Result<Self> {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: whoever made a `Spirv` promised that it is valid.
        let handle = unsafe { device.raw.create_shader_module(&info, None) }
            .map_err(|result| compile_failure("", result))?;
        Ok(Self { handle, bytes: bytes.to_vec(), device: device.clone() })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: a compile borrows the module, and pipelines do not need it.
        unsafe { self.device.raw.destroy_shader_module(self.handle, None) };
    }
}

/// One descriptor set of a kernel.
pub(crate) struct Set {
    pub(crate) layout: vk::DescriptorSetLayout,
    /// Its place among the kernel's bindings; empty for a set number that the kernel skips.
    pub(crate) bindings: Range<usize>,
    pub(crate) descriptors: u32,
    pub(crate) has_arrays: bool,
    pub(crate) pushed: bool,
    /// Reads the set's resources from an array of them. Null if it has none, or has arrays.
    pub(crate) template: vk::DescriptorUpdateTemplate,
}

/// A compute pipeline with what binding its resources needs.
pub struct Kernel {
    pub(crate) pipeline: vk::Pipeline,
    pub(crate) layout: vk::PipelineLayout,
    pub(crate) bindings: Vec<Binding>,
    pub(crate) sets: Vec<Set>,
    /// The template of set 0, if that is pushed, has only buffers, and is the only set. Else null.
    pub(crate) pushed_buffers: vk::DescriptorUpdateTemplate,
    /// Whether a sampler that is bound alone meets integer images only.
    pub(crate) samples_integers: bool,
    compiler: Arc<Compiler>,
}

impl Drop for Kernel {
    fn drop(&mut self) {
        let Compiler { device, layouts, .. } = &*self.compiler;
        // SAFETY: the core gives up a kernel only when no batch needs it. Null is ignored.
        unsafe {
            device.raw.destroy_pipeline(self.pipeline, None);
            for set in &self.sets {
                device.raw.destroy_descriptor_update_template(set.template, None);
            }
            layouts.lock().release(device, self.layout, self.sets.iter().map(|set| set.layout));
        }
    }
}

/// The caches behind every compile. Vulkan synchronizes the pipeline cache itself.
pub(crate) struct Compiler {
    cache: vk::PipelineCache,
    pub(crate) notice: Option<CacheNotice>,
    layouts: Lock<Layouts>,
    device: Arc<Device>,
}

impl Compiler {
    pub(crate) fn new(device: &Arc<Device>, saved: &[u8]) -> Result<Self> {
        let create = |data| {
            let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
            // SAFETY: the data is empty, or intact and, as `pipeline_cache` was promised, what this
            // driver once returned (VUID-VkPipelineCacheCreateInfo-initialDataSize-00769).
            unsafe { device.raw.create_pipeline_cache(&info, None) }
        };
        let data =
            if saved.is_empty() { Ok(saved) } else { cache::unseal(&device.properties, saved) };
        let (cache, notice) = match data.and_then(|it| create(it).or(Err(CacheNotice::Refused))) {
            Ok(cache) => (cache, None),
            Err(notice) => (create(&[]).during("vkCreatePipelineCache")?, Some(notice)),
        };
        Ok(Self { cache, notice, layouts: Lock::default(), device: device.clone() })
    }

    pub(crate) fn save(&self) -> Result<Vec<u8>> {
        // SAFETY: the cache is alive, and reading it needs no lock.
        let data = unsafe { self.device.raw.get_pipeline_cache_data(self.cache) };
        Ok(cache::seal(&self.device.properties, &data.during("vkGetPipelineCacheData")?))
    }

    pub(crate) fn layout_counts(&self) -> LayoutCounts {
        self.layouts.lock().counts()
    }

    /// # Safety
    /// `spec` matches the module, and the device has every feature and limit that it needs.
    pub(crate) unsafe fn compile(
        self: &Arc<Self>,
        module: &Module,
        spec: &KernelSpec<'_>,
    ) -> Result<Kernel> {
        // Dropping the kernel undoes whichever steps were done.
        let mut kernel = Kernel {
            pipeline: vk::Pipeline::null(),
            layout: vk::PipelineLayout::null(),
            bindings: self.native_bindings(spec)?,
            sets: Vec::new(),
            pushed_buffers: vk::DescriptorUpdateTemplate::null(),
            samples_integers: !spec.bindings.iter().any(|binding| {
                matches!(binding.kind, BindingKind::SampledImage(it) if it.numeric == Numeric::Float)
            }),
            compiler: self.clone(),
        };
        // SAFETY: the caller's promise; no other thread knows the new pipeline.
        unsafe {
            self.acquire_layouts(&mut kernel, spec)?;
            for number in 0..kernel.sets.len() {
                kernel.sets[number].template = create_template(&self.device, &kernel, number)?;
            }
            if let [Set { pushed: true, template, .. }] = kernel.sets[..]
                && kernel.bindings.len() <= MAX_BINDINGS
                && kernel.bindings.iter().all(|binding| BUFFERS.contains(&binding.ty))
            {
                kernel.pushed_buffers = template;
            }
            kernel.pipeline = self.create_pipeline(module, spec, kernel.layout)?;
            let name = if spec.label.is_empty() { spec.entry } else { spec.label };
            self.device.name(kernel.pipeline, name);
        }
        Ok(kernel)
    }

    fn native_bindings(&self, spec: &KernelSpec<'_>) -> Result<Vec<Binding>> {
        let native = |it: &BindingLayout| {
            let (number, array) = (it.slot.binding().into(), it.array());
            Ok(Binding { number, ty: descriptor_type(it.kind)?, array })
        };
        let bindings: Vec<_> = spec.bindings.iter().map(native).collect::<Result<_>>()?;
        // The core checks each kind of binding, but knows nothing of this limit on their sum.
        let resources = bindings.iter().filter(|it| it.ty != vk::DescriptorType::SAMPLER);
        let resources = resources.map(|it| u64::from(it.descriptors())).sum();
        let max = self.device.properties.limits.max_per_stage_resources;
        check_limit(ErrorKind::TooLarge, "maxPerStageResources", resources, max.into())?;
        Ok(bindings)
    }

    /// # Safety
    /// As for `compile`.
    unsafe fn acquire_layouts(&self, kernel: &mut Kernel, spec: &KernelSpec<'_>) -> Result<()> {
        let (device, mut layouts) = (&self.device, self.layouts.lock());
        let set_count = spec.bindings.last().map_or(0, |last| u32::from(last.slot.set()) + 1);
        let first_of = |set| spec.bindings.partition_point(|it| u32::from(it.slot.set()) < set);
        for set in 0..set_count {
            let bindings = first_of(set)..first_of(set + 1);
            let own = &kernel.bindings[bindings.clone()];
            let descriptors = own.iter().map(Binding::descriptors).sum();
            let has_arrays = own.iter().any(|binding| binding.array.is_some());
            // A pipeline layout can have one pushed set: take the first that is in use.
            let pushed = !has_arrays
                && bindings.start == 0
                && (1..=device.max_pushed as usize).contains(&bindings.len());
            // SAFETY: the caller's promise, and the check above.
            let layout = unsafe { layouts.acquire_set(device, own, pushed) }?;
            let template = Default::default();
            kernel.sets.push(Set { layout, bindings, descriptors, has_arrays, pushed, template });
        }
        let sets = kernel.sets.iter().map(|set| set.layout).collect();
        // SAFETY: the caller's promise; the kernel releases its layouts together.
        kernel.layout = unsafe { layouts.acquire_pipeline(device, sets, spec.push_bytes) }?;
        Ok(())
    }

    /// # Safety
    /// As for `compile`; `layout` matches `spec`.
    unsafe fn create_pipeline(
        &self,
        module: &Module,
        spec: &KernelSpec<'_>,
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let entry = CString::new(spec.entry)
            .or(Err(Error::new(ErrorKind::Invalid, "the entry point's name has a NUL in it")))?;
        let trimmed = module.without_idle_bindings(spec.entry)?;
        let module = trimmed.as_ref().unwrap_or(module);
        let (entries, data) = pack_constants(spec.constants);
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module.handle)
            .name(&entry)
            .specialization_info(&constants);
        if spec.full_subgroups {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(size) = spec.subgroup_size {
            required.required_subgroup_size = size;
            stage = stage.push_next(&mut required);
        }
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        // SAFETY: the caller's promise.
        match unsafe { self.device.raw.create_compute_pipelines(self.cache, &[info], None) } {
            Ok(pipelines) if pipelines[0] != vk::Pipeline::null() => Ok(pipelines[0]),
            // A null pipeline must never be bound, whatever the driver said of it.
            Ok(_) => Err(compile_failure(spec.label, vk::Result::ERROR_UNKNOWN)),
            Err((_, result)) => Err(compile_failure(spec.label, result)),
        }
    }
}

impl Drop for Compiler {
    fn drop(&mut self) {
        // SAFETY: no other reference is left, so no compile is running.
        unsafe { self.device.raw.destroy_pipeline_cache(self.cache, None) };
    }
}

fn descriptor_type(kind: BindingKind) -> Result<vk::DescriptorType> {
    Ok(match kind {
        BindingKind::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
        BindingKind::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        BindingKind::StorageImage(_) => vk::DescriptorType::STORAGE_IMAGE,
        BindingKind::SampledImage(_) => vk::DescriptorType::SAMPLED_IMAGE,
        BindingKind::CombinedImageSampler(_) => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        BindingKind::Sampler => vk::DescriptorType::SAMPLER,
        BindingKind::StorageTexelBuffer(_) => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        BindingKind::UniformTexelBuffer(_) => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        _ => return Err(unsupported("this kind of binding")),
    })
}

/// Gives each constant eight bytes, so that all are aligned.
fn pack_constants(constants: &[Constant]) -> (Vec<vk::SpecializationMapEntry>, Vec<u8>) {
    let entry = |(index, constant): (u32, &Constant)| {
        let bytes = constant.value().ty().bytes();
        let offset = index * 8 + if cfg!(target_endian = "big") { 8 - bytes } else { 0 };
        vk::SpecializationMapEntry { constant_id: constant.id(), offset, size: bytes as usize }
    };
    let data = constants.iter().flat_map(|constant| constant.value().bits().to_ne_bytes());
    ((0..).zip(constants).map(entry).collect(), data.collect())
}
