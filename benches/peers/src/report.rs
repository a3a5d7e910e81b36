//! Figures: their statistics, their JSON form and their table.

use serde::{Deserialize, Serialize};

/// The two units in which more is better.
pub const BANDWIDTH: &str = "GB/s";
pub const ARITHMETIC: &str = "TFLOP/s";
/// The columns of the table and the bars of the chart. Other contenders are variants of these.
pub const LIBRARIES: [&str; 4] = ["tidegate", "ash", "wgpu", "vulkano"];

/// One contender's result on one workload.
#[derive(Clone, Deserialize, Serialize)]
pub struct Figure {
    pub workload: String,
    pub implementation: String,
    pub median: f64,
    /// The distance between the quartiles, in the same unit.
    pub spread: f64,
    pub unit: String,
}

impl Figure {
    /// Sums up one sample or more.
    pub fn of(workload: &str, implementation: &str, unit: &str, mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let quantile = |share: f64| {
            let at = share * (samples.len() - 1) as f64;
            let (below, above) = (samples[at.floor() as usize], samples[at.ceil() as usize]);
            below + (above - below) * at.fract()
        };
        Self {
            workload: workload.into(),
            implementation: implementation.into(),
            median: quantile(0.5),
            spread: quantile(0.75) - quantile(0.25),
            unit: unit.into(),
        }
    }
}

/// What `--json` prints.
#[derive(Deserialize, Serialize)]
pub struct Report {
    pub device: String,
    pub results: Vec<Figure>,
}

impl Report {
    /// Joins runs on one device: the median and spread of each figure's medians.
    pub fn merged(mut runs: Vec<Self>) -> anyhow::Result<Self> {
        if runs.len() == 1 {
            return Ok(runs.remove(0));
        }
        let mut merged = Self { device: runs[0].device.clone(), results: Vec::new() };
        for run in &runs {
            anyhow::ensure!(
                run.device == merged.device,
                "{} and {} differ",
                merged.device,
                run.device
            );
            for Figure { workload, implementation, unit, .. } in &run.results {
                if merged.find(workload, implementation).is_none() {
                    let same = runs.iter().filter_map(|run| run.find(workload, implementation));
                    let medians = same.map(|figure| figure.median).collect();
                    merged.results.push(Figure::of(workload, implementation, unit, medians));
                }
            }
        }
        Ok(merged)
    }

    fn find(&self, workload: &str, implementation: &str) -> Option<&Figure> {
        self.results
            .iter()
            .find(|it| it.workload == workload && it.implementation == implementation)
    }

    /// The first figure of each workload.
    pub fn workloads(&self) -> impl Iterator<Item = &Figure> {
        let first = |figure: &&Figure| {
            let first = self.results.iter().find(|it| it.workload == figure.workload);
            first.is_some_and(|first| std::ptr::eq(first, *figure))
        };
        self.results.iter().filter(first)
    }

    /// A contender's time as a multiple of hand-written Vulkan's, where both were timed.
    pub fn over_ash(&self, workload: &str, implementation: &str) -> Option<f64> {
        let (figure, ash) = (self.find(workload, implementation)?, self.find(workload, "ash")?);
        match &*figure.unit {
            BANDWIDTH | ARITHMETIC => Some(ash.median / figure.median),
            "ns" | "us" | "ms" => Some(figure.median / ash.median),
            _ => None,
        }
    }

    /// All figures as a Markdown table, a row for each workload.
    pub fn table(&self) -> String {
        let mut table = format!(
            "| Workload | Unit | {} | tidegate's time over ash's | Variants |\n",
            LIBRARIES.join(" | ")
        );
        table += "|---|---|--:|--:|--:|--:|--:|---|\n";
        for Figure { workload, unit, .. } in self.workloads() {
            let median = |library| self.find(workload, library).map(|it| rounded(it.median));
            let variants: Vec<_> = (self.results.iter())
                .filter(|it| it.workload == *workload && !LIBRARIES.contains(&&*it.implementation))
                .map(|it| format!("{} {}", escaped(&it.implementation), rounded(it.median)))
                .collect();
            table += &format!(
                "| {} | {} | {} | {} | {} |\n",
                escaped(workload),
                escaped(unit),
                LIBRARIES.map(|library| median(library).unwrap_or_default()).join(" | "),
                self.over_ash(workload, "tidegate")
                    .map(|it| format!("{it:.2}"))
                    .unwrap_or_default(),
                variants.join("; "),
            );
        }
        table
    }
}

/// Three significant digits, or all those before the point.
pub fn rounded(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().take_while(|&&bound| value.abs() < bound).count();
    if value == 0.0 { "0".into() } else { format!("{value:.decimals$}") }
}

/// Text that means itself in both Markdown and SVG.
pub fn escaped(text: &str) -> String {
    let plain = |it: char| it.is_alphanumeric() || " -/(),.".contains(it);
    let escape = |it| if plain(it) { it.to_string() } else { format!("&#{};", it as u32) };
    text.chars().filter(|it| !it.is_control()).map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(tidegate: f64) -> Report {
        let figure = |name, value| Figure::of("a|b", name, BANDWIDTH, vec![value]);
        let results =
            vec![figure("tidegate", tidegate), figure("ash", 10.0), figure("ash-whole", 0.5)];
        Report { device: "gpu".into(), results }
    }

    #[test]
    fn median_and_spread_ignore_an_outlier() {
        let figure = Figure::of("w", "i", "us", vec![4.0, 1000.0, 1.0, 3.0, 2.0]);
        assert_eq!((figure.median, figure.spread), (3.0, 2.0));
    }

    #[test]
    fn merged_runs_give_the_median_and_bandwidth_is_compared_as_time() {
        let table = Report::merged(vec![run(1.0), run(50.0), run(5.0)]).unwrap().table();
        let row = "| a&#124;b | GB/s | 5.00 | 10.0 |  |  | 2.00 | ash-whole 0.500 |";
        assert_eq!(table.lines().skip(2).collect::<Vec<_>>(), [row]);
    }

    #[test]
    fn runs_on_different_devices_are_not_merged() {
        assert!(
            Report::merged(vec![run(1.0), Report { device: "other".into(), ..run(1.0) }]).is_err()
        );
    }
}
