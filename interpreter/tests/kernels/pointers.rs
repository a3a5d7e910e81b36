//! Memory that is chosen at run time: by address, by the index of a descriptor, or by a pointer.

use tidegate_interpreter::{FaultKind as Kind, Program, Slot, Target};

use crate::{Rig, module};

const NODES: u64 = 0x1_ffff_ffe0;
const FAR_NODE: u64 = 0x7000_0000_0000;
const SUMS: u64 = 0x5000;

/// Four nodes whose addresses straddle a multiple of 2^32. Each leads to the next, and the last to one
/// in another buffer.
fn lists() -> Rig {
    let mut rig = Rig::new(&[64, 16, 16]);
    for (binding, address) in rig.bindings.iter_mut().zip([NODES, FAR_NODE, SUMS]) {
        (binding.slot, binding.writable) = (Slot::Address(address), address == SUMS);
    }
    let nexts = [NODES + 16, NODES + 32, NODES + 48, FAR_NODE, 0];
    let nodes = nexts.into_iter().zip([1, 2, 4, 8, 16]).flat_map(|(next, value)| [next, value]);
    rig.bytes.splice(..80, nodes.flat_map(u64::to_le_bytes));
    rig.push = [NODES, SUMS, 0].map(u64::to_le_bytes).concat();
    rig
}

fn walk(rig: &mut Rig) -> Vec<(Kind, Option<u64>, u32)> {
    let program = Program::load(&module!("addresses"), "main", &[], Target::new(4)).unwrap();
    let faults = rig.run(&program, 1).faults.into_iter();
    faults.map(|fault| (fault.kind, fault.address, fault.place.unwrap().line)).collect()
}

#[test]
fn pointers_in_memory_are_followed_to_their_buffers() {
    let mut rig = lists();
    assert_eq!(walk(&mut rig), []);
    assert_eq!(rig.words(2), [31, 30, 28, 24]);
}

#[test]
fn a_bad_address_is_reported_with_its_line() {
    let mut undeclared = lists();
    undeclared.bindings.remove(1);
    assert_eq!(
        walk(&mut undeclared),
        [8, 0].map(|member| (Kind::BadAddress, Some(FAR_NODE + member), 15))
    );
    let mut misaligned = lists();
    misaligned.push[8] += 2;
    assert_eq!(walk(&mut misaligned), [(Kind::MisalignedAddress, Some(SUMS + 2), 16)]);
    let mut before = lists();
    before.push[16..20].fill(0xff);
    assert_eq!(walk(&mut before), [(Kind::BadAddress, Some(SUMS - 4), 16)]);
    assert_eq!(before.words(2), [30, 28, 24, 0]);
    let mut read_only = lists();
    read_only.bindings[2].writable = false;
    assert_eq!(walk(&mut read_only), [(Kind::ReadOnlyWrite, None, 16)]);
}

#[test]
fn an_access_that_only_overstates_its_alignment_is_reported_and_made() {
    // Lists of one node each, four bytes off the eight that they state. The first has the value 9.
    let mut rig = lists();
    rig.bytes[..64].fill(0);
    (rig.push[0], rig.bytes[12]) = (rig.push[0] + 4, 9);
    let faults = walk(&mut rig);
    assert!(!faults.is_empty() && faults.iter().all(|fault| fault.0 == Kind::MisalignedAddress));
    assert_eq!(rig.words(2), [9, 0, 0, 0]);
}

#[test]
fn an_address_that_nothing_wrote_is_reported() {
    let mut rig = lists();
    rig.undefined.mark_unwritten(48..56);
    assert_eq!(walk(&mut rig), [(Kind::UninitializedRead, None, 15)]);
}

#[test]
fn each_lane_may_use_another_descriptor_of_an_array() {
    let program = Program::load(&module!("elements"), "main", &[], Target::new(8)).unwrap();
    let run = |bound: &[u32], count: u32| {
        let mut rig = Rig::new(&[4, 8, 12, 16, 20, 24, 28, 32][..bound.len()]);
        for (binding, &element) in rig.bindings.iter_mut().zip(bound) {
            binding.slot = Slot::Descriptor { set: 0, binding: 0, element };
        }
        rig.push = count.to_le_bytes().into();
        let faults = rig.run(&program, 1).faults;
        ((0..bound.len()).map(|binding| rig.words(binding)[0]).collect::<Vec<_>>(), faults)
    };
    assert_eq!(run(&[7, 6, 5, 4, 3, 2, 1, 0], 8), (vec![1, 2, 3, 4, 5, 6, 7, 8], vec![]));
    assert_eq!(run(&[0, 1, 2, 3], 4).1[0].kind, Kind::DataRace);
    for (bound, text) in [
        (&[0, 1, 2, 3, 4, 5, 6], "an element of `parts` that is not bound, or past its end"),
        (&[0, 1, 2, 4, 5, 6, 7], "element 3 of `parts`, which is not bound"),
    ] {
        let faults = run(bound, 8).1;
        assert!(faults[0].message.contains(text), "{faults:?}");
    }
}

#[test]
fn a_pointer_may_be_selected_and_moved() {
    let run = |middle| {
        let program = Program::load(&module!("chosen"), "main", &[(0, middle)], Target::new(4));
        let mut rig = Rig::new(&[16, 16]);
        let faults = rig.run(&program.unwrap(), 1).faults.into_iter();
        (
            faults.map(|fault| (fault.kind, fault.variable.unwrap())).collect(),
            rig.words(0),
            rig.words(1),
        )
    };
    assert_eq!(run(3), (vec![], vec![0, 3, 0, 1], vec![4, 0, 2, 0]));
    assert_eq!(
        run(2),
        (vec![(Kind::OutOfBounds, "right".into())], vec![3, 0, 1, 0], vec![0, 2, 0, 0])
    );
}
