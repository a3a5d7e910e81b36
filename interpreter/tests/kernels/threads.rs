//! The number of threads changes nothing that a run leaves or reports.

use tidegate_interpreter::{FaultKind as Kind, Outcome, Program, Target};

use crate::{Rig, module};

const GROUPS: u32 = 128;
const BYTES: u64 = 4 * 64 * GROUPS as u64;

/// Gives the outcome on one thread, after comparing it with those on more.
fn same_on_any_threads(mode: u64) -> Outcome {
    let program = Program::load(&module!("spread"), "main", &[(0, mode)], Target::new(32)).unwrap();
    let run = |threads, checks| {
        let mut rig = Rig { seed: mode, ..Rig::new(&[BYTES, BYTES]) };
        (rig.settings.threads, rig.settings.checks) = (threads, checks);
        rig.bindings.iter_mut().for_each(|binding| binding.traced = true);
        rig.undefined.mark_unwritten(BYTES..2 * BYTES);
        let outcome = rig.run(&program, GROUPS);
        let holes: Vec<_> = rig.undefined.holes(0..2 * BYTES).collect();
        (format!("{outcome:?} {holes:?}"), rig.bytes, outcome)
    };
    let [checked, unchecked] = [true, false].map(|checks| {
        let (report, bytes, outcome) = run(1, checks);
        for threads in [2, 5] {
            let other = run(threads, checks);
            assert!(other.0 == report && other.1 == bytes, "{threads} threads, checks {checks}");
        }
        (bytes, outcome)
    });
    assert!(checked.0 == unchecked.0, "the checks changed a value");
    checked.1
}

#[test]
fn a_clean_kernel_leaves_the_same_bits_and_prints_the_same() {
    let Outcome { faults, printed, .. } = same_on_any_threads(0);
    let mut lines: Vec<_> =
        printed.into_iter().map(|it| (it.invocation.workgroup[0], it.text)).collect();
    lines.sort();
    let expected =
        [0, 32, 64, 96].map(|group| (group, format!("{} of 128, 1, 2.5", 64 * group + 5)));
    assert_eq!((faults, lines), (vec![], expected.into()));
}

#[test]
fn faults_are_the_same() {
    let kinds =
        |mode| same_on_any_threads(mode).faults.iter().map(|fault| fault.kind).collect::<Vec<_>>();
    assert_eq!(kinds(1), [Kind::DataRace]);
    assert!(kinds(2).contains(&Kind::ReadPastBuffer));
    assert_eq!(kinds(3), []);
}
