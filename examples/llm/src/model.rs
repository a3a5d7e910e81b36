//! A Llama-style model in host memory: its shape and its bfloat16 weights, by their usual names.
//! A `Model` exists only for a shape that the kernels can run, with every tensor at its right size.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde::Deserialize;

/// The most weights that a model may have: the kernels index with 32 bits, and memory is finite.
const MAX_WEIGHTS: u64 = 1 << 32;

/// The sizes of a model, named as in its `config.json`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct Config {
    pub num_hidden_layers: u32,
    pub hidden_size: u32,
    pub intermediate_size: u32,
    pub num_attention_heads: u32,
    pub num_key_value_heads: u32,
    pub vocab_size: u32,
    pub max_position_embeddings: u32,
    pub rms_norm_eps: f32,
    pub rope_theta: f32,
    pub tie_word_embeddings: bool,
}

impl Config {
    /// The shape of SmolLM2-135M.
    pub const SMOL: Self = Self {
        num_hidden_layers: 30,
        hidden_size: 576,
        intermediate_size: 1536,
        num_attention_heads: 9,
        num_key_value_heads: 3,
        vocab_size: 49152,
        max_position_embeddings: 8192,
        rms_norm_eps: 1e-5,
        rope_theta: 1e5,
        tie_word_embeddings: true,
    };

    /// A shape small enough for the simulator.
    pub const TINY: Self = Self {
        num_hidden_layers: 2,
        hidden_size: 32,
        intermediate_size: 48,
        num_attention_heads: 4,
        num_key_value_heads: 2,
        vocab_size: 64,
        ..Self::SMOL
    };

    /// Components in one attention head.
    pub fn head_size(&self) -> u32 {
        self.hidden_size / self.num_attention_heads
    }

    /// Components in one position's row of the key or value cache.
    pub fn cache_size(&self) -> u32 {
        self.head_size() * self.num_key_value_heads
    }

    /// The cosine and sine by which rotary encoding turns `pair` of a head at `position`.
    pub fn turn(&self, position: u32, pair: u32) -> [f32; 2] {
        let frequency = 1.0 / self.rope_theta.powf((2 * pair) as f32 / self.head_size() as f32);
        let (sine, cosine) = (position as f32 * frequency).sin_cos();
        [cosine, sine]
    }

    /// The name of the matrix that gives the logits.
    pub fn output_name(&self) -> &'static str {
        if self.tie_word_embeddings { "model.embed_tokens" } else { "lm_head" }
    }

    fn check(&self) -> Result<()> {
        let (heads, key_heads) = (self.num_attention_heads, self.num_key_value_heads);
        ensure!(
            heads > 0 && self.hidden_size.is_multiple_of(heads) && heads.is_multiple_of(key_heads),
            "{heads} heads must divide the hidden size {} and be a multiple of the {key_heads} \
             key heads",
            self.hidden_size
        );
        for (name, size, most) in [
            ("head size", self.head_size(), 512),
            ("hidden size", self.hidden_size, 1 << 16),
            ("intermediate size", self.intermediate_size, 1 << 17),
            ("vocabulary size", self.vocab_size, 1 << 18),
        ] {
            let fits = (8..=most).contains(&size) && size.is_multiple_of(8);
            ensure!(fits, "the {name} is {size}; it must be a multiple of 8 from 8 to {most}");
        }
        let layers = self.num_hidden_layers;
        ensure!(layers <= 1024, "{layers} layers are more than the limit of 1024");
        let sizes = self.tensors().into_iter();
        let weights: u64 = sizes.map(|(_, rows, columns)| rows as u64 * columns as u64).sum();
        ensure!(weights <= MAX_WEIGHTS, "{weights} weights are past the limit of {MAX_WEIGHTS}");
        Ok(())
    }

    /// Each tensor's name, rows and columns. A normalization's gain has one row.
    fn tensors(&self) -> Vec<(String, usize, usize)> {
        let [hidden, wide, cache, vocab] =
            [self.hidden_size, self.intermediate_size, self.cache_size(), self.vocab_size]
                .map(|size| size as usize);
        let mut all = vec![("model.embed_tokens".into(), vocab, hidden)];
        all.push(("model.norm".into(), 1, hidden));
        all.extend((!self.tie_word_embeddings).then(|| ("lm_head".into(), vocab, hidden)));
        for layer in 0..self.num_hidden_layers {
            let parts = [
                ("input_layernorm", 1, hidden),
                ("self_attn.q_proj", hidden, hidden),
                ("self_attn.k_proj", cache, hidden),
                ("self_attn.v_proj", cache, hidden),
                ("self_attn.o_proj", hidden, hidden),
                ("post_attention_layernorm", 1, hidden),
                ("mlp.gate_proj", wide, hidden),
                ("mlp.up_proj", wide, hidden),
                ("mlp.down_proj", hidden, wide),
            ];
            all.extend(parts.map(|(part, rows, columns)| (name_in(layer, part), rows, columns)));
        }
        all
    }
}

fn name_in(layer: u32, part: &str) -> String {
    format!("model.layers.{layer}.{part}")
}

/// A shape and its weights.
pub struct Model {
    config: Config,
    weights: HashMap<String, Vec<u8>>,
}

impl Model {
    /// Builds a model from the little-endian bfloat16 bytes that `fetch` gives for each tensor's
    /// name, rows and columns.
    ///
    /// # Errors
    /// The kernels cannot run this shape, `fetch` fails, or it gives the wrong number of bytes.
    pub fn new(
        config: Config,
        mut fetch: impl FnMut(&str, usize, usize) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        config.check()?;
        let mut weights = HashMap::new();
        for (name, rows, columns) in config.tensors() {
            let bytes = fetch(&name, rows, columns)?;
            let count = bytes.len() / 2;
            ensure!(count == rows * columns, "{name} has {count} weights, not {rows} x {columns}");
            weights.insert(name, bytes);
        }
        Ok(Self { config, weights })
    }

    /// A model whose weights depend only on `seed`, scaled so that activations stay near 1.
    ///
    /// # Errors
    /// The kernels cannot run this shape.
    pub fn random(config: Config, seed: u64) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(seed);
        Self::new(config, |_, rows, columns| {
            let (middle, reach) =
                if rows == 1 { (1.0, 0.25) } else { (0.0, (3.0 / columns as f32).sqrt()) };
            let weights = (0..rows * columns).map(|_| middle + reach * (2.0 * random.f32() - 1.0));
            Ok(weights.flat_map(|weight| ((weight.to_bits() >> 16) as u16).to_le_bytes()).collect())
        })
    }

    /// Its shape.
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn tensor(&self, name: &str) -> &[u8] {
        &self.weights[name]
    }

    pub(crate) fn part(&self, layer: u32, part: &str) -> &[u8] {
        self.tensor(&name_in(layer, part))
    }
}
