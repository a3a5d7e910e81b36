//! The dispatches that decode one token. Token and position come from a buffer, so the same
//! graph serves every token.

use anyhow::{Result, ensure};

use crate::graph::{Graph, Place, Shader};
use crate::model::Model;
use crate::shader;

static EMBED: Shader = shader!("embed", writes = 2);
static HEADS: Shader = shader!("heads", writes = 1);
static QKV: Shader = shader!("qkv", writes = 3);
static ATTEND: Shader = shader!("attend", writes = 1);
static RESIDUAL: Shader = shader!("residual", writes = 1);
static LINEAR: Shader = shader!("linear", writes = 1);
static SWIGLU: Shader = shader!("swiglu", writes = 1);
static GATE_UP: Shader = shader!("gate_up", writes = 1);
static CHOOSE: Shader = shader!("choose", writes = 1);

/// Matrix rows that a workgroup of `project.glsl` takes.
const GROUP_ROWS: u32 = 8;
/// Invocations in a workgroup of the element-wise kernels.
const GROUP_SIZE: u32 = 64;

/// How projections of the same vector are dispatched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projections {
    /// Q, K, V, gate and up each have a dispatch, and a scheduler may overlap them.
    Separate,
    /// Q, K and V share a dispatch, and so do gate and up. Every step depends on the last.
    Fused,
}

/// The graph of one token, and the tensors through which the host talks to it.
pub struct Decoder<'a> {
    /// The work.
    pub graph: Graph<'a>,
    /// The host writes the token and its position here, as two `u32`.
    pub request: usize,
    /// One `f32` for each token that could follow.
    pub logits: usize,
    /// The likeliest of those, as a `u32`.
    pub choice: usize,
}

impl<'a> Decoder<'a> {
    /// Lays out `model` with a cache of `positions` tokens.
    ///
    /// # Errors
    /// The model was not made for that many.
    pub fn new(model: &'a Model, positions: u32, projections: Projections) -> Result<Self> {
        let config = model.config();
        let most = config.max_position_embeddings;
        ensure!(
            (1..=most).contains(&positions),
            "the model takes 1 to {most} tokens, not {positions}"
        );
        let (hidden, vocabulary) = (config.hidden_size, config.vocab_size);
        let mut layers = Layers::new(model, positions, projections);
        let (state, position) = (layers.state, layers.position);

        let request = layers.graph.zeros(Place::Upload, 2);
        let table = layers.graph.filled(model.tensor("model.embed_tokens"));
        let groups = (hidden / 4).div_ceil(GROUP_SIZE);
        layers.graph.step(&EMBED, groups, &[request, table, state, position], &[hidden]);
        for layer in 0..config.num_hidden_layers {
            layers.attention(layer);
            layers.feed_forward(layer);
        }

        let mut graph = layers.graph;
        let output = match config.tie_word_embeddings {
            true => table,
            false => graph.filled(model.tensor(config.output_name())),
        };
        let gain = graph.filled(model.tensor("model.norm"));
        let logits = graph.zeros(Place::Device, vocabulary as usize);
        let choice = graph.zeros(Place::Readback, 1);
        let push = [hidden, config.rms_norm_eps.to_bits()];
        graph.step(&LINEAR, vocabulary / GROUP_ROWS, &[state, output, gain, logits], &push);
        graph.step(&CHOOSE, 1, &[logits, choice], &[vocabulary]);
        Ok(Self { graph, request, logits, choice })
    }
}

/// A graph under construction, with the scratch tensors that all layers share.
struct Layers<'a> {
    graph: Graph<'a>,
    model: &'a Model,
    positions: u32,
    projections: Projections,
    turns: usize,
    position: usize,
    state: usize,
    query: usize,
    mixed: usize,
    gate: usize,
    up: usize,
}

impl<'a> Layers<'a> {
    fn new(model: &'a Model, positions: u32, projections: Projections) -> Self {
        let config = model.config();
        let pairs = |at| (0..config.head_size() / 2).flat_map(move |pair| config.turn(at, pair));
        let turns: Vec<u8> = (0..positions).flat_map(pairs).flat_map(f32::to_le_bytes).collect();
        let mut graph = Graph::default();
        let turns = graph.filled(turns);
        let (hidden, wide) = (config.hidden_size, config.intermediate_size);
        let [position, state, query, mixed, gate, up] = [1, hidden, hidden, hidden, wide, wide]
            .map(|words| graph.zeros(Place::Device, words as usize));
        Self {
            graph,
            model,
            positions,
            projections,
            turns,
            position,
            state,
            query,
            mixed,
            gate,
            up,
        }
    }

    /// Adds a layer's weights; several parts are stacked into one matrix.
    fn weights(&mut self, layer: u32, parts: &[&str]) -> usize {
        let parts: Vec<_> = parts.iter().map(|part| self.model.part(layer, part)).collect();
        match parts[..] {
            [only] => self.graph.filled(only),
            _ => self.graph.filled(parts.concat()),
        }
    }

    fn attention(&mut self, layer: u32) {
        let Self { state, position, turns, query, mixed, .. } = *self;
        let config = self.model.config();
        let (hidden, head, cache) = (config.hidden_size, config.head_size(), config.cache_size());
        let epsilon = config.rms_norm_eps.to_bits();
        let cache_words = self.positions as usize * cache as usize;
        let [keys, values] = [(); 2].map(|()| self.graph.zeros(Place::Device, cache_words));
        let gain = self.weights(layer, &["input_layernorm"]);
        let [q, k, v] = ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"];
        if self.projections == Projections::Fused {
            let matrix = self.weights(layer, &[q, k, v]);
            let tensors = [state, matrix, gain, position, turns, query, keys, values];
            let groups = (hidden + 2 * cache) / GROUP_ROWS;
            self.graph.step(&QKV, groups, &tensors, &[hidden, epsilon, head, cache]);
        } else {
            for (part, heads, rows, rotates, stride) in
                [(q, query, hidden, 1, 0), (k, keys, cache, 1, cache), (v, values, cache, 0, cache)]
            {
                let tensors = [state, self.weights(layer, &[part]), gain, position, turns, heads];
                let push = [hidden, epsilon, head, rotates, stride];
                self.graph.step(&HEADS, rows / GROUP_ROWS, &tensors, &push);
            }
        }
        let heads = config.num_attention_heads;
        let push = [head, cache, heads / config.num_key_value_heads];
        self.graph.step(&ATTEND, heads, &[position, query, keys, values, mixed], &push);
        let matrix = self.weights(layer, &["self_attn.o_proj"]);
        self.graph.step(&RESIDUAL, hidden / GROUP_ROWS, &[mixed, matrix, state], &[hidden]);
    }

    fn feed_forward(&mut self, layer: u32) {
        let Self { state, gate, up, .. } = *self;
        let config = self.model.config();
        let (hidden, wide) = (config.hidden_size, config.intermediate_size);
        let epsilon = config.rms_norm_eps.to_bits();
        let gain = self.weights(layer, &["post_attention_layernorm"]);
        let parts = ["mlp.gate_proj", "mlp.up_proj"];
        if self.projections == Projections::Fused {
            let tensors = [state, self.weights(layer, &parts), gain, gate];
            self.graph.step(&GATE_UP, 2 * wide / GROUP_ROWS, &tensors, &[hidden, epsilon, wide]);
        } else {
            for (part, result) in parts.into_iter().zip([gate, up]) {
                let tensors = [state, self.weights(layer, &[part]), gain, result];
                self.graph.step(&LINEAR, wide / GROUP_ROWS, &tensors, &[hidden, epsilon]);
            }
            self.graph.step(&SWIGLU, wide.div_ceil(GROUP_SIZE), &[up, gate], &[wide]);
        }
        let matrix = self.weights(layer, &["mlp.down_proj"]);
        self.graph.step(&RESIDUAL, hidden / GROUP_ROWS, &[gate, matrix, state], &[wide]);
    }
}
