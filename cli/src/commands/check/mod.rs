//! `tidegate check`: many simulated runs of a kernel or a scenario. This file has the flags of both.

mod kernel;
mod scenario;
mod search;
mod shrink;
mod types;

use crate::checks::CheckArgs;
use crate::commands::run::{DATA_HELP, LaunchArgs, assignment};
use crate::files;
use crate::kernel_args::KernelArgs;
use crate::report::{Report, Result, bad_input};
use crate::slot::Place;
use crate::target::BackendChoice;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use tidegate::sim::{Profile, Schedule, testkit};

const DEFAULT_SEEDS: Range<u64> = 0..100;
/// The flags that choose runs or write files, and so have no place in the command for one run.
const NOT_REPLAYED: [&str; 12] = [
    "--seeds",
    "--seed",
    "--backend",
    "--device",
    "--schedule",
    "--jobs",
    "--threads",
    "--trace",
    "--save",
    "--out",
    "--expect",
    "--tolerance",
];

#[derive(clap::Args)]
#[command(after_help = DATA_HELP, mut_arg("kernel", |file| {
    file.help_heading(None).value_name("KERNEL|SCENARIO").help("A SPIR-V module, a .wgsl file, or a scenario's .toml file")
}))]
pub struct Args {
    /// How many seeds to try, or which: from A up to but not including B [default: 100]
    #[arg(long, value_name = "N|A..B", value_parser = testkit::parse_seeds)]
    seeds: Option<Range<u64>>,
    /// Tries this seed alone
    #[arg(long, value_name = "N", conflicts_with = "seeds")]
    seed: Option<u64>,
    /// Checking needs the simulator, so this is sim or auto
    #[arg(long, value_enum, default_value = "auto", ignore_case = true)]
    backend: BackendChoice,
    /// A profile, its .toml file, or vulkaninfo's .json file [default: every built-in one for a
    /// kernel; minimum, phone and discrete for a scenario]
    #[arg(long, value_name = "INDEX|NAME")]
    device: Option<String>,
    /// How many threads make runs [default: one for each core]
    #[arg(long, value_name = "N", alias = "threads")]
    jobs: Option<NonZeroUsize>,
    /// Writes a timeline: of a kernel's first run, or of a scenario's failing run with the steps of
    /// each finding marked
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// random or pct:DEPTH:STEPS [default: each in turn]
    #[arg(long, help_heading = "For a scenario")]
    schedule: Option<Schedule>,
    /// Shrinks a failure to its fewest steps, and writes that scenario
    #[arg(long, value_name = "FILE", help_heading = "For a scenario")]
    save: Option<PathBuf>,
    #[command(flatten, next_help_heading = "For a kernel")]
    file: KernelArgs,
    #[command(flatten)]
    launch: LaunchArgs,
    /// The values that the binding must hold after every run
    #[arg(long, value_name = "[SET.]BINDING=DATA", value_parser = assignment::<String>)]
    expect: Vec<(Place, String)>,
    /// How far two floats may differ, as a share of the larger, or of 1 if both are smaller
    /// [default: 0.001, and 0.01 for 16 bits]
    #[arg(long, value_name = "SHARE", value_parser = tolerance, allow_negative_numbers = true)]
    tolerance: Option<f64>,
    #[command(flatten)]
    checks: CheckArgs,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let share = text.trim().parse().ok().filter(|share| (0.0..f64::INFINITY).contains(share));
    share.ok_or("expected a number from 0, such as 1e-5")
}

pub fn execute(args: &Args) -> Result<Report> {
    if args.backend == BackendChoice::Vulkan {
        return Err(bad_input("`check` needs the simulator; `run` and `play` work on Vulkan"));
    }
    let is = |extension| files::has_extension(&args.file.kernel, extension);
    let looks_like_a_kernel = ["spv", "wgsl", "comp", "glsl", "hlsl", "spvasm"].into_iter().any(is);
    match args.kernel_flag() {
        Some(flag) if is("toml") => {
            Err(bad_input(format_args!("{flag} is for kernels, and this is a scenario")))
        }
        None if !looks_like_a_kernel => scenario::execute(args),
        _ => kernel::execute(args),
    }
}

impl Args {
    /// A given flag that only a kernel takes.
    fn kernel_flag(&self) -> Option<&'static str> {
        let own = [
            ("--entry", self.file.entry.is_some()),
            ("--spec", !self.file.spec.is_empty()),
            ("--expect", !self.expect.is_empty()),
            ("--tolerance", self.tolerance.is_some()),
        ];
        self.launch.given().into_iter().chain(own).find(|(_, is_given)| *is_given).map(|it| it.0)
    }

    fn seed_range(&self) -> Range<u64> {
        self.seeds.clone().unwrap_or(DEFAULT_SEEDS)
    }

    fn first_seed(&self) -> u64 {
        self.seed.unwrap_or(self.seed_range().start)
    }

    fn seed_count(&self) -> u64 {
        self.seed.map_or(self.seed_range().end - self.seed_range().start, |_| 1)
    }

    /// The line that makes one run again: the user's own, with `command` in place of `check`.
    fn replay(&self, command: &str, profile: &str, seed: u64) -> String {
        let mut given = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
        let mut words = vec!["tidegate".to_string(), command.into()];
        given.by_ref().skip(1).find(|word| word == "check");
        while let Some(word) = given.next() {
            let (flag, has_value) = word.split_once('=').map_or((&*word, false), |it| (it.0, true));
            match NOT_REPLAYED.contains(&flag) {
                true if !has_value => drop(given.next()),
                false if !matches!(flag, "--json" | "--") => words.push(testkit::shell_word(&word)),
                _ => {}
            }
        }
        let mut device = self.device.as_deref().unwrap_or(profile).to_string();
        if profile.ends_with(Profile::EXACT) && !device.ends_with(Profile::EXACT) {
            device += Profile::EXACT;
        }
        let device = testkit::shell_word(&device);
        format!("{} --backend sim --device {device} --seed {seed}", words.join(" "))
    }
}

fn seeds_text(first: u64, count: u64) -> String {
    match count {
        1 => format!("seed {first}"),
        _ => format!("seeds {first}..{}", first + count),
    }
}
