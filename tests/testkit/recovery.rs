//! Devices that a program opens after a loss are checked like the first.

use crate::{open, unordered};
use tidegate::sim::testkit::{self, Check, Outcome, Search};
use tidegate::sim::{Fault, FindingKind, Probe, Profile, When};
use tidegate::{ErrorKind, Policy, Sim, Stream};

/// Makes two submits, and after a loss gives the lost device's probe to `recover`.
fn two_frames(sim: Sim, recover: impl Fn(&Probe) -> Outcome) -> Outcome {
    let (probe, mut gpu) = (sim.probe(), open(sim)?);
    let x = gpu.create_buffer(4)?;
    let frame = |value| gpu.on(Stream::DEFAULT).fill(x, value).and_then(|done| gpu.wait(done));
    match (0..2).try_for_each(frame) {
        Err(error) if error.kind() == ErrorKind::DeviceLost => recover(&probe),
        other => Ok(other?),
    }
}

fn recovering(sim: Sim) -> Outcome {
    two_frames(sim, |probe| recovering(probe.replacement()))
}

#[test]
fn the_sweep_loses_the_device_in_and_after_each_submit() {
    let mut ends = Vec::new();
    Check::new().search(Search::DeviceLoss).profiles([Profile::phone()]).run(|sim| {
        let probe = sim.probe();
        recovering(sim).map(|()| ends.push((probe.is_lost(), probe.counters().submits)))
    });
    assert_eq!(ends, [(false, 2), (true, 0), (true, 1), (true, 1), (true, 2)]);
    assert_eq!(testkit::sweep_device_loss(recovering).runs, 15);
}

#[test]
fn a_program_that_does_not_recover_fails_the_sweep() {
    let giving_up = |sim| {
        let mut gpu = open(sim)?;
        gpu.on(Stream::DEFAULT).upload(&[1u32])?;
        Ok(gpu.synchronize()?)
    };
    let report =
        Check::new().search(Search::DeviceLoss).try_run(giving_up).unwrap_err().to_string();
    assert!(
        report.contains("lost in submit 0") && report.contains("`Probe::replacement`"),
        "{report}"
    );
}

#[test]
fn a_race_after_recovery_is_found_and_replays_whoever_built_the_device() {
    let devices: [fn(&Probe) -> Sim; 2] = [Probe::replacement, |_| Sim::seeded(3)];
    for device in devices {
        let program =
            |sim| two_frames(sim, |probe| unordered(device(probe), Policy::Explicit).or(Ok(())));
        let sweep = Check::new().search(Search::DeviceLoss);
        let failure = sweep.try_run(program).unwrap_err();
        assert_eq!(failure.kind(), FindingKind::MissingDependency);
        assert_eq!(failure.replay(), Some("seed=0,loss=0,profile=minimum"));
        let again = sweep.replay(failure.replay().unwrap()).try_run(program).unwrap_err();
        assert_eq!((again.findings(), again.summary().runs), (failure.findings(), 1));
    }
}

#[test]
fn a_replacement_takes_over_the_faults_that_are_left() {
    let loss = |settings: tidegate::sim::SimBuilder, nth| {
        settings.inject(Fault::DeviceLoss, When::Nth(nth))
    };
    let check = Check::new().seeds(0..1).simulator([0, 2].into_iter().fold(Sim::builder(), loss));
    check.deny_warnings().run(recovering);
}

#[test]
fn a_fault_sweep_and_an_exhaustive_search_reach_into_the_replacement() {
    let runs = |search, goes_on: bool| {
        let check = Check::new().search(search).profiles([Profile::discrete()]);
        let program = |sim: Sim| {
            let probe = sim.probe();
            probe.lose_device();
            if goes_on { recovering(probe.replacement()) } else { Ok(()) }
        };
        check.run(program).runs
    };
    for search in [Search::Faults, Search::exhaustive(1000)] {
        let direct =
            Check::new().search(search).profiles([Profile::discrete()]).run(recovering).runs;
        assert_eq!((runs(search, false), runs(search, true), direct > 1), (1, direct, true));
    }
}
