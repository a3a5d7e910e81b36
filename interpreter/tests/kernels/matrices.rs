//! Cooperative matrices give the product of their definition, however their elements lie in lanes.

use std::collections::BTreeSet;

use half::{bf16, f16};
use tidegate_interpreter::{Fault, FaultKind as Kind, Program, Target};

use crate::{Rig, module};

/// Small enough that every type holds it, and every sum is exact.
fn factor(index: usize) -> i32 {
    (index * index % 23) as i32 - 11
}

fn multiply(mode: u64, target: Target, prepare: fn(&mut Rig)) -> (Vec<i32>, Vec<Fault>, Rig) {
    let mut rig = Rig::new(&[1024, 1024]);
    let factors = (0..512).map(factor).flat_map(|factor| match mode {
        1 => bf16::from_f32(factor as f32).to_le_bytes().into(),
        2 => vec![factor as u8],
        _ => f16::from_f32(factor as f32).to_le_bytes().into(),
    });
    rig.bytes.iter_mut().zip(factors).for_each(|(byte, value)| *byte = value);
    let sums =
        (0..256).flat_map(
            |sum: i32| if mode == 2 { sum.to_le_bytes() } else { (sum as f32).to_le_bytes() },
        );
    rig.bytes.splice(1024.., sums);
    prepare(&mut rig);
    let constants = [(0, target.subgroup_size.into()), (1, mode)];
    let faults = rig
        .run(&Program::load(&module!("matrices"), "main", &constants, target).unwrap(), 1)
        .faults;
    let sums = rig
        .words(1)
        .into_iter()
        .map(|sum| if mode == 2 { sum as i32 } else { f32::from_bits(sum) as i32 });
    (sums.collect(), faults, rig)
}

fn expected() -> Vec<i32> {
    let terms =
        |at: usize| (0..16).map(move |k| factor(at / 16 * 16 + k) * factor(256 + at % 16 * 16 + k));
    (0..256).map(|at| at as i32 + terms(at).sum::<i32>()).collect()
}

#[test]
fn halves_bfloats_and_bytes_multiply_at_every_subgroup_size() {
    for (seed, size) in (0..).zip([4, 8, 16, 32, 64, 128]) {
        for mode in 0..3 {
            let (sums, faults, _) = multiply(mode, Target { seed, ..Target::new(size) }, |_| {});
            assert_eq!((sums, faults), (expected(), vec![]), "mode {mode}, size {size}");
        }
    }
}

#[test]
fn which_lane_holds_which_element_goes_by_the_seed() {
    let changed = |seed| {
        let sums = multiply(4, Target { seed, ..Target::new(32) }, |_| {}).0;
        sums.iter().zip(expected()).position(|(&found, expected)| found != expected)
    };
    assert!((0..8).map(changed).collect::<BTreeSet<_>>().len() > 4);
}

#[test]
fn loads_and_stores_are_checked_like_any_other() {
    let kinds = |mode, prepare| {
        multiply(mode, Target::new(32), prepare)
            .1
            .iter()
            .map(|fault| fault.kind)
            .collect::<Vec<_>>()
    };
    assert_eq!(kinds(0, |rig| rig.bindings[0].range.end -= 2), [Kind::ReadPastBuffer]);
    assert_eq!(kinds(3, |_| {}), [Kind::BarrierDivergence]);
}

#[test]
fn an_undefined_element_spoils_only_its_row() {
    let (_, faults, rig) = multiply(0, Target::new(32), |rig| rig.undefined.mark_unwritten(70..72));
    let holes: Vec<_> =
        rig.undefined.holes(1024..2048).map(|hole| (hole.bytes.start, hole.bytes.end)).collect();
    assert_eq!((faults, holes), (vec![], vec![(1024 + 128, 1024 + 192)]));
}
