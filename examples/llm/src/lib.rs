//! Greedy text generation with a Llama-style model, on tidegate's public API.

pub mod decoder;
pub mod engine;
pub mod graph;
#[cfg(feature = "hub")]
pub mod hub;
pub mod model;
pub mod reference;
