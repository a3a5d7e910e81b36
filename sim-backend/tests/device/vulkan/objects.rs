//! Objects that are in use, waits that cannot end, and queries.

use super::*;
use FindingKind::UseAfterFree;

#[test]
fn nothing_is_destroyed_while_a_submission_uses_it() {
    for victim in ["a block", "the event", "the semaphore"] {
        twins(UseAfterFree, victim, |rig, repaired| {
            let (x, event, timeline) =
                (rig.buffer(), rig.device.create_event(), rig.device.create_timeline(0));
            let end = rig.submit(
                0,
                &[],
                &[store(x), Do::Set(event, COMPUTE)],
                &[Point::new(timeline, 1)],
            );
            if repaired {
                rig.wait(end);
            }
            match victim {
                "a block" => rig.device.free(rig.block).unwrap(),
                "the event" => rig.device.destroy_event(event, victim),
                _ => rig.device.destroy_timeline(timeline, victim),
            }
        });
    }
}

#[test]
fn a_wait_that_only_the_host_can_end_is_stuck_and_says_on_what() {
    let mut rig = Rig::new(0);
    let (event, timeline) = (rig.device.create_event(), rig.device.create_timeline(3));
    let ends = [
        rig.submit(0, &[Point::new(timeline, 4)], &[], &[]),
        rig.submit(1, &[], &[Do::Barriers(vec![event], vec![])], &[]),
    ];
    assert_eq!(rig.device.wait(&ends, false, u64::MAX), Waited::Stuck);
    let name = |it| if it == Awaited::Event(event) { "`e`".into() } else { "`t`".into() };
    assert_eq!(
        rig.device.stall("the wait", &ends, name).message,
        "the wait can never end; queue 0 waits for `t` to go from 3 to 4; queue 1 waits for `e` to be set"
    );
    rig.device.set_event(event, true);
    assert_eq!(
        [false, true].map(|all| rig.device.wait(&ends, all, u64::MAX)),
        [Waited::Done, Waited::Stuck]
    );
    rig.device.signal(timeline, 4);
    assert_eq!(rig.device.wait(&ends, true, u64::MAX), Waited::Done);
}

#[test]
fn queries_are_copied_with_their_availability() {
    let mut rig = Rig::new(0);
    let (x, pool, mut recording) =
        (rig.buffer(), rig.device.create_queries(2), Recording::default());
    let mut recorder = Recorder {
        recording: &mut recording,
        memory: &rig.device.memory,
        origin: Origin::default(),
    };
    recorder.reset_queries(pool, 0..2);
    recorder.timestamp(pool, 1);
    let rows = Pitched { offset: 0, row_pitch: 16, slice_pitch: 0 };
    let to = Side { resource: x, rows, layout: Layout::UNDEFINED };
    recorder
        .copy_queries(QueryCopy { pool, queries: 0..2, to, wide: true, with_availability: true })
        .unwrap();
    let end = rig.device.submit(0, &[], recording.into(), &[]);
    rig.wait(end);
    // SAFETY: the buffer starts the block, and the device has finished.
    let words = unsafe { rig.device.memory.mapped(rig.block).unwrap().cast::<[u64; 4]>().read() };
    assert_eq!(words[1..], [0, rig.device.query(pool, 1).unwrap(), 1]);
    assert_eq!(rig.device.query(pool, 0), None);
}

#[test]
fn a_device_takes_no_id_of_one_that_is_gone() {
    use tidegate_sim::device::{Device, Footprint, Kind};
    let first_id = |_| {
        let mut device = Device::open(tidegate_sim::Sim::builder(), Footprint::Touched).unwrap();
        device.memory.create(Kind::Buffer, 4, false)
    };
    assert_eq!((0..16).map(first_id).collect::<std::collections::BTreeSet<_>>().len(), 16);
}
