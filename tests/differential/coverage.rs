//! Checks that `covered.txt` lists exactly what occurs in the modules that are compared with a
//! device.

use std::collections::BTreeSet;

use spirv::{Capability, GlslStd450Op, Op};

use crate::kernels;

/// The names in the paragraph under a heading.
fn listed(heading: &str) -> BTreeSet<String> {
    let mut paragraphs = include_str!("covered.txt").split("\n\n");
    let names = paragraphs.find_map(|it| it.strip_prefix(&format!("[{heading}]")));
    names.unwrap().split_whitespace().map(String::from).collect()
}

/// What `name` makes of every instruction of every module.
fn used(name: fn(Op, &[u32]) -> Option<String>) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (_, module) in kernels::all().flat_map(|(_, builds)| builds) {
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

fn mismatch(heading: &str, name: fn(Op, &[u32]) -> Option<String>) -> String {
    let (listed, used) = (listed(heading), used(name));
    let untested = listed.difference(&used).map(|it| format!("{heading}: {it} is untested\n"));
    untested
        .chain(used.difference(&listed).map(|it| format!("{heading}: {it} is unlisted\n")))
        .collect()
}

pub fn the_list_is_what_the_modules_contain() {
    let capabilities = mismatch("Capabilities", |op, operands| {
        let number = operands.first().filter(|_| op == Op::Capability)?;
        Capability::from_u32(*number).map(|capability| format!("{capability:?}"))
    });
    let opcodes = mismatch("Opcodes", |op, _| Some(format!("{op:?}")));
    let extended = mismatch("GLSL.std.450", |op, operands| {
        let number = operands.get(3).filter(|_| op == Op::ExtInst)?;
        GlslStd450Op::from_u32(*number).map(|op| format!("{op:?}"))
    });
    let all = [capabilities, opcodes, extended].concat();
    assert!(all.is_empty(), "\n{all}");
}
