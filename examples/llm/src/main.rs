//! The command line: picks a model and a device, and streams the answer to standard output.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::{Parser, ValueEnum};
use tidegate::{AnyBackend, Context, ErrorKind, Limits, Sim, Vulkan};
use tidegate_llm::decoder::Projections;
use tidegate_llm::engine::Engine;
use tidegate_llm::model::{Config, Model};

/// Answers a prompt with SmolLM2-135M-Instruct, which is downloaded on first use (270 MB).
#[derive(Parser)]
#[command(name = "llm")]
struct Options {
    /// What the user says
    prompt: String,
    /// The most tokens to generate
    #[arg(long, default_value_t = 256, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    tokens: u32,
    /// Where to run; auto takes a Vulkan device if there is one, else the simulator
    #[arg(long, value_enum, default_value_t = Choice::Auto)]
    backend: Choice,
    /// A Llama-style model's folder, with bfloat16 weights, in place of the download
    #[arg(long, value_name = "FOLDER", conflicts_with = "random_weights")]
    model: Option<PathBuf>,
    /// Use a seeded model: tiny (the default), 135m, or LAYERS,HIDDEN,INTERMEDIATE,HEADS,KEY_HEADS,VOCABULARY.
    /// Each byte of the prompt is a token, and the answer is token numbers
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "tiny")]
    random_weights: Option<Config>,
    /// The seed of the random weights and of --backend sim
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Fuse Q, K and V into one dispatch, and gate and up into another
    #[arg(long)]
    fused: bool,
    /// Print token numbers instead of text
    #[arg(long)]
    ids: bool,
    /// Write a timeline of the answer's dispatches, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Choice {
    Auto,
    Vulkan,
    Sim,
}

fn parse_size(text: &str) -> Result<Config> {
    let sizes: Result<Vec<u32>, _> = text.split(',').map(|size| size.trim().parse()).collect();
    match (&*text.to_lowercase(), sizes.as_deref()) {
        ("tiny", _) => Ok(Config::TINY),
        ("135m", _) => Ok(Config::SMOL),
        (_, Ok(&[layers, hidden, intermediate, heads, key_heads, vocabulary])) => Ok(Config {
            num_hidden_layers: layers,
            hidden_size: hidden,
            intermediate_size: intermediate,
            num_attention_heads: heads,
            num_key_value_heads: key_heads,
            vocab_size: vocabulary,
            ..Config::SMOL
        }),
        _ => Err(anyhow!("expected tiny, 135m, or six numbers such as 4,64,128,4,2,256")),
    }
}

fn main() -> ExitCode {
    let Err(error) = run(&Options::parse()) else { return ExitCode::SUCCESS };
    if error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|it| it.kind() == std::io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error:#}");
    ExitCode::from(match error.downcast_ref().map(tidegate::Error::kind) {
        Some(ErrorKind::Finding) => 1,
        Some(_) => 3,
        None => 2,
    })
}

fn numeral(token: u32) -> Result<String> {
    Ok(format!("{token} "))
}

fn run(options: &Options) -> Result<()> {
    ensure!(!options.prompt.is_empty(), "the prompt is empty");
    let backend = match options.backend {
        Choice::Auto => AnyBackend::auto()?,
        Choice::Vulkan => Vulkan::open()?.into(),
        Choice::Sim => Sim::seeded(options.seed).into(),
    };
    eprintln!("Running on {backend}");
    let mut gpu = Context::new(backend, Limits::DESKTOP)?;
    let Some(config) = options.random_weights else { return chat(options, &mut gpu) };
    let model = Model::random(config, options.seed)?;
    let prompt: Vec<_> =
        options.prompt.bytes().map(|byte| u32::from(byte) % config.vocab_size).collect();
    answer(options, &mut gpu, &model, &prompt, None, &mut numeral)
}

#[cfg(feature = "hub")]
fn chat(options: &Options, gpu: &mut Context<AnyBackend>) -> Result<()> {
    use tidegate_llm::hub;
    let folder = options.model.clone().map_or_else(hub::download, Ok)?;
    let (model, chat) = (hub::load_model(&folder)?, hub::Chat::load(&folder)?);
    let spell: &mut dyn FnMut(u32) -> Result<String> =
        if options.ids { &mut numeral } else { &mut chat.speller() };
    answer(options, gpu, &model, &chat.encode(&options.prompt)?, chat.end_token(), spell)
}

#[cfg(not(feature = "hub"))]
fn chat(_: &Options, _: &mut Context<AnyBackend>) -> Result<()> {
    Err(anyhow!("this build lacks the feature `hub`, so it needs --random-weights"))
}

fn answer(
    options: &Options,
    gpu: &mut Context<AnyBackend>,
    model: &Model,
    prompt: &[u32],
    end_token: Option<u32>,
    spell: &mut dyn FnMut(u32) -> Result<String>,
) -> Result<()> {
    let (&last, start) = prompt.split_last().context("the prompt has no tokens")?;
    let positions = u32::try_from(start.len())?.saturating_add(options.tokens);
    let projections = if options.fused { Projections::Fused } else { Projections::Separate };
    let mut engine = Engine::new(gpu, model, positions, projections)?;
    start.iter().try_for_each(|&token| engine.feed(token).map(drop))?;

    if options.trace.is_some() {
        engine.gpu().set_profiling(true)?;
    }
    let (mut token, mut count, mut entries) = (last, 0, Vec::new());
    let (started, mut out) = (Instant::now(), std::io::stdout());
    while count < options.tokens {
        token = engine.feed(token)?;
        count += 1;
        engine.gpu().profile(|entry| entries.push(*entry));
        engine.gpu().clear_profile();
        if Some(token) == end_token {
            break;
        }
        write!(out, "{}", spell(token)?)?;
        out.flush()?;
    }
    writeln!(out)?;
    eprintln!("{count} tokens, {:.1} a second", f64::from(count) / started.elapsed().as_secs_f64());

    let Some(path) = &options.trace else { return Ok(()) };
    let mut trace = String::new();
    tidegate::write_chrome_trace(&mut entries, &mut trace)?;
    std::fs::write(path, trace).with_context(|| format!("cannot write {}", path.display()))
}
