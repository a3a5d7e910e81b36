//! Warnings appear in the summary, and fail a check on request. The summary also has the peak use.

use crate::{lines, open};
use tidegate::sim::testkit::{Check, Outcome};
use tidegate::sim::{Fault, Finding, FindingKind, When};
use tidegate::{Context, Sim, Stream};

fn check() -> Check {
    Check::new().seeds(0..2)
}

/// The one warning of a program, which also fails it once that kind is denied, unless it is allowed.
fn warning(simulator: tidegate::sim::SimBuilder, program: fn(Sim) -> Outcome) -> Finding {
    let check = check().simulator(simulator.clone());
    let [warning] = check.run(program).warnings.try_into().unwrap();
    check.clone().deny(FindingKind::Leak).run(program);
    for denying in [check.clone().deny(warning.kind), check.deny_warnings()] {
        assert_eq!(
            denying.try_run(program).unwrap_err().findings(),
            std::slice::from_ref(&warning)
        );
        assert_eq!(
            denying.simulator(simulator.clone().allow(warning.kind)).run(program).warnings,
            []
        );
    }
    warning
}

#[test]
fn an_injected_fault_that_strikes_in_no_run() {
    let one_submit = |sim| {
        let mut gpu = open(sim)?;
        _ = gpu.on(Stream::DEFAULT).upload(&[1u32]).and_then(|_| gpu.synchronize());
        Ok(())
    };
    let inject = |when| Sim::builder().inject(Fault::FailedSubmit, when);
    let late = warning(inject(When::Nth(9)), one_submit);
    assert_eq!(late.kind, FindingKind::UnstruckFault);
    assert!(late.message.contains("`FailedSubmit at Nth(9)` struck in none of 6 runs"), "{late}");
    assert_eq!(warning(Sim::builder().fail_call(999), one_submit).kind, late.kind);
    let by_probe = |sim: Sim| {
        sim.probe().inject(Fault::HungKernel, When::OneIn(1));
        Ok(())
    };
    assert_eq!(warning(Sim::builder(), by_probe).kind, late.kind);
    for striking in [inject(When::Nth(0)), inject(When::OneIn(3)), Sim::builder().fail_call(1)] {
        Check::new().seeds(0..30).simulator(striking).deny_warnings().run(one_submit);
    }
}

#[test]
fn a_read_that_is_neither_taken_nor_discarded() {
    const LINE: u32 = line!() + 5;
    let untaken = warning(Sim::builder(), |sim| {
        let mut gpu = open(sim)?;
        let x = gpu.create_buffer(4)?;
        let (taken, discarded) =
            (gpu.on(Stream::DEFAULT).read_async(x)?, gpu.on(Stream::DEFAULT).read_async(x)?);
        let _forgotten = gpu.on(Stream::DEFAULT).read_async(x)?;
        gpu.take(taken, &mut [0u32]).and(gpu.discard(discarded))?;
        Ok(gpu.synchronize()?)
    });
    assert_eq!((untaken.kind, lines(&untaken)), (FindingKind::UntakenRead, vec![LINE + 1]));
}

const ALLOCATING_LINE: u32 = line!() + 7;

/// Each frame makes a buffer, and the program keeps the latest `kept`.
fn frames(sim: Sim, kept: usize) -> Outcome {
    let (mut gpu, mut buffers) = (open(sim)?, Vec::new());
    (0..20).try_for_each(|_| gpu.create_buffer(4).map(drop))?;
    for _ in 0..16 {
        buffers.push(gpu.on(Stream::DEFAULT).upload(&[1u32])?);
        gpu.synchronize()?;
        if buffers.len() > kept {
            gpu.free(buffers.remove(0))?;
        }
    }
    Ok(buffers.into_iter().try_for_each(|buffer| gpu.free(buffer))?)
}

#[test]
fn buffers_that_grow_with_each_frame_but_not_a_pool_that_fills() {
    let growth = warning(Sim::builder(), |sim| frames(sim, usize::MAX));
    assert_eq!((growth.kind, lines(&growth)), (FindingKind::Growth, vec![ALLOCATING_LINE]));
    for kept in [0, 3, 8] {
        check().deny_warnings().run(|sim| frames(sim, kept));
    }
}

#[test]
fn the_peak_use_of_all_runs_is_enough_for_each_and_no_more() {
    let program = |sim: Sim, limits| {
        // One profile needs the most buffers, and the others the most gates.
        let buffers = if sim.profile().name == "phone" { 5 } else { 2 };
        let mut gpu = Context::new(sim, limits)?;
        (0..buffers).try_for_each(|_| gpu.on(Stream::DEFAULT).upload(&[1u32]).map(drop))?;
        (buffers..6).try_for_each(|_| gpu.create_gate("closed").map(drop))?;
        Ok(gpu.synchronize()?)
    };
    let peak = check().run(|sim| program(sim, tidegate::Limits::MOBILE)).peak_use.unwrap();
    assert_eq!((peak.buffers, peak.gates), (5, 4));
    check().run(|sim| program(sim, peak));
    assert_eq!(check().run(|_| Ok(())).peak_use, None);
}
