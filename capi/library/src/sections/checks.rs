//! Tests on the simulator

use super::devices::profile_named;
use crate::boundary::{Tally, guard, message, set_message};
use crate::hosted::{Hosted, Settings};
use crate::labels::{Labels, lasting};
use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;
use tidegate::sim::testkit::{Check, Outcome, Search};
use tidegate::sim::{FindingKind, Profile};
use tidegate::{Error, ErrorKind, Result, Sim};
use tidegate_c::arguments::{Output, choose, cut, described_or_zero, invalid, null, text};
use tidegate_c::calls::*;

/// A test returns 0 to pass. Anything else fails the run, such as a call's error or a line number.
pub type tg_test_fn = Option<unsafe extern "C" fn(gpu: tg_context, user: *mut c_void) -> i32>;

pub type tg_search = i32;
/// One schedule for each seed.
pub const TG_SEARCH_SCHEDULES: tg_search = 0;
/// Fails each backend call in turn. The test may return the error that it gets.
pub const TG_SEARCH_FAULTS: tg_search = 1;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_check_desc {
    pub size: usize,
    /// Names separated by commas, or "all". Null means the basic ones.
    pub profiles: *const c_char,
    /// Repeats the run that a report names. TIDEGATE_REPLAY takes precedence.
    pub replay: *const c_char,
    pub first_seed: u64,
    /// 0 means TIDEGATE_SEEDS, or else 100; or 1 for TG_SEARCH_FAULTS.
    pub seed_count: u32,
    pub search: tg_search,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_check_report {
    pub size: usize,
    pub runs: u64,
    /// Names the run that failed, or is empty.
    pub replay: [c_char; 256],
}

impl tg_check_desc {
    unsafe fn get(&self) -> Result<Check> {
        let search = choose(&[Search::Mixed, Search::Faults], self.search, "search")?;
        let mut check = Check::new().search(search);
        check = match text(self.profiles, "profiles")? {
            None => check,
            Some("all") => check.profiles(Profile::all()),
            Some(names) => {
                let profiles = names.split(',').map(|name| profile_named(name.trim()));
                check.profiles(profiles.collect::<Result<Vec<_>>>()?)
            }
        };
        check = match (self.first_seed, self.seed_count) {
            (0, 0) => check,
            (_, 0) => return Err(invalid("`first_seed` needs a `seed_count`", "")),
            (first, count) => check.seeds(first..first.saturating_add(count.into())),
        };
        Ok(match text(self.replay, "replay")? {
            Some(run) => check.replay(run),
            None => check,
        })
    }
}

/// What a test's result means to the test kit, which tells tidegate's errors from others. A
/// test's own -1 is no `TG_ERROR_INVALID`, or a search for faults would excuse it.
unsafe fn outcome(code: i32, before: &Tally) -> Outcome {
    // SAFETY: the message ends with a zero, and this thread makes no call while it is borrowed.
    let message = CStr::from_ptr(message()).to_string_lossy();
    match kind_of(code).filter(|_| before.was_given_since(code)) {
        _ if code == TG_OK => Ok(()),
        Some(kind) if message.is_empty() => {
            Err(Error::new(kind, "error {code}").with_code(code).into())
        }
        Some(kind) => Err(Error::new(kind, "{name}").with_name(lasting(&message)).into()),
        None if message.is_empty() => Err(code.to_string().into()),
        None => Err(format!("{code}; the last error was: {message}").into()),
    }
}

/// Runs `test` on a new simulated context for each seed and profile. At the first run that fails it
/// gives TG_ERROR_FINDING, whose message is the report, and fills in `report` too. `desc`, `config`
/// and `report` may be null.
/// Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_check(
    desc: *const tg_check_desc,
    config: *const tg_config,
    test: tg_test_fn,
    user: *mut c_void,
    report: *mut tg_check_report,
) -> tg_result {
    let mut verdict = TG_OK;
    let refusal = guard(true, || {
        let report = (!report.is_null()).then(|| Output::sized(report, "report")).transpose()?;
        let (check, test) = (described_or_zero(desc, "desc")?.get()?, test.ok_or(null("test"))?);
        let config = described_or_zero(config, "config")?;
        // Findings outlive their context, so all runs share labels that outlive the findings.
        let (settings, labels) = (Settings::of(&config)?, Labels::new(config.label_bytes));
        let mut unopened = None;
        let ended = check.try_run(|sim: Sim| {
            let opened = Hosted::open(sim.into(), settings, Arc::clone(&labels));
            let gpu = opened.inspect_err(|&error| unopened = Some(error))?;
            set_message("");
            let before = Tally::now();
            let outcome = outcome(test(gpu, user), &before);
            // The test may have destroyed it already.
            _ = Hosted::close(gpu);
            outcome
        });
        if let Some(bad_config) = unopened.filter(|error| error.kind() == ErrorKind::Invalid) {
            return Err(bad_config);
        }
        let (runs, replay) = match &ended {
            Ok(summary) => (summary.runs, None),
            Err(failure) => {
                set_message(failure);
                if failure.kind() == FindingKind::Settings {
                    verdict = TG_ERROR_INVALID;
                    return Ok(());
                }
                verdict = TG_ERROR_FINDING;
                (failure.summary().runs, failure.replay())
            }
        };
        let replay = cut(replay.unwrap_or_default());
        report.map_or(Ok(()), |(out, size)| out.set(Ok(tg_check_report { size, runs, replay })))
    });
    if refusal == TG_OK { verdict } else { refusal }
}
