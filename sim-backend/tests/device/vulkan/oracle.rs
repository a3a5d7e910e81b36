//! Random programs against a plain reading of the specification, which follows each access forward
//! through every later barrier and semaphore and keeps no clocks.

use super::*;

/// Stages as the oracle counts them: indirect, compute, copy, clear, and barriers' own.
const MASKS: [u64; 5] = [INDIRECT, COMPUTE, COPY, CLEAR, 0];
/// The stage of each kind of access, and its access bit. The first three read.
const KINDS: [(usize, u64); 6] =
    [(1, 1 << 3), (1, 1 << 5), (2, 1 << 11), (1, 1 << 6), (2, 1 << 12), (3, 1 << 12)];

fn named(mask: u64) -> u8 {
    let mask = if mask & TRANSFER == 0 { mask } else { mask | COPY | CLEAR };
    (0..5).filter(|&at| mask & (MASKS[at] | ALL_COMMANDS) != 0).fold(0, |all, at| all | 1 << at)
}

fn source(mask: u64) -> u8 {
    if mask & BOTTOM != 0 { 31 } else { named(mask) | named(mask) >> 1 & 1 }
}

fn destination(mask: u64) -> u8 {
    if mask & TOP != 0 { 31 } else { named(mask) | (named(mask) & 1) << 1 | 16 }
}

fn kinds((stages, accesses): Scope) -> u8 {
    let any = |kind: usize| if kind < 3 { 1 << 15 } else { 1 << 16 };
    let has = |&kind: &usize| {
        named(stages) >> KINDS[kind].0 & 1 == 1 && accesses & (KINDS[kind].1 | any(kind)) != 0
    };
    (0..6).filter(has).fold(0, |all, kind| all | 1 << kind)
}

#[derive(Clone, Copy, Debug)]
enum Op {
    Access {
        kind: usize,
        word: u64,
    },
    Barrier {
        from: Scope,
        to: Scope,
        word: Option<u64>,
    },
    /// The queue signals, and the other waits.
    Semaphore {
        from: u64,
        to: u64,
    },
}

/// For each queue, the stages that come after an access and after its availability, and the kinds
/// of access that it is visible to.
#[derive(Clone, Copy, Default)]
struct Reach {
    after: u8,
    available: u8,
    visible: u8,
}

fn has_hazard(program: &[(usize, Op)]) -> bool {
    (0..program.len()).any(|first| {
        let (home, Op::Access { kind, word }) = program[first] else { return false };
        let (mut reach, mut signalled) = ([Reach::default(); 2], [false; 2]);
        program[first + 1..].iter().any(|&(queue, op)| {
            let here = reach[queue];
            let is_before =
                |mask| source(mask) & (here.after | u8::from(queue == home) << KINDS[kind].0) != 0;
            match op {
                Op::Access { kind: later, word: other } => {
                    let stage = 1 << KINDS[later].0;
                    return other == word
                        && match (kind < 3, later < 3) {
                            (true, true) => false,
                            (true, false) => here.after & stage == 0,
                            (false, false) => here.available & stage == 0,
                            (false, true) => here.visible >> later & 1 == 0,
                        };
                }
                Op::Barrier { from, to, word: covered } if is_before(from.0) => {
                    let covers = covered.is_none_or(|covered| covered == word);
                    reach[queue].after |= destination(to.0);
                    if source(from.0) & here.available != 0
                        || covers && kinds(from) >> kind & 1 == 1
                    {
                        reach[queue].available |= destination(to.0);
                        reach[queue].visible |= if covers { kinds(to) } else { 0 };
                    }
                }
                Op::Semaphore { from, to } if signalled[queue] || is_before(from) => {
                    let (other, stages) = (&mut reach[1 - queue], destination(to));
                    let seen = (0..3).filter(|&kind| stages >> KINDS[kind].0 & 1 == 1);
                    other.visible |= seen.fold(0, |all, kind| all | 1 << kind);
                    (other.after, other.available) =
                        (other.after | stages, other.available | stages);
                    signalled[queue] = true;
                }
                _ => {}
            }
            false
        })
    })
}

fn generate(mut state: u64) -> Vec<(usize, Op)> {
    let mut below = |bound: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let stages =
        [INDIRECT, COMPUTE, COMPUTE, TRANSFER, COPY, CLEAR, COMPUTE | TRANSFER, ALL_COMMANDS];
    let accesses = [0, 1 << 3, 1 << 5, 1 << 6, 1 << 11, 1 << 12, 3 << 5, 3 << 15, 3 << 15, 3 << 15];
    let (mut program, mut queue) = (Vec::new(), 0);
    for _ in 0..2 + below(3) {
        program.push((queue, Op::Access { kind: below(6), word: below(4) as u64 / 3 }));
        for _ in 0..1 + below(6) {
            let (from, to) = (stages[below(8)], stages[below(8)]);
            if below(6) == 0 {
                program.push((queue, Op::Semaphore { from, to }));
                queue = (queue + usize::from(below(4) > 0)) % 2;
                continue;
            }
            let (from, to) = ([from, BOTTOM][below(12) / 11], [to, TOP][below(12) / 11]);
            let (from, to) = ((from, accesses[below(10)]), (to, accesses[below(10)]));
            program.push((
                queue,
                Op::Barrier { from, to, word: [None, Some(0), Some(0), Some(1)][below(4)] },
            ));
        }
    }
    program
}

fn run(program: &[(usize, Op)], seed: u64) -> Vec<Finding> {
    let mut rig = Rig::new(seed);
    let x = rig.buffer();
    let bytes = |word: u64| 4 * word..4 * word + 4;
    let mut submissions = [vec![], vec![]];
    let mut commands = [vec![], vec![]];
    for &(queue, op) in program {
        match op {
            Op::Access { kind, word } => commands[queue].push(match kind {
                0 => Do::Load(x, bytes(word), Usage::UniformRead),
                1 => Do::Load(x, bytes(word), Usage::StorageRead),
                2 => Do::Copy(x, rig.buffer(), bytes(word)),
                3 => Do::Store(x, bytes(word)),
                4 => Do::Copy(rig.buffer(), x, bytes(word)),
                _ => Do::Fill(x, bytes(word)),
            }),
            Op::Barrier { from, to, word: None } => commands[queue].push(barrier(from, to)),
            Op::Barrier { from, to, word: Some(word) } => {
                commands[queue].push(barrier_on(part(x, bytes(word)), from, to));
            }
            Op::Semaphore { from, to } => {
                let point = Point::new(rig.device.create_timeline(0), 1);
                let [signal, wait] = [from, to].map(|stages| Some(Point { stages, ..point }));
                submissions[queue].push((None, std::mem::take(&mut commands[queue]), signal));
                submissions[1 - queue].push((None, std::mem::take(&mut commands[1 - queue]), None));
                submissions[1 - queue].push((wait, vec![], None));
            }
        }
    }
    for queue in [0, 1].map(|queue| (queue + seed as usize) % 2) {
        for (wait, commands, signal) in &submissions[queue] {
            rig.submit(queue, wait.as_slice(), commands, signal.as_slice());
        }
        rig.submit(queue, &[], &commands[queue], &[]);
    }
    rig.findings()
}

#[test]
fn random_programs_are_reported_exactly_when_the_specification_has_a_hazard() {
    let (programs, mut hazards) = (6000, 0);
    for seed in 0..programs {
        let program = generate(seed);
        let (findings, expected) = (run(&program, seed), has_hazard(&program));
        assert_eq!(!findings.is_empty(), expected, "seed {seed}: {program:#x?}\n{findings:#?}");
        hazards += u64::from(expected);
    }
    assert!((programs / 4..programs * 3 / 4).contains(&hazards), "{hazards}");
}
