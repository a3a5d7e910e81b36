//! A real model's files: fetching them, and turning them into a [`Model`] and a [`Chat`].

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use crate::model::Model;

const REPOSITORY: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// Downloads what the local cache lacks of SmolLM2-135M-Instruct, and gives its folder.
///
/// # Errors
/// The hub cannot be reached, or the cache cannot be written.
pub fn download() -> Result<PathBuf> {
    let hub = hf_hub::api::sync::ApiBuilder::from_env().with_progress(true).build()?;
    let repository = hub.model(REPOSITORY.into());
    let mut path = PathBuf::new();
    for file in ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"] {
        path = repository.get(file).map_err(|error| {
            anyhow!(
                "cannot download {file} of {REPOSITORY}: {error}; try --model or --random-weights"
            )
        })?;
    }
    path.pop();
    Ok(path)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn read_json(path: &Path) -> Result<Value> {
    let value: Value = serde_json::from_slice(&read(path)?)
        .with_context(|| format!("{} is not JSON", path.display()))?;
    ensure!(value.is_object(), "{} is not a JSON object", path.display());
    Ok(value)
}

/// Reads `config.json` and `model.safetensors`.
///
/// # Errors
/// A file is missing or damaged, or the model is not a plain Llama with bfloat16 weights.
pub fn load_model(folder: &Path) -> Result<Model> {
    let mut config = read_json(&folder.join("config.json"))?;
    for (key, supported) in [
        ("/model_type", json!("llama")),
        ("/hidden_act", json!("silu")),
        ("/attention_bias", json!(false)),
        ("/mlp_bias", json!(false)),
        ("/rope_scaling", Value::Null),
        ("/rope_parameters/rope_type", json!("default")),
    ] {
        let found = config.pointer(key).unwrap_or(&supported);
        ensure!(
            *found == supported,
            "config.json sets {} to {found}; only {supported} is supported",
            &key[1..]
        );
    }
    // Where transformers 5 saves it.
    if let Some(theta) = config.pointer("/rope_parameters/rope_theta").cloned() {
        config["rope_theta"] = theta;
    }
    let config = serde_json::from_value(config).context("config.json")?;
    let bytes = read(&folder.join("model.safetensors"))?;
    let file = SafeTensors::deserialize(&bytes).context("model.safetensors is damaged")?;
    Model::new(config, |name, _, _| {
        let tensor = file.tensor(&format!("{name}.weight"))?;
        ensure!(
            tensor.dtype() == Dtype::BF16,
            "{name} is {}; only BF16 is supported",
            tensor.dtype()
        );
        Ok(tensor.data().to_vec())
    })
}

/// A model's tokenizer and chat template.
pub struct Chat {
    tokenizer: Tokenizer,
    template: String,
    /// `tokenizer_config.json`, whose special tokens a template may name.
    settings: Value,
}

impl Chat {
    /// Reads `tokenizer.json`, `tokenizer_config.json` and, if the template is not in that,
    /// `chat_template.jinja`.
    ///
    /// # Errors
    /// A file is missing or damaged.
    pub fn load(folder: &Path) -> Result<Self> {
        let tokenizer = Tokenizer::from_bytes(read(&folder.join("tokenizer.json"))?);
        let tokenizer = tokenizer.map_err(|error| anyhow!("tokenizer.json: {error}"))?;
        let settings = read_json(&folder.join("tokenizer_config.json"))?;
        let template = match settings["chat_template"].as_str() {
            Some(template) => template.into(),
            None => String::from_utf8(read(&folder.join("chat_template.jinja"))?)?,
        };
        Ok(Self { tokenizer, template, settings })
    }

    /// The tokens of a conversation in which the user has said `prompt`.
    ///
    /// # Errors
    /// The template or the tokenizer fails.
    pub fn encode(&self, prompt: &str) -> Result<Vec<u32>> {
        let mut values = self.settings.clone();
        values["messages"] = json!([{ "role": "user", "content": prompt }]);
        values["add_generation_prompt"] = json!(true);
        let mut jinja = minijinja::Environment::new();
        jinja.set_trim_blocks(true);
        jinja.set_lstrip_blocks(true);
        let text = jinja.render_str(&self.template, values).context("the chat template failed")?;
        let encoding = self.tokenizer.encode(text, false).map_err(anyhow::Error::from_boxed)?;
        Ok(encoding.get_ids().to_vec())
    }

    /// The token with which the model ends its answer.
    pub fn end_token(&self) -> Option<u32> {
        self.tokenizer.token_to_id(self.settings["eos_token"].as_str()?)
    }

    /// Turns one token after another into text, holding back the start of a split character.
    pub fn speller(&self) -> impl FnMut(u32) -> Result<String> {
        let mut stream = self.tokenizer.decode_stream(true);
        move |token| Ok(stream.step(token).map_err(anyhow::Error::from_boxed)?.unwrap_or_default())
    }
}
