//! Works out which calls a cancel dropped. A stream submits in order, so they are the last ones
//! between its two events.

use alloc::{format, string::String, vec::Vec};
use tidegate_core::{ErrorKind, Event};

use super::Record;
use super::memory::{Command, Fate, Work};
use super::objects::{Objects, Valid, require};
use super::order::Order;
use crate::scenario::step::Op;

/// The two events of a cancel, if they can bound one.
pub(super) fn bounds(
    record: &Record<'_>,
    objects: &Objects<'_>,
    names: [&str; 2],
) -> Valid<[Event; 2]> {
    let event = |name| record.outcomes[*objects.events.get(name)?].event;
    let (after, last) = event(names[0]).zip(event(names[1])).ok_or("it names no event")?;
    require(
        after.stream().is_some() && after.stream() == last.stream(),
        "its events are not of one stream",
    )?;
    require(
        last.sequence() == 0 || after.sequence() <= last.sequence(),
        "its events are in the wrong order",
    )?;
    Ok([after, last])
}

/// Drops the work that the cancel at `position` counted, or says why that count is wrong.
pub(super) fn apply(
    record: &Record<'_>,
    position: usize,
    [after, last]: [Event; 2],
    order: &Order<'_>,
    work: &mut [Work],
) -> Result<(), String> {
    let is_between = |at: usize| {
        record.outcomes[at].event.is_some_and(|it| {
            it.stream() == last.stream()
                && (after.sequence() + 1..=last.sequence()).contains(&it.sequence())
        })
    };
    let can_be_cancelled = |it: &&mut Work| {
        let op = &record.steps[it.position].op;
        // A kernel runs even if all that it reaches by address is empty.
        let moves_data = it.commands.iter().any(|command| {
            matches!(command, Command::Kernel { .. }) || command.uses().next().is_some()
        });
        let is_work = matches!(op, Op::Replay { .. })
            || moves_data && (op.is_command() || matches!(op, Op::Write(_)));
        is_work && it.fate != Fate::Cancelled && is_between(it.position)
    };
    // A write that was cut short has no event, but may have been counted.
    let is_unsure = work.iter().any(|it| {
        let error = record.outcomes[it.position].result.and_then(Result::err);
        matches!(record.steps[it.position].op, Op::Write(_))
            && error.is_some_and(|error| error.kind() == ErrorKind::OutOfMemory)
    });
    let mut calls: Vec<_> = work.iter_mut().filter(can_be_cancelled).collect();
    if is_unsure {
        calls.iter_mut().for_each(|it| it.fate = Fate::Unknown);
        return Ok(());
    }
    calls.sort_by_key(|it| it.position);
    let (count, all) = (record.outcomes[position].cancelled as usize, calls.len());
    let kept = all.checked_sub(count).ok_or(format!("it cancelled {count} calls of {all}"))?;
    let (kept, cancelled) = calls.split_at_mut(kept);
    cancelled.iter_mut().for_each(|it| it.fate = Fate::Cancelled);
    match kept.last().is_some_and(|it| it.fate == Fate::Ran && order.must_be_held(it.position)) {
        true => Err(format!("it cancelled only {count} calls, although a gate holds more")),
        false => Ok(()),
    }
}
