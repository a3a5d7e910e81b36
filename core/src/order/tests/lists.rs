//! The chains of lists, and what a replay claims.

use super::*;
use std::vec;

/// Checks that the entry claims exactly `expected`, and that no answer ends the visits early.
fn assert_claims(rig: &Rig, id: Id, expected: &[usize]) {
    for picked in 0..16 {
        let (is_picked, mut claims) = (|index: usize| picked >> index & 1 == 1, Vec::new());
        let any = rig.order.log.visit_claims(id, |resource, _| {
            claims.push(resource.index());
            is_picked(resource.index())
        });
        assert_eq!((any, &claims[..]), (expected.iter().any(|&index| is_picked(index)), expected));
    }
}

fn used(rig: &Rig, id: Id) -> Vec<usize> {
    let uses = rig.order.log.commands_of(id).flat_map(|id| rig.order.log.uses(id));
    uses.filter_map(|used| used.resource).map(Id::index).collect()
}

#[test]
fn a_command_claims_and_uses_its_own_resources_only() {
    let mut rig = Rig::new();
    let (_, ids) = rig.chain(&[vec![writing(2), Use::NOTHING, writing(0)], vec![writing(1)]]);
    assert_claims(&rig, ids[0], &[2, 0]);
    assert_eq!(used(&rig, ids[0]), [2, 0]);
}

#[test]
fn a_replay_claims_its_summary_and_uses_what_its_commands_use() {
    let mut rig = Rig::new();
    let commands = [vec![writing(1)], vec![writing(3)]];
    let replay = rig.replay(&commands, &[vec![writing(0), writing(1)], vec![writing(3)]]);
    let stream = rig.stream(0);
    let replay = rig.push(stream, replay, &[]).slot;
    assert_claims(&rig, replay, &[0, 1, 3]);
    assert_eq!(used(&rig, replay), [1, 3]);
}

#[test]
fn a_command_is_found_by_its_index_at_every_length() {
    let rig = &mut *Rig::new();
    let (mut chain, mut ids) = rig.chain(&vec![vec![]; 70]);
    ids.iter().step_by(3).for_each(|&id| rig.order.log.replace_command(id));
    loop {
        let log = &rig.order.log;
        assert!((0..72).all(|index| chain.get(log, index) == ids.get(index as usize).copied()));
        assert!(log.chain(chain.first()).eq(ids.iter().copied()));
        assert_eq!(chain.pop(&mut rig.order.log).is_some(), !ids.is_empty());
        if ids.pop().is_none() {
            return assert_eq!(rig.order.log.of_lists().used, 0);
        }
    }
}

#[test]
fn a_copy_of_a_command_has_its_uses_but_neither_its_neighbours_nor_its_recording() {
    let mut rig = Rig::new();
    let original = rig.chain(&[vec![], vec![writing(2)], vec![]]).1[1];
    let (log, mut chain) = (&mut rig.order.log, Chain::default());
    log.replace_recording(original, Some(Id::FIRST));
    chain.push_copy(log, original);
    let id = chain.first().unwrap();
    assert_eq!([log[id].previous, log[id].next, log[id].recording], [None; 3]);
    assert_eq!(log[id].sequence, log[original].sequence);
    assert_eq!(used(&rig, id), [2]);
}
