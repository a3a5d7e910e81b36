//! What a backend's author supplies, and how one case runs. A case that cannot run never passes.

use crate::kernels::TestKernel;
use crate::rig::{Checked, Need, Rig, Stop};
use std::panic::{AssertUnwindSafe, catch_unwind};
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

    /// Creates a kernel: by default from the suite's SPIR-V or, without that feature, by name.
    ///
    /// # Errors
    /// The context's, unchanged: cases provoke some.
    fn kernel<B: Backend>(&self, context: &mut Context<B>, kernel: TestKernel) -> Result<Kernel> {
        if context.info().features.has(Feature::Spirv) {
            context.create_kernel(kernel.spirv())
        } else {
            context.create_native_kernel(kernel.native())
        }
    }

    /// How many rounds to run where a case asks for `full`, up to a million. Give at least 100.
    fn rounds(&self, full: u32) -> u32 {
        full
    }
}

/// How a case ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    /// It ran, all was as expected, and no object was left on the device.
    Passed,
    /// The backend lacks what is named here.
    Skipped(String),
    /// Something was wrong.
    Failed(String),
}

/// One test of the suite.
pub struct Case<F: Fixture> {
    pub(crate) name: &'static str,
    pub(crate) needs: &'static [Need],
    pub(crate) body: fn(&Rig<'_, F>) -> Checked,
}

impl<F: Fixture> Case<F> {
    /// Its group and what it shows, as `group::what_it_shows`.
    pub fn name(&self) -> &'static str {
        self.name.trim_start_matches("tidegate_conformance::cases::")
    }

    /// Runs it. A panic, in the case or in the backend, is a failure.
    pub fn run(&self, fixture: &F) -> Outcome {
        let rig = Rig::new(fixture, self.needs);
        match catch_unwind(AssertUnwindSafe(|| (self.body)(&rig).map(|()| rig.check_released()))) {
            Ok(Ok(())) => Outcome::Passed,
            Ok(Err(Stop::Lacks(what))) => Outcome::Skipped(format!("the backend lacks {what}")),
            Ok(Err(Stop::Error(error, place))) => Outcome::Failed(format!("{error:?}, at {place}")),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                Outcome::Failed(text.or(panic.downcast_ref().copied()).unwrap_or("a panic").into())
            }
        }
    }
}

impl<F: Fixture> std::fmt::Debug for Case<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
