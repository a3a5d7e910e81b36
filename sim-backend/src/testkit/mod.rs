//! Runs a program many times on the simulator, inside an ordinary `#[test]`.
//!
//! A failure panics with the findings, the file and line of each call involved, and the value of
//! `TIDEGATE_REPLAY` that repeats that one run.
//!
//! ```
//! use tidegate_core::{Context, Limits, Stream};
//!
//! tidegate_sim::testkit::check(|sim| {
//!     let mut gpu = Context::new(sim, Limits::MOBILE)?;
//!     let mut stream = gpu.on(Stream::DEFAULT);
//!     let data = stream.upload(&[1u32, 2, 3])?;
//!     assert_eq!(stream.read_vec::<u32>(data)?, [1, 2, 3]);
//!     Ok(())
//! });
//! ```
//!
//! [`Check`] chooses the seeds, the profiles and the [`Search`]. [`compare`] checks kernels: it runs
//! them on every built-in profile, and compares what they give.
//!
//! With the feature `threads`, `check_threads` puts the program's threads and tasks under the seed too.

mod attempt;
mod compare;
mod failure;
mod output;
mod plan;
mod replay;
mod runner;
pub mod scalar;
#[cfg(feature = "threads")]
mod scheduled;
mod search;
mod spread;
mod summary;
mod timeline;

pub use compare::Outputs;
pub use failure::{Failure, shell_word};
pub use output::Output;
pub use replay::parse_seeds;
#[cfg(feature = "threads")]
pub use scheduled::{check_threads, future, sync, thread, thread_local, time};
pub use search::Search;
pub use spread::first_failing;
pub use summary::{Refusal, Summary};

use alloc::{boxed::Box, string::String, vec::Vec};
use core::{num::NonZeroUsize, ops::Range};

use crate::{Finding, FindingKind, Profile, Sim, SimBuilder};

/// The result of a program under test. Its error is boxed, so that `?` works on any error.
pub type Outcome = Result<(), Box<dyn core::error::Error>>;

/// What the program returned, or else its panic.
type Ended = std::thread::Result<Outcome>;

/// Runs `program` with 100 seeds on each [basic profile](Profile::basic).
///
/// # Panics
/// At the first run that has a finding, hangs, panics, returns an error, or drops its context with
/// commands that never ran.
#[track_caller]
pub fn check(program: impl FnMut(Sim) -> Outcome) -> Summary {
    Check::new().run(program)
}

/// Runs `program` with 100 seeds on every built-in profile that takes it, and compares its outputs.
///
/// # Panics
/// As [`Check::compare`] does.
#[track_caller]
pub fn compare(program: impl Fn(Sim) -> Outputs + Sync) -> Summary {
    Check::new().compare(program)
}

/// Runs `program` once for each backend call that can fail, failing that call.
///
/// # Panics
/// At the first run that fails as [`Search::Faults`] describes.
#[track_caller]
pub fn sweep_faults(program: impl FnMut(Sim) -> Outcome) -> Summary {
    Check::new().search(Search::Faults).run(program)
}

/// Runs `program` twice for each submit, losing the device in it and after it.
///
/// # Panics
/// At the first run that fails as [`Search::DeviceLoss`] describes.
#[track_caller]
pub fn sweep_device_loss(program: impl FnMut(Sim) -> Outcome) -> Summary {
    Check::new().search(Search::DeviceLoss).run(program)
}

/// Returns the dependencies between streams that `Policy::Order` added to `program`. They are the
/// waits that it needs under `Policy::Explicit`.
///
/// # Panics
/// As [`check`] does.
#[track_caller]
pub fn added_dependencies(program: impl FnMut(Sim) -> Outcome) -> Vec<Finding> {
    Check::new().simulator(Sim::builder().list_dependencies(true)).run(program).added_dependencies
}

/// The settings of a check, which runs one program on many simulated devices and seeds. Apart from
/// the device, the program must do the same each time.
#[derive(Clone, Debug)]
#[must_use]
pub struct Check {
    simulator: SimBuilder,
    profiles: Option<Vec<Profile>>,
    seeds: Option<Range<u64>>,
    search: Search,
    replay: Option<String>,
    max_idle_queries: u64,
    allow_unfinished: bool,
    tolerance: Option<f64>,
    expected: Vec<Output>,
    jobs: Option<NonZeroUsize>,
    reads_environment: bool,
    denied: Vec<FindingKind>,
    #[cfg(feature = "threads")]
    threads: scheduled::Settings,
}

impl Default for Check {
    fn default() -> Self {
        Self {
            simulator: Sim::builder(),
            profiles: None,
            seeds: None,
            search: Search::default(),
            replay: None,
            max_idle_queries: 100_000,
            allow_unfinished: false,
            tolerance: None,
            expected: Vec::new(),
            jobs: None,
            reads_environment: true,
            denied: Vec::new(),
            #[cfg(feature = "threads")]
            threads: scheduled::Settings::default(),
        }
    }
}

impl Check {
    /// Returns the default settings, which [`check`] uses.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the simulator's own settings, such as native kernels, durations and faults.
    ///
    /// If `simulator` was given a seed, profile or schedule, every run has that one. It is then a
    /// mistake to call [`Self::seeds`] or [`Self::profiles`] too, or to choose a search that has its
    /// own schedules.
    pub fn simulator(self, simulator: SimBuilder) -> Self {
        Self { simulator, ..self }
    }

    /// Sets the devices: by default the [basic](Profile::basic) ones, and [all](Profile::all) for
    /// [`Self::compare`]. No two may have the same name.
    pub fn profiles(self, profiles: impl IntoIterator<Item = Profile>) -> Self {
        Self { profiles: Some(profiles.into_iter().collect()), ..self }
    }

    /// Sets the seeds: by default `0..100`, and `0..1` for an exhaustive search or a sweep.
    /// Where this is not called, `TIDEGATE_SEEDS` replaces the default.
    pub fn seeds(self, seeds: Range<u64>) -> Self {
        Self { seeds: Some(seeds), ..self }
    }

    /// Sets which runs are made for each seed and profile.
    pub fn search(self, search: Search) -> Self {
        Self { search, ..self }
    }

    /// Makes only the run that [`Failure::replay`] gave. `TIDEGATE_REPLAY` takes precedence
    /// in each check that has its profile; the other checks run as usual.
    pub fn replay(self, run: &str) -> Self {
        Self { replay: Some(run.into()), ..self }
    }

    /// Sets how many waits and queries in a row may find the device idle before the program counts
    /// as hung; 100,000 by default. Raise it if one thread polls while another does long work.
    pub fn max_idle_queries(self, max_idle_queries: u64) -> Self {
        Self { max_idle_queries, ..self }
    }

    /// Lets an exhaustive search pass although it reached its limit; off by default.
    /// [`Summary::finished`] then says whether it did.
    pub fn allow_unfinished(self, allow_unfinished: bool) -> Self {
        Self { allow_unfinished, ..self }
    }

    /// Makes a kind of [warning](Summary::warnings) fail the check: `UnstruckFault`, `UntakenRead` or
    /// `Growth`. Every other kind fails it anyway.
    pub fn deny(mut self, kind: FindingKind) -> Self {
        self.denied.push(kind);
        self
    }

    /// [Denies](Self::deny) every kind of warning.
    pub fn deny_warnings(self) -> Self {
        Self { denied: FindingKind::ALL.into(), ..self }
    }

    /// Sets how far two floats may differ in [`Self::compare`]: by this share of the larger, or of 1
    /// if both are smaller. By default it is 0.001, and 0.01 for floats of under 32 bits.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Gives the right values of the output of this name, for [`Self::compare`].
    pub fn expect(mut self, output: Output) -> Self {
        self.expected.push(output);
        self
    }

    /// Sets how many threads make the runs of [`Self::compare`]; one for each core by default.
    pub fn jobs(self, jobs: NonZeroUsize) -> Self {
        Self { jobs: Some(jobs), ..self }
    }

    /// Ignores `TIDEGATE_SEEDS`, `TIDEGATE_REPLAY` and `TIDEGATE_TIMELINES`, for a tool that has
    /// its own settings.
    pub fn ignore_environment(self) -> Self {
        Self { reads_environment: false, ..self }
    }

    /// Makes the runs.
    ///
    /// # Panics
    /// With the report of the [`Failure`] that [`Self::try_run`] would give.
    #[track_caller]
    pub fn run(&self, program: impl FnMut(Sim) -> Outcome) -> Summary {
        self.unwrap(self.try_run(program))
    }

    /// Panics with a failure's report, and saves its timeline in the folder `TIDEGATE_TIMELINES`.
    #[track_caller]
    fn unwrap(&self, checked: Result<Summary, Failure>) -> Summary {
        let failure = match checked {
            Ok(summary) => return summary,
            Err(failure) => failure,
        };
        match self.variable("TIDEGATE_TIMELINES").zip(failure.timeline()) {
            Some((folder, drawn)) => panic!("{failure}\n{}", timeline::save(&folder, drawn)),
            None => panic!("{failure}"),
        }
    }

    /// Makes the runs, up to the first that fails.
    ///
    /// # Errors
    /// Fails at a run that fails as [`check`] describes. The kind is `Unfinished` if an exhaustive
    /// search reached its limit. It is `Settings` if the settings give no run, conflict or cannot
    /// be read, or if no run used a declared duration.
    pub fn try_run(&self, mut program: impl FnMut(Sim) -> Outcome) -> Result<Summary, Failure> {
        runner::run(self, &mut program)
    }

    /// Makes the runs on all cores, and compares each output with the [expected](Self::expect) one,
    /// or else with the first run's: integers exactly, and floats by the [tolerance](Self::tolerance).
    ///
    /// If every profile takes liberties and nothing is expected, the first run is an extra one on the
    /// [exact](Profile::exact) form of the first profile.
    ///
    /// A run that returns `Unsupported` or `TooLarge` is left out, and [listed](Summary::refusals).
    ///
    /// # Panics
    /// With the report of the [`Failure`] that [`Self::try_compare`] would give.
    #[track_caller]
    pub fn compare(&self, program: impl Fn(Sim) -> Outputs + Sync) -> Summary {
        self.unwrap(self.try_compare(program))
    }

    /// Compares the runs up to the first that fails, which is the same for any number of threads.
    ///
    /// # Errors
    /// As [`Self::try_run`]. `UnstableResult` or `WrongValue` for an output that differs, and
    /// `Settings` if every profile refuses the program.
    pub fn try_compare(&self, program: impl Fn(Sim) -> Outputs + Sync) -> Result<Summary, Failure> {
        compare::run(self, &program)
    }
}
