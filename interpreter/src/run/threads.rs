//! Spreads a dispatch over threads, with the same bits and faults as on one.
//!
//! Each thread writes to a copy of its own, and checks its own workgroups against each other. If
//! afterwards no thread has touched what another wrote, the copies are merged. Otherwise there is a race;
//! nothing has changed yet, and the dispatch runs again on one thread, which finds it.

use alloc::{collections::BTreeSet, vec::Vec};
use core::ops::Range;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::Mutex;

use super::memory::{Bytes, Map, Store};
use super::trace::Trace;
use super::view::Source;
use super::{Findings, Machine, Setup};
use crate::launch::{Contents, MAX_PRINTED, Region, Touch};
use crate::undefined::Undefined;

/// Less work than this for each thread, in steps, is not worth starting it.
const LEAST_STEPS: u64 = 2_000_000;
/// Each thread takes about this many turns, so that all end together.
const TURNS: u64 = 16;

/// What one thread did. For each area that it may have written, its copy.
struct Share {
    findings: Findings,
    copies: Vec<Vec<u8>>,
}

impl Setup<'_> {
    /// The steps of a batch if every block ran once.
    fn straight_steps(&self) -> u64 {
        let each: u64 = self.code.insts.iter().map(|inst| u64::from(inst.cost)).sum();
        each.saturating_mul((self.code.lanes() * self.seats) as u64)
    }
}

/// How many threads are worth it, if a batch takes `steps`.
fn worthwhile(setup: &Setup<'_>, steps: u64) -> usize {
    let batches = setup.tour.workgroups().div_ceil(setup.seats as u64);
    (steps.saturating_mul(batches) / LEAST_STEPS)
        .min(batches)
        .min(setup.launch.settings.threads as u64) as usize
}

/// Gives nothing, and changes nothing, if the dispatch has to run on one thread.
pub fn run(
    setup: &Setup<'_>,
    areas: &mut [Region<'_>],
    undefined: &mut Undefined,
) -> Option<Findings> {
    let (settings, plans) = (setup.launch.settings, &setup.views.areas);
    // A thread cannot note what it has defined, so it must not read such bytes again.
    let is_unsettled = |(area, plan): (&Region<'_>, &super::view::Area)| {
        plan.usage.read
            && is_copied(plan)
            && undefined.meets(area.position..area.position + area.bytes.len() as u64)
    };
    let batches = setup.tour.workgroups().div_ceil(setup.seats as u64);
    if settings.threads < 2
        || batches < 2
        || setup.interleaves
        || settings.checks && areas.iter().zip(plans).any(is_unsettled)
    {
        return None;
    }
    let mut ends = (0..).zip(&setup.code.insts);
    if worthwhile(setup, setup.straight_steps()) < 2
        && ends.all(|(at, inst)| inst.operation.targets().all(|to| to > at))
    {
        return None;
    }
    let mut shares = spread(setup, areas, undefined)?;
    let mut written = Vec::new();
    for share in &shares {
        let runs = |(trace, plan): (&Option<Trace>, _)| {
            trace.as_ref().filter(|_| is_copied(plan)).map_or_else(Vec::new, Trace::runs)
        };
        written.push(share.findings.traces.iter().zip(plans).map(runs).collect::<Vec<_>>());
    }
    let mut all = Findings { traces: plans.iter().map(|_| None).collect(), ..Findings::default() };
    for Share { findings, .. } in &mut shares {
        for (merged, trace) in all.traces.iter_mut().zip(findings.traces.drain(..)) {
            match (merged, trace) {
                (Some(merged), Some(trace)) if merged.conflicts_with(&trace) => return None,
                (Some(merged), Some(trace)) => merged.absorb(trace),
                (merged, trace) => *merged = trace,
            }
        }
        all.faults.append(&mut findings.faults);
        all.printed.append(&mut findings.printed);
        (all.steps, all.unprinted) =
            (all.steps.saturating_add(findings.steps), all.unprinted + findings.unprinted);
    }
    for (share, written) in shares.into_iter().zip(written) {
        for ((area, copy), runs) in areas.iter_mut().zip(share.copies).zip(written) {
            for (Range { start, end }, _) in
                runs.into_iter().filter(|(_, touch)| *touch == Touch::Write)
            {
                if let Contents::Writable(bytes) = &mut area.bytes {
                    bytes[start..end].copy_from_slice(&copy[start..end]);
                    undefined.define(area.position + start as u64..area.position + end as u64);
                }
            }
        }
    }
    // One thread would have met them in this order.
    let mut seen = BTreeSet::new();
    all.faults.sort_by_key(|(batch, ..)| *batch);
    all.faults.retain(|(_, key, _)| seen.insert(*key));
    all.printed.sort_by_key(|(batch, _)| *batch);
    all.unprinted += all.printed.len().saturating_sub(MAX_PRINTED) as u64;
    all.printed.truncate(MAX_PRINTED);
    Some(all)
}

fn is_copied(area: &super::view::Area) -> bool {
    area.usage.written && matches!(area.source, Source::Region(_))
}

fn spread(setup: &Setup<'_>, areas: &[Region<'_>], undefined: &Undefined) -> Option<Vec<Share>> {
    let (seats, workgroups) = (setup.seats as u64, setup.tour.workgroups());
    let (next, failed) = (Mutex::new(0), AtomicBool::new(false));
    let take = |batches: u64| {
        let mut next =
            next.lock().ok().filter(|next| **next < workgroups && !failed.load(Relaxed))?;
        let end = next.saturating_add(batches.saturating_mul(seats)).min(workgroups);
        Some(core::mem::replace(&mut *next, end)..end)
    };
    let turn = (workgroups.div_ceil(seats) / (TURNS * setup.launch.settings.threads as u64)).max(1);
    // `measured` hears how many steps the first batch took.
    let work = |measured: &mut dyn FnMut(u64)| {
        let lend = |(area, plan): (&'_ Region<'_>, &super::view::Area)| {
            (is_copied(plan), plan.usage.read, area.position)
        };
        let stores = areas.iter().zip(&setup.views.areas).map(|pair| match lend(pair) {
            (true, is_read, position) => {
                Store::new(Store::private(&pair.0.bytes, is_read), position)
            }
            (false, _, position) => {
                Store::new(Bytes::Lent(Contents::ReadOnly(&pair.0.bytes)), position)
            }
        });
        let mut machine = Machine::new(setup, stores, Map::Lent(undefined));
        let (mut wave, mut batches) = (machine.wide_wave(), None);
        while let Some(serials) = take(batches.unwrap_or(1)) {
            machine.run_side_by_side(&mut wave, serials);
            failed.fetch_or(machine.stopped, Relaxed);
            if batches.replace(turn).is_none() {
                measured(machine.total_steps());
            }
        }
        let copies = machine.stores.iter_mut().map(|store| match &mut store.bytes {
            Bytes::Private { copy, .. } => core::mem::take(copy),
            _ => Vec::new(),
        });
        Share { copies: copies.collect(), findings: machine.findings() }
    };
    let shares = std::thread::scope(|scope| {
        let mut helpers = Vec::new();
        let mut hire = |threads: usize| {
            let spawn =
                |_| std::thread::Builder::new().spawn_scoped(scope, || work(&mut |_| {})).ok();
            helpers.extend((1 + helpers.len()..threads).map_while(spawn));
        };
        // With few batches, waiting for the first would cost too much of the whole.
        hire(worthwhile(setup, setup.straight_steps()));
        let own = work(&mut |steps| hire(worthwhile(setup, steps)));
        let others = helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        others.chain([own]).collect()
    });
    (!failed.into_inner()).then_some(shares)
}
