//! A context's kernels: their handles, and the compiled variants that those name.

use super::cache::{CachedVariant, KernelEntry, Recipe, Shape, VariantCache};
use super::{BindingLayout, KernelInfo};
use crate::arena::{Carver, Id};
use crate::backend::{Backend, ModuleSource};
use crate::error::Result;
use crate::handle::{ContextId, Kernel};
use crate::limits::Limits;
use crate::obstacle::{Attempt, Room};
use crate::slab::Slab;

/// The answer to a request for a variant.
pub(crate) enum Lookup<B: Backend> {
    /// It is cached, and the caller now owns one use of it.
    Cached(Id),
    /// It must be compiled from this module, outside any lock.
    Missing(B::Module, B::Port),
}

pub(crate) struct Kernels<B: Backend> {
    context: ContextId,
    handles: Slab<KernelEntry>,
    cache: VariantCache<B::Module, B::Kernel>,
    modules_loaded: u64,
    compiled: u64,
}

#[allow(unsafe_code, reason = "it loads modules and destroys kernels")]
impl<B: Backend> Kernels<B> {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        Slab::<KernelEntry>::arena_bytes(limits.kernels)
            + VariantCache::<B::Module, B::Kernel>::arena_bytes(limits)
    }

    pub fn new(carver: &mut Carver, limits: &Limits, context: ContextId) -> Self {
        let (handles, cache) =
            (Slab::new(carver, limits.kernels), VariantCache::new(carver, limits));
        Self { context, handles, cache, modules_loaded: 0, compiled: 0 }
    }

    #[inline]
    pub fn get(&self, kernel: Kernel) -> Result<&KernelEntry> {
        self.context.resolve(&self.handles, kernel.0, "kernel")
    }

    #[inline]
    pub fn variant(&self, id: Id) -> &CachedVariant<B::Module, B::Kernel> {
        &self.cache.variants[id]
    }

    #[inline]
    pub fn bindings(&self, variant: Id) -> &[BindingLayout] {
        self.cache.bindings(variant)
    }

    pub fn recipe(&self, variant: Id) -> Recipe<'_> {
        self.cache.recipe(variant)
    }

    pub fn info(&self, kernel: Kernel) -> Result<KernelInfo> {
        let &KernelEntry { label, variant, .. } = self.get(kernel)?;
        Ok(KernelInfo::new(label, &self.recipe(variant), self.variant(variant).shape))
    }

    pub fn find(&self, label: &str) -> Option<Kernel> {
        let (id, _) =
            self.handles.iter().find(|(_, entry)| entry.label == label && !entry.derived)?;
        Some(Kernel(self.context.key(&self.handles, id)))
    }

    /// Loads a module, unless a variant already has it, and names it in `recipe`.
    #[inline(never)]
    pub fn load_module(
        &mut self,
        backend: &mut B,
        source: ModuleSource<'_>,
        recipe: &mut Recipe<'_>,
    ) -> Result<B::Module> {
        let bytes = match source {
            ModuleSource::Spirv(module) => module.bytes(),
            ModuleSource::Native(name) => name.as_bytes(),
        };
        let sibling = self.cache.variants.iter().map(|(_, variant)| variant).find(|variant| {
            variant.identity.entry.is_some() == recipe.identity.entry.is_some()
                && B::module_bytes(&variant.module) == bytes
        });
        if let Some(sibling) = sibling {
            recipe.identity.module = sibling.identity.module;
            return Ok(sibling.module.clone());
        }
        // SAFETY: the caller has checked the feature, and SPIR-V comes with its maker's promise.
        let module = unsafe { backend.create_module(source) }?;
        self.modules_loaded += 1;
        recipe.identity.module = self.modules_loaded;
        Ok(module)
    }

    pub fn look_up(&mut self, port: B::Port, module: B::Module, recipe: &Recipe<'_>) -> Lookup<B> {
        self.cache.acquire(recipe).map_or(Lookup::Missing(module, port), Lookup::Cached)
    }

    /// Caches what was compiled, taking it out of `compiled`, unless another thread was faster.
    pub fn store(
        &mut self,
        backend: &mut B,
        recipe: &Recipe<'_>,
        shape: Shape,
        compiled: &mut Option<(B::Kernel, B::Module)>,
    ) -> Attempt<Id> {
        if let Some(id) = self.cache.acquire(recipe) {
            return Ok(id);
        }
        while self.cache.variants.is_full() {
            let Some(idle) = self.cache.evict() else {
                let variants = &self.cache.variants;
                let reclaimable = variants.iter().any(|(_, variant)| variant.owners == 0);
                return Err(Room::Variants.exhausted(variants.capacity(), reclaimable));
            };
            // SAFETY: no pending command or list uses an idle variant.
            unsafe { backend.destroy_kernel(idle.native) };
        }
        let Some((native, module)) = compiled.take() else { crate::arena::broken_invariant() };
        self.compiled += 1;
        Ok(self.cache.insert(recipe, shape, module, native))
    }

    /// Makes a handle that takes over the caller's use of a variant.
    pub fn add(&mut self, entry: KernelEntry) -> Result<Kernel> {
        if self.handles.is_full() {
            self.release(entry.variant);
            return Err(Limits::full("kernels", self.handles.capacity()));
        }
        let id = self.handles.insert(entry);
        Ok(Kernel(self.context.key(&self.handles, id)))
    }

    pub fn destroy(&mut self, kernel: Kernel) -> Result<()> {
        self.release(self.get(kernel)?.variant);
        self.handles.remove(kernel.0.id);
        Ok(())
    }

    /// Takes a use of a variant, for a list's command.
    pub fn retain(&mut self, variant: Id) {
        self.cache.variants[variant].owners += 1;
    }

    pub fn release(&mut self, variant: Id) {
        self.cache.variants[variant].owners -= 1;
    }

    #[inline]
    pub fn add_dispatch(&mut self, variant: Id) {
        self.cache.variants[variant].pending += 1;
    }

    #[inline]
    pub fn retire_dispatch(&mut self, variant: Id) {
        self.cache.variants[variant].pending -= 1;
    }

    /// How many modules were loaded, and how many variants compiled.
    pub fn totals(&self) -> (u64, u64) {
        (self.modules_loaded, self.compiled)
    }

    pub fn report_use(&self, now: &mut Limits, peak: &mut Limits) {
        (now.kernels, peak.kernels) = self.handles.live_and_peak();
        (now.variants, peak.variants) = self.cache.variants.live_and_peak();
    }

    /// # Safety
    /// The device is idle.
    pub unsafe fn destroy_all(&mut self, backend: &mut B) {
        while let Some(variant) = self.cache.variants.pop() {
            // SAFETY: the caller's promise.
            unsafe { backend.destroy_kernel(variant.native) };
        }
    }
}
