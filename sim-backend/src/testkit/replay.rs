//! The text that names a run, or a range of seeds. A run parses from what it prints.

use alloc::{format, string::String};
use core::{fmt, ops::Range};
use tidegate_core::{Error, ErrorKind, Result};

use crate::{Profile, Schedule};

/// All that sets one run apart from the others of its check.
#[derive(Clone, Debug)]
pub(super) struct Run {
    pub seed: u64,
    pub schedule: Schedule,
    /// The fallible call that fails.
    pub fault: Option<u64>,
    /// When the device is lost: `2 * n` in submit `n`, and `2 * n + 1` right after it.
    pub loss: Option<u64>,
    pub profile: Profile,
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed={},", self.seed)?;
        if self.schedule != Schedule::Random {
            write!(f, "schedule={},", self.schedule)?;
        }
        if let Some(fault) = self.fault {
            write!(f, "fault={fault},")?;
        }
        if let Some(loss) = self.loss {
            write!(f, "loss={loss},")?;
        }
        // Last, since a name may hold commas.
        write!(f, "profile={}", self.profile.name)
    }
}

impl Run {
    /// A run without a fault.
    pub fn new(seed: u64, schedule: Schedule, profile: Profile) -> Self {
        Self { seed, schedule, fault: None, loss: None, profile }
    }

    /// Reads a run; `None` if it is on none of `profiles`.
    pub fn parse(text: &str, profiles: &[Profile]) -> Result<Option<Self>, String> {
        let malformed = || format!("{text:?} is not a run such as \"seed=3,profile=phone\"");
        let (keys, name) = text.split_once("profile=").ok_or_else(malformed)?;
        let profile = profiles.iter().find(|profile| profile.name.trim() == name.trim()).cloned();
        let (mut seed, mut schedule, mut fault, mut loss) = (0, Schedule::Random, None, None);
        for pair in keys.trim().split_terminator(',') {
            let read = match pair.trim().split_once('=') {
                Some(("seed", value)) => value.parse().ok().map(|it| seed = it),
                Some(("fault", value)) => value.parse().ok().map(|call| fault = Some(call)),
                Some(("loss", value)) => value.parse().ok().map(|moment| loss = Some(moment)),
                Some(("schedule", value)) => value.parse().ok().map(|it| schedule = it),
                _ => None,
            };
            read.ok_or_else(malformed)?;
        }
        Ok(profile.map(|profile| Self { seed, schedule, fault, loss, profile }))
    }
}

/// Reads seeds as `TIDEGATE_SEEDS` has them: `N` is `0..N`, and `A..B` leaves out `B`.
///
/// # Errors
/// `Invalid` for any other text, and for an empty range, with which a check could not fail.
pub fn parse_seeds(text: &str) -> Result<Range<u64>> {
    let invalid = |cause| Error::new(ErrorKind::Invalid, cause);
    let (start, end) = text.split_once("..").unwrap_or(("0", text));
    match (start.trim().parse(), end.trim().parse()) {
        (Ok(start), Ok(end)) if start < end => Ok(start..end),
        (Ok(_), Ok(_)) => Err(invalid("that is no seed at all; `A..B` leaves out B")),
        _ => Err(invalid("seeds are a count, such as `1000`, or a range, such as `1000..2000`")),
    }
}
