//! Small random models on Vulkan and on the simulator, against the CPU reference.

use std::process::{Command, Output};

use tidegate::backend::Backend;
use tidegate::sim::Profile;
use tidegate::vk::Validation;
use tidegate::{Context, Limits, Sim, Vulkan};
use tidegate_llm::decoder::{Decoder, Projections};
use tidegate_llm::engine::Engine;
use tidegate_llm::model::{Config, Model};
use tidegate_llm::reference;

const BOTH: [Projections; 2] = [Projections::Separate, Projections::Fused];

/// Generates greedily, checks every logit against the CPU's, and gives the tokens.
fn generate(
    backend: impl Backend,
    model: &Model,
    count: u32,
    projections: Projections,
) -> Vec<u32> {
    let mut gpu = Context::new(backend, Limits::MOBILE).unwrap();
    let mut engine = Engine::new(&mut gpu, model, count, projections).unwrap();
    let (mut tokens, mut found) = (vec![3], Vec::new());
    for position in 0..count as usize {
        tokens.push(engine.feed(tokens[position]).unwrap());
        found.push(engine.logits().unwrap());
    }
    for (position, (found, expected)) in
        found.iter().zip(reference::logits(model, &tokens)).enumerate()
    {
        assert!(reference::agree(found, &expected), "at {position}: {found:?}, not {expected:?}");
        assert!(found.iter().all(|&logit| logit <= found[tokens[position + 1] as usize]));
    }
    tokens
}

#[test]
fn vulkan_the_simulator_and_the_cpu_agree() {
    let (model, validation) = (Model::random(Config::TINY, 7).unwrap(), Validation::new());
    for projections in BOTH {
        let vulkan = Vulkan::options().validation(&validation).open().unwrap();
        let tokens = generate(vulkan, &model, 5, projections);
        assert!(tokens.iter().any(|&token| token != tokens[1]), "{tokens:?} would hide a fault");
        for (seed, profile) in [(1, Profile::discrete()), (2, Profile::phone())] {
            let sim =
                Sim::builder().seed(seed).profile(profile).kernel_checks(true).build().unwrap();
            let probe = sim.probe();
            assert_eq!(generate(sim, &model, 5, projections), tokens);
            assert!(probe.findings().is_empty(), "{:?}", probe.findings());
        }
    }
    assert_eq!(validation.messages(), [""; 0]);
}

/// Heads of 24 do not divide a workgroup, rows of 144 take a team twice, and 135 positions take
/// attention twice.
#[test]
fn odd_sizes_an_untied_output_and_a_long_context_agree_with_the_cpu() {
    let config = Config {
        num_hidden_layers: 1,
        hidden_size: 144,
        num_attention_heads: 6,
        vocab_size: 520,
        tie_word_embeddings: false,
        ..Config::TINY
    };
    let model = Model::random(config, 8).unwrap();
    for projections in BOTH {
        generate(Vulkan::open().unwrap(), &model, 135, projections);
    }
}

/// The schedule depends on the accesses alone, so this has the real model's layers at a small width.
#[test]
fn a_token_is_encoded_once_with_the_fewest_barriers_possible() {
    let model = Model::random(Config { num_hidden_layers: 30, ..Config::TINY }, 9).unwrap();
    for (projections, dispatches, fewest) in [(BOTH[0], 273, 182), (BOTH[1], 153, 152)] {
        let graph = Decoder::new(&model, 3, projections).unwrap().graph;
        assert_eq!(graph.steps.len(), dispatches);
        assert_eq!(graph.depths(&graph.steps).into_iter().max(), Some(fewest));

        let mut gpu = Context::new(Vulkan::open().unwrap(), Limits::DESKTOP).unwrap();
        let mut engine = Engine::new(&mut gpu, &model, 3, projections).unwrap();
        engine.feed(1).unwrap();
        let before = engine.gpu().counters();
        engine.feed(2).unwrap();
        let after = engine.gpu().counters();
        // One more barrier opens the recording, since a replay may follow any other work.
        assert_eq!(after.barriers - before.barriers, 1 + fewest as u64);
        assert_eq!(after.commands_encoded, before.commands_encoded);
    }
}

#[test]
fn an_unknown_token_or_a_full_cache_is_refused_and_changes_nothing() {
    let model = Model::random(Config::TINY, 7).unwrap();
    let mut gpu = Context::new(Sim::seeded(0), Limits::MOBILE).unwrap();
    let mut engine = Engine::new(&mut gpu, &model, 1, Projections::Fused).unwrap();
    assert!(engine.feed(64).unwrap_err().to_string().contains("token 64"));
    engine.feed(63).unwrap();
    assert!(engine.feed(0).unwrap_err().to_string().contains("full at 1"));
    assert!(reference::agree(&engine.logits().unwrap(), &reference::logits(&model, &[63])[0]));
}

fn llm(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_llm")).args(arguments).output().unwrap()
}

#[test]
fn the_command_answers_alike_on_both_backends_and_writes_a_trace() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/llm-trace.json");
    let answers = ["vulkan", "sim"].map(|backend| {
        let output =
            llm(&["--random-weights", "hi", "--tokens=3", "--backend", backend, "--trace", path]);
        assert!(output.status.success(), "{output:?}");
        let trace: serde_json::Value =
            serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let events = trace["traceEvents"].as_array().unwrap();
        assert_eq!(events.iter().filter(|event| event["name"] == "choose").count(), 3);
        String::from_utf8(output.stdout).unwrap()
    });
    assert_eq!(answers[0].split_whitespace().count(), 3);
    assert_eq!(answers[0], answers[1]);
}

#[test]
fn the_command_names_the_cause_of_a_refusal() {
    for (argument, cause) in [
        ("--random-weights=1,2,3", "six numbers"),
        ("--random-weights=1,32,32,0,0,64", "0 heads"),
        ("--random-weights=1,32,32,4,0,64", "0 key heads"),
        ("--random-weights=1,32,30,4,2,64", "intermediate size is 30"),
        ("--random-weights=1000,4096,4096,32,32,64", "past the limit"),
    ] {
        let output = llm(&["hi", "--backend=sim", argument]);
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
    let output = llm(&["hi", "--backend=sim", "--random-weights", "--tokens=4294967295"]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("1 to 8192 tokens"), "{output:?}");
}
