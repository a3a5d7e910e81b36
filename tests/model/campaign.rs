//! Runs many random programs, and shrinks and saves the first failure of each sort.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{env, fs, ops::Range, path::PathBuf, time::Instant};
use tidegate::sim::scenario::{Report, Scenario};

/// A campaign ends early once it has this many sorts of failure.
const MAX_SORTS: usize = 12;

/// What a run showed: its report, or the text of what went wrong.
pub type Verdict = Result<Report, String>;

pub fn judge(report: Report) -> Verdict {
    if report.is_clean() { Ok(report) } else { Err(report.to_string()) }
}

#[derive(Debug, Default)]
pub struct Totals {
    pub programs: u64,
    pub steps: u64,
    pub compared_bytes: u64,
    pub racy: u64,
}

/// The seeds of a long run.
pub fn seeds_from_environment(default_count: u64) -> Range<u64> {
    let first = number("TIDEGATE_FIRST_PROGRAM").unwrap_or(0);
    first..first + number("TIDEGATE_PROGRAMS").unwrap_or(default_count)
}

fn number(variable: &str) -> Option<u64> {
    env::var(variable).ok().map(|text| text.parse().expect(variable))
}

/// Most programs are short, since those are quick and find the most for their time.
fn usual_steps(seed: u64) -> u64 {
    if seed % 512 == 511 { 250 } else { [20, 12, 20, 30, 20, 12, 20, 50][seed as usize % 8] }
}

/// A failure without its particulars: the kind, and the first words without numbers or names.
fn sort_of(failure: &str) -> String {
    let line = failure.lines().next().unwrap_or_default();
    let (kind, message) = line.split_once(": ").unwrap_or((line, ""));
    let message = message.rsplit("}: ").next().unwrap_or(message);
    let plain = message
        .split(' ')
        .filter(|word| word.chars().all(|c| c.is_alphabetic() || ",:".contains(c)));
    kind.split(' ').take(1).chain(plain.take(10)).collect::<Vec<_>>().join(" ")
}

fn save(seed: u64, scenario: &Scenario) -> PathBuf {
    let folder = env::var_os("TIDEGATE_FAILURES").map_or_else(env::temp_dir, PathBuf::from);
    let path = folder.join(format!("tidegate-failure-{seed}.toml"));
    fs::create_dir_all(folder).and_then(|()| fs::write(&path, scenario.to_toml())).unwrap();
    path
}

/// Panics, at the end, if any program failed.
pub fn run(seeds: Range<u64>, mut play: impl FnMut(u64, &Scenario) -> Verdict) -> Totals {
    let mut play = |seed, scenario: &Scenario| {
        catch_unwind(AssertUnwindSafe(|| play(seed, scenario))).unwrap_or(Err("panic".into()))
    };
    let (mut totals, mut sorts, start) = (Totals::default(), BTreeMap::new(), Instant::now());
    let steps = number("TIDEGATE_STEPS");
    for seed in seeds {
        let scenario = Scenario::random(seed, steps.unwrap_or(usual_steps(seed)) as usize);
        totals.programs += 1;
        totals.steps += scenario.len() as u64;
        match play(seed, &scenario) {
            Ok(report) => {
                totals.compared_bytes += report.compared_bytes;
                totals.racy += u64::from(report.racy);
            }
            Err(failure) => {
                let sort = sort_of(&failure);
                if !sorts.contains_key(&sort) {
                    println!("program {seed} failed: {sort}");
                    let small =
                        scenario.shrink(|it| play(seed, it).is_err_and(|it| sort_of(&it) == sort));
                    let shown = play(seed, &small).err().unwrap_or(failure);
                    println!(
                        "program {seed}, saved as {:?}:\n{small}{shown}\n",
                        save(seed, &small)
                    );
                }
                *sorts.entry(sort).or_insert(0u64) += 1;
            }
        }
        if totals.programs % 50_000 == 0 {
            println!("{} programs, {} failed", totals.programs, sorts.values().sum::<u64>());
        }
        if sorts.len() == MAX_SORTS {
            break;
        }
    }
    println!("{totals:?} in {:.1?}", start.elapsed());
    assert!(sorts.is_empty(), "programs failed: {sorts:#?}");
    totals
}
