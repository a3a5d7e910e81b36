//! The findings of one device. It keeps a bounded number of them, counts those that are allowed, and
//! turns new ones into the error of the next wait.

use alloc::string::{String, ToString};
use alloc::{collections::BTreeMap, sync::Arc, vec::Vec};
use core::fmt;
use tidegate_core::{Error, ErrorKind, Result};

use crate::allowance::Allowance;
use crate::choice::Schedule;
use crate::finding::{Finding, Site, lasting};

/// Distinct findings that a device keeps. Later ones still fail a wait.
const MAX_KEPT: usize = 64;

pub(crate) struct Findings {
    pub seed: u64,
    pub profile: String,
    pub schedule: Schedule,
    allowances: Arc<Vec<Allowance>>,
    /// How many findings each allowance has covered.
    pub allowed: BTreeMap<Allowance, u64>,
    /// Each finding, with its error once it has failed a wait, so that repeats cost no memory.
    kept: Vec<(Finding, Option<Error>)>,
    /// The first finding since the last verdict, and how many there were.
    undelivered: Option<(usize, u64)>,
}

impl Findings {
    pub fn new(
        seed: u64,
        profile: String,
        schedule: Schedule,
        allowances: Arc<Vec<Allowance>>,
    ) -> Self {
        let (allowed, kept) = Default::default();
        Self { seed, profile, schedule, allowances, allowed, kept, undelivered: None }
    }

    /// Ties `finding` to this run.
    pub fn stamp(&self, finding: Finding) -> Finding {
        let (profile, schedule) = (self.profile.clone(), self.schedule.clone());
        Finding { seed: self.seed, profile, schedule, ..finding }
    }

    pub fn report(&mut self, finding: Finding) {
        if let Some(allowance) = self.allowances.iter().find(|it| it.covers(&finding)) {
            *self.allowed.entry(allowance.clone()).or_default() += 1;
            return;
        }
        let place = |site: &Site| (site.label, site.location, site.foreign);
        let repeats = |(kept, _): &(Finding, _)| {
            kept.message == finding.message
                && kept.sites.iter().map(place).eq(finding.sites.iter().map(place))
        };
        let index = self.kept.iter().position(repeats).unwrap_or(self.kept.len());
        if index == self.kept.len() && index < MAX_KEPT {
            self.kept.push((self.stamp(finding), None));
        }
        self.undelivered.get_or_insert((index, 0)).1 += 1;
    }

    /// Fails if anything was found since the last verdict.
    pub fn verdict(&mut self) -> Result<()> {
        let Some((first, count)) = self.undelivered.take() else { return Ok(()) };
        let Some((finding, error)) = self.kept.get_mut(first) else {
            let text = "the simulator found more than {allowed} faults; a Probe lists the first";
            return Err(Error::new(ErrorKind::Finding, text).with_amounts(count, MAX_KEPT as u64));
        };
        let template =
            if count == 1 { "{name}" } else { "{name}\n  the first of {asked} findings" };
        let name = error.map_or_else(|| lasting(finding.to_string()), |error| error.name());
        Err(*error.insert(
            Error::new(ErrorKind::Finding, template).with_name(name).with_amounts(count, 0),
        ))
    }

    /// Reports a fault that also ends the call at hand, and returns that call's error.
    pub fn refuse(&mut self, finding: Finding) -> Error {
        self.report(finding);
        let allowed = Error::new(ErrorKind::Invalid, "the call breaks the contract of `Backend`");
        self.verdict().err().unwrap_or(allowed)
    }

    /// Refuses a call that breaks the trait's contract.
    pub fn breach(&mut self, call: &str, rule: impl fmt::Display) -> Error {
        self.refuse(Finding::breach(call, rule))
    }

    pub fn all(&self) -> impl Iterator<Item = &Finding> {
        self.kept.iter().map(|(finding, _)| finding)
    }
}
