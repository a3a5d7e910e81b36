//! The simulator against a Vulkan device: integers must be equal, floats within Vulkan's precision.
//!
//! The binary holds all its modules, so it runs on any machine with a driver. A device that lacks a
//! feature fails the kernels that need it. Two ignored tests need the compilers: `rebuild` fills
//! the files under `modules/` that are empty, and `fresh_generated_kernels_agree` tries 30 more seeds.

mod compilers;
mod coverage;
mod generator;
mod images;
mod kernels;
mod rig;
