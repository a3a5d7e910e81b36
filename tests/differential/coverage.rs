//! Whatever the manual lists as supported occurs in a module that is compared with the device.

use std::collections::BTreeSet;

use spirv::{Capability, GlslStd450Op, Op};

use crate::kernels::KERNELS;

/// The names in backquotes under a heading of the manual.
fn listed(heading: &str) -> BTreeSet<String> {
    let manual = include_str!("../../docs/interpreter.md");
    let section = manual
        .split("\n#")
        .find(|section| section.trim_start_matches(['#', ' ']).starts_with(heading));
    section.unwrap().split('`').skip(1).step_by(2).map(String::from).collect()
}

/// What `name` makes of every instruction of every module.
fn used(name: fn(Op, &[u32]) -> Option<String>) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (_, module) in KERNELS.iter().flat_map(|(_, builds)| *builds) {
        let words: Vec<_> =
            module.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        let mut rest = &words[5..];
        while let Some(first) = rest.first() {
            let (instruction, after) = rest.split_at(*first as usize >> 16);
            names.extend(name(Op::from_u32(first & 0xffff).unwrap(), &instruction[1..]));
            rest = after;
        }
    }
    names
}

fn assert_listed(heading: &str, name: fn(Op, &[u32]) -> Option<String>) {
    let (listed, used) = (listed(heading), used(name));
    let (untested, unlisted): (Vec<_>, Vec<_>) =
        (listed.difference(&used).collect(), used.difference(&listed).collect());
    assert!(listed == used, "untested: {untested:?}\nunlisted: {unlisted:?}");
}

#[test]
fn every_listed_opcode_is_tested() {
    assert_listed("Opcodes", |op, _| Some(format!("{op:?}")));
}

#[test]
fn every_listed_extended_instruction_is_tested() {
    assert_listed("GLSL.std.450", |op, operands| {
        let number = operands.get(3).filter(|_| op == Op::ExtInst)?;
        GlslStd450Op::from_u32(*number).map(|op| format!("{op:?}"))
    });
}

#[test]
fn every_listed_capability_is_tested() {
    assert_listed("Capabilities", |op, operands| {
        let number = operands.first().filter(|_| op == Op::Capability)?;
        Capability::from_u32(*number).map(|capability| format!("{capability:?}"))
    });
}
