//! Starts the program with the variables that make the loader pick the driver, and set the driver up.

use super::{Args, Seen, driver, signals};
use crate::report::{About, Result, bad_input};
use serde_json::{Value, json};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};
use tempfile::TempDir;
use tidegate::sim::{Allowance, Profile};

/// What could hide the driver, or add another, or would make it act against the flags.
const CLEARED: [&str; 7] = [
    "VK_ADD_DRIVER_FILES",
    "VK_LOADER_DRIVERS_SELECT",
    "VK_LOADER_DRIVERS_DISABLE",
    "TIDEGATE_ALLOW",
    "TIDEGATE_REPORT",
    "TIDEGATE_STEP_LIMIT",
    "TIDEGATE_TRACE",
];

#[derive(Clone, Copy)]
pub struct Run {
    pub seed: u64,
    /// The call that a sweep fails.
    pub failing_call: Option<u64>,
}

impl Run {
    pub fn faults(self, args: &Args) -> impl Iterator<Item = String> {
        let swept = self.failing_call.map(|call| format!("failed-call@{call}"));
        args.inject.iter().map(ToString::to_string).chain(swept)
    }
}

pub struct Launcher<'a> {
    args: &'a Args,
    /// What the driver reads and writes.
    folder: TempDir,
    variables: Vec<(&'static str, OsString)>,
}

/// The value of `LD_PRELOAD` that lets the driver stand before the C library.
#[cfg(target_os = "linux")]
fn preload(driver: &Path, folder: &Path) -> Result<Option<OsString>> {
    // The variable cannot hold a path with a space or a colon, as the driver's own may be.
    let link = folder.join("driver.so");
    std::os::unix::fs::symlink(driver, &link).in_file(&link)?;
    let earlier = env::var_os("LD_PRELOAD").filter(|paths| !paths.is_empty());
    Ok(Some(earlier.into_iter().chain([link.into()]).collect::<Vec<_>>().join(":".as_ref())))
}

#[cfg(not(target_os = "linux"))]
fn preload(_: &Path, _: &Path) -> Result<Option<OsString>> {
    Ok(None)
}

fn switch(is_on: bool) -> OsString {
    if is_on { "1" } else { "0" }.into()
}

impl<'a> Launcher<'a> {
    pub fn new(args: &'a Args, profile: &Profile, allowances: &[Allowance]) -> Result<Self> {
        let driver = driver::find()?;
        let folder = tempfile::tempdir_in(std::path::absolute(env::temp_dir())?)
            .about("a temporary folder")?;
        let file = |name: &str, text: String| -> Result<OsString> {
            let path = folder.path().join(name);
            fs::write(&path, text).in_file(&path).map(|()| path.into())
        };
        let icd = json!({ "library_path": driver.to_string_lossy(), "api_version": "1.3.0" });
        let manifest =
            file("driver.json", json!({ "file_format_version": "1.0.0", "ICD": icd }).to_string())?;
        // AddressSanitizer refuses to start behind a preloaded library, but works there.
        let mut sanitizer = OsString::from("verify_asan_link_order=0:");
        sanitizer.push(env::var_os("ASAN_OPTIONS").unwrap_or_default());
        let mut variables = vec![
            ("VK_DRIVER_FILES", manifest.clone()),
            ("VK_ICD_FILENAMES", manifest),
            ("TIDEGATE_PROFILE", file("profile.toml", profile.to_toml().map_err(bad_input)?)?),
            (
                "TIDEGATE_ALLOW_FILE",
                file("allow", allowances.iter().map(|it| format!("{it}\n")).collect())?,
            ),
            ("TIDEGATE_REPORT_DIR", folder.path().join("run").into()),
            ("TIDEGATE_CHECKS", switch(!args.checks.no_checks)),
            ("TIDEGATE_HOST_TRAPS", switch(!args.no_host_traps)),
            ("TIDEGATE_LEAKS", switch(args.leaks)),
            ("ASAN_OPTIONS", sanitizer),
        ];
        let optional = [
            ("TIDEGATE_STEP_LIMIT", args.checks.step_limit.map(|steps| steps.to_string().into())),
            ("TIDEGATE_THREADS", args.threads.map(|threads| threads.to_string().into())),
            ("TIDEGATE_TRACE", args.trace.as_ref().map(|_| folder.path().join("run/trace").into())),
            (
                "LD_PRELOAD",
                if args.no_host_traps { None } else { preload(&driver, folder.path())? },
            ),
        ];
        variables.extend(optional.into_iter().filter_map(|(name, value)| Some((name, value?))));
        Ok(Self { args, folder, variables })
    }

    fn results(&self) -> PathBuf {
        self.folder.path().join("run")
    }

    pub fn run(&self, run: Run) -> Result<(ExitStatus, Seen)> {
        let results = self.results();
        if results.exists() {
            fs::remove_dir_all(&results).in_file(&results)?;
        }
        fs::create_dir(&results).in_file(&results)?;
        let program = Path::new(&self.args.program[0]);
        let mut command = Command::new(program);
        CLEARED.into_iter().for_each(|name| _ = command.env_remove(name));
        command.args(&self.args.program[1..]).envs(self.variables.iter().cloned());
        command.env("TIDEGATE_SEED", run.seed.to_string());
        let is_counted = self.args.sweep && run.failing_call.is_none();
        command.env("TIDEGATE_SAVES_COUNTS", switch(is_counted));
        command.env("TIDEGATE_INJECT", run.faults(self.args).collect::<Vec<_>>().join(","));
        Ok((signals::run(&mut command).in_file(program)?, Seen::read(&results)?))
    }

    /// The last run's timeline. The driver writes an event to a line, and never closes the list.
    pub fn trace(&self) -> String {
        let text = fs::read_to_string(self.results().join("trace")).unwrap_or_default();
        let events = text
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line.trim_end_matches(',')).ok());
        format!("{}\n", json!({ "traceEvents": events.collect::<Value>() }))
    }
}
