//! The seeds, profiles and replay that a check's settings and the environment ask for. No setting is
//! dropped in silence: two that conflict are refused.

use alloc::{format, string::String, vec, vec::Vec};
use core::ops::{Range, RangeInclusive};

use super::replay::{Run, parse_seeds};
use super::{Check, Failure, Search};
use crate::text::Printable;
use crate::{Profile, Schedule};

pub(super) const NO_RUN: &str = "it has no seed, no profile or a limit of 0 runs";

fn conflict(setting: &str, method: &str) -> Failure {
    Failure::settings(format_args!("its simulator and `{method}` both set the {setting}; drop one"))
}

impl Check {
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let value = std::env::var_os(name).filter(|it| self.reads_environment && !it.is_empty());
        value.map(|value| value.to_string_lossy().into_owned())
    }

    pub(super) fn planned_profiles(
        &self,
        usual: fn() -> Vec<Profile>,
    ) -> Result<Vec<Profile>, Failure> {
        let profiles = match (&self.profiles, self.simulator.given.profile) {
            (Some(_), true) => return Err(conflict("profile", "profiles")),
            (Some(profiles), false) => profiles.clone(),
            (None, true) => vec![Profile::clone(&self.simulator.profile)],
            (None, false) => usual(),
        };
        for (index, Profile { name, .. }) in profiles.iter().enumerate() {
            if profiles[..index].iter().any(|other| other.name.trim() == name.trim()) {
                return Err(Failure::settings(format_args!(
                    "two profiles are named `{}`, and a replay could not tell them apart",
                    name.printable()
                )));
            }
        }
        Ok(profiles)
    }

    pub(super) fn planned_seeds(&self) -> Result<RangeInclusive<u64>, Failure> {
        let Range { start, end } = match (&self.seeds, self.variable("TIDEGATE_SEEDS"), self.search)
        {
            (Some(_), ..) if self.simulator.given.seed => return Err(conflict("seed", "seeds")),
            _ if self.simulator.given.seed => return Ok(self.simulator.seed..=self.simulator.seed),
            (Some(seeds), ..) => seeds.clone(),
            (_, Some(text), _) => parse_seeds(&text).map_err(|error| {
                Failure::settings(format_args!("TIDEGATE_SEEDS={text:?}: {error}"))
            })?,
            (.., search) if search.multiplies_runs() => 0..1,
            _ => 0..100,
        };
        Ok(start..=end.checked_sub(1).ok_or_else(|| Failure::settings(NO_RUN))?)
    }

    /// The schedule of the first run for `seed`, in a program of about `choices` choices.
    pub(super) fn planned_schedule(&self, seed: u64, choices: u64) -> Result<Schedule, Failure> {
        match (self.simulator.given.schedule, self.search) {
            (false, search) => Ok(search.schedule(seed, choices)),
            (true, Search::Mixed | Search::Faults | Search::DeviceLoss) => {
                Ok(self.simulator.schedule.clone())
            }
            (true, _) => Err(conflict("schedule", "search")),
        }
    }

    /// The one run to make. The variable reaches every check of a test, also those it is not meant for.
    pub(super) fn planned_replay(&self, profiles: &[Profile]) -> Result<Option<Run>, Failure> {
        if let Some(text) = self.variable("TIDEGATE_REPLAY") {
            match Run::parse(&text, profiles).map_err(Failure::settings)? {
                Some(run) => return Ok(Some(run)),
                None => std::eprintln!(
                    "tidegate: this check lacks the profile of TIDEGATE_REPLAY, and runs as usual"
                ),
            }
        }
        let Some(text) = &self.replay else { return Ok(None) };
        let lacking = || format!("it lacks the profile of {text:?}");
        let run = Run::parse(text, profiles).and_then(|run| run.ok_or_else(lacking));
        run.map(Some).map_err(Failure::settings)
    }
}
