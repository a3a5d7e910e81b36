//! Decoding with the language model example's kernels, on random weights of SmolLM2-135M's shape.
//! Each contender's logits and choices must agree with the CPU's.

use anyhow::{Result, ensure};
use tidegate_llm::decoder::{Decoder, Projections};
use tidegate_llm::model::{Config, Model};
use tidegate_llm::reference;

use crate::measure::{Bench, micros_each};
use crate::peer::{Job, Style};

const CHECKED_TOKENS: [u32; 3] = [5, 61, 17];

pub fn separate(bench: &mut Bench) -> Result<()> {
    decode(bench, Projections::Separate)
}

pub fn fused(bench: &mut Bench) -> Result<()> {
    decode(bench, Projections::Fused)
}

fn decode(bench: &mut Bench, projections: Projections) -> Result<()> {
    let model = Model::random(bench.size(Config::SMOL, Config::TINY), 1)?;
    let positions = bench.size(32, 4);
    let decoder = Decoder::new(&model, positions, projections)?;
    let mut variants = vec![
        ("tidegate", Style::RECORDED),
        ("ash", Style { barrier_each: true, ..Style::RECORDED }),
        ("wgpu", Style::RECORDED),
    ];
    if projections == Projections::Separate {
        variants.push(("ash-fewest-barriers", Style::RECORDED));
    }
    let jobs = bench.load(&decoder.graph, &variants)?;
    let expected = reference::logits(&model, &CHECKED_TOKENS);
    let generate = |job: &mut dyn Job| {
        (0..positions).try_fold(0, |token, position| next(job, &decoder, token, position)).map(drop)
    };
    bench.compare(
        "us",
        jobs,
        |job| micros_each(positions as usize, || generate(&mut **job)),
        |job, _| check(&mut **job, &decoder, &expected),
    )
}

fn next(job: &mut dyn Job, decoder: &Decoder, token: u32, position: u32) -> Result<u32> {
    job.write(decoder.request, bytemuck::bytes_of(&[token, position]))?;
    job.submit()?;
    let mut choice = 0;
    job.read(decoder.choice, bytemuck::bytes_of_mut(&mut choice))?;
    Ok(choice)
}

fn check(job: &mut dyn Job, decoder: &Decoder, expected: &[Vec<f32>]) -> Result<()> {
    for ((position, token), expected) in (0..).zip(CHECKED_TOKENS).zip(expected) {
        let choice = next(job, decoder, token, position)?;
        let mut logits = vec![0f32; expected.len()];
        job.read(decoder.logits, bytemuck::cast_slice_mut(&mut logits))?;
        ensure!(reference::agree(&logits, expected), "the logits at position {position} are wrong");
        let best = logits.iter().copied().reduce(f32::max);
        ensure!(
            logits.get(choice as usize).copied() == best,
            "token {choice} is not the likeliest"
        );
    }
    Ok(())
}
