//! tidegate alone: whether streams overlap, and whether priorities take effect on one queue.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::{Result, ensure};
use tidegate::{Context, Dispatch, Limits, Stream, StreamDesc, Vulkan};
use tidegate_llm::graph::{Graph, Place, Shader};

use super::memory::{pattern, saxpy_graph, saxpy_input, saxpy_result};
use crate::measure::{Bench, seconds};
use crate::peer::{Gpu, resident};
use crate::report::Figure;

pub static SPIN: Shader = tidegate_llm::shader!("spin", writes = 1);
pub const SPIN_ROUNDS: u32 = 10_000;
const MAX_GROUPS: u32 = 65_535;

/// What `SPIN` makes of a zero in this many rounds.
pub fn spun(rounds: usize) -> u32 {
    (0..rounds).fold(0, |value, _| value.wrapping_mul(1_664_525).wrapping_add((value >> 13) + 1))
}

/// An upload from mapped memory on one stream, beside kernels of the same length on another.
pub fn overlap(bench: &mut Bench) -> Result<()> {
    let (x, bytes) = (saxpy_input(bench), pattern(bench));
    let mut graph = saxpy_graph(&x, 1);
    let (from, to) = (graph.filled(&bytes), graph.zeros(Place::Device, bytes.len() / 4));
    graph.tensors[from].place = Place::Upload;
    let mut gpu = bench.adapter.context(Limits::DESKTOP)?;
    let loaded = resident(&mut gpu, &graph)?;
    let (copier, computer) =
        (gpu.create_stream(StreamDesc::new())?, gpu.create_stream(StreamDesc::new())?);

    let state = RefCell::new((gpu, 0));
    let millis = |&mut (uploads, passes): &mut (bool, usize)| -> Result<f64> {
        let (gpu, all_passes) = &mut *state.borrow_mut();
        *all_passes += passes;
        let time = seconds(|| {
            if uploads {
                gpu.on(copier).copy(loaded.buffers[from], loaded.buffers[to])?;
            }
            for _ in 0..passes {
                loaded.dispatch(&graph.steps[0], |it| gpu.on(computer).dispatch(it))?;
            }
            Ok(gpu.synchronize()?)
        });
        Ok(1e3 * time?)
    };
    millis(&mut (true, 8))?;
    let passes =
        (8.0 * millis(&mut (true, 0))? / millis(&mut (false, 8))?).round().max(1.0) as usize;
    let contenders = vec![
        ("tidegate", (true, passes)),
        ("tidegate-upload", (true, 0)),
        ("tidegate-kernels", (false, passes)),
    ];
    bench.compare("ms", contenders, millis, |_, _| {
        let (gpu, all_passes) = &mut *state.borrow_mut();
        let mut stream = gpu.on(Stream::DEFAULT);
        ensure!(stream.read_vec::<u8>(loaded.buffers[to])? == bytes, "the upload is wrong");
        ensure!(
            stream.read_vec::<f32>(loaded.buffers[1])? == saxpy_result(&x, *all_passes),
            "the sums are wrong"
        );
        Ok(())
    })
}

/// The wait for an urgent dispatch behind a second or more of 1 ms kernels, on one queue.
pub fn urgent(bench: &mut Bench) -> Result<()> {
    let backend = Vulkan::options().adapter_name(&bench.adapter.name).single_queue(true).open()?;
    let mut gpu = Context::new(backend, Limits::DESKTOP)?;
    let mut graph = Graph::default();
    let tensors = [64 * MAX_GROUPS as usize, 64].map(|words| graph.zeros(Place::Device, words));
    graph.step(&SPIN, 1, &tensors[1..], &[1]);
    let loaded = resident(&mut gpu, &graph)?;
    let [slow, quick] = tensors.map(|tensor| loaded.buffers[tensor]);
    let (backlog, urgent) =
        (gpu.create_stream(StreamDesc::new())?, gpu.create_stream(StreamDesc::new().priority(-1))?);

    let spin = |gpu: &mut Gpu, groups, count| -> Result<()> {
        let mut dispatch = Dispatch::new(loaded.kernels[0], [groups, 1, 1]);
        dispatch.bind(0, slow).push(&SPIN_ROUNDS).cost(Duration::from_millis(1));
        Ok((0..count).try_for_each(|_| gpu.on(backlog).dispatch(&dispatch).map(drop))?)
    };
    // Time is not proportional to a small grid, so close in on 1 ms in several steps.
    let mut groups = 1;
    for _ in 0..8 {
        let time = seconds(|| spin(&mut gpu, groups, 4).and_then(|()| Ok(gpu.synchronize()?)))?;
        groups = ((f64::from(groups) * 4e-3 / time).ceil() as u32).min(MAX_GROUPS);
    }
    gpu.on(backlog).fill(slow, 0)?;

    // The backlog shrinks while the samples are taken.
    let (count, mut waits) = (bench.size(1000, 20) + 10 * bench.rounds, Vec::new());
    let whole = seconds(|| {
        spin(&mut gpu, groups, count)?;
        for _ in 0..bench.rounds {
            gpu.flush()?;
            let mut stream = gpu.on(urgent);
            waits.push(
                1e3 * seconds(|| {
                    loaded.dispatch(&graph.steps[0], |it| stream.dispatch(it))?;
                    Ok(stream.synchronize()?)
                })?,
            );
        }
        ensure!(!gpu.on(backlog).is_idle()?, "the backlog finished before the urgent work");
        Ok(gpu.synchronize()?)
    })?;
    for (buffer, rounds) in [(slow, count * SPIN_ROUNDS as usize), (quick, bench.rounds)] {
        let found: Vec<u32> = gpu.on(urgent).read_vec(buffer.slice(..256))?;
        ensure!(found == [spun(rounds); 64], "a kernel's result is wrong");
    }
    let worst = vec![waits.iter().copied().fold(0.0, f64::max)];
    for (name, samples) in
        [("tidegate", waits), ("tidegate-worst", worst), ("tidegate-backlog", vec![1e3 * whole])]
    {
        bench.figures.push(Figure::of(bench.workload, name, "ms", samples));
    }
    Ok(())
}
