//! Every kind of finding has faulty cases that are reported and repaired twins that are not.

use tidegate_interpreter::{
    Contents, Fault, FaultKind as Kind, Launch, Program, Region, Target, Touch,
};

use crate::{Rig, module};

const GROUPS: u32 = 4;
const BYTES: u64 = 4 * 64 * GROUPS as u64;

fn program(case: u64, repaired: bool) -> Program {
    Program::load(&module!("faults"), "main", &[(0, case), (1, repaired.into())], Target::new(32))
        .unwrap()
}

fn rig() -> Rig {
    let mut rig = Rig::new(&[BYTES, BYTES, 20]);
    rig.settings.step_limit = 2_000_000;
    rig
}

/// Runs a case and its twin over several seeds; gives the finding and the twin's memory.
fn twins(case: u64, kind: Kind, variable: Option<&str>, prepare: fn(&mut Rig)) -> (Fault, Rig) {
    let marker = format!("// case {case}");
    let line = include_str!("shaders/faults.comp").lines().position(|line| line.ends_with(&marker));
    let line = line.unwrap() as u32 + 1;
    let (faulty, repaired) = (program(case, false), program(case, true));
    let run = |program, seed| {
        let mut rig = Rig { seed, ..rig() };
        prepare(&mut rig);
        (rig.run(program, GROUPS).faults, rig)
    };
    let each_seed = (0..8).map(|seed| {
        let (found, (silent, rig)) = (run(&faulty, seed).0, run(&repaired, seed));
        assert_eq!(silent, []);
        // Among racing writes, some may happen to have the same value.
        let found: Vec<_> = found.into_iter().filter(|it| it.kind != Kind::SameValueRace).collect();
        assert!(found.iter().all(|finding| finding.kind == kind), "{found:#?}");
        let finding = found.iter().find(|finding| {
            [&finding.place, &finding.other].into_iter().flatten().any(|place| place.line == line)
        });
        let finding = finding.unwrap_or_else(|| panic!("nothing at line {line}: {found:#?}"));
        assert_eq!(finding.variable.as_deref(), variable);
        assert!(finding.message.contains(&format!("faults.comp:{line}")), "{}", finding.message);
        (finding.clone(), rig)
    });
    each_seed.collect::<Vec<_>>().remove(0)
}

macro_rules! cases {
    ($($name:ident: $case:literal, $kind:ident, $variable:expr;)*) => {$(
        #[test]
        fn $name() {
            twins($case, Kind::$kind, $variable, |_| {});
        }
    )*};
}

cases! {
    shared_write_after_read_needs_a_barrier: 1, DataRace, Some("tile");
    buffer_exchange_needs_a_memory_barrier: 2, DataRace, Some("data");
    an_atomic_races_with_its_initialization: 4, DataRace, Some("tally");
    a_subgroup_barrier_orders_only_its_subgroup: 5, DataRace, Some("tile");
    neighbouring_bytes_do_not_race_but_one_byte_does: 6, DataRace, Some("bytes");
    a_write_races_with_any_of_many_readers: 7, DataRace, Some("tally");
    a_negative_index_is_out_of_bounds: 13, ReadPastBuffer, Some("data");
    shared_arrays_have_bounds: 14, OutOfBounds, Some("tile");
    local_arrays_have_bounds: 15, OutOfBounds, Some("own");
    an_array_inside_a_block_has_its_own_bounds: 16, OutOfBounds, Some("pair");
    an_offset_that_wraps_is_out_of_bounds: 17, ReadPastBuffer, Some("data");
    returning_before_a_barrier_diverges: 21, BarrierDivergence, None;
}

#[test]
fn a_shared_race_names_both_invocations_and_the_bytes() {
    let (race, _) = twins(0, Kind::DataRace, Some("tile"), |_| {});
    let locals: Vec<_> = race.invocations.iter().map(|invocation| invocation.local).collect();
    assert_eq!((locals, race.bytes), (vec![[0, 0, 0], [63, 0, 0]], Some(252..256)));
}

#[test]
fn a_race_between_workgroups_names_both() {
    let (race, _) = twins(3, Kind::DataRace, Some("data"), |_| {});
    let [now, earlier] = [0, 1].map(|at| race.invocations[at].workgroup[0]);
    assert!([1, GROUPS - 1].contains(&now.abs_diff(earlier)), "{race:?}");
}

#[test]
fn atomics_swap_loops_hand_overs_and_locks_are_silent_and_right() {
    let all = (0..64 * GROUPS).sum::<u32>();
    for (case, variable, total) in
        [(8, "total", all), (9, "total", all), (10, "data", 384), (11, "total", all)]
    {
        let (_, repaired) = twins(case, Kind::DataRace, Some(variable), |_| {});
        assert_eq!(repaired.words(2)[1], total, "case {case}");
    }
}

#[test]
fn a_write_past_a_binding_is_reported_and_dropped() {
    let (finding, _) = twins(12, Kind::OutOfBounds, Some("data"), |_| {});
    assert_eq!(finding.bytes, Some(BYTES..BYTES + 4));
    assert_eq!(
        (finding.invocations[0].workgroup, finding.invocations[0].local),
        ([3, 0, 0], [63, 0, 0])
    );
    let mut unchecked = rig();
    unchecked.settings.checks = false;
    assert_eq!(unchecked.run(&program(12, false), GROUPS).faults, []);
    assert_eq!((unchecked.words(0)[255], unchecked.words(1)[0]), (62, 0));
}

#[test]
fn shared_memory_starts_uninitialized_in_every_workgroup() {
    let (finding, _) = twins(18, Kind::UninitializedRead, Some("tile"), |_| {});
    assert_eq!((finding.invocations[0].workgroup, finding.bytes), ([2, 0, 0], Some(36..40)));
    assert_eq!(
        finding.used.unwrap().text.as_deref(),
        Some("if (item < 64) result[global] = item;")
    );
}

#[test]
fn undefined_buffer_bytes_are_reported_until_written() {
    let prepare = |rig: &mut Rig| {
        rig.undefined.mark_unwritten(41..42);
        rig.undefined.mark_unwritten(2 * BYTES - 8..2 * BYTES + 4);
    };
    let (finding, repaired) = twins(19, Kind::UninitializedRead, Some("data"), prepare);
    assert_eq!(finding.bytes, Some(40..44));
    let left =
        repaired.undefined.holes(0..3 * BYTES).map(|hole| (hole.bytes.start, hole.bytes.end));
    assert_eq!(left.collect::<Vec<_>>(), [(2 * BYTES, 2 * BYTES + 4)]);
}

#[test]
fn a_divergent_barrier_names_an_absent_invocation() {
    let (finding, _) = twins(20, Kind::BarrierDivergence, None, |_| {});
    assert_eq!(finding.invocations[1].local, [40, 0, 0]);
}

#[test]
fn the_step_limit_holds_with_checks_off() {
    let mut rig = rig();
    rig.settings.checks = false;
    assert_eq!(rig.run(&program(22, false), GROUPS).faults[0].kind, Kind::StepLimit);
}

#[test]
fn a_write_through_a_read_only_binding_is_reported() {
    for (binding, expected) in [(0, vec![Kind::ReadOnlyWrite]), (1, vec![])] {
        let mut rig = rig();
        rig.bindings[binding].writable = false;
        let findings = rig.run(&program(12, true), GROUPS).faults;
        assert_eq!(findings.iter().map(|finding| finding.kind).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn read_only_memory_is_never_written_even_without_checks() {
    let (mut rig, program) = (rig(), program(12, true));
    rig.settings.checks = false;
    let before = rig.bytes.clone();
    let launch = Launch { settings: rig.settings, ..Launch::new([GROUPS, 1, 1], &rig.bindings) };
    let mut regions = [Region { bytes: Contents::ReadOnly(&rig.bytes), position: 0 }];
    program.run(&launch, &mut regions, &mut rig.undefined);
    assert_eq!(rig.bytes, before);
    rig.run(&program, GROUPS);
    assert_ne!(rig.bytes, before, "the kernel does write");
}

#[test]
fn overlapping_bindings_race_through_each_other() {
    for (shift, races) in [(0, false), (4, true)] {
        let mut rig = rig();
        rig.bindings[1].range = shift..shift + BYTES;
        let findings = rig.run(&program(19, false), GROUPS).faults;
        assert_eq!(findings.iter().any(|finding| finding.kind == Kind::DataRace), races);
    }
}

#[test]
fn a_shared_binding_lists_what_was_touched() {
    let mut rig = rig();
    rig.bindings[0].traced = true;
    let touched = rig.run(&program(23, false), 1).touched;
    let found: Vec<_> = touched.into_iter().map(|run| (run.range, run.touch)).collect();
    let expected =
        (0..64).map(|at| (4 * at..4 * at + 4, [Touch::Read, Touch::Atomic][at as usize % 2]));
    assert_eq!(found, expected.collect::<Vec<_>>());
}

#[test]
fn lines_also_come_from_non_semantic_debug_information() {
    let program = Program::load(&module!("debug_info"), "main", &[], Target::new(32)).unwrap();
    assert_eq!(
        Rig::new(&[16]).run(&program, 1).faults[0].message,
        "invocation [0, 0, 0] of workgroup [0, 0, 0] at two\\nlines.slang:41 writes bytes 64..68 of \
         `cell`, which has 16 bytes"
    );
}

#[test]
fn the_step_limit_has_the_line_of_its_loop_wherever_it_strikes() {
    let (first, _) = twins(22, Kind::StepLimit, None, |_| {});
    let program = program(22, false);
    for step_limit in (50_000..54_000).step_by(16) {
        let mut rig = rig();
        rig.settings.step_limit = step_limit;
        assert_eq!(rig.run(&program, 1).faults[0].place, first.place);
    }
}
