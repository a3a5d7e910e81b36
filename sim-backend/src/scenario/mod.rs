//! A scenario is a GPU program as data: a list of steps with the settings of their context. It can
//! be read from a file or generated at random, run on any backend, shrunk and saved.
//!
//! ```
//! use tidegate_sim::{FindingKind, scenario::Scenario};
//!
//! let text = r#"
//!     version = 1
//!     ordering = "explicit"
//!     streams = { a = {}, b = {} }
//!     buffers = { x = 64 }
//!     steps = [
//!       { on = "a", do = "fill", buffer = "x", value = 7 },
//!       { on = "b", do = "expect", buffer = "x", u32 = [7] },
//!     ]
//! "#;
//! let report = Scenario::from_toml(text, ".")?.simulate();
//! assert_eq!(report.problems[0].kind, FindingKind::MissingDependency);
//! assert_eq!(report.problems[0].steps, [0, 1]);
//! # Ok::<(), tidegate_sim::scenario::ScenarioError>(())
//! ```

mod file;
mod generate;
mod kernels;
mod model;
mod names;
mod outcome;
mod report;
mod run;
mod settings;
mod shrink;
mod step;
#[cfg(feature = "proptest")]
mod strategy;

pub use file::ScenarioError;
pub use report::{Problem, Refusal, Report};
#[cfg(feature = "proptest")]
pub use strategy::strategy;

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use tidegate_core::Backend;

use crate::{Probe, Profile, Schedule, SimBuilder};
use kernels::Builtin;
use run::Mode;
use settings::{Modules, Settings, Simulator};
use step::{Op, Step};

/// A program with the settings of its context. It prints as its file.
#[derive(Clone)]
pub struct Scenario {
    settings: Settings,
    modules: Modules,
    steps: Vec<Step>,
    /// The line of each step; empty unless the steps are those of a file.
    lines: Vec<usize>,
}

impl Scenario {
    /// The most bytes in a scenario file.
    pub const MAX_BYTES: usize = 16 << 20;
    /// The most steps in a scenario.
    pub const MAX_STEPS: usize = 1_000_000;

    /// Returns the number of steps.
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Returns whether there are no steps.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Returns the step at `index` as a scenario file spells it.
    pub fn step_text(&self, index: usize) -> Option<String> {
        self.steps.get(index).map(Step::to_string)
    }

    /// Returns the line of a step, counted from 1, if the scenario was read from a file or a text.
    pub fn step_line(&self, index: usize) -> Option<usize> {
        self.lines.get(index).copied()
    }

    /// Returns the name of the stream that a step is `on`, or `None` for the default stream.
    pub fn step_stream(&self, index: usize) -> Option<&str> {
        self.steps.get(index)?.place.on.as_deref()
    }

    /// Returns the paths of its kernels' files as it gives them: absolute, or relative to its own
    /// folder.
    pub fn kernel_paths(&self) -> impl Iterator<Item = &std::path::Path> {
        self.settings.kernels.values().map(|kernel| std::path::Path::new(&*kernel.file))
    }

    /// Puts `folder` before each kernel's relative path, for a copy that is saved elsewhere.
    #[must_use]
    pub fn with_kernel_folder(mut self, folder: impl AsRef<std::path::Path>) -> Self {
        for kernel in self.settings.kernels.values_mut() {
            kernel.file = folder.as_ref().join(&*kernel.file).to_string_lossy().into_owned().into();
        }
        self
    }

    /// Returns whether any step injects a fault. Such steps do nothing except on the simulator.
    pub fn has_faults(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.op, Op::Fault { .. }))
    }

    /// Returns the simulator that the scenario asks for. For a saved failure, that is the one that
    /// showed it.
    pub fn sim(&self) -> SimBuilder {
        self.settings.simulator.builder().unwrap_or_default()
    }

    /// Sets the simulator that the scenario asks for, which is saved as the file's `simulator` key.
    ///
    /// # Errors
    /// Fails unless `profile` is exactly a built-in one, since a file only names its profile.
    pub fn with_sim(
        mut self,
        seed: u64,
        profile: &Profile,
        schedule: &Schedule,
    ) -> Result<Self, ScenarioError> {
        if Profile::named(&profile.name).as_ref() != Some(profile) {
            return Err(ScenarioError::new(format_args!(
                "a scenario names only built-in profiles, and {:?} differs from all of them; save it \
                 with `Profile::to_toml`, and give it to `simulate_on`",
                profile.name
            )));
        }
        self.settings.simulator = Simulator {
            seed,
            profile: Some(profile.name.clone().into()),
            schedule: (*schedule != Schedule::Random).then(|| schedule.to_string().into()),
        };
        Ok(self)
    }

    /// Runs the scenario once on the simulator that it [asks for](Self::sim).
    pub fn simulate(&self) -> Report {
        self.simulate_with(self.sim())
    }

    /// Runs the scenario once on a device from `builder`, whatever its `simulator` key says.
    pub fn simulate_on(&self, builder: &SimBuilder) -> Report {
        self.simulate_with(builder.clone())
    }

    fn simulate_with(&self, builder: SimBuilder) -> Report {
        match Builtin::install(builder).into_sim() {
            Ok(sim) => {
                let (probe, mode) = (sim.probe(), Mode { native: true, profiled: false });
                // SAFETY: the simulator checks every access of a kernel, and every grid.
                unsafe { run::run(self, sim, Some(&probe), mode) }
            }
            Err(error) => Report::refused(error),
        }
    }

    /// Runs the scenario once on any backend. For a simulator give its `probe`, through which
    /// faults are injected and findings read.
    ///
    /// # Safety
    /// Kernels from files must be valid and stay in bounds, and indirect grids must be within the
    /// device's limits. This holds on a simulator, and for [`Self::random`] scenarios.
    pub unsafe fn play<B: Backend>(&self, backend: B, probe: Option<&Probe>) -> Report {
        // SAFETY: the caller's promise.
        unsafe { run::run(self, backend, probe, Mode { native: false, profiled: false }) }
    }

    /// Like [`Self::play`], and fills [`Report::timings`] if the device has timestamps.
    ///
    /// # Safety
    /// As for [`Self::play`].
    pub unsafe fn play_profiled<B: Backend>(&self, backend: B, probe: Option<&Probe>) -> Report {
        // SAFETY: the caller's promise.
        unsafe { run::run(self, backend, probe, Mode { native: false, profiled: true }) }
    }
}

/// Equal scenarios run alike, wherever their steps lay in a file.
impl PartialEq for Scenario {
    fn eq(&self, other: &Self) -> bool {
        self.settings == other.settings
            && self.modules == other.modules
            && self.steps == other.steps
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_toml())
    }
}

/// The file too, since this is what property tests and fuzzers print.
impl fmt::Debug for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}
