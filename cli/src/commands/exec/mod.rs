//! `tidegate exec`: runs a Vulkan program on the simulator's driver, once or for many seeds and faults.

mod driver;
mod launch;
mod seen;
mod signals;

use crate::checks::CheckArgs;
use crate::report::{Result, Status, bad_input, note};
use crate::{files, target};
use launch::{Launcher, Run};
use seen::Seen;
use serde_json::json;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::process::{ExitCode, ExitStatus};
use tidegate::sim::{Injection, testkit};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 1 after any finding, or else the program's. It is 3 if the \
    program succeeds without opening the simulated device.")]
pub struct Args {
    /// A profile, its .toml file, or vulkaninfo's .json file [default: discrete]
    #[arg(long, value_name = "NAME|FILE")]
    device: Option<String>,
    /// Makes a run for each of this many seeds, or from A up to but not including B, until one fails
    #[arg(long, value_name = "N|A..B", value_parser = testkit::parse_seeds)]
    seeds: Option<Range<u64>>,
    /// The seed of the only run [default: 0]
    #[arg(long, value_name = "N", conflicts_with = "seeds")]
    seed: Option<u64>,
    /// Injects a fault into the Nth call to which it applies (@N, from 0), or into one in N (/N). The
    /// kinds are out-of-host-memory, out-of-device-memory, failed-submit, failed-compile, slow-kernel,
    /// hung-kernel, device-loss and failed-call
    #[arg(long, value_name = "KIND[@N|/N]")]
    inject: Vec<Injection>,
    /// After each run, fails each of its fallible calls in turn. The program may then exit with any
    /// status, but must not crash
    #[arg(long, conflicts_with = "inject")]
    sweep: bool,
    /// How many threads run a kernel [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Writes the findings as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Writes the last run's timeline, in virtual time
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
    #[command(flatten)]
    checks: CheckArgs,
    /// Makes every run even after findings, and writes a file for --allow-file that covers them all
    #[arg(long, value_name = "FILE")]
    save_allow: Option<PathBuf>,
    /// Protects no page of mapped memory, and so misses the host's early reads
    #[arg(long)]
    no_host_traps: bool,
    /// Reports the objects that the program does not destroy
    #[arg(long)]
    leaks: bool,
}

/// The first run that failed.
struct Failed {
    run: Run,
    status: u8,
}

/// As a shell gives it: a signal is its number above 128.
fn shell_status(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
}

struct Search<'a> {
    args: &'a Args,
    launcher: Launcher<'a>,
    seen: Seen,
    runs: u64,
    failed: Option<Failed>,
    has_crashed: bool,
}

impl Search<'_> {
    /// Makes a run. Gives the count of its fallible calls, or `None` if the search is over.
    fn run(&mut self, run: Run) -> Result<Option<u64>> {
        let (exit, seen) = self.launcher.run(run)?;
        let (has_findings, calls) = (!seen.findings.is_empty(), seen.fallible_calls);
        let has_failed =
            if run.failing_call.is_some() { exit.code().is_none() } else { !exit.success() };
        if exit.code().is_none() {
            self.has_crashed = true;
            note(format_args!("the program was ended by {exit}"));
        }
        let is_stopped = signals::received().is_some();
        if has_findings || has_failed && !is_stopped {
            self.failed.get_or_insert(Failed { run, status: shell_status(exit) });
        }
        self.seen.add(seen);
        self.runs += 1;
        let goes_on = if has_findings { self.args.save_allow.is_some() } else { !has_failed };
        Ok((goes_on && !is_stopped).then_some(calls))
    }

    fn run_all(&mut self) -> Result<()> {
        let first = self.args.seed.unwrap_or(0);
        let seeds =
            self.args.seeds.clone().map_or(first..=first, |seeds| seeds.start..=seeds.end - 1);
        for seed in seeds {
            let Some(calls) = self.run(Run { seed, failing_call: None })? else { break };
            for call in (0..calls).filter(|_| self.args.sweep) {
                if self.run(Run { seed, failing_call: Some(call) })?.is_none() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

impl Args {
    fn check_outputs(&self) -> Result<()> {
        let mut kept = Vec::from_iter(target::profile_file(self.device.as_deref()));
        kept.push((self.program[0].as_ref(), "the program"));
        let outputs = [&self.report, &self.trace, &self.save_allow].map(Option::as_deref);
        files::check_outputs(outputs.into_iter().flatten(), &kept)?;
        // Saved allowances include those that were read, so they may replace their file.
        kept.extend(self.checks.files());
        files::check_outputs(outputs[..2].iter().flatten().copied(), &kept)
    }

    /// The command that makes one run again.
    fn replay(&self, run: Run) -> String {
        let mut words: Vec<String> = ["tidegate", "exec"].map(String::from).into();
        let device = self.device.as_deref().unwrap_or("discrete");
        words.extend(["--device".into(), device.into(), "--seed".into(), run.seed.to_string()]);
        words.extend(run.faults(self).flat_map(|fault| ["--inject".into(), fault]));
        words.extend(self.checks.words());
        let switches =
            [("--no-host-traps", self.no_host_traps), ("--leaks", self.leaks), ("--", true)];
        words.extend(switches.into_iter().filter(|it| it.1).map(|it| it.0.into()));
        words.extend(self.program.iter().map(|word| word.to_string_lossy().into()));
        words.iter().map(|word| testkit::shell_word(word)).collect::<Vec<_>>().join(" ")
    }
}

pub fn execute(args: &Args, as_json: bool) -> Result<ExitCode> {
    if as_json {
        return Err(bad_input("`exec` leaves standard output to the program; use --report FILE"));
    }
    let (profile, allowances) =
        (target::profile(args.device.as_deref())?, args.checks.allowances()?);
    args.check_outputs()?;
    let launcher = Launcher::new(args, &profile, &allowances)?;
    let seen = Seen::default();
    let mut search = Search { args, launcher, seen, runs: 0, failed: None, has_crashed: false };
    signals::forwarded(|| search.run_all())?;
    let Search { launcher, seen, runs, failed, has_crashed, .. } = search;

    let mut report = seen.report();
    let status = match (&failed, signals::received()) {
        _ if !seen.findings.is_empty() => 1,
        (Some(failed), _) => failed.status,
        // A search that was cut short has not passed, whatever its last program said.
        (None, Some(signal)) => 128 + signal,
        (None, None) if seen.devices == 0 => Status::Device as u8,
        (None, None) => 0,
    };
    if seen.devices == 0 {
        note(
            "the program never opened the simulated device, so nothing was checked. It needs the \
             system's Vulkan loader (libvulkan1 on Debian), and must not pass over a software device",
        );
    } else {
        let count =
            |count: u64, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let findings = count(seen.findings.len() as u64, "finding");
        note(format_args!("{findings} in {} on {}", count(runs, "run"), profile.name));
    }
    if let Some(Failed { run, .. }) = failed {
        note(format_args!("to repeat the failing run: {}", args.replay(run)));
        report["replay"] = args.replay(run).into();
    }
    for (key, value) in
        [("runs", json!(runs)), ("profile", json!(profile.name)), ("status", json!(status))]
    {
        report[key] = value;
    }
    // Findings that such a search missed would drop out of the file.
    let is_complete = seen.devices > 0 && !has_crashed && signals::received().is_none();
    let save_allow = args.save_allow.as_deref().filter(|path| {
        if !is_complete {
            note(format_args!(
                "{} is left as it was, since the check is incomplete",
                path.display()
            ));
        }
        is_complete
    });
    let outputs = [
        args.report.as_deref().map(|path| (path, format!("{report:#}\n"))),
        args.trace.as_deref().map(|path| (path, launcher.trace())),
        save_allow.map(|path| (path, seen.allowances(&allowances))),
    ];
    let outputs: Vec<_> =
        outputs.iter().flatten().map(|(path, text)| (*path, vec![text.as_bytes()])).collect();
    files::write_all(&outputs)?;
    Ok(status.into())
}
