//! The settings of a simulated device.

use alloc::{collections::BTreeMap, string::String, sync::Arc, vec::Vec};
use core::time::Duration;
use tidegate_core::Result;

use crate::allowance::Allowance;
use crate::choice::Schedule;
use crate::fault::{Fault, Faults, When};
use crate::finding::FindingKind;
use crate::native::{NativeCall, NativeKernel};
use crate::profile::Profile;
use crate::time::nanoseconds;

/// Settings for a [`Sim`](crate::Sim). Clones are cheap, and one builder makes any number of devices.
#[derive(Clone)]
#[must_use]
pub struct SimBuilder {
    pub(crate) seed: u64,
    pub(crate) profile: Arc<Profile>,
    pub(crate) schedule: Schedule,
    pub(crate) kernels: Arc<BTreeMap<String, NativeKernel>>,
    pub(crate) durations_ns: Arc<BTreeMap<String, u64>>,
    pub(crate) checks: tidegate_interpreter::Settings,
    pub(crate) allowed: Arc<Vec<Allowance>>,
    pub(crate) echoes: bool,
    pub(crate) faults: Faults,
    pub(crate) first_tick: u64,
    pub(crate) patience_ns: u64,
    pub(crate) lists_dependencies: bool,
    pub(crate) given: Given,
}

/// The settings that the caller chose, which a check must not replace with its own.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(feature = "std"), allow(dead_code, reason = "only the test kit reads it"))]
pub(crate) struct Given {
    pub seed: bool,
    pub profile: bool,
    pub schedule: bool,
}

impl Default for SimBuilder {
    fn default() -> Self {
        Self {
            seed: 0,
            profile: Arc::new(Profile::discrete()),
            schedule: Schedule::Random,
            kernels: Arc::default(),
            durations_ns: Arc::default(),
            checks: tidegate_interpreter::Settings::default(),
            allowed: Arc::default(),
            echoes: true,
            faults: Faults::default(),
            first_tick: 0,
            patience_ns: 10_000_000_000,
            lists_dependencies: false,
            given: Given::default(),
        }
    }
}

impl core::fmt::Debug for SimBuilder {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let mut fields = f.debug_struct("SimBuilder");
        fields.field("seed", &self.seed).field("profile", &self.profile.name);
        fields.field("schedule", &self.schedule).finish_non_exhaustive()
    }
}

impl SimBuilder {
    /// Sets the seed from which the device makes all its choices. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, given: Given { seed: true, ..self.given }, ..self }
    }

    /// Sets the device to imitate. The default is [`Profile::discrete`].
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Arc::new(profile), given: Given { profile: true, ..self.given }, ..self }
    }

    /// Sets how the host and the queues take turns.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self { schedule, given: Given { schedule: true, ..self.given }, ..self }
    }

    /// Adds a native kernel: a Rust closure that stands in for a kernel of this name. It runs while
    /// the device is locked, so it must not call a `Probe`.
    pub fn kernel(
        mut self,
        name: &str,
        body: impl Fn(&mut NativeCall<'_, '_>) + Send + Sync + 'static,
    ) -> Self {
        Arc::make_mut(&mut self.kernels).insert(name.into(), Arc::new(body));
        self
    }

    /// Declares how long some commands take in virtual time. It applies to fills, copies and
    /// dispatches with the label `name`, and to other dispatches of a kernel with that label, entry
    /// point or native name.
    ///
    /// A check of the test kit fails if no run has such a command or kernel.
    pub fn duration(mut self, name: &str, duration: Duration) -> Self {
        Arc::make_mut(&mut self.durations_ns).insert(name.into(), nanoseconds(duration));
        self
    }

    /// Switches the checks inside kernels on (the default) or off. The step limit always applies.
    pub fn kernel_checks(mut self, enabled: bool) -> Self {
        self.checks.checks = enabled;
        self
    }

    /// Sets how many scalar operations one workgroup may take before it counts as endless.
    pub fn step_limit(mut self, steps: u64) -> Self {
        self.checks.step_limit = steps;
        self
    }

    /// Lets a large dispatch use up to this many threads, which needs the feature `std`. The
    /// default is one. Results and findings are the same for any number. A kernel with atomics runs
    /// on one thread.
    pub fn threads(mut self, threads: usize) -> Self {
        self.checks.threads = threads;
        self
    }

    /// Counts the findings that `allowance` covers, in [`Probe::allowed`](crate::Probe::allowed),
    /// instead of reporting them.
    pub fn allowance(mut self, allowance: Allowance) -> Self {
        Arc::make_mut(&mut self.allowed).push(allowance);
        self
    }

    /// [Allows](Self::allowance) every [`Finding`](crate::Finding) of this kind.
    pub fn allow(self, kind: FindingKind) -> Self {
        self.allowance(Allowance::new(kind, None))
    }

    /// [Allows](Self::allowance) findings of this kind in one variable, named as in the report.
    pub fn allow_in(self, kind: FindingKind, variable: &str) -> Self {
        self.allowance(Allowance::new(kind, Some(variable)))
    }

    /// Sets whether what kernels print with `debugPrintfEXT` goes to standard error, as it does by
    /// default with `std`. [`Probe::debug_lines`](crate::Probe::debug_lines) has it either way.
    pub fn echo_debug_lines(self, echoes: bool) -> Self {
        Self { echoes, ..self }
    }

    /// Plans a fault from the start, as [`Probe::inject`](crate::Probe::inject) does later.
    pub fn inject(mut self, fault: Fault, when: When) -> Self {
        self.faults.plan(fault, when);
        self
    }

    /// Fails one fallible call, as [`Probe::fail_call`](crate::Probe::fail_call) does later.
    pub fn fail_call(mut self, nth: u64) -> Self {
        self.faults.failing_call = Some(nth);
        self
    }

    /// Sets the device's timestamp at time 0, to make it wrap early.
    pub fn first_tick(self, first_tick: u64) -> Self {
        Self { first_tick, ..self }
    }

    /// Sets how long other threads get to open a gate or finish a host step before a wait for it is
    /// a `stall`. The default is 10 seconds of real time. It applies to waits that have no timeout
    /// at all and, in a check, to a task that awaits a gate. A blocking call of a `Shared` context
    /// also has `Config::stall_timeout`.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience_ns: nanoseconds(patience), ..self }
    }

    /// Sets whether to keep the dependencies that `Policy::Order` adds between streams, for
    /// [`Probe::added_dependencies`](crate::Probe::added_dependencies). It is off by default.
    pub fn list_dependencies(self, enabled: bool) -> Self {
        Self { lists_dependencies: enabled, ..self }
    }

    /// Returns the seed that is set.
    pub fn current_seed(&self) -> u64 {
        self.seed
    }

    /// Returns the profile that is set.
    pub fn current_profile(&self) -> &Profile {
        &self.profile
    }

    /// Returns the schedule that is set.
    pub fn current_schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// The settings with the profile that the seed gives, if that passes its check.
    pub(crate) fn checked(mut self) -> Result<Self> {
        self.profile.check()?;
        self.profile = self.profile.for_seed(self.seed).map_or(self.profile, Arc::new);
        Ok(self)
    }
}
