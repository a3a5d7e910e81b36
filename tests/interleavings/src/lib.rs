//! `Shared` under shuttle, which picks the order of threads at every lock and sleep.
//!
//! No sleep ever times out here, so a lost wake shows as a deadlock. It is a package of its own so
//! that no other test has to build shuttle.
#![cfg(test)]

mod device;
mod lock;
mod scenarios;
