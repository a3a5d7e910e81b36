//! Creates kernels and their variants. Reflection and compiling happen outside any lock.

use super::{Context, Reach};
use crate::arena::Id;
use crate::backend::{Abilities, Backend, KernelSpec, ModuleSource, Port};
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Kernel;
use crate::info::Feature;
use crate::kernel::KernelInfo;
use crate::kernel::arrays::{keeps_lengths, size_open_arrays};
use crate::kernel::cache::{Identity, KernelEntry, Recipe, Shape};
use crate::kernel::check::{check_native, check_spec};
use crate::kernel::store::Lookup;
use crate::kernel::{
    Access, BindingKind, BindingLayout, Constant, KernelDesc, NativeKernel, Slot, Variant,
};
use crate::limits::{MAX_BINDINGS, MAX_CONSTANTS};
use crate::spirv::{Reflection, Spirv};

type Bindings = heapless::Vec<BindingLayout, MAX_BINDINGS>;
type Constants = heapless::Vec<Constant, MAX_CONSTANTS>;

impl<B: Backend, R: Reach<B>> Context<B, R> {
    /// Compiles a SPIR-V kernel. Equal requests share one module and one pipeline.
    ///
    /// # Errors
    /// `Invalid` for a malformed module or a constant of the wrong type; `Unsupported` naming a
    /// capability that the device lacks; `TooLarge` naming a limit; `Compile` if the driver refuses.
    pub fn create_kernel<'a>(&mut self, desc: impl Into<KernelDesc<'a>>) -> Result<Kernel> {
        self.create_spirv_kernel(&desc.into())
    }

    fn create_spirv_kernel(&mut self, desc: &KernelDesc<'_>) -> Result<Kernel> {
        self.reach.peek(|engine| engine.backend().require(Feature::Spirv))?;
        let entry = desc.module.find_entry(desc.entry)?;
        let reflection = desc.module.reflect(entry, desc.constants)?;
        let mut bindings = claimed(&reflection, desc.claims)?;
        self.with_backend(|backend| {
            reflection.check(backend.info())?;
            size_open_arrays(&mut bindings, desc.array_lengths, backend.info())
        })?;
        let spec = KernelSpec {
            subgroup_size: desc.subgroup_size,
            full_subgroups: desc.full_subgroups || reflection.needs_full_subgroups(),
            ..reflected_spec(&reflection, desc.label, &bindings)
        };
        let mut recipe = recipe_of(&spec, Some(entry));
        let lookup = self.reach.with(|engine| {
            check_matrices(&reflection, &spec, engine.backend())?;
            check_spec(engine.backend(), &engine.config().limits, &spec, recipe.constants.len())?;
            engine.look_up(ModuleSource::Spirv(desc.module), &mut recipe)
        })?;
        let variant = self.obtain(lookup, &recipe, &spec, Some(&reflection))?;
        let dynamic_shared = desc.dynamic_shared.or(reflection.dynamic_shared());
        let entry = KernelEntry { variant, label: desc.label, dynamic_shared, derived: false };
        self.reach.with(|engine| engine.add_kernel(entry))
    }

    /// Creates a kernel that the backend knows by name.
    ///
    /// # Errors
    /// `Unsupported` without [`Feature::NativeKernels`]; `Invalid` or `TooLarge` for the layout;
    /// the backend's error if it knows no such kernel.
    pub fn create_native_kernel(&mut self, desc: NativeKernel<'_>) -> Result<Kernel> {
        let NativeKernel { name, bindings, constants, push_bytes, workgroup_size } = desc;
        let spec = KernelSpec {
            label: name,
            constants,
            push_bytes,
            workgroup_size,
            ..KernelSpec::new(name, bindings)
        };
        let mut recipe = recipe_of(&spec, None);
        let lookup = self.reach.with(|engine| {
            check_native(engine.backend(), &spec)?;
            check_spec(engine.backend(), &engine.config().limits, &spec, constants.len())?;
            engine.look_up(ModuleSource::Native(name), &mut recipe)
        })?;
        let variant = self.obtain(lookup, &recipe, &spec, None)?;
        let entry = KernelEntry { variant, label: name, dynamic_shared: None, derived: false };
        self.reach.with(|engine| engine.add_kernel(entry))
    }

    /// A new handle to a variant of a kernel, which is compiled unless it is cached.
    ///
    /// # Errors
    /// As for [`Self::create_kernel`]; `Invalid` for a block or shared size that no constant sets.
    pub fn specialize(&mut self, kernel: Kernel, variant: &Variant<'_>) -> Result<Kernel> {
        let entry = self.obtain_variant(kernel, variant)?;
        self.reach.with(|engine| engine.add_kernel(entry))
    }

    /// Compiles a variant ahead of its use. It stays cached until it is idle and its room is needed.
    ///
    /// # Errors
    /// As for [`Self::specialize`].
    pub fn precompile(&mut self, kernel: Kernel, variant: &Variant<'_>) -> Result<()> {
        let entry = self.obtain_variant(kernel, variant)?;
        self.reach.with(|engine| engine.kernels_mut().release(entry.variant));
        Ok(())
    }

    fn obtain_variant(&mut self, kernel: Kernel, variant: &Variant<'_>) -> Result<KernelEntry> {
        let (mut bindings, mut constants) = (Bindings::new(), Constants::new());
        let (base, identity, lookup) = self.reach.with(|engine| {
            engine.check_alive()?;
            let base = *engine.kernels().get(kernel)?;
            let (cached, recipe) =
                (engine.kernels().variant(base.variant), engine.kernels().recipe(base.variant));
            let (mut identity, shape, module) =
                (recipe.identity, cached.shape, cached.module.clone());
            _ = (
                bindings.extend_from_slice(recipe.bindings),
                constants.extend_from_slice(recipe.constants),
            );
            let shared_limit = engine.backend().info().max_shared_bytes.into();
            Error::check_limit(
                "max_shared_bytes",
                variant.shared_bytes.unwrap_or(0),
                shared_limit,
            )?;
            match identity.entry {
                Some(_) => size_by_constants(variant, &base, &shape, &mut constants)?,
                None => identity.native_size = variant.block.unwrap_or(identity.native_size),
            }
            variant
                .constants
                .iter()
                .try_for_each(|&constant| set_constant(&mut constants, constant))?;
            let recipe = Recipe { identity, constants: &constants, bindings: &bindings };
            Ok::<_, Error>((base, identity, engine.look_up_in(module, &recipe)))
        })?;
        let recipe = Recipe { identity, constants: &constants, bindings: &bindings };
        let variant = match &lookup {
            Lookup::Cached(id) => *id,
            Lookup::Missing(module, _) => {
                self.compile_variant(&module.clone(), lookup, &recipe, base.label)?
            }
        };
        Ok(KernelEntry { variant, derived: true, ..base })
    }

    fn compile_variant(
        &mut self,
        module: &B::Module,
        lookup: Lookup<B>,
        recipe: &Recipe<'_>,
        label: &'static str,
    ) -> Result<Id> {
        let (identity, constants) = (recipe.identity, recipe.constants);
        let reflect = |entry| Spirv::from_bytes(B::module_bytes(module))?.reflect(entry, constants);
        let reflection = identity.entry.map(reflect).transpose()?;
        let spec = match &reflection {
            Some(reflection) => KernelSpec {
                subgroup_size: identity.subgroup_size.map(u32::from),
                full_subgroups: identity.full_subgroups,
                ..reflected_spec(reflection, label, recipe.bindings)
            },
            None => {
                let (push_bytes, workgroup_size) =
                    (identity.push_bytes.into(), identity.native_size);
                KernelSpec {
                    label,
                    constants,
                    push_bytes,
                    workgroup_size,
                    ..KernelSpec::new(label, recipe.bindings)
                }
            }
        };
        if spec.push_bytes != u32::from(identity.push_bytes) {
            return Err(Error::invalid("a variant of \"{name}\" cannot resize its push constants")
                .with_name(label));
        }
        let resizes =
            |found: &Reflection| !keeps_lengths(recipe.bindings, found.reached_bindings());
        if reflection.as_ref().is_some_and(resizes) {
            let template = "a variant of \"{name}\" cannot resize an array of descriptors";
            return Err(Error::invalid(template).with_name(label));
        }
        self.reach.peek(|engine| {
            reflection.as_ref().map_or_else(
                || check_native(engine.backend(), &spec),
                |found| {
                    found.check(engine.backend().info())?;
                    check_matrices(found, &spec, engine.backend())
                },
            )?;
            check_spec(engine.backend(), &engine.config().limits, &spec, constants.len())
        })?;
        self.obtain(lookup, recipe, &spec, reflection.as_ref())
    }

    /// Returns a variant, of which the caller then owns one use. `spec` has been checked.
    fn obtain(
        &mut self,
        lookup: Lookup<B>,
        recipe: &Recipe<'_>,
        spec: &KernelSpec<'_>,
        reflection: Option<&Reflection>,
    ) -> Result<Id> {
        let (module, port) = match lookup {
            Lookup::Cached(id) => return Ok(id),
            Lookup::Missing(module, port) => (module, port),
        };
        #[allow(unsafe_code)]
        // SAFETY: `spec` comes from the module, and was checked against the device.
        let native =
            unsafe { port.compile(&module, spec) }.map_err(|error| name_kernel(error, spec.label));
        let mut compiled = Some((self.reach.with(|engine| engine.latch(native))?, module));
        let shape = Shape {
            workgroup_size: spec.workgroup_size,
            workgroup_size_ids: reflection.map_or([None; 3], Reflection::workgroup_size_ids),
            push_signature: reflection.map(Reflection::push_signature),
            has_samplers: spec.bindings.iter().any(|binding| binding.kind == BindingKind::Sampler),
            has_arrays: reflection.is_some() && spec.bindings.iter().any(|it| it.array().is_some()),
        };
        let stored = self.retry(|engine| engine.store_variant(recipe, shape, &mut compiled));
        if let Some((unused, _module)) = compiled {
            self.reach.with(|engine| engine.destroy_unstored(unused));
        }
        stored
    }

    /// Destroys a kernel's handle at once. Pending work and lists that use it are not affected.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn destroy_kernel(&mut self, kernel: Kernel) -> Result<()> {
        self.reach.with(|engine| engine.kernels_mut().destroy(kernel))
    }

    /// What a kernel expects of a dispatch.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn kernel_info(&self, kernel: Kernel) -> Result<KernelInfo> {
        self.reach.peek(|engine| engine.kernels().info(kernel))
    }

    /// A kernel that was created with this label or native name.
    pub fn find_kernel(&self, label: &str) -> Option<Kernel> {
        self.reach.peek(|engine| engine.kernels().find(label))
    }
}

fn reflected_spec<'a>(
    reflection: &'a Reflection,
    label: &'static str,
    bindings: &'a [BindingLayout],
) -> KernelSpec<'a> {
    KernelSpec {
        label,
        push_bytes: reflection.push_bytes(),
        constants: reflection.constants(),
        workgroup_size: reflection.workgroup_size(),
        subgroup_size_may_vary: reflection.version() >= (1, 6),
        ..KernelSpec::new(reflection.entry(), bindings)
    }
}

fn check_matrices(found: &Reflection, spec: &KernelSpec<'_>, device: &impl Backend) -> Result<()> {
    let subgroup_size = spec.subgroup_size.unwrap_or(device.info().subgroup_size);
    found.check_matrices(device.matrix_shapes(), subgroup_size)
}

/// The cache key of a spec, still without its module. The casts hold for a spec that passes its checks.
fn recipe_of<'a>(spec: &KernelSpec<'a>, entry: Option<u32>) -> Recipe<'a> {
    let identity = Identity {
        module: 0,
        entry,
        native_size: if entry.is_none() { spec.workgroup_size } else { [0; 3] },
        push_bytes: spec.push_bytes as u16,
        subgroup_size: spec.subgroup_size.map(|size| size as u8),
        full_subgroups: spec.full_subgroups,
    };
    Recipe { identity, constants: spec.constants, bindings: spec.bindings }
}

fn name_kernel(error: Error, label: &'static str) -> Error {
    if error.kind() != ErrorKind::Compile || !error.name().is_empty() {
        return error;
    }
    let template = "the driver could not compile kernel \"{name}\" (code {code})";
    Error::new(ErrorKind::Compile, template).with_name(label).with_code(error.code())
}

fn claimed(reflection: &Reflection, claims: &[(Slot, Access)]) -> Result<Bindings> {
    let mut bindings: Bindings = reflection.reached_bindings().collect();
    for &(slot, access) in claims {
        let Some(binding) = bindings.iter_mut().find(|binding| binding.slot == slot) else {
            continue;
        };
        if access != Access::Read && !binding.kind.is_storage() {
            return Err(
                Error::invalid("binding {code} can only be read").with_code(slot.binding().into())
            );
        }
        binding.access = access;
    }
    Ok(bindings)
}

/// Sets a constant in a list that is sorted by id.
fn set_constant(constants: &mut Constants, constant: Constant) -> Result<()> {
    let position = constants.partition_point(|other| other.id() < constant.id());
    match constants.get_mut(position).filter(|other| other.id() == constant.id()) {
        Some(other) => *other = constant,
        None => {
            Error::check_limit("constants", constants.len() as u64 + 1, MAX_CONSTANTS as u64)?;
            _ = constants.insert(position, constant);
        }
    }
    Ok(())
}

/// Turns a variant's block and shared size into constants.
fn size_by_constants(
    variant: &Variant<'_>,
    base: &KernelEntry,
    shape: &Shape,
    constants: &mut Constants,
) -> Result<()> {
    let asked = variant.block.into_iter().flatten().zip(shape.workgroup_size_ids);
    let axes = shape.workgroup_size.into_iter().zip(["x", "y", "z"]);
    for ((size, id), (fixed, axis)) in asked.clone().zip(axes) {
        // Several axes may have one constant, as those of a square tile do.
        let (template, allowed) = match asked
            .clone()
            .find(|&(_, other)| id.is_some() && other == id)
        {
            Some((first, _)) => (
                "one constant sizes two axes, so it is {allowed} on axis {name}, not {asked}",
                first,
            ),
            None => (
                "the kernel's block is fixed at {allowed} on axis {name}, not {asked}; in GLSL, local_size_{name}_id leaves it open",
                fixed,
            ),
        };
        if size != allowed {
            let error = Error::invalid(template).with_name(axis);
            return Err(error.with_amounts(size.into(), allowed.into()));
        }
        id.map_or(Ok(()), |id| set_constant(constants, Constant::new(id, size)))?;
    }
    match (variant.shared_bytes, base.dynamic_shared) {
        (Some(bytes), Some((id, element_bytes))) => set_constant(
            constants,
            Constant::new(id, bytes.div_ceil(element_bytes.max(1).into()).max(1)),
        ),
        (Some(1..), None) => {
            Err(Error::invalid("kernel \"{name}\" has no shared array that one constant sizes")
                .with_name(base.label))
        }
        _ => Ok(()),
    }
}
