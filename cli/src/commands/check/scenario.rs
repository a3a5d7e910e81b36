//! `tidegate check SCENARIO`: many simulated runs, and the report of the first that fails.

use super::search::{self, Plan};
use super::{Args, seeds_text, shrink};
use crate::report::{Report, Result, note};
use crate::scenario::{Fault, File};
use crate::{files, findings, target, timeline};
use serde_json::json;
use tidegate::Sim;
use tidegate::sim::{Profile, SimBuilder};

pub fn execute(args: &Args) -> Result<Report> {
    let outputs = [args.trace.as_deref(), args.save.as_deref()];
    let file = File::read(&args.file.kernel, args.device.as_deref(), &outputs)?;
    files::check_outputs(outputs.into_iter().flatten(), &Vec::from_iter(args.checks.files()))?;
    let found = search::run(&file, plan(args, &file)?)?;
    let (seeds, runs) = (seeds_text(found.plan.first_seed, found.plan.seeds), found.runs);
    let profiles: Vec<_> = found.plan.profiles.iter().map(|it| it.name.as_str()).collect();
    let mut report = match &found.failure {
        Some((run, faults)) => explain(args, &file, run, faults, found.passing.as_ref())?,
        None => {
            let mut report = file.report(&[], None);
            report.text =
                format!("no findings in {runs} runs: {seeds} on {}\n", profiles.join(", "));
            if args.trace.is_some() || args.save.is_some() {
                note("no run failed, so no file is written");
            }
            report
        }
    };
    (report.json["runs"], report.json["profiles"]) = (runs.into(), profiles.into());
    findings::add_allowed(&mut report, &found.allowed);
    Ok(report)
}

fn plan(args: &Args, file: &File) -> Result<Plan> {
    let profiles = match &args.device {
        Some(device) => vec![target::profile(Some(device))?],
        None => Profile::basic().into_iter().rev().collect(),
    };
    let is_narrowed = args.seeds.is_some()
        || args.seed.is_some()
        || args.device.is_some()
        || args.schedule.is_some();
    let (settings, own) = (args.checks.apply(Sim::builder())?, file.scenario.sim());
    let own = (settings.clone().seed(own.current_seed()))
        .profile(own.current_profile().clone())
        .schedule(own.current_schedule().clone());
    Ok(Plan {
        settings,
        own: (!is_narrowed).then_some(own),
        first_seed: args.first_seed(),
        seeds: args.seed_count(),
        profiles,
        schedule: args.schedule.clone(),
        steps: file.scenario.len() as u64,
        jobs: args.jobs,
    })
}

/// Reports a failing run, and writes the files that were asked for.
fn explain(
    args: &Args,
    file: &File,
    run: &SimBuilder,
    faults: &[Fault],
    passing: Option<&SimBuilder>,
) -> Result<Report> {
    let (mut report, mut outputs) = (file.report(faults, Some(run)), Vec::new());
    findings::add_debug_lines(&mut report, &file.scenario.simulate_on(run).debug_lines);
    let replay = args.replay("play", &run.current_profile().name, run.current_seed());
    let replay = format!("{replay} --schedule {}", run.current_schedule());
    report.text += &format!("to repeat this run: {replay}\n");
    report.json["replay"] = replay.into();
    if let Some(path) = args.trace.as_deref() {
        outputs.push((path, timeline::simulate(&file.scenario, run, faults)?));
    }
    if let Some(path) = args.save.as_deref() {
        let shrunk = shrink::for_saving(file, path, run, &faults[0], passing)?;
        let (before, after) = (file.scenario.len(), shrunk.len());
        report.text += &format!("shrunk from {before} steps to {after}: {}\n", path.display());
        report.json["saved"] = json!({ "file": path.to_string_lossy(), "steps": after });
        outputs.push((path, shrunk.to_toml()));
    }
    let outputs: Vec<_> = outputs.iter().map(|(path, it)| (*path, vec![it.as_bytes()])).collect();
    files::write_all(&outputs).map(|()| report)
}
