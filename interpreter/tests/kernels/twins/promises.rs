//! What the manual promises of schedules, garbage and reports, beyond exposing each fault.

use std::collections::BTreeSet;

use tidegate_interpreter::{FaultKind, Target};

use super::{Twins, table};
use crate::glslc;

/// The twins of this name, and their repaired or faulty module.
fn compiled(table: &'static str, name: &str, flags: &[&str]) -> (Twins, Vec<u32>) {
    let twins = table::read(table).into_iter().find(|twins| twins.name == name).expect(name);
    let folder = format!("promises/{name}{}", flags.concat());
    let module = glslc::compile(&folder, flags, std::slice::from_ref(&twins.source)).remove(0);
    (twins, module)
}

#[test]
fn the_seed_picks_the_schedule_and_checks_never_change_it() {
    let table = "\n//: order | none | 0 | 6 x 16
        for (uint k = 0; k < 3; k++) atomicAdd(result[k], atomicAdd(zeroed[0], 1) * (gl_GlobalInvocationID.x * 7919 + k));";
    let (mut twins, module) = compiled(table, "order", &[]);
    let mut results = |checks| {
        twins.trial.checks = checks;
        twins.trial.runs(&module).map(|run| run.shown).collect::<Vec<_>>()
    };
    let checked = results(true);
    assert_eq!(checked, results(true));
    assert_eq!(checked, results(false));
    assert_eq!(checked.iter().collect::<BTreeSet<_>>().len(), checked.len());
}

#[test]
fn the_seed_picks_the_garbage_in_undefined_values() {
    let table = "\n//: garbage | none | 0
        uint local;
        give(local); give(junk()); give(1 / u(0)); give(1u << u(32)); give(uint(f(-2.0))); give(sqrt(f(-1.0)));";
    let (twins, module) = compiled(table, "garbage", &[]);
    let runs: Vec<_> = twins.trial.runs(&module).collect();
    for at in 0..6 {
        let values: BTreeSet<_> = runs.iter().map(|run| run.shown[at]).collect();
        assert!(values.len() > runs.len() / 3, "word {at} has only {values:?}");
    }
}

#[test]
fn a_ticketed_wait_can_starve_only_on_an_unfair_device_and_the_finding_says_for_what() {
    let (twins, module) =
        compiled(include_str!("schedules.glsl"), "waiting for the workgroup before", &[]);
    let findings = |seed, unfair_workgroups| {
        let mut target = Target { seed, ..Target::new(4) };
        target.liberties.unfair_workgroups = unfair_workgroups;
        twins.trial.run(&module, target).findings
    };
    assert!((0..32).all(|seed| findings(seed, false).is_empty()));
    let starved =
        (0..32).find_map(|seed| findings(seed, true).pop()).expect("no workgroup starves");
    assert_eq!(starved.kind, FaultKind::StepLimit);
    assert!(starved.message.contains("`result`"), "{}", starved.message);
}

#[test]
fn writes_of_one_value_are_told_from_other_races() {
    let table = "
//: one value | none | 0 | 4 x 64
result[0] = 7;
//: one value, read back | none | 0 | 4 x 64
zeroed[0] = 7;
tally(zeroed[u(0)]);
//: one value in shared memory, read back | none | 0 | 4 x 64
tile[0] = 7;
tally(tile[u(0)]);
//: one lane differs | none | 0 | 4 x 64
result[0] = gl_GlobalInvocationID.x == 100 ? 8 : 7;
//: a reader that has not written | none | 0 | 1 x 64
if (me > 0) zeroed[0] = 7;
if (me == 0) tally(zeroed[u(0)]);
//: another value follows | none | 0 | 1 x 64
zeroed[0] = 7;
if (me == 63) zeroed[u(0)] = 8;
";
    let all = table::read(table);
    let sources: Vec<_> = all.iter().map(|twins| twins.source.clone()).collect();
    for (twins, module) in all.iter().zip(glslc::compile("promises/one value", &[], &sources)) {
        for run in twins.trial.runs(&module) {
            let has = |kind| run.findings.iter().any(|finding| finding.kind == kind);
            assert!(has(FaultKind::SameValueRace) || has(FaultKind::DataRace), "{}", twins.name);
            assert_eq!(
                has(FaultKind::DataRace),
                !twins.name.starts_with("one value"),
                "{}: {run}",
                twins.name
            );
        }
    }
}
