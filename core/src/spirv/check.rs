//! Whether a device offers what a reflected kernel needs.

use super::matrices::Judge;
use super::reflection::Reflection;
use crate::error::{Error, ErrorKind, Result};
use crate::info::{DeviceInfo, MatrixShape};
use crate::kernel::{ArrayLength, BindingKind, BindingLayout};

/// A limit on descriptors: its name, its value and the kinds that count against it.
type DescriptorLimit = (&'static str, u32, fn(BindingKind) -> bool);

pub(crate) fn descriptor_limits(info: &DeviceInfo) -> [DescriptorLimit; 5] {
    use BindingKind::*;
    [
        ("max_storage_buffers", info.max_storage_buffers, |kind| kind == StorageBuffer),
        ("max_uniform_buffers", info.max_uniform_buffers, |kind| kind == UniformBuffer),
        ("max_storage_images", info.max_storage_images, |kind| {
            matches!(kind, StorageImage(_) | StorageTexelBuffer(_))
        }),
        ("max_sampled_images", info.max_sampled_images, |kind| {
            matches!(kind, SampledImage(_) | CombinedImageSampler(_) | UniformTexelBuffer(_))
        }),
        ("max_sampled_images", info.max_sampled_images, |kind| {
            matches!(kind, Sampler | CombinedImageSampler(_))
        }),
    ]
}

/// The fewest descriptors that a dispatch gives a binding.
fn fewest_descriptors(binding: &BindingLayout) -> u64 {
    match binding.array() {
        Some(ArrayLength::Exactly(length)) => length.into(),
        _ => 1,
    }
}

impl Reflection {
    /// The same for checks that judge workgroup sizes and matrix shapes only where their constants
    /// are fixed or given, and so tell whether a device takes the module with any others.
    #[must_use]
    pub fn excusing_defaults(mut self) -> Self {
        self.excuses_defaults = true;
        self
    }

    /// The workgroup's size on each axis where it is judged.
    fn judged_size(&self) -> [Option<u32>; 3] {
        let is_excused = |axis: usize| self.excuses_defaults && self.sized_by_default[axis];
        core::array::from_fn(|axis| Some(self.workgroup_size[axis]).filter(|_| !is_excused(axis)))
    }

    /// Checks the kernel's cooperative matrices against [`Backend::matrix_shapes`], for subgroups
    /// of this size.
    ///
    /// # Errors
    /// `Unsupported` names a shape that is not among them, or a workgroup whose width is not whole
    /// subgroups.
    ///
    /// [`Backend::matrix_shapes`]: crate::Backend::matrix_shapes
    pub fn check_matrices(&self, shapes: &[MatrixShape], subgroup_size: u32) -> Result<()> {
        let size = self.judged_size();
        let invocations =
            size.iter().try_fold(1u32, |all, axis| Some(all.saturating_mul((*axis)?)));
        self.matrices.check(Judge {
            shapes,
            invocations,
            excuses_defaults: self.excuses_defaults,
        })?;
        // VUID-VkPipelineShaderStageCreateInfo-module-08987
        match size[0].filter(|_| self.matrices.are_in_subgroups()) {
            Some(width) if !width.is_multiple_of(subgroup_size) => Err(Error::new(
                crate::ErrorKind::Unsupported,
                "cooperative matrices need a workgroup width that is a multiple of {allowed}, not {asked}",
            )
            .with_amounts(width.into(), subgroup_size.into())),
            _ => Ok(()),
        }
    }

    /// Checks that a device can run the kernel. [`Self::check_matrices`] checks its matrices.
    ///
    /// # Errors
    /// `Unsupported` names a missing feature or version, and `TooLarge` a limit.
    /// `Invalid` if the workgroup size is 0 on an axis, or an instruction is malformed.
    pub fn check(&self, info: &DeviceInfo) -> Result<()> {
        self.refusal.map_or(Ok(()), Err)?;
        self.needs.check(info)?;
        if self.version.0 != 1 || self.version > info.spirv_version {
            let template =
                "the module is SPIR-V {code}.{asked}, but the device takes 1.0 to 1.{allowed}";
            let error =
                Error::new(ErrorKind::Unsupported, template).with_code(self.version.0.into());
            return Err(error.with_amounts(self.version.1.into(), info.spirv_version.1.into()));
        }
        self.check_workgroup(info)?;
        Error::check_limit("max_shared_bytes", self.shared_bytes, info.max_shared_bytes.into())?;
        Error::check_limit("max_push_bytes", self.push_bytes.into(), info.max_push_bytes.into())?;
        self.check_bindings(info)
    }

    fn check_workgroup(&self, info: &DeviceInfo) -> Result<()> {
        let names = ["max_workgroup_size[x]", "max_workgroup_size[y]", "max_workgroup_size[z]"];
        let axes = self
            .judged_size()
            .map(|size| size.unwrap_or(1))
            .into_iter()
            .zip(info.max_workgroup_size);
        let mut invocations = 1u64;
        for (((size, most), name), axis) in axes.zip(names).zip(["x", "y", "z"]) {
            if size == 0 {
                return Err(
                    Error::invalid("the workgroup size is 0 on axis {name}").with_name(axis)
                );
            }
            Error::check_limit(name, size.into(), most.into())?;
            invocations = invocations.saturating_mul(size.into());
        }
        let most = info.max_workgroup_invocations.into();
        Error::check_limit("max_workgroup_invocations", invocations, most)
    }

    fn check_bindings(&self, info: &DeviceInfo) -> Result<()> {
        let sets = self.reached_bindings().last().map_or(0, |last| u64::from(last.slot.set()) + 1);
        Error::check_limit("max_sets", sets, info.max_sets.into())?;
        descriptor_limits(info).into_iter().try_for_each(|(name, most, counts)| {
            let counted = self.reached_bindings().filter(|binding| counts(binding.kind));
            Error::check_limit(name, counted.map(|it| fewest_descriptors(&it)).sum(), most.into())
        })
    }
}
