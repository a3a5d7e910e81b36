//! Runs the same workloads on tidegate and its peers, side by side. This file owns the command line.

mod host;
mod measure;
mod peer;
mod publish;
mod report;
mod workload;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use clap::builder::PossibleValuesParser;

use measure::Bench;
use report::{LIBRARIES, Report, rounded};

/// Times tidegate, hand-written Vulkan (ash), wgpu and vulkano in one process, and checks their outputs.
#[derive(Parser)]
struct Options {
    /// Print one JSON object instead of a table
    #[arg(long)]
    json: bool,
    /// Small sizes and few rounds, for a software device
    #[arg(long)]
    quick: bool,
    /// Run only these workloads
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(workload::SHARED.iter().chain(workload::OWN).map(|(name, _)| name)))]
    workload: Vec<String>,
    /// Run only these libraries
    #[arg(long, value_delimiter = ',', value_name = "NAME", value_parser = LIBRARIES)]
    implementation: Vec<String>,
    /// Samples of each contender [default: 11, or 3 with --quick]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=1000))]
    rounds: Option<u16>,
    /// Part of the device's name [default: a discrete GPU, else the first]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Run nothing; write the medians of these saved --json outputs into the performance page
    #[arg(long, num_args = 1.., value_name = "FILE")]
    publish: Vec<PathBuf>,
    /// The page that --publish rewrites; its chart goes beside it
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/performance.md"))]
    #[arg(hide_default_value = true, value_name = "FILE")]
    page: PathBuf,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let (outcome, status) = match options.publish.is_empty() {
        true => (run(&options), 3),
        false => (publish::publish(&options.publish, &options.page).map(|()| ExitCode::SUCCESS), 2),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(status)
    })
}

fn chosen(names: &[String], name: &str) -> bool {
    names.is_empty() || names.iter().any(|it| it == name)
}

/// A workload that fails does not stop the others, but the exit status is 1.
fn run(options: &Options) -> Result<ExitCode> {
    let adapter = peer::Adapter::find(options.device.as_deref().unwrap_or(""))?;
    let peers = peer::open(&adapter, |name| chosen(&options.implementation, name))?;
    if let Some(absent) =
        options.implementation.iter().find(|it| peers.iter().all(|(name, _)| name != it))
    {
        anyhow::bail!("this build lacks {absent}: turn on the Cargo feature of that name");
    }
    // A software device's threads would inherit the one CPU.
    match (!adapter.software).then(host::pin).flatten() {
        Some(cpu) => eprintln!("{}, from CPU {cpu}", adapter.name),
        None => eprintln!("{}, not pinned to a CPU", adapter.name),
    }
    let rounds = options.rounds.unwrap_or(if options.quick { 3 } else { 11 }).into();
    let mut report = Report { device: adapter.name.clone(), results: Vec::new() };
    let mut status = ExitCode::SUCCESS;
    let own = if chosen(&options.implementation, "tidegate") { workload::OWN } else { &[] };
    for &(workload, measure) in
        workload::SHARED.iter().chain(own).filter(|(it, _)| chosen(&options.workload, it))
    {
        let quick = options.quick;
        let mut bench = Bench {
            adapter: &adapter,
            peers: &peers,
            quick,
            rounds,
            workload,
            figures: Vec::new(),
        };
        if let Err(error) = measure(&mut bench) {
            eprintln!("error: {workload}: {error:#}");
            status = ExitCode::FAILURE;
        }
        for it in &bench.figures {
            let (median, spread) = (rounded(it.median), rounded(it.spread));
            eprintln!(
                "{workload:14} {:26} {median:>8} {} (spread {spread})",
                it.implementation, it.unit
            );
        }
        report.results.append(&mut bench.figures);
    }
    match options.json {
        true => println!("{}", serde_json::to_string_pretty(&report)?),
        false => print!("{}", report.table()),
    }
    Ok(status)
}
