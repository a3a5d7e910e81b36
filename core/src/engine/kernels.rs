//! The steps on either side of a compile, which itself happens outside any lock.

use super::{Engine, log_call};
use crate::arena::Id;
use crate::backend::{Backend, ModuleSource};
use crate::error::Result;
use crate::handle::Kernel;
use crate::kernel::cache::{KernelEntry, Recipe, Shape};
use crate::kernel::store::{Kernels, Lookup};
use crate::obstacle::Attempt;

impl<B: Backend> Engine<B> {
    pub(crate) fn kernels(&self) -> &Kernels<B> {
        &self.kernels
    }

    pub(crate) fn kernels_mut(&mut self) -> &mut Kernels<B> {
        &mut self.kernels
    }

    /// Looks for a variant, after loading its module and naming that in `recipe`.
    pub(crate) fn look_up(
        &mut self,
        source: ModuleSource<'_>,
        recipe: &mut Recipe<'_>,
    ) -> Result<Lookup<B>> {
        self.check_alive()?;
        let module = self.kernels.load_module(&mut self.backend, source, recipe);
        let module = self.latch(module)?;
        Ok(self.look_up_in(module, recipe))
    }

    pub(crate) fn look_up_in(&mut self, module: B::Module, recipe: &Recipe<'_>) -> Lookup<B> {
        self.kernels.look_up(self.backend.port(), module, recipe)
    }

    pub(crate) fn store_variant(
        &mut self,
        recipe: &Recipe<'_>,
        shape: Shape,
        compiled: &mut Option<(B::Kernel, B::Module)>,
    ) -> Attempt<Id> {
        self.kernels.store(&mut self.backend, recipe, shape, compiled)
    }

    /// Destroys a kernel that was compiled in vain.
    #[allow(unsafe_code)]
    pub(crate) fn destroy_unstored(&mut self, native: B::Kernel) {
        // SAFETY: commands reach only the kernels that are stored.
        unsafe { self.backend.destroy_kernel(native) };
    }

    pub(crate) fn add_kernel(&mut self, entry: KernelEntry) -> Result<Kernel> {
        self.kernels.add(entry).inspect(|_| log_call(format_args!("Kernel {:?}", entry.label)))
    }
}
