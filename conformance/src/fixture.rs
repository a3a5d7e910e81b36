//! What the author of a backend supplies to run the suite on it.

use crate::kernels::TestKernel;
use tidegate_core::{Backend, Context, Feature, Kernel, Result};

/// Opens a backend for the suite, and supplies its kernels.
pub trait Fixture {
    /// The backend under test.
    type Backend: Backend;

    /// Opens the device. A case may open it several times, and keep several open at once.
    ///
    /// # Errors
    /// Any error fails the case.
    fn open(&self) -> Result<Self::Backend>;

    /// Creates one of the suite's kernels. By default it loads the suite's SPIR-V or, on a backend
    /// without `Feature::Spirv`, asks for the native kernel of that name.
    ///
    /// # Errors
    /// Return the context's errors unchanged, since some cases provoke them.
    fn kernel<B: Backend>(&self, context: &mut Context<B>, kernel: TestKernel) -> Result<Kernel> {
        if context.info().features.has(Feature::Spirv) {
            context.create_kernel(kernel.spirv())
        } else {
            context.create_native_kernel(kernel.native())
        }
    }

    /// Returns how many rounds to run where a case asks for `full`, which may be a million. Return
    /// at least 100.
    fn rounds(&self, full: u32) -> u32 {
        full
    }
}
