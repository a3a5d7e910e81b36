//! A real model's files: fetching them, and turning them into a [`Model`] and a [`Chat`].

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use crate::model::Model;

const REPOSITORY: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
const FILES: [&str; 4] =
    ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"];

/// The folder of SmolLM2-135M-Instruct: in the hub's own cache if it is whole there, and otherwise
/// in `tidegate/` beside that cache, after downloading what is missing.
///
/// # Errors
/// The hub cannot be reached, or the folder cannot be written.
pub fn download() -> Result<PathBuf> {
    let cache = hf_hub::Cache::from_env();
    let cached = cache.model(REPOSITORY.into()).get(FILES[0]);
    let snapshot = cached.as_deref().and_then(Path::parent);
    if let Some(folder) = snapshot.filter(|it| FILES.iter().all(|file| it.join(file).exists())) {
        return Ok(folder.into());
    }
    let folder = cache.path().with_file_name("tidegate").join(REPOSITORY);
    let repository = hf_hub::api::sync::ApiBuilder::from_env().build()?.model(REPOSITORY.into());
    for file in FILES.into_iter().filter(|file| !folder.join(file).exists()) {
        fetch(&repository.url(file), &folder, file).map_err(|error| {
            let folder = folder.display();
            anyhow!("cannot download {file} to {folder}: {error}; try --model or --random-weights")
        })?;
    }
    Ok(folder)
}

/// hf-hub's own download needs an ETag on a range request, which caching proxies may leave out.
fn fetch(url: &str, folder: &Path, file: &str) -> Result<()> {
    let agent = ureq::builder().try_proxy_from_env(true).timeout_read(Duration::from_secs(300));
    let response = agent.build().get(url).call()?;
    let length = response.header("Content-Length").and_then(|it| it.parse().ok());
    let style = ProgressStyle::with_template("{msg:21} {wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = ProgressBar::new(length.unwrap_or(0)).with_style(style).with_message(file.to_owned());
    fs::create_dir_all(folder)?;
    // Rename the file only once it is complete, so that no later run takes a partial one.
    let mut part = tempfile::NamedTempFile::new_in(folder)?;
    std::io::copy(&mut bar.wrap_read(response.into_reader()), &mut part)?;
    part.persist(folder.join(file))?;
    bar.finish();
    Ok(())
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
