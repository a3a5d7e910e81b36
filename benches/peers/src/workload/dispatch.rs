//! Workloads of one-group dispatches, where scheduling is all the cost.
//! The CPU repeats every dispatch afterwards, and all outputs must match.

use anyhow::{Result, ensure};
use tidegate_llm::graph::{Graph, Place, Shader};

use crate::host::allocations;
use crate::measure::{Bench, Variant, micros_each, seconds};
use crate::peer::{Job, Style};
use crate::report::LIBRARIES;

static MIX: Shader = tidegate_llm::shader!("mix", writes = 1);
/// Words in each binding of `MIX`.
pub const WORDS: usize = 64;
const INPUTS: usize = 16;
const OUTPUTS: usize = 64;

/// `count` dispatches that cycle over the outputs, staying `chain` times on each.
pub fn mixes(count: usize, chain: usize) -> Graph<'static> {
    let mut graph = Graph::default();
    for input in 0..INPUTS {
        let word = |index| ((input * WORDS + index) as u32).wrapping_mul(0x9e37_79b9).to_le_bytes();
        graph.filled((0..WORDS).flat_map(word).collect::<Vec<_>>());
    }
    let outputs = [(); OUTPUTS].map(|()| graph.zeros(Place::Device, WORDS));
    for index in 0..count {
        graph.step(&MIX, 1, &[index % 8, 8 + index / 8 % 8, outputs[index / chain % OUTPUTS]], &[]);
    }
    graph
}

/// Checks that every tensor is what `runs` runs of a graph of `MIX` steps leave.
pub fn check_mixes(job: &mut dyn Job, graph: &Graph, runs: usize) -> Result<()> {
    let first =
        |contents: Option<&[u8]>| contents.map_or([0u32; WORDS], bytemuck::pod_read_unaligned);
    let mut tensors: Vec<_> =
        graph.tensors.iter().map(|it| first(it.contents.as_deref())).collect();
    for step in (0..runs).flat_map(|_| &graph.steps) {
        let [a, b, state] = [0, 1, 2].map(|binding| tensors[step.tensors[binding]]);
        tensors[step.tensors[2]] =
            std::array::from_fn(|i| state[i].wrapping_mul(3).wrapping_add(a[i] ^ b[i]));
    }
    for (index, expected) in tensors.iter().enumerate() {
        let mut found = [0u32; WORDS];
        job.read(index, bytemuck::cast_slice_mut(&mut found))?;
        ensure!(found == *expected, "buffer {index} holds {found:?}, not {expected:?}");
    }
    Ok(())
}

pub fn everyone(style: Style) -> Vec<Variant> {
    LIBRARIES.map(|library| (library, style)).to_vec()
}

/// Compares the variants by `sample`, which runs the graph `runs` times.
fn compare(
    bench: &mut Bench,
    unit: &str,
    graph: &Graph,
    variants: &[Variant],
    runs: usize,
    sample: impl Fn(&mut dyn Job) -> Result<f64>,
) -> Result<()> {
    let jobs = bench.load(graph, variants)?;
    bench.compare(
        unit,
        jobs,
        |job| sample(&mut **job),
        |job, samples| check_mixes(&mut **job, graph, samples * runs),
    )
}

fn per_dispatch(bench: &mut Bench, graph: &Graph, variants: &[Variant]) -> Result<()> {
    compare(bench, "us", graph, variants, 1, |job| micros_each(graph.steps.len(), || job.run()))
}

fn per_run(bench: &mut Bench, graph: &Graph, variants: &[Variant], runs: usize) -> Result<()> {
    compare(bench, "us", graph, variants, runs, |job| {
        micros_each(runs, || (0..runs).try_for_each(|_| job.run()))
    })
}

pub fn independent(bench: &Bench) -> Graph<'static> {
    mixes(bench.size(10_000, 300), 1)
}

pub fn fresh(bench: &mut Bench) -> Result<()> {
    per_dispatch(bench, &independent(bench), &everyone(Style::FRESH))
}

pub fn cached(bench: &mut Bench) -> Result<()> {
    per_dispatch(bench, &independent(bench), &everyone(Style::CACHED))
}

pub fn chain(bench: &mut Bench) -> Result<()> {
    per_dispatch(bench, &mixes(bench.size(10_000, 300), usize::MAX), &everyone(Style::CACHED))
}

pub fn chains(bench: &mut Bench) -> Result<()> {
    let sorted = Style { sorted: true, ..Style::CACHED };
    let variants = [everyone(Style::CACHED), vec![("ash-sorted", sorted), ("wgpu-sorted", sorted)]];
    per_dispatch(bench, &mixes(8 * bench.size(1280, 40), 8), &variants.concat())
}

pub fn round_trip(bench: &mut Bench) -> Result<()> {
    let blocking = Style { blocking: true, ..Style::CACHED };
    let mut variants = everyone(Style::CACHED);
    variants.extend(["ash-blocking", "wgpu-blocking", "vulkano-blocking"].map(|it| (it, blocking)));
    per_run(bench, &mixes(1, 1), &variants, bench.size(200, 5))
}

pub fn replay(bench: &mut Bench) -> Result<()> {
    per_run(bench, &mixes(100, usize::MAX), &everyone(Style::RECORDED), bench.size(50, 2))
}

/// The part of `replay` that the calling thread cannot spend on something else.
pub fn replay_host(bench: &mut Bench) -> Result<()> {
    let runs = bench.size(50, 2);
    compare(bench, "us", &mixes(100, usize::MAX), &everyone(Style::RECORDED), runs, |job| {
        let mut total = 0.0;
        for _ in 0..runs {
            total += seconds(|| job.submit())?;
            job.wait()?;
        }
        Ok(total * 1e6 / runs as f64)
    })
}

/// Heap allocations for each dispatch of `fresh`.
pub fn heap(bench: &mut Bench) -> Result<()> {
    let graph = independent(bench);
    compare(bench, "allocations", &graph, &everyone(Style::FRESH), 1, |job| {
        let before = allocations();
        job.run()?;
        Ok((allocations() - before) as f64 / graph.steps.len() as f64)
    })
}

#[test]
fn the_check_notices_a_lost_run_and_a_wrong_order() {
    let adapter = crate::peer::Adapter::find("").unwrap();
    let mut graph = mixes(16, 8);
    for (_, peer) in crate::peer::open(&adapter, |_| true).unwrap() {
        let mut job = peer.load(&graph, Style::FRESH).unwrap();
        job.run().unwrap();
        check_mixes(&mut *job, &graph, 1).unwrap();
        check_mixes(&mut *job, &graph, 2).unwrap_err();
        graph.steps.swap(2, 3);
        check_mixes(&mut *job, &graph, 1).unwrap_err();
    }
}
