//! The conformance suite for tidegate backends.
#![no_std]
