//! Rewrites the performance page's table and chart from saved results, and nothing else in it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::report::{Report, escaped};

const TABLE_START: &str = "<!-- table -->\n";
const TABLE_END: &str = "<!-- end of table -->";

const BARS: [(&str, &str); 3] =
    [("tidegate", "#0072b2"), ("wgpu", "#e69f00"), ("vulkano", "#999999")];
const WIDTH: f64 = 760.0;
const TOP: f64 = 76.0;
const ROW_HEIGHT: f64 = 44.0;
const BAR_HEIGHT: f64 = 12.0;
/// The axis runs over these powers of two.
const OCTAVES: std::ops::RangeInclusive<i32> = -3..=5;

/// Merges the `runs`, then writes the table into `page` and the chart beside it.
pub fn publish(runs: &[PathBuf], page: &Path) -> Result<()> {
    let named = |path: &Path| path.display().to_string();
    let read = |path: &Path| -> Result<Report> { Ok(serde_json::from_slice(&fs::read(path)?)?) };
    let runs = runs.iter().map(|path| read(path).with_context(|| named(path)));
    let report = Report::merged(runs.collect::<Result<_>>()?)?;
    let text = fs::read_to_string(page).with_context(|| named(page))?;
    let (before, after) = (text.split_once(TABLE_START))
        .and_then(|(before, rest)| Some((before, rest.split_once(TABLE_END)?.1)))
        .with_context(|| format!("{} lacks {TABLE_START:?} and {TABLE_END:?}", named(page)))?;
    let table = format!("Device: {}.\n\n{}", escaped(&report.device), report.table());
    fs::write(page.with_extension("svg"), chart(&report))?;
    Ok(fs::write(page, format!("{before}{TABLE_START}{table}{TABLE_END}{after}"))?)
}

fn x_of(ratio: f64) -> f64 {
    let (first, last) = (f64::from(*OCTAVES.start()), f64::from(*OCTAVES.end()));
    130.0 + (ratio.log2().clamp(first, last) - first) / (last - first) * (WIDTH - 180.0)
}

fn label(x: f64, y: f64, anchor: &str, text: &str) -> String {
    format!("<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}'>{}</text>\n", escaped(text))
}

fn bar(x: f64, y: f64, width: f64, colour: &str) -> String {
    let height = BAR_HEIGHT - 1.0;
    format!("<rect x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height}' fill='{colour}'/>\n")
}

/// Bars that start at hand-written Vulkan's time, on a logarithmic axis.
fn chart(report: &Report) -> String {
    let workloads = report.workloads().map(|figure| &figure.workload);
    let rows: Vec<_> = workloads.filter(|it| report.over_ash(it, "ash").is_some()).collect();
    let bottom = TOP + ROW_HEIGHT * rows.len() as f64;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{}' \
         font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n",
        bottom + 12.0
    );
    let title = format!("Time over hand-written Vulkan on {} (left is faster)", report.device);
    svg += &label(WIDTH / 2.0, 20.0, "middle", &title);
    for (x, (library, colour)) in [250.0, 350.0, 430.0].into_iter().zip(BARS) {
        svg += &(bar(x, 32.0, 12.0, colour) + &label(x + 17.0, 42.0, "start", library));
    }
    for octave in OCTAVES {
        let ratio = 2f64.powi(octave);
        let (x, colour) = (x_of(ratio), if octave == 0 { "#333333" } else { "#e4e4e4" });
        svg += &format!("<path d='M{x:.1} {}V{bottom}' stroke='{colour}'/>\n", TOP - 4.0);
        svg += &label(x, TOP - 10.0, "middle", &ratio.to_string());
    }
    for (row, workload) in (0..).zip(rows) {
        let top = TOP + ROW_HEIGHT * f64::from(row);
        svg += &label(10.0, top + 22.0, "start", workload);
        for (line, (library, colour)) in (0..).zip(BARS) {
            let Some(ratio) = report.over_ash(workload, library) else { continue };
            let (left, right) = (x_of(ratio.min(1.0)), x_of(ratio.max(1.0)));
            let y = top + BAR_HEIGHT * f64::from(line);
            svg += &bar(left, y, (right - left).max(2.0), colour);
            svg += &label(right + 5.0, y + 10.0, "start", &format!("{ratio:.2}"));
        }
    }
    svg + "</svg>\n"
}
