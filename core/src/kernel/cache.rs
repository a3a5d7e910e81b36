//! Compiled variants, shared by equal requests and evicted when idle.
//!
//! A variant is idle when no kernel handle, pending command or list uses it.

use super::{Access, BindingLayout, Constant};
use crate::arena::{Carver, Id};
use crate::limits::Limits;
use crate::slab::{Rows, Slab};

/// What a kernel handle names.
#[derive(Clone, Copy)]
pub(crate) struct KernelEntry {
    /// Whether it was specialized from another handle, whose label it shares.
    pub derived: bool,
    pub variant: Id,
    pub label: &'static str,
    /// The constant that sizes the dynamic shared array, and the bytes of an element.
    pub dynamic_shared: Option<(u32, u32)>,
}

/// The fixed-size part of what tells variants apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Identity {
    /// Equal for variants that share a module.
    pub module: u64,
    /// The index of a SPIR-V entry point; `None` for a native kernel.
    pub entry: Option<u32>,
    /// A native kernel's workgroup size. In SPIR-V it follows from the constants.
    pub native_size: [u32; 3],
    pub push_bytes: u16,
    pub subgroup_size: Option<u8>,
    pub full_subgroups: bool,
}

/// Everything that tells variants apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Recipe<'a> {
    pub identity: Identity,
    /// As the caller gave them, sorted by id.
    pub constants: &'a [Constant],
    pub bindings: &'a [BindingLayout],
}

/// What was learned about a variant on the way to compiling it.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub workgroup_size: [u32; 3],
    pub workgroup_size_ids: [Option<u32>; 3],
    /// A hash of the push constants' offsets and types; `None` for a native kernel.
    pub push_signature: Option<u64>,
    /// Whether a sampler is bound apart from its image.
    pub has_samplers: bool,
    pub has_arrays: bool,
}

pub(crate) struct CachedVariant<Module, Native> {
    /// Before `module`, which must outlive it.
    pub native: Native,
    pub module: Module,
    pub identity: Identity,
    pub shape: Shape,
    /// Kernel handles and list commands.
    pub(super) owners: u32,
    /// Enqueued dispatches.
    pub(super) pending: u32,
    /// When it was last asked for, on the cache's own clock.
    requested: u64,
    bindings: u8,
    constants: u8,
}

pub(super) struct VariantCache<Module, Native> {
    pub variants: Slab<CachedVariant<Module, Native>>,
    bindings: Rows<BindingLayout>,
    constants: Rows<Constant>,
    requests: u64,
}

impl<Module, Native> VariantCache<Module, Native> {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        Slab::<CachedVariant<Module, Native>>::arena_bytes(limits.variants)
            + Rows::<BindingLayout>::arena_bytes(limits.variants, limits.bindings)
            + Rows::<Constant>::arena_bytes(limits.variants, limits.constants)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        Self {
            variants: Slab::new(carver, limits.variants),
            bindings: Rows::new(carver, limits.variants, limits.bindings),
            constants: Rows::new(carver, limits.variants, limits.constants),
            requests: 0,
        }
    }

    #[inline]
    pub fn bindings(&self, id: Id) -> &[BindingLayout] {
        self.bindings.row(id, self.variants[id].bindings.into())
    }

    pub fn recipe(&self, id: Id) -> Recipe<'_> {
        let variant = &self.variants[id];
        let constants = self.constants.row(id, variant.constants.into());
        Recipe { identity: variant.identity, constants, bindings: self.bindings(id) }
    }

    /// Takes a use of the variant with this recipe, if it is cached.
    pub fn acquire(&mut self, recipe: &Recipe<'_>) -> Option<Id> {
        let (id, _) = self.variants.iter().find(|&(id, variant)| {
            variant.identity == recipe.identity && self.recipe(id) == *recipe
        })?;
        self.requests += 1;
        let variant = &mut self.variants[id];
        variant.requested = self.requests;
        variant.owners += 1;
        Some(id)
    }

    /// Stores a variant with one use, in a cache that is not full.
    pub fn insert(
        &mut self,
        recipe: &Recipe<'_>,
        shape: Shape,
        module: Module,
        native: Native,
    ) -> Id {
        self.requests += 1;
        let id = self.variants.insert(CachedVariant {
            native,
            module,
            identity: recipe.identity,
            shape,
            owners: 1,
            pending: 0,
            requested: self.requests,
            bindings: recipe.bindings.len() as u8,
            constants: recipe.constants.len() as u8,
        });
        self.bindings.cover(id, BindingLayout::storage(0, Access::Read));
        self.bindings.set(id, recipe.bindings);
        self.constants.cover(id, Constant::new(0, false));
        self.constants.set(id, recipe.constants);
        id
    }

    /// Takes out the idle variant that was asked for longest ago.
    pub fn evict(&mut self) -> Option<CachedVariant<Module, Native>> {
        let idle =
            self.variants.iter().filter(|(_, variant)| variant.owners | variant.pending == 0);
        let (id, _) = idle.min_by_key(|(_, variant)| variant.requested)?;
        Some(self.variants.remove(id))
    }
}
