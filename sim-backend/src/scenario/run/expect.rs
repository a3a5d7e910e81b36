//! A run without the model: each step must succeed or fail as it says, and work must be able to end.

use alloc::{format, string::String, vec::Vec};
use tidegate_core::{Backend, Error, ErrorKind};

use super::Runner;
use crate::FindingKind;
use crate::scenario::Refusal;
use crate::scenario::step::{Data, Op, Step};

/// Wrong values that are reported before the run ends.
const MAX_PROBLEMS: usize = 64;

impl<B: Backend> Runner<'_, B> {
    /// Takes steps up to the first unexpected error. It adds no closing steps.
    pub(super) fn take_expecting(&mut self, opening: &[Step]) -> Vec<Step> {
        let ended = opening.iter().chain(&self.scenario.steps).all(|step| {
            !matches!(step.op, Op::Quit {})
                && self.expect(step)
                && self.report.problems.len() < MAX_PROBLEMS
        });
        // A failure that no step asked about is the scenario's own doing; a stall is not.
        let is_planned = |kind| match kind {
            ErrorKind::Failed | ErrorKind::Expired => true,
            _ => kind == ErrorKind::DeviceLost && self.scenario.has_faults(),
        };
        if ended {
            self.probe.inspect(|probe| probe.stop_faults());
            match self.context.synchronize().err().filter(|error| !is_planned(error.kind())) {
                Some(error) => self.end_with(None, error),
                None => _ = self.probe.inspect(|probe| probe.report_stored_undefined()),
            }
        }
        Vec::new()
    }

    /// Takes a step, and says whether the run goes on.
    fn expect(&mut self, step: &Step) -> bool {
        let index = self.index(self.outcomes.len());
        let outcome = self.take(step);
        let (result, read) = (outcome.result, core::mem::take(&mut outcome.data));
        let error = result.and_then(Result::err);
        match (error, step.place.fails.map(|fails| fails.kind())) {
            (Some(error), expected) if expected == Some(error.kind()) => return true,
            (Some(error), expected) if expected.is_none() || error.kind() == ErrorKind::Finding => {
                self.end_with(index, error)
            }
            (_, Some(expected)) => {
                let gave = error.map_or("succeeded".into(), |error| format!("gave {error:?}"));
                self.report.add(
                    FindingKind::WrongOutcome,
                    index,
                    format!("expected {expected:?}, but it {gave}"),
                );
            }
            _ if result.is_none() => {
                let message = "it uses something that an earlier step failed to make";
                self.report.add(FindingKind::WrongOutcome, index, message.into());
            }
            _ => {
                if let Op::Expect(data) = &step.op {
                    self.report.compared_bytes += read.len() as u64;
                    if let Some(message) = data.difference(&read) {
                        self.report.add(FindingKind::WrongValue, index, message);
                    }
                }
                return true;
            }
        }
        false
    }

    fn end_with(&mut self, step: Option<usize>, error: Error) {
        match error.kind() {
            ErrorKind::Finding if self.probe.is_some() => {}
            ErrorKind::Stalled => {
                let holder = self.holder(&error);
                let what = if step.is_some() { "the step" } else { "the scenario's work" };
                let message = match &holder {
                    Some((name, _)) => format!(
                        "{what} can never end: no step has opened gate {name:?}, which holds it"
                    ),
                    None => format!("{what} can never end: {error}"),
                };
                let held = holder.map(|(_, index)| index);
                self.report.add(FindingKind::Stall, held.into_iter().chain(step), message);
            }
            _ => self.report.refusal = Some(Refusal { step, error }),
        }
    }

    /// The gate or host step that a `Stalled` error names, and the first step that waits for it.
    fn holder(&self, error: &Error) -> Option<(String, usize)> {
        let is_named = |name: &str| {
            name == error.name() && self.handles.gates.get(name).is_ok_and(|gate| gate.closed)
        };
        self.scenario.steps.iter().enumerate().find_map(|(index, step)| match &step.op {
            Op::Wait { event: name } | Op::HostStep { gate: name } if is_named(name) => {
                Some((String::from(&**name), index))
            }
            _ => None,
        })
    }
}

impl Data {
    /// Describes the first value that differs from what was `read`. Floats are compared by bits.
    pub(in crate::scenario) fn difference(&self, read: &[u8]) -> Option<String> {
        let size = if self.u8.is_some() { 1 } else { 4 };
        let show = |bytes: &[u8]| match bytes.try_into() {
            Ok(word) if self.f32.is_some() => format!("{:?}", f32::from_le_bytes(word)),
            Ok(word) if self.i32.is_some() => format!("{}", i32::from_le_bytes(word)),
            Ok(word) => format!("{}", u32::from_le_bytes(word)),
            Err(_) => format!("{}", bytes[0]),
        };
        let expected = self.bytes();
        let pairs = expected.chunks(size).zip(read.chunks(size)).enumerate();
        let mut wrong = pairs.filter(|(_, (expected, read))| expected != read);
        let (index, (wanted, found)) = wrong.next()?;
        Some(format!(
            "buffer {:?} has {} at byte {}, not {}; {} of {} values differ",
            self.buffer,
            show(found),
            self.offset + (index * size) as u64,
            show(wanted),
            1 + wrong.count(),
            expected.len() / size,
        ))
    }
}
