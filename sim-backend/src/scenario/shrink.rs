//! Makes a failing scenario smaller. Each candidate is simpler than the best so far, so this ends.

use super::Scenario;
use super::names::Scope;
use super::settings::{ConfigSpec, LimitSpec, Ordering, Settings};

const SIMPLER_SETTINGS: &[fn(&mut Settings)] = &[
    |settings| settings.config = ConfigSpec::default(),
    |settings| settings.config.budget = None,
    |settings| settings.config.busy_timeout_ns = None,
    |settings| settings.config.transfer_queue_bytes = None,
    |settings| settings.config.reorder = None,
    |settings| settings.config.reserve_bytes = None,
    |settings| settings.ordering = Ordering::Order,
    |settings| settings.simulator.schedule = None,
    |settings| settings.simulator.profile = None,
    |settings| settings.simulator.seed = 0,
];

/// One way to simplify, which is tried at each position in turn.
#[derive(Clone, Copy, Debug)]
enum Pass {
    /// Drops a run of this many steps.
    Steps(usize),
    Stream,
    Buffer,
    Kernel,
    Setting,
    Limit,
    DefaultStream,
}

/// The search, as a series of candidates.
#[derive(Clone, Debug)]
pub(super) struct Shrinker {
    pub best: Scenario,
    pass: Pass,
    position: usize,
    improved: bool,
}

impl Shrinker {
    pub fn new(best: Scenario) -> Self {
        Self {
            pass: Pass::Steps(best.len().div_ceil(2).max(1)),
            best,
            position: 0,
            improved: false,
        }
    }

    /// Takes the last candidate, which still fails, as the best.
    pub fn accept(&mut self, candidate: Scenario) {
        (self.best, self.improved) = (candidate, true);
        self.position -= 1;
    }

    pub fn candidate(&mut self) -> Option<Scenario> {
        loop {
            let Some(mut candidate) = self.simplified() else {
                self.pass = self.next_pass()?;
                self.position = 0;
                continue;
            };
            self.position += 1;
            candidate.drop_orphans();
            if candidate.size() != self.best.size() || self.changes_settings(&candidate) {
                return Some(candidate);
            }
        }
    }

    /// Compares as text, in which a NaN equals itself.
    fn changes_settings(&self, candidate: &Scenario) -> bool {
        matches!(self.pass, Pass::Setting | Pass::Limit)
            && candidate.to_toml() != self.best.to_toml()
    }

    fn next_pass(&mut self) -> Option<Pass> {
        Some(match self.pass {
            Pass::Steps(1) => Pass::DefaultStream,
            Pass::Steps(run) => Pass::Steps(run / 2),
            Pass::DefaultStream => Pass::Stream,
            Pass::Stream => Pass::Buffer,
            Pass::Buffer => Pass::Kernel,
            Pass::Kernel => Pass::Setting,
            Pass::Setting => Pass::Limit,
            Pass::Limit => core::mem::take(&mut self.improved).then_some(Pass::Steps(2))?,
        })
    }

    /// The best scenario with this pass applied at this position; `None` past the last position.
    fn simplified(&self) -> Option<Scenario> {
        let (mut scenario, at) = (self.best.clone(), self.position);
        let (old, Scenario { settings, steps, modules, lines }) =
            (&self.best.settings, &mut scenario);
        lines.clear();
        match self.pass {
            Pass::Steps(run) => {
                let start = Some(at * run).filter(|&start| start < steps.len())?;
                steps.drain(start..steps.len().min(start + run));
            }
            Pass::DefaultStream => steps.get_mut(at)?.place.on = None,
            Pass::Stream => _ = settings.streams.remove(old.streams.keys().nth(at)?),
            Pass::Buffer => _ = settings.buffers.remove(old.buffers.keys().nth(at)?),
            Pass::Kernel => {
                let name = old.kernels.keys().nth(at)?;
                _ = (settings.kernels.remove(name), modules.remove(name));
            }
            Pass::Setting => SIMPLER_SETTINGS.get(at)?(settings),
            Pass::Limit => LimitSpec::RESETS.get(at)?(&mut settings.limits),
        }
        Some(scenario)
    }
}

impl Scenario {
    /// Returns a smaller scenario for which `fails` is still true, and from which no single step,
    /// declaration or setting can be removed. `fails` should look for the same kind of problem, not
    /// for any.
    #[must_use]
    pub fn shrink(&self, mut fails: impl FnMut(&Self) -> bool) -> Self {
        let mut shrinker = Shrinker::new(self.clone());
        while let Some(candidate) = shrinker.candidate() {
            if fails(&candidate) {
                shrinker.accept(candidate);
            }
        }
        shrinker.best
    }

    fn size(&self) -> usize {
        let Settings { streams, buffers, kernels, .. } = &self.settings;
        let steps = self.steps.iter().map(|step| 1 + usize::from(step.place.on.is_some()));
        streams.len() + buffers.len() + kernels.len() + steps.sum::<usize>()
    }

    /// Drops the steps that use a name which nothing defines any more.
    fn drop_orphans(&mut self) {
        let mut scope = Scope::new(&self.settings);
        let kept: alloc::vec::Vec<_> =
            self.steps.iter().map(|step| scope.admit(step).is_ok()).collect();
        let mut kept = kept.into_iter();
        self.steps.retain(|_| kept.next().unwrap_or(false));
    }
}
