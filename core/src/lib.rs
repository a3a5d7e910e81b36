//! The core of tidegate.
#![no_std]
