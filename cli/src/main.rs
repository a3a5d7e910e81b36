//! The `tidegate` command. Each subcommand is a module of `commands` that returns a
//! [`Report`](report::Report). The exception is `exec`, whose output and status are its program's.

mod checks;
mod commands;
mod data;
mod files;
mod findings;
mod interrupt;
mod kernel;
mod kernel_args;
mod limit;
mod npy;
mod progress;
mod report;
mod scenario;
mod slot;
mod target;
mod timeline;
mod value;
mod wgsl;

use clap::Parser;
use commands::{check, devices, exec, inspect, play, run};
use std::process::ExitCode;

/// Runs, inspects and checks GPU compute kernels, on Vulkan or on a deterministic simulator.
#[derive(Parser)]
#[command(name = "tidegate", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Writes one JSON object to standard output
    #[arg(long, global = true)]
    json: bool,
}

const EXIT_STATUS: &str = "Exit status: 0 success; 1 a finding or a failed expectation; \
    2 bad arguments or input; 3 no device, or it failed.";

#[derive(clap::Subcommand)]
enum Command {
    /// Lists Vulkan adapters and simulator profiles with their limits and features
    Devices(devices::Args),
    /// Shows a kernel's entry points, bindings, constants and capabilities, and whether a device takes it
    Inspect(inspect::Args),
    /// Runs one kernel on files
    Run(run::Args),
    /// Runs a scenario once, on any backend
    Play(play::Args),
    /// Looks for faults in a kernel or a scenario on the simulator, over many profiles and seeds
    Check(check::Args),
    /// Runs any Vulkan compute program on the simulator, and reports its faults
    Exec(exec::Args),
}

impl Command {
    fn execute(self, as_json: bool) -> ExitCode {
        let outcome = match self {
            Self::Devices(args) => devices::execute(&args),
            Self::Inspect(args) => inspect::execute(args),
            Self::Run(args) => run::execute(&args),
            Self::Play(args) => play::execute(&args),
            Self::Check(args) => check::execute(&args),
            Self::Exec(args) => match exec::execute(&args, as_json) {
                Ok(status) => return status,
                Err(failure) => Err(failure),
            },
        };
        report::finish(outcome, as_json)
    }
}

fn main() -> ExitCode {
    match Cli::try_parse() {
        Ok(cli) => cli.command.execute(cli.json),
        Err(error) if error.use_stderr() && std::env::args_os().any(|flag| flag == "--json") => {
            report::finish(Err(report::bad_input(error)), true)
        }
        Err(error) => error.exit(),
    }
}
