//! SPIR-V modules and what can be learned from them without a heap.

mod module;

pub use module::Spirv;
