//! Gathers what the driver saw, from the report file that it keeps for each process.

use crate::files::has_extension;
use crate::findings::add_allowed;
use crate::report::{About, Report, Result, bad_input};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use tidegate::sim::Allowance;

#[derive(Default)]
pub struct Seen {
    pub findings: Vec<Value>,
    allowed: BTreeMap<Allowance, u64>,
    /// How many were opened.
    pub devices: u64,
    /// The most of any process.
    pub fallible_calls: u64,
}

impl Seen {
    pub fn read(folder: &Path) -> Result<Self> {
        let paths =
            fs::read_dir(folder).and_then(|files| files.map(|file| Ok(file?.path())).collect());
        let paths: BTreeSet<_> = paths.in_file(folder)?;
        let mut all = Self::default();
        for path in paths.iter().filter(|path| has_extension(path, "json")) {
            let json: Value = serde_json::from_slice(&fs::read(path).in_file(path)?)
                .map_err(bad_input)
                .in_file(path)?;
            let (list, number) = (
                |key| json[key].as_array().into_iter().flatten(),
                |it: &Value| it.as_u64().unwrap_or(0),
            );
            let allowed =
                |it: &Value| Some((it["allowance"].as_str()?.parse().ok()?, number(&it["count"])));
            all.add(Self {
                findings: list("findings").cloned().collect(),
                allowed: list("allowances").filter_map(allowed).collect(),
                devices: number(&json["devices"]),
                fallible_calls: number(&json["fallible_calls"]),
            });
        }
        Ok(all)
    }

    pub fn add(&mut self, other: Self) {
        self.findings.extend(other.findings);
        other
            .allowed
            .into_iter()
            .for_each(|(it, count)| *self.allowed.entry(it).or_default() += count);
        self.devices += other.devices;
        self.fallible_calls = self.fallible_calls.max(other.fallible_calls);
    }

    /// The JSON of the findings. What was allowed is also told on standard error.
    pub fn report(&self) -> Value {
        let mut report = Report::success(
            String::new(),
            json!({ "findings": self.findings, "devices": self.devices }),
        );
        add_allowed(&mut report, &self.allowed);
        report.json
    }

    /// A list that covers the findings, and all that the `given` allowances do.
    pub fn allowances(&self, given: &[Allowance]) -> String {
        let found =
            self.findings.iter().filter_map(|it| it["allowance"].as_str().map(String::from));
        let all: BTreeSet<_> = given.iter().map(ToString::to_string).chain(found).collect();
        all.into_iter().map(|line| line + "\n").collect()
    }
}
