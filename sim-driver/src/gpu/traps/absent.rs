//! On systems other than Linux the host's reads of mapped memory are not seen.

use std::ptr::NonNull;
use std::sync::Weak;
use tidegate_sim::device::{Device, Id};

pub fn is_trapped(_address: usize) -> bool {
    false
}

pub struct Inside;

impl Inside {
    pub fn enter() -> Self {
        Self
    }
}

#[derive(Default)]
pub struct Traps;

impl Traps {
    pub fn map(&mut self, _: &mut Device, _: Id, _: &Weak<super::Gpu>) -> Option<NonNull<u8>> {
        None
    }

    pub fn unmap(&mut self, _: Id) {}

    pub fn set(&mut self, _: &Device) {}
}
