//! Runs one case of the suite. A case that cannot run is skipped, and never passes.

use crate::fixture::Fixture;
use crate::rig::{Checked, Need, Rig, Stop};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How a case ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    /// The case ran as expected, and left no object on the device.
    Passed,
    /// The backend lacks what is named here.
    Skipped(String),
    /// The case failed for this reason.
    Failed(String),
}

/// One test of the suite.
pub struct Case<F: Fixture> {
    pub(crate) name: &'static str,
    pub(crate) needs: &'static [Need],
    pub(crate) body: fn(&Rig<'_, F>) -> Checked,
}

impl<F: Fixture> Case<F> {
    /// Returns the case's name, in the form `group::what_it_shows`.
    pub fn name(&self) -> &'static str {
        self.name.trim_start_matches("tidegate_conformance::cases::")
    }

    /// Runs the case. A panic, in the case or in the backend, is a failure.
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
