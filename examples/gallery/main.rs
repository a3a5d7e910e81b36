//! Mistakes that people make with a GPU, each with the simulator's report and its repair.
//!
//! `cargo run --example gallery [NAME]` prints the reports. Each program takes `repaired`, and the
//! lines that it guards are the repair. The `scenarios` folder has mistakes for `tidegate check`.
//! Those between threads need `--features threads`.

mod host;
mod kernels;
mod streams;
#[cfg(feature = "threads")]
mod threads;

use std::process::ExitCode;
use std::time::Instant;
use tidegate::sim::FindingKind;
use tidegate::sim::testkit::{Check, Failure, Outcome, Search};
use tidegate::{Config, Context, Limits, Policy, Sim};

struct Mistake {
    name: &'static str,
    program: fn(Sim, bool) -> Outcome,
    search: Search,
    /// The kind of failure, and words that its report has.
    report: (FindingKind, &'static str),
    repair: &'static str,
}

const GALLERY: &[Mistake] = &[
    streams::MISSING_WAIT,
    streams::EARLY_EVENT,
    streams::DOUBLE_BUFFER,
    streams::EARLY_READ,
    host::FORGOTTEN_GATE,
    host::ENDLESS_POLL,
    host::COMPLETION_ORDER,
    host::LEAK_ON_ERROR,
    kernels::MISSING_BARRIER,
    kernels::MISSING_BOUNDS_CHECK,
    kernels::UNCLEARED_COUNTS,
];

/// Opens a context in which only events order streams, as in CUDA.
fn open(sim: Sim) -> tidegate::Result<Context<Sim>> {
    Context::new(sim, Config::new(Limits::MOBILE).policy(Policy::Explicit))
}

fn mistakes() -> impl Iterator<Item = &'static Mistake> {
    let all = GALLERY.iter();
    #[cfg(feature = "threads")]
    let all = all.chain(threads::MISTAKES);
    all
}

impl Mistake {
    /// For a mistake between threads, the line that its report must name.
    fn guilty_line(&self) -> Option<usize> {
        let marker = format!("// {}", self.name);
        include_str!("threads.rs").lines().position(|line| line.ends_with(&marker)).map(|at| at + 1)
    }

    fn check(&self, check: Check, repaired: bool) -> Result<u64, Failure> {
        let (check, program) = (check.search(self.search), |sim| (self.program)(sim, repaired));
        #[cfg(feature = "threads")]
        if self.guilty_line().is_some() {
            return check.try_run_threads(program).map(|summary| summary.runs);
        }
        check.try_run(program).map(|summary| summary.runs)
    }

    /// Prints the report, and makes sure that it is the right one and that the repair works.
    fn show(&self) {
        let (name, started) = (self.name, Instant::now());
        let Err(failure) = self.check(Check::new(), false) else { panic!("{name} was not found") };
        println!("== {name}, found in {:.1?} ==\n{failure}\n", started.elapsed());
        assert_eq!(failure.kind(), self.report.0, "{name}");
        assert!(failure.to_string().contains(self.report.1), "{name}");
        if let Some(line) = self.guilty_line() {
            assert!(failure.to_string().contains(&format!("threads.rs:{line}\n")), "{name}");
            self.replay(&failure);
        }
        let runs =
            self.check(Check::new(), true).unwrap_or_else(|failure| panic!("{name}: {failure}"));
        println!("Repair: {} It then passes {runs} runs.\n", self.repair);
    }

    /// Makes sure that the replay line gives the same findings at the same virtual times.
    fn replay(&self, failure: &Failure) {
        const REPLAYS: u32 = 100;
        for _ in 0..REPLAYS {
            let replay = Check::new().replay(failure.replay().expect("one run is at fault"));
            let again = self.check(replay, false).expect_err("the run replays");
            assert_eq!(
                (again.findings(), again.timeline()),
                (failure.findings(), failure.timeline())
            );
        }
        println!("It replays {REPLAYS} times in {REPLAYS}.");
    }
}

fn main() -> ExitCode {
    let wanted = std::env::args().nth(1);
    let is_wanted = |mistake: &&Mistake| wanted.as_ref().is_none_or(|name| name == mistake.name);
    if mistakes().filter(is_wanted).map(Mistake::show).count() > 0 {
        return ExitCode::SUCCESS;
    }
    let names: Vec<_> = mistakes().map(|mistake| mistake.name).collect();
    let more = if cfg!(feature = "threads") { "" } else { "; `--features threads` adds more" };
    eprintln!("the mistakes are: {}{more}", names.join(", "));
    ExitCode::from(2)
}

#[test]
fn each_mistake_is_reported_and_each_repair_passes() {
    mistakes().for_each(Mistake::show);
}
