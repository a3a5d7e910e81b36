//! Kernel handles, and the steps on either side of a compile.

use super::Engine;
use crate::arena::Id;
use crate::backend::{Backend, KernelSpec, ModuleSource};
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Kernel;
use crate::info::Feature;
use crate::kernel::cache::{KernelEntry, Recipe, Shape};
use crate::kernel::{BindingKind, KernelInfo};
use crate::limits::Limits;

/// The answer to a request for a variant.
pub(crate) enum Lookup<B: Backend> {
    /// It is cached, and the caller now owns one use of it.
    Cached(Id),
    /// It must be compiled, outside any lock.
    Missing(B::Module, B::Port),
}

impl<B: Backend> Engine<B> {
    /// Looks for a variant, loading its module unless another variant has, and completes `recipe`.
    #[inline(never)]
    pub(crate) fn look_up(
        &mut self,
        source: ModuleSource<'_>,
        recipe: &mut Recipe<'_>,
    ) -> Result<Lookup<B>> {
        self.check_alive()?;
        let bytes = match source {
            ModuleSource::Spirv(module) => module.bytes(),
            ModuleSource::Native(name) => name.as_bytes(),
        };
        let sibling = self.cache.variants.iter().map(|(_, variant)| variant).find(|variant| {
            variant.identity.entry.is_some() == recipe.identity.entry.is_some()
                && B::module_bytes(&variant.module) == bytes
        });
        let module = if let Some(sibling) = sibling {
            recipe.identity.module = sibling.identity.module;
            sibling.module.clone()
        } else {
            // SAFETY: the caller has checked the feature, and SPIR-V comes with its maker's promise.
            let module = unsafe { self.backend.create_module(source) };
            let module = self.latch(module)?;
            self.counters.modules_loaded += 1;
            recipe.identity.module = self.counters.modules_loaded;
            module
        };
        Ok(self.look_up_in(module, recipe))
    }

    pub(crate) fn look_up_in(&mut self, module: B::Module, recipe: &Recipe<'_>) -> Lookup<B> {
        self.cache
            .acquire(recipe)
            .map_or_else(|| Lookup::Missing(module, self.backend.port()), Lookup::Cached)
    }

    /// Checks a variant against the context's limits and the device's rules for subgroups.
    pub(crate) fn check_spec(&self, spec: &KernelSpec<'_>, constants: usize) -> Result<()> {
        let (limits, info) = (&self.config.limits, self.backend.info());
        Error::check_limit("bindings", spec.bindings.len() as u64, limits.bindings.into())?;
        Error::check_limit("push_bytes", spec.push_bytes.into(), limits.push_bytes.into())?;
        Error::check_limit("constants", constants as u64, limits.constants.into())?;
        if let Some(size) = spec.subgroup_size {
            self.require(Feature::SubgroupSizeControl)?;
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
            self.require(Feature::FullSubgroups)?;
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
    pub(crate) fn check_native(&self, spec: &KernelSpec<'_>) -> Result<()> {
        self.require(Feature::NativeKernels)?;
        let info = self.backend.info();
        let sorted = spec.bindings.is_sorted_by(|a, b| a.slot < b.slot)
            && spec.constants.is_sorted_by(|a, b| a.id() < b.id());
        if !sorted || spec.push_bytes & 3 != 0 || spec.workgroup_size.contains(&0) {
            return Err(Error::invalid(
                "kernel \"{name}\" needs sorted bindings and constants, whole push words and a workgroup",
            ).with_name(spec.label));
        }
        if !spec
            .bindings
            .iter()
            .all(|b| matches!(b.kind, BindingKind::StorageBuffer | BindingKind::UniformBuffer))
        {
            self.require(Feature::Images)?;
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

    /// Caches what was compiled, taking it out of `compiled`, unless another thread was faster.
    pub(crate) fn store_variant(
        &mut self,
        recipe: &Recipe<'_>,
        shape: Shape,
        compiled: &mut Option<(B::Kernel, B::Module)>,
    ) -> Result<Id> {
        if let Some(id) = self.cache.acquire(recipe) {
            return Ok(id);
        }
        while self.cache.variants.is_full() {
            let Some(idle) = self.cache.evict() else {
                let reclaimable =
                    self.cache.variants.iter().any(|(_, variant)| variant.owners == 0);
                return Err(self.no_room("variants", self.config.limits.variants, reclaimable));
            };
            self.destroy_native_kernel(idle.native);
        }
        let (native, module) = compiled.take().ok_or(Error::invalid("nothing was compiled"))?;
        self.counters.kernels_compiled += 1;
        Ok(self.cache.insert(recipe, shape, module, native))
    }

    pub(crate) fn destroy_native_kernel(&mut self, native: B::Kernel) {
        // SAFETY: every caller has made sure that no pending command or list uses it.
        unsafe { self.backend.destroy_kernel(native) };
    }

    /// Makes a handle that takes over the caller's use of a variant.
    pub(crate) fn add_kernel(&mut self, entry: KernelEntry) -> Result<Kernel> {
        if self.kernels.is_full() {
            self.release_variant(entry.variant);
            return Err(Limits::full("kernels", self.config.limits.kernels));
        }
        super::log_call(format_args!("Kernel {:?}", entry.label));
        let id = self.kernels.insert(entry);
        Ok(Kernel(self.id.key(&self.kernels, id)))
    }

    pub(crate) fn release_variant(&mut self, variant: Id) {
        self.cache.variants[variant].owners -= 1;
    }

    pub(crate) fn destroy_kernel(&mut self, kernel: Kernel) -> Result<()> {
        self.id.resolve(&self.kernels, kernel.0, "kernel")?;
        let KernelEntry { variant, .. } = self.kernels.remove(kernel.0.id);
        self.release_variant(variant);
        Ok(())
    }

    /// A kernel's handle entry, recipe, shape and module.
    pub(crate) fn kernel_parts(
        &self,
        kernel: Kernel,
    ) -> Result<(&KernelEntry, Recipe<'_>, Shape, &B::Module)> {
        let entry = self.id.resolve(&self.kernels, kernel.0, "kernel")?;
        let variant = &self.cache.variants[entry.variant];
        Ok((entry, self.cache.recipe(entry.variant), variant.shape, &variant.module))
    }

    pub(crate) fn kernel_info(&self, kernel: Kernel) -> Result<KernelInfo> {
        let (entry, recipe, shape, _) = self.kernel_parts(kernel)?;
        Ok(KernelInfo::new(entry.label, &recipe, shape))
    }

    pub(crate) fn find_kernel(&self, label: &str) -> Option<Kernel> {
        let (id, _) =
            self.kernels.iter().find(|(_, entry)| entry.label == label && !entry.derived)?;
        Some(Kernel(self.id.key(&self.kernels, id)))
    }
}

fn invocations([x, y, z]: [u32; 3]) -> u64 {
    (u64::from(x) * u64::from(y)).saturating_mul(z.into())
}
