//! The plain sequential model that judges the record of a run. It shares no logic with the core.
//!
//! `objects` says what each call means and whether it is valid, `order` what may wait, fail or race,
//! `errors` which refusals are allowed, and `memory` what the commands compute, one after another.

mod cancel;
mod commands;
mod errors;
mod memory;
mod objects;
mod order;
#[cfg(test)]
mod tests;

use alloc::{format, string::String, vec::Vec};
use core::ops::Range;
use tidegate_core::{DeviceInfo, Error, ErrorKind, Feature, Format, FormatSupport};

use super::outcome::Outcome;
use super::settings::{Ordering, Settings};
use super::step::{Op, Step};
use super::{Refusal, Report};
use crate::{Finding, FindingKind};
use errors::Excuses;
use memory::{Command, Fate, Memory, Work};
use objects::Objects;
use order::Order;

/// The steps that were taken, and what each gave.
pub(super) struct Record<'a> {
    pub settings: &'a Settings,
    pub info: &'a DeviceInfo,
    /// What the device can do with each format that a step names.
    pub formats: &'a [(Format, FormatSupport)],
    /// What the device needs for the form in which the kernels are given to it.
    pub kernel_form: Feature,
    pub steps: Vec<&'a Step>,
    pub outcomes: &'a [Outcome],
    /// The positions of the scenario's own steps.
    pub own: Range<usize>,
}

impl Record<'_> {
    fn blame(&self, report: &mut Report, kind: FindingKind, position: usize, message: String) {
        match self.own.contains(&position) {
            true => report.add(kind, [position - self.own.start], message),
            false if position < self.own.start => {
                report.add(kind, None, format!("at the start, {}: {message}", self.steps[position]))
            }
            false => report.add(
                kind,
                None,
                format!("after the last step, {}: {message}", self.steps[position]),
            ),
        }
    }

    /// The position of the step that enqueued the call with this sequence number.
    fn position_of(&self, sequence: u64) -> Option<usize> {
        let position = self.outcomes.partition_point(|it| it.heard < Some(sequence));
        (sequence > 0 && position < self.outcomes.len()).then_some(position)
    }

    /// The steps that may have run the command with this number. A command of a list has the number of
    /// the first call after it was recorded, and any later replay may have run it.
    fn suspects(&self, sequence: u64) -> impl Iterator<Item = usize> {
        let position = self.position_of(sequence);
        let is_listed = move |&at: &usize| {
            let before = (0..at)
                .rev()
                .take_while(|&it| self.outcomes[it].heard == self.outcomes[at - 1].heard);
            before.into_iter().any(|it| self.steps[it].place.into.is_some())
        };
        let later = position.filter(is_listed).map_or(0..0, |at| at..self.outcomes.len());
        position
            .into_iter()
            .chain(later.filter(|&at| matches!(self.steps[at].op, Op::Replay { .. })))
    }

    /// Whether the closing steps were taken, so that every event and callback has had its time.
    fn is_closed(&self) -> bool {
        self.steps.len() > self.own.end
    }
}

pub(super) const MAX_BYTES: u64 = 16 << 20;
pub(super) const TOO_LARGE: Error =
    Error::new(ErrorKind::TooLarge, "the model holds at most 16 MiB and 128 gates and host steps");

/// Adds what disagrees with the model to `report`, and drops the findings that the program earned.
pub(super) fn judge(record: &Record<'_>, findings: &mut Vec<Finding>, report: &mut Report) {
    let mut objects = Objects::new(record.info);
    let mut order = Order::new(record, record.settings.ordering == Ordering::Explicit);
    let (mut excuses, mut work) = (Excuses::new(record), Vec::with_capacity(record.steps.len()));
    let mut order_is_known = true;
    for (position, (&step, outcome)) in record.steps.iter().zip(record.outcomes).enumerate() {
        let Some(result) = outcome.result else { continue };
        let frame = match &step.op {
            Op::Cancel { after, until } => Some(cancel::bounds(record, &objects, [after, until])),
            _ => None,
        };
        let mut call = match (frame.transpose().and(objects.interpret(step)), result) {
            (Ok(call), _) => call,
            (Err(_), Err(_)) => continue,
            (Err(rule), Ok(())) => {
                let message = format!("it was accepted, although {rule}");
                return record.blame(report, FindingKind::WrongOutcome, position, message);
            }
        };
        excuses.note(&step.op);
        let waits = order.waits(step, &call, &objects);
        let complaint = match result {
            Err(error) => excuses.reject(step, error, &waits, &objects),
            Ok(()) => errors::reject_success(step, outcome, &waits, record.is_closed()),
        };
        if let Some((kind, message)) = complaint.or_else(|| excuses.reject_end(outcome, &waits)) {
            record.blame(report, kind, position, message);
        }
        if let (Some(Ok(frame)), Ok(())) = (frame, result)
            && let Err(message) = cancel::apply(record, position, frame, &order, &mut work)
        {
            record.blame(report, FindingKind::WrongOutcome, position, message);
        }
        if result.is_ok() {
            objects.apply(step, position, &call);
            if objects.gates.len() > 128 {
                report.refusal = Some(Refusal { step: None, error: TOO_LARGE });
                return;
            }
        }
        let cut_short = result.is_err_and(|error| is_cut_short(record, position, error));
        if let (true, [Command::Store(to, _)]) = (cut_short && !call.mapped, &mut call.commands[..])
        {
            // However it was split, a write that failed never got to its last piece.
            to.range.end = to.range.end.saturating_sub(1).max(to.range.start);
        }
        order.apply(step, position, &call, &objects, cut_short);
        // A read that a finding fails has still read.
        let is_found = result.is_err_and(|error| error.kind() == ErrorKind::Finding)
            && matches!(step.op, Op::Read { ticket: None, .. } | Op::Expect(_));
        if result.is_ok() || cut_short || is_found || order::reads_at_once(&step.op) {
            if call.mapped {
                order_is_known &= outcome.overtaken.is_some();
            }
            let new = Work { position, fate: fate(step, outcome), commands: call.commands };
            schedule(&mut work, new, outcome, &order);
        }
    }
    report.racy = order.racy;
    let resources = objects.resources.iter().map(|it| (it.len, it.zeroed));
    let mut memory = Memory::new(resources, record.steps.len());
    work.iter().for_each(|work| memory.run(work));
    if order_is_known && !order.racy {
        compare(record, &objects, &memory, report);
    }
    let reads_garbage =
        objects.has_uninitialized && (memory.used_unknown || order.racy || !order_is_known);
    findings.retain(|finding| match finding.kind {
        FindingKind::MissingDependency | FindingKind::SharedConflict | FindingKind::Hazard => {
            let [first, second, ..] = &finding.sites[..] else { return true };
            let races = |one| {
                record.suspects(second.sequence).any(|other| order.leaves_unordered(one, other))
            };
            !record.suspects(first.sequence).any(races)
        }
        FindingKind::UninitializedRead => !reads_garbage,
        FindingKind::Stall => !excuses.hung,
        _ => true,
    });
}

/// Whether a write may have happened in part: the driver failed at a later piece, or at the flush.
fn is_cut_short(record: &Record<'_>, position: usize, error: Error) -> bool {
    let Op::Write(data) = &record.steps[position].op else { return false };
    let heard = record.outcomes[position].heard;
    let enqueued_nothing =
        record.outcomes[..position].last().is_some_and(|it| heard.is_some() && it.heard == heard);
    let by_driver = match error.kind() {
        ErrorKind::OutOfMemory => error.code() != 0,
        kind => kind == ErrorKind::DeviceLost,
    };
    by_driver && (data.mapped || !enqueued_nothing)
}

fn fate(step: &Step, outcome: &Outcome) -> Fate {
    match outcome.ended {
        _ if !outcome.is_accepted() => Fate::Unknown,
        Some(Ok(())) => Fate::Ran,
        Some(Err(error)) if error.kind() == ErrorKind::Failed => Fate::Dropped,
        None if outcome.event.is_none() && !matches!(step.op, Op::Upload(_)) => Fate::Ran,
        _ => Fate::Unknown,
    }
}

/// Work runs in the order of its steps, except that mapped access goes ahead of held work.
fn schedule(all: &mut Vec<Work>, work: Work, outcome: &Outcome, order: &Order<'_>) {
    if !work.commands.is_empty() || outcome.event.is_some() {
        all.push(work);
        if let Some(overtaken) = &outcome.overtaken {
            // A step that is not held may count as queued when only its last piece is.
            all.sort_by_key(|it| {
                overtaken.contains(&it.position) && order.may_be_held(it.position)
            });
        }
    }
}

fn compare(record: &Record<'_>, objects: &Objects<'_>, memory: &Memory, report: &mut Report) {
    for (position, (step, outcome)) in record.steps.iter().zip(record.outcomes).enumerate() {
        let read_at = match &step.op {
            _ if !outcome.is_accepted() => continue,
            Op::Take { ticket } => objects.tickets.get(&**ticket).map_or(position, |it| it.made_at),
            Op::Read { ticket: None, .. } | Op::ReadImage { .. } | Op::Expect(_) => position,
            _ => continue,
        };
        let (expected, read) = (memory.read_at(read_at), &outcome.data);
        report.compared_bytes += memory::known(expected) as u64;
        let message = match &step.op {
            _ if expected.len() != read.len() => {
                Some(format!("{} bytes were read, not {}", read.len(), expected.len()))
            }
            Op::Expect(data) => data.difference(read),
            _ => None,
        };
        let message = message.or_else(|| {
            let at = memory::first_difference(expected, read)?;
            let (found, wanted) = (read[at], expected[at]);
            Some(format!(
                "byte {at} of those read is {found}, but running the steps in order gives {wanted}"
            ))
        });
        message
            .into_iter()
            .for_each(|message| record.blame(report, FindingKind::WrongValue, position, message));
    }
}
