//! The simulator backend of tidegate.
#![no_std]

extern crate alloc;

pub mod interpreter;
