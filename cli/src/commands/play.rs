//! `tidegate play`: one run of a scenario. On the simulator it is the run that `check` makes with
//! the same seed, profile and schedule.

use crate::checks::CheckArgs;
use crate::report::{Report, Result, Status, bad_input, note};
use crate::scenario::File;
use crate::target::{Target, TargetArgs};
use crate::{files, findings, timeline};
use std::path::PathBuf;
use tidegate::sim::{Profile, Schedule, SimBuilder};
use tidegate::{Backend, Feature, Vulkan};

#[derive(clap::Args)]
pub struct Args {
    /// A scenario's .toml file
    scenario: PathBuf,
    #[command(flatten)]
    target: TargetArgs,
    /// The seed of the simulator's choices [default: the scenario's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The simulator's schedule: random, pct:DEPTH:STEPS or path:0.2.1 [default: the scenario's, or
    /// random]
    #[arg(long)]
    schedule: Option<Schedule>,
    /// Writes a timeline that Perfetto opens, with the steps of each finding marked
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    checks: CheckArgs,
}

pub fn execute(args: &Args) -> Result<Report> {
    let file = File::read(&args.scenario, args.target.device.as_deref(), &[args.trace.as_deref()])?;
    files::check_outputs(args.trace.as_deref(), &Vec::from_iter(args.checks.files()))?;
    let settings = args.checks.apply(file.scenario.sim())?;
    let (mut report, trace) = match args.target.choose()? {
        Target::Vulkan(vulkan) => on_vulkan(args, &file, vulkan)?,
        Target::Sim(profile) => on_simulator(args, &file, settings, profile)?,
    };
    if let Some((path, trace)) = args.trace.as_deref().zip(trace) {
        files::write_all(&[(path, vec![trace.as_bytes()])])?;
    }
    if report.status == Status::Success {
        report.text += &format!("no findings in {} steps\n", file.scenario.len());
    }
    Ok(report)
}

fn on_vulkan(args: &Args, file: &File, vulkan: Vulkan) -> Result<(Report, Option<String>)> {
    let (scenario, device) = (&file.scenario, vulkan.name().to_string());
    note(format_args!("running on Vulkan: {device}"));
    args.checks.note_ignored(&[]);
    if scenario.has_faults() {
        note("only the simulator injects faults, so those steps do nothing; try --backend sim");
    }
    if args.trace.is_some() && !vulkan.info().features.has(Feature::Timestamps) {
        return Err(bad_input("--trace: the device has no timestamps"));
    }
    // SAFETY: the user vouches for the scenario's kernels and grids, as the manual says.
    let run = unsafe {
        match args.trace {
            Some(_) => scenario.play_profiled(vulkan, None),
            None => scenario.play(vulkan, None),
        }
    };
    let faults = file.faults(&run, false)?;
    let mut report = file.report(&faults, None);
    (report.json["backend"], report.json["device"]) = ("vulkan".into(), device.into());
    let trace = args.trace.as_ref().map(|_| timeline::draw(scenario, run, &faults));
    Ok((report, trace.transpose()?))
}

fn on_simulator(
    args: &Args,
    file: &File,
    mut run: SimBuilder,
    profile: Profile,
) -> Result<(Report, Option<String>)> {
    if args.target.device.is_some() {
        run = run.profile(profile);
    }
    if let Some(seed) = args.seed {
        run = run.seed(seed);
    }
    if let Some(schedule) = args.schedule.clone() {
        run = run.schedule(schedule);
    }
    let device = run.current_profile().name.as_str();
    note(format_args!("running on the simulator: {device}"));
    let played = file.scenario.simulate_on(&run);
    let faults = file.faults(&played, true)?;
    let mut report = file.report(&faults, Some(&run));
    findings::add_allowed(&mut report, &played.allowed);
    findings::add_debug_lines(&mut report, &played.debug_lines);
    (report.json["backend"], report.json["device"]) = ("sim".into(), device.into());
    let trace = args.trace.as_ref().map(|_| timeline::simulate(&file.scenario, &run, &faults));
    Ok((report, trace.transpose()?))
}
