//! The same model in plain loops on the CPU, to check the kernels against.

use std::iter::zip;

use crate::model::Model;

/// The logits that follow each of `tokens`, fed in turn from position 0.
pub fn logits(model: &Model, tokens: &[u32]) -> Vec<Vec<f32>> {
    let config = model.config();
    let row_bytes = 2 * config.hidden_size as usize;
    let mut caches = vec![Vec::new(); config.num_hidden_layers as usize];
    let decode = |&token: &u32| {
        let embedding = &model.tensor("model.embed_tokens")[token as usize * row_bytes..];
        let mut state: Vec<f32> = widen(&embedding[..row_bytes]).collect();
        for (layer, cache) in zip(0.., &mut caches) {
            let project = |part, vector: &[f32]| multiply(model.part(layer, part), vector);

            let normal = normalize(model, model.part(layer, "input_layernorm"), &state);
            let position = cache.len() as u32;
            let query = rotate(model, project("self_attn.q_proj", &normal), position);
            let key = rotate(model, project("self_attn.k_proj", &normal), position);
            cache.push((key, project("self_attn.v_proj", &normal)));
            add(&mut state, 1.0, &project("self_attn.o_proj", &attend(model, &query, cache)));

            let normal = normalize(model, model.part(layer, "post_attention_layernorm"), &state);
            let pairs = zip(project("mlp.gate_proj", &normal), project("mlp.up_proj", &normal));
            let gated: Vec<_> = pairs.map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up).collect();
            add(&mut state, 1.0, &project("mlp.down_proj", &gated));
        }
        let normal = normalize(model, model.tensor("model.norm"), &state);
        multiply(model.tensor(config.output_name()), &normal)
    };
    tokens.iter().map(decode).collect()
}

/// Whether two sets of logits differ by no more than the order of additions explains.
pub fn agree(ours: &[f32], theirs: &[f32]) -> bool {
    ours.len() == theirs.len() && zip(ours, theirs).all(|(a, b)| (a - b).abs() < 2e-3)
}

fn widen(weights: &[u8]) -> impl Iterator<Item = f32> {
    weights.chunks_exact(2).map(|pair| f32::from_le_bytes([0, 0, pair[0], pair[1]]))
}

fn multiply(matrix: &[u8], vector: &[f32]) -> Vec<f32> {
    let dot = |row| zip(widen(row), vector).map(|(weight, x)| weight * x).sum();
    matrix.chunks_exact(2 * vector.len()).map(dot).collect()
}

fn add(sum: &mut [f32], scale: f32, vector: &[f32]) {
    zip(sum, vector).for_each(|(sum, x)| *sum += scale * x);
}

fn normalize(model: &Model, gain: &[u8], vector: &[f32]) -> Vec<f32> {
    let mean_square = vector.iter().map(|x| x * x).sum::<f32>() / vector.len() as f32;
    let length = (mean_square + model.config().rms_norm_eps).sqrt();
    zip(widen(gain), vector).map(|(gain, x)| gain * x / length).collect()
}

fn rotate(model: &Model, mut heads: Vec<f32>, position: u32) -> Vec<f32> {
    let size = model.config().head_size() as usize;
    for head in heads.chunks_exact_mut(size) {
        let (low, high) = head.split_at_mut(size / 2);
        for (pair, (x, y)) in zip(0.., zip(low, high)) {
            let [cosine, sine] = model.config().turn(position, pair);
            (*x, *y) = (*x * cosine - *y * sine, *y * cosine + *x * sine);
        }
    }
    heads
}

fn attend(model: &Model, query: &[f32], cache: &[(Vec<f32>, Vec<f32>)]) -> Vec<f32> {
    let config = model.config();
    let size = config.head_size() as usize;
    let heads_per_key = (config.num_attention_heads / config.num_key_value_heads) as usize;
    let mut mixed = vec![0.0; query.len()];
    for (head, (query, mixed)) in zip(query.chunks(size), mixed.chunks_mut(size)).enumerate() {
        let start = head / heads_per_key * size;
        let dot = |key: &[f32]| zip(query, &key[start..]).map(|(q, k)| q * k).sum::<f32>();
        let scores: Vec<_> = cache.iter().map(|(key, _)| dot(key) / (size as f32).sqrt()).collect();
        let peak = scores.iter().copied().fold(f32::MIN, f32::max);
        let total: f32 = scores.iter().map(|score| (score - peak).exp()).sum();
        for (score, (_, value)) in zip(scores, cache) {
            add(mixed, (score - peak).exp() / total, &value[start..]);
        }
    }
    mixed
}
