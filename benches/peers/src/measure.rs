//! The method: contenders take turns in one process, and a figure counts only once that
//! contender's output has been checked.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tidegate_llm::graph::Graph;

use crate::peer::{Adapter, Job, Peer, Style};
use crate::report::Figure;

/// How long a contender runs untimed before each sample. On an H100, work soon after a switch from
/// another library's context met stalls of about 3 ms.
const SETTLE: Duration = Duration::from_millis(30);

/// A name in the results, and how the library that the name starts with is used.
pub type Variant = (&'static str, Style);

/// The open libraries, the size of the run, and the figures so far.
pub struct Bench<'a> {
    pub adapter: &'a Adapter,
    pub peers: &'a [(&'static str, Box<dyn Peer>)],
    pub quick: bool,
    pub rounds: usize,
    pub workload: &'static str,
    pub figures: Vec<Figure>,
}

impl<'a> Bench<'a> {
    /// One of two sizes.
    pub fn size<T>(&self, full: T, quick: T) -> T {
        if self.quick { quick } else { full }
    }

    /// The open library that a contender's name starts with.
    pub fn peer(&self, contender: &str) -> Option<&'a dyn Peer> {
        let found = self.peers.iter().find(|(library, _)| contender.starts_with(library));
        found.map(|(_, peer)| &**peer)
    }

    /// Loads `graph` for each variant whose library is open.
    pub fn load(
        &self,
        graph: &Graph,
        variants: &[Variant],
    ) -> Result<Vec<(&'static str, Box<dyn Job + 'a>)>> {
        let load = |&(name, style): &Variant| {
            Some(self.peer(name)?.load(graph, style).context(name).map(|job| (name, job)))
        };
        variants.iter().filter_map(load).collect()
    }

    /// Samples the contenders in turn, then checks each, told how often it was sampled.
    pub fn compare<T>(
        &mut self,
        unit: &str,
        mut contenders: Vec<(&'static str, T)>,
        mut sample: impl FnMut(&mut T) -> Result<f64>,
        mut check: impl FnMut(&mut T, usize) -> Result<()>,
    ) -> Result<()> {
        let count = contenders.len();
        let settle = self.size(SETTLE, Duration::ZERO);
        let mut samples = vec![(Vec::new(), 0); count];
        for round in 0..self.rounds {
            for turn in (0..count).map(|turn| (turn + round) % count) {
                let ((name, contender), (kept, taken)) =
                    (&mut contenders[turn], &mut samples[turn]);
                let (start, mut settled) = (Instant::now(), false);
                while !settled {
                    sample(contender).context(*name)?;
                    (*taken, settled) = (*taken + 1, start.elapsed() >= settle);
                }
                kept.push(sample(contender).context(*name)?);
                *taken += 1;
            }
        }
        for ((name, contender), (samples, taken)) in contenders.iter_mut().zip(samples) {
            check(contender, taken).context(*name)?;
            self.figures.push(Figure::of(self.workload, name, unit, samples));
        }
        Ok(())
    }
}

/// How many seconds `work` takes.
pub fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// Microseconds for each of the `count` things that `work` does.
pub fn micros_each(count: usize, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    Ok(seconds(work)? * 1e6 / count as f64)
}
