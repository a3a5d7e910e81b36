//! A module that cannot run is refused by name, and no damage to one causes a panic or a hang.

use spirv::{Capability, Op};
use tidegate_interpreter::{Encoding, Image, LoadError, Program, Target};

use crate::{Rig, module};

fn refusal(words: &[u32]) -> String {
    Program::load(words, "main", &[], Target::new(32)).unwrap_err().to_string()
}

fn instruction(op: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat()
}

/// A module of functions %10, %11 and so on, each of which calls those listed for it.
fn calls(callees: &[Vec<u32>]) -> Vec<u32> {
    let mut words = vec![spirv::MAGIC_NUMBER, 0x0001_0000, 0, 1000, 0];
    words.extend(instruction(Op::EntryPoint, &[5, 10, u32::from_le_bytes(*b"main"), 0]));
    words.extend(instruction(Op::ExecutionMode, &[10, 17, 1, 1, 1]));
    words.extend(instruction(Op::TypeVoid, &[1]));
    for (id, callees) in (10..).zip(callees) {
        words.extend(instruction(Op::Function, &[1, id, 0, 2]));
        words.extend(instruction(Op::Label, &[100 + id]));
        words.extend(
            callees.iter().flat_map(|&callee| instruction(Op::FunctionCall, &[1, 3, callee])),
        );
        words.extend([Op::Return, Op::FunctionEnd].into_iter().flat_map(|op| instruction(op, &[])));
    }
    words
}

#[test]
fn what_is_unsupported_is_named() {
    assert_eq!(refusal(&module!("refused")), "the simulator does not support images of DimCube");
    let mut words = calls(&[vec![]]);
    words.splice(words.len() - 2..words.len() - 2, instruction(Op::DPdx, &[1, 3, 4]));
    assert!(refusal(&words).ends_with("OpDPdx"));
}

#[test]
fn a_capability_that_is_only_declared_does_no_harm() {
    let mut words = module!("sparse");
    words.splice(5..5, instruction(Op::Capability, &[Capability::RayTracingKHR as u32]));
    assert!(Program::load(&words, "main", &[], Target::new(32)).is_ok());
}

#[test]
fn a_wrong_entry_point_or_size_is_named() {
    let load = |entry, size| {
        Program::load(&module!("special"), entry, &[(0, size)], Target::new(32)).map(drop)
    };
    assert_eq!(load("other", 1), Err(LoadError::NoEntryPoint("other".into())));
    assert!(matches!(load("main", 0), Err(LoadError::Malformed(_))));
    assert_eq!(load("main", 2048), Ok(()));
    assert!(matches!(load("main", 2049), Err(LoadError::TooLarge(_))));
}

#[test]
fn recursion_and_exponential_inlining_are_refused() {
    assert!(refusal(&calls(&[vec![10]])).contains("recursion"));
    let doubling = (11..41).map(|next| vec![next, next]).chain([vec![]]);
    assert!(refusal(&calls(&doubling.collect::<Vec<_>>())).contains("after inlining"));
}

#[test]
fn either_byte_order_loads() {
    let swapped: Vec<_> = module!("special").into_iter().map(u32::swap_bytes).collect();
    let mut rig = Rig::new(&[32]);
    rig.run(&Program::load(&swapped, "main", &[], Target::new(32)).unwrap(), 1);
    assert_eq!(rig.words(0)[4], 1f32.to_bits());
}

#[test]
fn every_truncation_is_an_error() {
    let words = module!("special");
    for len in 0..words.len() {
        assert!(Program::load(&words[..len], "main", &[], Target::new(32)).is_err(), "{len} words");
    }
}

#[test]
fn damaged_modules_are_refused_or_run_to_an_end() {
    let modules = [
        module!("faults"),
        module!("subgroups"),
        module!("special"),
        module!("texels"),
        module!("addresses"),
        module!("elements"),
        module!("chosen"),
        module!("matrices"),
        module!("spread"),
    ];
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let mut ran = 0;
    for round in 0..6000 {
        let mut words = modules[round % modules.len()].clone();
        for _ in 0..=below(3) {
            let (at, other) = (below(words.len()), below(words.len()));
            let choices = [
                words[other],
                words[at] ^ 1 << below(32),
                words[at].wrapping_add(1),
                below(64) as u32,
                !0,
            ];
            words[at] = choices[below(choices.len())];
        }
        let Ok(program) =
            Program::load(&words, "main", &[(0, 1 + below(23) as u64)], Target::new(8))
        else {
            continue;
        };
        let mut rig = Rig::new(&[512, 512, 20]);
        let encoding =
            [Encoding::Unorm, Encoding::Snorm, Encoding::Sint, Encoding::Float][below(4)];
        let (channels, channel_bytes) = (below(6) as u8, below(6) as u8);
        let image = Image { extent: [4, 2, 1], channels, channel_bytes, encoding };
        rig.bindings.iter_mut().for_each(|binding| binding.image = Some(image));
        (rig.settings.step_limit, rig.settings.checks) = (100_000, round % 3 != 0);
        rig.run(&program, 2);
        ran += 1;
    }
    assert!((600..5400).contains(&ran), "{ran} damaged modules ran");
}
