//! Reflection of modules from three compilers, and of damaged and hostile ones.

mod builder;
mod compiled;
mod folding;
mod hostile;
mod matrices;
mod needs;

use super::{Reflection, Spirv};
use crate::error::Result;
use crate::include_spirv;
use crate::info::{DeviceInfo, Feature};
use crate::kernel::Constant;
use std::string::{String, ToString};

/// One shader, optimized, in SPIR-V 1.0 and in SPIR-V 1.6.
const TILES: [&[u8]; 3] = [
    include_spirv!("shaders/tiles.spv"),
    include_spirv!("shaders/tiles_old.spv"),
    include_spirv!("shaders/tiles_new.spv"),
];
const IMAGES: &[u8] = include_spirv!("shaders/images.spv");
const ENTRIES: &[u8] = include_spirv!("shaders/entries.spv");
const FOLDING: &[u8] = include_spirv!("shaders/folding.spv");

fn capable() -> DeviceInfo {
    let features = Feature::ALL.iter().copied().collect();
    DeviceInfo { features, spirv_version: (1, 6), ..DeviceInfo::MINIMUM }
}

fn reflect(bytes: &[u8], constants: &[Constant]) -> Result<Reflection> {
    Spirv::from_bytes(bytes)?.reflect(0, constants)
}

#[track_caller]
fn refusal<T: core::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}
