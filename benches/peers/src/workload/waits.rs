//! Waits for 4 ms of work: how late each returns, and how much of a core it takes meanwhile.

use anyhow::{Result, ensure};
use tidegate_llm::graph::{Graph, Place};

use super::streams::{SPIN, SPIN_ROUNDS, spun};
use crate::host::cpu_seconds;
use crate::measure::{Bench, Variant, micros_each, seconds};
use crate::peer::{Job, Style};

const WORK_SECONDS: f64 = 4e-3;
const VARIANTS: [Variant; 3] = [
    ("tidegate", Style::CACHED),
    ("ash", Style::CACHED),
    ("ash-blocking", Style { blocking: true, ..Style::CACHED }),
];

fn one_dispatch(rounds: u32) -> Graph<'static> {
    let mut graph = Graph::default();
    let state = graph.zeros(Place::Device, 64);
    graph.step(&SPIN, 1, &[state], &[rounds]);
    graph
}

/// The rounds that take `WORK_SECONDS`. Lavapipe ends long loops early, so it gets a short one.
fn rounds(bench: &Bench) -> Result<u32> {
    let mut rounds = SPIN_ROUNDS;
    for _ in 0..if bench.adapter.software { 0 } else { 3 } {
        let Some((_, mut job)) = bench.load(&one_dispatch(rounds), &VARIANTS)?.pop() else { break };
        let times = (0..8).map(|_| seconds(|| job.run())).collect::<Result<Vec<_>>>()?;
        let least = times.into_iter().fold(f64::MAX, f64::min);
        rounds = (f64::from(rounds) * WORK_SECONDS / least) as u32;
    }
    Ok(rounds)
}

/// Compares the variants by `measure`, which is given `runs` runs to make.
fn compare(
    bench: &mut Bench,
    unit: &str,
    runs: usize,
    measure: impl Fn(&mut dyn FnMut() -> Result<()>) -> Result<f64>,
) -> Result<()> {
    let rounds = rounds(bench)?;
    let jobs = bench.load(&one_dispatch(rounds), &VARIANTS)?;
    let check = |job: &mut Box<dyn Job + '_>, samples| {
        let mut found = [0u32; 64];
        job.read(0, bytemuck::cast_slice_mut(&mut found))?;
        ensure!(found == [spun(samples * runs * rounds as usize); 64], "the result is wrong");
        Ok(())
    };
    bench.compare(unit, jobs, |job| measure(&mut || (0..runs).try_for_each(|_| job.run())), check)
}

pub fn long_wait(bench: &mut Bench) -> Result<()> {
    let runs = bench.size(10, 2);
    compare(bench, "us", runs, |all| micros_each(runs, all))
}

/// A sample is long, since some systems count CPU time in ticks of 10 ms.
pub fn long_wait_cpu(bench: &mut Bench) -> Result<()> {
    compare(bench, "percent of a core", bench.size(100, 2), |all| {
        let before = cpu_seconds()?;
        let time = seconds(all)?;
        Ok(100.0 * (cpu_seconds()? - before) / time)
    })
}
