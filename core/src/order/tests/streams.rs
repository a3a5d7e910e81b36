//! Which streams are visited when something changes, and what is said when they cannot move.

use super::*;
use crate::obstacle::{Obstacle, Room};
use crate::order::agenda::Agenda;
use crate::test_rng::Rng;
use crate::{Error, ErrorKind};
use std::collections::{BTreeMap, VecDeque};

#[test]
fn the_agenda_answers_as_plain_collections_do() {
    let mut agenda = settle_for_test(1 << 16, |carver| Agenda::new(carver, &LIMITS));
    let (mut busy, mut changed, mut ranks) = (VecDeque::new(), VecDeque::new(), BTreeMap::new());
    let mut rng = Rng(3);
    agenda.cover(Id::at(39));
    for step in 0..4000 {
        let stream = Id::at(rng.below(if step < 500 { 2 } else { 40 }) as usize);
        match rng.below(7) {
            0 => {
                agenda.mark_busy(stream);
                busy.retain(|&other| other != stream);
                busy.push_front(stream);
            }
            1 => {
                agenda.mark_idle(stream);
                busy.retain(|&other| other != stream);
            }
            2 => {
                agenda.mark_changed(stream);
                changed.extend((!changed.contains(&stream)).then_some(stream));
            }
            3 => assert_eq!(agenda.take_changed(), changed.pop_front()),
            4 => {
                agenda.set_rank(stream, None);
                ranks.remove(&stream);
            }
            _ => {
                let rank = rng.below(1000) << 16 | step;
                agenda.set_rank(stream, Some(rank));
                ranks.insert(stream, rank);
            }
        }
        assert!(agenda.busy().eq(busy.iter().copied()));
        assert_eq!(agenda.is_any_other_busy(stream), busy.iter().any(|&other| other != stream));
        let heap = agenda.ready();
        assert_eq!(heap.len(), ranks.len());
        assert!(heap.iter().all(|(rank, stream)| ranks[stream] == *rank));
        assert!((1..heap.len()).all(|at| heap[(at - 1) / 2] < heap[at]));
    }
}

#[test]
fn finished_work_visits_only_its_stream_and_those_that_wait_for_it() {
    let mut rig = Rig::new();
    let streams = [0; 50].map(|priority| rig.stream(priority));
    let points = streams.map(|stream| rig.work(stream));
    let waiter = rig.stream(0);
    let wait = rig.wait(waiter, points[7]);
    rig.retire();
    rig.order.mark_submitted(streams[7], Ticket::NONE, Some(points[7].slot));
    assert_eq!(rig.retire(), [streams[7], waiter]);
    assert!(!rig.order.is_pending(wait));
    rig.order.want_all();
    assert_eq!(rig.retire().len(), 49);
    rig.order.want_all();
    assert_eq!(rig.retire(), []);
}

#[test]
fn an_opened_gate_releases_a_chain_of_streams_up_to_the_next_gate() {
    let mut rig = Rig::new();
    let ([first, second], mut points) = ([rig.gate(), rig.gate()], Vec::new());
    for index in 0..20 {
        let stream = rig.stream(0);
        rig.wait(stream, points.last().copied().unwrap_or(first));
        if index == 12 {
            rig.wait(stream, second);
        }
        points.push(rig.work(stream));
    }
    assert!(points.iter().all(|&point| rig.order.holder(point) == Some(first.slot)));
    rig.order.resolve_gate(first.slot, None);
    rig.retire();
    for (index, &point) in points.iter().enumerate() {
        assert_eq!(rig.order.holder(point), (index >= 12).then_some(second.slot));
    }
}

#[test]
fn a_dropped_wait_leaves_the_other_waits_for_its_gate_linked() {
    for dropped in 0..3 {
        let mut rig = Rig::new();
        let ([failing, gate], streams) = ([rig.gate(), rig.gate()], [0; 3].map(|_| rig.stream(0)));
        rig.wait(streams[dropped], failing);
        let waits = streams.map(|stream| rig.wait(stream, gate));
        rig.order.resolve_gate(failing.slot, Some(Error::failed(1)));
        rig.retire();
        assert_eq!(waits.map(|wait| rig.order.is_pending(wait)), [0, 1, 2].map(|at| at != dropped));
        rig.order.resolve_gate(gate.slot, None);
        assert_eq!(rig.retire().len(), 2);
        assert_eq!(rig.order.log.of_streams().used, 0);
    }
}

#[test]
fn a_limit_is_busy_while_work_can_run_and_stalled_when_only_held_work_takes_it() {
    let mut rig = Rig::new();
    let (stream, gate, full) = (rig.stream(0), rig.gate(), Obstacle::NoRoom(Room::Commands));
    let running = rig.work(stream);
    rig.wait(stream, gate);
    assert_eq!(rig.order.explain(full).kind(), ErrorKind::Busy);
    rig.finish(running);
    assert_eq!(rig.order.explain(full).kind(), ErrorKind::Stalled);
    #[cfg(feature = "error-details")]
    assert_eq!(
        std::format!("{}", rig.order.explain(full)),
        "Limits::commands is used up by work that is waiting for gate or host step 1 \"gate\""
    );
}
