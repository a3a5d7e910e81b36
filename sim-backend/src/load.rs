//! Loads SPIR-V without `unsafe`. The module that it declares trusted never leaves this file, so it
//! cannot reach a real device.

use tidegate_core::{Context, Kernel, KernelDesc, Reach, Result, Spirv};

use crate::adapter::Sim;

/// Loads SPIR-V without `unsafe`: the simulator checks the module and every access that it makes.
///
/// Give constants with [`Context::specialize`](tidegate_core::Context::specialize).
pub trait LoadSpirv: sealed::Sealed {
    /// Compiles the module's only entry point, which reports call `label`.
    ///
    /// # Errors
    /// Fails as [`Context::create_kernel`](tidegate_core::Context::create_kernel) does. If the
    /// interpreter cannot run the module, the error names what it lacks.
    fn load_spirv(&mut self, bytes: &[u8], label: &'static str) -> Result<Kernel> {
        self.load(bytes, None, label)
    }

    /// Compiles one entry point of a module that has several, and labels it with its name.
    ///
    /// # Errors
    /// As [`load_spirv`](LoadSpirv::load_spirv).
    fn load_spirv_entry(&mut self, bytes: &[u8], entry: &'static str) -> Result<Kernel> {
        self.load(bytes, Some(entry), entry)
    }
}

impl<R: Reach<Sim>> LoadSpirv for Context<Sim, R> {}

mod sealed {
    use super::*;

    pub trait Sealed {
        fn load(
            &mut self,
            bytes: &[u8],
            entry: Option<&str>,
            label: &'static str,
        ) -> Result<Kernel>;
    }

    impl<R: Reach<Sim>> Sealed for Context<Sim, R> {
        fn load(
            &mut self,
            bytes: &[u8],
            entry: Option<&str>,
            label: &'static str,
        ) -> Result<Kernel> {
            // SAFETY: only the interpreter runs this module, and it is safe on any bytes.
            let desc = KernelDesc::new(unsafe { Spirv::trusted(bytes) }?).label(label);
            self.create_kernel(entry.map_or(desc, |entry| desc.entry(entry)))
        }
    }
}
