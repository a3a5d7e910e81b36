//! Barriers, events and semaphores: what each orders, and what it only seems to.

use super::*;
use FindingKind::{Hazard, HostHazard};

#[test]
fn two_dispatches_on_one_binding_conflict_only_by_the_bytes_that_they_touch() {
    twins(Hazard, "reads bytes 0..4 of buffer 1 that `command` writes", |rig, repaired| {
        let x = rig.buffer();
        rig.run(
            0,
            &[Do::Store(x, 0..4), Do::Load(x, 4 * u64::from(repaired)..8, Usage::StorageRead)],
        );
    });
    twins(Hazard, "bytes 28..32", |rig, repaired| {
        let x = rig.buffer();
        rig.run(0, &[Do::Store(x, 0..32), Do::Store(x, if repaired { 32 } else { 28 }..64)]);
    });
    twins(Hazard, "no barrier between them", |rig, repaired| {
        let x = rig.buffer();
        rig.run(0, &[Do::Add(x, 0..4), if repaired { Do::Add(x, 0..4) } else { load(x) }]);
    });
}

#[test]
fn a_report_says_which_mask_is_wrong_and_what_it_should_be() {
    let mend = "Record a barrier from TRANSFER/TRANSFER_WRITE to COMPUTE_SHADER/SHADER_READ";
    let cases = [
        (SHADER_WRITE, SHADER_READ, "no barrier orders their stages"),
        (TRANSFER_WRITE, TRANSFER_READ, "no barrier orders their stages"),
        ((TOP, 0), (BOTTOM, 0), "no barrier between them on queue 0"),
        ((BOTTOM, 0), (TOP, 0), "no barrier's source covers that write"),
        (TRANSFER_READ, SHADER_READ, "no barrier's source covers that write"),
        (TRANSFER_WRITE, UNIFORM_READ, "no barrier's destination covers this read"),
        (TRANSFER_WRITE, INDIRECT_READ, "no barrier's destination covers this read"),
    ];
    for (from, to, why) in cases {
        twins(Hazard, &format!("{why}. {mend}"), |rig, repaired| {
            let (x, (from, to)) =
                (rig.buffer(), if repaired { (TRANSFER_WRITE, SHADER_READ) } else { (from, to) });
            rig.run(0, &[Do::Fill(x, 0..BYTES), barrier(from, to), load(x)]);
        });
    }
}

#[test]
fn a_write_after_a_read_needs_no_access_mask() {
    twins(Hazard, "from COMPUTE_SHADER to TRANSFER between", |rig, repaired| {
        let (x, to) = (rig.buffer(), if repaired { CLEAR } else { COPY });
        rig.run(0, &[load(x), barrier((COMPUTE, 0), (to, 0)), Do::Fill(x, 0..4)]);
    });
}

#[test]
fn barriers_chain_through_a_stage_that_runs_nothing_but_not_within_one_command() {
    twins(Hazard, "stages", |rig, repaired| {
        let x = rig.buffer();
        let halves = [(TRANSFER_WRITE, (FRAGMENT, 0)), ((FRAGMENT, 0), SHADER_READ)];
        let both = halves
            .map(|(from, to)| Barrier { dependency: Dependency::new(from, to), covering: None });
        let barriers =
            both.chunks(if repaired { 1 } else { 2 }).map(|it| Do::Barriers(vec![], it.into()));
        rig.run(
            0,
            &Vec::from_iter([Do::Fill(x, 0..4)].into_iter().chain(barriers).chain([load(x)])),
        );
    });
}

#[test]
fn a_buffer_barrier_covers_its_range_alone() {
    twins(Hazard, "bytes 60..64", |rig, repaired| {
        let x = rig.buffer();
        let covering = part(x, 0..if repaired { 64 } else { 60 });
        rig.run(0, &[store(x), barrier_on(covering, SHADER_WRITE, SHADER_READ), load(x)]);
    });
}

#[test]
fn an_event_covers_only_what_came_before_it_was_set() {
    twins(Hazard, "stages", |rig, repaired| {
        let (x, event) = (rig.buffer(), rig.device.create_event());
        let dependency = Dependency::new(SHADER_WRITE, SHADER_READ);
        let wait = Do::Barriers(vec![event], vec![Barrier { dependency, covering: None }]);
        let mut commands = [Do::Set(event, COMPUTE), store(x), wait, load(x)];
        commands.swap(0, repaired.into());
        rig.run(0, &commands);
    });
}

#[test]
fn a_wait_may_be_submitted_before_its_signal() {
    for wrong in ["value", "signal", "wait"] {
        twins(Hazard, "for which queue", |rig, repaired| {
            let (x, timeline) = (rig.buffer(), rig.device.create_timeline(1));
            let stages = |side| if wrong == side && !repaired { TRANSFER } else { COMPUTE };
            let value = if wrong == "value" && !repaired { 1 } else { 2 };
            rig.submit(1, &[Point { timeline, value, stages: stages("wait") }], &[load(x)], &[]);
            rig.device.run_ahead();
            rig.submit(
                0,
                &[],
                &[store(x)],
                &[Point { timeline, value: 2, stages: stages("signal") }],
            );
        });
    }
}

#[test]
fn the_host_may_write_for_submitted_work_only_before_it_lets_that_work_go() {
    twins(HostHazard, "after the command was submitted", |rig, repaired| {
        let (x, timeline) = (rig.buffer(), rig.device.create_timeline(0));
        rig.submit(0, &[Point::new(timeline, 1)], &[load(x)], &[]);
        rig.host(x, Access::Write);
        rig.device.signal(timeline, 1);
        if !repaired {
            rig.host(x, Access::Write);
        }
    });
}

#[test]
fn the_host_reads_after_a_host_barrier_of_either_kind() {
    for is_global in [false, true] {
        twins(HostHazard, "from COMPUTE_SHADER/SHADER_WRITE to HOST/HOST_READ", |rig, repaired| {
            let (x, from) = (rig.buffer(), if repaired { SHADER_WRITE } else { TRANSFER_WRITE });
            let ranged = barrier_on(part(x, 0..BYTES), from, HOST_READ);
            rig.run(0, &[store(x), if is_global { barrier(from, HOST_READ) } else { ranged }]);
            rig.host(x, Access::Read);
        });
    }
}

#[test]
fn buffers_that_alias_conflict_as_one() {
    twins(Hazard, "of buffer", |rig, repaired| {
        let x = rig.buffer();
        let alias = rig.resource(Kind::Buffer, false, 0);
        rig.run(
            0,
            &[
                store(x),
                barrier(EVERYTHING, (ALL_COMMANDS, u64::from(repaired) << 15)),
                load(alias),
            ],
        );
    });
}
