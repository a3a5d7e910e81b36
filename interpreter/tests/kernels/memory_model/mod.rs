//! Litmus tests: the interpreter's verdicts on races, against those that the memory model gives.

mod assemble;
mod notation;
mod oracle;
mod random;
mod writer;

use tidegate_interpreter::{Encoding, FaultKind, Image, Program, Target};

use crate::Rig;
use notation::{IMAGE, Model, Step, VARIABLES, parse};

const TABLES: [(Model, &str); 2] =
    [(Model::Vulkan, include_str!("vulkan.txt")), (Model::Glsl450, include_str!("glsl450.txt"))];

/// The first race that the interpreter reports.
fn reported_race(steps: &[Step], model: Model, seed: u64) -> Option<String> {
    let mut target = Target::new(4);
    target.liberties.shuffled_lanes = seed % 2 == 1;
    target.liberties.always_interleaved = seed % 4 >= 2;
    let program = Program::load(&assemble::assemble(steps, model), "main", &[], target).unwrap();
    let mut rig = Rig::new(&[128; assemble::SINK + 1]);
    let image =
        Image { extent: [32, 1, 1], channels: 1, channel_bytes: 4, encoding: Encoding::Uint };
    for (binding, (_, class)) in rig.bindings.iter_mut().zip(VARIABLES) {
        binding.image = (class == IMAGE).then_some(image);
    }
    rig.seed = seed;
    let faults = rig.run(&program, steps.iter().map(Step::workgroup).max().unwrap() + 1).faults;
    // The programs do not write shared memory before they read it.
    let mut races = faults.into_iter().filter(|fault| {
        fault.kind != FaultKind::UninitializedRead && fault.variable.as_deref() != Some("turn")
    });
    let race = races.next()?;
    assert!(
        matches!(race.kind, FaultKind::DataRace | FaultKind::SameValueRace),
        "{}",
        race.message
    );
    Some(race.message)
}

/// Fails with every twin on which `finds_race` is wrong.
fn judge_twins(finds_race: impl Fn(&[Step], Model) -> Vec<bool>) {
    let mut wrong = Vec::new();
    for (model, table) in TABLES {
        for twins in notation::twins(table) {
            for (program, is_racy) in [(&twins.clean, false), (&twins.racy, true)] {
                if finds_race(&parse(program), model).contains(&!is_racy) {
                    let verdict = if is_racy { "missed" } else { "blamed" };
                    wrong.push(format!("{verdict} in {model:?}, {}: {program}", twins.rule));
                }
            }
        }
    }
    crate::assert_none(&wrong);
}

#[test]
fn the_oracle_tells_each_racy_twin_from_its_clean_one() {
    judge_twins(|steps, model| vec![oracle::has_race(steps, model)]);
}

#[test]
fn the_interpreter_tells_each_racy_twin_from_its_clean_one_with_every_seed() {
    judge_twins(|steps, model| {
        (0..4).map(|seed| reported_race(steps, model, seed).is_some()).collect()
    });
}

/// `LITMUS_PROGRAMS=50000` makes a long run, which lists the rare disagreements that the manual describes.
#[test]
fn the_interpreter_agrees_with_the_oracle_on_random_programs() {
    let count = std::env::var("LITMUS_PROGRAMS").map_or(2000, |count| count.parse().unwrap());
    let (mut racy, mut wrong) = (0, Vec::new());
    for seed in 0..count {
        let model = if seed % 3 == 0 { Model::Glsl450 } else { Model::Vulkan };
        let verdicts = |steps: &[&str]| {
            let steps = parse(&steps.join(";"));
            (oracle::has_race(&steps, model), reported_race(&steps, model, seed))
        };
        let program = random::Generator::program(seed, model);
        let mut steps: Vec<_> = program.split("; ").collect();
        let (is_racy, reported) = verdicts(&steps);
        racy += u64::from(is_racy);
        if is_racy != reported.is_some() {
            for at in (0..steps.len()).rev() {
                let fewer = [&steps[..at], &steps[at + 1..]].concat();
                if matches!(verdicts(&fewer), (races, reported) if races != reported.is_some()) {
                    steps = fewer;
                }
            }
            wrong.push(format!(
                "seed {seed}, {model:?}: {}: {:?}",
                steps.join("; "),
                verdicts(&steps)
            ));
        }
    }
    println!("{racy} of {count} programs are racy");
    crate::assert_none(&wrong);
    assert!((count / 4..count * 3 / 4).contains(&racy), "the programs test too little");
}
