//! Checks a variant of a kernel against the context and the device, before it is compiled.

use super::BindingKind;
use crate::backend::{Abilities, Backend, KernelSpec};
use crate::error::{Error, ErrorKind, Result};
use crate::info::Feature;
use crate::limits::Limits;

/// Checks a variant against the context's limits and the device's rules for subgroups.
pub(crate) fn check_spec(
    backend: &impl Backend,
    limits: &Limits,
    spec: &KernelSpec<'_>,
    constants: usize,
) -> Result<()> {
    let info = backend.info();
    Error::check_limit("bindings", spec.bindings.len() as u64, limits.bindings.into())?;
    Error::check_limit("push_bytes", spec.push_bytes.into(), limits.push_bytes.into())?;
    Error::check_limit("constants", constants as u64, limits.constants.into())?;
    if let Some(size) = spec.subgroup_size {
        backend.require(Feature::SubgroupSizeControl)?;
        let nearest = size
            .checked_next_power_of_two()
            .unwrap_or(u32::MAX)
            .max(info.min_subgroup_size)
            .min(info.max_subgroup_size);
        if size != nearest {
            let error = Error::new(
                ErrorKind::Unsupported,
                "the device has no subgroups of {asked}; the nearest is {allowed}",
            );
            return Err(error.with_amounts(size.into(), nearest.into()));
        }
        let subgroups = invocations(spec.workgroup_size).div_ceil(size.max(1).into());
        Error::check_limit(
            "max_workgroup_subgroups",
            subgroups,
            info.max_workgroup_subgroups.into(),
        )?;
    }
    if spec.full_subgroups {
        backend.require(Feature::FullSubgroups)?;
        // VUID-VkPipelineShaderStageCreateInfo-flags-02758 and 02759
        let varies = spec.subgroup_size_may_vary;
        let largest = if varies { info.max_subgroup_size } else { info.subgroup_size };
        let ([width, ..], size) = (spec.workgroup_size, spec.subgroup_size.unwrap_or(largest));
        if width & size.wrapping_sub(1) != 0 {
            let error = Error::invalid(
                "full subgroups need a workgroup width that is a multiple of {allowed}, not {asked}",
            );
            return Err(error.with_amounts(width.into(), size.into()));
        }
    }
    Ok(())
}

/// Checks what reflection checks of a SPIR-V kernel.
#[inline(never)]
pub(crate) fn check_native(backend: &impl Backend, spec: &KernelSpec<'_>) -> Result<()> {
    backend.require(Feature::NativeKernels)?;
    let info = backend.info();
    let sorted = spec.bindings.is_sorted_by(|a, b| a.slot < b.slot)
        && spec.constants.is_sorted_by(|a, b| a.id() < b.id());
    if !sorted || spec.push_bytes & 3 != 0 || spec.workgroup_size.contains(&0) {
        return Err(Error::invalid(
            "kernel \"{name}\" needs sorted bindings and constants, whole push words and a workgroup",
        ).with_name(spec.label));
    }
    for binding in spec.bindings {
        use BindingKind::{StorageBuffer, StorageTexelBuffer, UniformBuffer, UniformTexelBuffer};
        match (binding.kind, binding.array()) {
            (StorageBuffer | UniformBuffer, None) => {}
            (StorageTexelBuffer(_) | UniformTexelBuffer(_), _) | (_, Some(_)) => {
                return Err(Error::unsupported("arrays or texel buffers in a native kernel"));
            }
            _ => backend.require(Feature::Images)?,
        }
    }
    for (size, limit) in spec.workgroup_size.iter().zip(&info.max_workgroup_size) {
        Error::check_limit("max_workgroup_size", (*size).into(), (*limit).into())?;
    }
    Error::check_limit(
        "max_workgroup_invocations",
        invocations(spec.workgroup_size),
        info.max_workgroup_invocations.into(),
    )?;
    Error::check_limit("max_push_bytes", spec.push_bytes.into(), info.max_push_bytes.into())
}

fn invocations([x, y, z]: [u32; 3]) -> u64 {
    (u64::from(x) * u64::from(y)).saturating_mul(z.into())
}
