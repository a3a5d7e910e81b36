//! Takes a scenario's steps on a context, and keeps what each of them gave.
//!
//! Without the model, a run ends at the first error that its step does not expect. With it, every
//! step is taken, closing steps then let all work finish, and the model judges the whole record.

mod calls;
mod closing;
mod commands;
mod expect;

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{borrow::Cow, format, vec::Vec};
use std::sync::{Mutex, PoisonError};
use tidegate_core::{
    Backend, Buffer, Context, Error, Event, Feature, Gate, Image, Kernel, List, ReadEvent, Stream,
};

use super::outcome::Outcome;
use super::step::{Name, Op, Step};
use super::{Problem, Refusal, Report, Scenario, model};
use crate::text::Printable;
use crate::{Finding, Probe};

#[derive(Clone, Copy)]
pub(super) struct Mode {
    /// Whether the backend knows the built-in kernels by name.
    pub native: bool,
    pub profiled: bool,
}

/// Why a step was not taken.
enum Stop {
    Missing,
    Refused(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

type Taken<T = ()> = core::result::Result<T, Stop>;

/// Handles by name. They stay after they are destroyed, so that a later use reaches the context.
struct Named<T>(BTreeMap<Name, T>);

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Copy> Named<T> {
    fn get(&self, name: &str) -> Taken<T> {
        self.0.get(name).copied().ok_or(Stop::Missing)
    }

    fn set(&mut self, name: &Name, value: T) {
        self.0.insert(name.clone(), value);
    }
}

#[derive(Clone, Copy)]
struct GateState {
    /// The position of the step that made it.
    made_at: usize,
    /// `None` for a host step until its callback has come.
    gate: Option<Gate>,
    closed: bool,
}

#[derive(Default)]
struct Handles {
    streams: Named<Stream>,
    buffers: Named<Buffer>,
    images: Named<Image>,
    events: Named<Event>,
    gates: Named<GateState>,
    lists: Named<List>,
    /// Reads that are neither taken nor discarded are marked true.
    tickets: Named<(ReadEvent, bool)>,
    kernels: Named<Kernel>,
    by_address: Option<Kernel>,
}

struct Runner<'a, B: Backend> {
    scenario: &'a Scenario,
    context: Context<B>,
    probe: Option<&'a Probe>,
    native: bool,
    handles: Handles,
    /// The names of host steps, by their position.
    host_steps: BTreeMap<usize, Name>,
    /// By position: the opening steps come first, then the scenario's, then the closing ones.
    outcomes: Vec<Outcome>,
    /// The position of the scenario's first step.
    first: usize,
    report: Report,
}

/// Labels are `&'static str`, so a bounded number of short names is kept for the process's life.
fn label(name: &Name) -> &'static str {
    static KEPT: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let Cow::Borrowed(name) = name else {
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.len() < 4096 && name.len() <= 256 && !kept.contains(&**name) {
            kept.insert(name.clone().into_owned().leak());
        }
        return kept.get(&**name).copied().unwrap_or_default();
    };
    name
}

/// # Safety
/// As for [`Scenario::play`].
pub(super) unsafe fn run<B: Backend>(
    scenario: &Scenario,
    backend: B,
    probe: Option<&Probe>,
    mode: Mode,
) -> Report {
    let mut context = match Context::new(backend, scenario.settings.config()) {
        Ok(context) => context,
        Err(error) => return Report::refused(error),
    };
    if mode.profiled {
        // A device without timestamps gives an empty profile.
        _ = context.set_profiling(true);
    }
    let (opening, info) = (scenario.settings.opening(), context.info());
    let mut runner = Runner {
        scenario,
        context,
        probe,
        native: mode.native,
        handles: Handles::default(),
        host_steps: BTreeMap::new(),
        outcomes: Vec::with_capacity(opening.len() + scenario.len() + 16),
        first: opening.len(),
        report: Report { sequences: Vec::with_capacity(scenario.len()), ..Report::default() },
    };
    let closing = match scenario.settings.model {
        true => runner.take_all(&opening),
        false => runner.take_expecting(&opening),
    };
    let Runner { mut context, outcomes, mut report, .. } = runner;
    if mode.profiled {
        // Work that a finding cut short belongs in the timeline. Its errors are already reported.
        _ = context.synchronize();
        context.profile(|entry| report.timings.push(*entry));
    }
    let formats = opening.iter().chain(&scenario.steps).filter_map(|step| match step.op {
        Op::CreateImage { format, .. } => Some((format.0, context.format_support(format.0))),
        _ => None,
    });
    let formats: Vec<_> = formats.collect();
    drop(context);
    let mut findings = probe.map(Probe::findings).unwrap_or_default();
    if scenario.settings.model && report.refusal.is_none() {
        let steps = opening.iter().chain(&scenario.steps).take(outcomes.len() - closing.len());
        let record = model::Record {
            settings: &scenario.settings,
            info: &info,
            formats: &formats,
            kernel_form: if mode.native { Feature::NativeKernels } else { Feature::Spirv },
            steps: steps.chain(&closing).collect(),
            outcomes: &outcomes,
            own: opening.len()..opening.len() + scenario.len(),
        };
        model::judge(&record, &mut findings, &mut report);
    }
    let found: Vec<_> =
        findings.into_iter().map(|finding| place(scenario, &report, finding)).collect();
    report.problems.splice(0..0, found);
    if let Some(probe) = probe {
        (report.allowed, report.debug_lines) = (probe.allowed(), probe.debug_lines());
    }
    report
}

fn bytes_made(op: &Op) -> u64 {
    match op {
        Op::Allocate { len, .. } => *len,
        Op::Upload(data) => data.len() as u64,
        Op::CreateImage { format, extent, .. } => extent.image(*format).packed_bytes(),
        _ => 0,
    }
}

/// Puts a finding in terms of the scenario's steps and streams.
fn place(scenario: &Scenario, report: &Report, finding: Finding) -> Problem {
    let (mut message, mut steps) = (finding.message.clone(), Vec::new());
    for site in &finding.sites {
        let Some(index) = report.step_of(site.sequence) else { continue };
        steps.push(index);
        if let Some(number) = site.stream {
            let name = match &scenario.steps[index].place.on {
                Some(name) => format!("stream `{}` ", name.printable()),
                None => "the default stream ".into(),
            };
            message = message.replace(&format!("stream {number} "), &name);
        }
    }
    steps.sort_unstable();
    steps.dedup();
    Problem { kind: finding.kind, message, steps, finding: Some(finding) }
}

impl<B: Backend> Runner<'_, B> {
    /// The index in the scenario of the step at `position`, unless it opens or closes the run.
    fn index(&self, position: usize) -> Option<usize> {
        position.checked_sub(self.first).filter(|&index| index < self.scenario.len())
    }

    /// Takes the next step and keeps its outcome.
    fn take(&mut self, step: &Step) -> &mut Outcome {
        let (position, mut outcome) = (self.outcomes.len(), Outcome::default());
        outcome.result = match self.call(step, &mut outcome) {
            Ok(()) => Some(Ok(())),
            Err(Stop::Refused(error)) => Some(Err(error)),
            Err(Stop::Missing) => None,
        };
        outcome.heard = self.probe.map(|probe| probe.0.lock().streams.latest());
        if self.index(position).is_some() {
            let made = outcome.event.map(|event| event.sequence());
            let last = outcome.heard.max(made).max(self.report.sequences.last().copied());
            self.report.sequences.push(last.unwrap_or(0));
        }
        self.outcomes.push(outcome);
        &mut self.outcomes[position]
    }

    /// Takes every step whatever it gives, and returns the closing steps that it added.
    fn take_all(&mut self, opening: &[Step]) -> Vec<Step> {
        let mut bytes = 0;
        for step in opening.iter().chain(&self.scenario.steps) {
            if matches!(step.op, Op::Quit {}) {
                return Vec::new();
            }
            if self.take(step).is_accepted() {
                bytes += bytes_made(&step.op);
            }
            if bytes > model::MAX_BYTES {
                self.report.refusal = Some(Refusal { step: None, error: model::TOO_LARGE });
                return Vec::new();
            }
        }
        self.close()
    }
}
