//! Creates shader modules, pipeline layouts, caches and compute pipelines. No lock is held while a
//! pipeline compiles.

use ash::vk;
use std::ffi::c_void;
use std::sync::Arc;
use tidegate_core::spirv::Reflection;
use tidegate_core::{BindingLayout, Constant, Feature, Scalar, Spirv};
use tidegate_sim::device::{self, Id, Kernel};

use crate::descriptor::SetLayout;
use crate::device::Call;
use crate::failure::{Failure, Result, mistake};
use crate::physical::UUID;
use crate::pointers::{Allocator, Out, bytes, chained, list, text};

/// The layout of each set, where the program gave one.
pub type Layout = Vec<Option<Arc<SetLayout>>>;

pub struct Pipeline {
    pub kernel: Id,
    /// What reports call it.
    pub name: String,
    /// The bindings that its code reaches.
    pub bindings: Vec<BindingLayout>,
    pub push_bytes: u32,
    pub has_pointers: bool,
}

pub fn create_module(
    call: Call<'_>,
    info: &vk::ShaderModuleCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::ShaderModule>,
) -> Result {
    call.create(out, || Ok(bytes(info.p_code.cast(), info.code_size).into()))
}

pub fn create_layout(
    call: Call<'_>,
    info: &vk::PipelineLayoutCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::PipelineLayout>,
) -> Result {
    call.create(out, || {
        let (sets, objects) = (list(info.p_set_layouts, info.set_layout_count), call.objects());
        Ok(sets.iter().map(|&set| objects.get(set).ok().cloned()).collect())
    })
}

pub fn create_cache(
    call: Call<'_>,
    _: &vk::PipelineCacheCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::PipelineCache>,
) -> Result {
    call.create(out, || Ok(()))
}

/// A cache holds only the header that Vulkan prescribes.
pub fn cache_data(
    _: Call<'_>,
    _: vk::PipelineCache,
    size: &mut usize,
    out: Out<[u8; 32]>,
) -> Result {
    let mut header = [0; 32];
    (header[0], header[4]) = (32, 1);
    header[16..].copy_from_slice(&UUID);
    if !out.is_null() && *size < header.len() {
        *size = 0;
        return Err(vk::Result::INCOMPLETE.into());
    } else if !out.is_null() {
        out.set(header);
    }
    *size = header.len();
    Ok(())
}

/// The id and the bits of each constant that the program gives.
fn given_constants(info: &vk::SpecializationInfo<'_>) -> Result<Vec<(u32, u64)>> {
    let data = bytes(info.p_data, info.data_size);
    let constants = list(info.p_map_entries, info.map_entry_count).iter().map(|entry| {
        let value = data.get(entry.offset as usize..).and_then(|rest| rest.get(..entry.size));
        let value = value.ok_or_else(|| {
            mistake(format!("constant {} lies outside the data", entry.constant_id))
        })?;
        Ok((
            entry.constant_id,
            value.iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        ))
    });
    constants.collect()
}

fn reflect(
    module: Spirv<'_>,
    entry: &str,
    given: &[(u32, u64)],
) -> tidegate_core::Result<Reflection> {
    let mut constants = Vec::new();
    module.declared_constants(|_, default| {
        let value = given.iter().find(|(id, _)| *id == default.id());
        constants.extend(
            value.map(|&(id, bits)| {
                Constant::new(id, Scalar::from_bits(default.value().ty(), bits))
            }),
        );
    })?;
    module.reflect(module.find_entry(Some(entry))?, &constants)
}

/// Tells modules apart in reports and allowances, in whatever order they are made.
fn fingerprint(code: &[u8]) -> u32 {
    // FNV-1a, since the standard library's hash may change.
    code.iter().fold(0x811c_9dc5, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

fn compile(call: Call<'_>, stage: &vk::PipelineShaderStageCreateInfo<'_>) -> Result<Pipeline> {
    let (code, label): (Arc<[u8]>, _) =
        match chained::<vk::ShaderModuleCreateInfo<'_>>(stage.p_next) {
            Some(inline) => (bytes(inline.p_code.cast(), inline.code_size).into(), String::new()),
            None => {
                let objects = call.objects();
                (objects.get(stage.module)?.clone(), objects.entry(stage.module)?.label.clone())
            }
        };
    call.attempt(device::Call::Compile)?;
    let entry = text(stage.p_name);
    let name = if label.is_empty() { format!("{entry}-{:08x}", fingerprint(&code)) } else { label };
    let refuse = |text: String| Failure::Refusal(vk::Result::ERROR_UNKNOWN, text);
    let unreadable = |error: tidegate_core::Error| refuse(format!("kernel `{name}`: {error}"));
    let given =
        list(stage.p_specialization_info, 1).first().map_or(Ok(Vec::new()), given_constants)?;
    // SAFETY: only the interpreter runs it, which checks every access.
    let module = unsafe { Spirv::trusted(&code) }.map_err(unreadable)?;
    let reflection = reflect(module, &entry, &given).map_err(unreadable)?;

    let size = chained::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'_>>(stage.p_next);
    // The flag grants what SPIR-V 1.6 does.
    let may_vary =
        stage.flags.contains(vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE);
    let version = if may_vary { (1, 6) } else { module.version() };
    let size = size.map(|it| it.required_subgroup_size);
    let target = call.gpu().target(version, size);
    let constants: Vec<_> =
        reflection.constants().iter().map(|it| (it.id(), it.value().bits())).collect();
    let words: Vec<_> = module.words().collect();
    let kernel = Kernel::compile(&name, &words, &entry, &constants, target)
        .map_err(|error| refuse(error.to_string()))?;

    // The simulator can run it, but the device that it imitates might not.
    let profile = &call.device.physical.profile;
    let fits = reflection.check(&profile.info);
    if let Err(error) =
        fits.and_then(|()| reflection.check_matrices(&profile.matrix_shapes, target.subgroup_size))
    {
        _ = call.fail(mistake(format!("kernel `{name}` does not fit the device: {error}")));
    }
    Ok(Pipeline {
        kernel: call.gpu().add_kernel(kernel, &entry),
        name,
        bindings: reflection.reached_bindings().collect(),
        push_bytes: reflection.push_bytes(),
        has_pointers: reflection.features().has(Feature::DeviceAddresses),
    })
}

/// The driver times no compilation, and Vulkan makes it say that its feedback is not valid.
fn clear_feedback(info: &vk::ComputePipelineCreateInfo<'_>) {
    if let Some(asked) = chained::<vk::PipelineCreationFeedbackCreateInfo<'_>>(info.p_next) {
        Out::at(asked.p_pipeline_creation_feedback).set(Default::default());
        for stage in 0..asked.pipeline_stage_creation_feedback_count as usize {
            Out::at(asked.p_pipeline_stage_creation_feedbacks).set_nth(stage, Default::default());
        }
    }
}

pub fn create(
    call: Call<'_>,
    _: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::Pipeline>,
) -> Result {
    (0..count as usize).for_each(|index| out.set_nth(index, vk::Pipeline::null()));
    let mut result = Ok(());
    for (index, info) in list(infos, count).iter().enumerate() {
        clear_feedback(info);
        match compile(call, &info.stage) {
            Ok(pipeline) => out.set_nth(index, call.objects().add(pipeline)),
            Err(failure) => result = result.and(call.fail(failure).result()),
        }
        if result.is_err() && info.flags.contains(vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE)
        {
            break;
        }
    }
    Ok(result?)
}

pub fn create_for_graphics(
    _: Call<'_>,
    _: vk::PipelineCache,
    count: u32,
    _: *const c_void,
    _: Allocator,
    out: Out<vk::Pipeline>,
) -> Result {
    (0..count as usize).for_each(|index| out.set_nth(index, vk::Pipeline::null()));
    Err(crate::failure::lacks("graphics"))
}

pub fn destroy(call: Call<'_>, pipeline: vk::Pipeline, _: Allocator) -> Result {
    call.destroy(&mut call.objects(), pipeline, |gpu, pipeline, _| {
        gpu.destroy_kernel(pipeline.kernel)
    })
}
