//! Reads the environment variables that choose the device, its seed, its checks and its faults.

use ash::vk;
use std::fmt::Display;
use std::io::Read;
use std::num::NonZeroUsize;
use std::{env, fs, str::FromStr, thread};
use tidegate_sim::{Injection, Profile, Sim, SimBuilder};

use crate::failure::Failure;
use crate::trace::Trace;

/// More than any profile's reader takes.
const MAX_PROFILE_BYTES: u64 = 64 << 20;

/// An empty variable counts as not set.
fn variable<T, E: Display>(
    name: &str,
    read: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>, Failure> {
    let text = env::var_os(name).unwrap_or_default();
    let text = text.to_string_lossy();
    let given = Some(text.trim()).filter(|text| !text.is_empty());
    let refuse = |text, error| {
        Failure::Refusal(
            vk::Result::ERROR_INITIALIZATION_FAILED,
            format!("{name}={text:?}: {error}"),
        )
    };
    given.map(|text| read(text).map_err(|error| refuse(text, error))).transpose()
}

fn profile(name: &str) -> Result<Profile, String> {
    if let Some(profile) = Profile::named(&name.to_lowercase()) {
        return Ok(profile);
    }
    let mut text = String::new();
    let read = fs::File::open(name)
        .and_then(|file| file.take(MAX_PROFILE_BYTES).read_to_string(&mut text));
    read.map_err(|error| {
        let names: Vec<_> = Profile::all().into_iter().map(|profile| profile.name).collect();
        format!("it is none of {}, nor a file that can be read: {error}", names.join(", "))
    })?;
    match name.to_lowercase().ends_with(".json") {
        true => Profile::from_vulkaninfo(&text).map_err(|error| error.to_string()),
        false => Profile::from_toml(&text).map_err(|error| error.to_string()),
    }
}

fn switch(text: &str) -> Result<bool, &'static str> {
    match text {
        "0" | "1" => Ok(text == "1"),
        _ => Err("expected 0 or 1"),
    }
}

pub fn trace() -> Result<Option<Trace>, Failure> {
    variable("TIDEGATE_TRACE", |path| Trace::open(path.as_ref()))
}

pub fn from_environment() -> Result<SimBuilder, Failure> {
    for name in ["TIDEGATE_LEAKS", "TIDEGATE_HOST_TRAPS"] {
        variable(name, switch)?;
    }
    let threads = variable("TIDEGATE_THREADS", NonZeroUsize::from_str)?;
    let mut settings = Sim::builder()
        .profile(variable("TIDEGATE_PROFILE", profile)?.unwrap_or_else(Profile::discrete))
        .seed(variable("TIDEGATE_SEED", u64::from_str)?.unwrap_or(0))
        .kernel_checks(variable("TIDEGATE_CHECKS", switch)?.unwrap_or(true))
        .threads(threads.or(thread::available_parallelism().ok()).map_or(1, usize::from));
    settings = variable("TIDEGATE_STEP_LIMIT", u64::from_str)?
        .into_iter()
        .fold(settings, SimBuilder::step_limit);
    let faults =
        |text: &str| text.split(',').map(Injection::from_str).collect::<Result<Vec<_>, _>>();
    let faults = variable("TIDEGATE_INJECT", faults)?.unwrap_or_default();
    Ok(faults.into_iter().fold(settings, |settings, fault| fault.plan(settings)))
}
